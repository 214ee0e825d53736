/* reader.c - the columns of one partition of a Les Houches file. Only the numbers that are asked for are converted. */
#include "format/lhe/lhe.h"
#include "source/columns.h"

typedef struct {
    bool is_wanted;
    barn_buffer values, valid;
} lhe_column;

typedef struct {
    barn_reader base;
    const lhe_source *source;
    const lhe_partition *at;
    bool is_parsed, wants_weights;
    barn_buffer text, offsets;
    GString *scratch;
    lhe_column columns[]; /* as in the schema */
} lhe_reader;

static const barn_field *field_at(const lhe_reader *reader, size_t column) {
    return &reader->source->base.info.schema.fields[column];
}

static bool read_number(const barn_field *field, lhe_text word, double *value, barn_error *err) {
    bool is_whole = field->type == BARN_I32;
    if (lhe_number(word, value) && (!is_whole || (*value > INT32_MIN && *value <= INT32_MAX && *value == (int)*value)))
        return true;
    g_autofree char *text = g_strndup(word.at, MIN(word.end - word.at, 40)), *shown = g_strescape(text, NULL);
    return barn_fail(err, BARN_ERROR_FORMAT, "%s is '%s', which is not a%s number", field->name, shown,
                     is_whole ? " whole" : "");
}

static bool append(lhe_reader *reader, size_t column, double value, barn_error *err) {
    barn_buffer *values = &reader->columns[column].values;
    if (field_at(reader, column)->type == BARN_F64) return barn_buffer_append(values, &value, sizeof value, err);
    return barn_buffer_append(values, &(int32_t){(int32_t)value}, sizeof(int32_t), err);
}

/* Reads a line into `count` columns from `first` on. Those that are wanted go to `numbers` too. */
static bool read_line(lhe_reader *reader, lhe_text *text, size_t first, size_t count, double *numbers,
                      barn_error *err) {
    lhe_text line, word;
    if (!lhe_next_line(text, &line)) return barn_fail(err, BARN_ERROR_FORMAT, "it has too few lines");
    size_t found = 0;
    for (; lhe_next_word(&line, &word); found++) {
        size_t column = first + found;
        if (found >= count || !reader->columns[column].is_wanted) continue;
        if (!read_number(field_at(reader, column), word, &numbers[column], err) ||
            !append(reader, column, numbers[column], err))
            return false;
    }
    return found == count || barn_fail(err, BARN_ERROR_FORMAT, "a line has %zu numbers, and not %zu", found, count);
}

static bool is_particle(lhe_text line) {
    lhe_text word;
    double number;
    size_t count = 0;
    for (; lhe_next_word(&line, &word); count++)
        if (!lhe_number(word, &number)) return false;
    return count == LHE_PARTICLE_NUMBERS;
}

static bool read_particles(lhe_reader *reader, lhe_text text, size_t row, barn_error *err) {
    double numbers[LHE_MOTHER_LINK] = {0};
    if (!read_line(reader, &text, 0, LHE_EVENT_NUMBERS, numbers, err)) return false;
    int count = (int)numbers[0];
    if (count < 0) return barn_fail(err, BARN_ERROR_FORMAT, "it claims %d particles", count);
    for (int i = 0; i < count; i++) {
        if (!read_line(reader, &text, LHE_EVENT_NUMBERS, LHE_PARTICLE_NUMBERS, numbers, err)) return false;
        if (!reader->columns[LHE_MOTHER_LINK].is_wanted) continue;
        int mother = (int)numbers[LHE_FIRST_MOTHER];
        if (mother > count) return barn_fail(err, BARN_ERROR_FORMAT, "a mother is particle %d of %d", mother, count);
        if (!append(reader, LHE_MOTHER_LINK, MAX(mother, 0) - 1, err)) return false;
    }
    lhe_text line;
    if (lhe_next_line(&text, &line) && is_particle(line))
        return barn_fail(err, BARN_ERROR_FORMAT, "it has more particles than the %d that it claims", count);
    uint32_t *offsets = reader->offsets.data;
    offsets[row + 1] = offsets[row] + count;
    return true;
}

/* A weight that is given by name wins over one by position, as in pylhe. */
static bool read_weights(lhe_reader *reader, lhe_text text, size_t row, barn_error *err) {
    lhe_weights weights = {.declared = reader->source->declared, .rest = text};
    for (lhe_text name, value; lhe_next_weight(&weights, &name, &value);) {
        size_t index = lhe_weight_column(reader->source, name, reader->scratch);
        lhe_column *column = &reader->columns[index];
        if (index == 0 || !column->is_wanted) continue;
        uint8_t *valid = (uint8_t *)column->valid.data + row;
        if (*valid && weights.by_position) continue;
        if (!read_number(field_at(reader, index), value, (double *)column->values.data + row, err)) return false;
        *valid = 1;
    }
    return true;
}

