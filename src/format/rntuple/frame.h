/* frame.h - the little-endian values and nested frames of an envelope.
 * A frame starts with its size, negative for a list, which then gives its length. Readers skip what they do not know
 * at a frame's end. A failure is shared by all frames of the envelope, so that its parser checks one flag. */
#ifndef BARN_FORMAT_RNTUPLE_FRAME_H
#define BARN_FORMAT_RNTUPLE_FRAME_H

#include "base/arena.h"
#include "base/cursor.h"

typedef struct {
    barn_cursor in;
    bool *broken;
} rntuple_frame;

static inline barn_cursor frame_take(rntuple_frame *f, uint64_t size) {
    f->in.failed |= *f->broken;
    barn_cursor part = barn_cursor_part(&f->in, size);
    *f->broken = part.failed;
    return part;
}

static inline const uint8_t *frame_bytes(rntuple_frame *f, uint64_t size) { return frame_take(f, size).data; }

static inline uint64_t frame_uint(rntuple_frame *f, size_t size) {
    barn_cursor field = frame_take(f, size);
    return barn_cursor_le(&field, size);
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
    return (rntuple_frame){frame_take(f, size_with_preamble - sizeof(uint64_t)), f->broken};
}

static inline rntuple_frame frame_record(rntuple_frame *f) { return frame_enter(f, frame_u64(f)); }

/* `*count` is no larger than the frame could hold. */
static inline rntuple_frame frame_list(rntuple_frame *f, uint32_t *count) {
    rntuple_frame list = frame_enter(f, -frame_u64(f));
    *count = frame_u32(&list);
    *f->broken |= *count > list.in.size / sizeof(uint64_t);
    if (*f->broken) *count = 0;
    return list;
}

#endif
