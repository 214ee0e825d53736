/* changes.c - keeps a change in place from going unseen by the other names of what it changes.
 *
 * A list that has another holder cannot be changed. A record nearly always has one, its collection. So there the change
 * is made, and what the other holders still have of the old value becomes an error to read. */
#include "lang/values/aliases.h"
#include "lang/values/columns.h"

typedef struct {
    const object_set *objects; /* what was changed */
    /* The rest is for a field of records. */
    const value *record;
    const char *field, *complaint;
    const object_set *changed; /* what they are from then on */
} edit;

static void reach_frame(compiler *c, frame *f, pile *found);

static void reach_value(compiler *c, const value *v, pile *found) {
    bool has_surroundings = v->kind == V_FUNCTION && v->definition && scope_within(c->g->at, v->made_in);
    if (has_surroundings || v->kind == V_MODULE) reach_frame(c, v->frame, found);
    compiler_spend(c, v->count / 64);
    for (size_t i = 0; i < v->count; i++) reach_value(c, v->items[i], found);
}

static void reach_frame(compiler *c, frame *f, pile *found) {
    for (; f && f->mark != c->marks; f = f->parent) {
        f->mark = c->marks;
        compiler_spend(c, f->bindings.count / 16);
        for (size_t i = 0; i < f->bindings.count; i++) {
            binding *b = f->bindings.items[i];
            if (!b->value) continue;
            pile_add(&c->arena, found, b);
            reach_value(c, b->value, found);
        }
    }
}

/* The names that can still be read: those of the calls under way, and of the functions and modules that they hold. */
static pile live_bindings(compiler *c) {
    pile found = {0};
    c->marks++;
    for (frame *f = c->frame; f; f = f->caller) reach_frame(c, f, &found);
    return found;
}

/* The binding that a.b[i].c starts from, or NULL. */
static binding *root_binding(compiler *c, const syntax *target) {
    while (target->kind == S_ATTRIBUTE || target->kind == S_SUBSCRIPT) target = target->kids[0];
    return target->kind == S_NAME ? frame_lookup(c, c->frame, target->text) : NULL;
}

static bool is_default(compiler *c, const value *function, const object_set *set) {
    for (size_t i = 1; function->kind == V_FUNCTION && function->definition && i < function->definition->count; i++)
        if (function->items[i] && value_may_hold(c, function->items[i], set)) return true;
    return false;
}

const binding *other_holder(compiler *c, const object_set *set, const binding *owner) {
    pile live = live_bindings(c);
    for (size_t i = 0; i < live.count; i++) {
        const binding *b = live.items[i];
        if (b != owner && (value_may_hold(c, b->value, set) || is_default(c, b->value, set))) return b;
    }
    return NULL;
}

static void refuse_if_repeated(compiler *c, const value *v) {
    if (objects_are_repeated(v->objects))
        refuse(c, "'*' has put this into its list several times, and each would change; make the list with a "
                  "comprehension, as in `[[0, 0] for i in range(3)]`");
}

static void note_change(compiler *c, const object_set *objects) {
    pile_add(&c->arena, &c->edits, barn_arena_copy(&c->arena, &(edit){.objects = objects}, sizeof(edit)));
}

bool holds_alone(compiler *c, const binding *b, const value *list) {
    return list && is_list(list) && *b->name && !objects_are_repeated(list->objects) &&
           !other_holder(c, list->objects, b);
}

void prepare_change(compiler *c, const syntax *target, const value *v) {
    if (!is_mutable(v)) return;
    refuse_if_repeated(c, v);
    const binding *owner = root_binding(c, target), *other = other_holder(c, v->objects, owner);
    if (other || (owner && target->kind == S_NAME && owner->how != OWN)) {
        const char *name = syntax_text(&c->arena, target);
        refuse(c,
               "'%s' may be held under another name too%s, which a change in place would miss; make a new value, as "
               "in `%s = %s %s`",
               name, other ? scratch_printf(c, " ('%s')", other->name) : "", name, name, v->is_array ? "* 2" : "+ [x]");
    }
    note_change(c, v->objects);
}

value *list_renew(compiler *c, value *list) {
    note_change(c, list->objects); /* a list that a loop appends to may hold it out of sight */
    return value_with_objects(c, list, objects_new(c));
}

