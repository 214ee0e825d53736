/* rule.h - a model as functions that an analysis calls with the features of an event. */
#ifndef BARN_STATS_MODEL_RULE_H
#define BARN_STATS_MODEL_RULE_H

#include "base/base.h"
#include <barn/analysis.h>

/* Each term k (a component, a class or a cluster) has an offset, and a centre and a factor for each feature. */
typedef struct {
    size_t terms, count;
    double *offsets, *centres, *factors;
    barn_type *parameters;
} model_rule;

/* Offsets and centres start at 0, and factors at 1. */
model_rule *barn_rule_new(size_t terms, size_t count);
void barn_rule_release(model_rule *rule);

/* Hands these functions in to an analysis, which keeps a reference to the rule:
 *   project(k, x...)    offset + Σ factor (x - centre)
 *   nearest(x...)       the k of the least cost, which is offset + Σ factor (x - centre)²; -1 if none is finite
 *   certainty(x...)     the share of that k in Σ exp(-cost)
 *   chance(k, x...)     the share of the given k
 *   leverage(x...)      the sum of the squares of project(k, x...) for all k but 0 */
void barn_rule_offer(model_rule *rule, barn_analysis *analysis);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(model_rule, barn_rule_release)

#endif
