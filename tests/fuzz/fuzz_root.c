/* A ROOT file, through the call that opens any file. Its histograms and the columns of its trees are read. */
#include "io/stream.h"
#include "read_column.h"
#include <barn/histogram.h>

enum { MAX_OBJECTS = 16, MAX_COLUMNS = 200 };

static void read_object(barn_file *file, const barn_object *object) {
    barn_error err;
    if (object->kind == BARN_OBJECT_HISTOGRAM) barn_histogram_free(barn_file_histogram(file, object->path, &err));
    g_autoptr(barn_source) source = barn_source_open(file, object->path, &err);
    for (size_t i = 0; source && i < MIN(source->info.schema.count, MAX_COLUMNS); i++)
        if (!source->info.schema.fields[i].alias) read_column(source, i);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 5 || memcmp(data, "root", 5) != 0) return -1;
    barn_error err;
    g_autoptr(barn_file) file =
        barn_file_take_stream(barn_stream_from_memory("input", data, size), "input", NULL, &err);
    size_t count = 0;
    const barn_object *objects = file ? barn_file_objects(file, &count, &err) : NULL;
    for (size_t i = 0; objects && i < MIN(count, MAX_OBJECTS); i++) read_object(file, &objects[i]);
    return 0;
}
