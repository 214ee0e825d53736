/* outputs.c - cut, weight, vary and summarize, and the list of a plan's outputs. */
#include "lang/control/variations.h"
#include "lang/kept_totals.h"
#include <math.h>

static declared_output **output_slot(compiler *c, const char *variation, output_kind kind, const char *name) {
    const char *key = scratch_printf(c, "%p %d %s", (const void *)variation, kind, name);
    return (declared_output **)compiler_memo(c, 'o', key, strlen(key));
}

output *output_declare(compiler *c, output_kind kind, const char *name, bool *is_new) {
    if (!*name) refuse(c, "the name is empty");
    if (c->region) name = plan_printf(c, "%s%s", region_prefix(c), name);
    declared_output **slot = output_slot(c, c->variation, kind, name);
    if ((*is_new = !*slot)) {
        *slot = barn_arena_new(&c->g->arena, declared_output, 1);
        (*slot)->output = (output){.kind = kind, .variation = c->variation, .name = name};
        pile_add(&c->arena, &c->outputs, *slot);
    }
    return &(*slot)->output;
}

bool same_effect(const node *a, const node *b) {
    return a->from == b->from && a->count == b->count &&
           memcmp(a->arguments, b->arguments, a->count * sizeof(node *)) == 0;
}

static bool same_effects(const declared_output *a, const declared_output *b) {
    bool same = a->effects.count == b->effects.count && a->output.count == b->output.count;
    for (size_t i = 0; same && i < a->effects.count; i++) same = same_effect(a->effects.items[i], b->effects.items[i]);
    return same;
}

declared_output *output_of(const node *effect) {
    return op_fills_output(effect->op) ? (declared_output *)effect->immediate.pointer : NULL;
}

void outputs_finish(compiler *c, size_t first_effect) {
    GPtrArray *effects = c->g->effects, *outputs = c->plan->outputs;
    for (guint i = (guint)first_effect; i < effects->len; i++)
        if (output_of(effects->pdata[i]))
            pile_add(&c->g->arena, &output_of(effects->pdata[i])->effects, effects->pdata[i]);
    /* What a variation leaves out reads as the nominal output, so one that it does not reach must be there, empty. */
    for (guint i = 0; c->variation && i < outputs->len && !((output *)outputs->pdata[i])->variation; i++) {
        output *nominal = outputs->pdata[i], *own = output_declare(c, nominal->kind, nominal->name, &(bool){false});
        if (own->count == 0) *own = *nominal, own->variation = c->variation;
    }
    for (size_t i = 0; i < c->outputs.count; i++) {
        declared_output *own = c->outputs.items[i];
        const declared_output *nominal =
            c->variation ? *output_slot(c, NULL, own->output.kind, own->output.name) : NULL;
        if ((own->inherited = nominal && same_effects(own, nominal))) continue;
        own->output.number = outputs->len;
        g_ptr_array_add(outputs, own);
    }
    guint kept = (guint)first_effect;
    for (guint i = kept; i < effects->len; i++)
        if (!output_of(effects->pdata[i]) || !output_of(effects->pdata[i])->inherited)
            effects->pdata[kept++] = effects->pdata[i];
    g_ptr_array_set_size(effects, (gint)kept);
}

node *weight_factor(compiler *c, value *v) {
    if (v->kind == V_NONE) return real(c, NAN);
    if (!is_number(v))
        refuse_value(c, v,
                     is_list(v) ? "a weight is one number; use prod(...) on a list" : "a weight must be a number");
    return choose(c, v->valid, as_float(c, v), real(c, NAN));
}

void scale_weight(compiler *c, value *factor) {
    node *weight = op2(c, OP_FMUL, binding_read(c, c->weight)->data, weight_factor(c, factor));
    binding_set(c, c->weight, value_scalar(c, V_FLOAT, weight, c->g->yes));
}

void start_weight(compiler *c) {
    c->weight = frame_binding(c, c->event, "the weight");
    c->weight->value = value_float(c, c->options->table_weight ? *c->options->table_weight : 1);
    const char *name = c->options->weight_column;
    if (!name) return;
    value *column = name_as_column(c, name, NULL);
    if (!column) refuse_column(c, name);
    scale_weight(c, column);
    if (!c->variation) graph_effect(c->g, OP_GENERATOR, NULL, 2, (node *[]){c->weight->value->data, c->g->root->index});
}

static value *run_weight(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *factor;
    take_arguments(c, a, "w", &factor);
    if (!kept_totals_skip_weight(c, factor)) scale_weight(c, factor);
    return c->none;
}

void add_cut(compiler *c, const char *name, node *condition) {
    bool is_new;
    if ((c->selection && !c->region) || c->options->kept_totals) return;
    if (c->g->at != c->top && c->region)
        refuse(c, "cut() belongs at the top level of its region, outside any `if` and any loop over an event's list");
    if (c->g->at != c->top)
        refuse(
            c,
            "cut() belongs at the top level, where it applies to every event; use `with region(name):` for a region");
    output *cut = output_declare(c, OUTPUT_CUT, name, &is_new);
    if (!is_new) refuse(c, "there is already a cut named '%s'", cut->name);
    cut->count = strlen(region_prefix(c));
    if (c->region) {
        region_cut(c, condition);
    } else {
        graph_filter(c->g, condition);
        c->g->at->is_cut = true;
    }
    c->top = c->g->at;
    node *weight = binding_read(c, c->weight)->data;
    graph_effect(c->g, OP_CUT, cut, weight != real(c, 1), &weight);
}

