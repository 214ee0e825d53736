/* functions.c - functions from files and from the host program, and keyed random numbers. */
#include "functions/predictor/predictor.h"
#include "functions/split.h"
#include "lang/builtins/builtins.h"
#include "lang/output_keys.h"

enum { UNKNOWN_COST = 80, MODEL_COST = 2000, MAX_SPLIT_CHOICES = 8 };

value *outside_function(compiler *c, const char *name, const barn_function *function, size_t results) {
    void **slot = compiler_memo(c, 'f', &function, sizeof function);
    if (!*slot)
        *slot = barn_arena_copy(
            &c->g->arena, &(call_target){.name = plan_printf(c, "%s", name), .function = *function, .results = results},
            sizeof(call_target));
    return value_copy(c, &(value){.kind = V_FUNCTION, .valid = c->g->yes, .outside = *slot});
}

static value *run_load(compiler *c, const arguments *a, int kind) {
    value *in[2] = {0};
    take_arguments(c, a, kind == BARN_OUTSIDE_LUMI_MASK ? "file" : "file name", in);
    const char *file = constant_text(c, in[0], "the file's name"),
               *name = in[1] ? constant_text(c, in[1], "the name") : NULL;
    barn_error failure;
    const barn_function *function = analysis_outside(c->analysis, (barn_outside_kind)kind, file, name, &failure);
    if (!function) refuse(c, "%s", failure.message);
    barn_keying_note_file(c->keying, c->analysis, file, kind == BARN_OUTSIDE_EXTERN);
    return outside_function(c, name ? name : file, function, 1);
}

static value *run_predictor(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *in[2];
    take_arguments(c, a, "file length?", in);
    const char *file = constant_text(c, in[0], "the file's name");
    int64_t length = in[1] ? constant_int(c, in[1], "length=") : 0;
    if (in[1] && length < 1) refuse(c, "length= must be at least 1");
    barn_error failure;
    const barn_function *function =
        analysis_outside(c->analysis, BARN_OUTSIDE_PREDICTOR, file, scratch_printf(c, "%" PRId64, length), &failure);
    if (!function) refuse(c, "%s", failure.message);
    const barn_predictor *model = barn_predictor_of(function);
    barn_keying_note_file(c->keying, c->analysis, file, !model->is_exact);
    return outside_function(c, file, function, model->results);
}

static barn_type natural_type(const value *v) {
    if (v->kind == V_BOOL) return BARN_BOOL;
    if (v->kind == V_STR) return BARN_STRING;
    if (v->kind == V_FLOAT) return BARN_F64;
    return BARN_I64;
}

/* NULL if the value suits the type. */
static const char *wanted_instead(const value *v, barn_type type) {
    if (type == BARN_STRING) return v->kind == V_STR ? NULL : "a string";
    if (type == BARN_I64) return is_integer(v) ? NULL : "an int";
    return is_number(v) ? NULL : "a number";
}

static node *as_parameter(compiler *c, const call_target *target, size_t position, value *v, barn_type type) {
    const char *wanted = wanted_instead(v, type);
    if (wanted)
        refuse_value(c, v, scratch_printf(c, "argument %zu of %s must be %s", position + 1, target->name, wanted));
    if (type == BARN_F64) return as_float(c, v);
    if (type == BARN_BOOL) return value_truth(c, v);
    if (v->kind == V_BOOL) return as_int(c, v);
    return v->data;
}

/* The one target for all that have these bytes as their key. */
static const call_target *one_target(compiler *c, char topic, const void *key, size_t size, call_target wanted) {
    void **slot = compiler_memo(c, topic, key, size);
    if (!*slot) *slot = barn_arena_copy(&c->g->arena, &wanted, sizeof wanted);
    return *slot;
}

static call_target half_target(const char *name, const void *whole, const barn_half *half) {
    return (call_target){name, half->function, half->types, half->cost, half->never_fails, whole, half->digest, 1};
}

/* `cell` may be NULL. */
static node *call_half(compiler *c, const call_target *target, const barn_half *half, node *const *given, node *cell) {
    node *in[BARN_MAX_SPLIT_ARGUMENTS + 2] = {c->g->root->index};
    for (size_t k = 0; k < half->count; k++) in[k + 1] = given[half->arguments[k]];
    in[half->count + 1] = cell;
    lane_type type = half->function.returns == BARN_I64 ? LANE_I : LANE_F;
    return graph_node(c->g, OP_CALL, type, (immediate){.pointer = target}, half->count + 1 + (cell != NULL), in);
}

static bool has_constant_branch(const node *n) {
    return is_choice(n) ? has_constant_branch(n->arguments[1]) || has_constant_branch(n->arguments[2]) : is_constant(n);
}

