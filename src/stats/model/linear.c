/* linear.c - least squares from the normal equations.
 *
 * The equations are centred in double-double and scaled by powers of two. LAPACK solves them in double, and the
 * solution is then corrected by its residual, in double-double, until it stands still. */
#include "base/arena.h"
#include "stats/model/lapack.h"
#include "stats/model/moments.h"
#include "stats/model/tails.h"

enum { MAX_CORRECTIONS = 100, MOST_NAMED = 20, MOST_FOR_INTERVALS = 500 };

static const double CONFIDENCE = 0.95;

/* Condition numbers: above the first, LAPACK's inverse is corrected; above the second, the features are named as nearly
 * collinear; above the last, the standard errors would keep too few digits even so. */
static const double POOR = 1e4, BAD = 1e10, HOPELESS = 1e13;

typedef struct {
    const model_moments *moments;
    const barn_lapack *lapack;
    size_t count;
    double *scales;    /* of each feature; the matrix and all vectors are in these units */
    barn_wide *matrix; /* the scatter, with the ridge */
    double *factor, condition;
    barn_arena arena;
} equations;

static barn_wide scaled(barn_wide value, double power_of_two) {
    return (barn_wide){value.high * power_of_two, value.low * power_of_two};
}

static barn_wide dot(const barn_wide *a, const barn_wide *b, size_t count) {
    barn_wide sum = {0, 0};
    for (size_t i = 0; i < count; i++) sum = barn_wide_add(sum, barn_wide_multiply(a[i], b[i]));
    return sum;
}

/* xᵀ matrix x */
static barn_wide quadratic_form(const equations *e, const barn_wide *x) {
    barn_wide sum = {0, 0};
    for (size_t i = 0; i < e->count; i++) {
        const barn_wide *row = e->matrix + i * e->count;
        barn_wide inner = barn_wide_add(scaled(dot(row, x, i), 2), barn_wide_multiply(row[i], x[i]));
        sum = barn_wide_add(sum, barn_wide_multiply(inner, x[i]));
    }
    return sum;
}

static double *rounded_matrix(equations *e) {
    double *matrix = barn_arena_new(&e->arena, double, (e->count * e->count));
    for (size_t i = 0; i < e->count * e->count; i++) matrix[i] = e->matrix[i].high;
    return matrix;
}

static bool set_up(equations *e, double ridge, barn_error *err) {
    const model_moments *moments = e->moments;
    size_t count = e->count;
    e->scales = barn_arena_new(&e->arena, double, count);
    e->matrix = barn_arena_new(&e->arena, barn_wide, (count * count));
    for (size_t i = 0; i < count; i++) {
        barn_wide diagonal = barn_wide_add(barn_moments_scatter(moments, i, i), barn_wide_of(ridge));
        if (!(diagonal.high > 0))
            return barn_fail(err, BARN_ERROR_FAILED, "the feature '%s' is %s; leave it out, or use a ridge",
                             moments->labels[i],
                             moments->about_origin ? "always 0" : "constant, and so collinear with the intercept");
        e->scales[i] = ldexp(1, -ilogb(diagonal.high) / 2);
        for (size_t j = 0; j <= i; j++) {
            barn_wide element = j == i ? diagonal : barn_moments_scatter(moments, i, j);
            e->matrix[i * count + j] = e->matrix[j * count + i] = scaled(scaled(element, e->scales[i]), e->scales[j]);
        }
    }
    e->factor = rounded_matrix(e);
    e->condition = e->lapack->factor(count, e->factor);
    return true;
}

/* Lists the features that take part in the combinations which hardly vary. */
static const char *name_collinear(equations *e) {
    size_t count = e->count, named = 0;
    double *ones = barn_arena_new(&e->arena, double, count), *values = barn_arena_new(&e->arena, double, count);
    double *vectors = barn_arena_new(&e->arena, double, (count * count));
    for (size_t i = 0; i < count; i++) ones[i] = 1;
    if (!e->lapack->decompose(count, rounded_matrix(e), ones, values, vectors)) return "some features";
    double small = fmax(10 * values[count - 1], values[0] / HOPELESS);
    g_autoptr(GString) names = g_string_new("the features");
    for (size_t i = 0; i < count; i++) {
        double share = 0;
        for (size_t k = 0; k < count; k++) share += values[k] <= small ? pow(vectors[k * count + i], 2) : 0;
        if (share < fmax(1e-10, 10 * small) && share < 1e-3) continue;
        if (++named <= MOST_NAMED)
            g_string_append_printf(names, "%s '%s'", named > 1 ? "," : "", e->moments->labels[i]);
    }
    if (named > MOST_NAMED) g_string_append_printf(names, " and %zu more", named - MOST_NAMED);
    return barn_arena_text(&e->arena, names->str, names->len);
}

