/* descriptor.h - what an RNTuple says about itself (binary format 1.0).
 *
 *   anchor -> header     the fields, which form a tree, and the columns that hold their data
 *          -> footer     fields and columns that were added later, and one link for each group of clusters
 *               -> page list   for each cluster its rows, and for each of its columns the pages
 *
 * The anchor is big-endian and all else little-endian. Each of these, and usually each page, has an XXH3 checksum. */
#ifndef BARN_FORMAT_RNTUPLE_DESCRIPTOR_H
#define BARN_FORMAT_RNTUPLE_DESCRIPTOR_H

#include "base/arena.h"
#include "format/rntuple/decode.h"
#include "io/fetch.h"

enum { RNTUPLE_CHECKSUM_SIZE = 8 };
#define RNTUPLE_NONE UINT32_MAX

typedef enum { RNTUPLE_PLAIN, RNTUPLE_COLLECTION, RNTUPLE_RECORD, RNTUPLE_VARIANT, RNTUPLE_STREAMED } rntuple_role;

typedef struct {
    const char *name, *type_name;
    uint32_t parent; /* its own id at the top */
    uint32_t source; /* the field that this is a projection of, or RNTUPLE_NONE */
    rntuple_role role;
    bool repeats;
    uint64_t repetitions;
} rntuple_field;

typedef struct {
    rntuple_encoding encoding;
    uint32_t field;
    int64_t first_element; /* not 0 if the column was added late; negative if it was then not in use */
} rntuple_column;

typedef struct {
    uint32_t column, field;
} rntuple_alias;

typedef struct {
    uint64_t offset, size; /* in the file, with the checksum */
    uint64_t first;        /* the elements in the pages before it, in its cluster */
    uint32_t count;
    bool checked;
} rntuple_page;

/* The pages of one column in one cluster. */
typedef struct {
    size_t first_page;
    uint32_t page_count;
    bool suppressed; /* another representation of the field holds the data */
} rntuple_run;

typedef struct {
    uint64_t first_row, rows;
    size_t first_run;
    uint32_t run_count; /* columns past these were added after the cluster was written */
} rntuple_cluster;

typedef struct {
    barn_stream *stream;
    uint64_t max_key_size;
    uint64_t fingerprint; /* the checksum of the footer, which covers that of the header */
    const char *description, *writer, *version;
    GArray *fields, *columns, *aliases, *clusters; /* of the types above; ids are indices */
    barn_buffer runs, pages;
    uint64_t rows;
    barn_arena arena;
} rntuple_descriptor;

/* Fills a zeroed descriptor, which must be cleared on failure too. Ids are in range, and a parent precedes its child.
 */
bool rntuple_descriptor_read(rntuple_descriptor *descriptor, barn_stream *stream, const uint8_t *anchor,
                             size_t anchor_size, barn_error *err);
void rntuple_descriptor_clear(rntuple_descriptor *descriptor);

/* Gives the stored bytes of a page or an envelope, as barn_fetch_read does. */
const uint8_t *rntuple_blob_read(const rntuple_descriptor *descriptor, barn_fetch *fetch, uint64_t offset,
                                 uint64_t size, barn_buffer *scratch, barn_error *err);

static inline const rntuple_field *rntuple_field_at(const rntuple_descriptor *d, uint32_t id) {
    return &g_array_index(d->fields, rntuple_field, id);
}

static inline const rntuple_column *rntuple_column_at(const rntuple_descriptor *d, uint32_t id) {
    return &g_array_index(d->columns, rntuple_column, id);
}

static inline const rntuple_cluster *rntuple_cluster_at(const rntuple_descriptor *d, size_t id) {
    return &g_array_index(d->clusters, rntuple_cluster, id);
}

/* NULL if the column has no part in the cluster. */
static inline const rntuple_run *rntuple_run_at(const rntuple_descriptor *d, const rntuple_cluster *cluster,
                                                uint32_t column) {
    if (column >= cluster->run_count) return NULL;
    const rntuple_run *run = (const rntuple_run *)d->runs.data + cluster->first_run + column;
    return run->suppressed ? NULL : run;
}

static inline const rntuple_page *rntuple_page_at(const rntuple_descriptor *d, const rntuple_run *run, size_t index) {
    return (const rntuple_page *)d->pages.data + run->first_page + index;
}

#endif
