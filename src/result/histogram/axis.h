/* axis.h - the kinds of axis. Each is a table of functions in a file of its own, and a line of BARN_AXIS_KINDS.
 *
 * Any code may read an axis's `bins`, `low`, `high` and `label`, and ask barn_axis_spec_edge for its edges. Only its
 * kind looks into `edges` and `details`. Every kind has an underflow cell, then its bins, then an overflow cell. */
#ifndef BARN_RESULT_HISTOGRAM_AXIS_H
#define BARN_RESULT_HISTOGRAM_AXIS_H

#include "base/buffer.h"
#include "base/json.h"
#include "format/root/axis.h"
#include "result/histogram/category.h"
#include "result/histogram/finder.h"
#include <barn/analysis.h>

/* The first kind that takes a request, or an axis of a ROOT file, gets it. So the special ones go first. */
/* clang-format off */
#define BARN_AXIS_KINDS(X) \
    X(category_str) \
    X(category_int) \
    X(variable) \
    X(regular)
/* clang-format on */

/* What hist() was told about one axis. */
typedef struct {
    const char *word;      /* bins="word", or NULL */
    const double *numbers; /* bins=[...], or NULL */
    uint32_t count;        /* of those numbers, or else of the bins that were asked for; 0 with a word */
    bool has_range;
    double low, high;
} barn_axis_request;

/* A function that makes an axis finds its kind set, and leaves its label alone. */
struct barn_axis_kind {
    const char *name; /* its "type" in UHI */

    bool (*check)(const barn_axis_spec *axis, barn_error *err);
    /* Where plots, fits and lookup() take bin `index` to start. The last edge is number `bins`. */
    double (*edge)(const barn_axis_spec *axis, uint32_t index);
    /* Whether two axes of this kind, with equally many bins, merge cell by cell. NULL: where all edges are equal. */
    bool (*same_bins)(const barn_axis_spec *a, const barn_axis_spec *b);
    /* Joins each `group` neighbouring bins; a group of 1 copies. The bins and ends of `out` are set, and the rest gets
     * memory of its own. NULL if there is no rest. */
    bool (*rebin)(const barn_axis_spec *axis, uint32_t group, barn_axis_spec *out, barn_error *err);
    /* Frees what `rebin` or `from_uhi` allocated. NULL if they allocate nothing. */
    void (*clear)(barn_axis_spec *axis);

    /* Gets a finder that searches the edges, and may give it a better way. It refuses an axis that hist() cannot fill:
     * this one comes from a request, and neither it nor its edges are checked. */
    bool (*prepare_finder)(barn_bin_finder *finder, barn_error *err);

    /* Adds the members that follow "type". An axis of numbers then gets the flow flags. */
    bool (*to_uhi)(const barn_axis_spec *axis, json_object *json, barn_error *err);
    bool (*from_uhi)(json_object *json, barn_axis_spec *out, barn_error *err);
    /* Completes a TAxis whose bins, ends and title are set. NULL: it gets all the edges. */
    void (*to_root)(const barn_axis_spec *axis, root_axis *out);
    /* These two return false to leave it to a later kind, as NULL does. `out` borrows from the argument. The first
     * finds the bins and ends of `out` set. */
    bool (*from_root)(const root_axis *stored, barn_axis_spec *out);
    bool (*from_request)(const barn_axis_request *request, barn_axis_spec *out);
};

#define BARN_DECLARE_AXIS_KIND(name) extern const barn_axis_kind barn_##name##_axis;
BARN_AXIS_KINDS(BARN_DECLARE_AXIS_KIND)

/* For the users of axes. */

bool barn_axis_check(const barn_axis_spec *axis, barn_error *err);
bool barn_axis_same_bins(const barn_axis_spec *a, const barn_axis_spec *b);
/* `group` divides the number of bins. The axes that these three make are cleared by the caller, also after a failure.
 */
bool barn_axis_rebin(const barn_axis_spec *axis, uint32_t group, barn_axis_spec *out, barn_error *err);
bool barn_axis_copy(const barn_axis_spec *axis, barn_axis_spec *out, barn_error *err);
bool barn_axis_from_uhi(json_object *json, barn_axis_spec *out, barn_error *err);
void barn_axis_clear(barn_axis_spec *axis);
json_object *barn_axis_to_uhi(const barn_axis_spec *axis, barn_error *err);
/* False if no kind takes the request. The axis borrows from it, is not yet checked, and has no label. */
bool barn_axis_from_request(const barn_axis_request *request, barn_axis_spec *out);
/* The finder borrows the axis, and `edges`, which is room for bins + 1 numbers. */
bool barn_axis_make_finder(const barn_axis_spec *axis, double *edges, barn_bin_finder *finder, barn_error *err);

/* For the kinds. */

/* Sets the number of bins that a file gives, or fails if it is impossible. */
bool barn_axis_set_bins(barn_axis_spec *axis, uint64_t bins, barn_error *err);
/* A member that is a list of numbers, which may be long. These two are in uhi.c. */
bool barn_uhi_put_numbers(json_object *json, const char *key, const double *numbers, size_t count, barn_error *err);
bool barn_uhi_get_numbers(json_object *json, const char *key, barn_buffer *numbers, barn_error *err);

/* A text among what barn tells itself in the "writer_info" of an axis or a histogram; or NULL. */
const char *barn_uhi_own_text(json_object *json, const char *key);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_axis_spec, barn_axis_clear)

/* Axes that own their memory. Those that are not used are zeroed. */
typedef struct {
    barn_axis_spec axes[BARN_MAX_AXES];
} barn_axes;

static inline void barn_axes_clear(barn_axes *all) {
    for (size_t k = 0; k < BARN_MAX_AXES; k++) barn_axis_clear(&all->axes[k]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_axes, barn_axes_clear)

#endif
