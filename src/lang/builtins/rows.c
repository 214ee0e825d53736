/* rows.c - keep() and skim(): the events that become rows, and their values as columns. */
#include "column/masks.h"
#include "lang/builtins/builtins.h"
#include "lang/builtins/indices.h"
#include "lang/builtins/patterns.h"
#include "lang/control/selection.h"
#include "lang/sample_uses.h"
#include "lang/values/columns.h"
#include <math.h>

typedef struct {
    const char *name;
    value *value; /* NULL for the mark of a skim */
    scope *scope;
    site site;
    barn_type length_type; /* of a list's length that has one; otherwise BARN_BOOL */
} kept;

static void add_kept(compiler *c, const char *name, value *v) {
    if (!*name) refuse(c, "the name is empty");
    if (v && barn_is_mask(&(barn_field){.name = name, .type = BARN_BOOL}))
        refuse(c, "the name '%s' is that of barn's own record of variations; choose another", name);
    pile_add(&c->arena, &c->kept,
             barn_arena_copy(&c->arena, &(kept){name, v, c->g->at, .site = c->g->site}, sizeof(kept)));
}

void keep_value(compiler *c, const char *name, value *v) {
    if (c->g->at->loop_depth) refuse(c, "keep() makes one row for each event, so it cannot be in a loop; keep a list");
    add_kept(c, name, v);
}

void keep_length(compiler *c, const char *name, value *list, barn_type type) {
    keep_value(c, name, value_scalar(c, V_INT, list_length(c, list), c->g->yes));
    ((kept *)c->kept.items[c->kept.count - 1])->length_type = type;
}

/* It travels as a kept value, so that it is merged as the fields are where several calls keep them. */
void keep_arrangement(compiler *c, const char *name, value *list) {
    if (c->options->rows == BARN_ROWS_KEPT) keep_value(c, scratch_printf(c, HIDDEN_FIELD "%s", name), list);
}

static value *run_keep(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    size_t patterns = unnamed_count(a);
    keep_patterns(c, (value *const *)a->values.items, patterns);
    for (size_t i = 0; i < a->names.count; i++) keep_value(c, a->names.items[i], a->values.items[patterns + i]);
    return c->none;
}

static value *run_skim(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *name;
    take_arguments(c, a, "name", &name);
    add_kept(c, constant_text(c, name, "a skim's name"), NULL);
    return c->none;
}

/* NaN for simulation whose total is not known yet, as in a plan that is made only to see its outputs. */
static double sample_scale(const compiler *c) {
    bool is_data = c->options->sample_count == 0;
    for (size_t i = 0; i < c->options->sample_count; i++) {
        const barn_constant *constant = &c->options->sample[i];
        if (strcmp(constant->key, BARN_SCALE_CONSTANT) == 0) return constant->number;
        is_data |= strcmp(constant->key, "is_data") == 0 && constant->integer;
    }
    return is_data ? 1 : NAN;
}

#define SCALE_IS_FOR_ROWS                                                                                              \
    "event_weight() is for the rows of keep() and scan; histograms and skims get their normalisation without it"

static void **uses_scale(compiler *c) { return compiler_memo(c, 'W', "scale", strlen("scale")); }

static value *run_event_weight(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    if (a->values.count) refuse(c, "event_weight() takes no arguments");
    if (!barn_analysis_uses_scale(c->analysis)) refuse(c, "call event_weight() by its own name");
    *uses_scale(c) = c;
    node *scale =
        c->options->rows == BARN_ROWS_KEPT ? real(c, sample_scale(c)) : doubt_new(c, LANE_F, SCALE_IS_FOR_ROWS);
    return value_scalar(c, V_FLOAT, op2(c, OP_FMUL, binding_read(c, c->weight)->data, scale), c->g->yes);
}

const builtin row_builtins[] = {
    {"event_weight", run_event_weight, 0}, {"keep", run_keep, 0}, {"skim", run_skim, 0}, {0}};

/* A collection of the input that is kept under its own name, but with other items or in another order. */
typedef struct {
    const char *name;
    place *items;
    value *list;
} arrangement;

