/* descriptor.c - reads and checks the anchor and the envelopes. */
#include "format/rntuple/descriptor.h"
#include "format/rntuple/frame.h"
#include "format/root_blocks.h"
#include <xxhash.h>

enum { HEADER = 1, FOOTER, PAGE_LIST };
enum { FIELD_REPEATS = 1, FIELD_PROJECTED = 2 };
enum { COLUMN_DEFERRED = 1, COLUMN_HAS_RANGE = 2 };
enum { MAX_ENVELOPE_SIZE = 1 << 30 };

typedef struct {
    uint64_t offset, size, length; /* `length` once unpacked */
} envelope_link;

typedef struct {
    rntuple_descriptor *d;
    envelope_link header, footer;
    GArray *groups;
    uint64_t header_checksum;
    barn_fetch *fetch;
    barn_codec codec;
    barn_buffer stored, unpacked;
    bool broken;
} parser;

static void parser_clear(parser *p) {
    g_array_unref(p->groups);
    barn_fetch_free(p->fetch);
    barn_codec_clear(&p->codec);
    barn_buffer_clear(&p->stored);
    barn_buffer_clear(&p->unpacked);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(parser, parser_clear)

static bool damaged(const char *what, const char *how, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT, "the %s is damaged: %s", what, how);
}

static uint64_t big_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) value = value << 8 | bytes[i];
    return value;
}

/* 4 byte count | 2 class version | 4 x 2 format version | 2 x 24 links | 8 key size | later fields | 8 checksum */
static bool read_anchor(parser *p, const uint8_t *anchor, size_t size, barn_error *err) {
    enum { PREAMBLE = 6, KNOWN = 64 };
    if (size < PREAMBLE + KNOWN + RNTUPLE_CHECKSUM_SIZE) return damaged("anchor", "it is too short", err);
    const uint8_t *at = anchor + PREAMBLE;
    size_t covered = size - PREAMBLE - RNTUPLE_CHECKSUM_SIZE;
    if (XXH3_64bits(at, covered) != big_endian(at + covered, 8))
        return damaged("anchor", "its checksum does not match", err);
    p->d->version = barn_arena_printf(&p->d->arena, "%d.%d.%d.%d", (int)big_endian(at, 2), (int)big_endian(at + 2, 2),
                                      (int)big_endian(at + 4, 2), (int)big_endian(at + 6, 2));
    if (big_endian(at, 2) != 1)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it has the format version %s; barn reads 1.x", p->d->version);
    p->header = (envelope_link){big_endian(at + 8, 8), big_endian(at + 16, 8), big_endian(at + 24, 8)};
    p->footer = (envelope_link){big_endian(at + 32, 8), big_endian(at + 40, 8), big_endian(at + 48, 8)};
    p->d->max_key_size = big_endian(at + 56, 8);
    return true;
}

/* What is too large for one key fills several. The first ends with the offsets of the others. */
static bool read_split_blob(uint64_t key_size, barn_fetch *fetch, uint64_t offset, uint64_t size, barn_buffer *out,
                            barn_error *err) {
    uint64_t others = key_size > 8 ? (size - 9) / (key_size - 8) : key_size;
    if (others > key_size / 8) return damaged("anchor", "its key size is too small for the data", err);
    g_auto(barn_buffer) first_scratch = {0};
    g_auto(barn_buffer) scratch = {0};
    const uint8_t *first = barn_fetch_read(fetch, offset, key_size, &first_scratch, err);
    out->size = 0;
    if (!first || !barn_buffer_append(out, first, key_size - 8 * others, err)) return false;
    bool broken = false;
    rntuple_frame offsets = {barn_cursor_over(first + out->size, 8 * others), &broken};
    while (out->size < size) {
        size_t part = MIN(key_size, size - out->size);
        const uint8_t *bytes = barn_fetch_read(fetch, frame_u64(&offsets), part, &scratch, err);
        if (!bytes || !barn_buffer_append(out, bytes, part, err)) return false;
    }
    return true;
}

