/* test_run.c - jobs over inputs that stream, are empty or fail, on any number of threads; and rows through Arrow. */
#include "base/owned.h"
#include "dataset/dataset.h"
#include "format/format.h"
#include "result/fill.h"
#include <barn/arrow.h>
#include <barn/tally.h>
#include <glib/gstdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_tally, barn_tally_free)

enum { ROWS = 10, MOST_PARTITIONS = 12, INPUTS = 9, ROUNDS = 60 };

/* Its one column, `id`, counts on from `first`. */
typedef struct {
    barn_source base;
    int64_t first, partitions, bad_partition;
    atomic_uint_fast64_t seeks;
    char url[16];
} toy_source;

typedef struct {
    barn_reader base;
    int64_t ids[ROWS];
} toy_reader;

static bool seek_toy(barn_reader *base, uint64_t index, barn_partition *partition, G_GNUC_UNUSED barn_error *err) {
    toy_source *source = (toy_source *)base->source;
    if (source->base.info.partitions < 0) g_assert_cmpuint(index, ==, source->seeks++);
    *partition = (barn_partition){(int64_t)index < source->partitions, ROWS, (int64_t)index * ROWS};
    for (int i = 0; i < ROWS; i++) ((toy_reader *)base)->ids[i] = source->first + partition->first_row + i;
    return true;
}

static bool read_toy(barn_reader *base, G_GNUC_UNUSED size_t slot, const barn_rows *rows, barn_column *out,
                     barn_error *err) {
    *out = (barn_column){.type = BARN_I64, .rows = rows->count, .values = ((toy_reader *)base)->ids + rows->first};
    return base->partition.first_row != ((toy_source *)base->source)->bad_partition * ROWS ||
           barn_fail(err, BARN_ERROR_FORMAT, "damaged");
}

static void free_toy_reader(barn_reader *reader) { g_free(reader); }

static barn_reader *new_toy_reader(G_GNUC_UNUSED barn_source *source, G_GNUC_UNUSED const size_t *columns,
                                   G_GNUC_UNUSED size_t count, G_GNUC_UNUSED barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek_toy, .read = read_toy, .free = free_toy_reader};
    toy_reader *reader = g_new0(toy_reader, 1);
    reader->base.ops = &ops;
    return &reader->base;
}

static void close_toy(barn_source *source) { g_free(source); }

/* A random dataset, and what a job must find in it. */
typedef struct {
    barn_dataset *dataset;
    barn_run_options options;
    GArray *ids;   /* of the good inputs, in order */
    int64_t sum;   /* of these */
    int first_bad; /* or -1 */
} trial;

static void clear_trial(trial *t) {
    barn_dataset_free(t->dataset);
    g_array_unref(t->ids);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trial, clear_trial)

static trial make_trial(unsigned seed) {
    static const barn_source_ops ops = {.new_reader = new_toy_reader, .close = close_toy};
    static const barn_field field = {.name = "id", .type = BARN_I64};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    trial t = {barn_dataset_new(NULL, NULL),
               {.threads = 1 + seed % 5, .skip_bad_files = seed % 3 == 1},
               g_array_new(false, false, sizeof(int64_t)),
               0,
               -1};
    for (int i = 0; i < INPUTS; i++) {
        toy_source *source = g_new0(toy_source, 1);
        source->first = i * 1000;
        source->partitions = MAX(g_rand_int_range(random, -3, MOST_PARTITIONS), 0);
        source->bad_partition = seed % 3 ? g_rand_int_range(random, 0, 2 * MOST_PARTITIONS) : MOST_PARTITIONS;
        g_snprintf(source->url, sizeof source->url, "toy%d", i);
        source->base = (barn_source){.ops = &ops, .refs = 1};
        source->base.info = (barn_source_info){source->url,
                                               "toy",
                                               {1, &field},
                                               -1,
                                               g_rand_boolean(random) ? source->partitions : -1,
                                               .chunk = g_rand_int_range(random, 0, 4)};
        bool bad = source->bad_partition < source->partitions;
        if (bad && t.first_bad < 0) t.first_bad = i;
        for (int64_t id = source->first; !bad && id < source->first + source->partitions * ROWS; t.sum += id++)
            g_array_append_val(t.ids, id);
        barn_dataset_add_source(t.dataset, &source->base);
        barn_source_close(&source->base);
    }
    return t;
}

/* Returns whether there is an outcome to look at. */
static bool check_failure(const trial *t, bool ok, const barn_error *err) {
    g_assert_cmpint(ok, ==, t->first_bad < 0 || t->options.skip_bad_files);
    g_autofree char *url = g_strdup_printf("toy%d", t->first_bad);
    if (!ok) g_assert_nonnull(strstr(err->message, url));
    return ok;
}

static barn_analysis *analysis_of(const char *text) { return barn_analysis_new(text, "test", NULL, NULL); }

static void test_tally(void) {
    for (unsigned seed = 0; seed < ROUNDS; seed++) {
        g_auto(trial) t = make_trial(seed);
        barn_error err;
        g_autoptr(barn_tally) tally = barn_tally_new(t.dataset, NULL, 0, &t.options, &err);
        if (!check_failure(&t, tally, &err)) continue;
        g_assert_cmpuint(tally->events, ==, t.ids->len);
        g_assert_cmpint(tally->columns[0].sum.i64, ==, t.sum);
    }
}

