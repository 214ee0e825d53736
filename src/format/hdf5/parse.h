/* parse.h - what the parsers of the container's structures share. Their fields are little-endian. */
#ifndef BARN_FORMAT_HDF5_PARSE_H
#define BARN_FORMAT_HDF5_PARSE_H

#include "base/cursor.h"
#include "format/hdf5/container.h"

/* A field in which all bits set mean H5_NOWHERE. */
static inline uint64_t h5_optional(barn_cursor *in, size_t size) {
    uint64_t value = barn_cursor_le(in, size);
    return value == UINT64_MAX >> (64 - 8 * size) ? H5_NOWHERE : value;
}

static inline uint64_t h5_address(const h5_container *file, barn_cursor *in) {
    return h5_optional(in, file->address_size);
}

static inline uint64_t h5_length(const h5_container *file, barn_cursor *in) {
    return barn_cursor_le(in, file->length_size);
}
static inline unsigned h5_log2(uint64_t value) { return 63 - __builtin_clzll(value | 1); }
static inline uint64_t h5_round_to_8(uint64_t size) { return (size + 7) & ~(uint64_t)7; }

/* Fails with "damaged WHAT". */
bool h5_damaged(barn_error *err, const char *what);

typedef enum { H5_PLAIN, H5_CHECKSUMMED } h5_guard;

/* Reads a structure into `storage` and checks its four-letter signature (or NULL) and the checksum that follows its
 * `size` bytes. `in` gets what is between the two. */
bool h5_load(h5_container *file, uint64_t address, uint64_t size, const char *signature, h5_guard guard,
             barn_buffer *storage, barn_cursor *in, barn_error *err);
/* Announces structures of about `size` bytes, so that a server sends them all in one round trip. */
void h5_prefetch(h5_container *file, const uint64_t *addresses, size_t count, size_t size);

bool h5_load_objects(h5_container *file, uint64_t root_address, barn_error *err);

/* These read one message each, and return NULL or false if it makes no sense. */
const h5_type *h5_parse_type(barn_arena *arena, barn_cursor *in);
bool h5_parse_shape(const h5_container *file, barn_cursor *in, h5_shape *shape);
bool h5_parse_filters(barn_cursor *in, h5_dataset *dataset);
bool h5_parse_fill(h5_container *file, barn_cursor *in, h5_dataset *dataset);
/* Comes last: it needs the type, the shape and the filters. */
bool h5_parse_layout(h5_container *file, barn_cursor *in, h5_dataset *dataset);

typedef bool h5_record_callback(void *context, barn_cursor *record, barn_error *err);

/* Visits each leaf entry of a version 1 B-tree: its key, then its address. */
bool h5_walk_btree1(h5_container *file, uint64_t address, size_t key_size, h5_record_callback *visit, void *context,
                    barn_error *err);
/* Visits each record of a version 2 B-tree, in no particular order. */
bool h5_walk_btree2(h5_container *file, uint64_t address, h5_record_callback *visit, void *context, barn_error *err);
/* Visits the messages in a fractal heap. Each record of the B-tree holds a heap id at `id_offset`. */
bool h5_walk_fractal_heap(h5_container *file, uint64_t heap_address, uint64_t btree_address, size_t id_offset,
                          h5_record_callback *visit, void *context, barn_error *err);

#endif
