/* write.c - a result as JSON, which is written as it is made. The layout is in json.h. */
#include "result/described/description.h"
#include "result/json.h"
#include "result/summary/summary.h"
#include <internal/cutflow.h>

const char *const barn_output_keys[BARN_OUTPUT_KINDS] = {"cutflow", "histograms", "summaries"};
const char *const barn_sum_keys[BARN_SUM_KINDS] = {"values", "variances"};

/* The text of some histogram's axes, which serves the others of its name. */
typedef struct {
    const barn_histogram *of;
    char *text;
} printed_axes;

static void free_axes(void *axes) {
    g_free(((printed_axes *)axes)->text);
    g_free(axes);
}

typedef struct {
    barn_json_stream *out;
    bool is_outline;
    GHashTable *axes;  /* printed_axes, by the histogram's name */
    GHashTable *exact; /* the histograms whose numbers were shown exactly */
} writer;

static void clear_writer(writer *w) {
    g_hash_table_unref(w->axes);
    g_hash_table_unref(w->exact);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(writer, clear_writer)

static void write_sum(barn_json_stream *out, const char *key, const barn_exact *sum) {
    barn_json_begin(out, key, "\"");
    barn_exact_print(sum, out->piece);
    barn_json_raw(out, "\"");
}

/* The outputs as they are shown. */

static void write_cuts(writer *w, const barn_result *result, const char *variation) {
    barn_json_begin(w->out, barn_output_keys[BARN_CUTS], "[");
    barn_cut_row cut;
    for (size_t i = 0; !w->is_outline && barn_result_cut_at(result, variation, i, &cut); i++) {
        barn_json_begin(w->out, NULL, "{");
        barn_json_write_text(w->out, "name", cut.name);
        barn_json_write_count(w->out, "events", cut.events);
        barn_json_write_number(w->out, "weight", cut.weight);
        size_t region_size = barn_result_cut_region(result, i);
        g_autofree char *region = region_size ? g_strndup(cut.name, region_size - 1) : NULL;
        if (region) barn_json_write_text(w->out, "region", region);
        barn_json_raw(w->out, "}");
    }
    barn_json_raw(w->out, "]");
}

static const char *axes_of(writer *w, const barn_histogram *histogram, barn_error *err) {
    printed_axes *known = g_hash_table_lookup(w->axes, histogram->name);
    if (known && barn_histogram_same_axes(known->of, histogram)) return known->text;
    printed_axes fresh = {histogram, barn_histogram_print_axes(histogram, err)};
    if (fresh.text) g_hash_table_insert(w->axes, histogram->name, g_memdup2(&fresh, sizeof fresh));
    return fresh.text;
}

static bool write_histograms(writer *w, const barn_result *result, const char *variation, barn_error *err) {
    barn_json_begin(w->out, barn_output_keys[BARN_HISTOGRAMS], "{");
    const barn_histogram *histogram;
    for (size_t i = 0; !w->is_outline && (histogram = barn_result_histogram_at(result, variation, i)); i++) {
        const char *axes = axes_of(w, histogram, err);
        bool is_exact = false;
        if (!axes || !barn_histogram_write_uhi(w->out, histogram->name, histogram, axes, &is_exact, err)) return false;
        if (is_exact) g_hash_table_add(w->exact, (void *)histogram);
    }
    barn_json_raw(w->out, "}");
    return true;
}

static bool write_summaries(writer *w, const barn_result *result, const char *variation, barn_error *err) {
    if (w->is_outline || !barn_result_summary_at(result, variation, 0, NULL)) return true;
    barn_json_begin(w->out, barn_output_keys[BARN_SUMMARIES], "{");
    const barn_summary *summary;
    const char *name;
    for (size_t i = 0; (summary = barn_result_summary_at(result, variation, i, &name)); i++)
        if (!barn_json_write_taken(w->out, name, barn_summary_to_json(summary), err)) return false;
    barn_json_raw(w->out, "}");
    return true;
}

static bool write_outputs(writer *w, const barn_result *result, const char *variation, barn_error *err) {
    write_cuts(w, result, variation);
    return write_histograms(w, result, variation, err) && write_summaries(w, result, variation, err);
}

static bool write_all_outputs(writer *w, const barn_result *result, barn_error *err) {
    barn_json_write_count(w->out, "events", result->events);
    if (!write_outputs(w, result, NULL, err)) return false;
    barn_json_begin(w->out, "variations", "{");
    const char *variation;
    for (size_t i = 0; !w->is_outline && (variation = barn_result_variation_at(result, i)); i++) {
        barn_json_begin(w->out, variation, "{");
        if (!write_outputs(w, result, variation, err)) return false;
        barn_json_raw(w->out, "}");
    }
    barn_json_raw(w->out, "}");
    return true;
}

/* Their exact sums. */

static void write_states(writer *w, const barn_result *result, const barn_outputs *outputs) {
    for (barn_output_kind kind = 0; !w->is_outline && kind < BARN_OUTPUT_KINDS; kind++) {
        const barn_named *names = &result->nominal.lists[kind];
        if (kind == BARN_SUMMARIES && names->count == 0) continue;
        barn_json_begin(w->out, barn_output_keys[kind], "{");
        BARN_EACH_NAMED(entry, *names) {
            const void *own = barn_named_find(&outputs->lists[kind], entry->name);
            if (!own) continue;
            if (kind == BARN_CUTS)
                write_sum(w->out, entry->name, &((const barn_cut *)own)->weight);
            else if (kind == BARN_SUMMARIES || g_hash_table_contains(w->exact, own))
                barn_json_begin(w->out, entry->name, "null");
            else
                barn_histogram_write_exact(w->out, entry->name, own);
        }
        barn_json_raw(w->out, "}");
    }
}

static void write_all_states(writer *w, const barn_result *result) {
    write_states(w, result, &result->nominal);
    barn_json_begin(w->out, "variations", "{");
    BARN_EACH_NAMED(variation, result->variations) {
        if (w->is_outline) break;
        barn_json_begin(w->out, variation->name, "{");
        write_states(w, result, variation->item);
        barn_json_raw(w->out, "}");
    }
    barn_json_raw(w->out, "}");
    if (result->has_generated) write_sum(w->out, "generated", &result->generated);
}

/* Samples and inputs. */

static void describe_input(const barn_coverage *coverage, json_object *json) {
    const barn_input *input = &coverage->input;
    json_put_text(json, "url", input->url);
    if (!g_utf8_validate(input->url, -1, NULL)) {
        g_autofree char *escaped = g_uri_escape_string(input->url, "/", FALSE);
        json_put_text(json, "escaped_url", escaped);
    }
    json_put_text(json, "table", input->table);
    json_put_text(json, "identity", input->identity);
    json_object *runs = json_put_array(json, "partitions");
    for (guint i = 0; i < coverage->runs->len; i++) {
        const barn_partition_run *run = &g_array_index(coverage->runs, barn_partition_run, i);
        json_object *item = json_append_object(runs);
        json_put_count(item, "first", run->first);
        json_put_count(item, "end", run->end);
    }
}

static bool write_inputs(barn_json_stream *out, const barn_result *result, const char *sample, barn_error *err) {
    for (guint i = 0; i < result->coverage->len; i++) {
        json_object *json = json_object_new_object();
        describe_input(result->coverage->pdata[i], json);
        json_put_text(json, "sample", sample);
        if (!barn_json_write_taken(out, NULL, json, err)) return false;
    }
    return true;
}

static void write_skipped(barn_json_stream *out, const barn_result *result, const char *sample) {
    BARN_EACH_NAMED(file, result->skipped) {
        barn_json_begin(out, NULL, "{");
        barn_json_write_text(out, "url", file->name);
        barn_json_write_text(out, "reason", file->item);
        if (sample) barn_json_write_text(out, "sample", sample);
        barn_json_raw(out, "}");
    }
}

static bool write_records(barn_json_stream *out, const barn_result *result, barn_error *err) {
    barn_json_begin(out, "skipped", "[");
    write_skipped(out, result, NULL);
    BARN_EACH_NAMED(sample, result->samples) write_skipped(out, sample->item, sample->name);
    barn_json_raw(out, "]");
    barn_json_begin(out, "inputs", "[");
    if (!write_inputs(out, result, NULL, err)) return false;
    BARN_EACH_NAMED(sample, result->samples) {
        if (!write_inputs(out, sample->item, sample->name, err)) return false;
    }
    barn_json_raw(out, "]");
    return true;
}

/* The members of a sample and of its state that follow the outputs. */
static void describe_sample(const barn_result *sample, json_object *shown, json_object *state) {
    json_put_flag(shown, "is_data", sample->info.is_data);
    json_put_number(shown, "cross_section", sample->info.cross_section);
    json_put_number(shown, "luminosity", sample->info.luminosity);
    json_put_number(shown, "generated", barn_result_generated(sample));
    json_put_number(shown, "scale", barn_result_scale(sample));
    barn_generated_write(sample, shown, state);
    barn_sample_write_description(&sample->info, shown);
}

static bool write_samples(writer *w, const barn_result *result, bool in_state, barn_error *err) {
    barn_json_begin(w->out, "samples", "{");
    BARN_EACH_NAMED(sample, result->samples) {
        g_autoptr(json_object) shown = json_object_new_object(), state = json_object_new_object();
        describe_sample(sample->item, shown, state);
        barn_json_begin(w->out, sample->name, "{");
        if (in_state) write_all_states(w, sample->item);
        if ((!in_state && !write_all_outputs(w, sample->item, err)) ||
            !barn_json_write_members(w->out, in_state ? state : shown, err))
            return false;
        barn_json_raw(w->out, "}");
    }
    barn_json_raw(w->out, "}");
    return true;
}

static bool write_result(barn_json_stream *out, const barn_result *result, bool is_outline, barn_error *err) {
    bool is_total = !is_outline && (result->samples.count || result->is_sample);
    g_autoptr(barn_result) total = is_total ? barn_result_total(result, BARN_ALL_SAMPLES, err) : NULL;
    if (is_total && !total) return false;
    const barn_result *shown = total ? total : result;
    g_auto(writer) w = {out, is_outline, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_axes),
                        g_hash_table_new(NULL, NULL)};
    barn_json_begin(out, NULL, "{");
    barn_json_write_text(out, "format", BARN_RESULT_FORMAT);
    if (!write_all_outputs(&w, shown, err) || !write_samples(&w, result, false, err) ||
        !write_records(out, result, err))
        return false;
    BARN_EACH_NAMED(extra, result->extras) {
        if (extra->item) barn_json_begin(out, extra->name, extra->item);
    }
    barn_json_begin(out, "state", "{");
    if (!result->samples.count) write_all_states(&w, shown);
    if (!write_samples(&w, result, true, err)) return false;
    barn_json_raw(out, "}}");
    return true;
}

static bool write_whole(barn_json_stream *out, const void *result, barn_error *err) {
    return write_result(out, result, false, err);
}

static bool write_outline(barn_json_stream *out, const void *result, barn_error *err) {
    return write_result(out, result, true, err);
}

bool barn_result_print(const barn_result *result, FILE *file, barn_error *err) {
    if (!barn_json_write_file(file, write_whole, result, err)) return false;
    fputc('\n', file);
    return true;
}

char *barn_result_to_json(const barn_result *result, barn_error *err) {
    return barn_json_write_string(write_whole, result, err);
}

char *barn_result_print_outline(const barn_result *result, barn_error *err) {
    return barn_json_write_string(write_outline, result, err);
}
