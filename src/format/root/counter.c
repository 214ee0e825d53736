/* counter.c - turns a column of lengths into running totals. See reader.h. */
#include "column/offsets.h"
#include "format/root/reader.h"

enum { STEP = 4096 };

/* Whether a step's lengths are so small that their sum cannot wrap around. */
BARN_VECTORISED static bool are_short(const uint32_t *lengths, size_t count) {
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) bits |= lengths[i];
    return bits < UINT32_MAX / STEP;
}

/* Continues the totals at sums[0]. A negative length stands for none, as in ROOT. */
static uint64_t add_up(const barn_column *lengths, uint32_t *restrict sums) {
    uint64_t total = sums[0];
    if ((lengths->type == BARN_I32 || lengths->type == BARN_U32) && are_short(lengths->values, lengths->rows))
        return total + (barn_offsets_accumulate(lengths->values, lengths->rows, sums[0], sums + 1) - sums[0]);
#define ADD_UP(TAG, T)                                                                                                 \
    case BARN_##TAG:                                                                                                   \
        for (size_t i = 0; i < lengths->rows; i++) {                                                                   \
            T length = ((const T *)lengths->values)[i];                                                                \
            total += length > 0 ? MIN((uint64_t)length, UINT32_MAX) : 0;                                               \
            sums[i + 1] = (uint32_t)total;                                                                             \
        }                                                                                                              \
        break;
    switch (lengths->type) {
        BARN_NUMBERS(ADD_UP)
    default: g_assert_not_reached();
    }
    return total;
}

bool root_counter_cover(root_counter *counter, uint64_t first, uint64_t end, const root_request *request,
                        barn_error *err) {
    if (first >= counter->first && end <= counter->end) return true;
    counter->first = counter->end = counter->offsets.size = 0;
    if (!root_buffer_prepare(&counter->sums, (end - first + 1) * sizeof(uint32_t), err) ||
        !barn_buffer_append(&counter->sums, &(uint32_t){0}, sizeof(uint32_t), err))
        return false;
    root_slot *slot = &counter->slot;
    for (uint64_t entry = first; entry < end; entry += STEP) {
        root_request step = {{.first = entry, .count = MIN(STEP, end - entry)}, request->scratch, request->marks};
        barn_column lengths = {.type = slot->column->leaf->number.type, .rows = step.rows.count};
        if (!(slot->method == ROOT_READ_FIXED ? root_read_fixed : root_read_walk)(slot, &step, &lengths, err))
            return false;
        uint32_t *sums = barn_buffer_extend(&counter->sums, lengths.rows, sizeof *sums, err);
        if (!sums) return false;
        if (add_up(&lengths, sums - 1) >= UINT32_MAX)
            return root_track_damaged(slot->track, "the lengths of lists add up to over 2^32", err);
    }
    counter->first = first;
    counter->end = end;
    return true;
}

const uint32_t *root_counter_offsets(root_counter *counter, const barn_rows *rows, barn_error *err) {
    size_t count = rows->count + 1;
    if (counter->offsets_first == rows->first && counter->offsets.size == count * sizeof(uint32_t))
        return counter->offsets.data;
    counter->offsets.size = 0;
    if (!barn_buffer_resize(&counter->offsets, count, sizeof(uint32_t), err)) return NULL;
    const uint32_t *sums = (const uint32_t *)counter->sums.data + (rows->first - counter->first);
    uint32_t *offsets = counter->offsets.data;
    barn_offsets_rebase(sums, count, sums[0], offsets);
    for (size_t i = count; i < 2 * count; i += 16) __builtin_prefetch(sums + i); /* the next batch's */
    counter->offsets_first = rows->first;
    return offsets;
}
