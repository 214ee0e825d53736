/* style.c - the one table of a plot's options, and the reading of their values. See style.h. */
#include "plot/style.h"
#include "result/described/description.h"
#include "result/fill.h"
#include <math.h>

#define AT(field) offsetof(barn_plot_style, field)

static const barn_plot_option table[] = {
    {"log", BARN_PLOT_FLAG, AT(log), NULL, "Draw the contents on a log scale", true},
    {"log-x", BARN_PLOT_FLAG, AT(log_x), NULL, "Draw the first axis on a log scale", false},
    {"x-range", BARN_PLOT_RANGE, AT(x_range), "LO HI", "The ends of the x axis; either may be 'auto'", false},
    {"y-range", BARN_PLOT_RANGE, AT(y_range), "LO HI", "The ends of the y axis", false},
    {"z-range", BARN_PLOT_RANGE, AT(z_range), "LO HI", "The ends of a map's colours", false},
    {"per-width", BARN_PLOT_FLAG, AT(per_width), NULL, "Divide each bin by its width", false},
    {"blind", BARN_PLOT_RANGES, AT(blind), "LO HI", "Hide the data in a range; may be repeated", false},
    {"signal-scale", BARN_PLOT_AMOUNT, AT(signal_scale), "N", "Multiply the signals, and say so", false},
    {"stat-only", BARN_PLOT_FLAG, AT(stat_only), NULL, "Leave all but statistics out of the band", false},
    {"shapes", BARN_PLOT_FLAG, AT(shapes), NULL, "Draw each group as a line of unit area", false},
    {"overlay", BARN_PLOT_FLAG, AT(overlay), NULL, "Draw all the histograms in one plot", false},
    {"legend", BARN_PLOT_TEXTS, AT(legend), "TEXT", "The name of what is overlaid; once for each", false},
    {"panel", BARN_PLOT_PANEL, AT(panel), "KIND", "The lower panel: ratio, pull or none", false},
    {"no-ratio", BARN_PLOT_FLAG, AT(no_ratio), NULL, "The same as --panel none", true},
    {"panel-range", BARN_PLOT_RANGE, AT(panel_range), "LO HI", "The ends of the lower panel", false},
    {"panel-label", BARN_PLOT_TEXT, AT(panel_label), "TEXT", "The title of the lower panel", false},
    {"title", BARN_PLOT_TEXT, AT(title), "TEXT", "The heading (default: the histogram's name)", true},
    {"x-label", BARN_PLOT_TEXT, AT(x_label), "TEXT", "The title of the x axis", true},
    {"y-label", BARN_PLOT_TEXT, AT(y_label), "TEXT", "The title of the y axis", true},
    {"note", BARN_PLOT_TEXT, AT(note), "TEXT", "Lines of text for a corner", false},
    {"experiment", BARN_PLOT_TEXT, AT(experiment), "NAME", "CMS, ATLAS or LHCb in its style, or another", false},
    {"status", BARN_PLOT_TEXT, AT(status), "TEXT", "What follows that name, such as Preliminary", false},
    {"luminosity", BARN_PLOT_AMOUNT, AT(luminosity), "N", "For the label, in 1/pb (default: the samples')", false},
    {"energy", BARN_PLOT_AMOUNT, AT(energy), "N", "For the label, in TeV", false},
};

const barn_plot_option *barn_plot_option_at(size_t index) { return index < G_N_ELEMENTS(table) ? &table[index] : NULL; }

const barn_plot_option *barn_plot_option_named(const char *name, barn_error *err) {
    g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
    barn_nearest nearest = {.wanted = dashed};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (g_str_equal(dashed, table[i].name)) return &table[i];
        barn_nearest_offer(&nearest, table[i].name);
    }
    g_autofree char *meant = g_strdup(nearest.best);
    if (!meant)
        barn_fail(err, BARN_ERROR_USAGE, "a plot has no option '%s'; 'barn plot --help' lists them", name);
    else
        barn_fail(err, BARN_ERROR_USAGE, "a plot has no option '%s'; did you mean '%s'?", name,
                  strchr(name, '-') ? meant : g_strdelimit(meant, "-", '_'));
    return NULL;
}

/* The place of a word in a list that ends with NULL, in any letter case; or -1. */
static int place_among(const char *word, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (g_ascii_strcasecmp(word, words[i]) == 0) return i;
    return -1;
}

static bool is_yes(const char *word) { return place_among(word, (const char *[]){"true", "yes", "on", NULL}) >= 0; }
static bool is_no(const char *word) { return place_among(word, (const char *[]){"false", "no", "off", NULL}) >= 0; }

static bool read_number(const char *text, double *number) {
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end > text && !*end && !isnan(*number);
}

