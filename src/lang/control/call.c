/* call.c - calls. A user's function is written out at each call, with the types and constants that it gets there. */
#include "lang/builtins/builtins.h"
#include "lang/values/aliases.h"

static void add_keyword(compiler *c, arguments *a, pile *values, const char *name, value *v) {
    compiler_spend(c, a->names.count / 64);
    for (size_t i = 0; i < a->names.count; i++)
        if (strcmp(a->names.items[i], name) == 0) refuse(c, "the argument '%s' is given twice", name);
    pile_add(&c->arena, &a->names, name);
    pile_add(&c->arena, values, v);
}

static arguments eval_arguments(compiler *c, syntax *call) {
    arguments a = {.call = call};
    pile named = {0};
    for (size_t i = 1; i < call->count; i++) {
        syntax *s = call->kids[i];
        size_t first_edit = c->edits.count;
        value *v = eval(c, s->kind == S_KEYWORD || s->kind == S_STAR ? s->kids[0] : s);
        for (size_t k = 0; first_edit < c->edits.count && k < a.values.count + named.count; k++)
            check_operand(c, k < named.count ? named.items[k] : a.values.items[k - named.count], first_edit);
        if (s->kind == S_STAR) {
            spread_into(c, v, &a.values);
            continue;
        }
        if (s->kind != S_KEYWORD)
            pile_add(&c->arena, &a.values, v);
        else if (s->text)
            add_keyword(c, &a, &named, s->text, v);
        else if (v->kind != V_DICT)
            refuse_value(c, v, "'**' needs a dict");
        for (size_t k = 0; s->kind == S_KEYWORD && !s->text && k < v->count; k++)
            add_keyword(c, &a, &named, constant_text(c, v->keys[k], "an argument's name"),
                        value_mask(c, v->items[k], v->valid));
    }
    for (size_t i = 0; i < named.count; i++) pile_add(&c->arena, &a.values, named.items[i]);
    return a;
}

/* Puts each argument at its parameter's place in `out`. What is left over goes to `rest` and `keywords`, if given. */
static void match(compiler *c, const arguments *a, const pile *names, size_t positional, value **out, pile *rest,
                  arguments *keywords) {
    size_t unnamed = unnamed_count(a);
    if (unnamed > positional && !rest)
        refuse(c, "%s() takes at most %zu unnamed arguments, not %zu", a->function, positional, unnamed);
    for (size_t i = 0; i < unnamed; i++) {
        if (i < positional)
            out[i] = a->values.items[i];
        else
            pile_add(&c->arena, rest, a->values.items[i]);
    }
    for (size_t i = 0; i < a->names.count; i++) {
        barn_nearest nearest = {.wanted = a->names.items[i]};
        size_t k = 0;
        while (k < names->count && strcmp(names->items[k], nearest.wanted) != 0) k++;
        if (k < names->count && out[k]) refuse(c, "the argument '%s' is given twice", nearest.wanted);
        if (k < names->count) {
            out[k] = a->values.items[unnamed + i];
        } else if (keywords) {
            pile_add(&c->arena, &keywords->names, value_text(c, nearest.wanted));
            pile_add(&c->arena, &keywords->values, a->values.items[unnamed + i]);
        } else {
            for (k = 0; k < names->count; k++) barn_nearest_offer(&nearest, names->items[k]);
            refuse(c, "%s() has no argument '%s'%s", a->function, nearest.wanted, suggestion(c, &nearest));
        }
    }
}

void take_arguments(compiler *c, const arguments *a, const char *parameters, value **out) {
    pile names = {0};
    size_t positional = 0, required = 0, absent_if_none = 0;
    for (const char *p = parameters; *p; p += strspn(p, "?~ ")) {
        bool named_only = *p == '*';
        size_t size = strcspn(p += named_only, "?~ ");
        out[names.count] = NULL;
        pile_add(&c->arena, &names, barn_arena_text(&c->arena, p, size));
        p += size;
        positional += !named_only;
        required |= (size_t)(*p != '?' && *p != '~') << (names.count - 1);
        absent_if_none |= (size_t)(*p == '?') << (names.count - 1);
    }
    match(c, a, &names, positional, out, NULL, NULL);
    for (size_t i = 0; i < names.count; i++) {
        if (required >> i & 1 && !out[i])
            refuse(c, "%s() needs the argument '%s'", a->function, (char *)names.items[i]);
        if (absent_if_none >> i & 1 && out[i] == c->none) out[i] = NULL;
    }
}

