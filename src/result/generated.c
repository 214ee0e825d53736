/* generated.c - see generated.h. */
#include "result/state.h"

void barn_generated_file_free(void *file) {
    g_free((char *)((barn_generated_file *)file)->url);
    g_free((char *)((barn_generated_file *)file)->via);
    g_free((char *)((barn_generated_file *)file)->varied);
    g_free(file);
}

static char *print_sum(const barn_exact *sum) {
    GString *text = g_string_new(NULL);
    barn_exact_print(sum, text);
    return g_string_free(text, false);
}

static bool check_same(const barn_generated_file *known, const barn_generated_file *file, barn_error *err) {
    if (g_strcmp0(known->via, file->via) != 0)
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "two inputs have events of '%s' and do not tell which, so some may count twice. Keep "
                         "them in one file, skim them anew, or give 'sum_of_weights' as a number if none is in both",
                         file->url);
    g_autofree char *ours = print_sum(&known->sum), *theirs = print_sum(&file->sum);
    return g_str_equal(ours, theirs) ||
           barn_fail(err, BARN_ERROR_ANALYSIS,
                     "two inputs have events of '%s', and differ on its total; use either the file or skims of it",
                     file->url);
}

static void add_varied_sums(barn_result *sample, const char *varied) {
    g_autoptr(json_object) sums = json_tokener_parse(varied);
    if (!sums) return;
    json_object_object_foreach(sums, variation, number) {
        barn_exact *sum = barn_named_find(&sample->varied_sums, variation);
        if (!sum) barn_named_put(&sample->varied_sums, variation, sum = g_new0(barn_exact, 1));
        barn_exact_add(sum, *variation ? 2 : 1, (double[]){json_object_get_double(number), -json_number(sums, "")});
    }
}

double barn_result_kept_factor(const barn_result *sample, const char *variation) {
    const barn_exact *change = variation ? barn_named_find(&sample->varied_sums, variation) : NULL;
    const barn_exact *nominal = change ? barn_named_find(&sample->varied_sums, "") : NULL;
    if (!nominal) return 1;
    barn_exact varied = *nominal;
    barn_exact_merge(&varied, change);
    double factor = barn_exact_round(nominal, NULL) / barn_exact_round(&varied, NULL);
    /* Weights that cancel give no factor. As with the scale, a part may yet be merged with others. */
    return isfinite(factor) && factor != 0 ? factor : 1;
}

bool barn_result_enter_generated(barn_result *sample, const barn_generated_file *file, barn_error *err) {
    const barn_generated_file *known = barn_named_find(&sample->ledger, file->key);
    if (known) return check_same(known, file, err);
    barn_generated_file *copy = g_new(barn_generated_file, 1);
    *copy = (barn_generated_file){NULL,         g_strdup(file->url), g_strdup(file->via),
                                  file->events, file->sum,           g_strdup(file->varied)};
    if (file->varied) add_varied_sums(sample, file->varied);
    barn_named_put(&sample->ledger, file->key, copy);
    copy->key = sample->ledger.entries[sample->ledger.count - 1].name;
    barn_exact_merge(&sample->ledger_sum, &file->sum);
    return true;
}

void barn_result_add_generated(barn_result *sample, const barn_exact *sum) {
    sample->has_generated = true;
    barn_exact_merge(&sample->generated, sum);
}

uint64_t barn_result_generated_events(const barn_result *sample) {
    uint64_t events = 0;
    BARN_EACH_NAMED(entry, sample->ledger) events += ((const barn_generated_file *)entry->item)->events;
    return events;
}

bool barn_result_set_scaling(barn_result *sample, barn_scaling scaling, barn_error *err) {
    const barn_scaling *known = &sample->scaling;
    if (sample->has_scaling && !(known->factor == scaling.factor && barn_same_number(known->total, scaling.total)))
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "its parts differ in 'k_factor', 'filter_efficiency' or 'sum_of_weights', or in whether the "
                         "analysis reads these");
    sample->has_scaling = true;
    sample->scaling = scaling;
    return true;
}

