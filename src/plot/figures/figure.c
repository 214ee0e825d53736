/* figure.c - see figure.h. */
#include "plot/figures/figure.h"
#include <math.h>

static bool add_group(sample_totals *totals, const barn_result *result, const char *name, const barn_sample_info *info,
                      GHashTable *seen, barn_error *err) {
    const char *group = info->group ? info->group : name;
    if (!g_hash_table_add(seen, (void *)group)) return true;
    barn_result *total = barn_result_group_total(result, group, BARN_SIMULATED_SAMPLES, err);
    if (!total) return false;
    g_ptr_array_add(totals->groups, total);
    g_ptr_array_add(totals->labels, (void *)(info->label && !info->group ? info->label : group));
    return true;
}

bool sample_totals_make(sample_totals *totals, const barn_result *result, barn_error *err) {
    *totals = (sample_totals){.filled = result,
                              .groups = g_ptr_array_new_with_free_func((GDestroyNotify)barn_result_free),
                              .labels = g_ptr_array_new(),
                              .luminosity = NAN};
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const barn_result *sample;
    const char *name;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, &name)); i++) {
        const barn_sample_info *info = barn_result_sample_info(sample);
        if (isnan(totals->luminosity)) totals->luminosity = info->luminosity;
        if (info->is_data)
            totals->data_label = totals->data_label || !info->label ? "Data" : info->label;
        else if (!add_group(totals, result, name, info, seen, err))
            return false;
    }
    if (!barn_result_sample_at(result, 0, NULL)) return true;
    return (totals->filled = totals->simulation = barn_result_total(result, BARN_SIMULATED_SAMPLES, err)) &&
           (totals->data = barn_result_total(result, BARN_DATA_SAMPLES, err)) &&
           (totals->all = barn_result_total(result, BARN_ALL_SAMPLES, err));
}

void sample_totals_clear(sample_totals *totals) {
    g_clear_pointer(&totals->simulation, barn_result_free);
    g_clear_pointer(&totals->data, barn_result_free);
    g_clear_pointer(&totals->all, barn_result_free);
    g_clear_pointer(&totals->groups, g_ptr_array_unref);
    g_clear_pointer(&totals->labels, g_ptr_array_unref);
}

/* Leaves `bins` with no axes if the result has no such histogram. */
static bool read_if_there(barn_bins *bins, const barn_result *result, const char *variation, const char *name,
                          barn_error *err) {
    const barn_histogram *histogram = result ? barn_result_histogram(result, variation, name, NULL) : NULL;
    return !histogram || barn_bins_read(bins, histogram, err);
}

static int compare_layers(const void *a, const void *b) {
    const layer *first = a, *second = b;
    return (first->sum > second->sum) - (first->sum < second->sum);
}

static bool read_layers(figure *f, barn_error *err) {
    for (guint i = 0; i < f->totals->groups->len; i++) {
        g_array_set_size(f->layers, f->layers->len + 1);
        layer *added = &g_array_index(f->layers, layer, f->layers->len - 1);
        *added = (layer){.label = f->totals->labels->pdata[i], .colour = i};
        if (!read_if_there(&added->bins, f->totals->groups->pdata[i], NULL, f->name, err)) return false;
        for (uint32_t bin = 0; bin < added->bins.counts[0]; bin++) added->sum += added->bins.values[bin];
        if (!added->bins.axis_count) g_array_set_size(f->layers, f->layers->len - 1);
    }
    g_array_sort(f->layers, compare_layers);
    return true;
}

/* The name of the variation that goes the other way, by their endings; or NULL. */
static char *opposite_of(const char *variation, bool *is_down) {
    static const char *const endings[] = {"up", "down", "Up", "Down", "UP", "DOWN"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (!g_str_has_suffix(variation, endings[i])) continue;
        *is_down = i % 2;
        return g_strdup_printf("%.*s%s", (int)(strlen(variation) - strlen(endings[i])), variation, endings[i ^ 1]);
    }
    return NULL;
}

/* Adds squares: of the envelope of an up and a down, or of a lone variation's shift to both sides. */
static bool add_variation(figure *f, const char *variation, barn_error *err) {
    bool is_down = false;
    g_autofree char *opposite = opposite_of(variation, &is_down);
    g_auto(barn_bins) one = {0};
    g_auto(barn_bins) other = {0};
    if (!read_if_there(&one, f->totals->filled, variation, f->name, err) ||
        (opposite && !read_if_there(&other, f->totals->filled, opposite, f->name, err)))
        return false;
    if (other.axis_count && is_down) return true;
    for (uint32_t bin = 0; bin < one.counts[0]; bin++) {
        double shift = one.values[bin] - f->filled.values[bin];
        double other_shift = other.axis_count ? other.values[bin] - f->filled.values[bin] : -shift;
        f->above[bin] += pow(fmax(fmax(shift, other_shift), 0), 2);
        f->below[bin] += pow(fmin(fmin(shift, other_shift), 0), 2);
        f->is_varied |= shift != 0 || other_shift != 0;
    }
    return true;
}

static bool read_uncertainty(figure *f, barn_error *err) {
    size_t count = f->filled.counts[0];
    f->below = g_memdup2(f->filled.variances, count * sizeof(double));
    f->above = g_memdup2(f->filled.variances, count * sizeof(double));
    const char *variation;
    for (size_t i = 0; (variation = barn_result_variation_at(f->totals->filled, i)); i++)
        if (!add_variation(f, variation, err)) return false;
    for (size_t bin = 0; bin < count; bin++) {
        f->below[bin] = sqrt(f->below[bin]);
        f->above[bin] = sqrt(f->above[bin]);
    }
    return true;
}

static void clear_layer(void *item) { barn_bins_clear(&((layer *)item)->bins); }

bool figure_make(figure *f, const sample_totals *totals, const char *name, const barn_plot_options *options,
                 barn_error *err) {
    *f =
        (figure){.name = name, .options = options, .totals = totals, .layers = g_array_new(FALSE, TRUE, sizeof(layer))};
    g_array_set_clear_func(f->layers, clear_layer);
    if (!totals->all && options->curve_count) return read_if_there(&f->points, totals->filled, NULL, name, err);
    if (!read_if_there(&f->filled, totals->filled, NULL, name, err) ||
        !read_if_there(&f->points, totals->data, NULL, name, err))
        return false;
    return f->filled.axis_count != 1 || (read_layers(f, err) && read_uncertainty(f, err));
}

void figure_clear(figure *f) {
    barn_bins_clear(&f->filled);
    barn_bins_clear(&f->points);
    g_clear_pointer(&f->layers, g_array_unref);
    g_clear_pointer(&f->below, g_free);
    g_clear_pointer(&f->above, g_free);
}
