/* column.c - converts a column's cells to values. Short decimals take a tight loop, and value.c reads the rest. */
#include "format/csv/column.h"
#include "format/csv/short_decimal.h"
#include <math.h>

enum { SHOWN_BYTES = 40, ENOUGH_FRACTIONS = 200 };

typedef struct {
    const csv_block *block;
    const csv_dialect *dialect;
    const csv_column *column;
    const char *base;
    const uint32_t *bounds; /* of the first row's cell */
    size_t stride, count;
    char mark;
    void *values;
    uint8_t *valid;
    bool any_missing;
} decoder;

static decoder start(const csv_block *block, const csv_dialect *dialect, size_t column, size_t first, size_t count) {
    size_t stride = dialect->width + 1;
    return (decoder){.block = block,
                     .dialect = dialect,
                     .base = block->memory.data,
                     .bounds = (const uint32_t *)block->bounds.data + first * stride + column,
                     .stride = stride,
                     .count = count,
                     .mark = dialect->decimal ? dialect->decimal : '.'};
}

static csv_cell cell_at(const decoder *d, size_t row) {
    return barn_csv_cell(d->dialect, d->base, d->bounds + row * d->stride);
}

CSV_DECIMAL_TARGET static bool read_short(csv_cell cell, char mark, csv_value *value) {
    csv_decimal decimal;
    if (!csv_short_decimal(cell.begin, cell.end, mark, &decimal)) return false;
    bool three_places = decimal.mark == 16 - 3;
    *value = (csv_value){.kind = CSV_NUMBER,
                         .number = csv_decimal_value(decimal),
                         .mark = decimal.mark ? mark : 0,
                         .doubtful = three_places && decimal.digits >= 1000 && decimal.digits < 1000000,
                         .whole = !decimal.mark,
                         .negative = decimal.negative,
                         .magnitude = decimal.digits};
    return true;
}

static csv_value value_of(const decoder *d, csv_cell cell) {
    csv_value value;
    return csv_has_short_decimals() && read_short(cell, d->mark, &value) ? value : barn_csv_value(cell);
}

/* Like (1.5) or 1.5-, as accounts write negative numbers. */
static bool is_signed_oddly(const decoder *d, csv_cell cell) {
    if (cell.end - cell.begin < 2 || cell.end[-1] != (*cell.begin == '(' ? ')' : '-')) return false;
    return value_of(d, (csv_cell){cell.begin + (*cell.begin == '('), cell.end - 1, false}).kind == CSV_NUMBER;
}

/* Whatever follows such a start is either a number of the column, or an error when it is read. */
static bool is_plainly_float(const csv_kinds *seen) {
    return seen->sure[0] + seen->sure[1] >= ENOUGH_FRACTIONS && seen->whole < seen->kinds[CSV_NUMBER] &&
           !seen->kinds[CSV_TEXT];
}

csv_kinds barn_csv_count_kinds(const csv_block *block, const csv_dialect *dialect, size_t column) {
    csv_kinds seen = {0};
    if (!block->rows) return seen;
    decoder d = start(block, dialect, column, 0, block->rows);
    for (size_t row = 0; row < d.count && !is_plainly_float(&seen); row++) {
        csv_value value = value_of(&d, cell_at(&d, row));
        seen.kinds[value.kind]++;
        seen.signed_oddly += value.kind == CSV_TEXT && is_signed_oddly(&d, cell_at(&d, row));
        seen.grouped |= value.grouped;
        if (value.mark) {
            seen.marked[value.mark == ',']++;
            seen.sure[value.mark == ','] += !value.doubtful;
            d.mark = value.mark;
        }
        if (value.whole) {
            seen.whole++;
            seen.negative |= value.negative;
            seen.largest = MAX(seen.largest, value.magnitude);
        }
    }
    return seen;
}

static bool refuse(const decoder *d, csv_cell cell, const char *problem, const char *type, barn_error *err) {
    size_t size = cell.end - cell.begin;
    g_autofree char *shown = g_utf8_make_valid(cell.begin, MIN(size, SHOWN_BYTES));
    for (char *c = shown; *c; c++)
        if (g_ascii_iscntrl(*c)) *c = ' ';
    g_autofree char *advice =
        type ? g_strdup_printf("; --types '%s=%s' reads the column so", d->column->name, type) : g_strdup("");
    const char *or_gap = g_strcmp0(type, "text") == 0 ? ", and --missing names markers of gaps" : "";
    return barn_fail(err, BARN_ERROR_FORMAT, "line %" PRIu64 ", column %zu: '%s%s' %s%s%s",
                     barn_csv_line_at(d->block, cell.begin), d->column->index + 1, shown,
                     size > SHOWN_BYTES ? "..." : "", problem, advice, or_gap);
}

