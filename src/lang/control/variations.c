/* variations.c - see variations.h. */
#include "lang/control/variations.h"
#include "engine/graph/copy.h"
#include "lang/chosen_variations.h"
#include "lang/kept_totals.h"

static void **pass_mark(compiler *c, const char *name) { return compiler_memo(c, 'P', name, strlen(name)); }

bool variation_needs_pass(compiler *c, const char *name) { return !c->makes_choices || *pass_mark(c, name); }

/* The plan's one copy of the name. */
static const char *declare_variation(compiler *c, const char *name) {
    void **known = compiler_memo(c, 'V', name, strlen(name));
    if (*known) return *known;
    if (!*name || strcmp(name, "nominal") == 0) refuse(c, "a variation cannot be named '%s'", name);
    if (c->plan->variations->len == MAX_VARIATIONS) refuse_limit(c, "there are over %d variations", MAX_VARIATIONS);
    g_ptr_array_add(c->plan->variations, *known = plan_printf(c, "%s", name));
    return *known;
}

static bool is_exact_as_float(const value *v) {
    return v->kind == V_FLOAT || (v->kind == V_INT && v->data->bits <= 53);
}

static bool same_shape(const value *a, const value *b);

static bool same_items(const value *a, const value *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) same = same_shape(a->items[i], b->items[i]);
    return same;
}

static bool same_record_shape(const value *a, const value *b) {
    bool same = a->origin_count == b->origin_count && a->own_parts == b->own_parts && !a->parts == !b->parts;
    for (size_t k = 0; same && k < a->origin_count; k++) same = a->origins[k].place == b->origins[k].place;
    for (int k = 0; same && a->parts && k < PART_COUNT; k++) same = !a->parts[k] == !b->parts[k];
    same = same && same_items(a, b);
    for (size_t i = 0; same && i < a->count; i++) same = strcmp(a->names[i], b->names[i]) == 0;
    return same;
}

/* Whether a choice between the two means to the compiler what each does. */
static bool same_shape(const value *a, const value *b) {
    if (a == b) return true;
    if (a->kind == V_FLOAT || b->kind == V_FLOAT) return is_exact_as_float(a) && is_exact_as_float(b);
    if (a->kind != b->kind || a->is_array != b->is_array) return false;
    switch (a->kind) {
    case V_BOOL:
    case V_UINT:
    case V_INT: return a->data == b->data || (!is_constant(a->data) && !is_constant(b->data));
    case V_STR: return true;
    case V_TUPLE:
    case V_FIXED: return is_present(a) && is_present(b) && same_items(a, b);
    case V_LIST: return a->data && b->data && same_shape(a->item, b->item);
    case V_RECORD: return same_record_shape(a, b);
    default: return false;
    }
}

/* One of the values, by halves, so that a variation changes few of the choices. The last is the nominal one. */
static value *choice_among(compiler *c, value *const *values, const char *const *names, size_t count) {
    if (count == 1) return values[0];
    size_t half = count / 2;
    const char **set = scratch(c, const char *, half + 1);
    memcpy(set, names, half * sizeof *set);
    immediate kept = {.pointer = compiler_intern(c, set, (half + 1) * sizeof *set)};
    node *chosen = graph_node(c->g, OP_VARIATION, LANE_B, kept, 0, NULL);
    value *first = choice_among(c, values, names, half);
    return value_select(c, chosen, first, choice_among(c, values + half, names + half, count - half));
}

