/* card.c - gathers the templates of a card, and makes them fit for a likelihood. */
#include "stats/card/card.h"
#include <internal/histogram.h>
#include <math.h>

/* A likelihood has no value where events are seen and none expected. */
static const double LEAST_BACKGROUND = 1e-6;
/* Combine refuses a variation with no events. */
static const double LEAST_SHARE = 1e-3;

typedef struct {
    barn_card *card;
    const barn_processes *processes;
    const barn_card_options *options;
    barn_error *err;
} builder;

G_GNUC_PRINTF(3, 4)
static void note(const builder *b, const card_channel *channel, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_ptr_array_add(b->card->notes, g_strdup_printf("%s: %s", channel->name, text));
}

double card_sum(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    return sum;
}

static bool is_inner(const barn_histogram *like, size_t cell) {
    size_t count;
    const barn_axis_spec *axes = barn_histogram_axes(like, &count);
    while (count--) {
        size_t place = cell % (axes[count].bins + 2);
        if (place == 0 || place > axes[count].bins) return false;
        cell /= axes[count].bins + 2;
    }
    return true;
}

/* Moves the inner cells to the front, and gives the sum of the others. */
static double drop_flow(const barn_yields *yields, double *cells) {
    double outside = 0;
    for (size_t cell = 0, kept = 0; cell < yields->cells; cell++) {
        if (is_inner(yields->like, cell))
            cells[kept++] = cells[cell];
        else
            outside += cells[cell];
    }
    return outside;
}

static size_t raise_to_zero(double *values, size_t count) {
    size_t raised = 0;
    for (size_t i = 0; i < count; i++) {
        raised += values[i] < 0;
        values[i] = fmax(values[i], 0);
    }
    return raised;
}

static bool check_bins(const builder *b, card_channel *channel, const barn_yields *yields, const char *process) {
    if (barn_histogram_storage(yields->like) != BARN_SUMS)
        return barn_fail(b->err, BARN_ERROR_ANALYSIS,
                         "'%s' is of the kind '%s', and a card takes only counts of events", channel->name,
                         barn_storage_name(barn_histogram_storage(yields->like)));
    if (!isfinite(card_sum(yields->values, yields->cells) + card_sum(yields->above, yields->cells)))
        return barn_fail(b->err, BARN_ERROR_ANALYSIS, "'%s' has yields that are not finite in '%s'", process,
                         channel->name);
    size_t count, their_count;
    const barn_axis_spec *axes =
        barn_histogram_axes(channel->like = channel->like ? channel->like : yields->like, &count);
    const barn_axis_spec *theirs = barn_histogram_axes(yields->like, &their_count);
    bool same = count == their_count;
    channel->bins = 1;
    for (size_t i = 0; same && i < count; i++) {
        channel->bins *= axes[i].bins;
        same = axes[i].bins == theirs[i].bins;
        for (uint32_t k = 0; same && k <= axes[i].bins; k++)
            same = barn_axis_spec_edge(&axes[i], k) == barn_axis_spec_edge(&theirs[i], k);
    }
    return same || barn_fail(b->err, BARN_ERROR_ANALYSIS, "the samples have different bins in '%s'", channel->name);
}

static void mend_side(const builder *b, const card_channel *channel, const card_template *t, const char *name,
                      double *side) {
    drop_flow(&t->yields, side);
    raise_to_zero(side, channel->bins);
    if (card_sum(side, channel->bins) > 0) return;
    note(b, channel, "a side of '%s' leaves '%s' no events, and is set to %g of the nominal yields", name, t->name,
         LEAST_SHARE);
    for (size_t i = 0; i < channel->bins; i++) side[i] = LEAST_SHARE * t->yields.values[i];
}

