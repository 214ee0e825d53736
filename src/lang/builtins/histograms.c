/* histograms.c - hist(), profile() and efficiency(), and the histogram of `barn draw`. */
#include "lang/builtins/builtins.h"
#include "result/histogram/axis.h"
#include <math.h>

enum { DEFAULT_BINS = 100 };

/* Equal axes have one finder, so that equal fills share their bin numbers. Requests are interned, so that what an axis
 * borrows from one is equal where its address is. */
static const barn_bin_finder *finder_of(compiler *c, const barn_axis_spec *axis) {
    immediate key[] = {{.pointer = axis->kind}, {.i = axis->bins},        {.f = axis->low},
                       {.f = axis->high},       {.pointer = axis->edges}, {.pointer = axis->details}};
    barn_bin_finder **slot = (barn_bin_finder **)compiler_memo(c, 'a', key, sizeof key);
    if (*slot) return *slot;
    double *edges = barn_arena_try_alloc(&c->g->arena, (axis->bins + 1) * sizeof *edges);
    if (!edges) refuse_limit(c, "out of memory for the edges of %u bins", axis->bins);
    barn_bin_finder *finder = barn_arena_new(&c->g->arena, barn_bin_finder, 1);
    barn_error error;
    if (!barn_axis_make_finder(barn_arena_copy(&c->g->arena, axis, sizeof *axis), edges, finder, &error))
        refuse(c, "%s", error.message);
    return *slot = finder;
}

static bool is_written_out(const value *v) { return v && (v->kind == V_TUPLE || v->kind == V_FIXED); }

static void check_bin_count(compiler *c, int64_t count) {
    if (count < 1) refuse(c, "a histogram needs at least one bin");
    if (count > MAX_AXIS_BINS) refuse_limit(c, "an axis may have %d bins", MAX_AXIS_BINS);
}

static barn_axis_request read_request(compiler *c, value *bins, value *range) {
    barn_axis_request request = {0};
    if (is_written_out(bins)) {
        check_bin_count(c, (int64_t)bins->count - 1);
        double *numbers = scratch(c, double, bins->count);
        for (size_t i = 0; i < bins->count; i++) numbers[i] = constant_number(c, bins->items[i], "each edge");
        request.numbers = compiler_intern(c, numbers, bins->count * sizeof *numbers);
        request.count = (uint32_t)bins->count;
        return request;
    }
    if (bins && bins->kind == V_STR) {
        request.word = constant_text(c, bins, "bins=");
    } else {
        int64_t count = bins ? constant_int(c, bins, "bins=") : DEFAULT_BINS;
        check_bin_count(c, count);
        request.count = (uint32_t)count;
    }
    request.has_range = is_written_out(range) && range->count == 2;
    if (request.has_range) {
        request.low = constant_number(c, range->items[0], "each end of the range");
        request.high = constant_number(c, range->items[1], "each end of the range");
    }
    return request;
}

static bool is_each(compiler *c, value *bins) {
    return bins && bins->kind == V_STR && g_str_equal(constant_text(c, bins, "bins="), "each");
}

static bool lists_strings(const value *bins) {
    return is_written_out(bins) && bins->count && bins->items[0]->kind == V_STR;
}

/* `x` is what fills the axis, or NULL if that is not known. */
static barn_axis_spec read_categories(compiler *c, value *bins, value *x) {
    bool grows = is_each(c, bins);
    size_t count = grows ? 0 : bins->count;
    barn_category *labels = scratch(c, barn_category, count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *text = constant_text(c, bins->items[i], "each category");
        labels[i].text = (barn_text){text, strlen(text)};
    }
    barn_axis_spec made = {0};
    barn_error error;
    bool of_integers = grows && !(x && innermost_item(x)->kind == V_STR);
    bool ok = barn_categories_make(of_integers, grows ? BARN_SORTED : BARN_LISTED, labels, count, &made, &error);
    barn_axis_spec axis = made;
    if (ok) axis.details = compiler_intern(c, made.details, barn_categories_size(&made));
    barn_axis_clear(&made);
    if (!ok) refuse(c, "%s", error.message);
    return axis;
}

