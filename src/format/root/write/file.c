/* file.c - see file.h. */
#include "format/root/write/file.h"
#include "format/root/origin.h"
#include "format/root/write/classes.h"
#include "format/root_blocks.h"
#include "io/local.h"
#include <errno.h>
#include <unistd.h>

enum {
    FILE_VERSION = 1062400, /* 6.24, with wide positions */
    HEADER_SIZE = 100,
    KEY_FIXED_SIZE = 34,
    FOLDER_SIZE = 60,
    LONGEST_NAME = 4096,
    FLUSH_SIZE = 1 << 18,
};

struct root_folder {
    const root_folder *parent;
    root_place record, key_list;
    const char *name;
    size_t name_size; /* what comes before the folder's own fields in its record */
    root_pen keys;
    uint32_t key_count;
    uint8_t uuid[16];
};

static const root_record note_record = {"TObjString", BARN_ROOT_NOTE_NAME, "", .compressed = true};

void root_writer_clear(root_writer *w) {
    if (!w->folders) return;
    for (size_t i = 0; i < w->folders->len; i++) root_pen_clear(&((root_folder *)w->folders->pdata[i])->keys);
    g_ptr_array_unref(w->folders);
    g_hash_table_unref(w->paths);
    root_pen_clear(&w->file);
    root_pen_clear(&w->object);
    barn_buffer_clear(&w->packed);
    barn_codec_clear(&w->codec);
    barn_arena_clear(&w->arena);
}

bool root_writer_check(const root_writer *w, barn_error *err) {
    bool failed = w->file.failed || w->object.failed;
    if (failed && err) *err = w->error;
    return !failed;
}

static uint32_t date_now(void) {
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return (uint32_t)(g_date_time_get_year(now) - 1995) << 26 | g_date_time_get_month(now) << 22 |
           g_date_time_get_day_of_month(now) << 17 | g_date_time_get_hour(now) << 12 |
           g_date_time_get_minute(now) << 6 | g_date_time_get_second(now);
}

/* False if that fails or gains nothing. */
static bool pack_object(root_writer *w) {
    const barn_buffer *plain = &w->object.bytes;
    w->packed.size = 0;
    return w->compression &&
           barn_root_blocks_pack(&w->codec, w->compression, plain->data, plain->size, &w->packed, NULL) &&
           w->packed.size < plain->size;
}

static uint64_t end_of(const root_writer *w) { return w->flushed + w->file.bytes.size; }

static void fail_in_system(root_writer *w) {
    w->file.failed = !barn_fail(&w->error, BARN_ERROR_IO, "%s", g_strerror(errno));
}

static void write_at(root_writer *w, uint64_t position, const barn_buffer *bytes) {
    int fd = barn_output_fd(w->output);
    if (!w->file.failed && (lseek(fd, (off_t)position, SEEK_SET) < 0 || !barn_fd_write(fd, bytes->data, bytes->size)))
        fail_in_system(w);
}

static void flush(root_writer *w) {
    barn_buffer *bytes = &w->file.bytes;
    write_at(w, w->flushed, bytes);
    w->flushed += bytes->size;
    bytes->size = 0;
}

size_t root_key_size(const root_record *record) {
    return KEY_FIXED_SIZE + root_string_size(record->class_name) + root_string_size(record->name) +
           root_string_size(record->title) + record->extra_size;
}

static void put_key(const root_writer *w, root_pen *pen, const root_folder *parent, const root_record *record,
                    root_place place, size_t plain_size) {
    root_put(pen, 4, place.size);
    root_put(pen, 2, 1004);
    root_put(pen, 4, plain_size);
    root_put(pen, 4, w->date);
    root_put(pen, 2, root_key_size(record));
    root_put(pen, 2, 1); /* the cycle */
    root_put(pen, 8, place.position);
    root_put(pen, 8, parent ? parent->record.position : 0);
    root_put_string(pen, record->class_name);
    root_put_string(pen, record->name);
    root_put_string(pen, record->title);
}

root_place root_put_record(root_writer *w, root_folder *parent, const root_record *record) {
    if (w->output && w->file.bytes.size >= FLUSH_SIZE) flush(w);
    w->file.failed |= w->object.failed;
    const barn_buffer *stored = record->compressed && pack_object(w) ? &w->packed : &w->object.bytes;
    size_t plain_size = record->plain_size ? record->plain_size : w->object.bytes.size - record->extra_size;
    root_place place = {end_of(w), root_key_size(record) - record->extra_size + stored->size};
    put_key(w, &w->file, parent, record, place, plain_size);
    if (record->listed) {
        put_key(w, &parent->keys, parent, record, place, plain_size);
        parent->key_count++;
    }
    root_put_bytes(&w->file, stored->data, stored->size);
    w->object.bytes.size = 0;
    return place;
}

