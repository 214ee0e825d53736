/* models.c - calls of trained models: lines the arguments up with the model's inputs, and shapes its outputs. */
#include "functions/predictor/predictor.h"
#include "lang/builtins/builtins.h"
#include <math.h>

static node *softmax_scale(compiler *c, node **sums, size_t count) {
    node *greatest = sums[0], *total = real(c, 0);
    for (size_t k = 1; k < count; k++) greatest = choose(c, op2(c, OP_FLT, greatest, sums[k]), sums[k], greatest);
    for (size_t k = 0; k < count; k++) {
        sums[k] = op1(c, OP_EXP, op2(c, OP_FSUB, sums[k], greatest));
        total = op2(c, OP_FADD, total, sums[k]);
    }
    return total;
}

static node *first_greatest(compiler *c, node *const *sums, size_t count) {
    node *greatest = sums[0], *index = integer(c, 0);
    for (size_t k = 1; k < count; k++) {
        node *beats = op2(c, OP_FLT, greatest, sums[k]);
        greatest = choose(c, beats, sums[k], greatest);
        index = choose(c, beats, integer(c, (int64_t)k), index);
    }
    return index;
}

static void apply_link(compiler *c, barn_link link, node **sums, size_t count) {
    node *total = link == BARN_LINK_SOFTMAX ? softmax_scale(c, sums, count) : NULL, *one = real(c, 1);
    for (size_t k = 0; k < count; k++) {
        if (link == BARN_LINK_SOFTMAX) sums[k] = op2(c, OP_FDIV, sums[k], total);
        if (link == BARN_LINK_EXP) sums[k] = op1(c, OP_EXP, sums[k]);
        if (link == BARN_LINK_STEP) sums[k] = choose(c, op2(c, OP_FLT, real(c, 0), sums[k]), one, real(c, 0));
        if (link == BARN_LINK_LOGISTIC)
            sums[k] = op2(c, OP_FDIV, one, op2(c, OP_FADD, one, op1(c, OP_EXP, op1(c, OP_FNEG, sums[k]))));
    }
}

static value *one_or_tuple(compiler *c, value **items, size_t count) {
    return count == 1 ? items[0] : value_sequence(c, V_TUPLE, count, items);
}

static value *call_on_numbers(compiler *c, value **given, size_t count, const void *context) {
    const call_target *target = context;
    const barn_predictor *model = barn_predictor_of(&target->function);
    node **in = scratch(c, node *, count), *valid = c->g->yes;
    for (size_t i = 0; i < count; i++) {
        bool is_none = given[i]->kind == V_NONE;
        if (!is_none && !is_number(given[i]))
            refuse_value(c, given[i], scratch_printf(c, "%s takes numbers", target->name));
        in[i] = is_none ? real(c, NAN) : as_float(c, given[i]);
        if (model->takes_missing)
            in[i] = choose(c, given[i]->valid, in[i], real(c, NAN));
        else
            valid = both(c, valid, given[i]->valid);
    }
    node **sums = call_for_floats(c, target, in, count, valid);
    if (model->link == BARN_LINK_ARGMAX) return value_scalar(c, V_INT, first_greatest(c, sums, model->results), valid);
    apply_link(c, model->link, sums, model->results);
    value **outputs = scratch(c, value *, model->output_count);
    for (size_t k = 0; k < model->output_count; k++) {
        value **numbers = scratch(c, value *, model->outputs[k].width + 1);
        for (size_t i = 0; i < model->outputs[k].width; i++) numbers[i] = value_scalar(c, V_FLOAT, *sums++, valid);
        outputs[k] = one_or_tuple(c, numbers, model->outputs[k].width);
    }
    return one_or_tuple(c, outputs, model->output_count);
}

