/* function_steps.c - steps on strings, and calls to functions from outside the language. */
#include "engine/exec/executor.h"

barn_text text_at(const barn_executor *x, lane_I number) {
    size_t count = x->texts.size / sizeof(barn_text);
    return ((const barn_text *)x->texts.data)[(size_t)number < count ? number : 0];
}

void texts_at(const barn_executor *x, size_t n, const lane_I *numbers, barn_text *out) {
    for (size_t i = 0; i < n; i++) out[i] = text_at(x, numbers[i]);
}

lane_I text_operation(opcode op, barn_text a, barn_text b) {
    size_t shorter = MIN(a.size, b.size);
    int order = shorter ? memcmp(op == OP_TEXT_ENDS ? a.data + a.size - shorter : a.data, b.data, shorter) : 0;
    lane_I characters = 0;
    switch (op) {
    case OP_TEXT_ORDER: return order ? order : (lane_I)a.size - (lane_I)b.size;
    case OP_TEXT_HOLDS: return b.size == 0 || (a.size > 0 && memmem(a.data, a.size, b.data, b.size));
    case OP_TEXT_LENGTH:
        for (size_t i = 0; i < a.size; i++) characters += (a.data[i] & 0xc0) != 0x80;
        return characters;
    default: return a.size >= b.size && order == 0;
    }
}

static bool run_text(barn_executor *x, action *a, size_t n) {
    const lane_I *left = a->in[0], *right = a->in[a->step->count - 1];
    for (size_t i = 0; i < n; i++) {
        lane_I result = text_operation(a->step->op, text_at(x, left[i]), text_at(x, right[i]));
        if (a->step->node->type == LANE_B)
            ((lane_B *)a->out)[i] = (lane_B)result;
        else
            ((lane_I *)a->out)[i] = result;
    }
    return true;
}

static bool run_call(barn_executor *x, action *a, size_t n) {
    const node *call = a->step->node;
    const call_target *target = call->immediate.pointer;
    size_t count = call->count - 1, failed_row = n;
    size_t text_count = 0, kept = target->results > 1 ? n * target->results : 0;
    for (size_t k = 0; k < count; k++) text_count += target->types[k] == BARN_STRING ? n : 0;
    size_t size = kept * sizeof(lane_F) + count * sizeof(barn_argument) + text_count * sizeof(barn_text);
    if (!barn_buffer_resize(&a->scratch, size + 1, 1, x->err)) return false;
    barn_argument *arguments = (barn_argument *)((lane_F *)a->scratch.data + kept);
    barn_text *texts = (barn_text *)(arguments + count);
    for (size_t k = 0; k < count; k++) {
        arguments[k] = (barn_argument){target->types[k], is_constant(call->inputs[k + 1]), a->in[k + 1]};
        if (target->types[k] != BARN_STRING) continue;
        texts_at(x, n, a->in[k + 1], texts);
        arguments[k].values = texts;
        texts += n;
    }
    barn_error failure = {BARN_ERROR_FAILED, "it failed"};
    if (target->function.call(target->function.self, n, arguments, count, kept ? a->scratch.data : a->out, &failed_row,
                              &failure)) {
        if (kept) x->kernels->lanes->count_up(n, a->out, (lane_I)(a - x->actions) * LANES, 1);
        for (size_t i = 0; call->type == LANE_B && i < n; i++) ((lane_B *)a->out)[i] = ((lane_B *)a->out)[i] != 0;
        return true;
    }
    barn_error_prefix(&failure, "%s", target->name);
    if (failed_row < n) return fail_at_event(x, call->site, ((const lane_I *)a->in[0])[failed_row], failure.message);
    return site_fail(call->site, x->err, failure.code == BARN_ERROR_CANCELLED ? failure.code : BARN_ERROR_ANALYSIS,
                     "%s", failure.message);
}

/* Its lanes are some of the call's, whose results last as long as they do. */
static bool run_result(barn_executor *x, action *a, size_t n) {
    const lane_I *places = a->in[0];
    const action *call = x->actions + places[0] / LANES;
    g_assert(call->step->op == OP_CALL);
    const lane_F *column = (const lane_F *)call->scratch.data + (size_t)a->step->node->immediate.i * *call->lanes;
    for (size_t i = 0; i < n; i++) ((lane_F *)a->out)[i] = column[places[i] % LANES];
    return true;
}

step_function *outside_step(opcode op) {
    if (op == OP_CALL) return run_call;
    if (op == OP_RESULT) return run_result;
    return op >= OP_TEXT_ORDER && op <= OP_TEXT_LENGTH ? run_text : NULL;
}
