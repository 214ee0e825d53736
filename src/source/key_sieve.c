/* key_sieve.c - see key_sieve.h. A key is four bits of one word. The low bits of its hash choose the word, so two
 * halves of the words can be laid over each other. Up to 16 million keys, it mistakes under 1% of the others. */
#include "source/key_sieve.h"
#include "source/row_keys.h"

enum { MOST_WORDS = 1 << 22, KEYS_A_WORD = 4 };

static size_t word_count(const barn_key_sieve *sieve) { return sieve->words.size / sizeof(uint64_t); }

static uint64_t bits_of(uint64_t hash) {
    uint64_t bits = 0;
    for (int shift = 40; shift < 64; shift += 6) bits |= UINT64_C(1) << (hash >> shift & 63);
    return bits;
}

bool barn_key_sieve_init(barn_key_sieve *sieve, size_t width, barn_error *err) {
    *sieve = (barn_key_sieve){.width = width};
    if (!barn_buffer_resize(&sieve->words, MOST_WORDS, sizeof(uint64_t), err)) return false;
    memset(sieve->words.data, 0, sieve->words.size);
    return true;
}

void barn_key_sieve_add(barn_key_sieve *sieve, const int64_t *keys, size_t count) {
    uint64_t *words = sieve->words.data;
    for (size_t i = 0, mask = word_count(sieve) - 1; i < count; i++) {
        uint64_t hash = barn_row_key_hash(keys + i * sieve->width, sieve->width);
        words[hash & mask] |= bits_of(hash);
    }
    sieve->count += count;
}

void barn_key_sieve_shrink(barn_key_sieve *sieve) {
    uint64_t *words = sieve->words.data;
    for (size_t half = word_count(sieve) / 2; half > 0 && half * KEYS_A_WORD >= sieve->count; half /= 2) {
        for (size_t i = 0; i < half; i++) words[i] |= words[half + i];
        sieve->words.size /= 2;
    }
}

size_t barn_key_sieve_sift(const barn_key_sieve *sieve, int64_t *keys, size_t count) {
    const uint64_t *words = sieve->words.data;
    size_t width = sieve->width, mask = word_count(sieve) - 1, kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = barn_row_key_hash(keys + i * width, width), bits = bits_of(hash);
        if ((words[hash & mask] & bits) == bits) memmove(keys + kept++ * width, keys + i * width, width * sizeof *keys);
    }
    return kept;
}