typedef struct {
    pile fields, arrays;
    pile arrangements;
    node *lengths[BARN_MAX_DEPTH]; /* of the lists around the value at hand */
    int depth;
    node *length; /* of the outermost, before it is collected */
    pile alike;   /* for each field, its lengths_key; or NULL */
} table;

static node *collected(compiler *c, node *n) { return sink(c, OP_COLLECT, c->g->root, n); }

/* What the schema says of the lengths that a node reads, as in barn_field. */
static uint32_t stated_lengths(const compiler *c, const node *n) {
    if ((n->op != OP_LENGTH && n->op != OP_LOAD) || n->arguments[0] != c->g->root->index) return 0;
    const view *v = n->immediate.pointer;
    const barn_field *fields = c->columns->schema.fields;
    if (v->level > 0) return 0;
    if (!v->leads) return fields[v->column].lengths;
    uint32_t lengths = v->leads->member_count ? fields[v->leads->members[0]].lengths : 0;
    for (size_t i = 1; i < v->leads->member_count; i++)
        if (fields[v->leads->members[i]].lengths != lengths) return 0;
    return lengths;
}

/* A memo that two nodes share only if they are equal in any event. */
static void **lengths_key(compiler *c, const node *n) {
    uint32_t stated = stated_lengths(c, n);
    return compiler_memo(c, 'L', (uint32_t[]){stated, stated ? 0 : n->id}, 2 * sizeof(uint32_t));
}

typedef struct {
    barn_field *field;
    void **key;
} alike_field;

static int by_name(const void *a, const void *b) {
    return strcmp(((const alike_field *)a)->field->name, ((const alike_field *)b)->field->name);
}

/* The numbers go by the names, and so are the same for inputs whose columns are in another order. */
static void number_lengths(compiler *c, const table *t) {
    alike_field *all = scratch(c, alike_field, t->fields.count + 1);
    for (size_t i = 0; i < t->fields.count; i++) all[i] = (alike_field){t->fields.items[i], t->alike.items[i]};
    qsort(all, t->fields.count, sizeof *all, by_name);
    for (size_t i = 0; i < t->fields.count; i++) {
        if (!all[i].key) continue;
        if (!*all[i].key) *all[i].key = GUINT_TO_POINTER(i + 1);
        all[i].field->lengths = GPOINTER_TO_UINT(*all[i].key);
    }
}

static void add_column(compiler *c, table *t, const char *name, barn_type type, node *data, node *valid) {
    void **taken = compiler_memo(c, 'k', name, strlen(name));
    if (*taken) refuse(c, "two kept columns are named '%s'", name);
    barn_field field = {
        .name = plan_printf(c, "%s", name), .type = type, .depth = t->depth, .nullable = valid != c->g->yes};
    pile_add(&c->arena, &t->fields, *taken = barn_arena_copy(&c->g->arena, &field, sizeof field));
    bool may_count = !field.nullable && type > BARN_BOOL && type < BARN_F32;
    pile_add(&c->arena, &t->alike, t->depth || may_count ? lengths_key(c, t->depth ? t->length : data) : NULL);
    for (int level = 0; level < t->depth; level++) pile_add(&c->arena, &t->arrays, t->lengths[level]);
    pile_add(&c->arena, &t->arrays, collected(c, choose(c, valid, data, zero(c, data->type))));
    if (field.nullable) pile_add(&c->arena, &t->arrays, collected(c, valid));
}

/* An index that the text has computed is left to the text. */
static bool add_renumbered(compiler *c, table *t, const char *name, const value *v) {
    for (size_t i = 0; is_integer(v) && v->kind != V_BOOL && v->data->stored && i < t->arrangements.count; i++) {
        const arrangement *a = t->arrangements.items[i];
        if (!indexes_collection(c, name, a->name)) continue;
        barn_type type = (barn_type)(v->data->stored - 1);
        bool is_signed = type == BARN_I8 || type == BARN_I16 || type == BARN_I32;
        add_column(c, t, name, is_signed ? type : BARN_I64, index_among(c, v->data, a->items, a->list), v->valid);
        return true;
    }
    return false;
}

