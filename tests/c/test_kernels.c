/* The kernels that make lanes, fetch values and find bins, against plain loops, in every instruction set that this CPU
 * runs. */
#include "engine/kernels/kernels.h"
#include <math.h>

enum { TRIALS = 400, REGISTER = LANES + LANE_PADDING, MOST_VALUES = 100000 };

static size_t some_lanes(GRand *random) {
    return g_rand_boolean(random) ? LANES : (size_t)g_rand_int_range(random, 1, LANES);
}

static lane_I below(GRand *random, size_t limit) { return g_rand_int_range(random, 0, (int32_t)limit); }

/* Positions that advance at some pace, with some jitter, and of which some are out of range. */
static void make_positions(GRand *random, size_t n, size_t size, lane_I *positions) {
    static const double paces[] = {0, 0.02, 0.1, 1, 1, 2, 5, 90};
    static const lane_I strays[] = {-1, -1, -1, -65530, INT64_MIN, 65535, 65536 + 3, INT64_MAX};
    double pace = paces[below(random, G_N_ELEMENTS(paces))], stray = g_rand_boolean(random) ? 0 : 0.2;
    lane_I first = g_rand_boolean(random) ? 0 : below(random, size), jitter = 1 + below(random, 3) * below(random, 20);
    size_t kinds = 1 + below(random, G_N_ELEMENTS(strays));
    for (size_t i = 0; i < n; i++)
        positions[i] = g_rand_double(random) < stray ? strays[below(random, kinds)]
                                                     : first + (lane_I)(pace * (double)i) + below(random, jitter);
}

static immediate value_at(barn_type type, const void *values, size_t position) {
#define WIDEN(TAG, T)                                                                                                  \
    case BARN_##TAG:                                                                                                   \
        return BARN_##TAG >= BARN_F32 ? (immediate){.f = (double)((const T *)values)[position]}                        \
                                      : (immediate){.i = (lane_I)((const T *)values)[position]};
    switch (type) {
        BARN_NUMBERS(WIDEN) /* NOLINT(bugprone-signed-char-misuse) */
    default: return (immediate){.i = ((const uint8_t *)values)[position] != 0};
    }
}

static void loads(gconstpointer data) {
    const gather_kernels *gathers = ((const kernels *)data)->gathers;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree uint8_t *bytes = g_malloc(sizeof(double) * MOST_VALUES);
    for (size_t i = 0; i < sizeof(double) * MOST_VALUES; i++) bytes[i] = below(random, 256) & 0xb3; /* never a NaN */
    for (int trial = 0; trial < TRIALS; trial++) {
        static const size_t sizes[] = {1, 15, 16, 31, 33, 1000, 3000, 65535, 65537, MOST_VALUES};
        size_t n = some_lanes(random), size = sizes[below(random, G_N_ELEMENTS(sizes))];
        _Alignas(64) lane_I positions[LANES], out[REGISTER];
        access_pattern at = {0};
        make_positions(random, n, size, positions);
        gathers->find_pattern(n, &at, positions);
        for (barn_type type = BARN_BOOL; type <= BARN_F64; type++) {
            g_autofree void *values = g_memdup2(bytes, size * barn_type_size(type)); /* with no slack */
            gathers->load[type](n, out, values, size, positions, &at);
            for (size_t i = 0; i < n; i++)
                if ((size_t)positions[i] < size)
                    g_assert_cmpint(type == BARN_BOOL ? ((lane_B *)out)[i] : out[i], ==,
                                    value_at(type, values, positions[i]).i);
        }
    }
}

static void masses(gconstpointer data) {
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int trial = 0; trial < TRIALS; trial++) {
        static const size_t sizes[] = {1, 3, 4, 5, 130, 1027, 6000};
        size_t n = some_lanes(random), terms = 2 + below(random, 2);
        four_vectors of = {.size = sizes[below(random, G_N_ELEMENTS(sizes))]};
        for (int c = 0; c < 4; c++) {
            lane_F *part = g_new(lane_F, of.size); /* with no slack */
            for (size_t p = 0; p < of.size; p++) part[p] = g_rand_double_range(random, -100, c ? 100 : 300);
            of.parts[c] = part;
        }
        _Alignas(64) lane_I at[3][LANES];
        _Alignas(64) lane_F out[REGISTER];
        make_positions(random, n, of.size, at[0]);
        bool strays = g_rand_boolean(random);
        for (size_t i = 0; i < n; i++) {
            if (!strays) at[0][i] = (lane_I)MIN((size_t)at[0][i], of.size - 1);
            for (int k = 1; k < 3; k++) at[k][i] = (lane_I)(((size_t)at[0][i] + below(random, 9)) % of.size);
        }
        ((const kernels *)data)->masses(n, out, &of, terms, (const lane_I *[]){at[0], at[1], at[2]});
        for (size_t i = 0; i < n; i++) {
            if ((size_t)at[0][i] >= of.size) continue;
            double sum[4] = {0};
            for (size_t k = 0; k < terms; k++)
                for (int c = 0; c < 4; c++) sum[c] += of.parts[c][at[k][i]];
            double square = sum[0] * sum[0] - (sum[1] * sum[1] + sum[2] * sum[2] + sum[3] * sum[3]);
            g_assert_cmpfloat(out[i], ==, square < 0 ? -sqrt(-square) : sqrt(square));
        }
        for (int c = 0; c < 4; c++) g_free((void *)of.parts[c]);
    }
}

