/* unique.h - a source whose masks leave out the events that came earlier, in it or in another input. */
#ifndef BARN_SOURCE_UNIQUE_H
#define BARN_SOURCE_UNIQUE_H

#include "source/repeats.h"

/* `events` is input number `position` of the box. `how` spells all that decides its duplicates, for its identity. */
barn_source *barn_source_unique(barn_source *events, barn_repeats_box *box, size_t position, const char *how);

#endif
