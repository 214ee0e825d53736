/* row_keys.c - see row_keys.h. */
#include "source/row_keys.h"
#include "source/columns.h"
#include <math.h>

enum { STEP_ROWS = 1 << 12 };

static bool find_column(const barn_source *source, const char *spelt, size_t *column, barn_error *err) {
    g_auto(GStrv) names = g_strsplit(spelt, "=", -1);
    for (char **name = names; *name; name++)
        if (barn_source_find(source, g_strstrip(*name), column, NULL)) return true;
    return barn_source_find(source, names[0] ? names[0] : "", column, err);
}

bool barn_key_columns_find(const barn_source *source, const char *names, barn_key_columns *key, barn_error *err) {
    g_auto(GStrv) parts = g_strsplit(names, ",", -1);
    key->width = g_strv_length(parts);
    if (key->width == 0 || key->width > BARN_MAX_KEY_WIDTH)
        return barn_fail(err, BARN_ERROR_USAGE, "a key has 1 to %d columns, such as run,event", BARN_MAX_KEY_WIDTH);
    for (size_t i = 0; i < key->width; i++) {
        if (!find_column(source, parts[i], &key->columns[i], err)) return barn_error_prefix(err, "the key '%s'", names);
        const barn_field *field = &source->info.schema.fields[key->columns[i]];
        if (field->depth > 0 || field->type == BARN_STRING)
            return barn_fail(err, BARN_ERROR_USAGE, "%s: the key '%s' must hold one number a row", source->info.url,
                             field->name);
    }
    return true;
}

/* A whole number is itself, and any other its bits. Large floats stand for several integers each, so they fail. */
static bool convert_floats(const barn_column *column, int64_t *out) {
    bool is_single = column->type == BARN_F32;
    for (size_t i = 0; i < column->rows; i++) {
        double x = is_single ? ((const float *)column->values)[i] : ((const double *)column->values)[i];
        if (!(fabs(x) < (is_single ? 0x1p24 : 0x1p53))) return false;
        out[i] = (int64_t)x;
        if ((double)out[i] != x) memcpy(&out[i], &x, sizeof x);
    }
    return true;
}

static bool convert(const barn_reader *reader, size_t slot, const barn_column *column, int64_t *out, barn_error *err) {
    const barn_source_info *info = &reader->source->info;
    const char *name = info->schema.fields[reader->columns[slot]].name;
    if (column->valid && memchr(column->valid, 0, column->rows))
        return barn_fail(err, BARN_ERROR_FORMAT, "%s: the key '%s' is missing in some rows", info->url, name);
    if (column->type != BARN_F32 && column->type != BARN_F64)
        return barn_values_widen(column->values, column->type == BARN_U64 ? BARN_I64 : column->type, column->rows, out,
                                 BARN_I64, err);
    return convert_floats(column, out) ||
           barn_fail(err, BARN_ERROR_FORMAT, "%s: the key '%s' has a NaN, or a float too large to tell events apart",
                     info->url, name);
}

bool barn_row_keys_append(const barn_reader *reader, const barn_column *columns, size_t width, barn_buffer *keys,
                          barn_error *err) {
    enum { CONVERTED_ROWS = 512 };
    int64_t numbers[CONVERTED_ROWS], *out = barn_buffer_extend(keys, columns->rows, width * sizeof *out, err);
    for (size_t first = 0, count; out && (count = MIN(CONVERTED_ROWS, columns->rows - first)); first += count) {
        for (size_t slot = 0; slot < width; slot++) {
            barn_column some = barn_column_window(&columns[slot], first, count);
            if (!convert(reader, slot, &some, numbers, err)) return false;
            for (size_t i = 0; i < count; i++) out[(first + i) * width + slot] = numbers[i];
        }
    }
    return out != NULL;
}

bool barn_row_keys_read(barn_reader *reader, size_t width, uint64_t first, uint64_t count, barn_buffer *keys,
                        barn_error *err) {
    barn_column columns[BARN_MAX_KEY_WIDTH] = {0};
    for (barn_rows run = {.first = first}; (run.count = MIN(STEP_ROWS, first + count - run.first));
         run.first += run.count) {
        for (size_t slot = 0; slot < width; slot++)
            if (!barn_reader_read(reader, slot, &run, &columns[slot], err)) return false;
        if (!barn_row_keys_append(reader, columns, width, keys, err)) return false;
    }
    return true;
}

char *barn_row_key_text(const barn_source *source, const barn_key_columns *columns, const int64_t *key) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < columns->width; i++) {
        const barn_field *field = &source->info.schema.fields[columns->columns[i]];
        g_string_append_printf(text, "%s%s=", i ? ", " : "", field->name);
        double fraction;
        memcpy(&fraction, &key[i], sizeof fraction);
        if (field->type >= BARN_F32 && fabs((double)key[i]) >= 0x1p53)
            g_string_append_printf(text, "%.17g", fraction);
        else
            g_string_append_printf(text, field->type == BARN_U64 ? "%" PRIu64 : "%" PRId64, key[i]);
    }
    return g_string_free(text, false);
}