static bool check_condition(equations *e, json_object *model, barn_error *err) {
    const double *cancellation = e->moments->cancellation;
    size_t worst = 0;
    for (size_t i = 0; i < e->count; i++)
        if (isinf(cancellation[worst]) || (isfinite(cancellation[i]) && cancellation[i] > cancellation[worst]))
            worst = i;
    if (!(e->condition < HOPELESS))
        return barn_fail(err, BARN_ERROR_FAILED,
                         "%s are collinear, or so nearly that the model has lost its digits; leave one out, centre "
                         "them, or use a ridge",
                         name_collinear(e));
    if (isfinite(cancellation[worst]) && e->condition * cancellation[worst] * MODEL_PRECISION > MODEL_WORST_ERROR)
        return barn_fail(err, BARN_ERROR_FAILED,
                         "the model has lost its digits: the features are correlated, and '%s' varies little beside "
                         "its mean; subtract %.15g",
                         e->moments->labels[worst], e->moments->means[worst].high);
    if (e->condition > BAD) barn_model_warn(model, "%s are nearly collinear", name_collinear(e));
    return true;
}

static barn_wide *solve(equations *e, const barn_wide *right) {
    barn_wide *x = barn_arena_new(&e->arena, barn_wide, e->count);
    double *correction = barn_arena_new(&e->arena, double, e->count), before = INFINITY;
    for (int round = 0; round < MAX_CORRECTIONS; round++) {
        for (size_t i = 0; i < e->count; i++)
            correction[i] = barn_wide_subtract(right[i], dot(e->matrix + i * e->count, x, e->count)).high;
        e->lapack->solve(e->count, e->factor, 1, correction);
        double size = 0;
        for (size_t i = 0; i < e->count; i++) size = fmax(size, fabs(correction[i]));
        if (!(size < before / 2)) break;
        for (size_t i = 0; i < e->count; i++) x[i] = barn_wide_add(x[i], barn_wide_of(correction[i]));
        before = size;
    }
    return x;
}

/* With x near column i of the inverse, 2 x[i] - xᵀ matrix x has only the square of the error of x[i]. */
static double inverse_diagonal(const equations *e, size_t i) {
    g_autofree double *column = g_new0(double, e->count);
    column[i] = 1;
    e->lapack->solve(e->count, e->factor, 1, column);
    if (e->condition < POOR) return column[i];
    g_autofree barn_wide *x = g_new(barn_wide, e->count);
    for (size_t k = 0; k < e->count; k++) x[k] = barn_wide_of(column[k]);
    return barn_wide_subtract(barn_wide_of(2 * column[i]), quadratic_form(e, x)).high;
}

static void add_errors(equations *e, const barn_wide *means, double deviation, json_object *model) {
    json_object *errors = json_put(model, "standard_errors", json_object_new_object());
    double leverage = 1 / e->moments->weight.high + dot(means, solve(e, means), e->count).high;
    json_put_number(errors, "intercept", e->moments->about_origin ? 0 : deviation * sqrt(leverage));
    for (size_t i = 0; i < e->count; i++)
        json_put_number(errors, e->moments->labels[i], deviation * sqrt(inverse_diagonal(e, i)) * e->scales[i]);
}

/* With infinite `freedom`, t is a normal z. */
static void add_tests(double freedom, json_object *model) {
    json_object *coefficients = json_get(model, "coefficients"), *errors = json_get(model, "standard_errors");
    json_object *scores = json_put_object(model, isinf(freedom) ? "z" : "t"), *chances = json_put_object(model, "p");
    json_object *intervals = json_put_object(model, "confidence_intervals");
    double bound = barn_t_bound(CONFIDENCE, freedom);
    json_object_object_foreach(coefficients, name, coefficient) {
        double value = NAN, error = NAN;
        barn_json_to_double(coefficient, &value);
        barn_json_to_double(json_get(errors, name), &error);
        json_put_number(scores, name, value / error);
        json_put_number(chances, name, barn_t_tails(value / error, freedom));
        json_put(intervals, name, barn_json_numbers((double[]){value - bound * error, value + bound * error}, 2));
    }
}

/* The variance of a fitted value is the residual variance times base + |root (x - means)|². The root is the inverse of
 * the Cholesky factor, so no digits cancel as they would with the covariance itself. */
