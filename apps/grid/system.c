/* system.c - files, clocks and processes. */
#include "grid/system.h"
#include "grid/modules/modules.h"
#include "io/local.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

bool barn_grid_write(int fd, const void *bytes, size_t size, barn_error *err) {
    return barn_fd_write(fd, bytes, size) || barn_fail_errno(err, "cannot write");
}

bool barn_grid_save(const char *path, const char *text, bool durable, barn_error *err) {
    GError *error = NULL;
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    /* Written in place, GLib 2.74 leaves the tail of a longer file. This way only a file that exists costs a sync. */
    if (!durable) flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
    return g_file_set_contents_full(path, text, -1, flags, 0600, &error) ||
           barn_fail_take_gerror(err, BARN_ERROR_IO, error);
}

bool barn_grid_make_directory(const char *path, barn_error *err) {
    return g_mkdir_with_parents(path, 0700) == 0 || barn_fail_errno(err, "cannot make the directory '%s'", path);
}

int barn_grid_scratch_file(const char *directory, barn_error *err) {
    if (!directory) directory = g_get_tmp_dir();
    int fd = barn_fd_scratch(directory);
    if (fd < 0) barn_fail_errno(err, "cannot make a file in '%s'", directory);
    return fd;
}

char *barn_grid_hash_file(int fd, barn_error *err) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t block[1 << 15];
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, block, sizeof block, at)) > 0; at += got) g_checksum_update(sum, block, got);
    if (got < 0) barn_fail_errno(err, "cannot read");
    return got < 0 ? NULL : g_strdup(g_checksum_get_string(sum));
}

char *barn_grid_tail(int fd, size_t most, bool *whole) {
    off_t size = MAX(lseek(fd, 0, SEEK_END), 0), from = MAX(size - (off_t)most, 0);
    g_autofree char *bytes = g_malloc(most);
    ssize_t got = pread(fd, bytes, (size_t)(size - from), from);
    got = MAX(got, 0);
    if (whole) *whole = got == size && g_utf8_validate_len(bytes, (size_t)got, NULL);
    return g_utf8_make_valid(bytes, got);
}

static int compare_names(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

GPtrArray *barn_grid_list_directory(const char *path, barn_error *err) {
    GError *error = NULL;
    g_autoptr(GDir) directory = g_dir_open(path, 0, &error);
    if (!directory) {
        barn_fail_take_gerror(err, BARN_ERROR_IO, error);
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(directory));) g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    return names;
}

void barn_grid_remove_tree(const char *path) {
    struct stat file;
    if (lstat(path, &file) == 0 && S_ISDIR(file.st_mode)) {
        if ((file.st_mode & S_IRWXU) != S_IRWXU) chmod(path, S_IRWXU);
        g_autoptr(GPtrArray) names = barn_grid_list_directory(path, NULL);
        for (size_t i = 0; names && i < names->len; i++) {
            g_autofree char *child = g_build_filename(path, names->pdata[i], NULL);
            barn_grid_remove_tree(child);
        }
    }
    remove(path);
}

bool barn_grid_pause(barn_stop stop, double seconds) {
    for (double until = seconds_now() + seconds; !stop_asked(stop);) {
        double left = until - seconds_now();
        if (left <= 0) return true;
        g_usleep((gulong)(MIN(left, 0.1) * 1e6));
    }
    return false;
}

void barn_grid_log(const barn_grid_host *host, const char *format, ...) {
    if (!host->log) return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    host->log(host->context, line);
}

static void prepare_child(void *launch) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    if (((grid_launch *)launch)->own_group) setpgid(0, 0);
}

pid_t barn_grid_spawn(const char *const *words, grid_launch launch, barn_error *err) {
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH | G_SPAWN_SEARCH_PATH_FROM_ENVP;
    if (launch.out < 0) flags |= G_SPAWN_STDOUT_TO_DEV_NULL;
    if (launch.errors < 0) flags |= G_SPAWN_STDERR_TO_DEV_NULL;
    pid_t child = 0;
    GError *error = NULL;
    if (!g_spawn_async_with_pipes_and_fds(launch.directory, words, (const char *const *)launch.environment, flags,
                                          prepare_child, &launch, launch.in, launch.out, launch.errors, NULL, NULL, 0,
                                          &child, NULL, NULL, NULL, &error)) {
        const char *cause = strrchr(error->message, '(');
        barn_fail(err, BARN_ERROR_FAILED, "cannot run '%s' %s", words[0], cause ? cause : error->message);
        g_error_free(error);
    }
    return child;
}

void barn_grid_add_words(GStrvBuilder *words, const json_object *texts) {
    for (size_t i = 0; i < json_length(texts); i++) g_strv_builder_add(words, json_text_at(texts, i));
}

GStrv barn_grid_set_variables(GStrv environment, const json_object *variables) {
    for (const struct lh_entry *each = variables ? lh_table_head(json_object_get_object(variables)) : NULL; each;
         each = lh_entry_next(each))
        environment = g_environ_setenv(environment, lh_entry_k(each), json_object_get_string(lh_entry_v(each)), true);
    return environment;
}

void barn_grid_describe_machine(json_object *settings) {
    if (!json_get(settings, "cores")) json_put_integer(settings, "cores", barn_run_threads(NULL));
    if (!json_get(settings, "memory"))
        json_put_integer(settings, "memory", sysconf(_SC_PHYS_PAGES) * getpagesize() >> 20);
}

bool barn_grid_process(pid_t pid, grid_process *process) {
    enum { STATE = 3, PARENT, USER_TIME = 14, CHILD_SYSTEM_TIME = 17, START = 22, RESIDENT = 24 }; /* see proc(5) */
    char path[32], line[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    g_auto(grid_fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, line, sizeof line - 1);
    char *name_end = got > 0 ? memrchr(line, ')', (size_t)got) : NULL;
    if (!name_end || name_end + 3 > line + got) return false;
    line[got] = 0;
    *process = (grid_process){.pid = pid, .ended = name_end[2] == 'Z'};
    char *at = name_end + 3;
    for (int field = PARENT; field <= RESIDENT; field++) {
        int64_t value = g_ascii_strtoll(at, &at, 10);
        if (field == PARENT) process->parent = (pid_t)value;
        if (field >= USER_TIME && field <= CHILD_SYSTEM_TIME) process->cpu += (double)value;
        if (field == START) process->birth = (uint64_t)value;
        if (field == RESIDENT) process->memory = (double)value * getpagesize() / (1 << 20);
    }
    process->cpu /= (double)sysconf(_SC_CLK_TCK);
    return true;
}
