/* origin.h - the count and the weight sums of a job's events before any cut. */
#ifndef BARN_STORE_ORIGIN_H
#define BARN_STORE_ORIGIN_H

#include "store/plan.h"

typedef struct {
    barn_origin origin;
    bool any_skim;      /* among the inputs */
    bool same_analysis; /* all of them were made by that of the first */
} store_survey;

/* Inputs that are skims count as what they were cut from. `skipped` is a set of URLs. The sums live in `arena`. */
bool store_survey_inputs(const store_plan *plan, GHashTable *skipped, unsigned threads, barn_arena *arena,
                         store_survey *survey, barn_error *err);

#endif
