/* container.c - see container.h. */
#include "format/root/container.h"
#include "format/root_blocks.h"
#include "io/stream.h"
#include <pthread.h>
#include <stdlib.h>

enum {
    WIDE_FILE_VERSION = 1000000,
    WIDE_RECORD_VERSION = 1000,
    FOLDER_RECORD_SIZE = 42,
    SMALLEST_KEY = 29,
    MOST_FOLDER_DEPTH = 64,
};

typedef struct {
    barn_root_key *keys; /* of every cycle */
    size_t count;
    size_t prefix_size; /* of its keys' paths */
} folder;

struct barn_root_container {
    barn_stream *stream;
    char uuid[33];
    uint64_t begin, end, top_position, streamer_position;
    uint32_t streamer_size;
    bool unclosed;
    GHashTable *recovered; /* in a file that lists no keys, an array of them for each folder's position; or NULL */

    pthread_mutex_t lock; /* guards all that follows */
    barn_arena arena;
    GHashTable *folders; /* by their key; the top one by NULL */
    GHashTable *listed;  /* the positions of the lists of keys read so far */
    GArray *newest;      /* NULL until all folders have been listed */
    root_classes classes;
};

/* Sets `c` to bytes of the file, which are kept in `buffer` unless they came with the file's head. */
static bool view(barn_root_container *container, uint64_t position, uint64_t size, barn_buffer *buffer, barn_cursor *c,
                 barn_error *err) {
    size_t head_size;
    const uint8_t *head = barn_stream_head(container->stream, &head_size);
    if (!barn_stream_check(container->stream, position, size, err)) return false;
    if (position + size <= head_size) {
        *c = (barn_cursor){.data = head + position, .size = size};
        return true;
    }
    if (!barn_buffer_resize(buffer, size, 1, err)) return false;
    *c = (barn_cursor){.data = buffer->data, .size = size};
    return barn_stream_read_at(container->stream, position, size, buffer->data, NULL, err);
}

static bool read_header(barn_root_container *container, barn_error *err) {
    barn_cursor c = {0};
    c.data = barn_stream_head(container->stream, &c.size);
    barn_cursor_bytes(&c, 4);
    bool wide = barn_cursor_be32(&c) >= WIDE_FILE_VERSION;
    uint64_t begin = barn_cursor_be32(&c), end = root_position(&c, wide);
    root_position(&c, wide); /* the list of free space: its place, size and length */
    barn_cursor_bytes(&c, 8);
    container->begin = begin;
    container->end = end;
    container->top_position = begin + barn_cursor_be32(&c);
    barn_cursor_bytes(&c, 5); /* the width of positions, and the compression */
    container->streamer_position = root_position(&c, wide);
    container->streamer_size = barn_cursor_be32(&c);
    barn_cursor_be16(&c);
    const uint8_t *uuid = barn_cursor_bytes(&c, 16);
    if (c.failed) return barn_fail(err, BARN_ERROR_FORMAT, "the file is cut off within its header");
    for (int i = 0; i < 16; i++) g_snprintf(container->uuid + 2 * i, 3, "%02x", uuid[i]);
    uint64_t size = barn_stream_size(container->stream);
    return end <= size ||
           barn_fail(err, BARN_ERROR_FORMAT,
                     "the file is cut off (truncated): it has %" PRIu64 " bytes, and its header says %" PRIu64, size,
                     end);
}

/* Sets where a folder's list of keys is: at 0 if it was never written. */
static bool find_list(barn_root_container *container, const barn_root_key *key, uint64_t *position, uint32_t *size,
                      barn_error *err) {
    g_auto(barn_buffer) buffer = {0};
    barn_cursor c;
    if (!view(container, key ? key->position + key->key_size : container->top_position, FOLDER_RECORD_SIZE, &buffer, &c,
              err))
        return false;
    bool wide = barn_cursor_be16(&c) > WIDE_RECORD_VERSION;
    barn_cursor_bytes(&c, 8); /* two dates */
    *size = barn_cursor_be32(&c);
    barn_cursor_bytes(&c, wide ? 20 : 12); /* the size of its name, its own place and its parent's */
    *position = root_position(&c, wide);
    return true;
}

/* Reads the key that may be at a position; key->path is its bare name. class_name stays NULL where there is no whole
 * record. Then record_size is that of a gap, which begins with its size negated, or else 0. */
