/* overview.c - the short form of barn_analysis_explain. */
#include "engine/plan/overview.h"
#include <internal/analysis.h>

char *barn_analysis_overview(barn_analysis *analysis, barn_source *source, const barn_constant *sample,
                             size_t sample_count, barn_error *err) {
    const barn_source_info *info = barn_source_describe(source);
    barn_plan_options options = {info->table, info->schema, sample, sample_count, .rows = BARN_ROWS_KEPT};
    g_autoptr(barn_plan) plan = barn_plan_compile(analysis, &options, err);
    return plan ? plan_overview(plan) : NULL;
}
