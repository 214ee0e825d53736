/* repeats.c - see repeats.h. */
#include "source/repeats.h"
#include "source/wrap.h"
#include <pthread.h>

struct barn_repeats_box {
    pthread_mutex_t lock;
    size_t count;
    barn_repeats **inputs;
};

barn_repeats *barn_repeats_new(const char *identity, const char *stamp) {
    barn_repeats *repeats = g_atomic_rc_box_new(barn_repeats);
    *repeats = (barn_repeats){.identity = g_strdup(identity), .stamp = g_strdup(stamp)};
    return repeats;
}

static void clear_repeats(void *memory) {
    barn_repeats *repeats = memory;
    g_free(repeats->identity);
    g_free(repeats->stamp);
    barn_buffer_clear(&repeats->packed);
}

void barn_repeats_unref(barn_repeats *repeats) {
    if (repeats) g_atomic_rc_box_release_full(repeats, clear_repeats);
}

bool barn_repeats_fill(barn_repeats *repeats, const barn_buffer *starts, const uint8_t *bits, barn_error *err) {
    uint64_t partitions = starts->size / sizeof(uint64_t) - 1;
    repeats->packed.size = 0;
    return barn_buffer_append(&repeats->packed, &partitions, sizeof partitions, err) &&
           barn_buffer_append(&repeats->packed, starts->data, starts->size, err) &&
           barn_buffer_append(&repeats->packed, bits, (barn_starts_total(starts) + 7) / 8, err);
}

const uint8_t *barn_repeats_find(const barn_repeats *repeats, const barn_source_info *input, uint64_t partition,
                                 uint64_t rows, uint64_t *first) {
    const uint64_t *partitions = repeats->packed.data, *starts = partitions + 1;
    if (g_strcmp0(input->identity, repeats->identity) != 0 ||
        (repeats->stamp && g_strcmp0(input->stamp, repeats->stamp) != 0) || partition >= *partitions ||
        starts[partition + 1] - starts[partition] != rows)
        return NULL;
    *first = starts[partition];
    return (const uint8_t *)(starts + *partitions + 1);
}

barn_repeats_box *barn_repeats_box_new(size_t inputs) {
    barn_repeats_box *box = g_atomic_rc_box_new(barn_repeats_box);
    *box = (barn_repeats_box){PTHREAD_MUTEX_INITIALIZER, inputs, g_new0(barn_repeats *, inputs)};
    return box;
}

barn_repeats_box *barn_repeats_box_ref(barn_repeats_box *box) { return g_atomic_rc_box_acquire(box); }

static void clear_box(void *memory) {
    barn_repeats_box *box = memory;
    for (size_t i = 0; i < box->count; i++) barn_repeats_unref(box->inputs[i]);
    g_free(box->inputs);
    pthread_mutex_destroy(&box->lock);
}

void barn_repeats_box_unref(barn_repeats_box *box) { g_atomic_rc_box_release_full(box, clear_box); }

barn_repeats *barn_repeats_box_get(barn_repeats_box *box, size_t input) {
    pthread_mutex_lock(&box->lock);
    barn_repeats *repeats = box->inputs[input] ? g_atomic_rc_box_acquire(box->inputs[input]) : NULL;
    pthread_mutex_unlock(&box->lock);
    return repeats;
}

void barn_repeats_box_put(barn_repeats_box *box, size_t input, barn_repeats *repeats) {
    pthread_mutex_lock(&box->lock);
    barn_repeats_unref(box->inputs[input]);
    box->inputs[input] = g_atomic_rc_box_acquire(repeats);
    pthread_mutex_unlock(&box->lock);
}
