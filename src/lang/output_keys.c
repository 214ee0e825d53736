/* output_keys.c - hashes the graph as the text described it, before any rewrite mixes the work of several outputs.
 *
 * A node's hash covers its operation and the hashes of what it needs. The nodes within rounds need each other in a
 * circle, so they have no hash of their own: each sink that leaves the rounds lists those that it needs, and these name
 * each other by their places in the list. */
#include "lang/output_keys.h"
#include "engine/graph/copy.h"
#include "engine/plan/plan.h"
#include "lang/analysis.h"
#include "result/histogram/axis.h"

typedef struct {
    barn_key key;
    uint64_t collections; /* a bit for each whose leader it reads; several may share one */
    bool done, in_doubt;
} digest;

typedef struct {
    barn_analysis *analysis;
    const barn_plan *plan;
    barn_schema schema;
    digest *digests;  /* by id */
    uint32_t *places; /* by id: in `listed`, from 1 */
    GHashTable *bits; /* from a collection to its bit's number, from 1 */
    GHashTable *axes; /* from an axis to its digest */
    barn_key texts;   /* of all constant strings */
    GPtrArray *stack, *listed, *needs;
    GString *parts;
} hasher;

static uint64_t bit_of(const hasher *h, const collection *led) {
    if (!g_hash_table_contains(h->bits, led))
        g_hash_table_insert(h->bits, (void *)led, GUINT_TO_POINTER(g_hash_table_size(h->bits) + 1));
    return UINT64_C(1) << GPOINTER_TO_UINT(g_hash_table_lookup(h->bits, led)) % 64;
}

static void add_column(const hasher *h, size_t column) {
    const barn_field *field = &h->schema.fields[column];
    barn_key_add_text(h->parts, field->name);
    barn_key_add_number(h->parts, column);
}

/* Which column leads a collection is chosen later. */
static void add_view(const hasher *h, const view *v, digest *made) {
    barn_key_add_number(h->parts, (uint64_t)v->level);
    barn_key_add_text(h->parts, v->aligned_to ? v->aligned_to->name : NULL);
    barn_key_add_text(h->parts, v->leads ? v->leads->name : NULL);
    if (v->leads)
        made->collections |= bit_of(h, v->leads);
    else
        add_column(h, v->column);
}

static void add_array(GString *parts, const void *bytes, size_t size) {
    barn_key_add_number(parts, size);
    barn_key_add_bytes(parts, bytes, size);
}

/* False unless barn itself computes the function, from a file. */
static bool add_function(const hasher *h, const node *call) {
    const call_target *target = call->immediate.pointer;
    add_array(h->parts, target->types, (call->count - 1) * sizeof *target->types);
    add_array(h->parts, target->digest, target->digest ? 2 * sizeof *target->digest : 0);
    if (target->digest && !target->whole) return true;
    const void *self = target->digest ? target->whole : target->function.self;
    bool known = false;
    pthread_mutex_lock(&h->analysis->lock);
    for (size_t i = 0; i < h->analysis->loaded.count && !known; i++) {
        const analysis_part *part = h->analysis->loaded.items[i];
        known = self && part->file_digest && part->function.self == self;
        if (known) barn_key_add_text(h->parts, part->key);
        if (known) barn_key_add_text(h->parts, part->file_digest);
    }
    pthread_mutex_unlock(&h->analysis->lock);
    return known;
}

_Static_assert(sizeof(output) == 88 && sizeof(call_target) == 104,
               "a new field that can change a result must go into the keys of this file");

/* An axis that cannot be written is taken to be like no other. */
static void add_axis(const hasher *h, const barn_axis_spec *spec) {
    char *text = g_hash_table_lookup(h->axes, spec);
    if (!text) {
        g_autofree char *json = barn_json_take_print(barn_axis_to_uhi(spec, NULL), NULL);
        text = json ? barn_digest(json, strlen(json)) : g_uuid_string_random();
        g_hash_table_insert(h->axes, (void *)spec, text);
    }
    barn_key_add_text(h->parts, text);
}

