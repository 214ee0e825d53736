/* table.h - Arrow tables that are read on demand. */
#ifndef BARN_FORMAT_ARROW_TABLE_H
#define BARN_FORMAT_ARROW_TABLE_H

#include <barn/arrow.h>
#include <internal/source.h>

enum { BARN_ARROW_FURTHER = 1 << 30 };

/* A table that hands out its columns on demand, piece by piece, as a Parquet file does by row groups. */
typedef struct {
    void *self;
    size_t pieces;
    const uint64_t *rows; /* of each piece */
    /* One thread's way to these of the schema's leaves, which outlive it. What it spends goes to `cost`. */
    void *(*new_reader)(void *self, const size_t *leaves, size_t count, barn_read_cost *cost);
    bool (*seek)(void *reader, size_t piece, barn_error *err);
    /* Moves a leaf of that piece into `out`, as a record batch in which every struct has only the member that leads
     * there. */
    bool (*fetch)(void *reader, size_t leaf, struct ArrowArray *out, barn_error *err);
    void (*free_reader)(void *reader);
    void (*free)(void *self);
    barn_schema further; /* columns beside the schema's, whose leaves are counted from BARN_ARROW_FURTHER */
} barn_arrow_table;

/* Takes over the schema, which is a struct of the columns, and table->self; on failure too. */
barn_source *barn_source_take_arrow_table(const char *name, struct ArrowSchema *schema, const barn_arrow_table *table,
                                          barn_error *err);

#endif
