/* collection.h - an open collection, the files that it points into, and its events as a source. */
#ifndef BARN_STORE_COLLECTION_H
#define BARN_STORE_COLLECTION_H

#include "format/hdf5/hdf5.h"
#include "io/rules.h"
#include "store/header.h"
#include <pthread.h>

typedef struct {
    barn_file base;
    char *name;            /* logical; or else the path or URL of the first file, without its suffix */
    barn_file *first_file; /* as plain HDF5 */
    uint64_t first_bytes;
    bool remote;
    barn_rules *rules;
    store_header *header;
    barn_object object;
} store_collection;

/* Takes a logical name, or the path or URL of a first file. */
BARN_INTERNAL store_collection *store_collection_open(const char *name, barn_error *err);
static inline void store_collection_close(store_collection *collection) { barn_file_close((barn_file *)collection); }
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_collection, store_collection_close)

/* A file's logical name, path or URL. The caller frees it. */
char *store_file_name(const store_collection *collection, const store_file *file);

/* A file that events point into. It is open while readers use it. */
typedef struct {
    pthread_mutex_t lock;
    unsigned users;
    bool verified;
    barn_source *source;
    barn_buffer spans;  /* of a store file: h5_span, the partitions that it is given, one for each segment */
    barn_buffer starts; /* of a plain file: uint64_t, the first row of each of its own partitions, and the end */
} store_target;

typedef struct {
    barn_source base;
    store_collection *collection;
    store_target *targets; /* for each file */
    atomic_bool is_copied; /* so damage would get new checksums */
    barn_buffer places;    /* uint32_t, laid out as the header's pointers: the partition in a store file */
    barn_arena arena;
} store_source;

barn_source *store_source_open(barn_file *file, const char *table, barn_error *err);
/* NULL if the source is no collection. */
store_source *store_source_of(barn_source *source);

/* Opens the file unless it is open, and checks that it is still the one that the pointers were made for. */
store_target *store_target_acquire(store_source *source, uint64_t file, barn_error *err);
void store_target_release(store_target *target);

barn_reader *store_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err);
/* For a collection's reader: the rows of the current partition's pointer number `channel`, valid until the next seek.
 * Channels with the same list give the same array. */
const int64_t *store_reader_rows(barn_reader *reader, size_t channel, barn_error *err);

/* As barn_source_find, but quick where the column has the number `guess`. */
bool store_find_column(const barn_source *source, const char *name, size_t guess, size_t *column, barn_error *err);

#endif
