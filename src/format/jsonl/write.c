/* write.c - rows as JSON lines: one object a row, keyed by the names of the columns. */
#include "format/cells.h"
#include "format/sink.h"

static bool prepare_lines(G_GNUC_UNUSED const barn_destination *to, const barn_batch *batch, void **lines,
                          G_GNUC_UNUSED barn_error *err) {
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < batch->schema.count; i++) {
        const char *name = batch->schema.fields[i].name;
        GString *key = g_string_new(i ? ", " : "");
        barn_json_append_text(key, name, strlen(name));
        g_ptr_array_add(keys, g_string_free(g_string_append(key, ": "), false));
    }
    GString *text = g_string_new(NULL);
    for (size_t row = 0; row < batch->rows; row++) {
        g_string_append_c(text, '{');
        for (size_t i = 0; i < batch->schema.count; i++)
            barn_cell_append(g_string_append(text, keys->pdata[i]), &batch->columns[i], row, BARN_CELL_JSON);
        g_string_append(text, "}\n");
    }
    *lines = text;
    return true;
}

static barn_sink *open_sink(const barn_destination *to, G_GNUC_UNUSED barn_schema schema,
                            G_GNUC_UNUSED unsigned threads, barn_error *err) {
    return barn_text_sink_open(to, NULL, err);
}

const barn_sink_format barn_sink_jsonl = {.endings = (const char *const[]){".jsonl", NULL},
                                          .open = open_sink,
                                          .prepare = prepare_lines,
                                          .discard = barn_text_discard};
