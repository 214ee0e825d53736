/* explain.c - an analysis's plan for a source, as every step or as an overview. */
#include "engine/plan/overview.h"
#include "source/ledger.h"
#include <internal/analysis.h>

static barn_plan *plan_for(barn_analysis *analysis, barn_source *source, const barn_constant *sample,
                           size_t sample_count, barn_error *err) {
    const barn_source_info *info = barn_source_describe(source);
    barn_plan_options options = {info->table,  info->schema,           sample,
                                 sample_count, .rows = BARN_ROWS_KEPT, .skim_cuts = barn_skim_cuts_of(info)};
    return barn_plan_compile(analysis, &options, err);
}

char *barn_analysis_explain(barn_analysis *analysis, barn_source *source, const barn_constant *sample,
                            size_t sample_count, barn_error *err) {
    g_autoptr(barn_plan) plan = plan_for(analysis, source, sample, sample_count, err);
    return plan ? plan_describe(plan) : NULL;
}

char *barn_analysis_overview(barn_analysis *analysis, barn_source *source, const barn_constant *sample,
                             size_t sample_count, barn_error *err) {
    g_autoptr(barn_plan) plan = plan_for(analysis, source, sample, sample_count, err);
    return plan ? plan_overview(plan) : NULL;
}
