/* sort.c - sorts each lane's list, stably, with None last.
 * Short lists are compared in the order that CPython 3.11 uses, so that even NaN keys end up where they do there. */
#include "engine/exec/executor.h"

enum { SHORT_LIST = 64 };

typedef struct {
    const immediate *keys;
    bool floating;
} ordering;

static inline bool less(ordering by, lane_I a, lane_I b) {
    return by.floating ? by.keys[a].f < by.keys[b].f : by.keys[a].i < by.keys[b].i;
}

static void reverse(lane_I *items, size_t n) {
    for (size_t i = 0; i < n / 2; i++) {
        lane_I swapped = items[i];
        items[i] = items[n - 1 - i];
        items[n - 1 - i] = swapped;
    }
}

/* Takes the run that the list starts with as it is, and inserts each later item by bisection. */
static void sort_short(ordering by, lane_I *items, size_t n) {
    if (n < 2) return;
    bool descending = less(by, items[1], items[0]);
    size_t sorted = 2;
    while (sorted < n && less(by, items[sorted], items[sorted - 1]) == descending) sorted++;
    if (descending) reverse(items, sorted);
    for (; sorted < n; sorted++) {
        lane_I item = items[sorted];
        size_t low = 0, high = sorted;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (less(by, item, items[middle]))
                high = middle;
            else
                low = middle + 1;
        }
        memmove(items + low + 1, items + low, (sorted - low) * sizeof *items);
        items[low] = item;
    }
}

static void sort(ordering by, lane_I *items, size_t n, lane_I *spare) {
    if (n < SHORT_LIST) {
        sort_short(by, items, n);
        return;
    }
    size_t half = n / 2;
    sort(by, items, half, spare);
    sort(by, items + half, n - half, spare);
    memcpy(spare, items, half * sizeof *items);
    for (size_t left = 0, right = half; left < half; left += 1) {
        while (right < n && less(by, items[right], spare[left])) items[left + right - half] = items[right], right++;
        items[left + right - half] = spare[left];
    }
}

bool run_sort(barn_executor *x, action *a, size_t n) {
    const barn_buffer *keys = a->in[0], *present = a->in[1];
    const lane_I *counts = a->in[2];
    barn_buffer *out = a->out;
    if (!barn_buffer_resize(out, keys->size, 1, x->err) || !barn_buffer_resize(&a->scratch, keys->size, 1, x->err))
        return false;
    bool reversed = a->step->node->immediate.i, floating = a->step->node->inputs[0]->type == LANE_F;
    for (size_t lane = 0, start = 0; lane < n; start += counts[lane++]) {
        if (counts[lane] == 0) continue;
        const lane_B *has_key = (const lane_B *)present->data + start;
        lane_I *items = (lane_I *)out->data + start;
        size_t keyed = 0;
        for (lane_I i = 0; i < counts[lane]; i++)
            if (has_key[i]) items[keyed++] = i;
        for (lane_I i = 0, last = (lane_I)keyed; last < counts[lane]; i++)
            if (!has_key[i]) items[last++] = i;
        if (reversed) reverse(items, keyed);
        sort((ordering){(const immediate *)keys->data + start, floating}, items, keyed, a->scratch.data);
        if (reversed) reverse(items, keyed);
    }
    return true;
}
