/* merge.c - adding one result to another: exactly, or scaled for the total of samples. */
#include "result/described/description.h"
#include "result/state.h"
#include "result/summary/summary.h"

/* Adds an output to the one of that name in a variation of `into`. `scale` is 1, or that of the output's result. */
typedef bool output_adder(barn_result *into, const char *variation, const char *name, const void *from, double scale,
                          barn_error *err);

static bool add_cut(barn_result *into, const char *variation, const char *name, const void *output, double scale,
                    barn_error *err) {
    const barn_cut *from = output;
    barn_cut *cut = barn_result_book_cut(into, variation, name, err);
    if (!cut) return false;
    cut->events += from->events;
    cut->region = MAX(cut->region, from->region);
    if (scale == 1)
        barn_exact_merge(&cut->weight, &from->weight);
    else
        barn_exact_add(&cut->weight, 1, &(double){barn_exact_round(&from->weight, NULL) * scale});
    return true;
}

static bool add_histogram(barn_result *into, const char *variation, const char *name, const void *output, double scale,
                          barn_error *err) {
    const barn_histogram *from = output;
    if (scale == 1) return barn_result_add_histogram(into, variation, name, from, err);
    g_autoptr(barn_histogram) scaled = barn_histogram_copy(from, err);
    return scaled && barn_result_add_histogram(into, variation, name, scaled, err);
}

static bool add_summary(barn_result *into, const char *variation, const char *name, const void *from,
                        G_GNUC_UNUSED double scale, barn_error *err) {
    size_t count;
    const char *const *features = barn_summary_features(from, &count);
    barn_summary *summary = barn_result_book_summary(into, variation, name, features, count, err);
    return summary && barn_summary_merge(summary, from, err);
}

static output_adder *const adders[BARN_OUTPUT_KINDS] = {add_cut, add_histogram, add_summary};

/* Puts each cut that `into` lacks after the one that it follows in `from`. Where each side has cuts of its own at one
 * place, they go by name, so that the order of merges does not show. */
static bool interleave_cuts(barn_result *into, const barn_result *from, barn_error *err) {
    barn_named *ours = &into->nominal.lists[BARN_CUTS];
    const barn_named *theirs = &from->nominal.lists[BARN_CUTS];
    size_t place = 0;
    BARN_EACH_NAMED(cut, *theirs) {
        if (!barn_named_find(ours, cut->name)) {
            while (place < ours->count && !barn_named_find(theirs, ours->entries[place].name) &&
                   strcmp(ours->entries[place].name, cut->name) < 0)
                place++;
            if (!barn_result_book_cut(into, NULL, cut->name, err)) return false;
            barn_named_move_last(ours, place);
        }
        place = barn_named_index(ours, cut->name) + 1;
    }
    return true;
}

/* An output that only `from` varies starts, on our side, as a copy of our nominal one. */
static bool separate_varied(barn_result *into, const barn_result *from, barn_output_kind kind, barn_error *err) {
    BARN_EACH_NAMED(variation, from->variations) {
        const barn_outputs *theirs = variation->item, *ours = barn_result_book_outputs(into, variation->name, err);
        if (!ours) return false;
        BARN_EACH_NAMED(output, theirs->lists[kind]) {
            const void *nominal = barn_named_find(&into->nominal.lists[kind], output->name);
            if (nominal && !barn_named_find(&ours->lists[kind], output->name) &&
                !adders[kind](into, variation->name, output->name, nominal, 1, err))
                return false;
        }
    }
    return true;
}

static bool add_outputs(barn_result *into, const barn_result *from, barn_output_kind kind, bool scaled,
                        barn_error *err) {
    if ((kind == BARN_CUTS && !interleave_cuts(into, from, err)) || !separate_varied(into, from, kind, err))
        return false;
    BARN_EACH_NAMED(output, from->nominal.lists[kind]) {
        if (!adders[kind](into, NULL, output->name, output->item, scaled ? barn_result_scale(from) : 1, err))
            return false;
        BARN_EACH_NAMED(variation, into->variations) {
            const barn_outputs *ours = variation->item;
            const void *theirs = barn_result_find_output(from, variation->name, kind, output->name);
            bool varies = theirs != output->item || barn_named_find(&ours->lists[kind], output->name);
            if (!varies) continue;
            double scale = scaled ? barn_result_output_scale(from, variation->name, kind, output->name) : 1;
            if (!adders[kind](into, variation->name, output->name, theirs, scale, err)) return false;
        }
    }
    return true;
}

