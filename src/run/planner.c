/* planner.c - compiles on demand, and keeps the plans that were last used. */
#include "run/planner.h"
#include "column/whole.h"
#include "lang/asked.h"
#include "lang/files.h"
#include "lang/sample_uses.h"
#include "source/ledger.h"
#include <xxhash.h>

/* Real data has a new list of trigger columns every few files, so plans must not pile up. */
enum { MAX_IDLE_PLANS = 16 };

typedef struct {
    const barn_sample *sample; /* that it was compiled for */
    XXH128_hash_t alike;       /* of what the samples that it suits have in common */
    XXH128_hash_t digest;      /* of the schema, and of a skim's cuts */
    double weight;             /* of the table */
    XXH128_hash_t part;        /* of the outputs that it computes; 0 for all */
    barn_plan *plan;
    barn_plan_keys *keys; /* or NULL */
    bool *sample_read;
    unsigned users;
    barn_key made_from; /* of a spare plan: the analysis as it was then */
} kept_plan;

struct barn_planner {
    barn_analysis *analysis;
    const barn_dataset *dataset;
    barn_row_mode rows;
    barn_key made_from;
    bool makes_keys;
    pthread_mutex_t lock;
    GHashTable *seen;      /* one more than the index of each input that has had a plan or its keys */
    GHashTable *stand_ins; /* by the index of an input that belongs to no sample */
    GQueue plans;          /* of kept_plan, the last used first */
};

static void free_kept(void *kept) {
    barn_plan_free(((kept_plan *)kept)->plan);
    barn_plan_keys_free(((kept_plan *)kept)->keys);
    g_free(((kept_plan *)kept)->sample_read);
    g_free(kept);
}

static barn_key analysis_key(const barn_analysis *analysis) {
    return barn_compilation_key(analysis, &(barn_plan_options){0});
}

/* The command looks at a run's outputs before the run, and that need not cost a second compilation. A plan that was to
 * give rows, but has none, is the plan of a run without rows. */
static void leave_spare_plans(barn_planner *planner) {
    GPtrArray *spare = g_ptr_array_new_with_free_func(free_kept);
    for (kept_plan *kept; (kept = g_queue_pop_head(&planner->plans));) {
        kept->made_from = planner->made_from;
        if (!barn_plan_rows(kept->plan)->schema.fields)
            g_ptr_array_add(spare, kept);
        else
            free_kept(kept);
    }
    if (spare->len) spare = barn_analysis_swap_spare_plans(planner->analysis, spare);
    if (spare) g_ptr_array_unref(spare);
}

static void take_spare_plans(barn_planner *planner) {
    g_autoptr(GPtrArray) spare = barn_analysis_swap_spare_plans(planner->analysis, NULL);
    for (guint i = spare ? spare->len : 0; i-- > 0;)
        if (memcmp(&((kept_plan *)spare->pdata[i])->made_from, &planner->made_from, sizeof(barn_key)) == 0)
            g_queue_push_head(&planner->plans, g_ptr_array_steal_index(spare, i));
}

barn_planner *barn_planner_new(barn_analysis *analysis, const barn_dataset *dataset, barn_row_mode rows) {
    barn_planner *planner = g_new(barn_planner, 1);
    *planner =
        (barn_planner){.analysis = analysis, .dataset = dataset, .rows = rows, .made_from = analysis_key(analysis)};
    planner->seen = g_hash_table_new(NULL, NULL);
    planner->stand_ins = g_hash_table_new(NULL, NULL);
    pthread_mutex_init(&planner->lock, NULL);
    if (rows == BARN_ROWS_NONE) take_spare_plans(planner);
    return planner;
}

void barn_planner_free(barn_planner *planner) {
    if (!planner) return;
    if (planner->rows == BARN_ROWS_KEPT) leave_spare_plans(planner);
    g_queue_clear_full(&planner->plans, free_kept);
    g_hash_table_unref(planner->seen);
    g_hash_table_unref(planner->stand_ins);
    pthread_mutex_destroy(&planner->lock);
    g_free(planner);
}

static XXH128_hash_t digest_input(const barn_source_info *info) {
    barn_schema schema = info->schema;
    g_autoptr(GString) text = g_string_new(barn_skim_cuts_of(info));
    for (size_t i = 0; i < schema.count; i++) {
        const barn_field *field = &schema.fields[i];
        const char traits[] = {0,
                               field->type,
                               field->depth,
                               field->nullable,
                               field->alias,
                               field->unreadable != NULL,
                               barn_stands_for_integers(field)};
        g_string_append(text, field->name);
        g_string_append_len(text, traits, sizeof traits);
        g_string_append_len(text, (const char *)&field->lengths, sizeof field->lengths);
    }
    return XXH3_128bits(text->str, text->len);
}

static XXH128_hash_t digest_sample(const barn_analysis *analysis, const barn_sample *sample) {
    if (!sample) return (XXH128_hash_t){0};
    g_autoptr(GString) text = g_string_new(sample->weight_column);
    g_string_append_c(g_string_append_c(text, '\0'), (char)(sample->weight_column != NULL));
    barn_analysis_describe_sample(analysis, sample->constants, sample->constant_count, text);
    return XXH3_128bits(text->str, text->len);
}

