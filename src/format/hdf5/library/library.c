/* library.c - reads rows through the HDF5 library and its plug-ins, over a driver that takes bytes from a stream. */
#include "format/hdf5/library.h"
#include <hdf5.h>
#include <liblzf/lzf.h>
#if H5_VERSION_GE(1, 14, 0)
#include <H5FDdevelop.h>
#endif

enum { FILTER_LZF = 32000, FILTER_BLOSC = 32001, DRIVER_VALUE = 511 };

typedef struct {
    hid_t id, driver;
    barn_stream *stream;
    barn_error error; /* of the last read that failed */
} library_file;

typedef struct {
    H5FD_t base;
    library_file *file;
    haddr_t end;
} driver_file;

/* Not every build of the library is thread-safe. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static H5FD_t *driver_open(const char *name G_GNUC_UNUSED, unsigned flags G_GNUC_UNUSED, hid_t access,
                           haddr_t limit G_GNUC_UNUSED) {
    driver_file *opened = g_new0(driver_file, 1);
    opened->file = *(library_file *const *)H5Pget_driver_info(access);
    return &opened->base;
}

static herr_t driver_close(H5FD_t *base) {
    g_free(base);
    return 0;
}

static haddr_t driver_get_end(const H5FD_t *base, H5FD_mem_t type G_GNUC_UNUSED) {
    return ((const driver_file *)base)->end;
}

static herr_t driver_set_end(H5FD_t *base, H5FD_mem_t type G_GNUC_UNUSED, haddr_t end) {
    ((driver_file *)base)->end = end;
    return 0;
}

static haddr_t driver_size(const H5FD_t *base, H5FD_mem_t type G_GNUC_UNUSED) {
    return barn_stream_size(((const driver_file *)base)->file->stream);
}

static herr_t driver_read(H5FD_t *base, H5FD_mem_t type G_GNUC_UNUSED, hid_t transfer G_GNUC_UNUSED, haddr_t address,
                          size_t size, void *out) {
    library_file *file = ((driver_file *)base)->file;
    return barn_stream_read_at(file->stream, address, size, out, NULL, &file->error) ? 0 : -1;
}

static herr_t driver_write(H5FD_t *base G_GNUC_UNUSED, H5FD_mem_t type G_GNUC_UNUSED, hid_t transfer G_GNUC_UNUSED,
                           haddr_t address G_GNUC_UNUSED, size_t size G_GNUC_UNUSED, const void *in G_GNUC_UNUSED) {
    return -1;
}

static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 14, 0)
    .version = H5FD_CLASS_VERSION,
    .value = DRIVER_VALUE,
#endif
    .name = "barn_stream",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .fapl_size = sizeof(library_file *),
    .open = driver_open,
    .close = driver_close,
    .get_eoa = driver_get_end,
    .set_eoa = driver_set_end,
    .get_eof = driver_size,
    .read = driver_read,
    .write = driver_write,
    .fl_map = H5FD_FLMAP_DICHOTOMY};

/* h5py brings this filter itself, so there is no plug-in for it. Its third value is the size of a chunk. */
static size_t unpack_lzf(unsigned flags, size_t count, const unsigned values[], size_t size, size_t *capacity,
                         void **bytes) {
    if (!(flags & H5Z_FLAG_REVERSE) || count < 3 || values[2] > H5_MAX_BLOCK) return 0;
    size_t room = values[2] + 4; /* and perhaps a checksum */
    void *unpacked = H5allocate_memory(room, true);
    if (!unpacked) return 0;
    size = lzf_decompress(*bytes, size, unpacked, room);
    H5free_memory(*bytes);
    *bytes = unpacked;
    *capacity = room;
    return size;
}

static herr_t take_cause(unsigned depth, const H5E_error2_t *cause, void *err) {
    if (depth == 0) barn_fail(err, BARN_ERROR_FORMAT, "the HDF5 library failed: %s", cause->desc);
    return 0;
}

