/* arrow.h - columns in and out through Arrow's C data and C stream interfaces. No Arrow library is needed. */
#ifndef BARN_ARROW_H
#define BARN_ARROW_H

#include <barn/run.h>

BARN_BEGIN_DECLS

/* Arrow's specification fixes these structs and their guards, so that every project can declare them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* In a source, a struct's members are the columns STRUCT.MEMBER, a null list is empty, a dictionary gives its values,
 * a time is its count of units, and a decimal is a double. */

/* Reads a stream of record batches to its end, and holds them without a copy. Releases the stream, on failure too. */
BARN_API barn_source *barn_source_take_arrow(const char *name, struct ArrowArrayStream *stream, barn_error *err);

/* Makes `out` a stream of the rows of a scan that has `same_types`, in record batches of `rows` rows (the last, and any
 * of over 1 GB, may be shorter). The scan must outlive the stream, but not the batches. */
BARN_API void barn_scan_export(barn_scan *scan, size_t rows, struct ArrowArrayStream *out);

BARN_END_DECLS
#endif
