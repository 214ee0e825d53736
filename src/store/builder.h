/* builder.h - one collection while it is written. Events arrive in order, from one thread. */
#ifndef BARN_STORE_BUILDER_H
#define BARN_STORE_BUILDER_H

#include "store/parts.h"
#include "store/piece.h"

typedef struct {
    const store_plan *plan;
    char *name;
    store_header *header;
    store_parts parts;
    barn_buffer pointer_bytes;
    GHashTable *borrowed; /* a file's number plus 1, by its name, table and identity */
    GHashTable *runs;     /* of gint64; NULL once there are too many */
    int64_t last_run;

    /* The segment that is being filled. */
    uint64_t events, bytes;
    uint64_t partition;
    store_channel *channels; /* laid out as a segment's pointers */
    store_rowset *lists;     /* as in a piece */

    /* A piece's chosen rows. */
    barn_buffer chosen_rows, some_marks;
    barn_gather *gathered;
    size_t gathered_count;
} store_builder;

/* Fails if the name is not allowed, or taken. The builder of rank 0 `leads`. */
store_builder *store_builder_new(const store_plan *plan, const char *name, barn_pool *pool, bool leads,
                                 barn_error *err);
/* Without a commit, none of its files is left. */
void store_builder_free(store_builder *builder);

/* Adds the rows of a piece that the bitmap `marks` picks, or with NULL all. `columns` count as store_cluster.sources
 * do. */
bool store_builder_add(store_builder *builder, const barn_place *place, const store_piece *piece,
                       const barn_column *columns, size_t column_count, const uint64_t *marks, barn_error *err);
/* After the last events. Commits all files but the first. */
bool store_builder_finish(store_builder *builder, barn_error *err);

/* How the builders of other ranks reach that of rank 0. */
bool store_builder_pack(store_builder *builder, barn_buffer *out, barn_error *err);
bool store_builder_append_packed(store_builder *builder, const uint8_t *packed, barn_error *err);

/* Makes the collection appear. */
bool store_builder_commit(store_builder *builder, barn_error *err);
/* Lets the files stay, once the collection has appeared. */
void store_builder_keep_files(store_builder *builder);

/* Fails unless a collection may be written under this name, and none has it. */
bool store_check_new_name(const barn_rules *rules, const char *name, barn_error *err);

#endif