static void expands(gconstpointer data) {
    const lane_kernels *lanes = ((const kernels *)data)->lanes;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < TRIALS; trial++) {
        static const size_t longest[] = {1, 2, 5, 64, 66, 200};
        size_t parents = some_lanes(random), capacity = some_lanes(random), limit = longest[below(random, 6)];
        _Alignas(64) lane_I counts[LANES], owner[REGISTER], index[REGISTER];
        for (size_t i = 0; i < parents; i++) counts[i] = below(random, below(random, 500) ? limit : 70000);
        expansion at = {0};
        size_t n = 0, lane = 0;
        for (size_t parent = 0; parent < parents; parent++)
            for (lane_I item = 0; item < counts[parent]; item++, lane++) {
                if (lane == n) n = lanes->expand(&at, parents, counts, capacity, owner, index), lane = 0;
                g_assert_true(lane < n && n <= capacity && owner[lane] == (lane_I)parent && index[lane] == item);
            }
        g_assert_cmpuint(lane, ==, n);
        if (at.parent < parents) g_assert_cmpuint(lanes->expand(&at, parents, counts, capacity, owner, index), ==, 0);
    }
}

static void finds_leaders(gconstpointer data) {
    static const double choices[] = {-INFINITY, -2, -0.0, 0, 1e-320, 3, INFINITY, NAN};
    const lane_kernels *lanes = ((const kernels *)data)->lanes;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < TRIALS; trial++) {
        size_t n = some_lanes(random), usual_run = 1 + below(random, 40);
        bool greatest = g_rand_boolean(random);
        _Alignas(64) lane_I owner[REGISTER] = {0};
        _Alignas(64) uint64_t ranks[REGISTER] = {0};
        _Alignas(64) lane_F keys[LANES];
        for (size_t i = 0; i < n; i++) {
            owner[i] = i ? owner[i - 1] + !below(random, usual_run) : 0;
            keys[i] = choices[below(random, G_N_ELEMENTS(choices))];
        }
        lanes->rank_keys(n, ranks, keys, owner, -1, true, greatest);
        for (size_t i = 0, next = 0; i < n;) {
            size_t leader = i;
            for (; i < n && owner[i] == owner[leader]; i++)
                if (greatest ? keys[i] > keys[leader] : keys[i] < keys[leader]) leader = i;
            g_assert_cmpuint(lanes->least_of_run(&next, n, owner, ranks), ==, leader);
            g_assert_cmpuint(next, ==, i);
        }
    }
}

/* Values on the edges, and a few doubles to either side, are where the scaled guess can be wrong. */
static void bins(gconstpointer data) {
    static const double far[] = {NAN, INFINITY, -INFINITY, DBL_MAX, -DBL_MAX, 0};
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int trial = 0; trial < TRIALS; trial++) {
        double edges[201], low = g_rand_int_range(random, -30, 30) / 10.0,
                           width = (1 + (double)below(random, 2000)) / 10;
        barn_bin_finder on = {.bins = 1 + below(random, 200), .edges = edges, .find = barn_search_edges};
        on.scale = on.bins / width;
        on.margin = 8 * DBL_EPSILON * (on.bins + 2 + on.scale * (fabs(low) + width));
        for (uint32_t k = 0; k <= on.bins; k++) edges[k] = low + width * k / on.bins;
        _Alignas(64) lane_F x[LANES];
        _Alignas(64) lane_I out[LANES];
        for (size_t i = 0; i < LANES; i++) {
            x[i] = below(random, 9) ? g_rand_double_range(random, low - 1, low + width + 1) : far[below(random, 6)];
            if (below(random, 40)) continue;
            x[i] = edges[below(random, on.bins + 1)];
            for (lane_I steps = below(random, 4); steps > 0; steps--)
                x[i] = nextafter(x[i], i % 2 ? DBL_MAX : -DBL_MAX);
        }
        ((const kernels *)data)->bin(LANES, out, x, &on);
        for (size_t i = 0; i < LANES; i++) {
            lane_I expected = 0;
            while (expected <= on.bins && !(x[i] < edges[expected])) expected++;
            g_assert_cmpint(out[i], ==, expected);
        }
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    static const char *const names[] = {"baseline", "neon", "avx2", "avx512"};
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {
        {"loads", loads}, {"masses", masses}, {"expands", expands}, {"finds-leaders", finds_leaders}, {"bins", bins}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_setenv("BARN_ISA", names[i], true);
        const kernels *set = kernels_choose(NULL);
        for (size_t k = 0; strcmp(set->name, names[i]) == 0 && k < G_N_ELEMENTS(tests); k++) {
            g_autofree char *path = g_strdup_printf("/kernels/%s/%s", names[i], tests[k].name);
            g_test_add_data_func(path, set, tests[k].run);
        }
    }
    return g_test_run();
}
