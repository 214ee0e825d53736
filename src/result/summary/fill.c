/* fill.c - gathers each group's rows into blocks, which the order of a partition's rows alone determines. */
#include "result/summary/state.h"
#include <barn/analysis.h>

static add_products *choose_kernel(void) {
#ifdef __x86_64__
    barn_isa isa;
    barn_isa_choose(&isa, NULL);
    if (isa != BARN_BASELINE) return isa == BARN_AVX512 ? barn_add_products_avx512 : barn_add_products_avx2;
#endif
    return barn_add_products_baseline;
}

static bool open_group(barn_summary *summary, summary_group *group, barn_error *err) {
    if (summary->sums_only) {
        if (!barn_buffer_resize(&group->open_memory, 2 * group->cells, sizeof(double), err)) return false;
        group->open.high = memset(group->open_memory.data, 0, group->open_memory.size);
        group->open.low = group->open.high + group->cells;
        return true;
    }
    if (!summary->kernel) summary->kernel = choose_kernel();
    size_t size = summary->count + 1,
           stride = (size + PRODUCTS_ALIGNMENT - 1) / PRODUCTS_ALIGNMENT * PRODUCTS_ALIGNMENT;
    if (!barn_buffer_resize(&group->open_memory, (PRODUCTS_ROWS + 1 + 2 * stride) * stride + PRODUCTS_ROWS,
                            sizeof(double), err))
        return false;
    products *open = &group->open;
    *open =
        (products){.size = size, .stride = stride, .z = memset(group->open_memory.data, 0, group->open_memory.size)};
    open->weights = open->z + PRODUCTS_ROWS * stride;
    open->bounds = open->weights + PRODUCTS_ROWS;
    open->high = open->bounds + stride;
    open->low = open->high + stride * stride;
    for (size_t row = 0; row < PRODUCTS_ROWS; row++) open->z[row * stride] = 1;
    return true;
}

static void flush(const barn_summary *summary, products *open) {
    if (open->rows) summary->kernel(open);
    open->rows = 0;
    open->weighted = false;
}

static bool is_complete(const double *const *features, size_t count, size_t row) {
    bool finite = true;
    for (size_t i = 0; i < count; i++) finite &= isfinite(features[i][row]);
    return finite;
}

/* Whether some value is not finite. It looks at the exponents' bits, so that the loop is vectorised. */
BARN_VECTORISED static bool has_gaps(const double *values, size_t n) {
    uint64_t carries = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t bits;
        memcpy(&bits, values + i, sizeof bits);
        carries |= (bits & INT64_MAX) + (UINT64_C(1) << 52);
    }
    return carries >> 63;
}

static summary_group *find_group(barn_summary *summary, barn_type type, const void *keys, size_t row, GString *text,
                                 barn_error *err) {
    barn_group_key key = {.type = keys ? type : BARN_BOOL};
    if (key.type == BARN_I64) key.integer = ((const int64_t *)keys)[row];
    if (key.type == BARN_F64) key.number = ((const double *)keys)[row];
    if (key.type == BARN_STRING) {
        barn_text name = ((const barn_text *)keys)[row];
        if (name.size >= text->allocated_len) g_string_set_size(text, name.size);
        if (name.size) memcpy(text->str, name.data, name.size);
        text->str[name.size] = '\0';
        key.text = text->str;
    }
    summary_group *group = barn_summary_group(summary, key, err);
    if (!group || (!group->open.high && !open_group(summary, group, err))) return NULL;
    if (!group->open_rows) g_ptr_array_add(summary->touched, group);
    return group;
}

/* A short text as two words, and its group. */
typedef struct {
    uint64_t head, tail;
    size_t size;
    summary_group *group;
} recent_text;

enum { RECENT_BITS = 9 };

/* The slot for a text of up to 16 bytes among those of this call, or NULL. Its group is NULL if the text is new to it.
 * This spares most rows a copy, a hash and a comparison of their key, byte by byte. */
static recent_text *recall(recent_text *recent, barn_text text) {
    uint64_t head = 0, tail = 0;
    if (text.size > 2 * sizeof head) return NULL;
    if (text.size >= sizeof head) {
        memcpy(&head, text.data, sizeof head);
        memcpy(&tail, text.data + text.size - sizeof tail, sizeof tail);
    } else {
        for (size_t i = 0; i < text.size; i++) head = head << 8 | (uint8_t)text.data[i];
    }
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    recent_text *slot = recent + (((head * mixer >> 29) + tail) * mixer >> (64 - RECENT_BITS));
    if (slot->head != head || slot->tail != tail || slot->size != text.size)
        *slot = (recent_text){head, tail, text.size, NULL};
    return slot;
}

