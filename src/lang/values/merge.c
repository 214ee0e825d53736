/* merge.c - the value where two paths meet. */
#include "lang/values/aliases.h"

static node *number_as(compiler *c, value *v, value_kind kind) {
    if (kind == V_FLOAT) return as_float(c, v);
    if (kind == v->kind) return v->data;
    return as_int(c, v);
}

static bool same_keys(compiler *c, value *a, value *b) {
    for (size_t i = 0; i < a->count; i++)
        if (compare_items(c, O_EQUAL, a->keys[i], b->keys[i]) != c->g->yes) return false;
    return true;
}

static bool is_empty_list(const value *v) { return v->kind == V_LIST ? v->item->unreached : v->count == 0; }

static value *widen_list(compiler *c, value *v, value *like) {
    if (v->is_array != like->is_array && !is_empty_list(v) && !is_empty_list(like)) return NULL;
    if (v->kind == V_FIXED && (like->kind == V_LIST || like->count != v->count)) v = list_try_loop(c, v);
    if (!v || v->is_array || !like->is_array) return v;
    v = value_copy(c, v);
    v->is_array = true;
    return v;
}

/* `v` in the shape that it shares with `like`, one level deep; NULL if they do not mix. Neither is None. */
static value *widen_top(compiler *c, value *v, value *like) {
    if (is_number(v) && is_number(like))
        return like->kind > v->kind ? value_scalar(c, like->kind, number_as(c, v, like->kind), v->valid) : v;
    if (is_list(v) && is_list(like)) return widen_list(c, v, like);
    if (v->kind != like->kind) return NULL;
    switch (v->kind) {
    case V_STR: return v;
    case V_TUPLE: return v->count == like->count ? v : NULL;
    case V_DICT: return v->count == like->count && same_keys(c, v, like) ? v : NULL;
    case V_RECORD: return record_widen(c, v, like);
    default: return v == like ? v : NULL;
    }
}

static bool has_truth(const value *v) { return v->kind == V_UNUSABLE ? v->data != NULL : !v->is_array; }

static value *mix_badly(compiler *c, node *condition, value *a, value *b) {
    value *cause = NULL;
    if (a->kind == V_UNUSABLE && (a->loop || b->kind != V_UNUSABLE))
        cause = a;
    else if (b->kind == V_UNUSABLE)
        cause = b;
    if (!cause)
        return value_unusable(
            c,
            scratch_printf(c, "this is %s on one path and %s on another", value_describe(c, a), value_describe(c, b)),
            NULL);
    value *mixed = value_unusable(c, cause->complaint, cause->loop);
    if (has_truth(a) && has_truth(b)) mixed->data = choose(c, condition, value_truth(c, a), value_truth(c, b));
    return mixed;
}

static value *select_lists(compiler *c, node *condition, value *a, value *b) {
    scope *base = c->g->at;
    node *index = graph_loop(c->g, choose(c, condition, list_length(c, a), list_length(c, b)));
    value *item = value_select(c, condition, list_item(c, a, index), list_item(c, b, index));
    return list_finish(c, base, item, a->is_array);
}

static void select_record(compiler *c, node *condition, value *a, const value *b) {
    a->origins = barn_arena_copy(&c->arena, a->origins, a->origin_count * sizeof(origin));
    for (size_t i = 0; i < a->origin_count; i++)
        a->origins[i].index = choose(c, condition, a->origins[i].index, b->origins[i].index);
    if (a->parts) a->parts = barn_arena_copy(&c->arena, a->parts, PART_COUNT * sizeof(node *));
    for (int k = 0; a->parts && k < PART_COUNT; k++)
        if (a->parts[k]) a->parts[k] = choose(c, condition, a->parts[k], b->parts[k]);
}

/* As in `event if flag else 0`: an unsigned column stays exact beside a constant that it could hold. */
static value *unsigned_beside(compiler *c, value *v, const value *other) {
    bool fits = other->kind == V_UINT && v->kind == V_INT && is_known(v) && v->data->immediate.i >= 0;
    return fits ? value_scalar(c, V_UINT, v->data, v->valid) : v;
}

