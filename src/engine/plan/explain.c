/* explain.c - a plan as text for people. */
#include "engine/plan/plan.h"
#include <barn/number.h>

static void append_op(GString *out, opcode op) {
#define NAME_OF(NAME, ...) #NAME,
#define PLAIN_NAME_OF(NAME) #NAME,
    static const char *const names[] = {LANEWISE_OPS(NAME_OF) OTHER_OPS(PLAIN_NAME_OF)};
    g_autofree char *name = g_ascii_strdown(names[op], -1);
    g_string_append(out, name);
}

static void append_register(GString *out, const barn_plan *plan, uint32_t number) {
    register_info info = g_array_index(plan->registers, register_info, number);
    char text[BARN_NUMBER_SIZE];
    if (info.kind != REGISTER_CONSTANT || info.node->op == OP_TABLE)
        g_string_append_printf(out, "%c%u", "bifat"[info.kind], number);
    else if (info.node->type == LANE_F)
        g_string_append(out, barn_format_double(info.node->immediate.f, text));
    else if (info.node->type == LANE_I)
        g_string_append_printf(out, "%" PRId64, info.node->immediate.i);
    else
        g_string_append(out, info.node->immediate.b ? "True" : "False");
}

/* What a step reads, calls or fills, or NULL. */
static const char *subject(const barn_plan *plan, const plan_step *s) {
    const void *pointer = s->node->immediate.pointer;
    if (op_reads_view(s->op)) return g_array_index(plan->reads, column_read, ((const view *)pointer)->slot).name;
    if (s->op == OP_CALL) return ((const call_target *)pointer)->name;
    if (s->op == OP_CUT && !pointer) return "the input's nominal events";
    if (op_fills_output(s->op)) return ((const output *)pointer)->name;
    return s->op == OP_CHECK ? s->node->message : NULL;
}

static void append_steps(GString *out, const barn_plan *plan, uint32_t begin, uint32_t end, int indent) {
    for (uint32_t at = begin; at < end;) {
        const plan_step *s = &g_array_index(plan->steps, plan_step, at++);
        if (s->op == OP_RESET || s->op == OP_PATTERN) continue;
        g_string_append_printf(out, "%*s", indent, "");
        if (g_array_index(plan->registers, register_info, s->out).kind != REGISTER_CONSTANT) {
            append_register(out, plan, s->out);
            g_string_append(out, " = ");
        }
        if (s->op == OP_OWNER)
            g_string_append(out, "filter");
        else
            append_op(out, s->op);
        if (subject(plan, s)) g_string_append_printf(out, " '%s'", subject(plan, s));
        uint32_t shown = s->op == OP_LOOP ? LOOP_ITEMS : s->count - op_positions(s->op, s->node->count);
        for (uint32_t k = s->op == OP_COLLECT; k < shown; k++) {
            g_string_append_c(out, ' ');
            append_register(out, plan, s->in[k]);
        }
        g_string_append_c(out, '\n');
        if (!s->end) continue;
        for (uint32_t k = LOOP_ITEMS; s->op == OP_LOOP && k < s->count; k += ITEM_OPERANDS)
            g_string_append_printf(out, "%*si%u = item i%u\n", indent + 2, "", s->in[k + ITEM_POSITION],
                                   s->in[k + ITEM_START]);
        append_steps(out, plan, at, s->end, indent + 2);
        at = s->end;
    }
}

static void append_outputs(GString *out, const barn_plan *plan) {
    static const char *const kinds[] = {"histogram", "cut", "summary"};
    for (guint i = 0; i < plan->outputs->len; i++) {
        const output *o = plan->outputs->pdata[i];
        if (!o->variation) g_string_append_printf(out, "  %s '%s'\n", kinds[o->kind], o->name);
    }
    for (size_t i = 0; i < plan->rows.empty.schema.count; i++)
        g_string_append_printf(out, "  column '%s'\n", plan->rows.empty.schema.fields[i].name);
    for (guint i = 0; i < plan->variations->len; i++)
        g_string_append_printf(out, "  variation '%s'\n", (const char *)plan->variations->pdata[i]);
}

char *plan_describe(const barn_plan *plan) {
    GString *out = g_string_new("Columns:\n");
    for (guint i = 0; i < plan->reads->len; i++) {
        const column_read *read = &g_array_index(plan->reads, column_read, i);
        g_string_append_printf(out, "  %s%s%s\n", read->name, read->values_needed ? "" : ", lengths only",
                               read->needed_in->parent ? ", for selected events" : "");
    }
    if (plan->notes->len) g_string_append(out, "Four-vectors:\n");
    for (guint i = 0; i < plan->notes->len; i++) g_string_append_printf(out, "  %s\n", (char *)plan->notes->pdata[i]);
    g_string_append(out, "Outputs:\n");
    append_outputs(out, plan);
    g_string_append_printf(out, "Steps (%s):\n", plan->graph.kernels->name);
    append_steps(out, plan, 0, plan->steps->len, 2);
    return g_string_free(out, false);
}