/* Checks a number's mark against the file's, and reads 1,234 as 1234 where that is known to be meant. */
static bool settle_mark(const csv_dialect *dialect, csv_value *value) {
    if (!value->mark || value->mark == dialect->decimal) return true;
    if (!dialect->decimal) return !value->doubtful || (value->mark == ',') == (dialect->separator == ';');
    if (!value->doubtful || !dialect->grouped) return false;
    value->whole = true;
    value->number = copysign((double)value->magnitude, value->number);
    return true;
}

static bool store_integer(decoder *d, size_t row, csv_cell cell, csv_value value, barn_error *err) {
    if (!value.whole && (value.number != trunc(value.number) || fabs(value.number) >= 0x1p53))
        return refuse(d, cell, "is not a 64-bit whole number", "float", err);
    uint64_t magnitude = value.whole ? value.magnitude : (uint64_t)fabs(value.number);
    uint64_t largest = UINT64_MAX;
    if (d->column->type == BARN_I64)
        largest = (uint64_t)INT64_MAX + value.negative;
    else if (value.negative)
        largest = 0;
    if (magnitude > largest) return refuse(d, cell, "is out of the column's range", "float", err);
    ((uint64_t *)d->values)[row] = value.negative ? -magnitude : magnitude;
    return true;
}

static bool store_double(decoder *d, size_t row, csv_cell cell, csv_value value, barn_error *err) {
    double size = fabs(value.number);
    if (d->column->stays_exact && value.whole && (size >= 0x1p64 || (uint64_t)size != value.magnitude))
        return refuse(d, cell, "would be rounded as a float", value.magnitude > INT64_MAX ? "uint" : "int", err);
    ((double *)d->values)[row] = value.number;
    return true;
}

static bool decode_cell(decoder *d, size_t row, barn_error *err) {
    csv_cell cell = cell_at(d, row);
    barn_type type = d->column->type;
    /* Doubles printed in full are the commonest cells to come here. */
    if (type == BARN_F64 && !d->column->stays_exact && cell.end - cell.begin > 16 &&
        barn_csv_parse_double(cell.begin, cell.end, d->mark, (double *)d->values + row))
        return true;
    csv_value value = value_of(d, cell);
    if (value.kind == CSV_MISSING) {
        d->valid[row] = 0;
        d->any_missing = true;
        value = (csv_value){.kind = CSV_NUMBER};
    }
    if (type == BARN_BOOL) {
        if (value.kind == CSV_TEXT || (value.number != 0 && value.number != 1))
            return refuse(d, cell, "is neither true nor false", value.kind == CSV_TEXT ? "text" : "float", err);
        ((uint8_t *)d->values)[row] = value.number != 0;
        return true;
    }
    if (value.kind == CSV_TEXT) return refuse(d, cell, "is not a number", "text", err);
    if (!settle_mark(d->dialect, &value))
        return refuse(d, cell,
                      value.doubtful ? "may have a decimal mark or a thousands separator; name the mark with --decimal"
                                     : "has another decimal mark than the rest of the file; see --decimal",
                      NULL, err);
    return type == BARN_F64 ? store_double(d, row, cell, value, err) : store_integer(d, row, cell, value, err);
}

/* Converts cells from `row` on, and returns the first row that is not a short decimal. */
CSV_DECIMAL_TARGET static size_t decode_short(const decoder *d, size_t row) {
    const char *base = d->base;
    const size_t stride = d->stride, count = d->count;
    const uint32_t *bounds = d->bounds + row * stride;
    /* While the mark is not known, settle_mark must see each number that has one. */
    const char mark = d->dialect->decimal;
    csv_decimal decimal;
    if (d->column->type == BARN_F64) {
        double *values = d->values;
        for (size_t run = 1; row < count && csv_short_decimal(base + bounds[0] + 1, base + bounds[1], mark, &decimal);
             run++) {
            if (!mark && decimal.mark) break;
            values[row++] = csv_decimal_value(decimal);
#ifdef __x86_64__
            /* Only a run of short cells promises four more. */
            if (run % 4 == 0 && __builtin_cpu_supports("avx2"))
                row += csv_read_fours(base, bounds + stride, stride, count - row, mark ? mark : '\n', values + row);
#endif
            bounds = d->bounds + row * stride;
        }
    } else if (d->column->type == BARN_I64) {
        int64_t *values = d->values;
        for (; row < count && csv_short_decimal(base + bounds[0] + 1, base + bounds[1], '.', &decimal);
             bounds += stride) {
            if (decimal.mark) break;
            values[row++] = decimal.negative ? -decimal.digits : decimal.digits;
        }
    }
    return row;
}

