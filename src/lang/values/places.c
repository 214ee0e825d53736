/* places.c - finds columns by name, and works out which prefixes are records and which are collections. */
#include "lang/values/vector.h"
#include <stdlib.h>

char *column_key(barn_arena *arena, const char *name, char separator) {
    char *key = barn_arena_alloc(arena, strlen(name) + 1), *end = key;
    for (const char *p = name; *p; p++) {
        size_t digits = *p == '[' ? strspn(p + 1, "0123456789") : 0;
        if (digits && p[digits + 1] == ']')
            p += digits + 1; /* ROOT puts an array's size into its name */
        else
            *end++ = (char)(strchr("._:/", *p) ? separator : *p);
    }
    return key;
}

static int by_key(const void *left, const void *right) {
    const column_entry *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : (a->column > b->column) - (a->column < b->column);
}

column_index *column_index_new(barn_arena *arena, barn_schema schema) {
    column_index *index = barn_arena_new(arena, column_index, 1);
    *index = (column_index){schema.count, barn_arena_new(arena, column_entry, schema.count + 1),
                            .uses = barn_arena_new(arena, part_use, schema.count + 1), .schema = schema};
    for (size_t i = 0; i < schema.count; i++)
        index->entries[i] = (column_entry){column_key(arena, schema.fields[i].name, '.'), &schema.fields[i], i};
    qsort(index->entries, index->count, sizeof(column_entry), by_key);
    return index;
}

