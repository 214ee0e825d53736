/* memory_cache.c - for each input, its description and a table of packed columns by partition.
 * A partition is touched by one thread at a time, so only the table needs a lock. */
#include "source/memory_cache.h"
#include "source/columns.h"
#include "source/ledger.h"
#include "source/source.h"
#include "source/wrap.h"
#include <pthread.h>

typedef struct {
    barn_partition partition;
    barn_buffer entries; /* empty where they count on from partition.first_row */
    GHashTable *columns; /* number -> packed column */
} held_partition;

typedef struct {
    bool described;
    bool owned_whole; /* it was left out as bad, and is tried again on this rank */
    barn_source_info info;
    int64_t partitions; /* -1 until the end of a stream has been seen */
    GPtrArray *held;    /* of held_partition, or NULL, by index */
} held_input;

struct barn_cache {
    barn_cache_opener *open;
    void *context;
    bool spread;
    atomic_bool claimed;
    pthread_mutex_t lock;
    barn_arena arena;
    size_t count;
    held_input *inputs;
};

typedef struct {
    barn_source base;
    barn_cache *cache;
    size_t index;
    held_input *input;
    pthread_mutex_t lock;
    barn_source *file; /* opened at the first miss */
} cached_source;

typedef struct {
    barn_reader base;
    barn_inner file; /* opened at the first miss */
    held_partition *at;
    barn_column columns[]; /* of the whole partition, by slot */
} cached_reader;

static void free_partition(void *pointer) {
    held_partition *held = pointer;
    if (!held) return;
    barn_buffer_clear(&held->entries);
    g_hash_table_unref(held->columns);
    g_free(held);
}

