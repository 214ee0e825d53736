/* write.c - a result as JSON. The layout is in json.h. */
#include "result/json.h"
#include "result/summary/summary.h"

const char *const barn_output_keys[BARN_OUTPUT_KINDS] = {"cutflow", "histograms", "summaries"};
const char *const barn_sum_keys[BARN_SUM_KINDS] = {"values", "variances"};

static json_object *add_object(json_object *parent, const char *key) {
    return json_put(parent, key, json_object_new_object());
}

static json_object *add_array(json_object *parent, const char *key) {
    return json_put(parent, key, json_object_new_array());
}

static json_object *append_object(json_object *array) {
    json_object *child = json_object_new_object();
    json_object_array_add(array, child);
    return child;
}

static void add_text(json_object *parent, const char *key, const char *text) {
    if (text) json_object_object_add(parent, key, barn_json_text(text));
}

static void add_sum(json_object *parent, const char *key, const barn_exact *sum) {
    g_autoptr(GString) text = g_string_new(NULL);
    barn_exact_print(sum, text);
    add_text(parent, key, text->str);
}

/* Where one set of outputs goes. */
typedef struct {
    const barn_result *result;
    const char *variation;
    json_object *shown;
    json_object *state; /* NULL for a total, which is not read back */
} destination;

static bool is_own(const destination *to, barn_output_kind kind, const char *name) {
    return barn_named_find(&barn_result_outputs(to->result, to->variation)->lists[kind], name) != NULL;
}

static json_object *state_of(const destination *to, barn_output_kind kind) {
    return to->state ? add_object(to->state, barn_output_keys[kind]) : NULL;
}

static void write_cuts(const destination *to) {
    json_object *rows = add_array(to->shown, barn_output_keys[BARN_CUTS]), *state = state_of(to, BARN_CUTS);
    barn_cut_row cut;
    for (size_t i = 0; barn_result_cut_at(to->result, to->variation, i, &cut); i++) {
        json_object *row = append_object(rows);
        add_text(row, "name", cut.name);
        json_object_object_add(row, "events", json_object_new_uint64(cut.events));
        json_object_object_add(row, "weight", barn_json_number(cut.weight));
        const barn_cut *sums = barn_result_find_output(to->result, to->variation, BARN_CUTS, cut.name);
        if (state && is_own(to, BARN_CUTS, cut.name)) add_sum(state, cut.name, &sums->weight);
    }
}

/* As text at once: the objects of ten thousand histograms would take ten times the memory. */
static json_object *printed_uhi(const barn_histogram *histogram, json_object **exact, barn_error *err) {
    char *text = barn_json_take_print(barn_histogram_to_uhi(histogram, exact, err), err);
    return text ? barn_json_take_verbatim(text) : NULL;
}

static bool write_histograms(const destination *to, json_object *nominal, barn_error *err) {
    const char *key = barn_output_keys[BARN_HISTOGRAMS];
    json_object *shown = add_object(to->shown, key), *state = state_of(to, BARN_HISTOGRAMS);
    const barn_histogram *histogram;
    for (size_t i = 0; (histogram = barn_result_histogram_at(to->result, to->variation, i)); i++) {
        bool own = is_own(to, BARN_HISTOGRAMS, histogram->name);
        g_autoptr(json_object) exact = NULL;
        json_object *uhi =
            own ? printed_uhi(histogram, state ? &exact : NULL, err)
                : json_object_get(json_object_object_get(json_object_object_get(nominal, key), histogram->name));
        if (!uhi) return false;
        json_object_object_add(shown, histogram->name, uhi);
        if (state && own) json_object_object_add(state, histogram->name, g_steal_pointer(&exact));
    }
    return true;
}

static void write_summaries(const destination *to) {
    if (!barn_result_summary_at(to->result, to->variation, 0, NULL)) return;
    json_object *shown = add_object(to->shown, barn_output_keys[BARN_SUMMARIES]), *state = state_of(to, BARN_SUMMARIES);
    const barn_summary *summary;
    const char *name;
    for (size_t i = 0; (summary = barn_result_summary_at(to->result, to->variation, i, &name)); i++) {
        json_object_object_add(shown, name, barn_summary_to_json(summary));
        if (state && is_own(to, BARN_SUMMARIES, name)) json_object_object_add(state, name, NULL);
    }
}

static bool write_outputs(const destination *to, json_object *nominal, barn_error *err) {
    write_cuts(to);
    if (!write_histograms(to, nominal, err)) return false;
    write_summaries(to);
    return true;
}

