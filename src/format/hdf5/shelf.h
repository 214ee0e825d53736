/* shelf.h - the large slabs of one dataset that are unpacked at the moment, shared by the threads that read it.
 *
 * Several partitions lie in such a slab, so several threads want it. One unpacks it. Another that wants it meanwhile
 * unpacks a later slab instead of only waiting, since one of them will soon want that too. */
#ifndef BARN_FORMAT_HDF5_SHELF_H
#define BARN_FORMAT_HDF5_SHELF_H

#include "format/hdf5/container.h"

typedef struct h5_slab h5_slab;

/* One cursor's use of a shelf. A zeroed one is ready. */
typedef struct {
    h5_container *file;
    h5_dataset *dataset;
    h5_slab *slab; /* or NULL */
} h5_loan;

typedef bool (*h5_slab_unpacker)(void *context, uint64_t index, barn_buffer *out, barn_error *err);

/* Gives back the slab on loan, and borrows another. Its rows last until the next call. */
const uint8_t *h5_borrow_slab(h5_loan *loan, h5_container *file, h5_dataset *dataset, uint64_t index,
                              h5_slab_unpacker unpack, void *context, barn_error *err);
void h5_loan_clear(h5_loan *loan);

#endif
