/* overview.h - a plan as text for people. The caller frees it. */
#ifndef BARN_ENGINE_PLAN_OVERVIEW_H
#define BARN_ENGINE_PLAN_OVERVIEW_H

#include "engine/plan/plan.h"

/* A few screens, however large the plan is: its columns and outputs, and the lines that cost most. */
char *plan_overview(const barn_plan *plan);

#endif
