/* wrap.c - see wrap.h. */
#include "source/wrap.h"

barn_source barn_source_around(const barn_source *inner, const barn_source_ops *ops) {
    if (inner->file) inner->file->refs++;
    return (barn_source){.ops = ops,
                         .info = inner->info,
                         .idle_option = inner->idle_option,
                         .idle_reason = inner->idle_reason,
                         .doubted = inner->doubted,
                         .file = inner->file,
                         .refs = 1};
}

bool barn_source_find_starts(barn_source *source, barn_buffer *starts, barn_error *err) {
    if (source->info.partitions < 0) {
        barn_fail(err, BARN_ERROR_USAGE, "it can be read only once, from its start; save it to a file first");
        return barn_file_blame(source->info.url, err);
    }
    g_autoptr(barn_reader) reader = barn_reader_new(source, NULL, 0, err);
    if (!reader) return false;
    starts->size = 0;
    uint64_t start = 0;
    for (barn_partition partition = {.exists = true}; partition.exists; start += partition.rows)
        if (!barn_reader_seek(reader, starts->size / sizeof start, &partition, err) ||
            !barn_buffer_append(starts, &start, sizeof start, err))
            return false;
    return source->info.events < 0 || start == (uint64_t)source->info.events ||
           barn_fail(err, BARN_ERROR_FORMAT, "%s: its partitions do not add up to its events", source->info.url);
}

/* The last that starts at or before the row, which passes over empty ones. */
uint64_t barn_starts_find(const barn_buffer *starts, uint64_t row) {
    const uint64_t *firsts = starts->data;
    uint64_t found = 0, past = starts->size / sizeof *firsts - 1;
    while (past - found > 1) {
        uint64_t middle = found + (past - found) / 2;
        if (firsts[middle] <= row)
            found = middle;
        else
            past = middle;
    }
    return found;
}

static void pass_cost_on(barn_inner *inner) {
    barn_read_cost spent = inner->reader->cost, *total = inner->cost;
    if (!total) return;
    total->read_ns += spent.read_ns - inner->counted.read_ns;
    total->read_bytes += spent.read_bytes - inner->counted.read_bytes;
    total->requests += spent.requests - inner->counted.requests;
    total->decompress_ns += spent.decompress_ns - inner->counted.decompress_ns;
    total->decompressed_bytes += spent.decompressed_bytes - inner->counted.decompressed_bytes;
    total->join_ns += spent.join_ns - inner->counted.join_ns;
    total->slow_bytes += spent.slow_bytes - inner->counted.slow_bytes;
    total->cached_bytes += spent.cached_bytes - inner->counted.cached_bytes;
    inner->counted = spent;
}

bool barn_inner_open(barn_inner *inner, barn_source *source, const size_t *columns, size_t count, barn_read_cost *cost,
                     barn_error *err) {
    *inner = (barn_inner){barn_reader_new(source, columns, count, err), cost, .partition = BARN_ANY_PARTITION};
    return inner->reader != NULL;
}

bool barn_inner_seek(barn_inner *inner, uint64_t partition, barn_error *err) {
    if (partition == inner->partition) return true;
    bool ok = barn_reader_seek(inner->reader, partition, &(barn_partition){0}, err);
    inner->partition = ok ? partition : BARN_ANY_PARTITION;
    pass_cost_on(inner);
    return ok;
}

bool barn_inner_read(barn_inner *inner, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    bool ok = barn_reader_read(inner->reader, slot, rows, out, err);
    pass_cost_on(inner);
    return ok;
}

void barn_inner_close(barn_inner *inner) {
    barn_reader_free(inner->reader);
    *inner = (barn_inner){0};
}
