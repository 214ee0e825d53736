/* format.c - a ROOT file as a barn_file: what it holds, and which of its trees is meant. */
#include "format/rntuple/rntuple.h"
#include "format/root/histogram.h"
#include "format/root/notes.h"
#include "format/root/snapshot.h"
#include "format/root/tree.h"
#include "source/identity.h"

typedef struct {
    barn_file base;
    barn_root_container *container;
    _Atomic(barn_object *) objects;
} root_file;

static bool is_rntuple(const barn_root_key *key) { return g_str_has_suffix(key->class_name, "::RNTuple"); }

static barn_object_kind kind_of(const barn_root_key *key) {
    static const char *const trees[] = {"TTree", "TNtuple", "TNtupleD", NULL};
    if (g_strv_contains(trees, key->class_name) || is_rntuple(key)) return BARN_OBJECT_TABLE;
    return root_is_histogram(key->class_name) ? BARN_OBJECT_HISTOGRAM : BARN_OBJECT_OTHER;
}

static const barn_object *file_objects(barn_file *base, size_t *count, barn_error *err) {
    root_file *file = (root_file *)base;
    const barn_root_key *keys = barn_root_keys(file->container, count, err);
    if (!keys) return NULL;
    barn_object *objects = g_new(barn_object, *count + 1), *earlier = NULL;
    for (size_t i = 0; i < *count; i++) objects[i] = (barn_object){keys[i].path, kind_of(&keys[i]), keys[i].class_name};
    if (!atomic_compare_exchange_strong(&file->objects, &earlier, objects)) g_free(objects);
    return file->objects;
}

/* Adds the file's objects of one kind to a message. */
static void offer_choices(root_file *file, barn_object_kind kind, const char *wanted, barn_error *err) {
    enum { MOST_SHOWN = 12 };
    size_t count, found = 0;
    const barn_root_key *keys = barn_root_keys(file->container, &count, NULL);
    if (!keys || !err) return;
    barn_nearest nearest = {.wanted = wanted};
    g_autoptr(GString) text = g_string_new(err->message);
    size_t message_size = text->len;
    for (const barn_root_key *key = keys; key < keys + count; key++) {
        if (kind_of(key) != kind) continue;
        if (wanted) barn_nearest_offer(&nearest, key->path);
        if (found++ < MOST_SHOWN)
            g_string_append_printf(text, "%s'%s'", found > 1 ? ", " : "; the file has ", key->path);
    }
    if (found > MOST_SHOWN) g_string_append_printf(text, " and %zu more", found - MOST_SHOWN);
    if (nearest.best)
        g_string_append_printf(g_string_truncate(text, message_size), "; did you mean '%s'?", nearest.best);
    barn_fail(err, err->code, "%s", text->str);
}

static const barn_root_key *find_object(root_file *file, const char *path, barn_object_kind kind, barn_error *err) {
    const char *what = kind == BARN_OBJECT_TABLE ? "tree" : "histogram";
    const barn_root_key *key = barn_root_key_find(file->container, path, err);
    if (key && kind_of(key) == kind) return key;
    if (key) {
        barn_fail(err, BARN_ERROR_NOT_FOUND, "'%s' is a %s, not a %s that barn reads", path, key->class_name, what);
    } else if (err && err->code == BARN_ERROR_NOT_FOUND) {
        barn_fail(err, BARN_ERROR_NOT_FOUND, "no %s '%s'", what, path);
    } else {
        return NULL;
    }
    offer_choices(file, kind, path, err);
    return NULL;
}

/* The trees that CMS, ATLAS and podio keep beside the events. */
static bool is_bookkeeping(const char *path) {
    static const char *const names[] = {"Runs",           "LuminosityBlocks",
                                        "MetaData",       "ParameterSets",
                                        "Parentage",      "MetaDataHdr",
                                        "##Params",       "##Shapes",
                                        "##Links",        "MetaDataHdrForm",
                                        "metadata",       "podio_metadata",
                                        "run_metadata",   "evt_metadata",
                                        "col_metadata",   "runs",
                                        ROOT_NOTES_TABLE, NULL};
    return g_strv_contains(names, path) || g_str_has_prefix(path, "POOL");
}