typedef struct {
    const edit *edit;
    bool exactly;  /* the changed record is one record, and is visible: each event can tell which holder has it */
    bool in_owner; /* of the name that the change went through */
} spoiling;

/* Whether the changed record is among the columns below `record`, as Jet[0].vertex is below Jet[0]. */
static bool has_below(const value *record, const value *changed) {
    for (const origin *x = record->origins; x < record->origins + record->origin_count; x++) {
        for (const origin *y = changed->origins; x->place && y < changed->origins + changed->origin_count; y++)
            if (y->place && g_str_has_prefix(y->place->key, x->place->key) &&
                y->place->key[strlen(x->place->key)] == '.')
                return true;
    }
    return false;
}

static value *checked(compiler *c, const edit *e, value *v, node *same) {
    return value_mask(c, v, check(c, c->g->yes, same, e->complaint));
}

/* A number in doubt spoils only what is worked out from it, such as px but not eta. */
static value *unknown_field(compiler *c, const edit *e, const value *old) {
    if (old && !is_number(old)) return value_unusable(c, e->complaint, NULL);
    return value_scalar(c, old ? old->kind : V_FLOAT, doubt_new(c, old ? old->data->type : LANE_F, e->complaint),
                        c->g->yes);
}

static value *spoil_record(compiler *c, value *record, const spoiling *s) {
    const edit *e = s->edit;
    node *same = s->exactly ? record_same(c, record, (value *)e->record) : c->g->yes;
    if (same == c->g->no) return record;
    record = value_with_objects(c, record, objects_join(c, record->objects, e->changed));
    bool is_part = is_vector(record) && vector_part_named(e->field, &(int){0}) != PART_COUNT;
    value *field = field_find(c, record, e->field);
    if (!field && !is_part) return record;
    if (same == c->g->yes) return value_with_field(c, record, e->field, unknown_field(c, e, field), true);
    same = both(c, same, both(c, record->valid, e->record->valid));
    return is_part ? checked(c, e, record, same)
                   : value_with_field(c, record, e->field, checked(c, e, field, same), true);
}

static value *spoil(compiler *c, value *v, void *context) {
    spoiling s = *(spoiling *)context;
    s.exactly &= v->kind != V_LIST;
    const value *before = v;
    v = value_visit_items(c, v, spoil, &s);
    if (v != before) v->settled = false;
    if (v->kind != V_RECORD || (s.in_owner && objects_meet(v->objects, s.edit->changed))) return v;
    if (objects_meet(v->objects, s.edit->objects)) return spoil_record(c, v, &s);
    return !s.in_owner && has_below(v, s.edit->record) ? value_unusable(c, s.edit->complaint, NULL) : v;
}

static void spoil_binding(compiler *c, binding *b, value *old, spoiling s) {
    value *v = spoil(c, old, &s);
    if (v == old) return;
    binding_set(c, b, value_settle(c, v));
    b->spoilt_at = ++c->clock;
}

/* The input's collections hold their records, though no binding says so until one of them is changed. */
static void spoil_input(compiler *c, const place *p, spoiling s) {
    const char *name = p->spelt;
    for (const collection *of = p->of; of; of = of->parent) name = of->name;
    binding *b = frame_binding(c, c->event, column_key(&c->arena, name, '_'));
    value *stored = b->value ? NULL : place_field(c, place_of_event(c), c->g->root->index, name);
    if (stored) spoil_binding(c, b, stored, s);
}

static void spoil_all(compiler *c, const edit *e, bool exactly, const binding *owner) {
    pile live = live_bindings(c);
    for (size_t i = 0; i < live.count; i++) {
        binding *b = live.items[i];
        if (is_default(c, b->value, e->objects))
            refuse(c,
                   "this record may be a default argument of %s(), which would miss the change; make a changed "
                   "copy, as in `r = replace(r, %s=...)`",
                   b->name, e->field);
        spoil_binding(c, b, b->value, (spoiling){e, exactly, b == owner});
    }
    for (const origin *o = e->record->origins; o < e->record->origins + e->record->origin_count; o++)
        if (o->place && objects_meet(e->objects, objects_of_place(c, o->place)))
            spoil_input(c, o->place, (spoiling){e, exactly, false});
}

typedef struct {
    const syntax *target;
    value *items;
    bool in_step;     /* its tuples take each item of a list once, where those of combinations() repeat them */
    uint32_t objects; /* made before it */
} iteration;

