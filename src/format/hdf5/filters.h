/* filters.h - a chunk's way through HDF5's filters, in both directions. */
#ifndef BARN_FORMAT_HDF5_FILTERS_H
#define BARN_FORMAT_HDF5_FILTERS_H

#include "format/hdf5/container.h"
#include "io/codec.h"

/* Undoes the dataset's filters on a chunk's stored bytes, leaving dataset->chunk_size bytes in `out`. */
bool h5_unfilter(const h5_dataset *dataset, const h5_chunk *chunk, const uint8_t *stored, barn_codec *codec,
                 barn_buffer *scratch, barn_buffer *out, barn_error *err);

/* Puts the first bytes of all items first, then all their second bytes, and so on. */
void h5_shuffle(const uint8_t *restrict in, size_t count, size_t item_size, uint8_t *restrict out);

#endif