/* Must come before any other call of the library, which would clear its errors. */
static bool fail(const library_file *file, barn_error *err) {
    if (file->error.code) return barn_fail(err, file->error.code, "%s", file->error.message);
    barn_fail(err, BARN_ERROR_FORMAT, "the HDF5 library failed");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_cause, err);
    return false;
}

static void release(hid_t *id) {
    if (*id > 0) H5Idec_ref(*id);
}

#define scoped_id __attribute__((cleanup(release))) hid_t

static void close_file(void *data) {
    library_file *file = data;
    pthread_mutex_lock(&lock);
    release(&file->id);
    release(&file->driver);
    pthread_mutex_unlock(&lock);
    g_free(file);
}

/* The wheel lies in site-packages/barn/native, and takes further filters from the package hdf5plugin beside it. */
static void find_plugins_of_pip(void) {
    static bool has_looked;
    if (has_looked) return;
    has_looked = true;
    g_autofree char *modules = barn_module_directory();
    g_autofree char *plugins = g_build_filename(modules, "../../../../hdf5plugin/plugins", NULL);
    if (strstr(modules, "/barn/native/") && g_file_test(plugins, G_FILE_TEST_IS_DIR)) H5PLappend(plugins);
}

static bool open_locked(library_file *file, barn_error *err) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    find_plugins_of_pip();
    H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, FILTER_LZF, false, true, "lzf", NULL, NULL, unpack_lzf});
    file->driver = H5FDregister(&driver);
    scoped_id access = H5Pcreate(H5P_FILE_ACCESS);
    return (H5Pset_driver(access, file->driver, &file) >= 0 &&
            (file->id = H5Fopen(barn_stream_url(file->stream), H5F_ACC_RDONLY, access)) >= 0) ||
           fail(file, err);
}

static void *open_file(barn_stream *stream, barn_error *err) {
    library_file *file = g_new0(library_file, 1);
    file->stream = stream;
    pthread_mutex_lock(&lock);
    bool ok = open_locked(file, err);
    pthread_mutex_unlock(&lock);
    if (!ok) close_file(file);
    return ok ? file : NULL;
}

static bool check_filters(const h5_dataset *dataset, barn_error *err) {
    for (int i = 0; i < dataset->filter_count; i++)
        if (H5Zfilter_avail(dataset->filters[i]) <= 0)
            return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                             "it needs HDF5 filter %u; install barn-hep[hdf5] or %s, or set HDF5_PLUGIN_PATH",
                             dataset->filters[i],
                             dataset->filters[i] == FILTER_BLOSC ? "hdf5-filter-plugin-blosc-serial" : "its plug-in");
    return true;
}

static bool read_locked(library_file *file, const h5_dataset *dataset, uint64_t first, uint64_t count, void *out,
                        barn_error *err) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    if (!check_filters(dataset, err)) return false;
    scoped_id id = H5Dopen2(file->id, dataset->path, H5P_DEFAULT);
    if (id < 0) return fail(file, err);
    hsize_t start[H5_MAX_RANK] = {first}, extent[H5_MAX_RANK] = {count};
    for (int i = 1; i < dataset->shape.rank; i++) extent[i] = dataset->shape.extent[i];
    scoped_id type = H5Dget_type(id);
    scoped_id in_file = H5Dget_space(id);
    scoped_id in_memory = H5Screate_simple(dataset->shape.rank, extent, NULL);
    if (H5Tget_size(type) != dataset->type->size || H5Tdetect_class(type, H5T_VLEN) || H5Tis_variable_str(type))
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "barn cannot read variable-length data through this filter");
    return (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, extent, NULL) >= 0 &&
            H5Dread(id, type, in_memory, in_file, H5P_DEFAULT, out) >= 0) ||
           fail(file, err);
}

static bool read_rows(void *file, const h5_dataset *dataset, uint64_t first, uint64_t count, void *out,
                      barn_error *err) {
    pthread_mutex_lock(&lock);
    bool ok = read_locked(file, dataset, first, count, out, err);
    pthread_mutex_unlock(&lock);
    return ok;
}

BARN_API const h5_library barn_hdf5_library = {open_file, read_rows, close_file};
