/* fill_steps.c - the steps that fill histograms. */
#include "engine/exec/executor.h"
#include <math.h>

static bool run_fill(barn_executor *x, action *a, size_t n) {
    if (a->step->count == 1) return barn_histogram_add(a->target, n, a->in[0], NULL, x->err);
    return check_weights(x, a, n, 1) && barn_histogram_add(a->target, n, a->in[0], a->in[1], x->err);
}

/* A step of its own, which no rewrite moves: only an entry that is filled may give an axis a label. */
static bool run_fill_each(barn_executor *x, action *a, size_t n) {
    enum { WEIGHT, ROW, LAYER, AXES };
    const output *o = a->step->node->immediate.pointer;
    if (!check_weights(x, a, n, WEIGHT) || !barn_buffer_resize(&a->scratch, 2 * PADDED(n), sizeof(lane_I), x->err))
        return false;
    const lane_F *weights = a->in[WEIGHT];
    const lane_I *layers = a->in[LAYER];
    lane_I *cells = a->scratch.data;
    lane_F *chosen = (lane_F *)(cells + PADDED(n));
    size_t count = 0;
    bool is_weighted = false, is_text[BARN_MAX_AXES] = {0};
    const lane_I *const *given = (const lane_I *const *)a->in + AXES;
    for (size_t k = 0; k < o->count; k++) is_text[k] = barn_axis_grows_by_text(&o->axes[k]);
    barn_category point[BARN_MAX_AXES] = {0};
    lane_I cell = 0;
    for (size_t i = 0; i < n; i++) {
        bool repeats = i > 0 && layers[i] == layers[i - 1]; /* as the numbers of runs do */
        for (size_t k = 0; repeats && k < o->count; k++) repeats = given[k][i] == given[k][i - 1];
        for (size_t k = 0; !repeats && k < o->count; k++)
            point[k] =
                is_text[k] ? (barn_category){.text = text_at(x, given[k][i])} : (barn_category){.number = given[k][i]};
        if (!repeats) cell = barn_histogram_find_cell(a->target, point, layers[i]);
        cells[count] = cell;
        is_weighted |= weights[i] != 1;
        if (cells[count] >= 0)
            chosen[count++] = weights[i];
        else if (!barn_histogram_hold(a->target, point, layers[i], weights[i], x->err))
            return false;
    }
    return barn_histogram_add(a->target, count, cells, is_weighted ? chosen : NULL, x->err) &&
           barn_histogram_settle(a->target, true, x->err);
}

/* What WHERE leaves in its register. */
typedef struct __attribute__((may_alias)) {
    size_t count;
    uint16_t lanes[];
} chosen_lanes;

static bool run_where(barn_executor *x, action *a, size_t n) {
    chosen_lanes *chosen = a->out;
    chosen->count = x->kernels->lanes->narrow_filter(n, chosen->lanes, a->in[0]);
    return true;
}

/* A weight need be finite only where it is used. Gives the weights with 0 in all other lanes, or NULL. */
static const lane_F *used_weights(barn_executor *x, action *a, size_t n, const barn_fill *fills, size_t count) {
    if (!barn_buffer_resize(&a->scratch, PADDED(n), sizeof(lane_F), x->err)) return NULL;
    lane_F *used = memset(a->scratch.data, 0, a->scratch.size);
    const lane_F *weights = a->in[FILLS_WEIGHT];
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < fills[k].count; i++) used[fills[k].lanes[i]] = weights[fills[k].lanes[i]];
    return check_finite_weights(x, a, n, used, a->in[FILLS_ROW]) ? used : NULL;
}

static bool run_fills(barn_executor *x, action *a, size_t n) {
    barn_fill *fills = a->target;
    size_t count = fills_count(a->step);
    for (size_t k = 0; k < count; k++) {
        const chosen_lanes *chosen = a->in[FILLS_TARGETS + 2 * k + 1];
        fills[k].count = chosen->count;
    }
    const lane_F *weights = a->step->node->inputs[FILLS_WEIGHT]->type == LANE_F ? a->in[FILLS_WEIGHT] : NULL;
    if (weights && !x->kernels->all_finite(n, weights) && !(weights = used_weights(x, a, n, fills, count)))
        return false;
    return barn_cells_fill_many(fills, count, n, weights, x->split, x->err);
}

void bind_fills(barn_executor *x, action *a) {
    const output *const *histograms = a->step->node->immediate.pointer;
    barn_fill *fills = a->target = barn_arena_new(&x->arena, barn_fill, fills_count(a->step));
    for (size_t k = 0; k < fills_count(a->step); k++) {
        const chosen_lanes *chosen = a->in[FILLS_TARGETS + 2 * k + 1];
        fills[k].sums = barn_histogram_sums(x->booked[histograms[k]->number]);
        fills[k].cells = a->in[FILLS_TARGETS + 2 * k];
        fills[k].lanes = chosen->lanes;
    }
}

step_function *fill_step(opcode op) {
    switch (op) {
    case OP_FILL: return run_fill;
    case OP_FILL_EACH: return run_fill_each;
    case OP_WHERE: return run_where;
    case OP_FILLS: return run_fills;
    default: return NULL;
    }
}
