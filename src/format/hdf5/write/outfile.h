/* outfile.h - an HDF5 file while it is written.
 *
 *   superblock | tag | chunks and string heaps, as they fill | chunk indexes, datasets, groups | root group
 *
 * The structures come last, so columns get their names and tables at any time before the commit, and nothing is
 * written twice. All of them are of the checksummed kinds of HDF5 1.10. */
#ifndef BARN_FORMAT_HDF5_WRITE_OUTFILE_H
#define BARN_FORMAT_HDF5_WRITE_OUTFILE_H

#include "format/hdf5/container.h"
#include "io/pool.h"
#include <barn/output.h>

typedef enum { H5_GZIP, H5_ZSTD, H5_UNCOMPRESSED } h5_compression;

enum { H5_GZIP_LEVEL = 1, H5_ZSTD_LEVEL = 3, H5_REFERENCE_SIZE = 16, H5_MAX_NAME = 4096 };

/* A column, a table or the root. */
typedef struct h5_node h5_node;
struct h5_node {
    GHashTable *attributes; /* their messages (GBytes), by name */
    GTree *children;        /* by name; NULL in a column */

    barn_type type;
    size_t width; /* 0 for single values */
    h5_compression compression;
    size_t row_size, chunk_rows;
    uint64_t rows;
    barn_buffer pending; /* the rows that do not fill a chunk yet */
    GPtrArray *chunks;   /* of h5_chunk; the pool fills them in */
    GArray *guards;      /* uint32_t, for the blocks in `chunks`; or NULL */
};

typedef struct {
    char *path, *uuid;
    barn_output *output;
    barn_pool *pool;
    h5_compression compression; /* of new columns */
    bool guarded;
    h5_node *root;
    GPtrArray *nodes;
    atomic_uint_fast64_t end, unwritten; /* the bytes given out, and those of rows that have no place yet */
    pthread_mutex_t lock;
    barn_error failure; /* the first of any thread */

    /* The collection of the global heap that strings go to. */
    barn_buffer heap;
    uint64_t heap_address;
    size_t heap_used;
    GHashTable *heap_indices; /* by the string's GBytes */
} h5_outfile;

/* `flags` are those of barn_output_open. `tag` (or NULL) is a text to put right after the superblock. */
h5_outfile *h5_outfile_open(const char *path, unsigned flags, const char *tag, barn_pool *pool, barn_error *err);
bool h5_outfile_commit(h5_outfile *outfile, barn_error *err);
void h5_outfile_close(h5_outfile *outfile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(h5_outfile, h5_outfile_close)

/* Gives the values the checksums of layout.h. Call it before any is added. */
void h5_outfile_guard(h5_outfile *outfile);

/* About the most that the file would take if it ended now. */
uint64_t h5_outfile_size(const h5_outfile *outfile);

h5_node *h5_outfile_new_table(h5_outfile *outfile);
h5_node *h5_outfile_new_column(h5_outfile *outfile, barn_type type, size_t width);
/* A new column with the same rows. */
h5_node *h5_outfile_copy_column(h5_outfile *outfile, const h5_node *column, barn_error *err);
/* Puts a node into a table or the root, under `name` or else the nearest one that is free and allowed. Returns that. */
const char *h5_node_adopt(h5_node *parent, const char *name, h5_node *child);

/* The rows of a column of strings are references. */
bool h5_outfile_append(h5_outfile *outfile, h5_node *column, const void *rows, size_t count, barn_error *err);
bool h5_outfile_store_text(h5_outfile *outfile, const char *text, size_t size, uint8_t reference[H5_REFERENCE_SIZE],
                           barn_error *err);

/* Attributes. A label is a text of at most H5_MAX_NAME bytes that lives in the checksummed header. */
void h5_node_set_label(h5_node *node, const char *name, const char *text);
void h5_node_set_value(h5_node *node, const char *name, barn_type type, const void *value);

/* For structures.c. */
bool h5_outfile_write(h5_outfile *outfile, uint64_t address, const void *bytes, size_t size, barn_error *err);
bool h5_outfile_write_structures(h5_outfile *outfile, barn_error *err);

#endif
