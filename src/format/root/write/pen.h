/* pen.h - appends ROOT's big-endian building blocks to a buffer: the counterpart of cursor.h.
 * Failure sticks, with `err` set, so a writer checks `failed` once at its end. */
#ifndef BARN_FORMAT_ROOT_WRITE_PEN_H
#define BARN_FORMAT_ROOT_WRITE_PEN_H

#include "base/buffer.h"
#include "format/root/records.h"

typedef struct {
    barn_buffer bytes;
    barn_error *err;
    bool failed;
} root_pen;

static inline void root_pen_clear(root_pen *pen) { barn_buffer_clear(&pen->bytes); }
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(root_pen, root_pen_clear)

static inline void root_put_bytes(root_pen *pen, const void *bytes, size_t size) {
    pen->failed = pen->failed || !barn_buffer_append(&pen->bytes, bytes, size, pen->err);
}

/* Room for so many bytes, or NULL after a failure. */
static inline void *root_extend(root_pen *pen, size_t size) {
    void *room = pen->failed ? NULL : barn_buffer_extend(&pen->bytes, size, 1, pen->err);
    pen->failed = !room;
    return room;
}

static inline void root_put(root_pen *pen, size_t width, uint64_t value) {
    uint64_t swapped = GUINT64_TO_BE(value);
    root_put_bytes(pen, (const uint8_t *)&swapped + sizeof swapped - width, width);
}

static inline void root_put_double(root_pen *pen, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    root_put(pen, 8, bits);
}

static inline size_t root_string_size(const char *text) { return strlen(text) + (strlen(text) < 255 ? 1 : 5); }

static inline void root_put_text(root_pen *pen, const char *text, size_t size) {
    root_put(pen, 1, MIN(size, 255));
    if (size >= 255) root_put(pen, 4, size);
    root_put_bytes(pen, text, size);
}

static inline void root_put_string(root_pen *pen, const char *text) { root_put_text(pen, text, strlen(text)); }

/* Leaves room for a byte count, and returns its place for root_end_count. */
static inline size_t root_begin_count(root_pen *pen) {
    root_put(pen, 4, 0);
    return pen->bytes.size - 4;
}

static inline size_t root_begin_frame(root_pen *pen, int version) {
    size_t place = root_begin_count(pen);
    root_put(pen, 2, version);
    return place;
}

static inline void root_end_count(root_pen *pen, size_t place) {
    uint32_t word = GUINT32_TO_BE((pen->bytes.size - place - 4) | ROOT_BYTE_COUNT);
    if (!pen->failed) memcpy((uint8_t *)pen->bytes.data + place, &word, sizeof word);
}

#endif
