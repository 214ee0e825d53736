/* cache.h - the cache on disk, in which runs keep costly columns and finished outputs. BARN_CACHE and BARN_CACHE_SIZE
 * set it up, and no result depends on it. */
#ifndef BARN_INTERNAL_CACHE_H
#define BARN_INTERNAL_CACHE_H

#include <internal/export.h>

typedef struct {
    char *directory; /* NULL if BARN_CACHE is "off"; the caller frees it with barn_free */
    const char *off; /* why this process's runs do not use it, or NULL */
    uint64_t limit, column_bytes, output_bytes, entries;
} barn_disk_cache_usage;

BARN_INTERNAL bool barn_disk_cache_show(barn_disk_cache_usage *usage, barn_error *err);
/* Removes all entries, which is safe while others run. */
BARN_INTERNAL bool barn_disk_cache_clear(barn_error *err);

#endif