static void add_leverage(equations *e, json_object *model) {
    size_t n = e->count;
    double *root = barn_arena_new(&e->arena, double, (n * n)), *means = barn_arena_new(&e->arena, double, n);
    for (size_t j = 0; j < n; j++) {
        means[j] = e->moments->means[j].high;
        for (size_t i = j; i < n; i++) {
            double rest = i == j ? e->scales[j] : 0;
            for (size_t k = j; k < i; k++) rest -= e->factor[k * n + i] * root[k * n + j];
            root[i * n + j] = rest / e->factor[i * n + i];
        }
    }
    json_object *leverage = json_put_object(model, "leverage");
    json_put_number(leverage, "base", e->moments->about_origin ? 0 : 1 / e->moments->weight.high);
    json_put(leverage, "means", barn_json_numbers(means, n));
    json_put(leverage, "root", barn_json_matrix(root, n, n));
}

static void add_solution(equations *e, double ridge, bool logistic, json_object *model) {
    const model_moments *moments = e->moments;
    size_t count = e->count, target = count;
    barn_wide *right = barn_arena_new(&e->arena, barn_wide, count),
              *means = barn_arena_new(&e->arena, barn_wide, count);
    for (size_t i = 0; i < count; i++) {
        right[i] = scaled(barn_moments_scatter(moments, i, target), e->scales[i]);
        means[i] = scaled(moments->means[i], e->scales[i]);
    }
    const barn_wide *x = solve(e, right);
    json_object *coefficients = json_put(model, "coefficients", json_object_new_object());
    barn_wide intercept = barn_wide_subtract(moments->means[target], dot(x, means, count));
    json_put_number(coefficients, "intercept", intercept.high);
    barn_wide explained = dot(x, right, count), total = barn_moments_scatter(moments, target, target);
    for (size_t i = 0; i < count; i++) {
        barn_wide slope = scaled(x[i], e->scales[i]);
        json_put_number(coefficients, moments->labels[i], slope.high);
        explained = barn_wide_add(explained, barn_wide_multiply(barn_wide_multiply(slope, barn_wide_of(ridge)), slope));
    }
    double residual = fmax(0, barn_wide_subtract(total, explained).high);
    double freedom = (double)moments->rows - (double)count - !moments->about_origin;
    double deviation = freedom > 0 ? sqrt(residual / freedom) : NAN;
    bool has_errors = ridge == 0 && !moments->negative;
    if (has_errors) {
        add_errors(e, means, logistic ? 1 : deviation, model);
        add_tests(logistic ? INFINITY : freedom, model);
    }
    json_put_number(model, "ridge", ridge);
    json_put_flag(model, "has_intercept", !moments->about_origin);
    if (logistic) return;
    if (moments->negative) {
        barn_model_warn(model, "%" PRIu64 " rows have a negative weight, so there are no standard errors",
                        moments->negative);
        deviation = NAN;
    }
    if (has_errors) {
        double f = explained.high / (double)count / (residual / freedom);
        json_put_number(model, "degrees_of_freedom", freedom);
        json_put_number(model, "adjusted_r_squared", 1 - residual / total.high * (freedom + (double)count) / freedom);
        json_put_number(model, "f", f);
        json_put_number(model, "f_p", barn_f_tail(f, (double)count, freedom));
        if (count <= MOST_FOR_INTERVALS) add_leverage(e, model);
    }
    json_put_number(model, "r_squared", barn_wide_divide(explained, total).high);
    json_put_number(model, "residual_sd", deviation);
    json_put_number(model, "residual_sum_of_squares", residual);
}

bool barn_solve_linear(const model_moments *moments, const barn_model_options *options, json_object *model,
                       barn_error *err) {
    size_t count = moments->count - 1, unknowns = count + !moments->about_origin;
    if (!(options->ridge >= 0) || isinf(options->ridge))
        return barn_fail(err, BARN_ERROR_USAGE, "the ridge must be 0 or more, not %g", options->ridge);
    if (moments->rows < unknowns && options->ridge == 0)
        return barn_fail(err, BARN_ERROR_FAILED, "%zu coefficients need as many rows, but there are only %" PRIu64,
                         unknowns, moments->rows);
    for (size_t i = 0; i < count; i++)
        if (strcmp(moments->labels[i], "intercept") == 0)
            return barn_fail(err, BARN_ERROR_USAGE,
                             "a feature cannot be called 'intercept'; leave it out, or write it as '+intercept'");
    equations e = {.moments = moments, .lapack = barn_lapack_load(err), .count = count};
    bool ok = e.lapack && set_up(&e, options->ridge, err) && check_condition(&e, model, err);
    if (ok) {
        json_put_text(model, "target", moments->labels[count]);
        add_solution(&e, options->ridge, options->kind == BARN_MODEL_LOGISTIC, model);
    }
    barn_arena_clear(&e.arena);
    return ok;
}
