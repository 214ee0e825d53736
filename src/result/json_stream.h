/* json_stream.h - JSON that is written as it is made, through a small buffer. Commas come by themselves. */
#ifndef BARN_RESULT_JSON_STREAM_H
#define BARN_RESULT_JSON_STREAM_H

#include "base/buffer.h"
#include "base/json.h"

enum { BARN_JSON_PIECE = 64 << 10 };

typedef struct {
    FILE *file;     /* whose failed writes are for its owner to find */
    GString *piece; /* what is not yet written; never empty once anything was added */
    int cause;      /* the errno of a write that failed, or 0 */
} barn_json_stream;

/* Writes the start of the piece. */
void barn_json_put_bytes(barn_json_stream *out, size_t size);

/* Writes all but the last byte, which tells whether a comma must follow. */
static inline void barn_json_drain(barn_json_stream *out) {
    if (out->piece->len < BARN_JSON_PIECE) return;
    barn_json_put_bytes(out, out->piece->len - 1);
    g_string_erase(out->piece, 0, (gssize)out->piece->len - 1);
}

/* Starts the next member of an object, or with no key the next item of an array. */
void barn_json_next(barn_json_stream *out, const char *key);
/* Adds text as it is. */
void barn_json_raw(barn_json_stream *out, const char *text);
/* These start a member or an item, and write its value or the beginning of it. */
void barn_json_begin(barn_json_stream *out, const char *key, const char *text);
void barn_json_write_text(barn_json_stream *out, const char *key, const char *text);
void barn_json_write_count(barn_json_stream *out, const char *key, uint64_t count);
void barn_json_write_number(barn_json_stream *out, const char *key, double number);
/* Nested arrays, the first extent outermost. */
void barn_json_write_array(barn_json_stream *out, const char *key, const double *numbers, const size_t *extents,
                           size_t levels);
bool barn_json_write_taken(barn_json_stream *out, const char *key, json_object *value, barn_error *err);
/* Adds the members of an object to the one that is open. */
bool barn_json_write_members(barn_json_stream *out, json_object *object, barn_error *err);

typedef bool barn_json_writer(barn_json_stream *out, const void *subject, barn_error *err);
/* If a write failed, errno is left at its cause. */
bool barn_json_write_file(FILE *file, barn_json_writer *write, const void *subject, barn_error *err);
/* The caller frees the text. */
char *barn_json_write_string(barn_json_writer *write, const void *subject, barn_error *err);

#endif
