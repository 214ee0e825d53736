/* gather.c - takes the series of a figure, or the cells of a map, from the results. */
#include "plot/figures/marks.h"
#include "plot/ticks.h"
#include <internal/histogram.h>
#include <math.h>

typedef struct {
    figure *f;
    source *from;
    const char *name;
    barn_error *err;
} reading;

/* The place of a category on the figure's axis, which grows by those that a further subject brings. */
static guint place_of_category(GPtrArray **categories, const char *name) {
    guint place;
    if (!*categories) *categories = g_ptr_array_new_with_free_func(g_free);
    if (g_ptr_array_find_with_equal_func(*categories, name, g_str_equal, &place)) return place;
    g_ptr_array_add(*categories, g_strdup(name));
    return (*categories)->len - 1;
}

static void list_categories(figure *f) {
    for (size_t axis = 0; axis < f->bins.axis_count; axis++) {
        if (!has_categories(f->like, axis)) continue;
        f->categories[axis] = g_ptr_array_new_with_free_func(g_free);
        for (uint32_t i = 0; i < f->bins.counts[axis]; i++)
            g_ptr_array_add(f->categories[axis], g_strdup(barn_axis_bin_label(&f->bins.axes[axis], i)));
    }
}

/* Results with bins="each" have the categories that occurred in them, so overlaid ones are matched by name. */
static void match_categories(figure *f, series *s, const barn_axis_spec *axis) {
    for (uint32_t i = 0; i < s->count; i++) {
        double place = place_of_category(&f->categories[0], barn_axis_bin_label(axis, i));
        s->spots[i].left = place;
        s->spots[i].x = place + 0.5;
        s->spots[i].right = place + 1;
    }
}

static series *keep(const reading *r, series *s, const barn_bins *bins, const char *part, const char *label) {
    if (r->f->is_overlay && r->f->categories[0]) match_categories(r->f, s, bins->axes);
    s->part = part;
    s->label = g_strdup(label);
    s->may_be_data = !r->from->has_samples;
    g_ptr_array_add(r->f->series, s);
    return s;
}

static bool is_weighted(const barn_bins *bins) {
    return memcmp(bins->values, bins->variances, bins->counts[0] * sizeof(double)) != 0;
}

/* Adds one process, or with NULL all the backgrounds. `*added` is NULL if they lack the histogram. */
static bool add_yields(const reading *r, const barn_process *process, mark_kind mark, series **added) {
    g_auto(barn_yields) yields = {0};
    g_auto(barn_bins) bins = {0};
    bool is_varied = mark == MARK_BAND && !r->f->style.stat_only;
    *added = NULL;
    if (!barn_yields_read(&yields, r->from->processes, process, BARN_ROLE_BACKGROUND, r->name, is_varied, r->err))
        return false;
    if (!yields.like) return true;
    if (!barn_bins_of_cells(&bins, yields.like, yields.values, yields.variances, r->err)) return false;
    if (mark == MARK_BAND && !r->from->has_samples && !yields.shift_count && !is_weighted(&bins)) return true;
    const char *label = process ? process->label : "Prediction";
    if (mark == MARK_BAND) label = yields.shift_count ? "Stat. ⊕ syst." : "Stat. unc.";
    series *s = *added = keep(r, series_of_bins(&bins, mark), &bins, process ? process->name : "", label);
    for (size_t i = 0; is_varied && i < s->count; i++) {
        s->spots[i].below = yields.below[i + 1];
        s->spots[i].above = yields.above[i + 1];
    }
    return true;
}

static void magnify_signal(series *s, double factor) {
    char number[BARN_NUMBER_SIZE];
    g_autofree char *label = s->label;
    s->label = g_strdup_printf("%s × %s", label, barn_plot_number(factor, number));
    series_scale(s, factor);
}

static bool add_role(const reading *r, barn_role role, mark_kind mark) {
    const barn_process *process;
    const barn_plot_style *style = &r->f->style;
    for (size_t i = 0; (process = barn_process_at(r->from->processes, i)); i++) {
        series *s = NULL;
        if (process->role == role && !add_yields(r, process, mark, &s)) return false;
        if (!s) continue;
        s->colour = g_array_index(r->from->colours, uint32_t, i);
        s->may_be_data |= role == BARN_ROLE_DATA;
        s->has_bars = r->f->is_overlay || style->shapes;
        s->order = process->has_order ? process->order : NAN;
        if (role == BARN_ROLE_SIGNAL && style->signal_scale > 0 && !style->shapes)
            magnify_signal(s, style->signal_scale);
    }
    return true;
}

static double sum_of(const series *s) {
    double sum = 0;
    for (size_t i = 0; i < s->count; i++) sum += isfinite(s->spots[i].value) ? s->spots[i].value : 0;
    return sum;
}

