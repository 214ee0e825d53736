/* correction_call.c - runs a correction's programs, a block of rows at a time. */
#include "engine/kernels/kernels.h"
#include "functions/correction_program.h"
#include <barn/number.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

enum { ROWS = BARN_FUNCTION_ROWS };

/* The rows' values of each input that a program uses. */
typedef const void *columns[CORRECTION_MAX_INPUTS];

typedef struct {
    const correction *c;
    barn_formula_column *steps, *variables, *coefficients;
    const double **operands;
    double *neurons;
    size_t failed_row;
    barn_error *err;
} workspace;

static size_t value_size(barn_type type) { return type == BARN_STRING ? sizeof(barn_text) : sizeof(double); }

/* Finding cells. */

/* The arithmetic is correctionlib's, so that a value on an edge falls in the same bin. */
size_t correction_wrapped_bin(const correction_axis *axis, double x) {
    double share = (x - axis->low) / (axis->high - axis->low);
    if (!axis->equal_bins || x < axis->low || x >= axis->high) share -= floor(share);
    if (axis->equal_bins) return correction_equal_bin(axis, share);
    return barn_edges_find(axis->edges, axis->bins, axis->low + share * (axis->high - axis->low));
}

static correction_item key_at(barn_type type, const void *values, size_t row) {
    if (type != BARN_STRING) return (correction_item){.number = ((const int64_t *)values)[row]};
    barn_text text = ((const barn_text *)values)[row];
    return (correction_item){.number = (int64_t)text.size, .text = text.size ? text.data : ""};
}

size_t correction_find_item(const correction_category *category, barn_type type, const void *values, size_t row) {
    correction_item key = key_at(type, values, row);
    const correction_item *item = bsearch(&key, category->items, category->count, sizeof key, correction_item_compare);
    return item ? (size_t)(item - category->items) : category->count;
}

static void pass_choices(const correction_level *level, barn_type type, const void *values, size_t rows,
                         correction_place *places) {
    for (size_t i = 0; i < rows; i++) {
        if (places[i] >> 32 != level->number) continue;
        const correction_place *own = &g_array_index(level->next, correction_place, (uint32_t)places[i]);
        const void *node = level->nodes->pdata[own[0]];
        places[i] =
            own[1 + (level->kind == LEVEL_KEYS ? correction_find_item(node, type, values, i)
                                               : correction_wrapped_bin(node, correction_number(type, values, i)))];
    }
}

/* Rows that are in another level climb the first ladder for nothing, which costs less than leaving them out. */
BARN_VECTORISED static void pass_ladders(const correction_level *level, barn_type type, const void *values, size_t rows,
                                         correction_place *restrict places) {
    uint64_t at[ROWS], here[ROWS], any = 0, number = level->number;
    for (size_t i = 0; i < rows; i++) {
        any |= here[i] = -(uint64_t)(places[i] >> 32 == number);
        at[i] = places[i] & UINT32_MAX & here[i];
    }
    if (!any) return;
    double reals[ROWS];
    for (size_t i = 0; type != BARN_F64 && i < rows; i++) reals[i] = (double)((const int64_t *)values)[i];
    barn_ladders_climb((void *)level->ladders->data, level->width, rows, type == BARN_F64 ? values : reals, at);
    const correction_place *next = (void *)level->next->data;
    for (size_t i = 0; i < rows; i++) places[i] = (next[at[i]] & here[i]) | (places[i] & ~here[i]);
}

static void find_cells(const correction *c, const correction_program *program, size_t rows, const columns in,
                       correction_place *places) {
    for (size_t i = 0; i < rows; i++) places[i] = program->start;
    for (guint k = 0; k < program->levels->len; k++) {
        const correction_level *level = program->levels->pdata[k];
        if (level->kind == LEVEL_LADDERS)
            pass_ladders(level, c->types[level->input], in[level->input], rows, places);
        else
            pass_choices(level, c->types[level->input], in[level->input], rows, places);
    }
}

/* Computing the cells of one group. */

static bool fail_outside(workspace *w, const correction_axis *axis, const columns in) {
    char text[BARN_NUMBER_SIZE];
    double x = correction_number(w->c->types[axis->input], in[axis->input], w->failed_row = 0);
    return barn_fail(w->err, BARN_ERROR_ANALYSIS, "'%s' is %s, outside its bins from %g to %g",
                     w->c->names[axis->input], barn_format_double(x, text), axis->low, axis->high);
}

static void append_key(GString *out, const correction_item *item) {
    if (item->text)
        g_string_append_printf(out, "'%.*s'", (int)item->number, item->text);
    else
        g_string_append_printf(out, "%" PRId64, item->number);
}

