/* write.c - rows to a Parquet file. They are gathered into row groups, whose columns all threads then compress. */
#include "format/arrow/export.h"
#include "format/parquet/library.h"
#include "source/columns.h"
#include <internal/sink.h>

/* A row group is what one thread reads later, and what the writer holds in memory. */
enum { GROUP_ROWS = 1 << 17, GROUP_BYTES = 64 << 20 };

typedef struct {
    barn_sink base;
    const parquet_library *library;
    barn_schema schema;
    barn_output *output;
    parquet_writer *writer;
    struct ArrowArray group; /* released unless it has rows */
    size_t bytes;
} parquet_sink;

static bool flush(parquet_sink *sink, barn_error *err) {
    sink->bytes = 0;
    return !sink->group.release || sink->library->write(sink->writer, &sink->group, err);
}

static bool write_rows(barn_sink *base, const barn_batch *batch, G_GNUC_UNUSED void *prepared, barn_error *err) {
    parquet_sink *sink = (parquet_sink *)base;
    if (batch->rows == 0) return true;
    if (!sink->group.release) barn_arrow_batch_start(&sink->group, sink->schema);
    if (!barn_arrow_batch_append(&sink->group, batch, 0, batch->rows, err)) return false;
    for (size_t i = 0; i < sink->schema.count; i++)
        sink->bytes += barn_column_packed_size(&batch->columns[i], batch->columns[i].type);
    return (sink->group.length < GROUP_ROWS && sink->bytes < GROUP_BYTES) || flush(sink, err);
}

static bool note_rows(barn_sink *base, const barn_sink_notes *notes, barn_error *err) {
    const parquet_sink *sink = (parquet_sink *)base;
    const char *left_out = notes->variations_left_out;
    return sink->library->note(sink->writer, PARQUET_LEDGER, notes->ledger, err) &&
           (!left_out || sink->library->note(sink->writer, PARQUET_LEFT_OUT, left_out, err));
}

static bool commit_rows(barn_sink *base, barn_error *err) {
    parquet_sink *sink = (parquet_sink *)base;
    return flush(sink, err) && sink->library->finish(sink->writer, err) && barn_output_commit(sink->output, err);
}

static void close_rows(barn_sink *base) {
    parquet_sink *sink = (parquet_sink *)base;
    if (sink->group.release) sink->group.release(&sink->group);
    if (sink->writer) sink->library->discard(sink->writer);
    g_clear_pointer(&sink->output, barn_output_close);
    g_free(sink);
}

static bool choose_codec(const char *compression, parquet_options *options, barn_error *err) {
    static const struct {
        const char *name, *codec;
        int highest_level;
    } codecs[] = {{"zstd", "zstd", 22},    {"lz4", "lz4_raw", 12}, {"zlib", "gzip", 9},
                  {"snappy", "snappy", 0}, {"gzip", "gzip", 9},    {"none", "uncompressed", 0}};
    g_auto(GStrv) parts = g_strsplit(compression ? compression : "zstd", ":", 2);
    for (size_t i = 0; parts[0] && i < G_N_ELEMENTS(codecs); i++) {
        gint64 level = 0;
        if (g_ascii_strcasecmp(parts[0], codecs[i].name) != 0) continue;
        if (parts[1] && codecs[i].highest_level == 0)
            return barn_fail(err, BARN_ERROR_USAGE, "the compression %s has no levels", parts[0]);
        if (parts[1] && !g_ascii_string_to_signed(parts[1], 10, 1, codecs[i].highest_level, &level, NULL))
            return barn_fail(err, BARN_ERROR_USAGE, "the level of %s is from 1 to %d, not '%s'", parts[0],
                             codecs[i].highest_level, parts[1]);
        options->codec = codecs[i].codec;
        options->level = (int)level;
        return true;
    }
    return barn_fail(err, BARN_ERROR_USAGE, "Parquet's compression is zstd, lz4, zlib, snappy or none, not '%s'",
                     compression);
}

static barn_sink *open_rows(const barn_destination *to, barn_schema schema, unsigned threads, barn_error *err) {
    static const barn_sink_ops ops = {
        .write = write_rows, .note = note_rows, .commit = commit_rows, .close = close_rows};
    g_autofree char *creator = g_strconcat(PARQUET_CREATOR, barn_version(), NULL);
    parquet_options options = {.creator = creator, .threads = threads};
    const parquet_library *library = choose_codec(to->compression, &options, err) ? parquet_load(err) : NULL;
    barn_output *output = library ? barn_output_open(to->path, 0, err) : NULL;
    if (!output) return NULL;
    struct ArrowSchema columns;
    barn_arrow_export_schema(schema, &columns);
    parquet_sink *sink = g_new(parquet_sink, 1);
    *sink = (parquet_sink){{&ops}, library, schema, output, .writer = library->create(output, &columns, &options, err)};
    if (sink->writer) return &sink->base;
    close_rows(&sink->base);
    return NULL;
}

const barn_sink_format barn_sink_parquet = {.endings = (const char *const[]){".parquet", ".pq", NULL},
                                            .same_types = true,
                                            .takes_compression = true,
                                            .open = open_rows};
