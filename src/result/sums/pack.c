/* pack.c - see pack.h. */
#include "result/sums/pack.h"
#include "result/sums/slots.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum { EMPTY_CELLS, COUNTED_CELL, WEIGHTED_CELL, TAG_BITS = 2 };
enum {
    MOST_NUMBER_BYTES = 10,
    MOST_SUM_BYTES = MOST_NUMBER_BYTES + 2 + 4 * BARN_EXACT_DIGITS,
    MOST_CELL_BYTES = 2 * MOST_NUMBER_BYTES + BARN_SUM_KINDS * MOST_SUM_BYTES,
    MOST_BITS = 2176, /* above any sum of 2^64 doubles, and below the end of a barn_exact */
    WINDOW_BYTES = 15,
};

/* The functions that write return the next byte. */

static inline uint8_t *put_number(uint8_t *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *out++ = (uint8_t)(number | 0x80);
    *out = (uint8_t)number;
    return out + 1;
}

static inline uint8_t *put_position(uint8_t *out, int position) {
    memcpy(out, &(uint16_t){position}, 2);
    return out + 2;
}

/* The positions of the lowest and the highest bit among some sums. */
typedef struct {
    int lowest, highest;
} span;

static inline uint8_t *put_head(uint8_t *out, bool negative, span bits, span *all) {
    *all = (span){MIN(all->lowest, bits.lowest), MAX(all->highest, bits.highest)};
    return put_position(put_number(out, 2 + 2 * ((bits.highest - bits.lowest) / 8 + 1) + negative), bits.lowest);
}

static inline uint8_t *put_window(uint8_t *out, barn_int128 window, int position, span *all) {
    if (!window) return put_number(out, 0);
    barn_uint128 magnitude = window < 0 ? -(barn_uint128)window : (barn_uint128)window;
    uint64_t low = (uint64_t)magnitude, high = (uint64_t)(magnitude >> 64);
    int lowest = low ? __builtin_ctzll(low) : 64 + __builtin_ctzll(high);
    int highest = high ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll(low);
    out = put_head(out, window < 0, (span){position + lowest, position + highest}, all);
    magnitude >>= lowest;
    memcpy(out, &magnitude, sizeof magnitude);
    return out + (highest - lowest) / 8 + 1;
}

static uint8_t *put_exact(uint8_t *out, const barn_exact *sum, span *all) {
    uint32_t digits[BARN_EXACT_DIGITS];
    bool negative = barn_exact_magnitude(sum, digits);
    span bits;
    if (sum->infinities || !barn_digits_span(digits, &bits.lowest, &bits.highest))
        return put_number(out, sum->infinities & BARN_EXACT_NAN);
    out = put_head(out, negative, bits, all);
    for (int position = bits.lowest; position <= bits.highest; position += 8)
        *out++ = (uint8_t)barn_digits_at(digits, position);
    return out;
}

static uint8_t *make_room(barn_buffer *out, size_t size, barn_error *err) {
    size_t used = out->size;
    if (used + size > out->capacity && !barn_buffer_extend(out, size, 1, err)) return NULL;
    out->size = used;
    return (uint8_t *)out->data + used;
}

static bool end_at(barn_buffer *out, const uint8_t *end) {
    out->size = (size_t)(end - (uint8_t *)out->data);
    return true;
}

bool barn_pack_number(barn_buffer *out, uint64_t number, barn_error *err) {
    uint8_t *room = make_room(out, MOST_NUMBER_BYTES, err);
    return room && end_at(out, put_number(room, number));
}

bool barn_pack_text(barn_buffer *out, const char *text, barn_error *err) {
    return barn_pack_number(out, strlen(text) + 1, err) && barn_buffer_append(out, text, strlen(text) + 1, err);
}

bool barn_exact_pack(const barn_exact *sum, barn_buffer *out, barn_error *err) {
    uint8_t *room = make_room(out, MOST_SUM_BYTES, err);
    return room && end_at(out, put_exact(room, sum, &(span){0}));
}

/* Writes nothing for an empty cell. */
static uint8_t *put_cell(uint8_t *out, const barn_cells *cells, size_t place, span *spans) {
    uint64_t count = cells->counts ? cells->counts[place] : 0;
    size_t slot = BARN_SUM_KINDS * place;
    barn_int128 weights, squares;
    bool are_windows = barn_slot_window(cells, slot, &weights) && barn_slot_window(cells, slot + 1, &squares);
    if (are_windows && !weights && !squares && count >> (64 - TAG_BITS) == 0)
        return count ? put_number(out, count << TAG_BITS | COUNTED_CELL) : out;
    out = put_number(out, WEIGHTED_CELL);
    if (are_windows && !count) {
        out = put_window(out, weights, cells->positions[BARN_WEIGHTS], &spans[BARN_WEIGHTS]);
        return put_window(out, squares, cells->positions[BARN_SQUARES], &spans[BARN_SQUARES]);
    }
    for (size_t kind = 0; kind < BARN_SUM_KINDS; kind++) {
        barn_exact sum;
        barn_slot_gather(cells, slot + kind, &sum);
        out = put_exact(out, &sum, &spans[kind]);
    }
    return out;
}

/* Low enough for all bits if it can be, and with room for the sums of merges to grow. */
static int window_for(span bits) {
    enum { USUAL_BITS = 104, MOST_WINDOW_BITS = 120 };
    if (bits.highest < 0) return barn_window_position(1);
    return MAX(CLAMP(bits.lowest, bits.highest - MOST_WINDOW_BITS, bits.highest - USUAL_BITS), 0);
}