static barn_axis_spec read_axis(compiler *c, value *bins, value *range, value *label, value *x) {
    const char *text = label && label->kind != V_NONE ? constant_text(c, label, "a label") : NULL;
    if (is_each(c, bins) || lists_strings(bins)) {
        barn_axis_spec categories = read_categories(c, bins, x);
        categories.label = text;
        return categories;
    }
    barn_axis_request request = read_request(c, bins, range);
    barn_axis_spec axis;
    if (!barn_axis_from_request(&request, &axis)) {
        if (request.word) refuse(c, "bins= is a number, a list of edges or of strings, or \"each\"");
        refuse(c, "hist() needs range=(low, high) for each axis, or bins=[edges]");
    }
    check_bin_count(c, axis.bins);
    axis.label = text;
    return axis;
}

static bool holds_sequence(const value *v) {
    for (size_t i = 0; is_written_out(v) && i < v->count; i++)
        if (is_sequence(v->items[i])) return true;
    return false;
}

/* An option for axis `k`: its own if the option has one for each axis, or else the one for all. */
static value *option_for(compiler *c, value *option, bool per_axis, size_t k, size_t axes) {
    if (!per_axis) return option;
    if (option->count != axes)
        refuse(c, "the histogram has %zu axes, but bins=, range= or label= gives %zu", axes, option->count);
    return option->items[k];
}

typedef struct {
    const output *histogram; /* NULL to keep the points instead */
    size_t axes;
    scope *base;
    pile *points;
} filling;

/* A CSV file has floats where its writer had ints. */
static node *as_label(compiler *c, value *x) {
    if (x->kind != V_FLOAT) return as_int(c, x);
    node *whole = op1(c, OP_FLOAT_TO_INT, x->data);
    return check(c, whole, negation(c, op2(c, OP_FEQ, op1(c, OP_INT_TO_FLOAT, whole), x->data)),
                 "bins=\"each\" takes whole numbers or strings; use round(), or give the bins");
}

/* The layer of an efficiency. */
static node *as_passed(compiler *c, value *passed) {
    node *truth = value_truth(c, passed);
    if (passed->kind == V_FLOAT)
        truth = check(c, truth, both(c, truth, negation(c, op2(c, OP_FEQ, passed->data, real(c, 1)))),
                      "passed must be true or false, or 0 or 1; compare it, as in 'score > 0.5'");
    return op1(c, OP_BOOL_TO_INT, truth);
}

/* For an axis that grows, the label itself. */
static node *bin_of(compiler *c, const barn_axis_spec *axis, value *x) {
    if (barn_axis_has_integer_labels(axis)) return as_label(c, x);
    if (barn_axis_grows_by_text(axis)) return x->data;
    node *position = barn_axis_is_category(axis) ? x->data : as_float(c, x);
    return graph_node(c->g, OP_BIN, LANE_I, (immediate){.pointer = finder_of(c, axis)}, 1, &position);
}

static void fill_layer(compiler *c, const output *histogram, value *const *x, node *layer, node *weight) {
    node *in[3 + BARN_MAX_AXES] = {weight, c->g->root->index, layer}, **bins = in + 3;
    bool grows = false;
    for (size_t k = 0; k < histogram->count; k++) {
        bins[k] = bin_of(c, &histogram->axes[k], x[k]);
        grows |= barn_axis_growth(&histogram->axes[k]) != BARN_LISTED;
    }
    if (grows) {
        graph_effect(c->g, OP_FILL_EACH, histogram, 3 + histogram->count, in);
        return;
    }
    node *cell = bins[0];
    for (size_t k = 1; k < histogram->count; k++)
        cell = op2(c, OP_IADD, op2(c, OP_IMUL, cell, integer(c, histogram->axes[k].bins + 2)), bins[k]);
    int64_t layers = (int64_t)barn_storage_layers(histogram->storage);
    if (layers > 1) cell = op2(c, OP_IADD, op2(c, OP_IMUL, cell, integer(c, layers)), layer);
    graph_effect(c->g, OP_FILL, histogram, weight == real(c, 1) ? 1 : 3, (node *[]){cell, weight, c->g->root->index});
}

