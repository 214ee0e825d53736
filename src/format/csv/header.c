/* header.c - tells a table's header from the title above it and the rows below it, and names the columns. */
#include "format/csv/layout.h"

typedef struct {
    const csv_block *sample;
    csv_dialect *dialect;
    const csv_line *lines;
    size_t count;
    uint32_t *bounds; /* room for one record */
} finder;

static uint64_t number_of(const finder *f, const csv_line *line) { return barn_csv_line_at(f->sample, line->text); }

static bool fits(const finder *f, csv_record record) {
    return record.next && record.filled <= f->dialect->width && record.cells >= f->dialect->width;
}

/* Makes the record at `text` the one that cell_of reads. */
static csv_record load(const finder *f, const char *text, const char *end) {
    return barn_csv_split(f->dialect, text, end ? end : f->sample->text + f->sample->size, f->sample->memory.data,
                          f->bounds, f->dialect->width + 1);
}

static csv_cell cell_of(const finder *f, size_t column) {
    return barn_csv_cell(f->dialect, f->sample->memory.data, f->bounds + column);
}

/* Which columns hold mostly numbers or truth values. The caller frees the array. */
static bool *find_value_columns(const finder *f) {
    size_t width = f->dialect->width;
    g_autofree uint16_t *values = g_new0(uint16_t, width), *texts = g_new0(uint16_t, width);
    for (size_t i = 0; i < f->count; i++) {
        if (!f->lines[i].values || !fits(f, load(f, f->lines[i].text, NULL))) continue;
        for (size_t column = 0; column < width; column++) {
            csv_kind kind = barn_csv_value(cell_of(f, column)).kind;
            if (kind != CSV_MISSING) (kind == CSV_TEXT ? texts : values)[column]++;
        }
    }
    bool *holds_values = g_new(bool, width);
    for (size_t column = 0; column < width; column++) holds_values[column] = values[column] >= MAX(texts[column], 1);
    return holds_values;
}

/* The first line with values, and nothing but values, where the rows have them; or `count`. */
static size_t find_first_row(const finder *f) {
    g_autofree bool *holds_values = find_value_columns(f);
    for (size_t i = 0; i < f->count; i++) {
        bool is_row = f->lines[i].values && fits(f, load(f, f->lines[i].text, NULL));
        for (size_t column = 0; is_row && column < f->dialect->width; column++)
            is_row = !holds_values[column] || barn_csv_value(cell_of(f, column)).kind != CSV_TEXT;
        if (is_row) return i;
    }
    return f->count;
}

/* A spreadsheet pads a title with separators to the table's width, so a header needs more than a first cell. */
static bool may_be_header(const finder *f, const csv_line *line) {
    return fits(f, line->record) && !line->values && line->texts && (line->record.filled > 1 || f->dialect->width == 1);
}

/* Whether the line counts 0, 1, 2 and so on, as the header of an unnamed pandas frame does, above unlike rows. */
static bool numbers_the_columns(const finder *f) {
    size_t width = f->dialect->width;
    if (width < 2 || f->count < 2) return false;
    load(f, f->lines[0].text, NULL);
    csv_cell corner = cell_of(f, 0);
    size_t first = corner.begin == corner.end;
    for (size_t column = first; column < width; column++) {
        csv_value value = barn_csv_value(cell_of(f, column));
        if (!value.whole || value.number != (double)(column - first)) return false;
    }
    if (!fits(f, load(f, f->lines[1].text, NULL))) return false;
    return !barn_csv_value(cell_of(f, width - 1)).whole && (first || !barn_csv_value(cell_of(f, 0)).whole);
}