static void add_value(compiler *c, table *t, const char *name, value *v);

static void add_member(compiler *c, table *t, const char *name, const char *member, value *v) {
    add_value(c, t, scratch_printf(c, "%s.%s", name, member), v);
}

static bool can_refer_to(const value *record) {
    for (const origin *o = record->origins; o < record->origins + record->origin_count; o++)
        if (!o->place || !o->place->is_item || o->place->of->parent) return false;
    return true;
}

static void add_references(compiler *c, table *t, const char *name, value *record) {
    for (const origin *o = record->origins; o < record->origins + record->origin_count; o++) {
        if (place_below(c, place_of_event(c), name))
            refuse(c, "the input has a collection '%s' already; keep this one under another name", name);
        node *none = integer(c, -1), *here = both(c, record->valid, op2(c, OP_ILT, none, o->index));
        node *index = choose(c, here, op2(c, OP_ISUB, o->index, collection_start(c, o->place->of)), none);
        add_column(c, t, scratch_printf(c, "%s.@%s", name, o->place->spelt), BARN_I32, index, c->g->yes);
    }
    value *whole = vector_spelt_out(c, record);
    for (size_t i = 0; i < record->count; i++)
        add_member(c, t, name, record->names[i], field_find(c, whole, record->names[i]));
}

static void add_fields(compiler *c, table *t, const char *name, value *record) {
    static const char *const parts[] = {"pt", "eta", "phi", "mass", "px", "py", "pz", "e"};
    record = vector_spelt_out(c, record);
    pile names = record_field_names(c, record);
    bool shows_vector = false;
    for (size_t i = 0; i < names.count; i++) {
        shows_vector |= vector_part_named(names.items[i], &(int){0}) != PART_COUNT;
        add_member(c, t, name, names.items[i], field_find(c, record, names.items[i]));
    }
    for (vector_part part = 0; !shows_vector && is_vector(record) && part < KNOWN; part++)
        add_member(c, t, name, parts[part], vector_get(c, record, part));
    const place *p = record->origins->place;
    if (!names.count && p && !is_vector(record))
        refuse(c, "'%s' has no fields that can be read, so nothing of it would be kept", p->spelt);
}

/* A struct with more lists than single values passes for a list of records, which have no room for the latter. */
static void add_single_members(compiler *c, table *t, const char *name, value *list) {
    const value *item = list->kind == V_LIST ? list->item : c->none;
    const place *p = item->kind == V_RECORD && item->origin_count == 1 ? item->origins->place : NULL;
    if (!p || !p->is_item || p->of->parent || c->options->rows == BARN_ROWS_SKIM) return;
    size_t size = strlen(p->key);
    bool aliases = true;
    for (const column_entry *member = p->first; member < p->end; member++) aliases &= member->field->alias;
    for (const column_entry *member = p->first; member < p->end; member++) {
        const barn_field *field = member->field;
        if (field->depth || field->alias != aliases || field->unreadable || field->lengths || field->name[size] != '.')
            continue;
        add_member(c, t, name, place_member_name(p, member),
                   place_column(c, place_of_event(c), c->g->root->index, member));
    }
}

