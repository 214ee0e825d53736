/* data.c - a job's input and output data: from logical names to files and back. */
#include "grid/pilot/wrap.h"
#include "io/rules.h"
#include <barn/output.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { COPY_BLOCK = 8 << 20 };

/* Best first: files at this site, then this site's servers, then other sites' servers. */
static GStrv places_of(const barn_rules *rules, const char *name, const json_object *replicas, const char *site,
                       barn_error *err) {
    g_auto(GStrv) by_rule = barn_rules_read_urls(rules, name, err);
    g_autoptr(GStrvBuilder) places = g_strv_builder_new();
    for (int remote = 0; remote < 2; remote++) {
        for (char **url = by_rule; url && *url; url++)
            if (barn_url_is_remote(*url) == remote) g_strv_builder_add(places, *url);
        for (size_t i = 0; i < json_length(replicas); i++) {
            const char *url = json_text(json_at(replicas, i), "url");
            if (url && json_text_is(json_at(replicas, i), "site", site) && barn_url_is_remote(url) == remote)
                g_strv_builder_add(places, url);
        }
    }
    for (size_t i = 0; i < json_length(replicas); i++) {
        const char *url = json_text(json_at(replicas, i), "url");
        if (url && !json_text_is(json_at(replicas, i), "site", site) && barn_url_is_remote(url))
            g_strv_builder_add(places, url);
    }
    return g_strv_builder_end(places);
}

static bool copy(barn_stream *from, const char *to, unsigned flags, barn_error *err) {
    if (!barn_url_is_remote(to)) {
        g_autofree char *directory = g_path_get_dirname(to);
        if (g_mkdir_with_parents(directory, 0777) != 0) return barn_fail_errno(err, "cannot make '%s'", directory);
    }
    g_autoptr(barn_output) output = barn_output_open(to, flags, err);
    g_autofree char *block = g_malloc(COPY_BLOCK);
    for (size_t got = COPY_BLOCK; output && got == COPY_BLOCK;)
        if (!barn_stream_read(from, block, COPY_BLOCK, &got, NULL, err) || !barn_output_write(output, block, got, err))
            return false;
    return output && barn_output_commit(output, err);
}

/* barn's own analyses stream anything; a job with commands says what these can. */
static bool can_stream(const json_object *description, const char *url) {
    if (json_get(description, "stream")) return json_has_text(json_get(description, "stream"), g_uri_peek_scheme(url));
    const json_object *steps = json_get(description, "steps");
    for (size_t i = 0; i < json_length(steps); i++) {
        const json_object *modules = json_get(json_at(steps, i), "modules");
        for (size_t k = 0; k < json_length(modules); k++)
            if (json_get(json_at(modules, k), "command")) return false;
    }
    return !json_get(description, "command");
}

static char *resolve(const barn_rules *rules, const json_object *order, size_t index, const char *name,
                     const char *directory, barn_error *err) {
    barn_fail(err, BARN_ERROR_NOT_FOUND, "this site knows no place for it");
    g_auto(GStrv) places =
        places_of(rules, name, json_at(json_get(order, "replicas"), index), json_text(order, "site"), err);
    for (char **url = places; *url; url++) {
        g_autoptr(barn_stream) stream = barn_stream_open(*url, err);
        if (!stream) continue;
        if (!barn_stream_is_remote(stream) || can_stream(json_get(order, "description"), *url)) return g_strdup(*url);
        g_autofree char *path = g_strconcat(directory, name, NULL);
        if (copy(stream, path, 0, err)) return g_steal_pointer(&path);
    }
    /* A collection is no single file, and keeps its name. */
    barn_file *collection = barn_file_open(name, NULL, NULL);
    barn_file_close(collection);
    return collection ? g_strdup(name) : NULL;
}

char *barn_grid_resolve_inputs(const json_object *order, const char *directory, barn_error *err) {
    const json_object *names = json_get(json_get(order, "description"), "input_data");
    g_autoptr(barn_rules) rules = barn_rules_load(err);
    if (!rules) return NULL;
    g_autoptr(GString) pairs = g_string_new(NULL);
    for (size_t i = 0; i < json_length(names); i++) {
        g_autofree char *name = barn_grid_expand(json_text_at(names, i), json_integer(order, "index"));
        g_autofree char *place = resolve(rules, order, i, name, directory, err);
        if (!place) {
            barn_error_prefix(err, "the input '%s'", name);
            return NULL;
        }
        g_string_append_printf(pairs, "%s\t%s\n", name, place);
    }
    return g_string_free(g_steal_pointer(&pairs), false);
}