/* A side with no generator weights counts its events instead. */
static void merge_counts(barn_result *into, const barn_result *from) {
    if (from->has_generated && !into->has_generated) barn_result_add_generator_weights(into, into->events, NULL, NULL);
    if (from->has_generated)
        barn_exact_merge(&into->generated, &from->generated);
    else if (into->has_generated)
        barn_exact_add(&into->generated, from->events, NULL);
    into->events += from->events;
}

bool barn_result_merge(barn_result *into, const barn_result *from, barn_error *err) {
    if (into == from) return barn_fail(err, BARN_ERROR_USAGE, "a result cannot be merged into itself");
    if (into->samples.count && barn_result_has_outputs(from))
        return barn_fail(err, BARN_ERROR_ANALYSIS, "one result has samples and the other has none");
    for (barn_output_kind kind = 0; kind < BARN_OUTPUT_KINDS; kind++)
        if (!add_outputs(into, from, kind, false, err)) return false;
    merge_counts(into, from);
    if (!barn_generated_merge(into, from, err)) return false;
    BARN_EACH_NAMED(entry, from->samples) {
        barn_result *sample = barn_result_book_sample(into, entry->name, barn_result_sample_info(entry->item), err);
        if (!sample) return false;
        if (!barn_result_merge(sample, entry->item, err)) return barn_error_prefix(err, "sample '%s'", entry->name);
    }
    barn_result_merge_records(into, from);
    BARN_EACH_NAMED(extra, from->extras) {
        if (!barn_named_find(&into->extras, extra->name))
            barn_named_put(&into->extras, extra->name, g_strdup(extra->item));
    }
    return barn_result_align_labels(into, err);
}

barn_result *barn_result_copy(const barn_result *result, barn_error *err) {
    g_autoptr(barn_result) copy = barn_result_new();
    if (result->is_sample) barn_result_make_sample(copy, &result->info);
    return barn_result_merge(copy, result, err) ? g_steal_pointer(&copy) : NULL;
}

static bool add_to_total(barn_result *total, const barn_result *part, barn_error *err) {
    total->events += part->events;
    return add_outputs(total, part, BARN_CUTS, true, err) && add_outputs(total, part, BARN_HISTOGRAMS, true, err);
}

const char *barn_result_group_of(const barn_named_entry *sample) {
    const char *group = ((const barn_result *)sample->item)->info.group;
    return group ? group : sample->name;
}

barn_result *barn_result_total(const barn_result *result, barn_sample_choice choice, barn_error *err) {
    return barn_result_group_total(result, NULL, choice, err);
}

/* A histogram that no simulation has still shows, as the data's. */
static bool add_own_histograms(barn_result *total, const barn_result *data, barn_error *err) {
    BARN_EACH_NAMED(output, data->nominal.lists[BARN_HISTOGRAMS]) {
        if (!barn_named_find(&total->nominal.lists[BARN_HISTOGRAMS], output->name) &&
            !add_histogram(total, NULL, output->name, output->item, 1, err))
            return false;
    }
    return true;
}

typedef enum { SIMULATED, OBSERVED, ESTIMATED } sample_kind;

typedef struct {
    const barn_result *result;
    const char *group; /* or NULL for all */
    sample_kind kind;
    barn_role role; /* unless it is none, this alone decides */
} selection;

