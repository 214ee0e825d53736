/* tree.h - a TTree as a source.
 *
 *   tree.c      opens it, and cuts its entries into partitions
 *   branch.c    finds the shape of a branch's entries
 *   columns.c   makes a column of every number or string in those shapes
 *   alias.c     adds the tree's aliases, which formula.c computes
 *   friends.c   adds the columns of its friends
 *   probe.c     looks at a first entry where the description is not enough
 *   reader.c    reads columns: flat.c the plain ones in bulk, walk.c any other entry by entry */
#ifndef BARN_FORMAT_ROOT_TREE_H
#define BARN_FORMAT_ROOT_TREE_H

#include "format/format.h"
#include "format/root/object.h"
#include "format/root/shape.h"

/* What an entry of a branch holds. */
typedef struct {
    const root_object *branch;
    root_shape *shape; /* NULL if the branch only groups others */
    const char *stored_type;
    const root_object *counted_by;    /* the leaf or branch that gives the length of its outer list; or NULL */
    const root_object *inner_counter; /* the branch of ROOT_LENGTH_INNER_COUNTER; or NULL */
    bool is_collection;               /* its number is the size of a split collection, and no column */
    bool is_doubtful; /* its class has a Streamer of its own, which need not keep to the streamer info */
} root_layout;

root_layout root_branch_layout(root_shaper *shaper, barn_stream *stream, const root_object *branch);

typedef struct {
    root_layout layout;
    const uint32_t *path;   /* the member to take in each record on the way down */
    const root_shape *leaf; /* the number or string at its end */
    int depth;
    const struct root_formula *formula; /* of an alias, which has nothing else; or NULL */
} root_column;

/* The shape of a branch that is an unsplit TClonesArray. `named`: an entry starts with the name of that class. */
root_shape *root_probe_clones(root_shaper *shaper, barn_stream *stream, const root_object *branch, bool named);
/* Whether the first entry loads, and yet does not have the column's shape. */
bool root_probe_misfits(barn_stream *stream, const root_column *column, barn_type type, size_t mark_count);

/* Entries that share few baskets with the others. A long one is several partitions. */
typedef struct {
    uint64_t first_entry, first_partition;
} root_span;

typedef struct {
    barn_source base;
    barn_stream *stream;
    root_document document; /* its arena holds the shapes and names too */
    GArray *fields;         /* barn_field */
    GPtrArray *columns;     /* a root_column for each field */
    GHashTable *counters;   /* the root_column of each root_layout.counted_by that can be read */
    GPtrArray *branches;    /* those that have columns */
    uint32_t mark_count;
    GArray *spans;           /* root_span, and one more for the end */
    GPtrArray *friend_files; /* the containers of its friends; or NULL */
} root_tree;

/* The container must outlive the source. */
barn_source *root_tree_open(barn_root_container *container, const barn_root_key *key, barn_error *err);
/* Gives a partition's rows, and returns the index of its span. */
size_t root_tree_partition(const root_tree *tree, uint64_t index, barn_partition *partition);
bool root_tree_make_columns(root_tree *tree, barn_error *err);
bool root_tree_add_aliases(root_tree *tree, barn_error *err);
/* Takes over a tree that has no reader yet, on failure too. `url` is that of its file, and must outlive the result. */
barn_source *root_tree_take_with_friends(barn_source *source, barn_root_container *container, const char *url,
                                         barn_error *err);
/* The first reads the columns of branches, and the second those of aliases too. */
barn_reader *root_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err);
barn_reader *root_alias_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err);

static inline const root_span *root_tree_span(const root_tree *tree, size_t index) {
    return &g_array_index(tree->spans, root_span, index);
}

#endif