const uint8_t *rntuple_blob_read(const rntuple_descriptor *d, barn_fetch *fetch, uint64_t offset, uint64_t size,
                                 barn_buffer *scratch, barn_error *err) {
    if (d->max_key_size == 0 || size <= d->max_key_size) return barn_fetch_read(fetch, offset, size, scratch, err);
    bool ok = barn_stream_check(d->stream, 0, size, err) &&
              read_split_blob(d->max_key_size, fetch, offset, size, scratch, err);
    return ok ? scratch->data : NULL;
}

/* 2 type | 6 length | payload | 8 checksum. The payload lasts until the next envelope is opened. */
static bool open_envelope(parser *p, const envelope_link *link, unsigned type, const char *what, rntuple_frame *payload,
                          uint64_t *checksum, barn_error *err) {
    if (link->length < 16 || link->length > MAX_ENVELOPE_SIZE) return damaged(what, "its size makes no sense", err);
    const uint8_t *bytes = rntuple_blob_read(p->d, p->fetch, link->offset, link->size, &p->stored, err);
    p->unpacked.size = 0;
    bool packed = link->size != link->length;
    if (!bytes || (packed && !barn_root_blocks_unpack(&p->codec, bytes, link->size, link->length, &p->unpacked, err)))
        return barn_error_prefix(err, "cannot read the %s", what);
    rntuple_frame whole = {barn_cursor_over(packed ? p->unpacked.data : bytes, link->length), &p->broken};
    uint64_t preamble = frame_u64(&whole);
    *payload = frame_enter(&whole, link->length - RNTUPLE_CHECKSUM_SIZE);
    *checksum = frame_u64(&whole);
    if (*checksum != XXH3_64bits(whole.in.data, link->length - RNTUPLE_CHECKSUM_SIZE))
        return damaged(what, "its checksum does not match", err);
    return preamble == (link->length << 16 | type) || damaged(what, "it has the wrong type or length", err);
}

/* Feature 0 allows a deferred column within a collection, which merging files of different encodings makes.
 * find_track judges such columns one by one. */
static bool check_features(rntuple_frame *f, barn_error *err) {
    const uint64_t nested_deferred_columns = 1;
    for (int first_bit = 0;; first_bit += 63) {
        uint64_t word = frame_u64(f);
        if (first_bit == 0) word &= ~nested_deferred_columns;
        if (word << 1)
            return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it needs feature %d of a newer format",
                             first_bit + __builtin_ctzll(word));
        if (!word) return true;
    }
}

static void read_field(rntuple_descriptor *d, rntuple_frame record) {
    rntuple_field field = {.source = RNTUPLE_NONE};
    frame_bytes(&record, 8); /* the versions of the field and its type */
    field.parent = frame_u32(&record);
    field.role = frame_u16(&record);
    unsigned flags = frame_u16(&record);
    field.name = frame_string(&record, &d->arena);
    field.type_name = frame_string(&record, &d->arena);
    frame_string(&record, NULL); /* the type's alias */
    frame_string(&record, NULL); /* the description */
    field.repeats = flags & FIELD_REPEATS;
    if (field.repeats) field.repetitions = frame_u64(&record);
    if (flags & FIELD_PROJECTED) field.source = frame_u32(&record);
    *record.broken |= field.parent > d->fields->len;
    g_array_append_val(d->fields, field);
}

static void read_column(rntuple_descriptor *d, rntuple_frame record) {
    rntuple_column column = {0};
    column.encoding.code = frame_u16(&record);
    column.encoding.bits = frame_u16(&record);
    column.field = frame_u32(&record);
    unsigned flags = frame_u16(&record);
    frame_u16(&record); /* the number of its representation */
    if (flags & COLUMN_DEFERRED) column.first_element = (int64_t)frame_u64(&record);
    if (flags & COLUMN_HAS_RANGE) {
        column.encoding.low = frame_double(&record);
        column.encoding.high = frame_double(&record);
    }
    *record.broken |= column.field >= d->fields->len;
    g_array_append_val(d->columns, column);
}

