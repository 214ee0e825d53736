/* figure.c - see figure.h. */
#include "plot/figures/figure.h"
#include <internal/histogram.h>

enum { MOST_DRAWN_BINS = 100000 };

const barn_histogram *subject_histogram(const subject *s, barn_error *err) {
    return source_histogram(s->from, s->from->lone_name ? s->from->lone_name : s->name, err);
}

bool has_categories(const barn_histogram *histogram, size_t axis) {
    size_t count;
    return barn_axis_is_category(barn_histogram_axes(histogram, &count) + axis) &&
           !barn_storage_is_graph(barn_histogram_storage(histogram));
}

bool figure_holds_sums(const figure *f) { return barn_histogram_storage(f->like) == BARN_SUMS; }

static bool check_subject(const figure *f, const subject *s, bool is_alone, barn_error *err) {
    const barn_histogram *histogram = subject_histogram(s, NULL);
    if (!histogram) return true; /* the legend says so */
    size_t axis_count;
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &axis_count);
    if (axis_count == 1 && axes->bins > MOST_DRAWN_BINS)
        return barn_fail(err, BARN_ERROR_LIMIT, "histogram '%s' has more than the %d bins that can be drawn", s->name,
                         MOST_DRAWN_BINS);
    if (!is_alone && axis_count > 1)
        return barn_fail(err, BARN_ERROR_USAGE, "'%s' has %zu axes, and only histograms of one can be overlaid",
                         s->name, axis_count);
    return has_categories(histogram, 0) == has_categories(f->like, 0) ||
           barn_fail(err, BARN_ERROR_USAGE, "cannot overlay '%s' and '%s': only one has categories", f->name, s->name);
}

static bool check_curves(const figure *f, barn_error *err) {
    for (size_t i = 0; i < f->options->curve_count; i++) {
        const barn_plot_curve *curve = &f->options->curves[i];
        if (curve->count && is_blinded(&f->style, curve->x[0], curve->x[curve->count - 1]))
            return barn_fail(err, BARN_ERROR_USAGE,
                             "the fit of '%s' reaches into a blinded range, and would show what is there; fit a range "
                             "beside it",
                             f->name);
    }
    return true;
}

bool figure_make(figure *f, const subject *subjects, size_t count, const barn_plot_options *options, barn_error *err) {
    *f = (figure){.name = subjects->name,
                  .options = options,
                  .from = subjects->from,
                  .series = g_ptr_array_new_with_free_func((GDestroyNotify)series_free),
                  .is_overlay = count > 1,
                  .is_simulation = true};
    barn_plot_style_find(&f->style, options, f->name);
    if (!(f->like = subject_histogram(subjects, err))) return false;
    for (size_t i = 0; i < count; i++) {
        if (!check_subject(f, &subjects[i], count == 1, err)) return false;
        f->is_simulation &= subjects[i].from->has_samples && !subjects[i].from->has_data;
        /* The first histogram gives the style, but each keeps its blinding. */
        const char *name = subjects[i].from->lone_name ? subjects[i].from->lone_name : subjects[i].name;
        g_auto(barn_plot_style) own = {0};
        barn_plot_style_find(&own, options, name);
        if (!g_str_equal(name, f->name)) g_array_append_vals(f->style.blind, own.blind->data, own.blind->len);
    }
    if (!check_curves(f, err)) return false;
    return barn_bins_read(&f->bins, f->like, err) && figure_gather(f, subjects, count, err) && figure_adjust(f, err);
}

void figure_clear(figure *f) {
    barn_plot_style_clear(&f->style);
    barn_bins_clear(&f->bins);
    g_clear_pointer(&f->series, g_ptr_array_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(f->categories); i++) g_clear_pointer(&f->categories[i], g_ptr_array_unref);
}
