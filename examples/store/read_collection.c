/* read_collection.c - a program of your own sums a column of float32 over collections, or over any other inputs.
 * Only the files of the column's component are opened.
 *
 *   cc read_collection.c -o read_collection $(pkg-config --cflags --libs barn)
 *   ./read_collection Muon.pt /store/skims/zmumu /store/skims/zee */
#include <barn/source.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    uint64_t events, values;
    double sum;
} totals;

static bool add_partition(barn_reader *reader, bool masked, uint64_t rows, totals *total, barn_error *err) {
    barn_column column, mask;
    if (!barn_reader_read(reader, 0, &(barn_rows){.count = rows}, &column, err) ||
        (masked && !barn_reader_read(reader, 1, &(barn_rows){.count = rows}, &mask, err)))
        return false;
    if (column.type != BARN_F32)
        return barn_fail(err, BARN_ERROR_USAGE, "the column is %s", barn_type_name(column.type));
    for (size_t row = 0; row < rows; row++) {
        if (masked && !((const bool *)mask.values)[row]) continue;
        size_t begin = row, end = row + 1;
        for (int level = 0; level < column.depth; level++) {
            begin = column.offsets[level][begin];
            end = column.offsets[level][end];
        }
        for (size_t i = begin; i < end; i++) total->sum += ((const float *)column.values)[i];
        total->values += end - begin;
        total->events++;
    }
    return true;
}

static bool add_input(const char *input, const char *name, totals *total, barn_error *err) {
    size_t columns[2];
    barn_source *source = barn_source_open_url(input, NULL, NULL, err);
    /* A skim with variations also has rows that are no nominal events. */
    bool masked = source && barn_source_find(source, "@passes", &columns[1], NULL);
    bool found = source && barn_source_find(source, name, &columns[0], err);
    barn_reader *reader = found ? barn_reader_new(source, columns, masked ? 2 : 1, err) : NULL;
    bool ok = reader != NULL;
    barn_partition partition = {.exists = true};
    for (uint64_t index = 0; ok && partition.exists; index++)
        ok = barn_reader_seek(reader, index, &partition, err) &&
             add_partition(reader, masked, partition.rows, total, err);
    barn_reader_free(reader);
    barn_source_close(source);
    return ok;
}

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) {
        barn_error err;
        totals total = {0};
        if (!add_input(argv[i], argv[1], &total, &err)) {
            fprintf(stderr, "%s\n", err.message);
            return 1;
        }
        printf("%s: %" PRIu64 " events, %" PRIu64 " values, sum %g\n", argv[i], total.events, total.values, total.sum);
    }
    return 0;
}
