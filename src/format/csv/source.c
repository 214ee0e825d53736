/* source.c - CSV as a format: a file of one table, whose layout is read from a sample at its start. */
#include "format/csv/source.h"
#include "source/identity.h"

enum { SAMPLE = 4 * CSV_BLOCK };

static const char TABLE[] = "rows";

typedef struct {
    barn_file base;
    barn_stream *stream;
    csv_options options;
    atomic_bool taken; /* a pipe gives its bytes to one source only */
} csv_file;

static void close_source(barn_source *base) {
    csv_source *source = (csv_source *)base;
    barn_csv_input_close(&source->input);
    barn_arena_clear(&source->layout.arena);
    pthread_mutex_destroy(&source->lock);
    g_free(source->row_counts);
    g_free(source);
}

/* Reads the sample, which grows if it holds no whole row, and indexes it up to *position. */
static bool read_sample(csv_layout *layout, csv_block *sample, const csv_options *options, size_t *position,
                        barn_error *err) {
    barn_csv_block_start(sample, 0, 1);
    for (size_t size = SAMPLE;; size *= 4) {
        if (!barn_csv_block_fill(sample, size, err)) return false;
        bool last_try = sample->final || size >= CSV_LONGEST_ROW;
        if (!barn_csv_find_header(layout, sample, options, err)) {
            if (last_try || memchr(sample->text, '\n', sample->size)) return false;
            continue;
        }
        *position = layout->first_row;
        if (!barn_csv_index(sample, &layout->dialect, position, sample->size, err)) return false;
        if (sample->rows || last_try) return true;
    }
}

/* Whether the rows are so long that one might span a block, which only reading in order can cope with. */
static bool has_long_rows(const csv_block *sample, size_t width, size_t indexed) {
    const uint32_t *bounds = sample->bounds.data;
    for (size_t row = 0; row < sample->rows; row++, bounds += width + 1)
        if (bounds[width] - bounds[0] > CSV_BLOCK / 4) return true;
    return sample->size - indexed > CSV_BLOCK / 4;
}

static void describe(csv_source *source, const csv_block *sample, const csv_options *options) {
    csv_layout *layout = &source->layout;
    char separator = layout->dialect.separator;
    source->notes[0] = "separator";
    if (separator == ' ')
        source->notes[1] = "space";
    else if (separator == '\t')
        source->notes[1] = "tab";
    else
        source->notes[1] = barn_arena_text(&layout->arena, &separator, 1);
    source->notes[2] = "decimal";
    source->notes[3] = layout->dialect.decimal == ',' ? "," : ".";
    source->base.info = (barn_source_info){.table = TABLE,
                                           .schema = {layout->dialect.width, layout->fields},
                                           .events = sample->final ? (int64_t)sample->rows : -1,
                                           .partitions = -1,
                                           .chunk = options->chunk,
                                           .notes = source->notes};
}

static bool prepare_partitions(csv_source *source, csv_block *sample, size_t indexed, barn_error *err) {
    csv_input *input = &source->input;
    size_t first_row = source->layout.first_row;
    if (!input->sequential && !has_long_rows(sample, source->layout.dialect.width, indexed)) {
        uint64_t partitions = (barn_stream_size(input->stream) - first_row + CSV_BLOCK - 1) / CSV_BLOCK;
        source->base.info.partitions = (int64_t)partitions;
        source->row_counts = g_try_new0(atomic_uint_least32_t, partitions + 1);
        return source->row_counts || barn_fail(err, BARN_ERROR_LIMIT, "it is too large");
    }
    if (!input->sequential) input->raw_taken = sample->size;
    input->sequential = true;
    const char *rows = sample->text + first_row;
    source->progress = (csv_progress){.offset = first_row, .line = barn_csv_line_at(sample, rows), .before = rows[-1]};
    return barn_csv_block_unread(sample, first_row, err);
}

static bool read_layout(csv_source *source, csv_file *file, barn_error *err) {
    if (!barn_csv_input_open(&source->input, file->stream, file->options.encoding, err)) return false;
    g_auto(csv_block) sample = {.input = &source->input};
    size_t indexed = 0;
    if (!read_sample(&source->layout, &sample, &file->options, &indexed, err) ||
        !barn_csv_choose_types(&source->layout, &sample, &file->options, err))
        return false;
    describe(source, &sample, &file->options);
    return prepare_partitions(source, &sample, indexed, err);
}

/* The one table opens under any name, so that --tree can serve the other inputs of a mixed list. */
static barn_source *open_source(barn_file *base, const char *table, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = barn_csv_reader_new, .close = close_source};
    csv_file *file = (csv_file *)base;
    if (barn_stream_size(file->stream) < 0 && atomic_exchange(&file->taken, true)) {
        barn_fail(err, BARN_ERROR_USAGE, "it is read as a stream, and so cannot be read a second time");
        return NULL;
    }
    csv_source *source = g_new0(csv_source, 1);
    source->base.ops = &ops;
    if (table && !g_str_equal(table, TABLE)) {
        source->base.idle_option = BARN_TABLE_OPTION;
        source->base.idle_reason = "a CSV file holds one table";
    }
    pthread_mutex_init(&source->lock, NULL);
    if (read_layout(source, file, err) && barn_marks_add_file(&source->base.marks, base->stream, err))
        return &source->base;
    close_source(&source->base);
    return NULL;
}

static const barn_object *list_objects(G_GNUC_UNUSED barn_file *file, size_t *count, G_GNUC_UNUSED barn_error *err) {
    static const barn_object table = {.path = TABLE, .kind = BARN_OBJECT_TABLE, .class_name = "CSV"};
    *count = 1;
    return &table;
}

static void close_file(barn_file *base) {
    csv_file *file = (csv_file *)base;
    barn_stream_close(file->stream);
    barn_csv_options_clear(&file->options);
    g_free(file);
}

static barn_file *open_file(barn_stream *stream, const char *const *settings, barn_error *err) {
    static const barn_file_ops ops = {.objects = list_objects, .open_source = open_source, .close = close_file};
    csv_file *file = g_new0(csv_file, 1);
    file->base.ops = &ops;
    file->stream = stream;
    if (barn_csv_options_parse(&file->options, settings, err)) return &file->base;
    close_file(&file->base);
    return NULL;
}

/* Any text may be a table, but for markup (such as a server's error page) and JSON. */
static barn_match match(const uint8_t *head, size_t size) {
    if (size >= 2 && (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0)) return BARN_MATCH_WEAK;
    static const char *const others[] = {"<!", "<?", "<html", "{", "[{", "[\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (size >= strlen(others[i]) && !g_ascii_strncasecmp((const char *)head, others[i], strlen(others[i])))
            return BARN_MATCH_NO;
    size_t controls = 0;
    for (size_t i = 0; i < size; i++) controls += head[i] < ' ' && !g_ascii_isspace(head[i]);
    return size && !memchr(head, 0, size) && controls <= size / 64 + 1 ? BARN_MATCH_WEAK : BARN_MATCH_NO;
}

const barn_format barn_format_csv = {
    .name = "csv", .settings = barn_csv_settings, .speed_setting = "chunk-size", .match = match, .open = open_file};
