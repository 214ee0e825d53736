/* parts.c - see parts.h. */
#include "store/parts.h"
#include "format/hdf5/layout.h"
#include "source/columns.h"
#include <unistd.h>

/* A file takes at least so many events, whatever the limit; and it is full when so many more would not fit. */
enum { LEAST_EVENTS = 64 };

static const uint64_t most_table_rows = (uint64_t)1 << 31;

static const store_cluster *cluster_at(const store_parts *parts, size_t i) {
    return &g_array_index(parts->plan->clusters, store_cluster, i);
}

char *store_prepare_place(const barn_rules *rules, const char *name, const char *suffix, barn_error *err) {
    g_autofree char *file = g_strconcat(name, suffix, NULL);
    g_autofree char *url = barn_rules_write_url(rules, file, err);
    g_autofree char *directory = url && !barn_url_is_remote(url) ? g_path_get_dirname(url) : NULL;
    if (!directory || g_mkdir_with_parents(directory, 0777) == 0) return g_steal_pointer(&url);
    barn_fail_errno(err, "cannot make the directory '%s'", directory);
    return NULL;
}

static h5_outfile *open_outfile(const store_parts *parts, const char *suffix, const char *tag, barn_error *err) {
    g_autofree char *url = store_prepare_place(parts->plan->rules, parts->name, suffix, err);
    h5_outfile *outfile =
        url ? h5_outfile_open(url, BARN_OUTPUT_NEW | BARN_OUTPUT_DURABLE, tag, parts->pool, err) : NULL;
    if (!outfile) return NULL;
    outfile->compression = parts->plan->compression;
    h5_outfile_guard(outfile);
    return outfile;
}

static bool open_part(store_parts *parts, size_t index, barn_error *err) {
    const store_cluster *cluster = cluster_at(parts, index);
    store_part *part = &parts->parts[index];
    bool is_first = ++part->number == 1 && index == 0 && parts->first;
    g_autofree char *suffix = is_first
                                  ? g_strdup(BARN_HEADER_SUFFIX)
                                  : g_strdup_printf(".%02u.%.64s-%s.h5", part->number, cluster->name, parts->token);
    if (!(part->outfile = is_first ? parts->first : open_outfile(parts, suffix, NULL, err))) return false;
    part->file = store_header_add_file(parts->header,
                                       &(store_file){.name = suffix, .own = true, .identity = part->outfile->uuid});
    barn_schema schema = {cluster->fields->len, (const void *)cluster->fields->data};
    return (part->events = h5_events_new(part->outfile, schema, parts->plan->options.packing, err)) != NULL;
}

/* A table gets the metadata of its own name, and the file that of its components. */
static bool attach_metadata(const store_parts *parts, size_t cluster, h5_outfile *outfile, barn_error *err) {
    json_object_object_foreach(json_object_object_get(parts->plan->output->about, "metadata"), key, value) {
        const char *colon = strchr(key, ':');
        g_autofree char *subject = colon ? g_strndup(key, colon - key) : NULL;
        if (!subject) continue;
        h5_node *table = g_tree_lookup(outfile->root->children, subject);
        if (table && !h5_set_text(outfile, table, colon + 1, json_object_get_string(value), err)) return false;
        for (guint c = 0; c < parts->header->components->len; c++) {
            const store_component *component = store_component_at(parts->header, c);
            if (component->own && parts->plan->clusters_of[c] == cluster && g_str_equal(component->name, subject) &&
                !h5_set_text(outfile, outfile->root, key, json_object_get_string(value), err))
                return false;
        }
    }
    return true;
}

static void drop_part(const store_parts *parts, store_part *part) {
    barn_sink_close(part->events);
    if (part->outfile != parts->first) h5_outfile_close(part->outfile);
    *part = (store_part){.number = part->number};
}

static bool close_part(store_parts *parts, size_t index, barn_error *err) {
    store_part *part = &parts->parts[index];
    if (!barn_sink_commit(part->events, err) || !attach_metadata(parts, index, part->outfile, err)) return false;
    if (part->outfile != parts->first) {
        if (!barn_url_is_remote(part->outfile->path)) g_ptr_array_add(parts->named, g_strdup(part->outfile->path));
        if (!h5_outfile_commit(part->outfile, err)) return false;
        store_file_at(parts->header, part->file)->bytes = part->outfile->end;
    }
    drop_part(parts, part);
    return true;
}

