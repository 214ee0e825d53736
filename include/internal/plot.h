/* plot.h - the table of a plot's options, for the command and the Python package. */
#ifndef BARN_INTERNAL_PLOT_H
#define BARN_INTERNAL_PLOT_H

#include <barn/plot.h>
#include <internal/export.h>

typedef enum {
    BARN_PLOT_FLAG,
    BARN_PLOT_TEXT,
    BARN_PLOT_TEXTS, /* may be repeated */
    BARN_PLOT_AMOUNT,
    BARN_PLOT_RANGE,
    BARN_PLOT_RANGES, /* may be repeated */
    BARN_PLOT_PANEL,
} barn_plot_value;

typedef struct {
    const char *name;
    barn_plot_value value;
    size_t offset;        /* in barn_plot_style */
    const char *argument; /* for help; NULL for a flag */
    const char *help;
    bool suits_text; /* it has a meaning in the terminal too */
} barn_plot_option;

/* NULL past the last. */
BARN_INTERNAL const barn_plot_option *barn_plot_option_at(size_t index);
/* A name may have _ for -. Fails, with the nearest name, if there is none. */
BARN_INTERNAL const barn_plot_option *barn_plot_option_named(const char *name, barn_error *err);

/* The patterns of the files that match no histogram of a result without samples; NULL past the last. */
BARN_INTERNAL const char *barn_plot_settings_idle_pattern(const barn_plot_settings *settings, const barn_result *total,
                                                          size_t index);

/* Fails if data that was meant to be hidden would be shown: a pattern that blinds matches none of the histograms, or
 * the observed data passes for a background. */
BARN_INTERNAL bool barn_plot_settings_check_blinding(const barn_plot_settings *settings, const barn_result *result,
                                                     barn_error *err);

/* Whether the histogram shares its plot with others of its result. */
BARN_INTERNAL bool barn_plot_overlays(const barn_plot_options *options, const char *histogram);

/* What the legend calls the result that others are compared with. */
BARN_INTERNAL void barn_plot_settings_name_first(barn_plot_settings *settings, const char *label);
/* Lays a copy of one histogram over each plot. */
BARN_INTERNAL bool barn_plot_settings_compare_histogram(barn_plot_settings *settings, const barn_histogram *histogram,
                                                        barn_error *err);

#ifdef G_DEFINE_AUTOPTR_CLEANUP_FUNC
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_plot_settings, barn_plot_settings_free)
#endif

#endif
