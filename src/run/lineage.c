/* lineage.c - the ledger of an output: the union of its inputs' ledgers, with sums where events may be cut away. */
#include "run/lineage.h"
#include "column/masks.h"
#include "dataset/totals.h"
#include "format/format.h"
#include "run/threads/traversal.h"
#include <math.h>

/* An input's ledger, and the sums that are being taken for its whole ancestors. */
typedef struct {
    barn_arena arena;
    barn_ledger *ledger;
    GPtrArray *names;
    barn_exact *sums; /* for each ancestor, one for each name */
    uint64_t *rows;   /* for each ancestor */
    bool reads;
} tally;

typedef struct {
    barn_dataset *dataset;
    const barn_lineage_options *options;
    tally *tallies;
    pthread_mutex_t lock;
} tracer;

/* Keeps each finite sum as doubles that add up to it exactly, so that joining ledgers loses nothing. */
static void keep_sums(barn_origin *origin, const GPtrArray *names, const barn_exact *sums, barn_arena *arena) {
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(double));
    for (guint k = 0; k < names->len; k++) {
        barn_exact rest = sums[k];
        for (bool more = isfinite(barn_exact_round(&rest, NULL)); more;) {
            more = false;
            double part = barn_exact_round(&rest, &more);
            g_ptr_array_add(columns, names->pdata[k]);
            g_array_append_val(parts, part);
            barn_exact_add(&rest, 1, &(double){-part});
        }
    }
    origin->sum_count = parts->len;
    origin->sum_columns = barn_arena_copy(arena, columns->pdata, columns->len * sizeof(char *));
    origin->sums = barn_arena_copy(arena, parts->data, parts->len * sizeof(double));
}

void barn_ledger_add_up(barn_ledger *ledger, barn_arena *arena) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const barn_origin *first = &ledger->ancestors[0].held;
    for (size_t i = 0; ledger->count && i < first->sum_count; i++)
        if (!g_ptr_array_find_with_equal_func(names, first->sum_columns[i], g_str_equal, NULL))
            g_ptr_array_add(names, (char *)first->sum_columns[i]);
    g_autofree barn_exact *sums = g_new0(barn_exact, names->len + 1);
    ledger->origin.events = 0;
    for (const barn_ancestor *a = ledger->ancestors; a < ledger->ancestors + ledger->count; a++) {
        ledger->origin.events += a->held.events;
        for (guint k = 0; k < names->len; k++)
            if (!barn_origin_sum(&a->held, names->pdata[k], &sums[k])) sums[k].infinities |= BARN_EXACT_NAN;
    }
    keep_sums(&ledger->origin, names, sums, arena);
}

static bool is_weight(const char *name, const barn_sample *sample, const barn_lineage_options *options) {
    static const char *const short_names[] = {"w", "wt", "wgt", "genw", NULL};
    if (sample && sample->weight_column && barn_same_column(name, sample->weight_column)) return true;
    for (const char *const *wanted = options->weights; wanted && *wanted; wanted++)
        if (barn_same_column(name, *wanted)) return true;
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return !options->weights && (strstr(lower, "weight") || g_strv_contains(short_names, lower));
}

static bool is_among(const char *name, const barn_schema *schema) {
    for (size_t i = 0; schema && i < schema->count; i++)
        if (barn_same_column(name, schema->fields[i].name)) return true;
    return !schema;
}

static void choose_weights(const tracer *t, tally *own, const barn_traversal_input *input) {
    barn_schema schema = input->source->info.schema;
    for (size_t i = 0; i < schema.count; i++) {
        const barn_field *field = &schema.fields[i];
        if (barn_is_mask(field) || field->unreadable || field->depth > 0 || field->type == BARN_STRING ||
            !is_weight(field->name, barn_dataset_sample(t->dataset, input->index), t->options) ||
            !is_among(field->name, t->options->among))
            continue;
        g_ptr_array_add(own->names, (char *)barn_arena_text_or_null(&own->arena, field->name));
    }
}