static void put_folder_fields(root_writer *w, const root_folder *f) {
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

/* Moves the object over bytes of one record that is already in the file. */
static void overwrite(root_writer *w, uint64_t position) {
    w->file.failed |= w->object.failed;
    if (!w->file.failed && position < w->flushed)
        write_at(w, position, &w->object.bytes);
    else if (!w->file.failed)
        memcpy((uint8_t *)w->file.bytes.data + (position - w->flushed), w->object.bytes.data, w->object.bytes.size);
    w->object.bytes.size = 0;
}

static const char *folder_class(const root_folder *f) { return f->parent ? "TDirectory" : "TFile"; }

static root_folder *add_folder(root_writer *w, root_folder *parent, const char *name) {
    root_folder *f = barn_arena_new(&w->arena, root_folder, 1);
    *f = (root_folder){.parent = parent, .name = name, .keys.err = w->file.err};
    for (size_t i = 0; i < sizeof f->uuid; i++) f->uuid[i] = g_random_int();
    g_ptr_array_add(w->folders, f);
    if (!parent) {
        root_put_string(&w->object, name);
        root_put_string(&w->object, "");
    }
    put_folder_fields(w, f);
    f->record = root_put_record(w, parent, &(root_record){folder_class(f), name, "", .listed = parent != NULL});
    f->name_size = f->record.size - FOLDER_SIZE;
    return f;
}

root_folder *root_folder_for(root_writer *w, const char *name, barn_error *err) {
    if (!*name || *name == '/' || g_str_has_suffix(name, "/") || strstr(name, "//") || strchr(name, ';') ||
        strlen(name) > LONGEST_NAME) {
        barn_fail(err, BARN_ERROR_USAGE, "a name in a ROOT file has no ';', no empty part and at most 4096 bytes");
        return NULL;
    }
    root_folder *f = w->top;
    for (const char *part = name, *slash; f && (slash = strchr(part, '/')); part = slash + 1) {
        g_autofree char *path = g_strndup(name, slash - name);
        if (!g_hash_table_contains(w->paths, path))
            g_hash_table_insert(w->paths, g_strdup(path),
                                add_folder(w, f, barn_arena_text(&w->arena, part, slash - part)));
        f = g_hash_table_lookup(w->paths, path);
    }
    if (f && g_hash_table_insert(w->paths, g_strdup(name), NULL)) return f;
    barn_fail(err, BARN_ERROR_USAGE, "another histogram, a tree or a directory has that name");
    return NULL;
}

static void put_key_list(root_writer *w, root_folder *f) {
    w->object.failed |= f->keys.failed;
    root_put(&w->object, 4, f->key_count);
    root_put_bytes(&w->object, f->keys.bytes.data, f->keys.bytes.size);
    f->key_list = root_put_record(w, f, &(root_record){folder_class(f), f->name, "", .listed = false});
    put_folder_fields(w, f);
    overwrite(w, f->record.position + f->name_size);
}

/* The one stretch of free space runs from the end of the file, which is the end of this record. */
static void put_free_space(root_writer *w, uint64_t end) {
    const uint64_t step = 2000000000;
    root_put(&w->object, 2, 1001);
    root_put(&w->object, 8, end);
    root_put(&w->object, 8, (end / step + 1) * step);
}

bool root_writer_finish(root_writer *w, barn_error *err) {
    root_folder *top = w->top;
    root_pen *pen = &w->object;
    for (size_t i = 0; i < w->folders->len; i++) put_key_list(w, w->folders->pdata[i]);
    root_put_streamer_info(pen, w->output != NULL);
    root_place info =
        root_put_record(w, top, &(root_record){"TList", "StreamerInfo", "Doubly linked list", .compressed = true});
    put_free_space(w, 0);
    root_place free_space = root_put_record(w, top, &(root_record){"TFile", top->name, "", .listed = false});
    uint64_t end = end_of(w);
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
    root_put(pen, 4, w->compression);
    root_put(pen, 8, info.position);
    root_put(pen, 4, info.size);
    root_put(pen, 2, 1);
    root_put_bytes(pen, top->uuid, sizeof top->uuid);
    overwrite(w, 0);
    if (w->output) flush(w);
    return root_writer_check(w, err);
}

/* No folder lists it, so other programs do not see it. */
void root_put_note(root_writer *w, const char *note) {
    enum { HAS_BYTE_COUNT = 0x40000000, FIXED_SIZE = 12 };
    root_put(&w->object, 4, HAS_BYTE_COUNT | (FIXED_SIZE + root_string_size(note)));
    root_put(&w->object, 2, 1); /* the versions of TObjString and TObject */
    root_put(&w->object, 2, 1);
    root_put(&w->object, 8, 0); /* fUniqueID and fBits */
    root_put_string(&w->object, note);
    size_t plain_size = w->object.bytes.size;
    root_place place = root_put_record(w, w->top, &note_record);
    if (!w->output) return;
    put_key(w, &w->object, w->top, &note_record, place, plain_size);
    overwrite(w, w->link.position + w->link.size - root_key_size(&note_record));
}

void root_writer_init(root_writer *w, barn_output *output, int compression) {
    static const uint8_t zeros[HEADER_SIZE];
    *w = (root_writer){.file.err = &w->error,
                       .object.err = &w->error,
                       .output = output,
                       .compression = compression,
                       .folders = g_ptr_array_new(),
                       .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                       .date = date_now()};
    root_put_bytes(&w->file, zeros, HEADER_SIZE);
    w->top = add_folder(w, NULL, output ? ROOT_ROWS_NAME : ROOT_HISTOGRAMS_NAME);
    if (!output) return;
    root_put_bytes(&w->object, zeros, root_key_size(&note_record));
    w->link =
        root_put_record(w, w->top, &(root_record){.class_name = "RBlob", .name = BARN_ROOT_LINK_NAME, .title = ""});
}

/* Other programs give a small file narrow positions, which moves the name. */
bool root_top_is_named(const void *head, size_t size, const char *name) {
    size_t at = HEADER_SIZE + KEY_FIXED_SIZE + root_string_size("TFile") + 1;
    return size >= at + strlen(name) && memcmp((const char *)head + at, name, strlen(name)) == 0;
}
