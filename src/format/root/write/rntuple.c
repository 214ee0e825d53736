/* rntuple.c - the envelopes and the anchor of an RNTuple, which rntuple/descriptor.h draws.
 * Each column is a field at the top: a value, in a std::optional if it may be missing, in a ROOT::RVec for each level.
 */
#include "format/root/write/table.h"
#include <xxhash.h>

enum { HEADER = 1, FOOTER, PAGE_LIST }; /* the types of envelopes */
enum { PLAIN_FIELD, COLLECTION_FIELD };

static const char *const type_names[BARN_TYPE_COUNT] = {
    "bool",          "std::int8_t",  "std::uint8_t",  "std::int16_t", "std::uint16_t", "std::int32_t",
    "std::uint32_t", "std::int64_t", "std::uint64_t", "float",        "double",        "std::string",
};

typedef struct {
    root_place place;
    uint64_t plain_size, checksum;
} envelope;

static void put(root_pen *pen, size_t width, uint64_t value) {
    root_put_bytes(pen, &(uint64_t){GUINT64_TO_LE(value)}, width);
}

static void put_string(root_pen *pen, const char *text) {
    put(pen, 4, strlen(text));
    root_put_bytes(pen, text, strlen(text));
}

/* Leaves room for a size, and returns its place. */
static size_t begin_frame(root_pen *pen) {
    put(pen, 8, 0);
    return pen->bytes.size - 8;
}

static size_t begin_list(root_pen *pen, size_t count) {
    size_t frame = begin_frame(pen);
    put(pen, 4, count);
    return frame;
}

static void fill_in(root_pen *pen, size_t place, uint64_t value) {
    if (!pen->failed) memcpy((uint8_t *)pen->bytes.data + place, &(uint64_t){GUINT64_TO_LE(value)}, 8);
}

static void end_record(root_pen *pen, size_t frame) { fill_in(pen, frame, pen->bytes.size - frame); }

static void end_list(root_pen *pen, size_t frame) { fill_in(pen, frame, frame - pen->bytes.size); }

static void put_empty_lists(root_pen *pen, size_t count) {
    while (count--) end_list(pen, begin_list(pen, 0));
}

static void put_locator(root_pen *pen, root_place place) {
    put(pen, 4, place.size);
    put(pen, 8, place.position);
}

/* The file's object began with begin_frame. */
static envelope store_envelope(root_writer *file, int type) {
    root_pen *pen = &file->object;
    envelope e = {.plain_size = pen->bytes.size + sizeof e.checksum};
    fill_in(pen, 0, e.plain_size << 16 | type);
    put(pen, 8, e.checksum = XXH3_64bits(pen->bytes.data, pen->bytes.size));
    e.place = root_put_blob(file, true);
    return e;
}

/* How many fields lie around that of the values. */
static int wrappers_of(const root_kept *column) { return column->field.depth + column->field.nullable; }

static char *type_name_at(const root_kept *column, int level) {
    GString *name = g_string_new(type_names[column->field.type]);
    for (int i = wrappers_of(column); i-- > level;) {
        g_string_prepend(name, i == column->field.depth ? "std::optional<" : "ROOT::VecOps::RVec<");
        g_string_append_c(name, '>');
    }
    return g_string_free(name, false);
}

static void put_fields(root_pen *pen, const GPtrArray *order) {
    size_t count = 0, id = 0;
    for (guint i = 0; i < order->len; i++) count += wrappers_of(order->pdata[i]) + 1;
    size_t list = begin_list(pen, count);
    for (guint i = 0; i < order->len; i++) {
        const root_kept *column = order->pdata[i];
        for (int level = 0; level <= wrappers_of(column); level++, id++) {
            g_autofree char *type_name = type_name_at(column, level);
            size_t frame = begin_frame(pen);
            put(pen, 8, 0);                   /* the versions of the field and of its type */
            put(pen, 4, level ? id - 1 : id); /* the parent */
            put(pen, 2, level < wrappers_of(column) ? COLLECTION_FIELD : PLAIN_FIELD);
            put(pen, 2, 0); /* no flags */
            put_string(pen, level ? "_0" : column->field.name);
            put_string(pen, type_name);
            put(pen, 8, 0); /* no alias and no description */
            end_record(pen, frame);
        }
    }
    end_list(pen, list);
}

static size_t count_pages(const GPtrArray *order) {
    root_page_kind kinds[ROOT_MOST_PIECES];
    size_t count = 0;
    for (guint i = 0; i < order->len; i++) count += root_page_kinds(order->pdata[i], kinds);
    return count;
}

static void put_columns(root_pen *pen, const GPtrArray *order) {
    size_t list = begin_list(pen, count_pages(order)), top_field = 0;
    for (guint i = 0; i < order->len; i++) {
        root_page_kind kinds[ROOT_MOST_PIECES];
        size_t count = root_page_kinds(order->pdata[i], kinds), wrappers = wrappers_of(order->pdata[i]);
        for (size_t k = 0; k < count; k++) {
            size_t frame = begin_frame(pen);
            put(pen, 2, kinds[k].code);
            put(pen, 2, kinds[k].bits);
            put(pen, 4, top_field + MIN(k, wrappers));
            put(pen, 4, 0); /* no flags, and the first representation */
            end_record(pen, frame);
        }
        top_field += wrappers + 1;
    }
    end_list(pen, list);
}