static bool fail_unlike(const finder *f, const csv_line *above, const csv_line *row, barn_error *err) {
    if (fits(f, above->record) && above->values)
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "line %" PRIu64 " mixes numbers and text where the rows have numbers, so it may be the header "
                         "or a bad row; say which with --header yes or --header no",
                         number_of(f, above));
    bool one_column = above->record.cells == 1 && f->dialect->width == 2 && f->dialect->separator == ',';
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "line %" PRIu64 ", column %zu: the row has %zu cell%s, but line %" PRIu64 " above it has %zu; if "
                     "that is a title and no header, say so with --skip-lines %" PRIu64 "%s",
                     number_of(f, row), MIN(above->record.filled, row->record.cells) + 1, row->record.cells,
                     row->record.cells == 1 ? "" : "s", number_of(f, above), above->record.filled,
                     number_of(f, row) - 1, one_column ? "; if the commas are decimal marks, with --decimal ," : "");
}

/* Among lines of text alone, the first that fits is the header. */
static bool guess_text_header(const finder *f, const csv_line **header, barn_error *err) {
    size_t i = 0;
    while (i < f->count && !may_be_header(f, &f->lines[i])) i++;
    *header = &f->lines[i < f->count ? i : 0];
    if (*header == f->lines || f->lines[i - 1].record.filled == 1) return true;
    return fail_unlike(f, &f->lines[i - 1], *header, err);
}

static bool adjoins(const finder *f, const csv_line *above, const csv_line *below) {
    return number_of(f, below) == number_of(f, above) + 1;
}

/* Leaves *header NULL if the table has none. */
static bool guess_header(const finder *f, const csv_line **header, barn_error *err) {
    size_t first_row = find_first_row(f);
    if (first_row == f->count) return guess_text_header(f, header, err);
    const csv_line *rival = NULL;
    for (const csv_line *line = f->lines; line < f->lines + first_row; line++) {
        if (!may_be_header(f, line) || (*header && line->texts < (*header)->texts)) continue;
        rival = *header && line->texts == (*header)->texts && adjoins(f, line - 1, line) ? *header : NULL;
        *header = line;
    }
    if (rival)
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "line %" PRIu64 " or line %" PRIu64 " may be the header; --skip-lines %" PRIu64 " chooses the "
                         "second, and with --skip-lines %" PRIu64 " --names A,B,... neither is read",
                         number_of(f, rival), number_of(f, *header), number_of(f, *header) - 1, number_of(f, *header));
    if (*header) return true;
    if (first_row > 0) return fail_unlike(f, &f->lines[first_row - 1], &f->lines[first_row], err);
    if (!numbers_the_columns(f)) return true;
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "line %" PRIu64 " may be a header that numbers the columns, or a row; say which with --header yes "
                     "or --header no",
                     number_of(f, f->lines));
}

/* NumPy writes the header as a comment. Loads the comment just above the rows if it has a name for each column. */
static bool load_commented_header(const finder *f, const char *top) {
    const char *end = f->lines[0].text;
    while (end > top && csv_is_line_end(end[-1])) end--;
    const char *text = end;
    while (text > top && !csv_is_line_end(text[-1])) text--;
    if (text == end || *text != f->dialect->comment) return false;
    if (!fits(f, load(f, text + 1, end))) return false;
    for (size_t column = 0; column < f->dialect->width; column++) {
        csv_cell cell = cell_of(f, column);
        if (barn_csv_value(cell).kind != CSV_TEXT && (column || cell.begin < cell.end)) return false;
    }
    csv_cell only = cell_of(f, 0);
    return f->dialect->width > 1 || !memchr(only.begin, ' ', only.end - only.begin);
}

static const char *read_name(const finder *f, size_t column, barn_arena *arena) {
    csv_cell cell = cell_of(f, column);
    g_autofree char *text = g_malloc(cell.end - cell.begin + 1);
    g_autofree char *name = g_utf8_make_valid(text, barn_csv_unquote(f->dialect, cell, text));
    for (char *c = name; *c; c++)
        if (g_ascii_iscntrl(*c)) *c = ' ';
    return barn_arena_printf(arena, "%s", g_strstrip(name));
}

