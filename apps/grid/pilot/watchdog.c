/* watchdog.c - runs a job's commands, measures their whole process tree, and kills it if it passes a limit. */
#include "grid/pilot/wrap.h"
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

static const double FIRST_LOOK = 0.25, LONGEST_LOOK = 2; /* seconds; looks grow rarer as the job goes on */

bool barn_grid_tell_pilot(json_object *report) {
    g_autofree char *line = g_strconcat(json_print(report), "\n", NULL);
    return barn_grid_write(STDOUT_FILENO, line, strlen(line), NULL);
}

static GHashTable *list_processes(void) {
    GHashTable *pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GDir) directory = g_dir_open("/proc", 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        if (g_ascii_isdigit(*name)) g_hash_table_add(pids, GINT_TO_POINTER(g_ascii_strtoll(name, NULL, 10)));
    return pids;
}

void barn_grid_watchdog_start(grid_watchdog *dog) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    dog->signals = signalfd(-1, &watched, SFD_CLOEXEC);
    dog->started = dog->moved_at = seconds_now();
    dog->next_look = dog->started + FIRST_LOOK;
    dog->status = -1;
    dog->strangers = list_processes();
}

/* `strangers` are known not to be ours, and grow by their children. Reading up on them too would make a full node's
 * looks quadratic. */
static GArray *descendants(GHashTable *present, GHashTable *strangers) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(grid_process));
    void *pid;
    GHashTableIter each;
    g_hash_table_iter_init(&each, present);
    for (grid_process process; g_hash_table_iter_next(&each, &pid, NULL);) {
        if (g_hash_table_contains(strangers, pid) || !barn_grid_process(GPOINTER_TO_INT(pid), &process)) continue;
        if (process.parent != getpid() && g_hash_table_contains(strangers, GINT_TO_POINTER(process.parent)))
            g_hash_table_add(strangers, pid);
        else
            g_array_append_val(all, process);
    }
    GArray *tree = g_array_new(false, false, sizeof(grid_process));
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    g_hash_table_add(members, GINT_TO_POINTER(getpid()));
    for (size_t known = SIZE_MAX; known != tree->len;) {
        known = tree->len;
        for (const grid_process *one = (grid_process *)all->data; one < (grid_process *)all->data + all->len; one++)
            if (g_hash_table_contains(members, GINT_TO_POINTER(one->parent)) &&
                g_hash_table_add(members, GINT_TO_POINTER(one->pid)))
                g_array_append_vals(tree, one, 1);
    }
    return tree;
}

static void measure(grid_watchdog *dog, const GArray *tree) {
    struct rusage ended;
    getrusage(RUSAGE_CHILDREN, &ended);
    double cpu = (double)(ended.ru_utime.tv_sec + ended.ru_stime.tv_sec) +
                 (double)(ended.ru_utime.tv_usec + ended.ru_stime.tv_usec) * 1e-6;
    double memory = 0;
    for (size_t i = 0; tree && i < tree->len; i++) {
        cpu += g_array_index(tree, grid_process, i).cpu;
        memory += g_array_index(tree, grid_process, i).memory;
    }
    dog->cpu = MAX(dog->cpu, cpu);
    dog->memory = MAX(dog->memory, MAX(memory, (double)ended.ru_maxrss / 1024));
}

/* `format` has one %g. */
static json_object *verdict(const char *outcome, const char *format, double figure) {
    g_autofree char *reason = g_strdup_printf(format, figure);
    return wrap_result(outcome, reason);
}

static gboolean has_gone(void *pid, void *unused, void *present) {
    (void)unused;
    return !g_hash_table_contains(present, pid);
}

static json_object *look(grid_watchdog *dog) {
    double now = seconds_now();
    dog->next_look = now + CLAMP((now - dog->started) / 10, FIRST_LOOK, LONGEST_LOOK);
    g_autoptr(GHashTable) present = list_processes();
    g_autoptr(GArray) tree = descendants(present, dog->strangers);
    g_hash_table_foreach_remove(dog->strangers, has_gone, present);
    measure(dog, tree);
    g_autoptr(json_object) use = json_with("cpu", json_object_new_double(dog->cpu));
    json_put_real(use, "memory", dog->memory);
    barn_grid_tell_pilot(use);

    double printed = (double)(lseek(dog->out, 0, SEEK_END) + lseek(dog->errors, 0, SEEK_END));
    if (dog->cpu + printed > dog->progress) dog->moved_at = now;
    dog->progress = dog->cpu + printed;
    if (dog->time_limit && now - dog->started > dog->time_limit)
        return verdict("stopped", "it passed its time limit of %g s", dog->time_limit);
    if (dog->memory_limit && dog->memory > dog->memory_limit)
        return verdict("stopped", "it passed its memory limit of %g MB", dog->memory_limit);
    if (printed > GRID_MAX_ARCHIVE) return verdict("stopped", "it printed more than %g MB", GRID_MAX_ARCHIVE >> 20);
    if (dog->stall_limit && now - dog->moved_at > dog->stall_limit)
        return verdict("failed", "it stalled: no CPU time and no output for %g s", dog->stall_limit);
    return NULL;
}

/* A shell reports a command's death as 128 and the signal. */
static json_object *judge_exit(grid_watchdog *dog, int status) {
    dog->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (dog->status == 128 + SIGKILL || dog->status == 128 + SIGTERM)
        return verdict("lost", "it was killed by signal %g", dog->status - 128);
    if (WIFSIGNALED(status)) return verdict("failed", "it died of signal %g", WTERMSIG(status));
    return dog->status ? verdict("failed", "it ended with status %g", dog->status) : NULL;
}

json_object *barn_grid_watchdog_run(grid_watchdog *dog, const char *const *words, char **environment) {
    barn_error err;
    pid_t command = barn_grid_spawn(words, (grid_launch){-1, dog->out, dog->errors, .environment = environment}, &err);
    if (!command) return wrap_result("failed", err.message);
    for (;;) {
        int status;
        for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
            if (child == command) return judge_exit(dog, status);
        struct pollfd events[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = dog->signals, .events = POLLIN}};
        poll(events, 2, (int)(MAX(dog->next_look - seconds_now(), 0) * 1000) + 1);
        if (events[0].revents) return wrap_result("lost", "it was cancelled");
        struct signalfd_siginfo caught;
        if (events[1].revents && read(dog->signals, &caught, sizeof caught) > 0 && caught.ssi_signo == SIGTERM)
            return wrap_result("lost", "its watchdog was told to stop");
        json_object *result = seconds_now() >= dog->next_look ? look(dog) : NULL;
        if (result) return result;
    }
}

void barn_grid_watchdog_finish(grid_watchdog *dog, json_object *result) {
    for (pid_t child; (child = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (child) continue;
        g_autoptr(GHashTable) present = list_processes();
        g_hash_table_remove_all(dog->strangers); /* an id may have been used again between two looks */
        g_autoptr(GArray) tree = descendants(present, dog->strangers);
        for (size_t i = 0; i < tree->len; i++) kill(g_array_index(tree, grid_process, i).pid, SIGKILL);
        g_usleep(2000);
    }
    measure(dog, NULL);
    json_put_real(result, "cpu", dog->cpu);
    json_put_real(result, "memory", dog->memory);
    if (dog->status >= 0) json_put_integer(result, "status", dog->status);
    close(dog->signals);
    g_hash_table_unref(dog->strangers);
}
