/* axis.h - a TAxis as plain numbers. */
#ifndef BARN_FORMAT_ROOT_AXIS_H
#define BARN_FORMAT_ROOT_AXIS_H

#include "base/buffer.h"
#include <internal/histogram.h>

typedef struct {
    uint32_t bins;       /* fNbins */
    double low, high;    /* fXmin and fXmax */
    const double *edges; /* fXbins, or NULL */
    const char *title;   /* or NULL */
} root_axis;

/* Each borrows from its arguments. The kinds of axis convert, so these are defined in result/histogram. */
bool barn_axis_to_root(const barn_axis_spec *axis, barn_buffer *room, root_axis *out, barn_error *err);
barn_axis_spec barn_axis_from_root(const root_axis *stored);

/* The labels of a TAxis. */
typedef struct {
    const char **texts; /* one for each bin, or NULL where it has none; or NULL */
    const char *mark; /* fTimeFormat, in which barn notes what kind of categories they are; ROOT keeps it in a merge */
    bool can_extend;
} root_labels;

/* Makes each axis that barn has marked one of categories; with `unmarked_too`, also any other whose entries all have a
 * label. It takes the histogram, even on failure. */
barn_histogram *barn_histogram_take_labels(barn_histogram *histogram, const root_labels *labels, bool unmarked_too,
                                           barn_error *err);
const char *barn_axis_root_mark(const barn_axis_spec *axis);
/* Whether it has categories to which none can be added. */
bool barn_axis_is_listed(const barn_axis_spec *axis);
/* `layers` has those of each point, between two cells of zeros. */
barn_histogram *barn_graph_new(const char *name, barn_storage storage, size_t points, const double *layers,
                               barn_error *err);

#endif
