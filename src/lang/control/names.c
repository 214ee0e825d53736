/* names.c - what a name means: a binding, else a column or a prefix, else something built in. */
#include "base/paths.h"
#include "lang/builtins/builtins.h"
#include "lang/values/columns.h"

const char *names_join(compiler *c, const char *const *names, size_t count) {
    const char *joined = names[0];
    for (size_t i = 1; i < count; i++) joined = scratch_printf(c, "%s.%s", joined, names[i]);
    return joined;
}

binding *prefix_binding(compiler *c, const char *name) {
    for (binding *b = frame_lookup(c, c->frame, name); b; b = frame_lookup(c, b->frame->parent, name)) {
        const place *p = b->how == LOOP_TARGET ? NULL : place_below(c, place_of_event(c), name);
        if (!p) continue;
        const value *v = b->value, *item = NULL;
        if (v->kind == V_LIST) item = v->item;
        if (v->kind == V_FIXED && v->count) item = v->items[0];
        if (v->kind == V_UNUSABLE || (item && item->kind == V_UNUSABLE)) return b;
        if (p->items ? item && item->kind == V_RECORD : v->kind == V_RECORD) return b;
    }
    return NULL;
}

static bool has_assigned_field(compiler *c, const value *v, const char *name) {
    const value *record = v->kind == V_LIST ? v->item : v;
    const char *key = column_key(&c->arena, name, '.');
    for (size_t i = 0; record->kind == V_RECORD && i < record->count; i++)
        if (strcmp(column_key(&c->arena, record->names[i], '.'), key) == 0) return true;
    return record->kind != V_RECORD;
}

/* Muon_pt follows Muon wherever that was rebound. Where only fields were assigned, the others stay whole columns. */
value *name_as_column(compiler *c, const char *name, const binding *ignored) {
    value *column = place_field(c, place_of_event(c), c->g->root->index, name);
    char *prefix = column_key(&c->arena, name, '_');
    for (size_t size = strlen(prefix), whole = size; size > 0 && whole == strlen(name); size--) {
        if (size < whole && prefix[size] != '_') continue;
        prefix[size] = 0;
        const binding *b = prefix_binding(c, prefix);
        if (!b || b == ignored) continue;
        if (size == whole) return b->value;
        if (column && b->frame == c->event && !has_assigned_field(c, b->value, name + size + 1)) continue;
        value *field = field_find(c, b->value, name + size + 1);
        if (field) return field;
    }
    return column;
}

static void offer_bindings(const frame *f, barn_nearest *nearest, bool functions_only) {
    for (; f; f = f->parent) {
        for (size_t i = 0; i < f->bindings.count; i++) {
            const binding *b = f->bindings.items[i];
            if (b->value && (!functions_only || b->value->kind == V_FUNCTION)) barn_nearest_offer(nearest, b->name);
        }
    }
}

void offer_columns(compiler *c, barn_nearest *nearest) {
    for (size_t i = 0; i < c->columns->count; i++) {
        const char *column = c->columns->entries[i].field->name;
        barn_nearest_offer(nearest, column);
        for (size_t size = strcspn(column, "._:"); column[size]; size += 1 + strcspn(column + size + 1, "._:"))
            barn_nearest_offer(nearest, barn_arena_text(&c->arena, column, size));
    }
}

static void refuse_if_foreign(compiler *c, const char *name) {
    const analysis_part *foreign = analysis_find(&c->analysis->foreign, name);
    if (foreign) refuse(c, "%s", foreign->note);
}

void refuse_column(compiler *c, const char *name) {
    refuse_if_foreign(c, name);
    barn_nearest nearest = {.wanted = name};
    offer_bindings(c->frame, &nearest, false);
    offer_columns(c, &nearest);
    const char *hint;
    if (strcmp(name, "true") == 0 || strcmp(name, "false") == 0)
        hint = "; write True or False";
    else if (strcmp(name, "np") == 0 || strcmp(name, "ak") == 0 || strcmp(name, "TMath") == 0)
        hint = "; functions such as sqrt and abs need no prefix";
    else
        hint = suggestion(c, &nearest);
    if (c->options->table) refuse(c, "no column '%s' in '%s'%s", name, c->options->table, hint);
    refuse(c, "no column '%s'%s", name, hint);
}

