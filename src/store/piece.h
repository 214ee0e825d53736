/* piece.h - some events of one partition, as a worker prepares them for the collections that are being written. */
#ifndef BARN_STORE_PIECE_H
#define BARN_STORE_PIECE_H

#include "column/gather.h"
#include "store/plan.h"

/* Where some of the inputs' components are, or the events' entries. */
typedef struct {
    uint64_t file; /* in the header of an input that is a collection */
    size_t list;   /* in `lists` */
} store_channel;

typedef struct {
    size_t rows;
    store_channel *channels; /* [0] holds the entries, and [1 + c] the borrowed component c of the plan's input */
    barn_buffer *lists;      /* store_word; [i] is the list that channel i was the first to have */
    size_t channel_count;
    barn_gather *columns; /* the plan's reads */
    size_t column_count;
    barn_buffer runs; /* int64_t, for each row; or just one if all are the same; or none */
} store_piece;

/* Finds the plan's reads in an input, but for the masks that it lacks. */
bool store_choose_columns(const store_plan *plan, barn_source *source, size_t *columns, size_t *count, barn_error *err);
/* For each borrowed component of the plan's input, finds that of `source` which has all its columns. Fails if `source`
 * cannot be pointed into. */
bool store_match_components(const store_plan *plan, barn_source *source, size_t *matches, barn_error *err);

/* Takes `count` rows of the partition that the reader is on: those listed, which ascend, or with NULL all. */
store_piece *store_piece_new(const store_plan *plan, const size_t *matches, barn_reader *reader, uint64_t partition,
                             const uint64_t *rows, size_t count, barn_error *err);
void store_piece_free(store_piece *piece);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_piece, store_piece_free)

#endif
