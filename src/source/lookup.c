/* lookup.c - see lookup.h. The index is a hash table of row numbers. Keys go through it some at a time, so that the
 * processor waits for several places in memory at once. */
#include "source/lookup.h"
#include "column/gather.h"
#include "source/columns.h"
#include "source/disk_columns.h"
#include "source/identity.h"
#include "source/wrap.h"
#include <pthread.h>
#include <sys/mman.h>

enum { STEP_ROWS = 1 << 13, TOGETHER = 256 };

/* What is made once, by the first thread that needs it. */
typedef struct {
    pthread_mutex_t lock;
    bool done;
    barn_error *failure;
} once;

typedef struct {
    once once;
    barn_gather rows; /* a blank one comes first */
    bool has_gaps;    /* among the others */
} loaded_column;

struct barn_lookup {
    barn_arena arena;
    GPtrArray *sources;
    barn_source_info info;
    const char *key_names;
    barn_key_columns key;
    loaded_column *columns;

    once indexed;
    barn_buffer keys;
    barn_buffer slots; /* uint32_t: 0, or a row plus 1 in the bits of `row_mask` and some of its hash in the others */
    uint32_t row_mask;
};

static bool finish_once(once *o, bool ok, const barn_error *failure, barn_error *err) {
    if (!ok) o->failure = g_memdup2(failure, sizeof *failure);
    o->done = true;
    pthread_mutex_unlock(&o->lock);
    if (o->failure && err) *err = *o->failure;
    return !o->failure;
}

static bool load_keys(barn_lookup *lookup, barn_source *source, barn_error *err) {
    barn_key_columns key;
    if (!barn_key_columns_find(source, lookup->key_names, &key, err)) return false;
    g_autoptr(barn_reader) reader = barn_reader_new(source, key.columns, key.width, err);
    barn_partition partition;
    for (uint64_t index = 0; reader && barn_reader_seek(reader, index, &partition, err); index++) {
        if (!partition.exists) return true;
        if (!barn_row_keys_read(reader, key.width, 0, partition.rows, &lookup->keys, err)) break;
    }
    return false;
}

static size_t slot_count(const barn_lookup *lookup) { return lookup->slots.size / sizeof(uint32_t); }

static size_t home_of(const barn_lookup *lookup, uint64_t hash) {
    return (size_t)((unsigned __int128)hash * slot_count(lookup) >> 64);
}

static uint32_t tag_of(const barn_lookup *lookup, uint64_t hash) { return (uint32_t)hash & ~lookup->row_mask; }

static const int64_t *key_at(const barn_lookup *lookup, uint32_t slot) {
    return (const int64_t *)lookup->keys.data + (size_t)((slot & lookup->row_mask) - 1) * lookup->key.width;
}

/* From a place on, the first that is empty or has the tag. */
static inline size_t next_candidate(const barn_lookup *lookup, size_t place, uint32_t tag) {
    const uint32_t *slots = lookup->slots.data;
    for (;; place++) {
        if (place == slot_count(lookup)) place = 0;
        if (!slots[place] || (slots[place] & ~lookup->row_mask) == tag) return place;
    }
}

/* From a place on, the slot with the key's row, or else the empty one where that belongs. */
static inline uint32_t *find_slot(const barn_lookup *lookup, size_t place, uint32_t tag, const int64_t *key) {
    for (;; place++) {
        place = next_candidate(lookup, place, tag);
        uint32_t *slot = (uint32_t *)lookup->slots.data + place;
        if (!*slot || barn_row_keys_equal(key_at(lookup, *slot), key, lookup->key.width)) return slot;
    }
}

static void aim(const barn_lookup *lookup, const int64_t *keys, size_t count, size_t *places, uint32_t *tags) {
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = barn_row_key_hash(keys + i * lookup->key.width, lookup->key.width);
        places[i] = home_of(lookup, hash);
        tags[i] = tag_of(lookup, hash);
        __builtin_prefetch((uint32_t *)lookup->slots.data + places[i], 0, 2);
    }
}

static bool refuse_repeat(const barn_lookup *lookup, const int64_t *key, barn_error *err) {
    g_autofree char *text = barn_row_key_text(lookup->sources->pdata[0], &lookup->key, key);
    return barn_fail(err, BARN_ERROR_USAGE, "the key %s repeats in the friend '%s'; add columns to --friend-key", text,
                     lookup->info.url);
}

