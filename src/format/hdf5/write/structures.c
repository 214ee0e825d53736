/* structures.c - the structures that describe an outfile's tables, columns and attributes. */
#include "format/hdf5/layout.h"
#include "format/hdf5/parse.h"
#include "format/hdf5/write/outfile.h"
#include "io/local.h"

enum { BYTE_ORDER_BIT = G_BYTE_ORDER == G_BIG_ENDIAN };

static void put(GString *out, uint64_t value, size_t size) {
    g_string_append_len(out, (const char *)&(uint64_t){GUINT64_TO_LE(value)}, (gssize)size);
}

/* The parentheses keep the bytes one argument where GLib makes this function a macro. */
#define PUT_BYTES(out, ...)                                                                                            \
    g_string_append_len(out, ((const char *)(const uint8_t[]){__VA_ARGS__}), sizeof((uint8_t[]){__VA_ARGS__}))

static void patch(GString *out, size_t at, uint64_t value, size_t size) {
    memcpy(out->str + at, &(uint64_t){GUINT64_TO_LE(value)}, size);
}

static void put_checksum(GString *out, size_t start) {
    put(out, h5_checksum((const uint8_t *)out->str + start, out->len - start), 4);
}

/* Version and class, three bytes of flags, the size, and what the class adds. */
static void put_type(GString *out, barn_type type) {
    size_t size = barn_type_size(type);
    switch (type) {
    case BARN_BOOL: /* the enumeration that h5py reads as bool */
        PUT_BYTES(out, 0x18, 2, 0, 0, 1, 0, 0, 0);
        put_type(out, BARN_I8);
        g_string_append_len(out, "FALSE\0\0\0TRUE\0\0\0\0\0\1", 18);
        break;
    case BARN_STRING: /* of variable length, in UTF-8 */
        PUT_BYTES(out, 0x19, 1, 1, 0, H5_REFERENCE_SIZE, 0, 0, 0);
        put_type(out, BARN_U8);
        break;
    case BARN_F32:
        PUT_BYTES(out, 0x11, 0x20 | BYTE_ORDER_BIT, 31, 0, 4, 0, 0, 0, 0, 0, 32, 0, 23, 8, 0, 23, 127, 0, 0, 0);
        break;
    case BARN_F64:
        PUT_BYTES(out, 0x11, 0x20 | BYTE_ORDER_BIT, 63, 0, 8, 0, 0, 0, 0, 0, 64, 0, 52, 11, 0, 52, 255, 3, 0, 0);
        break;
    default: {
        bool is_signed = (type - BARN_I8) % 2 == 0;
        PUT_BYTES(out, 0x10, is_signed << 3 | BYTE_ORDER_BIT, 0, 0, size, 0, 0, 0, 0, 0, 8 * size, 0);
    }
    }
}

static void set_attribute(h5_node *node, const char *name, const GString *type, const void *value, size_t size) {
    enum { UTF8 = 1, SCALAR_SHAPE_SIZE = 4 };
    GString *out = g_string_new(NULL);
    PUT_BYTES(out, 3, 0);
    put(out, strlen(name) + 1, 2);
    put(out, type->len, 2);
    PUT_BYTES(out, SCALAR_SHAPE_SIZE, 0, UTF8);
    g_string_append_len(out, name, (gssize)strlen(name) + 1);
    g_string_append_len(out, type->str, (gssize)type->len);
    PUT_BYTES(out, 2, 0, 0, 0);
    g_string_append_len(out, value, (gssize)size);
    g_hash_table_insert(node->attributes, g_strdup(name), g_string_free_to_bytes(out));
}

void h5_node_set_label(h5_node *node, const char *name, const char *text) {
    enum { PADDED_UTF8 = 0x11 };
    g_autoptr(GString) type = g_string_new(NULL);
    PUT_BYTES(type, 0x13, PADDED_UTF8, 0, 0);
    put(type, MAX(strlen(text), 1), 4);
    set_attribute(node, name, type, text, MAX(strlen(text), 1));
}

void h5_node_set_value(h5_node *node, const char *name, barn_type type, const void *value) {
    g_autoptr(GString) message = g_string_new(NULL);
    put_type(message, type);
    set_attribute(node, name, message, value, type == BARN_STRING ? H5_REFERENCE_SIZE : barn_type_size(type));
}

/* An object header: "OHDR", version, flags, size, messages, checksum. A message: type, size, flags, body. */
static size_t open_header(GString *out) {
    g_string_append_len(out, "OHDR\2\2\0\0\0\0", 10);
    return out->len - 10;
}

static size_t open_message(GString *out, h5_message_type type) {
    put(out, type, 4);
    return out->len;
}