/* From the top of the stack down: the largest first, and last those whose order is given. */
static int compare_layers(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    const series *one = *(series *const *)a, *other = *(series *const *)b;
    if (isnan(one->order) != isnan(other->order)) return isnan(one->order) ? -1 : 1;
    double first = isnan(one->order) ? sum_of(one) : one->order,
           second = isnan(one->order) ? sum_of(other) : other->order;
    return (first < second) - (first > second);
}

static bool gather_stack(const reading *r) {
    figure *f = r->f;
    if (!add_role(r, BARN_ROLE_DATA, MARK_POINT)) return false;
    guint points = f->series->len;
    series *band;
    if (!add_role(r, BARN_ROLE_BACKGROUND, MARK_LAYER)) return false;
    if (f->series->len > points)
        g_qsort_with_data(f->series->pdata + points, (int)(f->series->len - points), sizeof(void *), compare_layers,
                          NULL);
    if (!add_yields(r, NULL, MARK_BAND, &band)) return false;
    if (points) figure_series(f, 0)->over = band;
    return add_role(r, BARN_ROLE_SIGNAL, MARK_STEPS);
}

static bool gather_shapes(const reading *r) {
    figure *f = r->f;
    if (!add_role(r, BARN_ROLE_DATA, MARK_POINT)) return false;
    guint first = f->series->len;
    if (!add_role(r, BARN_ROLE_BACKGROUND, MARK_STEPS) || !add_role(r, BARN_ROLE_SIGNAL, MARK_STEPS)) return false;
    for (guint i = 0; f->style.panel != BARN_PANEL_AUTO && first < f->series->len && i < f->series->len; i++)
        if (i != first) figure_series(f, i)->over = figure_series(f, first);
    return true;
}

static bool gather_lone(const reading *r) {
    series *lone = keep(r, series_of_bins(&r->f->bins, MARK_LONE_LAYER), &r->f->bins, "", NULL), *band;
    lone->colour = layer_colour(0);
    if (r->f->style.legend->len) lone->label = g_strdup(r->f->style.legend->pdata[0]);
    if (!add_yields(r, NULL, MARK_BAND, &band)) return false;
    if (band && !lone->label && barn_result_variation_at(r->from->result, 0)) lone->label = g_strdup("Nominal");
    return true;
}

static void gather_curves(const reading *r) {
    const barn_plot_options *options = r->f->options;
    if (!r->from->has_samples) keep(r, series_of_bins(&r->f->bins, MARK_POINT), &r->f->bins, "", "Data");
    series *first = figure_series(r->f, 0);
    for (size_t i = 0; i < options->curve_count; i++) {
        series *s = series_of_curve(&options->curves[i], first);
        s->label = g_strdup(options->curves[i].label);
        s->colour = curve_colour(i);
        s->curve = &options->curves[i];
        g_ptr_array_add(r->f->series, s);
        if (i == 0 && first->mark == MARK_POINT) first->over = s;
    }
}

static bool add_measures(const reading *r, const barn_result *total, const char *label, series **added) {
    const barn_histogram *histogram = total ? barn_result_histogram(total, NULL, r->name, NULL) : NULL;
    g_auto(barn_bins) bins = {0};
    *added = NULL;
    if (!histogram) return total != NULL;
    if (!barn_bins_read(&bins, histogram, r->err)) return false;
    *added = keep(r, series_of_measures(histogram, &bins), &bins, label ? label : "", label);
    return true;
}

/* That of the first, which no signal has. */
static uint32_t colour_of_backgrounds(const source *from) {
    size_t first = 0;
    while (barn_process_at(from->processes, first)->role != BARN_ROLE_BACKGROUND) first++;
    return g_array_index(from->colours, uint32_t, first);
}

static bool add_role_measures(const reading *r, barn_role role) {
    const barn_process *process;
    for (size_t i = 0; (process = barn_process_at(r->from->processes, i)); i++) {
        series *s = NULL;
        if (process->role == role && !add_measures(r, source_total(r->from, process, r->err), process->label, &s))
            return false;
        if (!s) continue;
        s->colour = g_array_index(r->from->colours, uint32_t, i);
        s->may_be_data = role == BARN_ROLE_DATA;
    }
    return true;
}

/* Means and efficiencies do not stack: that of all backgrounds stands beside the data's and each signal's. */
static bool gather_measures(const reading *r) {
    series *background;
    if (!r->from->has_samples) return add_measures(r, r->from->result, NULL, &background);
    if (!add_role_measures(r, BARN_ROLE_DATA)) return false;
    bool is_compared = r->f->series->len && !r->f->is_overlay;
    if (!add_measures(r, source_total(r->from, NULL, r->err), "Prediction", &background)) return false;
    if (background) background->colour = colour_of_backgrounds(r->from);
    if (is_compared) figure_series(r->f, 0)->over = background;
    return add_role_measures(r, BARN_ROLE_SIGNAL);
}

