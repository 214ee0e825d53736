/* assign.c - assignment. Values never change, so assigning to a field or an item rebinds the name that leads to it. */
#include "lang/values/aliases.h"
#include "lang/values/columns.h"

static void bind(compiler *c, binding *b, value *v) {
    binding_set(c, b, value_settle(c, value_identify_all(c, v)));
    b->bound_at = ++c->clock;
    const binding *prefix = b->frame->is_module ? frame_find(c, c->event, b->name) : NULL;
    for (size_t i = 0; prefix && i < prefix->spellings.count; i++) binding_set(c, prefix->spellings.items[i], NULL);
}

/* In a loop over an event's items, a name is the field only if it has that field's shape, and otherwise a variable. */
static bool suits_field(compiler *c, value *owner, const char *name, const value *v) {
    if (c->g->at->loop_depth == 0) return true;
    const value *field = field_find(c, owner, name);
    return field && is_list(field) == is_list(v);
}

/* Muon_pt = x assigns Muon.pt as well. */
static void assign_spelt_field(compiler *c, binding *spelt, value *v) {
    char *prefix = scratch_printf(c, "%s", spelt->name);
    for (char *end; (end = strrchr(prefix, '_'));) {
        *end = 0;
        place *p = place_below(c, place_of_event(c), prefix);
        if (!p) continue;
        binding *owner = prefix_binding(c, prefix), *shared = frame_binding(c, c->event, prefix);
        value *old = owner ? owner->value : place_field(c, place_of_event(c), c->g->root->index, prefix);
        const char *field = spelt->name + (end - prefix) + 1;
        if ((old->kind == V_LIST ? old->item : old)->kind != V_RECORD || !suits_field(c, old, field, v)) return;
        binding_set(c, owner ? owner : shared, value_settle(c, value_with_field(c, old, field, v, true)));
        if (!spelt->is_spelling) pile_add(&c->arena, &shared->spellings, spelt);
        spelt->is_spelling = true;
        return;
    }
}

void assign_name(compiler *c, const char *name, value *v, assignment how) {
    binding *b = frame_binding(c, c->frame, name);
    if (b->growing) binding_read(c, b);
    b->how = how;
    bind(c, b, v);
    bool may_be_field = c->frame->is_module && how != LOOP_TARGET;
    if (may_be_field && (is_scalar(v) || v->kind == V_LIST)) assign_spelt_field(c, b, b->value);
}

/* The names of a.b.c, if they start with one that is not assigned; NULL otherwise. */
static const char *unbound_path(compiler *c, const syntax *s) {
    if (s->kind == S_NAME) return frame_lookup(c, c->frame, s->text) ? NULL : s->text;
    const char *owner = s->kind == S_ATTRIBUTE ? unbound_path(c, s->kids[0]) : NULL;
    return owner ? scratch_printf(c, "%s_%s", owner, s->text) : NULL;
}

static bool is_item(const syntax *s) { return s->kind == S_SUBSCRIPT && s->kids[1]->kind != S_SLICE; }

static void replace(compiler *c, syntax *target, value *v);

/* Assigning a whole column, or a field of one of the input's names, defines that name anew, and no other. Any other
 * assignment to a field changes records in place, as does a function that assigns to a list that it was given. */
static bool defines_anew(compiler *c, const syntax *target, const value *owner) {
    if (unbound_path(c, target) || target->kind == S_CALL) return true;
    const binding *b = target->kind == S_NAME ? frame_lookup(c, c->frame, target->text) : NULL;
    if (b && b->frame->is_module && prefix_binding(c, b->name) == b) return true;
    if (!is_list(owner)) return false;
    if (b && !b->frame->is_module) {
        const binding *other = other_holder(c, owner->objects, b);
        return b->how == OWN && (!other || other->how == OWN);
    }
    while (target->kind == S_ATTRIBUTE || target->kind == S_SUBSCRIPT) target = target->kids[0];
    b = target->kind == S_NAME ? frame_lookup(c, c->frame, target->text) : NULL;
    return !b || b->frame->is_module || b->how == OWN;
}

static void assign_field(compiler *c, syntax *target, value *owner, const char *name, value *field) {
    const binding *b = target->kind == S_NAME ? frame_lookup(c, c->frame, target->text) : NULL;
    if (b && b->how == LOOP_TARGET)
        refuse(c,
               "assigning to a field of the loop variable '%s' would not change its list; assign the whole field, "
               "as in `Jet.pt = [... for j in Jet]`",
               b->name);
    value *changed = value_with_field(c, owner, name, field, false);
    if (defines_anew(c, target, owner)) {
        replace(c, target, changed);
        return;
    }
    const object_set *objects = objects_new(c);
    replace(c, target, records_with_objects(c, changed, objects));
    spoil_other_holders(c, target, owner, name, objects);
}

static void assign_item(compiler *c, syntax *target, value *v, bool changes_owner) {
    syntax *whole = target->kids[0];
    value *owner = eval(c, whole), *index = index_as_written(c, owner, eval(c, target->kids[1]), target->kids[1]);
    if (index->kind == V_STR && owner->kind != V_DICT) {
        assign_field(c, whole, owner, constant_text(c, index, "a field's name"), v);
        return;
    }
    value *changed = value_with_item(c, owner, index, v);
    if (changes_owner) prepare_change(c, whole, owner);
    replace(c, whole, value_with_objects(c, changed, owner->objects));
}