static bool read_key_at(barn_root_container *container, uint64_t position, barn_arena *arena, barn_root_key *key,
                        barn_error *err) {
    enum { USUAL_KEY = 512 };
    uint64_t left = barn_stream_size(container->stream) - position;
    g_auto(barn_buffer) buffer = {0};
    barn_cursor c;
    root_text class_name, name;
    if (!view(container, position, MIN(left, USUAL_KEY), &buffer, &c, err)) return false;
    *key = barn_root_key_parse(&c, &class_name, &name);
    if (key->key_size > USUAL_KEY && key->position == position) {
        if (!view(container, position, MIN(left, key->key_size), &buffer, &c, err)) return false;
        *key = barn_root_key_parse(&c, &class_name, &name);
    }
    if (key->record_size > INT32_MAX) {
        key->record_size = -key->record_size;
    } else if (c.failed || key->position != position || key->record_size < c.pos || key->record_size > left) {
        key->record_size = 0;
    } else {
        key->class_name = barn_arena_text(arena, class_name.text, class_name.size);
        key->path = barn_arena_text(arena, name.text, name.size);
    }
    return true;
}

static bool holds_data(const barn_root_key *key) {
    return g_strcmp0(key->class_name, "TBasket") == 0 || g_strcmp0(key->class_name, "RBlob") == 0;
}

static void recover_key(barn_root_container *container, barn_root_key key) {
    if (!key.class_name || holds_data(&key) || g_str_equal(key.class_name, "TFile")) return;
    if (g_str_equal(key.class_name, "TList") && g_str_equal(key.path, "StreamerInfo")) {
        container->streamer_position = key.position;
        container->streamer_size = key.record_size;
        return;
    }
    key.class_name = barn_arena_text_or_null(&container->arena, key.class_name);
    key.path = barn_arena_text_or_null(&container->arena, key.path);
    GArray *keys = g_hash_table_lookup(container->recovered, GSIZE_TO_POINTER(key.folder));
    if (!keys) {
        keys = g_array_new(FALSE, FALSE, sizeof key);
        g_hash_table_insert(container->recovered, GSIZE_TO_POINTER(key.folder), keys);
    }
    g_array_append_val(keys, key);
}

/* Records follow each other without a break, so the keys can be found by walking from one to the next. */
static bool recover_keys(barn_root_container *container, barn_error *err) {
    container->recovered = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    uint64_t size = barn_stream_size(container->stream);
    barn_root_key key = {.record_size = 1};
    for (uint64_t position = container->begin; position < size && key.record_size; position += key.record_size) {
        g_auto(barn_arena) names = {0};
        if (!read_key_at(container, position, &names, &key, err)) return false;
        recover_key(container, key);
    }
    return (g_hash_table_size(container->recovered) && container->streamer_position) ||
           barn_fail(err, BARN_ERROR_FORMAT, "its writer did not close it, and saved nothing that can be read");
}

/* A writer that saves the header as it goes leaves a list of keys, but then data follows the header's end. */
static bool check_closed(barn_root_container *container, barn_error *err) {
    uint64_t list;
    uint32_t list_size;
    g_auto(barn_arena) names = {0};
    barn_root_key beyond = {0};
    if (!find_list(container, NULL, &list, &list_size, err) ||
        (list && container->end < (uint64_t)barn_stream_size(container->stream) &&
         !read_key_at(container, container->end, &names, &beyond, err)))
        return false;
    container->unclosed = !list || holds_data(&beyond);
    return list || recover_keys(container, err);
}

barn_root_container *barn_root_container_open(barn_stream *stream, barn_error *err) {
    g_autoptr(barn_root_container) container = g_new0(barn_root_container, 1);
    container->stream = stream;
    pthread_mutex_init(&container->lock, NULL);
    container->folders = g_hash_table_new(NULL, NULL);
    container->listed = g_hash_table_new(g_int64_hash, g_int64_equal);
    if (!barn_stream_spool(stream, err) || !read_header(container, err) || !check_closed(container, err)) return NULL;
    return g_steal_pointer(&container);
}

void barn_root_container_close(barn_root_container *container) {
    if (!container) return;
    root_classes_clear(&container->classes);
    g_clear_pointer(&container->newest, g_array_unref);
    g_clear_pointer(&container->recovered, g_hash_table_unref);
    g_hash_table_unref(container->listed);
    g_hash_table_unref(container->folders);
    barn_arena_clear(&container->arena);
    pthread_mutex_destroy(&container->lock);
    barn_stream_close(container->stream);
    g_free(container);
}

barn_stream *barn_root_container_stream(const barn_root_container *container) { return container->stream; }

const char *barn_root_container_uuid(const barn_root_container *container) { return container->uuid; }

bool barn_root_container_is_unclosed(const barn_root_container *container) { return container->unclosed; }

