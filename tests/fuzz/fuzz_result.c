/* fuzz_result.c - a saved result is refused, or else it merges, draws, and reads back to the same text. */
#include "result/archive.h"
#include "result/fill.h"
#include <barn/plot.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    barn_error err;
    g_autoptr(barn_result) result = barn_result_unpack(data, size, &err);
    g_autofree char *text = result ? barn_result_to_json(result, &err) : NULL;
    if (!text) return 0;
    g_autoptr(barn_result) read = barn_result_from_json(text, strlen(text), &err);
    if (!read) g_error("a result does not read back: %s", err.message);
    g_autofree char *again = barn_result_to_json(read, &err);
    g_assert_cmpstr(again, ==, text);

    g_auto(barn_buffer) packed = {0};
    g_autoptr(barn_result) unpacked =
        barn_result_pack(result, &packed, &err) ? barn_result_unpack(packed.data, packed.size, &err) : NULL;
    if (!unpacked) g_error("a result does not unpack: %s", err.message);

    if (!barn_result_merge(read, result, &err)) g_error("a result does not merge with itself: %s", err.message);
    g_autoptr(barn_result) total = barn_result_total(read, BARN_ALL_SAMPLES, &err);
    const barn_histogram *histogram;
    for (size_t i = 0; total && (histogram = barn_result_histogram_at(total, NULL, i)); i++)
        barn_free(barn_plot_text(histogram, &(barn_plot_options){.log = size % 2}, &err));
    return 0;
}
