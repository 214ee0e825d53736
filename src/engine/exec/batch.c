/* batch.c - sizes batches to the work.
 *
 * A list that must be held whole, such as a sorted one, is held for all events of a batch at once. How long it gets
 * shows only while it is made. So a batch in which one grows too long is given up there, and run again in parts, with
 * the effects that it has had already left out. Later batches keep the smaller size until their lists are short. */
#include "engine/exec/executor.h"

enum { SHRINK_BY = 4 };

static bool has_effects(const barn_executor *x, uint32_t begin, uint32_t end) {
    for (uint32_t i = begin; i < end; i++)
        if (op_is_effect(x->actions[i].step->op)) return true;
    return false;
}

static uint32_t step_after(const barn_executor *x, uint32_t index) {
    return x->actions[index].step->end ? x->actions[index].step->end : index + 1;
}

bool give_up_batch(barn_executor *x, const action *a) {
    if (x->batch.count == 1) return false;
    x->sizing.events = MAX(x->batch.count / SHRINK_BY, 1);
    uint32_t outermost = 0;
    while (x->actions + step_after(x, outermost) <= a) outermost = step_after(x, outermost);
    /* Effects in the same loop have seen some of the events, and nothing tells which. */
    if (has_effects(x, outermost, step_after(x, outermost))) return false;
    x->sizing.given_up_at = x->actions + outermost;
    return true;
}

static bool skip_effect(G_GNUC_UNUSED barn_executor *x, G_GNUC_UNUSED action *a, G_GNUC_UNUSED size_t n) {
    return true;
}

static bool run_batch(barn_executor *x, const action *effects_from) {
    x->lanes[x->plan->graph.root->id] = x->batch.count;
    x->texts.size = x->plan->texts->len * sizeof(barn_text);
    x->sizing.given_up_at = NULL;
    x->sizing.longest = 0;
    for (action *a = x->actions; a < effects_from; a++)
        if (op_is_effect(a->step->op)) a->run = skip_effect;
    bool ok = run_steps(x, 0, x->plan->steps->len);
    for (action *a = x->actions; a < effects_from; a++)
        if (op_is_effect(a->step->op)) a->run = find_function(a->step);
    return ok;
}

/* The effects before `effects_from` have seen these events. */
static bool run_events(barn_executor *x, uint64_t first, uint64_t end, const action *effects_from) {
    const barn_run_hooks *hooks = x->hooks;
    for (size_t count; first < end; first += count) {
        if (hooks->cancel && atomic_load_explicit(hooks->cancel, memory_order_relaxed))
            return barn_fail(x->err, BARN_ERROR_CANCELLED, "interrupted");
        count = MIN(x->sizing.events, end - first);
        x->batch = (barn_rows){.first = first, .count = count};
        if (!run_batch(x, effects_from)) {
            const action *reached = x->sizing.given_up_at;
            if (!reached || !run_events(x, first, first + count, MAX(reached, effects_from))) return false;
            continue;
        }
        if (!x->plan->counts_events) barn_result_add_events(x->result, count);
        if (hooks->events_done) atomic_fetch_add_explicit(hooks->events_done, count, memory_order_relaxed);
        if (x->sizing.longest < LONG_ARRAY_ITEMS / SHRINK_BY) x->sizing.events = MIN(2 * x->sizing.events, x->capacity);
    }
    return true;
}

bool barn_executor_run(barn_executor *x, barn_reader *reader, uint64_t rows, const barn_run_hooks *hooks,
                       barn_error *err) {
    static const barn_run_hooks no_hooks = {0};
    x->reader = reader;
    x->hooks = hooks ? hooks : &no_hooks;
    x->err = err;
    if (x->sizing.events == 0) x->sizing.events = x->capacity;
    return run_events(x, 0, rows, x->actions) && end_partition(x);
}
