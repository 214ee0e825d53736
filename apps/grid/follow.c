/* follow.c - prints what a job prints, while it runs and to its end. */
#include "grid/client.h"

static const double PAUSE_SECONDS = 0.3, PILOT_SECONDS = 10;

static bool print_rest(barn_grid *grid, int64_t job, const char *stream, int64_t offset, int fd, barn_error *err) {
    g_auto(grid_fd) whole = barn_grid_scratch_file(NULL, err);
    if (whole < 0 || !barn_grid_print(grid, job, stream, whole, err)) return false;
    char block[1 << 15];
    for (ssize_t got; (got = pread(whole, block, sizeof block, offset)) > 0; offset += got)
        if (!barn_grid_write(fd, block, (size_t)got, err)) return false;
    return true;
}

bool barn_grid_follow(barn_grid *grid, int64_t job, const char *stream, int fd, barn_error *err) {
    g_autofree char *route = g_strdup_printf("/api/jobs/%" PRId64 "/follow", job);
    for (int64_t attempt = 0, offset = 0;;) {
        g_autoptr(json_object) question = json_with("stream", json_object_new_string(stream));
        json_put_integer(question, "attempt", attempt);
        json_put_integer(question, "offset", offset);
        json_put_real(question, "wait", PILOT_SECONDS);
        g_autoptr(json_object) answer = barn_grid_call(grid, route, question, err);
        if (!answer) return false;
        size_t size = 0;
        g_autofree guchar *bytes = g_base64_decode(json_text_or(answer, "data", ""), &size);
        if (!barn_grid_write(fd, bytes, size, err)) return false;
        offset += (int64_t)size;
        bool another = json_integer(answer, "attempts") != attempt;
        if (another) attempt = json_integer(answer, "attempts"), offset = 0;
        if (job_has_ended(answer)) return print_rest(grid, job, stream, offset, fd, err);
        if (!another && size < GRID_MAX_FOLLOWED && !barn_grid_pause(grid->stop, PAUSE_SECONDS))
            return barn_fail(err, BARN_ERROR_CANCELLED, "stopped");
    }
}
