/* correction_tree.c - reads and checks the nodes of a correction. The JSON parser has bounded their depth. */
#include "engine/kernels/kernels.h"
#include "functions/correction.h"
#include <math.h>
#include <stdlib.h>

typedef struct {
    correction *c;
    document *generic;             /* the array of generic formulas, or NULL */
    correction_node *generic_read; /* for each, once it has been used */
    GHashTable *formulas;          /* by their variables, and their text or their shape */
    correction_axis last_equal;    /* the last axis with equal bins, which the next one mostly repeats */
} tree_reader;

static bool read_node(tree_reader *r, document *json, correction_node *out, barn_error *err);

static bool find_input(const correction *c, const char *name, barn_type type, size_t *at, barn_error *err) {
    if (!name) return barn_fail(err, BARN_ERROR_FORMAT, "a node does not name its input");
    for (*at = 0; *at < c->input_count; ++*at) {
        if (strcmp(c->names[*at], name) != 0) continue;
        return type == BARN_STRING || c->types[*at] == BARN_F64 || c->types[*at] == type ||
               barn_fail(err, BARN_ERROR_FORMAT, "the input '%s' has the wrong type for its use", name);
    }
    return barn_fail(err, BARN_ERROR_FORMAT, "'%s' is used, but is not an input", name);
}

bool correction_find_inputs(correction *c, document *names, barn_type type, correction_inputs *out, barn_error *err) {
    if (!document_is(names, DOCUMENT_ARRAY) || document_length(names) > CORRECTION_MAX_INPUTS)
        return barn_fail(err, BARN_ERROR_FORMAT, "expected a list of up to %d inputs", CORRECTION_MAX_INPUTS);
    out->count = document_length(names);
    out->at = barn_arena_new(&c->arena, size_t, out->count);
    for (size_t i = 0; i < out->count; i++) {
        document *item = document_at(names, i);
        if (document_is(item, DOCUMENT_OBJECT)) item = document_get(item, "name");
        if (!find_input(c, document_text(item), type, &out->at[i], err)) return false;
    }
    return true;
}

static bool read_axis(tree_reader *r, document *edges, correction_axis *axis, barn_error *err) {
    if (document_is(edges, DOCUMENT_OBJECT)) {
        document *bins = barn_document_member(edges, "n", DOCUMENT_INT, err);
        if (!bins || !barn_document_number(edges, "low", &axis->low, err) ||
            !barn_document_number(edges, "high", &axis->high, err))
            return false;
        axis->bins = (size_t)MAX(bins->integer, 0);
        axis->equal_bins = true;
        return (axis->bins > 0 && axis->low < axis->high && isfinite(axis->high - axis->low)) ||
               barn_fail(err, BARN_ERROR_FORMAT, "a binning has no bins, or no finite range");
    }
    size_t count;
    if (!(axis->edges = barn_document_numbers(edges, &r->c->arena, &count, err))) return false;
    if (count < 2) return barn_fail(err, BARN_ERROR_FORMAT, "a binning has no bins");
    for (size_t i = 1; i < count; i++)
        if (!(axis->edges[i - 1] < axis->edges[i]))
            return barn_fail(err, BARN_ERROR_FORMAT, "bin edges do not ascend at %g", axis->edges[i]);
    axis->bins = count - 1;
    axis->low = axis->edges[0];
    axis->high = axis->edges[axis->bins];
    return true;
}

