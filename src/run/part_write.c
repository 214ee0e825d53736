/* part_write.c - a job's side of part.h. */
#include "format/format.h"
#include "format/root/write/sink.h"
#include "lang/sample_uses.h"
#include "run/each_names.h"
#include "run/lineage.h"
#include "run/part.h"
#include "run/scan.h"
#include "run/sinks.h"
#include "run/spool.h"
#include <sys/stat.h>

enum { PACKET_BYTES = 4 << 20 };

typedef struct {
    barn_analysis *analysis;
    barn_dataset *all, *own;
    barn_slice slice;
    const barn_part_options *part;
    barn_run_options options;
    json_object *report;
} job;

barn_slice barn_slice_of(size_t first, size_t count, uint64_t index, uint64_t jobs) {
    size_t input = count * index / jobs;
    if (jobs <= count) return (barn_slice){first + input, count * (index + 1) / jobs - input, .shares = 1};
    uint64_t begin = (input * jobs + count - 1) / count, end = ((input + 1) * jobs + count - 1) / count;
    return (barn_slice){first + input, 1, index - begin, end - begin};
}

barn_dataset *barn_slice_inputs(const barn_dataset *all, barn_slice slice) {
    g_autofree size_t *inputs = g_new(size_t, slice.count);
    for (size_t i = 0; i < slice.count; i++) inputs[i] = slice.first + i;
    return barn_dataset_subset(all, inputs, slice.count);
}

char *barn_part_ending(const barn_write_options *write, size_t destination) {
    const barn_destination *to = &write->destinations[destination];
    return g_strdup_printf(".%zu%s%s%s%s", destination, strstr(to->path, "{sample}") ? ".{sample}" : "",
                           strstr(to->path, "{file}") ? ".{file}" : "", strstr(to->path, "{table}") ? ".{table}" : "",
                           to->format->endings[0]);
}

static char *path_of(const job *j, const char *ending) { return g_strconcat(j->part->stem, ending, NULL); }

static bool report_file(const job *j, const char *ending, barn_error *err) {
    g_autofree char *path = path_of(j, ending);
    struct stat file;
    if (stat(path, &file) != 0) return barn_fail_errno(err, "cannot find '%s'", path);
    json_put_integer(json_get(j->report, "sizes"), ending, file.st_size);
    return true;
}

static barn_result *write_each(const job *j, barn_error *err) {
    barn_write_options write = *j->part->write;
    g_auto(barn_arena) arena = {0};
    barn_destination *own = barn_arena_copy(&arena, write.destinations, write.count * sizeof *own);
    for (size_t k = 0; j->part->stem && k < write.count; k++) {
        g_autofree char *ending = barn_part_ending(j->part->write, k);
        own[k].path = barn_arena_printf(&arena, "%s%s", j->part->stem, ending);
    }
    write.destinations = own;
    g_autoptr(barn_result) result = NULL;
    if (!barn_write_rows(j->analysis, j->own, &write, &j->options, &result, err)) return NULL;
    g_autoptr(GHashTable) skipped = barn_skipped_urls(result);
    for (size_t k = 0; j->part->stem && k < write.count; k++) {
        g_autofree char *pattern = barn_part_ending(j->part->write, k);
        for (size_t input = 0; input < barn_dataset_size(j->own); input++) {
            g_autofree char *ending = barn_dataset_name_for(j->own, input, pattern);
            if (!g_hash_table_contains(skipped, barn_dataset_url(j->own, input)) && !report_file(j, ending, err))
                return NULL;
        }
    }
    return g_steal_pointer(&result);
}

static bool flush(barn_output *spool, barn_buffer *packet, barn_codec *codec, barn_error *err) {
    bool ok = packet->size == 0 || barn_spool_write(spool, packet, codec, err);
    packet->size = 0;
    return ok;
}

/* A packet has the rows of one input, since only these are sure to have the same columns. */
static bool pour(barn_scan *scan, barn_output *spool, barn_error *err) {
    g_auto(barn_codec) codec = {0};
    g_auto(barn_buffer) packet = {0};
    if (!barn_packet_begin(&packet, &(barn_place){0}, barn_scan_schema(scan), err)) return false;
    size_t input = SIZE_MAX;
    for (barn_scan_rows rows; barn_scan_next(scan, &rows, err); input = rows.place.input) {
        if (!rows.batch) return flush(spool, &packet, &codec, err);
        if ((rows.place.input != input || packet.size >= PACKET_BYTES) &&
            !(flush(spool, &packet, &codec, err) && barn_packet_begin(&packet, &rows.place, rows.batch, err)))
            return false;
        if (!barn_packet_add(&packet, rows.batch, rows.batch, err)) return false;
    }
    return false;
}

