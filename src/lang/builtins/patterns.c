/* patterns.c - see patterns.h. A pattern is a column's name or its first words, with * and ? as wildcards. One that
 * starts with ! takes columns away. */
#include "lang/builtins/patterns.h"
#include "column/masks.h"
#include "lang/builtins/builtins.h"
#include "lang/values/columns.h"

typedef struct {
    const char *text;
    const char *key, *below; /* with dots for separators; the second is for longer names */
    bool excludes, is_met, is_done;
} pattern;

typedef struct {
    pattern *patterns;
    size_t count;
    pile prefixes; /* the bindings whose fields have been offered */
} choice;

static pattern read_pattern(compiler *c, value *v) {
    if (v->kind != V_STR)
        refuse(c, "keep() takes patterns of columns and named values, as in keep(\"Muon\", \"HLT_Iso*\", mass=m)");
    const char *text = constant_text(c, v, "a pattern of columns");
    const char *key = column_key(&c->arena, text + (*text == '!'), '.');
    return (pattern){text, key, scratch_printf(c, "%s.*", key), .excludes = *text == '!'};
}

/* `included` is whether it is so before any pattern. */
static bool is_left(compiler *c, const choice *wanted, const char *name, bool included) {
    const char *key = column_key(&c->arena, name, '.');
    bool excluded = false;
    for (pattern *p = wanted->patterns; p < wanted->patterns + wanted->count; p++) {
        if (p->is_done || (!g_pattern_match_simple(p->key, key) && !g_pattern_match_simple(p->below, key))) continue;
        p->is_met = true;
        *(p->excludes ? &excluded : &included) = true;
    }
    return included && !excluded;
}

static bool is_chosen(compiler *c, const choice *wanted, const char *name) { return is_left(c, wanted, name, false); }

/* "Jet" takes nJet along, without which coffea does not see a collection in a Parquet file. */
static bool counts_chosen(compiler *c, const choice *wanted, const barn_field *field) {
    if (*field->name != 'n' || field->depth > 0 || !field->lengths || field->unreadable) return false;
    return place_below(c, place_of_event(c), field->name + 1) && is_chosen(c, wanted, field->name + 1);
}

/* What stands in for the first words of a column's name, such as Muon after `Muon = Muon[Muon.pt > 20]`; or NULL.
 * `size` gets their length. */
static binding *rebound_prefix(compiler *c, const char *name, size_t *size) {
    char *prefix = column_key(&c->arena, name, '_');
    if (strlen(prefix) != strlen(name)) return NULL;
    for (char *end; (end = strrchr(prefix, '_'));) {
        *end = 0;
        *size = (size_t)(end - prefix);
        binding *b = prefix_binding(c, prefix);
        if (b) return b;
    }
    return NULL;
}

/* What stands in for all the lists whose lengths the schema says that a column holds; or NULL. */
static const binding *stated_owner(compiler *c, const barn_field *counter) {
    const binding *owner = NULL;
    barn_schema schema = c->columns->schema;
    for (const barn_field *field = schema.fields; counter->lengths && field < schema.fields + schema.count; field++) {
        if (field->lengths != counter->lengths || field->depth == 0 || field->alias) continue;
        const binding *b = rebound_prefix(c, field->name, &(size_t){0});
        if (!b || (owner && b != owner)) return NULL;
        owner = b;
    }
    return owner;
}

/* The same for a name such as nJet, jet_n or Jet_size. */
static const binding *named_owner(compiler *c, const barn_field *counter) {
    if (counter->type < BARN_I32) return NULL;
    size_t size = 0;
    const binding *b = rebound_prefix(c, counter->name, &size);
    if (b && (g_str_equal(counter->name + size + 1, "n") || g_str_equal(counter->name + size + 1, "size"))) return b;
    return *counter->name == 'n' ? prefix_binding(c, counter->name + 1) : NULL;
}

/* A counter follows its list, or else it would not count the items that are kept. NULL for any other column. */
static value *counted_list(compiler *c, const barn_field *field) {
    if (field->depth > 0 || field->type == BARN_BOOL || field->type > BARN_U64) return NULL;
    const binding *b = named_owner(c, field);
    if (!b) b = stated_owner(c, field);
    return b && b->frame != c->event && is_list(binding_read(c, b)) ? binding_read(c, b) : NULL;
}

static void keep_column(compiler *c, const char *name, const char *as) {
    value *column = name_as_column(c, name, NULL);
    if (!column) refuse_column(c, name);
    keep_value(c, as, usable(c, column));
}

static void offer_column(compiler *c, const choice *wanted, const barn_field *field) {
    if (!is_left(c, wanted, field->name, counts_chosen(c, wanted, field))) return;
    if (field->unreadable)
        refuse(c, "the column '%s' cannot be read: %s; leave it out with \"!%s\"", field->name, field->unreadable,
               field->name);
    const binding *b = frame_lookup(c, c->frame, field->name);
    value *list = counted_list(c, field);
    if (b && b->value->kind != V_FUNCTION && binding_read(c, b) != list)
        keep_value(c, field->name, binding_read(c, b));
    else if (list)
        keep_length(c, field->name, list, field->type);
    else
        keep_column(c, field->name, field->name);
}

