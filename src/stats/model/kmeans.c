/* kmeans.c - Lloyd's rounds. Each is a pass that summarises the rows in groups, by their nearest centre. */
#include "base/arena.h"
#include "stats/model/design.h"
#include "stats/model/moments.h"
#include "stats/model/rule.h"
#include "stats/model/seeding.h"

enum { DEFAULT_ROUNDS = 300, MAX_CLUSTERS = 1000 };

/* What a pass tells of the centres that it was made with. */
typedef struct {
    double *means; /* of each cluster's rows; its centre, if it has none */
    uint64_t *counts, rows, left_out;
    double inertia, mean_variance;
} census;

static bool count_cluster(const model_moments *all, size_t group, const model_rule *rule, census *found,
                          barn_error *err) {
    g_auto(model_moments) own = barn_moments_of_group(all, group);
    uint64_t k = own.groups[0]->key.integer;
    if (k >= rule->terms) return barn_fail(err, BARN_ERROR_LIMIT, "the features are too large to square");
    if (!barn_moments_prepare(&own, err)) return barn_error_prefix(err, "in cluster %" PRIu64, k);
    found->counts[k] = own.rows;
    for (size_t i = 0; i < own.count; i++) {
        double offset = barn_wide_subtract(own.means[i], barn_wide_of(rule->centres[k * own.count + i])).high;
        found->inertia += barn_moments_scatter(&own, i, i).high + own.weight.high * offset * offset;
        found->means[k * own.count + i] = own.means[i].high;
    }
    return true;
}

static bool take_census(const barn_result *result, const model_rule *rule, census *found, barn_error *err) {
    const char *name;
    const barn_summary *summary = barn_result_summary_at(result, NULL, 0, &name);
    if (!summary) return barn_fail(err, BARN_ERROR_USAGE, "k-means takes plain inputs, and no samples");
    g_autofree size_t *index = g_new(size_t, rule->count);
    for (size_t i = 0; i < rule->count; i++) index[i] = i;
    g_auto(model_moments) all = {.count = rule->count, .index = index};
    g_autofree const barn_group **groups = barn_summary_groups(summary, &all.group_count);
    all.groups = groups;
    if (!barn_model_check_rows(summary, err) || !barn_moments_prepare(&all, err)) return false;
    *found = (census){.means = memcpy(found->means, rule->centres, rule->terms * rule->count * sizeof(double)),
                      .counts = memset(found->counts, 0, rule->terms * sizeof *found->counts),
                      .rows = all.rows,
                      .left_out = barn_summary_left_out(summary)};
    for (size_t i = 0; i < all.count; i++) found->mean_variance += barn_moments_variance(&all, i) / (double)all.count;
    for (size_t group = 0; group < all.group_count; group++)
        if (!count_cluster(&all, group, rule, found, err)) return false;
    return true;
}

/* Moves the centres to the means, and returns the sum of the squared moves. */
static double move_centres(model_rule *rule, const double *means) {
    double moved = 0;
    for (size_t i = 0; i < rule->terms * rule->count; i++) {
        moved += (means[i] - rule->centres[i]) * (means[i] - rule->centres[i]);
        rule->centres[i] = means[i];
    }
    return moved;
}

static char *describe(const model_recipe *recipe, const model_rule *rule, const census *found, unsigned rounds,
                      bool converged, barn_error *err) {
    g_autoptr(json_object) model = barn_model_begin(BARN_MODEL_KMEANS, (const char *const *)recipe->features,
                                                    rule->count, found->rows, found->left_out);
    json_put(model, "centers", barn_json_matrix(rule->centres, rule->terms, rule->count));
    json_object *counts = json_put(model, "counts", json_object_new_array());
    for (size_t k = 0; k < rule->terms; k++) {
        json_object_array_add(counts, json_object_new_uint64(found->counts[k]));
        if (!found->counts[k]) barn_model_warn(model, "cluster %zu has no rows; try another start", k);
    }
    json_put_number(model, "inertia", found->inertia);
    json_put_count(model, "rounds", rounds);
    json_put(model, "converged", json_object_new_boolean(converged));
    if (!converged) barn_model_warn(model, "the centres still moved in round %u, the last", rounds);
    g_autofree size_t *all = g_new(size_t, rule->count);
    for (size_t i = 0; i < rule->count; i++) all[i] = i;
    if (!barn_design_describe(model, recipe->design, NULL, all, rule->count, 0, err)) return NULL;
    return barn_json_take_print(g_steal_pointer(&model), err);
}