/* `is_endless` is for a range of values, which may be infinite; the ends of an axis may be left open. */
static bool read_range(const char *text, bool is_endless, barn_plot_range *range) {
    g_auto(GStrv) words = g_strsplit(text, " ", 3);
    if (g_strv_length(words) != 2) return false;
    double ends[2];
    for (int i = 0; i < 2; i++) {
        if (g_str_equal(words[i], "auto"))
            ends[i] = is_endless ? copysign(INFINITY, i - 0.5) : NAN;
        else if (!read_number(words[i], &ends[i]) || (isinf(ends[i]) && !is_endless))
            return false;
    }
    *range = (barn_plot_range){ends[0], ends[1]};
    return !(range->low >= range->high);
}

/* Ranges add up, so that no later option shows data by accident. */
static bool read_ranges(const char *text, GArray *ranges) {
    barn_plot_range range = {-INFINITY, INFINITY};
    if (is_no(text) || g_str_equal(text, "none")) {
        g_array_set_size(ranges, 0);
        return true;
    }
    if (!is_yes(text) && !g_str_equal(text, "all") && !read_range(text, true, &range)) return false;
    g_array_append_val(ranges, range);
    return true;
}

typedef struct {
    char *pattern, *value;
    const barn_plot_option *option;
    bool continues, blinds;
} rule;

/* Returns NULL, or what the value should have been. */
static const char *apply(barn_plot_style *style, const rule *r) {
    void *field = (char *)style + r->option->offset;
    switch (r->option->value) {
    case BARN_PLOT_FLAG:
        *(bool *)field = is_yes(r->value);
        if (field == &style->no_ratio) style->panel = style->no_ratio ? BARN_PANEL_NONE : BARN_PANEL_AUTO;
        return is_yes(r->value) || is_no(r->value) ? NULL : "true or false";
    case BARN_PLOT_TEXT: *(const char **)field = r->value; return NULL;
    case BARN_PLOT_TEXTS:
        if (!r->continues) g_ptr_array_set_size(*(GPtrArray **)field, 0);
        g_ptr_array_add(*(GPtrArray **)field, r->value);
        return NULL;
    case BARN_PLOT_AMOUNT: {
        double *amount = field;
        return read_number(r->value, amount) && isfinite(*amount) && *amount > 0 ? NULL : "a positive number";
    }
    case BARN_PLOT_RANGE: return read_range(r->value, false, field) ? NULL : "two ascending numbers, or 'auto' for one";
    case BARN_PLOT_RANGES: return read_ranges(r->value, *(GArray **)field) ? NULL : "two ascending numbers";
    case BARN_PLOT_PANEL: {
        int place = place_among(r->value, (const char *[]){"auto", "none", "ratio", "pull", NULL});
        style->panel = (barn_plot_panel)MAX(place, 0);
        return place >= 0 ? NULL : "ratio, pull or none";
    }
    }
    g_assert_not_reached();
}

static void apply_all(barn_plot_style *style, const GArray *rules, const char *histogram) {
    for (guint i = 0; i < rules->len; i++) {
        const rule *r = &g_array_index(rules, rule, i);
        if (!r->pattern || (histogram && g_pattern_match_simple(r->pattern, histogram))) apply(style, r);
    }
}

void barn_plot_style_find(barn_plot_style *style, const barn_plot_options *options, const char *histogram) {
    const barn_plot_options given = options ? *options : (barn_plot_options){0};
    const barn_plot_range open = {NAN, NAN};
    *style = (barn_plot_style){.title = given.title,
                               .x_label = given.x_label,
                               .y_label = given.y_label,
                               .note = given.note,
                               .log = given.log,
                               .log_x = given.log_x,
                               .panel = given.no_ratio ? BARN_PANEL_NONE : BARN_PANEL_AUTO,
                               .blind = g_array_new(false, false, sizeof(barn_plot_range)),
                               .legend = g_ptr_array_new()};
    style->luminosity = style->energy = style->signal_scale = NAN;
    style->x_range = style->y_range = style->z_range = style->panel_range = open;
    if (!given.settings) return;
    apply_all(style, given.settings->from_files, histogram);
    apply_all(style, given.settings->direct, histogram);
}

void barn_plot_style_clear(barn_plot_style *style) {
    g_clear_pointer(&style->blind, g_array_unref);
    g_clear_pointer(&style->legend, g_ptr_array_unref);
}

bool barn_plot_overlays(const barn_plot_options *options, const char *histogram) {
    g_auto(barn_plot_style) style = {0};
    barn_plot_style_find(&style, options, histogram);
    return style.overlay;
}

static void clear_rule(void *item) {
    g_free(((rule *)item)->pattern);
    g_free(((rule *)item)->value);
}

