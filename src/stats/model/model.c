/* model.c - makes a summary for a model, and finds in a result what a model is to be solved from.
 *
 * A result that is made here records how, under the key "model", so that later events are summarised alike:
 *   {"target": EXPR, "grouped": whether the target is the group and not a feature, "weight": EXPR, "where": EXPR,
 *    "design": see design.h} */
#include "result/record.h"
#include "stats/model/design.h"
#include "stats/model/features.h"
#include "stats/model/moments.h"

static json_object *saved_recipe(const barn_result *result) {
    const char *text = barn_result_extra(result, "model");
    return text ? json_tokener_parse(text) : NULL;
}

static bool is_grouped(json_object *recipe) {
    return json_object_get_boolean(json_object_object_get(recipe, "grouped"));
}

/* The rows of a summary are gone, so what chose and weighted them cannot change. */
static bool check_unchanged(json_object *recipe, const barn_model_options *options, barn_error *err) {
    bool classes = options->kind == BARN_MODEL_BAYES && is_grouped(recipe);
    const char *keys[] = {"where", "weight", "target"};
    const char *formula = json_text(json_get(recipe, "design"), "formula");
    if (options->formula && !(formula && barn_same_expression(options->formula, formula)))
        return barn_fail(
            err, BARN_ERROR_USAGE,
            "the summary was not made with the formula '%s'; choose among its features, or make a new pass",
            options->formula);
    const char *asked[] = {options->where, options->weight, classes ? options->target : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *saved = barn_json_optional_text(recipe, keys[i]);
        if (asked[i] && !(saved && barn_same_expression(asked[i], saved)))
            return barn_fail(err, BARN_ERROR_USAGE, "the summary was not made with the %s '%s'; that needs a new pass",
                             i ? keys[i] : "condition", asked[i]);
    }
    return true;
}

static const barn_result *find_sample(const barn_result *result, const char *wanted, barn_error *err) {
    const char *name;
    const barn_result *sample;
    if (!wanted && !barn_result_sample_at(result, 0, &name)) return result;
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, &name)); i++) {
        if (wanted && strcmp(name, wanted) == 0) return sample;
        g_string_append_printf(known, " '%s'", name);
    }
    barn_fail(err, BARN_ERROR_NOT_FOUND, "name one of the result's samples:%s",
              known->len ? known->str : " it has none");
    return NULL;
}

static bool has_variation(const barn_result *result, const char *wanted) {
    const char *name;
    for (size_t i = 0; (name = barn_result_variation_at(result, i)); i++)
        if (strcmp(name, wanted) == 0) return true;
    return false;
}

static const barn_summary *find_summary(const barn_result *result, const barn_model_options *options, barn_error *err) {
    result = find_sample(result, options->sample, err);
    if (!result) return NULL;
    if (options->variation && !has_variation(result, options->variation)) {
        barn_fail(err, BARN_ERROR_NOT_FOUND, "the result has no variation '%s'", options->variation);
        return NULL;
    }
    g_autoptr(GString) known = g_string_new(NULL);
    /* A model's own pass fills the tables of its design too. */
    const char *wanted = !options->summary && barn_result_extra(result, "model") ? "model" : options->summary;
    const barn_summary *summary, *last = NULL;
    const char *name;
    size_t count = 0;
    for (; (summary = barn_result_summary_at(result, options->variation, count, &name)); count++, last = summary) {
        if (g_strcmp0(name, wanted) == 0) return summary;
        g_string_append_printf(known, " '%s'", name);
    }
    if (count == 1 && !options->summary) return last;
    barn_fail(err, BARN_ERROR_NOT_FOUND, "%s%s",
              count ? "name one of the result's summaries:" : "the result has no summary; summarize() makes one",
              known->str);
    return NULL;
}

