/* harvest.h - a part of a run's result, with a ledger of the partitions that are in it. A zeroed harvest is empty. */
#ifndef BARN_RUN_HARVEST_H
#define BARN_RUN_HARVEST_H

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
} barn_harvest;

void barn_harvest_clear(barn_harvest *harvest);
void barn_harvest_note(barn_harvest *harvest, barn_stretch stretch);
/* Empties `from`, on failure too. */
bool barn_harvest_move(barn_harvest *into, barn_harvest *from, barn_error *err);
/* Sorts the ledger, and joins stretches that touch. */
void barn_harvest_tidy(barn_harvest *harvest);

/* The harvest as text, which is what ranks send and checkpoints hold. `job` is one line of the caller's. */
bool barn_harvest_pack(barn_harvest *harvest, const char *job, barn_buffer *out, barn_error *err);
/* Adds a packed harvest. `job`, unless NULL, receives that line, which the caller frees. */
bool barn_harvest_absorb(barn_harvest *into, const char *text, size_t size, char **job, barn_error *err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_harvest, barn_harvest_clear)

#endif
