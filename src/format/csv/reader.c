/* reader.c - reads any partition of a CSV table, without having read those before it.
 *
 * The one thing that a partition cannot see for itself is whether its first line end lies within a quoted cell.
 *  - If its block has no quote, the cell would span the block, and the partition in which that row begins refuses it.
 *  - Otherwise the text just before is parsed both ways, from inside quotes and from outside. The two parses nearly
 *    always fall into step, and then it does not matter which was right.
 *  - If they do not, the partitions are read on from the last whose start is known. */
#include "format/csv/source.h"

/* Read with each block, so that its last row seldom needs a second read. */
enum { OVERLAP = CSV_BLOCK / 128 };
/* Threads that take turns in one file hide from the system that it is read in order. */
enum { BLOCKS_AHEAD = 8 };
enum { FIRST_LOOK_BACK = CSV_BLOCK / 32, LAST_LOOK_BACK = 4 * CSV_BLOCK };

typedef struct {
    barn_reader base;
    csv_source *source;
    csv_block block, scratch;
    uint64_t partition;
    csv_progress known;   /* the latest partition whose first record this reader knows */
    csv_progress counted; /* the latest whose first row's number it knows */
    csv_column_memory *memory;
    size_t slots;
} csv_reader;

static uint64_t boundary(const csv_source *source, uint64_t partition) {
    return source->layout.first_row + partition * CSV_BLOCK;
}

/* Indexes the rows from *position up to `limit`, reading on for the last of them. */
static bool index_rows(const csv_source *source, csv_block *block, size_t *position, size_t limit, barn_error *err) {
    size_t longest = source->input.sequential ? CSV_LONGEST_ROW : CSV_BLOCK;
    for (size_t overlap = OVERLAP;; overlap = MIN(4 * overlap, longest)) {
        if (!barn_csv_block_fill(block, limit + overlap, err) ||
            !barn_csv_index(block, &source->layout.dialect, position, limit, err))
            return false;
        if (*position >= limit || block->final) return true;
        if (overlap == longest) break;
    }
    return barn_fail(err, BARN_ERROR_LIMIT, "line %" PRIu64 ": the row is longer than %s; is a quote left open?%s",
                     barn_csv_line_at(block, block->text + *position), longest == CSV_BLOCK ? "512 KiB" : "32 MiB",
                     longest == CSV_BLOCK ? " Through standard input, rows may have 32 MiB" : "");
}

/* Reads the partition that `progress` is at, and moves `progress` to the next. */
static bool read_next(const csv_source *source, csv_block *block, csv_progress *progress, size_t *size,
                      barn_error *err) {
    uint64_t end = MAX(boundary(source, progress->partition + 1), progress->offset);
    barn_csv_block_start(block, progress->offset, progress->line);
    *size = 0;
    if (!index_rows(source, block, size, end - progress->offset, err)) return false;
    progress->partition++;
    progress->offset += *size;
    return true;
}

/* Finds where a partition's records begin by parsing `distance` bytes before it both ways. 0 if that is not enough. */
static bool look_back(csv_reader *reader, const csv_block *block, size_t distance, size_t *position, barn_error *err) {
    const csv_dialect *dialect = &reader->source->layout.dialect;
    csv_block *past = &reader->scratch;
    *position = 0;
    for (size_t beyond = OVERLAP; beyond <= 2 * CSV_BLOCK && !*position; beyond *= 16) {
        barn_csv_block_start(past, block->offset - distance, 0);
        if (!barn_csv_block_fill(past, distance + beyond, err)) return false;
        const char *line = past->text, *origin = past->text + distance, *end = past->text + past->size;
        while (!csv_is_line_end(*line++)) {
        }
        if (line > origin) break;
        const char *outside = barn_csv_skip_to(dialect, line, false, origin + 1, end);
        const char *inside = barn_csv_skip_to(dialect, line, true, origin + 1, end);
        /* Inside quotes, the row may be one that its own partition refuses. */
        const char *next = barn_csv_skip_to(dialect, line, true, line, end);
        bool too_long = (next ? MIN(next, origin) : origin) - line > 2 * CSV_BLOCK;
        if (outside && (outside == inside || too_long)) *position = outside - origin;
        if (outside) break;
    }
    return true;
}

/* Reads a partition whose first record is not known. *found is false if the text nearby does not settle it. */
static bool read_alone(csv_reader *reader, csv_block *block, uint64_t partition, bool *found, barn_error *err) {
    const csv_source *source = reader->source;
    /* The block begins a byte early, to see a line end just before the boundary. */
    barn_csv_block_start(block, boundary(source, partition) - 1, 0);
    if (!barn_csv_block_fill(block, 1 + CSV_BLOCK + OVERLAP, err)) return false;
    size_t position = 0;
    char quote = source->layout.dialect.quote;
    if (!quote || !memchr(block->text, quote, block->size)) {
        while (!csv_is_line_end(block->text[position++])) {
        }
        position = MIN(position, block->size);
    }
    for (size_t distance = FIRST_LOOK_BACK; !position && distance <= LAST_LOOK_BACK; distance *= 10) {
        if (reader->known.offset + distance > block->offset) break;
        if (!look_back(reader, block, distance, &position, err)) return false;
    }
    *found = position > 0;
    if (!*found) return true;
    if (!index_rows(source, block, &position, 1 + CSV_BLOCK, err)) return false;
    reader->known = (csv_progress){.partition = partition + 1, .offset = block->offset + position};
    return true;
}