static bool next_event(lhe_text *text, lhe_text *event) {
    lhe_tag tag;
    for (event->at = NULL; lhe_next_tag(text, &tag);) {
        if (lhe_is(tag.name, "event")) event->at = text->at;
        event->end = tag.start;
        if (event->at && lhe_is(tag.name, "/event")) return true;
    }
    return false;
}

static bool zero(barn_buffer *buffer, size_t count, size_t size, barn_error *err) {
    if (!barn_buffer_resize(buffer, count, size, err)) return false;
    memset(buffer->data, 0, buffer->size);
    return true;
}

static bool parse(lhe_reader *reader, barn_error *err) {
    const lhe_partition *at = reader->at;
    for (size_t i = 0; i < reader->source->fields->len; i++) {
        lhe_column *column = &reader->columns[i];
        size_t rows = i >= LHE_FIRST_WEIGHT ? at->rows : 0;
        if (column->is_wanted &&
            !(zero(&column->values, rows, sizeof(double), err) && zero(&column->valid, rows, 1, err)))
            return false;
    }
    if (!zero(&reader->offsets, at->rows + 1, sizeof(uint32_t), err) ||
        !barn_buffer_resize(&reader->text, at->size, 1, err) ||
        !barn_stream_read_at(reader->source->stream, at->offset, at->size, reader->text.data, &reader->base.cost, err))
        return false;
    lhe_text text = {reader->text.data, (char *)reader->text.data + at->size}, event;
    for (size_t row = 0; row < at->rows; row++) {
        if (!next_event(&text, &event)) return barn_fail(err, BARN_ERROR_IO, "the file changed while it was read");
        if (!read_particles(reader, lhe_content(event), row, err) ||
            (reader->wants_weights && !read_weights(reader, event, row, err)))
            return barn_error_prefix(err, "event %" PRIu64, at->first_row + row + 1);
    }
    reader->is_parsed = true;
    return true;
}

static bool read_column(barn_reader *base, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    lhe_reader *reader = (lhe_reader *)base;
    if (!reader->is_parsed && !parse(reader, err)) return false;
    const barn_field *field = field_at(reader, base->columns[slot]);
    const lhe_column *column = &reader->columns[base->columns[slot]];
    barn_column whole = {.type = field->type,
                         .depth = field->depth,
                         .rows = reader->at->rows,
                         .offsets = {field->depth ? reader->offsets.data : NULL},
                         .values = column->values.data,
                         .valid = field->nullable ? column->valid.data : NULL};
    *out = barn_column_window(&whole, rows->first, rows->count);
    return true;
}

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, G_GNUC_UNUSED barn_error *err) {
    lhe_reader *reader = (lhe_reader *)base;
    reader->at = (const lhe_partition *)reader->source->partitions.data + index;
    reader->is_parsed = false;
    *partition = (barn_partition){true, reader->at->rows, (int64_t)reader->at->first_row};
    return true;
}

static void free_reader(barn_reader *base) {
    lhe_reader *reader = (lhe_reader *)base;
    for (size_t i = 0; i < reader->source->fields->len; i++) {
        barn_buffer_clear(&reader->columns[i].values);
        barn_buffer_clear(&reader->columns[i].valid);
    }
    barn_buffer_clear(&reader->text);
    barn_buffer_clear(&reader->offsets);
    g_string_free(reader->scratch, true);
    g_free(reader);
}

barn_reader *lhe_reader_new(barn_source *source, const size_t *columns, size_t count, G_GNUC_UNUSED barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_column, .free = free_reader};
    lhe_reader *reader = g_malloc0(sizeof *reader + source->info.schema.count * sizeof(lhe_column));
    reader->base.ops = &ops;
    reader->source = (lhe_source *)source;
    reader->scratch = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        reader->columns[columns[i]].is_wanted = true;
        reader->wants_weights |= columns[i] >= LHE_FIRST_WEIGHT;
    }
    reader->columns[0].is_wanted = true; /* the number of particles */
    reader->columns[LHE_FIRST_MOTHER].is_wanted |= reader->columns[LHE_MOTHER_LINK].is_wanted;
    return &reader->base;
}
