/* piece.c - see piece.h. */
#include "store/piece.h"
#include "column/masks.h"
#include "source/columns.h"
#include "source/identity.h"
#include "source/wrap.h"

/* Rows are read so many at a time, as an analysis would. */
enum { STEP_ROWS = 1 << 13 };

static const barn_field *read_field(const store_plan *plan, size_t read) {
    return &store_schema(plan->input).fields[g_array_index(plan->reads, size_t, read)];
}

static bool is_absent_mask(const barn_source *source, const barn_field *field) {
    if (!barn_is_mask(field)) return false;
    size_t found = barn_mask_match(source->info.schema, field);
    return found == SIZE_MAX || !g_str_equal(source->info.schema.fields[found].name, field->name);
}

bool store_choose_columns(const store_plan *plan, barn_source *source, size_t *columns, size_t *count,
                          barn_error *err) {
    if (store_source_of(source) && plan->reads->len > (plan->run_slot >= 0)) store_source_of(source)->is_copied = true;
    *count = 0;
    for (guint read = 0; read < plan->reads->len; read++) {
        const barn_field *field = read_field(plan, read);
        if (is_absent_mask(source, field)) continue;
        if (*count == source->info.schema.count)
            return barn_fail(err, BARN_ERROR_FORMAT, "%s: the file changed while it was read", source->info.url);
        if (!store_find_column(source, field->name, g_array_index(plan->reads, size_t, read), &columns[(*count)++],
                               err))
            return false;
    }
    return true;
}

/* Text is copied, however short it is: the rows of a long one cannot be found without reading it. */
static bool can_point_into(const barn_source *source) {
    g_autofree char *identity = barn_identity_for_pointers(&source->info);
    return barn_source_is_its_file(source) && !g_str_equal(source->file->format, "csv") && identity &&
           source->info.events >= 0 && source->info.partitions >= 0;
}

bool store_match_components(const store_plan *plan, barn_source *source, size_t *matches, barn_error *err) {
    const store_header *input = plan->input,
                       *header = store_source_of(source) ? store_source_of(source)->collection->header : NULL;
    for (guint c = 0; c < input->components->len; c++) matches[c] = SIZE_MAX;
    for (size_t i = 0, found; i < input->fields->len; i++) {
        const barn_field *field = &store_schema(input).fields[i];
        size_t c = g_array_index(input->columns, store_column, i).component;
        if (field->unreadable || field->original || store_component_at(input, c)->own) continue;
        if (!header && source->file && source->info.identity && !barn_source_is_its_file(source))
            return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                             "%s: pointers cannot lead through --friend, --event-key or --unique; import the input "
                             "with these first, or copy the events with --own all",
                             source->info.url);
        if (!header && !can_point_into(source))
            return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                             "%s: pointers cannot lead into this input, since nothing would tell if it changed; import "
                             "it first, or copy the events with --own all",
                             source->info.url);
        if (header && !store_find_column(source, field->name, i, &found, err)) return false;
        size_t theirs = header ? g_array_index(header->columns, store_column, found).component : 0;
        if (matches[c] != SIZE_MAX && matches[c] != theirs)
            return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                             "%s: it spreads the columns of '%s' over several components; copy them with --own %s",
                             source->info.url, store_component_at(input, c)->name, store_component_at(input, c)->name);
        matches[c] = theirs;
    }
    return true;
}

void store_piece_free(store_piece *piece) {
    if (!piece) return;
    for (size_t i = 0; i < piece->channel_count; i++) barn_buffer_clear(&piece->lists[i]);
    for (size_t i = 0; i < piece->column_count; i++) barn_gather_clear(&piece->columns[i]);
    barn_buffer_clear(&piece->runs);
    g_free(piece->channels);
    g_free(piece->lists);
    g_free(piece->columns);
    g_free(piece);
}

/* Fills a list with all[row] for each row; with `all` NULL, with first + row. */
static bool fill_list(barn_buffer *list, const int64_t *all, int64_t first, const uint64_t *rows, size_t count,
                      barn_error *err) {
    g_auto(barn_buffer) numbers = {0};
    if (!barn_buffer_resize(&numbers, count, sizeof(int64_t), err)) return false;
    int64_t *out = numbers.data;
    for (size_t i = 0; i < count; i++) {
        int64_t row = rows ? (int64_t)rows[i] : (int64_t)i;
        out[i] = all ? all[row] : first + row;
    }
    return store_words_from_rows(out, count, list, err);
}

static bool follow_pointers(store_piece *piece, const size_t *matches, barn_reader *reader, uint64_t segment,
                            const uint64_t *rows, barn_error *err) {
    const store_pointer *pointers = store_pointers_at(store_source_of(reader->source)->collection->header, segment);
    const int64_t *sources[STORE_MAX_COMPONENTS + 1] = {0};
    for (size_t i = 0; i < piece->channel_count; i++) {
        if (i > 0 && matches[i - 1] == SIZE_MAX) continue;
        size_t theirs = i ? 1 + matches[i - 1] : 0, same = 0;
        if (!(sources[i] = store_reader_rows(reader, theirs, err))) return false;
        while (sources[same] != sources[i]) same++;
        piece->channels[i] = (store_channel){pointers[theirs].file, same};
        if (same == i && !fill_list(&piece->lists[i], sources[i], 0, rows, piece->rows, err)) return false;
    }
    return true;
}

