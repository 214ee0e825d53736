/* mass_steps.h - the steps that take the masses of sums of four-vectors. */
#ifndef BARN_ENGINE_EXEC_MASS_STEPS_H
#define BARN_ENGINE_EXEC_MASS_STEPS_H

#include "engine/exec/executor.h"

step_function run_at_mass, run_triplet_mass;

#endif
