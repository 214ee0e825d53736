/* align.h - reads columns that lie in other sources, whose partitions and rows need not be those of the events.
 *
 * The columns of the outer source fall into parts. In each outer partition, a part has a pointer: the source that holds
 * its columns, called the target, and there the row of each event. The outer source says what these are, and the
 * aligner does the reading. Consecutive rows within one of the target's partitions pass through without a copy. */
#ifndef BARN_SOURCE_ALIGN_H
#define BARN_SOURCE_ALIGN_H

#include "source/wrap.h"

typedef struct {
    uint64_t target; /* as the outer source numbers them */
    bool consecutive;
    uint64_t first;     /* the row of the partition's first event, if they are consecutive */
    uint64_t partition; /* of a target without `starts`: the one that holds all the rows */
} barn_align_pointer;

typedef struct {
    barn_source *source;
    /* As barn_source_find_starts gives them. NULL if the target has a partition made for each pointer: it then reads
     * any run of rows, and those that lie far apart are read separately. */
    const barn_buffer *starts;
    bool keeps_unsigned; /* an int8 there is taken bit for bit where the outer schema says uint8 */
} barn_align_target;

/* Each is given the outer reader, and speaks of the partition that it is on. */
typedef struct {
    barn_align_pointer (*pointer)(barn_reader *outer, size_t part);
    /* The row of each event, valid until the next seek. Any order will do, and ascending is fastest.
     * May be NULL if all pointers are consecutive. */
    const int64_t *(*rows)(barn_reader *outer, size_t part, barn_error *err);
    /* A target stays open from `enter` to `leave`. Several threads may be in it. `leave` may be NULL. */
    bool (*enter)(barn_reader *outer, uint64_t target, barn_align_target *out, barn_error *err);
    void (*leave)(barn_reader *outer, uint64_t target);
    /* Finds an outer column in a target. `*found` comes with a guess. */
    bool (*find)(barn_reader *outer, size_t column, const barn_source *target, size_t *found, barn_error *err);
} barn_align_ops;

typedef struct barn_aligner barn_aligner;

/* One for each outer reader. `parts` has the part of each of its slots, or SIZE_MAX for one that it reads itself. */
barn_aligner *barn_aligner_new(const barn_align_ops *ops, barn_reader *outer, const size_t *parts, size_t slots);
/* As barn_reader_ops.read. Values are widened to the type of the outer schema. */
bool barn_aligner_read(barn_aligner *aligner, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err);
void barn_aligner_free(barn_aligner *aligner);

#endif
