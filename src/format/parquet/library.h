/* library.h - the module that reads and writes Parquet with Arrow's C++ library. Columns cross as Arrow's C structs. */
#ifndef BARN_FORMAT_PARQUET_LIBRARY_H
#define BARN_FORMAT_PARQUET_LIBRARY_H

#include "io/fetch.h"
#include <barn/arrow.h>
#include <barn/output.h>

/* How the footer of a file from barn begins to name its writer, and the keys of its metadata. */
#define PARQUET_CREATOR "barn version "
#define PARQUET_LEDGER "barn.ledger"
#define PARQUET_LEFT_OUT "barn.variations_left_out"

typedef struct parquet_reader parquet_reader;
typedef struct parquet_writer parquet_writer;

/* It lives as long as its reader. */
typedef struct {
    size_t groups;
    const uint64_t *rows; /* of each row group */
    const char *creator;
    const char *ledger, *left_out, *pandas; /* or NULL */
} parquet_footer;

typedef struct {
    const char *creator;
    const char *codec; /* as Arrow names it */
    int level;         /* 0 for the codec's usual one */
    unsigned threads;
} parquet_options;

typedef struct {
    /* Borrows the stream. */
    parquet_reader *(*open)(barn_stream *stream, parquet_footer *footer, barn_error *err);
    bool (*schema)(parquet_reader *reader, struct ArrowSchema *out, barn_error *err);
    /* Where a leaf of a row group lies, as the footer has it. */
    bool (*locate)(parquet_reader *reader, size_t group, size_t leaf, barn_range *range, barn_error *err);
    /* As `fetch` in format/arrow/table.h. Each thread gives its own way to the bytes. */
    bool (*read)(parquet_reader *reader, barn_fetch *bytes, size_t group, size_t leaf, struct ArrowArray *out,
                 barn_error *err);
    void (*close)(parquet_reader *reader);

    /* Borrows the output, and releases the schema. A column A.B becomes a member of the struct A. */
    parquet_writer *(*create)(barn_output *output, struct ArrowSchema *schema, const parquet_options *options,
                              barn_error *err);
    /* Writes a row group, and releases it. */
    bool (*write)(parquet_writer *writer, struct ArrowArray *group, barn_error *err);
    bool (*note)(parquet_writer *writer, const char *key, const char *value, barn_error *err);
    bool (*finish)(parquet_writer *writer, barn_error *err);
    void (*discard)(parquet_writer *writer);
} parquet_library;

static inline const parquet_library *parquet_load(barn_error *err) {
    return (const parquet_library *)barn_module_symbol("parquet", "barn_parquet_library",
                                                       "pyarrow with 'tools/setup venv .venv parquet'", err);
}

#endif
