/* submit.c - hands jobs and software to the server, with the files that they name. */
#include "base/paths.h"
#include "grid/client.h"
#include <fcntl.h>

static char *store_archive(barn_grid *grid, int fd, barn_error *err) {
    g_autofree char *hash = barn_grid_hash_file(fd, err);
    if (!hash) return NULL;
    g_autofree char *path = g_strconcat("/api/files/", hash, NULL);
    return barn_grid_upload(grid, path, fd, err) ? g_steal_pointer(&hash) : NULL;
}

char *barn_grid_store_files(barn_grid *grid, const grid_entry *entries, size_t count, barn_error *err) {
    const grid_archiver *archiver = grid_archiver_load(err);
    g_auto(grid_fd) fd = archiver ? barn_grid_scratch_file(NULL, err) : -1;
    return fd >= 0 && archiver->pack(fd, entries, count, false, err) ? store_archive(grid, fd, err) : NULL;
}

bool barn_grid_publish(barn_grid *grid, const char *name, const char *version, const char *path, barn_error *err) {
    g_auto(grid_fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return barn_fail_errno(err, "cannot read '%s'", path);
    g_autofree char *hash = g_file_test(path, G_FILE_TEST_IS_DIR)
                                ? barn_grid_store_files(grid, &(grid_entry){path, "."}, 1, err)
                                : store_archive(grid, fd, err);
    if (!hash) return false;
    g_autoptr(json_object) body = json_object_new_object();
    json_put_raw_text(body, "name", name);
    json_put_raw_text(body, "version", version);
    json_put_raw_text(body, "hash", hash);
    g_autoptr(json_object) answer = barn_grid_call(grid, "/api/software", body, err);
    return answer != NULL;
}

/* The copies share one sandbox, which has the files of each. Without a `directory`, they need not exist. */
static void add_for_each_copy(const json_object *job, const char *name, const char *directory, json_object *files) {
    bool varies = json_get(job, "count") && strstr(name, "{index}");
    for (int64_t i = 0; i < (varies ? json_integer(job, "count") : 1); i++) {
        g_autofree char *own = varies ? barn_grid_expand(name, i) : g_strdup(name);
        g_autofree char *path = directory ? g_build_filename(directory, own, NULL) : NULL;
        if (!path || g_file_test(path, G_FILE_TEST_IS_REGULAR)) json_append_raw_text(files, own);
    }
}

/* A program or an analysis that a job names by a relative path travels with it, unless a step makes it. */
static void add_named_file(const json_object *job, const json_object *module, const char *directory,
                           json_object *files) {
    const char *name =
        json_get(module, "command") ? json_text_at(json_get(module, "command"), 0) : json_text(module, "analysis");
    if (!name || !barn_grid_path_stays_inside(name) || (json_get(module, "command") && !strchr(name, '/'))) return;
    add_for_each_copy(job, name, directory, files);
}

static json_object *sandbox_patterns(const json_object *job, const char *directory) {
    json_object *files = json_object_new_array();
    const json_object *listed = json_get(job, "input_sandbox"), *steps = json_get(job, "steps");
    for (size_t i = 0; i < json_length(listed); i++) add_for_each_copy(job, json_text_at(listed, i), NULL, files);
    add_named_file(job, job, directory, files);
    for (size_t i = 0; i < json_length(steps); i++) {
        const json_object *modules = json_get(json_at(steps, i), "modules");
        for (size_t k = 0; k < json_length(modules); k++) add_named_file(job, json_at(modules, k), directory, files);
    }
    return files;
}

/* A file below `directory` keeps its relative path; any other goes by its last name. */
static char *store_sandbox(barn_grid *grid, const json_object *patterns, const char *directory, barn_error *err) {
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(grid_entry));
    g_autofree char *root = g_canonicalize_filename(directory, NULL);
    for (size_t i = 0; i < json_length(patterns); i++) {
        g_autoptr(GPtrArray) found = barn_glob_from(root, json_text_at(patterns, i));
        if (!found->len) {
            barn_fail(err, BARN_ERROR_NOT_FOUND, "no file '%s' for the input sandbox", json_text_at(patterns, i));
            return NULL;
        }
        for (size_t k = 0; k < found->len; k++) {
            const char *given = found->pdata[k];
            g_autofree char *path = g_canonicalize_filename(given, root);
            g_autofree char *name = barn_grid_path_stays_inside(given) ? g_strdup(given) : g_path_get_basename(path);
            const char *earlier = g_hash_table_lookup(paths, name);
            if (earlier && g_str_equal(earlier, path)) continue;
            if (earlier) {
                barn_fail(err, BARN_ERROR_USAGE, "'%s' and '%s' would have one name in the sandbox", earlier, path);
                return NULL;
            }
            g_array_append_vals(entries, &(grid_entry){path, name}, 1);
            g_hash_table_insert(paths, g_steal_pointer(&name), g_steal_pointer(&path));
        }
    }
    return barn_grid_store_files(grid, (grid_entry *)entries->data, entries->len, err);
}

