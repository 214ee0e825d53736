/* header.h - what a collection's first file says of it. docs/store-format.md specifies how that is stored.
 *
 * The events are cut into segments. Within one, each component lies in a single file, at ascending rows. */
#ifndef BARN_STORE_HEADER_H
#define BARN_STORE_HEADER_H

#include "base/arena.h"
#include "result/json.h"
#include "source/ledger.h"
#include "store/rowlist.h"

/* The member of `about` that cuts.h fills. */
#define STORE_CUTS "cuts"
/* Follows the HDF5 superblock of a first file. */
#define STORE_TAG "barn collection\n"
/* Its tables, each of one column of bytes. */
#define STORE_HEADER_TABLE "barn_header"
#define STORE_SEGMENT_TABLE "barn_segments"
#define STORE_POINTER_TABLE "barn_pointers"
#define STORE_BYTES_COLUMN "bytes"

#define STORE_USER_COMPONENT "usr"

enum { STORE_VERSION = 2, STORE_MAX_COMPONENTS = 256, STORE_MAX_SEGMENT = 1 << 20 };

typedef struct {
    const char *name; /* of an own file: only what follows the collection's name */
    bool own;
    const char *owner; /* the collection that a borrowed store file belongs to; NULL for a plain file */
    const char *identity;
    uint64_t events, bytes;
    /* How to open a plain file. */
    const char *table;
    const char *const *settings;
} store_file;

typedef struct {
    const char *name;
    bool own;
} store_component;

typedef struct {
    uint32_t component;
    const char *stored_as; /* the column's name in the component's files */
} store_column;

typedef struct {
    uint64_t file;
    store_rowlist rows;
} store_pointer;

typedef struct {
    uint64_t first, events;
} store_segment;

typedef struct {
    barn_arena arena;
    json_object *about; /* the members that reading events does not need: kind, parents, analysis and so on */
    const char *table;
    GArray *fields, *columns; /* of barn_field and store_column */
    GArray *components;       /* of store_component */
    GArray *files;            /* of store_file */
    barn_buffer segments;     /* store_segment */
    barn_buffer pointers;     /* store_pointer: for each segment its entries, and then one for each component */
    uint64_t events;
    barn_origin *origin; /* the totals before its cuts; NULL if it had none */
    barn_ledger *ledger; /* or NULL. The `file` of a segment's entries is an index into it */
} store_header;

store_header *store_header_new(void);
void store_header_free(store_header *header);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_header, store_header_free)

/* Copies the names. Returns the file's number. */
uint64_t store_header_add_file(store_header *header, const store_file *file);
/* Returns the segment's pointers, for the caller to fill in. */
store_pointer *store_header_add_segment(store_header *header, uint64_t events, barn_error *err);

static inline size_t store_segment_count(const store_header *header) {
    return header->segments.size / sizeof(store_segment);
}

static inline store_segment store_segment_at(const store_header *header, size_t segment) {
    return ((const store_segment *)header->segments.data)[segment];
}

/* [0] holds the entries, and [1 + c] component c. */
static inline store_pointer *store_pointers_at(const store_header *header, size_t segment) {
    return (store_pointer *)header->pointers.data + segment * (header->components->len + 1);
}

static inline store_file *store_file_at(const store_header *header, size_t file) {
    return &g_array_index(header->files, store_file, file);
}

static inline store_component *store_component_at(const store_header *header, size_t component) {
    return &g_array_index(header->components, store_component, component);
}

static inline barn_schema store_schema(const store_header *header) {
    return (barn_schema){header->fields->len, (const void *)header->fields->data};
}

/* The bytes of its own files but the first. */
static inline uint64_t store_own_bytes(const store_header *header) {
    uint64_t bytes = 0;
    for (guint i = 0; i < header->files->len; i++)
        bytes += store_file_at(header, i)->own ? store_file_at(header, i)->bytes : 0;
    return bytes;
}

/* The ledger as a source has it, in `arena`. One is made up from the origin if none is stored. NULL with neither. */
barn_ledger *store_header_ledger(const store_header *header, barn_arena *arena);

/* The stored form is a JSON text and the bytes of the segments. */
json_object *store_header_to_json(const store_header *header);
bool store_header_write_segments(const store_header *header, barn_buffer *out, barn_error *err);
store_header *store_header_parse(const char *json, size_t json_size, const uint8_t *segments, size_t segments_size,
                                 barn_error *err);

#endif
