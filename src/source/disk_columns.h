/* disk_columns.h - a source that reads another's costly columns once, and from then on takes them from the disk cache.
 */
#ifndef BARN_SOURCE_DISK_COLUMNS_H
#define BARN_SOURCE_DISK_COLUMNS_H

#include "io/disk_cache.h"
#include "source/source.h"

/* The key for all that is made from a source, which has barn's build in it. False if a change of the source could go
 * unnoticed: for pipes, memory, a server that gives no tag, and whatever is made of several files. */
bool barn_source_key(const barn_source *source, barn_key *key);

/* A source to make readers from, in place of one that has that key. The cache must outlive it. */
barn_source *barn_source_through_disk(barn_source *inner, barn_key key, barn_disk_cache *cache);

#endif
