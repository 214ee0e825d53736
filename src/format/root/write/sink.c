/* sink.c - see sink.h. */
#include "format/root/write/sink.h"
#include "base/json.h"
#include "format/root/notes.h"
#include "format/root_blocks.h"

typedef struct {
    barn_sink base;
    const barn_destination *to;
    barn_output *output;
    root_writer file;
    barn_pool *pool;
    root_table *events;
    bool is_finished;
} root_sink;

root_writer *barn_root_sink_file(barn_sink *sink) { return &((root_sink *)sink)->file; }

root_table *barn_root_sink_add_table(barn_sink *base, const char *name, barn_schema schema, barn_error *err) {
    root_sink *sink = (root_sink *)base;
    const root_table_kind *kind = sink->to->rntuple ? &root_rntuple_kind : &root_ttree_kind;
    return root_table_new(&sink->file, sink->pool, kind, name, schema, err);
}

static bool blame(const root_sink *sink, barn_error *err) {
    return barn_error_prefix(err, "cannot write '%s'", sink->to->path);
}

static bool write_rows(barn_sink *base, const barn_batch *batch, G_GNUC_UNUSED void *prepared, barn_error *err) {
    root_sink *sink = (root_sink *)base;
    return root_table_append(sink->events, batch->columns, batch->rows, err) || blame(sink, err);
}

static char *print_notes(const root_table *events, const barn_sink_notes *notes, barn_error *err) {
    json_object *json = json_object_new_object();
    json_put_count(json, "version", ROOT_NOTES_VERSION);
    json_put_count(json, "rows", root_cluster_start(events, root_cluster_count(events)));
    json_put(json, "ledger", barn_json_text(notes->ledger));
    if (notes->variations_left_out) json_put(json, "variations_left_out", barn_json_text(notes->variations_left_out));
    json_object *flagged = json_put(json, "flagged", json_object_new_array());
    for (size_t i = 0; events->kind->has_valid_branches && i < events->given; i++) {
        const barn_field *field = &root_table_column(events, i)->field;
        if (field->nullable) json_append(flagged, barn_json_text(field->name));
    }
    return barn_json_take_print(json, err);
}

/* The events are finished before any other table, so that a program which takes a file's first tree gets them. */
static bool finish_events(root_sink *sink, barn_error *err) {
    if (sink->is_finished) return true;
    sink->is_finished = true;
    return root_table_finish(sink->events, err);
}

static bool note_rows(barn_sink *base, const barn_sink_notes *notes, barn_error *err) {
    root_sink *sink = (root_sink *)base;
    if (!finish_events(sink, err)) return blame(sink, err);
    g_autofree char *text = print_notes(sink->events, notes, err);
    if (!text) return false;
    barn_schema schema = {1, &(barn_field){.name = ROOT_NOTES_COLUMN, .type = BARN_STRING}};
    barn_column row = {.type = BARN_STRING, .rows = 1, .text_offsets = (uint32_t[]){0, strlen(text)}, .values = text};
    g_autoptr(root_table) table = barn_root_sink_add_table(base, ROOT_NOTES_TABLE, schema, err);
    return (table && root_table_append(table, &row, 1, err) && root_table_finish(table, err)) || blame(sink, err);
}

static bool commit_rows(barn_sink *base, barn_error *err) {
    root_sink *sink = (root_sink *)base;
    if (!finish_events(sink, err) || !root_writer_finish(&sink->file, err)) return blame(sink, err);
    return barn_output_commit(sink->output, err);
}

static void close_rows(barn_sink *base) {
    root_sink *sink = (root_sink *)base;
    root_table_free(sink->events);
    barn_pool_free(sink->pool);
    root_writer_clear(&sink->file);
    barn_output_close(sink->output);
    g_free(sink);
}

static barn_sink *open_rows(const barn_destination *to, barn_schema schema, unsigned threads, barn_error *err) {
    static const barn_sink_ops ops = {
        .write = write_rows, .note = note_rows, .commit = commit_rows, .close = close_rows};
    int compression;
    if (!barn_root_compression_parse(to->compression, &compression, err)) return NULL;
    barn_output *output = barn_output_open(to->path, 0, err);
    if (!output) return NULL;
    root_sink *sink = g_new(root_sink, 1);
    *sink = (root_sink){{&ops}, to, output, .pool = barn_pool_new(threads)};
    root_writer_init(&sink->file, output, compression);
    if ((sink->events = barn_root_sink_add_table(&sink->base, ROOT_EVENTS_TABLE, schema, err))) return &sink->base;
    close_rows(&sink->base);
    return NULL;
}

const barn_sink_format barn_sink_root = {
    .endings = (const char *const[]){".root", NULL}, .same_types = true, .takes_compression = true, .open = open_rows};
