/* predict.c - reads a saved model, and turns it into an analysis that keeps its predictions. */
#include "base/maths.h"
#include "stats/model/features.h"
#include "stats/model/moments.h"
#include "stats/model/rule.h"
#include "stats/model/tails.h"

typedef struct {
    json_object *model;
    char **features;
    size_t count;
    model_rule *rule;
    GString *lines, *text; /* what comes before keep(), and its arguments */
    double level;          /* of a linear model's intervals, or 0 */
    bool each_class;
} predictor;

static bool malformed(const char *key, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT, "the model's \"%s\" is missing or malformed", key);
}

static bool read_number(json_object *value, double *out) {
    *out = json_object_get_double(value);
    return (json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int)) &&
           isfinite(*out);
}

static bool read_numbers(json_object *array, size_t count, double *out) {
    if (json_length(array) != count) return false;
    for (size_t i = 0; i < count; i++)
        if (!read_number(json_object_array_get_idx(array, i), &out[i])) return false;
    return true;
}

static bool read_vector(const predictor *p, const char *key, size_t count, double *out, barn_error *err) {
    return read_numbers(json_object_object_get(p->model, key), count, out) || malformed(key, err);
}

static bool read_matrix(const predictor *p, const char *key, double *out, barn_error *err) {
    json_object *rows = json_object_object_get(p->model, key);
    if (json_length(rows) != p->rule->terms) return malformed(key, err);
    for (size_t k = 0; k < p->rule->terms; k++)
        if (!read_numbers(json_object_array_get_idx(rows, k), p->count, out + k * p->count)) return malformed(key, err);
    return true;
}

/* Makes a rule with a term for each row of a matrix. */
static bool start_rule(predictor *p, const char *key, barn_error *err) {
    json_object *rows = json_object_object_get(p->model, key);
    for (size_t k = 0; k < json_length(rows); k++)
        if (json_length(json_object_array_get_idx(rows, k)) != p->count) return malformed(key, err);
    if (!json_length(rows)) return malformed(key, err);
    p->rule = barn_rule_new(json_length(rows), p->count);
    return true;
}

/* Appends "OPENING features CLOSING". */
static void add_call(predictor *p, const char *opening, const char *closing) {
    barn_append_features(g_string_append(p->text, opening), p->features);
    g_string_append(p->text, closing);
}

/* Makes a rule whose term 0 is the regression's sum, and assigns that to `model_sum`. */
static bool read_coefficients(predictor *p, size_t terms, barn_error *err) {
    p->rule = barn_rule_new(terms, p->count);
    json_object *coefficients = json_get(p->model, "coefficients"), *labels = json_get(p->model, "features");
    bool ok = json_length(labels) == p->count && read_number(json_get(coefficients, "intercept"), p->rule->offsets);
    for (size_t i = 0; ok && i < p->count; i++)
        ok = json_text_at(labels, i) &&
             read_number(json_get(coefficients, json_text_at(labels, i)), &p->rule->factors[i]);
    barn_append_features(g_string_append(p->lines, "model_sum = project(0,"), p->features);
    g_string_append(p->lines, ")\n");
    return ok || malformed("coefficients", err);
}

static void append_number(GString *text, const char *name, double number) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(text, "%s = %s\n", name, g_ascii_dtostr(digits, sizeof digits, number));
}

static bool add_intervals(predictor *p, const json_object *leverage, barn_error *err) {
    double deviation, freedom, base;
    bool ok = read_number(json_get(p->model, "residual_sd"), &deviation) &&
              read_number(json_get(p->model, "degrees_of_freedom"), &freedom) && freedom >= 1 &&
              read_number(json_get(leverage, "base"), &base);
    for (size_t k = 1; ok && k <= p->count; k++)
        ok = read_numbers(json_at(json_get(leverage, "root"), k - 1), p->count, p->rule->factors + k * p->count) &&
             read_numbers(json_get(leverage, "means"), p->count, p->rule->centres + k * p->count);
    if (!ok) return malformed("leverage", err);
    append_number(p->lines, "model_width", barn_t_bound(p->level, freedom) * deviation);
    append_number(p->lines, "model_base", base);
    barn_append_features(g_string_append(p->lines, "model_leverage = model_base + leverage("), p->features);
    g_string_append(p->lines, ")\nmodel_mean = model_width * sqrt(model_leverage)\n"
                              "model_row = model_width * sqrt(1 + model_leverage)\n");
    g_string_append(p->text, ", mean_low=model_sum - model_mean, mean_high=model_sum + model_mean, "
                             "low=model_sum - model_row, high=model_sum + model_row");
    return true;
}