static bool fail_key(workspace *w, const correction_category *category, const columns in) {
    enum { SHOWN = 20 };
    g_autoptr(GString) text = g_string_new(NULL);
    correction_item key = key_at(w->c->types[category->input], in[category->input], w->failed_row = 0);
    append_key(text, &key);
    for (size_t i = 0; i < MIN(category->count, SHOWN); i++)
        append_key(g_string_append(text, i ? ", " : ", which is not among its keys: "), &category->items[i]);
    return barn_fail(w->err, BARN_ERROR_ANALYSIS, "'%s' is %s%s", w->c->names[category->input], text->str,
                     category->count > SHOWN ? ", ..." : "");
}

/* The generator is PCG32 with its default stream. */
static uint32_t next_random(uint64_t *state) {
    uint64_t old = *state;
    *state = old * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    uint32_t mixed = (uint32_t)((old >> 18 ^ old) >> 27), turn = (uint32_t)(old >> 59);
    return mixed >> turn | mixed << (-turn & 31);
}

static double next_flat(uint64_t *state) {
    double low = next_random(state), high = next_random(state);
    return fmin((low + high * 0x1p32) * 0x1p-64, 1 - 0x1p-53);
}

/* The "std" distributions are defined by a C++ library; these are GCC's. Both normal ones use the polar method:
 * for them this gives one coordinate of a point in the unit circle, and the square of its radius. */
static double draw(const correction_random *random, const columns in, size_t row, double *square) {
    immediate seeds[CORRECTION_MAX_INPUTS];
    for (size_t i = 0; i < random->seeds.count; i++) {
        size_t input = random->seeds.at[i];
        memcpy(&seeds[i], (const uint64_t *)in[input] + row, sizeof *seeds);
        if (random->types[input] == BARN_F64) seeds[i].f = one_nan(seeds[i].f);
    }
    uint64_t state = 0;
    next_random(&state);
    state += XXH64(random->seeds.count ? seeds : NULL, random->seeds.count * sizeof *seeds, 0);
    next_random(&state);
    if (random->distribution == RANDOM_FLAT) return next_flat(&state);
    bool own = random->distribution == RANDOM_NORMAL;
    for (;;) {
        double x = own ? next_random(&state) * 0x1p-31 - 1 : 2 * next_flat(&state) - 1;
        double y = own ? next_random(&state) * 0x1p-31 - 1 : 2 * next_flat(&state) - 1;
        *square = x * x + y * y;
        if (*square < 1 && *square > 0) return own ? x : y;
    }
}

static void run_random(const correction_random *random, size_t rows, const columns in, double *out) {
    double squares[ROWS] = {0}, logarithms[ROWS];
    for (size_t i = 0; i < rows; i++) out[i] = draw(random, in, i, &squares[i]);
    if (random->distribution == RANDOM_FLAT) return;
    kernels_maths(random->kernels, OP_LOG, rows, squares, NULL, logarithms);
    for (size_t i = 0; i < rows; i++) out[i] *= sqrt(-2 * logarithms[i] / squares[i]);
}

BARN_VECTORISED static void load_coefficients(const correction_group *group, size_t rows, const uint32_t *table_rows,
                                              double *restrict out) {
    size_t width = group->column_count, column = 0;
    /* Two columns at a time, since a row's numbers lie together. */
    for (size_t k = 0; k < width; k += 2) {
        const double *table = &g_array_index(group->table, double, k);
        size_t second = k + 1 < width;
        double *a = out + group->columns[k] * ROWS, *b = out + group->columns[k + second] * ROWS;
#pragma GCC unroll 4
        for (size_t i = 0; i < rows; i++) {
            const double *row = table + table_rows[i] * width;
            double left = row[0], right = row[second];
            a[i] = left;
            b[i] = right;
        }
    }
    for (size_t k = 0; k < group->coefficient_count; k++, out += ROWS) {
        bool varies = column < width && group->columns[column] == k;
        double common = group->common[k];
        column += varies;
        for (size_t i = 0; !varies && i < rows; i++) out[i] = common;
    }
}

static void run_network(workspace *w, const correction_group *group, size_t rows, const columns in) {
    const correction_network *node = group->detail;
    correction_inputs outputs = group->formula->variables;
    for (size_t i = 0; i < rows; i++) {
        for (size_t k = 0; k < node->inputs.count; k++)
            w->neurons[k] = correction_number(w->c->types[node->inputs.at[k]], in[node->inputs.at[k]], i);
        const double *results = barn_network_run(&node->network, w->neurons);
        for (size_t v = 0; v < outputs.count; v++) w->variables[v][i] = results[outputs.at[v]];
    }
}

