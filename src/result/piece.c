/* piece.c - see piece.h. A piece is a row of terminated texts:
 *
 *   JSON                                                  a result with that output alone
 *   VARIATION, and LARGEST and SUMS for each kind of sum   for each variation that the JSON leaves out
 *
 * It leaves out the histograms that have the nominal one's bins, since an analysis has thousands, and JSON is slow. */
#include "result/piece.h"
#include "result/state.h"
#include "result/summary/summary.h"

_Static_assert(sizeof(struct barn_histogram) == 32 + sizeof(barn_cells),
               "a histogram that holds more than its cells must go into a piece as JSON: see is_just_cells");

static const barn_output_kind kinds[] = {
    [BARN_PIECE_CUT] = BARN_CUTS, [BARN_PIECE_HISTOGRAM] = BARN_HISTOGRAMS, [BARN_PIECE_SUMMARY] = BARN_SUMMARIES};
static const GDestroyNotify freers[] = {[BARN_CUTS] = g_free,
                                        [BARN_HISTOGRAMS] = (GDestroyNotify)barn_histogram_free,
                                        [BARN_SUMMARIES] = (GDestroyNotify)barn_summary_free};

typedef struct {
    uint64_t events;
    uint64_t has_generated;
    barn_exact generated;
} totals;

void barn_result_pack_totals(const barn_result *result, GString *out) {
    totals packed = {result->events, result->has_generated, result->generated};
    g_string_append_len(out, (const char *)&packed, sizeof packed);
}

void barn_result_unpack_totals(barn_result *result, const void *bytes) {
    totals packed;
    memcpy(&packed, bytes, sizeof packed);
    result->events += packed.events;
    if (packed.has_generated) barn_result_add_generated(result, &packed.generated);
}

static bool is_just_cells(const barn_histogram *varied, const barn_histogram *nominal) {
    bool same = barn_histogram_has_bins(varied, nominal->axes, nominal->axis_count);
    for (size_t i = 0; same && i < varied->axis_count; i++)
        same = g_strcmp0(varied->axes[i].label, nominal->axes[i].label) == 0;
    return same;
}

static bool pack_cells(const char *variation, const barn_cells *cells, GString *out, barn_error *err) {
    g_autofree double *rounded = barn_histogram_arrays_new(cells->count, err);
    if (!rounded) return false;
    g_string_append_len(out, variation, (gssize)strlen(variation) + 1);
    for (int kind = 0; kind < BARN_SUM_KINDS; kind++) {
        barn_cells_round(cells, kind, rounded);
        double largest = barn_largest_magnitude(cells->count, rounded);
        g_string_append_len(out, (const char *)&largest, sizeof largest);
        for (size_t i = 0; i < cells->count; i++) {
            if (i > 0) g_string_append_c(out, ' ');
            barn_cell_print(cells, i, kind, out);
        }
        g_string_append_c(out, 0);
    }
    return true;
}

static const char *take_text(const char **next) {
    const char *text = *next;
    *next += strlen(text) + 1;
    return text;
}

static bool unpack_cells(const char **next, barn_cells *cells, barn_error *err) {
    const char *sums[BARN_SUM_KINDS];
    double largest[BARN_SUM_KINDS];
    for (int kind = 0; kind < BARN_SUM_KINDS; kind++) {
        memcpy(&largest[kind], *next, sizeof *largest);
        *next += sizeof *largest;
        sums[kind] = take_text(next);
    }
    return barn_cells_add_text(cells, sums, largest, err);
}

/* Puts an output in a variation's list, and returns the one that was there. */
static void *swap(barn_result *result, const char *variation, barn_output_kind kind, const char *name, void *item) {
    if (item && kind == BARN_HISTOGRAMS) ((barn_histogram *)item)->owner = result;
    return barn_named_put(&barn_result_book_outputs(result, variation, NULL)->lists[kind], name, item);
}

static void move(barn_result *into, barn_result *from, const char *variation, barn_output_kind kind, const char *name) {
    void *item = swap(from, variation, kind, name, NULL);
    void *old = item ? swap(into, variation, kind, name, item) : NULL;
    if (old) freers[kind](old);
}

static void move_all(barn_result *into, barn_result *from, barn_output_kind kind, const char *name) {
    move(into, from, NULL, kind, name);
    BARN_EACH_NAMED(variation, from->variations) move(into, from, variation->name, kind, name);
}

bool barn_result_pack_piece(barn_result *result, barn_piece_kind which, const char *name, GString *out,
                            barn_error *err) {
    /* The outputs are lent to a result that has no scale, and go back before this returns. */
    barn_output_kind kind = kinds[which];
    g_autoptr(barn_result) alone = barn_result_new();
    g_autoptr(GString) cells = g_string_new(NULL);
    const void *nominal = barn_named_find(&result->nominal.lists[kind], name);
    bool ok = true;
    move(alone, result, NULL, kind, name);
    BARN_EACH_NAMED(variation, result->variations) {
        const void *own = barn_named_find(&((barn_outputs *)variation->item)->lists[kind], name);
        if (own && kind == BARN_HISTOGRAMS && is_just_cells(own, nominal))
            ok = ok && pack_cells(variation->name, &((const barn_histogram *)own)->cells, cells, err);
        else if (own)
            move(alone, result, variation->name, kind, name);
    }
    g_autofree char *json = ok ? barn_result_to_json(alone, err) : NULL;
    move_all(result, alone, kind, name);
    if (!json) return false;
    g_string_append_len(out, json, (gssize)strlen(json) + 1);
    g_string_append_len(out, cells->str, (gssize)cells->len);
    return true;
}

bool barn_result_unpack_piece(barn_result *result, barn_piece_kind which, const char *name, const barn_buffer *piece,
                              barn_error *err) {
    barn_output_kind kind = kinds[which];
    const char *next = piece->data, *end = next + piece->size, *json = take_text(&next);
    g_autoptr(barn_result) alone = barn_result_from_json(json, strlen(json), err);
    if (!alone) return false;
    const barn_histogram *nominal = barn_named_find(&alone->nominal.lists[BARN_HISTOGRAMS], name);
    while (next < end) {
        barn_histogram *varied =
            barn_result_book_histogram(alone, take_text(&next), name, nominal->axes, nominal->axis_count, err);
        if (!varied || !unpack_cells(&next, &varied->cells, err)) return false;
    }
    move_all(result, alone, kind, name);
    return true;
}
