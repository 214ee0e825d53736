/* streamer.c - parses the streamer record: a TList of TStreamerInfo, each with a TObjArray of TStreamerElement.
 * These classes cannot describe themselves, so their layouts are spelt out here.
 *
 * ROOT writes an object as its members, one after another, with nothing to say what they are. The streamer record is
 * the key: for each version of each class in the file, the members' names and types. Everything else, TTree included,
 * is read by following it (object.c, shape.c), which is why files of any ROOT version need no code of their own.
 *
 * Reads never check: past the end a cursor gives zeros and sets `failed`, which is tested before a number from the file
 * sizes a loop or an allocation. */
#include "format/root/streamer.h"

static const uint32_t NEW_CLASS = 0xffffffff, KNOWN_CLASS = 0x80000000;
enum { REFERENCE_BIAS = 2 };

static const char *terminated_at(const barn_cursor *c, size_t pos) {
    return pos < c->size && memchr(c->data + pos, 0, MIN(c->size - pos, 4096)) ? (const char *)c->data + pos : NULL;
}

/* A pointer is one word if it is null or refers back. Before a new object it is a byte count, then the class: its name
 * the first time, and later the position of that first time. */
root_pointer root_pointer_read(barn_cursor *c, size_t key_size) {
    size_t start = c->pos;
    uint32_t word = barn_cursor_be32(c);
    if (!(word & ROOT_BYTE_COUNT)) return (root_pointer){.reference = word};
    size_t count = word & ~ROOT_BYTE_COUNT;
    root_pointer pointer = {.reference = start + key_size + REFERENCE_BIAS, .end = c->pos + count};
    c->failed |= count > barn_cursor_left(c);
    uint32_t tag = barn_cursor_be32(c);
    if (tag == NEW_CLASS) {
        pointer.class_name = terminated_at(c, c->pos);
        if (pointer.class_name) barn_cursor_bytes(c, strlen(pointer.class_name) + 1);
    } else if (tag & KNOWN_CLASS) { /* refers to the NEW_CLASS word before the name */
        pointer.class_name = terminated_at(c, (size_t)(tag & ~KNOWN_CLASS) + 4 - REFERENCE_BIAS - key_size);
    }
    c->failed |= !pointer.class_name || c->pos > pointer.end;
    return c->failed ? (root_pointer){0} : pointer;
}

size_t root_list_begin(barn_cursor *c, root_frame frame, bool is_array) {
    if (frame.version > 2) root_read_tobject(c);
    if (frame.version > 1) root_string(c);
    size_t count = barn_cursor_be32(c);
    if (is_array) barn_cursor_be32(c); /* the lowest index */
    c->failed |= count > barn_cursor_left(c) / 4;
    return c->failed ? 0 : count;
}

typedef struct {
    barn_cursor c;
    size_t key_size;
    root_classes *classes;
} parser;

static char *read_text(parser *p) {
    root_text text = root_string(&p->c);
    return barn_arena_text(&p->classes->arena, text.text, text.size);
}

static void read_named(parser *p, const char **name, const char **title) {
    root_frame frame = root_frame_open(&p->c);
    root_read_tobject(&p->c);
    *name = read_text(p);
    *title = read_text(p);
    root_frame_close(&p->c, frame);
}

/* The total length, the number of dimensions, then their sizes: always five, but in version 1, which says how many. */
static void read_dimensions(barn_cursor *c, root_element *element, int version) {
    uint32_t length = barn_cursor_be32(c), count = barn_cursor_be32(c),
             stored = version == 1 ? barn_cursor_be32(c) : ROOT_MAX_DIMENSIONS;
    c->failed |= stored > ROOT_MAX_DIMENSIONS || count > stored;
    if (c->failed) return;
    double product = 1;
    for (uint32_t i = 0; i < stored; i++) {
        element->dimensions[i] = barn_cursor_be32(c);
        if (i < count) product *= element->dimensions[i];
    }
    if (length == 0) count = 0;
    if (length > 0 && product != length) { /* some writers give the length alone */
        count = 1;
        element->dimensions[0] = length;
    }
    element->dimension_count = (int)count;
    element->length = MAX(length, 1);
}

/* Each kind of element derives from TStreamerElement, so its frame opens with that of the base; the STL string derives
 * from it at one more remove. The kind's own members follow the base's. */