static bool gather_lines(const reading *r) {
    series *total;
    if (!add_yields(r, NULL, MARK_STEPS, &total)) return false;
    if (total) total->has_bars = true;
    return add_role(r, BARN_ROLE_SIGNAL, MARK_STEPS) && add_role(r, BARN_ROLE_DATA, MARK_POINT);
}

static char *name_subject(const figure *f, const subject *subjects, size_t count, size_t index) {
    if (index < f->style.legend->len) return g_strdup(f->style.legend->pdata[index]);
    bool names_differ = false, sources_differ = false;
    for (size_t i = 1; i < count; i++) {
        names_differ |= !g_str_equal(subjects[i].name, subjects->name);
        sources_differ |= subjects[i].from != subjects->from;
    }
    const subject *s = &subjects[index];
    if (!sources_differ || !s->from->label) return g_strdup(s->name);
    return g_strjoin(", ", s->from->label, names_differ ? s->name : NULL, NULL);
}

/* Like is compared with like, or all with the first subject's only series. */
static const series *find_counterpart(const figure *f, guint first_count, const series *s) {
    for (guint i = 0; i < first_count; i++)
        if (g_str_equal(figure_series(f, i)->part, s->part)) return figure_series(f, i);
    return first_count == 1 ? figure_series(f, 0) : NULL;
}

static reading start_reading(figure *f, const subject *s, barn_error *err) {
    return (reading){f, s->from, s->from->lone_name ? s->from->lone_name : s->name, err};
}

static bool gather_overlay(figure *f, const subject *subjects, size_t count, barn_error *err) {
    guint first_count = 0;
    for (size_t i = 0; i < count; i++) {
        reading r = start_reading(f, &subjects[i], err);
        g_autofree char *name = name_subject(f, subjects, count, i);
        const barn_histogram *histogram = subject_histogram(&subjects[i], NULL);
        guint start = f->series->len;
        if (!histogram) {
            g_ptr_array_add(f->series, series_of_note(g_strdup_printf("%s: none", name)));
            continue;
        }
        if (!(barn_histogram_storage(histogram) == BARN_SUMS ? gather_lines : gather_measures)(&r)) return false;
        for (guint k = start; k < f->series->len; k++) {
            series *s = figure_series(f, k);
            g_autofree char *part = s->label;
            s->label = g_strjoin(": ", name, f->series->len - start > 1 ? part : NULL, NULL);
            s->colour = layer_colour(k);
            s->over = find_counterpart(f, first_count, s);
        }
        if (i == 0) first_count = f->series->len;
    }
    return true;
}

/* Of the backgrounds, or else of the first process that has it. */
static bool gather_measured_map(const reading *r) {
    figure *f = r->f;
    const barn_process *process = NULL;
    size_t next = 0;
    do {
        const barn_result *total = source_total(r->from, process, r->err);
        if (!total) return false;
        const barn_histogram *histogram = barn_result_histogram(total, NULL, r->name, NULL);
        if (!histogram) continue;
        f->kind = process ? process->name : "prediction";
        barn_bins_clear(&f->bins);
        return barn_bins_read(&f->bins, f->like = histogram, r->err);
    } while ((process = barn_process_at(r->from->processes, next++)));
    return true;
}

/* Of the backgrounds if there are any, or else the signals, or else the data. */
static bool gather_map(const reading *r) {
    static const barn_role roles[] = {BARN_ROLE_BACKGROUND, BARN_ROLE_SIGNAL, BARN_ROLE_DATA};
    static const char *const kinds[] = {"prediction", "signal", "data"};
    figure *f = r->f;
    if (!r->from->has_samples) return true;
    if (!figure_holds_sums(f)) return gather_measured_map(r);
    for (size_t i = 0; i < G_N_ELEMENTS(roles) && !f->kind; i++) {
        g_auto(barn_yields) yields = {0};
        if (!barn_yields_read(&yields, r->from->processes, NULL, roles[i], r->name, false, r->err)) return false;
        if (!yields.like) continue;
        barn_bins_clear(&f->bins);
        if (!barn_bins_of_cells(&f->bins, f->like, yields.values, yields.variances, r->err)) return false;
        f->kind = kinds[i];
    }
    return true;
}

bool figure_gather(figure *f, const subject *subjects, size_t count, barn_error *err) {
    reading r = start_reading(f, subjects, err);
    list_categories(f);
    if (f->bins.axis_count == 2) return gather_map(&r);
    if (f->is_overlay) return gather_overlay(f, subjects, count, err);
    if (!figure_holds_sums(f)) return gather_measures(&r);
    if (r.from->has_samples && !(f->style.shapes ? gather_shapes : gather_stack)(&r)) return false;
    if (!r.from->has_samples && !f->options->curve_count) return gather_lone(&r);
    if (!r.from->has_samples || f->series->len) gather_curves(&r);
    return true;
}