static bool is_skipped(const tracer *t, size_t input) {
    return t->options->skipped && g_hash_table_contains(t->options->skipped, barn_dataset_url(t->dataset, input));
}

static bool wants_input(void *context, size_t input, G_GNUC_UNUSED uint64_t partition) {
    return !is_skipped(context, input);
}

static bool open_for_ledger(void *context, barn_traversal_input *input, barn_error *err) {
    tracer *t = context;
    tally *own = &t->tallies[input->index];
    if (!(own->ledger = barn_input_ledger_read(t->dataset, input->index, input->source, &own->arena, err)))
        return false;
    own->names = g_ptr_array_new();
    bool any_whole = false, all_counted = true;
    for (barn_ancestor *a = own->ledger->ancestors; a < own->ledger->ancestors + own->ledger->count; a++) {
        g_autofree char *unique = *a->identity ? NULL : g_uuid_string_random();
        if (unique) a->identity = barn_arena_text_or_null(&own->arena, unique);
        /* What Runs states still has the duplicates in it. */
        a->doubted |= barn_dataset_member(t->dataset, input->index)->unique &&
                      (!isnan(a->stated_events) || !isnan(a->stated_sum));
        any_whole |= a->whole;
        all_counted &= a->counted;
    }
    bool is_spent = input->partitions < 0 && barn_dataset_member(t->dataset, input->index)->source;
    if (t->options->cuts && any_whole && !is_spent) {
        choose_weights(t, own, input);
        own->reads = own->names->len > 0 || !(all_counted || (t->options->count_is_known && own->ledger->count == 1));
    }
    pthread_mutex_lock(&t->lock);
    if (t->options->on_input) t->options->on_input(t->options->context, input->source);
    pthread_mutex_unlock(&t->lock);
    return true;
}

static bool wants_sums(void *context, size_t input, G_GNUC_UNUSED uint64_t partition) {
    return ((tracer *)context)->tallies[input].reads;
}

static bool open_for_sums(void *context, barn_traversal_input *input, barn_error *err) {
    tally *own = &((tracer *)context)->tallies[input->index];
    own->sums = g_new0(barn_exact, own->ledger->count * own->names->len + 1);
    own->rows = g_new0(uint64_t, own->ledger->count);
    for (; input->column_count < own->names->len; input->column_count++)
        if (!barn_source_find(input->source, own->names->pdata[input->column_count],
                              &input->columns[input->column_count], err))
            return false;
    size_t mask = barn_mask_find(input->source->info.schema, NULL);
    if (mask != SIZE_MAX) input->columns[input->column_count++] = mask;
    return true;
}

static bool add_partition(void *context, barn_traversal_input *input, const barn_place *place, barn_reader *reader,
                          G_GNUC_UNUSED void **product, barn_error *err) {
    tracer *t = context;
    tally *own = &t->tallies[input->index];
    size_t ancestor = barn_ledger_ancestor_at(own->ledger, place->index);
    if (!own->ledger->ancestors[ancestor].whole) return true;
    size_t mask = reader->column_count > own->names->len ? own->names->len : SIZE_MAX;
    barn_exact events = {0};
    if (mask != SIZE_MAX && !barn_sum_column(reader, mask, SIZE_MAX, 1, &events, err)) return false;
    for (size_t slot = 0; slot < own->names->len; slot++) {
        barn_exact sum = {0};
        if (!barn_sum_column(reader, slot, mask, own->ledger->ancestors[ancestor].weight, &sum, err)) return false;
        pthread_mutex_lock(&t->lock);
        barn_exact_merge(&own->sums[ancestor * own->names->len + slot], &sum);
        pthread_mutex_unlock(&t->lock);
    }
    pthread_mutex_lock(&t->lock);
    own->rows[ancestor] += mask == SIZE_MAX ? place->partition.rows : (uint64_t)barn_exact_round(&events, NULL);
    pthread_mutex_unlock(&t->lock);
    return true;
}

