/* disk_cache.h - bytes that outlive a run, each under a hash of all that they were made from.
 * Threads and processes may share it. Nothing here fails: what goes wrong is a miss, or an entry that is not kept. */
#ifndef BARN_IO_DISK_CACHE_H
#define BARN_IO_DISK_CACHE_H

#include "base/buffer.h"

typedef struct barn_disk_cache barn_disk_cache;

typedef struct {
    uint64_t low, high;
} barn_key;

typedef enum { BARN_ENTRY_COLUMN, BARN_ENTRY_OUTPUT } barn_entry_kind;

/* A key is the hash of a GString, to which these add parts so that no two lists of parts give one string. */
barn_key barn_key_of(const GString *parts);
void barn_key_add_text(GString *parts, const char *text); /* or NULL */
static inline void barn_key_add_bytes(GString *parts, const void *bytes, size_t size) {
    g_string_append_len(parts, bytes, (gssize)size);
}
static inline void barn_key_add_number(GString *parts, uint64_t number) {
    barn_key_add_bytes(parts, &number, sizeof number);
}
static inline void barn_key_add_key(GString *parts, barn_key key) { barn_key_add_bytes(parts, &key, sizeof key); }

/* The cache for one run, or NULL if it is off. Fails only if the environment's settings are malformed. */
bool barn_disk_cache_open(bool among_ranks, barn_disk_cache **cache, barn_error *err);
/* Adds a reference, which a close drops. */
barn_disk_cache *barn_disk_cache_ref(barn_disk_cache *cache);
void barn_disk_cache_close(barn_disk_cache *cache);

bool barn_disk_cache_has(barn_disk_cache *cache, barn_entry_kind kind, barn_key key);
/* Puts an entry whose checksum is right into `out`. */
bool barn_disk_cache_get(barn_disk_cache *cache, barn_entry_kind kind, barn_key key, barn_buffer *out);
void barn_disk_cache_put(barn_disk_cache *cache, barn_entry_kind kind, barn_key key, const void *bytes, size_t size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_disk_cache, barn_disk_cache_close)

#endif