barn_root_key barn_root_key_parse(barn_cursor *c, root_text *class_name, root_text *name) {
    barn_root_key key = {.record_size = barn_cursor_be32(c)};
    bool wide = barn_cursor_be16(c) > WIDE_RECORD_VERSION;
    key.object_size = barn_cursor_be32(c);
    key.date = barn_cursor_be32(c);
    key.key_size = barn_cursor_be16(c);
    key.cycle = abs((int16_t)barn_cursor_be16(c)); /* negative for a key that is to be kept */
    key.position = root_position(c, wide);
    key.folder = root_position(c, wide);
    *class_name = root_string(c);
    *name = root_string(c);
    root_string(c);
    return key;
}

bool barn_root_key_is_folder(const barn_root_key *key) {
    return strcmp(key->class_name, "TDirectory") == 0 || strcmp(key->class_name, "TDirectoryFile") == 0;
}

static bool parse_keys(barn_root_container *container, barn_cursor *c, const char *prefix, folder *f) {
    root_text class_name, name;
    barn_root_key_parse(c, &class_name, &name);
    f->count = barn_cursor_be32(c);
    if (c->failed || f->count > barn_cursor_left(c) / SMALLEST_KEY) return false;
    f->keys = barn_arena_new(&container->arena, barn_root_key, f->count);
    for (barn_root_key *key = f->keys; key < f->keys + f->count && !c->failed; key++) {
        *key = barn_root_key_parse(c, &class_name, &name);
        key->class_name = barn_arena_text(&container->arena, class_name.text, class_name.size);
        key->path = barn_arena_printf(&container->arena, "%s%.*s", prefix, (int)name.size, name.text);
    }
    return !c->failed;
}

/* Each folder's keys are handed out once, which keeps a damaged file from leading in circles. */
static void take_recovered(barn_root_container *container, uint64_t position, const char *prefix, folder *f) {
    const GArray *keys = g_hash_table_lookup(container->recovered, GSIZE_TO_POINTER(position));
    if (!keys) return;
    f->count = keys->len;
    f->keys = barn_arena_copy(&container->arena, keys->data, keys->len * sizeof *f->keys);
    for (barn_root_key *key = f->keys; key < f->keys + f->count; key++)
        key->path = barn_arena_printf(&container->arena, "%s%s", prefix, key->path);
    g_hash_table_remove(container->recovered, GSIZE_TO_POINTER(position));
}

static bool read_folder(barn_root_container *container, const barn_root_key *key, folder *f, barn_error *err) {
    enum { LONGEST_PATH = 4096 };
    g_autofree char *prefix = key ? g_strconcat(key->path, "/", NULL) : g_strdup("");
    f->prefix_size = strlen(prefix);
    if (f->prefix_size > LONGEST_PATH) return barn_fail(err, BARN_ERROR_LIMIT, "a path is longer than 4096 bytes");
    if (container->recovered) {
        take_recovered(container, key ? key->position : container->begin, prefix, f);
        return true;
    }
    uint64_t position;
    uint32_t size;
    if (!find_list(container, key, &position, &size, err)) return false;
    if (position == 0) return true;
    g_auto(barn_buffer) buffer = {0};
    barn_cursor c;
    if (!view(container, position, size, &buffer, &c, err)) return false;
    if (g_hash_table_contains(container->listed, &position) || !parse_keys(container, &c, prefix, f))
        return barn_fail(err, BARN_ERROR_FORMAT, "the list of keys at byte %" PRIu64 " is damaged", position);
    g_hash_table_add(container->listed, barn_arena_copy(&container->arena, &position, sizeof position));
    return true;
}

static const folder *open_folder(barn_root_container *container, const barn_root_key *key, barn_error *err) {
    folder *known = g_hash_table_lookup(container->folders, key), f = {0};
    if (known) return known;
    if (!read_folder(container, key, &f, err)) {
        if (key) barn_error_prefix(err, "directory '%s'", key->path);
        return NULL;
    }
    known = barn_arena_copy(&container->arena, &f, sizeof f);
    g_hash_table_insert(container->folders, (void *)key, known);
    return known;
}

static bool list_newest(barn_root_container *container, const barn_root_key *parent, int depth, GArray *list,
                        barn_error *err) {
    if (depth > MOST_FOLDER_DEPTH)
        return barn_fail(err, BARN_ERROR_LIMIT, "directories are nested more than %d deep", MOST_FOLDER_DEPTH);
    const folder *f = open_folder(container, parent, err);
    if (!f) return false;
    g_autoptr(GHashTable) newest = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < f->count; i++) {
        const barn_root_key *rival = g_hash_table_lookup(newest, f->keys[i].path);
        if (!rival || f->keys[i].cycle > rival->cycle)
            g_hash_table_insert(newest, (void *)f->keys[i].path, &f->keys[i]);
    }
    for (size_t i = 0; i < f->count; i++) {
        const barn_root_key *key = &f->keys[i];
        if (g_hash_table_lookup(newest, key->path) != key) continue;
        g_array_append_vals(list, key, 1);
        if (barn_root_key_is_folder(key) && !list_newest(container, key, depth + 1, list, err)) return false;
    }
    return true;
}