static bool read_linear(predictor *p, barn_error *err) {
    json_object *leverage = json_get(p->model, "leverage");
    if (p->level && json_length(json_get(leverage, "root")) != p->count)
        return barn_fail(
            err, BARN_ERROR_UNSUPPORTED,
            "it has nothing to make intervals from; fit it again, with no ridge, no negative weights and at "
            "most 500 columns");
    g_string_append(p->text, "prediction=model_sum");
    return read_coefficients(p, p->level ? p->count + 1 : 1, err) && (!p->level || add_intervals(p, leverage, err));
}

static bool read_logistic(predictor *p, barn_error *err) {
    json_object *classes = json_get(p->model, "classes");
    if (!read_coefficients(p, 1, err)) return false;
    g_string_append(p->text, "**{\"class\": [");
    for (size_t k = 0; k < 2; k++) {
        if (json_length(classes) != 2 || !barn_append_class(p->text, json_at(classes, k)))
            return malformed("classes", err);
        g_string_append(p->text, ", ");
    }
    /* The index 2 gives None. */
    g_string_append(p->text,
                    "][int(model_sum > 0) if model_sum == model_sum else 2]}, probability=1 / (1 + exp(-model_sum))");
    if (p->each_class) g_string_append(p->text, ", p0=1 / (1 + exp(model_sum)), p1=1 / (1 + exp(-model_sum))");
    return true;
}

static bool read_pca(predictor *p, barn_error *err) {
    g_autofree double *deviations = g_new(double, p->count);
    if (!start_rule(p, "components", err) || !read_matrix(p, "components", p->rule->factors, err) ||
        !read_vector(p, "means", p->count, p->rule->centres, err) ||
        !read_vector(p, "deviations", p->count, deviations, err))
        return false;
    bool standardised = json_object_get_boolean(json_object_object_get(p->model, "correlation"));
    for (size_t k = 0; k < p->rule->terms; k++) {
        for (size_t i = 0; i < p->count; i++) {
            p->rule->centres[k * p->count + i] = p->rule->centres[i];
            if (standardised) p->rule->factors[k * p->count + i] /= deviations[i];
        }
        g_string_append_printf(p->text, "pc%zu=project(%zu,", k + 1, k);
        add_call(p, "", "), ");
    }
    return true;
}

static bool add_classes(predictor *p, barn_error *err) {
    json_object *classes = json_object_object_get(p->model, "classes");
    if (json_length(classes) != p->rule->terms) return malformed("classes", err);
    g_string_append(p->text, "**{\"class\": [");
    for (size_t k = 0; k < p->rule->terms; k++) {
        if (!barn_append_class(p->text, json_at(classes, k))) return malformed("classes", err);
        g_string_append(p->text, ", ");
    }
    add_call(p, "][nearest(", ")]}, ");
    add_call(p, "probability=certainty(", ")");
    for (size_t k = 0; p->each_class && k < p->rule->terms; k++) {
        g_string_append_printf(p->text, ", p%zu=chance(%zu,", k, k);
        add_call(p, "", ")");
    }
    return true;
}

static bool read_bayes(predictor *p, barn_error *err) {
    if (!start_rule(p, "means", err)) return false;
    model_rule *rule = p->rule;
    if (!read_matrix(p, "means", rule->centres, err) || !read_matrix(p, "variances", rule->factors, err) ||
        !read_vector(p, "priors", rule->terms, rule->offsets, err))
        return false;
    for (size_t k = 0; k < rule->terms; k++) {
        rule->offsets[k] = -barn_log(rule->offsets[k]);
        for (double *factor = rule->factors + k * p->count; factor < rule->factors + (k + 1) * p->count; factor++) {
            rule->offsets[k] += barn_log(*factor) / 2;
            *factor = 1 / (2 * *factor);
        }
        if (!isfinite(rule->offsets[k])) return malformed("variances", err);
    }
    return add_classes(p, err);
}

