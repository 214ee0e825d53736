/* source.h - reading events from a file of any format.
 *
 *   barn_file     an open file or store collection, and the objects in it
 *   barn_source   one table of events: a schema, and partitions that depend on the data alone
 *   barn_reader   one thread's buffers for reading chosen columns of chosen rows
 *
 * Files and sources may be used from many threads at once; a reader from one at a time. Each keeps its parent alive,
 * so they may be closed in any order. */
#ifndef BARN_SOURCE_H
#define BARN_SOURCE_H

#include <barn/column.h>

BARN_BEGIN_DECLS

typedef struct barn_file barn_file;
typedef struct barn_source barn_source;
typedef struct barn_reader barn_reader;
typedef struct barn_histogram barn_histogram;

/* Opens a path, a URL, a name under /store/, or "-" for standard input, and tells the format from the content.
 * `settings` is NULL, or names and values in turn, ending with NULL. */
BARN_API barn_file *barn_file_open(const char *url, const char *const *settings, barn_error *err);
BARN_API void barn_file_close(barn_file *file);
BARN_API const char *barn_file_format(const barn_file *file);

typedef enum { BARN_OBJECT_TABLE, BARN_OBJECT_HISTOGRAM, BARN_OBJECT_OTHER } barn_object_kind;

typedef struct {
    const char *path; /* such as "dir/tree" */
    barn_object_kind kind;
    const char *class_name; /* such as "TTree" */
} barn_object;

/* What the file holds. The array lives as long as the file. */
BARN_API const barn_object *barn_file_objects(barn_file *file, size_t *count, barn_error *err);
/* Reads a stored histogram; the caller frees it. */
BARN_API barn_histogram *barn_file_histogram(barn_file *file, const char *path, barn_error *err);

/* Opens a table. With `table` NULL, the file must make the choice plain. */
BARN_API barn_source *barn_source_open(barn_file *file, const char *table, barn_error *err);
/* Opens a file and a table of it in one step. */
BARN_API barn_source *barn_source_open_url(const char *url, const char *table, const char *const *settings,
                                           barn_error *err);
BARN_API barn_source *barn_source_ref(barn_source *source);
BARN_API void barn_source_close(barn_source *source);

/* What a skim remembers of the events before its cuts, so that it is normalised as its parent would be. */
typedef struct {
    uint64_t events;
    size_t sum_count;
    const char *const *sum_columns; /* generator-weight columns */
    const double *sums;
} barn_origin;

typedef struct {
    const char *url;
    const char *table;
    barn_schema schema;
    int64_t events;            /* -1 if only reading tells */
    int64_t partitions;        /* -1 for a stream, whose partitions must be sought in ascending order, each once */
    const char *identity;      /* marks of the content and the settings, which a copy shares; or NULL */
    const char *const *notes;  /* names and values in turn, ending with NULL, for people to read; or NULL */
    const barn_origin *origin; /* NULL unless this is a skim */
    uint32_t chunk;            /* consecutive partitions that a thread should take at once; 0 for any number */
    const char *stamp;         /* changes with any rewrite of the file, and perhaps with a copy; or NULL */
    bool has_weight;           /* the table gives all its events a weight, as TTree::SetWeight does */
    double weight;
    const char *warning; /* what whoever reads the table should be told, or NULL */
} barn_source_info;

BARN_API const barn_source_info *barn_source_describe(const barn_source *source);
/* Finds the column spelt so, or else the only one that differs just in the separators '.', '_' and ':'. */
BARN_API bool barn_source_find(const barn_source *source, const char *name, size_t *column, barn_error *err);

/* A reader for the given columns (indices into the schema); no other column is set up. */
BARN_API barn_reader *barn_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err);
BARN_API void barn_reader_free(barn_reader *reader);

typedef struct {
    bool exists;       /* false past the last partition */
    uint64_t rows;     /* may be 0 */
    int64_t first_row; /* within the table; -1 if only reading all that comes before tells */
} barn_partition;

/* Moves the reader to a partition. */
BARN_API bool barn_reader_seek(barn_reader *reader, uint64_t index, barn_partition *partition, barn_error *err);

/* A run of rows within the current partition. Reading is fastest when runs ascend. */
typedef struct {
    uint64_t first;
    size_t count;
    const int64_t *wanted; /* the rows that matter, ascending and counted from `first`; NULL for all */
    size_t wanted_count;
    bool offsets_only; /* the values do not matter, only the lengths of the lists */
} barn_rows;

/* Reads the reader's column number `slot` (a position in the list given to barn_reader_new).
 * `out` has all rows->count rows; those that are not wanted are well formed, but may be empty or hold anything.
 * It stays valid until the reader seeks, reads this slot again, or reads any slot with another `first` or `count`. */
BARN_API bool barn_reader_read(barn_reader *reader, size_t slot, const barn_rows *rows, barn_column *out,
                               barn_error *err);

BARN_END_DECLS
#endif
