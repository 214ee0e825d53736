/* fuzz_language.c - compiles any text, or unpacks it as a bundle, and runs it over the events of a fixture. */
#include "dataset/dataset.h"
#include "lang/analysis.h"
#include "result/fill.h"

static bool is_early(G_GNUC_UNUSED void *context, const barn_progress *progress) { return progress->seconds < 0.3; }

static void run(barn_analysis *analysis) {
    g_autoptr(barn_dataset) dataset = barn_dataset_new(NULL, NULL);
    g_assert(barn_dataset_add(dataset, BARN_FIXTURES "/language-events.root", NULL));
    barn_run_options options = {.threads = 1, .on_progress = is_early};
    barn_scan *scan = barn_scan_open(analysis, dataset, &(barn_scan_options){0}, &options, NULL);
    barn_scan_rows rows;
    while (scan && barn_scan_next(scan, &rows, NULL) && rows.batch) continue;
    barn_scan_close(scan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(barn_analysis) analysis = *text == '{'   ? barn_analysis_unpack(text, NULL)
                                        : *text == ',' ? barn_analysis_select(text + 1, NULL)
                                                       : barn_analysis_new(text, "fuzz.barn", BARN_FIXTURES, NULL);
    /* extern() would call whatever function of the system the text came to name. */
    if (analysis && !analysis->loads_files) run(analysis);
    return 0;
}
