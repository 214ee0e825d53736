/* write.c - lays out a ROOT file around its histograms. See container.h for the layout.
 *
 *   header | top folder | a note | folders and histograms | a list of keys for each folder | streamer info | free space
 *
 * Positions are always 8 bytes wide. The header and the folders are written twice, since they point forwards. */
#include "format/root/write/write.h"
#include "base/arena.h"
#include "format/root/axis.h"
#include "format/root/histogram.h"
#include "format/root/origin.h"
#include "format/root/write/classes.h"
#include "io/codec.h"
#include <barn/output.h>

#define TOP_NAME "histograms.root"

enum {
    FILE_VERSION = 1062400, /* 6.24, with wide positions */
    HEADER_SIZE = 100,
    KEY_FIXED_SIZE = 34,
    FOLDER_SIZE = 60,
    ZLIB_LEVEL = 1,
    BLOCK_SIZE = 0xffffff,
    LONGEST_NAME = 4096,
    MOST_CELLS = 60000000, /* an object's byte count has 30 bits */
};

typedef struct {
    uint64_t position;
    uint32_t size;
} place;

typedef struct folder {
    const struct folder *parent;
    place record, key_list;
    const char *name;
    size_t name_size; /* what comes before the folder's own fields in its record */
    root_pen keys;
    uint32_t key_count;
    uint8_t uuid[16];
} folder;

typedef struct {
    root_pen file, object;
    barn_buffer packed;
    barn_codec codec;
    barn_arena arena;
    GPtrArray *folders;
    GHashTable *paths; /* to a folder, or to NULL for a histogram */
    uint32_t date;
} writer;

