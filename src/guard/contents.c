/* contents.c - see contents.h. */
#include "guard/contents.h"
#include "format/format.h"
#include "format/hdf5/layout.h"
#include "format/hdf5/values.h"
#include "format/parquet/parquet.h"
#include "format/root/write/write.h"
#include "io/mark.h"
#include "io/rules.h"
#include "io/zip.h"
#include "result/archive.h"
#include "store/header.h"

typedef struct {
    const char *bytes;
    size_t size;
} file_head;

static bool has_at(file_head head, size_t offset, const char *text) {
    return head.size >= offset + strlen(text) && memcmp(head.bytes + offset, text, strlen(text)) == 0;
}

static bool is_binary(file_head head) { return memchr(head.bytes, 0, head.size) != NULL; }

static bool ends_with_any(const char *url, const char *const *endings) {
    g_autofree char *name = g_ascii_strdown(url, barn_url_is_remote(url) ? (gssize)strcspn(url, "?#") : -1);
    while (*endings && !g_str_has_suffix(name, *endings)) endings++;
    return *endings != NULL;
}

static contents_kind root_contents(barn_stream *stream, const char *url, file_head head, barn_error *cause) {
    g_autoptr(barn_file) file = barn_file_take_stream(barn_stream_ref(stream), url, NULL, cause);
    size_t count = 0;
    const barn_object *objects = file ? barn_file_objects(file, &count, cause) : NULL;
    if (!objects) return CONTENTS_UNKNOWN;
    for (size_t i = 0; i < count; i++)
        if (objects[i].kind == BARN_OBJECT_TABLE)
            return barn_root_is_own_rows(head.bytes, head.size) ? CONTENTS_OWN_EVENTS : CONTENTS_FOREIGN_EVENTS;
    return barn_root_is_own(head.bytes, head.size) ? CONTENTS_REPLACEABLE : CONTENTS_FOREIGN_OBJECTS;
}

static contents_kind hdf5_contents(barn_stream *stream, const char *url, file_head head, barn_error *cause) {
    if (has_at(head, H5_SUPERBLOCK_SIZE, STORE_TAG) || barn_is_data_file(url)) return CONTENTS_COLLECTION;
    g_autoptr(h5_container) file = h5_container_open(barn_stream_ref(stream), cause);
    if (!file) return CONTENTS_UNKNOWN;
    return h5_find_attribute(file->root, H5_BARN_UUID) ? CONTENTS_OWN_EVENTS : CONTENTS_FOREIGN_EVENTS;
}

/* A lone line is a heading, unless it is a JSON object or too long to see its end. */
static bool has_rows(file_head head) {
    g_autofree char *text = g_strstrip(g_strndup(head.bytes, head.size));
    return is_binary(head) || head.size == BARN_STREAM_HEAD || strpbrk(text, "\r\n") || text[0] == '{';
}

/* As results, fits, models and a grid's client.conf begin, whatever they were named. */
static bool is_own_json(file_head head) {
    g_autofree char *text = g_strndup(head.bytes, head.size);
    return g_regex_match_simple("^\\{\\s*(\"format\":\\s*\"barn-|\"version\":\\s*1,\\s*\"url\")", text, G_REGEX_RAW, 0);
}

/* As pyhf's workspaces begin, and the histograms that barn saves alone. */
static bool is_workspace_or_histogram(file_head head) {
    g_autofree char *text = g_strndup(head.bytes, head.size);
    return g_regex_match_simple(
        "^\\{\\s*(\"channels\":\\s*\\[\\s*\\{\\s*\"name\":\\s*\"[^\"]*\",\\s*\"samples\"|\"uhi_schema\")", text,
        G_REGEX_RAW, 0);
}

static contents_kind json_contents(file_head head) {
    if (is_own_json(head) || is_workspace_or_histogram(head)) return CONTENTS_REPLACEABLE;
    bool has_values = has_rows(head) || memchr(head.bytes, '[', head.size) || memchr(head.bytes, '{', head.size);
    return has_values ? CONTENTS_FOREIGN_JSON : CONTENTS_REPLACEABLE;
}

contents_kind contents_of(const char *url, barn_error *cause) {
    *cause = (barn_error){BARN_ERROR_FORMAT, "it is not what its ending says"};
    g_autoptr(barn_stream) stream = barn_stream_open(url, cause);
    if (!stream) return cause->code == BARN_ERROR_NOT_FOUND ? CONTENTS_REPLACEABLE : CONTENTS_UNKNOWN;
    file_head head;
    head.bytes = (const char *)barn_stream_head(stream, &head.size);
    if (has_at(head, 0, "root") && is_binary(head)) return root_contents(stream, url, head, cause);
    if (has_at(head, 0, H5_SIGNATURE)) return hdf5_contents(stream, url, head, cause);
    if (has_at(head, 0, BARN_ZIP_SIGNATURE))
        return has_at(head, BARN_ZIP_FIRST_NAME, BARN_ARCHIVE_INDEX) ? CONTENTS_REPLACEABLE : CONTENTS_FOREIGN_ARCHIVE;
    if (has_at(head, 0, "PAR1")) return barn_parquet_is_own(stream) ? CONTENTS_OWN_EVENTS : CONTENTS_FOREIGN_EVENTS;
    if (has_at(head, 0, "ARROW1")) return CONTENTS_FOREIGN_EVENTS;
    if (ends_with_any(url, (const char *[]){".root", ".h5", ".hdf5", NULL}))
        return is_binary(head) ? CONTENTS_UNKNOWN : CONTENTS_REPLACEABLE;
    if (ends_with_any(url, (const char *[]){".json", NULL})) return json_contents(head);
    if (ends_with_any(url, (const char *[]){".svg", ".png", ".pdf", ".html", NULL}) || is_own_json(head) ||
        has_at(head, 0, "# A datacard from barn\n") || has_at(head, 0, "\x89PNG") || !has_rows(head))
        return CONTENTS_REPLACEABLE;
    return barn_stream_path(stream) && barn_is_marked(url) ? CONTENTS_OWN_EVENTS : CONTENTS_FOREIGN_EVENTS;
}