static bool name_columns(csv_layout *layout, const finder *f, bool loaded, char **names, barn_error *err) {
    size_t width = layout->dialect.width;
    if (names && g_strv_length(names) != width)
        return barn_fail(err, BARN_ERROR_USAGE, "--names gives %u names, but the table has %zu columns",
                         g_strv_length(names), width);
    layout->columns = barn_arena_new(&layout->arena, csv_column, width);
    for (size_t i = 0; i < width; i++) {
        const char *name = "";
        if (names)
            name = g_strstrip(barn_arena_printf(&layout->arena, "%s", names[i]));
        else if (loaded)
            name = read_name(f, i, &layout->arena);
        layout->columns[i] =
            (csv_column){.name = *name ? name : barn_arena_printf(&layout->arena, "c%zu", i + 1), .index = i};
    }
    return true;
}

/* Passes a byte order mark, the lines to skip, and the line "sep=;" that Excel knows. */
static const char *skip_top(const csv_block *sample, const csv_options *options, csv_dialect *dialect) {
    const char *text = sample->text, *end = text + sample->size;
    if (g_str_has_prefix(text, "\xef\xbb\xbf")) text += 3;
    for (uint64_t line = 0; line < options->skip_lines && text < end; line++) {
        while (!csv_is_line_end(*text)) text++;
        text += text[0] == '\r' && text[1] == '\n' ? 2 : 1;
    }
    if (end - text > 5 && !g_ascii_strncasecmp(text, "sep=", 4) && text[4] && strchr(",;|:\t", text[4]) &&
        csv_is_line_end(text[5])) {
        if (!dialect->separator) dialect->separator = text[4];
        text += 6;
    }
    return MIN(text, end);
}

/* Once the user has said where the table begins, its first line is a header or a row. */
static bool choose_header(const finder *f, const csv_options *options, const csv_line **header, barn_error *err) {
    const csv_line *first = f->lines;
    bool given = options->header != CSV_HEADER_GUESS;
    if (!given && (!options->skip_given || first->values)) return guess_header(f, header, err);
    if (given ? options->header == CSV_HEADER_NO : options->names != NULL) return true;
    *header = first;
    if (!fits(f, first->record)) {
        f->dialect->width = first->record.filled;
        f->dialect->padded = first->record.cells > first->record.filled;
    }
    return true;
}

bool barn_csv_find_header(csv_layout *layout, const csv_block *sample, const csv_options *options, barn_error *err) {
    csv_dialect *dialect = &layout->dialect;
    *dialect = (csv_dialect){.separator = options->separator,
                             .quote = options->quote,
                             .comment = options->comment,
                             .empty_rows = options->empty_rows,
                             .missing = options->missing};
    const char *top = skip_top(sample, options, dialect);
    g_auto(barn_buffer) bounds = {0};
    if (!barn_buffer_resize(&bounds, CSV_MAX_COLUMNS + 1, sizeof(uint32_t), err)) return false;
    g_autoptr(GArray) lines = barn_csv_guess_separator(sample, top, options, dialect, bounds.data);
    if (!lines->len)
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "it holds no table: every line is blank, a comment or in an open quote");
    const csv_line *first = (csv_line *)lines->data, *header = NULL;
    if (MAX(dialect->width, first->record.filled) > CSV_MAX_COLUMNS)
        return barn_fail(err, BARN_ERROR_LIMIT, "it has more than %d columns", CSV_MAX_COLUMNS);

    finder f = {.sample = sample, .dialect = dialect, .lines = first, .count = lines->len, .bounds = bounds.data};
    if (!choose_header(&f, options, &header, err)) return false;
    if (header && !fits(&f, load(&f, header->text, NULL))) return fail_unlike(&f, header, header + (f.count > 1), err);
    layout->first_row = MIN((size_t)((header ? header->record.next : first->text) - sample->text), sample->size);
    bool loaded = header || (options->header == CSV_HEADER_GUESS && load_commented_header(&f, top));
    return name_columns(layout, &f, loaded, options->names, err);
}