static void read_element(parser *p, const char *kind, root_element *element) {
    barn_cursor *c = &p->c;
    root_frame_open(c);
    if (strcmp(kind, "TStreamerSTLstring") == 0) root_frame_open(c);
    root_frame common = root_frame_open(c);
    read_named(p, &element->name, &element->title);
    element->type = (int32_t)barn_cursor_be32(c);
    barn_cursor_be32(c); /* the size in memory */
    read_dimensions(c, element, common.version);
    element->type_name = read_text(p);
    root_frame_skip(c, common);

    /* Old files list a bool as an unsigned char. */
    if (element->type == ROOT_TYPE_UCHAR &&
        (!strcmp(element->type_name, "Bool_t") || !strcmp(element->type_name, "bool")))
        element->type = ROOT_TYPE_BOOL;
    if (strcmp(kind, "TStreamerBase") == 0) {
        element->is_base = true;
        element->base_version = (int32_t)barn_cursor_be32(c);
    } else if (strcmp(kind, "TStreamerBasicPointer") == 0 || strcmp(kind, "TStreamerLoop") == 0) {
        barn_cursor_be32(c); /* the version of the class that holds the count */
        element->count_name = read_text(p);
    } else if (g_str_has_prefix(kind, "TStreamerSTL")) {
        element->is_container = true;
        barn_cursor_be32(c); /* the kind of container, which its type name says too */
        element->item_type = (int32_t)barn_cursor_be32(c);
    }
    const char *type_name = element->type_name;
    if (element->is_base) type_name = element->name;
    size_t size = strlen(type_name);
    element->class_name = barn_arena_text(&p->classes->arena, type_name, size - g_str_has_suffix(type_name, "*"));
}

/* Keeps a name's versions in a chain, the newest first. A merged file can hold several. The walk is bounded, so that a
 * damaged file with very many does not take quadratic time. */
static void add_class(root_classes *classes, root_class *klass) {
    enum { MOST_VERSIONS = 1000 };
    root_class *newest = g_hash_table_lookup(classes->by_name, klass->name), **link = &newest;
    for (int i = 0; *link && (*link)->version >= klass->version && i < MOST_VERSIONS; i++) link = &(*link)->older;
    klass->older = *link;
    *link = klass;
    g_hash_table_insert(classes->by_name, (void *)klass->name, newest);
}

static void read_class(parser *p) {
    enum { SMALLEST_ELEMENT = 32 };
    barn_cursor *c = &p->c;
    root_class *klass = barn_arena_new(&p->classes->arena, root_class, 1);
    const char *title;
    root_frame_open(c);
    read_named(p, &klass->name, &title);
    klass->checksum = barn_cursor_be32(c);
    klass->version = (int32_t)barn_cursor_be32(c);
    size_t count = root_pointer_read(c, p->key_size).class_name ? root_list_begin(c, root_frame_open(c), true) : 0;
    c->failed |= count > barn_cursor_left(c) / SMALLEST_ELEMENT;
    if (c->failed) return;
    klass->elements = barn_arena_new(&p->classes->arena, root_element, count);
    for (size_t i = 0; i < count && !c->failed; i++) {
        root_pointer pointer = root_pointer_read(c, p->key_size);
        if (!pointer.class_name) continue;
        read_element(p, pointer.class_name, &klass->elements[klass->element_count++]);
        root_frame_skip(c, (root_frame){.end = pointer.end});
    }
    if (!c->failed) add_class(p->classes, klass);
}

/* Done last, since a class may be listed after its users. */
static void link_elements(void *name G_GNUC_UNUSED, void *newest, void *classes) {
    for (root_class *klass = newest; klass; klass = klass->older)
        for (size_t i = 0; i < klass->element_count; i++)
            klass->elements[i].klass = root_class_named(classes, klass->elements[i].class_name);
}

bool root_classes_parse(root_classes *classes, const uint8_t *object, size_t size, size_t key_size, barn_error *err) {
    parser p = {{.data = object, .size = size}, key_size, classes};
    g_assert(!classes->by_name);
    classes->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = root_list_begin(&p.c, root_frame_open(&p.c), false);
    for (size_t i = 0; i < count && !p.c.failed; i++) {
        root_pointer pointer = root_pointer_read(&p.c, key_size);
        if (pointer.class_name) { /* the list also holds schema evolution rules, which only C++ objects need */
            if (strcmp(pointer.class_name, "TStreamerInfo") == 0) read_class(&p);
            root_frame_skip(&p.c, (root_frame){.end = pointer.end});
        }
        root_string(&p.c); /* the item's drawing option */
    }
    if (p.c.failed) return barn_fail(err, BARN_ERROR_FORMAT, "it is damaged near its byte %zu", p.c.pos);
    g_hash_table_foreach(classes->by_name, link_elements, classes);
    return true;
}

void root_classes_clear(root_classes *classes) {
    g_clear_pointer(&classes->by_name, g_hash_table_unref);
    barn_arena_clear(&classes->arena);
}

const root_class *root_class_named(const root_classes *classes, const char *name) {
    return g_hash_table_lookup(classes->by_name, name);
}

const root_class *root_class_version(const root_class *klass, int version, uint32_t checksum) {
    for (const root_class *k = klass; k && checksum; k = k->older)
        if (k->checksum == checksum) return k;
    for (const root_class *k = klass; k; k = k->older)
        if (k->version == version) return k;
    return NULL;
}
