/* rowlist.c - a Rice code of the gaps between rows. With no low bits it is the bitmap that the rows arrive in. */
#include "store/rowlist.h"
#include "base/bits.h"
#include <xxhash.h>

enum { MAX_LOW_BITS = 48, DENSE_ONE_IN = 8 };

static uint64_t load(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_LE(word);
}

static void store(uint8_t *bytes, uint64_t word) { memcpy(bytes, &(uint64_t){GUINT64_TO_LE(word)}, sizeof word); }

static uint64_t checksum(const uint8_t *bytes, size_t size) { return (uint32_t)XXH3_64bits(bytes, size); }

bool store_words_from_rows(const int64_t *rows, size_t count, barn_buffer *words, barn_error *err) {
    words->size = 0;
    for (size_t i = 0; i < count;) {
        store_word word = {(uint64_t)rows[i] / 64, 0};
        for (; i < count && (uint64_t)rows[i] / 64 == word.index; i++)
            word.mask |= (uint64_t)1 << (uint64_t)rows[i] % 64;
        if (!barn_buffer_append(words, &word, sizeof word, err)) return false;
    }
    return true;
}

bool store_rowset_add(store_rowset *set, const barn_buffer *words, const uint64_t *marks, barn_error *err) {
    const store_word *word = words->data, *end = word + words->size / sizeof *word;
    size_t taken = 0;
    for (; set->count == 0; word++) {
        size_t count = barn_bits_count(word->mask);
        uint64_t chosen = marks ? barn_bits_deposit(barn_bitmap_take(marks, taken, count), word->mask) : word->mask;
        set->first = 64 * word->index + (chosen ? __builtin_ctzll(chosen) : 0);
        if (chosen) break;
        taken += count;
    }
    uint64_t base = set->first / 64, added = 0;
    size_t known = set->bits.size;
    if (!barn_buffer_resize(&set->bits, end[-1].index - base + 2, sizeof(uint64_t), err)) return false;
    uint64_t *bits = set->bits.data;
    memset((char *)bits + known, 0, set->bits.size - known);
    for (size_t count; word < end; word++, taken += count) {
        count = barn_bits_count(word->mask);
        uint64_t chosen = marks ? barn_bits_deposit(barn_bitmap_take(marks, taken, count), word->mask) : word->mask;
        if (!chosen) continue; /* the rows of an earlier step, which may lie before `base` */
        bits[word->index - base] |= chosen;
        added += barn_bits_count(chosen);
    }
    size_t used = end[-1].index - base;
    while (!bits[used]) used--;
    set->last = 64 * (base + used) + 63 - __builtin_clzll(bits[used]);
    set->bits.size = (used + 2) * sizeof *bits;
    set->count += added;
    return true;
}

/* `out` is cleared. Returns the number of bits. */
static uint64_t encode(const store_rowset *set, unsigned low_bits, uint8_t *out) {
    uint64_t position = 0, next = set->first % 64, at = 0, tail = 0;
    for (size_t i = 0; i < set->bits.size; i += 8) {
        for (uint64_t word = ((const uint64_t *)set->bits.data)[i / 8]; word; word &= word - 1) {
            uint64_t row = 8 * i + __builtin_ctzll(word), gap = row - next;
            next = row + 1;
            position += gap >> low_bits;
            tail = position / 8 - at < 8 ? tail >> 8 * (position / 8 - at) : 0;
            at = position / 8;
            tail |= ((gap & (((uint64_t)1 << low_bits) - 1)) << 1 | 1) << position % 8;
            store(out + at, tail);
            position += low_bits + 1;
        }
    }
    return position;
}

bool store_rowset_finish(store_rowset *set, barn_buffer *bytes, store_rowlist *list, barn_error *err) {
    uint64_t span = set->last - set->first + 1, spacing = span / set->count;
    *list = (store_rowlist){.first = set->first, .last = set->last};
    if (span > set->count) {
        unsigned low_bits = spacing < DENSE_ONE_IN ? 0 : MIN(g_bit_storage(spacing * 7 / 8) - 1, MAX_LOW_BITS);
        size_t room = low_bits ? ((span >> low_bits) + set->count * (low_bits + 1)) / 8 + 8 : set->bits.size;
        list->offset = bytes->size;
        uint8_t *out = barn_buffer_extend(bytes, 1 + room, 1, err);
        if (!out) return false;
        out[0] = low_bits;
        for (uint64_t i = 0; !low_bits && i < span; i += 64)
            store(out + 1 + i / 8, barn_bitmap_take(set->bits.data, set->first % 64 + i, 64));
        list->size = 1 + ((low_bits ? encode(set, low_bits, memset(out + 1, 0, room)) : span) + 7) / 8;
        list->checksum = checksum(out, list->size);
        bytes->size = list->offset + list->size;
    }
    set->count = set->bits.size = 0;
    return true;
}

static size_t decode_bitmap(const uint8_t *bits, uint64_t size, uint64_t first, size_t count, int64_t *rows) {
    size_t found = 0;
    for (uint64_t i = 0; i < size; i += 8) {
        uint64_t word = load(bits + i) & (size - i < 8 ? ((uint64_t)1 << 8 * (size - i)) - 1 : UINT64_MAX);
        for (; word && found < count; word &= word - 1)
            rows[found++] = (int64_t)(first + 8 * i + __builtin_ctzll(word));
    }
    return found;
}

static size_t decode_gaps(const uint8_t *bits, const store_rowlist *list, unsigned low_bits, size_t count,
                          int64_t *rows) {
    uint64_t position = 0, end = 8 * (list->size - 1), next = list->first;
    for (size_t i = 0; i < count; i++) {
        uint64_t start = position, word = 0;
        for (; position < end && !(word = (uint32_t)(load(bits + position / 8) >> position % 8));) position += 32;
        if (!word) return i;
        position += __builtin_ctzll(word) + 1;
        uint64_t high = position - 1 - start, low = load(bits + position / 8) >> position % 8;
        position += low_bits;
        if (position > end || next > list->last || high > (list->last - next) >> low_bits) return i;
        rows[i] = (int64_t)(next + (high << low_bits | (low & (((uint64_t)1 << low_bits) - 1))));
        next = (uint64_t)rows[i] + 1;
    }
    return count;
}

bool store_rowlist_decode(const store_rowlist *list, const uint8_t *bytes, size_t count, int64_t *rows,
                          barn_error *err) {
    size_t found = 0;
    if (list->size == 0)
        for (; found < count; found++) rows[found] = (int64_t)(list->first + found);
    else if (checksum(bytes, list->size) == list->checksum && bytes[0] <= MAX_LOW_BITS)
        found = bytes[0] ? decode_gaps(bytes + 1, list, bytes[0], count, rows)
                         : decode_bitmap(bytes + 1, list->size - 1, list->first, count, rows);
    return (found == count && (uint64_t)rows[count - 1] == list->last) ||
           barn_fail(err, BARN_ERROR_FORMAT, "the collection's pointers are damaged");
}
