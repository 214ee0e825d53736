/* table.h - rows on their way into a TTree or an RNTuple, laid out as in NanoAOD: Jet_pt and Jet_eta, counted by nJet.
 *
 *   table.c     gathers a cluster of rows, and has its pieces compressed on all threads
 *   counters.c  gives lists their counters, by the schema alone
 *   baskets.c   the pieces of a TTree, and ttree.c its description
 *   pages.c     the pieces of an RNTuple, and rntuple.c its description */
#ifndef BARN_FORMAT_ROOT_WRITE_TABLE_H
#define BARN_FORMAT_ROOT_WRITE_TABLE_H

#include "format/root/notes.h"
#include "format/root/write/file.h"
#include "io/pool.h"
#include <barn/column.h>

enum { ROOT_MOST_PIECES = BARN_MAX_DEPTH + 3 };

typedef struct root_table root_table;
typedef struct root_kept root_kept;
typedef struct root_piece root_piece;

/* Appends the bytes of a piece, and may run on any thread. */
typedef void root_encoder(const root_piece *piece, root_pen *pen);

/* Bytes of one column in one cluster that are compressed together. */
struct root_piece {
    const root_table *table;
    const root_kept *column;
    root_encoder *encode;
    int level; /* for the encoder */
    size_t plain_size;
    barn_buffer packed;
    bool failed;
};

/* A basket or a page in the file. */
typedef struct {
    root_place place;
    uint32_t count; /* the bytes of a basket before compression; the elements of a page */
} root_stored;

struct root_kept {
    barn_field field; /* with the name that it has in the file */
    /* The cluster at hand. Offsets start at 0, and a missing value is NaN, 0 or empty. */
    barn_buffer offsets[BARN_MAX_DEPTH], text_offsets, values, valid;
    root_piece pieces[ROOT_MOST_PIECES];
    GArray *stored; /* of root_stored: equally many for each cluster */

    /* Of a column of lists. */
    root_kept *counter; /* or NULL */
    bool is_counted;    /* the counter is sure to have its lengths */
    /* Of a counter. */
    bool is_made;       /* by the table, and not a column that was kept */
    bool counts;        /* some column is counted by it */
    bool has_followers; /* some column beside its leader is */
    root_kept *leader;  /* the first column whose lengths it has */
    uint64_t longest;
};

/* What differs between a TTree and an RNTuple. */
typedef struct {
    bool has_valid_branches;
    /* Hands the column's pieces to root_piece_start. */
    void (*start)(root_table *table, root_kept *column);
    /* Once all pieces are done: writes them, and adds to `stored`. */
    void (*store)(root_table *table, root_kept *column);
    void (*describe)(root_table *table);
} root_table_kind;

extern const root_table_kind root_ttree_kind, root_rntuple_kind;

struct root_table {
    const root_table_kind *kind;
    root_writer *file;
    barn_pool *pool;
    const char *name;
    barn_arena arena;
    GPtrArray *columns; /* of root_kept: those of the schema, then the counters that were made */
    size_t given;       /* how many the schema has */
    GHashTable *names;  /* to a root_kept, or to NULL for a branch of flags */
    size_t rows, bytes; /* in the cluster at hand */
    GArray *clusters;   /* of uint64_t: the row at which each starts, and then the number of rows */
};

/* Borrows the file and the pool. */
root_table *root_table_new(root_writer *file, barn_pool *pool, const root_table_kind *kind, const char *name,
                           barn_schema schema, barn_error *err);
void root_table_free(root_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(root_table, root_table_free)
/* One column for each field of the schema, and of its type. */
bool root_table_append(root_table *table, const barn_column *columns, size_t rows, barn_error *err);
bool root_table_finish(root_table *table, barn_error *err);

/* For the parts of a table. */
static inline root_kept *root_table_column(const root_table *table, size_t index) {
    return table->columns->pdata[index];
}
static inline uint64_t root_cluster_start(const root_table *table, size_t index) {
    return g_array_index(table->clusters, uint64_t, index);
}
static inline size_t root_cluster_count(const root_table *table) { return table->clusters->len - 1; }
static inline size_t root_offset_count(const barn_buffer *offsets) { return offsets->size / sizeof(uint32_t) - 1; }

root_kept *root_table_add_column(root_table *table, barn_field field);
/* The columns in the order of the file, where a counter comes before all that it counts. */
GPtrArray *root_table_in_order(const root_table *table);
void root_piece_start(root_table *table, root_kept *column, size_t index, root_encoder *encode, int level);
/* Appends pieces to the file's object: compressed if that gains anything, and otherwise plain. */
void root_pieces_put(root_table *table, const root_piece *const *pieces, size_t count);

void root_counters_assign(root_table *table);
/* For the cluster at hand. */
bool root_counters_fill(root_table *table, barn_error *err);

/* Whether a TTree has the column's values or flags, which are of `type`, as strings or vectors and not as a leaf. */
static inline bool root_needs_class(const root_kept *column, barn_type type) {
    return type == BARN_STRING || column->field.depth > (column->is_counted ? 1 : 0);
}
void root_baskets_start_column(root_table *table, root_kept *column);
void root_baskets_store_column(root_table *table, root_kept *column);

/* What one page of a column holds in an RNTuple. Outer levels come first. */
typedef struct {
    root_encoder *encode;
    int level;
    uint16_t code, bits; /* the column type of the specification */
    size_t count;        /* of elements, in the cluster at hand */
} root_page_kind;

/* Returns how many pages the column has in each cluster. */
size_t root_page_kinds(const root_kept *column, root_page_kind kinds[ROOT_MOST_PIECES]);
void root_pages_start_column(root_table *table, root_kept *column);
void root_pages_store_column(root_table *table, root_kept *column);
/* Moves the file's object into a record that no folder lists. The place is that of the object alone. */
root_place root_put_blob(root_writer *file, bool compressed);

#endif
