/* objects.h - a histogram as the ROOT object that suits what it holds. */
#ifndef BARN_FORMAT_ROOT_WRITE_OBJECTS_H
#define BARN_FORMAT_ROOT_WRITE_OBJECTS_H

#include "format/root/write/pen.h"
#include <barn/histogram.h>

/* Appends a TH1D, TH2D, TH3D, a profile, a TEfficiency or a graph, and returns its class; NULL on failure.
 * `labels` are those of bins that are no categories, as in origin.h; or NULL. */
const char *root_put_histogram(root_pen *pen, const char *name, const barn_histogram *histogram, const char *labels,
                               barn_error *err);

#endif
