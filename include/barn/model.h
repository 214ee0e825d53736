/* model.h - statistical models that are solved from a summary: the count, sums and products of some features.
 *
 * A model is a JSON text in the format "barn-model/1" or "barn-model/2", which the caller frees with barn_free. It has
 * the same bits for any threads and ranks. Under ranks, all make the same call and all get the model. */
#ifndef BARN_MODEL_H
#define BARN_MODEL_H

#include <barn/result.h>
#include <barn/run.h>

BARN_BEGIN_DECLS

typedef enum {
    BARN_MODEL_LINEAR,
    BARN_MODEL_PCA,
    BARN_MODEL_BAYES,
    BARN_MODEL_KMEANS,
    BARN_MODEL_LOGISTIC
} barn_model_kind;

/* Whatever is not needed or not chosen is zero. */
typedef struct {
    barn_model_kind kind;
    const char *features; /* 'EXPR, ...'; NULL: every column that the target and the weight do not use */
    const char *target;   /* what is predicted: a number for a linear model, a class for naive Bayes */
    const char *weight, *where;
    uint64_t seed;

    /* Which summary of a result is solved, where it has several, and which group of it (NULL: all together). */
    const char *summary, *variation, *sample, *group;

    double ridge;
    bool no_intercept;

    bool correlation; /* principal components of the standardised features */
    size_t components;

    size_t clusters;
    const double *start; /* the first centres, one after the other; NULL: by k-means++ */
    size_t start_count;  /* clusters times features */
    unsigned max_rounds; /* 0: 300, or 40 for a logistic model */
    double tolerance;    /* ends once the centres' squared moves add up to this share of the mean variance, or less */

    const char *formula;     /* such as 'y ~ x * region', in place of the target and the features */
    const char *categorical; /* 'COLUMN, ...': numbers that are categories, as texts always are */
} barn_model_options;

/* Makes one pass, to a result with the summary "model". `earlier` (or NULL) is such a result: the new events are then
 * summarised as its were, and added to them. */
BARN_API barn_result *barn_model_summarize(barn_dataset *dataset, const barn_model_options *options,
                                           const barn_result *earlier, const barn_run_options *run, barn_error *err);
/* Solves a linear model, principal components or naive Bayes from a summary, or from some of its features. Collinear
 * features, and a model that has lost its digits, are BARN_ERROR_FAILED. */
BARN_API char *barn_model_solve(const barn_result *result, const barn_model_options *options, barn_error *err);
/* Finds k-means: one pass for the start, and one for each round. */
BARN_API char *barn_model_cluster(barn_dataset *dataset, const barn_model_options *options, const barn_run_options *run,
                                  barn_error *err);
/* Fits a logistic regression to a target of two values: one pass finds these, and each round takes another. */
BARN_API char *barn_model_logistic(barn_dataset *dataset, const barn_model_options *options,
                                   const barn_run_options *run, barn_error *err);

/* An analysis for barn_scan_open that keeps the columns 'EXPR, ...' of `also` (or NULL), and then what the model says
 * of each event: "prediction"; "pc1", "pc2" and so on; "class" and "probability"; or "cluster". */
BARN_API barn_analysis *barn_model_predictor(const char *model, size_t size, const char *also, barn_error *err);
/* The same for a linear model, with "mean_low", "mean_high", "low" and "high": the intervals that hold the mean, and a
 * new row of weight 1, with the probability `level`. A level of 0 gives no intervals. */
BARN_API barn_analysis *barn_model_interval_predictor(const char *model, size_t size, const char *also, double level,
                                                      barn_error *err);
/* The same for a model of classes, with "p0", "p1" and so on: the probability of each class. */
BARN_API barn_analysis *barn_model_class_predictor(const char *model, size_t size, const char *also, barn_error *err);

BARN_END_DECLS
#endif
