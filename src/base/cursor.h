/* cursor.h - reads values from untrusted bytes without leaving the buffer. It borrows the bytes, and knows no format.
 *
 * Invariant: pos <= size. Failure sticks: after it every read gives 0 or NULL. So a parser reads its fields in a row
 * and checks `failed` once, before a value that it read sizes an allocation, bounds a loop or becomes an index. */
#ifndef BARN_BASE_CURSOR_H
#define BARN_BASE_CURSOR_H

#include "base/base.h"

typedef struct {
    const uint8_t *data;
    size_t size, pos;
    bool failed;
} barn_cursor;

static inline barn_cursor barn_cursor_over(const void *data, size_t size) {
    return (barn_cursor){.data = data, .size = size};
}

static inline size_t barn_cursor_left(const barn_cursor *c) { return c->size - c->pos; }

/* The bytes that are left. Nothing is added to the NULL of an empty cursor. */
static inline const uint8_t *barn_cursor_rest(const barn_cursor *c) { return c->pos ? c->data + c->pos : c->data; }

static inline const uint8_t *barn_cursor_bytes(barn_cursor *c, uint64_t count) {
    c->failed |= count > barn_cursor_left(c); /* pos + count could wrap */
    if (c->failed) return NULL;
    c->pos += count;
    return c->data + c->pos - count;
}

/* The next `size` bytes, with a cursor of their own. If they are not there, both have failed. */
static inline barn_cursor barn_cursor_part(barn_cursor *c, uint64_t size) {
    const uint8_t *bytes = barn_cursor_bytes(c, size);
    return (barn_cursor){.data = bytes, .size = c->failed ? 0 : size, .failed = c->failed};
}

static inline uint8_t barn_cursor_u8(barn_cursor *c) {
    const uint8_t *bytes = barn_cursor_bytes(c, 1);
    return bytes ? bytes[0] : 0;
}

/* A little-endian integer of up to 8 bytes. */
static inline uint64_t barn_cursor_le(barn_cursor *c, size_t size) {
    uint64_t value = 0;
    c->failed |= size > sizeof value;
    const uint8_t *bytes = barn_cursor_bytes(c, size);
    if (bytes) memcpy(&value, bytes, size);
    return GUINT64_FROM_LE(value);
}

/* These two check nothing. */
static inline uint32_t barn_load_be32(const uint8_t *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT32_FROM_BE(value);
}

static inline uint64_t barn_load_be64(const uint8_t *bytes) {
    return (uint64_t)barn_load_be32(bytes) << 32 | barn_load_be32(bytes + 4);
}

static inline uint16_t barn_cursor_be16(barn_cursor *c) {
    const uint8_t *bytes = barn_cursor_bytes(c, 2);
    return bytes ? bytes[0] << 8 | bytes[1] : 0;
}

static inline uint32_t barn_cursor_be32(barn_cursor *c) {
    const uint8_t *bytes = barn_cursor_bytes(c, 4);
    return bytes ? barn_load_be32(bytes) : 0;
}

#endif
