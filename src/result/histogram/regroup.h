/* regroup.h - moves the cells of a histogram to other bins, exactly; and matches bins by their labels. */
#ifndef BARN_RESULT_HISTOGRAM_REGROUP_H
#define BARN_RESULT_HISTOGRAM_REGROUP_H

#include "result/histogram/axis.h"
#include "result/state.h"

#define BARN_DROPPED UINT32_MAX

/* Where the bins of each axis of a histogram go. Zeroed, every axis is summed over. */
typedef struct {
    size_t strides[BARN_MAX_AXES]; /* in cells of the target; 0 for an axis that it lacks */
    uint32_t *bins[BARN_MAX_AXES]; /* the new bin of each old one, flow included, or BARN_DROPPED; NULL: the same */
} barn_bin_map;

void barn_bin_map_clear(barn_bin_map *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_bin_map, barn_bin_map_clear)
/* Makes room for the bins of axis `k`. */
uint32_t *barn_bin_map_open(barn_bin_map *map, size_t k, const barn_axis_spec *old, barn_error *err);
/* Gives each axis the stride of the target's axis of that number. */
void barn_bin_map_keep_axes(barn_bin_map *map, const barn_histogram *into);
/* Adds the unscaled sums of `from`. */
bool barn_histogram_add_mapped(barn_histogram *into, const barn_histogram *from, const barn_bin_map *map,
                               barn_error *err);

/* Gives the growing axes of a histogram the labels that these axes have too. */
bool barn_histogram_widen(barn_histogram *histogram, const barn_axis_spec *axes, barn_error *err);

#endif
