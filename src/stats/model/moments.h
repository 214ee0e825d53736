/* moments.h - the part of a summary that a model is solved from, and the solvers. */
#ifndef BARN_STATS_MODEL_MOMENTS_H
#define BARN_STATS_MODEL_MOMENTS_H

#include "base/json.h"
#include "result/summary/summary.h"
#include <barn/model.h>

#define MODEL_FORMAT "barn-model/1"
/* That of a model which is logistic or "requires" something of a row, so that no reader of the first misapplies it. */
#define MODEL_FORMAT_2 "barn-model/2"

static inline bool barn_is_regression(barn_model_kind kind) {
    return kind == BARN_MODEL_LINEAR || kind == BARN_MODEL_LOGISTIC;
}

/* Some features of some groups, taken together. A linear model's target is the last. */
typedef struct {
    const barn_group *const *groups;
    size_t group_count;
    size_t count;
    const size_t *index; /* of each feature in the summary */
    char *const *labels;
    bool about_origin; /* products are not taken about the means */

    /* Set by barn_moments_prepare. */
    uint64_t rows, negative; /* the latter have a weight below 0 */
    barn_wide weight;
    barn_wide *sums, *means;
    /* How many times a feature's sum of squares exceeds its scatter, and so the scatter's rounding error that of Γ.
     * Infinite for a constant. */
    double *cancellation;
} model_moments;

/* The relative error of Γ, and the greatest that a model may have. */
static const double MODEL_PRECISION = 0x1p-92, MODEL_WORST_ERROR = 1e-6;

/* Fails unless the weights add up to more than 0. */
bool barn_moments_prepare(model_moments *moments, barn_error *err);
void barn_moments_clear(model_moments *moments);
/* Σ w (xi - mean i) (xj - mean j) */
barn_wide barn_moments_scatter(const model_moments *moments, size_t i, size_t j);
/* The scatter of a feature, divided by the sum of weights. */
double barn_moments_variance(const model_moments *moments, size_t i);
/* Fails, naming the feature, if some scatter has lost its digits or is negative. */
bool barn_moments_check(const model_moments *moments, barn_error *err);
/* The same features in one of the groups. It needs preparing. */
model_moments barn_moments_of_group(const model_moments *moments, size_t group);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_moments, barn_moments_clear)

extern const char *const barn_model_kind_names[];

/* A model's JSON with what all kinds have. It takes the first `count` expressions. */
json_object *barn_model_begin(barn_model_kind kind, const char *const *expressions, size_t count, uint64_t rows,
                              uint64_t left_out);
void barn_model_warn(json_object *model, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Fails, saying why, if the summary has no row. */
bool barn_model_check_rows(const barn_summary *summary, barn_error *err);

/* As barn_model_solve, with the recipe that model.c describes. It also solves a round of a logistic model. */
json_object *barn_model_solve_recipe(const barn_result *result, json_object *recipe, const barn_model_options *options,
                                     barn_error *err);

/* Each adds its own keys to the model. */
bool barn_solve_linear(const model_moments *moments, const barn_model_options *options, json_object *model,
                       barn_error *err);
bool barn_solve_pca(const model_moments *moments, const barn_model_options *options, json_object *model,
                    barn_error *err);
bool barn_solve_bayes(const model_moments *moments, json_object *model, barn_error *err);

#endif
