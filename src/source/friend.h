/* friend.h - a source with more columns, which another source holds for the same events. */
#ifndef BARN_SOURCE_FRIEND_H
#define BARN_SOURCE_FRIEND_H

#include "source/source.h"

/* Row i of `other` belongs to event i, so the two must be equally long, and neither may be a stream.
 *
 * The events, partitions and ledger are those of `events`. The friend's columns come after its own, as NAME.COLUMN if
 * there is a `name`. A name that is taken is an error, unless by a column that cannot be read: that one is replaced.
 * Keeps both sources alive. */
barn_source *barn_source_befriend(barn_source *events, barn_source *other, const char *name, barn_error *err);

#endif
