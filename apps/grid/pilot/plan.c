/* plan.c - what is hidden from a job, and where it may write: its plan for confine.h. */
#include "grid/pilot/pilot.h"
#include "grid/pilot/wrap.h"
#include "grid/split.h"
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <pwd.h>
#include <sys/stat.h>

/* Credentials, and sockets through which a program acts for the account. */
static const char *const account_patterns[] = {
    "/tmp/{x509up_u,bt_u,krb5cc_,ssh-,tmux-,.s.PGSQL.}*",
    "/run/{user,munge,postgresql,screen,dbus,docker.sock,systemd/private}",
};
static const char *const credential_variables[] = {"X509_USER_PROXY", "BEARER_TOKEN_FILE", "SSH_AUTH_SOCK",
                                                   "XDG_RUNTIME_DIR"};

/* A link's target is what counts, and a relative path would mean another place to the wrapper. */
static void add_path(json_object *list, const char *path) {
    g_autofree char *real = path ? realpath(path, NULL) : NULL;
    if (real && !json_has_text(list, real)) json_append_raw_text(list, real);
}

static void add_paths(json_object *list, const json_object *paths) {
    for (size_t i = 0; i < json_length(paths); i++) add_path(list, json_text_at(paths, i));
}

/* Entries such as ~/.ssh, but for those like ~/.local that hold barn, programs on the PATH or what is readable. */
static void hide_dot_files(const grid_node *node, json_object *hidden) {
    g_autoptr(GPtrArray) names = barn_grid_list_directory(g_get_home_dir(), NULL);
    g_auto(GStrv) environment = barn_grid_node_environment(node);
    g_autoptr(GString) wanted = g_string_new(node->host->program);
    const char *programs = g_environ_getenv(environment, "PATH");
    if (programs) g_string_append_printf(wanted, ":%s", programs);
    const json_object *readable = json_get(node->settings, "readable");
    for (size_t i = 0; i < json_length(readable); i++)
        g_string_append_printf(wanted, ":%s/", json_text_at(readable, i));
    for (size_t i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(g_get_home_dir(), names->pdata[i], NULL);
        g_autofree char *below = g_strconcat(path, "/", NULL);
        if (*(char *)names->pdata[i] == '.' && !strstr(wanted->str, below)) add_path(hidden, path);
    }
}

static void hide_account(const grid_node *node, json_object *hidden) {
    hide_dot_files(node, hidden);
    for (size_t i = 0; i < G_N_ELEMENTS(credential_variables); i++) add_path(hidden, g_getenv(credential_variables[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(account_patterns); i++) {
        glob_t found = {0};
        glob(account_patterns[i], GLOB_BRACE, NULL, &found);
        for (size_t k = 0; k < found.gl_pathc; k++) add_path(hidden, found.gl_pathv[k]);
        globfree(&found);
    }
}

static bool lies_within(const json_object *directories, const char *path) {
    for (size_t i = 0; i < json_length(directories); i++) {
        const char *directory = json_text_at(directories, i);
        if (g_str_has_prefix(path, directory) && strchr("/", path[strlen(directory)])) return true;
    }
    return false;
}

/* Under its own name too, since a link on the way to it may lie in a home. */
static void show(json_object *plan, const char *path) {
    g_autofree char *real = path && g_path_is_absolute(path) ? realpath(path, NULL) : NULL;
    if (!real || lies_within(json_get(plan, "hidden"), real)) return;
    g_autofree char *named = g_canonicalize_filename(path, NULL);
    const char *both[] = {real, named};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++)
        if (lies_within(json_get(plan, "homes"), both[i]) && !json_has_text(json_get(plan, "homes"), both[i]) &&
            !json_has_text(json_get(plan, "visible"), both[i]))
            json_append_raw_text(json_get(plan, "visible"), both[i]);
}

/* With what is installed beside them. In the home itself and in ~/.local, "share" has the account's own data. */
static void show_programs(json_object *plan, const char *directory) {
    static const char *const beside[] = {"lib",        "lib64",          "libexec",   "include",
                                         "pyvenv.cfg", "ssl/cacert.pem", "share/barn"};
    show(plan, directory);
    g_autofree char *plain = g_canonicalize_filename(directory, "/"), *prefix = g_path_get_dirname(plain);
    if (!g_str_has_suffix(plain, "/bin")) return;
    for (size_t i = 0; i < G_N_ELEMENTS(beside); i++) {
        g_autofree char *path = g_build_filename(prefix, beside[i], NULL);
        show(plan, path);
    }
    g_autofree char *real = realpath(prefix, NULL), *shared = g_build_filename(prefix, "share", NULL);
    if (real && !json_has_text(json_get(plan, "homes"), real) && !g_str_has_suffix(prefix, "/.local"))
        show(plan, shared);
}

static void show_each(json_object *plan, const char *paths, void (*show_one)(json_object *, const char *)) {
    g_auto(GStrv) list = g_strsplit(paths ? paths : "", ":", -1);
    for (char **path = list; *path; path++) show_one(plan, *path);
}

/* A build that is not installed takes libraries from where it found them. They are looked for once, since that is slow.
 */
static void show_libraries(json_object *plan, const char *program) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static GStrv directories;
    pthread_mutex_lock(&lock);
    if (!directories) directories = barn_grid_library_directories(program);
    pthread_mutex_unlock(&lock);
    for (char **directory = directories; *directory; directory++) show(plan, *directory);
}