/* For an input that may be data or simulation. Its last key keeps its plans apart from those of simulation. */
static const barn_constant untold_constants[] = {{.key = "is_data", .type = BARN_BOOL},
                                                 {BARN_SCALE_CONSTANT, BARN_F64, .number = 1},
                                                 {.key = "@untold", .type = BARN_BOOL}};
static const barn_sample untold = {.constants = untold_constants, .constant_count = G_N_ELEMENTS(untold_constants)};

static bool asks_for_data(const barn_analysis *analysis) {
    g_autoptr(GString) of_data = g_string_new(NULL), of_simulation = g_string_new(NULL);
    barn_analysis_describe_sample(analysis, &(barn_constant){"is_data", BARN_BOOL, .integer = true}, 1, of_data);
    barn_analysis_describe_sample(analysis, &(barn_constant){"is_data", BARN_BOOL, .integer = false}, 1, of_simulation);
    return !g_string_equal(of_data, of_simulation);
}

/* The input's sample; or else, if the text asks whether it is data, one with no name that gives the answer. */
static const barn_sample *sample_for(barn_planner *planner, size_t input, const barn_source *source) {
    const barn_sample *sample = barn_dataset_sample(planner->dataset, input);
    if (sample || planner->rows == BARN_ROWS_SKIM) return sample;
    pthread_mutex_lock(&planner->lock);
    bool asks = asks_for_data(planner->analysis);
    sample = g_hash_table_lookup(planner->stand_ins, GSIZE_TO_POINTER(input));
    pthread_mutex_unlock(&planner->lock);
    if (sample || !asks) return sample;
    sample = barn_dataset_stand_in((barn_dataset *)planner->dataset, input, (barn_source *)source);
    if (!sample) sample = &untold;
    pthread_mutex_lock(&planner->lock);
    g_hash_table_insert(planner->stand_ins, GSIZE_TO_POINTER(input), (void *)sample);
    pthread_mutex_unlock(&planner->lock);
    return sample;
}

static barn_plan_options options_for(const barn_planner *planner, const barn_sample *sample,
                                     const barn_source_info *info) {
    barn_plan_options options = {.table = info->table,
                                 .schema = info->schema,
                                 .rows = planner->rows,
                                 .table_weight = info->has_weight ? &info->weight : NULL,
                                 .skim_cuts = barn_skim_cuts_of(info)};
    if (sample) {
        options.sample = sample->constants;
        options.sample_count = sample->constant_count;
        options.weight_column = sample->weight_column;
    }
    return options;
}

/* A skim is read later as part of a sample, and could not give back the events that it had cut as another. */
static barn_plan *compile_skim_of_no_sample(barn_analysis *analysis, barn_plan_options options, barn_error *err) {
    static const barn_constant unknown[] = {{.key = "is_data", .type = BARN_BOOL},
                                            {.key = "name", .type = BARN_STRING, .text = ""}};
    bool read[G_N_ELEMENTS(unknown)] = {0};
    options.sample = unknown;
    options.sample_count = G_N_ELEMENTS(unknown);
    options.sample_read = read;
    barn_plan *plan = barn_plan_compile(analysis, &options, err);
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++) {
        if (!read[i]) continue;
        barn_plan_free(plan);
        barn_fail(err, BARN_ERROR_ANALYSIS,
                  "the analysis reads sample.%s, but the inputs of this skim belong to no sample; name them with "
                  "--samples FILE --sample NAME (in Python, barn.open(samples=FILE))",
                  unknown[i].key);
        return NULL;
    }
    return plan;
}

static barn_plan *compile(barn_planner *planner, kept_plan *wanted, const barn_source_info *info,
                          const barn_keying *part, barn_error *err) {
    const barn_sample *sample = wanted->sample;
    barn_plan_options options = options_for(planner, sample, info);
    options.sample_read = wanted->sample_read;
    barn_keying whole = {.keys = wanted->keys = planner->makes_keys && !part ? barn_plan_keys_new() : NULL};
    barn_plan *plan = planner->rows == BARN_ROWS_SKIM && !sample
                          ? compile_skim_of_no_sample(planner->analysis, options, err)
                          : barn_plan_compile_keyed(planner->analysis, &options, whole.keys ? &whole : part, err);
    if (sample == &untold && wanted->sample_read[0]) {
        g_clear_pointer(&plan, barn_plan_free);
        barn_fail(err, BARN_ERROR_ANALYSIS,
                  "the analysis reads sample.is_data, and the input does not show whether it is data or simulation; "
                  "name it in a file for --samples (in Python, barn.open(samples=...)), such as "
                  "'samples: {data: {files: FILE, is_data: true}}'");
    }
    if (!plan && barn_dataset_size(planner->dataset) > 1) barn_error_prefix(err, "%s", info->url);
    if (!plan && sample && sample->name) barn_error_prefix(err, "sample '%s'", sample->name);
    return plan;
}

