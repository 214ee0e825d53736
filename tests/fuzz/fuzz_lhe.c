/* fuzz_lhe.c - reads any bytes as a Les Houches file. */
#include "io/stream.h"
#include "read_column.h"

enum { MOST_COLUMNS = 32 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    barn_stream *stream = barn_stream_from_memory("fuzz.lhe", data, size);
    g_autoptr(barn_file) file = barn_file_take_stream(stream, "fuzz.lhe", NULL, NULL);
    g_autoptr(barn_source) source =
        file && g_str_equal(file->format, "LHE") ? barn_source_open(file, NULL, NULL) : NULL;
    for (size_t i = 0; source && i < MIN(source->info.schema.count, MOST_COLUMNS); i++) read_column(source, i);
    return 0;
}
