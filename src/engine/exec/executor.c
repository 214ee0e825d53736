/* executor.c - binds a plan's steps to memory, and drives them over batches. */
#include "engine/exec/executor.h"
#include <internal/source.h>

bool run_steps(barn_executor *x, uint32_t begin, uint32_t end) {
    for (action *a = x->actions + begin, *last = x->actions + end; a < last;) {
        const plan_step *s = a->step;
        size_t n = *a->lanes;
        /* No step runs over no lanes, so a filter must be told that it is empty. */
        if (n == 0 && s->op == OP_OWNER) x->lanes[s->node->scope->id] = 0;
        if (n > 0 && a->kernel)
            a->kernel(n, a->out, a->in, s->constants);
        else if (n > 0 && !a->run(x, a, n))
            return false;
        a = s->end ? x->actions + s->end : a + 1;
    }
    return true;
}

static bool run_filter(barn_executor *x, action *a, size_t n) {
    x->lanes[a->step->node->scope->id] = x->kernels->lanes->filter(n, a->out, a->in[0]);
    return true;
}

static bool run_index(barn_executor *x, action *a, size_t n) {
    x->kernels->lanes->count_up(n, a->out, 0, 1);
    return true;
}

static bool run_broadcast(barn_executor *x, action *a, size_t n) {
    immediate value = a->step->node->immediate;
    if (a->step->node->type == LANE_B)
        memset(a->out, value.b, PADDED(n));
    else
        x->kernels->lanes->count_up(n, a->out, value.i, 0);
    return true;
}

static bool run_pattern(barn_executor *x, action *a, size_t n) {
    if (a->step->count == 0)
        ((access_pattern *)a->out)->spread = SPREAD_CONSECUTIVE;
    else
        x->kernels->gathers->find_pattern(n, a->out, a->in[0]);
    return true;
}

void gather_lanes(const barn_executor *x, lane_type type, size_t n, void *out, const void *values, size_t size,
                  const lane_I *positions, const access_pattern *at) {
    static const barn_type stored[] = {[LANE_B] = BARN_BOOL, [LANE_I] = BARN_I64, [LANE_F] = BARN_F64};
    access_pattern own;
    if (!at) x->kernels->gathers->find_pattern(n, &own, positions);
    if (size > 0)
        x->kernels->gathers->load[stored[type]](n, out, values, size, positions, at ? at : &own);
    else
        memset(out, 0, n * lane_size(type));
}

static bool run_gather(barn_executor *x, action *a, size_t n) {
    gather_lanes(x, a->step->node->type, n, a->out, a->in[0], LANES + LANE_PADDING, a->in[1], a->in[2]);
    return true;
}

bool fail_at_event(barn_executor *x, site where, lane_I row, const char *message) {
    int64_t entry;
    barn_rows event = {.first = x->batch.first + (uint64_t)row, .count = 1};
    return barn_reader_entries(x->reader, &event, &entry, x->err) &&
           site_fail(where, x->err, BARN_ERROR_ANALYSIS, "%s, in the event at entry %" PRId64, message, entry);
}

static bool run_check(barn_executor *x, action *a, size_t n) {
    const node *check = a->step->node;
    const lane_B *failed = memchr(a->in[1], 1, n);
    memcpy(a->out, a->in[0], n * lane_size(check->type));
    if (!failed) return true;
    size_t lane = failed - (const lane_B *)a->in[1];
    g_autoptr(GString) message = g_string_new(check->message);
    if (check->count == 5)
        g_string_append_printf(message, " (%" PRId64 " and %" PRId64 ")", ((const lane_I *)a->in[3])[lane],
                               ((const lane_I *)a->in[4])[lane]);
    return fail_at_event(x, check->site, ((const lane_I *)a->in[2])[lane], message->str);
}

step_function *find_function(const plan_step *s) {
    opcode op = s->op;
    switch (op) {
    case OP_LOOP: return s->node->scope->across ? run_across : run_blocks;
    case OP_ROUNDS: return run_rounds;
    case OP_OWNER: return run_filter;
    case OP_INDEX: return run_index;
    case OP_BROADCAST: return run_broadcast;
    case OP_PATTERN: return run_pattern;
    case OP_GATHER: return run_gather;
    case OP_CHECK: return run_check;
    default: break;
    }
    step_function *(*const files[])(opcode) = {column_step, list_step,   across_step,
                                               fill_step,   output_step, outside_step};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (files[i](op)) return files[i](op);
    g_assert_not_reached();
}