static bool report_notes(const job *j, barn_scan *scan, const barn_result *result, barn_error *err) {
    g_autofree char *left_out = barn_scan_variations_left_out(scan);
    json_put_raw_text(j->report, "left_out", left_out);
    json_put_flag(j->report, "weighted", barn_analysis_uses_scale(j->analysis));
    return j->slice.share > 0 || barn_lineage_describe(j->own, barn_scan_schema(scan)->schema, result,
                                                       j->options.threads, json_put_array(j->report, "ledgers"), err);
}

/* The inputs that were read, but for those whose file an earlier job has read another table of. */
static barn_dataset *inputs_with_new_files(const job *j, const barn_result *result) {
    g_autoptr(GHashTable) skipped = barn_skipped_urls(result);
    g_autoptr(GHashTable) earlier = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < j->slice.first + j->slice.count; i++) {
        const char *url = barn_dataset_url(j->all, i), *colon = barn_url_table_colon(url);
        g_autofree char *file = g_strndup(url, colon ? (size_t)(colon - url) : strlen(url));
        if (i < j->slice.first)
            g_hash_table_add(earlier, g_steal_pointer(&file));
        else if (!g_hash_table_contains(earlier, file) && !g_hash_table_contains(skipped, url))
            g_array_append_val(inputs, i);
    }
    return barn_dataset_subset(j->all, (size_t *)inputs->data, inputs->len);
}

/* They go into a file with no events, from which the client copies them as it would from the inputs. */
static bool write_tables(const job *j, const barn_result *result, barn_error *err) {
    const barn_write_options *write = j->part->write;
    const barn_destination *root = NULL;
    for (size_t k = 0; k < write->count; k++)
        if (write->destinations[k].format == &barn_sink_root) root = &write->destinations[k];
    if (!root || j->slice.share > 0) return true;
    g_autoptr(barn_dataset) inputs = inputs_with_new_files(j, result);
    if (barn_dataset_size(inputs) == 0) return true;
    g_autofree char *path = path_of(j, PART_TABLES);
    barn_destination to = {.format = &barn_sink_root, .path = path, .rntuple = root->rntuple};
    barn_schema unused = {1, &(barn_field){.name = "unused", .type = BARN_BOOL}};
    g_auto(barn_sinks) sinks = {0};
    return barn_sinks_open(&sinks, &to, 1, unused, 1, err) && barn_sinks_commit(&sinks, inputs, result, err) &&
           report_file(j, PART_TABLES, err);
}

static barn_result *write_spool(const job *j, barn_error *err) {
    barn_scan_options how = {.same_types = barn_write_needs_same_types(j->part->write)};
    g_autofree char *path = path_of(j, PART_ROWS);
    g_autoptr(barn_scan) scan = barn_scan_open(j->analysis, j->own, &how, &j->options, err);
    g_autoptr(barn_output) spool = scan ? barn_output_open(path, 0, err) : NULL;
    g_autoptr(barn_result) result = spool && pour(scan, spool, err) ? barn_scan_finish(scan, err) : NULL;
    bool ok = result && (!j->part->keeps_notes || report_notes(j, scan, result, err)) && write_tables(j, result, err) &&
              barn_output_commit(spool, err) && report_file(j, PART_ROWS, err);
    return ok ? g_steal_pointer(&result) : NULL;
}

/* A scan fails if no input can tell it the columns, but other jobs may have better ones. */
static barn_result *leave_all_out(const job *j) {
    barn_error ignored;
    g_autoptr(barn_result) result = barn_run(j->analysis, j->own, &j->options, &ignored);
    return result && barn_result_skipped_at(result, j->slice.count - 1, NULL) ? g_steal_pointer(&result) : NULL;
}

barn_result *barn_part_write(barn_analysis *analysis, barn_dataset *all, barn_slice slice,
                             const barn_part_options *part, const barn_run_options *options, barn_error *err) {
    g_autoptr(barn_dataset) own = barn_slice_inputs(all, slice);
    g_autoptr(json_object) report = json_with("version", json_object_new_int(PART_VERSION));
    json_put_count(report, "first", slice.first);
    json_put_object(report, "sizes");
    job j = {analysis, all, own, slice, part, *options, report};
    j.options.share = slice.share;
    j.options.shares = slice.shares;
    j.options.threads = barn_run_threads(options);

    g_autoptr(barn_result) result = barn_writes_each(part->write) ? write_each(&j, err) : write_spool(&j, err);
    if (!result && options->skip_bad_files && err->code == BARN_ERROR_FORMAT) result = leave_all_out(&j);
    if (!result || !part->stem) return g_steal_pointer(&result);
    g_autofree char *path = path_of(&j, PART_REPORT), *text = barn_json_take_print(g_steal_pointer(&report), err);
    return text && barn_output_save(path, 0, text, strlen(text), err) ? g_steal_pointer(&result) : NULL;
}