static void add_value(compiler *c, table *t, const char *name, value *v) {
    static const barn_type types[] = {
        [V_BOOL] = BARN_BOOL, [V_UINT] = BARN_U64, [V_INT] = BARN_I64, [V_FLOAT] = BARN_F64, [V_STR] = BARN_STRING};
    compiler_spend(c, 1);
    if (v->kind == V_NONE) {
        add_column(c, t, name, BARN_F64, real(c, 0), c->g->no);
    } else if (is_scalar(v)) {
        if (add_renumbered(c, t, name, v)) return;
        node *data = v->data;
        if (v->kind == V_FLOAT && !data->stored) data = op1(c, OP_ONE_NAN, data);
        add_column(c, t, name, data->stored ? (barn_type)(data->stored - 1) : types[v->kind], data, v->valid);
    } else if (is_list(v)) {
        if (t->depth == BARN_MAX_DEPTH) refuse_limit(c, "a kept column may have lists %d deep", BARN_MAX_DEPTH);
        scope *outer = c->g->at;
        if (t->depth == 0) t->length = list_length(c, v);
        t->lengths[t->depth++] = collected(c, list_length(c, v));
        add_value(c, t, name, list_enter(c, v));
        t->depth--;
        c->g->at = outer;
        if (t->depth == 0) add_single_members(c, t, name, v);
    } else if (v->kind == V_RECORD) {
        (c->options->rows == BARN_ROWS_SKIM && can_refer_to(v) ? add_references : add_fields)(c, t, name, v);
    } else if (v->kind == V_TUPLE || v->kind == V_DICT) {
        for (size_t i = 0; i < v->count; i++)
            add_member(c, t, name, v->kind == V_DICT ? value_format(c, v->keys[i], "", false) : tuple_field_name(c, i),
                       value_mask(c, v->items[i], v->valid));
    } else {
        refuse_value(c, v, "what is kept must be numbers, strings, records or lists of them");
    }
}

/* Whether the event got to the call, as seen from `target`; the value is moved there too. */
static node *bring_to(compiler *c, kept *k, scope *target) {
    scope *shared = common_scope(k->scope, target);
    c->g->at = k->scope;
    c->g->site = k->site;
    node *reached = shared == k->scope ? c->g->yes : sink(c, OP_ANY, shared, c->g->yes);
    if (k->value) k->value = value_lift(c, k->value, shared);
    c->g->at = target;
    return reached;
}

/* Merges the calls that give one name into the first. Returns the events that got to any call of the kind that counts.
 */
static node *merge_calls(compiler *c, scope *target, pile *values, pile *marks) {
    node *any_value = c->g->no, *any_mark = c->g->no;
    for (size_t i = 0; i < c->kept.count; i++) {
        kept *k = c->kept.items[i];
        if (!k->value && (c->options->rows != BARN_ROWS_SKIM || c->selection)) continue;
        node *reached = bring_to(c, k, target), **any = k->value ? &any_value : &any_mark;
        *any = either(c, *any, reached);
        kept **first = (kept **)compiler_memo(c, k->value ? 'K' : 'M', k->name, strlen(k->name));
        value *v = k->value ? k->value : value_bool(c, c->g->yes);
        if (!*first) {
            pile_add(&c->arena, k->value ? values : marks, *first = k);
            k->value = k->value ? c->none : value_bool(c, c->g->no);
        }
        if (k->length_type != (*first)->length_type) (*first)->length_type = BARN_BOOL;
        (*first)->value = usable(c, value_select(c, reached, v, (*first)->value));
    }
    if (c->options->rows == BARN_ROWS_KEPT) return any_value;
    if (marks->count) return any_mark;
    return c->g->yes;
}

/* For each event of the batch, whether it gets to a scope. */
static node *gets_to(compiler *c, scope *where) {
    c->g->at = where;
    node *reached = where == c->g->root ? c->g->yes : sink(c, OP_ANY, c->g->root, c->g->yes);
    c->g->at = c->g->root;
    return reached;
}

static void note_kept(compiler *c, pile *found) {
    selection_note(c, found, NULL, c->g->no);
    for (size_t i = 0; i < c->kept.count; i++) {
        const kept *k = c->kept.items[i];
        if (k->value) selection_note(c, found, NULL, gets_to(c, k->scope));
    }
}

void rows_note(compiler *c, pile *found) {
    if (c->options->rows == BARN_ROWS_KEPT) {
        note_kept(c, found);
        return;
    }
    node *passed = gets_to(c, c->top);
    bool marked = false;
    for (size_t i = 0; i < c->kept.count; i++) {
        const kept *k = c->kept.items[i];
        if (k->value) continue;
        selection_note(c, found, k->name, both(c, passed, gets_to(c, k->scope)));
        marked = true;
    }
    if (!marked) selection_note(c, found, NULL, passed);
}

