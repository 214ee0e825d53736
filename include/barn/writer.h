/* writer.h - writing HDF5 tables that any HDF5 reader opens: a group a table, a dataset a column.
 * A writer is used from one thread at a time. Its file appears, whole, only when it is committed. */
#ifndef BARN_WRITER_H
#define BARN_WRITER_H

#include <barn/dataset.h>
#include <barn/result.h>

BARN_BEGIN_DECLS

typedef struct barn_writer barn_writer;

/* A zeroed struct gives the defaults. */
typedef struct {
    const char *compression; /* "gzip" (the default), "none" or "zstd" */
    unsigned threads;        /* that compress; 0 means 1 */
    /* Floating-point columns to store with less precision; ends with NULL; or NULL. The first match wins.
     *   "Jet_*=10"                   keep 10 bits of the mantissa
     *   "*_eta=int16:0.001[:OFFSET]" store round((value - OFFSET) / 0.001) in that integer type */
    const char *const *packing;
} barn_writer_options;

/* `options` may be NULL. */
BARN_API barn_writer *barn_writer_open(const char *path, const barn_writer_options *options, barn_error *err);

/* Adds events. Single values go to the table Events, and lists to particle tables: Muon_pt becomes Muon/pt.
 * The first batch, which may have no rows, fixes the names and types. Only `rows`, `schema` and `columns` are used. */
BARN_API bool barn_writer_append(barn_writer *writer, const barn_batch *batch, barn_error *err);

typedef struct {
    const char *name;
    barn_type type;
    size_t rows;
    size_t width;       /* values in a row, for a column of fixed-size arrays; 0 for a single value */
    const void *values; /* row after row; for BARN_STRING, an array of `const char *` */
} barn_table_column;

/* Adds rows to a table of the caller's own design, which ties particles to events by id columns.
 * The columns must be equally long, and the same in each call for that table; a call that breaks this adds nothing.
 * Packing rules see the names as TABLE.COLUMN. A file holds such tables or batches of events, not both. */
BARN_API bool barn_writer_append_table(barn_writer *writer, const char *table, const barn_table_column *columns,
                                       size_t count, barn_error *err);

/* Sets a text attribute of a table, or of the file if `table` is NULL. */
BARN_API bool barn_writer_set_attribute(barn_writer *writer, const char *table, const char *name, const char *value,
                                        barn_error *err);

/* Finishes the file and gives it its name. */
BARN_API bool barn_writer_commit(barn_writer *writer, barn_error *err);
/* Frees the writer. Without a commit, no file is left. */
BARN_API void barn_writer_close(barn_writer *writer);

BARN_END_DECLS
#endif
