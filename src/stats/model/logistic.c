/* logistic.c - logistic regression by Newton's method. Each round is a pass that makes a weighted linear model. */
#include "base/maths.h"
#include "stats/model/design.h"
#include "stats/model/features.h"
#include "stats/model/moments.h"
#include "stats/model/rule.h"
#include <float.h>

enum { DEFAULT_ROUNDS = 40, SUSPICIOUS_ROUNDS = 8 };

/* The mean square of a round's change in the log odds, below which the next would change no digit. */
static const double STILL = 1e-16;

#define WORKING "model_working"

typedef struct {
    barn_dataset *dataset;
    const barn_model_options *options;
    const barn_run_options *run;
    model_recipe recipe;
    json_object *classes;
    double weights[2];  /* of the classes */
    json_object *model; /* of the last round */
    model_rule *rule;   /* term 0 is the present solution, and term 1 the one before */
} fitter;

static void clear_fitter(fitter *f) {
    barn_recipe_clear(&f->recipe);
    json_object_put(f->classes);
    json_object_put(f->model);
    if (f->rule) barn_rule_release(f->rule);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fitter, clear_fitter)

static const barn_summary *summary_named(const barn_result *result, const char *wanted, barn_error *err) {
    const barn_summary *summary;
    const char *name;
    for (size_t i = 0; (summary = barn_result_summary_at(result, NULL, i, &name)); i++)
        if (strcmp(name, wanted) == 0) return barn_model_check_rows(summary, err) ? summary : NULL;
    barn_fail(err, BARN_ERROR_USAGE, "a logistic model takes plain inputs, and no samples");
    return NULL;
}

static bool find_classes(fitter *f, barn_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    barn_recipe_append_known(text, &f->recipe);
    g_string_append(text, "summarize(\"classes\", [1 if " MODEL_KNOWN " else None,");
    barn_append_features(text, f->recipe.features);
    g_string_append_printf(text, "], group=\n%s\n, sums_only=True)", f->recipe.target);
    g_autoptr(barn_analysis) analysis = barn_recipe_analysis(&f->recipe, text->str, f->options->seed, err);
    g_autoptr(barn_result) result = analysis ? barn_run(analysis, f->dataset, f->run, err) : NULL;
    const barn_summary *summary = result ? summary_named(result, "classes", err) : NULL;
    if (!summary) return false;
    size_t count;
    g_autofree const barn_group **groups = barn_summary_groups(summary, &count);
    if (count != 2)
        return barn_fail(err, BARN_ERROR_FAILED,
                         "a logistic model needs a target of two values, such as 'y > 0', but this has %zu", count);
    f->classes = json_object_new_array();
    for (size_t k = 0; k < 2; k++) {
        if (groups[k]->negative) return barn_fail(err, BARN_ERROR_FAILED, "a logistic model takes no negative weights");
        f->weights[k] = barn_group_moment(groups[k], 0, 0).high;
        json_append(f->classes, barn_group_key_to_json(groups[k]->key));
    }
    return true;
}

static void append_odds(GString *text, const fitter *f, const char *name, int term) {
    if (!f->rule) {
        g_string_append_printf(text, "%s = 0.0\n", name);
        return;
    }
    json_object *expressions = json_get(f->model, "expressions");
    g_string_append_printf(text, "%s = project(%d", name, term);
    for (size_t i = 0; i < json_length(expressions); i++)
        g_string_append_printf(text, ",\n%s", json_text_at(expressions, i));
    g_string_append(text, "\n)\n");
}

/* The floor under the variance keeps the working response finite. It cancels in the gradient, so the solution stays. */
static barn_result *make_pass(const fitter *f, barn_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    barn_recipe_append_known(text, &f->recipe);
    append_odds(text, f, "model_odds", 0);
    append_odds(text, f, "model_before", 1);
    g_string_append_printf(text, "model_target = (\n%s\n)\n", f->recipe.target);
    for (size_t k = 0; k < 2; k++) {
        g_string_append_printf(text, "model_is_%zu = model_target == ", k);
        barn_append_class(text, json_at(f->classes, k));
        g_string_append_c(text, '\n');
    }
    g_string_append(text, MODEL_KNOWN
                    " = " MODEL_KNOWN " and (model_is_0 or model_is_1) and abs(model_odds) < 1e300\n"
                    "model_sign = 1.0 if model_is_1 else -1.0\n"
                    "model_margin = model_sign * model_odds if " MODEL_KNOWN " else 0.0\n"
                    "model_small = exp(-abs(model_margin))\n"
                    "model_loss = log1p(model_small) + max(-model_margin, 0.0)\n"
                    "summarize(\"loss\", [model_loss if " MODEL_KNOWN " else None, (model_odds - model_before)**2], "
                    "sums_only=True)\n"
                    "model_variance = max(model_small / (1 + model_small)**2, 1e-14)\n" WORKING
                    " = model_odds + model_sign / (1 + exp(model_margin)) / model_variance if " MODEL_KNOWN
                    " else None\n"
                    "weight(model_variance)\n");
    barn_recipe_append_summaries(text, &f->recipe, NULL);
    g_autoptr(barn_analysis) analysis = barn_recipe_analysis(&f->recipe, text->str, f->options->seed, err);
    if (!analysis) return NULL;
    if (f->rule) barn_rule_offer(f->rule, analysis);
    return barn_recipe_run(&f->recipe, analysis, f->dataset, f->run, err);
}

