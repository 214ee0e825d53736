/* Threads that share one ROOT file, from its first use on, read the same columns as one thread does. */
#include "format/format.h"
#include <barn/histogram.h>
#include <pthread.h>

enum { THREADS = 4, BATCH = 7 };

typedef struct {
    barn_file *file;
    size_t columns, values;
    uint64_t hash;
} digest;

static void add_column(digest *d, const barn_column *column) {
    size_t begin, end, width = barn_type_size(column->type);
    barn_column_span(column, column->depth, &begin, &end);
    d->values += end - begin;
    if (column->type == BARN_STRING) begin = column->text_offsets[begin], end = column->text_offsets[end];
    for (size_t i = begin * width; i < end * width; i++) d->hash = d->hash * 31 + ((const uint8_t *)column->values)[i];
}

static void add_table(digest *d, const char *path) {
    barn_error err = {0};
    g_autoptr(barn_source) source = barn_source_open(d->file, path, &err);
    g_assert_nonnull(source);
    g_autofree size_t *columns = g_new(size_t, source->info.schema.count);
    size_t count = 0;
    for (size_t i = 0; i < source->info.schema.count; i++)
        if (!source->info.schema.fields[i].unreadable) columns[count++] = i;
    g_autoptr(barn_reader) reader = barn_reader_new(source, columns, count, &err);
    barn_partition partition;
    g_assert_true(barn_reader_seek(reader, 0, &partition, &err));
    for (uint64_t first = 0; first < partition.rows; first += BATCH)
        for (size_t slot = 0; slot < count; slot++) {
            barn_rows rows = {.first = first, .count = MIN(BATCH, partition.rows - first)};
            barn_column column;
            if (!barn_reader_read(reader, slot, &rows, &column, &err)) g_error("%s", err.message);
            add_column(d, &column);
        }
    d->columns += count;
}

static void *read_all(void *data) {
    digest *d = data;
    barn_error err;
    size_t count;
    const barn_object *objects = barn_file_objects(d->file, &count, &err);
    g_assert_nonnull(objects);
    for (const barn_object *object = objects; object < objects + count; object++) {
        if (object->kind == BARN_OBJECT_TABLE) add_table(d, object->path);
        if (object->kind != BARN_OBJECT_HISTOGRAM) continue;
        barn_histogram *histogram = barn_file_histogram(d->file, object->path, &err);
        g_assert_nonnull(histogram);
        d->values += barn_histogram_cells(histogram);
        barn_histogram_free(histogram);
    }
    return NULL;
}

static void test_threads_share_a_file(void) {
    const char *path = BARN_FIXTURES "/ttree-features.root";
    barn_error err;
    g_autoptr(barn_file) own = barn_file_open(path, NULL, &err), shared = barn_file_open(path, NULL, &err);
    g_assert_nonnull(own);
    digest alone = {.file = own}, digests[THREADS];
    read_all(&alone);
    g_assert_cmpuint(alone.columns, >, 200);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        digests[i] = (digest){.file = shared};
        pthread_create(&threads[i], NULL, read_all, &digests[i]);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) {
        g_assert_cmpuint(digests[i].values, ==, alone.values);
        g_assert_cmpuint(digests[i].hash, ==, alone.hash);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/root/threads-share-a-file", test_threads_share_a_file);
    return g_test_run();
}
