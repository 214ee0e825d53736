/* totals.c - see totals.h. An ancestor gives a sum that it states or that was recorded before cuts, or else the input
 * has all its events and these add their weights as they are read. */
#include "dataset/totals.h"
#include "column/masks.h"
#include "format/format.h"
#include "result/fill.h"
#include "result/generated.h"
#include <math.h>

/* The column of which the table Runs states the sum. */
#define STATED_WEIGHT "genWeight"

struct barn_total {
    barn_arena arena;
    const barn_sample *sample;
    const barn_ledger *ledger;
    barn_scaling scaling;
    barn_generated_file *files; /* for each ancestor */
    bool *sums_events;          /* likewise */
};

void barn_total_free(barn_total *total) {
    if (!total) return;
    barn_arena_clear(&total->arena);
    g_free(total);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_total, barn_total_free)

bool barn_sample_is_normalised(const barn_sample *sample) {
    return sample && !sample->is_data && !isnan(sample->cross_section * sample->luminosity);
}

bool barn_sample_states_total(const barn_sample *sample) {
    const barn_constant *total = barn_sample_is_normalised(sample) ? barn_sample_key(sample, "sum_of_weights") : NULL;
    return total && total->type != BARN_STRING;
}

static double number_of(const barn_constant *constant) {
    return constant->type == BARN_F64 ? constant->number : (double)constant->integer;
}

static bool is_read(const barn_sample *sample, const bool *read, const char *key) {
    for (size_t i = 0; i < sample->constant_count; i++)
        if (read[i] && barn_sample_key(&(barn_sample){.constants = &sample->constants[i], .constant_count = 1}, key))
            return true;
    return false;
}

/* What the analysis reads, it applies itself. One that divides by the total does the whole normalisation, so that the
 * cross-section and the luminosity cancel too where it reads them. */
barn_scaling barn_sample_scaling(const barn_sample *sample, const bool *read) {
    static const char *const factors[] = {"k_factor", "filter_efficiency"};
    barn_scaling scaling = {1, NAN};
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
        const barn_constant *factor = barn_sample_key(sample, factors[i]);
        if (factor && !is_read(sample, read, factors[i])) scaling.factor *= number_of(factor);
    }
    if (!barn_sample_states_total(sample)) return scaling;
    scaling.total = number_of(barn_sample_key(sample, "sum_of_weights"));
    if (is_read(sample, read, "sum_of_weights"))
        scaling.total = (is_read(sample, read, "cross_section") ? sample->cross_section : 1) *
                        (is_read(sample, read, "luminosity") ? sample->luminosity : 1);
    return scaling;
}

/* Exactly, so that it does not matter how the events are grouped. */
static void add_times(barn_exact *sum, uint64_t count, double weight) {
    int position = 0;
    int64_t significand = barn_double_split(weight, &position);
    barn_exact_add_integer(sum, (barn_int128)significand * count, position);
}

static bool add_stated(const barn_ancestor *a, const char *weight, barn_exact *sum) {
    if (!weight && barn_ancestor_is_reduced(a) && a->stated_events < 0x1p63)
        add_times(sum, (uint64_t)a->stated_events, a->weight);
    else if (g_strcmp0(weight, STATED_WEIGHT) == 0 && isfinite(a->stated_sum))
        barn_exact_add(sum, 1, &(double){a->stated_sum * a->weight});
    else
        return false;
    return true;
}

static bool add_held(const barn_ancestor *a, const char *weight, barn_exact *sum) {
    if (a->counted && !weight) add_times(sum, a->held.events, a->weight);
    return a->counted && (!weight || barn_origin_sum(&a->held, weight, sum));
}

static bool refuse_reduced(const barn_ancestor *a, const char *weight, barn_error *err) {
    return barn_fail(err, BARN_ERROR_ANALYSIS,
                     "'%s' has only some of the events that were generated, and its tree Runs does not tell %s%s%s; "
                     "give 'sum_of_weights' as a number, TREE.COLUMN or HISTOGRAM[BIN], or as 'events' to sum those "
                     "that are there",
                     a->url, weight ? "their sum of '" : "how many", weight ? weight : "", weight ? "'" : "");
}

