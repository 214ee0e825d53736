/* key_sieve.h - a set of keys in at most 32 MB, which may take some others for its own: a Bloom filter. */
#ifndef BARN_SOURCE_KEY_SIEVE_H
#define BARN_SOURCE_KEY_SIEVE_H

#include "base/buffer.h"

typedef struct {
    size_t width;
    uint64_t count;    /* of the keys that were added */
    barn_buffer words; /* uint64_t, a power of 2 of them */
} barn_key_sieve;

bool barn_key_sieve_init(barn_key_sieve *sieve, size_t width, barn_error *err);
void barn_key_sieve_add(barn_key_sieve *sieve, const int64_t *keys, size_t count);
/* After the last key: makes it as small as their number allows, so that it may stay in the processor's cache. */
void barn_key_sieve_shrink(barn_key_sieve *sieve);
/* Moves the keys that it may have to the front, and returns their number. Any thread may call it. */
size_t barn_key_sieve_sift(const barn_key_sieve *sieve, int64_t *keys, size_t count);

static inline void barn_key_sieve_clear(barn_key_sieve *sieve) { barn_buffer_clear(&sieve->words); }
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_key_sieve, barn_key_sieve_clear)

#endif
