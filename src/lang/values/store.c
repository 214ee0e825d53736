/* store.c - writes values to arrays and reads them back: the way for lists to outlive the block that made them. */
#include "lang/compiler.h"

typedef struct {
    mapping mapping;
    scope *base;
    store_mode mode;
} storing;

static node *store_leaf(compiler *c, mapping *m, node *n) {
    const storing *s = (storing *)m;
    bool stays = s->mode == STORE_LISTS || (s->mode == STORE_VARYING && is_constant(n));
    return stays ? n : sink(c, OP_COLLECT, s->base, n);
}

static value *store_list(compiler *c, mapping *m, value *list) {
    storing *s = (storing *)m, inside = *s;
    scope *outer = c->g->at;
    value *stored = value_copy(c, list);
    node *length = list_length(c, list);
    if (list->nullable || !is_present(list)) stored->valid = store_leaf(c, m, list->valid);
    stored->data = s->mode == STORE_LISTS ? length : sink(c, OP_COLLECT, s->base, length);
    if (s->mode == STORE_LISTS) inside.mode = STORE_ALL;
    value *item = list->item;
    if (list->base == outer)
        c->g->at = list->inner;
    else
        item = list_item(c, list, graph_loop(c->g, length));
    stored->item = value_map(c, item, &inside.mapping);
    c->g->at = outer;
    return stored;
}

value *value_store(compiler *c, value *v, scope *base, store_mode mode) {
    storing s = {{store_leaf, store_list, c->g->at == base ? NULL : scope_below(base, c->g->at)}, base, mode};
    return value_map(c, v, &s.mapping);
}

typedef struct {
    mapping mapping;
    scope *base;
    node *position;
} restoring;

static node *restore_leaf(compiler *c, mapping *m, node *n) {
    return n->array ? array_at(c, n, ((restoring *)m)->position) : n;
}

static value *restore_list(compiler *c, mapping *m, value *stored) {
    restoring *r = (restoring *)m;
    scope *outer = c->g->at;
    node *start = stored->data->array ? restore_leaf(c, m, array_operation(c, r->base, OP_ARRAY_STARTS, stored->data))
                                      : array_operation(c, r->base, OP_STARTS, stored->data);
    node *index = graph_loop(c->g, restore_leaf(c, m, stored->data));
    value *item = value_restore(c, stored->item, r->base, op2(c, OP_IADD, start, index));
    value *list = list_finish(c, outer, item, stored->is_array);
    list->valid = restore_leaf(c, m, stored->valid);
    list->nullable = stored->nullable;
    list->settled = true;
    return list;
}

value *value_restore(compiler *c, value *stored, scope *base, node *position) {
    restoring r = {{restore_leaf, restore_list, NULL}, base, position};
    return value_map(c, stored, &r.mapping);
}

typedef struct {
    mapping mapping;
    node *(*leaf)(compiler *, void *, node *);
    void *context;
} visiting;

static node *visit_leaf(compiler *c, mapping *m, node *n) {
    return ((visiting *)m)->leaf(c, ((visiting *)m)->context, n);
}

static value *visit_list(compiler *c, mapping *m, value *stored) {
    value *visited = value_copy(c, stored);
    if (stored->nullable || !is_present(stored)) visited->valid = visit_leaf(c, m, stored->valid);
    visited->data = visit_leaf(c, m, stored->data);
    visited->item = value_map(c, stored->item, m);
    return visited;
}

value *stored_map(compiler *c, value *stored, node *(*leaf)(compiler *, void *, node *), void *context) {
    visiting v = {{visit_leaf, visit_list, NULL}, leaf, context};
    return value_map(c, stored, &v.mapping);
}
