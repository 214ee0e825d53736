/* zip.c - see zip.h. Numbers are little-endian, and sizes below are in bytes.
 *
 *   archive   (header name extra content)... (entry name extra comment)... [end64 locator] end comment
 *   header    signature:4 facts
 *   entry     signature:4 made_by:2 facts comment_size:2 disk:2 attributes:6 offset:4
 *   facts     version:2 flags:2 method:2 time:2 date:2 crc:4 packed:4 size:4 name_size:2 extra_size:2
 *   extra     (id:2 size:2 content)...; id 1 has 8 bytes for each of size, packed and offset that is 0xffffffff above
 *   end64     signature:4 rest:8 versions:4 disks:8 count:8 count:8 directory_size:8 directory_offset:8
 *   locator   signature:4 disk:4 end64_offset:8 disks:4
 *   end       signature:4 disks:4 count:2 count:2 directory_size:4 directory_offset:4 comment_size:2 */
#include "io/zip.h"
#include "io/codec.h"
#include <libdeflate.h>

enum {
    HEADER = 0x04034b50,
    ENTRY = 0x02014b50,
    END64 = 0x06064b50,
    LOCATOR = 0x07064b50,
    END = 0x06054b50,
    ENTRY_SIZE = 46,
    END64_SIZE = 56,
    LOCATOR_SIZE = 20,
    END_SIZE = 22,
    VERSION = 45, /* the first with 64-bit sizes */
    UTF8_NAMES = 1 << 11,
    FIRST_DAY = 1 << 5 | 1,
    STORED = 0,
    DEFLATED = 8,
    WIDE_NUMBERS = 1,
    MOST_DEFLATION = 1032, /* times, by the nature of the method */
    ZLIB_HEADER_SIZE = 2,
    ZLIB_TRAILER_SIZE = 4,
};

typedef struct {
    uint64_t size, packed, offset; /* in the order of the extra field */
    uint32_t crc;
    unsigned method;
} member;

struct barn_zip_writer {
    FILE *file;
    uint64_t offset, count;
    GString *directory;
    barn_codec codec;
};

barn_zip_writer *barn_zip_writer_new(FILE *file) {
    barn_zip_writer *writer = g_new0(barn_zip_writer, 1);
    writer->file = file;
    writer->directory = g_string_new(NULL);
    return writer;
}

void barn_zip_writer_free(barn_zip_writer *writer) {
    if (!writer) return;
    g_string_free(writer->directory, true);
    barn_codec_clear(&writer->codec);
    g_free(writer);
}

static void put(GString *out, uint64_t number, int size) {
    for (int i = 0; i < size; i++) g_string_append_c(out, (char)(number >> 8 * i));
}

static void put_record(GString *out, const member *m, const char *name, bool is_entry) {
    bool is_wide = MAX(MAX(m->size, m->packed), m->offset) >= UINT32_MAX;
    unsigned wide_size = is_entry ? 24 : 16;
    put(out, is_entry ? ENTRY : HEADER, 4);
    if (is_entry) put(out, VERSION, 2);
    put(out, VERSION, 2), put(out, UTF8_NAMES, 2), put(out, m->method, 2), put(out, 0, 2), put(out, FIRST_DAY, 2);
    put(out, m->crc, 4), put(out, is_wide ? UINT32_MAX : m->packed, 4), put(out, is_wide ? UINT32_MAX : m->size, 4);
    put(out, strlen(name), 2), put(out, is_wide ? 4 + wide_size : 0, 2);
    if (is_entry) put(out, 0, 4), put(out, 0, 6), put(out, is_wide ? UINT32_MAX : m->offset, 4);
    g_string_append(out, name);
    if (!is_wide) return;
    put(out, WIDE_NUMBERS, 2), put(out, wide_size, 2), put(out, m->size, 8), put(out, m->packed, 8);
    if (is_entry) put(out, m->offset, 8);
}

