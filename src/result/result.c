/* result.c - the life of a result: booking outputs and samples, and finding them again. */
#include "result/described/description.h"
#include "result/state.h"
#include "result/summary/summary.h"

barn_result *barn_result_new(void) {
    barn_result *result = g_new0(barn_result, 1);
    result->coverage = g_ptr_array_new_with_free_func(barn_coverage_free);
    return result;
}

void barn_outputs_clear(barn_outputs *outputs) {
    barn_named_clear(&outputs->lists[BARN_CUTS], g_free);
    barn_named_clear(&outputs->lists[BARN_HISTOGRAMS], (GDestroyNotify)barn_histogram_free);
    barn_named_clear(&outputs->lists[BARN_SUMMARIES], (GDestroyNotify)barn_summary_free);
}

static void free_outputs(void *outputs) {
    barn_outputs_clear(outputs);
    g_free(outputs);
}

void barn_result_free(barn_result *result) {
    if (!result) return;
    barn_outputs_clear(&result->nominal);
    barn_named_clear(&result->variations, free_outputs);
    barn_named_clear(&result->samples, (GDestroyNotify)barn_result_free);
    barn_named_clear(&result->skipped, g_free);
    barn_named_clear(&result->extras, g_free);
    barn_named_clear(&result->ledger, barn_generated_file_free);
    barn_named_clear(&result->varied_sums, g_free);
    g_ptr_array_unref(result->coverage);
    barn_sample_set_description(result, &(barn_sample_info){0});
    g_free(result);
}

void barn_result_add_events(barn_result *result, uint64_t events) { result->events += events; }

uint64_t barn_result_events(const barn_result *result) {
    uint64_t events = result->events;
    BARN_EACH_NAMED(sample, result->samples) events += barn_result_events(sample->item);
    return events;
}

/* Variations and outputs. */

const barn_outputs *barn_result_outputs(const barn_result *result, const char *variation) {
    return variation ? barn_named_find(&result->variations, variation) : &result->nominal;
}

barn_outputs *barn_result_book_outputs(barn_result *result, const char *variation, barn_error *err) {
    if (result->samples.count) {
        barn_fail(err, BARN_ERROR_USAGE, "a result with samples cannot take outputs that belong to no sample");
        return NULL;
    }
    barn_outputs *outputs = (barn_outputs *)barn_result_outputs(result, variation);
    if (!outputs) barn_named_put(&result->variations, variation, outputs = g_new0(barn_outputs, 1));
    return outputs;
}

bool barn_result_book_variation(barn_result *result, const char *variation, barn_error *err) {
    return barn_result_book_outputs(result, variation, err) != NULL;
}

const char *barn_result_variation_at(const barn_result *result, size_t index) {
    return index < result->variations.count ? result->variations.entries[index].name : NULL;
}

bool barn_result_has_outputs(const barn_result *result) {
    for (barn_output_kind kind = 0; kind < BARN_OUTPUT_KINDS; kind++)
        if (result->nominal.lists[kind].count) return true;
    return result->events || result->variations.count;
}

void *barn_result_find_output(const barn_result *result, const char *variation, barn_output_kind kind,
                              const char *name) {
    const barn_outputs *outputs = barn_result_outputs(result, variation);
    void *own = outputs ? barn_named_find(&outputs->lists[kind], name) : NULL;
    return own ? own : barn_named_find(&result->nominal.lists[kind], name);
}

double barn_result_output_scale(const barn_result *result, const char *variation, barn_output_kind kind,
                                const char *name) {
    const barn_outputs *outputs = result->varied_sums.count ? barn_result_outputs(result, variation) : NULL;
    bool is_own = outputs && barn_named_find(&outputs->lists[kind], name);
    return barn_result_scale(result) * barn_result_kept_factor(result, is_own ? variation : NULL);
}

void barn_result_adopt(const barn_result *result, const char *variation, barn_histogram *histogram) {
    const barn_named *names = &result->variations;
    histogram->owner = result;
    histogram->variation = variation ? names->entries[barn_named_index(names, variation)].name : NULL;
}

