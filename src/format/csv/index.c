/* index.c - finds the cells of a block's rows, and checks that each row has the right number.
 * Ordinary rows are scanned 64 bytes at a time. Any other record is left to the grammar in record.c. */
#include "base/bits.h"
#include "format/csv/block.h"

/* A scan may write this many bounds past those of its row. */
enum { OVERSHOOT = 80 };

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR __attribute__((target("avx2,bmi,popcnt")))
static inline bool can_scan(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"); }

/* 64 if no bit is set. */
VECTOR static inline uint64_t lowest_bit(uint64_t bits) { return _tzcnt_u64(bits); }

/* One bit for each of 64 bytes that is `a` or `b`. */
VECTOR static inline uint64_t find(const char *text, char a, char b) {
    uint64_t bits = 0;
    for (size_t half = 0; half < 64; half += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(text + half));
        __m256i hits = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(a)),
                                       _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b)));
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(hits) << half;
    }
    return bits;
}
#elif defined(__aarch64__)
#define VECTOR
static inline bool can_scan(void) { return true; }
static inline uint64_t lowest_bit(uint64_t bits) { return bits ? __builtin_ctzll(bits) : 64; }

static inline uint8x16_t find_in_16(const char *text, char a, char b) {
    uint8x16_t bytes = vld1q_u8((const uint8_t *)text);
    return vceqq_u8(bytes, vdupq_n_u8(a)) | vceqq_u8(bytes, vdupq_n_u8(b));
}

static inline uint64_t find(const char *text, char a, char b) {
    return barn_bits_of_masks(find_in_16(text, a, b), find_in_16(text + 16, a, b), find_in_16(text + 32, a, b),
                              find_in_16(text + 48, a, b));
}
#endif

#ifdef VECTOR
/* Sets the bits from each odd set bit up to, and not including, the next. */
static inline uint64_t between_pairs(uint64_t bits) {
    for (unsigned shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}

VECTOR static inline size_t write_bounds(uint64_t bits, uint32_t offset, uint32_t *out) {
    size_t count = __builtin_popcountll(bits);
    /* Writing eight whether or not there are so many saves a branch that cannot be predicted. */
    for (; bits; out += 8) {
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++, bits &= bits - 1) out[i] = offset + (uint32_t)lowest_bit(bits);
    }
    return count;
}

/* Writes the bounds of the row at `row` and returns its line end, or NULL if the record is not an ordinary row. */
VECTOR static inline const char *scan_row(const csv_dialect *dialect, const char *row, const char *end,
                                          const char *base, uint32_t *bounds) {
    const char separator = dialect->separator, quote = dialect->quote ? dialect->quote : '\n';
    const bool spaces = separator == ' ';
    size_t cells = 0;
    bounds[0] = row - 1 - base;
    /* What the last byte of the previous 64 was; `in_quotes` has all its bits set or none. */
    uint64_t in_quotes = 0, after_separator = 1, after_closing = 0;
    for (const char *text = row; text < end && cells <= dialect->width; text += 64) {
        uint64_t separators = find(text, separator, spaces ? '\t' : separator), line_ends = find(text, '\n', '\r');
        uint64_t quotes = find(text, quote, quote) & ~line_ends, irregular = 0;
        if (quotes | in_quotes | after_closing) {
            uint64_t quoted = between_pairs(quotes) ^ in_quotes, closing = quotes & ~quoted;
            separators &= ~quoted;
            line_ends &= ~quoted;
            uint64_t follows_closing = closing << 1 | after_closing;
            irregular = (quotes & quoted & ~(separators << 1 | after_separator | follows_closing)) |
                        (follows_closing & ~(separators | quotes | line_ends));
            in_quotes = -(quoted >> 63);
            after_closing = closing >> 63;
        }
        uint64_t in_row = line_ends ^ (line_ends - 1), cell_ends = (separators | line_ends) & in_row;
        if (irregular & in_row) return NULL;
        if (spaces) cell_ends &= ~(separators << 1 | after_separator);
        after_separator = separators >> 63;
        cells += write_bounds(cell_ends, text - base, bounds + 1 + cells);
        if (!line_ends) continue;

        const char *line_end = text + lowest_bit(line_ends);
        bool fits =
            cells == dialect->width || (dialect->padded && cells == dialect->width + 1 && line_end[-1] == separator);
        return fits && line_end < end ? line_end : NULL;
    }
    return NULL;
}

