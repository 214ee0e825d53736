/* rule.c - see rule.h. Loops run along the rows, so that they are vectorised and each row is summed in one order. */
#include "stats/model/rule.h"
#include "base/maths.h"
#include <math.h>

enum { STRIP = 256 };

model_rule *barn_rule_new(size_t terms, size_t count) {
    model_rule *rule = g_atomic_rc_box_new(model_rule);
    *rule = (model_rule){.terms = terms,
                         .count = count,
                         .offsets = g_new0(double, terms),
                         .centres = g_new0(double, (terms * count)),
                         .factors = g_new(double, (terms * count)),
                         .parameters = g_new(barn_type, count + 1)};
    for (size_t i = 0; i < terms * count; i++) rule->factors[i] = 1;
    for (size_t i = 0; i <= count; i++) rule->parameters[i] = i ? BARN_F64 : BARN_I64;
    return rule;
}

static void clear(void *self) {
    model_rule *rule = self;
    g_free(rule->offsets);
    g_free(rule->centres);
    g_free(rule->factors);
    g_free(rule->parameters);
}

static void release(void *self) { g_atomic_rc_box_release_full(self, clear); }

void barn_rule_release(model_rule *rule) { release(rule); }

static bool project(void *self, size_t rows, const barn_argument *arguments, G_GNUC_UNUSED size_t count, void *out,
                    G_GNUC_UNUSED size_t *failed_row, barn_error *err) {
    const model_rule *rule = self;
    if (!rows) return true;
    uint64_t term = *(const int64_t *)arguments[0].values;
    if (term >= rule->terms) return barn_fail(err, BARN_ERROR_ANALYSIS, "the model has no such component");
    double *restrict sums = out;
    for (size_t row = 0; row < rows; row++) sums[row] = rule->offsets[term];
    for (size_t i = 0; i < rule->count; i++) {
        const double *x = arguments[i + 1].values;
        double centre = rule->centres[term * rule->count + i], factor = rule->factors[term * rule->count + i];
        for (size_t row = 0; row < rows; row++) sums[row] += factor * (x[row] - centre);
    }
    return true;
}

static void find_costs(const model_rule *rule, size_t term, const barn_argument *arguments, size_t first, size_t rows,
                       double *restrict costs) {
    for (size_t row = 0; row < rows; row++) costs[row] = rule->offsets[term];
    for (size_t i = 0; i < rule->count; i++) {
        const double *x = (const double *)arguments[i].values + first;
        double centre = rule->centres[term * rule->count + i], factor = rule->factors[term * rule->count + i];
        for (size_t row = 0; row < rows; row++) costs[row] += factor * (x[row] - centre) * (x[row] - centre);
    }
}

static void find_least(const model_rule *rule, const barn_argument *arguments, size_t first, size_t rows,
                       double *restrict least, int64_t *restrict best) {
    double costs[STRIP];
    for (size_t row = 0; row < rows; row++) {
        least[row] = INFINITY;
        best[row] = -1;
    }
    for (size_t term = 0; term < rule->terms; term++) {
        find_costs(rule, term, arguments, first, rows, costs);
        for (size_t row = 0; row < rows; row++) {
            best[row] += (costs[row] < least[row]) * ((int64_t)term - best[row]);
            least[row] = costs[row] < least[row] ? costs[row] : least[row];
        }
    }
}

static bool nearest(void *self, size_t rows, const barn_argument *arguments, G_GNUC_UNUSED size_t count, void *out,
                    G_GNUC_UNUSED size_t *failed_row, G_GNUC_UNUSED barn_error *err) {
    double least[STRIP];
    for (size_t first = 0; first < rows; first += STRIP)
        find_least(self, arguments, first, MIN(STRIP, rows - first), least, (int64_t *)out + first);
    return true;
}

static bool certainty(void *self, size_t rows, const barn_argument *arguments, G_GNUC_UNUSED size_t count, void *out,
                      G_GNUC_UNUSED size_t *failed_row, G_GNUC_UNUSED barn_error *err) {
    const model_rule *rule = self;
    for (size_t first = 0; first < rows; first += STRIP) {
        size_t size = MIN(STRIP, rows - first);
        double least[STRIP], costs[STRIP], sums[STRIP] = {0};
        int64_t best[STRIP];
        find_least(rule, arguments, first, size, least, best);
        for (size_t term = 0; term < rule->terms; term++) {
            find_costs(rule, term, arguments, first, size, costs);
            for (size_t row = 0; row < size; row++) sums[row] += barn_exp(least[row] - costs[row]);
        }
        for (size_t row = 0; row < size; row++) ((double *)out)[first + row] = 1 / sums[row];
    }
    return true;
}

static bool chance(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out, size_t *failed_row,
                   barn_error *err) {
    const model_rule *rule = self;
    if (!rows) return true;
    uint64_t term = *(const int64_t *)arguments[0].values;
    if (term >= rule->terms) return barn_fail(err, BARN_ERROR_ANALYSIS, "the model has no such class");
    certainty(self, rows, arguments + 1, count - 1, out, failed_row, err);
    for (size_t first = 0; first < rows; first += STRIP) {
        size_t size = MIN(STRIP, rows - first);
        double least[STRIP], costs[STRIP];
        int64_t best[STRIP];
        find_least(rule, arguments + 1, first, size, least, best);
        find_costs(rule, term, arguments + 1, first, size, costs);
        for (size_t row = 0; row < size; row++) ((double *)out)[first + row] *= barn_exp(least[row] - costs[row]);
    }
    return true;
}

static bool leverage(void *self, size_t rows, const barn_argument *arguments, G_GNUC_UNUSED size_t count, void *out,
                     G_GNUC_UNUSED size_t *failed_row, G_GNUC_UNUSED barn_error *err) {
    const model_rule *rule = self;
    for (size_t first = 0; first < rows; first += STRIP) {
        size_t size = MIN(STRIP, rows - first);
        double *squares = memset((double *)out + first, 0, size * sizeof(double));
        for (size_t term = 1; term < rule->terms; term++) {
            double sums[STRIP] = {0};
            for (size_t i = 0; i < rule->count; i++) {
                const double *x = (const double *)arguments[i].values + first;
                double centre = rule->centres[term * rule->count + i], factor = rule->factors[term * rule->count + i];
                for (size_t row = 0; row < size; row++) sums[row] += factor * (x[row] - centre);
            }
            for (size_t row = 0; row < size; row++) squares[row] += sums[row] * sums[row];
        }
    }
    return true;
}

void barn_rule_offer(model_rule *rule, barn_analysis *analysis) {
    int count = (int)rule->count;
    const char *names[] = {"project", "nearest", "certainty", "chance", "leverage"};
    const barn_function functions[] = {{rule, count + 1, rule->parameters, BARN_F64, project, release},
                                       {rule, count, rule->parameters + 1, BARN_I64, nearest, release},
                                       {rule, count, rule->parameters + 1, BARN_F64, certainty, release},
                                       {rule, count + 1, rule->parameters, BARN_F64, chance, release},
                                       {rule, count, rule->parameters + 1, BARN_F64, leverage, release}};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        (void)g_atomic_rc_box_acquire(rule);
        barn_analysis_take_function(analysis, names[i], &functions[i]);
    }
}
