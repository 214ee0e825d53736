/* histogram.h - the kinds of axis and of content, and the work on histograms that the command and Python share. */
#ifndef BARN_INTERNAL_HISTOGRAM_H
#define BARN_INTERNAL_HISTOGRAM_H

#include <barn/histogram.h>
#include <internal/export.h>

/* Whether `bins`, `low` and `high` give all the edges. */
BARN_INTERNAL bool barn_axis_is_regular(const barn_axis_spec *axis);
/* Writes bins + 1 numbers. */
BARN_INTERNAL void barn_axis_read_edges(const barn_axis_spec *axis, double *edges);

/* An axis of categories has equally wide bins, perhaps none, and an empty underflow. */
BARN_INTERNAL bool barn_axis_is_category(const barn_axis_spec *axis);
BARN_INTERNAL bool barn_axis_has_integer_labels(const barn_axis_spec *axis);
/* The label of a bin, counted from 0; NULL on an axis of numbers. */
BARN_INTERNAL const char *barn_axis_bin_label(const barn_axis_spec *axis, uint32_t index);

/* What the cells hold. barn_histogram_read gives the number that one would draw, and its squared error. */
typedef enum {
    BARN_SUMS,
    BARN_RATIOS, /* numbers with errors, which do not add when bins or files are joined */
    BARN_EFFICIENCY,
    BARN_PROFILE, /* with the error of the mean; the next three have those of ROOT's options "s", "i" and "g" */
    BARN_PROFILE_S,
    BARN_PROFILE_I,
    BARN_PROFILE_G,
    BARN_GRAPH, /* a bin for each point */
    BARN_GRAPH_ERRORS,
    BARN_GRAPH_ASYMMETRIC,
    BARN_STORAGES
} barn_storage;

BARN_INTERNAL barn_storage barn_histogram_storage(const barn_histogram *histogram);
BARN_INTERNAL bool barn_storage_is_profile(barn_storage storage);
BARN_INTERNAL bool barn_storage_is_graph(barn_storage storage);
/* Such as "efficiency". */
BARN_INTERNAL const char *barn_storage_name(barn_storage storage);

/* Each cell's bounds at one standard deviation; NaN where a mean or an efficiency has no entries. */
BARN_INTERNAL void barn_histogram_read_intervals(const barn_histogram *histogram, double *low, double *high);
/* A graph's x and its bounds, one number for each point. */
BARN_INTERNAL void barn_histogram_read_x(const barn_histogram *graph, double *x, double *low, double *high);

/* A cell is made of layers, each with a sum and a sum of squares. In arrays, the layers are innermost. */
enum { BARN_LAYER_FAILED, BARN_LAYER_PASSED };
enum { BARN_LAYER_W, BARN_LAYER_WY, BARN_LAYER_WYY };
enum { BARN_LAYER_X, BARN_LAYER_Y, BARN_LAYER_X_BELOW, BARN_LAYER_X_ABOVE, BARN_LAYER_Y_BELOW, BARN_LAYER_Y_ABOVE };
BARN_INTERNAL size_t barn_storage_layers(barn_storage storage);
/* Either array may be NULL. */
BARN_INTERNAL void barn_histogram_read_layers(const barn_histogram *histogram, double *sums, double *squares);
/* As barn_histogram_new. */
BARN_INTERNAL barn_histogram *barn_histogram_from_layers(const char *name, barn_storage storage,
                                                         const barn_axis_spec *axes, size_t axis_count,
                                                         const double *sums, const double *squares, barn_error *err);

/* Each of these makes a new histogram. */

BARN_INTERNAL barn_histogram *barn_histogram_renamed(const barn_histogram *histogram, const char *name,
                                                     barn_error *err);
/* The new edges must be among the old ones. What lies outside them goes to the flow bins. */
BARN_INTERNAL barn_histogram *barn_histogram_rebin_to(const barn_histogram *histogram, size_t axis, const double *edges,
                                                      size_t count, barn_error *err);
/* The bins between two edges, either of which may be infinite. The rest goes to the flow bins. */
BARN_INTERNAL barn_histogram *barn_histogram_slice(const barn_histogram *histogram, size_t axis, double low,
                                                   double high, barn_error *err);
/* One category, without its axis. */
BARN_INTERNAL barn_histogram *barn_histogram_pick(const barn_histogram *histogram, size_t axis, const char *label,
                                                  barn_error *err);
/* Moves the flow bins of each axis of numbers into its first and last bins. */
BARN_INTERNAL barn_histogram *barn_histogram_fold(const barn_histogram *histogram, barn_error *err);
/* These two take the errors to be independent. A ratio is 0 where `b` is. */
BARN_INTERNAL barn_histogram *barn_histogram_divide(const barn_histogram *a, const barn_histogram *b, barn_error *err);
BARN_INTERNAL barn_histogram *barn_histogram_multiply(const barn_histogram *a, const barn_histogram *b,
                                                      barn_error *err);
/* The entries of `passed` must be among those of `all`. */
BARN_INTERNAL barn_histogram *barn_histogram_efficiency(const barn_histogram *passed, const barn_histogram *all,
                                                        barn_error *err);

#endif
