/* An HDF5 file: its structures, tables, joins and chunks. Every table is opened and its columns are read. */
#include "format/hdf5/container.h"
#include "format/hdf5/hdf5.h"
#include "read_column.h"

enum { MAX_TABLES = 6, MAX_COLUMNS = 24 };

/* Stands in for barn's function, or no mutation would get past the checksums. Each follows what it covers. */
uint32_t h5_checksum(const uint8_t *bytes, size_t size) {
    uint32_t stored;
    memcpy(&stored, bytes + size, sizeof stored);
    return GUINT32_FROM_LE(stored);
}

/* Without the module, other filters are refused: the HDF5 library is not ours to fuzz. */
int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED) {
    return !g_setenv("BARN_MODULE_DIR", "/nonexistent", true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    barn_error err;
    g_autoptr(barn_file) file = h5_file_open(barn_stream_from_memory("input", data, size), "input", &err);
    size_t count = 0;
    const barn_object *objects = file ? barn_file_objects(file, &count, &err) : NULL;
    for (size_t i = 0; objects && i <= MIN(count, MAX_TABLES); i++) {
        g_autoptr(barn_source) source = barn_source_open(file, i ? objects[i - 1].path : NULL, &err);
        for (size_t k = 0; source && k < MIN(source->info.schema.count, MAX_COLUMNS); k++) read_column(source, k);
    }
    return 0;
}
