/* features.h - a model's features as texts of the analysis language. Whoever gets a text or a list frees it. */
#ifndef BARN_STATS_MODEL_FEATURES_H
#define BARN_STATS_MODEL_FEATURES_H

#include "base/base.h"
#include "base/owned.h"
#include <barn/model.h>

/* The items of 'EXPR, ...', which commas outside brackets and quotes part. */
GPtrArray *barn_features_split(const char *list);
/* What people call a feature: its text, or NAME for col("NAME"). */
char *barn_feature_label(const char *expression);
/* Appends a text as a literal of the language. */
void barn_append_literal(GString *out, const char *text);
/* Appends "EXPR, ..." with one a line, so that a message about one shows it alone. */
void barn_append_features(GString *out, char *const *features);

/* What a pass reads. A text that was exactly a column's name has become an expression for that column. */
typedef struct {
    char **features; /* ends with NULL */
    char *target, *weight, *where;
} model_recipe;

/* Opens the dataset's first input to see its columns. */
bool barn_recipe_make(model_recipe *recipe, barn_dataset *dataset, const barn_model_options *options,
                      const barn_run_options *run, barn_error *err);
/* Compiles `statement` behind the recipe's condition and weight. */
barn_analysis *barn_recipe_analysis(const model_recipe *recipe, const char *statement, uint64_t seed, barn_error *err);
/* The analysis that fills the summary "model", in groups unless `group` is NULL. */
barn_analysis *barn_recipe_summarize(const model_recipe *recipe, const char *group, uint64_t seed, barn_error *err);
void barn_recipe_clear(model_recipe *recipe);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_recipe, barn_recipe_clear)

#endif
