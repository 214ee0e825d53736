/* pca.c - principal components: the eigenvectors of the covariance or the correlation. */
#include "base/arena.h"
#include "stats/model/lapack.h"
#include "stats/model/moments.h"

static void fill_correlation(const model_moments *moments, double *matrix) {
    size_t count = moments->count;
    g_autofree double *roots = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        roots[i] = sqrt(barn_moments_scatter(moments, i, i).high);
        matrix[i * count + i] = 1;
        for (size_t j = 0; j < i && roots[i] > 0; j++)
            if (roots[j] > 0)
                matrix[i * count + j] = matrix[j * count + i] =
                    barn_moments_scatter(moments, i, j).high / roots[i] / roots[j];
    }
}

/* A component's sign is free. Its largest element is made positive. */
static void orient(double *vector, size_t count) {
    size_t largest = 0;
    for (size_t i = 0; i < count; i++)
        if (fabs(vector[i]) > fabs(vector[largest])) largest = i;
    if (vector[largest] > 0) return;
    for (size_t i = 0; i < count; i++) vector[i] = 0 - vector[i];
}

bool barn_solve_pca(const model_moments *moments, const barn_model_options *options, json_object *model,
                    barn_error *err) {
    size_t count = moments->count, kept = options->components ? options->components : count;
    if (kept > count)
        return barn_fail(err, BARN_ERROR_USAGE, "%zu features have no more than %zu components", count, count);
    if (moments->rows < 2) return barn_fail(err, BARN_ERROR_FAILED, "a covariance needs two rows or more");
    const barn_lapack *lapack = barn_lapack_load(err);
    if (!lapack) return false;

    g_autofree double *matrix = g_new0(double, (count * count)), *vectors = g_new0(double, (count * count));
    g_auto(barn_arena) arena = {0};
    double *means = barn_arena_new(&arena, double, count), *deviations = barn_arena_new(&arena, double, count);
    double *scales = barn_arena_new(&arena, double, count), *variances = barn_arena_new(&arena, double, count);
    double *shares = barn_arena_new(&arena, double, count), rows = (double)moments->rows, total = 0;
    for (size_t i = 0; i < count; i++) {
        means[i] = moments->means[i].high;
        deviations[i] = sqrt(barn_moments_variance(moments, i) * rows / (rows - 1));
        if (options->correlation && deviations[i] == 0)
            return barn_fail(err, BARN_ERROR_FAILED, "the feature '%s' is constant, and so has no correlation",
                             moments->labels[i]);
        scales[i] = options->correlation ? 1 : deviations[i];
        total += scales[i] * scales[i];
    }
    fill_correlation(moments, matrix);
    if (!lapack->decompose(count, matrix, scales, variances, vectors))
        return barn_fail(err, BARN_ERROR_FAILED, "LAPACK could not find the components");
    for (size_t k = 0; k < kept; k++) {
        orient(vectors + k * count, count);
        shares[k] = variances[k] / total;
    }
    json_put(model, "correlation", json_object_new_boolean(options->correlation));
    json_put(model, "means", barn_json_numbers(means, count));
    json_put(model, "deviations", barn_json_numbers(deviations, count));
    json_put(model, "components", barn_json_matrix(vectors, kept, count));
    json_put(model, "explained_variance", barn_json_numbers(variances, kept));
    json_put(model, "explained_variance_ratio", barn_json_numbers(shares, kept));
    return true;
}
