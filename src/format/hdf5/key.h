/* key.h - which columns hold the event ids that tie a file's tables together. */
#ifndef BARN_FORMAT_HDF5_KEY_H
#define BARN_FORMAT_HDF5_KEY_H

#include "format/hdf5/tables.h"

enum {
    H5_MAX_ID_WIDTH = 8,                                  /* integers in an event's id */
    H5_MAX_KEY_COLUMNS = H5_MAX_ID_WIDTH + BARN_MAX_DEPTH /* with the index columns of nest.h */
};

typedef struct {
    size_t count; /* 0 if the tables have no ids */
    const char *names[H5_MAX_KEY_COLUMNS];
    const char *text; /* the names, for people */
    bool given;       /* by the user */
    bool doubtful;    /* inferred, but from names that do not sound like ids */
} h5_key;

/* Takes the names from `setting` (such as "run,subrun,evt" or "run,event=evt"), or infers them if that is NULL. */
bool h5_key_choose(h5_key *key, const h5_catalog *catalog, const char *setting, barn_error *err);

/* Finds the key's columns in a table, in any letter case. Returns false if it lacks one. */
bool h5_key_columns(const h5_key *key, const h5_table *table, const h5_column **columns);
/* Whether the key has that column of the table. */
bool h5_key_has(const h5_key *key, const h5_table *table, const h5_column *column);

#endif
