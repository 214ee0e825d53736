/* record.c - records: their identity, and their fields, which are columns unless they were assigned. */
#include "column/masks.h"
#include "lang/values/aliases.h"
#include "lang/values/columns.h"

value *record_at(compiler *c, place *where, node *index) {
    origin *from = barn_arena_copy(&c->arena, &(origin){where, index}, sizeof *from);
    value *record = value_copy(c, &(value){.kind = V_RECORD, .valid = c->g->yes, .origin_count = 1, .origins = from});
    record->objects = where ? objects_of_place(c, where) : objects_new(c);
    return record;
}

/* Its identity mixes the place in the text with the indices of the loops around it. */
value *record_new(compiler *c) {
    node *identity = integer(c, ++c->serial), *odd = integer(c, 0x5851f42d4c957f2d);
    for (scope *loop = c->g->at->home; loop->parent; loop = loop->parent->home)
        identity = op2(c, OP_IADD, op2(c, OP_IMUL, identity, odd), loop->index);
    return record_at(c, NULL, op2(c, OP_IAND, identity, integer(c, INT64_MAX)));
}

static node *is_from(compiler *c, const origin *o) { return op2(c, OP_ILT, integer(c, -1), o->index); }

value *record_narrow(compiler *c, value *record, size_t k) {
    if (record->origin_count == 1) return record;
    value *narrow = value_copy(c, record);
    narrow->origins += k;
    narrow->origin_count = 1;
    return narrow;
}

node *record_same(compiler *c, value *a, value *b) {
    node *same = c->g->no;
    for (const origin *x = a->origins; x < a->origins + a->origin_count; x++) {
        for (const origin *y = b->origins; y < b->origins + b->origin_count; y++) {
            if (x->place != y->place) continue;
            node *equal = op2(c, OP_IEQ, x->index, y->index);
            same = either(c, same, a->origin_count > 1 && b->origin_count > 1 ? both(c, equal, is_from(c, x)) : equal);
        }
    }
    return same;
}

static int compare_names(const char *a, const char *b, size_t size) {
    for (size_t i = 0; i < size && (a[i] || b[i]); i++) {
        int x = a[i] && strchr("_:/", a[i]) ? '.' : a[i], y = b[i] && strchr("_:/", b[i]) ? '.' : b[i];
        if (x != y) return x - y;
    }
    return 0;
}

/* Not yet masked by the record's own validity. */
static value *own_field(compiler *c, value *record, const char *name) {
    for (size_t i = 0; i < record->count; i++)
        if (compare_names(record->names[i], name, SIZE_MAX) == 0) return record->items[i];
    for (size_t i = 0; i < record->count; i++) {
        size_t size = strlen(record->names[i]);
        bool within = compare_names(record->names[i], name, size) == 0 && name[size] && strchr("._:", name[size]);
        value *field = within && innermost_item(record->items[i])->kind == V_RECORD
                           ? field_find(c, record->items[i], name + size + 1)
                           : NULL;
        if (field) return field;
    }
    value *field = NULL;
    for (const origin *o = record->origins; o < record->origins + record->origin_count; o++) {
        value *column = o->place ? place_field(c, o->place, o->index, name) : NULL;
        if (!column) return NULL;
        field = field ? value_select(c, is_from(c, o), column, field) : column;
    }
    return field;
}