static bool recall_recipe(model_recipe *recipe, bool *grouped, const barn_result *earlier,
                          const barn_model_options *options, barn_error *err) {
    g_autoptr(json_object) saved = saved_recipe(earlier);
    if (!saved)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "the summary was made by an analysis; run that on the new events, and merge the two results");
    const barn_summary *summary = find_summary(earlier, options, err);
    if (!summary || !check_unchanged(saved, options, err)) return false;
    size_t count;
    *recipe = (model_recipe){.features = g_strdupv((char **)barn_summary_features(summary, &count)),
                             .target = g_strdup(barn_json_optional_text(saved, "target")),
                             .weight = g_strdup(barn_json_optional_text(saved, "weight")),
                             .where = g_strdup(barn_json_optional_text(saved, "where")),
                             .design = json_object_get(json_get(saved, "design"))};
    *grouped = is_grouped(saved);
    return barn_design_check(recipe->design, count, err);
}

static bool record_recipe(barn_result *result, const model_recipe *recipe, bool grouped, barn_error *err) {
    g_autoptr(json_object) json = json_object_new_object();
    json_put(json, "target", barn_json_text(recipe->target));
    json_put(json, "grouped", json_object_new_boolean(grouped));
    json_put(json, "weight", barn_json_text(recipe->weight));
    json_put(json, "where", barn_json_text(recipe->where));
    json_put(json, "design", json_object_get(recipe->design));
    return barn_result_set_extra(result, "model", json_object_to_json_string(json), err);
}

static bool add_earlier(barn_result *result, const barn_result *earlier, barn_error *err) {
    const char *twice = barn_result_overlap(earlier, result);
    /* Pipes and data in memory bring other events under the same name. */
    if (twice && strchr(twice, '/') && !g_str_has_prefix(twice, "/dev/") && !g_str_has_prefix(twice, "/proc/"))
        return barn_fail(err, BARN_ERROR_FAILED, "the summary has the events of '%s' already", twice);
    /* The text is made from the summary's own recipe, but the files that this names may have changed. */
    g_autoptr(json_object) ours = barn_record_of(result), theirs = barn_record_of(earlier);
    json_object_object_del(ours, "text");
    json_object_object_del(ours, "seed");
    g_autofree char *difference = barn_record_difference(ours, theirs, false);
    if (difference) return barn_fail(err, BARN_ERROR_FAILED, "the summary was made with %s", difference);
    return barn_result_merge(result, earlier, err);
}

barn_result *barn_model_summarize(barn_dataset *dataset, const barn_model_options *options, const barn_result *earlier,
                                  const barn_run_options *run, barn_error *err) {
    g_auto(model_recipe) recipe = {0};
    bool grouped = options->kind == BARN_MODEL_BAYES;
    if (earlier ? !recall_recipe(&recipe, &grouped, earlier, options, err)
                : !barn_recipe_make(&recipe, dataset, options, run, err))
        return NULL;
    if (!recipe.design && !barn_recipe_make(&recipe, dataset, options, run, err)) return NULL;
    g_autoptr(barn_analysis) analysis =
        barn_recipe_summarize(&recipe, grouped ? recipe.target : NULL, options->seed, err);
    g_autoptr(barn_result) result = analysis ? barn_recipe_run(&recipe, analysis, dataset, run, err) : NULL;
    if (!result || !record_recipe(result, &recipe, grouped, err)) return NULL;
    return !earlier || add_earlier(result, earlier, err) ? g_steal_pointer(&result) : NULL;
}

/* The features of a summary, by the two ways in which they may be asked for. */
typedef struct {
    const char *const *expressions;
    size_t count;
    GPtrArray *labels, *squeezed;
} catalogue;

static bool find_feature(const catalogue *all, const char *wanted, size_t *index, barn_error *err) {
    g_autofree char *label = barn_feature_label(wanted), *squeezed = barn_feature_squeeze(wanted);
    guint found;
    if (g_ptr_array_find_with_equal_func(all->labels, label, g_str_equal, &found) ||
        g_ptr_array_find_with_equal_func(all->squeezed, squeezed, g_str_equal, &found)) {
        *index = found;
        return true;
    }
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < all->count; i++) g_string_append_printf(known, " '%s'", (char *)all->labels->pdata[i]);
    return barn_fail(err, BARN_ERROR_NOT_FOUND, "the summary has no feature '%s', only%s", label, known->str);
}