/* Adds what lies in the flow bins to *outside. */
static bool add_template(const builder *b, card_channel *channel, const barn_process *process, bool is_signal,
                         double *outside) {
    g_auto(barn_yields) y = {0};
    if (!barn_yields_read(&y, b->processes, process, 0, channel->name, true, b->err)) return false;
    if (!y.like) return true;
    if (!check_bins(b, channel, &y, process->name)) return false;
    *outside += drop_flow(&y, y.values);
    drop_flow(&y, y.variances);
    if (card_sum(y.values, channel->bins) <= 0) {
        note(b, channel, "'%s' has no positive yield, and is left out", process->name);
        return true;
    }
    size_t raised = raise_to_zero(y.values, channel->bins);
    if (raised) note(b, channel, "'%s' is negative in %zu of the bins, which are set to 0", process->name, raised);
    card_template t = {process->name, is_signal, y};
    for (barn_shift *shift = y.shifts; shift < y.shifts + y.shift_count; shift++) {
        mend_side(b, channel, &t, shift->name, shift->up);
        mend_side(b, channel, &t, shift->name, shift->down);
    }
    g_array_append_val(channel->templates, t);
    y = (barn_yields){0};
    return true;
}

/* None for a signal that is not chosen. */
static barn_role role_in_card(const builder *b, const barn_process *process) {
    if (!b->options->signal || process->role == BARN_ROLE_DATA) return process->role;
    if (g_pattern_match_simple(b->options->signal, process->name)) return BARN_ROLE_SIGNAL;
    return process->role == BARN_ROLE_SIGNAL ? BARN_ROLE_NONE : process->role;
}

static void sum_backgrounds(const card_channel *channel, double *sums) {
    CARD_EACH(card_template, t, channel->templates) {
        for (size_t i = 0; !t->is_signal && i < channel->bins; i++) sums[i] += t->yields.values[i];
    }
}

static void fill_empty_bins(const builder *b, card_channel *channel) {
    barn_yields *largest = NULL;
    CARD_EACH(card_template, t, channel->templates) {
        if (!t->is_signal &&
            (!largest || card_sum(t->yields.values, channel->bins) > card_sum(largest->values, channel->bins)))
            largest = &t->yields;
    }
    if (!largest) largest = &g_array_index(channel->templates, card_template, 0).yields;
    size_t filled = 0;
    for (size_t i = 0; i < channel->bins; i++) {
        bool is_empty = largest->values[i] == 0;
        CARD_EACH(card_template, t, channel->templates) is_empty &= t->is_signal || t->yields.values[i] == 0;
        if (!is_empty) continue;
        filled++;
        largest->values[i] = LEAST_BACKGROUND;
        for (barn_shift *shift = largest->shifts; shift < largest->shifts + largest->shift_count; shift++) {
            shift->up[i] = fmax(shift->up[i], LEAST_BACKGROUND);
            shift->down[i] = fmax(shift->down[i], LEAST_BACKGROUND);
        }
    }
    if (filled) note(b, channel, "there is no background in %zu of the bins, which get %g", filled, LEAST_BACKGROUND);
}

static bool observe(const builder *b, card_channel *channel) {
    g_auto(barn_yields) data = {0};
    if (!b->options->blind &&
        !barn_yields_read(&data, b->processes, NULL, BARN_ROLE_DATA, channel->name, false, b->err))
        return false;
    if (!data.like) {
        if (!b->options->blind) note(b, channel, "there is no data, so the sum of the backgrounds stands for it");
        sum_backgrounds(channel, channel->observed = g_new0(double, channel->bins));
        return true;
    }
    if (!check_bins(b, channel, &data, "data")) return false;
    drop_flow(&data, data.values);
    channel->observed = g_memdup2(data.values, channel->bins * sizeof(double));
    return raise_to_zero(data.values, channel->bins) == 0 ||
           barn_fail(b->err, BARN_ERROR_ANALYSIS,
                     "the data is negative in a bin of '%s'; if it is an estimate, give it a group of its own",
                     channel->name);
}

static bool add_channel(const builder *b, const char *name) {
    CARD_EACH(card_channel, known, b->card->channels) {
        if (g_str_equal(known->name, name)) return true;
    }
    card_channel fresh = {name, .templates = g_array_new(false, false, sizeof(card_template))};
    g_array_append_val(b->card->channels, fresh);
    card_channel *channel = &g_array_index(b->card->channels, card_channel, b->card->channels->len - 1);
    const barn_process *process;
    double outside = 0;
    for (int is_signal = 1; is_signal >= 0; is_signal--)
        for (size_t i = 0; (process = barn_process_at(b->processes, i)); i++)
            if (role_in_card(b, process) == (is_signal ? BARN_ROLE_SIGNAL : BARN_ROLE_BACKGROUND) &&
                !add_template(b, channel, process, is_signal, &outside))
                return false;
    if (!channel->templates->len)
        return barn_fail(b->err, BARN_ERROR_ANALYSIS, "no signal or background has events within the bins of '%s'",
                         name);
    if (outside != 0) note(b, channel, "%.4g expected events lie outside the bins, and are left out", outside);
    fill_empty_bins(b, channel);
    return observe(b, channel);
}