static char *iterate(barn_dataset *dataset, const model_recipe *recipe, model_rule *rule,
                     const barn_model_options *options, const barn_run_options *run, barn_error *err) {
    g_autoptr(GString) group = g_string_new("nearest(");
    barn_append_features(group, recipe->features);
    g_autoptr(barn_analysis) analysis =
        barn_recipe_summarize(recipe, g_string_append(group, ")")->str, options->seed, err);
    if (!analysis) return NULL;
    barn_rule_offer(rule, analysis);
    g_auto(barn_arena) arena = {0};
    census found = {.means = barn_arena_new(&arena, double, (rule->terms * rule->count)),
                    .counts = barn_arena_new(&arena, uint64_t, rule->terms)};
    unsigned rounds = 0, most = options->max_rounds ? options->max_rounds : DEFAULT_ROUNDS;
    /* After the last move, one more pass counts the rows by the centres as they then stand. */
    for (bool converged = false;;) {
        g_autoptr(barn_result) result = barn_run(analysis, dataset, run, err);
        if (!result || !take_census(result, rule, &found, err)) return NULL;
        if (converged || rounds == most) return describe(recipe, rule, &found, rounds, converged, err);
        double moved = move_centres(rule, found.means);
        rounds++;
        if (moved == 0) return describe(recipe, rule, &found, rounds, true, err);
        converged = moved <= options->tolerance * found.mean_variance;
    }
}

static bool check_options(const barn_model_options *options, size_t count, barn_error *err) {
    if (!options->clusters) return barn_fail(err, BARN_ERROR_USAGE, "k-means needs a number of clusters");
    if (options->clusters > MAX_CLUSTERS || count > BARN_SUMMARY_MAX_FEATURES)
        return barn_fail(err, BARN_ERROR_LIMIT, "k-means takes at most %d clusters and %d features", MAX_CLUSTERS,
                         BARN_SUMMARY_MAX_FEATURES);
    if (!(options->tolerance >= 0)) return barn_fail(err, BARN_ERROR_USAGE, "the tolerance must be 0 or more");
    if (options->start && options->start_count != options->clusters * count)
        return barn_fail(err, BARN_ERROR_USAGE, "the start has %zu numbers, but %zu centres of %zu features need %zu",
                         options->start_count, options->clusters, count, options->clusters * count);
    for (size_t i = 0; options->start && i < options->start_count; i++)
        if (!isfinite(options->start[i])) return barn_fail(err, BARN_ERROR_USAGE, "the start must be finite");
    return true;
}

char *barn_model_cluster(barn_dataset *dataset, const barn_model_options *options, const barn_run_options *run,
                         barn_error *err) {
    g_auto(model_recipe) recipe = {0};
    barn_model_options chosen = *options;
    chosen.kind = BARN_MODEL_KMEANS;
    if (!barn_recipe_make(&recipe, dataset, &chosen, run, err)) return NULL;
    size_t count = g_strv_length(recipe.features);
    if (!check_options(options, count, err)) return NULL;
    g_autoptr(model_rule) rule = barn_rule_new(options->clusters, count);
    if (options->start)
        memcpy(rule->centres, options->start, options->start_count * sizeof(double));
    else if (!barn_seed_centres(dataset, &recipe, options, run, rule->centres, err))
        return NULL;
    return iterate(dataset, &recipe, rule, options, run, err);
}
