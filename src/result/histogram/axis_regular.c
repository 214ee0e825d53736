/* axis_regular.c - an axis of equally wide bins over [low, high). */
#include "result/histogram/axis.h"
#include "result/sums/exact.h"
#include <float.h>
#include <math.h>

static bool check(const barn_axis_spec *axis, barn_error *err) {
    if (axis->low < axis->high && isfinite(axis->low) && isfinite(axis->high)) return true;
    return barn_fail(err, BARN_ERROR_USAGE, "a range must be finite and ascend, unlike %g to %g", axis->low,
                     axis->high);
}

/* value * 2^shift. Bits that fall off the end leave a 1 in the last place, which is all that rounding needs of them. */
static barn_int128 shift_sticky(barn_int128 value, int shift) {
    if (shift >= 0) return value * ((barn_int128)1 << shift);
    barn_int128 kept = value >> MIN(-shift, 126);
    return kept | (kept * ((barn_int128)1 << MIN(-shift, 126)) != value);
}

/* (low * (bins - index) + high * index) / bins in integers, rounded once. */
static double edge(const barn_axis_spec *axis, uint32_t index) {
    enum { GUARD_BITS = 40 }; /* with 53 of a double and 32 of an index, two terms fit in 127 */
    if (index == 0) return axis->low;
    if (index >= axis->bins) return axis->high;
    if (!isfinite(axis->low) || !isfinite(axis->high)) return NAN;
    int low_position, high_position;
    barn_int128 low = (barn_int128)barn_double_split(axis->low, &low_position) * (axis->bins - index);
    barn_int128 high = (barn_int128)barn_double_split(axis->high, &high_position) * index;
    int position = MAX(low_position, high_position) - GUARD_BITS;
    barn_int128 sum = shift_sticky(low, low_position - position) + shift_sticky(high, high_position - position);
    if (sum == 0) return 0;

    barn_uint128 magnitude = (barn_uint128)(sum < 0 ? -sum : sum);
    int raised = 0;
    for (; magnitude >> 95 == 0; raised += 32) magnitude <<= 32;
    barn_uint128 quotient = magnitude / axis->bins;
    quotient |= quotient * axis->bins != magnitude;
    double size = ldexp((double)quotient, position - raised - BARN_POSITION_OF_ONE);
    return sum < 0 ? -size : size;
}

static bool same_bins(const barn_axis_spec *a, const barn_axis_spec *b) {
    return a->low == b->low && a->high == b->high;
}

static bool prepare_finder(barn_bin_finder *finder, barn_error *err) {
    const barn_axis_spec *axis = finder->axis;
    if (!isfinite(axis->high - axis->low)) return barn_fail(err, BARN_ERROR_USAGE, "the range must be finite");
    if (!(axis->low < axis->high)) return barn_fail(err, BARN_ERROR_USAGE, "the range must go from low to high");
    if (!barn_finder_edges_ascend(finder))
        return barn_fail(err, BARN_ERROR_USAGE, "the range is too narrow for so many bins");
    double scale = axis->bins / (axis->high - axis->low);
    finder->margin = 8 * DBL_EPSILON * (axis->bins + 2 + scale * fmax(fabs(axis->low), fabs(axis->high)));
    /* Where rounding can move a value by much of a bin, arithmetic says too little, and the edges are searched. */
    finder->scale = finder->margin < 0.25 ? scale : 0;
    return true;
}

static bool to_uhi(const barn_axis_spec *axis, json_object *json, G_GNUC_UNUSED barn_error *err) {
    json_put(json, "lower", barn_json_number(axis->low));
    json_put(json, "upper", barn_json_number(axis->high));
    json_put(json, "bins", json_object_new_int64(axis->bins));
    return true;
}

static bool from_uhi(json_object *json, barn_axis_spec *out, barn_error *err) {
    uint64_t bins;
    return barn_json_count(json, "bins", &bins, err) && barn_json_double(json, "lower", &out->low, err) &&
           barn_json_double(json, "upper", &out->high, err) && barn_axis_set_bins(out, bins, err);
}

static void to_root(G_GNUC_UNUSED const barn_axis_spec *axis, root_axis *out) { out->edges = NULL; }

static bool from_root(const root_axis *stored, G_GNUC_UNUSED barn_axis_spec *out) { return !stored->edges; }

static bool from_request(const barn_axis_request *request, barn_axis_spec *out) {
    if (request->word || request->numbers || !request->has_range) return false;
    out->bins = request->count;
    out->low = request->low;
    out->high = request->high;
    return true;
}

const barn_axis_kind barn_regular_axis = {
    .name = "regular",
    .check = check,
    .edge = edge,
    .same_bins = same_bins,
    .prepare_finder = prepare_finder,
    .to_uhi = to_uhi,
    .from_uhi = from_uhi,
    .to_root = to_root,
    .from_root = from_root,
    .from_request = from_request,
};
