/* source.h - what a file, a source and a reader provide. Each kind embeds these structs first in its own, and fills in
 * the tables. The functions of <barn/source.h> check arguments and add the file's name to errors, so that it need not.
 *
 * A format's source reads bytes. The sources of this directory read memory, or other sources. */
#ifndef BARN_SOURCE_SOURCE_H
#define BARN_SOURCE_SOURCE_H

#include "base/base.h"
#include "base/owned.h"
#include <barn/source.h>
#include <internal/source.h>
#include <stdatomic.h>

typedef struct barn_stream barn_stream;

typedef struct {
    const barn_object *(*objects)(barn_file *file, size_t *count, barn_error *err);
    barn_source *(*open_source)(barn_file *file, const char *table, barn_error *err);
    barn_histogram *(*histogram)(barn_file *file, const char *path, barn_error *err); /* or NULL */
    void (*close)(barn_file *file);                                                   /* frees the struct too */
} barn_file_ops;

struct barn_file {
    const barn_file_ops *ops;
    /* Set by barn_file_open once the format has returned. */
    const char *format;
    char *url;
    barn_stream *stream; /* the file as it is stored, before any unpacking; or NULL */
    char *options;       /* see identity.h; or NULL */
    char *table;         /* that was named with the file, as in FILE:TABLE; or NULL */
    atomic_int refs;
};

typedef struct {
    /* Columns are in range and readable. */
    barn_reader *(*new_reader)(barn_source *source, const size_t *columns, size_t count, barn_error *err);
    void (*close)(barn_source *source); /* frees the struct too */
    /* For a source that is made of others, or else NULL: adds all that decides its columns, as in disk_columns.h. */
    bool (*add_key)(const barn_source *source, GString *parts);
} barn_source_ops;

/* A hash of what a table holds: see identity.h. Zeroed, it is of nothing. */
typedef struct {
    uint64_t hash;
    bool any, whole;
} barn_marks;

struct barn_source {
    const barn_source_ops *ops;
    barn_source_info info;
    barn_marks marks;
    const char *idle_option, *idle_reason; /* one that its format takes, but that has no effect here; or NULL */
    bool doubted; /* it may be rows that barn kept after cuts, and cannot say so: see barn_ancestor */
    /* Set by barn_source_open, with info.url. A source without a file sets refs to 1 and info.url itself. */
    barn_file *file;
    char *identity;
    barn_source *lender; /* whose columns a table without any has taken; or NULL */
    atomic_int refs;
};

typedef struct {
    /* The index is below info.partitions, where that is known. */
    bool (*seek)(barn_reader *reader, uint64_t index, barn_partition *partition, barn_error *err);
    /* The rows lie within the partition, and there is at least one. */
    bool (*read)(barn_reader *reader, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err);
    /* NULL where entries count on from partition.first_row. */
    bool (*entries)(barn_reader *reader, const barn_rows *rows, int64_t *entries, barn_error *err);
    void (*free)(barn_reader *reader); /* frees the struct too */
} barn_reader_ops;

struct barn_reader {
    const barn_reader_ops *ops;
    barn_read_cost cost;
    /* Set by barn_reader_new and barn_reader_seek. */
    barn_source *source;
    size_t *columns, column_count;
    barn_partition partition;
};

/* In place of a partition's number: the input as a whole. */
#define BARN_ANY_PARTITION UINT64_MAX

/* Puts the name of a file before a message that does not start with it. Returns false. */
BARN_INTERNAL bool barn_file_blame(const char *url, barn_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_reader, barn_reader_free)

#endif
