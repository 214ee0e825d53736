/* snapshot.c - the atoms as a barn table. */
#include "internal.h"
#include <barn/guard.h>
#include <barn/writer.h>
#include <stdio.h>

static const barn_field fields[MD_COLUMNS] = {
    {.name = "x", .type = BARN_F64},  {.name = "y", .type = BARN_F64},    {.name = "z", .type = BARN_F64},
    {.name = "vx", .type = BARN_F64}, {.name = "vy", .type = BARN_F64},   {.name = "vz", .type = BARN_F64},
    {.name = "id", .type = BARN_I64}, {.name = "type", .type = BARN_I64}, {.name = "fx", .type = BARN_F64},
    {.name = "fy", .type = BARN_F64}, {.name = "fz", .type = BARN_F64},   {.name = "ke", .type = BARN_F64},
    {.name = "pe", .type = BARN_F64},
};

typedef struct {
    barn_writer *writer;
    barn_error error;
} snapshot;

static bool append(const md_atoms *chunk, void *context) {
    snapshot *out = context;
    barn_column columns[MD_COLUMNS];
    for (int c = 0; c < MD_COLUMNS; c++)
        columns[c] = (barn_column){.type = fields[c].type, .rows = chunk->count, .values = md_column(chunk, c)};
    barn_batch batch = {.rows = chunk->count, .schema = {MD_COLUMNS, fields}, .columns = columns};
    return barn_writer_append(out->writer, &batch, &out->error);
}

static bool start(snapshot *out, const char *path) {
    if (!barn_guard_check(NULL, path, BARN_GUARD_ROWS, NULL))
        return barn_fail(&out->error, BARN_ERROR_FAILED,
                         "'%s' holds data that a snapshot may not replace; remove it, or choose another name", path);
    /* The low bits of positions and velocities are noise, and do not repay compression. */
    out->writer = barn_writer_open(path, &(barn_writer_options){.compression = "none"}, &out->error);
    const double *box = md.domain.box;
    char step[32], time[32], lengths[96];
    snprintf(step, sizeof step, "%ld", md_step);
    snprintf(time, sizeof time, "%.17g", md_time);
    snprintf(lengths, sizeof lengths, "%.17g %.17g %.17g", box[0], box[1], box[2]);
    return out->writer && barn_writer_set_attribute(out->writer, NULL, "step", step, &out->error) &&
           barn_writer_set_attribute(out->writer, NULL, "time", time, &out->error) &&
           barn_writer_set_attribute(out->writer, NULL, "box", lengths, &out->error);
}

md_ok md_snapshot(const char *path) {
    if (!md_agree(path || md_fail("a snapshot needs a path")) || !md_update()) return false;
    md_particles();
    snapshot out = {0};
    bool ok = md_agree(md.rank || start(&out, path) || md_fail("%s", out.error.message));
    if (ok) {
        ok = md_gather(append, &out) && (md.rank || barn_writer_commit(out.writer, &out.error));
        ok = md_agree(ok || md_fail("%s", out.error.message));
    }
    if (out.writer) barn_writer_close(out.writer);
    return ok;
}
