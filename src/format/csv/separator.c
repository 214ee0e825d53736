/* separator.c - chooses the separator under which a file's first records look most like a table. */
#include "format/csv/layout.h"

/* Enough records to see past a long title, and no more numbers than it takes to be sure. */
enum { MOST_LINES = 1000, FEWEST_LINES = 40, ENOUGH_VALUES = 2000 };

static GArray *read_lines(const csv_block *sample, const char *text, const csv_dialect *dialect, uint32_t *bounds) {
    GArray *lines = g_array_new(false, false, sizeof(csv_line));
    const char *end = sample->text + sample->size, *base = sample->memory.data;
    for (size_t values = 0; text < end && lines->len < (values < ENOUGH_VALUES ? MOST_LINES : FEWEST_LINES);) {
        csv_line line = {.text = text, .record = barn_csv_split(dialect, text, end, base, bounds, CSV_MAX_COLUMNS + 1)};
        text = line.record.next;
        if (!text || (text > end && !sample->final)) break;
        for (size_t i = 0; i < MIN(line.record.filled, CSV_MAX_COLUMNS); i++) {
            csv_kind kind = barn_csv_value(barn_csv_cell(dialect, base, bounds + i)).kind;
            line.values += kind == CSV_NUMBER || kind == CSV_BOOL;
            line.texts += kind == CSV_TEXT;
        }
        values += line.values;
        if (line.record.filled) g_array_append_val(lines, line);
    }
    return lines;
}

/* A line with a value in it is likelier to be a row than one of a title. */
static size_t weight_of(const csv_line *line) { return line->values ? 3 : 2; }

/* The commonest number of cells. Of several, the first, so that a ragged row is blamed and not the header. */
static size_t commonest_cells(const csv_line *lines, size_t count) {
    size_t best = 1, best_weight = 0;
    for (size_t i = 0; i < count; i++) {
        if (lines[i].record.cells == best && best_weight) continue;
        size_t weight = 0;
        for (size_t k = i; k < count; k++)
            if (lines[k].record.cells == lines[i].record.cells) weight += weight_of(&lines[k]);
        if (weight > best_weight) {
            best = lines[i].record.cells;
            best_weight = weight;
        }
    }
    return best;
}

static void set_width(csv_dialect *dialect, const csv_line *lines, size_t count) {
    size_t cells = commonest_cells(lines, count);
    dialect->width = 1;
    for (size_t i = 0; i < count; i++)
        if (lines[i].record.cells == cells) dialect->width = MAX(dialect->width, lines[i].record.filled);
    dialect->padded = dialect->width < cells;
}

/* More than 0 if the lines make a table of several cells a row: the more lines fit it, and the more of its cells are
 * values, the more. */
static double score(const csv_dialect *dialect, const csv_line *lines, size_t count) {
    size_t weight = 0, fitting_weight = 0, values = 0, texts = 0;
    bool has_header = false;
    for (size_t i = 0; i < count; i++) {
        const csv_record *record = &lines[i].record;
        weight += weight_of(&lines[i]);
        if (record->cells < 2 || record->cells < dialect->width || record->filled > dialect->width || record->stray)
            continue;
        fitting_weight += weight_of(&lines[i]);
        if (!values && lines[i].values) {
            has_header = texts > 0;
            texts = 0;
        }
        values += lines[i].values;
        texts += lines[i].texts;
    }
    if (dialect->width == 1 && !dialect->padded) return 0;
    if (fitting_weight * 2 <= weight && !(has_header && values >= texts)) return 0;
    bool spaces = dialect->separator == ' ';
    /* Names and labels have spaces in them, so spaces must make the better case. */
    if (spaces && !values && (fitting_weight < weight || count == 1)) return 0;
    return (double)fitting_weight / weight + (values ? (double)values / (values + texts) : 0) + (has_header ? 0.5 : 0) -
           (spaces ? 0.25 : 0);
}

GArray *barn_csv_guess_separator(const csv_block *sample, const char *text, const csv_options *options,
                                 csv_dialect *dialect, uint32_t *bounds) {
    size_t size = sample->text + sample->size - text;
    if (!dialect->separator) {
        /* Where commas are decimal marks, they can part cells only if numbers are quoted. */
        bool commas = options->decimal != ',' || (options->quote && memchr(text, options->quote, size));
        dialect->separator = commas ? ',' : ';'; /* for a single column */
        double best = 0;
        for (const char *separator = commas ? "\t;|, " : "\t;| "; *separator; separator++) {
            if (*separator != ' ' && !memchr(text, *separator, size)) continue;
            csv_dialect trial = *dialect;
            trial.separator = *separator;
            g_autoptr(GArray) lines = read_lines(sample, text, &trial, bounds);
            set_width(&trial, (csv_line *)lines->data, lines->len);
            double merit = score(&trial, (csv_line *)lines->data, lines->len);
            /* A tab or a semicolon that no table needs is more likely a ragged row's than part of a single column. */
            if (merit == 0 && trial.width > 1 && *separator != ' ') merit = 0.01;
            if (merit > best) {
                best = merit;
                dialect->separator = *separator;
            }
        }
    }
    GArray *lines = read_lines(sample, text, dialect, bounds);
    set_width(dialect, (csv_line *)lines->data, lines->len);
    return lines;
}