/* A correction or a table, with what its constant arguments decide left out. NULL for any other function. */
static node *call_split(compiler *c, const call_target *target, node **given, size_t count, int choices_left) {
    if (target->function.arity < 0 || count > BARN_MAX_SPLIT_ARGUMENTS) return NULL;
    uint64_t choosers = barn_split_choosers(&target->function);
    barn_argument *known = scratch(c, barn_argument, count + 1);
    for (size_t i = 0; i < count; i++) {
        node *n = given[i], *results[2];
        /* Variations choose among constants, as in vary("nom", up="up"), so each has a call of its own. */
        if (choosers >> i & 1 && choices_left > 0 && is_choice(n) && has_constant_branch(n)) {
            for (int k = 0; k < 2; k++) {
                given[i] = n->arguments[k + 1];
                results[k] = call_split(c, target, given, count, choices_left - 1);
            }
            given[i] = n;
            return graph_select(c->g, n->arguments[0], results[0], results[1]);
        }
        known[i] = (barn_argument){target->function.parameters[i], is_constant(n), &n->immediate};
        if (known[i].type != BARN_STRING || !known[i].constant) continue;
        const char *text = c->plan->texts->pdata[n->immediate.i];
        known[i].values = barn_arena_copy(&c->arena, &(barn_text){text, strlen(text)}, sizeof(barn_text));
    }
    const barn_split_function *split = barn_split_at_search(&target->function, known);
    if (!split) return NULL;
    node *cell = NULL;
    if (split->search.count) {
        call_target search = half_target("bin search", NULL, &split->search);
        cell = call_half(c, one_target(c, 'b', split->search.digest, sizeof split->search.digest, search),
                         &split->search, given, NULL);
    }
    const call_target *own =
        one_target(c, 'h', &split, sizeof split, half_target(target->name, target->function.self, &split->value));
    return call_half(c, own, &split->value, given, cell);
}

/* `in` starts with the row. */
static node **call_for_results(compiler *c, const call_target *typed, node *const *in, size_t count, node *valid) {
    scope *outer = c->g->at;
    graph_filter(c->g, valid);
    bool several = typed->results > 1;
    node *call = graph_node(c->g, OP_CALL, several ? LANE_I : LANE_F, (immediate){.pointer = typed}, count, in);
    node **results = scratch(c, node *, typed->results);
    for (size_t k = 0; k < typed->results; k++) {
        node *own = several ? graph_node(c->g, OP_RESULT, LANE_F, (immediate){.i = (int64_t)k}, 1, &call) : call;
        results[k] = graph_lift(c->g, own, outer);
    }
    c->g->at = outer;
    return results;
}

node **call_for_floats(compiler *c, const call_target *target, node *const *given, size_t count, node *valid) {
    call_target typed = {target->name, target->function, target->function.parameters, MODEL_COST,
                         .results = target->results};
    node **in = scratch(c, node *, count + 1);
    in[0] = c->g->root->index;
    memcpy(in + 1, given, count * sizeof(node *));
    return call_for_results(c, one_target(c, 'm', &target, sizeof target, typed), in, count + 1, valid);
}

static value *call_once(compiler *c, value **given, size_t count, const void *context) {
    const call_target *target = context;
    barn_type *types = scratch(c, barn_type, count + 1);
    node **in = scratch(c, node *, count + 1), *valid = c->g->yes;
    in[0] = c->g->root->index;
    for (size_t i = 0; i < count; i++) {
        if (given[i]->kind == V_NONE) return c->none;
        types[i] = target->function.arity < 0 ? natural_type(given[i]) : target->function.parameters[i];
        in[i + 1] = as_parameter(c, target, i, given[i], types[i]);
        valid = both(c, valid, given[i]->valid);
    }
    const void *key[] = {target, compiler_intern(c, types, count * sizeof *types)};
    const call_target *typed = one_target(
        c, 'c', key, sizeof key,
        (call_target){target->name, target->function, key[1], .cost = UNKNOWN_COST, .results = target->results});
    if (target->results > 1) {
        node **results = call_for_results(c, typed, in, count + 1, valid);
        value **items = scratch(c, value *, target->results);
        for (size_t k = 0; k < target->results; k++) items[k] = value_scalar(c, V_FLOAT, results[k], valid);
        return value_sequence(c, V_TUPLE, target->results, items);
    }

    barn_type returns = target->function.returns;
    scope *outer = c->g->at;
    graph_filter(c->g, valid);
    lane_type type = LANE_F;
    if (returns == BARN_BOOL)
        type = LANE_B;
    else if (returns == BARN_I64)
        type = LANE_I;
    node *result = call_split(c, target, in + 1, count, MAX_SPLIT_CHOICES);
    if (!result) result = graph_node(c->g, OP_CALL, type, (immediate){.pointer = typed}, count + 1, in);
    result = graph_lift(c->g, result, outer);
    c->g->at = outer;
    static const value_kind kinds[] = {[LANE_B] = V_BOOL, [LANE_I] = V_INT, [LANE_F] = V_FLOAT};
    return value_scalar(c, kinds[type], result, valid);
}