static void read_alias(rntuple_descriptor *d, rntuple_frame record) {
    rntuple_alias alias;
    alias.column = frame_u32(&record);
    alias.field = frame_u32(&record);
    *record.broken |= alias.column >= d->columns->len || alias.field >= d->fields->len;
    g_array_append_val(d->aliases, alias);
}

static void read_schema(rntuple_descriptor *d, rntuple_frame *f) {
    static void (*const readers[])(rntuple_descriptor *, rntuple_frame) = {read_field, read_column, read_alias};
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        uint32_t count;
        rntuple_frame list = frame_list(f, &count);
        while (count-- && !*f->broken) readers[i](d, frame_record(&list));
    }
}

/* A negative size marks a locator of another type, which is in its top byte. Type 1 has a 64-bit size. */
static void read_locator(rntuple_frame *f, uint64_t *offset, uint64_t *size) {
    *size = frame_u32(f);
    if (*size > INT32_MAX) {
        *f->broken |= -(uint32_t)*size >> 24 != 1;
        *size = frame_u64(f);
    }
    *offset = frame_u64(f);
    *f->broken |= *size > INT64_MAX;
}

static bool check_whole(const parser *p, const char *what, barn_error *err) {
    return !p->broken || damaged(what, "its parts do not fit together", err);
}

static bool read_header(parser *p, barn_error *err) {
    rntuple_frame f;
    if (!open_envelope(p, &p->header, HEADER, "header", &f, &p->header_checksum, err) || !check_features(&f, err))
        return false;
    frame_string(&f, NULL); /* the name */
    p->d->description = frame_string(&f, &p->d->arena);
    p->d->writer = frame_string(&f, &p->d->arena);
    read_schema(p->d, &f);
    return check_whole(p, "header", err);
}

static int by_first_row(const void *lhs, const void *rhs) {
    const rntuple_cluster *a = lhs, *b = rhs;
    if (a->first_row != b->first_row) return a->first_row < b->first_row ? -1 : 1;
    return (a->rows > b->rows) - (a->rows < b->rows);
}

static bool read_footer(parser *p, barn_error *err) {
    rntuple_frame f;
    if (!open_envelope(p, &p->footer, FOOTER, "footer", &f, &p->d->fingerprint, err) || !check_features(&f, err))
        return false;
    if (frame_u64(&f) != p->header_checksum) return damaged("footer", "it belongs to another header", err);
    rntuple_frame extension = frame_record(&f);
    if (extension.in.size) read_schema(p->d, &extension);
    uint32_t count;
    rntuple_frame groups = frame_list(&f, &count);
    while (count-- && !p->broken) {
        rntuple_frame record = frame_record(&groups);
        frame_bytes(&record, 20); /* rows and clusters, which the page list gives too */
        envelope_link link = {.length = frame_u64(&record)};
        read_locator(&record, &link.offset, &link.size);
        g_array_append_val(p->groups, link);
    }
    return check_whole(p, "footer", err);
}

static bool read_run(rntuple_descriptor *d, rntuple_frame *runs, barn_error *err) {
    rntuple_run run = {.first_page = d->pages.size / sizeof(rntuple_page)};
    rntuple_frame list = frame_list(runs, &run.page_count);
    rntuple_page *pages = barn_buffer_extend(&d->pages, run.page_count, sizeof *pages, err);
    if (!pages) return false;
    uint64_t elements = 0;
    for (rntuple_page *page = pages; page < pages + run.page_count; page++) {
        uint32_t count = frame_u32(&list);
        page->checked = count > INT32_MAX;
        page->count = page->checked ? -count : count;
        page->first = elements;
        read_locator(&list, &page->offset, &page->size);
        if (page->checked) page->size += RNTUPLE_CHECKSUM_SIZE;
        elements += page->count;
    }
    run.suppressed = frame_u64(&list) > INT64_MAX;
    return barn_buffer_append(&d->runs, &run, sizeof run, err);
}