/* Doubles as integers in the same order, and back. */
static int64_t flip_negative(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

typedef union {
    double real;
    int64_t bits;
} double_bits;

/* The least value that correctionlib's arithmetic puts in this one of equal bins, or a later one. */
static double start_of_bin(const correction_axis *axis, size_t bin) {
    int64_t below = flip_negative((double_bits){axis->low}.bits), from = flip_negative((double_bits){axis->high}.bits);
    while (below + 1 < from) {
        int64_t middle = below + (int64_t)(((uint64_t)from - (uint64_t)below) / 2);
        double x = (double_bits){.bits = flip_negative(middle)}.real;
        *(correction_equal_bin(axis, (x - axis->low) / (axis->high - axis->low)) < bin ? &below : &from) = middle;
    }
    return (double_bits){.bits = flip_negative(from)}.real;
}

static const double *edges_of_equal_bins(tree_reader *r, const correction_axis *axis) {
    const correction_axis *last = &r->last_equal;
    if (last->bins == axis->bins && last->low == axis->low && last->high == axis->high) return last->edges;
    double *edges = barn_arena_new(&r->c->arena, double, axis->bins + 1);
    edges[0] = axis->low;
    for (size_t bin = 1; bin < axis->bins; bin++) edges[bin] = start_of_bin(axis, bin);
    edges[axis->bins] = axis->high;
    r->last_equal = *axis;
    return r->last_equal.edges = edges;
}

static bool read_bins(tree_reader *r, document *json, correction_binning *binning, barn_error *err) {
    document *content = barn_document_member(json, "content", DOCUMENT_ARRAY, err);
    if (!content) return false;
    size_t count = document_length(content);
    double cells = 1;
    for (size_t i = 0; i < binning->axis_count; i++) cells *= (double)binning->axes[i].bins;
    if (cells != (double)count)
        return barn_fail(err, BARN_ERROR_FORMAT, "a binning has %.0f bins but %zu contents", cells, count);
    for (correction_axis *axis = binning->axes; axis < binning->axes + binning->axis_count; axis++) {
        if (axis->equal_bins) axis->edges = edges_of_equal_bins(r, axis);
        r->c->choosers |= UINT64_C(1) << axis->input;
    }
    binning->content = barn_arena_new(&r->c->arena, correction_node, count);
    for (size_t i = 0; i < count; i++)
        if (!read_node(r, document_at(content, i), &binning->content[i], err)) return false;

    document *flow = document_get(json, "flow");
    binning->flow = FLOW_NODE;
    if (flow && !document_is(flow, DOCUMENT_STRING)) return read_node(r, flow, &binning->outside, err);
    int choice = barn_document_choice(json, "flow", (const char *const[]){"clamp", "error", "wrap", NULL}, err);
    binning->flow = (correction_flow)choice;
    return choice >= 0;
}

static correction_binning *new_binning(tree_reader *r, size_t axis_count, correction_node *out) {
    correction_binning *binning = barn_arena_new(&r->c->arena, correction_binning, 1);
    binning->axes = barn_arena_new(&r->c->arena, correction_axis, binning->axis_count = axis_count);
    *out = (correction_node){.kind = NODE_BINNING, .detail = binning};
    return binning;
}

static bool read_binning(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    correction_binning *binning = new_binning(r, 1, out);
    return find_input(r->c, barn_document_text(json, "input", NULL), BARN_I64, &binning->axes->input, err) &&
           read_axis(r, document_get(json, "edges"), binning->axes, err) && read_bins(r, json, binning, err);
}

static bool read_multibinning(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    correction_inputs inputs;
    document *edges = barn_document_member(json, "edges", DOCUMENT_ARRAY, err);
    if (!edges || !correction_find_inputs(r->c, document_get(json, "inputs"), BARN_I64, &inputs, err)) return false;
    if (document_length(edges) != inputs.count)
        return barn_fail(err, BARN_ERROR_FORMAT, "a multibinning does not have edges for each of its inputs");
    correction_binning *binning = new_binning(r, inputs.count, out);
    for (size_t i = 0; i < inputs.count; i++) {
        binning->axes[i].input = inputs.at[i];
        if (!read_axis(r, document_at(edges, i), &binning->axes[i], err)) return false;
    }
    return read_bins(r, json, binning, err);
}

static bool read_item(tree_reader *r, document *json, barn_type type, correction_item *item, barn_error *err) {
    document *key = barn_document_member(json, "key", type == BARN_STRING ? DOCUMENT_STRING : DOCUMENT_INT, err);
    if (!key) return false;
    item->number = type == BARN_STRING ? key->size : key->integer;
    if (type == BARN_STRING) item->text = barn_arena_text(&r->c->arena, document_text(key), (size_t)item->number);
    return read_node(r, document_get(json, "value"), &item->value, err);
}

static int by_key(const void *lhs, const void *rhs, G_GNUC_UNUSED void *context) {
    return correction_item_compare(lhs, rhs);
}

/* Of items with one key the first counts, as in correctionlib. GLib's sort is stable. */
static void sort_items(correction_category *category) {
    correction_item *items = category->items;
    g_qsort_with_data(items, (int)category->count, sizeof *items, by_key, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < category->count; i++)
        if (kept == 0 || correction_item_compare(&items[kept - 1], &items[i]) != 0) items[kept++] = items[i];
    category->count = kept;
}

static bool read_category(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    correction_category *category = barn_arena_new(&r->c->arena, correction_category, 1);
    *out = (correction_node){.kind = NODE_CATEGORY, .detail = category};
    document *content = barn_document_member(json, "content", DOCUMENT_ARRAY, err);
    if (!content || !find_input(r->c, barn_document_text(json, "input", NULL), BARN_STRING, &category->input, err))
        return false;
    barn_type type = r->c->types[category->input];
    r->c->choosers |= UINT64_C(1) << category->input;
    if (type == BARN_F64)
        return barn_fail(err, BARN_ERROR_FORMAT, "a category has the real input '%s'", r->c->names[category->input]);
    category->count = document_length(content);
    category->items = barn_arena_new(&r->c->arena, correction_item, category->count + 1);
    for (size_t i = 0; i < category->count; i++)
        if (!read_item(r, document_at(content, i), type, &category->items[i], err)) return false;
    sort_items(category);
    document *fallback = document_get(json, "default");
    if (fallback) category->fallback = barn_arena_new(&r->c->arena, correction_node, 1);
    return !fallback || read_node(r, fallback, category->fallback, err);
}

/* Leaves the parameters out. */
static bool compile(tree_reader *r, document *json, correction_inputs variables, correction_node *out,
                    barn_error *err) {
    const char *text = barn_document_text(json, "expression", err);
    if (!text || barn_document_choice(json, "parser", (const char *const[]){"TFormula", NULL}, err) < 0) return false;
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t i = 0; i < variables.count; i++) g_string_append_printf(key, "%zu,", variables.at[i]);
    size_t variables_end = key->len;
    g_string_append(g_string_append_c(key, ':'), text);
    *out = (correction_node){.kind = NODE_FORMULA, .detail = g_hash_table_lookup(r->formulas, key->str)};
    if (out->detail) return true;

    correction_formula *formula = barn_arena_new(&r->c->arena, correction_formula, 1);
    formula->variables = variables;
    if (!barn_formula_compile(&formula->code, text, &r->c->arena, err)) return false;
    if (formula->code.variable_count > variables.count)
        return barn_fail(err, BARN_ERROR_FORMAT, "the formula '%.200s' has too few variables", text);
    r->c->most_steps = MAX(r->c->most_steps, formula->code.step_count);
    r->c->most_variables = MAX(r->c->most_variables, variables.count);
    g_hash_table_insert(r->formulas, g_strdup(key->str), formula);
    barn_formula_append_shape(&formula->code, g_string_append_c(g_string_truncate(key, variables_end), '='));
    if (!g_hash_table_contains(r->formulas, key->str)) g_hash_table_insert(r->formulas, g_strdup(key->str), formula);
    formula->alike = g_hash_table_lookup(r->formulas, key->str);
    out->detail = formula;
    return true;
}