/* The names are those of the samples' histograms, which outlive the card. */
static bool add_channels(const builder *b, const barn_result *result, const char *pattern) {
    const barn_result *sample, *first = barn_result_sample_at(result, 0, NULL);
    const barn_histogram *histogram;
    bool any = false;
    for (size_t s = 0; (sample = barn_result_sample_at(result, s, NULL)); s++) {
        for (size_t i = 0; (histogram = barn_result_histogram_at(sample, NULL, i)); i++) {
            if (!g_pattern_match_simple(pattern, barn_histogram_name(histogram))) continue;
            any = true;
            if (!add_channel(b, barn_histogram_name(histogram))) return false;
        }
    }
    return any || barn_result_histogram(first, NULL, pattern, b->err);
}

static bool check_signal(const builder *b) {
    CARD_EACH(card_channel, channel, b->card->channels) {
        if (g_array_index(channel->templates, card_template, 0).is_signal) return true;
    }
    g_autoptr(GString) known = g_string_new(NULL);
    const barn_process *process;
    for (size_t i = 0; (process = barn_process_at(b->processes, i)); i++) {
        if (role_in_card(b, process) == BARN_ROLE_SIGNAL)
            return barn_fail(b->err, BARN_ERROR_ANALYSIS, "the signal '%s' has no events in these histograms",
                             process->name);
        if (process->role != BARN_ROLE_DATA) g_string_append_printf(known, " '%s'", process->name);
    }
    return barn_fail(b->err, BARN_ERROR_ANALYSIS,
                     "a card needs a signal; give a sample 'is_signal: true', or name with --signal one of%s",
                     known->str);
}

barn_card *barn_card_new(const barn_result *result, const char *const *histograms, const barn_card_options *options,
                         barn_error *err) {
    if (!barn_result_sample_at(result, 0, NULL) || !*histograms) {
        barn_fail(err, BARN_ERROR_USAGE,
                  *histograms ? "a card needs a result with samples: one from 'barn run --samples', as .json or .zip"
                              : "name the histograms that the card is to have");
        return NULL;
    }
    g_autoptr(barn_processes) processes = barn_processes_new(result, err);
    if (!processes) return NULL;
    g_autoptr(barn_card) card = g_new(barn_card, 1);
    *card = (barn_card){g_array_new(false, false, sizeof(card_channel)), g_ptr_array_new_with_free_func(g_free)};
    builder b = {card, processes, options, err};
    for (; *histograms; histograms++)
        if (!add_channels(&b, result, *histograms)) return NULL;
    return check_signal(&b) ? g_steal_pointer(&card) : NULL;
}

void barn_card_free(barn_card *card) {
    if (!card) return;
    CARD_EACH(card_channel, channel, card->channels) {
        CARD_EACH(card_template, t, channel->templates) barn_yields_clear(&t->yields);
        g_array_unref(channel->templates);
        g_free(channel->observed);
    }
    g_array_unref(card->channels);
    g_ptr_array_unref(card->notes);
    g_free(card);
}

const char *barn_card_note_at(const barn_card *card, size_t index) {
    return index < card->notes->len ? card->notes->pdata[index] : NULL;
}

static bool ends_with(const char *path, const char *ending) {
    g_autofree char *lower = g_ascii_strdown(path, -1);
    return g_str_has_suffix(lower, ending);
}

char *barn_card_shapes_path(const char *path) {
    if (!ends_with(path, ".txt")) return NULL;
    return g_strdup_printf("%.*s.shapes.root", (int)(strlen(path) - strlen(".txt")), path);
}

bool barn_card_save(const barn_card *card, const char *path, barn_error *err) {
    if (ends_with(path, ".txt")) return card_save_datacard(card, path, err);
    if (ends_with(path, ".json")) return card_save_workspace(card, path, err);
    return barn_fail(err, BARN_ERROR_USAGE,
                     "cannot tell what to write to '%s'; end its name with .txt for Combine, or .json for pyhf", path);
}
