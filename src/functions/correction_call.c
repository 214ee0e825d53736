/* correction_call.c - evaluates a correction, a block of rows at a time.
 * Each row finds its leaf; then the rows whose leaves share a formula are computed together. */
#include "functions/correction.h"
#include "functions/edges.h"
#include <barn/number.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

enum { ROWS = BARN_FORMULA_ROWS };

typedef union {
    double real;
    int64_t integer;
    const barn_text *text;
} value;

typedef struct {
    const correction *c;
    value (*inputs)[ROWS];
    uint64_t constant; /* a bit for each input that is the same in all rows */
    barn_formula_column *variables, *steps;
    double *neurons;
    size_t failed_row;
    barn_error *err;
} block;

typedef struct {
    size_t count;
    uint8_t at[ROWS];
} selection;

static double number_at(const block *b, size_t input, size_t row) {
    return b->c->types[input] == BARN_F64 ? b->inputs[input][row].real : (double)b->inputs[input][row].integer;
}

/* The arithmetic is correctionlib's, so that a value on an edge falls in the same bin. */
static size_t find_bin(const correction_axis *axis, bool wrap, double x) {
    if (axis->edges && !wrap) return barn_edges_find(axis->edges, axis->bins, x);
    double share = (x - axis->low) / (axis->high - axis->low);
    if (wrap && (axis->edges || x < axis->low || x >= axis->high)) share -= floor(share);
    if (axis->edges) return barn_edges_find(axis->edges, axis->bins, axis->low + share * (axis->high - axis->low));
    return share < 0 ? 0 : share < 1 ? MIN((size_t)(share * (double)axis->bins), axis->bins - 1) : axis->bins - 1;
}

static void fail_outside(block *b, const correction_axis *axis, double x) {
    char text[BARN_NUMBER_SIZE];
    barn_fail(b->err, BARN_ERROR_ANALYSIS, "'%s' is %s, outside its bins from %g to %g", b->c->names[axis->input],
              barn_format_double(x, text), axis->low, axis->high);
}

static const correction_node *choose_bin(block *b, const correction_binning *binning, size_t row) {
    size_t cell = 0;
    for (const correction_axis *axis = binning->axes; axis < binning->axes + binning->axis_count; axis++) {
        double x = number_at(b, axis->input, row);
        if ((binning->flow == FLOW_NODE || binning->flow == FLOW_ERROR) && !(x >= axis->low && x < axis->high)) {
            if (binning->flow == FLOW_NODE) return &binning->outside;
            fail_outside(b, axis, x);
            return NULL;
        }
        cell = cell * axis->bins + find_bin(axis, binning->flow == FLOW_WRAP, x);
    }
    return &binning->content[cell];
}

static void fail_key(block *b, const correction_category *category, const correction_item *key) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i <= MIN(category->count, 20); i++) {
        const correction_item *item = i ? &category->items[i - 1] : key;
        g_string_append(text, i == 0 ? "" : i == 1 ? ", which is not among its keys: " : ", ");
        if (item->text) g_string_append_printf(text, "'%.*s'", (int)item->number, item->text);
        if (!item->text) g_string_append_printf(text, "%" PRId64, item->number);
    }
    barn_fail(b->err, BARN_ERROR_ANALYSIS, "'%s' is %s%s", b->c->names[category->input], text->str,
              category->count > 20 ? ", ..." : "");
}

static const correction_node *choose_item(block *b, const correction_category *category, size_t row) {
    value input = b->inputs[category->input][row];
    correction_item key = {.number = input.integer};
    if (b->c->types[category->input] == BARN_STRING)
        key = (correction_item){.number = (int64_t)input.text->size, .text = input.text->size ? input.text->data : ""};
    const correction_item *item = bsearch(&key, category->items, category->count, sizeof key, correction_item_compare);
    if (!item && !category->fallback) fail_key(b, category, &key);
    return item ? &item->value : category->fallback;
}

