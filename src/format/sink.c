/* sink.c - the table of the formats that write rows, and the sink for text. */
#include "format/sink.h"
#include <barn/output.h>

#define X(name) extern const barn_sink_format barn_sink_##name;
#include "sinks.inc"
#undef X

static const barn_sink_format *const formats[] = {
#define X(name) &barn_sink_##name,
#include "sinks.inc"
#undef X
};

const barn_sink_format *barn_sink_format_at(size_t index) {
    return index < G_N_ELEMENTS(formats) ? formats[index] : NULL;
}

const barn_sink_format *barn_sink_format_of(const char *path) {
    g_autofree char *name = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        for (const char *const *ending = formats[i]->endings; *ending; ending++)
            if (g_str_has_suffix(name, *ending)) return formats[i];
    return NULL;
}

typedef struct {
    barn_sink base;
    const barn_destination *to;
    barn_output *output; /* NULL if the text is printed */
} text_sink;

void barn_text_discard(void *lines) { g_string_free(lines, true); }

static bool put_text(const text_sink *sink, const GString *text, barn_error *err) {
    if (sink->output) return barn_output_write(sink->output, text->str, text->len, err);
    return sink->to->print(text->str, text->len, err);
}

static bool write_text(barn_sink *base, const barn_batch *batch, void *prepared, barn_error *err) {
    const text_sink *sink = (text_sink *)base;
    if (prepared) return put_text(sink, prepared, err);
    if (!sink->to->format->prepare(sink->to, batch, &prepared, err)) return false;
    g_autoptr(GString) lines = prepared;
    return put_text(sink, lines, err);
}

static bool commit_text(barn_sink *base, barn_error *err) {
    const text_sink *sink = (text_sink *)base;
    return !sink->output || barn_output_commit(sink->output, err);
}

static void close_text(barn_sink *base) {
    text_sink *sink = (text_sink *)base;
    g_clear_pointer(&sink->output, barn_output_close);
    g_free(sink);
}

barn_sink *barn_text_sink_open(const barn_destination *to, const GString *heading, barn_error *err) {
    static const barn_sink_ops ops = {.write = write_text, .commit = commit_text, .close = close_text};
    barn_output *output = to->path ? barn_output_open(to->path, BARN_OUTPUT_ROWS, err) : NULL;
    if (to->path && !output) return NULL;
    text_sink *sink = g_new(text_sink, 1);
    *sink = (text_sink){{&ops}, to, output};
    if (!heading || put_text(sink, heading, err)) return &sink->base;
    close_text(&sink->base);
    return NULL;
}
