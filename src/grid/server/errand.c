/* errand.c - runs a command without waiting for it, since a batch system may take its time or hang. */
#include "grid/server/director.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { TIMEOUT_SECONDS = 300, MAX_OUTPUT = 4 << 20, MAX_COMPLAINT = 1000 };

struct grid_errand {
    pid_t child; /* 0 once it is gone */
    int out, errors;
    double deadline;
    char *program;
    barn_error failure; /* to start */
};

grid_errand *grid_errand_start(const char *const *words) {
    grid_errand *errand = g_new(grid_errand, 1);
    *errand = (grid_errand){.out = memfd_create("out", MFD_CLOEXEC),
                            .errors = memfd_create("errors", MFD_CLOEXEC),
                            .deadline = seconds_now() + TIMEOUT_SECONDS,
                            .program = g_strdup(words[0])};
    grid_launch launch = {.in = -1, .out = errand->out, .errors = errand->errors, .own_group = true};
    if (errand->out < 0 || errand->errors < 0)
        barn_fail_errno(&errand->failure, "cannot run '%s'", words[0]);
    else
        errand->child = barn_grid_spawn(words, launch, &errand->failure);
    return errand;
}

bool grid_errand_poll(grid_errand *errand, char **output, barn_error *err) {
    if (!errand->child) {
        *err = errand->failure;
        return true;
    }
    int status = -1;
    if (waitpid(errand->child, &status, WNOHANG) == 0) {
        if (seconds_now() < errand->deadline) return false;
        barn_fail(err, BARN_ERROR_IO, "%s took more than %d s", errand->program, TIMEOUT_SECONDS);
        return true;
    }
    errand->child = 0;
    g_autofree char *complaint = g_strstrip(barn_grid_tail(errand->errors, MAX_COMPLAINT, NULL));
    if (status == 0)
        *output = barn_grid_tail(errand->out, MAX_OUTPUT, NULL);
    else
        barn_fail(err, BARN_ERROR_IO, "%s failed: %s", errand->program, complaint);
    return true;
}

void grid_errand_free(grid_errand *errand) {
    if (!errand) return;
    if (errand->child) {
        kill(-errand->child, SIGKILL);
        waitpid(errand->child, NULL, 0);
    }
    close(errand->out);
    close(errand->errors);
    g_free(errand->program);
    g_free(errand);
}
