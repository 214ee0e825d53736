/* node.c - the machine that a pilot finds itself on: whether it works, what jobs inherit there, and its software. */
#include "dataset/dataset.h"
#include "grid/pilot/pilot.h"
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

enum { DEFAULT_MIN_DISK = 100, CHECK_SECONDS = 300, MAX_COMPLAINT = 1000 };

static void make_absolute(json_object *settings, const char *key, const char *otherwise) {
    const char *given = json_text_or(settings, key, otherwise);
    g_autofree char *path = given ? g_canonicalize_filename(given, NULL) : NULL;
    json_put_raw_text(settings, key, path);
}

void barn_grid_describe_node(json_object *settings) {
    barn_grid_describe_machine(settings);
    g_autofree char *name = barn_grid_word(g_get_host_name());
    if (!json_get(settings, "node")) json_put_raw_text(settings, "node", name);
    if (!json_get(settings, "mode")) json_put_raw_text(settings, "mode", "fill");
    make_absolute(settings, "scratch", g_get_tmp_dir());
    g_autofree char *cache = g_strdup_printf("%s/barn-cache-%u", json_text(settings, "scratch"), (unsigned)getuid());
    make_absolute(settings, "cache", cache);
    make_absolute(settings, "software", NULL);
}

bool barn_grid_check_disk(const grid_node *node, barn_error *err) {
    const char *scratch = json_text(node->settings, "scratch");
    g_auto(grid_fd) probe = barn_grid_make_directory(scratch, err) ? barn_grid_scratch_file(scratch, err) : -1;
    struct statvfs disk;
    if (probe < 0) return false;
    if (write(probe, "x", 1) != 1 || fstatvfs(probe, &disk) != 0)
        return barn_fail_errno(err, "cannot write in '%s'", scratch);
    double free_space = (double)disk.f_bavail * (double)disk.f_frsize / (1 << 20);
    double needed = json_number_or(node->settings, "min_disk", DEFAULT_MIN_DISK);
    return free_space >= needed ||
           barn_fail(err, BARN_ERROR_IO, "'%s' has %.0f MB free, and needs %g", scratch, free_space, needed);
}

bool barn_grid_check_node(const grid_node *node, barn_error *err) {
    if (!barn_grid_check_disk(node, err)) return false;
    if (!json_get(node->settings, "check")) return true;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    barn_grid_add_words(builder, json_get(node->settings, "check"));
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_auto(GStrv) environment = barn_grid_node_environment(node);
    g_auto(grid_fd) log = barn_grid_scratch_file(json_text(node->settings, "scratch"), err);
    grid_launch launch = {.in = -1, .out = log, .errors = log, .environment = environment, .own_group = true};
    pid_t child = log < 0 ? 0 : barn_grid_spawn((const char *const *)words, launch, err);
    if (!child) return false;
    int status = -1;
    for (double until = seconds_now() + CHECK_SECONDS; waitpid(child, &status, WNOHANG) == 0; g_usleep(5000))
        if (seconds_now() > until || stop_asked(node->host->stop)) kill(-child, SIGKILL);
    g_autofree char *complaint = g_strstrip(barn_grid_tail(log, MAX_COMPLAINT, NULL));
    return status == 0 || barn_fail(err, BARN_ERROR_FAILED, "the site's check failed: %s", complaint);
}

GStrv barn_grid_node_environment(const grid_node *node) {
    static const char *const inherited[] = {"PATH",
                                            "LD_LIBRARY_PATH",
                                            "LANG",
                                            "LC_ALL",
                                            "TZ",
                                            "USER",
                                            "http_proxy",
                                            "https_proxy",
                                            "no_proxy",
                                            "X509_CERT_DIR",
                                            "BARN_STORE",
                                            "BARN_RULES",
                                            "BARN_MODULE_DIR",
                                            "BARN_TIMEOUT",
                                            "BARN_CACHE",
                                            "BARN_CACHE_SIZE"};
    GStrv environment = g_environ_setenv(g_new0(char *, 1), "BARN_CACHE", "off", true);
    for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++)
        if (g_getenv(inherited[i]))
            environment = g_environ_setenv(environment, inherited[i], g_getenv(inherited[i]), true);
    environment = barn_grid_set_variables(environment, json_get(node->settings, "environment"));
    /* A job runs in another directory, and the store must not move with it. */
    static const char *const paths[][2] = {{"BARN_STORE", "store"}, {"BARN_RULES", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        const char *given = g_environ_getenv(environment, paths[i][0]);
        if (!given || !*given) given = paths[i][1];
        g_autofree char *path = given ? barn_url_absolute(given) : NULL;
        if (path) environment = g_environ_setenv(environment, paths[i][0], path, true);
    }
    return environment;
}

char *barn_grid_jobs_directory(const char *scratch) {
    return g_strdup_printf("%s/barn-jobs-%u", scratch, (unsigned)getuid());
}

bool barn_grid_claim_directory(const char *path, barn_error *err) {
    struct stat directory;
    if (!barn_grid_make_directory(path, err)) return false;
    return (lstat(path, &directory) == 0 && directory.st_uid == getuid()) ||
           barn_fail(err, BARN_ERROR_IO, "'%s' belongs to someone else", path);
}

/* Other pilots may do the same at the same time: the directory appears whole, and the first one stays. */
static bool install(const char *cache, const char *hash, barn_grid *grid, const char *route, barn_error *err) {
    g_autofree char *path = g_build_filename(cache, hash, NULL);
    if (!barn_grid_claim_directory(cache, err)) return false;
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) return true;
    const grid_archiver *archiver = grid_archiver_load(err);
    g_auto(grid_fd) archive = archiver ? barn_grid_scratch_file(cache, err) : -1;
    g_autofree char *found =
        archive >= 0 && barn_grid_download(grid, route, archive, err) ? barn_grid_hash_file(archive, err) : NULL;
    if (!found) return false;
    if (!g_str_equal(found, hash)) return barn_fail(err, BARN_ERROR_FORMAT, "the archive has the wrong hash");
    g_autofree char *fresh = g_build_filename(cache, "new.XXXXXX", NULL);
    if (!g_mkdtemp(fresh)) return barn_fail_errno(err, "cannot write in '%s'", cache);
    bool installed = archiver->unpack(archive, fresh, err) &&
                     (rename(fresh, path) == 0 || errno == ENOTEMPTY || barn_fail_errno(err, "cannot make '%s'", path));
    barn_grid_remove_tree(fresh);
    return installed;
}

char *barn_grid_provide_software(grid_node *node, const json_object *software, barn_grid *grid, const char *route,
                                 barn_error *err) {
    const char *name = json_text(software, "name"), *version = json_text(software, "version");
    const char *area = json_text(node->settings, "software"), *cache = json_text(node->settings, "cache");
    g_autofree char *at_site = area ? g_build_filename(area, name, version, NULL) : NULL;
    if (at_site && g_file_test(at_site, G_FILE_TEST_IS_DIR)) return g_steal_pointer(&at_site);
    const char *hash = json_text(software, "hash");
    pthread_mutex_lock(&node->installing);
    bool installed = hash ? install(cache, hash, grid, route, err)
                          : barn_fail(err, BARN_ERROR_NOT_FOUND, "it is neither published nor at this site");
    pthread_mutex_unlock(&node->installing);
    if (!installed) barn_error_prefix(err, "software %s %s", name, version);
    return installed ? g_build_filename(cache, hash, NULL) : NULL;
}
