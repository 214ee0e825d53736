/* ids.h - the event ids in a table's datasets, as the keys of source/keys.h. */
#ifndef BARN_FORMAT_HDF5_IDS_H
#define BARN_FORMAT_HDF5_IDS_H

#include "format/hdf5/key.h"
#include "format/hdf5/rows.h"
#include "source/keys.h"

/* NULL if the table does not have the key's columns. */
barn_keys *h5_ids_new(h5_container *file, const h5_key *key, const h5_table *table);
/* A reader that goes through the `io` of a reader of events, and so counts towards its cost. */
barn_key_reader *h5_ids_reader_new(barn_keys *keys, h5_io *io);

#endif
