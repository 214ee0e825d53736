/* piece.c - see piece.h. A piece is the archive of a result that has that output alone. */
#include "result/piece.h"
#include "result/archive.h"
#include "result/state.h"
#include "result/summary/summary.h"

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

bool barn_result_pack_totals(const barn_result *result, barn_buffer *out, barn_error *err) {
    totals packed = {result->events, result->has_generated, result->generated};
    return barn_buffer_append(out, &packed, sizeof packed, err);
}

void barn_result_unpack_totals(barn_result *result, const void *bytes) {
    totals packed;
    memcpy(&packed, bytes, sizeof packed);
    result->events += packed.events;
    if (packed.has_generated) barn_result_add_generated(result, &packed.generated);
}

/* Puts an output in a variation's list, and returns the one that was there. */
static void *swap(barn_result *result, const char *variation, barn_output_kind kind, const char *name, void *item) {
    barn_outputs *outputs = barn_result_book_outputs(result, variation, NULL);
    if (item && kind == BARN_HISTOGRAMS) barn_result_adopt(result, variation, item);
    return barn_named_put(&outputs->lists[kind], name, item);
}

static void move(barn_result *into, barn_result *from, const char *variation, barn_output_kind kind, const char *name) {
    if (!barn_named_find(&barn_result_outputs(from, variation)->lists[kind], name)) return;
    void *old = swap(into, variation, kind, name, swap(from, variation, kind, name, NULL));
    if (old) freers[kind](old);
}

static void move_all(barn_result *into, barn_result *from, barn_output_kind kind, const char *name) {
    move(into, from, NULL, kind, name);
    BARN_EACH_NAMED(variation, from->variations) move(into, from, variation->name, kind, name);
}

/* The output is lent to a result that has nothing else, and no scale. */
bool barn_result_pack_piece(barn_result *result, barn_piece_kind kind, const char *name, barn_buffer *out,
                            barn_error *err) {
    g_autoptr(barn_result) alone = barn_result_new();
    move_all(alone, result, kinds[kind], name);
    bool ok = barn_result_pack(alone, out, err);
    move_all(result, alone, kinds[kind], name);
    return ok;
}

bool barn_result_unpack_piece(barn_result *result, barn_piece_kind kind, const char *name, const barn_buffer *piece,
                              barn_error *err) {
    g_autoptr(barn_result) alone = barn_result_unpack(piece->data, piece->size, err);
    if (alone) move_all(result, alone, kinds[kind], name);
    return alone != NULL;
}
