/* methods.c - the methods of lists, dicts and strings. */
#include "lang/builtins/builtins.h"
#include "lang/values/aliases.h"

static bool is(const arguments *a, const char *name) { return strcmp(a->function, name) == 0; }

static value *call_builtin_on(compiler *c, const char *name, value *owner, const arguments *a) {
    arguments all = {.call = NULL, .names = a->names};
    pile_add(&c->arena, &all.values, owner);
    for (size_t i = 0; i < a->values.count; i++) pile_add(&c->arena, &all.values, a->values.items[i]);
    return call_with(c, builtin_function(c, name), &all);
}

typedef struct {
    const arguments *a;
    value *result;
} list_edit;

static value *edit_list(compiler *c, value *list, void *context) {
    list_edit *edit = context;
    const arguments *a = edit->a;
    value *in[1];
    if (!is_list(list) || list->is_array) refuse_value(c, list, scratch_printf(c, "%s() changes a list", a->function));
    if (is(a, "append") || is(a, "extend")) {
        take_arguments(c, a, "x", in);
        value **item = barn_arena_copy(&c->arena, in, sizeof in);
        return value_binary(c, O_ADD, list,
                            is(a, "append") ? value_sequence(c, V_FIXED, 1, item) : value_as_list(c, in[0]));
    }
    if (is(a, "sort") || is(a, "reverse")) return call_builtin_on(c, is(a, "sort") ? "sorted" : "reversed", list, a);
    value *changed = call_builtin_on(c, scratch_printf(c, "list_%s", a->function), list, a);
    if (!is(a, "pop")) return changed;
    edit->result = changed->items[1];
    return changed->items[0];
}

static value *edit_set(compiler *c, value *set, void *given) {
    const arguments *a = given;
    if (!is_set(set)) refuse_value(c, set, scratch_printf(c, "%s() changes a set", a->function));
    return call_builtin_on(c, scratch_printf(c, "set_%s", a->function), set, a);
}

/* The method that is written in the language as KIND_NAME; NULL if there is none. */
static value *written_method(compiler *c, const char *kind, value *owner, const arguments *a) {
    const char *name = scratch_printf(c, "%s_%s", kind, a->function);
    return builtin_function(c, name) ? call_builtin_on(c, name, owner, a) : NULL;
}

static value *dict_view_item(compiler *c, const arguments *a, value *dict, size_t i) {
    if (is(a, "keys")) return dict->keys[i];
    if (is(a, "values")) return dict->items[i];
    return value_pair(c, dict->keys[i], dict->items[i]);
}

static value *dict_method(compiler *c, value *dict, const arguments *a) {
    value *in[2];
    if (is(a, "get")) {
        take_arguments(c, a, "key default?", in);
        return dict_find(c, dict, in[0], in[1] ? in[1] : c->none);
    }
    if (!is(a, "keys") && !is(a, "values") && !is(a, "items"))
        return is(a, "copy") ? value_with_objects(c, dict, NULL) : NULL;
    take_arguments(c, a, "", in);
    value **items = scratch(c, value *, dict->count);
    for (size_t i = 0; i < dict->count; i++) items[i] = dict_view_item(c, a, dict, i);
    return value_mask(c, value_sequence(c, V_FIXED, dict->count, items), dict->valid);
}

static value *test_text(compiler *c, value **operands, G_GNUC_UNUSED size_t count, const void *context) {
    value *text = operands[0], *parts = operands[1];
    node *found = c->g->no;
    for (size_t i = 0; i < (parts->kind == V_TUPLE ? parts->count : 1); i++) {
        value *part = parts->kind == V_TUPLE ? parts->items[i] : parts;
        if (text->kind == V_NONE || part->kind == V_NONE) return c->none;
        if (part->kind != V_STR) refuse_value(c, part, "this needs a string");
        found = either(c, found, both(c, part->valid, text_test(c, *(const opcode *)context, text, part)));
    }
    return value_scalar(c, V_BOOL, found, text->valid);
}

/* Copies what GLib made into the arena. */
static const char *taken(compiler *c, char *text) {
    const char *copy = scratch_printf(c, "%s", text);
    g_free(text);
    return copy;
}

static value *split_text(compiler *c, const char *text, const char *separator) {
    pile parts = {0};
    if (separator && !*separator) refuse(c, "the separator is empty");
    size_t gap = separator ? strlen(separator) : 1;
    for (const char *end; text; text = *end ? end + gap : NULL) {
        end = separator ? strstr(text, separator) : strpbrk(text, " \t\n");
        if (!end) end = text + strlen(text);
        if (separator || end > text)
            pile_add(&c->arena, &parts, value_text(c, barn_arena_text(&c->arena, text, (size_t)(end - text))));
    }
    return value_sequence(c, V_FIXED, parts.count, (value **)parts.items);
}

