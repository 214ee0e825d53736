/* lzma2.c - see lzma2.h. The output is its own dictionary, and the input is all there, so nothing is ever suspended.
 *
 *   chunk   0                                                             the end
 *           1 or 2 | 2 size - 1 | bytes                                   stored; 1 starts a new dictionary
 *           1RRSSSSS | 2 size - 1 | 2 packed size - 1 | [settings] | bits    S are the size's highest bits
 *
 * R is 1 to start the odds afresh, 2 to give new settings too, and 3 to start a new dictionary as well. */
#include "io/lzma2.h"
#include "io/lzma_bits.h"

enum {
    STATES = 12,      /* what the last few symbols were */
    AFTER_MATCH = 7,  /* the states from here on */
    MOST_PHASES = 16, /* of the position */
    MOST_CONTEXT_BITS = 4,
    FIRST_LONG_SLOT = 14,
    LOW_BITS = 4, /* of a long distance */
    SHORTEST_MATCH = 2,
};

typedef struct {
    odds over_8, over_16, low[MOST_PHASES][8], middle[MOST_PHASES][8], high[256];
} length_odds;

typedef struct {
    odds is_match[STATES][MOST_PHASES], is_long[STATES][MOST_PHASES];
    odds is_repeat[STATES], not_latest[STATES], not_second[STATES], not_third[STATES];
    odds slot[4][64], short_distance[FIRST_LONG_SLOT][64], low_bits[2 << LOW_BITS];
    length_odds new_length, repeat_length;
    odds literal[1 << MOST_CONTEXT_BITS][3 * 256];
} model;

typedef struct {
    uint8_t *start, *next; /* of the dictionary, and of the output */
    uint32_t state, distances[4];
    uint32_t byte_bits, literal_mask, phase_mask;
    union {
        model odds;
        odds all[sizeof(model) / sizeof(odds)];
    };
} decoder;

LZMA_INLINE uint32_t read_length(range_decoder *r, length_odds *o, size_t phase) {
    if (!decide(r, &o->over_8)) return SHORTEST_MATCH + read_tree(r, o->low[phase], 3);
    if (!decide(r, &o->over_16)) return SHORTEST_MATCH + 8 + read_tree(r, o->middle[phase], 3);
    return SHORTEST_MATCH + 16 + read_tree(r, o->high, 8);
}

/* Distances count from 0, which is the byte before. */
LZMA_INLINE uint32_t read_distance(range_decoder *r, model *m, uint32_t length) {
    uint32_t slot = read_tree(r, m->slot[MIN(length - SHORTEST_MATCH, 3)], 6);
    if (slot < 4) return slot;
    uint32_t bits = slot / 2 - 1, distance = (2 | (slot & 1)) << bits;
    if (slot < FIRST_LONG_SLOT) return distance + read_reversed(r, m->short_distance[slot], bits);
    distance += read_even(r, bits - LOW_BITS) << LOW_BITS;
    return distance + read_reversed(r, m->low_bits, LOW_BITS);
}

/* Returns the length of a match, and brings its distance to the front. */
LZMA_INLINE uint32_t read_match(range_decoder *r, decoder *d, size_t phase) {
    model *m = &d->odds;
    uint32_t state = d->state, *recent = d->distances;
    bool after_literal = state < AFTER_MATCH;
    if (!decide(r, &m->is_repeat[state])) {
        d->state = after_literal ? 7 : 10;
        uint32_t length = read_length(r, &m->new_length, phase);
        recent[3] = recent[2], recent[2] = recent[1], recent[1] = recent[0];
        recent[0] = read_distance(r, m, length);
        return length;
    }
    if (decide(r, &m->not_latest[state])) {
        uint32_t distance = recent[1];
        if (decide(r, &m->not_second[state])) {
            distance = recent[2];
            if (decide(r, &m->not_third[state])) distance = recent[3], recent[3] = recent[2];
            recent[2] = recent[1];
        }
        recent[1] = recent[0], recent[0] = distance;
    } else if (!decide(r, &m->is_long[state][phase])) {
        d->state = after_literal ? 9 : 11;
        return 1;
    }
    d->state = after_literal ? 8 : 11;
    return read_length(r, &m->repeat_length, phase);
}

LZMA_INLINE uint8_t read_literal(range_decoder *r, decoder *d, const uint8_t *out, uint32_t last) {
    static const uint8_t next_state[STATES] = {0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5};
    size_t context = ((((size_t)(out - d->start) << 8) + last) & d->literal_mask) << d->byte_bits >> 8;
    uint32_t state = d->state;
    d->state = next_state[state];
    if (state < AFTER_MATCH) return read_tree(r, d->odds.literal[context], 8);
    return read_expected(r, d->odds.literal[context], *(out - d->distances[0] - 1));
}