/* Within its group, a background that is estimated from data adds to simulation. */
static bool is_selected(const selection *s, const barn_named_entry *entry) {
    const barn_result *sample = entry->item;
    barn_role role = barn_sample_role(sample, entry->name);
    if (s->role != BARN_ROLE_NONE) return role == s->role;
    if (role == BARN_ROLE_NONE || (s->group && !g_str_equal(s->group, barn_result_group_of(entry)))) return false;
    if (role == BARN_ROLE_DATA) return s->kind == OBSERVED;
    return s->kind == (sample->info.is_data && !s->group ? ESTIMATED : SIMULATED);
}

static bool stands_in(const selection *s, const barn_result *varied, const char *variation,
                      const barn_named_entry *sample) {
    return g_strcmp0(varied->info.variation, variation) == 0 && is_selected(s, sample) &&
           barn_sample_replaces(s->result, varied, sample);
}

/* Whether a sample is in the sum under a variation for which some samples stand in. */
static bool counts_under(const selection *s, const barn_named_entry *sample, const char *variation) {
    BARN_EACH_NAMED(other, s->result->samples) {
        if (stands_in(s, sample->item, variation, other)) return true;
        if (stands_in(s, other->item, variation, sample)) return false;
    }
    return is_selected(s, sample);
}

/* Makes that variation of the total anew. */
static bool add_replaced(barn_result *total, const selection *s, const char *variation, barn_error *err) {
    barn_outputs_clear(barn_result_book_outputs(total, variation, err));
    BARN_EACH_NAMED(entry, s->result->samples) {
        if (!counts_under(s, entry, variation)) continue;
        const barn_result *sample = entry->item;
        const char *theirs = sample->info.variation ? NULL : variation;
        for (barn_output_kind kind = BARN_CUTS; kind <= BARN_HISTOGRAMS; kind++) {
            BARN_EACH_NAMED(output, total->nominal.lists[kind]) {
                const void *own = barn_result_find_output(sample, theirs, kind, output->name);
                double scale = barn_result_output_scale(sample, theirs, kind, output->name);
                if (own && !adders[kind](total, variation, output->name, own, scale, err))
                    return barn_error_prefix(err, "cannot add sample '%s' to the others", entry->name);
            }
        }
    }
    return true;
}

/* Sets *any if there is such a sample. */
static barn_result *add_samples(const selection *s, bool *any, barn_error *err) {
    g_autoptr(barn_result) total = barn_result_new();
    if (!add_to_total(total, s->result, err)) return NULL;
    BARN_EACH_NAMED(entry, s->result->samples) {
        if (!is_selected(s, entry)) continue;
        *any = true;
        if (add_to_total(total, entry->item, err)) continue;
        barn_error_prefix(err, "cannot add sample '%s' to the others", entry->name);
        return NULL;
    }
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    BARN_EACH_NAMED(entry, s->result->samples) {
        const char *variation = barn_result_sample_info(entry->item)->variation;
        if (variation && counts_under(s, entry, variation) && g_hash_table_add(done, (char *)variation) &&
            !add_replaced(total, s, variation, err))
            return NULL;
    }
    return g_steal_pointer(&total);
}

barn_result *barn_result_role_total(const barn_result *result, barn_role role, barn_error *err) {
    return add_samples(&(selection){result, .role = role}, &(bool){false}, err);
}

barn_result *barn_result_group_total(const barn_result *result, const char *group, barn_sample_choice choice,
                                     barn_error *err) {
    selection s = {result, group, choice == BARN_DATA_SAMPLES ? OBSERVED : SIMULATED, BARN_ROLE_NONE};
    bool any = false;
    g_autoptr(barn_result) total = add_samples(&s, &any, err);
    if (!total || choice != BARN_ALL_SAMPLES || !result->samples.count) return g_steal_pointer(&total);
    for (s.kind = OBSERVED; s.kind <= ESTIMATED; s.kind++) {
        bool is_first = !any;
        g_autoptr(barn_result) data = add_samples(&s, &any, err);
        if (!data || (!is_first && !add_own_histograms(total, data, err))) return NULL;
        total->events += data->events;
        if (!is_first) continue;
        barn_result_free(total);
        total = g_steal_pointer(&data);
    }
    if (!group) total->events = barn_result_events(result);
    return g_steal_pointer(&total);
}