value *run_vary(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    if (unnamed_count(a) != 1) refuse(c, "vary() takes the nominal value, and then name=value for each variation");
    value *nominal = a->values.items[0], **values = scratch(c, value *, a->values.count);
    const char **names = scratch(c, const char *, a->values.count);
    const barn_kept_totals *totals = c->options->kept_totals;
    size_t count = 0;
    for (size_t i = 0; i < a->names.count; i++) {
        value *own = a->values.items[i + 1];
        if (c->variation && strcmp(a->names.items[i], c->variation) == 0) return own;
        if (c->variation || !barn_analysis_wants_variation(c->analysis, a->names.items[i])) continue;
        if (totals && !totals->keeps(totals->context, a->names.items[i])) continue;
        const char *name = declare_variation(c, a->names.items[i]);
        if (c->makes_choices && (same_shape(nominal, own) || (totals && is_number(nominal) && is_number(own)))) {
            names[count] = name;
            values[count++] = own;
        } else {
            *pass_mark(c, name) = (void *)name;
        }
    }
    values[count] = nominal;
    c->made_choices |= count > 0;
    value *choice = choice_among(c, values, names, count + 1);
    kept_totals_note_choice(c, choice);
    return choice;
}

/* The graph as the first pass left it, with each node's users. */
typedef struct {
    GPtrArray *effects, *nodes;
    uint32_t *first_user; /* by id: where its users start; they end where the next one's do */
    node **users;
    GHashTable *tests; /* for each variation's name, the VARIATION nodes that hold under it */
    uint32_t *marks;   /* by id: the number of the last variation that changes it, from 1; 0 if none has */
    bool *varies;      /* by id: it depends on a choice */
} choices;

static void find_users(choices *all, uint32_t ids) {
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    uint32_t *first = all->first_user = g_new0(uint32_t, ids + 2);
    for (guint i = 0; i < all->nodes->len; i++) {
        list_needs(all->nodes->pdata[i], needs);
        for (guint k = 0; k < needs->len; k++) first[((node *)needs->pdata[k])->id + 2]++;
    }
    for (uint32_t id = 2; id < ids + 2; id++) first[id] += first[id - 1];
    all->users = g_new(node *, first[ids + 1] + 1);
    for (guint i = 0; i < all->nodes->len; i++) {
        list_needs(all->nodes->pdata[i], needs);
        for (guint k = 0; k < needs->len; k++)
            all->users[first[((node *)needs->pdata[k])->id + 1]++] = all->nodes->pdata[i];
    }
}

/* Marks the nodes and all that use them. */
static void mark_users(const choices *all, const GPtrArray *start, uint32_t mark) {
    g_autoptr(GPtrArray) found = g_ptr_array_copy((GPtrArray *)start, NULL, NULL);
    for (guint i = 0; i < found->len; i++) all->marks[((node *)found->pdata[i])->id] = mark;
    for (guint i = 0; i < found->len; i++) {
        uint32_t id = ((node *)found->pdata[i])->id;
        for (uint32_t k = all->first_user[id]; k < all->first_user[id + 1]; k++) {
            node *user = all->users[k];
            if (all->marks[user->id] != mark) g_ptr_array_add(found, user);
            all->marks[user->id] = mark;
        }
    }
}

static void choices_init(choices *all, graph *g) {
    all->effects = g_ptr_array_copy(g->effects, NULL, NULL);
    all->nodes = described_nodes(g, g->effects, g->root);
    all->tests = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    all->marks = g_new0(uint32_t, g->node_count);
    all->varies = g_new0(bool, g->node_count);
    find_users(all, g->node_count);
    g_autoptr(GPtrArray) every_test = g_ptr_array_new();
    for (guint i = 0; i < all->nodes->len; i++) {
        node *n = all->nodes->pdata[i];
        if (n->op != OP_VARIATION) continue;
        g_ptr_array_add(every_test, n);
        for (char *const *name = n->immediate.pointer; *name; name++) {
            if (!g_hash_table_contains(all->tests, *name)) g_hash_table_insert(all->tests, *name, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(all->tests, *name), n);
        }
    }
    mark_users(all, every_test, UINT32_MAX);
    for (uint32_t id = 0; id < g->node_count; id++) all->varies[id] = all->marks[id] != 0;
}

static void choices_clear(choices *all) {
    g_ptr_array_unref(all->effects);
    g_ptr_array_unref(all->nodes);
    g_hash_table_unref(all->tests);
    g_free(all->first_user);
    g_free(all->users);
    g_free(all->marks);
    g_free(all->varies);
}