double barn_histogram_scale(const barn_histogram *histogram) {
    const barn_result *owner = histogram->owner;
    return owner ? barn_result_scale(owner) * barn_result_kept_factor(owner, histogram->variation) : 1;
}

static void *output_at(const barn_result *result, const char *variation, barn_output_kind kind, size_t index,
                       const char **name) {
    const barn_named *names = &result->nominal.lists[kind];
    if (index >= names->count || !barn_result_outputs(result, variation)) return NULL;
    if (name) *name = names->entries[index].name;
    return barn_result_find_output(result, variation, kind, names->entries[index].name);
}

barn_histogram *barn_result_book_histogram(barn_result *result, const char *variation, const char *name,
                                           const barn_axis_spec *axes, size_t axis_count, barn_error *err) {
    return barn_result_book_stored(result, variation, name, BARN_SUMS, axes, axis_count, err);
}

barn_histogram *barn_result_book_stored(barn_result *result, const char *variation, const char *name,
                                        barn_storage storage, const barn_axis_spec *axes, size_t axis_count,
                                        barn_error *err) {
    barn_outputs *outputs = barn_result_book_outputs(result, variation, err);
    if (!outputs || (variation && !barn_result_book_stored(result, NULL, name, storage, axes, axis_count, err)))
        return NULL;
    barn_histogram *histogram = barn_named_find(&outputs->lists[BARN_HISTOGRAMS], name);
    if (histogram && histogram->storage != storage) {
        barn_fail(err, BARN_ERROR_ANALYSIS, "'%s' is of two kinds: %s and %s", name,
                  barn_storage_name(histogram->storage), barn_storage_name(storage));
        return NULL;
    }
    if (histogram) {
        if (barn_histogram_can_join(histogram, axes, axis_count)) return histogram;
        barn_fail(err, BARN_ERROR_ANALYSIS, "two histograms named '%s' have different bins", name);
        return NULL;
    }
    histogram = barn_histogram_from_layers(name, storage, axes, axis_count, NULL, NULL, err);
    if (!histogram) return NULL;
    barn_result_adopt(result, variation, histogram);
    barn_named_put(&outputs->lists[BARN_HISTOGRAMS], name, histogram);
    return histogram;
}

bool barn_result_take_histogram(barn_result *result, const char *variation, barn_histogram *histogram,
                                barn_error *err) {
    g_autoptr(barn_histogram) taken = histogram;
    return barn_result_add_histogram(result, variation, taken->name, taken, err);
}

const barn_histogram *barn_result_histogram_at(const barn_result *result, const char *variation, size_t index) {
    return output_at(result, variation, BARN_HISTOGRAMS, index, NULL);
}

static void fail_missing(const barn_named *list, const char *what, const char *name, barn_error *err) {
    barn_nearest nearest = {.wanted = name};
    BARN_EACH_NAMED(entry, *list) barn_nearest_offer(&nearest, entry->name);
    if (nearest.best)
        barn_fail(err, BARN_ERROR_NOT_FOUND, "no %s '%s'; did you mean '%s'?", what, name, nearest.best);
    else if (list->count)
        barn_fail(err, BARN_ERROR_NOT_FOUND, "no %s '%s'; the result has '%s'%s", what, name, list->entries[0].name,
                  list->count > 1 ? " and others" : "");
    else
        barn_fail(err, BARN_ERROR_NOT_FOUND, "no %s '%s'; the result has none", what, name);
}

const barn_histogram *barn_result_histogram(const barn_result *result, const char *variation, const char *name,
                                            barn_error *err) {
    if (!barn_result_outputs(result, variation)) {
        fail_missing(&result->variations, "variation", variation, err);
        return NULL;
    }
    const barn_histogram *histogram = barn_result_find_output(result, variation, BARN_HISTOGRAMS, name);
    if (!histogram) fail_missing(&result->nominal.lists[BARN_HISTOGRAMS], "histogram", name, err);
    return histogram;
}

