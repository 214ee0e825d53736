/* format.h - what a file format provides. Each embeds these structs first in its own, and fills in the tables.
 * The public functions of source.h check arguments and add the file's name to errors, so that formats need not. */
#ifndef BARN_FORMAT_FORMAT_H
#define BARN_FORMAT_FORMAT_H

#include "base/base.h"
#include "base/owned.h"
#include <barn/source.h>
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

typedef enum { BARN_MATCH_NO, BARN_MATCH_WEAK, BARN_MATCH_SURE } barn_match;

/* A format's directory defines `const barn_format barn_format_NAME` and calls barn_register(formats NAME). */
typedef struct {
    const char *name;
    const char *const *endings;   /* a file named so is this format or an error; ends with NULL; or NULL */
    const barn_setting *settings; /* ends with a NULL name; or NULL */
    const char *speed_setting;    /* the name of one on which no result depends; or NULL */
    /* Judges a file by its first bytes (up to 4096). */
    barn_match (*match)(const uint8_t *head, size_t size);
    /* Takes over the stream, on failure too. It may be a pipe: see barn_stream_spool.
     * `settings` lives only during the call. */
    barn_file *(*open)(barn_stream *stream, const char *const *settings, barn_error *err);
    /* For a format that is known by its name and not its content; or NULL. Asked before any stream is opened.
     * A name that turns out to stand for a plain file is passed on to barn_file_take_stream. */
    bool (*claims)(const char *url);
    barn_file *(*open_name)(const char *url, const char *const *settings, barn_error *err);
} barn_format;

/* Tells the format of an open stream from its content and opens it, as the file called `url`.
 * Takes over the stream, on failure too. */
BARN_INTERNAL barn_file *barn_file_take_stream(barn_stream *stream, const char *url, const char *const *settings,
                                               barn_error *err);

/* As barn_file_open, but passes over the settings of other formats than the file's. */
BARN_INTERNAL barn_file *barn_file_open_leniently(const char *url, const char *const *settings, barn_error *err);

/* As barn_source_open_url, but leaves it to the caller to ask barn_source_heeds. */
barn_source *barn_source_open_leniently(const char *url, const char *table, const char *const *settings,
                                        barn_error *err);

#define BARN_TABLE_OPTION "tree"
/* Whether a setting, or the choice of a table, has any bearing on a source. If not, `err` has the refusal. */
bool barn_source_heeds(const barn_source *source, const char *option, barn_error *err);
bool barn_file_heeds(const barn_file *file, const char *setting, barn_error *err);

/* The colon of what may be FILE:TABLE, unless a file has that whole name; or NULL. */
BARN_INTERNAL const char *barn_url_table_colon(const char *url);

/* Puts the name of a file before a message that does not start with it. Returns false. */
BARN_INTERNAL bool barn_file_blame(const char *url, barn_error *err);

/* The value of a setting, or NULL. */
BARN_INTERNAL const char *barn_setting_get(const char *const *settings, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_reader, barn_reader_free)

#endif
