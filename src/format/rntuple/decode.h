/* decode.h - from the bytes of a page to values. */
#ifndef BARN_FORMAT_RNTUPLE_DECODE_H
#define BARN_FORMAT_RNTUPLE_DECODE_H

#include "base/buffer.h"

typedef struct {
    uint16_t code;    /* the column type of the specification */
    uint16_t bits;    /* of one element on disk */
    double low, high; /* the range of quantised reals */
} rntuple_encoding;

typedef enum {
    RNTUPLE_UNKNOWN,
    RNTUPLE_INTEGER, /* bools and characters too */
    RNTUPLE_REAL,
    RNTUPLE_INDEX,  /* where each list ends, counted within the cluster; decoded as uint32_t */
    RNTUPLE_SWITCH, /* decoded as rntuple_switch */
} rntuple_content;

/* Which alternative a variant holds, counted from 1, and where among the values of that alternative. */
typedef struct {
    uint32_t index_low, index_high, tag;
} rntuple_switch;

rntuple_content rntuple_encoding_content(const rntuple_encoding *encoding);
/* The narrowest type that holds the values of an integer or real encoding. */
barn_type rntuple_encoding_type(const rntuple_encoding *encoding);

/* Decodes `count` of the `total` elements of a page, from `first` on. Reals become `type`, BARN_F32 or BARN_F64.
 * Up to 8 bytes after the page are read. Not for indices. */
void rntuple_decode(const rntuple_encoding *encoding, barn_type type, const uint8_t *page, size_t total, size_t first,
                    size_t count, void *out);
/* Decodes a whole page of indices, since each may depend on all before it. Fails if what is stored needs over 32 bits;
 * sums that pass 32 bits wrap, which the number of elements that they count gives away. */
bool rntuple_decode_indices(const rntuple_encoding *encoding, const uint8_t *page, size_t total, uint32_t *out);

#endif
