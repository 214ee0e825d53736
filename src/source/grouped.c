/* grouped.c - see grouped.h. A seek finds the partition's events from its keys and those next to it, so no pass over
 * the table comes first. Rows pass through without a copy, except in a batch whose last event runs on. */
#include "source/grouped.h"
#include "column/gather.h"
#include "column/masks.h"
#include "column/unknown.h"
#include "source/disk_columns.h"
#include "source/identity.h"
#include "source/row_keys.h"
#include "source/wrap.h"

#define ANY_TABLE "rows"

enum { STEP_ROWS = 1 << 12 };

typedef struct {
    barn_source base;
    barn_arena arena;
    barn_source *rows;
    barn_key_columns key; /* these are the first columns */
    size_t *theirs;       /* for each column, its number in `rows` */
} grouped_source;

typedef struct {
    barn_reader base;
    barn_inner keys, own, later; /* `later` reads the rest of an event that runs on */
    barn_buffer read_keys;
    barn_buffer bounds;  /* int64_t: the row at which each event starts, and the end, which may be past the partition */
    barn_buffer offsets; /* uint32_t: the bounds of the batch, counted from its first */
    barn_buffer firsts;  /* the same as int64_t */
    size_t slot_count;
    barn_gather copies[];
} grouped_reader;

static uint64_t rows_at(const barn_inner *inner) { return inner->reader->partition.rows; }

static const int64_t *read_keys(grouped_reader *r, uint64_t first, uint64_t count, barn_error *err) {
    r->read_keys.size = 0;
    size_t width = ((grouped_source *)r->base.source)->key.width;
    return barn_row_keys_read(r->keys.reader, width, first, count, &r->read_keys, err) ? r->read_keys.data : NULL;
}

/* The key of the last row before a partition, if there is one. */
static bool find_key_before(grouped_reader *r, uint64_t index, int64_t *last, bool *found, barn_error *err) {
    while (index-- > 0) {
        if (!barn_inner_seek(&r->keys, index, err)) return false;
        if (rows_at(&r->keys) == 0) continue;
        const int64_t *key = read_keys(r, rows_at(&r->keys) - 1, 1, err);
        if (key) memcpy(last, key, r->read_keys.size);
        return *found = key != NULL;
    }
    return true;
}

/* Notes the rows of the partition at which the key changes, and leaves the last key. */
static bool find_starts(grouped_reader *r, size_t width, int64_t *last, bool has_last, barn_error *err) {
    for (uint64_t first = 0, count; (count = MIN(STEP_ROWS, rows_at(&r->keys) - first)); first += count) {
        const int64_t *keys = read_keys(r, first, count, err);
        int64_t starts[STEP_ROWS];
        size_t found = 0;
        if (!keys) return false;
        for (size_t i = 0; i < count; i++, has_last = true) {
            starts[found] = (int64_t)(first + i);
            found += !has_last || !barn_row_keys_equal(keys + i * width, i ? keys + (i - 1) * width : last, width);
        }
        memcpy(last, keys + (count - 1) * width, width * sizeof *last);
        if (!barn_buffer_append(&r->bounds, starts, found * sizeof *starts, err)) return false;
    }
    return true;
}

/* Moves `end` past the rows with that key at the start of the later partitions. */
static bool find_end(grouped_reader *r, uint64_t index, size_t width, const int64_t *key, int64_t *end,
                     barn_error *err) {
    enum { FEW_ROWS = 64 };
    while (++index < (uint64_t)r->base.source->info.partitions) {
        if (!barn_inner_seek(&r->keys, index, err)) return false;
        for (uint64_t first = 0, count; (count = MIN(FEW_ROWS, rows_at(&r->keys) - first)); first += count) {
            const int64_t *keys = read_keys(r, first, count, err);
            if (!keys) return false;
            for (size_t i = 0; i < count; i++, ++*end)
                if (!barn_row_keys_equal(keys + i * width, key, width)) return true;
        }
    }
    return true;
}

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    grouped_reader *r = (grouped_reader *)base;
    size_t width = ((grouped_source *)base->source)->key.width;
    int64_t last[BARN_MAX_KEY_WIDTH] = {0};
    bool has_last = false;
    r->bounds.size = 0;
    if (!find_key_before(r, index, last, &has_last, err) || !barn_inner_seek(&r->keys, index, err) ||
        !find_starts(r, width, last, has_last, err))
        return false;
    *partition = (barn_partition){.exists = true, .rows = r->bounds.size / sizeof(int64_t), .first_row = -1};
    int64_t end = (int64_t)rows_at(&r->keys);
    return (partition->rows == 0 || find_end(r, index, width, last, &end, err)) &&
           barn_buffer_append(&r->bounds, &end, sizeof end, err) && barn_inner_seek(&r->own, index, err);
}

