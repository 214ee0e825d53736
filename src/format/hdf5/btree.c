/* btree.c - walks through both versions of HDF5's B-trees. */
#include "format/hdf5/parse.h"

typedef struct {
    h5_container *file;
    h5_record_callback *visit;
    void *context;
    size_t record_size;
    /* Version 2: bytes for the number of records in a child, and for the number below a child of each depth. */
    size_t count_size, total_size[H5_MAX_NESTING];
} walk;

enum { BTREE1_USUAL_ENTRIES = 64, BTREE2_OVERHEAD = 10 };

/* "TREE", type, level, entries, two siblings; then key, child, key, child... */
static bool walk_node1(const walk *w, uint64_t address, unsigned above, barn_error *err) {
    g_auto(barn_buffer) storage = {0};
    barn_cursor in;
    size_t head = 8 + 2 * w->file->address_size;
    if (!h5_load(w->file, address, head, "TREE", H5_PLAIN, &storage, &in, err)) return false;
    barn_cursor_bytes(&in, 1);
    unsigned level = barn_cursor_le(&in, 1), count = barn_cursor_le(&in, 2);
    if (level >= above) return h5_damaged(err, "B-tree");
    if (!h5_load(w->file, address + head, count * w->record_size, NULL, H5_PLAIN, &storage, &in, err)) return false;

    g_autofree uint64_t *children = g_new(uint64_t, count);
    for (unsigned i = 0; i < count; i++) {
        barn_cursor record = barn_cursor_part(&in, w->record_size);
        if (level == 0) {
            if (!w->visit(w->context, &record, err)) return false;
        } else {
            barn_cursor_bytes(&record, w->record_size - w->file->address_size);
            children[i] = h5_address(w->file, &record);
        }
    }
    if (level == 0) return true;
    h5_prefetch(w->file, children, count, head + BTREE1_USUAL_ENTRIES * w->record_size);
    for (unsigned i = 0; i < count; i++)
        if (!walk_node1(w, children[i], level, err)) return false;
    return true;
}

bool h5_walk_btree1(h5_container *file, uint64_t address, size_t key_size, h5_record_callback *visit, void *context,
                    barn_error *err) {
    walk w = {.file = file, .visit = visit, .context = context, .record_size = key_size + file->address_size};
    return walk_node1(&w, address, H5_MAX_NESTING, err);
}

static size_t pointer_size(const walk *w, unsigned depth) {
    return depth ? w->file->address_size + w->count_size + w->total_size[depth - 1] : 0;
}

/* "BTIN" or "BTLF", version, type, the records, and in an inner node one pointer more than there are records. */
static bool walk_node2(const walk *w, uint64_t address, unsigned depth, uint64_t count, barn_error *err) {
    g_auto(barn_buffer) storage = {0};
    barn_cursor in;
    uint64_t size = 6 + count * w->record_size + (count + 1) * pointer_size(w, depth);
    if (!h5_load(w->file, address, size, depth ? "BTIN" : "BTLF", H5_CHECKSUMMED, &storage, &in, err)) return false;
    barn_cursor_bytes(&in, 2);
    for (uint64_t i = 0; i < count; i++) {
        barn_cursor record = barn_cursor_part(&in, w->record_size);
        if (!w->visit(w->context, &record, err)) return false;
    }
    for (uint64_t i = 0; depth && i <= count; i++) {
        uint64_t child = h5_address(w->file, &in), child_count = barn_cursor_le(&in, w->count_size);
        barn_cursor_bytes(&in, w->total_size[depth - 1]);
        if (!walk_node2(w, child, depth - 1, child_count, err)) return false;
    }
    return true;
}

bool h5_walk_btree2(h5_container *file, uint64_t address, h5_record_callback *visit, void *context, barn_error *err) {
    g_auto(barn_buffer) storage = {0};
    barn_cursor in;
    if (!h5_load(file, address, 18 + file->address_size + file->length_size, "BTHD", H5_CHECKSUMMED, &storage, &in,
                 err))
        return false;
    barn_cursor_bytes(&in, 2);
    uint64_t room = barn_cursor_le(&in, 4) - BTREE2_OVERHEAD;
    walk w = {.file = file, .visit = visit, .context = context, .record_size = barn_cursor_le(&in, 2)};
    unsigned depth = barn_cursor_le(&in, 2);
    barn_cursor_bytes(&in, 2);
    uint64_t root = h5_address(file, &in), count = barn_cursor_le(&in, 2);
    if (!w.record_size || depth >= H5_MAX_NESTING || room > UINT32_MAX) return h5_damaged(err, "B-tree");

    /* The widths of the counts follow from the most records that a tree of each depth can hold. */
    uint64_t most = room / w.record_size;
    w.count_size = h5_log2(most) / 8 + 1;
    for (unsigned d = 1; d <= depth; d++) {
        uint64_t in_node = (room - pointer_size(&w, d)) / (w.record_size + pointer_size(&w, d));
        most = (in_node + 1) * most + in_node;
        w.total_size[d] = h5_log2(most) / 8 + 1;
    }
    return root == H5_NOWHERE || walk_node2(&w, root, depth, count, err);
}