const barn_root_key *barn_root_keys(barn_root_container *container, size_t *count, barn_error *err) {
    pthread_mutex_lock(&container->lock);
    if (!container->newest) {
        g_autoptr(GArray) list = g_array_sized_new(FALSE, FALSE, sizeof(barn_root_key), 1);
        if (list_newest(container, NULL, 0, list, err)) container->newest = g_steal_pointer(&list);
    }
    const GArray *list = container->newest;
    pthread_mutex_unlock(&container->lock);
    *count = list ? list->len : 0;
    return list ? (const barn_root_key *)(void *)list->data : NULL;
}

/* The key that `rest` names, or the folder that it goes on in. A name may itself hold a '/' or a ';'. */
static const barn_root_key *find_in(const folder *f, const char *rest, bool *goes_on) {
    const barn_root_key *best = NULL, *inner = NULL;
    for (size_t i = 0; i < f->count; i++) {
        const barn_root_key *key = &f->keys[i];
        const char *name = key->path + f->prefix_size;
        if (!g_str_has_prefix(rest, name)) continue;
        const char *after = rest + strlen(name);
        gint64 cycle;
        if (*after == ';' && g_ascii_string_to_signed(after + 1, 10, 0, INT16_MAX, &cycle, NULL) && cycle == key->cycle)
            return key;
        if (!*after && (!best || key->cycle > best->cycle)) best = key;
        if (*after == '/' && barn_root_key_is_folder(key) && (!inner || key->cycle > inner->cycle)) inner = key;
    }
    *goes_on = !best && inner;
    return best ? best : inner;
}

const barn_root_key *barn_root_key_find(barn_root_container *container, const char *path, barn_error *err) {
    const char *relative = path + (*path == '/');
    const barn_root_key *key = NULL;
    pthread_mutex_lock(&container->lock);
    for (bool goes_on = true; goes_on;) {
        const folder *f = open_folder(container, key, err);
        goes_on = false;
        key = f ? find_in(f, relative + f->prefix_size, &goes_on) : NULL;
        if (f && !key) barn_fail(err, BARN_ERROR_NOT_FOUND, "nothing is called '%s'", path);
    }
    pthread_mutex_unlock(&container->lock);
    return key;
}

/* The record's own key says how large it is: a list of keys may be out of date. Sets `key_size`. */
static bool read_record(barn_root_container *container, uint64_t position, uint32_t size, barn_buffer *object,
                        uint16_t *key_size, barn_error *err) {
    g_auto(barn_buffer) buffer = {0};
    g_auto(barn_codec) codec = {0};
    barn_cursor c;
    root_text class_name, name;
    if (!view(container, position, size, &buffer, &c, err)) return false;
    barn_root_key key = barn_root_key_parse(&c, &class_name, &name);
    if (c.failed || key.record_size != size || key.key_size > size)
        return barn_fail(err, BARN_ERROR_FORMAT, "its key is damaged");
    *key_size = key.key_size;
    object->size = 0;
    const uint8_t *stored = c.data + key.key_size;
    size_t stored_size = size - key.key_size;
    if (stored_size >= key.object_size) return barn_buffer_append(object, stored, key.object_size, err);
    return barn_root_blocks_unpack(&codec, stored, stored_size, key.object_size, object, err);
}

bool barn_root_record_read(barn_root_container *container, const barn_root_key *key, barn_buffer *object,
                           barn_error *err) {
    uint16_t key_size;
    return read_record(container, key->position, key->record_size, object, &key_size, err) ||
           barn_error_prefix(err, "the record at byte %" PRIu64, key->position);
}

static bool read_classes(barn_root_container *container, barn_error *err) {
    if (container->streamer_position == 0)
        return barn_fail(err, BARN_ERROR_FORMAT, "the file has no streamer info, so its writer did not close it");
    g_auto(barn_buffer) object = {0};
    uint16_t key_size = 0;
    if (read_record(container, container->streamer_position, container->streamer_size, &object, &key_size, err) &&
        root_classes_parse(&container->classes, object.data, object.size, key_size, err))
        return true;
    root_classes_clear(&container->classes);
    return barn_error_prefix(err, "the streamer info at byte %" PRIu64, container->streamer_position);
}

const root_classes *barn_root_classes(barn_root_container *container, barn_error *err) {
    pthread_mutex_lock(&container->lock);
    bool ok = container->classes.by_name || read_classes(container, err);
    pthread_mutex_unlock(&container->lock);
    return ok ? &container->classes : NULL;
}
