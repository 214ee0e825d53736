/* frame.h - reads the little-endian values and nested frames of an envelope without leaving it.
 * A frame starts with its size, negative for a list, which then gives its length. Readers skip what they do not know
 * at a frame's end. Invariant: pos <= size. A failure sticks, is shared with the frames around, and gives zeros. */
#ifndef BARN_FORMAT_RNTUPLE_FRAME_H
#define BARN_FORMAT_RNTUPLE_FRAME_H

#include "base/arena.h"

typedef struct {
    const uint8_t *data;
    size_t size, pos;
    bool *broken;
} rntuple_frame;

static inline const uint8_t *frame_bytes(rntuple_frame *f, uint64_t size) {
    *f->broken |= size > f->size - f->pos;
    if (*f->broken) return NULL;
    f->pos += size;
    return f->data + f->pos - size;
}

static inline uint64_t frame_uint(rntuple_frame *f, size_t size) {
    uint64_t value = 0;
    const uint8_t *bytes = frame_bytes(f, size);
    if (bytes) memcpy(&value, bytes, size);
    return GUINT64_FROM_LE(value);
}

static inline uint16_t frame_u16(rntuple_frame *f) { return (uint16_t)frame_uint(f, 2); }
static inline uint32_t frame_u32(rntuple_frame *f) { return (uint32_t)frame_uint(f, 4); }
static inline uint64_t frame_u64(rntuple_frame *f) { return frame_uint(f, 8); }

static inline double frame_double(rntuple_frame *f) {
    uint64_t bits = frame_u64(f);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Skips the string if `arena` is NULL. */
static inline const char *frame_string(rntuple_frame *f, barn_arena *arena) {
    uint32_t size = frame_u32(f);
    const char *text = (const char *)frame_bytes(f, size);
    return text && arena ? barn_arena_text(arena, text, size) : "";
}

static inline rntuple_frame frame_enter(rntuple_frame *f, uint64_t size_with_preamble) {
    const uint8_t *data = frame_bytes(f, size_with_preamble - sizeof(uint64_t));
    return (rntuple_frame){data, data ? size_with_preamble - sizeof(uint64_t) : 0, 0, f->broken};
}

static inline rntuple_frame frame_record(rntuple_frame *f) { return frame_enter(f, frame_u64(f)); }

/* `*count` is no larger than the frame could hold. */
static inline rntuple_frame frame_list(rntuple_frame *f, uint32_t *count) {
    rntuple_frame list = frame_enter(f, -frame_u64(f));
    *count = frame_u32(&list);
    *f->broken |= *count > list.size / sizeof(uint64_t);
    if (*f->broken) *count = 0;
    return list;
}

#endif
