/* model.h - statistical models that are solved from a summary: the count, sums and products of some features.
 *
 * A model is a JSON text in the format "barn-model/1", which the caller frees with barn_free. It has the same bits for
 * any threads and ranks. Under ranks, all make the same call and all get the model. */
#ifndef BARN_MODEL_H
#define BARN_MODEL_H

#include <barn/result.h>
#include <barn/run.h>

BARN_BEGIN_DECLS

typedef enum { BARN_MODEL_LINEAR, BARN_MODEL_PCA, BARN_MODEL_BAYES, BARN_MODEL_KMEANS } barn_model_kind;

/* Whatever is not needed or not chosen is zero. */
typedef struct {
    barn_model_kind kind;
    const char *features; /* 'EXPR, ...'; NULL: every numeric column that the target and the weight do not use */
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
    unsigned max_rounds; /* 0: 300 */
    double tolerance;    /* ends once the centres' squared moves add up to this share of the mean variance, or less */
} barn_model_options;

/* Makes one pass, to a result with the summary "model". `earlier` (or NULL) is such a result: the new events are then
 * summarised as its were, and added to them. */
BARN_API barn_result *barn_model_summarize(barn_dataset *dataset, const barn_model_options *options,
                                           const barn_result *earlier, const barn_run_options *run, barn_error *err);
/* Solves any model but k-means from a summary, or from some of its features. Collinear features, and a model that has
 * lost its digits, are BARN_ERROR_FAILED. */
BARN_API char *barn_model_solve(const barn_result *result, const barn_model_options *options, barn_error *err);
/* Finds k-means: one pass for the start, and one for each round. */
BARN_API char *barn_model_cluster(barn_dataset *dataset, const barn_model_options *options, const barn_run_options *run,
                                  barn_error *err);

/* An analysis for barn_scan_open that keeps the columns 'EXPR, ...' of `also` (or NULL), and then what the model says
 * of each event: "prediction"; "pc1", "pc2" and so on; "class" and "probability"; or "cluster". */
BARN_API barn_analysis *barn_model_predictor(const char *model, size_t size, const char *also, barn_error *err);

BARN_END_DECLS
#endif
