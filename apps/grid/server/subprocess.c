/* subprocess.c - runs a command without waiting for it, since a batch system may take its time or hang. */
#include "grid/server/director.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { TIMEOUT_SECONDS = 300, MAX_OUTPUT = 4 << 20, MAX_COMPLAINT = 1000 };

struct grid_subprocess {
    pid_t child; /* 0 once it is gone */
    int out, errors;
    double deadline;
    char *program;
    barn_error failure; /* to start */
};

/* The admin's own defaults for squeue and scancel are filters: pilots would seem gone, or be spared. */
static GStrv environment_without_filters(void) {
    GStrv environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "SQUEUE_") || g_str_has_prefix(*name, "SCANCEL_"))
            environment = g_environ_unsetenv(environment, *name);
    return environment;
}

grid_subprocess *grid_subprocess_start(const char *const *words) {
    grid_subprocess *subprocess = g_new(grid_subprocess, 1);
    *subprocess = (grid_subprocess){.out = memfd_create("out", MFD_CLOEXEC),
                                    .errors = memfd_create("errors", MFD_CLOEXEC),
                                    .deadline = seconds_now() + TIMEOUT_SECONDS,
                                    .program = g_strdup(words[0])};
    g_auto(GStrv) environment = environment_without_filters();
    grid_launch launch = {
        .in = -1, .out = subprocess->out, .errors = subprocess->errors, .environment = environment, .own_group = true};
    if (subprocess->out < 0 || subprocess->errors < 0)
        barn_fail_errno(&subprocess->failure, "cannot run '%s'", words[0]);
    else
        subprocess->child = barn_grid_spawn(words, launch, &subprocess->failure);
    return subprocess;
}

bool grid_subprocess_poll(grid_subprocess *subprocess, char **output, barn_error *err) {
    if (!subprocess->child) {
        *err = subprocess->failure;
        return true;
    }
    int status = -1;
    if (waitpid(subprocess->child, &status, WNOHANG) == 0) {
        if (seconds_now() < subprocess->deadline) return false;
        barn_fail(err, BARN_ERROR_IO, "%s took more than %d s", subprocess->program, TIMEOUT_SECONDS);
        return true;
    }
    subprocess->child = 0;
    g_autofree char *complaint = g_strstrip(barn_grid_tail(subprocess->errors, MAX_COMPLAINT, NULL));
    if (status == 0)
        *output = barn_grid_tail(subprocess->out, MAX_OUTPUT, NULL);
    else
        barn_fail(err, BARN_ERROR_IO, "%s failed: %s", subprocess->program, complaint);
    return true;
}

void grid_subprocess_free(grid_subprocess *subprocess) {
    if (!subprocess) return;
    if (subprocess->child) {
        kill(-subprocess->child, SIGKILL);
        waitpid(subprocess->child, NULL, 0);
    }
    close(subprocess->out);
    close(subprocess->errors);
    g_free(subprocess->program);
    g_free(subprocess);
}