static bool compile_over_inputs(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    correction_inputs variables;
    return correction_find_inputs(r->c, document_get(json, "variables"), BARN_F64, &variables, err) &&
           compile(r, json, variables, out, err);
}

static bool read_parameters(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    document *parameters = document_get(json, "parameters");
    size_t count = 0, needed = ((const correction_formula *)out->detail)->code.parameter_count;
    if (parameters && !(out->parameters = barn_document_numbers(parameters, &r->c->arena, &count, err))) return false;
    return count >= needed ||
           barn_fail(err, BARN_ERROR_FORMAT, "a formula needs %zu parameters, but has %zu", needed, count);
}

static bool read_formula(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    return compile_over_inputs(r, json, out, err) && read_parameters(r, json, out, err);
}

static bool read_formula_ref(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    document *member = barn_document_member(json, "index", DOCUMENT_INT, err);
    if (!member) return false;
    uint64_t index = (uint64_t)member->integer;
    if (!r->generic || index >= document_length(r->generic))
        return barn_fail(err, BARN_ERROR_FORMAT, "there is no generic formula %" PRId64, (int64_t)index);
    correction_node *generic = &r->generic_read[index];
    if (!generic->detail && !compile_over_inputs(r, document_at(r->generic, index), generic, err)) return false;
    *out = *generic;
    return read_parameters(r, json, out, err);
}

