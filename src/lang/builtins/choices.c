/* choices.c - NumPy's where and clip, which choose among values element by element. */
#include "lang/builtins/builtins.h"

static value *choose_item(compiler *c, value **x, G_GNUC_UNUSED size_t count, G_GNUC_UNUSED const void *context) {
    return usable(c, value_select(c, value_truth(c, x[0]), x[1], x[2]));
}

static value *run_where(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *in[3];
    if (a->values.count == 1)
        refuse(c, "where() takes a condition and two values; for the indices, write "
                  "`[i for i, passes in enumerate(condition) if passes]`");
    take_arguments(c, a, "condition x y", in);
    return broadcast(c, OVER_LISTS, in, 3, choose_item, NULL);
}

/* A limit that is None limits nothing, and one that is NaN gives NaN. */
static value *clip_item(compiler *c, value **x, size_t count, G_GNUC_UNUSED const void *context) {
    for (size_t i = 0; i < count; i++)
        if (!is_number(x[i]) && x[i]->kind != V_NONE) refuse_value(c, x[i], "clip() needs a number");
    value *v = x[0];
    for (size_t i = 1; i < count; i++) {
        node *beyond = compare_items(c, i == 1 ? O_LESS : O_GREATER, v, x[i]);
        node *is_nan = both(c, v->valid, compare_items(c, O_NOT_EQUAL, x[i], x[i]));
        v = usable(c, value_select(c, either(c, beyond, is_nan), x[i], v));
    }
    return v;
}

static value *run_clip(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *in[5];
    take_arguments(c, a, "a a_min? a_max? *min? *max?", in);
    for (int i = 1; i < 3; i++) {
        if (in[i] && in[i + 2]) refuse(c, "clip() is given a limit twice");
        if (!in[i]) in[i] = in[i + 2] ? in[i + 2] : c->none;
    }
    return broadcast(c, OVER_LISTS, in, 3, clip_item, NULL);
}

const builtin choice_builtins[] = {{"where", run_where, 0}, {"clip", run_clip, 0}, {0}};
