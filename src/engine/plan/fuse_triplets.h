/* fuse_triplets.h - a part of fuse.c. */
#ifndef BARN_ENGINE_PLAN_FUSE_TRIPLETS_H
#define BARN_ENGINE_PLAN_FUSE_TRIPLETS_H

#include "engine/plan/plan.h"

/* Makes an AT_MASS of a loop's triplet into a TRIPLET_MASS. */
void fuse_triplets(graph *g, node *mass);

#endif
