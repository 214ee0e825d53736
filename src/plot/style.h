/* style.h - the settings as they are kept, and what they come to for one histogram. */
#ifndef BARN_PLOT_STYLE_H
#define BARN_PLOT_STYLE_H

#include "base/base.h"
#include <internal/plot.h>

/* An end that is NaN is left to the contents. */
typedef struct {
    double low, high;
} barn_plot_range;

typedef enum { BARN_PANEL_AUTO, BARN_PANEL_NONE, BARN_PANEL_RATIO, BARN_PANEL_PULL } barn_plot_panel;

/* Texts are borrowed, and NULL where they are not given. Amounts are then NaN. */
typedef struct {
    const char *title, *x_label, *y_label, *panel_label, *note, *experiment, *status;
    bool log, log_x, no_ratio, per_width, shapes, overlay, stat_only;
    double luminosity, energy, signal_scale;
    barn_plot_range x_range, y_range, z_range, panel_range;
    barn_plot_panel panel;
    GArray *blind; /* of barn_plot_range */
    GPtrArray *legend;
} barn_plot_style;

/* `options` may be NULL. With `histogram` NULL, no pattern applies. */
BARN_INTERNAL void barn_plot_style_find(barn_plot_style *style, const barn_plot_options *options,
                                        const char *histogram);
BARN_INTERNAL void barn_plot_style_clear(barn_plot_style *style);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_plot_style, barn_plot_style_clear)

/* A result that is laid over the first. */
typedef struct {
    const barn_result *result;
    barn_result *lone; /* the same, if it was made to hold one histogram, which stands for any name */
    char *label;
} barn_plot_rival;

struct barn_plot_settings {
    GArray *from_files, *direct; /* of rules, in the order in which they apply */
    GArray *rivals;
    bool blinds;       /* some histogram, whether or not it is drawn */
    char *first_label; /* or NULL */
};

/* Checks a value, and keeps it for the histograms that match; NULL is all. `continues`: it is a further item of one
 * list. */
bool barn_plot_rule_add(barn_plot_settings *settings, GArray *rules, const char *pattern,
                        const barn_plot_option *option, const char *value, bool continues, barn_error *err);

#endif