/* Adds the numbers of one input, from dimension `depth` on. `reached` is false in the padding of a list, which is 0. */
static void add_numbers(compiler *c, const barn_tensor *input, size_t depth, value *v, node *reached, pile *numbers) {
    while (depth < input->rank && input->shape[depth] == 1 && !is_sequence(v)) depth++;
    compiler_spend(c, 1);
    if (depth == input->rank) {
        if (is_sequence(v))
            refuse(c, "the input '%s' has %zu dimensions for a row, and got more", input->name, input->rank);
        pile_add(&c->arena, numbers, value_select(c, reached, v, value_float(c, 0)));
        return;
    }
    size_t length = input->shape[depth];
    if (v->kind != V_NONE && !is_sequence(v))
        refuse_value(c, v,
                     scratch_printf(c, "the input '%s' needs a list or a tuple of %zu here", input->name, length));
    /* What is written out is meant to fit. Only a list of the event's own is padded or cut. */
    if (v->kind != V_NONE && v->kind != V_LIST && v->count != length)
        refuse(c, "the input '%s' needs %zu items in its dimension %zu, not %zu", input->name, length, depth + 1,
               v->count);
    for (size_t i = 0; i < length; i++) {
        node *index = integer(c, (int64_t)i), *there = reached;
        if (v->kind == V_LIST) there = both(c, there, op2(c, OP_ILT, index, list_length(c, v)));
        value *item = v->kind == V_NONE ? v : list_at(c, v, index, c->g->yes);
        add_numbers(c, input, depth + 1, item, there, numbers);
    }
}

static const char *describe_inputs(compiler *c, const barn_predictor *model) {
    enum { SHOWN = 8 };
    const char *text = scratch_printf(c, "%zu numbers", model->width);
    for (size_t k = 0; k < MIN(model->input_count, SHOWN) && model->inputs[k].name; k++) {
        text = scratch_printf(c, "%s%s%s", text, k ? ", " : ": ", model->inputs[k].name);
        for (size_t i = 0; i < model->inputs[k].rank; i++)
            text = scratch_printf(c, "%s[%zu]", text, model->inputs[k].shape[i]);
        if (k + 1 == SHOWN && model->input_count > SHOWN) text = scratch_printf(c, "%s, ...", text);
    }
    return text;
}

/* The arguments in the order of the inputs. */
static value **by_input(compiler *c, const barn_predictor *model, const arguments *a) {
    size_t unnamed = unnamed_count(a);
    value **ordered = scratch(c, value *, model->input_count);
    for (size_t i = 0; i < unnamed; i++) ordered[i] = a->values.items[i];
    for (size_t i = 0; i < a->names.count; i++) {
        size_t k = unnamed;
        compiler_spend(c, model->input_count / 16);
        while (k < model->input_count && (ordered[k] || g_strcmp0(model->inputs[k].name, a->names.items[i]) != 0)) k++;
        if (k == model->input_count)
            refuse(c, "%s has no further input '%s'; it takes %s", a->function, (const char *)a->names.items[i],
                   describe_inputs(c, model));
        ordered[k] = a->values.items[unnamed + i];
    }
    return ordered;
}

value *call_model(compiler *c, const call_target *target, const arguments *a) {
    const barn_predictor *model = barn_predictor_of(&target->function);
    size_t count = a->values.count;
    value **given = count == model->input_count ? by_input(c, model, a) : (value **)a->values.items;
    bool in_order = count == model->input_count || a->names.count == 0;
    if (in_order && count == model->width) return broadcast(c, OVER_LISTS, given, count, call_on_numbers, target);

    pile numbers = {0};
    if (count == model->input_count) {
        for (size_t k = 0; k < count; k++) add_numbers(c, &model->inputs[k], 0, given[k], c->g->yes, &numbers);
    } else if (in_order && count == 1 && is_sequence(given[0]) && given[0]->kind != V_LIST &&
               given[0]->count == model->width) {
        for (size_t i = 0; i < model->width; i++)
            pile_add(&c->arena, &numbers, value_mask(c, given[0]->items[i], given[0]->valid));
    } else {
        refuse(c, "%s takes %s; it got %zu arguments", target->name, describe_inputs(c, model), count);
    }
    return broadcast(c, OVER_LISTS, (value **)numbers.items, numbers.count, call_on_numbers, target);
}
