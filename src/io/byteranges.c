/* byteranges.c - see byteranges.h. */
#include "io/byteranges.h"

enum { FRAMING_FOR_EACH_RANGE = 4096 };

static bool garbled(const char *how, barn_error *err) {
    return barn_fail(err, BARN_ERROR_IO, "the server's answer is garbled: %s", how);
}

static bool read_number(const char **text, char terminator, uint64_t *number) {
    char *end;
    *number = g_ascii_strtoull(*text, &end, 10);
    if (!g_ascii_isdigit(**text) || *end != terminator || *number > INT64_MAX) return false;
    *text = end + 1;
    return true;
}

/* "bytes" FIRST "-" LAST "/" (SIZE | "*") */
static bool read_content_range(barn_byteranges *body, const char *text, barn_error *err) {
    static const char unit[] = "bytes ";
    text += strspn(text, " \t");
    if (g_ascii_strncasecmp(text, unit, strlen(unit)) != 0) return garbled("a range is not in bytes", err);
    text += strlen(unit);
    uint64_t first, last, size = body->file_size;
    if (!read_number(&text, '-', &first) || !read_number(&text, '/', &last) || last < first ||
        (strcmp(text, "*") != 0 && !read_number(&text, '\0', &size)))
        return garbled("a range makes no sense", err);
    if (body->file_size != BARN_SIZE_UNKNOWN && size != body->file_size)
        return barn_fail(err, BARN_ERROR_FORMAT, "the file changed on the server while it was read");
    body->file_size = size;
    body->offset = first;
    body->left = last - first + 1;
    return true;
}

bool barn_byteranges_single(barn_byteranges *body, const char *content_range, barn_error *err) {
    body->state = BYTERANGES_PART;
    return read_content_range(body, content_range, err);
}

static bool end_line(barn_byteranges *body, barn_error *err) {
    static const char header[] = "content-range:";
    body->line[body->line_size] = '\0';
    body->line_size = 0;
    const char *line = g_strchomp(body->line);
    if (body->state == BYTERANGES_BOUNDARY) {
        if (!*line) return true;
        body->state = BYTERANGES_HEADERS;
        return g_str_has_prefix(line, "--") || garbled("a part has the wrong length", err);
    }
    if (!*line) body->state = body->left ? BYTERANGES_PART : BYTERANGES_BOUNDARY;
    return g_ascii_strncasecmp(line, header, strlen(header)) != 0 ||
           read_content_range(body, line + strlen(header), err);
}

/* The bytes are those of the file from body->offset on. Each range takes what continues it. */
static void place(barn_byteranges *body, const char *bytes, size_t size) {
    size_t index = barn_ranges_find(body->ranges, body->count, body->offset);
    for (uint64_t end = body->offset + size; index < body->count && body->ranges[index].offset < end; index++) {
        const barn_range *range = &body->ranges[index];
        uint64_t from = range->offset + body->filled[index], to = MIN(end, range->offset + range->size);
        if (from < body->offset || from >= to) continue;
        memcpy((char *)range->out + body->filled[index], bytes + (from - body->offset), to - from);
        body->filled[index] += to - from;
    }
}

bool barn_byteranges_feed(barn_byteranges *body, const char *bytes, size_t size, barn_error *err) {
    for (const char *end = bytes + size; bytes < end;) {
        if (body->state == BYTERANGES_PART) {
            size_t count = MIN(body->left, (size_t)(end - bytes));
            body->received += count;
            if (body->received > body->file_size) return garbled("it is longer than the file", err);
            place(body, bytes, count);
            bytes += count;
            body->offset += count;
            body->left -= count;
            if (body->left == 0) body->state = BYTERANGES_BOUNDARY;
            continue;
        }
        if (++body->framing > FRAMING_FOR_EACH_RANGE * (body->count + 1)) return garbled("it has no parts", err);
        char c = *bytes++;
        if (c == '\n' && !end_line(body, err)) return false;
        if (c != '\n' && body->line_size + 1 < sizeof body->line) body->line[body->line_size++] = c;
    }
    return true;
}
