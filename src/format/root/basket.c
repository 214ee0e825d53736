/* basket.c - see basket.h. */
#include "format/root/basket.h"
#include "format/root_blocks.h"

enum { GENERATES_OFFSETS = 1 }; /* among a basket's I/O features */

root_baskets root_baskets_of(const root_object *branch) {
    root_baskets baskets = {.starts = root_get_numbers(branch, "fBasketEntry"),
                            .sizes = root_get_numbers(branch, "fBasketBytes"),
                            .positions = root_get_numbers(branch, "fBasketSeek"),
                            .kept = root_get_object(branch, "fBaskets")};
    int64_t entries = root_get_integer(branch, "fEntries", 0), written = root_get_integer(branch, "fWriteBasket", 0);
    baskets.entries = MAX(entries, 0);
    baskets.count = CLAMP(written, 0, (int64_t)baskets.starts.count);
    const root_object *last = root_item(baskets.kept, baskets.count);
    if (last && root_integer_at(baskets.starts, baskets.count) < entries) baskets.count++;
    return baskets;
}

uint64_t root_baskets_start(const root_baskets *baskets, size_t index) {
    if (index >= baskets->count) return baskets->entries;
    return MIN((uint64_t)root_integer_at(baskets->starts, index), baskets->entries);
}

size_t root_baskets_find(const root_baskets *baskets, uint64_t entry) {
    size_t low = 0, high = baskets->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(root_baskets_start(baskets, middle) <= entry ? &low : &high) = middle;
    }
    bool holds = root_baskets_start(baskets, low) <= entry && entry < root_baskets_start(baskets, low + 1);
    return holds ? low : baskets->count;
}

barn_range root_baskets_range(const root_baskets *baskets, size_t index) {
    int64_t position = root_integer_at(baskets->positions, index), size = root_integer_at(baskets->sizes, index);
    return position > 0 && size > 0 ? (barn_range){position, size, NULL} : (barn_range){0};
}

bool root_buffer_prepare(barn_buffer *buffer, uint64_t size, barn_error *err) {
    enum { MOST_ON_TRUST = 16 << 20 }; /* `size` is only a claim */
    size = MIN(size, MOST_ON_TRUST);
    buffer->size = 0;
    bool ok = barn_buffer_resize(buffer, size > buffer->capacity ? size + size / 2 : 0, 1, err);
    buffer->size = 0;
    return ok;
}

static bool name_basket(const root_track *track, barn_error *err) {
    barn_range range = root_baskets_range(&track->baskets, track->index);
    if (range.size == 0) return barn_error_prefix(err, "basket %zu, in the tree's record", track->index);
    return barn_error_prefix(err, "basket %zu at byte %" PRIu64, track->index, range.offset);
}

bool root_track_damaged(const root_track *track, const char *how, barn_error *err) {
    barn_fail(err, BARN_ERROR_FORMAT, "damaged data: %s", how);
    return name_basket(track, err);
}

typedef struct {
    barn_root_key key;
    uint32_t entries;
    uint8_t features, flag;
} basket_header;

/* Also sets the sizes of the track's key and data. */
static bool read_header(root_track *track, barn_cursor *c, uint64_t entries, basket_header *header, barn_error *err) {
    root_text class_name, name;
    header->key = barn_root_key_parse(c, &class_name, &name);
    barn_cursor_bytes(c, 6); /* the version and the size of the writer's buffer */
    header->features = (int32_t)barn_cursor_be32(c) < 0 ? barn_cursor_u8(c) : 0;
    header->entries = barn_cursor_be32(c);
    uint32_t data_end = barn_cursor_be32(c);
    header->flag = barn_cursor_u8(c);
    track->key_size = header->key.key_size;
    if (c->failed || data_end < track->key_size || data_end > INT32_MAX)
        return barn_fail(err, BARN_ERROR_FORMAT, "its header is damaged");
    track->size = data_end - track->key_size;
    if (header->features & ~GENERATES_OFFSETS)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it uses the unknown I/O features %#x", header->features);
    return header->entries == entries ||
           barn_fail(err, BARN_ERROR_FORMAT, "it is damaged: it has %u entries where the tree says %" PRIu64,
                     header->entries, entries);
}

/* The flag's last digit is 2 if there is no table. Its tens say that the table's top bytes are in other use (2, 3),
 * that a second table follows (4, 5), or that the table is left out (8 more). */
