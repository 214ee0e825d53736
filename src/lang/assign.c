/* assign.c - assignment. Values never change, so assigning to a field or an item rebinds the name that leads to it. */
#include "lang/columns.h"

static void bind(compiler *c, binding *b, value *v) {
    binding_set(c, b, value_settle(c, v));
    const binding *prefix = b->frame->is_module ? frame_find(c, c->event, b->name) : NULL;
    for (size_t i = 0; prefix && i < prefix->spellings.count; i++) binding_set(c, prefix->spellings.items[i], NULL);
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
        if ((old->kind == V_LIST ? old->item : old)->kind != V_RECORD) return;
        binding_set(c, owner ? owner : shared,
                    value_settle(c, value_with_field(c, old, spelt->name + (end - prefix) + 1, v, true)));
        if (!spelt->is_spelling) pile_add(&c->arena, &shared->spellings, spelt);
        spelt->is_spelling = true;
        return;
    }
}

void assign_name(compiler *c, const char *name, value *v, assignment how) {
    binding *b = frame_binding(c, c->frame, name);
    if (b->growing) binding_read(c, b);
    b->shared = how != FRESH;
    b->loop_target = how == LOOP_TARGET;
    bind(c, b, v);
    bool may_be_field = c->frame->is_module && how != LOOP_TARGET && c->g->at->loop_depth == 0;
    if (may_be_field && (is_scalar(v) || v->kind == V_LIST)) assign_spelt_field(c, b, b->value);
}

/* Marks the names whose list or dict `s` may give, but for the lists that `dying` alone holds. True if there is one. */
static bool share_names(compiler *c, const syntax *s, const value *v, const frame *dying) {
    if (s->kind == S_NAME) {
        binding *b = frame_lookup(c, c->frame, s->text);
        if (b && b->frame != dying) b->shared = true;
        return b && b->shared;
    }
    if (s->kind == S_SUBSCRIPT)
        return s->kids[1]->kind != S_SLICE && !v->is_array && is_list(v) &&
               (v->kind == V_FIXED || v->item->kind != V_RECORD);
    bool shared = s->kind == S_CALL && v == c->shared_result;
    if (!shared && s->kind != S_CHOICE && s->kind != S_AND && s->kind != S_OR && s->kind != S_KEYWORD) return false;
    for (size_t i = s->kind == S_CHOICE || s->kind == S_CALL; i < s->count; i++)
        shared |= share_names(c, s->kids[i], v, dying);
    return shared;
}

static bool is_mutable(const value *v) { return is_list(v) || v->kind == V_DICT; }

value *eval_held(compiler *c, syntax *s, assignment *how) {
    c->shared_result = NULL;
    value *v = eval(c, s);
    bool shared = is_mutable(v) && share_names(c, s, v, NULL);
    if (how) *how = shared ? SHARED : FRESH;
    return v;
}

value *eval_returned(compiler *c, syntax *s) {
    value *v = eval(c, s);
    c->frame->returns_shared |= is_mutable(v) && share_names(c, s, v, c->frame);
    return v;
}

/* The names of a.b.c, if they start with one that is not assigned; NULL otherwise. */
static const char *unbound_path(compiler *c, const syntax *s) {
    if (s->kind == S_NAME) return frame_lookup(c, c->frame, s->text) ? NULL : s->text;
    const char *owner = s->kind == S_ATTRIBUTE ? unbound_path(c, s->kids[0]) : NULL;
    return owner ? scratch_printf(c, "%s_%s", owner, s->text) : NULL;
}

/* Has `target` give the value `v` from now on. */
static void replace(compiler *c, syntax *target, value *v, bool in_place) {
    const char *column = unbound_path(c, target);
    if (column) {
        binding *b = prefix_binding(c, column);
        bind(c, b ? b : frame_binding(c, c->event, column), v);
    } else if (target->kind == S_NAME) {
        binding *b = frame_lookup(c, c->frame, target->text);
        if (b->loop_target && !in_place)
            refuse(c,
                   "assigning to a field of the loop variable '%s' would not change its list; assign the whole field, "
                   "as in `Jet.pt = [... for j in Jet]`",
                   b->name);
        if (b->shared && in_place)
            refuse(
                c,
                "'%s' may be held under another name too, which a change in place would miss; make a new value, as in "
                "`%s = %s + [x]`",
                b->name, b->name, b->name);
        bind(c, b, v);
    } else if (target->kind == S_ATTRIBUTE) {
        replace(c, target->kids[0], value_with_field(c, eval(c, target->kids[0]), target->text, v, false), in_place);
    } else if (target->kind == S_SUBSCRIPT && target->kids[1]->kind != S_SLICE) {
        value *owner = eval(c, target->kids[0]),
              *index = index_as_written(c, owner, eval(c, target->kids[1]), target->kids[1]);
        bool field = index->kind == V_STR && owner->kind != V_DICT;
        owner = field ? value_with_field(c, owner, constant_text(c, index, "a field's name"), v, false)
                      : value_with_item(c, owner, index, v);
        replace(c, target->kids[0], owner, in_place && !field);
    } else if (target->kind == S_CALL && target->count == 2 && target->kids[0]->kind == S_NAME &&
               strcmp(target->kids[0]->text, "col") == 0) {
        const char *name = constant_text(c, eval(c, target->kids[1]), "a column's name");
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
    replace(c, owner, edit(c, appends && b && b->growing ? b->value : eval(c, owner), context), true);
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
    else if (target->kind == S_SUBSCRIPT)
        replace(c, target, v, true);
    else
        replace(c, target->kids[0], value_with_field(c, eval(c, target->kids[0]), target->text, v, false), false);
    compiler_leave(c, outer);
}
