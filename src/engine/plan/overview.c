/* overview.c - a plan on a few screens. Lists are cut short, and steps are added up by their line in the text. */
#include "engine/plan/overview.h"

enum { WIDTH = 100, LIST_LINES = 12, SHOWN_LINES = 30, SHOWN_CHARACTERS = 72 };

/* Nothing for an empty list. */
static void append_list(GString *out, const char *title, const GPtrArray *names) {
    if (names->len == 0) return;
    g_string_append_printf(out, "%s (%u):\n ", title, names->len);
    size_t column = 1, lines = 1;
    for (guint i = 0; i < names->len; i++) {
        size_t size = (size_t)g_utf8_strlen(names->pdata[i], -1) + 2;
        if (column > 1 && column + size > WIDTH) {
            g_string_append(out, "\n ");
            column = 1;
            if (++lines > LIST_LINES) {
                g_string_append_printf(out, " and %u more", names->len - i);
                break;
            }
        }
        g_string_append_printf(out, " %s%s", (char *)names->pdata[i], i + 1 < names->len ? "," : "");
        column += size;
    }
    g_string_append_c(out, '\n');
}

static void append_columns(GString *out, const barn_plan *plan) {
    static const char *const titles[] = {"Columns", "Columns for selected events",
                                         "Columns of which only lengths count"};
    for (size_t kind = 0; kind < G_N_ELEMENTS(titles); kind++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint i = 0; i < plan->reads->len; i++) {
            const column_read *read = &g_array_index(plan->reads, column_read, i);
            size_t own = read->values_needed ? read->needed_in->parent != NULL : 2;
            if (own == kind) g_ptr_array_add(names, (void *)read->name);
        }
        append_list(out, titles[kind], names);
    }
    if (plan->notes->len) g_string_append(out, "Four-vectors:\n");
    for (guint i = 0; i < plan->notes->len; i++) g_string_append_printf(out, "  %s\n", (char *)plan->notes->pdata[i]);
}

static void append_outputs(GString *out, const barn_plan *plan) {
    static const char *const titles[] = {"Histograms", "Cuts", "Summaries"};
    for (size_t kind = 0; kind < G_N_ELEMENTS(titles); kind++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint i = 0; i < plan->outputs->len; i++) {
            const output *o = plan->outputs->pdata[i];
            if (!o->variation && o->kind == kind) g_ptr_array_add(names, (void *)o->name);
        }
        append_list(out, titles[kind], names);
    }
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (size_t i = 0; i < plan->rows.empty.schema.count; i++)
        g_ptr_array_add(kept, (void *)plan->rows.empty.schema.fields[i].name);
    append_list(out, "Kept columns", kept);
    append_list(out, "Variations", plan->variations);
}

typedef struct {
    const site_file *file;
    const char *start; /* in the file's text */
    size_t steps;
    double cost;
} source_line;

static double step_cost(const barn_plan *plan, const plan_step *s) {
    enum { FUSED_COST = 3 };
    if (s->op > OP_ROWS) return 0; /* the scheduler's steps borrow their node from another */
    node plain = *s->node;
    bool fused = plain.op >= OP_ADD_SQUARE && plain.op < OP_SELECT;
    if (fused) plain.op = OP_FADD;
    return node_cost(&plain, plan->graph.root) * (fused ? FUSED_COST : 1);
}

static source_line *line_at(site where, GHashTable *known, GPtrArray *lines) {
    const char *place = where.file->text + where.begin, *start = place;
    source_line *line = g_hash_table_lookup(known, place);
    if (line) return line;
    while (start > where.file->text && start[-1] != '\n') start--;
    if (!(line = g_hash_table_lookup(known, start))) {
        g_ptr_array_add(lines, line = g_memdup2(&(source_line){.file = where.file, .start = start}, sizeof *line));
        g_hash_table_insert(known, (void *)start, line);
    }
    g_hash_table_insert(known, (void *)place, line);
    return line;
}

static gint dearest_first(gconstpointer lhs, gconstpointer rhs) {
    const source_line *a = *(source_line *const *)lhs, *b = *(source_line *const *)rhs;
    return (a->cost < b->cost) - (a->cost > b->cost);
}

static gint in_text_order(gconstpointer lhs, gconstpointer rhs) {
    const source_line *a = *(source_line *const *)lhs, *b = *(source_line *const *)rhs;
    if (a->file != b->file && g_strcmp0(a->file->name, b->file->name)) return g_strcmp0(a->file->name, b->file->name);
    return (a->start - a->file->text > b->start - b->file->text) -
           (a->start - a->file->text < b->start - b->file->text);
}

static void append_line(GString *out, const source_line *line, double total) {
    g_autofree char *text = g_strstrip(g_strndup(line->start, strcspn(line->start, "\n")));
    bool is_long = g_utf8_strlen(text, -1) > SHOWN_CHARACTERS;
    if (is_long) *g_utf8_offset_to_pointer(text, SHOWN_CHARACTERS - 3) = '\0';
    unsigned number = site_line((site){line->file, (uint32_t)(line->start - line->file->text), 0});
    g_string_append_printf(out, "  %5.1f%% %7zu %5u  %s%s\n", 100 * line->cost / total, line->steps, number, text,
                           is_long ? "..." : "");
}

static void append_lines(GString *out, const barn_plan *plan) {
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL); /* by places in the texts */
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    source_line rest = {0};
    for (guint i = 0; i < plan->steps->len; i++) {
        const plan_step *s = &g_array_index(plan->steps, plan_step, i);
        if (s->op == OP_RESET || s->op == OP_PATTERN) continue;
        double cost = step_cost(plan, s);
        rest.steps++;
        rest.cost += cost;
        if (!s->node->site.file) continue;
        source_line *line = line_at(s->node->site, known, lines);
        line->steps++;
        line->cost += cost;
    }
    double total = MAX(rest.cost, 1);
    g_string_append_printf(out, "Steps (%zu, %s), with each line's estimated share of the computing:\n", rest.steps,
                           plan->graph.kernels->name);
    g_ptr_array_sort(lines, dearest_first);
    g_ptr_array_set_size(lines, (gint)MIN(lines->len, SHOWN_LINES));
    g_ptr_array_sort(lines, in_text_order);
    for (guint i = 0; i < lines->len; i++) {
        const source_line *line = lines->pdata[i];
        if (i == 0 || line->file != ((source_line *)lines->pdata[i - 1])->file)
            g_string_append_printf(out, "   Share   Steps  Line  %s\n", line->file->name);
        append_line(out, line, total);
        rest.steps -= line->steps;
        rest.cost -= line->cost;
    }
    if (rest.steps)
        g_string_append_printf(out, "  %5.1f%% %7zu        all else\n", 100 * MAX(rest.cost, 0) / total, rest.steps);
}

char *plan_overview(const barn_plan *plan) {
    GString *out = g_string_new(NULL);
    append_columns(out, plan);
    append_outputs(out, plan);
    append_lines(out, plan);
    return g_string_free(out, false);
}