static void mark_selected(compiler *c, pile *marks) {
    for (size_t i = 0; i < c->selection->skims.count; i++) {
        const selected *skim = c->selection->skims.items[i];
        kept mark = {.name = skim->name, .value = value_bool(c, skim->any)};
        if (skim->name) pile_add(&c->arena, marks, barn_arena_copy(&c->arena, &mark, sizeof mark));
    }
}

static void add_masks(compiler *c, table *t) {
    for (size_t i = 0; i < c->selection->skims.count; i++) {
        const selected *skim = c->selection->skims.items[i];
        const char *stem = skim->name ? scratch_printf(c, "%zu" BARN_MASK, i) : BARN_MASK;
        for (size_t k = 0; k < c->selection->variations.count; k++) {
            const char *variation = c->selection->variations.items[k];
            add_column(c, t, variation ? scratch_printf(c, "%s:%s", stem, variation) : stem, BARN_BOOL, skim->passes[k],
                       c->g->yes);
        }
    }
}

static bool is_hidden(const kept *k) { return g_str_has_prefix(k->name, HIDDEN_FIELD); }

static void find_arrangements(compiler *c, table *t, const pile *values) {
    for (size_t i = 0; c->options->rows == BARN_ROWS_KEPT && i < values->count; i++) {
        const kept *k = values->items[i];
        arrangement a = {.name = k->name + (is_hidden(k) ? strlen(HIDDEN_FIELD) : 0), .list = k->value};
        if ((a.items = rearranged_items(c, a.name, a.list)))
            pile_add(&c->arena, &t->arrangements, barn_arena_copy(&c->arena, &a, sizeof a));
    }
}

void rows_finish(compiler *c) {
    scope *target = c->options->rows == BARN_ROWS_SKIM ? c->top : NULL;
    for (size_t i = 0; c->options->rows == BARN_ROWS_KEPT && i < c->kept.count; i++) {
        const kept *k = c->kept.items[i];
        if (k->value) target = common_scope(target, k->scope);
    }
    if (!target && c->options->rows == BARN_ROWS_KEPT && *uses_scale(c)) refuse(c, SCALE_IS_FOR_ROWS);
    if (!target) return;
    pile values = {0}, marks = {0};
    table t = {0};
    c->g->at = target;
    node *is_row = merge_calls(c, target, &values, &marks);
    if (c->selection) mark_selected(c, &marks);
    /* Marks are collected before the filter, with its condition: the step narrows them far faster as bits. */
    pile_add(&c->arena, &t.arrays, collected(c, is_row));
    const char **skim_names = barn_arena_new(&c->g->arena, const char *, marks.count);
    for (size_t i = 0; i < marks.count; i++) {
        const kept *k = marks.items[i];
        skim_names[i] = k->name;
        pile_add(&c->arena, &t.arrays, collected(c, k->value->data));
    }
    graph_filter(c->g, is_row);
    pile_add(&c->arena, &t.arrays, collected(c, c->g->root->index));
    find_arrangements(c, &t, &values);
    for (size_t i = 0; i < values.count; i++) {
        const kept *k = values.items[i];
        if (is_hidden(k)) continue;
        c->g->site = k->site;
        add_value(c, &t, k->name, k->value);
        if (k->length_type) ((barn_field *)t.fields.items[t.fields.count - 1])->type = k->length_type;
    }
    if (c->selection) add_masks(c, &t);
    number_lengths(c, &t);
    barn_field *fields = barn_arena_new(&c->g->arena, barn_field, t.fields.count);
    for (size_t i = 0; i < t.fields.count; i++) fields[i] = *(barn_field *)t.fields.items[i];
    c->plan->rows.empty =
        (barn_batch){.schema = {t.fields.count, fields}, .skim_count = marks.count, .skim_names = skim_names};
    c->g->at = c->g->root;
    graph_effect(c->g, OP_ROWS, NULL, t.arrays.count, (node **)t.arrays.items);
}