static value *function_named(compiler *c, const char *name) {
    const analysis_part *handed_in = analysis_find(&c->analysis->handed_in, name);
    return handed_in ? outside_function(c, name, &handed_in->function, handed_in->results) : builtin_function(c, name);
}

/* As in Python, what a function assigns is its own, and never starts from what the name means outside. */
static void check_assigned(compiler *c, const char *name) {
    for (frame *f = c->frame; f && !f->is_module; f = f->parent) {
        const binding *b = frame_find(c, f, name);
        if (b && b->value) return;
        if (b && f->result)
            refuse(c,
                   "the function assigns '%s', which makes the name its own, and it has no value yet; take it as an "
                   "argument, and return the new value",
                   name);
    }
}

/* Whether the name is that of a column, but for its letter case. */
static bool is_miswritten(const compiler *c, const char *name) {
    for (size_t i = 0; i < c->columns->count; i++)
        if (g_ascii_strcasecmp(c->columns->entries[i].key, name) == 0) return true;
    return false;
}

static value *resolve(compiler *c, const char **names, size_t count) {
    check_assigned(c, names[0]);
    const binding *b = frame_lookup(c, c->frame, names[0]);
    if (b && (count == 1 || prefix_binding(c, names[0]) != b))
        return field_path(c, binding_read(c, b), names + 1, count - 1);
    if (b) binding_read(c, b);
    for (size_t taken = MIN(count, MAX_VALUE_DEPTH); taken > 0; taken--) {
        value *column = name_as_column(c, names_join(c, names, taken), NULL);
        if (column) return field_path(c, column, names + taken, count - taken);
    }
    value *v = builtin_constant(c, names[0]);
    if (v && v->kind == V_FLOAT && is_miswritten(c, names[0]))
        refuse(c, "'%s' is a constant, and the column has other capitals; spell that exactly, or write math.%s",
               names[0], names[0]);
    if (!v) v = function_named(c, names[0]);
    if (!v) refuse_column(c, names[0]);
    return field_path(c, v, names + 1, count - 1);
}

value *eval_path(compiler *c, syntax *s) {
    size_t count = 1;
    syntax *root = s;
    for (; root->kind == S_ATTRIBUTE; root = root->kids[0]) count++;
    const char **names = scratch(c, const char *, count);
    for (size_t i = count; i-- > 0; s = i ? s->kids[0] : s) names[i] = s->text;
    return root->kind == S_NAME ? resolve(c, names, count) : field_path(c, eval(c, root), names + 1, count - 1);
}

value *name_as_function(compiler *c, const char *name) {
    const binding *b = frame_lookup(c, c->frame, name);
    if (b && b->value->kind == V_FUNCTION) return b->value;
    value *function = function_named(c, name);
    if (function) return function;
    if (b) return binding_read(c, b);
    refuse_if_foreign(c, name);
    barn_nearest nearest = {.wanted = name};
    offer_bindings(c->frame, &nearest, true);
    builtin_offer_names(&nearest);
    refuse(c, "no function '%s'%s", name, suggestion(c, &nearest));
}

static bool is_recipe_name(compiler *c, const char *name) {
    g_autofree char *file = barn_shared_file(scratch_printf(c, "barn/%s.barn", name));
    return file != NULL;
}

value *module_member(compiler *c, value *module, const char *name) {
    const binding *b = module->frame ? frame_find(c, module->frame, name) : NULL;
    value *member = b && b->value ? binding_read(c, b) : NULL;
    if (!module->frame) member = builtin_constant(c, name);
    if (!member && !module->frame) member = builtin_function(c, name);
    if (member) return member;
    const binding *finder = module->frame ? frame_find(c, module->frame, "__getattr__") : NULL;
    if (finder && finder->value) return call_on(c, finder->value, value_text(c, name));
    if (!module->frame && is_recipe_name(c, name)) refuse(c, "write `import barn.%s as %s`", name, name);
    barn_nearest nearest = {.wanted = name};
    if (module->frame)
        offer_bindings(module->frame, &nearest, false);
    else
        builtin_offer_names(&nearest);
    refuse(c, "the module has no '%s'%s", name, suggestion(c, &nearest));
}
