/* cursor.h - reads ROOT's big-endian building blocks from untrusted bytes without leaving the buffer.
 * Invariant: pos <= size. Failure sticks: after it every read gives zero, so a parser checks `failed` once, before a
 * value that it read sizes an allocation or bounds a loop. */
#ifndef BARN_FORMAT_ROOT_CURSOR_H
#define BARN_FORMAT_ROOT_CURSOR_H

#include "base/base.h"

enum {
    ROOT_BYTE_COUNT = 0x40000000, /* marks a word as the count of the bytes that follow it */
    ROOT_MEMBERWISE = 0x4000,     /* in a collection's version: it is stored member by member */
    ROOT_REFERENCED = 0x10,       /* in TObject's fBits: two bytes of process id follow */
};

typedef struct {
    const uint8_t *data;
    size_t size, pos;
    bool failed;
} root_cursor;

/* Not terminated. */
typedef struct {
    const char *text;
    size_t size;
} root_text;

static inline uint32_t root_load_u32(const uint8_t *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT32_FROM_BE(value);
}

static inline uint64_t root_load_u64(const uint8_t *bytes) {
    return (uint64_t)root_load_u32(bytes) << 32 | root_load_u32(bytes + 4);
}

static inline size_t root_left(const root_cursor *c) { return c->size - c->pos; }

static inline const uint8_t *root_bytes(root_cursor *c, uint64_t count) {
    c->failed |= count > root_left(c);
    if (c->failed) return NULL;
    c->pos += count;
    return c->data + c->pos - count;
}

static inline uint8_t root_u8(root_cursor *c) {
    const uint8_t *bytes = root_bytes(c, 1);
    return bytes ? bytes[0] : 0;
}

static inline uint16_t root_u16(root_cursor *c) {
    const uint8_t *bytes = root_bytes(c, 2);
    return bytes ? bytes[0] << 8 | bytes[1] : 0;
}

static inline uint32_t root_u32(root_cursor *c) {
    const uint8_t *bytes = root_bytes(c, 4);
    return bytes ? root_load_u32(bytes) : 0;
}

/* A position in the file. */
static inline uint64_t root_position(root_cursor *c, bool wide) {
    uint64_t high = wide ? root_u32(c) : 0;
    return high << 32 | root_u32(c);
}

/* A length of one byte, or of 255 and four more; then the bytes. */
static inline root_text root_string(root_cursor *c) {
    size_t size = root_u8(c);
    if (size == 255) size = root_u32(c);
    const uint8_t *bytes = root_bytes(c, size);
    return bytes ? (root_text){(const char *)bytes, size} : (root_text){"", 0};
}

static inline bool root_text_is(root_text text, const char *word) {
    return text.size == strlen(word) && memcmp(text.text, word, text.size) == 0;
}

/* What stands before an object: a byte count (which old writers leave out), then its class's version. A class that
 * has no version number gives 0 and its checksum. */
typedef struct {
    size_t end; /* 0 without a byte count */
    uint16_t version;
    uint32_t checksum;
} root_frame;

static inline root_frame root_frame_open(root_cursor *c) {
    root_frame frame = {0};
    size_t count = 0;
    if (root_left(c) >= 4 && root_load_u32(c->data + c->pos) & ROOT_BYTE_COUNT) {
        count = root_u32(c) & ~ROOT_BYTE_COUNT;
        c->failed |= count < 2 || count > root_left(c);
        if (!c->failed) frame.end = c->pos + count;
    }
    frame.version = root_u16(c);
    if (frame.version == 0 && count >= 6) frame.checksum = root_u32(c);
    return frame;
}

/* Fails unless the object was read to its last byte. */
static inline void root_frame_close(root_cursor *c, root_frame frame) { c->failed |= frame.end && frame.end != c->pos; }

/* Passes over what is left of the object. */
static inline void root_frame_skip(root_cursor *c, root_frame frame) {
    c->failed |= frame.end < c->pos;
    if (!c->failed) c->pos = frame.end;
}

/* Returns the object's fBits. */
static inline uint32_t root_read_tobject(root_cursor *c) {
    root_frame_open(c);
    root_u32(c); /* fUniqueID */
    uint32_t bits = root_u32(c);
    if (bits & ROOT_REFERENCED) root_u16(c);
    return bits;
}

/* What stands before the objects of a TClonesArray: frame | TObject | name | "Class;version" | length | lowest index */
typedef struct {
    root_frame frame;
    bool memberwise; /* or else each object is behind a byte, which is 0 for a gap */
    root_text item_class;
    uint32_t length;
} root_clones;

static inline root_clones root_clones_begin(root_cursor *c) {
    enum { BYPASS_STREAMER = 1 << 12 };
    root_clones clones = {.frame = root_frame_open(c)};
    clones.memberwise = root_read_tobject(c) & BYPASS_STREAMER;
    root_string(c);
    clones.item_class = root_string(c);
    const char *version = memchr(clones.item_class.text, ';', clones.item_class.size);
    if (version) clones.item_class.size = version - clones.item_class.text;
    clones.length = root_u32(c);
    root_u32(c);
    return clones;
}

#endif
