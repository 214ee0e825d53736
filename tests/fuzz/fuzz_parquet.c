/* fuzz_parquet.c - reads any bytes as a Parquet file: its footer, notes, schema and columns. Arrow's library parses
 * them and is not instrumented, so what guides the search is barn's own code on either side of it. */
#include "format/parquet/library.h"
#include "read_column.h"

enum { MOST_COLUMNS = 32 };

/* Without the module every input would be refused, and so would pass. */
int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED) {
    barn_error err;
    if (!parquet_load(&err)) g_error("%s", err.message);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    barn_stream *stream = barn_stream_from_memory("fuzz.parquet", data, size);
    g_autoptr(barn_file) file = barn_file_take_stream(stream, "fuzz.parquet", NULL, NULL);
    g_autoptr(barn_source) source =
        file && g_str_equal(file->format, "Parquet") ? barn_source_open(file, NULL, NULL) : NULL;
    for (size_t i = 0; source && i < MIN(source->info.schema.count, MOST_COLUMNS); i++) read_column(source, i);
    return 0;
}