static bool load_kept(root_track *track, uint64_t entries, barn_error *err) {
    const root_object *kept = root_item(track->baskets.kept, track->index);
    if (!kept) return barn_fail(err, BARN_ERROR_FORMAT, "it was never written");
    barn_cursor c = {.data = kept->bytes, .size = kept->size};
    basket_header header;
    if (!read_header(track, &c, entries, &header, err)) return false;
    int flag = header.flag;
    track->has_table = flag < 80 && flag % 10 != 2;
    if (track->has_table) {
        uint64_t count = barn_cursor_be32(&c);
        c.failed |= count < entries;
        track->table = barn_cursor_bytes(&c, 4 * count);
        if (flag > 20 && flag < 40) track->table_mask = 0xffffff;
        if (flag > 40) barn_cursor_bytes(&c, 4 * (uint64_t)barn_cursor_be32(&c));
    }
    barn_cursor_bytes(&c, track->key_size);
    track->data = barn_cursor_bytes(&c, track->size);
    return !c.failed || barn_fail(err, BARN_ERROR_FORMAT, "it is damaged: its sizes do not add up");
}

/* What a caller needs of a basket, and what it knows. */
typedef struct {
    uint64_t entries;
    bool with_table;
    const uint32_t *sums; /* running totals of the items of its entries, or NULL */
    size_t item_size;
} basket_request;

/* A table holds its length, where each entry starts, and one more number. */
BARN_VECTORISED static void foretell_table(const uint32_t *restrict sums, uint32_t entries, uint32_t item_size,
                                           uint32_t key_size, uint8_t *restrict table) {
    memcpy(table, &(uint32_t){GUINT32_TO_BE(entries + 1)}, 4);
    for (size_t i = 0; i < entries; i++)
        memcpy(table + 4 + 4 * i, &(uint32_t){GUINT32_TO_BE(key_size + (sums[i] - sums[0]) * item_size)}, 4);
}

/* The table of a list with few items takes longer to unpack than its data, and LZMA's checksum covers both. But the
 * lengths say what the table must be, so the data alone is unpacked, and the checksum then vouches for it. */
static bool unpack_before_table(root_track *track, const uint8_t *stored, size_t stored_size, size_t object_size,
                                const basket_request *request) {
    if (!request->sums || track->guessed_wrong || object_size != track->size + 4 * (request->entries + 2) ||
        !barn_root_blocks_are_one_xz(stored, stored_size, object_size))
        return false;
    g_assert(object_size <= track->bytes.capacity);
    root_loader *loader = track->loader;
    uint8_t *object = track->bytes.data;
    foretell_table(request->sums, request->entries, request->item_size, track->key_size, object + track->size);
    for (int tries = 0; tries < 2; tries++, loader->tables_hold_end = !loader->tables_hold_end) {
        uint32_t last = loader->tables_hold_end ? track->key_size + track->size : 0;
        memcpy(object + object_size - 4, &(uint32_t){GUINT32_TO_BE(last)}, 4);
        if (!barn_root_blocks_unpack_front(&loader->codec, stored, object, track->size)) continue;
        track->bytes.size = object_size;
        return true;
    }
    track->guessed_wrong = true;
    return false;
}

/* Makes `bytes` hold the object, or at least what is requested of it. Returns its start. */
static const uint8_t *unpack(root_track *track, const uint8_t *record, const barn_root_key *key,
                             const basket_request *request, barn_error *err) {
    const uint8_t *stored = record + key->key_size;
    size_t stored_size = key->record_size - key->key_size;
    bool in_place = record == track->bytes.data;
    track->was_plain = stored_size >= key->object_size;
    if (track->was_plain && in_place) return stored;
    if (in_place) {
        track->loader->stored.size = 0;
        if (!barn_buffer_append(&track->loader->stored, stored, stored_size, err)) return NULL;
        stored = track->loader->stored.data;
    }
    if (!root_buffer_prepare(&track->bytes, key->object_size, err)) return NULL;
    if (!track->was_plain && unpack_before_table(track, stored, stored_size, key->object_size, request))
        return track->bytes.data;
    size_t needed = request->with_table ? key->object_size : track->size;
    bool ok = track->was_plain ? barn_buffer_append(&track->bytes, stored, stored_size, err)
                               : barn_root_blocks_unpack_start(&track->loader->codec, stored, stored_size,
                                                               key->object_size, needed, &track->bytes, err);
    return ok ? track->bytes.data : NULL;
}

