/* memory_cache.h - keeps what is read from the inputs of a dataset in memory, and opens a file only for what is
 * missing. */
#ifndef BARN_SOURCE_MEMORY_CACHE_H
#define BARN_SOURCE_MEMORY_CACHE_H

#include "source/source.h"

typedef struct barn_cache barn_cache;
/* Opens an input: to read it, or else only to describe it, which leaves a pipe unspent. */
typedef barn_source *barn_cache_opener(void *context, size_t input, bool to_read, barn_error *err);

barn_cache *barn_cache_new(size_t inputs, barn_cache_opener *open, void *context);
/* Drops what is held of an input. If `owned`, this rank is the one to try it again. */
void barn_cache_forget(barn_cache *cache, size_t input, bool owned);
void barn_cache_free(barn_cache *cache);
/* A cache serves one traversal at a time. False if another has it. */
bool barn_cache_claim(barn_cache *cache);
void barn_cache_release(barn_cache *cache);
/* A source that stands for an input, for one traversal. */
barn_source *barn_cache_open(barn_cache *cache, size_t input, barn_error *err);
/* Whether each of several ranks holds a part, and if so, which partitions (or BARN_ANY_PARTITION) are this one's. */
bool barn_cache_is_spread(const barn_cache *cache);
void barn_cache_set_spread(barn_cache *cache, bool spread);
bool barn_cache_owns(barn_cache *cache, size_t input, uint64_t partition);

#endif
