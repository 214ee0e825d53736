/* friend.h - a source with more columns, which other sources hold for the same events.
 *
 * The events, partitions and ledger are those of `events`. The friend's columns come after its own, as NAME.COLUMN if
 * there is a `name`. A name that is taken is an error, unless by a column that cannot be read: that one is replaced.
 * The result keeps alive all that it is made from. */
#ifndef BARN_SOURCE_FRIEND_H
#define BARN_SOURCE_FRIEND_H

#include "base/arena.h"
#include "source/row_keys.h"

/* Row i of `other` belongs to event i, so the two must be equally long, and neither may be a stream. A friend that was
 * written for other events is refused. */
barn_source *barn_source_befriend(barn_source *events, barn_source *other, const char *name, barn_error *err);
/* For a format whose tables name their own friends, and have a field for each of their columns. `theirs` has for each
 * field the column of `other` that fills it, or SIZE_MAX. The identity and the marks stay those of `events`. */
barn_source *barn_source_fill_from(barn_source *events, barn_source *other, const size_t *theirs, barn_error *err);

/* The rows of some sources, by their key. Its index and its columns come into memory when they are first read, and then
 * serve any number of inputs. A key that two rows have is an error then. */
typedef struct barn_lookup barn_lookup;
barn_lookup *barn_lookup_new(barn_source *const *sources, size_t count, const char *key, barn_error *err);
barn_lookup *barn_lookup_ref(barn_lookup *lookup);
void barn_lookup_unref(barn_lookup *lookup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_lookup, barn_lookup_unref)

/* Each event gets the row with its key. Where there is none, numbers and strings are missing, and lists are empty. */
barn_source *barn_source_befriend_by_key(barn_source *events, barn_lookup *lookup, const char *name, barn_error *err);

/* For both kinds: gives `joined`, which is around the events, the columns of `other` too, but for those of its `key`
 * (or NULL). Returns for each column its number in `other`, or SIZE_MAX for one that the events have at that place. */
size_t *barn_friend_join_schemas(barn_source_info *joined, const barn_source_info *other, const char *name,
                                 const barn_key_columns *key, barn_arena *arena, barn_error *err);

#endif