barn_cut *barn_result_book_cut(barn_result *result, const char *variation, const char *name, barn_error *err) {
    barn_outputs *outputs = barn_result_book_outputs(result, variation, err);
    if (!outputs || (variation && !barn_result_book_cut(result, NULL, name, err))) return NULL;
    barn_cut *cut = barn_named_find(&outputs->lists[BARN_CUTS], name);
    if (!cut) barn_named_put(&outputs->lists[BARN_CUTS], name, cut = g_new0(barn_cut, 1));
    return cut;
}

void barn_cut_set_region(barn_cut *cut, size_t size) { cut->region = size; }

bool barn_cut_add(barn_cut *cut, size_t n, const double *weights, G_GNUC_UNUSED barn_error *err) {
    cut->events += n;
    barn_exact_add(&cut->weight, n, weights);
    return true;
}

bool barn_result_cut_at(const barn_result *result, const char *variation, size_t index, barn_cut_row *row) {
    const barn_cut *cut = output_at(result, variation, BARN_CUTS, index, &row->name);
    if (!cut) return false;
    row->events = cut->events;
    double scale = barn_result_output_scale(result, variation, BARN_CUTS, row->name);
    row->weight = barn_exact_round(&cut->weight, NULL) * scale + 0.0; /* never -0 */
    return true;
}

barn_summary *barn_result_book_summary(barn_result *result, const char *variation, const char *name,
                                       const char *const *features, size_t feature_count, barn_error *err) {
    barn_outputs *outputs = barn_result_book_outputs(result, variation, err);
    if (!outputs || (variation && !barn_result_book_summary(result, NULL, name, features, feature_count, err)))
        return NULL;
    barn_summary *summary = barn_named_find(&outputs->lists[BARN_SUMMARIES], name);
    if (summary && barn_summary_check_features(summary, features, feature_count, err)) return summary;
    if (summary || !(summary = barn_summary_new(features, feature_count, err))) {
        barn_error_prefix(err, "summary '%s'", name);
        return NULL;
    }
    barn_named_put(&outputs->lists[BARN_SUMMARIES], name, summary);
    return summary;
}

const barn_summary *barn_result_summary_at(const barn_result *result, const char *variation, size_t index,
                                           const char **name) {
    return output_at(result, variation, BARN_SUMMARIES, index, name);
}

/* Samples. */

void barn_result_make_sample(barn_result *result, const barn_sample_info *info) {
    result->is_sample = true;
    result->info.is_data = info->is_data;
    result->info.cross_section = info->cross_section;
    result->info.luminosity = info->luminosity;
    barn_sample_set_description(result, info);
}

barn_result *barn_result_book_sample(barn_result *result, const char *name, const barn_sample_info *info,
                                     barn_error *err) {
    if (result->is_sample || barn_result_has_outputs(result)) {
        barn_fail(err, BARN_ERROR_USAGE, "sample '%s' cannot join events that belong to no sample", name);
        return NULL;
    }
    barn_result *sample = barn_named_find(&result->samples, name);
    if (!sample) {
        sample = barn_result_new();
        barn_result_make_sample(sample, info);
        barn_named_put(&result->samples, name, sample);
    }
    const barn_sample_info *known = &sample->info;
    if (known->is_data == info->is_data && barn_same_number(known->cross_section, info->cross_section) &&
        barn_same_number(known->luminosity, info->luminosity))
        return sample;
    barn_fail(err, BARN_ERROR_ANALYSIS,
              "sample '%s' is %s with %g pb at %g /pb here, and %s with %g pb at %g /pb there", name,
              known->is_data ? "data" : "simulation", known->cross_section, known->luminosity,
              info->is_data ? "data" : "simulation", info->cross_section, info->luminosity);
    return NULL;
}

const barn_result *barn_result_sample_at(const barn_result *result, size_t index, const char **name) {
    if (index >= result->samples.count) return NULL;
    if (name) *name = result->samples.entries[index].name;
    return result->samples.entries[index].item;
}

const barn_sample_info *barn_result_sample_info(const barn_result *sample) {
    return sample->is_sample ? &sample->info : NULL;
}

bool barn_result_add_generator_weights(barn_result *result, size_t n, const double *weights,
                                       G_GNUC_UNUSED barn_error *err) {
    result->has_generated = true;
    barn_exact_add(&result->generated, n, weights);
    return true;
}