static envelope store_header(const root_table *table, const GPtrArray *order) {
    root_pen *pen = &table->file->object;
    begin_frame(pen);
    put(pen, 8, 0); /* no features */
    put_string(pen, table->name);
    put_string(pen, "");
    put_string(pen, "barn");
    put_fields(pen, order);
    put_columns(pen, order);
    put_empty_lists(pen, 2); /* of aliases, and of more about types */
    return store_envelope(table->file, HEADER);
}

/* `before` has the elements of each column in earlier clusters, and gets these added. */
static void put_cluster_pages(const root_table *table, const GPtrArray *order, size_t cluster, size_t page_count,
                              uint64_t *before) {
    root_pen *pen = &table->file->object;
    size_t list = begin_list(pen, page_count);
    for (guint i = 0; i < order->len; i++) {
        const GArray *stored = ((const root_kept *)order->pdata[i])->stored;
        size_t each = stored->len / root_cluster_count(table);
        for (size_t k = 0; k < each; k++) {
            root_stored page = g_array_index(stored, root_stored, cluster * each + k);
            size_t pages = begin_list(pen, page.count > 0);
            if (page.count) {
                put(pen, 4, -page.count); /* negative, as it has a checksum */
                put_locator(pen, page.place);
            }
            put(pen, 8, *before);
            put(pen, 4, table->file->compression);
            end_list(pen, pages);
            *before++ += page.count;
        }
    }
    end_list(pen, list);
}

static envelope store_page_list(const root_table *table, const GPtrArray *order, const envelope *header) {
    root_pen *pen = &table->file->object;
    size_t clusters = root_cluster_count(table), page_count = count_pages(order);
    begin_frame(pen);
    put(pen, 8, header->checksum);
    size_t list = begin_list(pen, clusters);
    for (size_t i = 0; i < clusters; i++) {
        size_t frame = begin_frame(pen);
        put(pen, 8, root_cluster_start(table, i));
        put(pen, 8, root_cluster_start(table, i + 1) - root_cluster_start(table, i));
        end_record(pen, frame);
    }
    end_list(pen, list);
    g_autofree uint64_t *before = g_new0(uint64_t, page_count + 1);
    list = begin_list(pen, clusters);
    for (size_t i = 0; i < clusters; i++) put_cluster_pages(table, order, i, page_count, before);
    end_list(pen, list);
    return store_envelope(table->file, PAGE_LIST);
}

/* All clusters are one group. */
static envelope store_footer(const root_table *table, const envelope *header, const envelope *page_list) {
    root_pen *pen = &table->file->object;
    size_t clusters = root_cluster_count(table);
    begin_frame(pen);
    put(pen, 8, 0); /* no features */
    put(pen, 8, header->checksum);
    size_t added_later = begin_frame(pen);
    put_empty_lists(pen, 4);
    end_record(pen, added_later);
    size_t list = begin_list(pen, clusters > 0);
    if (clusters) {
        size_t frame = begin_frame(pen);
        put(pen, 8, 0);
        put(pen, 8, root_cluster_start(table, clusters));
        put(pen, 4, clusters);
        put(pen, 8, page_list->plain_size);
        put_locator(pen, page_list->place);
        end_record(pen, frame);
    }
    end_list(pen, list);
    return store_envelope(table->file, FOOTER);
}

static void put_link(root_pen *pen, const envelope *e) {
    root_put(pen, 8, e->place.position);
    root_put(pen, 8, e->place.size);
    root_put(pen, 8, e->plain_size);
}

static void describe(root_table *table) {
    g_autoptr(GPtrArray) order = root_table_in_order(table);
    envelope header = store_header(table, order), page_list = {0};
    if (root_cluster_count(table)) page_list = store_page_list(table, order, &header);
    envelope footer = store_footer(table, &header, &page_list);

    root_pen *pen = &table->file->object;
    size_t frame = root_begin_frame(pen, 2), start = pen->bytes.size;
    root_put(pen, 8, (uint64_t)1 << 48); /* version 1.0.0.0 of the format */
    put_link(pen, &header);
    put_link(pen, &footer);
    root_put(pen, 8, 1 << 30); /* the largest record */
    root_end_count(pen, frame);
    if (!pen->failed) root_put(pen, 8, XXH3_64bits((uint8_t *)pen->bytes.data + start, pen->bytes.size - start));
    root_put_record(table->file, table->file->top, &(root_record){"ROOT::RNTuple", table->name, "", .listed = true});
}

const root_table_kind root_rntuple_kind = {
    .start = root_pages_start_column, .store = root_pages_store_column, .describe = describe};
