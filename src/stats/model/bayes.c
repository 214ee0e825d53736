/* bayes.c - Gaussian naive Bayes: each class's share of the rows, means and variances. */
#include "stats/model/moments.h"

/* Of the largest variance. It is added to all, as scikit-learn does, so that a constant within a class does no harm. */
static const double SMOOTHING = 1e-9;

static json_object *list(json_object *model, const char *key) {
    json_object *found = json_object_object_get(model, key);
    return found ? found : json_put(model, key, json_object_new_array());
}

static bool add_class(const model_moments *all, size_t group, double epsilon, json_object *model, barn_error *err) {
    g_auto(model_moments) own = barn_moments_of_group(all, group);
    if (!barn_moments_prepare(&own, err) || !barn_moments_check(&own, err))
        return barn_error_prefix(err, "in class number %zu", group + 1);
    g_autofree double *means = g_new(double, own.count), *variances = g_new(double, own.count);
    for (size_t i = 0; i < own.count; i++) {
        means[i] = own.means[i].high;
        variances[i] = barn_moments_variance(&own, i) + epsilon;
    }
    json_object_array_add(list(model, "classes"), barn_group_key_to_json(own.groups[0]->key));
    json_object_array_add(list(model, "counts"), json_object_new_uint64(own.rows));
    json_object_array_add(list(model, "weights"), barn_json_number(own.weight.high));
    json_object_array_add(list(model, "priors"), barn_json_number(barn_wide_divide(own.weight, all->weight).high));
    json_object_array_add(list(model, "means"), barn_json_numbers(means, own.count));
    json_object_array_add(list(model, "variances"), barn_json_numbers(variances, own.count));
    return true;
}

bool barn_solve_bayes(const model_moments *moments, json_object *model, barn_error *err) {
    for (size_t group = 0; group < moments->group_count; group++)
        if (moments->groups[group]->key.type == BARN_BOOL)
            return barn_fail(err, BARN_ERROR_USAGE, "naive Bayes needs a summary with a group for each class");
    size_t widest = 0;
    g_autofree double *variances = g_new(double, moments->count);
    for (size_t i = 0; i < moments->count; i++) {
        variances[i] = barn_moments_variance(moments, i);
        if (variances[i] > variances[widest]) widest = i;
    }
    double epsilon = SMOOTHING * variances[widest];
    if (epsilon == 0) return barn_fail(err, BARN_ERROR_FAILED, "every feature is constant");
    for (size_t i = 0; i < moments->count; i++)
        if (variances[i] > 0 && variances[i] < 10 * epsilon)
            barn_model_warn(model, "'%s' is drowned out, since '%s' varies so much more; scale them alike",
                            moments->labels[i], moments->labels[widest]);
    for (size_t group = 0; group < moments->group_count; group++)
        if (!add_class(moments, group, epsilon, model, err)) return false;
    json_put_number(model, "epsilon", epsilon);
    return true;
}
