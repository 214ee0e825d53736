/* test_result.c - sums are exact, and results merge to the same text however they were split and saved. */
#include "result/fill.h"
#include "result/sums/exact.h"
#include <math.h>

enum { BINS = 4, CELLS = BINS + 2, FILLS = 3000 };

static const barn_axis_spec axis = {.bins = BINS, .low = 0, .high = 1};
static barn_error err;

static barn_histogram *book(barn_result *result, const char *variation) {
    barn_histogram *histogram = barn_result_book_histogram(result, variation, "h", &axis, 1, &err);
    g_assert_nonnull(histogram);
    return histogram;
}

static void fill(barn_result *result, const char *variation, int64_t cell, double weight) {
    g_assert_true(barn_histogram_add(book(result, variation), 1, &cell, &weight, &err));
}

static double value_of(const barn_result *result, const char *variation, size_t cell) {
    double values[CELLS];
    barn_histogram_read(barn_result_histogram(result, variation, "h", &err), values, NULL);
    return values[cell];
}

static void merge_through_json(barn_result *into, const barn_result *from) {
    g_autofree char *text = barn_result_to_json(from, &err);
    g_autoptr(barn_result) read = barn_result_from_json(text, strlen(text), &err);
    if (!read) g_error("%s", err.message);
    g_autofree char *again = barn_result_to_json(read, &err);
    g_assert_cmpstr(again, ==, text);
    g_assert_true(barn_result_merge(into, read, &err));
}

static double random_weight(GRand *random, int spread) {
    return ldexp(g_rand_double_range(random, -1, 1), g_rand_int_range(random, -spread, spread + 1));
}

/* Weights and their negatives, in any order, must leave exactly what is added besides. */
static void test_cancellation(void) {
    const int spreads[] = {0, 20, 70, 1020};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t s = 0; s < G_N_ELEMENTS(spreads); s++) {
        static double weights[2 * FILLS + 1];
        static const int64_t cells[2 * FILLS + 1];
        for (size_t i = 0; i < FILLS; i++) weights[2 * FILLS - i] = -(weights[i] = random_weight(random, spreads[s]));
        weights[FILLS] = 0x1p-1074;
        g_autoptr(barn_result) result = barn_result_new();
        g_assert_true(barn_histogram_add(book(result, NULL), G_N_ELEMENTS(weights), cells, weights, &err));
        g_assert_cmpfloat(value_of(result, NULL, 0), ==, 0x1p-1074);
        barn_exact sum = {0};
        barn_exact_add(&sum, G_N_ELEMENTS(weights), weights);
        g_assert_cmpfloat(barn_exact_round(&sum, NULL), ==, 0x1p-1074);
    }
}

static void test_rounding(void) {
    const struct {
        double terms[3], sum;
    } cases[] = {
        {{1, 0x1p-53, 0}, 1}, /* a tie goes to the even neighbour */
        {{1 + 0x1p-52, 0x1p-53, 0}, 1 + 0x1p-51},
        {{1, 0x1p-53, 0x1p-900}, 1 + 0x1p-52},
        {{-1, -0x1p-53, 0x1p-900}, -1},
        {{0x1p1023, 0x1p1023, -0x1p1023}, 0x1p1023},
        {{0x1p1023, 0x1p1023, 0}, INFINITY},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(barn_result) result = barn_result_new();
        g_autoptr(barn_result) read = barn_result_new();
        for (size_t k = 0; k < 3; k++) fill(result, NULL, 1, cases[i].terms[k]);
        merge_through_json(read, result);
        g_assert_cmpfloat(value_of(read, NULL, 1), ==, cases[i].sum);
    }
}

/* Far more fills of one cell than any narrow accumulator holds. */
static void test_many_large_terms(void) {
    static double weights[FILLS];
    static const int64_t cells[FILLS];
    g_autoptr(barn_result) result = barn_result_new();
    fill(result, NULL, 0, 1);
    for (int doublings = 1; doublings < 16; doublings++) {
        for (size_t i = 0; i < FILLS; i++) weights[i] = ldexp(2 - 0x1p-52, doublings);
        for (int sign = 0; sign < 2; sign++) {
            for (int i = 0; i < 20; i++)
                g_assert_true(barn_histogram_add(book(result, NULL), FILLS, cells, weights, &err));
            for (size_t i = 0; i < FILLS; i++) weights[i] = -weights[i];
        }
        g_assert_cmpfloat(value_of(result, NULL, 0), ==, 1);
    }
}

static char *split_and_merge(size_t parts, int spread) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    static double weights[FILLS];
    static int64_t cells[FILLS];
    for (size_t i = 0; i < FILLS; i++) {
        cells[i] = g_rand_int_range(random, 0, CELLS);
        weights[i] = i < FILLS / 10 ? 1 : random_weight(random, spread);
    }
    g_autoptr(barn_result) sum = barn_result_new();
    for (size_t part = parts; part-- > 0;) {
        size_t first = FILLS * part / parts, n = FILLS * (part + 1) / parts - first;
        const double *its_weights = first + n <= FILLS / 10 ? NULL : weights + first;
        g_autoptr(barn_result) result = barn_result_new();
        barn_result *sample =
            barn_result_book_sample(result, "s", &(barn_sample_info){.cross_section = 3, .luminosity = 7}, &err);
        barn_result_add_events(sample, n);
        barn_result_cover(sample, &(barn_input){"/f", "t", NULL}, first, n);
        g_assert_true(barn_result_add_generator_weights(sample, n, its_weights, &err));
        g_assert_true(barn_cut_add(barn_result_book_cut(sample, NULL, "c", &err), n, its_weights, &err));
        g_assert_true(barn_histogram_add(book(sample, NULL), n, cells + first, its_weights, &err));
        g_assert_null(barn_result_overlap(sum, result));
        merge_through_json(sum, result);
        g_assert_cmpstr(barn_result_overlap(sum, result), ==, "/f");
    }
    return barn_result_to_json(sum, &err);
}

