/* object.c - object headers, and the links and attributes in them. Loads the whole graph of a file's objects. */
#include "format/hdf5/layout.h"
#include "format/hdf5/parse.h"
#include <stdlib.h>

enum { MESSAGE_IS_SHARED = 2, USUAL_HEADER_SIZE = 512 };

typedef struct {
    h5_message_type type;
    unsigned flags;
    barn_cursor body;
} message;

/* One object's header while it is read. */
typedef struct {
    h5_container *file;
    GHashTable *named_types; /* h5_types by the address of their header */
    bool old, ordered;
    GArray *blocks;   /* of barn_buffer */
    GArray *messages; /* these point into the blocks */
    GArray *links, *attributes;
    barn_cursor names; /* the local heap of an old group */
} header;

static header header_start(h5_container *file, GHashTable *named_types) {
    header h = {.file = file,
                .named_types = named_types,
                .blocks = g_array_new(false, true, sizeof(barn_buffer)),
                .messages = g_array_new(false, false, sizeof(message)),
                .links = g_array_new(false, false, sizeof(h5_link)),
                .attributes = g_array_new(false, false, sizeof(h5_attribute))};
    g_array_set_clear_func(h.blocks, (GDestroyNotify)barn_buffer_clear);
    return h;
}

static void header_clear(header *h) {
    g_array_unref(h->blocks);
    g_array_unref(h->messages);
    g_array_unref(h->links);
    g_array_unref(h->attributes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(header, header_clear)

/* Reads bytes that last as long as the header. */
static bool load(header *h, uint64_t address, uint64_t size, const char *signature, h5_guard guard, barn_cursor *in,
                 barn_error *err) {
    g_array_set_size(h->blocks, h->blocks->len + 1);
    barn_buffer *storage = &g_array_index(h->blocks, barn_buffer, h->blocks->len - 1);
    return h5_load(h->file, address, size, signature, guard, storage, in, err);
}

static bool split_messages(header *h, barn_cursor in, barn_error *err) {
    size_t padding = h->ordered ? 2 : 0, type_size = 1;
    if (h->old) {
        padding = 3;
        type_size = 2;
    }
    while (barn_cursor_left(&in) >= type_size + 3 + padding) {
        message m = {.type = barn_cursor_le(&in, type_size)};
        size_t size = barn_cursor_le(&in, 2);
        m.flags = barn_cursor_le(&in, 1);
        barn_cursor_bytes(&in, padding);
        m.body = barn_cursor_part(&in, size);
        if (in.failed) return h5_damaged(err, "object header");
        if (m.type) g_array_append_val(h->messages, m);
    }
    return true;
}

static bool read_first_block(header *h, uint64_t address, barn_error *err) {
    enum { OLD_HEAD = 16, SIZE_BITS = 3, ORDERED = 4, HAS_THRESHOLDS = 0x10, HAS_TIMES = 0x20 };
    barn_cursor in;
    if (!load(h, address, OLD_HEAD, NULL, H5_PLAIN, &in, err)) return false;
    h->old = barn_cursor_rest(&in)[0] == 1;
    if (h->old) {
        barn_cursor_bytes(&in, 8);
        return load(h, address + OLD_HEAD, barn_cursor_le(&in, 4), NULL, H5_PLAIN, &in, err) &&
               split_messages(h, in, err);
    }
    unsigned flags = barn_cursor_rest(&in)[5];
    h->ordered = flags & ORDERED;
    size_t field = 6 + (flags & HAS_TIMES ? 16 : 0) + (flags & HAS_THRESHOLDS ? 4 : 0),
           width = 1 << (flags & SIZE_BITS);
    if (!load(h, address + field, width, NULL, H5_PLAIN, &in, err) ||
        !load(h, address, field + width + barn_cursor_le(&in, width), "OHDR", H5_CHECKSUMMED, &in, err))
        return false;
    barn_cursor_bytes(&in, field + width - 4);
    return in.failed ? h5_damaged(err, "object header") : split_messages(h, in, err);
}

static bool read_messages(header *h, uint64_t address, barn_error *err) {
    enum { MAX_BLOCKS = 1 << 16 };
    if (!read_first_block(h, address, err)) return false;
    for (guint i = 0; i < h->messages->len; i++) {
        message m = g_array_index(h->messages, message, i);
        if (m.type != H5_MESSAGE_CONTINUATION) continue;
        uint64_t next = h5_address(h->file, &m.body), size = h5_length(h->file, &m.body);
        if (h->blocks->len > MAX_BLOCKS) return h5_damaged(err, "object header");
        barn_cursor in;
        bool loaded = h->old ? load(h, next, size, NULL, H5_PLAIN, &in, err)
                             : load(h, next, size - 4, "OCHK", H5_CHECKSUMMED, &in, err);
        if (!loaded || !split_messages(h, in, err)) return false;
    }
    return true;
}

static message *find_message(const header *h, h5_message_type type) {
    for (guint i = 0; i < h->messages->len; i++)
        if (g_array_index(h->messages, message, i).type == type) return &g_array_index(h->messages, message, i);
    return NULL;
}

static bool refuse_shared(barn_error *err) {
    return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it uses a table of shared messages, which h5repack can remove");
}

/* A shared datatype message gives the address of the object that holds the real one. */
static const h5_type *read_type(const header *h, barn_cursor *in, bool shared, barn_error *err) {
    enum { IN_SHARED_TABLE = 1 };
    const h5_type *type = NULL;
    if (shared) {
        unsigned version = barn_cursor_le(in, 1), place = barn_cursor_le(in, 1);
        if (version == 3 && place == IN_SHARED_TABLE) {
            refuse_shared(err);
            return NULL;
        }
        barn_cursor_bytes(in, version == 1 ? 6 + h->file->length_size : 0);
        uint64_t address = h5_address(h->file, in);
        if ((type = g_hash_table_lookup(h->named_types, GSIZE_TO_POINTER(address)))) return type;
        g_auto(header) named = header_start(h->file, h->named_types);
        if (!read_messages(&named, address, err)) return NULL;
        message *m = find_message(&named, H5_MESSAGE_DATATYPE);
        type = m ? h5_parse_type(&h->file->arena, &m->body) : NULL;
        g_hash_table_insert(h->named_types, GSIZE_TO_POINTER(address), (gpointer)type);
    } else {
        type = h5_parse_type(&h->file->arena, in);
    }
    if (!type) h5_damaged(err, "datatype");
    return type;
}

static const char *copy_name(const header *h, barn_cursor name) {
    if (name.failed) return NULL;
    return barn_arena_text(&h->file->arena, (const char *)barn_cursor_rest(&name),
                           strnlen((const char *)barn_cursor_rest(&name), barn_cursor_left(&name)));
}

static bool add_attribute(void *context, barn_cursor *in, barn_error *err) {
    enum { SHARED_TYPE = 1, SHARED_SHAPE = 2 };
    header *h = context;
    unsigned version = barn_cursor_le(in, 1), flags = barn_cursor_le(in, 1);
    size_t sizes[3];
    for (int i = 0; i < 3; i++) sizes[i] = barn_cursor_le(in, 2);
    barn_cursor_bytes(in, version == 3);
    barn_cursor parts[3]; /* name, type, shape */
    for (int i = 0; i < 3; i++) parts[i] = barn_cursor_part(in, version == 1 ? h5_round_to_8(sizes[i]) : sizes[i]);
    if (version == 1) flags = 0;
    if (flags & SHARED_SHAPE) return refuse_shared(err);

    h5_attribute attribute = {.name = copy_name(h, parts[0])};
    if (!(attribute.type = read_type(h, &parts[1], flags & SHARED_TYPE, err))) return false;
    h5_shape shape;
    if (!h5_parse_shape(h->file, &parts[2], &shape) || shape.count > barn_cursor_left(in) / attribute.type->size)
        return h5_damaged(err, "attribute");
    attribute.count = shape.count;
    attribute.data = barn_arena_copy(&h->file->arena, barn_cursor_rest(in), shape.count * attribute.type->size);
    g_array_append_val(h->attributes, attribute);
    return true;
}

static bool add_link(void *context, barn_cursor *in, barn_error *err) {
    enum { SIZE_BITS = 3, HAS_ORDER = 4, HAS_KIND = 8, HAS_CHARSET = 16, HARD = 0, SOFT = 1 };
    header *h = context;
    unsigned flags = barn_cursor_le(in, 2) >> 8, kind = flags & HAS_KIND ? barn_cursor_le(in, 1) : HARD;
    barn_cursor_bytes(in, (flags & HAS_ORDER ? 8 : 0) + (flags & HAS_CHARSET ? 1 : 0));
    h5_link link = {.name = copy_name(h, barn_cursor_part(in, barn_cursor_le(in, 1 << (flags & SIZE_BITS)))),
                    .address = H5_NOWHERE};
    if (kind == HARD) link.address = h5_address(h->file, in);
    if (kind == SOFT) link.target = copy_name(h, barn_cursor_part(in, barn_cursor_le(in, 2)));
    if (in->failed) return h5_damaged(err, "link");
    g_array_append_val(h->links, link);
    return true;
}

static const char *name_in_heap(const header *h, uint64_t offset) {
    enum { LONGEST = 4096 };
    barn_cursor in = h->names;
    barn_cursor_bytes(&in, offset);
    return copy_name(h, barn_cursor_part(&in, MIN(barn_cursor_left(&in), LONGEST)));
}

/* A leaf of an old group: "SNOD", version, count; then for each link its name, its header and a cache. */
static bool add_symbols(void *context, barn_cursor *record, barn_error *err) {
    enum { CACHE_SIZE = 24, SOFT_LINK = 2 };
    header *h = context;
    h5_length(h->file, record);
    uint64_t address = h5_address(h->file, record);
    g_auto(barn_buffer) storage = {0};
    barn_cursor in;
    if (!h5_load(h->file, address, 8, "SNOD", H5_PLAIN, &storage, &in, err)) return false;
    size_t count = barn_cursor_le(&in, 4) >> 16, entry_size = h->file->length_size + h->file->address_size + CACHE_SIZE;
    if (!h5_load(h->file, address + 8, count * entry_size, NULL, H5_PLAIN, &storage, &in, err)) return false;
    for (size_t i = 0; i < count; i++) {
        h5_link link = {.name = name_in_heap(h, h5_length(h->file, &in))};
        link.address = h5_address(h->file, &in);
        barn_cursor cache = barn_cursor_part(&in, CACHE_SIZE);
        if (barn_cursor_le(&cache, 8) == SOFT_LINK) link.target = name_in_heap(h, barn_cursor_le(&cache, 4));
        if (!link.name) return h5_damaged(err, "group");
        g_array_append_val(h->links, link);
    }
    return true;
}

static bool read_symbol_table(header *h, barn_cursor *body, barn_error *err) {
    h5_container *file = h->file;
    uint64_t btree = h5_address(file, body), heap = h5_address(file, body);
    barn_cursor in;
    if (!load(h, heap, 8 + 2 * file->length_size + file->address_size, "HEAP", H5_PLAIN, &in, err)) return false;
    barn_cursor_bytes(&in, 4);
    uint64_t size = h5_length(file, &in);
    h5_length(file, &in);
    return load(h, h5_address(file, &in), size, NULL, H5_PLAIN, &h->names, err) &&
           h5_walk_btree1(file, btree, file->length_size, add_symbols, h, err);
}

/* Many links or attributes are kept in a fractal heap instead of the header. */
static bool read_dense(header *h, message *m, barn_error *err) {
    enum { HAS_ORDER = 1, HASH_SIZE = 4 };
    bool links = m->type == H5_MESSAGE_LINK_INFO;
    if (barn_cursor_le(&m->body, 2) >> 8 & HAS_ORDER) barn_cursor_bytes(&m->body, links ? 8 : 2);
    uint64_t heap = h5_address(h->file, &m->body), btree = h5_address(h->file, &m->body);
    return heap == H5_NOWHERE ||
           h5_walk_fractal_heap(h->file, heap, btree, links ? HASH_SIZE : 0, links ? add_link : add_attribute, h, err);
}

static bool read_dataset(header *h, h5_dataset *dataset, barn_error *err) {
    message *type = find_message(h, H5_MESSAGE_DATATYPE), *shape = find_message(h, H5_MESSAGE_DATASPACE);
    message *filters = find_message(h, H5_MESSAGE_FILTERS), *fill = find_message(h, H5_MESSAGE_FILL);
    message *layout = find_message(h, H5_MESSAGE_LAYOUT);
    if (!type || !shape || !layout) return h5_damaged(err, "dataset");
    if (!(dataset->type = read_type(h, &type->body, type->flags & MESSAGE_IS_SHARED, err))) return false;
    if (find_message(h, H5_MESSAGE_EXTERNAL_FILES)) dataset->unreadable = "its data is in external files";
    if (!h5_parse_shape(h->file, &shape->body, &dataset->shape)) return h5_damaged(err, "dataspace");
    if (filters && !h5_parse_filters(&filters->body, dataset)) return h5_damaged(err, "list of filters");
    if (fill && !h5_parse_fill(h->file, &fill->body, dataset)) return h5_damaged(err, "fill value");
    return h5_parse_layout(h->file, &layout->body, dataset) || h5_damaged(err, "layout");
}

static int by_name(const void *lhs, const void *rhs) {
    return strcmp(((const h5_link *)lhs)->name, ((const h5_link *)rhs)->name);
}

static bool read_object(header *h, uint64_t address, h5_object *object, barn_error *err) {
    if (!read_messages(h, address, err)) return false;
    for (guint i = 0; i < h->messages->len; i++) {
        message *m = &g_array_index(h->messages, message, i);
        if (m->flags & MESSAGE_IS_SHARED && m->type != H5_MESSAGE_DATATYPE) return refuse_shared(err);
        object->is_group |= m->type == H5_MESSAGE_SYMBOL_TABLE || m->type == H5_MESSAGE_LINK_INFO;
        bool ok = true;
        switch (m->type) {
        case H5_MESSAGE_LINK: ok = add_link(h, &m->body, err); break;
        case H5_MESSAGE_ATTRIBUTE: ok = add_attribute(h, &m->body, err); break;
        case H5_MESSAGE_SYMBOL_TABLE: ok = read_symbol_table(h, &m->body, err); break;
        case H5_MESSAGE_LINK_INFO:
        case H5_MESSAGE_ATTRIBUTE_INFO: ok = read_dense(h, m, err); break;
        default: break;
        }
        if (!ok) return false;
    }
    barn_arena *arena = &h->file->arena;
    g_array_sort(h->links, by_name);
    object->link_count = h->links->len;
    object->links = barn_arena_copy(arena, h->links->data, h->links->len * sizeof(h5_link));
    object->attribute_count = h->attributes->len;
    object->attributes = barn_arena_copy(arena, h->attributes->data, h->attributes->len * sizeof(h5_attribute));
    if (object->is_group || !(find_message(h, H5_MESSAGE_LAYOUT) || find_message(h, H5_MESSAGE_DATASPACE))) return true;
    if (!read_dataset(h, object->dataset = barn_arena_new(arena, h5_dataset, 1), err)) return false;
    const h5_attribute *guards = h5_find_attribute(object, H5_BARN_GUARDS);
    if (guards && guards->count == 1 && guards->type->size == sizeof(uint64_t))
        object->dataset->guards_address =
            barn_cursor_le(&(barn_cursor){.data = guards->data, .size = sizeof(uint64_t)}, 8);
    return true;
}

typedef struct {
    h5_container *file;
    GHashTable *objects, *named_types; /* by their address */
} graph;

static h5_object *load_object(graph *g, uint64_t address, const char *path, int depth, barn_error *err) {
    h5_object *object = g_hash_table_lookup(g->objects, GSIZE_TO_POINTER(address));
    if (object) return object;
    object = barn_arena_new(&g->file->arena, h5_object, 1);
    g_hash_table_insert(g->objects, GSIZE_TO_POINTER(address), object);
    g_auto(header) h = header_start(g->file, g->named_types);
    if (depth > H5_MAX_NESTING) barn_fail(err, BARN_ERROR_LIMIT, "groups nest deeper than %d", H5_MAX_NESTING);
    if (depth > H5_MAX_NESTING || !read_object(&h, address, object, err)) {
        barn_error_prefix(err, "object '%s'", *path ? path : "/");
        return NULL;
    }
    if (object->dataset) object->dataset->path = barn_arena_text(&g->file->arena, path, strlen(path));

    g_autofree uint64_t *addresses = g_new(uint64_t, object->link_count);
    for (size_t i = 0; i < object->link_count; i++) addresses[i] = object->links[i].address;
    h5_prefetch(g->file, addresses, object->link_count, USUAL_HEADER_SIZE);
    for (h5_link *link = object->links; link < object->links + object->link_count; link++) {
        if (link->address == H5_NOWHERE) continue;
        g_autofree char *child = g_strconcat(path, "/", link->name, NULL);
        if (!(link->object = load_object(g, link->address, child, depth + 1, err))) return NULL;
    }
    return object;
}

static h5_link *find_link(const h5_object *group, const char *name) {
    return bsearch(&(h5_link){.name = name}, group->links, group->link_count, sizeof(h5_link), by_name);
}

/* Follows a soft link once: its target is dropped first, so a circle of links ends in nothing. */
static h5_object *follow(const h5_container *file, h5_object *group, h5_link *link, int depth) {
    const char *target = link->target;
    link->target = NULL;
    if (!target || depth > H5_MAX_NESTING) return link->object;
    h5_object *found = *target == '/' ? file->root : group;
    g_auto(GStrv) steps = g_strsplit(target, "/", -1);
    for (char **step = steps; *step && found; step++) {
        if (!**step || g_str_equal(*step, ".")) continue;
        h5_link *next = find_link(found, *step);
        found = next ? follow(file, found, next, depth + 1) : NULL;
    }
    return link->object = found;
}

bool h5_load_objects(h5_container *file, uint64_t root_address, barn_error *err) {
    g_autoptr(GHashTable) objects = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) named_types = g_hash_table_new(NULL, NULL);
    if (!(file->root = load_object(&(graph){file, objects, named_types}, root_address, "", 0, err))) return false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, objects);
    for (h5_object *group; g_hash_table_iter_next(&each, NULL, (gpointer *)&group);)
        for (size_t i = 0; i < group->link_count; i++) follow(file, group, &group->links[i], 0);
    return file->root->is_group || h5_damaged(err, "root group");
}

h5_object *h5_find_child(const h5_object *group, const char *name) {
    const h5_link *link = group && name ? find_link(group, name) : NULL;
    return link ? link->object : NULL;
}

const h5_attribute *h5_find_attribute(const h5_object *object, const char *name) {
    for (size_t i = 0; i < object->attribute_count; i++)
        if (g_str_equal(object->attributes[i].name, name)) return &object->attributes[i];
    return NULL;
}
