/* design.h - how a model's columns come from numbers and categories. It is JSON, and is saved with the summary:
 *
 *   "factors"  [{"expression", "text": whether its levels are texts, "declared": by C(), "reference": LEVEL}]
 *   "terms"    [{"label", "feature": the place of its number in the summary or -1, "number": that number's label,
 *                "factors": a bit for each}]
 *   "guards"   [{"column": EXPR, "condition": EXPR, "feature": PLACE or -1, "factors": BITS}]
 *   "intercept", "formula", and "unused": the names of the columns that the default features leave out
 *
 * A comparison with a missing value is false, which would put the row among the baseline. So a guard says what must
 * hold of a column for some feature or factor to be known.
 *
 * No column of indicators is ever made. The product of two terms is a sum by the levels of their factors, so a pass
 * fills a table for each such set of factors: a summary whose groups are the combinations of levels that occur. */
#ifndef BARN_STATS_MODEL_DESIGN_H
#define BARN_STATS_MODEL_DESIGN_H

#include "base/json.h"
#include "result/summary/summary.h"
#include <barn/model.h>

enum { MODEL_MAX_FACTORS = 62 };

static inline uint64_t design_factors(const json_object *item) { return (uint64_t)json_integer(item, "factors"); }
static inline bool design_has(uint64_t factors, size_t factor) { return factors >> factor & 1; }

/* Fails unless a design from a file fits a summary of so many features. */
bool barn_design_check(const json_object *design, size_t features, barn_error *err);
/* The sets of factors, as uint64_t, that have a table. */
GArray *barn_design_tables(const json_object *design);
char *barn_design_table_name(uint64_t factors);
/* Whether some term of a table's factors has a number, and so needs products. */
bool barn_design_needs_products(const json_object *design, uint64_t factors);

/* A model's columns. A linear model's target is the last. */
typedef struct {
    barn_summary *summary; /* whose features are the columns' expressions */
    GPtrArray *labels;
    GArray *features; /* size_t: the places of the features that the columns use */
    uint64_t factors; /* those that they use */
} model_columns;

/* Makes Γ of the columns from a result's tables. `target` is a place in `numbers`, or SIZE_MAX. */
bool barn_design_expand(model_columns *columns, const json_object *design, const barn_result *result,
                        const barn_summary *numbers, size_t target, const barn_model_options *options, barn_error *err);
void barn_columns_clear(model_columns *columns);
/* Adds to a model the "levels" of these features and factors, and what it "requires" of a row. */
bool barn_design_describe(json_object *model, const json_object *design, const barn_result *result,
                          const size_t *features, size_t count, uint64_t factors, barn_error *err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_columns, barn_columns_clear)

#endif