/* Appends the places of the model's features, and then that of a linear model's target. */
static bool choose_features(const catalogue *all, const barn_model_options *options, const char *target, GArray *index,
                            barn_error *err) {
    bool linear = barn_is_regression(options->kind);
    if (linear && !target)
        return barn_fail(err, BARN_ERROR_USAGE, "this model needs a target: the feature that it predicts");
    size_t target_at = SIZE_MAX;
    if (target && !find_feature(all, target, &target_at, linear ? err : NULL) && linear) return false;
    g_autoptr(GPtrArray) wanted = barn_features_split(options->features ? options->features : "");
    g_autofree bool *taken = g_new0(bool, all->count + 1);
    for (size_t i = 0; i < (options->features ? wanted->len : all->count); i++) {
        size_t at = i;
        if (options->features && !find_feature(all, wanted->pdata[i], &at, err)) return false;
        if (!options->features && at == target_at) continue;
        if (taken[at] || (linear && at == target_at))
            return barn_fail(err, BARN_ERROR_FAILED, "'%s' is %s", (char *)all->labels->pdata[at],
                             taken[at] ? "named twice, and so collinear with itself" : "both a feature and the target");
        taken[at] = true;
        g_array_append_val(index, at);
    }
    if (!index->len) return barn_fail(err, BARN_ERROR_USAGE, "the model has no feature");
    if (linear) g_array_append_val(index, target_at);
    return true;
}

static bool choose_group(model_moments *moments, const char *wanted, barn_error *err) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t g = 0; g < moments->group_count; g++) {
        g_autoptr(json_object) key = barn_group_key_to_json(moments->groups[g]->key);
        if (!key) continue;
        g_string_append_printf(known, " '%s'", json_object_get_string(key));
        if (strcmp(json_object_get_string(key), wanted) != 0) continue;
        moments->groups += g;
        moments->group_count = 1;
        return true;
    }
    return barn_fail(err, BARN_ERROR_NOT_FOUND, "the summary has no group '%s'%s%s", wanted, known->len ? ", only" : "",
                     known->str);
}

static json_object *solve(const barn_summary *summary, const catalogue *all, const GArray *index,
                          const barn_model_options *options, barn_error *err) {
    bool linear = barn_is_regression(options->kind);
    g_autofree char **labels = g_new(char *, index->len);
    g_autofree const char **expressions = g_new(const char *, index->len);
    g_auto(model_moments) moments = {.count = index->len,
                                     .index = (const size_t *)index->data,
                                     .labels = labels,
                                     .about_origin = linear && options->no_intercept};
    for (size_t i = 0; i < moments.count; i++) {
        labels[i] = all->labels->pdata[moments.index[i]];
        expressions[i] = all->expressions[moments.index[i]];
    }
    g_autofree const barn_group **groups = barn_summary_groups(summary, &moments.group_count);
    moments.groups = groups;
    if ((options->group && !choose_group(&moments, options->group, err)) || !barn_moments_prepare(&moments, err) ||
        !barn_moments_check(&moments, err))
        return NULL;
    g_autoptr(json_object) model = barn_model_begin(options->kind, expressions, moments.count - linear, moments.rows,
                                                    barn_summary_left_out(summary));
    for (size_t i = 0; i + linear < moments.count; i++)
        json_object_array_put_idx(json_get(model, "features"), i, barn_json_text(labels[i]));
    bool ok;
    if (linear)
        ok = barn_solve_linear(&moments, options, model, err);
    else if (options->kind == BARN_MODEL_PCA)
        ok = barn_solve_pca(&moments, options, model, err);
    else
        ok = barn_solve_bayes(&moments, model, err);
    return ok ? g_steal_pointer(&model) : NULL;
}