/* Memory that is read at random is several times faster in huge pages. Call it before the memory is touched. */
static void prefer_huge_pages(const barn_buffer *buffer) {
    enum { HUGE_PAGE = 2 << 20 };
    size_t skipped = -(uintptr_t)buffer->data % HUGE_PAGE;
    if (buffer->capacity >= skipped + HUGE_PAGE)
        madvise((char *)buffer->data + skipped, (buffer->capacity - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

/* Makes room for all rows and a blank one, so that they need not move. What files claim is a hint, which may fail. */
static void reserve(const barn_lookup *lookup, barn_buffer *buffer, size_t row_size) {
    uint64_t rows = 1;
    for (guint i = 0; i < lookup->sources->len; i++)
        rows += (uint64_t)MAX(((barn_source *)lookup->sources->pdata[i])->info.events, 0);
    if (rows < UINT32_MAX && barn_buffer_resize(buffer, rows, row_size, NULL)) prefer_huge_pages(buffer);
    buffer->size = 0;
}

static bool build_index(barn_lookup *lookup, barn_error *err) {
    reserve(lookup, &lookup->keys, lookup->key.width * sizeof(int64_t));
    for (guint i = 0; i < lookup->sources->len; i++)
        if (!load_keys(lookup, lookup->sources->pdata[i], err)) return false;
    size_t width = lookup->key.width, rows = lookup->keys.size / (width * sizeof(int64_t));
    if (rows >= UINT32_MAX) return barn_fail(err, BARN_ERROR_LIMIT, "a friend by key has at most 2^32 - 2 rows");
    while (lookup->row_mask < rows) lookup->row_mask = 2 * lookup->row_mask + 1;
    if (!barn_buffer_resize(&lookup->slots, 3 * rows + 1, sizeof(uint32_t), err)) return false;
    prefer_huge_pages(&lookup->slots);
    memset(lookup->slots.data, 0, lookup->slots.size);
    for (size_t first = 0, count; (count = MIN(TOGETHER, rows - first)); first += count) {
        const int64_t *keys = (const int64_t *)lookup->keys.data + first * width;
        size_t places[TOGETHER];
        uint32_t tags[TOGETHER];
        aim(lookup, keys, count, places, tags);
        for (size_t i = 0; i < count; i++) {
            uint32_t *slot = find_slot(lookup, places[i], tags[i], keys + i * width);
            if (*slot) return refuse_repeat(lookup, keys + i * width, err);
            *slot = tags[i] | (uint32_t)(first + i + 1);
        }
    }
    return true;
}

bool barn_lookup_find(barn_lookup *lookup, const int64_t *keys, size_t count, int64_t *rows, barn_error *err) {
    barn_error failure;
    pthread_mutex_lock(&lookup->indexed.lock);
    if (!finish_once(&lookup->indexed, lookup->indexed.done || build_index(lookup, &failure), &failure, err))
        return false;
    const uint32_t *slots = lookup->slots.data;
    size_t width = lookup->key.width;
    for (size_t some; (some = MIN(TOGETHER, count)); count -= some, keys += some * width, rows += some) {
        size_t places[TOGETHER];
        uint32_t tags[TOGETHER];
        aim(lookup, keys, some, places, tags);
        for (size_t i = 0; i < some; i++) {
            places[i] = next_candidate(lookup, places[i], tags[i]);
            if (slots[places[i]]) __builtin_prefetch(key_at(lookup, slots[places[i]]), 0, 2);
        }
        for (size_t i = 0; i < some; i++)
            rows[i] = *find_slot(lookup, places[i], tags[i], keys + i * width) & lookup->row_mask;
    }
    return true;
}

static bool load_rows(barn_source *source, const barn_field *field, loaded_column *into, barn_error *err) {
    size_t number;
    if (!barn_source_find(source, field->name, &number, err)) return false;
    g_autoptr(barn_reader) reader = barn_reader_new(source, &number, 1, err);
    g_auto(barn_buffer) widened = {0};
    barn_partition partition;
    for (uint64_t index = 0; reader && barn_reader_seek(reader, index, &partition, err); index++) {
        if (!partition.exists) return true;
        for (barn_rows run = {0}; (run.count = MIN(STEP_ROWS, partition.rows - run.first)); run.first += run.count) {
            barn_column column;
            if (!barn_reader_read(reader, 0, &run, &column, err) ||
                !barn_column_widen(&column, field->type, &widened, err) ||
                !barn_gather_rows(&into->rows, &column, NULL, run.count, err))
                return false;
            into->has_gaps |= column.valid != NULL;
        }
    }
    return false;
}

static bool load_column(barn_lookup *lookup, size_t column, barn_error *err) {
    const barn_field *field = &lookup->info.schema.fields[column];
    loaded_column *into = &lookup->columns[column];
    if (field->depth == 0) reserve(lookup, &into->rows.values, barn_type_size(field->type));
    if (!barn_gather_start(&into->rows, field->type, field->depth, err) || !barn_gather_blank(&into->rows, err))
        return false;
    for (guint i = 0; i < lookup->sources->len; i++)
        if (!load_rows(lookup->sources->pdata[i], field, into, err)) return false;
    return true;
}

bool barn_lookup_column(barn_lookup *lookup, size_t column, barn_column *out, barn_error *err) {
    loaded_column *loaded = &lookup->columns[column];
    barn_error failure;
    pthread_mutex_lock(&loaded->once.lock);
    if (!finish_once(&loaded->once, loaded->once.done || load_column(lookup, column, &failure), &failure, err))
        return false;
    *out = loaded->rows.column;
    if (!loaded->has_gaps) out->valid = NULL;
    return true;
}

static void widen_fields(barn_lookup *lookup, const barn_source *other) {
    barn_field *fields = (barn_field *)lookup->info.schema.fields;
    for (barn_field *field = fields; field < fields + lookup->info.schema.count; field++) {
        size_t found;
        if (!field->unreadable && (!barn_source_find(other, field->name, &found, NULL) ||
                                   !barn_field_widen(field, &other->info.schema.fields[found])))
            field->unreadable =
                barn_arena_printf(&lookup->arena, "the friend '%s' lacks it, or has another shape", other->info.url);
    }
}

barn_lookup *barn_lookup_new(barn_source *const *sources, size_t count, const char *key, barn_error *err) {
    barn_key_columns columns;
    for (size_t i = count; i-- > 0;) {
        if (!barn_key_columns_find(sources[i], key, &columns, err)) return NULL;
        if (sources[i]->info.partitions >= 0) continue;
        barn_fail(err, BARN_ERROR_USAGE, "the friend '%s' can be read only once; save it to a plain file first",
                  sources[i]->info.url);
        return NULL;
    }
    barn_lookup *lookup = g_atomic_rc_box_new0(barn_lookup);
    lookup->sources = g_ptr_array_new_with_free_func((GDestroyNotify)barn_source_close);
    lookup->info = sources[0]->info;
    lookup->info.schema.fields = barn_fields_copy(&lookup->arena, sources[0]->info.schema);
    lookup->key_names = barn_arena_text_or_null(&lookup->arena, key);
    lookup->key = columns;
    if (count > 1) lookup->info.url = barn_arena_printf(&lookup->arena, "%s, ...", lookup->info.url);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(lookup->sources, barn_source_ref(sources[i]));
        if (i > 0) widen_fields(lookup, sources[i]);
        if (i > 0) barn_identity_add_source(&lookup->info, &sources[i]->info, NULL, &lookup->arena);
    }
    pthread_mutex_init(&lookup->indexed.lock, NULL);
    lookup->columns = barn_arena_new(&lookup->arena, loaded_column, lookup->info.schema.count);
    for (size_t i = 0; i < lookup->info.schema.count; i++) pthread_mutex_init(&lookup->columns[i].once.lock, NULL);
    return lookup;
}

static void clear_once(once *o) {
    pthread_mutex_destroy(&o->lock);
    g_free(o->failure);
}

static void clear_lookup(void *memory) {
    barn_lookup *lookup = memory;
    for (size_t i = 0; i < lookup->info.schema.count; i++) {
        clear_once(&lookup->columns[i].once);
        barn_gather_clear(&lookup->columns[i].rows);
    }
    clear_once(&lookup->indexed);
    barn_buffer_clear(&lookup->keys);
    barn_buffer_clear(&lookup->slots);
    g_ptr_array_unref(lookup->sources);
    barn_arena_clear(&lookup->arena);
}

barn_lookup *barn_lookup_ref(barn_lookup *lookup) { return g_atomic_rc_box_acquire(lookup); }

void barn_lookup_unref(barn_lookup *lookup) { g_atomic_rc_box_release_full(lookup, clear_lookup); }

const barn_source_info *barn_lookup_describe(const barn_lookup *lookup) { return &lookup->info; }

const char *barn_lookup_key_names(const barn_lookup *lookup) { return lookup->key_names; }

const barn_key_columns *barn_lookup_key(const barn_lookup *lookup) { return &lookup->key; }

bool barn_lookup_add_key(const barn_lookup *lookup, GString *parts) {
    for (guint i = 0; i < lookup->sources->len; i++)
        if (!barn_source_add_key(lookup->sources->pdata[i], parts)) return false;
    return true;
}
