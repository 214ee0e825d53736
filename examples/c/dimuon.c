/* dimuon.c - runs an analysis with a function of our own in it, then reads the histogram and some rows.
 *
 *   cc dimuon.c $(pkg-config --cflags --libs barn) -o dimuon && ./dimuon events.root */
#include <barn/result.h>
#include <barn/run.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char text[] = "cut('two muons', len(Muon) >= 2)\n"
                           "mass = calibrated((Muon[0] + Muon[1]).mass)\n"
                           "hist('mass', mass, bins=12, range=(60, 120))\n"
                           "keep(mass=mass)\n";

/* Called for a batch of values at a time, from many threads. */
static bool calibrate(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                      size_t *failed_row, barn_error *err) {
    (void)count, (void)failed_row, (void)err;
    const double *factor = self, *mass = arguments[0].values;
    for (size_t i = 0; i < rows; i++) ((double *)out)[i] = *factor * mass[i];
    return true;
}

static bool print_histogram(const barn_result *result, barn_error *err) {
    const barn_histogram *mass = barn_result_histogram(result, NULL, "mass", err);
    if (!mass) return false;
    size_t axis_count;
    const barn_axis_spec *axis = barn_histogram_axes(mass, &axis_count);
    double values[12 + 2]; /* underflow, the bins, overflow */
    barn_histogram_read(mass, values, NULL);
    printf("%" PRIu64 " events\n", barn_result_events(result));
    for (uint32_t bin = 0; bin < axis->bins; bin++) printf("%g %g\n", barn_axis_spec_edge(axis, bin), values[bin + 1]);
    return true;
}

static bool print_rows(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                       barn_error *err) {
    barn_scan *scan = barn_scan_open(analysis, dataset, &(barn_scan_options){.limit = 3}, options, err);
    barn_scan_rows rows;
    bool ok = scan;
    while (ok && (ok = barn_scan_next(scan, &rows, err)) && rows.batch) {
        const double *mass = rows.batch->columns[0].values;
        for (size_t i = 0; i < rows.batch->rows; i++) printf("mass %.3f\n", mass[i]);
    }
    barn_scan_close(scan);
    return ok;
}

int main(int argc, char **argv) {
    static const barn_type parameters[] = {BARN_F64};
    static double factor = 1.002;
    barn_error err;
    barn_dataset *dataset = barn_dataset_new(NULL, NULL);
    barn_analysis *analysis = barn_analysis_new(text, "dimuon", NULL, &err);
    bool ok = analysis;
    for (int i = 1; ok && i < argc; i++) ok = barn_dataset_add(dataset, argv[i], &err);
    if (ok)
        barn_analysis_take_function(analysis, "calibrated",
                                    &(barn_function){&factor, 1, parameters, BARN_F64, calibrate, NULL});

    barn_run_options options = {0}; /* all cores */
    barn_result *result = ok ? barn_run(analysis, dataset, &options, &err) : NULL;
    ok = result && print_histogram(result, &err) && print_rows(analysis, dataset, &options, &err);
    if (!ok) fprintf(stderr, "dimuon: %s\n", err.message);

    barn_result_free(result);
    barn_analysis_free(analysis);
    barn_dataset_free(dataset);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