static bool write_all_outputs(const barn_result *result, json_object *shown, json_object *state, barn_error *err) {
    json_object_object_add(shown, "events", json_object_new_uint64(result->events));
    if (!write_outputs(&(destination){result, NULL, shown, state}, shown, err)) return false;
    json_object *variations = add_object(shown, "variations"), *states = state ? add_object(state, "variations") : NULL;
    BARN_EACH_NAMED(variation, result->variations) {
        destination to = {result, variation->name, add_object(variations, variation->name),
                          states ? add_object(states, variation->name) : NULL};
        if (!write_outputs(&to, shown, err)) return false;
    }
    if (state && result->has_generated) add_sum(state, "generated", &result->generated);
    return true;
}

static void write_input(const barn_coverage *coverage, json_object *json) {
    const barn_input *input = &coverage->input;
    add_text(json, "url", input->url);
    if (!g_utf8_validate(input->url, -1, NULL)) {
        g_autofree char *escaped = g_uri_escape_string(input->url, "/", FALSE);
        add_text(json, "escaped_url", escaped);
    }
    add_text(json, "table", input->table);
    add_text(json, "identity", input->identity);
    json_object *runs = add_array(json, "partitions");
    for (guint i = 0; i < coverage->runs->len; i++) {
        const barn_partition_run *run = &g_array_index(coverage->runs, barn_partition_run, i);
        json_object *item = append_object(runs);
        json_object_object_add(item, "first", json_object_new_uint64(run->first));
        json_object_object_add(item, "end", json_object_new_uint64(run->end));
    }
}

static void write_records(const barn_result *result, const char *sample, json_object *top) {
    for (guint i = 0; i < result->coverage->len; i++) {
        json_object *json = append_object(json_object_object_get(top, "inputs"));
        write_input(result->coverage->pdata[i], json);
        add_text(json, "sample", sample);
    }
    BARN_EACH_NAMED(file, result->skipped) {
        json_object *json = append_object(json_object_object_get(top, "skipped"));
        add_text(json, "url", file->name);
        add_text(json, "reason", file->item);
        add_text(json, "sample", sample);
    }
}

static bool write_sample(const barn_result *sample, json_object *shown, json_object *state, barn_error *err) {
    if (!write_all_outputs(sample, shown, state, err)) return false;
    json_object_object_add(shown, "is_data", json_object_new_boolean(sample->info.is_data));
    json_object_object_add(shown, "cross_section", barn_json_number(sample->info.cross_section));
    json_object_object_add(shown, "luminosity", barn_json_number(sample->info.luminosity));
    json_object_object_add(shown, "generated", barn_json_number(barn_result_generated(sample)));
    json_object_object_add(shown, "scale", barn_json_number(barn_result_scale(sample)));
    barn_generated_write(sample, shown, state);
    add_text(shown, "label", sample->info.label);
    add_text(shown, "group", sample->info.group);
    return true;
}

static json_object *result_to_json(const barn_result *result, barn_error *err) {
    g_autoptr(json_object) top = json_object_new_object();
    g_autoptr(json_object) state = json_object_new_object();
    bool is_total = result->samples.count || result->is_sample;
    g_autoptr(barn_result) total = is_total ? barn_result_total(result, BARN_ALL_SAMPLES, err) : NULL;
    add_text(top, "format", BARN_RESULT_FORMAT);
    if ((is_total && !total) ||
        !write_all_outputs(total ? total : result, top, result->samples.count ? NULL : state, err))
        return NULL;

    json_object *samples = add_object(top, "samples"), *states = add_object(state, "samples");
    add_array(top, "skipped");
    add_array(top, "inputs");
    write_records(result, NULL, top);
    BARN_EACH_NAMED(sample, result->samples) {
        if (!write_sample(sample->item, add_object(samples, sample->name), add_object(states, sample->name), err))
            return NULL;
        write_records(sample->item, sample->name, top);
    }
    BARN_EACH_NAMED(extra, result->extras) {
        if (extra->item) json_object_object_add(top, extra->name, barn_json_take_verbatim(g_strdup(extra->item)));
    }
    json_object_object_add(top, "state", g_steal_pointer(&state));
    return g_steal_pointer(&top);
}

char *barn_result_to_json(const barn_result *result, barn_error *err) {
    return barn_json_take_print(result_to_json(result, err), err);
}
