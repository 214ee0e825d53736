/* histogram.h - TH1, TH2, TH3 and their profiles as barn histograms. */
#ifndef BARN_FORMAT_ROOT_HISTOGRAM_H
#define BARN_FORMAT_ROOT_HISTOGRAM_H

#include "format/root/container.h"
#include <barn/histogram.h>

/* 0 for a class that is no histogram. */
size_t root_histogram_axis_count(const char *class_name);
/* A profile gives its means, and their squared errors. */
barn_histogram *root_histogram_read(barn_root_container *container, const barn_root_key *key, barn_error *err);

/* Where ROOT, whose first axis is innermost, keeps barn's cell number `cell`. */
size_t root_histogram_cell(const barn_axis_spec *axes, size_t axis_count, size_t cell);

#endif