/* Fills `offsets` and `firsts`, and gives the batch's rows within the partition and the number that lie beyond. */
static bool lay_out(grouped_reader *r, const barn_rows *events, barn_rows *run, uint64_t *beyond, barn_error *err) {
    const int64_t *bounds = (const int64_t *)r->bounds.data + events->first;
    uint64_t count = (uint64_t)(bounds[events->count] - bounds[0]);
    if (count > UINT32_MAX) return barn_fail(err, BARN_ERROR_LIMIT, "a batch of events has over 2^32 rows");
    if (!barn_buffer_resize(&r->offsets, events->count + 1, sizeof(uint32_t), err) ||
        !barn_buffer_resize(&r->firsts, events->count + 1, sizeof(int64_t), err))
        return false;
    uint32_t *offsets = r->offsets.data;
    int64_t *firsts = r->firsts.data;
    for (size_t i = 0; i <= events->count; i++) firsts[i] = offsets[i] = (uint32_t)(bounds[i] - bounds[0]);
    *run = (barn_rows){.first = (uint64_t)bounds[0], .count = MIN(count, rows_at(&r->own) - (uint64_t)bounds[0])};
    *beyond = count - run->count;
    return true;
}

static bool add_later_rows(grouped_reader *r, size_t slot, uint64_t count, barn_error *err) {
    for (uint64_t index = r->own.partition + 1; count > 0; index++) {
        if (!barn_inner_seek(&r->later, index, err)) return false;
        if (!r->later.reader->partition.exists)
            return barn_fail(err, BARN_ERROR_FORMAT, "the file changed while it was read");
        barn_rows run = {.count = MIN(count, rows_at(&r->later))};
        barn_column column;
        if (!barn_inner_read(&r->later, slot, &run, &column, err) ||
            !barn_gather_rows(&r->copies[slot], &column, NULL, run.count, err))
            return false;
        count -= run.count;
    }
    return true;
}

static bool read_slot(barn_reader *base, size_t slot, const barn_rows *events, barn_column *out, barn_error *err) {
    grouped_reader *r = (grouped_reader *)base;
    barn_gather *copy = &r->copies[slot];
    bool is_key = base->columns[slot] < ((grouped_source *)base->source)->key.width;
    barn_rows run = {0};
    uint64_t beyond = 0;
    if (!lay_out(r, events, &run, &beyond, err) || !barn_inner_read(&r->own, slot, &run, out, err)) return false;
    if (is_key || beyond) {
        if (!barn_gather_start(copy, out->type, out->depth, err) ||
            !barn_gather_rows(copy, out, is_key ? r->firsts.data : NULL, is_key ? events->count : run.count, err) ||
            (!is_key && !add_later_rows(r, slot, beyond, err)))
            return false;
        *out = copy->column;
    }
    if (is_key) return true;
    for (int level = out->depth++; level > 0; level--) out->offsets[level] = out->offsets[level - 1];
    out->offsets[0] = r->offsets.data;
    out->rows = events->count;
    return true;
}

/* An event's entry is that of its first row. */
static bool read_entries(barn_reader *base, const barn_rows *events, int64_t *entries, barn_error *err) {
    grouped_reader *r = (grouped_reader *)base;
    const int64_t *bounds = (const int64_t *)r->bounds.data + events->first;
    for (size_t i = 0; i < events->count; i++)
        if (!barn_reader_entries(r->own.reader, &(barn_rows){.first = bounds[i], .count = 1}, &entries[i], err))
            return false;
    return true;
}

static void free_reader(barn_reader *base) {
    grouped_reader *r = (grouped_reader *)base;
    barn_inner_close(&r->keys);
    barn_inner_close(&r->own);
    barn_inner_close(&r->later);
    barn_buffer_clear(&r->read_keys);
    barn_buffer_clear(&r->bounds);
    barn_buffer_clear(&r->offsets);
    barn_buffer_clear(&r->firsts);
    for (size_t i = 0; i < r->slot_count; i++) barn_gather_clear(&r->copies[i]);
    g_free(r);
}