static void fill_cells(compiler *c, const output *histogram, value *const *x, value *factor, value *measure) {
    node *weight = op2(c, OP_FMUL, binding_read(c, c->weight)->data, weight_factor(c, factor));
    bool is_efficiency = histogram->storage == BARN_EFFICIENCY;
    fill_layer(c, histogram, x, is_efficiency ? as_passed(c, measure) : integer(c, 0), weight);
    if (histogram->storage != BARN_PROFILE) return;
    node *y = as_float(c, measure);
    y = check(c, y, negation(c, op2(c, OP_FLT, op1(c, OP_FABS, y), real(c, INFINITY))),
              "the y of a profile is NaN or infinite; fill it under `if isfinite(y):`");
    node *weighted = op2(c, OP_FMUL, weight, y);
    fill_layer(c, histogram, x, integer(c, BARN_LAYER_WY), weighted);
    fill_layer(c, histogram, x, integer(c, BARN_LAYER_WYY), op2(c, OP_FMUL, weighted, y));
}

static void keep_point(compiler *c, const filling *f, value *const *x) {
    value **items = scratch(c, value *, f->axes + 1), **point = items + f->axes;
    for (size_t k = 0; k < f->axes; k++)
        items[k] = value_scalar(c, V_FLOAT, op2(c, OP_FADD, as_float(c, x[k]), real(c, 0)), c->g->yes);
    *point = value_sequence(c, V_TUPLE, f->axes, items);
    pile_add(&c->arena, f->points, list_flatten(c, f->base, value_sequence(c, V_FIXED, 1, point)));
}

static void check_coordinate(compiler *c, const filling *f, size_t k, const value *x) {
    const barn_axis_spec *axis = f->histogram && k < f->axes ? &f->histogram->axes[k] : NULL;
    if (x->kind == V_RECORD) refuse_value(c, x, "a histogram is filled with a field, as in Jet.pt");
    if (axis && barn_axis_has_integer_labels(axis)) {
        if (!is_number(x)) refuse_value(c, x, "bins=\"each\" takes whole numbers or strings");
    } else if (axis && barn_axis_is_category(axis)) {
        if (x->kind != V_STR) refuse_value(c, x, "an axis of strings is filled with strings");
    } else if (axis && x->kind == V_STR) {
        refuse(c, "a histogram is filled with numbers, not a string, unless bins= is \"each\" or a list of strings");
    } else if (!is_number(x)) {
        refuse_value(c, x, "a histogram is filled with numbers");
    }
}

/* Where the entry has what its storage needs besides a point. */
static node *has_measure(compiler *c, const filling *f, value *y) {
    barn_storage storage = f->histogram ? f->histogram->storage : BARN_SUMS;
    if (storage == BARN_SUMS) return value_truth(c, y);
    if (y->kind != V_NONE && storage == BARN_PROFILE && !is_number(y)) refuse_value(c, y, "y must be a number");
    if (y->kind != V_NONE && storage == BARN_EFFICIENCY && !is_number(y))
        refuse_value(c, y, "passed must be true or false");
    return y->valid;
}

/* The operands are the weight; the condition, a profile's y or whether it passed; and the point or its coordinates. */
static value *fill_point(compiler *c, value **operands, size_t count, const void *context) {
    const filling *f = context;
    value **x = operands + 2;
    if (count == 3 && x[0]->kind == V_TUPLE) {
        if (x[0]->count != f->axes)
            refuse(c, "the histogram has %zu axes, but is filled with a tuple of %zu", f->axes, x[0]->count);
        value **spread_out = scratch(c, value *, f->axes + 2);
        for (size_t i = 0; i < f->axes + 2; i++)
            spread_out[i] = i < 2 ? operands[i] : value_mask(c, x[0]->items[i - 2], x[0]->valid);
        return broadcast(c, OVER_LISTS, spread_out, f->axes + 2, fill_point, f);
    }
    node *wanted = has_measure(c, f, operands[1]);
    if (f->histogram && f->histogram->storage != BARN_SUMS && operands[1]->kind == V_NONE) return c->none;
    for (size_t k = 0; k < count - 2; k++) {
        if (x[k]->kind == V_NONE) return c->none;
        check_coordinate(c, f, k, x[k]);
        wanted = both(c, wanted, x[k]->valid);
    }
    if (count - 2 != f->axes) refuse(c, "the histogram has %zu axes, so it is filled with a tuple", f->axes);
    scope *outer = c->g->at;
    graph_filter(c->g, wanted);
    if (f->histogram)
        fill_cells(c, f->histogram, x, operands[0], operands[1]);
    else
        keep_point(c, f, x);
    c->g->at = outer;
    return c->none;
}