bool barn_cells_pack(const barn_cells *cells, barn_buffer *out, barn_error *err) {
    span spans[BARN_SUM_KINDS] = {{INT_MAX, -1}, {INT_MAX, -1}};
    size_t start = out->size, empty = 0;
    if (!barn_buffer_extend(out, BARN_SUM_KINDS, 2, err)) return false;
    for (size_t cell = 0; cell < cells->count; cell++) {
        uint8_t *room = make_room(out, MOST_CELL_BYTES, err);
        if (!room) return false;
        if (empty) room = put_number(room, empty << TAG_BITS | EMPTY_CELLS);
        uint8_t *end = put_cell(room, cells, barn_cell_place(cells, cell), spans);
        empty = end == room ? empty + 1 : 0;
        if (!empty) end_at(out, end);
    }
    for (size_t kind = 0; kind < BARN_SUM_KINDS; kind++)
        put_position((uint8_t *)out->data + start + 2 * kind, window_for(spans[kind]));
    return !empty || barn_pack_number(out, empty << TAG_BITS | EMPTY_CELLS, err);
}

static inline const uint8_t *take(barn_packed *in, uint64_t size) {
    in->malformed |= size > (size_t)(in->end - in->next);
    if (in->malformed) return NULL;
    in->next += size;
    return in->next - size;
}

uint64_t barn_unpack_number(barn_packed *in) {
    uint64_t number = 0;
    const uint8_t *byte;
    for (int shift = 0; shift < 64 && (byte = take(in, 1)); shift += 7) {
        number |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80) return number;
    }
    in->malformed = true;
    return 0;
}

const char *barn_unpack_text(barn_packed *in) {
    uint64_t size = barn_unpack_number(in);
    const char *text = (const char *)take(in, size);
    in->malformed |= !text || size == 0 || strnlen(text, size) != size - 1;
    return in->malformed ? "" : text;
}

static inline int take_position(barn_packed *in) {
    const uint8_t *bytes = take(in, 2);
    return bytes ? bytes[0] | bytes[1] << 8 : 0;
}

typedef struct {
    uint32_t infinities;
    bool negative;
    int position;
    size_t size;
    const uint8_t *magnitude;
} packed_sum;

static inline packed_sum take_sum(barn_packed *in) {
    uint64_t head = barn_unpack_number(in);
    if (head <= BARN_EXACT_NAN) return (packed_sum){.infinities = (uint32_t)head};
    packed_sum sum = {.negative = head & 1, .position = take_position(in), .size = head / 2 - 1};
    sum.magnitude = take(in, sum.size);
    in->malformed |= (size_t)sum.position + 8 * sum.size > MOST_BITS;
    return in->malformed ? (packed_sum){0} : sum;
}

/* The term of a sum that starts at a byte, which is a multiple of WINDOW_BYTES. */
static inline barn_int128 term_at(const packed_sum *sum, size_t first) {
    barn_int128 term = 0;
    memcpy(&term, sum->magnitude + first, MIN(sum->size - first, WINDOW_BYTES));
    return sum->negative ? -term : term;
}

void barn_exact_unpack(barn_packed *in, barn_exact *into) {
    packed_sum sum = take_sum(in);
    into->infinities |= sum.infinities;
    for (size_t first = 0; first < sum.size; first += WINDOW_BYTES)
        barn_exact_add_integer(into, term_at(&sum, first), sum.position + 8 * (int)first);
}

static bool unpack_slot(barn_packed *in, barn_cells *cells, size_t slot, barn_error *err) {
    packed_sum sum = take_sum(in);
    if (sum.infinities) return barn_slot_add_infinities(cells, slot, sum.infinities, err);
    for (size_t first = 0; first < sum.size; first += WINDOW_BYTES)
        if (!barn_slot_add(cells, slot, term_at(&sum, first), sum.position + 8 * (int)first, err)) return false;
    return true;
}

static bool unpack_cell(barn_packed *in, uint64_t head, barn_cells *cells, size_t cell, const int *positions,
                        barn_error *err) {
    size_t place = 0;
    if (!barn_cell_claim(cells, cell, &place, err)) return false;
    if (head == WEIGHTED_CELL)
        return barn_cells_need_windows(cells, positions[BARN_WEIGHTS], positions[BARN_SQUARES], err) &&
               unpack_slot(in, cells, BARN_SUM_KINDS * place, err) &&
               unpack_slot(in, cells, BARN_SUM_KINDS * place + 1, err);
    in->malformed |= head % (1 << TAG_BITS) != COUNTED_CELL;
    if (!barn_cells_need_counts(cells, err)) return false;
    cells->counts[place] += head >> TAG_BITS;
    return true;
}

bool barn_cells_unpack(barn_packed *in, barn_cells *cells, barn_error *err) {
    int positions[BARN_SUM_KINDS], highest = barn_window_position(G_MAXDOUBLE);
    for (size_t kind = 0; kind < BARN_SUM_KINDS; kind++) {
        int position = take_position(in);
        positions[kind] = MIN(position, highest);
    }
    for (size_t cell = 0; cell < cells->count && !in->malformed;) {
        uint64_t head = barn_unpack_number(in);
        if (head % (1 << TAG_BITS) == EMPTY_CELLS) {
            in->malformed |= head == 0 || head >> TAG_BITS > cells->count - cell;
            cell += head >> TAG_BITS;
        } else if (!unpack_cell(in, head, cells, cell++, positions, err)) {
            return false;
        }
    }
    return barn_packed_check(in, err);
}

bool barn_packed_check(const barn_packed *in, barn_error *err) {
    return !in->malformed || barn_fail(err, BARN_ERROR_FORMAT, "the packed sums are malformed");
}