bool barn_zip_add(barn_zip_writer *writer, const char *name, const void *bytes, size_t size, bool deflates,
                  barn_error *err) {
    if (strlen(name) > UINT16_MAX) return barn_fail(err, BARN_ERROR_LIMIT, "the name '%.40s...' is too long", name);
    member m = {size, size, writer->offset, size ? libdeflate_crc32(0, bytes, size) : 0, deflates ? DEFLATED : STORED};
    g_auto(barn_buffer) packed = {0};
    if (deflates) {
        if (!barn_codec_compress(&writer->codec, BARN_CODEC_ZLIB, 1, bytes, size, &packed, err)) return false;
        bytes = (char *)packed.data + ZLIB_HEADER_SIZE;
        m.packed = packed.size - ZLIB_HEADER_SIZE - ZLIB_TRAILER_SIZE;
    }
    g_autoptr(GString) header = g_string_new(NULL);
    put_record(header, &m, name, false);
    put_record(writer->directory, &m, name, true);
    fwrite(header->str, 1, header->len, writer->file);
    if (m.packed) fwrite(bytes, 1, m.packed, writer->file);
    writer->offset += header->len + m.packed;
    writer->count++;
    return true;
}

void barn_zip_finish(barn_zip_writer *writer) {
    GString *out = writer->directory;
    uint64_t size = out->len, count = writer->count, offset = writer->offset;
    if (count >= UINT16_MAX || offset + size >= UINT32_MAX) {
        put(out, END64, 4), put(out, END64_SIZE - 12, 8), put(out, VERSION, 2), put(out, VERSION, 2), put(out, 0, 8);
        put(out, count, 8), put(out, count, 8), put(out, size, 8), put(out, offset, 8);
        put(out, LOCATOR, 4), put(out, 0, 4), put(out, offset + size, 8), put(out, 1, 4);
    }
    put(out, END, 4), put(out, 0, 4), put(out, MIN(count, UINT16_MAX), 2), put(out, MIN(count, UINT16_MAX), 2);
    put(out, MIN(size, UINT32_MAX), 4), put(out, MIN(offset, UINT32_MAX), 4), put(out, 0, 2);
    fwrite(out->str, 1, out->len, writer->file);
}

struct barn_zip {
    barn_stream *stream;
    GHashTable *members; /* by name */
};

void barn_zip_close(barn_zip *zip) {
    if (!zip) return;
    barn_stream_close(zip->stream);
    g_hash_table_unref(zip->members);
    g_free(zip);
}

static uint64_t get(const uint8_t *bytes, int size) {
    uint64_t number = 0;
    while (size-- > 0) number = number << 8 | bytes[size];
    return number;
}

static bool damaged(barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT, "the ZIP archive is damaged or cut off");
}

static bool read_range(barn_stream *stream, uint64_t offset, uint64_t size, barn_buffer *out, barn_error *err) {
    if (!barn_stream_check(stream, offset, size, NULL)) return damaged(err);
    out->size = 0;
    return barn_buffer_resize(out, size, 1, err) &&
           (size == 0 || barn_stream_read_at(stream, offset, size, out->data, NULL, err));
}

static bool read_directory(barn_stream *stream, barn_buffer *out, barn_error *err) {
    uint64_t file_size = (uint64_t)barn_stream_size(stream);
    size_t size = MIN(file_size, LOCATOR_SIZE + END_SIZE + UINT16_MAX);
    if (size < LOCATOR_SIZE + END_SIZE) return damaged(err);
    if (!read_range(stream, file_size - size, size, out, err)) return false;
    const uint8_t *first = (uint8_t *)out->data + LOCATOR_SIZE, *end = (uint8_t *)out->data + size - END_SIZE;
    while (end > first && get(end, 4) != END) end--;
    if (get(end, 4) != END) return damaged(err);
    if (get(end - LOCATOR_SIZE, 4) != LOCATOR) return read_range(stream, get(end + 16, 4), get(end + 12, 4), out, err);
    if (!read_range(stream, get(end - LOCATOR_SIZE + 8, 8), END64_SIZE, out, err)) return false;
    end = out->data;
    return get(end, 4) == END64 ? read_range(stream, get(end + 48, 8), get(end + 40, 8), out, err) : damaged(err);
}

