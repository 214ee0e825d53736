/* table.h - Arrow tables that are read on demand. */
#ifndef BARN_FORMAT_ARROW_TABLE_H
#define BARN_FORMAT_ARROW_TABLE_H

#include <barn/arrow.h>

/* A table that hands out its columns on demand, piece by piece, as a Parquet file does by row groups. */
typedef struct {
    void *self;
    size_t pieces;
    const uint64_t *rows; /* of each piece */
    /* Moves one piece of one of the schema's leaves into `out`, as a record batch in which every struct has only the
     * member that leads there. It is called from many threads. */
    bool (*fetch)(void *self, size_t piece, size_t leaf, struct ArrowArray *out, barn_error *err);
    void (*free)(void *self); /* or NULL */
} barn_arrow_table;

/* Takes over the schema, which is a struct of the columns, and table->self; on failure too. */
barn_source *barn_source_take_arrow_table(const char *name, struct ArrowSchema *schema, const barn_arrow_table *table,
                                          barn_error *err);

#endif
