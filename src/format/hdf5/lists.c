/* lists.c - see lists.h. */
#include "format/hdf5/lists.h"
#include "column/offsets.h"

void h5_lists_clear(h5_lists *lists) {
    h5_cursor_clear(&lists->ends);
    barn_join_cursor_clear(&lists->join);
    barn_buffer_clear(&lists->offsets);
    barn_buffer_clear(&lists->integers);
}

/* Returns whether the ends never fall. */
static bool rebase_wide(const int64_t *ends, size_t count, int64_t base, uint32_t *restrict out) {
    bool falls = base < 0;
    for (size_t i = 0; i < count; i++) {
        falls |= ends[i] < (i ? ends[i - 1] : base) || (uint64_t)ends[i] - (uint64_t)base > UINT32_MAX;
        out[i] = (uint64_t)ends[i] - (uint64_t)base;
    }
    return !falls;
}

/* The list of a row starts where that of the row before it ends. */
static bool read_ends(h5_lists *lists, h5_io *io, h5_span rows, uint32_t *offsets, barn_error *err) {
    h5_values values = h5_values_of(lists->ends.dataset);
    size_t before = rows.first > 0;
    const uint8_t *stored = h5_cursor_read(&lists->ends, io, rows.first - before, rows.count + before, err);
    if (!stored) return false;
    bool sound;
    if (values.type->number == BARN_U32 && h5_values_are_native(&values)) {
        const uint32_t *ends = (const uint32_t *)stored;
        lists->items.first = before ? ends[0] : 0;
        sound = barn_offsets_never_fall(ends, rows.count + before);
        barn_offsets_rebase(ends + before, rows.count, lists->items.first, offsets + 1);
    } else {
        const int64_t *ends = h5_decode_integers(&values, stored, rows.count + before, &lists->integers, err);
        if (!ends) return false;
        lists->items.first = before ? ends[0] : 0;
        sound = rebase_wide(ends + before, rows.count, (int64_t)lists->items.first, offsets + 1);
    }
    return sound || barn_fail(err, BARN_ERROR_FORMAT,
                              "the ends of the lists in '%s' fall, or leap by over 2^32, after row %" PRIu64,
                              values.dataset->path, rows.first);
}

static bool read_joined(h5_lists *lists, h5_io *io, h5_span partition, h5_span rows, uint32_t *offsets,
                        barn_error *err) {
    if (!lists->join_sought) {
        uint64_t start = barn_now_ns();
        lists->join_sought = barn_join_seek(&lists->join, partition.first, partition.count, err);
        io->codec.cost->join_ns += barn_now_ns() - start;
        if (!lists->join_sought) return false;
    }
    lists->items.first = barn_join_offsets(&lists->join, rows.first - partition.first, rows.count, offsets);
    return true;
}

bool h5_lists_read(h5_lists *lists, h5_io *io, h5_span partition, h5_span rows, barn_error *err) {
    bool is_current = lists->offsets.size && (!lists->join.join || lists->join_sought);
    if (is_current && rows.first == lists->rows.first && rows.count == lists->rows.count) return true;
    lists->offsets.size = 0;
    if (lists->ends.dataset && !h5_check_rows(lists->ends.dataset, rows.first, rows.count, err)) return false;
    if (!barn_buffer_resize(&lists->offsets, rows.count + 1, sizeof(uint32_t), err)) return false;
    uint32_t *offsets = lists->offsets.data;
    offsets[0] = 0;
    if (lists->join.join ? !read_joined(lists, io, partition, rows, offsets, err)
                         : !read_ends(lists, io, rows, offsets, err)) {
        lists->offsets.size = 0;
        return false;
    }
    lists->rows = rows;
    lists->items.count = offsets[rows.count];
    return true;
}

static bool find_start(const h5_lists *lists, h5_io *io, uint64_t row, uint64_t *start, barn_error *err) {
    h5_dataset *dataset = lists->ends.dataset;
    *start = 0;
    if (row == 0) return true;
    if (!h5_check_rows(dataset, row - 1, 1, err)) return false;
    const uint8_t *all = h5_load_whole(io, dataset, err);
    h5_values values = h5_values_of(dataset);
    g_auto(barn_buffer) scratch = {0};
    const int64_t *end =
        all ? h5_decode_integers(&values, all + (row - 1) * dataset->row_size, 1, &scratch, err) : NULL;
    if (end) *start = *end;
    return end != NULL;
}

bool h5_lists_locate(h5_lists *lists, h5_io *io, h5_span *span, barn_error *err) {
    uint64_t first = 0, end = 0;
    if (lists->join.join) {
        const uint32_t *starts = lists->join.join->starts.data;
        first = starts[span->first];
        end = starts[span->first + span->count];
    } else if (!find_start(lists, io, span->first, &first, err) ||
               !find_start(lists, io, span->first + span->count, &end, err)) {
        return false;
    }
    *span = (h5_span){first, MAX(first, end) - first};
    return true;
}