static void run_formula(workspace *w, const correction_group *group, size_t rows, const columns in, double *out) {
    const correction_formula *formula = group->formula;
    const double *variables[CORRECTION_MAX_INPUTS];
    if (group->kind == NODE_NETWORK) run_network(w, group, rows, in);
    for (size_t v = 0; v < formula->variables.count; v++)
        variables[v] = group->kind == NODE_NETWORK ? w->variables[v] : in[formula->variables.at[v]];
    const double *results = barn_formula_run(&formula->code, rows, variables, w->coefficients, w->steps, w->operands);
    memcpy(out, results, rows * sizeof *out);
}

static bool run_program(workspace *w, const correction_program *program, size_t rows, const columns in, double *out);

static bool run_transform(workspace *w, const correction_group *group, size_t rows, const columns in, double *out) {
    size_t input = ((const correction_transform *)group->detail)->input;
    double reals[ROWS];
    int64_t integers[ROWS];
    if (!run_program(w, group->rule, rows, in, reals)) return false;
    bool is_real = w->c->types[input] == BARN_F64;
    for (size_t i = 0; !is_real && i < rows; i++) integers[i] = fabs(reals[i]) < 0x1p63 ? llround(reals[i]) : INT64_MIN;
    columns changed;
    memcpy(changed, in, sizeof changed);
    changed[input] = is_real ? (void *)reals : integers;
    return run_program(w, group->content, rows, changed, out);
}

static bool run_group(workspace *w, const correction_group *group, size_t rows, const columns in,
                      const uint32_t *table_rows, double *out) {
    load_coefficients(group, rows, table_rows, group->kind == NODE_NUMBER ? out : *w->coefficients);
    switch (group->kind) {
    case NODE_OUTSIDE: return fail_outside(w, group->detail, in);
    case NODE_NO_KEY: return fail_key(w, group->detail, in);
    case NODE_TRANSFORM: return run_transform(w, group, rows, in, out);
    case NODE_FORMULA:
    case NODE_NETWORK: run_formula(w, group, rows, in, out); return true;
    case NODE_RANDOM: run_random(group->detail, rows, in, out); return true;
    default: return true;
    }
}

/* Computing any cells. */

typedef struct {
    size_t count;
    uint8_t at[ROWS];
} selection;

/* Packs the chosen rows' inputs into `room`, which has a column of texts' size for each that the program uses. */
static void pack_inputs(const correction *c, uint64_t used, const selection *chosen, const columns in, barn_text *room,
                        columns packed) {
    for (; used; used &= used - 1, room += ROWS) {
        int k = __builtin_ctzll(used);
        packed[k] = room;
        if (c->types[k] == BARN_STRING)
            for (size_t i = 0; i < chosen->count; i++) room[i] = ((const barn_text *)in[k])[chosen->at[i]];
        else
            for (size_t i = 0; i < chosen->count; i++)
                memcpy((uint64_t *)room + i, (const uint64_t *)in[k] + chosen->at[i], sizeof(uint64_t));
    }
}

/* Takes the groups in the order of their first rows. */
static bool run_mixed(workspace *w, const correction_program *program, size_t rows, const columns in,
                      const uint32_t *groups, const uint32_t *table_rows, double *out) {
    g_autofree barn_text *room = g_new(barn_text, (size_t)__builtin_popcountll(program->used) * ROWS);
    selection left = {.count = rows};
    for (size_t i = 0; i < rows; i++) left.at[i] = (uint8_t)i;
    while (left.count > 0) {
        uint32_t group = groups[left.at[0]], own_rows[ROWS];
        selection chosen;
        size_t taken = 0, others = 0;
        for (size_t i = 0; i < left.count; i++) {
            uint8_t row = left.at[i];
            own_rows[taken] = table_rows[row];
            chosen.at[taken] = left.at[others] = row;
            taken += groups[row] == group;
            others += groups[row] != group;
        }
        chosen.count = taken;
        left.count = others;
        columns packed;
        double results[ROWS];
        pack_inputs(w->c, program->used, &chosen, in, room, packed);
        if (!run_group(w, program->groups->pdata[group], taken, packed, own_rows, results)) {
            w->failed_row = chosen.at[w->failed_row];
            return false;
        }
        for (size_t i = 0; i < taken; i++) out[chosen.at[i]] = results[i];
    }
    return true;
}