static bool refuse_unknown(const barn_source *source, const barn_ancestor *a, const char *weight, barn_error *err) {
    if (!a->counted)
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "'%s' does not tell how many events there were before its cuts; give 'sum_of_weights' as a "
                         "number",
                         source->info.url);
    return barn_fail(err, BARN_ERROR_ANALYSIS,
                     "'%s' has no sum of '%s' from before its cuts; give 'sum_of_weights' as a number, or %s %s",
                     source->info.url, weight,
                     a->via ? "keep the weight under its first name, and not as" : "skim again with --weight", weight);
}

/* Where no cut took an event, any column can still be summed. */
static bool lacks_nothing(const barn_ledger *ledger, const barn_source *source) {
    uint64_t events = 0;
    for (size_t i = 0; i < ledger->count; i++) {
        const barn_ancestor *a = &ledger->ancestors[i];
        if (!a->counted || a->doubted || barn_ancestor_is_reduced(a)) return false;
        events += a->held.events;
    }
    return events == (uint64_t)source->info.events && barn_mask_find(source->info.schema, NULL) == SIZE_MAX;
}

static bool find_sum(barn_total *total, barn_dataset *dataset, size_t input, barn_source *source, size_t index,
                     barn_error *err) {
    const barn_ancestor *a = &total->ledger->ancestors[index];
    const barn_constant *key = barn_sample_key(total->sample, "sum_of_weights");
    const char *weight = total->sample->weight_column;
    barn_exact *sum = &total->files[index].sum;
    if (key && key->type != BARN_STRING) return true;
    if (key && !g_str_equal(key->text, "events")) {
        barn_exact named = {0};
        if (!barn_ancestor_named_sum(dataset, input, source, a, key->text, &named, err))
            return barn_error_prefix(err, "sum_of_weights");
        barn_exact_add(sum, 1, &(double){barn_exact_round(&named, NULL) * a->weight});
        return true;
    }
    if (!key && a->doubted)
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "'%s' cannot tell how many events were generated, since %s; give 'sum_of_weights' as a "
                         "number, or as 'events' if it is the sum over %s",
                         source->info.url,
                         a->lumped ? "it has no ledger and the inputs that it was made from are gone or changed"
                                   : "text, and what an earlier barn or --unique wrote, has no record of cuts",
                         a->lumped ? "those inputs" : "the events that are there");
    if (!key && add_stated(a, weight, sum)) return true;
    if (!key && barn_ancestor_is_reduced(a)) return refuse_reduced(a, weight, err);
    total->sums_events[index] = a->whole;
    return a->whole || add_held(a, weight, sum) || refuse_unknown(source, a, weight, err);
}

static bool find_sums(barn_total *total, barn_dataset *dataset, size_t input, barn_source *source, barn_error *err) {
    const barn_ledger *ledger = total->ledger;
    bool ok = true, normalised = barn_sample_is_normalised(total->sample);
    for (size_t i = 0; ok && i < ledger->count; i++) ok = find_sum(total, dataset, input, source, i, err);
    const barn_constant *key = barn_sample_key(total->sample, "sum_of_weights");
    bool is_named = key && g_strcmp0(key->text, "events") != 0;
    if (ok || (normalised && (is_named || !lacks_nothing(ledger, source)))) return ok;
    for (size_t i = 0; i < ledger->count; i++) {
        total->files[i].sum = (barn_exact){0};
        total->sums_events[i] = true;
    }
    return true;
}

/* A total that was stated or recorded still has the duplicates in it. */
static bool check_unique(const barn_total *total, barn_error *err) {
    for (size_t i = 0; i < total->ledger->count; i++)
        if (!total->sums_events[i])
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "the total of '%s' would count the events that 'unique' takes away; give "
                             "'sum_of_weights' as a number",
                             total->ledger->ancestors[i].url);
    return true;
}

/* What is read in part brings that share of its total. Events that add their own weights have seen to that. */
static void take_share(barn_total *total, const barn_head *head) {
    if (head->sample_share) total->scaling.total *= head->sample_share;
    for (size_t i = 0; head->file_share && i < total->ledger->count; i++) {
        barn_generated_file *file = &total->files[i];
        double part = barn_exact_round(&file->sum, NULL) * head->file_share;
        file->sum = (barn_exact){0};
        barn_exact_add(&file->sum, 1, &part);
        file->events = (uint64_t)round((double)file->events * head->file_share);
    }
}