static void add_output(const hasher *h, const output *o) {
    barn_key_add_number(h->parts, o->kind);
    barn_key_add_number(h->parts, o->storage);
    barn_key_add_text(h->parts, o->name);
    barn_key_add_text(h->parts, o->variation);
    barn_key_add_number(h->parts, o->count);
    if (o->kind == OUTPUT_SUMMARY) barn_key_add_number(h->parts, o->group_type);
    if (o->kind == OUTPUT_SUMMARY) barn_key_add_number(h->parts, o->sums_only);
    for (size_t i = 0; i < o->parts; i++) barn_key_add_number(h->parts, o->part_types[i]);
    for (size_t i = 0; o->kind == OUTPUT_SUMMARY && i < o->count; i++) barn_key_add_text(h->parts, o->features[i]);
    for (size_t i = 0; o->kind == OUTPUT_HISTOGRAM && i < o->count; i++) add_axis(h, &o->axes[i]);
}

/* False for an operation that this does not know, whose immediate might be a pointer. */
static bool add_immediate(const hasher *h, const node *n, digest *made) {
    enum { SMALL = 1 << 16 };
    const void *pointer = n->immediate.pointer;
    if (op_reads_view(n->op)) {
        add_view(h, pointer, made);
    } else if (op_fills_output(n->op)) {
        barn_key_add_text(h->parts, pointer ? ((const output *)pointer)->variation : NULL);
    } else if (n->op == OP_TABLE) {
        add_array(h->parts, ((const barn_buffer *)pointer)->data, ((const barn_buffer *)pointer)->size);
    } else if (n->op == OP_BIN) {
        add_axis(h, ((const barn_bin_finder *)pointer)->axis);
    } else if (n->op == OP_CALL) {
        return add_function(h, n);
    } else if (n->op != OP_STATE) { /* whose number only tells it from the others */
        barn_key_add_number(h->parts, (uint64_t)n->immediate.i);
        return n->op == OP_CONSTANT || (uint64_t)n->immediate.i < SMALL;
    }
    return true;
}

/* Whether an argument may be the number of a string. */
static bool takes_text(const node *n, uint32_t k) {
    const void *pointer = n->immediate.pointer;
    if (k >= n->count || n->arguments[k]->type != LANE_I) return false;
    if (n->op == OP_CALL) return k > 0 && ((const call_target *)pointer)->types[k - 1] == BARN_STRING;
    if (n->op == OP_FILL_EACH) { /* whose last arguments are those of the axes */
        const output *o = pointer;
        return k + o->count >= n->count && barn_axis_grows_by_text(&o->axes[k + o->count - n->count]);
    }
    if (n->op == OP_SUMMARIZE) return ((const output *)pointer)->group_type == BARN_STRING;
    return n->op == OP_BIN || (n->op >= OP_TEXT_ORDER && n->op <= OP_TEXT_LENGTH);
}

static bool is_in_rounds(const node *n) {
    for (const scope *s = n->scope->home; s->parent; s = s->parent->home)
        if (s->kind == SCOPE_ROUNDS) return true;
    return false;
}

static void add_need(const hasher *h, node *need, digest *made) {
    if (is_in_rounds(need)) {
        if (!h->places[need->id]) {
            g_ptr_array_add(h->listed, need);
            h->places[need->id] = h->listed->len;
        }
        barn_key_add_key(h->parts, (barn_key){h->places[need->id], 0});
        return;
    }
    const digest *known = &h->digests[need->id];
    if (!known->done) g_ptr_array_add(h->stack, need);
    barn_key_add_key(h->parts, known->key);
    made->collections |= known->collections;
    made->in_doubt |= known->in_doubt;
}

static void add_node(const hasher *h, const node *n, digest *made) {
    list_needs(n, h->needs);
    /* Such a value is the same wherever it is computed, and where that is depends on the other outputs. */
    if ((op_is_lanewise(n->op) || op_reads_view(n->op)) && n->from->owner) h->needs->len--;
    if (op_is_sink(n->op) && n->scope->owner) g_ptr_array_add(h->needs, n->scope->owner);
    uint32_t traits[] = {n->op,
                         n->type,
                         n->count,
                         h->needs->len,
                         n->op == OP_OWNER ? n->scope->kind : 0,
                         n->op == OP_OWNER && n->scope->across};
    barn_key_add_bytes(h->parts, traits, sizeof traits);
    made->in_doubt |= !add_immediate(h, n, made);
    for (guint k = 0; k < h->needs->len; k++) {
        node *need = h->needs->pdata[k];
        bool is_text = takes_text(n, k), is_spelt = is_text && is_constant(need);
        g_string_append_c(h->parts, is_spelt);
        /* A string's number changes with each string that is written above it. */
        if (is_spelt && (uint64_t)need->immediate.i < h->plan->texts->len) {
            barn_key_add_text(h->parts, h->plan->texts->pdata[need->immediate.i]);
            continue;
        }
        if (is_text && !op_reads_view(need->op)) barn_key_add_key(h->parts, h->texts);
        add_need(h, need, made);
    }
}