typedef struct chooser chooser;
struct chooser {
    copier copier;
    const choices *all;
    chooser *nominal; /* which has what this variation does not change; NULL in that one */
    uint32_t mark;
};

static node *unchanged(copier *c, node *n) {
    chooser *own = (chooser *)c;
    if (!own->all->varies[n->id]) return n;
    if (own->nominal && own->all->marks[n->id] != own->mark) return copy_node(&own->nominal->copier, n);
    return n->op == OP_VARIATION ? graph_bool(c->g, own->nominal != NULL) : NULL;
}

static node *chosen_branch(copier *c, node *n) {
    if (!is_choice(n)) return NULL;
    return n->arguments[unchanged(c, n->arguments[0]) == c->g->yes ? 1 : 2];
}

/* Fills and cuts leave out a weight of 1, and then only count. */
static node *without_unit_weight(copier *c, node *n, node **in) {
    uint32_t weight = n->op == OP_FILL;
    if ((n->op != OP_FILL && n->op != OP_CUT) || n->count <= weight || in[weight] != graph_float(c->g, 1)) return NULL;
    return graph_new_effect(c->g, n->op, n->immediate.pointer, weight, in);
}

static chooser chooser_for(graph *g, const choices *all, chooser *nominal, uint32_t mark) {
    return (chooser){
        {g, .settled = unchanged, .instead = chosen_branch, .make = without_unit_weight}, all, nominal, mark};
}

/* Adds the outputs that the variation changes, each with all its effects, and the checks that it changes. */
static void add_variation(compiler *c, chooser *own, const char *name) {
    graph *g = c->g;
    const GPtrArray *effects = own->all->effects;
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL); /* from the nominal output to the variation's */
    for (guint i = 0; i < effects->len; i++) {
        node *effect = effects->pdata[i];
        if (own->all->marks[effect->id] != own->mark) continue;
        node *copy = copy_node(&own->copier, effect);
        if (same_effect(copy, g->effects->pdata[i])) continue;
        if (effect->op == OP_DEMAND) g_ptr_array_add(g->effects, copy);
        declared_output *nominal = output_of(effect);
        if (!nominal || g_hash_table_contains(changed, nominal)) continue;
        output *varied = barn_arena_copy(&g->arena, &nominal->output, sizeof *varied);
        varied->variation = name;
        varied->number = c->plan->outputs->len;
        g_ptr_array_add(c->plan->outputs, varied);
        g_hash_table_insert(changed, nominal, varied);
    }
    for (guint i = 0; i < effects->len; i++) {
        const output *varied = g_hash_table_lookup(changed, output_of(effects->pdata[i]));
        if (!varied) continue;
        const node *copy = copy_node(&own->copier, effects->pdata[i]);
        g->at = copy->from;
        g->site = copy->site;
        graph_effect(g, copy->op, varied, copy->count, copy->arguments);
    }
}

void settle_choices(compiler *c) {
    graph *g = c->g;
    choices all;
    choices_init(&all, g);
    chooser nominal = chooser_for(g, &all, NULL, 0);
    for (guint i = 0; i < all.effects->len; i++)
        g->effects->pdata[i] = copy_node(&nominal.copier, all.effects->pdata[i]);
    outputs_finish(c, 0);
    for (guint i = 0; i < c->plan->variations->len && g->arena.used <= MAX_COMPILE_BYTES; i++) {
        const char *name = c->plan->variations->pdata[i];
        const GPtrArray *tests = g_hash_table_lookup(all.tests, name);
        if (!tests || variation_needs_pass(c, name)) continue;
        chooser own = chooser_for(g, &all, &nominal, i + 1);
        mark_users(&all, tests, own.mark);
        add_variation(c, &own, name);
        copier_clear(&own.copier);
    }
    copier_clear(&nominal.copier);
    choices_clear(&all);
    compiler_spend(c, 0); /* only now, since a refusal unwinds */
}
