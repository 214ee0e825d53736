/* aligned_rows.h - kept rows, spread out so that every event has one. */
#ifndef BARN_RUN_ALIGNED_ROWS_H
#define BARN_RUN_ALIGNED_ROWS_H

#include "base/arena.h"
#include "column/gather.h"

#define BARN_PASSED "passed"

/* The columns of `kept`, whose single values may be missing, and then BARN_PASSED. Fails if that name is taken. */
bool barn_aligned_schema(barn_schema kept, barn_arena *arena, barn_schema *aligned, barn_error *err);

/* A zeroed one may be filled once, and cleared. */
typedef struct {
    barn_batch batch;
    barn_arena arena;
    barn_gather *columns;
    barn_buffer passed;
} barn_aligned_rows;

/* A row for each event from the batch's first to its last. Those that it lacks are blank. */
bool barn_aligned_rows_spread(barn_aligned_rows *rows, const barn_batch *kept, barn_error *err);
/* So many blank rows. */
bool barn_aligned_rows_blank(barn_aligned_rows *rows, barn_schema kept, size_t count, barn_error *err);
void barn_aligned_rows_clear(barn_aligned_rows *rows);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_aligned_rows, barn_aligned_rows_clear)

#endif
