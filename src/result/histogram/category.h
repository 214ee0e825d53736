/* category.h - axes whose bins are named by strings or by integers. Whatever has no bin goes to the overflow. */
#ifndef BARN_RESULT_HISTOGRAM_CATEGORY_H
#define BARN_RESULT_HISTOGRAM_CATEGORY_H

#include "base/base.h"
#include <barn/analysis.h>
#include <internal/histogram.h>

/* What becomes of a label that an axis lacks, in a fill or a merge. */
typedef enum {
    BARN_LISTED,   /* the bins are fixed */
    BARN_SORTED,   /* it gets a bin in its sorted place */
    BARN_APPENDED, /* it gets a bin at the end, as in ROOT */
} barn_growth;

/* An integer has an empty text, and a text has the number 0. */
typedef struct {
    int64_t number;
    barn_text text;
} barn_category;

/* Gives an axis a copy of the labels, and leaves its own label alone. The caller clears it, also after a failure. */
bool barn_categories_make(bool of_integers, barn_growth growth, const barn_category *labels, size_t count,
                          barn_axis_spec *out, barn_error *err);
/* The axis's `details` are so many bytes, with no pointers. */
size_t barn_categories_size(const barn_axis_spec *axis);
/* BARN_LISTED for an axis of numbers. */
barn_growth barn_axis_growth(const barn_axis_spec *axis);
static inline bool barn_axis_grows_by_text(const barn_axis_spec *axis) {
    return barn_axis_growth(axis) != BARN_LISTED && !barn_axis_has_integer_labels(axis);
}
barn_category barn_category_at(const barn_axis_spec *axis, uint32_t index);
/* The label's bin, from 1; or the overflow. */
uint32_t barn_category_find(const barn_axis_spec *axis, barn_category label);
void barn_categories_sort(barn_category *labels, size_t count);
/* A growing axis with further labels, which it lacks but which may repeat. They may be reordered. */
bool barn_categories_extend(const barn_axis_spec *axis, barn_category *labels, size_t count, barn_axis_spec *out,
                            barn_error *err);
/* The axis of a graph: 0 to count - 1. */
bool barn_categories_count_up(size_t count, barn_axis_spec *out, barn_error *err);

#endif
