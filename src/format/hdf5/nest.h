/* nest.h - tables that lie within the rows of others, as NOvA lays them out.
 *
 *   rec.hdr                      run subrun cycle evt subevt          a row is an event
 *   rec.vtx.elastic              ... rec.vtx.elastic_idx              a list in each event
 *   rec.vtx.elastic.fuzzyk       ... rec.vtx.elastic_idx              a record in each of its rows
 *   rec.vtx.elastic.fuzzyk.png   ... and rec.vtx.elastic.fuzzyk.png_idx    a list in each of those
 *
 * A table's index columns are those named PATH_idx, for a PATH of two or more words with which its own starts. */
#ifndef BARN_FORMAT_HDF5_NEST_H
#define BARN_FORMAT_HDF5_NEST_H

#include "format/hdf5/tables.h"

/* From the outside in. */
typedef struct {
    size_t count;
    const h5_column *columns[BARN_MAX_DEPTH];
} h5_indices;

h5_indices h5_indices_of(const h5_table *table);
/* Whether any table has an index column. */
bool h5_catalog_nests(const h5_catalog *catalog);
/* The innermost other table whose rows the index columns name, or NULL. The table has all of that one's too. */
const h5_table *h5_table_above(const h5_catalog *catalog, const h5_table *table);
/* Whether both paths have several words, and the same first one. */
bool h5_tables_are_kin(const h5_table *a, const h5_table *b);
/* The column that tells apart the slices of one event, or NULL. */
const h5_column *h5_slice_column(const h5_table *table);

#endif
