/* moments.c - means and scatters from Γ, in double-double, and what all models' JSON has in common. */
#include "stats/model/moments.h"
#include "stats/model/features.h"

const char *const barn_model_kind_names[] = {"linear", "pca", "bayes", "kmeans", "logistic", NULL};

static barn_wide pooled(const model_moments *moments, size_t row, size_t column) {
    barn_wide total = {0, 0};
    for (size_t g = 0; g < moments->group_count; g++)
        total = barn_wide_add(total, barn_group_moment(moments->groups[g], row, column));
    return total;
}

bool barn_moments_prepare(model_moments *moments, barn_error *err) {
    for (size_t g = 0; g < moments->group_count; g++) {
        moments->rows += moments->groups[g]->rows;
        moments->negative += moments->groups[g]->negative;
    }
    moments->weight = pooled(moments, 0, 0);
    if (!(moments->weight.high > 0))
        return barn_fail(err, BARN_ERROR_FAILED, "the weights add up to %g, and must be more", moments->weight.high);
    moments->sums = g_new0(barn_wide, moments->count);
    moments->means = g_new0(barn_wide, moments->count);
    moments->cancellation = g_new0(double, moments->count);
    for (size_t i = 0; i < moments->count; i++) {
        size_t at = moments->index[i] + 1;
        if (!moments->about_origin) moments->sums[i] = pooled(moments, 0, at);
        moments->means[i] = barn_wide_divide(moments->sums[i], moments->weight);
        double ratio = fabs(pooled(moments, at, at).high / barn_moments_scatter(moments, i, i).high);
        /* The rounding errors of a constant all lean one way, and so reach a few times the usual. */
        moments->cancellation[i] = ratio * MODEL_PRECISION < 1.0 / 64 ? ratio : INFINITY;
    }
    return true;
}

void barn_moments_clear(model_moments *moments) {
    g_free(moments->sums);
    g_free(moments->means);
    g_free(moments->cancellation);
}

barn_wide barn_moments_scatter(const model_moments *moments, size_t i, size_t j) {
    if (isinf(moments->cancellation[i]) || isinf(moments->cancellation[j])) return barn_wide_of(0);
    return barn_wide_subtract(pooled(moments, moments->index[i] + 1, moments->index[j] + 1),
                              barn_wide_multiply(moments->sums[i], moments->means[j]));
}

double barn_moments_variance(const model_moments *moments, size_t i) {
    return barn_wide_divide(barn_moments_scatter(moments, i, i), moments->weight).high;
}

bool barn_moments_check(const model_moments *moments, barn_error *err) {
    for (size_t i = 0; i < moments->count; i++) {
        if (isinf(moments->cancellation[i])) continue;
        if (moments->cancellation[i] * MODEL_PRECISION > MODEL_WORST_ERROR)
            return barn_fail(err, BARN_ERROR_FAILED,
                             "the model has lost its digits: '%s' varies too little beside its mean; subtract %.15g",
                             moments->labels[i], moments->means[i].high);
        if (barn_moments_variance(moments, i) < 0)
            return barn_fail(err, BARN_ERROR_FAILED, "negative weights give '%s' a negative variance",
                             moments->labels[i]);
    }
    return true;
}

model_moments barn_moments_of_group(const model_moments *moments, size_t group) {
    return (model_moments){.groups = moments->groups + group,
                           .group_count = 1,
                           .count = moments->count,
                           .index = moments->index,
                           .labels = moments->labels};
}

json_object *barn_model_begin(barn_model_kind kind, const char *const *expressions, size_t count, uint64_t rows,
                              uint64_t left_out) {
    json_object *model = json_object_new_object();
    json_put_text(model, "format", MODEL_FORMAT);
    json_put_text(model, "kind", barn_model_kind_names[kind]);
    json_put_count(model, "n", rows);
    json_put_count(model, "left_out", left_out);
    json_object *labels = json_put(model, "features", json_object_new_array());
    json_object *texts = json_put(model, "expressions", json_object_new_array());
    for (size_t i = 0; i < count; i++) {
        g_autofree char *label = barn_feature_label(expressions[i]);
        json_object_array_add(labels, barn_json_text(label));
        json_object_array_add(texts, barn_json_text(expressions[i]));
    }
    json_put(model, "warnings", json_object_new_array());
    return model;
}

void barn_model_warn(json_object *model, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_object_array_add(json_object_object_get(model, "warnings"), barn_json_text(text));
}

bool barn_model_check_rows(const barn_summary *summary, barn_error *err) {
    size_t groups;
    g_free(barn_summary_groups(summary, &groups));
    if (groups) return true;
    if (!barn_summary_left_out(summary)) return barn_fail(err, BARN_ERROR_FAILED, "there is no row to make a model of");
    return barn_fail(err, BARN_ERROR_FAILED,
                     "each of the %" PRIu64 " rows lacks some value; `barn stats` shows which columns have gaps",
                     barn_summary_left_out(summary));
}
