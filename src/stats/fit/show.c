/* show.c - a fit for people: as lines of text, and as curves on its histogram. */
#include "base/base.h"
#include <barn/fit.h>
#include <math.h>

char *barn_fit_to_text(const barn_fit *fit) {
    GString *text = g_string_new(NULL);
    for (const barn_fit_parameter *p = fit->parameters; p < fit->parameters + fit->count; p++) {
        if (p->fixed) {
            g_string_append_printf(text, "%s = %.10g (fixed)\n", p->name, p->value);
            continue;
        }
        int places = (int)CLAMP(1 - floor(log10(p->error)), 0, 40); /* for two digits of the error */
        g_string_append_printf(text, "%s = %.*f ± %.*f\n", p->name, places, p->value, places, p->error);
    }
    g_string_append_printf(text, "χ²/ndf = %.1f/%zu, p = %.2g", fit->chi2, fit->ndf, fit->p_value);
    return g_string_free(text, false);
}

/* One for each bin of the histogram. The caller frees them. */
static double *spread_pulls(const barn_fit *fit, const barn_histogram *histogram) {
    size_t axes, next = 0;
    const barn_axis_spec *axis = barn_histogram_axes(histogram, &axes);
    double *pulls = axes == 1 ? g_try_new(double, axis->bins) : NULL;
    for (uint32_t i = 0; pulls && i < axis->bins; i++)
        pulls[i] = next < fit->bins && barn_axis_spec_edge(axis, i) == fit->edges[next] ? fit->pulls[next++] : NAN;
    return pulls;
}

void *barn_fit_plot(const barn_fit *fit, const barn_histogram *histogram, const char *format,
                    const barn_plot_options *options, size_t *size, barn_error *err) {
    const barn_plot_curve curves[] = {{"fit", fit->points, fit->curve_x, fit->curve_total, false},
                                      {"background", fit->points, fit->curve_x, fit->curve_background, true}};
    g_autofree char *note = barn_fit_to_text(fit);
    barn_plot_options with_fit = options ? *options : (barn_plot_options){0};
    if (!with_fit.note) with_fit.note = note;
    g_autofree double *pulls = spread_pulls(fit, histogram);
    with_fit.pulls = pulls;
    with_fit.curves = curves;
    with_fit.curve_count = g_str_equal(fit->signal, "none") || g_str_equal(fit->background, "none") ? 1 : 2;
    return barn_plot_histogram(histogram, format, &with_fit, size, err);
}