static void test_any_split(void) {
    for (int spread = 0; spread <= 300; spread = 10 * spread + 3) {
        g_autofree char *whole = split_and_merge(1, spread), *few = split_and_merge(2, spread);
        g_autofree char *many = split_and_merge(700, spread); /* too few fills at once for limbs */
        g_assert_cmpstr(few, ==, whole);
        g_assert_cmpstr(many, ==, whole);
    }
}

static void test_variations_inherit(void) {
    g_autoptr(barn_result) varied = barn_result_new();
    g_autoptr(barn_result) plain = barn_result_new();
    fill(varied, NULL, 1, 1);
    fill(varied, "up", 1, 2);
    g_assert_true(barn_result_book_variation(varied, "idle", &err));
    fill(plain, NULL, 1, 10);
    for (int order = 0; order < 2; order++) {
        g_autoptr(barn_result) sum = barn_result_new();
        merge_through_json(sum, order ? varied : plain);
        merge_through_json(sum, order ? plain : varied);
        g_assert_cmpfloat(value_of(sum, NULL, 1), ==, 11);
        g_assert_cmpfloat(value_of(sum, "up", 1), ==, 12);
        g_assert_cmpfloat(value_of(sum, "idle", 1), ==, 11);
    }
}

static void test_cuts_interleave(void) {
    const char *const flows[2][3] = {{"trigger", "truth", "jets"}, {"trigger", "certified", "jets"}};
    const char *const joined[] = {"trigger", "certified", "truth", "jets"};
    for (size_t order = 0; order < 2; order++) {
        g_autoptr(barn_result) sum = barn_result_new();
        for (size_t side = 0; side < 2; side++) {
            g_autoptr(barn_result) part = barn_result_new();
            for (size_t i = 0; i < 3; i++) barn_result_book_cut(part, NULL, flows[side ^ order][i], &err);
            merge_through_json(sum, part);
        }
        barn_cut_row row;
        for (size_t i = 0; i < G_N_ELEMENTS(joined); i++) {
            g_assert_true(barn_result_cut_at(sum, NULL, i, &row));
            g_assert_cmpstr(row.name, ==, joined[i]);
        }
    }
}

static void test_edges(void) {
    for (uint32_t i = 0; i <= 1000; i++) { /* one division rounds as an edge must */
        g_assert_cmpfloat(barn_axis_spec_edge(&(barn_axis_spec){.bins = 1000, .high = 1}, i), ==, i / 1000.0);
        g_assert_cmpfloat(barn_axis_spec_edge(&(barn_axis_spec){.bins = 1000, .low = -3, .high = 4}, i), ==,
                          (7.0 * i - 3000) / 1000);
    }
}

static void assert_cells(barn_histogram *made, const double *values, const double *variances, size_t count) {
    g_autoptr(barn_histogram) histogram = made;
    g_autofree double *read = g_new(double, 2 * count);
    g_assert_cmpuint(barn_histogram_cells(histogram), ==, count);
    barn_histogram_read(histogram, read, read + count);
    g_assert_cmpmem(read, count * sizeof(double), values, count * sizeof(double));
    g_assert_cmpmem(read + count, count * sizeof(double), variances ? variances : values, count * sizeof(double));
}

static void test_algebra(void) {
    const barn_axis_spec axes[] = {{.bins = 1, .high = 1}, {.bins = 2, .edges = (double[]){0, 1, 5}}};
    const double cells[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    g_autoptr(barn_histogram) map = barn_histogram_new("m", axes, 2, cells, NULL, &err);
    assert_cells(barn_histogram_project(map, (size_t[]){1}, 1, &err), (double[]){15, 18, 21, 24}, NULL, 4);
    assert_cells(barn_histogram_project(map, (size_t[]){1, 0}, 2, &err),
                 (double[]){1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12}, NULL, 12);
    assert_cells(barn_histogram_rebin(map, 1, 2, &err), (double[]){1, 5, 4, 5, 13, 8, 9, 21, 12}, NULL, 9);
    g_autoptr(barn_histogram) line = barn_histogram_project(map, (size_t[]){0}, 1, &err);
    assert_cells(barn_histogram_combine(line, 2, line, -1, &err), (double[]){10, 26, 42}, (double[]){50, 130, 210}, 3);
    g_assert_null(barn_histogram_combine(line, 1, map, 1, &err));
    g_assert_null(barn_histogram_rebin(map, 1, 3, &err));
}

static void test_coverage(void) {
    g_autoptr(barn_result) result = barn_result_new();
    const barn_input late = {"/b", "t", NULL}, early = {"/a", "t", NULL};
    barn_result_cover(result, &late, 2, 3);
    barn_result_cover(result, &early, 0, 1);
    g_assert_cmpstr(barn_result_input_at(result, 0)->url, ==, "/a");
    g_assert_cmpstr(barn_result_input_at(result, 1)->url, ==, "/b");
    g_assert_null(barn_result_input_at(result, 2));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/result/cancellation", test_cancellation);
    g_test_add_func("/result/rounding", test_rounding);
    g_test_add_func("/result/many-large-terms", test_many_large_terms);
    g_test_add_func("/result/any-split", test_any_split);
    g_test_add_func("/result/variations-inherit", test_variations_inherit);
    g_test_add_func("/result/cuts-interleave", test_cuts_interleave);
    g_test_add_func("/result/coverage", test_coverage);
    g_test_add_func("/result/edges", test_edges);
    g_test_add_func("/result/algebra", test_algebra);
    return g_test_run();
}