static const barn_root_key *find_only_table(root_file *file, barn_error *err) {
    size_t count, tables = 0, candidates = 0;
    const barn_root_key *keys = barn_root_keys(file->container, &count, err), *table = NULL, *candidate = NULL;
    if (!keys) return NULL;
    for (const barn_root_key *key = keys; key < keys + count; key++) {
        if (kind_of(key) != BARN_OBJECT_TABLE) continue;
        table = key;
        tables++;
        if (is_bookkeeping(key->path)) continue;
        candidate = key;
        candidates++;
    }
    if (tables == 1) return table;
    if (candidates == 1) return candidate;
    if (tables == 0) barn_fail(err, BARN_ERROR_NOT_FOUND, "the file holds no tree; 'barn ls' shows what it has");
    if (tables > 1) barn_fail(err, BARN_ERROR_NOT_FOUND, "choose a tree with --tree");
    offer_choices(file, BARN_OBJECT_TABLE, NULL, err);
    return NULL;
}

static barn_source *open_table(root_file *file, const barn_root_key *key, barn_error *err) {
    if (!is_rntuple(key)) {
        barn_source *tree = root_tree_open(file->container, key, err);
        if (tree) tree = root_tree_take_with_friends(tree, file->container, file->base.url, err);
        return root_snapshot_wrap(file->container, tree, err);
    }
    if (strcmp(key->class_name, "ROOT::RNTuple") != 0) {
        barn_fail(err, BARN_ERROR_UNSUPPORTED, "'%s' is an experimental RNTuple, from before ROOT 6.34", key->path);
        return NULL;
    }
    g_auto(barn_buffer) anchor = {0};
    if (!barn_root_record_read(file->container, key, &anchor, err)) return NULL;
    return barn_rntuple_open(barn_root_container_stream(file->container), key->path, anchor.data, anchor.size, err);
}

static barn_source *open_with_notes(root_file *file, const barn_root_key *key, barn_error *err) {
    barn_source *table = open_table(file, key, err);
    if (!table || strcmp(key->path, ROOT_EVENTS_TABLE) != 0) return table;
    const barn_root_key *notes_key = barn_root_key_find(file->container, ROOT_NOTES_TABLE, NULL);
    if (!notes_key || kind_of(notes_key) != BARN_OBJECT_TABLE) return table;
    barn_source *notes = open_table(file, notes_key, err);
    if (notes) return root_notes_wrap(table, notes, err);
    table->ops->close(table);
    return NULL;
}

static barn_source *file_open_source(barn_file *base, const char *table, barn_error *err) {
    root_file *file = (root_file *)base;
    const barn_root_key *key = table ? find_object(file, table, BARN_OBJECT_TABLE, err) : find_only_table(file, err);
    barn_source *source = key ? open_with_notes(file, key, err) : NULL;
    if (!source) return NULL;
    if (barn_root_container_is_unclosed(file->container))
        source->info.warning = "its writer has not closed it, so it holds only the events that were last saved";
    g_autofree char *written = g_strdup_printf("%s %" PRIu32, barn_root_container_uuid(file->container), key->date);
    barn_marks_add(&source->marks, written, strlen(written));
    return source;
}

static barn_histogram *file_histogram(barn_file *base, const char *path, barn_error *err) {
    root_file *file = (root_file *)base;
    const barn_root_key *key = find_object(file, path, BARN_OBJECT_HISTOGRAM, err);
    return key ? root_histogram_read(file->container, key, err) : NULL;
}

static void file_close(barn_file *base) {
    root_file *file = (root_file *)base;
    barn_root_container_close(file->container);
    g_free(file->objects);
    g_free(file);
}

static barn_file *format_open(barn_stream *stream, const char *const *settings G_GNUC_UNUSED, barn_error *err) {
    static const barn_file_ops ops = {
        .objects = file_objects, .open_source = file_open_source, .histogram = file_histogram, .close = file_close};
    barn_root_container *container = barn_root_container_open(stream, err);
    if (!container) return NULL;
    root_file *file = g_new0(root_file, 1);
    file->base.ops = &ops;
    file->container = container;
    return &file->base;
}

/* The version's first byte is 0, which tells a ROOT file from text that starts with the word. */
static barn_match format_match(const uint8_t *head, size_t size) {
    return size >= 5 && memcmp(head, "root", 5) == 0 ? BARN_MATCH_SURE : BARN_MATCH_NO;
}

const barn_format barn_format_root = {
    .name = "ROOT",
    .endings = (const char *const[]){".root", NULL},
    .match = format_match,
    .open = format_open,
};