static bool read_partition(csv_reader *reader, csv_block *block, uint64_t partition, barn_error *err) {
    csv_source *source = reader->source;
    if (reader->known.partition > partition) reader->known = (csv_progress){.offset = boundary(source, 0)};
    bool found = false;
    if (reader->known.partition < partition && !read_alone(reader, block, partition, &found, err)) return false;
    for (size_t size; !found && reader->known.partition <= partition;)
        if (!read_next(source, block, &reader->known, &size, err)) return false;
    atomic_store(&source->row_counts[partition], block->rows + 1);
    return true;
}

static bool read_in_order(csv_source *source, csv_block *block, uint64_t index, barn_partition *partition,
                          barn_error *err) {
    csv_progress *progress = &source->progress;
    if (index < progress->partition)
        return barn_fail(err, BARN_ERROR_USAGE, "it is read as a stream, and so cannot be read a second time");
    for (size_t size; progress->partition <= index;) {
        if (!read_next(source, block, progress, &size, err) || !barn_csv_block_unread(block, size, err)) return false;
        *partition =
            (barn_partition){.exists = block->size > 0, .rows = block->rows, .first_row = (int64_t)progress->row};
        if (!partition->exists) break;
        block->text[-1] = progress->before;
        progress->before = (block->text + size)[-1];
        progress->line = barn_csv_line_at(block, block->text + size);
        progress->row += block->rows;
    }
    return true;
}

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    csv_reader *reader = (csv_reader *)base;
    csv_source *source = reader->source;
    reader->partition = index;
    if (!source->input.sequential) {
        barn_stream_expect(source->input.stream, boundary(source, index + BLOCKS_AHEAD), CSV_BLOCK);
        if (!read_partition(reader, &reader->block, index, err)) return false;
        *partition = (barn_partition){.exists = true, .rows = reader->block.rows, .first_row = index ? -1 : 0};
        return true;
    }
    pthread_mutex_lock(&source->lock);
    bool ok = !source->failure.code && read_in_order(source, &reader->block, index, partition, &source->failure);
    if (!ok && err) *err = source->failure;
    pthread_mutex_unlock(&source->lock);
    return ok;
}

static bool read_column(barn_reader *base, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    csv_reader *reader = (csv_reader *)base;
    const csv_layout *layout = &reader->source->layout;
    return barn_csv_decode(&reader->block, &layout->dialect, &layout->columns[base->columns[slot]], rows->first,
                           rows->count, &reader->memory[slot], out, err);
}

/* Counts the rows of the partitions before the current one, reading those that no reader has read. */
static bool count_rows_before(csv_reader *reader, barn_error *err) {
    csv_progress *counted = &reader->counted;
    g_auto(csv_block) block = {.input = &reader->source->input, .cost = &reader->base.cost};
    if (counted->partition > reader->partition) *counted = (csv_progress){0};
    for (; counted->partition < reader->partition; counted->partition++) {
        atomic_uint_least32_t *count = &reader->source->row_counts[counted->partition];
        if (!atomic_load(count) && !read_partition(reader, &block, counted->partition, err)) return false;
        counted->row += atomic_load(count) - 1;
    }
    return true;
}

static bool number_rows(barn_reader *base, const barn_rows *rows, int64_t *entries, barn_error *err) {
    csv_reader *reader = (csv_reader *)base;
    if (base->partition.first_row < 0 && !count_rows_before(reader, err)) return false;
    int64_t first = base->partition.first_row < 0 ? (int64_t)reader->counted.row : base->partition.first_row;
    for (size_t i = 0; i < rows->count; i++) entries[i] = first + (int64_t)(rows->first + i);
    return true;
}

static void free_reader(barn_reader *base) {
    csv_reader *reader = (csv_reader *)base;
    for (size_t slot = 0; slot < reader->slots; slot++) {
        barn_buffer_clear(&reader->memory[slot].values);
        barn_buffer_clear(&reader->memory[slot].valid);
        barn_buffer_clear(&reader->memory[slot].offsets);
    }
    barn_csv_block_clear(&reader->block);
    barn_csv_block_clear(&reader->scratch);
    g_free(reader->memory);
    g_free(reader);
}

barn_reader *barn_csv_reader_new(barn_source *source, G_GNUC_UNUSED const size_t *columns, size_t count,
                                 G_GNUC_UNUSED barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_column, .entries = number_rows, .free = free_reader};
    csv_reader *reader = g_new0(csv_reader, 1);
    reader->base.ops = &ops;
    reader->source = (csv_source *)source;
    reader->block = reader->scratch = (csv_block){.input = &reader->source->input, .cost = &reader->base.cost};
    reader->known.offset = boundary(reader->source, 0);
    reader->memory = g_new0(csv_column_memory, count);
    reader->slots = count;
    return &reader->base;
}