value *call_outside(compiler *c, const call_target *target, const arguments *a) {
    if (barn_predictor_of(&target->function)) return call_model(c, target, a);
    int arity = target->function.arity;
    if (a->names.count) refuse(c, "%s takes no named arguments", target->name);
    if (arity >= 0 && a->values.count != (size_t)arity)
        refuse(c, "%s takes %d arguments, not %zu", target->name, arity, a->values.count);
    return broadcast(c, OVER_LISTS, (value **)a->values.items, a->values.count, call_once, target);
}

/* A whole number is the same key whether its column holds ints or floats. */
static node *float_key(compiler *c, node *x) {
    node *wrapped = choose(c, op2(c, OP_FLT, x, real(c, 0x1p63)), x, op2(c, OP_FSUB, x, real(c, 0x1p64)));
    node *whole = op1(c, OP_FLOAT_TO_INT, wrapped);
    node *exact = both(c, op2(c, OP_FLT, x, real(c, 0x1p64)), op2(c, OP_FEQ, op1(c, OP_INT_TO_FLOAT, whole), wrapped));
    return choose(c, exact, whole, op1(c, OP_FLOAT_BITS, x));
}

/* The results of analyses rest on how a key becomes a number, so it never changes. */
static node *mix_in(compiler *c, node *hash, value *part) {
    if (is_integer(part)) return op2(c, OP_MIX, hash, part->kind == V_BOOL ? as_int(c, part) : part->data);
    if (part->kind == V_FLOAT) return op2(c, OP_MIX, hash, float_key(c, part->data));
    if (part->kind != V_STR) refuse_value(c, part, "a key is made of numbers and constant strings");
    for (const char *p = constant_text(c, part, "a string in a key"); *p; p++)
        hash = op2(c, OP_MIX, hash, integer(c, (unsigned char)*p));
    return op2(c, OP_MIX, hash, integer(c, 0));
}

/* In [0, 1). */
static node *unit_number(compiler *c, node *hash) {
    return op2(c, OP_FMUL, op1(c, OP_INT_TO_FLOAT, op2(c, OP_USHR, hash, integer(c, 11))), real(c, 0x1p-53));
}

/* The operands are the two parameters, then the key. The Gaussian is Box and Muller's. */
static value *draw_random(compiler *c, value **x, size_t count, const void *gaussian) {
    node *hash = integer(c, (int64_t)c->analysis->seed), *valid = c->g->yes;
    for (size_t i = 0; i < count; i++) {
        if (x[i]->kind == V_NONE) return c->none;
        if (i < 2 && !is_number(x[i])) refuse_value(c, x[i], "a random number's parameters must be numbers");
        if (i >= 2) hash = mix_in(c, hash, x[i]);
        valid = both(c, valid, x[i]->valid);
    }
    node *first = as_float(c, x[0]), *scale = as_float(c, x[1]),
         *unit = unit_number(c, op2(c, OP_MIX, hash, integer(c, gaussian != NULL)));
    if (gaussian) {
        node *radius = op1(c, OP_SQRT, op2(c, OP_FMUL, op1(c, OP_LOG, op2(c, OP_FSUB, real(c, 1), unit)), real(c, -2)));
        node *angle = op2(c, OP_FMUL, unit_number(c, op2(c, OP_MIX, hash, integer(c, 2))), real(c, 2 * G_PI));
        unit = op2(c, OP_FMUL, radius, op1(c, OP_COS, angle));
    } else {
        scale = op2(c, OP_FSUB, scale, first);
    }
    return value_scalar(c, V_FLOAT, op2(c, OP_FADD, first, op2(c, OP_FMUL, scale, unit)), valid);
}

static void add_key(compiler *c, pile *operands, value *key) {
    if (key->kind != V_TUPLE) pile_add(&c->arena, operands, key);
    for (size_t i = 0; key->kind == V_TUPLE && i < key->count; i++)
        add_key(c, operands, value_mask(c, key->items[i], key->valid));
}

static value *run_random(compiler *c, const arguments *a, int gaussian) {
    value *in[3];
    pile operands = {0};
    take_arguments(c, a, gaussian ? "mu sigma key" : "lo hi key", in);
    pile_add(&c->arena, &operands, in[0]);
    pile_add(&c->arena, &operands, in[1]);
    add_key(c, &operands, in[2]);
    bool key_for_each = false;
    for (size_t i = 2; i < operands.count; i++) key_for_each |= is_list(operands.items[i]);
    if ((is_list(in[0]) || is_list(in[1])) && !key_for_each)
        refuse(c, "one key would give every item the same draw; add an index, as in key=(event, range(len(Jet)))");
    return broadcast(c, OVER_LISTS, (value **)operands.items, operands.count, draw_random, gaussian ? &gaussian : NULL);
}

const builtin outside_builtins[] = {
    {"correction", run_load, BARN_OUTSIDE_CORRECTION},
    {"lookup", run_load, BARN_OUTSIDE_LOOKUP},
    {"lumi_mask", run_load, BARN_OUTSIDE_LUMI_MASK},
    {"extern", run_load, BARN_OUTSIDE_EXTERN},
    {"predictor", run_predictor, 0},
    {"gauss", run_random, true},
    {"uniform", run_random, false},
    {0},
};
