/* indices.c - see indices.h. */
#include "lang/builtins/indices.h"
#include "lang/values/columns.h"

bool indexes_collection(compiler *c, const char *column, const char *name) {
    const char *last = strrchr(column_key(&c->arena, column, '.'), '.');
    if (!last++) return false;
    if (*last == '@') return g_str_equal(last + 1, name);
    size_t size = strlen(name);
    return g_ascii_strncasecmp(last, name, size) == 0 && g_str_has_prefix(last + size, "Idx");
}

static value *whole_collection(compiler *c, const char *name) {
    return place_prefix(c, place_below(c, place_of_event(c), name), c->g->root->index);
}

place *rearranged_items(compiler *c, const char *name, value *list) {
    const place *prefix = is_list(list) ? place_below(c, place_of_event(c), name) : NULL;
    if (!prefix || !prefix->items || prefix->items->has_references || !(list = list_try_loop(c, list))) return NULL;
    const value *item = list->item;
    for (size_t i = 0; item->kind == V_RECORD && i < item->origin_count; i++) {
        if (item->origins[i].place != prefix->items) continue;
        const value *whole = whole_collection(c, name);
        bool is_whole = list->inner == whole->inner && item->origins[i].index == whole->item->origins->index;
        return is_whole ? NULL : prefix->items;
    }
    return NULL;
}

node *index_among(compiler *c, node *index, place *items, value *list) {
    node *count = list_length(c, whole_collection(c, items->spelt)), *none = integer(c, -1);
    node *names_item = both(c, list->valid, both(c, op2(c, OP_ILT, none, index), op2(c, OP_ILT, index, count)));
    value *wanted = record_at(c, items, op2(c, OP_IADD, collection_start(c, items->of), index));
    list = list_as_loop(c, list);
    scope *base = c->g->at;
    node *position = graph_loop(c->g, choose(c, names_item, list_length(c, list), integer(c, 0)));
    value *item = list_item(c, list, position);
    graph_filter(c->g, both(c, item->valid, record_same(c, item, wanted)));
    node *found = sink(c, OP_ANY, base, c->g->yes);
    value *first = value_pick(c, value_scalar(c, V_INT, position, c->g->yes), base, position, false);
    c->g->at = base;
    return choose(c, names_item, choose(c, found, first->data, none), index);
}