/* From a stack of its own, since a chain of nodes can be as long as the text likes. */
static const digest *digest_of(const hasher *h, node *wanted) {
    g_ptr_array_add(h->stack, wanted);
    while (h->stack->len > 0) {
        guint height = h->stack->len;
        node *n = h->stack->pdata[height - 1];
        if (h->digests[n->id].done) {
            g_ptr_array_set_size(h->stack, (gint)height - 1);
            continue;
        }
        digest made = {0};
        g_string_truncate(h->parts, 0);
        add_node(h, n, &made);
        for (guint i = 0; i < h->listed->len; i++) add_node(h, h->listed->pdata[i], &made);
        for (guint i = 0; i < h->listed->len; i++) h->places[((node *)h->listed->pdata[i])->id] = 0;
        g_ptr_array_set_size(h->listed, 0);
        if (h->stack->len > height) continue;
        made.key = barn_key_of(h->parts);
        made.done = true;
        h->digests[n->id] = made;
    }
    return &h->digests[wanted->id];
}

static barn_piece_kind kind_of(const output *o) {
    static const barn_piece_kind kinds[] = {[OUTPUT_HISTOGRAM] = BARN_PIECE_HISTOGRAM,
                                            [OUTPUT_CUT] = BARN_PIECE_CUT,
                                            [OUTPUT_SUMMARY] = BARN_PIECE_SUMMARY};
    return kinds[o->kind];
}

/* For each of the plan's outputs, the number of its key. Sets *count to that of the keys. */
static size_t *number_outputs(const barn_plan *plan, size_t *count) {
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t *numbers = g_new(size_t, plan->outputs->len + 1);
    *count = BARN_KEY_FIRST_OUTPUT;
    for (guint i = 0; i < plan->outputs->len; i++) {
        const output *o = plan->outputs->pdata[i];
        char *name = g_strconcat((char[]){(char)('0' + o->kind), 0}, o->name, NULL);
        numbers[i] = GPOINTER_TO_SIZE(g_hash_table_lookup(known, name));
        if (!numbers[i]) numbers[i] = (*count)++;
        g_hash_table_insert(known, name, GSIZE_TO_POINTER(numbers[i]));
    }
    return numbers;
}

static size_t number_of(const node *effect, const size_t *numbers) {
    const output *o = op_fills_output(effect->op) ? effect->immediate.pointer : NULL;
    if (o) return numbers[o->number];
    return effect->op == OP_DEMAND ? BARN_KEY_CHECKS : BARN_KEY_TOTALS;
}

static void fold_into(barn_key *key, GString *parts) {
    barn_key_add_key(parts, *key);
    *key = barn_key_of(parts);
    g_string_truncate(parts, 0);
}

static void describe_outputs(const hasher *h, barn_plan_keys *keys, const size_t *numbers) {
    const barn_plan *plan = h->plan;
    GString *parts = h->parts;
    barn_output_key *all = (barn_output_key *)keys->outputs->data;
    for (size_t i = 0; i < keys->outputs->len; i++) {
        all[i] = (barn_output_key){.is_complete = true, .name = ""};
        barn_key_add_number(parts, MIN(i, BARN_KEY_FIRST_OUTPUT));
        barn_key_add_number(parts, plan->counts_events);
        barn_key_add_text(parts, plan->graph.kernels->name);
        fold_into(&all[i].key, parts);
    }
    for (guint i = 0; i < plan->outputs->len; i++) {
        const output *o = plan->outputs->pdata[i];
        barn_output_key *own = &all[numbers[i]];
        own->kind = kind_of(o);
        own->name = g_string_chunk_insert_const(keys->texts, o->name);
        add_output(h, o);
        fold_into(&own->key, parts);
        uint64_t cells = 1;
        for (size_t k = 0; o->kind == OUTPUT_HISTOGRAM && k < o->count; k++) cells *= o->axes[k].bins + 2;
        keys->cells += cells;
    }
    for (guint i = 0; i < plan->variations->len; i++)
        g_ptr_array_add(keys->variations, g_string_chunk_insert(keys->texts, plan->variations->pdata[i]));
}

