/* record.c - splits text into records and cells, a byte at a time. This is the grammar; index.c only speeds it up. */
#include "format/csv/dialect.h"

static bool is_padding(const csv_dialect *dialect, char c) {
    return c == ' ' || (c == '\t' && dialect->separator != '\t');
}

static bool ends_cell(const csv_dialect *dialect, char c) {
    return c == dialect->separator || csv_is_line_end(c) || (c == '\t' && dialect->separator == ' ');
}

/* Spreadsheets translate these values. All but the German #NV are capitals that end in ! or ?. */
static bool is_translated_error(const csv_dialect *dialect, const char *text, const char *end) {
    if (dialect->separator == ' ' || *text != '#') return false;
    const char *after = text + 1;
    while (after < end && (g_ascii_isupper(*after) || (uint8_t)*after >= 0x80 || *after == '/' || *after == '0'))
        after++;
    bool german = after - text == 3 && memcmp(text, "#NV", 3) == 0;
    if (!german && (after == text + 1 || after == end || !(*after == '!' || *after == '?'))) return false;
    after += !german;
    return after < end && *after == dialect->separator;
}

static bool is_comment(const csv_dialect *dialect, const char *text, const char *end) {
    while (is_padding(dialect, *text)) text++;
    if (!dialect->comment || *text != dialect->comment) return false;
    /* A row that begins with a spreadsheet's error value must not vanish. */
    static const char *const errors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++) {
        size_t size = strlen(errors[i]);
        if ((size_t)(end - text) >= size && memcmp(text, errors[i], size) == 0) return false;
    }
    return !is_translated_error(dialect, text, end);
}

/* From within a quoted cell to just past its closing quote; NULL if there is none. */
static const char *close_quote(char quote, const char *text, const char *end) {
    while ((text = memchr(text, quote, end - text))) {
        if (text[1] != quote) return text + 1;
        text += 2;
    }
    return NULL;
}

static csv_record split_cells(const csv_dialect *dialect, const char *text, bool in_quotes, const char *end,
                              const char *base, uint32_t *bounds, size_t capacity) {
    csv_record record = {0};
    if (capacity) bounds[0] = text - 1 - base;
    for (;; in_quotes = false) {
        while (!in_quotes && is_padding(dialect, *text)) text++;
        if (!in_quotes && dialect->separator == ' ' && csv_is_line_end(*text)) break;
        const char *first = text;
        if (in_quotes || (dialect->quote && *text == dialect->quote)) {
            text = close_quote(dialect->quote, in_quotes ? text : text + 1, end);
            if (!text) return record;
            while (!ends_cell(dialect, *text) && is_padding(dialect, *text)) text++;
            if (!ends_cell(dialect, *text) && !record.stray) record.stray = text;
        }
        while (!ends_cell(dialect, *text)) text++;
        if (++record.cells < capacity) bounds[record.cells] = text - base;
        if (text > first) record.filled = record.cells;
        if (csv_is_line_end(*text)) break;
        text++;
    }
    record.next = text + 1;
    return record;
}

csv_record barn_csv_split(const csv_dialect *dialect, const char *text, const char *end, const char *base,
                          uint32_t *bounds, size_t capacity) {
    if (!is_comment(dialect, text, end)) return split_cells(dialect, text, false, end, base, bounds, capacity);
    while (!csv_is_line_end(*text)) text++;
    return (csv_record){.next = text + 1};
}

const char *barn_csv_skip_to(const csv_dialect *dialect, const char *text, bool in_quotes, const char *target,
                             const char *end) {
    if (in_quotes) text = split_cells(dialect, text, true, end, NULL, NULL, 0).next;
    while (text && text < target) {
        /* Each line before the next quote is a record, and needs no look. */
        const char *line = dialect->quote ? memchr(text, dialect->quote, target - text) : NULL;
        if (!line) line = target - 1;
        while (line > text && !csv_is_line_end(line[-1])) line--;
        text = barn_csv_split(dialect, line, end, NULL, NULL, 0).next;
    }
    return text && text <= end ? text : NULL;
}

csv_cell barn_csv_cell(const csv_dialect *dialect, const char *base, const uint32_t bounds[2]) {
    csv_cell cell = {base + (bounds[0] + 1), base + bounds[1], false};
    while (cell.begin < cell.end && csv_is_blank(*cell.begin)) cell.begin++;
    while (cell.begin < cell.end && csv_is_blank(cell.end[-1])) cell.end--;
    if (dialect->quote && cell.end - cell.begin >= 2 && *cell.begin == dialect->quote && cell.end[-1] == *cell.begin)
        cell = (csv_cell){cell.begin + 1, cell.end - 1, true};
    size_t size = cell.end - cell.begin;
    for (char *const *marker = dialect->missing; marker && *marker; marker++)
        if (strlen(*marker) == size && memcmp(*marker, cell.begin, size) == 0)
            return (csv_cell){cell.begin, cell.begin, false};
    return cell;
}

/* A spreadsheet runs a cell that begins so, even if it is quoted, and some trim blanks first. Apostrophes are looked
 * past, so that a text's own is not taken for a guard when it is read again. */
bool barn_csv_needs_guard(const char *text, size_t size) {
    size_t i = 0;
    while (i < size && text[i] == '\'') i++;
    while (i < size && text[i] == ' ') i++;
    return i < size && text[i] && strchr("=+-@\t\r\n", text[i]);
}

size_t barn_csv_unquote(const csv_dialect *dialect, csv_cell cell, char *out) {
    bool guarded = cell.begin < cell.end && *cell.begin == '\'' && dialect->quote != '\'';
    if (guarded && barn_csv_needs_guard(cell.begin, cell.end - cell.begin)) cell.begin++;
    size_t size = 0;
    for (const char *c = cell.begin; c < cell.end; c++) {
        out[size++] = *c;
        if (cell.quoted && *c == dialect->quote) c++;
    }
    return size;
}