/* A service's account may have a directory of the system, or /tmp, for its home. */
static bool is_private_home(const char *path) {
    struct stat home;
    return path && !g_str_equal(path, "/") && stat(path, &home) == 0 && home.st_uid == getuid() &&
           !(home.st_mode & S_ISVTX);
}

/* It comes after all else that is hidden, of which it shows nothing again. */
static void hide_home(const grid_node *node, json_object *plan) {
    static const char *const variables[] = {"LD_LIBRARY_PATH", "X509_CERT_DIR", "BARN_RULES", "BARN_MODULE_DIR"};
    json_object *homes = json_put_array(plan, "homes");
    struct passwd entry, *account = NULL;
    char texts[4096];
    getpwuid_r(getuid(), &entry, texts, sizeof texts, &account);
    const char *both[] = {g_get_home_dir(), account ? account->pw_dir : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++)
        if (is_private_home(both[i])) add_path(homes, both[i]);
    g_auto(GStrv) environment = barn_grid_node_environment(node);
    g_autofree char *own_programs = g_path_get_dirname(node->host->program);
    show_programs(plan, own_programs);
    show_libraries(plan, node->host->program);
    show_each(plan, g_environ_getenv(environment, "PATH"), show_programs);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        show_each(plan, g_environ_getenv(environment, variables[i]), show);
    add_paths(json_get(plan, "visible"), json_get(node->settings, "readable"));
}

/* Pilots of one account may have different scratch directories. Each links to its own from the usual place, where the
 * others find it. */
static void hide_jobs(const char *directory, json_object *hidden) {
    g_autofree char *own = g_path_get_dirname(directory), *usual = barn_grid_jobs_directory("/tmp");
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, own, -1);
    g_autofree char *mark = g_strdup_printf("%s/scratch-%.16s", usual, hash);
    bool shared = barn_grid_claim_directory(usual, NULL) && (symlink(own, mark) == 0 || errno == EEXIST);
    g_autoptr(GPtrArray) names = shared ? barn_grid_list_directory(usual, NULL) : NULL;
    for (size_t i = 0; names && i < names->len; i++) {
        if (!g_str_has_prefix(names->pdata[i], "scratch-")) continue;
        g_autofree char *link = g_build_filename(usual, names->pdata[i], NULL);
        if (g_file_test(link, G_FILE_TEST_IS_DIR))
            add_path(hidden, link);
        else
            unlink(link);
    }
    add_path(hidden, usual);
    add_path(hidden, own);
}

/* The cache holds other users' software too, and may hold the barn that a script has fetched. */
static void plan_software(const grid_node *node, const json_object *order, json_object *plan) {
    json_object *read_only = json_put_array(plan, "read_only");
    const char *cache = json_text(node->settings, "cache");
    const json_object *software = json_get(json_get(order, "description"), "software");
    add_path(json_get(plan, "hidden"), cache);
    add_path(read_only, json_text(node->settings, "software"));
    for (size_t i = 0; i < json_length(software); i++) add_path(read_only, json_text(json_at(software, i), "path"));
    g_autofree char *runtime = g_build_filename(node->host->program, "..", "..", NULL);
    g_autofree char *root = g_canonicalize_filename(runtime, NULL);
    if (g_str_has_prefix(root, cache)) add_path(read_only, root);
}

/* The name of the directory to which this attempt at a skim writes. */
static void plan_parts(const json_object *order, json_object *plan) {
    const char *parts = json_text(json_get(json_get(order, "description"), "environment"), SPLIT_SKIM_PARTS);
    if (!parts) return;
    g_autofree char *name = g_strdup_printf("%s/%s-%s", parts, json_text(order, "job"), json_text(order, "attempt"));
    json_put_raw_text(plan, "parts", name);
}

json_object *barn_grid_plan(const grid_node *node, const json_object *order, const char *directory) {
    json_object *plan = json_object_new_object();
    json_object *hidden = json_put_array(plan, "hidden"), *writable = json_put_array(plan, "writable");
    bool guest = !json_text_is(node->settings, "host", json_text(order, "owner"));
    json_put_flag(plan, "guest", guest);
    json_put_raw_text(plan, "owner", json_text(order, "owner"));
    if (guest) hide_account(node, hidden);
    add_paths(hidden, json_get(node->settings, "hidden"));
    add_paths(hidden, json_get(node->settings, "server_paths"));
    add_path(hidden, g_getenv("BARN_GRID"));
    hide_jobs(directory, hidden);
    plan_software(node, order, plan);
    json_put_array(plan, "visible");
    if (guest) hide_home(node, plan);
    plan_parts(order, plan);
    /* The names of the output data are read from it after the job's commands have run. */
    g_autofree char *order_path = g_build_filename(directory, WRAP_ORDER, NULL);
    add_path(json_get(plan, "read_only"), order_path);
    add_paths(writable, json_get(node->settings, "writable"));
    add_path(writable, directory);
    return plan;
}