static bool holds_list(const value *x) {
    for (size_t i = 0; x->kind == V_TUPLE && i < x->count; i++)
        if (is_list(x->items[i])) return true;
    return is_list(x);
}

/* A tuple's lists line up with those of the weight and the condition, so it is taken apart first. */
static void fill(compiler *c, const filling *f, value *x, value *weight, value *where) {
    value *operands[] = {weight ? weight : value_int(c, 1), where ? where : value_bool(c, c->g->yes), x};
    if (x->kind == V_TUPLE)
        fill_point(c, operands, 3, f);
    else
        broadcast(c, OVER_LISTS, operands, 3, fill_point, f);
}

static const output *declare_histogram(compiler *c, const char *name, barn_storage storage, const barn_axis_spec *axes,
                                       size_t count) {
    bool is_new;
    double cells = (double)barn_storage_layers(storage);
    output *histogram = output_declare(c, OUTPUT_HISTOGRAM, name, &is_new);
    if (is_new) histogram->count = count, histogram->axes = barn_arena_copy(&c->g->arena, axes, count * sizeof *axes);
    if (is_new) histogram->storage = storage;
    if (histogram->storage != storage)
        refuse(c, "an earlier line makes the %s '%s'", barn_storage_name(histogram->storage), name);
    for (size_t k = 0; k < count; k++) {
        if (histogram->count != count || finder_of(c, &axes[k]) != finder_of(c, &histogram->axes[k]))
            refuse(c, "the histogram '%s' has other bins on an earlier line", name);
        if (!histogram->axes[k].label) ((barn_axis_spec *)histogram->axes)[k].label = axes[k].label;
        cells *= axes[k].bins + 2;
    }
    if (cells > BARN_MAX_CELLS) refuse_limit(c, "a histogram may have %d cells", BARN_MAX_CELLS);
    return histogram;
}

static size_t count_axes(compiler *c, value *x) {
    size_t axes = x->kind == V_TUPLE ? x->count : 1;
    if (axes < 1 || axes > BARN_MAX_AXES) refuse_limit(c, "a histogram has 1 to %d axes", BARN_MAX_AXES);
    return axes;
}

/* What tells the number of axes: the point if it is a tuple, or else an option that is given for each axis. */
static value *one_for_each_axis(compiler *c, value *point, value *bins, value *range) {
    if (point->kind == V_TUPLE) return point;
    if (holds_sequence(range)) return value_sequence(c, V_TUPLE, range->count, range->items);
    if (holds_sequence(bins)) return value_sequence(c, V_TUPLE, bins->count, bins->items);
    return point;
}

/* Whether bins= has an item for each axis, and is not one list of edges or categories for all. */
static bool has_own_bins(compiler *c, value *bins, const value *range, size_t axes) {
    if (holds_sequence(bins)) return true;
    if (!is_written_out(bins)) return false;
    bool names_each = false;
    for (size_t i = 0; i < bins->count; i++) names_each |= is_each(c, bins->items[i]);
    if (names_each && bins->count == axes) return true;
    return !lists_strings(bins) && (axes > 1 || bins->count == 1) && (range || bins->kind == V_TUPLE);
}

static value *run_hist(compiler *c, const arguments *a, int variant) {
    enum { NAME, X, BINS, RANGE, WEIGHT, LABEL, COUNT };
    barn_storage storage = (barn_storage)variant;
    value *in[COUNT + 1], *measure = NULL;
    if (storage == BARN_SUMS) {
        take_arguments(c, a, "name x bins? range? weight~ label?", in);
    } else {
        take_arguments(c, a,
                       storage == BARN_PROFILE ? "name x y bins? range? weight~ label?"
                                               : "name x passed bins? range? weight~ label?",
                       in);
        measure = in[BINS];
        memmove(in + BINS, in + BINS + 1, (COUNT - BINS) * sizeof *in);
    }
    const char *name = constant_text(c, in[NAME], "a histogram's name");
    value *point = innermost_item(in[X]), *bins = in[BINS], *range = in[RANGE], *label = in[LABEL];
    size_t axes = count_axes(c, one_for_each_axis(c, point, bins, range));
    bool own_bins = has_own_bins(c, bins, range, axes);
    barn_axis_spec specs[BARN_MAX_AXES];
    for (size_t k = 0; k < axes; k++)
        specs[k] =
            read_axis(c, option_for(c, bins, own_bins, k, axes), option_for(c, range, holds_sequence(range), k, axes),
                      is_written_out(label) || k == 0 ? option_for(c, label, is_written_out(label), k, axes) : NULL,
                      point->kind == V_TUPLE ? point->items[k] : point);
    bool has_many = holds_list(in[X]) || (measure && is_list(measure));
    if (in[WEIGHT] && is_list(in[WEIGHT]) && !has_many && in[X]->kind != V_NONE)
        refuse(c, "weight= is a list, but there is one value; use prod(...) or sum(...)");
    fill(c, &(filling){.histogram = declare_histogram(c, name, storage, specs, axes), .axes = axes}, in[X], in[WEIGHT],
         measure);
    return c->none;
}