bool store_parts_init(store_parts *parts, const store_plan *plan, const char *name, store_header *header,
                      barn_pool *pool, bool leads, barn_error *err) {
    *parts = (store_parts){plan,
                           name,
                           header,
                           pool,
                           .parts = g_new0(store_part, plan->clusters->len),
                           .named = g_ptr_array_new_with_free_func(g_free)};
    g_snprintf(parts->token, sizeof parts->token, "%08x", g_random_int());
    return !leads || (parts->first = open_outfile(parts, BARN_HEADER_SUFFIX, STORE_TAG, err));
}

void store_parts_clear(store_parts *parts) {
    if (!parts->plan) return;
    for (guint i = 0; i < parts->plan->clusters->len; i++) drop_part(parts, &parts->parts[i]);
    for (guint i = 0; i < parts->named->len; i++) unlink(parts->named->pdata[i]);
    h5_outfile_close(parts->first);
    g_ptr_array_unref(parts->named);
    g_free(parts->parts);
}

static barn_column window_of(const store_cluster *cluster, size_t field, const barn_column *columns, size_t first,
                             size_t count) {
    return barn_column_window(&columns[g_array_index(cluster->sources, size_t, field)], first, count);
}

/* Judges by the size before compression. */
static bool fits(const store_parts *parts, size_t index, const barn_column *columns, size_t first, size_t count) {
    const store_part *part = &parts->parts[index];
    const store_cluster *cluster = cluster_at(parts, index);
    if (store_file_at(parts->header, part->file)->events == 0 && count <= LEAST_EVENTS) return true;
    uint64_t bytes = 0, limit = parts->plan->options.file_bytes;
    for (guint i = 0; i < cluster->fields->len; i++) {
        barn_column column = window_of(cluster, i, columns, first, count);
        bytes += barn_column_packed_size(&column, column.type);
    }
    if (h5_outfile_size(part->outfile) + bytes > limit) barn_pool_wait(parts->pool);
    return h5_outfile_size(part->outfile) + bytes <= limit && h5_events_longest_table(part->events) < most_table_rows;
}

void store_parts_room(store_parts *parts, const barn_column *columns, size_t first, size_t *count) {
    for (guint i = 0; i < parts->plan->clusters->len && *count; i++)
        while (*count && !(parts->parts[i].outfile && fits(parts, i, columns, first, *count)))
            *count = *count > LEAST_EVENTS ? MAX(*count / 2, LEAST_EVENTS) : 0;
}

bool store_parts_continue(store_parts *parts, const barn_column *columns, size_t first, size_t count, barn_error *err) {
    for (guint i = 0; i < parts->plan->clusters->len; i++) {
        if (parts->parts[i].outfile && fits(parts, i, columns, first, MIN(count, LEAST_EVENTS))) continue;
        if ((parts->parts[i].outfile && !close_part(parts, i, err)) || !open_part(parts, i, err)) return false;
    }
    return true;
}

bool store_parts_append(store_parts *parts, const barn_column *columns, size_t first, size_t count, barn_error *err) {
    for (guint i = 0; i < parts->plan->clusters->len; i++) {
        const store_cluster *cluster = cluster_at(parts, i);
        g_autofree barn_column *windows = g_new(barn_column, cluster->fields->len);
        for (guint k = 0; k < cluster->fields->len; k++) windows[k] = window_of(cluster, k, columns, first, count);
        barn_batch batch = {
            .rows = count, .schema = {cluster->fields->len, (const void *)cluster->fields->data}, .columns = windows};
        if (!barn_sink_write(parts->parts[i].events, &batch, NULL, err)) return false;
        store_file_at(parts->header, parts->parts[i].file)->events += count;
    }
    return true;
}

bool store_parts_finish(store_parts *parts, barn_error *err) {
    for (guint i = 0; i < parts->plan->clusters->len; i++)
        if (parts->parts[i].outfile && !close_part(parts, i, err)) return false;
    return true;
}