static void widen(member *m, const uint8_t *extra, size_t size) {
    for (size_t at = 0; at + 4 <= size; at += 4 + get(extra + at + 2, 2)) {
        if (get(extra + at, 2) != WIDE_NUMBERS) continue;
        uint64_t *numbers[] = {&m->size, &m->packed, &m->offset};
        for (size_t i = 0, next = at + 4; i < G_N_ELEMENTS(numbers) && next + 8 <= size; i++) {
            if (*numbers[i] != UINT32_MAX) continue;
            *numbers[i] = get(extra + next, 8);
            next += 8;
        }
    }
}

static bool list_members(barn_zip *zip, const uint8_t *entry, size_t left, barn_error *err) {
    while (left > 0) {
        if (left < ENTRY_SIZE || get(entry, 4) != ENTRY) return damaged(err);
        size_t name_size = get(entry + 28, 2), extra_size = get(entry + 30, 2);
        size_t size = ENTRY_SIZE + name_size + extra_size + get(entry + 32, 2);
        if (size > left) return damaged(err);
        member m = {get(entry + 24, 4), get(entry + 20, 4), get(entry + 42, 4), get(entry + 16, 4), get(entry + 10, 2)};
        widen(&m, entry + ENTRY_SIZE + name_size, extra_size);
        g_hash_table_insert(zip->members, g_strndup((char *)entry + ENTRY_SIZE, name_size), g_memdup2(&m, sizeof m));
        entry += size, left -= size;
    }
    return true;
}

barn_zip *barn_zip_open(barn_stream *stream, barn_error *err) {
    g_autoptr(barn_zip) zip = g_new(barn_zip, 1);
    *zip = (barn_zip){barn_stream_ref(stream), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_auto(barn_buffer) directory = {0};
    bool ok = barn_stream_spool(stream, err) && read_directory(stream, &directory, err) &&
              list_members(zip, directory.data, directory.size, err);
    return ok ? g_steal_pointer(&zip) : NULL;
}

bool barn_zip_has(const barn_zip *zip, const char *name) { return g_hash_table_contains(zip->members, name); }

static bool read_member(barn_stream *stream, const member *m, barn_buffer *out, barn_error *err) {
    if (m->method != STORED && m->method != DEFLATED)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it is packed by method %u; pack it with deflate", m->method);
    if (!read_range(stream, m->offset, BARN_ZIP_FIRST_NAME, out, err)) return false;
    const uint8_t *header = out->data;
    uint64_t start = m->offset + BARN_ZIP_FIRST_NAME + get(header + 26, 2) + get(header + 28, 2);
    if (get(header, 4) != HEADER || m->size / MOST_DEFLATION > m->packed) return damaged(err);
    if (m->method == STORED) return read_range(stream, start, m->packed, out, err);
    g_auto(barn_buffer) packed = {0};
    g_auto(barn_codec) codec = {0};
    return read_range(stream, start, m->packed, &packed, err) && barn_buffer_resize(out, m->size, 1, err) &&
           barn_codec_decompress(&codec, BARN_CODEC_DEFLATE, packed.data, packed.size, out->data, out->size, err);
}

bool barn_zip_read(const barn_zip *zip, const char *name, barn_buffer *out, barn_error *err) {
    const member *m = g_hash_table_lookup(zip->members, name);
    if (!m) return barn_fail(err, BARN_ERROR_FORMAT, "the ZIP archive lacks '%s'", name);
    if (read_member(zip->stream, m, out, err) && (libdeflate_crc32(0, out->data, out->size) == m->crc || damaged(err)))
        return true;
    return barn_error_prefix(err, "'%s'", name);
}
