/* layout.h - the names and numbers of barn's own HDF5 files, which docs/store-format.md specifies. */
#ifndef BARN_FORMAT_HDF5_LAYOUT_H
#define BARN_FORMAT_HDF5_LAYOUT_H

#include "base/base.h"

/* Attributes of the file. */
#define H5_BARN_VERSION "barn_version"
/* Of the root. The writer gives rows that were kept after cuts a ledger, so a file without one holds no such rows. */
#define H5_BARN_KNOWS_LEDGERS "barn_knows_ledgers"
#define H5_BARN_UUID "barn_uuid"
#define H5_BARN_CHECKSUM "barn_checksum"
#define H5_BARN_EVENTS "barn_events"
#define H5_BARN_GUARDED "barn_guarded"
/* Kept rows are nominal. This names, one a line, the variations that would have kept other events. */
#define H5_LACKING "variations_left_out"
/* Of a particle table. */
#define H5_BARN_PARENT "barn_parent"
#define H5_BARN_ENDS "barn_ends"
/* Of a column. */
#define H5_BARN_NAME "barn_name"
#define H5_BARN_ORDER "barn_order"
#define H5_BARN_VALID "barn_valid"
#define H5_BARN_GUARDS "barn_guards"
#define H5_BARN_TYPE "barn_type"
#define H5_BARN_SCALE "scale_factor"
#define H5_BARN_OFFSET "add_offset"
/* Of the datasets that are there for barn's sake. */
#define H5_BARN_ROLE "barn_role"

#define H5_EVENT_TABLE "Events"

enum { H5_LAYOUT_VERSION = 1, H5_SUPERBLOCK_SIZE = 48, H5_HASH_SIZE = 17 };

/* A store file guards what no compression checks. An unfiltered column has a checksum for each block of its rows, and
 * the first object in a collection of the global heap is the checksum of all that follows it there. */
enum { H5_GUARDED_BLOCK = 16 << 10, H5_GUARD_SIZE = 4, H5_HEAP_GUARD = 32, H5_HEAP_GUARDED = 40 };

/* Little-endian, as it is stored. */
uint32_t h5_guard_of(const void *bytes, size_t size);

typedef bool h5_read_callback(void *context, uint64_t offset, size_t size, void *out, barn_error *err);

/* The H5_BARN_CHECKSUM of the bytes from the superblock's end to `end`, which are read `step` at a time. */
bool h5_hash_data(h5_read_callback *read, void *context, uint64_t end, size_t step, char text[H5_HASH_SIZE],
                  barn_error *err);

/* The code that stands for NaN in a column of scaled integers of at most 32 bits: the largest. */
static inline int64_t h5_scaled_nan(barn_type type) {
    bool is_signed = type == BARN_I8 || type == BARN_I16 || type == BARN_I32;
    return ((int64_t)1 << (8 * barn_type_size(type) - is_signed)) - 1;
}

#endif
