/* calc.h - new histograms from those of a result, by lines such as `ratio = data["mass"] / simulation["mass"]`. */
#ifndef BARN_INTERNAL_CALC_H
#define BARN_INTERNAL_CALC_H

#include <barn/result.h>
#include <internal/export.h>

/* A result with each histogram that the text assigns to a name which does not start with an underscore. */
BARN_INTERNAL barn_result *barn_result_calculate(const barn_result *result, const char *text, bool with_variations,
                                                 barn_error *err);

#endif