/* Returns the last byte. Most matches are a few bytes from far back, for which one move does. */
LZMA_INLINE uint8_t copy_match(uint8_t *out, size_t back, size_t length, size_t room) {
    enum { MOVE = 16 };
    const uint8_t *from = out - back;
    if (length <= MIN(back, MOVE) && room >= MOVE) {
        uint8_t last = from[length - 1];
        memmove(out, from, MOVE);
        return last;
    }
    size_t done = 0;
    if (back >= MOVE)
        for (; done + MOVE <= length; done += MOVE) memcpy(out + done, from + done, MOVE);
    for (; done < length; done++) out[done] = from[done];
    return out[length - 1];
}

/* Decodes up to `stop`, in a chunk whose output ends at `end`. */
static bool decode_chunk(decoder *d, const uint8_t *in, size_t in_size, const uint8_t *stop, const uint8_t *end) {
    if (in_size < 5 || in[0] != 0) return false;
    const uint8_t *in_end = in + in_size;
    range_decoder r = {UINT32_MAX, (uint32_t)in[1] << 24 | in[2] << 16 | in[3] << 8 | in[4], in + 5};
    uint8_t *out = d->next;
    uint32_t last = out > d->start ? out[-1] : 0;
    while (out < stop && r.in <= in_end) {
        size_t phase = (out - d->start) & d->phase_mask;
        if (!decide(&r, &d->odds.is_match[d->state][phase])) {
            last = read_literal(&r, d, out, last);
            *out++ = last;
            continue;
        }
        size_t length = read_match(&r, d, phase), room = stop - out;
        if (d->distances[0] >= (size_t)(out - d->start) || length > (size_t)(end - out)) return false;
        length = MIN(length, room);
        last = copy_match(out, (size_t)d->distances[0] + 1, length, room);
        out += length;
    }
    d->next = out;
    refill(&r);
    return out == stop && (stop < end || (r.in == in_end && r.code == 0));
}

static bool take_settings(decoder *d, uint32_t settings) {
    uint32_t byte_bits = settings % 9, position_bits = settings / 9 % 5, phase_bits = settings / 45;
    if (byte_bits + position_bits > MOST_CONTEXT_BITS || 1U << phase_bits > MOST_PHASES) return false;
    d->byte_bits = byte_bits;
    d->literal_mask = (0x100U << position_bits) - (0x100U >> byte_bits);
    d->phase_mask = (1U << phase_bits) - 1;
    return true;
}

static void start_afresh(decoder *d) {
    d->state = 0;
    memset(d->distances, 0, sizeof d->distances);
    for (size_t i = 0; i < G_N_ELEMENTS(d->all); i++) d->all[i] = ODDS_ONE / 2;
}

bool barn_lzma2_decode(const uint8_t *in, size_t in_size, uint8_t *out, size_t size, size_t wanted) {
    enum { STORED_ANEW = 1, STORED = 2, PACKED = 0x80, AFRESH = 0xa0, WITH_SETTINGS = 0xc0, PACKED_ANEW = 0xe0 };
    const uint8_t *in_end = in + in_size, *stop = out + wanted;
    decoder d;
    d.start = NULL;
    d.next = out;
    bool has_settings = false;
    while (d.next < stop) {
        uint32_t control = in[0];
        bool packed = control >= PACKED;
        size_t chunk = (packed ? (control & 0x1f) << 16 : 0) + (in[1] << 8 | in[2]) + 1;
        size_t header = packed ? 5 + (control >= WITH_SETTINGS) : 3,
               stored = packed ? (in[3] << 8 | in[4]) + 1U : chunk;
        if (header + stored > (size_t)(in_end - in) || chunk > size - (d.next - out)) return false;
        if (control == STORED_ANEW || control >= PACKED_ANEW) d.start = d.next, has_settings = false;
        if (control >= WITH_SETTINGS) has_settings = take_settings(&d, in[5]);
        if (!d.start || (packed ? !has_settings : control != STORED_ANEW && control != STORED)) return false;
        if (control >= AFRESH) start_afresh(&d);
        size_t part = MIN(chunk, (size_t)(stop - d.next));
        if (!packed) {
            memcpy(d.next, in + header, part);
            d.next += part;
        } else if (!decode_chunk(&d, in + header, stored, d.next + part, d.next + chunk)) {
            return false;
        }
        in += header + stored;
    }
    return wanted < size || (in + 1 == in_end && *in == 0);
}