value *eval_function(compiler *c, syntax *definition) {
    value *function = value_copy(
        c,
        &(value){
            .kind = V_FUNCTION, .valid = c->g->yes, .definition = definition, .frame = c->frame, .made_in = c->g->at});
    function->items = scratch(c, value *, definition->count);
    for (size_t i = 1; i < definition->count; i++)
        if (definition->kids[i]->kids[0]) function->items[i] = eval(c, definition->kids[i]->kids[0]);
    return function;
}

static void bind_parameters(compiler *c, const value *function, const arguments *a) {
    const syntax *definition = function->definition;
    pile names = {0}, rest = {0};
    arguments keywords = {0};
    size_t kinds[PARAMETER_KEYWORDS + 1] = {0};
    for (size_t i = 1; i < definition->count; i++) {
        parameter_kind kind = definition->kids[i]->integer;
        kinds[kind]++;
        if (kind == PARAMETER_PLAIN || kind == PARAMETER_KEYWORD_ONLY)
            pile_add(&c->arena, &names, definition->kids[i]->text);
    }
    value **given = scratch(c, value *, names.count);
    match(c, a, &names, kinds[PARAMETER_PLAIN], given, kinds[PARAMETER_REST] ? &rest : NULL,
          kinds[PARAMETER_KEYWORDS] ? &keywords : NULL);
    for (size_t i = 1; i < definition->count; i++) {
        const syntax *parameter = definition->kids[i];
        value *v;
        if (parameter->integer == PARAMETER_REST)
            v = value_sequence(c, V_TUPLE, rest.count, (value **)rest.items);
        else if (parameter->integer == PARAMETER_KEYWORDS)
            v = dict_new(c, &keywords.names, &keywords.values);
        else
            v = *given++;
        if (!v && !(v = function->items[i])) refuse(c, "%s() needs the argument '%s'", a->function, parameter->text);
        assign_name(c, parameter->text, v, BORROWED);
    }
}

/* A function that is handed another may well be entered twice without any recursion. */
static void check_recursion(compiler *c, const value *function, const arguments *a) {
    for (size_t i = 0; i < a->values.count; i++)
        if (((value *)a->values.items[i])->kind == V_FUNCTION) return;
    for (size_t i = 0; i < c->active.count; i++)
        if (c->active.items[i] == function)
            refuse(c, "%s() calls itself; write a loop in place of recursion", a->function);
}

static void declare_local(compiler *c, G_GNUC_UNUSED void *context, const char *name, name_use use) {
    if (use == NAME_ASSIGNED) frame_binding(c, c->frame, name);
}

static void check_local(compiler *c, void *function, const char *name, name_use use) {
    if (use == NAME_UPDATED && !frame_find(c, c->frame, name))
        refuse(c, "%s() cannot change '%s', which is not its own; return the new value", (char *)function, name);
}

static value *call_defined(compiler *c, value *function, const arguments *a) {
    syntax *definition = function->definition;
    frame *caller = c->frame;
    check_recursion(c, function, a);
    pile_add(&c->arena, &c->active, function);
    c->frame = frame_new(c, function->frame, definition->kind == S_DEF ? FRAME_FUNCTION : FRAME_EXPRESSION);
    bind_parameters(c, function, a);
    if (definition->kind == S_DEF) {
        scan_assignments(c, definition->kids[0], declare_local, NULL);
        scan_assignments(c, definition->kids[0], check_local, (void *)a->function);
        run_statement(c, definition->kids[0]);
    }
    value *result = definition->kind == S_DEF ? binding_read(c, c->frame->result) : eval(c, definition->kids[0]);
    c->frame = caller;
    c->active.count--;
    return result;
}

value *call_with(compiler *c, value *function, const arguments *a) {
    if (function->kind != V_FUNCTION) refuse_value(c, function, "only a function can be called");
    arguments named = *a;
    if (function->builtin)
        named.function = function->builtin->name;
    else if (function->outside)
        named.function = function->outside->name;
    else
        named.function = function->definition->text;
    if (function->builtin) return function->builtin->run(c, &named, function->builtin->variant);
    return function->outside ? call_outside(c, function->outside, &named) : call_defined(c, function, &named);
}

value *call_on(compiler *c, value *function, value *argument) {
    return call_with(c, function, &(arguments){.values = {(void *[]){argument}, 1, 1}});
}

value *eval_call(compiler *c, syntax *s) {
    syntax *callee = s->kids[0];
    site outer = compiler_enter(c, callee);
    value *function;
    if (callee->kind == S_NAME)
        function = name_as_function(c, callee->text);
    else if (callee->kind == S_ATTRIBUTE)
        function = NULL;
    else
        function = eval(c, callee);
    compiler_leave(c, outer);
    arguments a = eval_arguments(c, s);
    return function ? call_with(c, function, &a) : call_method(c, callee, &a);
}
