/* loop_steps.c - the steps that run a body: over the blocks of a loop, and round after round. */
#include "engine/exec/executor.h"

bool run_body(barn_executor *x, const action *loop, size_t lanes) {
    x->lanes[loop->step->node->scope->id] = lanes;
    if (x->hooks->cancel && atomic_load_explicit(x->hooks->cancel, memory_order_relaxed))
        return barn_fail(x->err, BARN_ERROR_CANCELLED, "interrupted");
    return run_steps(x, (uint32_t)(loop - x->actions) + 1, loop->step->end);
}

void place_items(const barn_executor *x, const action *loop, const void **item, bool gapless, uint64_t done, size_t n) {
    lane_I *positions = (lane_I *)item[ITEM_POSITION];
    access_pattern *found = (access_pattern *)item[ITEM_PATTERN];
    if (gapless) {
        x->kernels->lanes->count_up(n, positions, (lane_I)(*(const uint64_t *)item[ITEM_START] + done), 1);
        found->spread = SPREAD_CONSECUTIVE;
        return;
    }
    lane_I *starts = (lane_I *)found; /* until the pattern is taken */
    gather_lanes(x, LANE_I, n, starts, item[ITEM_START], LANES + LANE_PADDING, loop->in[LOOP_OWNER], NULL);
    x->kernels->lanewise[OP_IADD](n, positions, (const void *[]){starts, loop->in[LOOP_INDEX]}, 0);
    x->kernels->gathers->find_pattern(n, found, positions);
}

/* The last of the parents from `low` on whose list does not start after an item. */
static size_t parent_of(uint64_t item, const uint64_t *starts, size_t low, size_t parents) {
    /* A binary search with no branch to mispredict. */
    for (size_t left = parents - low; left > 1; left -= left / 2)
        low += starts[low + left / 2] - starts[0] <= item ? left / 2 : 0;
    return low;
}

/* The items of lists that lie end to end just count up. If the body needs nothing else, no lanes have to be made. */
bool run_blocks(barn_executor *x, action *a, size_t n) {
    const lane_kernels *kernel = x->kernels->lanes;
    const lane_I *counts = a->in[LOOP_COUNT];
    const void **items = a->in + LOOP_ITEMS;
    size_t item_count = (a->step->count - LOOP_ITEMS) / ITEM_OPERANDS;
    if (!barn_buffer_resize(&a->scratch, item_count, sizeof(bool), x->err)) return false;
    bool *gapless = a->scratch.data, expands = a->step->lanes_used || item_count == 0;
    for (size_t k = 0; k < item_count; k++) {
        gapless[k] =
            (k == 0 && a->step->whole_lists) || kernel->gapless(n, items[ITEM_OPERANDS * k + ITEM_START], counts);
        expands |= !gapless[k];
    }

    const uint64_t *starts = expands ? NULL : items[ITEM_START];
    uint64_t done = 0, total = expands ? 0 : starts[n - 1] + (uint64_t)counts[n - 1] - starts[0];
    item_block *block = &x->blocks[a->step->node->scope->id];
    *block = (item_block){.starts = (const lane_I *)starts};
    for (expansion at = {0}; expands ? at.parent < n : done < total;) {
        size_t lanes = expands ? kernel->expand(&at, n, counts, x->capacity, (lane_I *)a->in[LOOP_OWNER],
                                                (lane_I *)a->in[LOOP_INDEX])
                               : MIN(total - done, x->capacity);
        if (lanes == 0) break;
        if (!expands) {
            block->position = starts[0] + done;
            block->first = block->last;
            block->last = parent_of(done + lanes - 1, starts, block->first, n);
        }
        for (size_t k = 0; k < item_count; k++) place_items(x, a, items + ITEM_OPERANDS * k, gapless[k], done, lanes);
        if (!run_body(x, a, lanes)) return false;
        done += lanes;
    }
    return true;
}

/* Sets every state from its operand STATE_FIRST or STATE_NEXT. A next value lives in the filter `again`, so it is
 * already packed to the lanes that go on, and is never the register of another state. */
static bool set_states(barn_executor *x, const action *a, size_t n, uint32_t from) {
    for (uint32_t k = ROUNDS_STATES; k < a->step->count; k += STATE_OPERANDS) {
        register_kind kind = g_array_index(x->plan->registers, register_info, a->step->in[k]).kind;
        if (kind != REGISTER_ARRAY) {
            memcpy((void *)a->in[k], a->in[k + from], n * lane_size((lane_type)kind));
            continue;
        }
        barn_buffer *state = (barn_buffer *)a->in[k];
        const barn_buffer *value = a->in[k + from];
        state->size = 0;
        if (!barn_buffer_append(state, value->data, value->size, x->err)) return false;
    }
    return true;
}

/* Runs the body until no lane goes on. Lanes that have finished drop out, so a round costs what its lanes do, and a few
 * long lists do not hold up a whole batch. The body's sinks take out what each lane leaves. */
bool run_rounds(barn_executor *x, action *a, size_t n) {
    lane_I *owner = (lane_I *)a->in[ROUNDS_OWNER];
    const lane_I *again = a->in[ROUNDS_AGAIN];
    x->kernels->lanes->count_up(n, owner, 0, 1);
    for (uint32_t from = STATE_FIRST; n > 0; from = STATE_NEXT) {
        if (!set_states(x, a, n, from) || !run_body(x, a, n)) return false;
        size_t going_on = x->lanes[a->step->node->scope->again->id];
        g_assert(going_on <= n);
        n = going_on;
        /* In place: a filter lists its lanes in rising order, so again[i] >= i. */
        for (size_t i = 0; i < n; i++) owner[i] = owner[again[i]];
    }
    return true;
}