/* Rows with event_weight() in them get a scale of 1, which the generator's own weight would not suit. */
static bool leave_unscaled(barn_total *total, const barn_source *source, barn_error *err) {
    const barn_sample *sample = total->sample;
    total->scaling = (barn_scaling){1, sample->cross_section * sample->luminosity};
    for (size_t i = 0; sample->weight_column && i < total->ledger->count; i++)
        if (barn_origin_sum(&total->ledger->ancestors[i].held, sample->weight_column, &(barn_exact){0}))
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "'%s' is normalised already, by event_weight(); weight its rows by that column, and not "
                             "by the generator weight '%s'",
                             source->info.url, sample->weight_column);
    return true;
}

/* One cross-section cannot serve several samples, nor one total. */
static bool check_unmixed(const barn_ledger *ledger, const barn_source *source, barn_error *err) {
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->ancestors[i].mixed)
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "'%s' has the rows of several samples, and so no one total; write them apart, as with -o "
                             "'{sample}-{file}.root', or with their weight, as in keep(w=event_weight())",
                             source->info.url);
    return true;
}

barn_total *barn_total_new(barn_dataset *dataset, size_t input, barn_source *source, const bool *read,
                           barn_error *err) {
    g_autoptr(barn_total) total = g_new0(barn_total, 1);
    const barn_sample *sample = total->sample = barn_dataset_sample(dataset, input);
    total->scaling = barn_sample_scaling(sample, read);
    const barn_ledger *ledger = total->ledger = barn_input_ledger_read(dataset, input, source, &total->arena, err);
    if (!ledger) return NULL;
    if (!barn_ledger_weight(ledger, &(double){0})) {
        barn_fail(err, BARN_ERROR_ANALYSIS, "'%s' has rows of trees with different weights; keep each tree's apart",
                  source->info.url);
        return NULL;
    }
    total->files = barn_arena_new(&total->arena, barn_generated_file, ledger->count + 1);
    total->sums_events = barn_arena_new(&total->arena, bool, ledger->count + 1);
    bool finds_total = barn_sample_is_normalised(sample) && !barn_sample_states_total(sample);
    for (size_t i = 0; i < ledger->count; i++) {
        const barn_ancestor *a = &ledger->ancestors[i];
        total->files[i] = (barn_generated_file){
            barn_ancestor_key(a, &total->arena), a->url, finds_total ? a->via : NULL,
            .events = a->stated_events >= 0 && a->stated_events < 0x1p63 ? (uint64_t)a->stated_events : a->held.events};
    }
    if (barn_ledger_is_scaled(ledger)) return leave_unscaled(total, source, err) ? g_steal_pointer(&total) : NULL;
    if (finds_total && !check_unmixed(ledger, source, err)) return NULL;
    if (!find_sums(total, dataset, input, source, err)) return NULL;
    if (finds_total && barn_dataset_member(dataset, input)->unique && !check_unique(total, err)) return NULL;
    take_share(total, &barn_dataset_member(dataset, input)->head);
    return g_steal_pointer(&total);
}

const barn_ledger *barn_total_ledger(const barn_total *total) { return total->ledger; }

double barn_total_size(const barn_total *total, size_t ancestor) {
    const barn_ancestor *a = &total->ledger->ancestors[ancestor];
    const barn_constant *key = barn_sample_key(total->sample, "sum_of_weights");
    if (total->sums_events[ancestor]) return 0;
    if (key && g_strcmp0(key->text, "events") == 0) return (double)a->held.events;
    if (a->stated_events >= 0) return a->stated_events;
    if (!key && a->counted && !a->whole) return (double)a->held.events;
    return fabs(barn_exact_round(&total->files[ancestor].sum, NULL));
}

void barn_total_set_varied(barn_total *total, size_t ancestor, const char *varied) {
    total->files[ancestor].varied = barn_arena_text_or_null(&total->arena, varied);
}

bool barn_total_sums_events(const barn_total *total, uint64_t partition) {
    return total->sums_events[barn_ledger_ancestor_at(total->ledger, partition)];
}

bool barn_total_enter(const barn_total *total, barn_result *sample, uint64_t partition, uint64_t events,
                      barn_error *err) {
    for (size_t i = 0; partition == 0 && i < total->ledger->count; i++)
        if (!barn_result_enter_generated(sample, &total->files[i], err)) return false;
    /* With a column of weights, the executor has added them. */
    barn_exact counted = {0};
    if (barn_total_sums_events(total, partition) && !total->sample->weight_column)
        add_times(&counted, events, total->ledger->ancestors[0].weight);
    barn_result_add_generated(sample, &counted);
    return barn_result_set_scaling(sample, total->scaling, err);
}
