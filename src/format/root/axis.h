/* axis.h - a TAxis as plain numbers. */
#ifndef BARN_FORMAT_ROOT_AXIS_H
#define BARN_FORMAT_ROOT_AXIS_H

#include "base/buffer.h"
#include <barn/histogram.h>

typedef struct {
    uint32_t bins;       /* fNbins */
    double low, high;    /* fXmin and fXmax */
    const double *edges; /* fXbins, or NULL */
    const char *title;   /* or NULL */
} root_axis;

/* Each borrows from its arguments. The kinds of axis convert, so these are defined in result/histogram. */
bool barn_axis_to_root(const barn_axis_spec *axis, barn_buffer *room, root_axis *out, barn_error *err);
barn_axis_spec barn_axis_from_root(const root_axis *stored);

#endif
