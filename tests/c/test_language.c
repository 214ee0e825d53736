/* test_language.c - the cases of tests/language in one process, where the sanitizers see them; and bundles.
 * What the cases must give is checked there, against CPython. The events are those of tests/language/conftest.py. */
#include "dataset/dataset.h"
#include "format/csv/write.h"
#include "format/format.h"
#include "lang/analysis.h"
#include "result/fill.h"

#define CASES BARN_FIXTURES "/../language/cases"
#define BESIDE BARN_FIXTURES "/../language/beside"

static barn_dataset *three_files(void) {
    barn_dataset *dataset = barn_dataset_new(NULL, NULL);
    for (int i = 0; i < 3; i++) {
        g_autoptr(barn_file) file = barn_file_open(BARN_FIXTURES "/language-events.root", NULL, NULL);
        g_autoptr(barn_source) source = barn_source_open(file, NULL, NULL);
        barn_dataset_add_source(dataset, source);
    }
    return dataset;
}

/* The kept rows and the result as text, or NULL on an error. */
static char *outcome(barn_analysis *analysis, unsigned threads) {
    g_autoptr(barn_dataset) dataset = three_files();
    g_autoptr(GString) text = g_string_new(NULL);
    barn_run_options options = {.threads = threads};
    barn_scan *scan = analysis ? barn_scan_open(analysis, dataset, &(barn_scan_options){0}, &options, NULL) : NULL;
    barn_scan_rows rows;
    bool good = scan;
    while (good && (good = barn_scan_next(scan, &rows, NULL)) && rows.batch) {
        g_autoptr(GString) lines = barn_csv_rows(rows.batch);
        g_string_append_len(text, lines->str, (gssize)lines->len);
    }
    g_autoptr(barn_result) result = good ? barn_scan_finish(scan, NULL) : NULL;
    barn_scan_close(scan);
    g_autofree char *json = result ? barn_result_to_json(result, NULL) : NULL;
    return json ? g_strconcat(text->str, json, NULL) : NULL;
}

static void check_case(const char *text) {
    g_test_message("%.*s", (int)strcspn(text, "\n"), text);
    g_autoptr(barn_analysis) analysis = barn_analysis_new(strchr(text, '\n'), "case.barn", BESIDE, NULL);
    g_autofree char *alone = outcome(analysis, 1);
    g_assert_cmpint(!alone, ==, strstr(text, "# error: ") != NULL);
    if (!alone) return;
    g_autofree char *bundle = barn_analysis_pack(analysis, NULL);
    g_autoptr(barn_analysis) travelled = barn_analysis_unpack(bundle, NULL);
    g_autofree char *threaded = outcome(travelled, 3), *again = barn_analysis_pack(travelled, NULL);
    g_assert_cmpstr(threaded, ==, alone);
    g_assert_cmpstr(again, ==, bundle);
}

static void test_cases(void) {
    g_autoptr(GDir) directory = g_dir_open(CASES, 0, NULL);
    int count = 0;
    for (const char *name; (name = g_dir_read_name(directory));) {
        if (strcmp(name, "outside.barn") == 0) continue; /* needs a file that the Python test writes */
        g_autofree char *path = g_build_filename(CASES, name, NULL), *text = NULL;
        g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
        g_auto(GStrv) cases = g_strsplit(text, "# --- ", -1);
        for (char **each = cases + 1; *each; each++, count++) check_case(*each);
    }
    g_assert_cmpint(count, >, 100);
}

/* It imports a file that it carries, and has a cut and a seed. */
static void test_the_first_bundle_format_opens(void) {
    g_autofree char *bundle = NULL;
    g_assert_true(g_file_get_contents(BARN_FIXTURES "/analysis-1.json", &bundle, NULL, NULL));
    g_autoptr(barn_analysis) stored = barn_analysis_unpack(bundle, NULL);
    g_autoptr(barn_analysis) typed =
        barn_analysis_new("hist('h', Jet.pt[Jet.pt > 30] + uniform(0, 9, key=event), range=(0, 99))", "", NULL, NULL);
    barn_analysis_set_seed(typed, 7);
    g_assert_true(barn_analysis_where(typed, "flag", NULL));
    g_autofree char *got = outcome(stored, 1), *wanted = outcome(typed, 1);
    g_assert_nonnull(wanted);
    *strstr(got, "\"made_from\"") = *strstr(wanted, "\"made_from\"") = '\0'; /* the texts do differ */
    g_assert_cmpstr(got, ==, wanted);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/language/cases", test_cases);
    g_test_add_func("/language/bundle", test_the_first_bundle_format_opens);
    return g_test_run();
}