static value *text_method(compiler *c, value *owner, const arguments *a) {
    value *in[2];
    if (is(a, "startswith") || is(a, "endswith")) {
        take_arguments(c, a, "part", in);
        opcode op = is(a, "startswith") ? OP_TEXT_STARTS : OP_TEXT_ENDS;
        return broadcast(c, OVER_ARRAYS, (value *[]){owner, in[0]}, 2, test_text, &op);
    }
    if (is(a, "format")) refuse(c, "write an f-string in place of format()");
    const char *text = constant_text(c, owner, "a string that is changed");
    if (is(a, "lower") || is(a, "upper") || is(a, "strip")) {
        take_arguments(c, a, "", in);
        if (is(a, "strip")) return value_text(c, taken(c, g_strstrip(g_strdup(text))));
        return value_text(c, taken(c, is(a, "lower") ? g_utf8_strdown(text, -1) : g_utf8_strup(text, -1)));
    }
    if (is(a, "join")) {
        take_arguments(c, a, "parts", in);
        value *parts = value_iterable(c, in[0]);
        if (parts->kind == V_LIST) refuse(c, "each part of a new string must be the same in every event");
        return text_join(c, text, parts->count, parts->items);
    }
    if (!is(a, "split") && !is(a, "replace")) return NULL;
    take_arguments(c, a, is(a, "replace") ? "old new" : "sep?", in);
    value *parts = split_text(c, text, in[0] ? constant_text(c, in[0], "the part") : NULL);
    if (is(a, "split")) return parts;
    return text_join(c, constant_text(c, in[1], "the new part"), parts->count, parts->items);
}

static bool is_module(compiler *c, const syntax *s) {
    const binding *b = s->kind == S_NAME ? frame_lookup(c, c->frame, s->text) : NULL;
    return b && b->value->kind == V_MODULE;
}

static const char *method_hint(const value *owner, const arguments *a) {
    if (is(a, "size")) return "; write len(...)";
    if (is_set(owner)) return "; it has add, discard, update, and those that combine or compare sets";
    if (*vector_hint(a->function)) return vector_hint(a->function);
    if (owner->kind != V_RECORD) return "";
    return "; write fields with no parentheses, as in .pt and .mass, and delta_r(a, b) as a function";
}

value *call_method(compiler *c, syntax *attribute, const arguments *given) {
    arguments a = *given;
    a.function = attribute->text;
    if ((is(&a, "count") || is(&a, "index") || is(&a, "remove")) && a.values.count == 1)
        a.values.items[0] = value_as_written(c, a.values.items[0], a.call->kids[1]);
    bool appends = is(&a, "append") || is(&a, "extend");
    bool edits =
        appends || is(&a, "sort") || is(&a, "reverse") || is(&a, "insert") || is(&a, "remove") || is(&a, "pop");
    if (edits && !is_module(c, attribute->kids[0])) {
        list_edit edit = {&a, c->none};
        edit_in_place(c, attribute->kids[0], appends, edit_list, &edit);
        return edit.result;
    }
    if ((is(&a, "add") || is(&a, "discard") || (is(&a, "update") && is_set(eval(c, attribute->kids[0])))) &&
        !is_module(c, attribute->kids[0])) {
        edit_in_place(c, attribute->kids[0], false, edit_set, &a);
        return c->none;
    }
    value *owner = eval(c, attribute->kids[0]), *result = NULL;
    if (owner->kind == V_NONE) return owner;
    if (owner->kind == V_MODULE) return call_with(c, module_member(c, owner, a.function), &a);
    if (owner->kind == V_DICT)
        result = dict_method(c, owner, &a);
    else if ((is_sequence(owner) || is_set(owner)) && is(&a, "copy"))
        result = value_with_objects(c, owner, NULL);
    else if (is_set(owner))
        result = written_method(c, "set", owner, &a);
    else if (is_sequence(owner) && (is(&a, "index") || is(&a, "count")))
        result = call_builtin_on(c, scratch_printf(c, "list_%s", a.function), owner, &a);
    else if (owner->is_array &&
             strstr(" sum min max any all mean argmin argmax clip ", scratch_printf(c, " %s ", a.function)))
        result = call_builtin_on(c, a.function, owner, &a);
    else if (innermost_item(owner)->kind == V_STR)
        result = text_method(c, owner, &a);
    else if (is_vector(innermost_item(owner)))
        result = written_method(c, "vector", owner, &a);
    if (result) return result;
    refuse(c, "%s has no method '%s'%s", value_describe(c, owner), a.function, method_hint(owner, &a));
}
