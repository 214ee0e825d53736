/* library.h - what the module hdf5.so offers: the HDF5 library, for the filters that barn does not have. */
#ifndef BARN_FORMAT_HDF5_LIBRARY_H
#define BARN_FORMAT_HDF5_LIBRARY_H

#include "format/hdf5/container.h"

typedef struct {
    /* Borrows the stream. */
    void *(*open)(barn_stream *stream, barn_error *err);
    /* Reads rows in the file's own type. */
    bool (*read)(void *file, const h5_dataset *dataset, uint64_t first, uint64_t count, void *out, barn_error *err);
    void (*close)(void *file);
} h5_library;

#endif