static inline void gather(double *x, const double *const *features, size_t count, size_t row) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) x[i] = features[i][row];
}

/* Adds `z`, a row that begins with 1, to a group that keeps only sums. */
BARN_VECTORISED static void add_sums(const summary_group *group, const double *restrict z, double weight) {
    double *restrict high = group->open.high, *restrict low = group->open.low;
    const size_t cells = group->cells;
    for (size_t i = 0; i < cells; i++) {
        barn_wide sum = barn_wide_sum(high[i], weight * z[i]);
        high[i] = sum.high;
        low[i] += sum.low;
    }
    if (weight != 1)
        for (size_t i = 0; i < cells; i++) low[i] += fma(weight, z[i], -(weight * z[i]));
    /* The low parts are kept small, so that their own rounding stays below Γ's. */
    if (group->open_rows % PRODUCTS_ROWS) return;
    for (size_t i = 0; i < cells; i++) {
        barn_wide sum = barn_wide_sum(high[i], low[i]);
        high[i] = sum.high;
        low[i] = sum.low;
    }
}

bool barn_summary_add(barn_summary *summary, size_t n, const double *const *features, const double *weights,
                      barn_type group_type, const void *group, barn_error *err) {
    const size_t count = summary->count;
    const double *number_keys = group && group_type == BARN_F64 ? group : NULL;
    bool gaps = false;
    for (size_t i = 0; i < count; i++) gaps |= has_gaps(features[i], n);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree double *z = summary->sums_only ? g_new(double, count + 1) : NULL;
    if (z) z[0] = 1;
    g_autofree recent_text *recent = group && group_type == BARN_STRING ? g_new0(recent_text, 1 << RECENT_BITS) : NULL;
    summary_group *current = NULL;
    for (size_t row = 0; row < n; row++) {
        if ((gaps && !is_complete(features, count, row)) || (number_keys && !isfinite(number_keys[row]))) {
            summary->open_left_out++;
            continue;
        }
        /* Before the search, by whose end the stores are done and can be read as vectors. */
        if (z) gather(z + 1, features, count, row);
        recent_text *slot = recent ? recall(recent, ((const barn_text *)group)[row]) : NULL;
        if (slot && slot->group)
            current = slot->group;
        else if (group || !current)
            current = find_group(summary, group_type, group, row, text, err);
        if (slot) slot->group = current;
        if (!current) return false;
        products *open = &current->open;
        current->open_rows++;
        current->open_negative += weights && weights[row] < 0;
        if (z) {
            add_sums(current, z, weights ? weights[row] : 1);
            continue;
        }
        gather(open->z + open->rows * open->stride + 1, features, count, row);
        open->weights[open->rows] = weights ? weights[row] : 1;
        open->weighted |= weights && weights[row] != 1;
        if (++open->rows == PRODUCTS_ROWS) flush(summary, open);
    }
    return true;
}

static bool close_group(const barn_summary *summary, summary_group *group, barn_error *err) {
    products *open = &group->open;
    flush(summary, open);
    for (size_t i = 0, cell = 0; i < open->size; i++)
        for (size_t j = 0; j <= i; j++, cell++)
            if (!barn_group_add(group, cell, open->high[i * open->stride + j], err) ||
                !barn_group_add(group, cell, open->low[i * open->stride + j], err))
                return false;
    for (size_t i = 0; group->sums_only && i < group->cells; i++)
        if (!barn_group_add(group, i, open->high[i], err) || !barn_group_add(group, i, open->low[i], err)) return false;
    memset(open->high, 0, 2 * (open->low - open->high) * sizeof(double));
    group->base.negative += group->open_negative;
    group->open_negative = 0;
    group->base.rows += group->open_rows;
    group->open_rows = 0;
    return true;
}

bool barn_summary_end_partition(barn_summary *summary, barn_error *err) {
    for (guint i = 0; i < summary->touched->len; i++)
        if (!close_group(summary, summary->touched->pdata[i], err)) return false;
    g_ptr_array_set_size(summary->touched, 0);
    summary->left_out += summary->open_left_out;
    summary->open_left_out = 0;
    return true;
}
