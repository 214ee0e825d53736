/* histogram.h - the edges of an axis of any kind, for the Python package. */
#ifndef BARN_INTERNAL_HISTOGRAM_H
#define BARN_INTERNAL_HISTOGRAM_H

#include <barn/histogram.h>
#include <internal/export.h>

/* Whether `bins`, `low` and `high` give all the edges. */
BARN_INTERNAL bool barn_axis_is_regular(const barn_axis_spec *axis);
/* Writes bins + 1 numbers. */
BARN_INTERNAL void barn_axis_read_edges(const barn_axis_spec *axis, double *edges);

#endif
