/* partial.h - a part of a run's result, with a ledger of the partitions that are in it. A zeroed partial is empty. */
#ifndef BARN_RUN_PARTIAL_H
#define BARN_RUN_PARTIAL_H

#include "base/buffer.h"
#include "result/fill.h"

/* The partitions first to end - 1 of an input. */
typedef struct {
    uint64_t input, first, end;
    int64_t partitions; /* of the whole input; -1 if that is not known */
    uint64_t stamp;     /* changes with the file */
} barn_stretch;

typedef struct {
    barn_result *result; /* or NULL */
    GArray *ledger;      /* of barn_stretch, or NULL; only runs with a checkpoint keep one */
} barn_partial;

void barn_partial_clear(barn_partial *partial);
void barn_partial_note(barn_partial *partial, barn_stretch stretch);
/* Empties `from`, on failure too. */
bool barn_partial_move(barn_partial *into, barn_partial *from, barn_error *err);
/* Sorts the ledger, and joins stretches that touch. */
void barn_partial_tidy(barn_partial *partial);

/* The partial as bytes, which is what ranks send and checkpoints hold. `description` is one line of the caller's. */
bool barn_partial_pack(barn_partial *partial, const char *description, barn_buffer *out, barn_error *err);
/* Adds a packed partial. `description`, unless NULL, receives that line, which the caller frees. */
bool barn_partial_absorb(barn_partial *into, const char *text, size_t size, char **description, barn_error *err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_partial, barn_partial_clear)

#endif
