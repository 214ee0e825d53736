/* A collection's header without the HDF5 around it: its JSON, a zero byte, and then bytes that serve as its segments
 * and as its coded pointers. */
#include "store/header.h"
#include <xxhash.h>

enum { MAX_LISTS = 32 };

static void decode(store_rowlist list, size_t count, const uint8_t *bytes, size_t size) {
    if (list.offset > size || list.size > size - list.offset) return;
    g_auto(barn_buffer) coded = {0}, decoded = {0};
    if (!barn_buffer_append(&coded, bytes + list.offset, list.size, NULL) ||
        !barn_buffer_resize(&decoded, count, sizeof(int64_t), NULL))
        return;
    list.checksum = (uint32_t)XXH3_64bits(coded.data, list.size);
    int64_t *rows = decoded.data;
    if (!store_rowlist_decode(&list, coded.data, count, rows, NULL)) return;
    for (size_t i = 0; i < count; i++) g_assert(i ? rows[i] > rows[i - 1] : rows[i] >= (int64_t)list.first);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *zero = memchr(data, 0, size);
    if (!zero) return 0;
    barn_error err;
    g_autoptr(store_header) header =
        store_header_parse((const char *)data, zero - data, zero + 1, data + size - zero - 1, &err);
    if (!header) return 0;
    json_object_put(store_header_to_json(header));
    size_t width = header->components->len + 1;
    for (size_t i = 0; i < MIN(store_segment_count(header) * width, MAX_LISTS); i++)
        decode(store_pointers_at(header, 0)[i].rows, store_segment_at(header, i / width).events, data, size);
    return 0;
}
