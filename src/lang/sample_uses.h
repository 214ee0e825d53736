/* sample_uses.h - what the texts of an analysis can learn about a sample. Samples that agree in that share a plan. */
#ifndef BARN_LANG_SAMPLE_USES_H
#define BARN_LANG_SAMPLE_USES_H

#include "lang/parse/syntax.h"
#include <barn/analysis.h>

/* The constant of a simulated sample that holds its normalisation, for event_weight(): see run/scales.h. */
#define BARN_SCALE_CONSTANT "@scale"

void analysis_note_sample_uses(barn_analysis *a, const syntax *s);
/* Appends bytes that are equal for two samples only if their constants lead to the same plan, and are read alike. */
void barn_analysis_describe_sample(const barn_analysis *a, const barn_constant *sample, size_t count, GString *out);
/* Whether any text that has been parsed so far can tell samples apart, as event_weight() does too. */
bool barn_analysis_uses_sample(const barn_analysis *a);
/* Whether any of them calls event_weight(). */
bool barn_analysis_uses_scale(const barn_analysis *a);

#endif