/* In a plain file, every component is at the event's entry. */
static bool count_entries(store_piece *piece, barn_reader *reader, const uint64_t *rows, barn_error *err) {
    if (!reader->ops->entries)
        return fill_list(piece->lists, NULL, reader->partition.first_row, rows, piece->rows, err);
    g_auto(barn_buffer) all = {0};
    barn_rows run = {.count = rows ? rows[piece->rows - 1] + 1 : piece->rows};
    return barn_buffer_resize(&all, run.count, sizeof(int64_t), err) &&
           barn_reader_entries(reader, &run, all.data, err) &&
           fill_list(piece->lists, all.data, 0, rows, piece->rows, err);
}

/* The reader's slot for each of the plan's reads. A mask that the input lacks is its nominal one or, with SIZE_MAX,
 * true for all rows. The caller frees the array. */
static size_t *find_slots(const store_plan *plan, const barn_reader *reader) {
    size_t *slots = g_new(size_t, plan->reads->len + 1);
    for (size_t read = 0, next = 0; read < plan->reads->len; read++) {
        bool absent = is_absent_mask(reader->source, read_field(plan, read));
        slots[read] = absent ? SIZE_MAX : next++;
        size_t nominal = absent ? barn_mask_find(reader->source->info.schema, NULL) : SIZE_MAX;
        for (size_t slot = 0; nominal != SIZE_MAX && slot < reader->column_count; slot++)
            if (reader->columns[slot] == nominal) slots[read] = slot;
    }
    return slots;
}

static bool read_or_fill(barn_reader *reader, size_t slot, const barn_rows *run, barn_buffer *storage,
                         barn_column *column, barn_error *err) {
    if (slot != SIZE_MAX) return barn_reader_read(reader, slot, run, column, err);
    if (!barn_buffer_resize(storage, run->count, 1, err)) return false;
    *column = (barn_column){.type = BARN_BOOL, .rows = run->count, .values = memset(storage->data, 1, run->count)};
    return true;
}

static bool copy_step(store_piece *piece, barn_reader *reader, const size_t *slots, const barn_rows *run,
                      barn_error *err) {
    g_auto(barn_buffer) widened = {0};
    for (size_t read = 0; read < piece->column_count; read++) {
        barn_gather *copy = &piece->columns[read];
        barn_column column;
        if (!read_or_fill(reader, slots[read], run, &widened, &column, err) ||
            !barn_column_widen(&column, copy->column.type, &widened, err))
            return false;
        if (column.depth != copy->column.depth)
            return barn_fail(err, BARN_ERROR_FORMAT, "%s: the file changed while it was read",
                             reader->source->info.url);
        if (!barn_gather_rows(copy, &column, run->wanted, run->wanted ? run->wanted_count : run->count, err))
            return false;
    }
    return true;
}

static bool copy_columns(store_piece *piece, const store_plan *plan, barn_reader *reader, const uint64_t *rows,
                         barn_error *err) {
    for (size_t slot = 0; slot < piece->column_count; slot++) {
        const barn_field *field = read_field(plan, slot);
        if (!barn_gather_start(&piece->columns[slot], field->type, field->depth, err)) return false;
    }
    g_autofree size_t *slots = find_slots(plan, reader);
    g_autofree int64_t *wanted = rows ? g_new(int64_t, MIN(piece->rows, STEP_ROWS)) : NULL;
    for (size_t done = 0; done < piece->rows && piece->column_count;) {
        barn_rows run = {rows ? rows[done] : done, MIN(piece->rows - done, STEP_ROWS), wanted, 0, false};
        for (; rows && done < piece->rows && rows[done] - run.first < STEP_ROWS; done++)
            wanted[run.wanted_count++] = (int64_t)(rows[done] - run.first);
        if (rows) run.count = wanted[run.wanted_count - 1] + 1;
        if (!rows) done += run.count;
        if (!copy_step(piece, reader, slots, &run, err)) return false;
    }
    return true;
}

static bool note_runs(store_piece *piece, const barn_column *column, barn_error *err) {
    size_t size = barn_type_size(column->type);
    bool constant = memcmp(column->values, (const char *)column->values + size, (piece->rows - 1) * size) == 0;
    size_t count = constant ? 1 : piece->rows;
    return barn_buffer_resize(&piece->runs, count, sizeof(int64_t), err) &&
           barn_values_widen(column->values, column->type == BARN_U64 ? BARN_I64 : column->type, count,
                             piece->runs.data, BARN_I64, err);
}

store_piece *store_piece_new(const store_plan *plan, const size_t *matches, barn_reader *reader, uint64_t partition,
                             const uint64_t *rows, size_t count, barn_error *err) {
    size_t channels = plan->input->components->len + 1;
    g_autoptr(store_piece) piece = g_new(store_piece, 1);
    *piece = (store_piece){count,    g_new0(store_channel, channels),       g_new0(barn_buffer, channels),
                           channels, g_new0(barn_gather, plan->reads->len), plan->reads->len,
                           {0}};
    bool ok = (store_source_of(reader->source) ? follow_pointers(piece, matches, reader, partition, rows, err)
                                               : count_entries(piece, reader, rows, err)) &&
              copy_columns(piece, plan, reader, rows, err) &&
              (plan->run_slot < 0 || note_runs(piece, &piece->columns[plan->run_slot].column, err));
    return ok ? g_steal_pointer(&piece) : NULL;
}
