/* repeats.h - which rows of some inputs have the key of an earlier row. */
#ifndef BARN_SOURCE_REPEATS_H
#define BARN_SOURCE_REPEATS_H

#include "base/buffer.h"
#include "source/source.h"

/* Those of one input. It never changes once it is shared. */
typedef struct {
    char *identity, *stamp; /* of the input, when they were found; each may be NULL */
    /* uint64_t: the number of partitions, the first row of each, and the number of rows. Then a bit for each row. */
    barn_buffer packed;
} barn_repeats;

barn_repeats *barn_repeats_new(const char *identity, const char *stamp);
void barn_repeats_unref(barn_repeats *repeats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_repeats, barn_repeats_unref)

/* `starts` is as in wrap.h. */
bool barn_repeats_fill(barn_repeats *repeats, const barn_buffer *starts, const uint8_t *bits, barn_error *err);
/* The bits, and the place among them of a partition's first row. NULL if they are not those of this input. */
const uint8_t *barn_repeats_find(const barn_repeats *repeats, const barn_source_info *input, uint64_t partition,
                                 uint64_t rows, uint64_t *first);

/* Where the sources of the inputs look them up. Sources may be opened before they are known, but not read. */
typedef struct barn_repeats_box barn_repeats_box;
barn_repeats_box *barn_repeats_box_new(size_t inputs);
barn_repeats_box *barn_repeats_box_ref(barn_repeats_box *box);
void barn_repeats_box_unref(barn_repeats_box *box);
/* NULL until something is put there. The caller drops the reference. */
barn_repeats *barn_repeats_box_get(barn_repeats_box *box, size_t input);
/* Adds a reference. Readers keep what they have. */
void barn_repeats_box_put(barn_repeats_box *box, size_t input, barn_repeats *repeats);

#endif