static bool load_stored(root_track *track, barn_range range, const basket_request *request, barn_error *err) {
    uint64_t entries = request->entries;
    /* A branch whose baskets are not compressed reads them straight into its own buffer. */
    barn_buffer *target = track->was_plain ? &track->bytes : &track->loader->stored;
    if (!root_buffer_prepare(target, range.size, err)) return false;
    barn_cursor c = {.data = barn_fetch_read(track->loader->fetch, range.offset, range.size, target, err),
                     .size = range.size};
    basket_header header;
    if (!c.data || !read_header(track, &c, entries, &header, err)) return false;
    const barn_root_key *key = &header.key;
    track->has_table = key->object_size > track->size;
    if (key->record_size != range.size || key->key_size > range.size || key->key_size < c.pos ||
        key->object_size < track->size || (track->has_table && (key->object_size - track->size) / 4 < entries + 1))
        return barn_fail(err, BARN_ERROR_FORMAT, "its header is damaged");
    track->data = unpack(track, c.data, key, request, err);
    if (!track->data) return false;
    if (track->has_table && track->bytes.size >= key->object_size) track->table = track->data + track->size + 4;
    track->table_of_sizes = header.features & GENERATES_OFFSETS;
    return true;
}

static bool load(root_track *track, uint64_t entry, bool with_table, const root_lengths *lengths, barn_error *err) {
    if (entry >= track->first && entry < track->end && (!with_table || !track->has_table || track->table)) return true;
    track->first = track->end = 0;
    track->index = root_baskets_find(&track->baskets, entry);
    if (track->index == track->baskets.count)
        return barn_fail(err, BARN_ERROR_FORMAT, "no basket holds entry %" PRIu64, entry);
    uint64_t first = root_baskets_start(&track->baskets, track->index);
    uint64_t end = root_baskets_start(&track->baskets, track->index + 1);
    track->starts = NULL;
    track->table = NULL;
    track->table_mask = UINT32_MAX;
    track->table_of_sizes = false;
    barn_range range = root_baskets_range(&track->baskets, track->index);
    basket_request request = {.entries = end - first, .with_table = with_table};
    if (lengths && first >= lengths->first && end <= lengths->end) {
        request.sums = lengths->sums + (first - lengths->first);
        request.item_size = lengths->item_size;
    }
    if (!(range.size ? load_stored(track, range, &request, err) : load_kept(track, end - first, err)))
        return name_basket(track, err);
    track->first = first;
    track->end = end;
    return true;
}

bool root_track_load(root_track *track, uint64_t entry, bool with_table, barn_error *err) {
    return load(track, entry, with_table, NULL, err);
}

bool root_track_load_counted(root_track *track, uint64_t entry, const root_lengths *lengths, barn_error *err) {
    return load(track, entry, false, lengths, err);
}

static bool decode_table(const root_track *track, uint32_t *restrict starts, size_t count) {
    const uint8_t *table = track->table;
    uint32_t mask = track->table_mask, bias = track->table_of_sizes ? 0 : track->key_size, falls = 0;
    for (size_t i = 0; i < count; i++) starts[i] = (barn_load_be32(table + 4 * i) & mask) - bias;
    if (track->table_of_sizes)
        for (size_t i = 1; i < count; i++) starts[i] += starts[i - 1];
    starts[count] = track->size;
    for (size_t i = 0; i < count; i++) falls |= starts[i + 1] < starts[i];
    return !falls && starts[0] == 0;
}

bool root_track_delimit(root_track *track, const uint32_t *sums, barn_error *err) {
    if (track->starts) return true;
    size_t count = track->end - track->first, units = sums ? sums[count] - sums[0] : count;
    size_t unit_size = units ? track->size / units : 0;
    if (!track->has_table && (unit_size * units != track->size || (units && !unit_size)))
        return root_track_damaged(track, "its size does not fit its entries", err);
    if (!barn_buffer_resize(&track->start_buffer, count + 1, sizeof(uint32_t), err)) return false;
    uint32_t *starts = track->start_buffer.data;
    if (!track->has_table) {
        for (size_t i = 0; i <= count; i++) starts[i] = (sums ? sums[i] - sums[0] : i) * unit_size;
    } else if (!decode_table(track, starts, count)) {
        return root_track_damaged(track, "its entries are out of order", err);
    }
    track->starts = starts;
    return true;
}

void root_loader_clear(root_loader *loader) {
    barn_fetch_free(loader->fetch);
    barn_codec_clear(&loader->codec);
    barn_buffer_clear(&loader->stored);
}

void root_track_clear(root_track *track) {
    barn_buffer_clear(&track->bytes);
    barn_buffer_clear(&track->start_buffer);
}
