/* datacard.c - a card as a Combine datacard, and a ROOT file of its shapes beside it. */
#include "result/named.h"
#include "stats/card/card.h"
#include <barn/number.h>
#include <barn/output.h>
#include <math.h>

#define OBSERVED "data_obs"

/* What Combine calls something, and how it numbers a process or whether an uncertainty has a shape anywhere. */
typedef struct {
    char *word;
    int number;
} spelling;

typedef struct {
    const barn_card *card;
    barn_named channels, processes, uncertainties; /* spelling, by barn's name */
    int signals, backgrounds;
    barn_result *shapes;
    GString *text;
    barn_error *err;
} writer;

static void free_spelling(void *memory) {
    g_free(((spelling *)memory)->word);
    g_free(memory);
}

static void clear_writer(writer *w) {
    barn_named_clear(&w->channels, free_spelling);
    barn_named_clear(&w->processes, free_spelling);
    barn_named_clear(&w->uncertainties, free_spelling);
    barn_result_free(w->shapes);
    g_string_free(w->text, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(writer, clear_writer)

/* Combine takes words of letters, digits and _ that begin with no digit. */
static spelling *spell(const writer *w, barn_named *known, const char *prefix, const char *name) {
    spelling *own = barn_named_find(known, name);
    if (own) return own;
    g_autofree char *word =
        g_strconcat(g_ascii_isalpha(*name) && !g_str_equal(name, OBSERVED) ? "" : prefix, name, NULL);
    g_strcanon(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    BARN_EACH_NAMED(other, *known) {
        if (!g_str_equal(((spelling *)other->item)->word, word)) continue;
        barn_fail(w->err, BARN_ERROR_ANALYSIS, "'%s' and '%s' would both be '%s' in a datacard; rename one",
                  other->name, name, word);
        return NULL;
    }
    barn_named_put(known, name, own = g_new(spelling, 1));
    *own = (spelling){g_steal_pointer(&word), 0};
    return own;
}

static const spelling *spelt(const barn_named *known, const char *name) { return barn_named_find(known, name); }

/* Signals count down from 0, and backgrounds up from 1. */
static bool spell_template(writer *w, const card_template *t) {
    bool is_new = !spelt(&w->processes, t->name);
    spelling *process = spell(w, &w->processes, "process_", t->name);
    if (!process) return false;
    if (is_new) process->number = t->is_signal ? -w->signals++ : ++w->backgrounds;
    if (t->is_signal != (process->number <= 0))
        return barn_fail(w->err, BARN_ERROR_ANALYSIS, "the group '%s' has both signal and background; split it",
                         t->name);
    for (size_t i = 0; i < t->yields.shift_count; i++) {
        spelling *uncertainty = spell(w, &w->uncertainties, "uncertainty_", t->yields.shifts[i].name);
        if (!uncertainty) return false;
        uncertainty->number |= t->yields.shifts[i].rate_up == 0;
    }
    return true;
}

static bool spell_all(writer *w) {
    CARD_EACH(card_channel, channel, w->card->channels) {
        if (!spell(w, &w->channels, "bin_", channel->name)) return false;
        CARD_EACH(card_template, t, channel->templates) {
            if (!spell_template(w, t)) return false;
        }
    }
    return true;
}

/* The bins keep their edges where there is one axis, and else are numbered. */
static bool add_shape(const writer *w, const card_channel *channel, const char *name, const double *values,
                      const double *variances) {
    size_t count;
    const barn_axis_spec *own = barn_histogram_axes(channel->like, &count);
    barn_axis_spec axis = {(uint32_t)channel->bins, 0, .high = (double)channel->bins};
    if (count == 1 && isfinite(own->high - own->low))
        axis = (barn_axis_spec){own->bins, own->low, own->high, own->edges, .label = own->label};
    size_t cells = channel->bins + 2;
    g_autofree double *padded = g_new0(double, 2 * cells);
    memcpy(padded + 1, values, channel->bins * sizeof *values);
    memcpy(padded + cells + 1, variances, channel->bins * sizeof *variances);
    g_autofree char *path = g_strjoin("/", spelt(&w->channels, channel->name)->word, name, NULL);
    if (barn_result_histogram(w->shapes, NULL, path, NULL))
        return barn_fail(w->err, BARN_ERROR_ANALYSIS, "two shapes would be named '%s'; rename one", path);
    barn_histogram *histogram = barn_histogram_new(path, &axis, 1, padded, padded + cells, w->err);
    return histogram && barn_result_take_histogram(w->shapes, NULL, histogram, w->err);
}

static bool add_shapes(const writer *w, const card_channel *channel, const card_template *t) {
    const char *process = spelt(&w->processes, t->name)->word;
    const barn_yields *y = &t->yields;
    if (!add_shape(w, channel, process, y->values, y->variances)) return false;
    for (const barn_shift *shift = y->shifts; shift < y->shifts + y->shift_count; shift++) {
        const spelling *uncertainty = spelt(&w->uncertainties, shift->name);
        g_autofree char *up = g_strdup_printf("%s_%sUp", process, uncertainty->word);
        g_autofree char *down = g_strdup_printf("%s_%sDown", process, uncertainty->word);
        if (uncertainty->number && (!add_shape(w, channel, up, shift->up, y->variances) ||
                                    !add_shape(w, channel, down, shift->down, y->variances)))
            return false;
    }
    return true;
}

static bool add_all_shapes(const writer *w) {
    CARD_EACH(card_channel, channel, w->card->channels) {
        if (!add_shape(w, channel, OBSERVED, channel->observed, channel->observed)) return false;
        CARD_EACH(card_template, t, channel->templates) {
            if (!add_shapes(w, channel, t)) return false;
        }
    }
    return true;
}

/* The text: tables whose columns are at least this wide. */
enum { HEADING_WIDTH = 28, CELL_WIDTH = 18 };

static void begin_line(const writer *w, const char *heading, const char *type) {
    while (w->text->str[w->text->len - 1] == ' ') g_string_truncate(w->text, w->text->len - 1);
    g_string_append_printf(w->text, "\n%-*s %-5s", HEADING_WIDTH - 6, heading, type);
}

static void put_cell(const writer *w, const char *cell) { g_string_append_printf(w->text, " %-*s", CELL_WIDTH, cell); }

static void put_number(const writer *w, double number) {
    char digits[BARN_NUMBER_SIZE];
    put_cell(w, barn_format_double(number, digits));
}

static void put_rate(const writer *w, const barn_shift *shift) {
    char down[BARN_NUMBER_SIZE], up[BARN_NUMBER_SIZE];
    g_autofree char *both =
        g_strjoin("/", barn_format_double(shift->rate_down, down), barn_format_double(shift->rate_up, up), NULL);
    put_cell(w, shift->rate_down == 1 / shift->rate_up ? up : both);
}

static void put_effect(const writer *w, const card_template *t, const barn_named_entry *uncertainty) {
    const barn_shift *shift = t->yields.shifts, *end = shift + t->yields.shift_count;
    while (shift < end && !g_str_equal(shift->name, uncertainty->name)) shift++;
    if (shift == end)
        put_cell(w, "-");
    else if (((spelling *)uncertainty->item)->number)
        put_cell(w, "1");
    else
        put_rate(w, shift);
}

#define EACH_COLUMN(w, channel, t)                                                                                     \
    CARD_EACH(card_channel, channel, (w)->card->channels) CARD_EACH(card_template, t, (channel)->templates)

static void write_text(const writer *w, const char *shapes) {
    static const char rule[] = "----------------------";
    g_string_append_printf(w->text,
                           "# A datacard from barn\nimax %zu\njmax %zu\nkmax %zu\n%s\n"
                           "shapes * * %s $CHANNEL/$PROCESS $CHANNEL/$PROCESS_$SYSTEMATIC\n%s",
                           w->channels.count, w->processes.count - 1, w->uncertainties.count, rule, shapes, rule);
    begin_line(w, "bin", "");
    CARD_EACH(card_channel, channel, w->card->channels) put_cell(w, spelt(&w->channels, channel->name)->word);
    begin_line(w, "observation", "");
    CARD_EACH(card_channel, channel, w->card->channels) put_number(w, card_sum(channel->observed, channel->bins));
    begin_line(w, rule, "");
    begin_line(w, "bin", "");
    EACH_COLUMN(w, channel, t) put_cell(w, spelt(&w->channels, channel->name)->word);
    begin_line(w, "process", "");
    EACH_COLUMN(w, channel, t) put_cell(w, spelt(&w->processes, t->name)->word);
    begin_line(w, "process", "");
    EACH_COLUMN(w, channel, t)
    g_string_append_printf(w->text, " %-*d", CELL_WIDTH, spelt(&w->processes, t->name)->number);
    begin_line(w, "rate", "");
    EACH_COLUMN(w, channel, t) put_number(w, card_sum(t->yields.values, channel->bins));
    begin_line(w, rule, "");
    BARN_EACH_NAMED(uncertainty, w->uncertainties) {
        const spelling *own = uncertainty->item;
        begin_line(w, own->word, own->number ? "shape" : "lnN");
        EACH_COLUMN(w, channel, t) put_effect(w, t, uncertainty);
    }
    begin_line(w, "* autoMCStats 0", "");
    g_string_truncate(w->text, strlen(g_strchomp(w->text->str)));
    g_string_append_c(w->text, '\n');
}

bool card_save_datacard(const barn_card *card, const char *path, barn_error *err) {
    g_auto(writer) w = {card, .shapes = barn_result_new(), .text = g_string_new(NULL), .err = err};
    g_autofree char *shapes = barn_card_shapes_path(path), *base = g_path_get_basename(shapes);
    if (strpbrk(base, " \t\r\n#$"))
        return barn_fail(err, BARN_ERROR_USAGE, "a datacard cannot name '%s'; leave out spaces, # and $", base);
    if (!spell_all(&w) || !add_all_shapes(&w)) return false;
    write_text(&w, base);
    /* The card appears only once its shapes are there. */
    g_autoptr(barn_output) output = barn_output_open(path, 0, err);
    return output && barn_output_write(output, w.text->str, w.text->len, err) &&
           barn_result_save_root(w.shapes, shapes, "{histogram}", err) && barn_output_commit(output, err);
}
