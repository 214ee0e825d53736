/* disk_columns.c - see disk_columns.h. An entry is one column of one partition, packed as in columns.c.
 *
 * A file is costly if it is remote, or once it has needed LZMA or zlib. The first column that is read tells, and
 * readers of other files then pass their requests on. Until they do, they hand out only copies of their own, so that no
 * read spoils what an earlier one gave. */
#include "source/disk_columns.h"
#include "base/build.h"
#include "io/stream.h"
#include "source/columns.h"
#include "source/wrap.h"
#include <sys/stat.h>

enum { MOST_ROWS = 1 << 20, TELLING_BYTES = 4096 };

typedef enum { COST_UNKNOWN, COST_LOW, COST_HIGH } costliness;

typedef struct {
    barn_source base;
    barn_source *inner;
    barn_disk_cache *cache;
    barn_key key;
    bool remote;
    _Atomic costliness cost;
} disk_source;

typedef struct {
    barn_buffer packed;
    void *zeros;        /* the values, where only offsets are kept */
    barn_column column; /* of the whole partition */
    bool loaded, has_values;
    bool in_parts;     /* the partition cannot be read whole */
    size_t inner_slot; /* SIZE_MAX if the inner reader lacks it */
} disk_slot;

typedef struct {
    barn_reader base;
    disk_source *source;
    disk_slot *slots;
    barn_reader *bare;    /* has no column, so that seeking fetches nothing */
    barn_reader *inner;   /* NULL until a column is missing */
    barn_read_cost spent; /* by earlier inner readers, and on the cache */
    uint64_t index;
    bool sought, passes_on; /* the inner reader is on the partition, and serves it all */
} disk_reader;

/* A program can put a file's size and time back, but not the time of its inode. That clock moves in steps, of up to two
 * seconds where it keeps no fractions, and a second write within one step would not show. */
static bool add_inode(GString *parts, int fd) {
    enum { FINE_STEP_US = 20000, COARSE_STEP_US = 2 * G_USEC_PER_SEC };
    struct stat status;
    if (fstat(fd, &status) != 0) return false;
    gint64 changed = status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000;
    barn_key_add_number(parts, status.st_ino);
    barn_key_add_number(parts, (uint64_t)changed);
    return ABS(g_get_real_time() - changed) > (status.st_ctim.tv_nsec ? FINE_STEP_US : COARSE_STEP_US);
}

static bool key_of_file(const barn_source *source, barn_key *key) {
    const barn_source_info *info = &source->info;
    const barn_stream *stream = source->file ? source->file->stream : NULL;
    if (!stream || source->lender || !info->identity || info->identity != source->identity || !info->stamp)
        return false;
    g_autoptr(GString) parts = g_string_new(NULL);
    const char *texts[] = {barn_build(), info->identity, info->stamp, info->table};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) barn_key_add_text(parts, texts[i]);
    barn_key_add_number(parts, (uint64_t)info->partitions);
    if (barn_stream_is_remote(stream))
        barn_key_add_text(parts, barn_stream_url(stream));
    else if (!barn_stream_path(stream) || !add_inode(parts, barn_stream_fd(stream)))
        return false;
    *key = barn_key_of(parts);
    return true;
}

bool barn_source_key(const barn_source *source, barn_key *key) {
    if (!source->ops->add_key || barn_source_is_its_file(source)) return key_of_file(source, key);
    g_autoptr(GString) parts = g_string_new(NULL);
    if (!source->info.identity || !source->ops->add_key(source, parts)) return false;
    *key = barn_key_of(parts);
    return true;
}

bool barn_source_add_key(const barn_source *source, GString *parts) {
    barn_key key;
    if (!barn_source_key(source, &key)) return false;
    barn_key_add_key(parts, key);
    return true;
}

static barn_key entry_key(const disk_reader *r, size_t slot, bool has_values) {
    g_autoptr(GString) parts = g_string_new(NULL);
    barn_key_add_key(parts, r->source->key);
    uint64_t place[] = {r->index, (uint64_t)r->base.partition.first_row, r->base.partition.rows, r->base.columns[slot],
                        has_values};
    barn_key_add_bytes(parts, place, sizeof place);
    return barn_key_of(parts);
}

static void count_cost(disk_reader *r) {
    r->base.cost = r->spent;
    barn_read_cost_add(&r->base.cost, barn_reader_cost(r->bare));
    if (r->inner) barn_read_cost_add(&r->base.cost, barn_reader_cost(r->inner));
    if (r->base.cost.slow_bytes || r->base.cost.cached_bytes) r->source->cost = COST_HIGH;
}