static void close_message(GString *out, size_t body) { patch(out, body - 3, out->len - body, 2); }

static void close_header(GString *out, size_t start, const h5_node *node) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, node->attributes);
    for (GBytes *attribute; g_hash_table_iter_next(&each, NULL, (gpointer *)&attribute);) {
        size_t body = open_message(out, H5_MESSAGE_ATTRIBUTE);
        g_string_append_len(out, g_bytes_get_data(attribute, NULL), (gssize)g_bytes_get_size(attribute));
        close_message(out, body);
    }
    patch(out, start + 6, out->len - start - 10, 4);
    put_checksum(out, start);
}

static const h5_chunk *chunk_at(const h5_node *column, size_t index) { return column->chunks->pdata[index]; }
static size_t item_size(const h5_node *column) { return column->row_size / MAX(column->width, 1); }
static bool is_filtered(const h5_node *column) { return column->rows && column->compression != H5_UNCOMPRESSED; }
static bool is_chunked(const h5_node *column) { return is_filtered(column) || column->chunks->len > 1; }
/* Large enough that the array has no pages. */
static unsigned page_bits(const h5_node *column) { return MAX(h5_log2(column->chunks->len) + 1, 10); }

/* A fixed array: its header, and one block with an entry for each chunk. `base` is the address of `out`. */
static uint64_t put_chunk_index(GString *out, uint64_t base, const h5_node *column) {
    enum { HEADER_SIZE = 28 };
    bool filtered = is_filtered(column);
    size_t start = out->len, size_bytes = 2 + h5_log2(column->chunk_rows * column->row_size) / 8;
    PUT_BYTES(out, 'F', 'A', 'H', 'D', 0, filtered, filtered ? 12 + size_bytes : 8, page_bits(column));
    put(out, column->chunks->len, 8);
    put(out, base + start + HEADER_SIZE, 8);
    put_checksum(out, start);
    PUT_BYTES(out, 'F', 'A', 'D', 'B', 0, filtered);
    put(out, base + start, 8);
    for (size_t i = 0; i < column->chunks->len; i++) {
        put(out, chunk_at(column, i)->address, 8);
        put(out, chunk_at(column, i)->size, filtered ? size_bytes : 0);
        put(out, 0, filtered ? 4 : 0);
    }
    put_checksum(out, start + HEADER_SIZE);
    return base + start;
}

static void put_layout(GString *out, const h5_node *column, uint64_t address) {
    enum { SINGLE_FILTERED = 2 };
    if (!is_chunked(column)) {
        PUT_BYTES(out, 3, H5_CONTIGUOUS);
        put(out, address, 8);
        put(out, column->rows * column->row_size, 8);
        return;
    }
    bool single = column->chunks->len == 1;
    size_t field = h5_log2(column->chunk_rows | column->width | item_size(column)) / 8 + 1;
    PUT_BYTES(out, 4, H5_CHUNKED, single ? SINGLE_FILTERED : 0, column->width ? 3 : 2, field);
    put(out, column->chunk_rows, field);
    put(out, column->width, column->width ? field : 0);
    put(out, item_size(column), field);
    if (single) {
        put(out, H5_INDEX_SINGLE, 1);
        put(out, chunk_at(column, 0)->size, 8);
        put(out, 0, 4);
    } else {
        PUT_BYTES(out, H5_INDEX_FIXED_ARRAY, page_bits(column));
    }
    put(out, address, 8);
}

/* Each filter: id, for a plug-in the length of its name, flags, the number of values, the name, the values. */
static void put_filters(GString *out, const h5_node *column) {
    enum { OPTIONAL = 1 };
    PUT_BYTES(out, 2, 2, H5_FILTER_SHUFFLE, 0, OPTIONAL, 0, 1, 0, item_size(column), 0, 0, 0);
    if (column->compression == H5_GZIP) {
        PUT_BYTES(out, H5_FILTER_DEFLATE, 0, OPTIONAL, 0, 1, 0, H5_GZIP_LEVEL, 0, 0, 0);
    } else {
        put(out, H5_FILTER_ZSTD, 2);
        PUT_BYTES(out, 5, 0, OPTIONAL, 0, 1, 0, 'z', 's', 't', 'd', 0, H5_ZSTD_LEVEL, 0, 0, 0);
    }
}

/* They lie beside the chunk index, which a reader fetches anyway. */
static void put_guards(GString *out, uint64_t base, h5_node *column) {
    h5_node_set_value(column, H5_BARN_GUARDS, BARN_U64, &(uint64_t){base + out->len});
    g_string_append_len(out, column->guards->data, (gssize)column->guards->len * H5_GUARD_SIZE);
}