static bool step(fitter *f, const barn_result *result, barn_error *err) {
    g_autoptr(json_object) recipe = json_with("design", json_object_get(f->recipe.design));
    json_put_text(recipe, "target", WORKING);
    barn_model_options options = {.kind = BARN_MODEL_LOGISTIC,
                                  .summary = "model",
                                  .ridge = f->options->ridge,
                                  .no_intercept = f->options->no_intercept};
    json_object *model = barn_model_solve_recipe(result, recipe, &options, err);
    if (!model) return false;
    json_object_put(f->model);
    f->model = model;
    json_object *labels = json_get(model, "features"), *coefficients = json_get(model, "coefficients");
    if (!f->rule) {
        f->rule = barn_rule_new(2, json_length(labels));
        memset(f->rule->factors, 0, f->rule->count * sizeof(double));
    }
    model_rule *rule = f->rule;
    if (rule->count != json_length(labels))
        return barn_fail(err, BARN_ERROR_FAILED, "the input changed between passes");
    rule->offsets[1] = rule->offsets[0];
    rule->offsets[0] = json_number(coefficients, "intercept");
    for (size_t i = 0; i < rule->count; i++) {
        rule->factors[rule->count + i] = rule->factors[i];
        rule->factors[i] = json_number(coefficients, json_text_at(labels, i));
    }
    return true;
}

static void halve_step(model_rule *rule) {
    rule->offsets[0] = (rule->offsets[0] + rule->offsets[1]) / 2;
    for (size_t i = 0; i < rule->count; i++) rule->factors[i] = (rule->factors[i] + rule->factors[rule->count + i]) / 2;
}

static char *describe(fitter *f, double loss, unsigned rounds, barn_error *err) {
    double total = f->weights[0] + f->weights[1], null = 0;
    for (size_t k = 0; k < 2; k++) null += f->weights[k] > 0 ? f->weights[k] * barn_log(f->weights[k] / total) : 0;
    g_autofree char *target = barn_feature_label(f->recipe.target);
    json_put_text(f->model, "format", MODEL_FORMAT_2);
    json_put_text(f->model, "target", target);
    json_put(f->model, "classes", json_object_get(f->classes));
    json_put_number(f->model, "log_likelihood", -loss);
    json_put_number(f->model, "null_log_likelihood", null);
    json_put_number(f->model, "pseudo_r_squared", 1 + loss / null);
    json_put_count(f->model, "rounds", rounds);
    return barn_json_take_print(g_steal_pointer(&f->model), err);
}

static char *iterate(fitter *f, barn_error *err) {
    double total = f->weights[0] + f->weights[1], best = total * M_LN2;
    unsigned rounds = 0, most = f->options->max_rounds ? f->options->max_rounds : DEFAULT_ROUNDS;
    while (rounds++ < most) {
        g_autoptr(barn_result) result = make_pass(f, err);
        const barn_summary *summary = result ? summary_named(result, "loss", err) : NULL;
        if (!summary) return NULL;
        size_t count;
        g_autofree const barn_group **sums = barn_summary_groups(summary, &count);
        double loss = barn_group_moment(sums[0], 0, 1).high, moved = barn_group_moment(sums[0], 0, 2).high / total;
        /* Features far from 0 make a large intercept, whose rounding is in all the odds. */
        double noise = f->rule ? 8 * DBL_EPSILON * fabs(f->rule->offsets[0]) : 0, penalised = loss;
        for (size_t i = 0; f->rule && i < f->rule->count; i++)
            penalised += f->options->ridge * f->rule->factors[i] * f->rule->factors[i] / 2;
        if (f->rule && penalised > best * (1 + 1e-9) + noise * total) {
            halve_step(f->rule);
            continue;
        }
        if (f->rule) best = penalised;
        if (!step(f, result, err)) {
            /* Features that were not collinear at first become so as the weights of separated rows vanish. */
            if (rounds < SUSPICIOUS_ROUNDS) return NULL;
            break;
        }
        if (rounds > 1 && moved < STILL + noise * noise) return describe(f, loss, rounds, err);
    }
    barn_fail(err, BARN_ERROR_FAILED,
              "the coefficients still moved in round %u. If some features or levels separate the classes, there is no "
              "finite solution: leave them out, or use a ridge",
              MIN(rounds, most));
    return NULL;
}

char *barn_model_logistic(barn_dataset *dataset, const barn_model_options *options, const barn_run_options *run,
                          barn_error *err) {
    barn_model_options chosen = *options;
    chosen.kind = BARN_MODEL_LOGISTIC;
    g_auto(fitter) f = {.dataset = dataset, .options = &chosen, .run = run};
    if (!barn_recipe_make(&f.recipe, dataset, &chosen, run, err) || !find_classes(&f, err)) return NULL;
    size_t count = g_strv_length(f.recipe.features);
    f.recipe.features = g_renew(char *, f.recipe.features, count + 2);
    f.recipe.features[count] = g_strdup(WORKING);
    f.recipe.features[count + 1] = NULL;
    return iterate(&f, err);
}
