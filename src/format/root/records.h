/* records.h - ROOT's building blocks, which are big-endian: positions, strings, and what frames an object. */
#ifndef BARN_FORMAT_ROOT_RECORDS_H
#define BARN_FORMAT_ROOT_RECORDS_H

#include "base/cursor.h"

enum {
    ROOT_BYTE_COUNT = 0x40000000, /* marks a word as the count of the bytes that follow it */
    ROOT_MEMBERWISE = 0x4000,     /* in a collection's version: it is stored member by member */
    ROOT_REFERENCED = 0x10,       /* in TObject's fBits: two bytes of process id follow */
};

/* Not terminated. */
typedef struct {
    const char *text;
    size_t size;
} root_text;

/* A position in the file. */
static inline uint64_t root_position(barn_cursor *c, bool wide) {
    uint64_t high = wide ? barn_cursor_be32(c) : 0;
    return high << 32 | barn_cursor_be32(c);
}

/* A length of one byte, or of 255 and four more; then the bytes. */
static inline root_text root_string(barn_cursor *c) {
    size_t size = barn_cursor_u8(c);
    if (size == 255) size = barn_cursor_be32(c);
    const uint8_t *bytes = barn_cursor_bytes(c, size);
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

static inline root_frame root_frame_open(barn_cursor *c) {
    root_frame frame = {0};
    size_t count = 0;
    if (barn_cursor_left(c) >= 4 && barn_load_be32(c->data + c->pos) & ROOT_BYTE_COUNT) {
        count = barn_cursor_be32(c) & ~ROOT_BYTE_COUNT;
        c->failed |= count < 2 || count > barn_cursor_left(c);
        if (!c->failed) frame.end = c->pos + count;
    }
    frame.version = barn_cursor_be16(c);
    if (frame.version == 0 && count >= 6) frame.checksum = barn_cursor_be32(c);
    return frame;
}

/* Fails unless the object was read to its last byte. */
static inline void root_frame_close(barn_cursor *c, root_frame frame) { c->failed |= frame.end && frame.end != c->pos; }

/* Passes over what is left of the object. */
static inline void root_frame_skip(barn_cursor *c, root_frame frame) {
    c->failed |= frame.end < c->pos;
    if (!c->failed) c->pos = frame.end;
}

/* Returns the object's fBits. */
static inline uint32_t root_read_tobject(barn_cursor *c) {
    root_frame_open(c);
    barn_cursor_be32(c); /* fUniqueID */
    uint32_t bits = barn_cursor_be32(c);
    if (bits & ROOT_REFERENCED) barn_cursor_be16(c);
    return bits;
}

/* What stands before the objects of a TClonesArray: frame | TObject | name | "Class;version" | length | lowest index */
typedef struct {
    root_frame frame;
    bool memberwise; /* or else each object is behind a byte, which is 0 for a gap */
    root_text item_class;
    uint32_t length;
} root_clones;

static inline root_clones root_clones_begin(barn_cursor *c) {
    enum { BYPASS_STREAMER = 1 << 12 };
    root_clones clones = {.frame = root_frame_open(c)};
    clones.memberwise = root_read_tobject(c) & BYPASS_STREAMER;
    root_string(c);
    clones.item_class = root_string(c);
    const char *version = memchr(clones.item_class.text, ';', clones.item_class.size);
    if (version) clones.item_class.size = version - clones.item_class.text;
    clones.length = barn_cursor_be32(c);
    barn_cursor_be32(c);
    return clones;
}

#endif
