/* origin.c - see origin.h. */
#include "format/root/origin.h"
#include "format/root/object.h"
#include "io/stream.h"

/* The key of the file's second record, if that is the note. */
static bool find_note(const barn_stream *stream, barn_root_key *key) {
    barn_cursor c = {0};
    c.data = barn_stream_head(stream, &c.size);
    barn_cursor_bytes(&c, 8); /* "root" and the version */
    uint64_t top = barn_cursor_be32(&c);
    if (top > c.size) return false;
    c.pos = top;
    uint64_t second = top + barn_cursor_be32(&c);
    if (second > c.size) return false;
    c.pos = second;
    root_text class_name, name;
    *key = barn_root_key_parse(&c, &class_name, &name);
    if (root_text_is(name, BARN_ROOT_LINK_NAME)) *key = barn_root_key_parse(&c, &class_name, &name);
    key->class_name = "TObjString", key->path = BARN_ROOT_NOTE_NAME;
    return !c.failed && name.size == strlen(key->path) && memcmp(name.text, key->path, name.size) == 0;
}

bool barn_root_note_read(barn_root_container *container, char **note, barn_error *err) {
    barn_root_key key;
    if (!find_note(barn_root_container_stream(container), &key)) return true;
    g_auto(barn_buffer) bytes = {0};
    if (!barn_root_record_read(container, &key, &bytes, err)) return false;
    barn_cursor c = {.data = bytes.data, .size = bytes.size};
    root_frame_open(&c);
    root_read_tobject(&c);
    root_text text = root_string(&c);
    if (c.failed) return barn_fail(err, BARN_ERROR_FORMAT, "the note of its origin is damaged");
    *note = g_strndup(text.text, text.size);
    return true;
}

/* A label is a TObjString, whose fUniqueID is its bin. */
static char *describe_label(const root_object *label, char axis) {
    barn_cursor c = {.data = label->bytes, .size = label->size};
    root_frame_open(&c);
    root_frame_open(&c);
    uint32_t bin = barn_cursor_be32(&c);
    root_text text = root_get_text(label, "fName");
    if (text.size == 0) return NULL;
    g_autofree char *plain = g_strndup(text.text, text.size), *escaped = g_uri_escape_string(plain, " ", true);
    return g_strdup_printf("%c %" PRIu32 " %s", axis, bin, escaped);
}

static int compare_texts(const void *a, const void *b) { return strverscmp(*(char *const *)a, *(char *const *)b); }

bool barn_root_labels_read(barn_root_container *container, const barn_root_key *key, char **text, barn_error *err) {
    static const char *const axes[] = {"fXaxis", "fYaxis", "fZaxis"};
    g_auto(root_document) document = {0};
    if (!root_document_read(&document, container, key, err)) return false;
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (size_t k = 0; k < G_N_ELEMENTS(axes); k++) {
        const root_object *list = root_get_object(root_get_object(document.object, axes[k]), "fLabels");
        for (size_t i = 0; i < root_item_count(list); i++) {
            char *label = root_item(list, i) ? describe_label(root_item(list, i), (char)('x' + k)) : NULL;
            if (label) g_ptr_array_add(labels, label);
        }
    }
    if (labels->len == 0) return true;
    g_ptr_array_sort(labels, compare_texts);
    g_ptr_array_add(labels, NULL);
    *text = g_strjoinv("\n", (char **)labels->pdata);
    return true;
}