static const column_entry *lower_bound(const place *p, const char *key) {
    const column_entry *low = p->first, *high = p->end;
    while (low < high) {
        const column_entry *middle = low + (high - low) / 2;
        if (strcmp(middle->key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t prefix_size(const place *p) { return *p->key ? strlen(p->key) + 1 : 0; }

const char *place_member_name(const place *p, const column_entry *member) {
    return (strlen(member->field->name) == strlen(member->key) ? member->field->name : member->key) + prefix_size(p);
}

static const char *key_below(compiler *c, const place *p, const char *name) {
    const char *key = column_key(&c->arena, name, '.');
    return *p->key ? scratch_printf(c, "%s.%s", p->key, key) : key;
}

place *place_of_event(compiler *c) {
    void **slot = compiler_memo(c, 'e', NULL, 0);
    place event = {"", "", .first = c->columns->entries, .end = c->columns->entries + c->columns->count};
    if (!*slot) *slot = barn_arena_copy(&c->g->arena, &event, sizeof event);
    return *slot;
}

/* Lower is surer to have one value for each item: a field of a split object, then a direct member, then any other. */
static int member_rank(const place *p, const column_entry *member) {
    size_t size = prefix_size(p);
    const char *name = member->key + size;
    if (*name == '@') return 0;
    bool dotted = strlen(member->field->name) >= size && member->field->name[size - 1] == '.';
    return 1 + 2 * !dotted + (strchr(name, '.') != NULL);
}

static bool can_lead(const place *p, const column_entry *member) {
    return !member->field->unreadable && member->field->depth >= place_level(p);
}

static void find_vector(place *p) {
    int ranks[COORDINATE_COUNT] = {0}, rank;
    for (const column_entry *member = p->first; member < p->end; member++) {
        if (!can_lead(p, member) || member->field->depth != place_level(p) || member->field->type == BARN_STRING)
            continue;
        const char *name = member->key + prefix_size(p);
        p->has_references |= *name == '@';
        vector_part part = vector_part_named(name, &rank);
        if (part == PART_COUNT || member->field->type == BARN_BOOL) continue;
        /* Of `E` and `e`, the one that the text reads as `.e` counts. */
        rank = 2 * rank + (property_named(name) == PART_COUNT);
        if (p->coordinates[part] && ranks[part] <= rank) continue;
        p->coordinates[part] = member;
        ranks[part] = rank;
    }
    if (place_coordinates(p)) p->unsure = place_suspects(p, place_coordinates(p));
}

/* A prefix may have both single values and lists below it; its surest members decide, by majority. */
static bool is_collection(const place *p) {
    if (p->has_references || place_coordinates(p)) return false;
    int best = INT_MAX, lists = 0, singles = 0;
    for (const column_entry *member = p->first; member < p->end; member++) {
        if (!can_lead(p, member) || member_rank(p, member) > best) continue;
        if (member_rank(p, member) < best) best = member_rank(p, member), lists = singles = 0;
        ++*(member->field->depth > place_level(p) ? &lists : &singles);
    }
    return lists > 0 && lists >= singles;
}

static place *new_place(compiler *c, place wanted) {
    place *p = barn_arena_copy(&c->g->arena, &wanted, sizeof wanted);
    p->serial = g_hash_table_size(c->memo) * 2 + p->is_item;
    find_vector(p);
    return p;
}

static void add_collection(compiler *c, place *p) {
    collection *of = barn_arena_new(&c->g->arena, collection, 1);
    size_t *members = barn_arena_new(&c->g->arena, size_t, (size_t)(p->end - p->first));
    *of = (collection){.name = p->spelt, .parent = p->of, .level = place_level(p) + 1, .members = members};
    p->items = new_place(c, (place){p->key, p->spelt, of, .first = p->first, .end = p->end, .is_item = true});
    int best = INT_MAX;
    for (const column_entry *member = p->first; member < p->end; member++) {
        int rank = 2 * member_rank(p, member) + (member->field->depth > of->level);
        if (!can_lead(p->items, member) || rank > best) continue;
        if (rank < best) best = rank, of->member_count = 0;
        members[of->member_count++] = member->column;
    }
    of->lists =
        plan_add_view(c->plan, (view){.level = of->level - 1, .aligned_to = p->of, .leads = of, .site = c->g->site});
}

place *place_below(compiler *c, place *p, const char *name) {
    const char *key = key_below(c, p, name);
    const column_entry *first = lower_bound(p, scratch_printf(c, "%s.", key)),
                       *end = lower_bound(p, scratch_printf(c, "%s/", key));
    while (first < end && first->field->depth < place_level(p)) first++;
    if (first == end || !*key) return NULL;
    const char *identity = scratch_printf(c, "%p %s", (void *)p->of, key);
    void **slot = compiler_memo(c, 'p', identity, strlen(identity));
    if (*slot) return *slot;
    const char *spelt = plan_printf(c, "%s%s%s", p->spelt, *p->key ? "." : "", name);
    place *below = new_place(c, (place){plan_printf(c, "%s", key), spelt, p->of, .first = first, .end = end});
    if (is_collection(below)) add_collection(c, below);
    return *slot = below;
}

/* How well a column's name matches the way that it was typed. */
static int spelling_score(const place *p, const column_entry *member, const char *name) {
    bool exact = strcmp(*p->key ? place_member_name(p, member) : member->field->name, name) == 0;
    bool dotted = *p->key && member_rank(p, member) < 3;
    return 4 * exact + 2 * dotted + !member->field->alias;
}

/* ROOT keeps the length of a split collection in a column of the collection's own name. */
static bool only_counts(const place *below, const barn_field *field) {
    if (!below->items || field->depth != place_level(below) || field->type >= BARN_F32) return false;
    for (const column_entry *member = below->first; member < below->end; member++)
        if (member_rank(below, member) < 3) return true;
    return false;
}

bool place_is_mere_prefix(const place *p) {
    const place *record = p->items ? p->items : p;
    if (!*p->key || record->has_references || place_coordinates(record)) return false;
    for (const column_entry *member = p->first; member < p->end; member++)
        if (member_rank(p, member) < 3) return false;
    return true;
}

/* The record, or the items, that the prefix one word shorter stands for; NULL if the prefix is one word. */
static const place *place_around(compiler *c, const place *p) {
    const char *last = strrchr(p->key, '.');
    place *around =
        last ? place_below(c, place_of_event(c), barn_arena_text(&c->arena, p->key, (size_t)(last - p->key))) : NULL;
    return around && around->items ? around->items : around;
}

/* As pt_dressed would hide the pt of a four-vector that has px and py. */
static bool hides_property(compiler *c, const place *p, const place *below) {
    const char *last = strrchr(below->key, '.');
    if (!last || property_named(last + 1) == PART_COUNT || !place_is_mere_prefix(below)) return false;
    return place_coordinates(last == below->key + strlen(p->key) ? p : place_around(c, below));
}

bool is_start_of_longer_names(compiler *c, value *v) {
    v = innermost_item(v);
    const place *p = v->kind == V_RECORD && v->origin_count == 1 && !v->count ? v->origins->place : NULL;
    const place *around = p && place_is_mere_prefix(p) ? place_around(c, p) : NULL;
    if (!around) return false;
    if (place_coordinates(around) || (around->is_item && !place_is_mere_prefix(around))) return true;
    /* Flags and counts, such as triggers, are asked for one by one. Measurements make a record, such as HTXS_Higgs. */
    for (const column_entry *member = p->first; member < p->end; member++)
        if (member->field->type == BARN_F32 || member->field->type == BARN_F64) return false;
    return true;
}

/* A key leaves out what is in brackets, but Jet_pt[1] is not the column Jet_pt. */
static bool has_same_brackets(const column_entry *member, const char *name) {
    const char *own = member->field->name;
    for (const char *open = strchr(name, '['); open; open = strchr(open + 1, '[')) {
        size_t size = strspn(open + 1, "0123456789") + 2;
        if (size == 2 || open[size - 1] != ']') continue;
        while (*own && strncmp(own, open, size) != 0) own++;
        if (!*own++) return false;
    }
    return true;
}

value *place_field(compiler *c, place *p, node *index, const char *name) {
    const char *key = key_below(c, p, name);
    const column_entry *best = NULL, *rival = NULL;
    for (const column_entry *member = lower_bound(p, key); member < p->end && strcmp(member->key, key) == 0; member++) {
        if (member->field->depth < place_level(p) && !member->field->unreadable) continue;
        if (!has_same_brackets(member, name)) continue;
        int lead = best ? spelling_score(p, member, name) - spelling_score(p, best, name) : 1;
        if (lead >= 0) rival = lead ? NULL : best, best = member;
    }
    place *below = place_below(c, p, name);
    if (below && (!has_same_brackets(below->first, name) || (!best && hides_property(c, p, below)))) below = NULL;
    if (below && (!best || best->field->unreadable || only_counts(below, best->field)))
        return place_prefix(c, below, index);
    if (!rival) return best ? place_column(c, p, index, best) : NULL;
    const char *complaint =
        scratch_printf(c, "'%s' may mean the column '%s' or '%s'; spell it exactly, with col(\"...\") if need be", name,
                       rival->field->name, best->field->name);
    return value_unusable(c, complaint, NULL);
}