static bool is_at_hand(const disk_reader *r, size_t slot) {
    barn_disk_cache *cache = r->source->cache;
    return r->slots[slot].loaded || barn_disk_cache_has(cache, BARN_ENTRY_COLUMN, entry_key(r, slot, true)) ||
           barn_disk_cache_has(cache, BARN_ENTRY_COLUMN, entry_key(r, slot, false));
}

/* A reader of a remote file fetches all its columns, so it gets only those that are missing. */
static bool renew_inner(disk_reader *r, size_t needed, barn_error *err) {
    if (r->inner) barn_read_cost_add(&r->spent, barn_reader_cost(r->inner));
    barn_reader_free(r->inner);
    g_autofree size_t *columns = g_new(size_t, r->base.column_count + 1);
    size_t count = 0;
    for (size_t i = 0; i < r->base.column_count; i++) {
        bool spared = r->source->remote && i != needed && r->slots[i].inner_slot == SIZE_MAX && is_at_hand(r, i);
        r->slots[i].inner_slot = spared ? SIZE_MAX : count;
        if (!spared) columns[count++] = r->base.columns[i];
    }
    r->sought = false;
    return (r->inner = barn_reader_new(r->source->inner, columns, count, err));
}

static bool read_inner(disk_reader *r, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    if ((!r->inner || r->slots[slot].inner_slot == SIZE_MAX) && !renew_inner(r, slot, err)) return false;
    if (!r->sought && !(r->sought = barn_reader_seek(r->inner, r->index, &(barn_partition){0}, err))) return false;
    return barn_reader_read(r->inner, r->slots[slot].inner_slot, rows, out, err);
}

static const barn_field *field_of(const disk_reader *r, size_t slot) {
    return &r->source->base.info.schema.fields[r->base.columns[slot]];
}

/* Offsets without values are packed as a column of numbers. */
static bool pack(disk_slot *slot, const barn_column *column, barn_error *err) {
    barn_column offsets = {.type = BARN_U32, .rows = column->rows + 1, .values = column->offsets[0]};
    if (!slot->has_values) column = &offsets;
    return barn_buffer_resize(&slot->packed, barn_column_packed_size(column, column->type), 1, err) &&
           barn_column_pack(column, column->type, slot->packed.data, err);
}

static bool unpack(disk_slot *slot, const barn_field *field, barn_error *err) {
    barn_column_unpack(slot->packed.data, &slot->column);
    if (slot->has_values) return true;
    const uint32_t *offsets = slot->column.values;
    size_t rows = slot->column.rows - 1;
    g_free(slot->zeros);
    slot->zeros = g_try_malloc0_n((size_t)offsets[rows] + BARN_BUFFER_SLACK, barn_type_size(field->type));
    slot->column = (barn_column){field->type, 1, rows, {offsets}, .values = slot->zeros};
    return slot->zeros || barn_fail(err, BARN_ERROR_LIMIT, "out of memory");
}

static bool load(disk_reader *r, size_t index, bool has_values) {
    disk_slot *slot = &r->slots[index];
    uint64_t start = barn_now_ns();
    slot->has_values = has_values;
    slot->loaded =
        barn_disk_cache_get(r->source->cache, BARN_ENTRY_COLUMN, entry_key(r, index, has_values), &slot->packed) &&
        unpack(slot, field_of(r, index), NULL);
    if (slot->loaded) r->spent.cached_bytes += slot->packed.size;
    r->spent.read_ns += barn_now_ns() - start;
    return slot->loaded;
}

/* The damage that fails this may lie in rows that nobody wants. */
static bool fill(disk_reader *r, size_t index, bool has_values) {
    disk_slot *slot = &r->slots[index];
    barn_rows all = {.count = r->base.partition.rows, .offsets_only = !has_values};
    barn_column column;
    barn_error ignored;
    slot->has_values = has_values;
    slot->loaded = all.count <= MOST_ROWS && read_inner(r, index, &all, &column, &ignored) &&
                   pack(slot, &column, NULL) && unpack(slot, field_of(r, index), NULL);
    if (!slot->loaded) return false;
    count_cost(r);
    if (r->base.cost.decompressed_bytes || slot->packed.size > TELLING_BYTES)
        atomic_compare_exchange_strong(&r->source->cost, &(costliness){COST_UNKNOWN}, COST_LOW);
    r->passes_on = r->source->cost == COST_LOW;
    uint64_t start = barn_now_ns();
    if (r->source->cost == COST_HIGH)
        barn_disk_cache_put(r->source->cache, BARN_ENTRY_COLUMN, entry_key(r, index, has_values), slot->packed.data,
                            slot->packed.size);
    r->spent.read_ns += barn_now_ns() - start;
    return true;
}