/* Solves a model whose columns come from the terms of a design. */
static json_object *solve_terms(const barn_result *result, const barn_summary *summary, const catalogue *numbers,
                                const json_object *design, const char *target, const barn_model_options *options,
                                barn_error *err) {
    bool linear = barn_is_regression(options->kind);
    size_t target_at = SIZE_MAX;
    if (linear && !target) {
        barn_fail(err, BARN_ERROR_USAGE, "this model needs a target: the feature that it predicts");
        return NULL;
    }
    if (target && !find_feature(numbers, target, &target_at, linear ? err : NULL) && linear) return NULL;
    g_auto(model_columns) columns = {0};
    if (!barn_design_expand(&columns, design, result, summary, target_at, options, err)) return NULL;
    catalogue all = {.labels = columns.labels};
    all.expressions = barn_summary_features(columns.summary, &all.count);
    g_autoptr(GArray) index = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < all.count; i++) g_array_append_val(index, i);
    g_autoptr(json_object) model = solve(columns.summary, &all, index, options, err);
    return model && barn_design_describe(model, design, result, (size_t *)columns.features->data, columns.features->len,
                                         columns.factors, err)
               ? g_steal_pointer(&model)
               : NULL;
}

static bool has_terms(const json_object *design) {
    json_object *terms = json_get(design, "terms");
    for (size_t i = 0; i < json_length(terms); i++)
        if (design_factors(json_at(terms, i))) return true;
    return json_get(design, "formula");
}

json_object *barn_model_solve_recipe(const barn_result *result, json_object *recipe, const barn_model_options *options,
                                     barn_error *err) {
    const barn_summary *summary = find_summary(result, options, err);
    if (!summary || !check_unchanged(recipe, options, err) || !barn_model_check_rows(summary, err)) return NULL;
    if (barn_summary_is_sums_only(summary)) {
        barn_fail(err, BARN_ERROR_USAGE, "a model needs products; make the summary without sums_only");
        return NULL;
    }
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) squeezed = g_ptr_array_new_with_free_func(g_free);
    catalogue all = {.labels = labels, .squeezed = squeezed};
    all.expressions = barn_summary_features(summary, &all.count);
    for (size_t i = 0; i < all.count; i++) {
        g_ptr_array_add(labels, barn_feature_label(all.expressions[i]));
        g_ptr_array_add(squeezed, barn_feature_squeeze(all.expressions[i]));
    }
    const char *target =
        options->target || is_grouped(recipe) ? options->target : barn_json_optional_text(recipe, "target");
    const json_object *design = json_get(recipe, "design");
    const barn_result *sample = find_sample(result, options->sample, err);
    if (!barn_design_check(design, all.count, err)) return NULL;
    barn_model_options chosen = *options;
    chosen.no_intercept |= design && !json_flag(design, "intercept");
    if (has_terms(design)) return solve_terms(sample, summary, &all, design, target, &chosen, err);
    g_autoptr(GArray) index = g_array_new(false, false, sizeof(size_t));
    if (!choose_features(&all, options, target, index, err)) return NULL;
    g_autoptr(json_object) model = solve(summary, &all, index, options, err);
    size_t count = index->len - barn_is_regression(options->kind);
    return model && barn_design_describe(model, design, sample, (size_t *)index->data, count, 0, err)
               ? g_steal_pointer(&model)
               : NULL;
}

char *barn_model_solve(const barn_result *result, const barn_model_options *options, barn_error *err) {
    if (options->kind >= BARN_MODEL_KMEANS) {
        barn_fail(err, BARN_ERROR_USAGE, "%s needs the events themselves, and not a summary",
                  options->kind == BARN_MODEL_KMEANS ? "k-means" : "a logistic model");
        return NULL;
    }
    g_autoptr(json_object) recipe = saved_recipe(result);
    json_object *model = barn_model_solve_recipe(result, recipe, options, err);
    return model ? barn_json_take_print(model, err) : NULL;
}
