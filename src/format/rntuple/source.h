/* source.h - an open RNTuple, as its readers see it.
 * Clusters can hold millions of rows, too many to share among threads, so a partition is a slice of one. */
#ifndef BARN_FORMAT_RNTUPLE_SOURCE_H
#define BARN_FORMAT_RNTUPLE_SOURCE_H

#include "format/format.h"
#include "format/rntuple/layout.h"

/* ROOT fills a page with 2^18 floats, so slices of this length end where the pages of one-a-row columns do. */
enum { RNTUPLE_SLICE_ROWS = 1 << 18 };

typedef struct {
    barn_source base;
    rntuple_descriptor descriptor;
    rntuple_layout layout;
    uint64_t *first_partitions; /* of each cluster */
} rntuple_source;

barn_reader *rntuple_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err);

#endif