/* `stored` maps lists of patterns to their hashes, since the jobs of one submission tend to share a sandbox. */
static bool prepare_job(barn_grid *grid, json_object *job, const char *directory, json_object *stored,
                        barn_error *err) {
    if (!barn_grid_check(job, barn_grid_job_fields, err) || !barn_grid_order_job(job, err)) return false;
    g_autoptr(json_object) patterns = sandbox_patterns(job, directory);
    json_object_object_del(job, "input_sandbox");
    if (!json_length(patterns)) return true;
    if (!json_get(stored, json_print(patterns))) {
        g_autofree char *hash = store_sandbox(grid, patterns, directory, err);
        if (!hash) return false;
        json_put_raw_text(stored, json_print(patterns), hash);
    }
    json_put_raw_text(job, "sandbox", json_text(stored, json_print(patterns)));
    return true;
}

int64_t *barn_grid_submit_jobs(barn_grid *grid, json_object *jobs, const char *key, size_t *count, barn_error *err) {
    g_autofree char *own_key = key ? NULL : barn_grid_secret();
    g_autoptr(json_object) body = json_with("jobs", json_object_get(jobs));
    json_put_raw_text(body, "key", key ? key : own_key);
    g_autoptr(json_object) answer = barn_grid_call(grid, "/api/jobs", body, err);
    if (!answer) return NULL;
    *count = (size_t)CLAMP(json_integer(answer, "count"), 1, GRID_MAX_JOBS);
    int64_t *ids = g_new(int64_t, *count);
    for (size_t i = 0; i < *count; i++) ids[i] = json_integer(answer, "first") + (int64_t)i;
    return ids;
}

int64_t *barn_grid_submit(barn_grid *grid, const char *json, const char *directory, const char *key, size_t *count,
                          barn_error *err) {
    return barn_grid_submit_to(grid, json, directory, key, NULL, count, err);
}

int64_t *barn_grid_submit_to(barn_grid *grid, const char *text, const char *directory, const char *key,
                             const char *production, size_t *count, barn_error *err) {
    if (!directory) directory = ".";
    g_autoptr(json_object) jobs =
        barn_grid_is_jdl(text) ? barn_grid_read_jdl(text, directory, err) : barn_grid_parse(text, strlen(text), err);
    if (!jobs) return NULL;
    if (!json_object_is_type(jobs, json_type_array)) {
        json_object *job = jobs;
        json_append(jobs = json_object_new_array(), job);
    }
    g_autoptr(json_object) stored = json_object_new_object();
    for (size_t i = 0; i < json_length(jobs); i++) {
        if (json_object_is_type(json_at(jobs, i), json_type_object))
            json_put_raw_text(json_at(jobs, i), "production", production);
        if (prepare_job(grid, json_at(jobs, i), directory, stored, err)) continue;
        if (json_length(jobs) > 1) barn_error_prefix(err, "jobs[%zu]", i);
        return NULL;
    }
    return barn_grid_submit_jobs(grid, jobs, key, count, err);
}