static bool read_transform(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    correction_transform *transform = barn_arena_new(&r->c->arena, correction_transform, 1);
    *out = (correction_node){.kind = NODE_TRANSFORM, .detail = transform};
    return find_input(r->c, barn_document_text(json, "input", NULL), BARN_I64, &transform->input, err) &&
           read_node(r, document_get(json, "rule"), &transform->rule, err) &&
           read_node(r, document_get(json, "content"), &transform->content, err);
}

static bool read_random(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    static const char *const distributions[] = {"stdflat", "stdnormal", "normal", NULL};
    correction_random *random = barn_arena_new(&r->c->arena, correction_random, 1);
    *out = (correction_node){.kind = NODE_RANDOM, .detail = random};
    if (!(random->kernels = kernels_choose(err))) return false;
    int choice = barn_document_choice(json, "distribution", distributions, err);
    random->types = r->c->types;
    random->distribution = (correction_distribution)choice;
    return choice >= 0 && correction_find_inputs(r->c, document_get(json, "inputs"), BARN_I64, &random->seeds, err);
}

static bool read_finalizer(tree_reader *r, document *json, document *outputs, correction_node *out, barn_error *err) {
    document *names = barn_document_member(json, "variables", DOCUMENT_ARRAY, err);
    if (!names) return false;
    correction_inputs variables = {.count = MIN(document_length(names), CORRECTION_MAX_INPUTS)};
    variables.at = barn_arena_new(&r->c->arena, size_t, variables.count);
    for (size_t i = 0; i < variables.count; i++)
        while (g_strcmp0(document_text(document_at(outputs, variables.at[i])), document_text(document_at(names, i))) !=
               0)
            if (++variables.at[i] == document_length(outputs))
                return barn_fail(err, BARN_ERROR_FORMAT, "a finalizer uses an output that its network does not have");
    return compile(r, json, variables, out, err) && read_parameters(r, json, out, err);
}

static bool read_network(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    correction_network *node = barn_arena_new(&r->c->arena, correction_network, 1);
    *out = (correction_node){.kind = NODE_NETWORK, .detail = node};
    document *opaque = document_get(json, "opaque");
    document *outputs = barn_document_member(opaque, "outputs", DOCUMENT_ARRAY, err);
    if (!outputs || !barn_network_read(&node->network, opaque, &r->c->arena, err) ||
        !correction_find_inputs(r->c, document_get(opaque, "inputs"), BARN_I64, &node->inputs, err))
        return false;
    if (document_length(outputs) != node->network.output_count)
        return barn_fail(err, BARN_ERROR_FORMAT, "a network's last layer does not match its list of outputs");
    r->c->widest_network = MAX(r->c->widest_network, node->network.widest);
    return read_finalizer(r, document_get(json, "finalizer"), outputs, &node->finalizer, err);
}

static bool read_node(tree_reader *r, document *json, correction_node *out, barn_error *err) {
    static const char *const types[] = {"formularef", "formula", "binning", "multibinning", "category", "transform",
                                        "hashprng",   "lwtnn",   NULL};
    static bool (*const readers[])(tree_reader *, document *, correction_node *,
                                   barn_error *) = {read_formula_ref, read_formula,   read_binning, read_multibinning,
                                                    read_category,    read_transform, read_random,  read_network};
    if (document_is_number(json)) {
        *out = (correction_node){.kind = NODE_NUMBER, .number = document_number(json)};
        return true;
    }
    int type = barn_document_choice(json, "nodetype", types, err);
    return type >= 0 && readers[type](r, json, out, err);
}

bool correction_read_tree(correction *c, document *data, document *formulas, correction_node *out, barn_error *err) {
    g_autoptr(GHashTable) compiled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree correction_node *generic_read = g_new0(correction_node, formulas ? document_length(formulas) : 0);
    return read_node(&(tree_reader){c, formulas, generic_read, compiled, {0}}, data, out, err);
}
