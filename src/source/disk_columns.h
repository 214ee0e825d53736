/* disk_columns.h - a source that reads another's costly columns once, and from then on takes them from the disk cache.
 */
#ifndef BARN_SOURCE_DISK_COLUMNS_H
#define BARN_SOURCE_DISK_COLUMNS_H

#include "io/disk_cache.h"
#include "source/source.h"

/* The key for all that is made from a source, which has barn's build in it. False if a change of the source could go
 * unnoticed: for pipes, memory, a server that gives no tag, collections, and whatever is made of one of these. */
bool barn_source_key(const barn_source *source, barn_key *key);
/* Adds that key to the parts of another. */
bool barn_source_add_key(const barn_source *source, GString *parts);

/* A source to read in place of a file's own. Any other comes back as it is, with one more reference, as does one
 * that has no key. `cache` may be NULL. */
barn_source *barn_source_through_disk(barn_source *inner, barn_disk_cache *cache);

#endif
