/* container.h - the structures of an HDF5 file (format specification 3.0): groups, datasets, types and attributes.
 *
 * barn parses them itself because the HDF5 library crashes or hangs on some damaged files, serialises all threads and
 * cannot list a dataset's chunks in linear time. Opening a container loads every object; only the chunk indexes load
 * later, under its lock. Everything lives in the container's arena. */
#ifndef BARN_FORMAT_HDF5_CONTAINER_H
#define BARN_FORMAT_HDF5_CONTAINER_H

#include "base/arena.h"
#include "base/buffer.h"
#include "io/stream.h"
#include <pthread.h>
#include <stdatomic.h>

#define H5_SIGNATURE "\x89HDF\r\n\x1a\n"
#define H5_NOWHERE UINT64_MAX /* the undefined address, and an unlimited extent */

enum {
    H5_MAX_RANK = 8,
    H5_MAX_FILTERS = 8,
    H5_MAX_NESTING = 32,    /* of groups, types and trees */
    H5_MAX_BLOCK = 1 << 30, /* bytes in a row, or in the chunks that hold one */
};

enum { H5_FILTER_DEFLATE = 1, H5_FILTER_SHUFFLE = 2, H5_FILTER_FLETCHER32 = 3, H5_FILTER_ZSTD = 32015 };

typedef enum {
    H5_MESSAGE_DATASPACE = 0x01,
    H5_MESSAGE_LINK_INFO = 0x02,
    H5_MESSAGE_DATATYPE = 0x03,
    H5_MESSAGE_FILL = 0x05,
    H5_MESSAGE_LINK = 0x06,
    H5_MESSAGE_EXTERNAL_FILES = 0x07,
    H5_MESSAGE_LAYOUT = 0x08,
    H5_MESSAGE_GROUP_INFO = 0x0a,
    H5_MESSAGE_FILTERS = 0x0b,
    H5_MESSAGE_ATTRIBUTE = 0x0c,
    H5_MESSAGE_CONTINUATION = 0x10,
    H5_MESSAGE_SYMBOL_TABLE = 0x11,
    H5_MESSAGE_ATTRIBUTE_INFO = 0x15,
} h5_message_type;

typedef enum { H5_NUMBER, H5_TEXT, H5_HEAP_TEXT, H5_SEQUENCE, H5_ARRAY, H5_COMPOUND, H5_OTHER } h5_type_kind;

typedef struct {
    int rank;
    uint64_t extent[H5_MAX_RANK], limit[H5_MAX_RANK];
    uint64_t count; /* of elements */
} h5_shape;

typedef struct h5_type h5_type;

typedef struct {
    const char *name;
    size_t offset;
    const h5_type *type;
} h5_member;

struct h5_type {
    h5_type_kind kind;
    const char *name; /* for people */
    size_t size;      /* in the file; never 0 */
    barn_type number; /* what a number becomes; BARN_F32 with a size of 2 is a half */
    bool big_endian, space_padded, terminated;
    const h5_type *base; /* of an array or a sequence */
    h5_shape shape;      /* of an array */
    const h5_member *members;
    size_t member_count;
};

typedef struct {
    const char *name;
    const h5_type *type;
    uint64_t count;
    const uint8_t *data;
} h5_attribute;

typedef struct {
    uint64_t index; /* in the grid of chunks, with the last axis running fastest */
    uint64_t address, size;
    uint32_t skipped_filters; /* a bit for each */
} h5_chunk;

typedef enum { H5_COMPACT, H5_CONTIGUOUS, H5_CHUNKED } h5_layout;

typedef enum {
    H5_INDEX_BTREE1,
    H5_INDEX_SINGLE,
    H5_INDEX_IMPLICIT,
    H5_INDEX_FIXED_ARRAY,
    H5_INDEX_EXTENSIBLE_ARRAY,
    H5_INDEX_BTREE2,
} h5_index_kind;

typedef struct h5_shelf h5_shelf;

typedef struct {
    const char *path;
    const char *unreadable; /* why, or NULL */
    const h5_type *type;
    h5_shape shape;
    size_t row_size; /* bytes for one step along the first axis */
    const uint8_t *fill;

    h5_layout layout;
    const uint8_t *compact;
    uint64_t address; /* of the data, or of the chunk index */

    uint64_t chunk_extent[H5_MAX_RANK], grid[H5_MAX_RANK];
    size_t chunk_size;       /* bytes, unfiltered */
    uint64_t chunks_in_slab; /* a slab is the chunks that hold the same rows */
    bool edges_unfiltered;
    int filter_count;
    uint16_t filters[H5_MAX_FILTERS];
    size_t shuffle_size;
    bool needs_library; /* for a filter that barn does not have */
    h5_index_kind index_kind;
    h5_chunk single;
    uint64_t guards_address; /* see layout.h; or 0 */

    /* Set by h5_load_chunks. */
    bool indexed;
    const h5_chunk *chunks; /* ascending */
    size_t chunk_count;
    const uint32_t *guards;       /* one for each block; or NULL */
    const uint8_t *_Atomic whole; /* all rows, after h5_load_whole */
    h5_shelf *shelf;              /* see shelf.h; set under the container's lock */
} h5_dataset;

typedef struct h5_object h5_object;

typedef struct {
    const char *name;
    uint64_t address;
    const char *target; /* of a soft link */
    h5_object *object;  /* NULL for a link to another file or to nothing */
} h5_link;

struct h5_object {
    h5_dataset *dataset; /* or NULL */
    bool is_group;
    h5_link *links; /* sorted by name */
    size_t link_count;
    const h5_attribute *attributes;
    size_t attribute_count;
};

/* The collections of the global heap that one thread has looked at. A zeroed one is empty. */
typedef struct {
    GHashTable *collections;
    size_t bytes;
} h5_heap;

typedef struct {
    barn_stream *stream;
    uint64_t base; /* addresses count from here */
    size_t address_size, length_size;
    h5_object *root;
    uint64_t root_address;
    bool guarded; /* see layout.h. Only the store sets it: elsewhere, users may have changed or copied the values */

    pthread_mutex_t wholes_lock; /* taken before `lock` */
    GArray *wholes;              /* the barn_buffers of datasets that are in memory */

    pthread_mutex_t lock; /* for all below, once the container is open */
    barn_arena arena;
    GHashTable *pages;
    uint64_t budget; /* bytes of structures still to be read; a file whose structures loop runs out of it */
    h5_heap heap;
} h5_container;

/* Takes over the stream. */
h5_container *h5_container_open(barn_stream *stream, barn_error *err);
void h5_container_close(h5_container *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(h5_container, h5_container_close)

/* These two return NULL if there is none. */
h5_object *h5_find_child(const h5_object *group, const char *name);
const h5_attribute *h5_find_attribute(const h5_object *object, const char *name);

/* From any thread. */
bool h5_load_chunks(h5_container *file, h5_dataset *dataset, barn_error *err);
/* The first chunk whose index is at least `index`; or the end of the list. */
const h5_chunk *h5_chunk_from(const h5_dataset *dataset, uint64_t index);

/* Finds the bytes of a string or sequence from its reference, which holds `*count` items of `item_size` bytes.
 * They last until the next call. */
const uint8_t *h5_heap_read(const h5_container *file, h5_heap *heap, const uint8_t *reference, size_t item_size,
                            size_t *count, barn_error *err);
void h5_heap_clear(h5_heap *heap);

/* Jenkins' lookup3, which guards the newer structures. */
uint32_t h5_checksum(const uint8_t *bytes, size_t size);

#endif
