/* features.h - a model's features as texts of the analysis language. Whoever gets a text or a list frees it. */
#ifndef BARN_STATS_MODEL_FEATURES_H
#define BARN_STATS_MODEL_FEATURES_H

#include "base/json.h"
#include <barn/model.h>

/* The items of 'EXPR, ...', which commas outside brackets and quotes part. */
GPtrArray *barn_features_split(const char *list);
/* What people call a feature: its text, or NAME for col("NAME"). */
char *barn_feature_label(const char *expression);
char *barn_column_expression(const char *name);
/* A feature's label without its blanks, by which two spellings are compared. */
char *barn_feature_squeeze(const char *expression);
bool barn_same_expression(const char *a, const char *b);
/* Takes "C(x)", "C(x, LEVEL)" and "C(x, Treatment(LEVEL))" apart. Any other text is its own expression. */
char *barn_feature_unwrap(const char *text, bool *declared, char **reference);
/* Appends a class as a literal of the language. False if it is neither a text nor a finite number. */
bool barn_append_class(GString *out, json_object *name);
/* Appends a text as a literal of the language. */
void barn_append_literal(GString *out, const char *text);
/* Appends "EXPR, ..." with one a line, so that a message about one shows it alone. */
void barn_append_features(GString *out, char *const *features);

/* What a pass reads. A text that was exactly a column's name has become an expression for that column. */
typedef struct {
    char **features; /* the numbers, ending with NULL; a linear model's target is the last */
    char *target, *weight, *where;
    json_object *design; /* see design.h; NULL in a summary that has none */
} model_recipe;

/* Opens the dataset's first input to see its columns. A recipe that has its features only gets a design for them. */
bool barn_recipe_make(model_recipe *recipe, barn_dataset *dataset, const barn_model_options *options,
                      const barn_run_options *run, barn_error *err);
/* Compiles `statement` behind the recipe's condition and weight. */
barn_analysis *barn_recipe_analysis(const model_recipe *recipe, const char *statement, uint64_t seed, barn_error *err);
/* The variable that says whether a row has all that its guards and factors need. */
#define MODEL_KNOWN "model_row_is_known"
/* Appends the line that assigns it. */
void barn_recipe_append_known(GString *out, const model_recipe *recipe);
/* Appends what fills the summary "model" and the design's tables, after that line. */
void barn_recipe_append_summaries(GString *out, const model_recipe *recipe, const char *group);
/* The analysis that fills the summary "model", in groups unless `group` is NULL. */
barn_analysis *barn_recipe_summarize(const model_recipe *recipe, const char *group, uint64_t seed, barn_error *err);
/* Runs such an analysis. If there are too many groups, the message names the factors. */
barn_result *barn_recipe_run(const model_recipe *recipe, barn_analysis *analysis, barn_dataset *dataset,
                             const barn_run_options *run, barn_error *err);
void barn_recipe_clear(model_recipe *recipe);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_recipe, barn_recipe_clear)

#endif