/* The count of lanes that a step runs over. */
static const size_t *step_lanes(const barn_executor *x, const plan_step *s) {
    if (s->op == OP_BROADCAST) return &x->capacity;
    if (s->op == OP_RESET) return s->node->array ? &x->capacity : &x->lanes[s->node->scope->id];
    /* The step that makes a scope's lanes runs over those of its parent. */
    bool makes_lanes = s->node->op == OP_OWNER && s->op != OP_READ;
    const scope *over = makes_lanes ? s->node->from->parent : s->node->from;
    return &x->lanes[over->id];
}

/* Returns each register's address. */
static void **place_registers(barn_executor *x, barn_error *err) {
    const GArray *registers = x->plan->registers;
    void **places = barn_arena_new(&x->arena, void *, registers->len);
    x->arrays = barn_arena_new(&x->arena, barn_buffer, registers->len);
    size_t size = 0, lanes = LANES + LANE_PADDING;
    for (guint i = 0; i < registers->len; i++) {
        register_kind kind = g_array_index(registers, register_info, i).kind;
        if (kind < REGISTER_ARRAY) size += lanes * lane_size((lane_type)kind);
    }
    if (!barn_buffer_resize(&x->memory, size, 1, err)) return NULL;
    char *next = memset(x->memory.data, 0, size);
    for (guint i = 0; i < registers->len; i++) {
        register_info info = g_array_index(registers, register_info, i);
        if (info.kind == REGISTER_CONSTANT) {
            places[i] = (void *)(info.node->op == OP_TABLE ? info.node->immediate.pointer : &info.node->immediate);
        } else if (info.kind == REGISTER_ARRAY) {
            places[i] = &x->arrays[i];
        } else {
            places[i] = next;
            next += lanes * lane_size((lane_type)info.kind);
        }
    }
    return places;
}

static bool bind_steps(barn_executor *x, barn_error *err) {
    void **places = place_registers(x, err);
    if (!places) return false;
    x->actions = barn_arena_new(&x->arena, action, x->plan->steps->len);
    for (guint i = 0; i < x->plan->steps->len; i++) {
        const plan_step *s = &g_array_index(x->plan->steps, plan_step, i);
        action *a = &x->actions[i];
        *a = (action){.step = s, .lanes = step_lanes(x, s), .out = places[s->out]};
        if (op_is_lanewise(s->op))
            a->kernel = kernels_find(x->kernels, s->op, s->node->type);
        else
            a->run = find_function(s);
        a->in = barn_arena_new(&x->arena, const void *, s->count);
        for (uint32_t k = 0; k < s->count; k++) a->in[k] = places[s->in[k]];
    }
    return true;
}

/* BARN_BATCH makes batches and blocks smaller, to show that no result depends on their size. */
static bool choose_capacity(size_t *capacity, barn_error *err) {
    const char *text = g_getenv("BARN_BATCH");
    guint64 chosen = LANES;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT32, &chosen, NULL))
        return barn_fail(err, BARN_ERROR_USAGE, "BARN_BATCH is '%s'; it must be a number of events", text);
    *capacity = MIN(chosen, LANES);
    return true;
}

barn_executor *barn_executor_new(const barn_plan *plan, barn_result *result, barn_error *err) {
    g_autoptr(barn_executor) x = g_new0(barn_executor, 1);
    x->plan = plan;
    x->kernels = plan->graph.kernels;
    x->result = result;
    x->split = aligned_alloc(_Alignof(barn_split), sizeof *x->split);
    if (!x->split) {
        barn_fail(err, BARN_ERROR_LIMIT, "out of memory");
        return NULL;
    }
    x->lanes = barn_arena_new(&x->arena, size_t, plan->graph.scope_count);
    x->blocks = barn_arena_new(&x->arena, item_block, plan->graph.scope_count);
    x->columns = barn_arena_new(&x->arena, barn_column, plan->reads->len);
    x->views = barn_arena_new(&x->arena, view_state, plan->views->len);
    for (guint i = 0; i < plan->texts->len; i++) {
        barn_text text = {plan->texts->pdata[i], strlen(plan->texts->pdata[i])};
        if (!barn_buffer_append(&x->texts, &text, sizeof text, err)) return NULL;
    }
    if (!choose_capacity(&x->capacity, err) || !bind_steps(x, err) || !book_outputs(x, err)) return NULL;
    return g_steal_pointer(&x);
}

void barn_executor_free(barn_executor *x) {
    if (!x) return;
    for (guint i = 0; x->actions && i < x->plan->steps->len; i++) barn_buffer_clear(&x->actions[i].scratch);
    for (guint i = 0; x->arrays && i < x->plan->registers->len; i++) barn_buffer_clear(&x->arrays[i]);
    for (guint i = 0; x->views && i < x->plan->views->len; i++) barn_buffer_clear(&x->views[i].map);
    free(x->split);
    barn_buffer_clear(&x->memory);
    barn_buffer_clear(&x->texts);
    barn_arena_clear(&x->arena);
    g_free(x);
}
