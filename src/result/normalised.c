/* normalised.c - see normalised.h. */
#include "result/normalised.h"
#include "result/histogram/axis.h"
#include "result/histogram/category.h"
#include "result/record.h"
#include "result/state.h"

#define KIND "normalised"

void barn_normalised_note(json_object *record, const barn_result *sample, const char *name) {
    const barn_sample_info *info = &sample->info;
    bool states_total = sample->has_scaling && !isnan(sample->scaling.total);
    if (info->is_data || isnan(info->cross_section * info->luminosity) || states_total || !sample->events) return;
    /* Another year's sample of this name has another luminosity, and does add. */
    g_autofree char *label =
        g_strdup_printf("'%s' (%g pb at %g /pb)", name ? name : "", info->cross_section, info->luminosity);
    barn_record_put(record, KIND, label, "once");
}

bool barn_normalised_count(json_object *record, barn_histogram **counts, barn_error *err) {
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(barn_category));
    json_object_iter entry;
    json_object_object_foreachC(record, entry) {
        const char *label = barn_record_name(entry.key, KIND);
        if (label) g_array_append_val(labels, ((barn_category){.text = {label, strlen(label)}}));
    }
    if (labels->len == 0) return true;
    g_autofree double *ones = g_new0(double, labels->len + 2);
    for (guint bin = 1; bin <= labels->len; bin++) ones[bin] = 1;
    barn_axis_spec axis = {0};
    if (barn_categories_make(false, BARN_APPENDED, (const void *)labels->data, labels->len, &axis, err))
        *counts = barn_histogram_new(BARN_NORMALISED_NAME, &axis, 1, ones, NULL, err);
    barn_axis_clear(&axis);
    return *counts != NULL;
}

bool barn_normalised_read(const barn_histogram *counts, json_object *record, barn_error *err) {
    const barn_axis_spec *axis = counts->axes;
    if (counts->axis_count != 1) return true;
    g_autofree double *values = g_new(double, barn_histogram_cells(counts));
    barn_histogram_read(counts, values, NULL);
    for (uint32_t i = 0; i < axis->bins; i++) {
        barn_text text = barn_axis_is_category(axis) ? barn_category_at(axis, i).text : (barn_text){0};
        g_autofree char *label =
            text.size ? g_strndup(text.data, text.size) : g_strdup_printf("number %" PRIu32, i + 1);
        if (values[i + 1] > 1)
            return barn_fail(err, BARN_ERROR_FAILED,
                             "it adds up %g parts of sample %.150s, each normalised to the whole cross-section, so its "
                             "yields are too high; save the parts as .json or .zip, and add them with 'barn merge'",
                             values[i + 1], label);
        if (values[i + 1] > 0 && text.size) barn_record_put(record, KIND, label, "once");
    }
    return true;
}
