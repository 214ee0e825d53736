/* cutflow.c - see internal/cutflow.h. */
#include "result/state.h"
#include <internal/cutflow.h>
#include <internal/processes.h>

/* A file may claim any size. */
static size_t region_of(const barn_named_entry *entry) {
    size_t size = ((const barn_cut *)entry->item)->region;
    return size && size <= strlen(entry->name) && entry->name[size - 1] == '/' ? size : 0;
}

size_t barn_result_cut_region(const barn_result *result, size_t index) {
    const barn_named *cuts = &result->nominal.lists[BARN_CUTS];
    return index < cuts->count ? region_of(&cuts->entries[index]) : 0;
}

static bool encloses(const barn_named_entry *outer, const barn_named_entry *inner) {
    return region_of(outer) <= region_of(inner) && memcmp(outer->name, inner->name, region_of(outer)) == 0;
}

bool barn_result_cut_before(const barn_result *result, size_t index, size_t *previous) {
    const barn_named_entry *cuts = result->nominal.lists[BARN_CUTS].entries;
    for (*previous = index; *previous > 0;)
        if (encloses(&cuts[--*previous], &cuts[index])) return true;
    return false;
}

typedef struct {
    const char *title;
    const barn_result *of; /* NULL for the sum of the columns before it */
    bool counts;
} column;

typedef struct {
    barn_named rows;   /* barn_cut, borrowed */
    GArray *columns;   /* column */
    GPtrArray *totals; /* that the columns borrow */
    GPtrArray *cells;  /* texts, row by row, headings first */
} table;

static void keep_item(G_GNUC_UNUSED void *item) {}

static void clear_table(table *t) {
    barn_named_clear(&t->rows, keep_item);
    g_array_unref(t->columns);
    g_ptr_array_unref(t->totals);
    g_ptr_array_unref(t->cells);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(table, clear_table)

static void add_column(table *t, const char *title, const barn_result *of, bool counts) {
    g_array_append_vals(t->columns, &(column){title, of, counts}, 1);
    if (!of) return;
    size_t place = 0;
    BARN_EACH_NAMED(cut, of->nominal.lists[BARN_CUTS]) {
        if (!barn_named_find(&t->rows, cut->name)) {
            barn_named_put(&t->rows, cut->name, cut->item);
            barn_named_move_last(&t->rows, place);
        }
        place = barn_named_index(&t->rows, cut->name) + 1;
    }
}

static bool add_role(table *t, const barn_result *result, barn_role role, const barn_cutflow_options *options,
                     barn_error *err) {
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_data = role == BARN_ROLE_DATA;
    BARN_EACH_NAMED(entry, result->samples) {
        if (barn_sample_role(entry->item, entry->name) != role) continue;
        const char *group = is_data ? NULL : barn_result_group_of(entry);
        if (options->by_sample) {
            add_column(t, entry->name, entry->item, options->counts);
        } else if (g_hash_table_add(done, (void *)(group ? group : ""))) {
            barn_result *total =
                barn_result_group_total(result, group, is_data ? BARN_DATA_SAMPLES : BARN_SIMULATED_SAMPLES, err);
            if (!total) return false;
            g_ptr_array_add(t->totals, total);
            add_column(t, group ? group : "data", total, options->counts);
        }
    }
    return true;
}

static bool add_columns(table *t, const barn_result *result, const barn_cutflow_options *options, barn_error *err) {
    if (!result->samples.count) {
        add_column(t, "events", result, true);
        if (!options->counts) add_column(t, "weight", result, false);
        return true;
    }
    if (!add_role(t, result, BARN_ROLE_BACKGROUND, options, err)) return false;
    if (t->columns->len > 1) add_column(t, "total", NULL, options->counts);
    return add_role(t, result, BARN_ROLE_SIGNAL, options, err) &&
           (options->without_data || add_role(t, result, BARN_ROLE_DATA, options, err));
}

/* Two decimals, or three digits where those are more. */
static char *print_yield(double yield) {
    if (isnan(yield)) return g_strdup("-");
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    const char *format = fabs(yield) < 1 || fabs(yield) > 1e15 ? "%.3g" : "%.2f";
    if (yield == floor(yield) && fabs(yield) <= 1e15) format = "%.0f";
    return g_strdup(g_ascii_formatd(text, sizeof text, format, yield));
}

/* NaN if the column lacks that cut. */
static double yield_of(const column *own, const char *name, const char *variation) {
    barn_cut_row row;
    size_t index = barn_named_index(&own->of->nominal.lists[BARN_CUTS], name);
    if (!barn_result_cut_at(own->of, barn_result_outputs(own->of, variation) ? variation : NULL, index, &row))
        return NAN;
    return own->counts ? (double)row.events : row.weight;
}

static void add_row(table *t, const char *name, const char *variation) {
    g_ptr_array_add(t->cells, g_strdup(name));
    double sum = 0;
    for (guint k = 0; k < t->columns->len; k++) {
        const column *own = &g_array_index(t->columns, column, k);
        double yield = own->of ? yield_of(own, name, variation) : sum;
        sum += yield;
        g_ptr_array_add(t->cells, print_yield(yield + 0.0)); /* never -0 */
    }
}

static bool add_rows(table *t, const barn_cutflow_options *options, barn_error *err) {
    g_autofree char *prefix = g_strconcat(options->region ? options->region : "", options->region ? "/" : "", NULL);
    size_t first = 0, size = strlen(prefix);
    const barn_named_entry *rows = t->rows.entries;
    while (first < t->rows.count && !(region_of(&rows[first]) >= size && g_str_has_prefix(rows[first].name, prefix)))
        first++;
    if (options->region && first == t->rows.count)
        return barn_fail(err, BARN_ERROR_NOT_FOUND, "no cut is in a region '%s'", options->region);
    for (size_t i = 0; i < t->rows.count; i++) {
        bool is_within = region_of(&rows[i]) >= size && g_str_has_prefix(rows[i].name, prefix);
        if (is_within || (i < first && encloses(&rows[i], &rows[first]))) add_row(t, rows[i].name, options->variation);
    }
    return true;
}

typedef enum { TEXT, MARKDOWN, LATEX, HTML, FORMATS } table_format;

static const char *latex_spelling(char c) {
    switch (c) {
    case '\\': return "\\textbackslash{}";
    case '^': return "\\textasciicircum{}";
    case '~': return "\\textasciitilde{}";
    case '<': return "$<$";
    case '>': return "$>$";
    case '|': return "$|$";
    case '[': return "{[}"; /* these two would belong to the \\ that ends the row above */
    case '*': return "{*}";
    default: return NULL;
    }
}

static char *escape(const char *text, table_format format) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *c = valid; *c; c = g_utf8_next_char(c)) {
        gunichar character = g_utf8_get_char(c);
        if ((format == MARKDOWN && strchr("\\`*_[]<>|&~$", *c)) || (format == LATEX && strchr("#$%&_{}", *c)))
            g_string_append_c(out, '\\');
        if (format == LATEX && latex_spelling(*c))
            g_string_append(out, latex_spelling(*c));
        else
            g_string_append_unichar(out, g_unichar_iscntrl(character) ? ' ' : character);
    }
    return format == HTML ? g_markup_escape_text(out->str, -1) : g_strdup(out->str);
}