/* Takes the plan that suits out of the queue, and frees idle ones beyond the limit. */
static kept_plan *take_kept(barn_planner *planner, const kept_plan *wanted) {
    kept_plan *found = NULL;
    unsigned idle = 0;
    bool needs_keys =
        planner->makes_keys && XXH128_isEqual(wanted->part, (XXH128_hash_t){0}); /* a spare may lack them */
    for (GList *link = planner->plans.head, *next; link; link = next) {
        kept_plan *kept = link->data;
        next = link->next;
        if (XXH128_isEqual(kept->alike, wanted->alike) && XXH128_isEqual(kept->digest, wanted->digest) &&
            kept->weight == wanted->weight && XXH128_isEqual(kept->part, wanted->part) && (kept->keys || !needs_keys))
            found = kept;
        else if (kept->users == 0 && ++idle > MAX_IDLE_PLANS)
            free_kept(kept);
        else
            continue;
        g_queue_delete_link(&planner->plans, link);
    }
    return found;
}

static const barn_plan *get(barn_planner *planner, size_t input, const barn_source *source, const barn_keying *part,
                            barn_error *err) {
    const barn_source_info *info = barn_source_describe(source);
    const barn_sample *sample = sample_for(planner, input, source);
    kept_plan wanted = {sample, digest_sample(planner->analysis, sample), digest_input(info),
                        .weight = info->has_weight ? info->weight : 1};
    if (part) wanted.part = XXH3_128bits(part->needed, part->keys->outputs->len);
    pthread_mutex_lock(&planner->lock);
    kept_plan *kept = take_kept(planner, &wanted);
    if (!kept) {
        kept = g_memdup2(&wanted, sizeof wanted);
        kept->sample_read = wanted.sample ? g_new0(bool, wanted.sample->constant_count + 1) : NULL;
        if (!(kept->plan = compile(planner, kept, info, part, err))) g_clear_pointer(&kept, free_kept);
    }
    if (kept) {
        kept->users++;
        g_hash_table_add(planner->seen, GSIZE_TO_POINTER(input + 1));
        g_queue_push_head(&planner->plans, kept);
    }
    pthread_mutex_unlock(&planner->lock);
    return kept ? kept->plan : NULL;
}

const barn_plan *barn_planner_get(barn_planner *planner, size_t input, const barn_source *source, barn_error *err) {
    return get(planner, input, source, NULL, err);
}

static kept_plan *add_users(barn_planner *planner, const barn_plan *plan, int users) {
    pthread_mutex_lock(&planner->lock);
    GList *link = planner->plans.head;
    while (((kept_plan *)link->data)->plan != plan) link = link->next;
    kept_plan *kept = link->data;
    kept->users += users;
    pthread_mutex_unlock(&planner->lock);
    return kept;
}

const bool *barn_planner_sample_read(barn_planner *planner, const barn_plan *plan) {
    return add_users(planner, plan, 0)->sample_read;
}

void barn_planner_hold(barn_planner *planner, const barn_plan *plan) { add_users(planner, plan, 1); }

void barn_planner_drop(barn_planner *planner, const barn_plan *plan) { add_users(planner, plan, -1); }

void barn_planner_make_keys(barn_planner *planner) { planner->makes_keys = true; }

const barn_plan_keys *barn_planner_keys(barn_planner *planner, const barn_plan *plan) {
    return add_users(planner, plan, 0)->keys;
}

const barn_plan *barn_planner_get_part(barn_planner *planner, size_t input, const barn_source *source,
                                       const barn_plan *whole, const bool *needed, barn_error *err) {
    return get(planner, input, source, &(barn_keying){add_users(planner, whole, 0)->keys, needed}, err);
}

void barn_planner_save_keys(barn_planner *planner, size_t input, const barn_source *source, const barn_plan *plan,
                            barn_disk_cache *cache) {
    barn_plan_options options = options_for(planner, sample_for(planner, input, source), barn_source_describe(source));
    const kept_plan *kept = add_users(planner, plan, 0);
    options.sample_read = kept->sample_read;
    barn_plan_keys_save(kept->keys, &options, cache, barn_compilation_key(planner->analysis, &options));
}

barn_plan_keys *barn_planner_load_keys(barn_planner *planner, size_t input, const barn_source *source,
                                       barn_disk_cache *cache) {
    barn_plan_options options = options_for(planner, sample_for(planner, input, source), barn_source_describe(source));
    barn_plan_keys *keys =
        barn_plan_keys_load(planner->analysis, cache, barn_compilation_key(planner->analysis, &options));
    pthread_mutex_lock(&planner->lock);
    if (keys) g_hash_table_add(planner->seen, GSIZE_TO_POINTER(input + 1));
    pthread_mutex_unlock(&planner->lock);
    return keys;
}

void barn_planner_warn(barn_planner *planner, const barn_run_options *options) {
    bool knows_all = g_hash_table_size(planner->seen) == barn_dataset_size(planner->dataset) &&
                     !planner->dataset->local && !options->shares;
    if (knows_all && options->on_warning && barn_ranks_rank(options->ranks) == 0)
        barn_analysis_warn_of_asked(planner->analysis, options->on_warning, options->context);
}