static barn_reader *new_reader(barn_source *base, const size_t *columns, size_t count, barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_slot, .entries = read_entries, .free = free_reader};
    const grouped_source *source = (grouped_source *)base;
    grouped_reader *r = g_malloc0(sizeof *r + count * sizeof(barn_gather));
    r->base.ops = &ops;
    r->slot_count = count;
    g_autofree size_t *theirs = g_new(size_t, count + 1);
    for (size_t slot = 0; slot < count; slot++) theirs[slot] = source->theirs[columns[slot]];
    if (barn_inner_open(&r->keys, source->rows, source->key.columns, source->key.width, &r->base.cost, err) &&
        barn_inner_open(&r->own, source->rows, theirs, count, &r->base.cost, err) &&
        barn_inner_open(&r->later, source->rows, theirs, count, &r->base.cost, err))
        return &r->base;
    free_reader(&r->base);
    return NULL;
}

/* The last part of the table's path, if an analysis can spell it. */
static const char *collection_name(const barn_source *rows) {
    const char *table = rows->file && rows->info.table ? rows->info.table : "", *slash = strrchr(table, '/');
    if (slash) table = slash + 1;
    const char *end = table;
    while (g_ascii_isalnum(*end) || *end == '_') end++;
    return *table && !*end && !g_ascii_isdigit(*table) ? table : ANY_TABLE;
}

static barn_field as_member(barn_field field, const char *collection, barn_arena *arena) {
    if (barn_is_mask(&field) || g_str_equal(field.name, BARN_UNKNOWN_COLUMNS)) return field;
    field.name = barn_arena_printf(arena, "%s.%s", collection, field.name);
    if (field.depth == BARN_MAX_DEPTH)
        field.unreadable = "its lists nest too deeply";
    else
        field.depth++;
    field.lengths = 1;
    return field;
}

static void make_schema(grouped_source *source) {
    barn_schema flat = source->rows->info.schema;
    size_t width = source->key.width, count = 0;
    barn_field *fields = barn_arena_new(&source->arena, barn_field, width + 2 * flat.count);
    source->theirs = barn_arena_new(&source->arena, size_t, width + 2 * flat.count);
    for (; count < width; count++) {
        source->theirs[count] = source->key.columns[count];
        const barn_field *key = &flat.fields[source->theirs[count]];
        fields[count] = (barn_field){.name = key->name, .type = key->type, .stored_type = key->stored_type};
    }
    const char *name = collection_name(source->rows);
    for (size_t i = 0; i < flat.count; i++, count++) {
        source->theirs[count] = i;
        fields[count] = as_member(flat.fields[i], name, &source->arena);
        if (fields[count].original) fields[count].original += width;
    }
    for (size_t i = 0; i < flat.count && !g_str_equal(name, ANY_TABLE); i++) {
        if (flat.fields[i].unreadable) continue;
        source->theirs[count] = i;
        barn_field *alias = &fields[count++];
        *alias = as_member(flat.fields[i], ANY_TABLE, &source->arena);
        alias->original = alias->alias ? fields[width + i].original : width + i + 1;
        alias->alias = true;
    }
    source->base.info.schema = (barn_schema){count, fields};
}

static bool check_table(const barn_source *rows, barn_error *err) {
    if (rows->info.partitions < 0)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "%s: it can be read only once, from its start; for --event-key, save it to a plain file first",
                         rows->info.url);
    for (size_t i = 0; i < rows->info.schema.count; i++)
        if (barn_is_mask(&rows->info.schema.fields[i]) && !rows->info.schema.fields[i].unreadable)
            return barn_fail(err, BARN_ERROR_USAGE,
                             "%s: only some of its rows are events, so --event-key cannot group them; use it on the "
                             "table that they came from",
                             rows->info.url);
    return true;
}

static void close_source(barn_source *base) {
    grouped_source *source = (grouped_source *)base;
    barn_source_close(source->rows);
    barn_arena_clear(&source->arena);
    g_free(source);
}

static bool add_key(const barn_source *base, GString *parts) {
    barn_key_add_text(parts, base->info.identity);
    return barn_source_add_key(((const grouped_source *)base)->rows, parts);
}

barn_source *barn_source_group(barn_source *rows, const char *key, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_source, .add_key = add_key};
    barn_key_columns columns;
    if (!check_table(rows, err) || !barn_key_columns_find(rows, key, &columns, err)) return NULL;
    grouped_source *source = g_new(grouped_source, 1);
    *source = (grouped_source){.base = barn_source_around(rows, &ops), .rows = barn_source_ref(rows), .key = columns};
    make_schema(source);
    if (rows->info.events != 0) source->base.info.events = -1;
    barn_identity_add_source(&source->base.info, &(barn_source_info){.identity = "grouped"}, key, &source->arena);
    return &source->base;
}