/* A marker that is a number stands for each of its spellings, such as -999.0 for -999. */
static void drop_marked(decoder *d, const char *marker) {
    csv_value marked = barn_csv_value((csv_cell){marker, marker + strlen(marker), false});
    if (marked.kind != CSV_NUMBER || d->column->type == BARN_BOOL) return;
    if (d->column->type != BARN_F64 && !marked.whole) {
        if (marked.number != trunc(marked.number) || fabs(marked.number) >= 0x1p53) return;
        marked.magnitude = (uint64_t)fabs(marked.number);
    }
    uint64_t whole = marked.negative ? -marked.magnitude : marked.magnitude;
    for (size_t row = 0; row < d->count; row++) {
        if (d->column->type == BARN_F64 ? ((double *)d->values)[row] != marked.number
                                        : ((uint64_t *)d->values)[row] != whole)
            continue;
        memset((uint64_t *)d->values + row, 0, sizeof(uint64_t));
        d->valid[row] = 0;
        d->any_missing = true;
    }
}

static bool decode_numbers(decoder *d, csv_column_memory *memory, barn_error *err) {
    if (!barn_buffer_resize(&memory->values, d->count, barn_type_size(d->column->type), err)) return false;
    d->values = memory->values.data;
    for (size_t row = 0; row < d->count; row++) {
        if (csv_has_short_decimals()) row = decode_short(d, row);
        if (row < d->count && !decode_cell(d, row, err)) return false;
    }
    for (char *const *marker = d->dialect->missing; marker && *marker; marker++) drop_marked(d, *marker);
    return true;
}

/* Copies a cell of ASCII letters and digits alone, which needs no trimming, unquoting or validating. Returns its size,
 * or 0 for any other cell. */
static size_t copy_word(const decoder *d, size_t row, char *out) {
    const uint32_t *bounds = d->bounds + row * d->stride;
    const char *begin = d->base + (bounds[0] + 1), *end = d->base + bounds[1];
    if (end <= begin || d->dialect->missing ||
        (*begin == 'N' && barn_csv_is_missing_text((csv_cell){begin, end, false})))
        return 0;
    for (const char *c = begin; c < end; c++) {
        if (!g_ascii_isalnum(*c)) return 0;
        *out++ = *c;
    }
    return end - begin;
}

static bool decode_texts(decoder *d, csv_column_memory *memory, barn_error *err) {
    size_t room = 0;
    for (const uint32_t *bounds = d->bounds; bounds < d->bounds + d->count * d->stride; bounds += d->stride)
        room += bounds[1] - bounds[0];
    if (!barn_buffer_resize(&memory->values, room, 1, err) ||
        !barn_buffer_resize(&memory->offsets, d->count + 1, sizeof(uint32_t), err))
        return false;
    uint32_t *offsets = memory->offsets.data;
    offsets[0] = 0;
    for (size_t row = 0; row < d->count; row++) {
        char *text = (char *)memory->values.data + offsets[row];
        offsets[row + 1] = offsets[row] + copy_word(d, row, text);
        if (offsets[row + 1] > offsets[row]) continue;
        csv_cell cell = cell_at(d, row);
        d->valid[row] = !barn_csv_is_missing_text(cell);
        d->any_missing |= !d->valid[row];
        size_t size = d->valid[row] ? barn_csv_unquote(d->dialect, cell, text) : 0;
        if (!g_utf8_validate_len(text, size, NULL))
            return refuse(d, cell, "is not UTF-8 text; name the file's encoding, as in --encoding cp1252", NULL, err);
        offsets[row + 1] = offsets[row] + size;
    }
    return true;
}

bool barn_csv_decode(const csv_block *block, const csv_dialect *dialect, const csv_column *column, size_t first,
                     size_t count, csv_column_memory *memory, barn_column *out, barn_error *err) {
    decoder d = start(block, dialect, column->index, first, count);
    d.column = column;
    if (!barn_buffer_resize(&memory->valid, count, 1, err)) return false;
    d.valid = memset(memory->valid.data, 1, count);
    if (!(column->type == BARN_STRING ? decode_texts : decode_numbers)(&d, memory, err)) return false;
    *out = (barn_column){.type = column->type,
                         .rows = count,
                         .text_offsets = memory->offsets.data,
                         .values = memory->values.data,
                         .valid = d.any_missing ? d.valid : NULL};
    return true;
}
