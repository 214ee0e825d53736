/* uhi_cells.h - the cells of a histogram as UHI lays them out.
 *
 * An axis of categories has no underflow there. A profile has the storage "weighted_mean". The layers of an efficiency
 * or a graph are one more axis, the last: failed and passed, or x, y and their errors. */
#ifndef BARN_RESULT_HISTOGRAM_UHI_CELLS_H
#define BARN_RESULT_HISTOGRAM_UHI_CELLS_H

#include "result/histogram/axis.h"
#include "result/state.h"

typedef struct {
    const char *type;
    const char *const *keys; /* of its arrays */
    size_t key_count;
    const char *layer_axis; /* its JSON, or NULL */
    size_t extents[BARN_MAX_AXES + 1], levels;
    size_t size; /* of each array */
} barn_uhi_layout;

barn_uhi_layout barn_uhi_layout_of(barn_storage storage, const barn_axis_spec *axes, size_t axis_count);
/* The arrays, end to end; free them with g_free. `is_exact` tells whether they give back the exact sums. */
double *barn_uhi_show(const barn_histogram *histogram, bool *is_exact, barn_error *err);
/* The other way: the sums of all layers, and then their squares. */
double *barn_uhi_recover(const barn_histogram *histogram, const double *shown, barn_error *err);

#endif