bool barn_plot_rule_add(barn_plot_settings *settings, GArray *rules, const char *pattern,
                        const barn_plot_option *option, const char *value, bool continues, barn_error *err) {
    g_auto(barn_plot_style) trial = {0};
    barn_plot_style_find(&trial, NULL, NULL);
    rule added = {g_strdup(pattern), g_strdup(value), option, .continues = continues};
    const char *wanted = apply(&trial, &added);
    if (!wanted) {
        added.blinds = trial.blind->len > 0;
        settings->blinds |= added.blinds;
        g_array_append_val(rules, added);
        return true;
    }
    clear_rule(&added);
    return barn_fail(err, BARN_ERROR_USAGE, "%s needs %s, not '%s'", option->name, wanted, value);
}

static void clear_rival(void *item) {
    barn_result_free(((barn_plot_rival *)item)->lone);
    g_free(((barn_plot_rival *)item)->label);
}

static GArray *new_array(size_t item_size, GDestroyNotify clear) {
    GArray *array = g_array_new(false, false, (guint)item_size);
    g_array_set_clear_func(array, clear);
    return array;
}

barn_plot_settings *barn_plot_settings_new(void) {
    barn_plot_settings *settings = g_new0(barn_plot_settings, 1);
    settings->from_files = new_array(sizeof(rule), clear_rule);
    settings->direct = new_array(sizeof(rule), clear_rule);
    settings->rivals = new_array(sizeof(barn_plot_rival), clear_rival);
    return settings;
}

void barn_plot_settings_free(barn_plot_settings *settings) {
    if (!settings) return;
    g_array_unref(settings->from_files);
    g_array_unref(settings->direct);
    g_array_unref(settings->rivals);
    g_free(settings->first_label);
    g_free(settings);
}

bool barn_plot_settings_set(barn_plot_settings *settings, const char *name, const char *value, barn_error *err) {
    const barn_plot_option *option = barn_plot_option_named(name, err);
    bool continues = false;
    for (guint i = 0; i < settings->direct->len; i++)
        continues |= g_array_index(settings->direct, rule, i).option == option;
    return option && barn_plot_rule_add(settings, settings->direct, NULL, option, value, continues, err);
}

static bool matches_any(const char *pattern, const barn_result *result) {
    const barn_histogram *histogram;
    for (size_t i = 0; (histogram = barn_result_histogram_at(result, NULL, i)); i++)
        if (g_pattern_match_simple(pattern, barn_histogram_name(histogram))) return true;
    return false;
}

const char *barn_plot_settings_idle_pattern(const barn_plot_settings *settings, const barn_result *total,
                                            size_t index) {
    const char *last = NULL;
    for (guint i = 0; i < settings->from_files->len; i++) {
        const char *pattern = g_array_index(settings->from_files, rule, i).pattern;
        if (pattern && g_strcmp0(pattern, last) != 0 && !matches_any(pattern, total) && index-- == 0) return pattern;
        last = pattern;
    }
    return NULL;
}

static bool may_hold_data(const barn_result *result) {
    const barn_result *sample;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, NULL)); i++)
        if (barn_result_sample_info(sample)->is_data) return true;
    return !barn_result_sample_at(result, 0, NULL);
}

static bool matches_in_some_sample(const char *pattern, const barn_result *result) {
    const barn_result *sample;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, NULL)); i++)
        if (matches_any(pattern, sample)) return true;
    return matches_any(pattern, result);
}

bool barn_plot_settings_check_blinding(const barn_plot_settings *settings, const barn_result *result, barn_error *err) {
    if (!settings || !settings->blinds || !may_hold_data(result)) return true;
    for (guint i = 0; i < settings->from_files->len; i++) {
        const rule *r = &g_array_index(settings->from_files, rule, i);
        if (r->blinds && r->pattern && !matches_in_some_sample(r->pattern, result))
            return barn_fail(err, BARN_ERROR_NOT_FOUND,
                             "'%s' is to be blinded, but matches no histogram; correct it or leave it out. Within a "
                             "region, a name is REGION/NAME",
                             r->pattern);
    }
    return barn_result_check_observed(result, err);
}

void barn_plot_settings_compare(barn_plot_settings *settings, const barn_result *result, const char *label) {
    g_array_append_val(settings->rivals, ((barn_plot_rival){result, NULL, g_strdup(label)}));
}

bool barn_plot_settings_compare_histogram(barn_plot_settings *settings, const barn_histogram *histogram,
                                          barn_error *err) {
    g_autoptr(barn_result) lone = barn_result_new();
    barn_histogram *copy = barn_histogram_copy(histogram, err);
    if (!copy || !barn_result_take_histogram(lone, NULL, copy, err)) return false;
    barn_plot_rival rival = {.result = lone, .label = g_strdup(barn_histogram_name(histogram))};
    rival.lone = g_steal_pointer(&lone);
    g_array_append_val(settings->rivals, rival);
    return true;
}

void barn_plot_settings_name_first(barn_plot_settings *settings, const char *label) {
    g_free(settings->first_label);
    settings->first_label = g_strdup(label);
}
