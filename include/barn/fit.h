/* fit.h - a binned, extended maximum-likelihood fit of a peak on a background. */
#ifndef BARN_FIT_H
#define BARN_FIT_H

#include <barn/plot.h>

BARN_BEGIN_DECLS

typedef struct {
    const char *name;
    double value;
    double error; /* 0 if it is fixed; ignored in options */
    bool fixed;
} barn_fit_parameter;

/* A zeroed struct gives a Gaussian on an exponential, over the whole axis. Shapes may be joined with +. In their place
 * may stand an expression of x in the language, whose parameters are among `given`. */
typedef struct {
    const char *signal; /* "gaussian", "crystal-ball", "double-crystal-ball", "breit-wigner", "voigtian" or "none" */
    const char *background;          /* "exponential", "poly0" to "poly9", "argus", a signal's shape or "none" */
    double low, high;                /* the bins whose centres lie between these are fitted; both 0: all */
    const barn_fit_parameter *given; /* starting or fixed values; the rest are estimated from the histogram */
    size_t given_count;
} barn_fit_options;

typedef struct {
    const char *signal, *background;
    double low, high; /* the outer edges of the fitted bins */
    size_t count;
    const barn_fit_parameter *parameters; /* "signal" and "background" are the yields between `low` and `high` */
    const double *covariance;             /* count by count */
    double chi2;                          /* -2 log of the likelihood ratio to a perfect fit */
    size_t ndf;
    double p_value;
    const char *warning; /* why the result deserves a second look, or NULL */
    size_t bins;
    const double *expected; /* in each fitted bin */
    size_t points;
    const double *curve_x, *curve_total, *curve_background; /* for drawing, in entries a bin */
    const double *edges;                                    /* of the fitted bins */
    const double *pulls; /* each one's signed root of its share in chi2: above 0 where the data is above the fit */
    const double
        *sweights; /* for each the signal's, and then for each the background's; NULL if two shapes are alike */
} barn_fit;

/* Fits a histogram of one axis. A fit that does not converge is BARN_ERROR_FAILED, with the reason. */
BARN_API barn_fit *barn_fit_new(const barn_histogram *histogram, const barn_fit_options *options, barn_error *err);
BARN_API void barn_fit_free(barn_fit *fit);

/* A new result whose histograms "signal" and "background" are the sWeights, for lookup(). They are 0 outside the range.
 */
BARN_API barn_result *barn_fit_sweights(const barn_fit *fit, barn_error *err);

/* The caller frees what these return with barn_free. */

/* A line for each parameter, and one for χ². */
BARN_API char *barn_fit_to_text(const barn_fit *fit);
/* As barn_plot_histogram, with the fit's curves and pulls, and its text unless `options` has a note. */
BARN_API void *barn_fit_plot(const barn_fit *fit, const barn_histogram *histogram, const char *format,
                             const barn_plot_options *options, size_t *size, barn_error *err);
/* The format "barn-fit/1". */
BARN_API char *barn_fit_to_json(const barn_fit *fit, barn_error *err);

BARN_END_DECLS
#endif
