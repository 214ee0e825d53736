/* chosen_variations.h - the variations that barn_analysis_choose_variations leaves. */
#ifndef BARN_LANG_CHOSEN_VARIATIONS_H
#define BARN_LANG_CHOSEN_VARIATIONS_H

#include <barn/result.h>
#include <internal/analysis.h>

bool barn_analysis_wants_variation(const barn_analysis *analysis, const char *name);
/* The first pattern that matches no variation of the result or its samples, or NULL. The caller frees it. */
char *barn_analysis_unmatched_pattern(const barn_analysis *analysis, const barn_result *result);

#endif
