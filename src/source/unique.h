/* unique.h - a source whose masks leave out the events that came earlier, in it or in another input. */
#ifndef BARN_SOURCE_UNIQUE_H
#define BARN_SOURCE_UNIQUE_H

#include "base/buffer.h"
#include "source/source.h"
#include <pthread.h>

/* The duplicates among some inputs, whose rows are counted through. It never changes once it is shared. */
typedef struct {
    barn_buffer repeats;   /* a bit for each row */
    barn_buffer starts;    /* uint64_t: the first row of each partition of each input, and then the number of rows */
    GArray *firsts;        /* uint64_t: for each input, the place of its first partition in `starts` */
    GPtrArray *identities; /* for each input, as barn_identity_exact gave it */
} barn_repeats;

barn_repeats *barn_repeats_new(void);
void barn_repeats_unref(barn_repeats *repeats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_repeats, barn_repeats_unref)

/* Where the sources of those inputs look them up. Sources may be opened before they are known, but not read. */
typedef struct barn_repeats_box barn_repeats_box;
barn_repeats_box *barn_repeats_box_new(void);
void barn_repeats_box_unref(barn_repeats_box *box);
/* NULL until something is put there. The caller drops the reference. */
barn_repeats *barn_repeats_box_get(barn_repeats_box *box);
/* Takes over the reference. Readers keep what they have. */
void barn_repeats_box_take(barn_repeats_box *box, barn_repeats *repeats);

/* `events` is input number `position` of them. `how` spells all that decides its duplicates, for its identity. */
barn_source *barn_source_unique(barn_source *events, barn_repeats_box *box, size_t position, const char *how);

#endif
