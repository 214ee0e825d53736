/* ids.h - the event ids of one table, and what is known of their order. An id is `width` int64s. */
#ifndef BARN_FORMAT_HDF5_IDS_H
#define BARN_FORMAT_HDF5_IDS_H

#include "format/hdf5/key.h"
#include "format/hdf5/rows.h"

/* Each implies the one before. */
typedef enum { H5_UNSORTED, H5_SORTED, H5_ASCENDING } h5_order;

enum { H5_SAMPLE_ROWS = 1024 };

/* Shared by all threads. */
typedef struct {
    h5_container *file;
    const h5_table *table;
    const h5_column *columns[H5_MAX_ID_WIDTH];
    size_t column_count, width;

    pthread_mutex_t lock;
    pthread_cond_t surveyed;
    uint64_t block_rows, blocks, claimed, finished;
    barn_error failure;
    barn_buffer lasts; /* the last id of each block */
    /* Known after h5_ids_survey. */
    h5_order order;
    barn_buffer samples; /* of sorted ids: that of every H5_SAMPLE_ROWS-th row */
    /* Known after h5_ids_load. */
    bool loaded;
    barn_buffer all;
} h5_ids;

/* NULL if the table does not have the key's columns. */
h5_ids *h5_ids_new(h5_container *file, const h5_key *key, const h5_table *table);
void h5_ids_free(h5_ids *ids);

/* Finds the order. Threads that call this at the same time share the work. */
bool h5_ids_survey(h5_ids *ids, barn_error *err);
/* Brings all ids into memory. */
bool h5_ids_load(h5_ids *ids, barn_error *err);
/* Finds whether an id repeats; if `quickly`, only among neighbours in the first rows. */
bool h5_ids_repeat(h5_ids *ids, bool quickly, bool *repeat, barn_error *err);

/* One thread's place in the ids. Start it as {.ids = ids}. */
typedef struct {
    h5_ids *ids;
    h5_cursor cursors[H5_MAX_ID_WIDTH];
    barn_buffer part, whole;
} h5_id_cursor;

/* The ids last until the next call. */
const int64_t *h5_ids_read(h5_id_cursor *cursor, h5_io *io, uint64_t first, uint64_t count, barn_error *err);
void h5_id_cursor_clear(h5_id_cursor *cursor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(h5_id_cursor, h5_id_cursor_clear)

static inline int h5_id_compare(const int64_t *a, const int64_t *b, size_t width) {
    for (size_t i = 0; i < width; i++)
        if (a[i] != b[i]) return a[i] < b[i] ? -1 : 1;
    return 0;
}

/* Such as "run=1, evt=438"; the caller frees it. */
char *h5_id_text(const h5_ids *ids, const int64_t *id);

/* A hash table from the loaded ids to their rows. */
typedef struct {
    const h5_ids *ids;
    barn_buffer slots;
    size_t mask;
    const int64_t *repeated; /* an id that two rows have, or NULL */
} h5_id_index;

bool h5_id_index_build(h5_id_index *index, h5_ids *ids, barn_error *err);
/* The row, or -1. */
int64_t h5_id_index_find(const h5_id_index *index, const int64_t *id);
static inline void h5_id_index_clear(h5_id_index *index) { barn_buffer_clear(&index->slots); }
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(h5_id_index, h5_id_index_clear)

#endif
