/* column_steps.c - reads a batch's columns, lines the fields of a collection up with its leader, and loads values. */
#include "engine/exec/executor.h"
#include <internal/source.h>

static const uint32_t *offsets_of(const view_state *state, int level) {
    return state->column->offsets[level] + state->first;
}

static lane_I mapped(const view_state *state, size_t position) {
    return state && state->remapped ? ((const lane_I *)state->map.data)[position] : (lane_I)position;
}

static bool same_layout(const uint32_t *a, const uint32_t *b, size_t lists) {
    uint32_t differs = 0;
    for (size_t i = 1; a != b && i <= lists; i++) differs |= (a[i] - a[0]) ^ (b[i] - b[0]);
    return !differs;
}

/* The row of the batch that holds element `position` of a list level. */
static lane_I row_of(const barn_column *column, int level, size_t position) {
    size_t begin, end;
    barn_column part = *column;
    for (part.rows = 1; part.rows < column->rows; part.rows++) {
        barn_column_span(&part, level, &begin, &end);
        if (end - begin > position) break;
    }
    return (lane_I)part.rows - 1;
}

static bool fail_to_align(barn_executor *x, const view *v, lane_I row, uint32_t length, uint32_t leader_length) {
    const column_read *reads = (const column_read *)x->plan->reads->data;
    g_autofree char *message =
        g_strdup_printf("the fields of '%s' differ in length: '%s' has %u values and '%s' has %u", v->aligned_to->name,
                        reads[v->slot].name, length, reads[v->aligned_to->lists->slot].name, leader_length);
    return fail_at_event(x, v->site, row, message);
}

/* Checks that a field's lists are as long as the leader's, in the `n` rows that matter. They mostly start at the same
 * positions too; where a reader has skipped other rows for one column than for the other, a map bridges the two. */
static bool align(barn_executor *x, const view *v, size_t n, const lane_I *rows) {
    view_state *state = &x->views[v->number];
    const view_state *leader = &x->views[v->aligned_to->lists->number];
    const view_state *outer = v->outer ? &x->views[v->outer->number] : NULL;
    const uint32_t *wanted = offsets_of(leader, v->level - 1);
    const uint32_t *own = outer ? offsets_of(outer, v->level - 1) : state->column->offsets[0];
    if (!leader->remapped && !(outer && outer->remapped) && same_layout(own, wanted, leader->size)) return true;

    size_t positions = wanted[leader->size] - wanted[0];
    size_t lists = n;
    if (outer) lists = outer->remapped ? outer->map.size / sizeof(lane_I) : outer->size;
    if (!barn_buffer_resize(&state->map, positions, sizeof(lane_I), x->err)) return false;
    lane_I *map = memset(state->map.data, 0xff, state->map.size);
    state->remapped = true;
    for (size_t i = 0; i < lists; i++) {
        lane_I mine = outer ? mapped(outer, i) : rows[i], its = outer ? mapped(leader, i) : rows[i];
        if (mine < 0 || its < 0) continue;
        uint32_t length = own[mine + 1] - own[mine], leader_length = wanted[its + 1] - wanted[its];
        if (length != leader_length)
            return fail_to_align(x, v, row_of(state->column, v->level - 1, (size_t)mine), length, leader_length);
        for (uint32_t k = 0; k < length; k++) map[wanted[its] - wanted[0] + k] = own[mine] - own[0] + k;
    }
    return true;
}

static bool list_texts(barn_executor *x, view_state *state) {
    state->first_text = x->texts.size / sizeof(barn_text);
    barn_text *texts = barn_buffer_extend(&x->texts, state->size, sizeof *texts, x->err);
    const uint32_t *offsets = state->column->text_offsets;
    for (size_t i = 0, k = state->first; texts && i < state->size; i++, k++)
        texts[i] = (barn_text){(const char *)state->column->values + offsets[k], offsets[k + 1] - offsets[k]};
    return texts != NULL;
}

