/* histogram.h - TH1, TH2, TH3, their profiles, TEfficiency and TGraph as barn histograms. */
#ifndef BARN_FORMAT_ROOT_HISTOGRAM_H
#define BARN_FORMAT_ROOT_HISTOGRAM_H

#include "format/root/container.h"
#include <barn/histogram.h>

/* 0 for a class that is not derived from TH1. */
size_t root_histogram_axis_count(const char *class_name);
/* Whether it is such a class, or TEfficiency. */
bool root_is_histogram(const char *class_name);
bool root_is_graph(const char *class_name);
/* Both read any of these. In the second, the labelled axes of other programs become categories, as barn's own do. */
barn_histogram *root_histogram_read(barn_root_container *container, const barn_root_key *key, barn_error *err);
barn_histogram *root_histogram_read_labelled(barn_root_container *container, const barn_root_key *key, barn_error *err);

/* Where ROOT, whose first axis is innermost, keeps barn's cell number `cell`. */
size_t root_histogram_cell(const barn_axis_spec *axes, size_t axis_count, size_t cell);

#endif