static bool find_rows(disk_reader *r, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    disk_slot *slot = &r->slots[index];
    const barn_field *field = field_of(r, index);
    bool values = !rows->offsets_only || field->depth != 1 || field->type == BARN_STRING;
    bool whole = slot->loaded && (slot->has_values || !values);
    if (!whole && r->passes_on) return read_inner(r, index, rows, out, err);
    if (!whole && !slot->in_parts)
        whole = load(r, index, values) || (!values && load(r, index, true)) || fill(r, index, values);
    if (whole) {
        *out = barn_column_window(&slot->column, rows->first, rows->count);
        return true;
    }
    slot->in_parts = true;
    slot->has_values = values;
    barn_rows part = *rows;
    part.offsets_only = !values;
    if (!read_inner(r, index, &part, out, err) || !pack(slot, out, err) || !unpack(slot, field, err)) return false;
    *out = slot->column;
    return true;
}

static bool reader_read(barn_reader *base, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    bool ok = find_rows((disk_reader *)base, slot, rows, out, err);
    count_cost((disk_reader *)base);
    return ok;
}

static bool reader_seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    disk_reader *r = (disk_reader *)base;
    for (size_t i = 0; i < base->column_count; i++) r->slots[i].loaded = r->slots[i].in_parts = false;
    r->index = index;
    r->sought = false;
    r->passes_on = r->source->cost == COST_LOW;
    bool ok = barn_reader_seek(r->bare, index, partition, err);
    count_cost(r);
    return ok;
}

static bool reader_entries(barn_reader *base, const barn_rows *rows, int64_t *entries, barn_error *err) {
    return barn_reader_entries(((disk_reader *)base)->bare, rows, entries, err);
}

static void reader_free(barn_reader *base) {
    disk_reader *r = (disk_reader *)base;
    for (size_t i = 0; i < base->column_count; i++) {
        barn_buffer_clear(&r->slots[i].packed);
        g_free(r->slots[i].zeros);
    }
    barn_reader_free(r->inner);
    barn_reader_free(r->bare);
    g_free(r->slots);
    g_free(r);
}

static barn_reader *new_reader(barn_source *base, const size_t *columns, size_t count, barn_error *err) {
    static const barn_reader_ops ops = {reader_seek, reader_read, reader_entries, reader_free};
    disk_source *source = (disk_source *)base;
    barn_reader *bare = barn_reader_new(source->inner, columns, 0, err);
    if (!bare) return NULL;
    disk_reader *r = g_new(disk_reader, 1);
    *r = (disk_reader){.base.ops = &ops, .source = source, .slots = g_new(disk_slot, count), .bare = bare};
    for (size_t i = 0; i < count; i++) r->slots[i] = (disk_slot){.inner_slot = SIZE_MAX};
    return &r->base;
}

static void source_close(barn_source *base) {
    barn_source_close(((disk_source *)base)->inner);
    barn_disk_cache_close(((disk_source *)base)->cache);
    g_free(base);
}

static bool add_key(const barn_source *base, GString *parts) {
    barn_key_add_key(parts, ((const disk_source *)base)->key);
    return true;
}

barn_source *barn_source_through_disk(barn_source *inner, barn_disk_cache *cache) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = source_close, .add_key = add_key};
    barn_key key;
    /* Text must be read to find its rows, so seeking would cost it all. */
    if (!cache || inner->info.partitions < 0 || inner->info.events < 0 || !key_of_file(inner, &key))
        return barn_source_ref(inner);
    bool remote = barn_stream_is_remote(inner->file->stream);
    disk_source *source = g_new(disk_source, 1);
    *source = (disk_source){.base = barn_source_around(inner, &ops),
                            .inner = barn_source_ref(inner),
                            .cache = barn_disk_cache_ref(cache),
                            .key = key,
                            .remote = remote,
                            .cost = remote ? COST_HIGH : COST_UNKNOWN};
    return &source->base;
}