static const correction_node *descend(block *b, const correction_node *node, size_t row) {
    b->failed_row = row;
    return node->kind == NODE_BINNING ? choose_bin(b, node->detail, row) : choose_item(b, node->detail, row);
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

/* The "std" distributions are defined by a C++ library; these are GCC's. Both normal ones use the polar method. */
static double draw(const block *b, const correction_random *random, size_t row) {
    value seeds[CORRECTION_MAX_INPUTS];
    for (size_t i = 0; i < random->seeds.count; i++) seeds[i] = b->inputs[random->seeds.at[i]][row];
    uint64_t state = 0;
    next_random(&state);
    state += XXH64(random->seeds.count ? seeds : NULL, random->seeds.count * sizeof *seeds, 0);
    next_random(&state);
    if (random->distribution == RANDOM_FLAT) return next_flat(&state);
    bool own = random->distribution == RANDOM_NORMAL;
    for (;;) {
        double x = own ? next_random(&state) * 0x1p-31 - 1 : 2 * next_flat(&state) - 1;
        double y = own ? next_random(&state) * 0x1p-31 - 1 : 2 * next_flat(&state) - 1;
        double square = x * x + y * y;
        if (square < 1 && square > 0) return (own ? x : y) * sqrt(-2 * log(square) / square);
    }
}

static void run_formula(block *b, const correction_formula *formula, const double *const *parameters,
                        const selection *rows, double *out) {
    const double *results = barn_formula_run(&formula->code, rows->count, b->variables, parameters, b->steps);
    for (size_t i = 0; i < rows->count; i++) out[rows->at[i]] = results[i];
}

static void compute_formula(block *b, const correction_node *const *leaves, const selection *rows, double *out) {
    const correction_formula *formula = leaves[rows->at[0]]->detail;
    const double *parameters[ROWS];
    for (size_t i = 0; i < rows->count; i++) parameters[i] = leaves[rows->at[i]]->parameters;
    for (size_t v = 0; v < formula->variables.count; v++)
        for (size_t i = 0; i < rows->count; i++)
            b->variables[v][i] = b->inputs[formula->variables.at[v]][rows->at[i]].real;
    run_formula(b, formula, parameters, rows, out);
}

static void compute_network(block *b, const correction_network *node, const selection *rows, double *out) {
    const correction_formula *finalizer = node->finalizer.detail;
    const double *parameters[ROWS];
    for (size_t i = 0; i < rows->count; i++) {
        for (size_t k = 0; k < node->inputs.count; k++) b->neurons[k] = number_at(b, node->inputs.at[k], rows->at[i]);
        const double *outputs = barn_network_run(&node->network, b->neurons);
        for (size_t v = 0; v < finalizer->variables.count; v++)
            b->variables[v][i] = outputs[finalizer->variables.at[v]];
        parameters[i] = node->finalizer.parameters;
    }
    run_formula(b, finalizer, parameters, rows, out);
}

static bool evaluate(block *b, const correction_node *root, const selection *rows, double *out);

static bool compute_transform(block *b, const correction_transform *transform, const selection *rows, double *out) {
    if (!evaluate(b, &transform->rule, rows, out)) return false;
    value *input = b->inputs[transform->input], kept[ROWS];
    for (size_t i = 0; i < rows->count; i++) {
        size_t row = rows->at[i];
        kept[i] = input[row];
        if (b->c->types[transform->input] == BARN_F64)
            input[row].real = out[row];
        else
            input[row].integer = fabs(out[row]) < 0x1p63 ? llround(out[row]) : INT64_MIN;
    }
    uint64_t constant = b->constant;
    b->constant &= ~(UINT64_C(1) << transform->input);
    bool ok = evaluate(b, &transform->content, rows, out);
    b->constant = constant;
    for (size_t i = 0; i < rows->count; i++) input[rows->at[i]] = kept[i];
    return ok;
}

/* The rows' leaves share their `detail`. */
static bool compute(block *b, const correction_node *const *leaves, const selection *rows, double *out) {
    const correction_node *leaf = leaves[rows->at[0]];
    if (leaf->kind == NODE_TRANSFORM) return compute_transform(b, leaf->detail, rows, out);
    if (leaf->kind == NODE_FORMULA) compute_formula(b, leaves, rows, out);
    if (leaf->kind == NODE_NETWORK) compute_network(b, leaf->detail, rows, out);
    for (size_t i = 0; leaf->kind == NODE_RANDOM && i < rows->count; i++)
        out[rows->at[i]] = draw(b, leaf->detail, rows->at[i]);
    return true;
}

static bool evaluate(block *b, const correction_node *root, const selection *rows, double *out) {
    while (root->kind == NODE_CATEGORY && b->constant >> ((const correction_category *)root->detail)->input & 1)
        if (!(root = descend(b, root, rows->at[0]))) return false;
    const correction_node *leaves[ROWS];
    selection pending = {0};
    for (size_t i = 0; i < rows->count; i++) {
        size_t row = rows->at[i];
        const correction_node *node = root;
        while (node->kind == NODE_BINNING || node->kind == NODE_CATEGORY)
            if (!(node = descend(b, node, row))) return false;
        leaves[row] = node;
        if (node->kind == NODE_NUMBER)
            out[row] = node->number;
        else
            pending.at[pending.count++] = (uint8_t)row;
    }
    while (pending.count > 0) {
        const void *detail = leaves[pending.at[0]]->detail;
        selection alike = {0}, others = {0};
        for (size_t i = 0; i < pending.count; i++) {
            selection *to = leaves[pending.at[i]]->detail == detail ? &alike : &others;
            to->at[to->count++] = pending.at[i];
        }
        if (!compute(b, leaves, &alike, out)) return false;
        pending = others;
    }
    return true;
}

static double update(correction_update op, double old, double by) {
    return op == UPDATE_ADD ? old + by : op == UPDATE_MULTIPLY ? old * by : op == UPDATE_DIVIDE ? old / by : by;
}

static bool evaluate_stack(block *b, size_t count, double *out) {
    const correction *c = b->c;
    selection all = {.count = count};
    for (size_t row = 0; row < count; row++) all.at[row] = (uint8_t)row;
    for (size_t tree = 0; tree < c->stack_size; tree++) {
        double results[ROWS];
        if (!evaluate(b, &c->stack[tree], &all, results)) return false;
        for (size_t row = 0; row < count; row++)
            out[row] = tree ? update(c->output_op, out[row], results[row]) : results[row];
        for (size_t i = 0; i < c->updated.count; i++) {
            value *input = b->inputs[c->updated.at[i]];
            for (size_t row = 0; row < count; row++)
                input[row].real = update(c->input_op, input[row].real, results[row]);
        }
    }
    return true;
}

static void load_inputs(block *b, const barn_argument *arguments, size_t first, size_t count) {
    for (size_t i = 0; i < b->c->input_count; i++) {
        b->constant |= (uint64_t)arguments[i].constant << i;
        if (b->c->types[i] != BARN_STRING)
            memcpy(b->inputs[i], (const value *)arguments[i].values + first, count * sizeof(value));
        else
            for (size_t row = 0; row < count; row++)
                b->inputs[i][row].text = (const barn_text *)arguments[i].values + first + row;
    }
}

bool correction_call(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                     size_t *failed_row, barn_error *err) {
    const correction *c = self;
    g_autofree void *inputs = g_malloc_n(count, ROWS * sizeof(value));
    g_autofree barn_formula_column *columns = g_new(barn_formula_column, c->most_variables + c->most_steps + 1);
    g_autofree double *neurons = g_new(double, 2 * c->widest_network);
    block b = {c, inputs, 0, columns, columns + c->most_variables, neurons, 0, err};
    for (size_t first = 0; first < rows; first += ROWS) {
        size_t size = MIN(ROWS, rows - first);
        load_inputs(&b, arguments, first, size);
        if (evaluate_stack(&b, size, (double *)out + first)) continue;
        *failed_row = first + b.failed_row;
        return false;
    }
    return true;
}
