/* test_sources.c - sources that wrap others: friends, keys and joins, over partitions that do not line up. */
#include "dataset/dataset.h"
#include "source/columns.h"
#include "source/duplicates.h"
#include "source/friend.h"
#include "source/identity.h"
#include "source/join.h"
#include <glib/gstdio.h>

/* One column of these values, cut into partitions of random sizes. */
static barn_source *cut_at_random(const char *name, const int64_t *values, size_t count) {
    barn_column whole = {.type = BARN_I64, .rows = count, .values = values};
    g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(barn_column));
    for (size_t first = 0, rows; first < count; first += rows) {
        rows = g_random_int_range(1, (int)MIN(count - first, 700) + 1);
        barn_column chunk = barn_column_window(&whole, first, rows);
        g_array_append_val(chunks, chunk);
    }
    barn_schema schema = {1, &(barn_field){.name = "id", .type = BARN_I64}};
    return barn_source_from_columns(name, schema, (void *)chunks->data, chunks->len, NULL, NULL, NULL);
}

static void test_friend_lines_up(void) {
    enum { ROWS = 5000 };
    static int64_t own[ROWS], theirs[ROWS];
    for (int i = 0; i < ROWS; i++) {
        own[i] = i;
        theirs[i] = -3 * (int64_t)i;
    }
    g_autoptr(barn_source) events = cut_at_random("events", own, ROWS);
    g_autoptr(barn_source) other = cut_at_random("other", theirs, ROWS);
    g_autoptr(barn_source) both = barn_source_befriend(events, other, "f", NULL);
    g_assert_cmpstr(both->info.schema.fields[1].name, ==, "f.id");
    g_autoptr(barn_reader) reader = barn_reader_new(both, (size_t[]){1, 0}, 2, NULL);
    size_t seen = 0;
    for (int64_t index = both->info.partitions - 1; index >= 0; index--) {
        barn_partition partition;
        g_assert_true(barn_reader_seek(reader, index, &partition, NULL));
        for (barn_rows rows = {0}; rows.first < partition.rows; rows.first += rows.count) {
            rows.count = g_random_int_range(1, (int)(partition.rows - rows.first) + 1);
            barn_column a, b;
            g_assert_true(barn_reader_read(reader, 0, &rows, &a, NULL));
            g_assert_true(barn_reader_read(reader, 1, &rows, &b, NULL));
            size_t first = partition.first_row + rows.first, size = rows.count * sizeof(int64_t);
            g_assert_cmpmem(a.values, a.rows * sizeof(int64_t), theirs + first, size);
            g_assert_cmpmem(b.values, b.rows * sizeof(int64_t), own + first, size);
            seen += rows.count;
        }
    }
    g_assert_cmpuint(seen, ==, ROWS);

    barn_error err;
    g_assert_null(barn_source_befriend(events, other, NULL, &err));
    g_assert_nonnull(strstr(err.message, "both have a column 'id'"));
    g_autoptr(barn_source) shorter = cut_at_random("shorter", theirs, ROWS - 1);
    g_assert_null(barn_source_befriend(events, shorter, "f", &err));
    g_assert_cmpstr(err.message, ==, "'events' has 5000 events, but its friend 'shorter' has 4999");
}

static barn_keys *keys_of(const char *table, const int64_t *ids, size_t count) {
    g_autoptr(barn_source) source = cut_at_random(table, ids, count);
    return barn_keys_of_columns(source, (const char *[]){"id", NULL}, NULL);
}

/* Event i has the id 2i, and i % 4 particles. */
static void test_join(const void *shuffled) {
    enum { EVENTS = 4000, PARTICLES = EVENTS / 4 * 6, RUN = 500 };
    static int64_t events[EVENTS], particles[PARTICLES];
    for (int i = 0, next = 0; i < EVENTS; i++) {
        events[i] = 2 * (int64_t)i;
        for (int k = 0; k < i % 4; k++, next++) particles[shuffled ? next * 7 % PARTICLES : next] = events[i];
    }
    g_autoptr(barn_keys) left = keys_of("events", events, EVENTS);
    g_autoptr(barn_keys) right = keys_of("particles", particles, PARTICLES);
    barn_join *join = barn_join_new(left, right);
    g_assert_true(barn_join_prepare(join, NULL));
    g_assert_cmpint(barn_join_is_shuffled(join), ==, shuffled != NULL);
    barn_join_cursor cursor = {.join = join,
                               .events = left->ops->new_reader(left, RUN, EVENTS),
                               .particles = right->ops->new_reader(right, RUN, PARTICLES)};
    barn_column whole = {.type = BARN_I64, .rows = PARTICLES, .values = particles};
    g_auto(barn_gather) sorted = {0};
    for (size_t first = 0; first < EVENTS; first += RUN) {
        uint32_t offsets[RUN + 1];
        g_assert_true(barn_join_seek(&cursor, first, RUN, NULL));
        uint64_t base = barn_join_offsets(&cursor, 0, RUN, offsets);
        if (shuffled) g_assert_true(barn_join_gather(&cursor, &whole, base, offsets[RUN], &sorted, NULL));
        const int64_t *found = shuffled ? sorted.column.values : particles + base;
        for (size_t i = 0; i < RUN; i++) {
            g_assert_cmpuint(offsets[i + 1] - offsets[i], ==, (first + i) % 4);
            for (size_t k = offsets[i]; k < offsets[i + 1]; k++) g_assert_cmpint(found[k], ==, events[first + i]);
        }
    }
    barn_join_cursor_clear(&cursor);
    barn_join_free(join);
}