void note_iteration(compiler *c, const syntax *target, const syntax *iterable, value *items) {
    const char *maker = iterable->kind == S_CALL && iterable->kids[0]->kind == S_NAME ? iterable->kids[0]->text : "";
    iteration it = {target, items, strcmp(maker, "enumerate") == 0 || strcmp(maker, "zip") == 0, c->objects};
    pile_add(&c->arena, &c->frame->iterations, barn_arena_copy(&c->arena, &it, sizeof it));
}

static bool is_the_record(const value *v, const value *record) {
    return v->kind == V_RECORD && v->origin_count == record->origin_count &&
           memcmp(v->origins, record->origins, v->origin_count * sizeof(origin)) == 0;
}

/* Whether the changed record is the present item of an iteration, which no other round has. */
static bool is_own_item(compiler *c, frame *f, const iteration *it, const edit *e) {
    bool single = it->target->kind == S_NAME, found = false;
    for (size_t i = 0; i < (single ? 1 : it->target->count); i++) {
        const syntax *name = single ? it->target : it->target->kids[i];
        const binding *b = name->kind == S_NAME ? frame_lookup(c, f, name->text) : NULL;
        if (b && is_the_record(b->value, e->record))
            found = true;
        else if (!b || value_may_hold(c, b->value, e->objects))
            return false;
    }
    return found && (single || it->in_step);
}

/* A loop has its items in hand, where nothing can spoil them, and a comprehension runs all its rounds at once. */
static void check_iterations(compiler *c, const edit *e) {
    for (frame *f = c->frame; f; f = f->caller) {
        for (size_t i = 0; i < f->iterations.count; i++) {
            const iteration *it = f->iterations.items[i];
            bool at_once = !f->result && it->items->kind == V_LIST && !objects_are_newer(e->objects, it->objects);
            if ((at_once || value_may_hold(c, it->items, e->objects)) && !is_own_item(c, f, it, e))
                refuse(c,
                       "a later round of the loop over '%s' may have this record under another name, and would miss "
                       "the change; make a changed copy with replace(), or keep a list of the records that are done",
                       syntax_text(&c->arena, it->target));
        }
    }
}

void check_operand(compiler *c, value *v, size_t first) {
    for (size_t i = first; i < c->edits.count; i++) {
        const edit *e = c->edits.items[i];
        if (e->record ? is_the_record(v, e->record) : value_may_hold(c, v, e->objects))
            refuse(c, "this changes in place what an earlier part of the expression holds; make the change on a line "
                      "of its own, as in `x = a.pop()`");
    }
}

static void spoil_for_record(compiler *c, const binding *owner, value *record, bool exactly, edit e) {
    if (record->kind == V_LIST) spoil_for_record(c, owner, record->item, false, e);
    for (size_t i = 0; record->kind == V_FIXED && i < record->count; i++)
        spoil_for_record(c, owner, record->items[i], exactly, e);
    if (record->kind != V_RECORD) return;
    refuse_if_repeated(c, record);
    e.objects = record->objects, e.record = record;
    if (!exactly || field_find(c, record, e.field)) check_iterations(c, &e);
    pile_add(&c->arena, &c->edits, barn_arena_copy(&c->arena, &e, sizeof e));
    spoil_all(c, &e, exactly, owner);
}

void spoil_other_holders(compiler *c, const syntax *target, value *old, const char *field, const object_set *changed) {
    const char *name = syntax_text(&c->arena, target);
    const char *complaint =
        plan_printf(c,
                    "line %u assigns '%s' through '%s', but the record is also read under another name, which would "
                    "miss that; make a changed copy, as in `%s = replace(%s, %s=...)`, and have a function return it",
                    site_line(target->where), field, name, name, name, field);
    spoil_for_record(c, root_binding(c, target), old, true,
                     (edit){.field = field, .complaint = complaint, .changed = changed});
}

void spoil_again(compiler *c, size_t first) {
    for (size_t i = first; i < c->edits.count; i++) {
        const edit *e = c->edits.items[i];
        if (e->record) spoil_all(c, e, false, NULL);
    }
}

bool items_were_changed(compiler *c, value *list, size_t first) {
    value *items = value_with_objects(c, list, NULL);
    for (size_t i = first; i < c->edits.count; i++)
        if (value_may_hold(c, items, ((edit *)c->edits.items[i])->objects)) return true;
    return false;
}