static bool names_are_free(const json_object *order, const barn_rules *rules, barn_error *err) {
    const json_object *outputs = json_get(json_get(order, "description"), "output_data");
    for (size_t i = 0; i < json_length(outputs); i++) {
        g_autofree char *name = barn_grid_expand(json_text(json_at(outputs, i), "name"), json_integer(order, "index"));
        g_autofree char *url = barn_rules_write_url(rules, name, NULL);
        g_autoptr(barn_stream) taken = url ? barn_stream_open(url, NULL) : NULL;
        if (taken) return barn_fail(err, BARN_ERROR_FAILED, "the output '%s' exists already", name);
    }
    return true;
}

static bool stays_within(const char *file, const char *directory) {
    g_autofree char *real = realpath(file, NULL), *top = realpath(directory, NULL);
    return real && top && g_str_has_prefix(real, top) && real[strlen(top)] == '/';
}

/* Makes and opens the directory of `path`, which ends in the logical `name`. Step by step, since another job of the
 * guest's may be changing its area meanwhile. */
static int open_without_links(const char *path, const char *name, barn_error *err) {
    const char *below = name + strlen(BARN_STORE_PREFIX);
    g_autofree char *place = g_strndup(path, strlen(path) - strlen(below));
    g_auto(GStrv) steps = g_strsplit(below, "/", -1);
    int directory = open(place, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (char **step = steps; directory >= 0 && step[1]; step++) {
        if (!**step) continue;
        g_auto(grid_fd) outer = directory;
        bool is_there = mkdirat(outer, *step, 0777) == 0 || errno == EEXIST;
        directory = is_there ? openat(outer, *step, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    }
    if (directory < 0 && errno == ENOTDIR)
        barn_fail(err, BARN_ERROR_USAGE, "a link or a file stands in the place of one of its directories");
    else if (directory < 0)
        barn_fail_errno(err, "cannot make the directory of '%s'", path);
    return directory;
}

static bool store(barn_stream *from, const char *url, const char *name, bool replace, bool is_guest, barn_error *err) {
    if (!is_guest || barn_url_is_remote(url))
        return copy(from, url, BARN_OUTPUT_DURABLE | (replace ? 0 : BARN_OUTPUT_NEW), err);
    g_auto(grid_fd) directory = open_without_links(url, name, err);
    if (directory < 0) return false;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d%s", directory, strrchr(name, '/'));
    /* Replacing would go through a link, and making a new file does not. */
    if (replace) unlink(path);
    return copy(from, path, BARN_OUTPUT_DURABLE | BARN_OUTPUT_NEW, err);
}

json_object *barn_grid_store_outputs(const json_object *order, bool replace, const char *guest_directory) {
    const json_object *outputs = json_get(json_get(order, "description"), "output_data");
    barn_error err;
    g_autoptr(barn_rules) rules = barn_rules_load(&err);
    if (!rules) return wrap_result("fault", err.message);
    /* After any other ending, the next attempt takes what it finds for this one's remains, and replaces it. */
    if (!replace && !names_are_free(order, rules, &err)) return wrap_result("stopped", err.message);
    for (size_t i = 0; i < json_length(outputs); i++) {
        const char *file = json_text(json_at(outputs, i), "file");
        if (!g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
            barn_fail(&err, BARN_ERROR_NOT_FOUND, "it did not make '%s'", file);
            return wrap_result("failed", err.message);
        }
        if (guest_directory && !stays_within(file, guest_directory)) {
            barn_fail(&err, BARN_ERROR_USAGE, "'%s' leads out of the job's directory; make it a copy", file);
            return wrap_result("stopped", err.message);
        }
    }
    g_autoptr(json_object) result = wrap_result("done", NULL);
    json_object *stored = json_put_array(result, "stored");
    for (size_t i = 0; i < json_length(outputs); i++) {
        g_autofree char *name = barn_grid_expand(json_text(json_at(outputs, i), "name"), json_integer(order, "index"));
        g_autofree char *path = g_canonicalize_filename(json_text(json_at(outputs, i), "file"), NULL);
        g_autofree char *url = barn_rules_write_url(rules, name, &err);
        g_autoptr(barn_stream) stream = url ? barn_stream_open(path, &err) : NULL;
        if (!stream || !store(stream, url, name, replace, guest_directory != NULL, &err)) {
            /* Another try would replace the file, which may be someone else's. */
            g_autoptr(barn_stream) taken = url && !replace ? barn_stream_open(url, NULL) : NULL;
            barn_error_prefix(&err, "the output '%s'", name);
            return wrap_result(taken || err.code == BARN_ERROR_USAGE ? "stopped" : "fault", err.message);
        }
        json_append_raw_text(stored, url);
    }
    return g_steal_pointer(&result);
}