static void writer_clear(writer *w) {
    for (size_t i = 0; i < w->folders->len; i++) root_pen_clear(&((folder *)w->folders->pdata[i])->keys);
    g_ptr_array_unref(w->folders);
    g_hash_table_unref(w->paths);
    root_pen_clear(&w->file);
    root_pen_clear(&w->object);
    barn_buffer_clear(&w->packed);
    barn_codec_clear(&w->codec);
    barn_arena_clear(&w->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(writer, writer_clear)

static uint32_t date_now(void) {
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return (uint32_t)(g_date_time_get_year(now) - 1995) << 26 | g_date_time_get_month(now) << 22 |
           g_date_time_get_day_of_month(now) << 17 | g_date_time_get_hour(now) << 12 |
           g_date_time_get_minute(now) << 6 | g_date_time_get_second(now);
}

/* Compresses the object as root_blocks.h describes. False if that fails or gains nothing. */
static bool pack_object(writer *w) {
    const barn_buffer *plain = &w->object.bytes;
    w->packed.size = 0;
    for (size_t done = 0; done < plain->size; done += BLOCK_SIZE) {
        size_t size = MIN(BLOCK_SIZE, plain->size - done), start = w->packed.size;
        if (!barn_buffer_extend(&w->packed, 9, 1, NULL) ||
            !barn_codec_compress(&w->codec, BARN_CODEC_ZLIB, ZLIB_LEVEL, (uint8_t *)plain->data + done, size,
                                 &w->packed, NULL))
            return false;
        size_t packed = w->packed.size - start - 9;
        if (packed > BLOCK_SIZE) return false;
        uint8_t header[] = {'Z', 'L', 8, packed, packed >> 8, packed >> 16, size, size >> 8, size >> 16};
        memcpy((uint8_t *)w->packed.data + start, header, sizeof header);
    }
    return w->packed.size < plain->size;
}

enum { COMPRESSED = 1, LISTED = 2 };

/* Moves the object into the file, behind a key. */
static place put_record(writer *w, folder *parent, const char *class_name, const char *name, const char *title,
                        unsigned flags) {
    root_pen *pen = &w->file;
    pen->failed |= w->object.failed;
    const barn_buffer *stored = flags & COMPRESSED && pack_object(w) ? &w->packed : &w->object.bytes;
    size_t key_size = KEY_FIXED_SIZE + root_string_size(class_name) + root_string_size(name) + root_string_size(title);
    place record = {pen->bytes.size, key_size + stored->size};
    root_put(pen, 4, record.size);
    root_put(pen, 2, 1004);
    root_put(pen, 4, w->object.bytes.size);
    root_put(pen, 4, w->date);
    root_put(pen, 2, key_size);
    root_put(pen, 2, 1); /* the cycle */
    root_put(pen, 8, record.position);
    root_put(pen, 8, parent ? parent->record.position : 0);
    root_put_string(pen, class_name);
    root_put_string(pen, name);
    root_put_string(pen, title);
    if (flags & LISTED && !pen->failed) {
        root_put_bytes(&parent->keys, (uint8_t *)pen->bytes.data + record.position, key_size);
        parent->key_count++;
    }
    root_put_bytes(pen, stored->data, stored->size);
    w->object.bytes.size = 0;
    return record;
}

static void put_folder_fields(writer *w, const folder *f) {
    root_pen *pen = &w->object;
    root_put(pen, 2, 1005);
    root_put(pen, 4, w->date);
    root_put(pen, 4, w->date);
    root_put(pen, 4, f->key_list.size);
    root_put(pen, 4, f->name_size);
    root_put(pen, 8, f->record.position);
    root_put(pen, 8, f->parent ? f->parent->record.position : 0);
    root_put(pen, 8, f->key_list.position);
    root_put(pen, 2, 1);
    root_put_bytes(pen, f->uuid, sizeof f->uuid);
}

/* Moves the object over bytes that are already in the file. */
static void overwrite(writer *w, uint64_t position) {
    w->file.failed |= w->object.failed;
    if (!w->file.failed) memcpy((uint8_t *)w->file.bytes.data + position, w->object.bytes.data, w->object.bytes.size);
    w->object.bytes.size = 0;
}

static const char *folder_class(const folder *f) { return f->parent ? "TDirectory" : "TFile"; }

static folder *add_folder(writer *w, folder *parent, const char *name) {
    folder *f = barn_arena_new(&w->arena, folder, 1);
    *f = (folder){.parent = parent, .name = name, .keys.err = w->file.err};
    for (size_t i = 0; i < sizeof f->uuid; i++) f->uuid[i] = g_random_int();
    g_ptr_array_add(w->folders, f);
    if (!parent) {
        root_put_string(&w->object, name);
        root_put_string(&w->object, "");
    }
    put_folder_fields(w, f);
    f->record = put_record(w, parent, folder_class(f), name, "", parent ? LISTED : 0);
    f->name_size = f->record.size - FOLDER_SIZE;
    return f;
}

/* Makes the folders of a name, and claims the name. */
static folder *folder_for(writer *w, const char *name, barn_error *err) {
    if (!*name || *name == '/' || g_str_has_suffix(name, "/") || strstr(name, "//") || strchr(name, ';') ||
        strlen(name) > LONGEST_NAME) {
        barn_fail(err, BARN_ERROR_USAGE, "a name in a ROOT file has no ';', no empty part and at most 4096 bytes");
        return NULL;
    }
    folder *f = w->folders->pdata[0];
    for (const char *part = name, *slash; f && (slash = strchr(part, '/')); part = slash + 1) {
        g_autofree char *path = g_strndup(name, slash - name);
        if (!g_hash_table_contains(w->paths, path))
            g_hash_table_insert(w->paths, g_strdup(path),
                                add_folder(w, f, barn_arena_text(&w->arena, part, slash - part)));
        f = g_hash_table_lookup(w->paths, path);
    }
    if (f && g_hash_table_insert(w->paths, g_strdup(name), NULL)) return f;
    barn_fail(err, BARN_ERROR_USAGE, "another histogram or a directory has that name");
    return NULL;
}

enum { AXIS_SETTINGS = 9 };
/* As ROOT marks an axis with a label on every bin. hadd then matches bins by label, and not by place. */
enum { ALPHANUMERIC_AND_EXTENDABLE = 3 };

/* `axis` is NULL for one that the histogram lacks. */
static void describe_axis(const char *name, const root_axis *axis, const char *labels, root_setting *settings) {
    settings[0] = (root_setting){"fName", .text = name};
    if (!axis) return;
    settings[1] = (root_setting){"fTitle", .text = axis->title ? axis->title : ""};
    settings[2] = (root_setting){"fNbins", .number = axis->bins};
    settings[3] = (root_setting){"fXmin", .number = axis->low};
    settings[4] = (root_setting){"fXmax", .number = axis->high};
    settings[5] = (root_setting){"fXbins", .number = axis->edges ? axis->bins + 1 : 0, .numbers = axis->edges};
    settings[6] = (root_setting){"fLabels", .number = name[0], .text = labels ? labels : ""};
    if (labels && root_count_labels(labels, name[0]) == axis->bins)
        settings[7] = (root_setting){"fBits2", .number = ALPHANUMERIC_AND_EXTENDABLE};
}

/* The sums of moments stay 0, which makes ROOT compute the mean and the width from the bins. */
static bool put_histogram(writer *w, folder *f, const char *name, const barn_histogram *histogram, const char *labels,
                          barn_error *err) {
    size_t axis_count, cells = barn_histogram_cells(histogram);
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &axis_count);
    if (axis_count > 3) return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it has %zu axes, and a TH3D has 3", axis_count);
    if (cells > MOST_CELLS) return barn_fail(err, BARN_ERROR_LIMIT, "ROOT cannot store over %d cells", MOST_CELLS);
    g_auto(barn_buffer) numbers = {0};
    if (!barn_buffer_resize(&numbers, 4 * cells, sizeof(double), err)) return false;
    double *values = numbers.data, *variances = values + cells, *ours = variances + cells, sum = 0, squares = 0;
    barn_histogram_read(histogram, ours, ours + cells);
    for (size_t i = 0; i < cells; i++) {
        size_t cell = root_histogram_cell(axes, axis_count, i);
        sum += values[cell] = ours[i];
        squares += variances[cell] = ours[cells + i];
    }
    root_setting axis[3][AXIS_SETTINGS] = {0};
    const char *axis_names[] = {"xaxis", "yaxis", "zaxis"}, *class_names[] = {"TH1D", "TH2D", "TH3D"};
    g_auto(barn_buffer) x_edges = {0}, y_edges = {0}, z_edges = {0};
    barn_buffer *edges[] = {&x_edges, &y_edges, &z_edges};
    for (size_t i = 0; i < 3; i++) {
        root_axis stored;
        if (i < axis_count && !barn_axis_to_root(&axes[i], edges[i], &stored, err)) return false;
        describe_axis(axis_names[i], i < axis_count ? &stored : NULL, labels, axis[i]);
    }
    root_setting settings[] = {
        {"fName", .text = name},
        {"fNcells", .number = (double)cells},
        {"fXaxis", .members = axis[0]},
        {"fYaxis", .members = axis[1]},
        {"fZaxis", .members = axis[2]},
        {"fEntries", .number = squares > 0 ? MAX(sum / squares * sum, 1) : 0}, /* the effective number */
        {"fSumw2", .number = (double)cells, .numbers = variances},
        {"TArrayD", .number = (double)cells, .numbers = values},
        {0},
    };
    root_put_object(&w->object, class_names[axis_count - 1], settings);
    put_record(w, f, class_names[axis_count - 1], name, "", COMPRESSED | LISTED);
    return !w->file.failed;
}

static void put_key_list(writer *w, folder *f) {
    w->object.failed |= f->keys.failed;
    root_put(&w->object, 4, f->key_count);
    root_put_bytes(&w->object, f->keys.bytes.data, f->keys.bytes.size);
    f->key_list = put_record(w, f, folder_class(f), f->name, "", 0);
    put_folder_fields(w, f);
    overwrite(w, f->record.position + f->name_size);
}

/* The one stretch of free space runs from the end of the file, which is the end of this record. */
static void put_free_space(writer *w, uint64_t end) {
    const uint64_t step = 2000000000;
    root_put(&w->object, 2, 1001);
    root_put(&w->object, 8, end);
    root_put(&w->object, 8, (end / step + 1) * step);
}

static void finish(writer *w) {
    folder *top = w->folders->pdata[0];
    root_pen *pen = &w->object;
    for (size_t i = 0; i < w->folders->len; i++) put_key_list(w, w->folders->pdata[i]);
    root_put_streamer_info(pen);
    place info = put_record(w, top, "TList", "StreamerInfo", "Doubly linked list", COMPRESSED);
    put_free_space(w, 0);
    place free_space = put_record(w, top, "TFile", top->name, "", 0);
    uint64_t end = w->file.bytes.size;
    put_free_space(w, end);
    overwrite(w, end - pen->bytes.size);

    root_put_bytes(pen, "root", 4);
    root_put(pen, 4, FILE_VERSION);
    root_put(pen, 4, HEADER_SIZE);
    root_put(pen, 8, end);
    root_put(pen, 8, free_space.position);
    root_put(pen, 4, free_space.size);
    root_put(pen, 4, 1); /* stretches of free space */
    root_put(pen, 4, top->name_size);
    root_put(pen, 1, 8); /* the width of positions */
    root_put(pen, 4, 100 + ZLIB_LEVEL);
    root_put(pen, 8, info.position);
    root_put(pen, 4, info.size);
    root_put(pen, 2, 1);
    root_put_bytes(pen, top->uuid, sizeof top->uuid);
    overwrite(w, 0);
}

/* No folder lists it, so other programs see nothing but the histograms. */
static void put_note(writer *w, folder *top, const char *note) {
    enum { HAS_BYTE_COUNT = 0x40000000, FIXED_SIZE = 12 };
    root_put(&w->object, 4, HAS_BYTE_COUNT | (FIXED_SIZE + root_string_size(note)));
    root_put(&w->object, 2, 1); /* the versions of TObjString and TObject */
    root_put(&w->object, 2, 1);
    root_put(&w->object, 8, 0); /* fUniqueID and fBits */
    root_put_string(&w->object, note);
    put_record(w, top, "TObjString", BARN_ROOT_NOTE_NAME, "", COMPRESSED);
}

static bool lay_out(writer *w, const char *const *names, const barn_histogram *const *histograms, size_t count,
                    const char *const *labels, const char *note, barn_error *err) {
    *w = (writer){.file.err = err,
                  .object.err = err,
                  .folders = g_ptr_array_new(),
                  .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                  .date = date_now()};
    root_put_bytes(&w->file, (uint8_t[HEADER_SIZE]){0}, HEADER_SIZE);
    folder *top = add_folder(w, NULL, TOP_NAME);
    if (note) put_note(w, top, note);
    for (size_t i = 0; i < count; i++) {
        folder *f = folder_for(w, names[i], err);
        const char *slash = strrchr(names[i], '/');
        if (!f || !put_histogram(w, f, slash ? slash + 1 : names[i], histograms[i], labels ? labels[i] : NULL, err))
            return barn_error_prefix(err, "the histogram '%.200s'", names[i]);
    }
    finish(w);
    return !w->file.failed;
}

bool barn_root_check_histograms(const char *const *names, const barn_histogram *const *histograms, size_t count,
                                barn_error *err) {
    g_auto(writer) w = {0};
    return lay_out(&w, names, histograms, count, NULL, NULL, err);
}

bool barn_root_write_histograms(const char *path, const char *const *names, const barn_histogram *const *histograms,
                                size_t count, const char *const *labels, const char *note, barn_error *err) {
    g_auto(writer) w = {0};
    if (!lay_out(&w, names, histograms, count, labels, note, err))
        return barn_error_prefix(err, "cannot write '%s'", path);
    return barn_output_save(path, 0, w.file.bytes.data, w.file.bytes.size, err);
}

/* Other programs give a small file narrow positions, which moves the name. */
bool barn_root_is_own(const void *head, size_t size) {
    size_t name = HEADER_SIZE + KEY_FIXED_SIZE + root_string_size("TFile") + 1;
    return size >= name + strlen(TOP_NAME) && memcmp((const char *)head + name, TOP_NAME, strlen(TOP_NAME)) == 0;
}