static void print_row(GString *out, char *const *cells, const long *widths, size_t count, table_format format,
                      bool is_heading) {
    static const char *const marks[FORMATS][3] = {
        {"", "  ", "\n"}, {"| ", " | ", " |\n"}, {"", " & ", " \\\\\n"}, {"<tr>", "", "</tr>\n"}};
    const char *tag = is_heading ? "th" : "td";
    for (size_t k = 0; k < count; k++) {
        int padding = (int)(widths[k] - g_utf8_strlen(cells[k], -1));
        g_string_append(out, marks[format][k > 0]);
        if (format == HTML)
            g_string_append_printf(out, "<%s>%s</%s>", tag, cells[k], tag);
        else
            g_string_append_printf(out, "%*s%s%*s", k ? padding : 0, "", cells[k], k ? 0 : padding, "");
    }
    g_string_append(out, marks[format][2]);
}

static char *print_table(const table *t, table_format format) {
    size_t count = t->columns->len + 1;
    char **cells = (char **)t->cells->pdata;
    g_autofree long *widths = g_new0(long, count);
    for (size_t i = 0; i < t->cells->len; i++) {
        g_autofree char *plain = cells[i];
        cells[i] = escape(plain, format);
        widths[i % count] = MAX(widths[i % count], g_utf8_strlen(cells[i], -1));
    }
    GString *out = g_string_new(format == HTML ? "<table>\n" : NULL);
    g_autofree char *numbers = g_strnfill(count - 1, 'r');
    if (format == LATEX) g_string_append_printf(out, "\\begin{tabular}{l%s}\n\\hline\n", numbers);
    print_row(out, cells, widths, count, format, true);
    if (format == LATEX) g_string_append(out, "\\hline\n");
    for (size_t k = 0; format == MARKDOWN && k < count; k++) {
        g_autofree char *dashes = g_strnfill((size_t)widths[k] + 1, '-');
        g_string_append_printf(out, "|%s%c%s", dashes, k ? ':' : '-', k + 1 == count ? "|\n" : "");
    }
    for (size_t i = count; i < t->cells->len; i += count) print_row(out, cells + i, widths, count, format, false);
    if (format == LATEX) g_string_append(out, "\\hline\n\\end{tabular}\n");
    if (format == HTML) g_string_append(out, "</table>\n");
    return g_string_free(out, FALSE);
}

static bool check_variation(const table *t, const char *variation, barn_error *err) {
    for (guint k = 0; variation && k < t->columns->len; k++) {
        const barn_result *of = g_array_index(t->columns, column, k).of;
        if (of && barn_result_outputs(of, variation)) return true;
    }
    return !variation || barn_fail(err, BARN_ERROR_NOT_FOUND, "no variation '%s'", variation);
}

char *barn_result_cutflow_table(const barn_result *result, const barn_cutflow_options *options, barn_error *err) {
    static const char *const formats[FORMATS] = {"text", "markdown", "latex", "html"};
    table_format format = TEXT;
    while (options->format && format < FORMATS && !g_str_equal(options->format, formats[format])) format++;
    if (format == FORMATS) {
        barn_fail(err, BARN_ERROR_USAGE, "the format is text, markdown, latex or html, not '%s'", options->format);
        return NULL;
    }
    g_auto(table) t = {.columns = g_array_new(false, false, sizeof(column)),
                       .totals = g_ptr_array_new_with_free_func((GDestroyNotify)barn_result_free),
                       .cells = g_ptr_array_new_with_free_func(g_free)};
    if (!add_columns(&t, result, options, err) || !check_variation(&t, options->variation, err)) return NULL;
    g_ptr_array_add(t.cells, g_strdup("cut"));
    for (guint k = 0; k < t.columns->len; k++)
        g_ptr_array_add(t.cells, g_strdup(g_array_index(t.columns, column, k).title));
    return add_rows(&t, options, err) ? print_table(&t, format) : NULL;
}