static uint64_t put_column(GString *out, uint64_t base, h5_node *column) {
    enum { SIMPLE_SHAPE = 1, ALLOCATE_LATE = 2, ALLOCATE_AS_NEEDED = 3, FILL_IF_SET = 8 };
    if (column->guards) put_guards(out, base, column);
    uint64_t address = H5_NOWHERE;
    if (column->chunks->len > 1)
        address = put_chunk_index(out, base, column);
    else if (column->rows)
        address = chunk_at(column, 0)->address;
    size_t start = open_header(out), body = open_message(out, H5_MESSAGE_DATASPACE);
    PUT_BYTES(out, 2, column->width ? 2 : 1, 0, SIMPLE_SHAPE);
    put(out, column->rows, 8);
    put(out, column->width, column->width ? 8 : 0);
    close_message(out, body);
    body = open_message(out, H5_MESSAGE_DATATYPE);
    put_type(out, column->type);
    close_message(out, body);
    body = open_message(out, H5_MESSAGE_FILL);
    PUT_BYTES(out, 3, FILL_IF_SET | (is_chunked(column) ? ALLOCATE_AS_NEEDED : ALLOCATE_LATE));
    close_message(out, body);
    if (is_filtered(column)) {
        body = open_message(out, H5_MESSAGE_FILTERS);
        put_filters(out, column);
        close_message(out, body);
    }
    body = open_message(out, H5_MESSAGE_LAYOUT);
    put_layout(out, column, address);
    close_message(out, body);
    close_header(out, start, column);
    return base + start;
}

static uint64_t put_group(GString *out, uint64_t base, const h5_node *group, const GString *links) {
    size_t start = open_header(out), body = open_message(out, H5_MESSAGE_LINK_INFO);
    put(out, 0, 2);
    put(out, H5_NOWHERE, 8);
    put(out, H5_NOWHERE, 8);
    close_message(out, body);
    body = open_message(out, H5_MESSAGE_GROUP_INFO);
    put(out, 0, 2);
    close_message(out, body);
    g_string_append_len(out, links->str, (gssize)links->len);
    close_header(out, start, group);
    return base + start;
}

/* Puts the group's children, and returns the messages that link to them. */
static GString *put_children(GString *out, uint64_t base, const h5_node *group) {
    enum { CHARSET_AND_WIDE_LENGTH = 0x11, UTF8 = 1 };
    GString *links = g_string_new(NULL);
    for (GTreeNode *entry = g_tree_node_first(group->children); entry; entry = g_tree_node_next(entry)) {
        const char *name = g_tree_node_key(entry);
        h5_node *child = g_tree_node_value(entry);
        g_autoptr(GString) inner = child->children ? put_children(out, base, child) : NULL;
        size_t body = open_message(links, H5_MESSAGE_LINK);
        PUT_BYTES(links, 1, CHARSET_AND_WIDE_LENGTH, UTF8);
        put(links, strlen(name), 2);
        g_string_append(links, name);
        put(links, inner ? put_group(out, base, child, inner) : put_column(out, base, child), 8);
        close_message(links, body);
    }
    return links;
}

static bool read_back(void *context, uint64_t offset, size_t size, void *out, barn_error *err) {
    h5_outfile *outfile = context;
    return barn_fd_read(barn_output_fd(outfile->output), out, size, (int64_t)offset) == (ssize_t)size ||
           barn_fail_errno(err, "cannot read back '%s'", outfile->path);
}

bool h5_outfile_write_structures(h5_outfile *outfile, barn_error *err) {
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) links = put_children(out, outfile->end, outfile->root);
    uint64_t root = outfile->end + out->len;
    char checksum[H5_HASH_SIZE];
    if (!h5_outfile_write(outfile, outfile->end, out->str, out->len, err) ||
        !h5_hash_data(read_back, outfile, root, 256 << 10, checksum, err))
        return false;
    h5_node_set_label(outfile->root, H5_BARN_CHECKSUM, checksum);
    put_group(g_string_truncate(out, 0), root, outfile->root, links);
    outfile->end = root + out->len;
    if (!h5_outfile_write(outfile, root, out->str, out->len, err)) return false;

    g_string_assign(out, H5_SIGNATURE);
    PUT_BYTES(out, 3, 8, 8, 0);
    put(out, 0, 8);
    put(out, H5_NOWHERE, 8);
    put(out, outfile->end, 8);
    put(out, root, 8);
    put_checksum(out, 0);
    return h5_outfile_write(outfile, 0, out->str, out->len, err);
}