bool barn_generated_merge(barn_result *into, const barn_result *from, barn_error *err) {
    BARN_EACH_NAMED(entry, from->ledger) {
        if (!barn_result_enter_generated(into, entry->item, err)) return false;
    }
    return !from->has_scaling || barn_result_set_scaling(into, from->scaling, err);
}

double barn_result_generated(const barn_result *result) {
    if (result->has_scaling && !isnan(result->scaling.total)) return result->scaling.total;
    if (!result->has_generated) return (double)result->events;
    barn_exact sum = result->generated;
    barn_exact_merge(&sum, &result->ledger_sum);
    return barn_exact_round(&sum, NULL);
}

double barn_result_scale(const barn_result *result) {
    if (!result->is_sample || result->info.is_data) return 1;
    double factor = result->has_scaling ? result->scaling.factor : 1;
    double expected = result->info.cross_section * result->info.luminosity;
    if (isnan(expected)) return factor;
    double generated = barn_result_generated(result);
    if (generated != 0) return expected * factor / generated;
    /* Weights that cancel give no scale. This is no error, since a part may yet be merged with others. */
    return result->events ? NAN : 1;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const barn_named_entry *)a)->name, ((const barn_named_entry *)b)->name);
}

void barn_generated_write(const barn_result *sample, json_object *shown, json_object *state) {
    if (sample->has_scaling && sample->scaling.factor != 1)
        json_put(shown, "factor", barn_json_number(sample->scaling.factor));
    if (sample->has_scaling && !isnan(sample->scaling.total))
        json_put(shown, "sum_of_weights", barn_json_number(sample->scaling.total));
    size_t count = sample->ledger.count;
    if (count == 0) return;
    json_put(shown, "generated_events", json_object_new_uint64(barn_result_generated_events(sample)));
    /* So that the order of merges does not show. */
    g_autofree barn_named_entry *sorted = g_memdup2(sample->ledger.entries, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_name);
    json_object *ledger = json_put(state, "ledger", json_object_new_object());
    for (size_t i = 0; i < count; i++) {
        const barn_generated_file *file = sorted[i].item;
        g_autofree char *sum = print_sum(&file->sum);
        json_object *json = json_put(ledger, file->key, json_object_new_object());
        json_put(json, "url", barn_json_text(file->url));
        if (file->via) json_put(json, "via", barn_json_text(file->via));
        json_put(json, "events", json_object_new_uint64(file->events));
        json_put(json, "sum", barn_json_text(sum));
        if (file->varied) json_put(json, "varied", json_tokener_parse(file->varied));
    }
}

static bool read_file(barn_result *sample, const char *key, json_object *json, barn_error *err) {
    barn_generated_file file = {key, barn_json_optional_text(json, "url"), .via = barn_json_optional_text(json, "via")};
    const char *sum = barn_json_optional_text(json, "sum");
    json_object *varied = barn_json_optional(json, "varied", json_type_object);
    file.varied = varied ? json_print(varied) : NULL;
    if (!file.url || !sum || !barn_exact_parse(&sum, &file.sum) || *sum ||
        !barn_json_count(json, "events", &file.events, NULL))
        return barn_fail(err, BARN_ERROR_FORMAT, "the ledger is malformed");
    return barn_result_enter_generated(sample, &file, err);
}

bool barn_generated_read(barn_result *sample, json_object *shown, json_object *state, barn_error *err) {
    json_object *ledger = barn_json_optional(state, "ledger", json_type_object);
    if (ledger) {
        json_object_object_foreach(ledger, key, json) {
            if (!read_file(sample, key, json, err)) return false;
        }
    }
    barn_scaling scaling = {1, NAN};
    bool has_factor = json_object_object_get(shown, "factor"),
         has_total = json_object_object_get(shown, "sum_of_weights");
    if ((has_factor && !barn_json_double(shown, "factor", &scaling.factor, err)) ||
        (has_total && !barn_json_double(shown, "sum_of_weights", &scaling.total, err)))
        return false;
    /* A part that has read nothing of the sample has no say in its scaling. */
    bool has_say = has_factor || has_total || json_object_get_uint64(json_object_object_get(shown, "events")) > 0;
    return !has_say || barn_result_set_scaling(sample, scaling, err);
}
