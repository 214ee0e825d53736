/* plot.h - pictures of histograms: as text for a terminal, or as SVG, PNG, PDF or HTML. Safe from any thread. */
#ifndef BARN_PLOT_H
#define BARN_PLOT_H

#include <barn/result.h>

BARN_BEGIN_DECLS

/* A line over a histogram of one axis. `y` is in the histogram's own units, entries a bin. */
typedef struct {
    const char *label; /* or NULL */
    size_t count;
    const double *x, *y; /* x ascends */
    bool dashed;
} barn_plot_curve;

/* The options of `barn plot`, by name. Any number of threads may draw with settings that none is changing. */
typedef struct barn_plot_settings barn_plot_settings;

BARN_API barn_plot_settings *barn_plot_settings_new(void);
BARN_API void barn_plot_settings_free(barn_plot_settings *settings);
/* Such as ("x-range", "60 120") or ("log", "true"). It wins over any file. */
BARN_API bool barn_plot_settings_set(barn_plot_settings *settings, const char *name, const char *value,
                                     barn_error *err);
/* Reads a file of options. With a `text`, `path` only names it in messages. */
BARN_API bool barn_plot_settings_load(barn_plot_settings *settings, const char *path, const char *text,
                                      barn_error *err);
/* Lays a further result over each plot, and borrows it. `label` is for the legend. */
BARN_API void barn_plot_settings_compare(barn_plot_settings *settings, const barn_result *result, const char *label);

/* A zeroed struct, or NULL in its place, gives the defaults. */
typedef struct {
    const char *title;             /* NULL: the histogram's name */
    const char *x_label, *y_label; /* NULL: those of the axes */
    const char *note;              /* a few lines for a corner, or NULL */
    bool log_x;
    bool log;      /* for the contents: the y axis, or the colours of a map */
    bool no_ratio; /* leaves out the panel that divides points by the simulation, or by the first curve */
    /* With curves, a lone histogram is drawn as points with errors. */
    const barn_plot_curve *curves;
    size_t curve_count;
    unsigned columns;                   /* the width of text; 0: 80 */
    const double *pulls;                /* for the lower panel, one a bin, NaN for none; or NULL */
    const barn_plot_settings *settings; /* these win over the fields above; or NULL */
} barn_plot_options;

/* UTF-8 lines. Axes past the second are summed over. The caller frees the text with barn_free. */
BARN_API char *barn_plot_text(const barn_histogram *histogram, const barn_plot_options *options, barn_error *err);

/* "svg", "png", "pdf" or "html" if the path ends so, or else NULL. */
BARN_API const char *barn_plot_format(const char *path);

/* These return the `*size` bytes of a picture in such a format. The caller frees them with barn_free. */
BARN_API void *barn_plot_histogram(const barn_histogram *histogram, const char *format,
                                   const barn_plot_options *options, size_t *size, barn_error *err);
/* Backgrounds are stacked under the data and the signals, with a band of their uncertainty. `names` lists histograms
 * and ends with NULL; NULL means all. Each has a page of a PDF, or a panel of the other formats. HTML has the cut flows
 * too. */
BARN_API void *barn_plot_result(const barn_result *result, const char *const *names, const char *format,
                                const barn_plot_options *options, size_t *size, barn_error *err);

BARN_END_DECLS
#endif
