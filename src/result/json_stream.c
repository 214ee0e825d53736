/* json_stream.c - see json_stream.h. */
#include "result/json_stream.h"
#include <barn/number.h>
#include <errno.h>
#include <math.h>

static void append_text(GString *out, const char *text) {
    const char *end = text;
    while (g_ascii_isprint(*end) && *end != '"' && *end != '\\') end++;
    if (*end) {
        g_autoptr(json_object) json = barn_json_text(text);
        g_string_append(out, json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
        return;
    }
    g_string_append_c(out, '"');
    g_string_append_len(out, text, end - text);
    g_string_append_c(out, '"');
}

void barn_json_put_bytes(barn_json_stream *out, size_t size) {
    if (!out->cause && fwrite(out->piece->str, 1, size, out->file) < size) out->cause = errno;
}

void barn_json_next(barn_json_stream *out, const char *key) {
    barn_json_drain(out);
    GString *piece = out->piece;
    if (piece->len && piece->str[piece->len - 1] != '{' && piece->str[piece->len - 1] != '[')
        g_string_append_c(piece, ',');
    if (!key) return;
    append_text(piece, key);
    g_string_append_c(piece, ':');
}

void barn_json_raw(barn_json_stream *out, const char *text) {
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        size = MIN(left, BARN_JSON_PIECE);
        g_string_append_len(out->piece, text, (gssize)size);
        barn_json_drain(out);
    }
}

void barn_json_begin(barn_json_stream *out, const char *key, const char *text) {
    barn_json_next(out, key);
    barn_json_raw(out, text);
}

void barn_json_write_text(barn_json_stream *out, const char *key, const char *text) {
    barn_json_next(out, key);
    append_text(out->piece, text);
}

/* These two have room for BARN_NUMBER_SIZE + 2 bytes, and return their end. */

static char *print_count(char *out, uint64_t count) {
    char *end = out + 1;
    for (uint64_t rest = count; rest >= 10; rest /= 10) end++;
    for (char *digit = end; digit > out; count /= 10) *--digit = (char)('0' + count % 10);
    return end;
}

static char *print_number(char *out, double value) {
    if (value >= 0 && value < 1e15 && value == (double)(int64_t)value) /* most cells of most histograms */
        return print_count(out, (uint64_t)value);
    if (isfinite(value)) return out + strlen(barn_format_double(value, out));
    *out = '"';
    out += 1 + strlen(barn_format_double(value, out + 1));
    *out = '"';
    return out + 1;
}

void barn_json_write_count(barn_json_stream *out, const char *key, uint64_t count) {
    char text[BARN_NUMBER_SIZE + 2];
    barn_json_next(out, key);
    g_string_append_len(out->piece, text, print_count(text, count) - text);
}

void barn_json_write_number(barn_json_stream *out, const char *key, double number) {
    char text[BARN_NUMBER_SIZE + 2];
    barn_json_next(out, key);
    g_string_append_len(out->piece, text, print_number(text, number) - text);
}

static void write_row(barn_json_stream *out, const double *numbers, size_t count) {
    enum { AT_ONCE = 128 };
    char text[AT_ONCE * (BARN_NUMBER_SIZE + 3)];
    for (size_t first = 0; first < count; first += AT_ONCE) {
        char *end = text;
        for (size_t i = first; i < MIN(count, first + AT_ONCE); i++) {
            if (i) *end++ = ',';
            end = print_number(end, numbers[i]);
        }
        g_string_append_len(out->piece, text, end - text);
        barn_json_drain(out);
    }
}

void barn_json_write_array(barn_json_stream *out, const char *key, const double *numbers, const size_t *extents,
                           size_t levels) {
    barn_json_begin(out, key, "[");
    size_t stride = 1;
    for (size_t level = 1; level < levels; level++) stride *= extents[level];
    if (levels == 1) write_row(out, numbers, extents[0]);
    for (size_t i = 0; levels > 1 && i < extents[0]; i++)
        barn_json_write_array(out, NULL, numbers + i * stride, extents + 1, levels - 1);
    g_string_append_c(out->piece, ']');
}

bool barn_json_write_taken(barn_json_stream *out, const char *key, json_object *value, barn_error *err) {
    g_autofree char *text = barn_json_take_print(value, err);
    if (text) barn_json_begin(out, key, text);
    return text != NULL;
}

bool barn_json_write_members(barn_json_stream *out, json_object *object, barn_error *err) {
    json_object_object_foreach(object, key, value) {
        if (!barn_json_write_taken(out, key, json_object_get(value), err)) return false;
    }
    return true;
}

bool barn_json_write_file(FILE *file, barn_json_writer *write, const void *subject, barn_error *err) {
    g_autoptr(GString) piece = g_string_new(NULL);
    barn_json_stream out = {.file = file, .piece = piece};
    if (!write(&out, subject, err)) return false;
    barn_json_put_bytes(&out, piece->len);
    if (out.cause) errno = out.cause;
    return true;
}

char *barn_json_write_string(barn_json_writer *write, const void *subject, barn_error *err) {
    g_auto(barn_buffer) text = {0};
    FILE *file = barn_buffer_open(&text, err);
    bool ok = file && barn_buffer_close(file, barn_json_write_file(file, write, subject, err), err) &&
              barn_buffer_append(&text, "", 1, err);
    return ok ? g_steal_pointer(&text.data) : NULL;
}