static value *field_of_items(compiler *c, value *list, const char *name) {
    if (list->kind == V_LIST) {
        scope *at = c->g->at;
        list_hoist(c, list);
        scope *base = c->g->at;
        value *field = field_find(c, list_enter(c, list), name),
              *array = field ? list_finish(c, base, field, true) : NULL;
        c->g->at = at;
        if (array) array->valid = list->valid;
        return array;
    }
    value **fields = scratch(c, value *, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (!(fields[i] = field_find(c, list->items[i], name))) return NULL;
    value *array = value_sequence(c, V_FIXED, list->count, fields);
    array->is_array = true;
    return value_mask(c, array, list->valid);
}

/* A factor of the sample that the text reads is not applied a second time. */
static void note_sample_read(compiler *c, value *record, const char *name) {
    const barn_plan_options *options = c->options;
    if (!options->sample_read || record->origins->place || !own_field(c, record, "is_data")) return;
    for (size_t i = 0; i < options->sample_count; i++)
        options->sample_read[i] |= compare_names(options->sample[i].key, name, SIZE_MAX) == 0;
}

value *field_find(compiler *c, value *v, const char *name) {
    if (v->kind == V_NONE || v->kind == V_UNUSABLE) return v;
    if (is_list(v)) return field_of_items(c, v, name);
    if (v->kind != V_RECORD) return NULL;
    value *field = own_field(c, v, name);
    if (field) note_sample_read(c, v, name);
    return field ? value_mask(c, field, v->valid) : vector_property(c, v, name);
}

const char *tuple_field_name(compiler *c, size_t index) {
    static const char *const names[] = {"first", "second", "third", "fourth"};
    return index < G_N_ELEMENTS(names) ? names[index] : scratch_printf(c, "item%zu", index + 1);
}

static bool is_field(const place *p, const column_entry *member) {
    return !member->field->unreadable && !barn_is_mask(member->field) && member->field->depth >= place_level(p);
}

/* `rows`, a second name for a table of candidates, has nothing but aliases. This gives the first of these for each
 * `original`, or NULL for a place with columns of its own. */
static const barn_field **first_aliases(compiler *c, const place *p) {
    for (const column_entry *member = p->first; member < p->end; member++)
        if (is_field(p, member) && !member->field->alias) return NULL;
    const barn_field **first = scratch(c, const barn_field *, c->columns->count + 1);
    for (const column_entry *member = p->first; member < p->end; member++) {
        const barn_field **slot = &first[member->field->original];
        if (is_field(p, member) && (!*slot || member->field < *slot)) *slot = member->field;
    }
    return first;
}

pile record_field_names(compiler *c, value *record) {
    pile names = {0};
    const place *p = record->origins->place;
    const barn_field **aliases = p ? first_aliases(c, p) : NULL;
    for (const column_entry *member = p ? p->first : NULL; p && member < p->end; member++) {
        const char *name = place_member_name(p, member);
        const barn_field *field = member->field;
        bool shared =
            is_field(p, member) && (aliases ? !field->original || aliases[field->original] == field : !field->alias);
        for (size_t i = 0; shared && i < record->count; i++)
            shared = compare_names(record->names[i], name, SIZE_MAX) != 0;
        if (shared && (record->origin_count == 1 || own_field(c, record, name))) pile_add(&c->arena, &names, name);
    }
    if (is_set(record)) refuse(c, "a set has no fields and cannot be kept; make it a list, with sorted(...)");
    for (size_t i = 0; i < record->count; i++)
        if (!g_str_has_prefix(record->names[i], HIDDEN_FIELD)) pile_add(&c->arena, &names, record->names[i]);
    return names;
}

static _Noreturn void refuse_field(compiler *c, value *v, const char *name) {
    value *record = innermost_item(v);
    for (; v != record; v = v->kind == V_LIST ? v->item : v->items[0])
        if (v->kind == V_LIST) c->g->at = v->inner;
    if (record->kind != V_RECORD)
        refuse(c, "%s has no field '%s'%s", value_describe(c, record), name,
               record->kind == V_TUPLE ? "; unpack it, or add its items up" : "");
    barn_nearest nearest = {.wanted = name};
    const char *owner = "this record", *which = "";
    for (size_t k = 0; k < record->origin_count; k++) {
        value *narrow = record_narrow(c, record, k);
        if (own_field(c, narrow, name))
            which = ", and a joined list keeps only the fields that all its parts have";
        else if (narrow->origins->place)
            owner = scratch_printf(c, "'%s'", narrow->origins->place->spelt);
    }
    pile names = record_field_names(c, record);
    static const char *const properties[] = {"pt", "eta", "phi", "mass", "px", "py", "pz", "e", "p", "rapidity"};
    for (size_t i = 0; i < names.count; i++) barn_nearest_offer(&nearest, names.items[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(properties) && is_vector(record); i++)
        barn_nearest_offer(&nearest, properties[i]);
    if (is_vector(record) && *vector_hint(name)) which = vector_hint(name);
    refuse(c, "%s has no field '%s'%s", owner, name, *which ? which : suggestion(c, &nearest));
}

value *field_path(compiler *c, value *v, const char *const *names, size_t count) {
    while (count > 0) {
        size_t taken = v->kind == V_MODULE ? 1 : MIN(count, MAX_VALUE_DEPTH);
        value *field = v->kind == V_MODULE ? module_member(c, v, names[0]) : NULL;
        while (!field && !(field = field_find(c, v, names_join(c, names, taken))))
            if (--taken == 0) refuse_field(c, v, names[0]);
        v = field;
        names += taken, count -= taken;
    }
    if (!innermost_item(v)->data) usable(c, innermost_item(v));
    return v;
}

void record_set_field(compiler *c, value *record, const char *name, value *field) {
    size_t at = 0, count = record->count;
    while (at < count && compare_names(record->names[at], name, SIZE_MAX) < 0) at++;
    size_t added = at == count || compare_names(record->names[at], name, SIZE_MAX) != 0;
    const char **names = scratch(c, const char *, count + added);
    value **items = scratch(c, value *, count + added);
    for (size_t i = 0; i < count; i++) {
        names[i + (i >= at ? added : 0)] = record->names[i];
        items[i + (i >= at ? added : 0)] = record->items[i];
    }
    names[at] = name, items[at] = field;
    record->names = names, record->items = items, record->count += added;
    value_deepen(c, record, field);
}

value *record_of_fields(compiler *c, const pile *names, const pile *fields) {
    value *record = record_new(c);
    for (size_t i = 0; i < names->count; i++) record_set_field(c, record, names->items[i], fields->items[i]);
    vector_from_fields(c, record);
    return record;
}

static value *items_with_field(compiler *c, value *list, const char *name, value *field, bool lazily) {
    if (list->kind == V_FIXED && (!is_list(field) || (field->kind == V_FIXED && field->count == list->count))) {
        value **items = scratch(c, value *, list->count);
        for (size_t i = 0; i < list->count; i++)
            items[i] =
                value_with_field(c, list->items[i], name,
                                 is_list(field) ? list_at(c, field, integer(c, (int64_t)i), c->g->yes) : field, lazily);
        return value_mask(c, value_sequence(c, V_FIXED, list->count, items), list->valid);
    }
    list = list_as_loop(c, list);
    scope *base = c->g->at;
    node *length = list_length(c, list), *agree = c->g->yes;
    if (is_list(field))
        agree = check_lengths(c, agree, length, list_length(c, field), both(c, list->valid, field->valid));
    if (!lazily) demand(c, agree);
    node *index = graph_loop(c->g, length);
    if (is_list(field)) {
        node *position = lazily ? choose(c, agree, index, integer(c, 0)) : index;
        field = value_mask(c, list_item(c, list_as_loop(c, field), position), field->valid);
    }
    value *changed =
        list_finish(c, base, value_with_field(c, list_item(c, list, index), name, field, lazily), list->is_array);
    changed->valid = list->valid;
    return changed;
}

value *value_with_field(compiler *c, value *v, const char *name, value *field, bool lazily) {
    if (v->kind == V_NONE) return v;
    if (is_list(v)) return items_with_field(c, v, name, field, lazily);
    if (v->kind != V_RECORD || is_set(v))
        refuse_value(c, v, "only a record or a list of records can have a field assigned");
    value *record = value_copy(c, v);
    record_set_field(c, record, name, field);
    vector_follow(c, record, v, name, field);
    return record;
}

static uint32_t serial_of(const origin *o) { return o->place ? o->place->serial : 0; }

static void add_origins(compiler *c, value *record, const value *like) {
    origin *merged = scratch(c, origin, record->origin_count + like->origin_count), *next = merged;
    const origin *x = record->origins, *x_end = x + record->origin_count, *y = like->origins,
                 *y_end = y + like->origin_count;
    while (x < x_end || y < y_end) {
        if (x < x_end && y < y_end && x->place == y->place)
            y++;
        else if (y == y_end || (x < x_end && serial_of(x) < serial_of(y)))
            *next++ = *x++;
        else
            *next++ = (origin){y++->place, integer(c, -1)};
    }
    record->origins = merged;
    record->origin_count = (size_t)(next - merged);
}

static bool same_shape(const value *a, const value *b) {
    bool same = a->origin_count == b->origin_count && a->count == b->count && a->own_parts == b->own_parts &&
                !a->parts == !b->parts;
    for (size_t i = 0; same && i < a->count; i++) same = compare_names(a->names[i], b->names[i], SIZE_MAX) == 0;
    for (int k = 0; same && a->parts && k < PART_COUNT; k++) same = !a->parts[k] == !b->parts[k];
    return same;
}

value *record_widen(compiler *c, value *record, value *like) {
    if (is_set(record) != is_set(like)) refuse(c, "a value cannot be a set in some events and a record in others");
    value *wide = value_copy(c, record);
    wide->count = 0;
    for (size_t i = 0; i < record->count + like->count; i++) {
        const char *name = i < record->count ? record->names[i] : like->names[i - record->count];
        value *field = own_field(c, record, name);
        if (field && own_field(c, like, name)) record_set_field(c, wide, name, field);
    }
    vector_widen(c, wide, record, like);
    add_origins(c, wide, like);
    return same_shape(wide, record) ? record : wide;
}
