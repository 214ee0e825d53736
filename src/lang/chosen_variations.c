/* chosen_variations.c - see chosen_variations.h. */
#include "lang/chosen_variations.h"
#include "lang/analysis.h"

static int compare_patterns(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/* They are kept sorted and bare, since they are part of what a run is made from. "none" becomes no pattern. */
void barn_analysis_choose_variations(barn_analysis *analysis, const char *patterns) {
    g_auto(GStrv) given = g_strsplit(patterns, ",", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (char **pattern = given; *pattern; pattern++)
        if (*g_strstrip(*pattern) && !g_str_equal(*pattern, "none")) g_ptr_array_add(kept, *pattern);
    g_ptr_array_sort(kept, compare_patterns);
    g_ptr_array_add(kept, NULL);
    g_autofree char *joined = g_strjoinv(",", (char **)kept->pdata);
    analysis->variations = g_str_equal(joined, "*") ? NULL : barn_arena_printf(&analysis->arena, "%s", joined);
}

bool barn_analysis_wants_variation(const barn_analysis *analysis, const char *name) {
    if (!analysis->variations) return true;
    g_auto(GStrv) patterns = g_strsplit(analysis->variations, ",", -1);
    for (char **pattern = patterns; *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, name)) return true;
    return false;
}

static bool has_match(const barn_result *result, const char *pattern) {
    const char *name;
    for (size_t i = 0; (name = barn_result_variation_at(result, i)); i++)
        if (g_pattern_match_simple(pattern, name)) return true;
    const barn_result *sample;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, NULL)); i++)
        if (has_match(sample, pattern)) return true;
    return false;
}

char *barn_analysis_unmatched_pattern(const barn_analysis *analysis, const barn_result *result) {
    g_auto(GStrv) patterns = g_strsplit(analysis->variations ? analysis->variations : "", ",", -1);
    for (char **pattern = patterns; *pattern; pattern++)
        if (!has_match(result, *pattern)) return g_strdup(*pattern);
    return NULL;
}