static bool close_sums(void *context, barn_traversal_input *input, bool good, G_GNUC_UNUSED barn_error *err) {
    tally *own = &((tracer *)context)->tallies[input->index];
    for (size_t i = 0; good && i < own->ledger->count; i++) {
        barn_ancestor *a = &own->ledger->ancestors[i];
        if (!a->whole) continue;
        a->counted = true;
        a->held.events = own->rows[i];
        keep_sums(&a->held, own->names, &own->sums[i * own->names->len], &own->arena);
    }
    g_clear_pointer(&own->sums, g_free);
    return true;
}

/* One file that came in two ways stays twice, so that a sample refuses it. */
static void join_ledgers(const tally *tallies, size_t inputs, bool cuts, barn_arena *arena, barn_lineage *lineage) {
    g_auto(barn_arena) keys = {0};
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(barn_ancestor));
    lineage->inputs = barn_arena_new(arena, barn_lineage_input, inputs + 1);
    for (size_t input = 0; input < inputs; input++) {
        const barn_ledger *ledger = tallies[input].ledger;
        if (!ledger) continue;
        lineage->inputs[input] =
            (barn_lineage_input){barn_arena_new(arena, uint32_t, ledger->count + 1), ledger->count};
        for (size_t i = 0; i < ledger->count; i++) {
            barn_ancestor a = ledger->ancestors[i];
            a.whole &= !cuts;
            /* Nothing has told whether two inputs have the same events of it. */
            if (!barn_ancestor_is_one_file(&a) && !g_hash_table_add(known, (char *)barn_ancestor_key(&a, &keys)))
                a.via = barn_arena_printf(&keys, "input %zu", input);
            char *key = barn_arena_printf(&keys, "%s %d %s", barn_ancestor_key(&a, &keys), a.whole, a.via ? a.via : "");
            if (!g_hash_table_contains(known, key)) {
                g_hash_table_insert(known, key, GUINT_TO_POINTER(all->len));
                g_array_append_val(all, a);
            }
            lineage->inputs[input].places[i] = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
        }
    }
    lineage->ledger = barn_ledger_copy(&(barn_ledger){.ancestors = (void *)all->data, .count = all->len}, arena);
}

static void clear_tally(void *element) {
    tally *own = element;
    if (own->names) g_ptr_array_unref(own->names);
    g_free(own->rows);
    barn_arena_clear(&own->arena);
}

static GArray *new_tallies(const barn_dataset *dataset) {
    GArray *tallies = g_array_set_size(g_array_new(true, true, sizeof(tally)), barn_dataset_size(dataset));
    g_array_set_clear_func(tallies, clear_tally);
    return tallies;
}

/* A tally for each input. One that is left out has no ledger. */
static GArray *tally_inputs(barn_dataset *dataset, const barn_lineage_options *options, barn_error *err) {
    static const barn_traversal_ops opening = {.wants = wants_input, .open = open_for_ledger};
    static const barn_traversal_ops summing = {
        .wants = wants_sums, .open = open_for_sums, .visit = add_partition, .close = close_sums};
    g_autoptr(GArray) tallies = new_tallies(dataset);
    tracer t = {dataset, options, (tally *)tallies->data, PTHREAD_MUTEX_INITIALIZER};
    barn_run_options run = {.threads = options->threads};
    bool ok = barn_traversal_run(dataset, &run, BARN_TRAVERSAL_SHARED, &opening, &t, err) &&
              (!options->cuts || barn_traversal_run(dataset, &run, BARN_TRAVERSAL_SHARED, &summing, &t, err));
    return ok ? g_steal_pointer(&tallies) : NULL;
}

bool barn_lineage_trace(barn_dataset *dataset, const barn_lineage_options *options, barn_arena *arena,
                        barn_lineage *lineage, barn_error *err) {
    g_autoptr(GArray) tallies = tally_inputs(dataset, options, err);
    if (tallies) join_ledgers((tally *)tallies->data, tallies->len, options->cuts, arena, lineage);
    return tallies != NULL;
}