/* Whether the record is surely neither empty nor a comment. */
static inline bool begins_with_content(const csv_dialect *dialect, const char *text) {
    while (csv_is_blank(*text) || *text == dialect->separator) text++;
    return !csv_is_line_end(*text) && *text != dialect->comment;
}

/* Adds ordinary rows while the bounds have room for them. Returns the start of the next record. */
VECTOR static const char *scan_rows(csv_block *block, csv_dialect dialect, const char *text, const char *limit) {
    const char *end = block->text + block->size, *base = block->memory.data;
    size_t stride = dialect.width + 1, rows = block->rows;
    size_t room = (block->bounds.size / sizeof(uint32_t) - OVERSHOOT) / stride;
    uint32_t *bounds = block->bounds.data;
    for (; text < limit && rows < room && begins_with_content(&dialect, text); rows++) {
        const char *line_end = scan_row(&dialect, text, end, base, bounds + rows * stride);
        if (!line_end) break;
        text = line_end + 1;
        text += *text == '\n' && text < limit;
    }
    block->rows = rows;
    return text;
}
#endif

static bool check_comment(const csv_block *block, const csv_dialect *dialect, const char *text, const char *line_end,
                          barn_error *err) {
    if (!dialect->doubts_comments || *text != dialect->comment || csv_is_blank(text[1])) return true;
    csv_dialect plain = *dialect;
    plain.comment = 0;
    if (barn_csv_split(&plain, text, line_end, NULL, NULL, 0).cells != dialect->width) return true;
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "line %" PRIu64 " may be a comment, or a row that begins with '#'; "
                     "say which with --comment '#' or --comment none",
                     barn_csv_line_at(block, text));
}

static bool check_row(const csv_block *block, const csv_dialect *dialect, const char *text, csv_record record,
                      barn_error *err) {
    if (record.stray)
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "line %" PRIu64 ": text follows the quote that closes a cell; a quote within quotes is "
                         "written twice, and --quote none takes quotes as plain text",
                         barn_csv_line_at(block, text));
    size_t width = dialect->width;
    if (record.cells == width || (dialect->padded && record.cells > width && record.filled <= width)) return true;
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "line %" PRIu64 ", column %zu: the row has %zu cell%s, but the table has %zu column%s",
                     barn_csv_line_at(block, text), MIN(record.cells, width) + 1, record.cells,
                     record.cells == 1 ? "" : "s", width, width == 1 ? "" : "s");
}

static bool make_room(csv_block *block, size_t stride, barn_error *err) {
    if (block->bounds.size / sizeof(uint32_t) >= (block->rows + 1) * stride + OVERSHOOT) return true;
    return barn_buffer_resize(&block->bounds, (2 * block->rows + 1) * stride + OVERSHOOT, sizeof(uint32_t), err);
}

bool barn_csv_index(csv_block *block, const csv_dialect *dialect, size_t *position, size_t limit, barn_error *err) {
    const char *text = block->text + *position, *end = block->text + block->size;
    const char *stop = block->text + MIN(limit, block->size);
    size_t stride = dialect->width + 1;
    while (text < stop) {
        if (!make_room(block, stride, err)) return false;
#ifdef VECTOR
        if (can_scan()) {
            text = scan_rows(block, *dialect, text, stop);
            if (text >= stop) break;
            if (!make_room(block, stride, err)) return false;
        }
#endif
        uint32_t *bounds = (uint32_t *)block->bounds.data + block->rows * stride;
        csv_record record = barn_csv_split(dialect, text, end, block->memory.data, bounds, stride);
        if (!block->final && (!record.next || record.next > end)) break;
        if (!record.next)
            return barn_fail(err, BARN_ERROR_FORMAT,
                             "line %" PRIu64 ", column %zu: the quote that opens the cell is never closed; "
                             "--quote none takes quotes as plain text",
                             barn_csv_line_at(block, text), record.cells + 1);
        bool is_empty = !record.filled && dialect->width > 1 && record.cells >= dialect->width;
        bool is_row = record.filled || (is_empty && dialect->empty_rows == CSV_EMPTY_KEEP);
        if (is_row ? !check_row(block, dialect, text, record, err)
                   : !check_comment(block, dialect, text, record.next - 1, err))
            return false;
        block->rows += is_row;
        text = MIN(record.next, end);
    }
    *position = text - block->text;
    return true;
}
