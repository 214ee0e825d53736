/* value.c - what a cell holds: nothing, a number in any common spelling, true or false, or else text. */
#include "format/csv/dialect.h"

enum { LONGEST_RESPELT = 127 };

static bool spells(csv_cell cell, const char *word) {
    size_t size = strlen(word);
    return (size_t)(cell.end - cell.begin) == size && g_ascii_strncasecmp(cell.begin, word, size) == 0;
}

static bool take(csv_cell *cell, const char *prefix) {
    size_t size = strlen(prefix);
    if ((size_t)(cell->end - cell->begin) < size || memcmp(cell->begin, prefix, size) != 0) return false;
    cell->begin += size;
    return true;
}

bool barn_csv_is_missing_text(csv_cell cell) {
    /* Letter case counts here: Na is sodium. */
    return !cell.quoted && (cell.begin == cell.end || (take(&cell, "NA") && cell.begin == cell.end));
}

static bool is_missing(csv_cell cell) {
    if (spells(cell, "NA")) return memcmp(cell.begin, "Na", 2) != 0;
    static const char *const words[] = {"", "N/A", "#N/A", "<NA>", "null", "None"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (spells(cell, words[i])) return true;
    return false;
}

/* Adds the digits at the start of the cell to value->magnitude, and returns how many there were. */
static size_t take_digits(csv_cell *cell, csv_value *value) {
    const char *first = cell->begin;
    for (; cell->begin < cell->end && g_ascii_isdigit(*cell->begin); cell->begin++)
        if (__builtin_mul_overflow(value->magnitude, 10, &value->magnitude) ||
            __builtin_add_overflow(value->magnitude, *cell->begin - '0', &value->magnitude))
            value->whole = false;
    return cell->begin - first;
}

/* Takes groups of three digits that one same character leads, and returns that character, or 0 if there are none. */
static char take_groups(csv_cell *cell, csv_value *value, size_t *count) {
    static const char *const leads[] = {",", ".", " ", "'", "\u00a0", "\u202f"};
    for (size_t i = 0; i < G_N_ELEMENTS(leads); i++) {
        csv_cell rest = *cell;
        csv_value longer = *value;
        while (take(&rest, leads[i]) && take_digits(&rest, &longer) == 3) {
            *cell = rest;
            *value = longer;
            ++*count;
        }
        if (*count) return leads[i][0];
    }
    return 0;
}

/* Parses `digits`, of which only the digits count, and then `tail`, whose exponent may be Fortran's. */
static bool parse_respelt(csv_cell digits, csv_cell tail, char mark, double *number) {
    char text[LONGEST_RESPELT];
    size_t size = 0;
    if (tail.end - digits.begin > LONGEST_RESPELT) return false;
    for (const char *c = digits.begin; c < digits.end; c++)
        if (g_ascii_isdigit(*c)) text[size++] = *c;
    bool has_fraction = tail.begin < tail.end && *tail.begin == mark;
    for (const char *c = tail.begin; c < tail.end; c++) text[size++] = has_fraction && (*c | 32) == 'd' ? 'e' : *c;
    return barn_csv_parse_double(text, text + size, mark, number);
}

static char mark_at(csv_cell rest) {
    return rest.begin < rest.end && (*rest.begin == '.' || *rest.begin == ',') ? *rest.begin : 0;
}

static bool parse_magnitude(csv_cell cell, csv_value *value) {
    csv_cell rest = cell;
    size_t leading = take_digits(&rest, value), groups = 0;
    value->mark = mark_at(rest);
    if (rest.begin == rest.end) return barn_csv_parse_double(cell.begin, cell.end, '.', &value->number);

    csv_cell tail = rest;
    bool may_group = leading >= 1 && leading <= 3 && *cell.begin != '0' && rest.end - rest.begin >= 4;
    char lead = may_group ? take_groups(&tail, value, &groups) : 0;
    bool ends = tail.begin == tail.end;
    if (groups && (ends || mark_at(tail)) && !(groups == 1 && ends && value->mark)) {
        if (mark_at(tail) == lead) return false;
        value->grouped = true;
        value->whole &= ends;
        if (!ends)
            value->mark = mark_at(tail);
        else if (lead == ',')
            value->mark = '.';
        else if (lead == '.')
            value->mark = ',';
        else
            value->mark = 0;
        return parse_respelt((csv_cell){cell.begin, tail.begin, false}, tail, value->mark, &value->number);
    }
    value->doubtful = groups == 1 && ends;
    value->whole = false;
    char mark = value->mark ? value->mark : '.';
    return barn_csv_parse_double(cell.begin, cell.end, mark, &value->number) ||
           parse_respelt((csv_cell){cell.begin, rest.begin, false}, rest, mark, &value->number);
}

csv_value barn_csv_value(csv_cell cell) {
    while (cell.begin < cell.end && csv_is_blank(*cell.begin)) cell.begin++;
    while (cell.begin < cell.end && csv_is_blank(cell.end[-1])) cell.end--;
    csv_cell digits = cell;
    csv_value value = {.kind = CSV_NUMBER, .whole = true};
    value.negative = take(&digits, "-") || take(&digits, "\u2212");
    if (!value.negative) take(&digits, "+");
    if (digits.begin < digits.end && *digits.begin != '-' && parse_magnitude(digits, &value)) {
        if (value.negative) value.number = -value.number;
        return value;
    }
    if (spells(cell, "true")) return (csv_value){.kind = CSV_BOOL, .number = 1};
    if (spells(cell, "false")) return (csv_value){.kind = CSV_BOOL};
    return (csv_value){.kind = is_missing(cell) ? CSV_MISSING : CSV_TEXT};
}