GHashTable *barn_skipped_urls(const barn_result *result) {
    GHashTable *skipped = g_hash_table_new(g_str_hash, g_str_equal);
    const char *url;
    for (size_t i = 0; (url = barn_result_skipped_at(result, i, NULL)); i++) g_hash_table_add(skipped, (char *)url);
    return skipped;
}

/* The run has counted the events of an only input, which may be a pipe, or text that is slow to count. */
static void take_count(barn_ledger *ledger, uint64_t events) {
    barn_ancestor *only = ledger->ancestors;
    if (ledger->count != 1 || only->counted || only->via || only->lumped) return;
    only->counted = true;
    only->held.events = events;
}

void barn_lineage_mark_weighted(barn_dataset *dataset, const barn_lineage *lineage) {
    for (size_t input = 0; input < barn_dataset_size(dataset); input++) {
        const barn_sample *sample = barn_dataset_sample(dataset, input);
        for (size_t i = 0; i < lineage->inputs[input].count; i++) {
            barn_ancestor *a = &lineage->ledger->ancestors[lineage->inputs[input].places[i]];
            a->scaled |= sample && !sample->is_data;
            a->weight = 1;
        }
    }
}

/* For one file with the rows of the whole dataset. */
static void mark_rows(barn_dataset *dataset, const barn_lineage *lineage, bool weighted) {
    if (weighted) barn_lineage_mark_weighted(dataset, lineage);
    for (size_t i = 0; barn_dataset_has_several_samples(dataset) && i < lineage->ledger->count; i++)
        lineage->ledger->ancestors[i].mixed = true;
}

char *barn_lineage_of_rows(barn_dataset *dataset, barn_schema schema, const barn_result *result, bool weighted,
                           unsigned threads, barn_error *err) {
    g_auto(barn_arena) arena = {0};
    barn_lineage lineage = {.ledger = &(barn_ledger){.count = 0}};
    if (result && !dataset->local) {
        g_autoptr(GHashTable) skipped = barn_skipped_urls(result);
        barn_lineage_options options = {.cuts = true,
                                        .count_is_known = barn_dataset_size(dataset) == 1,
                                        .among = &schema,
                                        .skipped = skipped,
                                        .threads = threads};
        if (!barn_lineage_trace(dataset, &options, &arena, &lineage, err)) return NULL;
        mark_rows(dataset, &lineage, weighted);
        if (options.count_is_known) take_count(lineage.ledger, barn_result_events(result));
    }
    return barn_json_take_print(barn_ledger_to_json(lineage.ledger), err);
}

bool barn_lineage_describe(barn_dataset *dataset, barn_schema schema, const barn_result *result, unsigned threads,
                           json_object *ledgers, barn_error *err) {
    g_autoptr(GHashTable) skipped = barn_skipped_urls(result);
    barn_lineage_options options = {.cuts = true, .among = &schema, .skipped = skipped, .threads = threads};
    g_autoptr(GArray) tallies = tally_inputs(dataset, &options, err);
    for (guint i = 0; tallies && i < tallies->len; i++) {
        const barn_ledger *ledger = g_array_index(tallies, tally, i).ledger;
        json_append(ledgers, ledger ? barn_ledger_to_json(ledger) : NULL);
    }
    return tallies != NULL;
}

char *barn_lineage_join(barn_dataset *dataset, json_object *const *ledgers, bool weighted, barn_error *err) {
    g_autoptr(GArray) tallies = new_tallies(dataset);
    g_auto(barn_arena) arena = {0};
    for (guint i = 0; i < tallies->len; i++) {
        if (!ledgers[i] || (g_array_index(tallies, tally, i).ledger = barn_ledger_parse(ledgers[i], &arena))) continue;
        barn_fail(err, BARN_ERROR_FORMAT, "the totals of '%s' came damaged", barn_dataset_url(dataset, i));
        return NULL;
    }
    barn_lineage lineage;
    join_ledgers((tally *)tallies->data, tallies->len, true, &arena, &lineage);
    mark_rows(dataset, &lineage, weighted);
    return barn_json_take_print(barn_ledger_to_json(lineage.ledger), err);
}