/* The fields that a rebound prefix has here, which may be more or fewer than the input's. Their columns' names start
 * with `stem`, which ends in a separator. */
static void offer_fields(compiler *c, const choice *wanted, const binding *b, const char *stem) {
    scope *at = c->g->at;
    value *record = b->value;
    if (record->kind == V_FIXED) record = record->items[0];
    if (record->kind == V_LIST) c->g->at = record->inner, record = record->item;
    pile names = record->kind == V_RECORD ? record_field_names(c, record) : (pile){0};
    c->g->at = at;
    if (!names.count && is_chosen(c, wanted, stem)) usable(c, record);
    const char *prefix = barn_arena_text(&c->arena, stem, strlen(stem) - 1);
    bool is_second_name = !g_str_equal(column_key(&c->arena, prefix, '_'), b->name), any = false;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = scratch_printf(c, "%s%s", stem, (const char *)names.items[i]);
        if (!is_chosen(c, wanted, name)) continue;
        keep_column(c, is_second_name ? scratch_printf(c, "%s.%s", b->name, (const char *)names.items[i]) : name, name);
        any = true;
    }
    if (any && b->frame != c->event && is_list(b->value)) keep_arrangement(c, b->name, binding_read(c, b));
}

typedef struct {
    binding *stand_in;
    size_t size; /* of the column's own prefix */
} second_prefix;

/* After `rows = rows[rows.chi2 < 9]`, rows.mass stands in for DecayTree.mass too, whose alias it was. By column. */
static second_prefix *rebound_second_prefixes(compiler *c) {
    barn_schema schema = c->columns->schema;
    second_prefix *found = scratch(c, second_prefix, schema.count + 1);
    for (const barn_field *field = schema.fields; field < schema.fields + schema.count; field++) {
        size_t size = 0;
        binding *b = field->alias && field->original && field->depth ? rebound_prefix(c, field->name, &size) : NULL;
        const char *own = b ? schema.fields[field->original - 1].name : NULL, *rest = field->name + size;
        if (b && g_str_has_suffix(own, rest))
            found[field->original - 1] = (second_prefix){b, strlen(own) - strlen(rest)};
    }
    return found;
}

static bool is_new(compiler *c, pile *seen, binding *b) {
    for (size_t i = 0; i < seen->count; i++)
        if (seen->items[i] == b) return false;
    pile_add(&c->arena, seen, b);
    return true;
}

static _Noreturn void refuse_unmet(compiler *c, const pattern *p) {
    if (strpbrk(p->text, "*?")) refuse(c, "no column matches '%s'", p->text);
    if (frame_lookup(c, c->frame, p->text))
        refuse(c, "'%s' is no column of the input; write keep(%s=%s)", p->text, p->text, p->text);
    refuse_column(c, p->text);
}

static void offer_input(compiler *c, choice *wanted, bool aliases) {
    barn_schema schema = c->columns->schema;
    const second_prefix *seconds = rebound_second_prefixes(c);
    for (const barn_field *field = schema.fields; field < schema.fields + schema.count; field++) {
        if (field->alias != aliases || barn_is_mask(field)) continue;
        size_t size = 0;
        binding *b = rebound_prefix(c, field->name, &size);
        /* Where only fields were assigned, the others stay whole columns. So does jet_rho, which no jet has. */
        bool is_whole = !b || b->frame == c->event || (field->depth == 0 && is_list(b->value));
        const second_prefix *second = &seconds[field - schema.fields];
        if (!b && second->stand_in) b = second->stand_in, size = second->size, is_whole = false;
        if (is_whole || field->unreadable || aliases) offer_column(c, wanted, field);
        if (b && !aliases && is_new(c, &wanted->prefixes, b))
            offer_fields(c, wanted, b, barn_arena_text(&c->arena, field->name, size + 1));
    }
}

void keep_patterns(compiler *c, value *const *patterns, size_t count) {
    if (count == 0) return;
    choice wanted = {scratch(c, pattern, count), count, {0}};
    bool includes = false;
    for (size_t i = 0; i < count; i++) {
        wanted.patterns[i] = read_pattern(c, patterns[i]);
        includes |= !wanted.patterns[i].excludes;
    }
    if (!includes) refuse(c, "these patterns only take columns away; begin with \"*\"");
    offer_input(c, &wanted, false);
    /* Aliases would only repeat other columns, unless a pattern finds nothing else. */
    for (size_t i = 0; i < count; i++)
        wanted.patterns[i].is_done = wanted.patterns[i].is_met && !wanted.patterns[i].excludes;
    offer_input(c, &wanted, true);
    for (const pattern *p = wanted.patterns; p < wanted.patterns + count; p++)
        if (!p->is_met && !p->excludes) refuse_unmet(c, p);
}