static bool read_page_list(parser *p, const envelope_link *link, barn_error *err) {
    enum { ROW_BITS = 56, SHARDED = 1 };
    rntuple_frame f;
    uint64_t checksum;
    if (!open_envelope(p, link, PAGE_LIST, "page list", &f, &checksum, err)) return false;
    if (frame_u64(&f) != p->header_checksum) return damaged("page list", "it belongs to another header", err);
    uint32_t count, located;
    rntuple_frame summaries = frame_list(&f, &count), locations = frame_list(&f, &located);
    p->broken |= count != located;
    while (count-- && !p->broken) {
        rntuple_frame summary = frame_record(&summaries);
        rntuple_cluster cluster = {.first_row = frame_u64(&summary),
                                   .first_run = p->d->runs.size / sizeof(rntuple_run)};
        cluster.rows = frame_uint(&summary, ROW_BITS / 8);
        if (frame_uint(&summary, 1) & SHARDED)
            return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it has sharded clusters, from a format newer than 1.0");
        rntuple_frame runs = frame_list(&locations, &cluster.run_count);
        p->broken |= cluster.run_count > p->d->columns->len;
        for (uint32_t i = 0; i < cluster.run_count && !p->broken; i++)
            if (!read_run(p->d, &runs, err)) return false;
        g_array_append_val(p->d->clusters, cluster);
    }
    return check_whole(p, "page list", err);
}

static bool count_rows(rntuple_descriptor *d, barn_error *err) {
    g_array_sort(d->clusters, by_first_row);
    for (size_t i = 0; i < d->clusters->len; i++) {
        const rntuple_cluster *cluster = rntuple_cluster_at(d, i);
        if (cluster->first_row != d->rows) return damaged("page list", "its clusters do not follow each other", err);
        if (cluster->rows > UINT32_MAX)
            return barn_fail(err, BARN_ERROR_LIMIT, "a cluster has %" PRIu64 " rows; barn reads up to 2^32 - 1",
                             cluster->rows);
        d->rows += cluster->rows;
    }
    return true;
}

/* The envelopes come from a server in two batches: the header and the footer, then all page lists. */
static bool list_envelopes(void *data, uint64_t batch, barn_buffer *ranges, barn_error *err) {
    const parser *p = data;
    const envelope_link first[] = {p->header, p->footer};
    const envelope_link *links = batch == 0 ? first : (const envelope_link *)(void *)p->groups->data;
    for (size_t i = 0; i < (batch == 0 ? G_N_ELEMENTS(first) : p->groups->len); i++)
        if (!barn_buffer_append(ranges, &(barn_range){links[i].offset, links[i].size, NULL}, sizeof(barn_range), err))
            return false;
    return true;
}

bool rntuple_descriptor_read(rntuple_descriptor *d, barn_stream *stream, const uint8_t *anchor, size_t anchor_size,
                             barn_error *err) {
    d->stream = barn_stream_ref(stream);
    d->fields = g_array_new(false, false, sizeof(rntuple_field));
    d->columns = g_array_new(false, false, sizeof(rntuple_column));
    d->aliases = g_array_new(false, false, sizeof(rntuple_alias));
    d->clusters = g_array_new(false, false, sizeof(rntuple_cluster));
    g_auto(parser) p = {.d = d, .groups = g_array_new(false, false, sizeof(envelope_link))};
    p.fetch = barn_fetch_new(stream, 2, list_envelopes, &p, NULL);
    if (!read_anchor(&p, anchor, anchor_size, err) || !barn_fetch_seek(p.fetch, 0, err) || !read_header(&p, err) ||
        !read_footer(&p, err) || !barn_fetch_seek(p.fetch, 1, err))
        return false;
    for (size_t i = 0; i < p.groups->len; i++)
        if (!read_page_list(&p, &g_array_index(p.groups, envelope_link, i), err)) return false;
    return count_rows(d, err);
}

void rntuple_descriptor_clear(rntuple_descriptor *d) {
    barn_stream_close(d->stream);
    g_array_unref(d->fields);
    g_array_unref(d->columns);
    g_array_unref(d->aliases);
    g_array_unref(d->clusters);
    barn_buffer_clear(&d->runs);
    barn_buffer_clear(&d->pages);
    barn_arena_clear(&d->arena);
}