value *value_select(compiler *c, node *condition, value *a, value *b) {
    compiler_spend(c, 1);
    if (condition == c->g->yes || a == b || b->unreached) return a;
    if (condition == c->g->no || a->unreached) return b;
    if (a->kind == V_UNUSABLE || b->kind == V_UNUSABLE) return mix_badly(c, condition, a, b);
    if (b->valid == c->g->no) return value_mask(c, a, condition);
    if (a->valid == c->g->no) return value_mask(c, b, negation(c, condition));
    a = unsigned_beside(c, a, b), b = unsigned_beside(c, b, a);
    value *x = widen_top(c, a, b), *y = widen_top(c, b, a);
    if (!x || !y) return mix_badly(c, condition, a, b);

    value *merged = x->kind == V_LIST ? select_lists(c, condition, x, y) : value_copy(c, x);
    merged->objects = objects_join(c, a->objects, b->objects);
    merged->valid = choose(c, condition, x->valid, y->valid);
    if (is_scalar(x)) merged->data = choose(c, condition, x->data, y->data);
    if (x->kind == V_RECORD) select_record(c, condition, merged, y);
    if (merged->count) merged->items = scratch(c, value *, merged->count);
    for (size_t i = 0; i < merged->count; i++) {
        merged->items[i] = value_select(c, condition, x->items[i], y->items[i]);
        value_deepen(c, merged, merged->items[i]);
    }
    return merged;
}

static node *blank_leaf(compiler *c, G_GNUC_UNUSED mapping *m, node *n) { return zero(c, n->type); }

static value *blank_list(compiler *c, mapping *m, value *like) {
    scope *base = c->g->at;
    graph_loop(c->g, integer(c, 0));
    value *list = list_finish(c, base, value_map(c, like->item, m), like->is_array);
    list->nullable = like->nullable || !is_present(like);
    return list;
}

/* What a value is widened to may live in a scope that is not visible from here, so its nodes must not be used. */
static value *shape_of(compiler *c, value *like) {
    return like->kind == V_RECORD ? value_map(c, like, &(mapping){blank_leaf, blank_list, NULL}) : like;
}

static value *widen_none(compiler *c, const value *v, value *like) {
    value *blank = value_copy(c, value_map(c, like, &(mapping){blank_leaf, blank_list, c->g->root}));
    if (!v->unreached) blank->valid = c->g->no;
    return value_widen(c, blank, like);
}

static value *widen_items(compiler *c, value *list, value *like) {
    scope *at = c->g->at;
    value *item = list->item;
    c->g->at = list->inner;
    for (size_t i = 0; item && i < (like->kind == V_LIST ? 1 : like->count); i++)
        item = value_widen(c, item, like->kind == V_LIST ? like->item : like->items[i]);
    c->g->at = at;
    if (item == list->item) return list;
    list = value_copy(c, list);
    list->item = item ? item : value_unusable(c, "the items of this list do not mix", NULL);
    list->settled = false;
    value_deepen(c, list, list->item);
    return list;
}

static value *widen_inside(compiler *c, value *v, value *like) {
    if (v->kind == V_LIST) return widen_items(c, v, like);
    if (v->kind == V_RECORD) like = record_widen(c, shape_of(c, like), v);
    value *widened = v;
    for (size_t i = 0; i < v->count; i++) {
        value *item = value_widen(c, v->items[i], like->items[i]);
        if (!item) item = mix_badly(c, c->g->yes, v->items[i], like->items[i]);
        if (item == v->items[i]) continue;
        if (widened == v) {
            widened = value_copy(c, v);
            widened->items = barn_arena_copy(&c->arena, v->items, v->count * sizeof(value *));
        }
        widened->items[i] = item;
        value_deepen(c, widened, item);
    }
    return widened;
}

value *value_widen(compiler *c, value *v, value *like) {
    compiler_spend(c, 1);
    if (v->kind == V_UNUSABLE || like->kind == V_UNUSABLE) {
        value *cause = v->kind == V_UNUSABLE ? v : like;
        bool has_leaves = cause->data || !is_present(cause);
        return has_leaves ? value_unusable(c, cause->complaint, cause->loop) : cause;
    }
    if (v->kind == V_NONE) {
        if (like->kind != V_NONE) return widen_none(c, v, like);
        return v->unreached && !like->unreached ? like : v;
    }
    if (v->kind == V_FUNCTION || v->kind == V_MODULE) return v == like ? v : NULL;
    bool nullable = v->nullable || !is_present(v) || like->nullable || (!is_present(like) && !like->unreached);
    if (like->kind != V_NONE && !(v = widen_top(c, v, shape_of(c, like)))) return NULL;
    v = widen_inside(c, v, like->kind == V_NONE ? v : like);
    v = value_with_objects(c, v, objects_join(c, v->objects, like->objects));
    if (v->nullable == nullable) return v;
    v = value_copy(c, v);
    v->nullable = nullable;
    return v;
}
