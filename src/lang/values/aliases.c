/* aliases.c - sets of objects, and the values that carry them. */
#include "lang/values/aliases.h"
#include "lang/values/columns.h"

/* Objects are numbered as the text makes them. These bits set two other kinds apart. */
enum { OF_EARLIER_ROUND = 1 << 29, OF_PLACE = 1 << 30 };

struct object_set {
    bool repeated; /* one list holds it several times, as in [x] * 3 */
    size_t count;
    uint32_t numbers[]; /* sorted */
};

static object_set *set_new(compiler *c, size_t room) {
    compiler_spend(c, room / 16);
    return barn_arena_alloc(&c->arena, sizeof(object_set) + room * sizeof(uint32_t));
}

static const object_set *set_of_one(compiler *c, uint32_t number) {
    object_set *set = set_new(c, 1);
    set->numbers[set->count++] = number;
    return set;
}

const object_set *objects_new(compiler *c) { return set_of_one(c, ++c->objects); }

const object_set *objects_of_place(compiler *c, const place *p) { return set_of_one(c, OF_PLACE | p->serial); }

const object_set *objects_join(compiler *c, const object_set *a, const object_set *b) {
    if (!a || !b || a == b) return a ? a : b;
    object_set *all = set_new(c, a->count + b->count);
    all->repeated = a->repeated || b->repeated;
    for (size_t i = 0, k = 0; i < a->count || k < b->count;) {
        uint32_t x = i < a->count ? a->numbers[i] : UINT32_MAX, y = k < b->count ? b->numbers[k] : UINT32_MAX;
        all->numbers[all->count++] = MIN(x, y);
        i += x <= y, k += y <= x;
    }
    return all->count == a->count && all->repeated == a->repeated ? a : all;
}

bool objects_meet(const object_set *a, const object_set *b) {
    for (size_t i = 0, k = 0; a && b && i < a->count && k < b->count;) {
        if (a->numbers[i] == b->numbers[k]) return true;
        if (a->numbers[i] < b->numbers[k])
            i++;
        else
            k++;
    }
    return false;
}

bool objects_are_newer(const object_set *set, uint32_t since) {
    return set->count && set->numbers[0] > since && set->numbers[set->count - 1] < OF_PLACE;
}

bool objects_are_repeated(const object_set *set) { return set && set->repeated; }

value *value_with_objects(compiler *c, value *v, const object_set *set) {
    if (v->objects == set || !is_mutable(v)) return v;
    v = value_copy(c, v);
    v->objects = set;
    return v;
}

value *value_visit_items(compiler *c, value *v, value_visitor *visit, void *context) {
    value *visited = v;
    if (v->kind == V_LIST) {
        scope *at = c->g->at;
        c->g->at = v->inner;
        value *item = visit(c, v->item, context);
        c->g->at = at;
        if (item != v->item) (visited = value_copy(c, v))->item = item;
        return visited;
    }
    compiler_spend(c, v->count / 64);
    for (size_t i = 0; i < v->count; i++) {
        value *item = is_scalar(v->items[i]) ? v->items[i] : visit(c, v->items[i], context);
        if (item == v->items[i]) continue;
        if (visited == v) {
            visited = value_copy(c, v);
            visited->items = barn_arena_copy(&c->arena, v->items, v->count * sizeof(value *));
        }
        visited->items[i] = item;
    }
    return visited;
}

static value *become(compiler *c, value *v, void *set) {
    return is_list(v) ? value_visit_items(c, v, become, set) : value_with_objects(c, v, set);
}

value *records_with_objects(compiler *c, value *v, const object_set *set) { return become(c, v, (void *)set); }

value *value_identify(compiler *c, value *v) {
    return is_mutable(v) && !v->objects ? value_with_objects(c, v, objects_new(c)) : v;
}

static value *identify_within(compiler *c, value *v, G_GNUC_UNUSED void *context) {
    return value_identify(c, value_visit_items(c, v, identify_within, NULL));
}

value *value_identify_all(compiler *c, value *v) { return identify_within(c, v, NULL); }

static value *mark_repeated(compiler *c, value *v, void *mark) {
    v = value_visit_items(c, v, mark_repeated, mark);
    return value_with_objects(c, v, objects_join(c, v->objects, mark));
}

value *list_of_repeats(compiler *c, value *list) {
    object_set *mark = set_new(c, 0);
    mark->repeated = true;
    return value_visit_items(c, list, mark_repeated, mark);
}

static value *age(compiler *c, value *v, void *since) {
    v = value_visit_items(c, v, age, since);
    if (!v->objects) return v;
    object_set *older = set_new(c, v->objects->count), *newer = set_new(c, v->objects->count);
    older->repeated = v->objects->repeated;
    for (size_t i = 0; i < v->objects->count; i++) {
        uint32_t number = v->objects->numbers[i];
        if (number > *(uint32_t *)since && number < OF_EARLIER_ROUND)
            newer->numbers[newer->count++] = number | OF_EARLIER_ROUND;
        else
            older->numbers[older->count++] = number;
    }
    return newer->count ? value_with_objects(c, v, objects_join(c, older, newer)) : v;
}

value *value_age(compiler *c, value *v, uint32_t since) { return age(c, v, &since); }

bool value_may_hold(compiler *c, value *v, const object_set *set) {
    if (objects_meet(v->objects, set)) return true;
    if (v->kind == V_LIST) return value_may_hold(c, v->item, set);
    compiler_spend(c, v->count / 64);
    for (size_t i = 0; i < v->count; i++)
        if (value_may_hold(c, v->items[i], set)) return true;
    return false;
}