static bool open_view(barn_executor *x, const view *v, size_t n, const lane_I *rows) {
    view_state *state = &x->views[v->number];
    size_t end;
    state->column = &x->columns[v->slot];
    state->remapped = false;
    barn_column_span(state->column, v->level, &state->first, &end);
    state->size = end - state->first;
    if (v->values_needed && state->column->type == BARN_STRING && !list_texts(x, state)) return false;
    return !v->aligned_to || align(x, v, n, rows);
}

static bool run_read(barn_executor *x, action *a, size_t n) {
    const scope *here = a->step->node->scope;
    barn_rows rows = x->batch;
    if (n < rows.count) rows.wanted = a->in[0], rows.wanted_count = n;
    for (guint slot = 0; slot < x->plan->reads->len; slot++) {
        const column_read *read = &g_array_index(x->plan->reads, column_read, slot);
        rows.offsets_only = !read->values_needed;
        if (read->needed_in == here && !barn_reader_read(x->reader, slot, &rows, &x->columns[slot], x->err))
            return false;
    }
    for (guint i = 0; i < x->plan->views->len; i++) {
        const view *v = x->plan->views->pdata[i];
        if (v->needed_in == here && !open_view(x, v, n, a->in[0])) return false;
    }
    return true;
}

static void load(const barn_executor *x, const view_state *state, size_t n, void *out, const lane_I *positions,
                 const access_pattern *at) {
    const barn_column *column = state->column;
    if (column->type == BARN_STRING) {
        for (size_t i = 0; i < n; i++)
            ((lane_I *)out)[i] = (lane_I)(state->first_text + MIN((size_t)positions[i], state->size - 1));
        return;
    }
    const char *values = (const char *)column->values + state->first * barn_type_size(column->type);
    x->kernels->gathers->load[column->type](n, out, values, state->size, positions, at);
}

static bool run_view(barn_executor *x, action *a, size_t n) {
    const view *v = a->step->node->immediate.pointer;
    const view_state *state = &x->views[v->number];
    const gather_kernels *gathers = x->kernels->gathers;
    const lane_I *positions = a->in[0];
    const access_pattern *at = a->in[1];
    access_pattern remapped;
    if (state->size == 0) {
        memset(a->out, 0, n * lane_size(a->step->node->type));
        return true;
    }
    if (state->remapped) {
        if (!barn_buffer_resize(&a->scratch, n, sizeof(lane_I), x->err)) return false;
        gather_lanes(x, LANE_I, n, a->scratch.data, state->map.data, array_length(&state->map, LANE_I), positions, at);
        gathers->find_pattern(n, &remapped, positions = a->scratch.data);
        at = &remapped;
    }
    const uint8_t *valid = state->column->valid;
    switch (a->step->op) {
    case OP_LOAD: load(x, state, n, a->out, positions, at); break;
    case OP_START: gathers->starts(n, a->out, offsets_of(state, v->level), state->size, positions, at); break;
    case OP_LENGTH: gathers->lengths(n, a->out, offsets_of(state, v->level), state->size, positions, at); break;
    default:
        if (valid)
            gather_lanes(x, LANE_B, n, a->out, valid + state->first, state->size, positions, at);
        else
            memset(a->out, 1, n);
    }
    return true;
}

static bool run_entry(barn_executor *x, action *a, size_t n) {
    if (!barn_buffer_resize(&a->scratch, x->batch.count, sizeof(lane_I), x->err) ||
        !barn_reader_entries(x->reader, &x->batch, a->scratch.data, x->err))
        return false;
    gather_lanes(x, LANE_I, n, a->out, a->scratch.data, x->batch.count, a->in[0], NULL);
    return true;
}

step_function *column_step(opcode op) {
    if (op == OP_READ) return run_read;
    if (op == OP_ENTRY) return run_entry;
    return op_reads_view(op) ? run_view : NULL;
}