static void keep_points(compiler *c, value *x, value *where, size_t axes) {
    pile points = {0};
    fill(c, &(filling){NULL, axes, c->g->at, &points}, x, NULL, where);
    value *all = list_as_loop(c, list_join_all(c, (value **)points.items, points.count));
    for (size_t k = 0; k < axes; k++) {
        scope *base = c->g->at;
        value *point = list_enter(c, all);
        keep_value(c, tuple_field_name(c, k),
                   list_finish(c, base, point->kind == V_TUPLE ? point->items[k] : value_float(c, 0), true));
    }
}

/* One number goes into the event's weight. A list is returned, to weight each value. */
static value *apply_weight(compiler *c, syntax *weighting) {
    value *weight = eval(c, weighting);
    c->g->site = weighting->where;
    if (is_list(weight)) return weight;
    scale_weight(c, weight);
    return NULL;
}

/* What bins= would be for axis `k` of a drawing. */
static value *drawn_bins(compiler *c, const barn_binning *binning, size_t k) {
    if (!binning->edges[k]) return value_int(c, binning->bins[k]);
    check_bin_count(c, binning->bins[k]);
    size_t count = (size_t)binning->bins[k] + 1;
    value **edges = scratch(c, value *, count);
    for (size_t i = 0; i < count; i++) edges[i] = value_float(c, binning->edges[k][i]);
    return value_sequence(c, V_FIXED, count, edges);
}

void add_draw(compiler *c, syntax *expression, syntax *condition, syntax *weighting) {
    value *where = condition ? eval_where(c, condition) : NULL;
    if (where && !selects_values(where)) {
        add_cut(c, plan_printf(c, "%s", c->analysis->draw_where.text), value_truth(c, where));
        where = NULL;
    }
    value *x = eval(c, expression);
    if (where && !holds_list(x))
        refuse(c, "the condition has many values and the expression one; use any(...) or all(...)");
    value *weight = weighting ? apply_weight(c, weighting) : NULL;
    if (weight && !holds_list(x))
        refuse(c, "the weight has many values and the expression one; use prod(...) or sum(...)");
    c->g->site = expression->where;
    const barn_binning *binning = &c->analysis->binning;
    size_t axes = count_axes(c, innermost_item(x));
    if (binning->axes == 0) {
        keep_points(c, x, where, axes);
        return;
    }
    bool for_any_axes = binning->edges[0] && binning->edges[0] == binning->edges[BARN_MAX_AXES - 1];
    if (binning->axes != axes && !(for_any_axes && binning->axes == BARN_MAX_AXES))
        refuse(c, "the expression has %zu axes, but the binning %zu", axes, binning->axes);
    barn_axis_spec specs[BARN_MAX_AXES];
    for (size_t k = 0; k < axes; k++) {
        const syntax *shown =
            expression->kind == S_TUPLE && expression->count == axes ? expression->kids[k] : expression;
        value *range = value_pair(c, value_float(c, binning->low[k]), value_float(c, binning->high[k]));
        specs[k] = read_axis(c, drawn_bins(c, binning, k), range, value_text(c, syntax_text(&c->arena, shown)), NULL);
    }
    fill(c, &(filling){.histogram = declare_histogram(c, "draw", BARN_SUMS, specs, axes), .axes = axes}, x, weight,
         where);
}

const builtin histogram_builtins[] = {
    {"hist", run_hist, BARN_SUMS}, {"profile", run_hist, BARN_PROFILE}, {"efficiency", run_hist, BARN_EFFICIENCY}, {0}};