barn_cache *barn_cache_new(size_t inputs, barn_cache_opener *open, void *context) {
    barn_cache *cache = g_new(barn_cache, 1);
    *cache = (barn_cache){.open = open, .context = context, .count = inputs, .inputs = g_new0(held_input, inputs)};
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void barn_cache_forget(barn_cache *cache, size_t input, bool owned) {
    held_input *held = &cache->inputs[input];
    g_clear_pointer(&held->held, g_ptr_array_unref);
    *held = (held_input){.owned_whole = owned};
}

void barn_cache_free(barn_cache *cache) {
    if (!cache) return;
    for (size_t i = 0; i < cache->count; i++) g_clear_pointer(&cache->inputs[i].held, g_ptr_array_unref);
    pthread_mutex_destroy(&cache->lock);
    barn_arena_clear(&cache->arena);
    g_free(cache->inputs);
    g_free(cache);
}

static held_partition *find_partition(barn_cache *cache, const held_input *input, uint64_t index) {
    pthread_mutex_lock(&cache->lock);
    held_partition *held = input->held && index < input->held->len ? input->held->pdata[index] : NULL;
    pthread_mutex_unlock(&cache->lock);
    return held;
}

bool barn_cache_claim(barn_cache *cache) { return !atomic_exchange(&cache->claimed, true); }

void barn_cache_release(barn_cache *cache) { cache->claimed = false; }

void barn_cache_set_spread(barn_cache *cache, bool spread) { cache->spread = spread; }

bool barn_cache_is_spread(const barn_cache *cache) { return cache->spread; }

bool barn_cache_owns(barn_cache *cache, size_t input, uint64_t partition) {
    const held_input *held = &cache->inputs[input];
    return held->owned_whole ||
           (partition == BARN_ANY_PARTITION ? held->described : !!find_partition(cache, held, partition));
}

static bool has_columns(const held_partition *held, const size_t *columns, size_t count) {
    for (size_t i = 0; held && i < count; i++)
        if (!g_hash_table_contains(held->columns, GSIZE_TO_POINTER(columns[i]))) return false;
    return held != NULL;
}

static bool is_unchanged(const barn_source_info *was, const barn_source_info *is) {
    bool same = was->events == is->events && was->partitions == is->partitions &&
                g_strcmp0(was->identity, is->identity) == 0 && g_strcmp0(was->stamp, is->stamp) == 0 &&
                was->schema.count == is->schema.count;
    for (size_t i = 0; same && i < was->schema.count; i++) {
        const barn_field *a = &was->schema.fields[i], *b = &is->schema.fields[i];
        same = a->type == b->type && a->depth == b->depth && strcmp(a->name, b->name) == 0;
    }
    return same;
}

static bool open_file(cached_reader *reader, barn_error *err) {
    barn_reader *base = &reader->base;
    cached_source *source = (cached_source *)base->source;
    pthread_mutex_lock(&source->lock);
    if (!source->file) source->file = source->cache->open(source->cache->context, source->index, true, err);
    barn_source *file = source->file;
    pthread_mutex_unlock(&source->lock);
    if (!file) return false;
    if (!is_unchanged(&source->base.info, &file->info))
        return barn_fail(err, BARN_ERROR_FAILED, "the file has changed since it was cached");
    return barn_inner_open(&reader->file, file, base->columns, base->column_count, &base->cost, err);
}

static bool load_entries(held_partition *held, barn_reader *file, barn_error *err) {
    barn_rows all = {.count = held->partition.rows};
    return !file->ops->entries || (barn_buffer_resize(&held->entries, all.count, sizeof(int64_t), err) &&
                                   barn_reader_entries(file, &all, held->entries.data, err));
}

static bool load_column(held_partition *held, barn_inner *file, size_t slot, barn_error *err) {
    barn_column column;
    if (!barn_inner_read(file, slot, &(barn_rows){.count = held->partition.rows}, &column, err)) return false;
    size_t size = barn_column_packed_size(&column, column.type);
    void *packed = g_try_malloc(size);
    if (!packed) return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for the cache");
    g_hash_table_insert(held->columns, GSIZE_TO_POINTER(file->reader->columns[slot]), packed);
    return barn_column_pack(&column, column.type, packed, err);
}

static held_partition *add_partition(cached_source *source, uint64_t index, barn_reader *file, barn_error *err) {
    held_partition *held = g_new(held_partition, 1);
    *held = (held_partition){file->partition, {0}, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (!load_entries(held, file, err)) {
        free_partition(held);
        return NULL;
    }
    GPtrArray *table = source->input->held;
    pthread_mutex_lock(&source->cache->lock);
    if (index >= table->len) g_ptr_array_set_size(table, (gint)index + 1);
    table->pdata[index] = held;
    pthread_mutex_unlock(&source->cache->lock);
    return held;
}

/* Leaves reader->at NULL past the end of a stream. */
static bool load(cached_reader *reader, uint64_t index, barn_error *err) {
    cached_source *source = (cached_source *)reader->base.source;
    if (!reader->file.reader && !open_file(reader, err)) return false;
    if (!barn_inner_seek(&reader->file, index, err)) return false;
    if (!reader->file.reader->partition.exists) {
        pthread_mutex_lock(&source->cache->lock);
        source->input->partitions = (int64_t)index;
        pthread_mutex_unlock(&source->cache->lock);
        return true;
    }
    if (!reader->at && !(reader->at = add_partition(source, index, reader->file.reader, err))) return false;
    for (size_t slot = 0; slot < reader->base.column_count; slot++)
        if (!has_columns(reader->at, &reader->base.columns[slot], 1) &&
            !load_column(reader->at, &reader->file, slot, err))
            return false;
    return true;
}

/* A stream can skip nothing, so it is read from its start unless all of it is here. */
static bool must_stream(cached_source *source, const barn_reader *reader) {
    pthread_mutex_lock(&source->lock);
    bool needed = source->file != NULL;
    pthread_mutex_unlock(&source->lock);
    if (needed || source->input->partitions < 0) return true;
    for (int64_t i = 0; !needed && i < source->input->partitions; i++)
        needed = !has_columns(find_partition(source->cache, source->input, i), reader->columns, reader->column_count);
    return needed;
}

static bool seek_cached(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    cached_reader *reader = (cached_reader *)base;
    cached_source *source = (cached_source *)base->source;
    bool first_seek = !reader->at;
    reader->at = find_partition(source->cache, source->input, index);
    bool missing = source->base.info.partitions >= 0 ? !has_columns(reader->at, base->columns, base->column_count)
                                                     : reader->file.reader || (first_seek && must_stream(source, base));
    if (missing && !load(reader, index, err)) return false;
    if (!reader->at) return true;
    *partition = reader->at->partition;
    for (size_t slot = 0; slot < base->column_count; slot++)
        barn_column_unpack(g_hash_table_lookup(reader->at->columns, GSIZE_TO_POINTER(base->columns[slot])),
                           &reader->columns[slot]);
    return true;
}

static bool read_cached(barn_reader *base, size_t slot, const barn_rows *rows, barn_column *out,
                        G_GNUC_UNUSED barn_error *err) {
    *out = barn_column_window(&((cached_reader *)base)->columns[slot], rows->first, rows->count);
    return true;
}

static bool read_entries(barn_reader *base, const barn_rows *rows, int64_t *entries, G_GNUC_UNUSED barn_error *err) {
    const held_partition *held = ((cached_reader *)base)->at;
    const int64_t *listed = held->entries.data;
    for (size_t i = 0; i < rows->count; i++)
        entries[i] = listed ? listed[rows->first + i] : held->partition.first_row + (int64_t)(rows->first + i);
    return true;
}

static void free_reader(barn_reader *base) {
    barn_inner_close(&((cached_reader *)base)->file);
    g_free(base);
}

static barn_reader *new_reader(G_GNUC_UNUSED barn_source *source, G_GNUC_UNUSED const size_t *columns, size_t count,
                               G_GNUC_UNUSED barn_error *err) {
    static const barn_reader_ops ops = {seek_cached, read_cached, read_entries, free_reader};
    cached_reader *reader = g_malloc0(sizeof *reader + count * sizeof(barn_column));
    reader->base.ops = &ops;
    return &reader->base;
}

static void close_cached(barn_source *base) {
    cached_source *source = (cached_source *)base;
    barn_source_close(source->file);
    pthread_mutex_destroy(&source->lock);
    g_free(source);
}

static void describe(barn_cache *cache, held_input *input, const barn_source_info *info) {
    barn_arena *arena = &cache->arena;
    pthread_mutex_lock(&cache->lock);
    input->info = (barn_source_info){
        .url = barn_arena_text_or_null(arena, info->url),
        .table = barn_arena_text_or_null(arena, info->table),
        .schema = {info->schema.count, barn_fields_copy(arena, info->schema)},
        .events = info->events,
        .partitions = info->partitions,
        .identity = barn_arena_text_or_null(arena, info->identity),
        .stamp = barn_arena_text_or_null(arena, info->stamp),
        .has_weight = info->has_weight,
        .weight = info->weight,
        .origin = info->origin ? &barn_ledger_copy(barn_ledger_of(info), arena)->origin : NULL,
    };
    input->partitions = info->partitions;
    input->held = g_ptr_array_new_with_free_func(free_partition);
    input->described = true;
    pthread_mutex_unlock(&cache->lock);
}

barn_source *barn_cache_open(barn_cache *cache, size_t input, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_cached};
    if (input >= cache->count) return cache->open(cache->context, input, true, err);
    held_input *held = &cache->inputs[input];
    g_autoptr(barn_source) file = NULL;
    if (!held->described) {
        if (!(file = cache->open(cache->context, input, false, err))) return NULL;
        describe(cache, held, &file->info);
        if (file->info.partitions < 0) g_clear_pointer(&file, barn_source_close); /* to be opened for reading */
    }
    cached_source *source = g_new(cached_source, 1);
    *source = (cached_source){.base = {.ops = &ops, .info = held->info, .refs = 1},
                              .cache = cache,
                              .index = input,
                              .input = held,
                              .file = g_steal_pointer(&file)};
    pthread_mutex_init(&source->lock, NULL);
    return &source->base;
}