static double sum_of(barn_dataset *dataset, const char *column) {
    g_autoptr(barn_source) source = barn_dataset_open(dataset, 0, NULL);
    size_t index;
    g_assert_true(barn_source_find(source, column, &index, NULL));
    g_autoptr(barn_reader) reader = barn_reader_new(source, &index, 1, NULL);
    barn_partition partition;
    barn_column values;
    g_assert_true(barn_reader_seek(reader, 0, &partition, NULL));
    g_assert_true(barn_reader_read(reader, 0, &(barn_rows){.count = partition.rows}, &values, NULL));
    g_assert_cmpint(values.type, ==, BARN_F64);
    double sum = 0;
    for (size_t i = 0; i < values.rows; i++) sum += ((const double *)values.values)[i];
    return sum;
}

static void test_input_of_two_files(void) {
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_autofree char *own = g_build_filename(directory, "own.csv", NULL);
    g_autofree char *theirs = g_build_filename(directory, "theirs.csv", NULL);
    g_assert_true(g_file_set_contents(own, "n,x\n1,0.5\n2,1.5\n", -1, NULL));
    g_assert_true(g_file_set_contents(theirs, "n,x\n1,10.5\n2,20.5\n", -1, NULL));
    g_autoptr(barn_dataset) dataset = barn_dataset_new(NULL, NULL);
    g_assert_true(barn_dataset_add(dataset, own, NULL));
    g_autoptr(barn_source) alone = barn_dataset_open(dataset, 0, NULL);
    barn_dataset_add_friend(dataset, 0, (barn_friend){.url = theirs, .name = "f"});

    g_autofree char *packed = barn_dataset_pack(dataset, NULL);
    g_autoptr(barn_dataset) travelled = barn_dataset_unpack(packed, NULL);
    g_autoptr(barn_dataset) subset = barn_dataset_subset(travelled, (size_t[]){0}, 1);
    g_clear_pointer(&travelled, barn_dataset_free);
    g_assert_cmpfloat(sum_of(subset, "x"), ==, 2);
    g_assert_cmpfloat(sum_of(subset, "f.x"), ==, 31);

    /* The events are the same, but nothing that was stored for one form may serve another. */
    g_autoptr(barn_source) before = barn_dataset_open(dataset, 0, NULL);
    g_assert_true(g_file_set_contents(theirs, "n,x\n1,10.5\n2,30.5\n", -1, NULL));
    g_autoptr(barn_source) after = barn_dataset_open(dataset, 0, NULL);
    g_assert_true(barn_identity_same_events(alone->info.identity, before->info.identity));
    g_assert_false(barn_identity_matches(alone->info.identity, &before->info));
    g_assert_false(barn_identity_matches(before->info.identity, &after->info));
    g_unlink(own);
    g_unlink(theirs);
    g_rmdir(directory);
}

/* With so little memory, nearly all keys go through the file. */
static void test_duplicates_spill(void) {
    enum { ROWS = 100000, KEYS = 40000 };
    static bool seen[KEYS], expected[ROWS];
    g_autoptr(barn_duplicates) finder = barn_duplicates_new(2, 200000);
    for (int i = 0; i < ROWS; i++) {
        int id = g_random_int_range(0, KEYS);
        uint8_t counts = i % 10 != 0;
        g_assert_true(barn_duplicates_add(finder, (int64_t[]){id % 7, id / 7}, &counts, 1, NULL));
        expected[i] = counts && seen[id];
        seen[id] |= counts;
    }
    g_auto(barn_buffer) repeats = {0};
    g_assert_true(barn_duplicates_finish(finder, &repeats, NULL));
    for (int i = 0; i < ROWS; i++) g_assert_cmpint(((uint8_t *)repeats.data)[i / 8] >> i % 8 & 1, ==, expected[i]);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_random_set_seed(1);
    g_test_add_func("/friend/lines-up", test_friend_lines_up);
    g_test_add_func("/friend/input-of-two-files", test_input_of_two_files);
    g_test_add_data_func("/join/sorted", NULL, test_join);
    g_test_add_data_func("/join/shuffled", "", test_join);
    g_test_add_func("/duplicates/spill", test_duplicates_spill);
    return g_test_run();
}