static bool read_kmeans(predictor *p, barn_error *err) {
    if (!start_rule(p, "centers", err) || !read_matrix(p, "centers", p->rule->centres, err)) return false;
    /* A list, so that the index -1 gives None. */
    g_string_append(p->text, "cluster=[");
    for (size_t k = 0; k < p->rule->terms; k++) g_string_append_printf(p->text, "%zu, ", k);
    add_call(p, "][nearest(", ")]");
    return true;
}

static bool read_model(predictor *p, barn_error *err) {
    const char *format = barn_json_optional_text(p->model, "format");
    if (!format || !g_str_has_prefix(format, "barn-model/"))
        return barn_fail(err, BARN_ERROR_FORMAT, "it is no model; `barn model ... -o FILE` saves one");
    if (strcmp(format, MODEL_FORMAT) != 0 && strcmp(format, MODEL_FORMAT_2) != 0)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it has the format %s, which needs a newer barn", format);
    json_object *expressions = json_object_object_get(p->model, "expressions");
    p->count = json_length(expressions);
    if (!p->count || p->count > BARN_SUMMARY_MAX_FEATURES) return malformed("expressions", err);
    p->features = g_new0(char *, p->count + 1);
    for (size_t i = 0; i < p->count; i++) {
        json_object *text = json_object_array_get_idx(expressions, i);
        if (!json_object_is_type(text, json_type_string)) return malformed("expressions", err);
        p->features[i] = g_strdup(json_object_get_string(text));
    }
    const char *required = barn_json_optional_text(p->model, "requires");
    if (required) {
        g_autofree char *first = p->features[0];
        g_string_append_printf(p->lines, MODEL_KNOWN " = (\n%s\n)\n", required);
        p->features[0] = g_strdup_printf("(%s) if " MODEL_KNOWN " else None", first);
    }
    static bool (*const readers[])(predictor *, barn_error *) = {read_linear, read_pca, read_bayes, read_kmeans,
                                                                 read_logistic};
    const char *kind = barn_json_optional_text(p->model, "kind");
    if (p->level && g_strcmp0(kind, "linear") != 0)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "only a linear model has prediction intervals");
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (g_strcmp0(kind, barn_model_kind_names[i]) == 0) return readers[i](p, err);
    return malformed("kind", err);
}

static void add_others(GString *text, const char *also) {
    g_autoptr(GPtrArray) others = barn_features_split(also ? also : "");
    for (guint i = 0; i < others->len; i++) {
        g_autofree char *label = barn_feature_label(others->pdata[i]);
        barn_append_literal(g_string_append(text, "**{"), label);
        g_string_append_printf(text, ":\n%s\n}, ", (char *)others->pdata[i]);
    }
}

static barn_analysis *make(predictor p, const char *model, size_t size, const char *also, barn_error *err) {
    g_autoptr(json_object) json = barn_json_parse(model, size, NULL);
    g_autoptr(GString) text = g_string_new("keep(");
    add_others(text, also);
    g_autoptr(GString) lines = g_string_new(NULL);
    p.model = json, p.lines = lines, p.text = text;
    barn_analysis *analysis = NULL;
    if (read_model(&p, err)) {
        g_string_append_printf(lines, "%s)", text->str);
        analysis = barn_analysis_new(lines->str, "model", NULL, err);
    }
    if (analysis) barn_rule_offer(p.rule, analysis);
    if (p.rule) barn_rule_release(p.rule);
    g_strfreev(p.features);
    return analysis;
}

barn_analysis *barn_model_predictor(const char *model, size_t size, const char *also, barn_error *err) {
    return make((predictor){0}, model, size, also, err);
}

barn_analysis *barn_model_interval_predictor(const char *model, size_t size, const char *also, double level,
                                             barn_error *err) {
    if (level >= 0 && level < 1) return make((predictor){.level = level}, model, size, also, err);
    barn_fail(err, BARN_ERROR_USAGE, "the level of an interval lies between 0 and 1, as 0.95 does, and %g does not",
              level);
    return NULL;
}

barn_analysis *barn_model_class_predictor(const char *model, size_t size, const char *also, barn_error *err) {
    return make((predictor){.each_class = true}, model, size, also, err);
}