/* Has `target` give the value `v` from now on. */
static void replace(compiler *c, syntax *target, value *v) {
    const char *column = unbound_path(c, target);
    if (column) {
        binding *b = prefix_binding(c, column);
        bind(c, b ? b : frame_binding(c, c->event, column), v);
    } else if (target->kind == S_NAME) {
        bind(c, frame_lookup(c, c->frame, target->text), v);
    } else if (target->kind == S_ATTRIBUTE) {
        assign_field(c, target->kids[0], eval(c, target->kids[0]), target->text, v);
    } else if (is_item(target)) {
        assign_item(c, target, v, false);
    } else if (target->kind == S_CALL && target->count == 2 && target->kids[0]->kind == S_NAME &&
               strcmp(target->kids[0]->text, "col") == 0) {
        const char *name = constant_text(c, eval(c, target->kids[1]), "a column's name");
        if (strchr(name, '[') && !name_as_column(c, name, NULL)) refuse_column(c, name);
        bind(c, frame_binding(c, c->event, column_key(&c->arena, name, '_')), v);
    } else {
        refuse(c, "this cannot be changed; give it a name first");
    }
}

void edit_in_place(compiler *c, syntax *owner, bool appends, value *(*edit)(compiler *, value *, void *),
                   void *context) {
    const binding *b = owner->kind == S_NAME ? frame_lookup(c, c->frame, owner->text) : NULL;
    if (b && b->iterated)
        refuse(c, "'%s' is changed while a loop goes through it; loop over a copy, as in `for x in list(%s)`", b->name,
               b->name);
    value *old = appends && b && b->growing ? piece_as_list(c, b->value) : eval(c, owner),
          *changed = edit(c, old, context);
    prepare_change(c, owner, old);
    replace(c, owner, value_with_objects(c, changed, old->objects));
}

static value *extend(compiler *c, value *list, void *more) {
    return value_binary(c, O_ADD, list, value_as_list(c, more));
}

void assign_update(compiler *c, syntax *target, operator_kind op, value *old, value *operand) {
    bool bound = target->kind == S_NAME && frame_lookup(c, c->frame, target->text);
    if (bound && op == O_ADD && is_list(old) && !old->is_array) {
        edit_in_place(c, target, true, extend, operand);
        return;
    }
    value *v = value_binary(c, op, old, operand);
    if (is_list(old) || is_set(old)) {
        prepare_change(c, target, old);
        v = value_with_objects(c, v, old->objects);
    }
    assign(c, target, v, OWN);
}

/* A tuple that was kept in a file comes back as a record. */
static value *as_kept_tuple(compiler *c, value *record) {
    pile items = {0};
    for (value *item; (item = field_find(c, record, tuple_field_name(c, items.count)));)
        pile_add(&c->arena, &items, item);
    return items.count ? value_sequence(c, V_TUPLE, items.count, (value **)items.items) : record;
}

static void unpack(compiler *c, syntax *targets, value *v, assignment how) {
    size_t count = targets->count, star = 0;
    while (star < count && targets->kids[star]->kind != S_STAR) star++;
    size_t needed = count - (star < count);
    if (v->kind == V_RECORD) v = as_kept_tuple(c, v);
    if (v->kind != V_NONE && !is_sequence(v)) v = value_iterable(c, v);
    if (v->kind == V_LIST) {
        node *length = list_length(c, v), *wanted = integer(c, (int64_t)needed);
        node *wrong = star < count ? op2(c, OP_ILT, length, wanted) : negation(c, op2(c, OP_IEQ, length, wanted));
        demand(c, graph_check(c->g, c->g->yes, both(c, v->valid, wrong),
                              "the list and the names that unpack it differ in number", length, wanted));
    } else if (v->kind != V_NONE && (star < count ? v->count < needed : v->count != needed)) {
        refuse(c, "%zu values cannot be unpacked into %zu names", v->count, needed);
    }
    for (size_t i = 0; i < count; i++) {
        value *index = value_int(c, i <= star ? (int64_t)i : (int64_t)i - (int64_t)count);
        if (i != star) {
            assign(c, targets->kids[i], value_subscript(c, v, index), how);
            continue;
        }
        value *rest = value_copy(
            c, value_slice(c, v, index, i + 1 < count ? value_int(c, (int64_t)(i + 1 - count)) : NULL, NULL));
        if (rest->kind == V_TUPLE) rest->kind = V_FIXED;
        assign(c, targets->kids[i]->kids[0], rest, how);
    }
}

void assign(compiler *c, syntax *target, value *v, assignment how) {
    site outer = compiler_enter(c, target);
    if (target->kind == S_NAME)
        assign_name(c, target->text, v, how);
    else if (target->kind == S_TUPLE || target->kind == S_LIST)
        unpack(c, target, v, how);
    else if (target->kind == S_STAR)
        refuse(c, "a starred name must be one of several");
    else if (is_item(target))
        assign_item(c, target, v, true);
    else if (target->kind == S_ATTRIBUTE)
        assign_field(c, target->kids[0], eval(c, target->kids[0]), target->text, v);
    else
        replace(c, target, v);
    compiler_leave(c, outer);
}