static void test_shares_merge_to_the_whole(void) {
    g_autoptr(barn_analysis) analysis = analysis_of("weight(id)\ncut('all', id >= 0)");
    for (unsigned seed = 0; seed < ROUNDS; seed++) {
        g_auto(trial) t = make_trial(seed);
        g_autoptr(barn_result) total = barn_result_new();
        barn_error err;
        bool ok = true;
        t.options.shares = seed % 2 ? 1 : 1 + seed / 3;
        for (; ok && t.options.share < t.options.shares; t.options.share++) {
            g_auto(trial) again = make_trial(seed); /* a stream is read only once */
            g_autoptr(barn_result) part = barn_run(analysis, again.dataset, &t.options, &err);
            ok = part && barn_result_merge(total, part, &err);
        }
        if (!check_failure(&t, ok, &err)) continue;
        barn_cut_row row;
        g_assert_true(barn_result_cut_at(total, NULL, 0, &row));
        g_assert_cmpuint(row.events, ==, t.ids->len);
        g_assert_cmpfloat(row.weight, ==, (double)t.sum);
    }
}

static void test_rows_come_in_order(void) {
    g_autoptr(barn_analysis) analysis = analysis_of("keep(id=id)");
    for (unsigned seed = 0; seed < ROUNDS; seed++) {
        g_auto(trial) t = make_trial(seed);
        g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int64_t));
        barn_scan_options how = {.same_types = seed % 2, .limit = seed % 6 == 0 ? 1 + seed : 0};
        barn_error err;
        g_autoptr(barn_scan) scan = barn_scan_open(analysis, t.dataset, &how, &t.options, &err);
        barn_scan_rows rows;
        bool ok = true;
        while ((ok = barn_scan_next(scan, &rows, &err)) && rows.batch)
            g_array_append_vals(ids, rows.batch->columns[0].values, rows.batch->rows);
        if (how.limit) g_array_set_size(t.ids, MIN(t.ids->len, how.limit));
        if (check_failure(&t, ok, &err)) g_assert_cmpmem(ids->data, ids->len * 8, t.ids->data, t.ids->len * 8);
    }
}

static void test_a_scan_may_be_closed_at_any_point(void) {
    g_autoptr(barn_analysis) analysis = analysis_of("keep(id=id)");
    for (unsigned seed = 0; seed < ROUNDS; seed += 3) {
        g_auto(trial) t = make_trial(seed);
        g_autoptr(barn_scan) scan = barn_scan_open(analysis, t.dataset, NULL, &t.options, NULL);
        barn_scan_rows rows;
        for (unsigned i = 0; i < seed / 6; i++) g_assert_true(barn_scan_next(scan, &rows, NULL));
    }
}

static void test_the_cache_gives_streams_again(void) {
    for (unsigned seed = 0; seed < ROUNDS; seed += 3) {
        g_auto(trial) t = make_trial(seed);
        g_assert_true(barn_dataset_cache(t.dataset, &t.options, NULL));
        for (int pass = 0; pass < 3; pass++) {
            g_autoptr(barn_tally) tally = barn_tally_new(t.dataset, NULL, 0, &t.options, NULL);
            g_assert_nonnull(tally);
            g_assert_cmpint(tally->columns[0].sum.i64, ==, t.sum);
        }
    }
}

static void test_rows_pass_through_arrow(void) {
    g_auto(trial) t = make_trial(3);
    g_autoptr(barn_analysis) analysis =
        analysis_of("keep(twice=[id, id], odd=id if id % 2 else None, flag=id >= 0, word='ab')");
    g_autoptr(barn_scan) scan =
        barn_scan_open(analysis, t.dataset, &(barn_scan_options){.same_types = true}, &t.options, NULL);
    struct ArrowArrayStream stream;
    barn_scan_export(scan, 17, &stream);
    g_autoptr(barn_source) source = barn_source_take_arrow("copy", &stream, NULL);
    g_autoptr(barn_dataset) copy = barn_dataset_new(NULL, NULL);
    barn_dataset_add_source(copy, source);
    g_autoptr(barn_tally) tally = barn_tally_new(copy, NULL, 0, &t.options, NULL);
    g_assert_cmpint(tally->columns[0].sum.i64, ==, 2 * t.sum);
    g_assert_cmpuint(tally->columns[1].count, ==, t.ids->len / 2);
    g_assert_cmpint(tally->columns[2].sum.i64, ==, t.ids->len);
    g_assert_cmpuint(tally->columns[3].text_bytes, ==, 2 * t.ids->len);
}

static void test_columns_in_memory(void) {
    static const uint32_t offsets[] = {1, 1, 3, 4};
    static const float values[] = {100, 1, 2, 4};
    const barn_field field = {.name = "pt", .type = BARN_F32, .depth = 1};
    const barn_column column = {.type = BARN_F32, .depth = 1, .rows = 3, .offsets = {offsets}, .values = values};
    g_autoptr(barn_source) source = barn_source_from_columns(
        "jets", (barn_schema){1, &field}, (barn_column[]){column, column}, 2, g_free, g_malloc(1), NULL);
    g_autoptr(barn_dataset) dataset = barn_dataset_new(NULL, NULL);
    barn_dataset_add_source(dataset, source);
    g_autoptr(barn_tally) tally = barn_tally_new(dataset, NULL, 0, NULL, NULL);
    g_assert_cmpuint(tally->events, ==, 6);
    g_assert_cmpfloat(tally->columns[0].sum.f64, ==, 14);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/run/tally", test_tally);
    g_test_add_func("/run/shares", test_shares_merge_to_the_whole);
    g_test_add_func("/run/order", test_rows_come_in_order);
    g_test_add_func("/run/close", test_a_scan_may_be_closed_at_any_point);
    g_test_add_func("/run/cache", test_the_cache_gives_streams_again);
    g_test_add_func("/run/arrow", test_rows_pass_through_arrow);
    g_test_add_func("/run/columns", test_columns_in_memory);
    return g_test_run();
}
