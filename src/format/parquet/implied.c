/* implied.c - see implied.h. */
#include "format/parquet/implied.h"
#include "base/json.h"
#include "format/arrow/export.h"
#include "io/stream.h"
#include <math.h>

enum { STEP_ROWS = 4096 };

static bool is_taken(const char *name, const struct ArrowSchema *stored, const GArray *found) {
    for (int64_t i = 0; i < stored->n_children; i++)
        if (g_strcmp0(stored->children[i]->name, name) == 0) return true;
    for (guint i = 0; i < found->len; i++)
        if (g_str_equal(g_array_index(found, parquet_implied, i).field.name, name)) return true;
    return false;
}

static parquet_implied read_key(const char *name, const char *text, barn_arena *arena) {
    parquet_implied key = {.field = {.name = barn_arena_text_or_null(arena, name), .nullable = true}};
    /* A missing value is a bool, which any other file's numbers widen. */
    if (g_str_equal(text, "__HIVE_DEFAULT_PARTITION__") || g_str_equal(text, "NULL")) return key;
    key.text = barn_arena_text_or_null(arena, text);
    char *end;
    key.real = g_ascii_strtod(text, &end);
    if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &key.start, NULL))
        key.field.type = BARN_I64;
    else if (!*end && strchr(text, '.') && isfinite(key.real))
        key.field.type = BARN_F64;
    else if (g_ascii_strcasecmp(text, "true") != 0 && g_ascii_strcasecmp(text, "false") != 0)
        key.field.type = BARN_STRING;
    return key;
}

/* Only the folders that lie right around the file count, and not one further up that happens to have such a name. */
static void add_keys(GArray *found, const char *url, const struct ArrowSchema *stored, barn_arena *arena) {
    g_autofree char *path =
        barn_url_is_remote(url) ? g_strndup(url, strcspn(url, "?")) : g_canonicalize_filename(url, NULL);
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (int i = (int)g_strv_length(parts) - 2; i >= 0; i--) {
        if (!*parts[i]) continue;
        g_auto(GStrv) sides = g_strsplit(parts[i], "=", 2);
        g_autofree char *name = *sides[0] && sides[1] ? g_uri_unescape_string(sides[0], NULL) : NULL;
        if (!name) return;
        g_autofree char *text = g_uri_unescape_string(sides[1], NULL);
        parquet_implied key = read_key(name, text ? text : sides[1], arena);
        if (!is_taken(name, stored, found)) g_array_prepend_val(found, key);
    }
}

/* A program that has cut the table since may have left the note as it was. As in pyarrow, the length tells. */
static bool has_length(int64_t start, int64_t stop, int64_t step, uint64_t rows) {
    if (step == 0 || (step > 0 ? stop <= start : stop >= start)) return step != 0 && rows == 0;
    uint64_t span = step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
    return (span - 1) / (step > 0 ? (uint64_t)step : -(uint64_t)step) + 1 == rows;
}

static void add_range(GArray *found, const char *pandas, uint64_t rows, const struct ArrowSchema *stored,
                      barn_arena *arena) {
    g_autoptr(json_object) note = barn_json_parse(pandas, strlen(pandas), NULL);
    json_object *indices = barn_json_optional(note, "index_columns", json_type_array);
    json_object *range = json_length(indices) == 1 ? json_at(indices, 0) : NULL;
    const char *name = barn_json_optional_text(range, "name");
    if (!name || !*name || !json_text_is(range, "kind", "range") || is_taken(name, stored, found)) return;
    parquet_implied index = {
        .field = {.name = barn_arena_text_or_null(arena, name), .type = BARN_I64, .nullable = true},
        .start = json_integer(range, "start"),
        .step = json_integer(range, "step")};
    if (has_length(index.start, json_integer(range, "stop"), index.step, rows)) g_array_append_val(found, index);
}

GArray *barn_parquet_implied(const char *url, const char *pandas, uint64_t rows, const struct ArrowSchema *stored,
                             barn_arena *arena) {
    GArray *found = g_array_new(false, false, sizeof(parquet_implied));
    add_keys(found, url, stored, arena);
    if (pandas) add_range(found, pandas, rows, stored, arena);
    return found;
}

static void append_value(const parquet_implied *implied, uint64_t row, GByteArray *values) {
    const char *text = implied->text;
    uint64_t integer = (uint64_t)implied->start + row * (uint64_t)implied->step;
    uint8_t truth = text && g_ascii_tolower(*text) == 't';
    if (implied->field.type == BARN_I64) g_byte_array_append(values, (const uint8_t *)&integer, sizeof integer);
    if (implied->field.type == BARN_F64) g_byte_array_append(values, (const uint8_t *)&implied->real, sizeof(double));
    if (implied->field.type == BARN_BOOL) g_byte_array_append(values, &truth, 1);
    if (implied->field.type == BARN_STRING && text) g_byte_array_append(values, (const uint8_t *)text, strlen(text));
}

bool barn_parquet_implied_rows(const parquet_implied *implied, uint64_t first, size_t rows, struct ArrowArray *out,
                               barn_error *err) {
    static const uint8_t missing[STEP_ROWS];
    barn_schema schema = {1, &implied->field};
    barn_arrow_batch_start(out, schema);
    g_autoptr(GByteArray) values = g_byte_array_sized_new(STEP_ROWS);
    uint32_t ends[STEP_ROWS + 1] = {0};
    for (size_t done = 0; done < rows; done += STEP_ROWS) {
        size_t count = MIN(rows - done, STEP_ROWS);
        g_byte_array_set_size(values, 0);
        for (size_t i = 0; i < count; i++) {
            append_value(implied, first + done + i, values);
            ends[i + 1] = values->len;
        }
        barn_column column = {.type = implied->field.type,
                              .rows = count,
                              .values = values->data,
                              .text_offsets = implied->field.type == BARN_STRING ? ends : NULL,
                              .valid = implied->text || implied->step ? NULL : missing};
        if (barn_arrow_batch_append(out, &(barn_batch){.schema = schema, .rows = count, .columns = &column}, 0, count,
                                    err))
            continue;
        out->release(out);
        return false;
    }
    return true;
}
