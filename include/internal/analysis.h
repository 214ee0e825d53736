/* analysis.h - analyses that travel between processes, and the one behind barn_draw. */
#ifndef BARN_INTERNAL_ANALYSIS_H
#define BARN_INTERNAL_ANALYSIS_H

#include <barn/analysis.h>
#include <internal/export.h>

/* An analysis that fills the histogram "draw". `where` (or NULL) selects events, or single values if it is a list.
 * With no axes in `binning` it keeps the values instead, as one column of doubles an axis. */
BARN_INTERNAL barn_analysis *barn_analysis_draw(const char *expression, const char *where, const barn_binning *binning,
                                                barn_error *err);

/* Leaves out the variations that match none of the patterns, which are separated by commas. "none" leaves out all.
 * It is for barn_run alone: rows would not tell what they lack. */
BARN_INTERNAL void barn_analysis_choose_variations(barn_analysis *analysis, const char *patterns);

/* What barn_analysis_explain gives, on a few screens: the steps are added up by their line in the text. */
BARN_INTERNAL char *barn_analysis_overview(barn_analysis *analysis, barn_source *source, const barn_constant *sample,
                                           size_t sample_count, barn_error *err);

/* The statements or expressions as they were given. */
BARN_INTERNAL const char *barn_analysis_text(const barn_analysis *analysis);

/* False if neither the statements nor their imports name keep(). It needs no input. */
BARN_INTERNAL bool barn_analysis_may_keep(const barn_analysis *analysis);

/* A bundle is one JSON text that holds the analysis and the files that it has opened (before any run, those that its
 * strings name), but no function handed in. Unpacked, it opens no other file. The caller frees it with barn_free. */
BARN_INTERNAL char *barn_analysis_pack(barn_analysis *analysis, barn_error *err);
BARN_INTERNAL barn_analysis *barn_analysis_unpack(const char *bundle, barn_error *err);
/* The SHA-256 of the bundle and the functions' code, in hexadecimal. The caller frees it with barn_free. */
BARN_INTERNAL char *barn_analysis_hash(barn_analysis *analysis, barn_error *err);

/* For a function that only calls into an interpreter: what stands for the code behind it. */
BARN_INTERNAL void barn_analysis_describe_function(barn_analysis *analysis, const char *name, const char *digest);

/* For a function of floats that gives several for a row: it writes the first for all rows, then the second, and so on.
 */
BARN_INTERNAL void barn_analysis_set_results(barn_analysis *analysis, const char *name, size_t results);

/* For a name that means something to the host, which the language cannot take: what to say if it is no column. */
BARN_INTERNAL void barn_analysis_note_foreign(barn_analysis *analysis, const char *name, const char *complaint);

#endif
