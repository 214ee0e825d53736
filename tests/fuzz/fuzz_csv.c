/* fuzz_csv.c - reads any bytes as CSV. The first byte picks options, and whether the text is repeated until it fills
 * several partitions. Reading these in order and reading each alone must find the same rows. */
#include "format/csv/write.h"
#include "format/format.h"
#include "io/stream.h"

enum { REPEATED = 0x80, LONG_FILE = 3000, MOST_COLUMNS = 8 };

static const char *const choices[][5] = {
    {NULL},
    {"separator", "space", NULL},
    {"separator", ";", "decimal", ",", NULL},
    {"header", "yes", "quote", "none", NULL},
    {"header", "no", "comment", "none", NULL},
    {"skip-lines", "2", "types", "c1=int,c2=bool", NULL},
    {"encoding", "cp1252", NULL},
    {"separator", ",", "header", "no", NULL},
};

static void read_columns(barn_reader *reader, barn_schema schema, size_t rows) {
    for (size_t slot = 0; slot < reader->column_count && rows; slot++) {
        barn_column column;
        if (!barn_reader_read(reader, slot, &(barn_rows){.count = MIN(rows, 500)}, &column, NULL)) continue;
        barn_batch batch = {.rows = column.rows, .schema = {1, schema.fields}, .columns = &column};
        g_string_free(barn_csv_rows(&batch), true);
    }
}

static void read_source(barn_source *source) {
    const barn_source_info *info = barn_source_describe(source);
    size_t columns[MOST_COLUMNS], count = 0;
    for (size_t i = 0; i < info->schema.count && count < MOST_COLUMNS; i++)
        if (!info->schema.fields[i].unreadable) columns[count++] = i;
    g_autoptr(barn_reader) reader = barn_reader_new(source, columns, count, NULL);
    barn_partition partition, alone;
    for (uint64_t i = 0; reader && barn_reader_seek(reader, i, &partition, NULL) && partition.exists; i++) {
        read_columns(reader, info->schema, partition.rows);
        if (i == 0 || info->partitions < 0) continue;
        g_autoptr(barn_reader) other = barn_reader_new(source, columns, count, NULL);
        g_assert(barn_reader_seek(other, i, &alone, NULL) && alone.rows == partition.rows);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    g_autoptr(GByteArray) text = g_byte_array_new();
    bool repeated = data[0] & REPEATED;
    do g_byte_array_append(text, data + 1, size - 1);
    while (repeated && text->len < LONG_FILE);
    barn_stream *stream = barn_stream_from_memory("fuzz.csv", text->data, text->len);
    g_autoptr(barn_file) file =
        barn_file_take_stream(stream, "fuzz.csv", choices[data[0] % G_N_ELEMENTS(choices)], NULL);
    g_autoptr(barn_source) source = file ? barn_source_open(file, NULL, NULL) : NULL;
    if (source) read_source(source);
    return 0;
}
