/* planner.c - compiles on demand, and keeps the plans that were last used. */
#include "run/planner.h"
#include <xxhash.h>

/* Real data has a new list of trigger columns every few files, so plans must not pile up. */
enum { MAX_IDLE_PLANS = 16 };

typedef struct {
    const barn_sample *sample;
    XXH128_hash_t digest; /* of the schema */
    barn_plan *plan;
    unsigned users;
} kept_plan;

struct barn_planner {
    barn_analysis *analysis;
    const barn_dataset *dataset;
    barn_row_mode rows;
    pthread_mutex_t lock;
    GQueue plans; /* of kept_plan, the last used first */
};

barn_planner *barn_planner_new(barn_analysis *analysis, const barn_dataset *dataset, barn_row_mode rows) {
    barn_planner *planner = g_new(barn_planner, 1);
    *planner = (barn_planner){.analysis = analysis, .dataset = dataset, .rows = rows};
    pthread_mutex_init(&planner->lock, NULL);
    return planner;
}

static void free_kept(void *kept) {
    barn_plan_free(((kept_plan *)kept)->plan);
    g_free(kept);
}

void barn_planner_free(barn_planner *planner) {
    if (!planner) return;
    g_queue_clear_full(&planner->plans, free_kept);
    pthread_mutex_destroy(&planner->lock);
    g_free(planner);
}

static XXH128_hash_t digest_schema(barn_schema schema) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < schema.count; i++) {
        const barn_field *field = &schema.fields[i];
        const char traits[] = {0, field->type, field->depth, field->nullable, field->alias, field->unreadable != NULL};
        g_string_append(text, field->name);
        g_string_append_len(text, traits, sizeof traits);
    }
    return XXH3_128bits(text->str, text->len);
}

static barn_plan *compile(barn_planner *planner, size_t input, const barn_source_info *info, barn_error *err) {
    const barn_sample *sample = barn_dataset_sample(planner->dataset, input);
    barn_plan_options options = {.table = info->table, .schema = info->schema, .rows = planner->rows};
    if (sample) {
        options.sample = sample->constants;
        options.sample_count = sample->constant_count;
        options.weight_column = sample->weight_column;
    }
    barn_plan *plan = barn_plan_compile(planner->analysis, &options, err);
    if (!plan && barn_dataset_size(planner->dataset) > 1) barn_error_prefix(err, "%s", info->url);
    if (!plan && sample) barn_error_prefix(err, "sample '%s'", sample->name);
    return plan;
}

/* Takes the plan that suits out of the queue, and frees idle ones beyond the limit. */
static kept_plan *take_kept(barn_planner *planner, const barn_sample *sample, XXH128_hash_t digest) {
    kept_plan *found = NULL;
    unsigned idle = 0;
    for (GList *link = planner->plans.head, *next; link; link = next) {
        kept_plan *kept = link->data;
        next = link->next;
        if (kept->sample == sample && XXH128_isEqual(kept->digest, digest))
            found = kept;
        else if (kept->users == 0 && ++idle > MAX_IDLE_PLANS)
            free_kept(kept);
        else
            continue;
        g_queue_delete_link(&planner->plans, link);
    }
    return found;
}

const barn_plan *barn_planner_get(barn_planner *planner, size_t input, const barn_source *source, barn_error *err) {
    const barn_source_info *info = barn_source_describe(source);
    kept_plan wanted = {barn_dataset_sample(planner->dataset, input), digest_schema(info->schema), NULL, 0};
    pthread_mutex_lock(&planner->lock);
    kept_plan *kept = take_kept(planner, wanted.sample, wanted.digest);
    if (!kept && (wanted.plan = compile(planner, input, info, err))) kept = g_memdup2(&wanted, sizeof wanted);
    if (kept) {
        kept->users++;
        g_queue_push_head(&planner->plans, kept);
    }
    pthread_mutex_unlock(&planner->lock);
    return kept ? kept->plan : NULL;
}

static void add_users(barn_planner *planner, const barn_plan *plan, int users) {
    pthread_mutex_lock(&planner->lock);
    GList *link = planner->plans.head;
    while (((kept_plan *)link->data)->plan != plan) link = link->next;
    ((kept_plan *)link->data)->users += users;
    pthread_mutex_unlock(&planner->lock);
}

void barn_planner_hold(barn_planner *planner, const barn_plan *plan) { add_users(planner, plan, 1); }

void barn_planner_drop(barn_planner *planner, const barn_plan *plan) { add_users(planner, plan, -1); }
