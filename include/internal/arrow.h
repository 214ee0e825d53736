/* arrow.h - Arrow tables that the Python package reads on demand. */
#ifndef BARN_INTERNAL_ARROW_H
#define BARN_INTERNAL_ARROW_H

#include <barn/arrow.h>
#include <internal/export.h>

/* A table that hands out its columns on demand, piece by piece, as a Parquet file does by row groups. */
typedef struct {
    void *self;
    size_t pieces;
    const uint64_t *rows; /* of each piece */
    /* Moves one piece of the schema's child number `column` into `out`. It is called from many threads. */
    bool (*fetch)(void *self, size_t piece, size_t column, struct ArrowArray *out, barn_error *err);
    void (*free)(void *self); /* or NULL */
} barn_arrow_table;

/* Takes over the schema, which is a struct of the columns, and table->self; on failure too. */
BARN_INTERNAL barn_source *barn_source_take_arrow_table(const char *name, struct ArrowSchema *schema,
                                                        const barn_arrow_table *table, barn_error *err);

#endif
