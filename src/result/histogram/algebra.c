/* algebra.c - histograms made from others cell by cell: sums, products, ratios and efficiencies. */
#include "result/histogram/regroup.h"

/* One or two histograms in the same bins. */
typedef struct {
    barn_histogram *a, *b;
    size_t count;        /* of the numbers in each of the four arrays */
    double *x, *y;       /* those of `a` and of `b` */
    double *of_x, *of_y; /* their variances, which follow them */
} operands;

static void clear_operands(operands *o) {
    barn_histogram_free(o->a);
    barn_histogram_free(o->b);
    g_free(o->x);
    g_free(o->y);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(operands, clear_operands)

static bool line_up(operands *o, const barn_histogram *a, const barn_histogram *b, barn_error *err) {
    const barn_histogram *graph = b && barn_storage_is_graph(b->storage) ? b : a;
    if (barn_storage_is_graph(graph->storage))
        return barn_fail(err, BARN_ERROR_USAGE, "'%s' is a graph, which has no bins", graph->name);
    if (b && !barn_histogram_can_join(a, b->axes, b->axis_count))
        return barn_fail(err, BARN_ERROR_USAGE, "histograms '%s' and '%s' have different bins", a->name, b->name);
    if (!(o->a = barn_histogram_copy(a, err)) || (b && !barn_histogram_widen(o->a, b->axes, err))) return false;
    o->b = barn_histogram_from_layers(a->name, b ? b->storage : a->storage, o->a->axes, a->axis_count, NULL, NULL, err);
    g_autoptr(barn_histogram) scaled = b && o->b ? barn_histogram_copy(b, err) : NULL;
    return o->b && (!b || (scaled && barn_histogram_merge(o->b, scaled, err)));
}

/* Reads all the layers, or else one number for each cell. */
static bool read_operands(operands *o, const barn_histogram *a, const barn_histogram *b, bool layers, barn_error *err) {
    if (!line_up(o, a, b, err)) return false;
    o->count = layers ? o->a->cells.count : barn_histogram_cells(o->a);
    if (!(o->x = barn_histogram_arrays_new(o->count, err)) || !(o->y = barn_histogram_arrays_new(o->count, err)))
        return false;
    o->of_x = o->x + o->count, o->of_y = o->y + o->count;
    (layers ? barn_histogram_read_layers : barn_histogram_read)(o->a, o->x, o->of_x);
    (layers ? barn_histogram_read_layers : barn_histogram_read)(o->b, o->y, o->of_y);
    return true;
}

static barn_histogram *from_first(const operands *o, barn_storage storage, barn_error *err) {
    return barn_histogram_from_layers(o->a->name, storage, o->a->axes, o->a->axis_count, o->x, o->of_x, err);
}

/* Two efficiencies, or two profiles, pool their entries. By itself, one is scaled as the numbers that it shows. */
barn_histogram *barn_histogram_combine(const barn_histogram *a, double a_factor, const barn_histogram *b,
                                       double b_factor, barn_error *err) {
    bool keeps_storage = b ? a->storage == b->storage : a->storage == BARN_SUMS || a_factor == 1;
    g_auto(operands) o = {0};
    if (!read_operands(&o, a, b, keeps_storage, err)) return NULL;
    if (!b) b_factor = 0;
    for (size_t i = 0; i < o.count; i++) {
        o.x[i] = o.x[i] * a_factor + o.y[i] * b_factor;
        o.of_x[i] = o.of_x[i] * (a_factor * a_factor) + o.of_y[i] * (b_factor * b_factor);
    }
    return from_first(&o, keeps_storage ? a->storage : BARN_RATIOS, err);
}

barn_histogram *barn_histogram_divide(const barn_histogram *a, const barn_histogram *b, barn_error *err) {
    g_auto(operands) o = {0};
    if (!read_operands(&o, a, b, false, err)) return NULL;
    for (size_t i = 0; i < o.count; i++) {
        o.x[i] = o.y[i] == 0 ? 0 : o.x[i] / o.y[i];
        o.of_x[i] = o.y[i] == 0 ? 0 : (o.of_x[i] + o.x[i] * o.x[i] * o.of_y[i]) / (o.y[i] * o.y[i]);
    }
    return from_first(&o, a->storage == BARN_SUMS && b->storage != BARN_SUMS ? BARN_SUMS : BARN_RATIOS, err);
}

barn_histogram *barn_histogram_multiply(const barn_histogram *a, const barn_histogram *b, barn_error *err) {
    g_auto(operands) o = {0};
    if (!read_operands(&o, a, b, false, err)) return NULL;
    for (size_t i = 0; i < o.count; i++) {
        o.of_x[i] = o.of_x[i] * o.y[i] * o.y[i] + o.of_y[i] * o.x[i] * o.x[i];
        o.x[i] *= o.y[i];
    }
    return from_first(&o, a->storage == BARN_SUMS || b->storage == BARN_SUMS ? BARN_SUMS : BARN_RATIOS, err);
}

/* Weights may be negative, so only their squares tell that one set of entries is not part of another. */
barn_histogram *barn_histogram_efficiency(const barn_histogram *passed, const barn_histogram *all, barn_error *err) {
    const barn_histogram *other = passed->storage != BARN_SUMS ? passed : all;
    if (other->storage != BARN_SUMS) {
        barn_fail(err, BARN_ERROR_USAGE, "an efficiency is made from two histograms of entries, unlike the %s '%s'",
                  barn_storage_name(other->storage), other->name);
        return NULL;
    }
    g_auto(operands) o = {0};
    if (!read_operands(&o, passed, all, false, err)) return NULL;
    g_autofree double *sums = barn_histogram_arrays_new(2 * o.count, err);
    if (!sums) return NULL;
    double *squares = sums + 2 * o.count;
    for (size_t i = 0; i < o.count; i++) {
        if (o.of_x[i] > o.of_y[i] * (1 + 1e-6)) {
            barn_fail(err, BARN_ERROR_USAGE,
                      "'%s' has entries that '%s' lacks; for independent histograms, divide one by the other",
                      passed->name, all->name);
            return NULL;
        }
        sums[2 * i + BARN_LAYER_PASSED] = o.x[i];
        sums[2 * i + BARN_LAYER_FAILED] = o.y[i] - o.x[i];
        squares[2 * i + BARN_LAYER_PASSED] = o.of_x[i];
        squares[2 * i + BARN_LAYER_FAILED] = fmax(o.of_y[i] - o.of_x[i], 0);
    }
    return barn_histogram_from_layers(passed->name, BARN_EFFICIENCY, o.a->axes, o.a->axis_count, sums, squares, err);
}
