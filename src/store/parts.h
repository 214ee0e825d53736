/* parts.h - the files that a collection owns, while they are written: for each cluster, one after the other.
 *
 * Every file but the first has a token in its name, so that two writers of one collection never meet before the commit
 * of the first file, which decides between them. */
#ifndef BARN_STORE_PARTS_H
#define BARN_STORE_PARTS_H

#include "store/plan.h"

/* The file of a cluster that is being filled. */
typedef struct {
    h5_outfile *outfile;
    barn_sink *events;
    uint64_t file; /* in the header */
    unsigned number;
} store_part;

typedef struct {
    const store_plan *plan;
    const char *name;
    store_header *header;
    barn_pool *pool;
    char token[9];
    store_part *parts; /* for each cluster */
    h5_outfile *first; /* which gets the header and is committed last; NULL on all ranks but 0 */
    GPtrArray
        *named; /* the paths of the other files that may have their names: they go unless the collection appears */
} store_parts;

/* Borrows all. The struct must be cleared after a failure too. */
bool store_parts_init(store_parts *parts, const store_plan *plan, const char *name, store_header *header,
                      barn_pool *pool, bool leads, barn_error *err);
void store_parts_clear(store_parts *parts);

/* `columns` are those that store_cluster.sources count. Finds how many of their rows from `first` on fit into the
 * current files, at most *count. None do if one of these is full: store_parts_continue then moves on. */
void store_parts_room(store_parts *parts, const barn_column *columns, size_t first, size_t *count);
bool store_parts_continue(store_parts *parts, const barn_column *columns, size_t first, size_t count, barn_error *err);
bool store_parts_append(store_parts *parts, const barn_column *columns, size_t first, size_t count, barn_error *err);
/* Commits all files but the first. */
bool store_parts_finish(store_parts *parts, barn_error *err);

/* Where a file of a collection is written; a local directory is made. The caller frees the text. */
char *store_prepare_place(const barn_rules *rules, const char *name, const char *suffix, barn_error *err);

#endif