static value *run_cut(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *in[2];
    take_arguments(c, a, "name condition", in);
    add_cut(c, constant_text(c, in[0], "a cut's name"), value_truth(c, in[1]));
    return c->none;
}

typedef struct {
    const char *name;
    const char **features;
    size_t count;
    size_t parts; /* of a group that is a tuple */
    bool sums_only;
} summary;

static barn_type group_type_of(compiler *c, value *group) {
    if (!is_scalar(group)) refuse_value(c, group, "a group must be a number, a string or a tuple of these");
    if (group->kind == V_STR) return BARN_STRING;
    return group->kind == V_FLOAT ? BARN_F64 : BARN_I64;
}

static value *summarize_row(compiler *c, value **row, size_t count, const void *context) {
    const summary *s = context;
    node **in = scratch(c, node *, count + 2), *grouped = c->g->yes;
    barn_type *types = barn_arena_new(&c->g->arena, barn_type, count - s->count + 1);
    types[0] = BARN_I64;
    for (size_t i = s->count; i < count; i++) {
        types[i - s->count] = group_type_of(c, row[i]);
        in[i + 2] = types[i - s->count] == BARN_I64 ? as_int(c, row[i]) : row[i]->data;
        grouped = both(c, grouped, row[i]->valid);
        if (s->parts && row[i]->kind == V_FLOAT) grouped = both(c, grouped, op2(c, OP_FEQ, row[i]->data, row[i]->data));
    }
    barn_type group_type = s->parts ? BARN_STRING : types[0];
    bool is_new;
    output *o = output_declare(c, OUTPUT_SUMMARY, s->name, &is_new);
    if (is_new) {
        o->count = s->count, o->features = s->features, o->sums_only = s->sums_only;
        o->group_type = group_type, o->parts = s->parts, o->part_types = types;
    }
    if (o->count != s->count || o->group_type != group_type || o->sums_only != s->sums_only || o->parts != s->parts ||
        memcmp(o->part_types, types, s->parts * sizeof *types) != 0)
        refuse(c, "the summary '%s' has other features or groups on an earlier line", s->name);

    in[0] = binding_read(c, c->weight)->data;
    in[1] = c->g->root->index;
    for (size_t i = 0; i < s->count; i++) {
        if (!is_number(row[i]) && row[i]->kind != V_NONE)
            refuse_value(c, row[i], scratch_printf(c, "the feature '%s' must be a number", s->features[i]));
        in[i + 2] = weight_factor(c, row[i]);
    }
    if (s->count) in[2] = choose(c, grouped, in[2], real(c, NAN)); /* a row with no group counts as incomplete */
    graph_effect(c->g, OP_SUMMARIZE, o, count + 2, in);
    return c->none;
}

static const char *feature_name(compiler *c, const arguments *a, const value *features, size_t i) {
    if (features->kind == V_DICT) return constant_text(c, features->keys[i], "a feature's name");
    const syntax *typed = a->call && a->call->count > 2 ? a->call->kids[2] : NULL;
    bool spelt_out = typed && (typed->kind == S_LIST || typed->kind == S_TUPLE) && typed->count == features->count;
    return spelt_out ? syntax_text(&c->g->arena, typed->kids[i]) : plan_printf(c, "x%zu", i + 1);
}

static value *run_summarize(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *in[4];
    take_arguments(c, a, "name features group? sums_only?", in);
    const value *features = in[1];
    if ((features->kind != V_FIXED && features->kind != V_TUPLE && features->kind != V_DICT) || !features->count)
        refuse(c, "summarize() needs its features written out, as in [x, y] or {\"x\": x}");
    summary s = {constant_text(c, in[0], "a summary's name"),
                 barn_arena_new(&c->g->arena, const char *, features->count), features->count,
                 in[2] && in[2]->kind == V_TUPLE ? in[2]->count : 0, in[3] && constant_truth(c, in[3], "sums_only")};
    value **row = scratch(c, value *, s.count + s.parts + 1);
    for (size_t i = 0; i < s.count; i++) {
        s.features[i] = feature_name(c, a, features, i);
        row[i] = value_mask(c, features->items[i], features->valid);
    }
    row[s.count] = in[2] && in[2]->kind != V_NONE ? in[2] : NULL;
    for (size_t i = 0; i < s.parts; i++) row[s.count + i] = value_mask(c, in[2]->items[i], in[2]->valid);
    broadcast(c, OVER_LISTS, row, s.count + (s.parts ? s.parts : row[s.count] != NULL), summarize_row, &s);
    return c->none;
}

static value *run_print(compiler *c, G_GNUC_UNUSED const arguments *a, G_GNUC_UNUSED int variant) {
    refuse(c, "print() is not part of the language; look at values with `barn scan`, or keep() them");
}

static value *run_bare_region(compiler *c, G_GNUC_UNUSED const arguments *a, G_GNUC_UNUSED int variant) {
    refuse(c, "a region is a block: write `with region(name):`");
}

const builtin output_builtins[] = {
    {"cut", run_cut, 0},
    {"weight", run_weight, 0},
    {"vary", run_vary, 0},
    {"summarize", run_summarize, 0},
    {"print", run_print, 0},
    {"region", run_bare_region, 0},
    {0},
};