/* A plan may call a function that cannot fail for lanes that hold anything. */
BARN_VECTORISED static void clamp_places(size_t rows, const correction_place *places, uint32_t last,
                                         uint32_t *restrict out) {
    for (size_t i = 0; i < rows; i++) out[i] = MIN((uint32_t)places[i], last);
}

static bool run_cells(workspace *w, const correction_program *program, size_t rows, const columns in,
                      const correction_place *places, double *out) {
    uint32_t groups[ROWS], at[ROWS], differs = 0;
    clamp_places(rows, places, program->cells->len - 1, at);
    if (program->main_group) {
        uint8_t others = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < rows; i++) others |= program->in_other_group[at[i]];
        if (!others) return run_group(w, program->main_group, rows, in, at, out);
    }
    const correction_cell *cells = (void *)program->cells->data;
    uint32_t first = rows ? cells[at[0]].group : 0;
    for (size_t i = 0; i < rows; i++) {
        groups[i] = cells[at[i]].group;
        at[i] = cells[at[i]].row;
        differs |= groups[i] ^ first;
    }
    if (differs) return run_mixed(w, program, rows, in, groups, at, out);
    return run_group(w, program->groups->pdata[first], rows, in, at, out);
}

static bool run_program(workspace *w, const correction_program *program, size_t rows, const columns in, double *out) {
    correction_place places[ROWS];
    find_cells(w->c, program, rows, in, places);
    return run_cells(w, program, rows, in, places, out);
}

BARN_VECTORISED static void update(correction_update op, size_t rows, const double *old, const double *by,
                                   double *out) {
    for (size_t i = 0; op == UPDATE_ADD && i < rows; i++) out[i] = old[i] + by[i];
    for (size_t i = 0; op == UPDATE_MULTIPLY && i < rows; i++) out[i] = old[i] * by[i];
    for (size_t i = 0; op == UPDATE_DIVIDE && i < rows; i++) out[i] = old[i] / by[i];
    for (size_t i = 0; op == UPDATE_LAST && i < rows; i++) out[i] = by[i];
}

/* `updated` has a column for each input that the trees update. */
static bool run_stack(workspace *w, const GPtrArray *programs, size_t rows, columns in, barn_formula_column *updated,
                      double *out) {
    const correction *c = w->c;
    for (guint tree = 0; tree < programs->len; tree++) {
        double results[ROWS];
        if (!run_program(w, programs->pdata[tree], rows, in, results)) return false;
        update(tree ? c->output_op : UPDATE_LAST, rows, out, results, out);
        for (size_t k = 0; k < c->updated.count; k++) {
            update(c->input_op, rows, in[c->updated.at[k]], results, updated[k]);
            in[c->updated.at[k]] = updated[k];
        }
    }
    return true;
}

static void point_at_rows(const barn_half *half, const barn_argument *arguments, size_t first, columns in) {
    for (size_t k = 0; k < half->count; k++)
        in[half->arguments[k]] = (const char *)arguments[k].values + first * value_size(half->types[k]);
}

bool correction_search(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                       size_t *failed_row, barn_error *err) {
    (void)count, (void)failed_row, (void)err;
    const correction_stack *stack = self;
    columns in = {0};
    for (size_t first = 0; first < rows; first += ROWS) {
        point_at_rows(&stack->split.search, arguments, first, in);
        find_cells(stack->c, stack->programs->pdata[0], MIN(ROWS, rows - first), in, (correction_place *)out + first);
    }
    return true;
}

bool correction_compute(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                        size_t *failed_row, barn_error *err) {
    const correction_stack *stack = self;
    const correction *c = stack->c;
    g_autofree barn_formula_column *room =
        g_new(barn_formula_column, c->updated.count + c->most_variables + 2 * c->most_steps + 1);
    g_autofree const double **operands = g_new(const double *, c->most_steps);
    g_autofree double *neurons = g_new(double, 2 * c->widest_network);
    workspace w = {c, room + c->updated.count, .operands = operands, .neurons = neurons, .err = err};
    w.variables = w.steps + c->most_steps;
    w.coefficients = w.variables + c->most_variables;
    const correction_place *places = stack->split.search.count ? arguments[count - 1].values : NULL;
    columns in = {0};
    for (size_t first = 0; first < rows; first += ROWS) {
        size_t size = MIN(ROWS, rows - first);
        double *results = (double *)out + first;
        point_at_rows(&stack->split.value, arguments, first, in);
        if (places ? run_cells(&w, stack->programs->pdata[0], size, in, places + first, results)
                   : run_stack(&w, stack->programs, size, in, room, results))
            continue;
        *failed_row = first + w.failed_row;
        return false;
    }
    return true;
}