/* The length of a collection is that of its leader, which may be a column that only another output reads. */
static void add_leaders(const hasher *h, barn_plan_keys *keys, const GPtrArray *views, const uint64_t *collections) {
    for (guint i = 0; i < views->len; i++) {
        const view *v = views->pdata[i];
        g_array_append_val(keys->leaders, v->column);
        for (guint k = 0; v->leads && v->needed_in && k < keys->outputs->len; k++) {
            if (!(collections[k] & bit_of(h, v->leads))) continue;
            g_string_truncate(h->parts, 0);
            barn_key_add_text(h->parts, v->leads->name);
            add_column(h, v->column);
            /* A sum, since the order of the views depends on the other outputs. */
            barn_key leader = barn_key_of(h->parts), *key = &g_array_index(keys->outputs, barn_output_key, k).key;
            *key = (barn_key){key->low + leader.low, key->high + leader.high};
        }
    }
}

static void finish_whole(barn_plan_keys *keys, barn_analysis *analysis, barn_plan *plan, barn_schema schema) {
    g_autofree digest *digests = g_new0(digest, plan->graph.node_count);
    g_autofree uint32_t *places = g_new0(uint32_t, plan->graph.node_count);
    g_autoptr(GHashTable) bits = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) axes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) stack = g_ptr_array_new(), listed = g_ptr_array_new(), needs = g_ptr_array_new();
    g_autoptr(GString) parts = g_string_new(NULL);
    for (guint i = 0; i < plan->texts->len; i++) barn_key_add_text(parts, plan->texts->pdata[i]);
    hasher h = {analysis, plan, schema, digests, places, bits, axes, barn_key_of(parts), stack, listed, needs, parts};
    g_string_truncate(parts, 0);

    size_t count = 0;
    g_autofree size_t *numbers = number_outputs(plan, &count);
    g_autofree uint64_t *collections = g_new0(uint64_t, count);
    g_array_set_size(keys->outputs, (guint)count);
    describe_outputs(&h, keys, numbers);
    for (guint i = 0; i < plan->graph.effects->len; i++) {
        node *effect = plan->graph.effects->pdata[i];
        size_t number = number_of(effect, numbers);
        barn_output_key *own = &g_array_index(keys->outputs, barn_output_key, number);
        const digest *found = digest_of(&h, effect);
        own->is_complete &= !found->in_doubt;
        collections[number] |= found->collections;
        g_string_truncate(parts, 0);
        barn_key_add_key(parts, found->key);
        fold_into(&own->key, parts);
    }
    g_autoptr(GPtrArray) views = g_ptr_array_copy(plan->views, NULL, NULL);
    plan_finish(plan, schema);
    add_leaders(&h, keys, views, collections);
    keys->columns = plan->columns->len;
    keys->kept_columns = plan->rows.empty.schema.count;
    keys->follows_from_text &= analysis->handed_in.count == 0;
}

/* Compiling gives the same views each time, so they can keep the leaders of the whole plan. */
static void prune(barn_plan *plan, const barn_keying *keying) {
    g_autofree size_t *numbers = number_outputs(plan, &(size_t){0});
    GPtrArray *effects = plan->graph.effects;
    guint kept = 0;
    for (guint i = 0; i < effects->len; i++)
        if (keying->needed[number_of(effects->pdata[i], numbers)]) effects->pdata[kept++] = effects->pdata[i];
    g_ptr_array_set_size(effects, (gint)kept);
    g_assert(plan->views->len == keying->keys->leaders->len);
    for (guint i = 0; i < plan->views->len; i++) {
        view *v = plan->views->pdata[i];
        v->column = g_array_index(keying->keys->leaders, size_t, i);
        v->leads = NULL;
    }
}

void barn_keying_finish(const barn_keying *keying, barn_analysis *analysis, barn_plan *plan, barn_schema schema) {
    if (keying && keying->needed) prune(plan, keying);
    if (keying && !keying->needed)
        finish_whole(keying->keys, analysis, plan, schema);
    else
        plan_finish(plan, schema);
}
