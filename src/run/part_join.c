/* part_join.c - the client's side of part.h. Parts come from other machines, so nothing in them is taken on trust. */
#include "io/local.h"
#include "run/each_names.h"
#include "run/lineage.h"
#include "run/part.h"
#include "run/row_schema.h"
#include "run/scan.h"
#include "run/sinks.h"
#include "run/spool.h"
#include "run/threads/relay.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef int descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(descriptor, close, -1)

typedef struct {
    char *stem;
    json_object *report;
} part;

struct barn_parts {
    GArray *all; /* of part */
};

static void clear_part(void *own) {
    g_free(((part *)own)->stem);
    json_object_put(((part *)own)->report);
}

barn_parts *barn_parts_new(void) {
    barn_parts *parts = g_new(barn_parts, 1);
    parts->all = g_array_new(false, false, sizeof(part));
    g_array_set_clear_func(parts->all, clear_part);
    return parts;
}

void barn_parts_free(barn_parts *parts) {
    if (parts) g_array_unref(parts->all);
    g_free(parts);
}

static bool is_plain_file(const char *stem, const char *ending, int64_t size) {
    g_autofree char *path = g_strconcat(stem, ending, NULL);
    struct stat file;
    return !strchr(ending, '/') && lstat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           (size < 0 || file.st_size == size);
}

bool barn_parts_add(barn_parts *parts, const char *stem, barn_error *err) {
    g_autofree char *path = g_strconcat(stem, PART_REPORT, NULL), *text = NULL;
    size_t size = 0;
    bool found = is_plain_file(stem, PART_REPORT, -1) && g_file_get_contents(path, &text, &size, NULL);
    g_autoptr(json_object) report = found ? barn_json_parse(text, size, NULL) : NULL;
    json_object *sizes = barn_json_optional(report, "sizes", json_type_object);
    if (!sizes || json_integer(report, "version") != PART_VERSION)
        return barn_fail(err, BARN_ERROR_FORMAT, "the description of its rows is missing or damaged");
    json_object_object_foreach(sizes, ending, bytes) {
        if (!is_plain_file(stem, ending, MAX(json_object_get_int64(bytes), 0)))
            return barn_fail(err, BARN_ERROR_FORMAT, "its file '*%s' is missing or cut short", ending);
    }
    g_array_append_vals(parts->all, &(part){g_strdup(stem), g_steal_pointer(&report)}, 1);
    return true;
}

typedef struct {
    const part *first, *end;
    barn_dataset *dataset;
    const barn_write_options *write;
    const barn_result *result;
    const barn_run_options *options;
    uint64_t started_ns;
    barn_arena arena;
    barn_batch shape;
    barn_relay relay;
    barn_sinks sinks;
} joiner;

static void clear_joiner(joiner *j) {
    barn_sinks_close(&j->sinks);
    barn_arena_clear(&j->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(joiner, clear_joiner)

static bool goes_on(const joiner *j, const part *p, barn_error *err) {
    barn_progress progress = {.events = barn_result_events(j->result),
                              .fraction = (double)(p - j->first) / (double)(j->end - j->first),
                              .seconds = (double)(barn_now_ns() - j->started_ns) / 1e9};
    return !j->options->on_progress || j->options->on_progress(j->options->context, &progress) ||
           barn_fail(err, BARN_ERROR_CANCELLED, "stopped");
}

static json_object *size_of(const part *p, const char *ending) {
    return json_get(json_get(p->report, "sizes"), ending);
}

static size_t first_input(const joiner *j, const part *p) {
    return MIN((size_t)json_integer(p->report, "first"), barn_dataset_size(j->dataset) - 1);
}

/* Without its description, a damaged part counts as one that never came. */
static bool blame(const joiner *j, const part *p, barn_error *err) {
    g_autofree char *path = g_strconcat(p->stem, PART_REPORT, NULL);
    if (err->code == BARN_ERROR_FORMAT) unlink(path);
    return barn_error_prefix(err, "job %td", p - j->first);
}

static int open_file(const part *p, const char *ending, barn_error *err) {
    g_autofree char *path = g_strconcat(p->stem, ending, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) barn_fail_errno(err, "cannot read '%s'", path);
    return fd;
}

/* A file for each input. */

static bool copy_file(const part *p, const char *ending, const char *path, barn_error *err) {
    g_auto(descriptor) from = open_file(p, ending, err);
    g_autoptr(barn_output) to = from >= 0 ? barn_output_open(path, BARN_OUTPUT_ROWS, err) : NULL;
    return to && (barn_fd_copy(from, barn_output_fd(to)) || barn_fail_errno(err, "cannot write '%s'", path)) &&
           barn_output_commit(to, err);
}

static bool place_files(const joiner *j, barn_error *err) {
    g_autoptr(GHashTable) skipped = barn_skipped_urls(j->result);
    const part *p = j->first;
    for (size_t input = 0; input < barn_dataset_size(j->dataset); input++) {
        while (p + 1 < j->end && first_input(j, p + 1) <= input) p++;
        g_autofree char *url = barn_url_absolute(barn_dataset_url(j->dataset, input));
        if (g_hash_table_contains(skipped, url)) continue;
        if (!goes_on(j, p, err) || !barn_each_check_input(j->dataset, j->write, input, err)) return false;
        for (size_t k = 0; k < j->write->count; k++) {
            g_autofree char *pattern = barn_part_ending(j->write, k);
            g_autofree char *ending = barn_dataset_name_for(j->dataset, input, pattern);
            g_autofree char *path = barn_dataset_name_for(j->dataset, input, j->write->destinations[k].path);
            if (!size_of(p, ending))
                return barn_fail(err, BARN_ERROR_FORMAT, "it has sent no '%s'", path) || blame(j, p, err);
            if (!copy_file(p, ending, path, err)) return false;
        }
    }
    return true;
}

/* One file for all. A thread of the relay unpacks each record, and prepares its batches. */

typedef struct {
    const joiner *joiner;
    const part *part;
    barn_spool_head head;
    barn_buffer bytes; /* as stored, and then the packet */
    barn_arena arena;
    barn_packet packet;
    void **prepared; /* for each batch; or NULL */
    bool ok;
    barn_error error;
} record;

static void free_record(record *r) {
    for (size_t i = 0; r->prepared && i < r->packet.count; i++)
        if (r->prepared[i]) r->joiner->write->destinations->format->discard(r->prepared[i]);
    barn_buffer_clear(&r->bytes);
    barn_arena_clear(&r->arena);
    g_free(r);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(record, free_record)

static record *read_record(const joiner *j, const part *p, int fd, uint64_t *offset, barn_error *err) {
    g_autoptr(record) r = g_new(record, 1);
    *r = (record){.joiner = j, .part = p};
    uint64_t size = json_object_get_uint64(size_of(p, PART_ROWS));
    return barn_spool_read(fd, size, offset, &r->head, &r->bytes, err) ? g_steal_pointer(&r) : NULL;
}

static void take_packet(record *r, barn_buffer *bytes) {
    barn_buffer_clear(&r->bytes);
    r->bytes = *bytes;
    *bytes = (barn_buffer){0};
    r->packet = barn_packet_read(r->bytes.data, &r->arena);
}

static bool unpack(record *r, barn_error *err) {
    g_auto(barn_buffer) packet = {0};
    if (!barn_spool_unpack(&r->head, &r->bytes, &packet, err)) return false;
    take_packet(r, &packet);
    return true;
}

/* A job knew only the types of its own inputs. */
static bool widen(record *r, const barn_batch *shape, barn_error *err) {
    if (r->packet.shape.skim_count != shape->skim_count)
        return barn_fail(err, BARN_ERROR_FORMAT, "its rows differ from their description");
    g_auto(barn_buffer) wide = {0};
    if (!barn_packet_begin(&wide, &r->packet.place, shape, err)) return false;
    for (size_t i = 0; i < r->packet.count; i++)
        if (!barn_packet_add(&wide, shape, &r->packet.batches[i], err)) return false;
    take_packet(r, &wide);
    return true;
}

static bool prepare(record *r, const barn_destination *to, barn_error *err) {
    r->prepared = barn_arena_new(&r->arena, void *, r->packet.count + 1);
    for (size_t i = 0; to->format->prepare && i < r->packet.count; i++)
        if (!to->format->prepare(to, &r->packet.batches[i], &r->prepared[i], err)) return false;
    return true;
}

static void make_ready(void *task) {
    record *r = task;
    const joiner *j = r->joiner;
    r->ok = unpack(r, &r->error) && (!barn_write_needs_same_types(j->write) || widen(r, &j->shape, &r->error)) &&
            prepare(r, j->write->destinations, &r->error);
}

/* Takes over a record that has come back from the relay, or NULL. */
static bool write_record(const joiner *j, record *ready, barn_error *err) {
    g_autoptr(record) r = ready;
    if (r && !r->ok) {
        *err = r->error;
        return blame(j, r->part, err);
    }
    for (size_t i = 0; r && i < r->packet.count; i++)
        if (!barn_sinks_write(&j->sinks, &r->packet.batches[i], r->prepared[i], err)) return false;
    return true;
}

static bool pour_part(joiner *j, const part *p, barn_error *err) {
    g_auto(descriptor) fd = open_file(p, PART_ROWS, err);
    if (fd < 0) return false;
    for (uint64_t offset = 0; offset < json_object_get_uint64(size_of(p, PART_ROWS));) {
        record *r = read_record(j, p, fd, &offset, err);
        if (!r) return blame(j, p, err);
        if (!write_record(j, barn_relay_add(&j->relay, r), err) || !goes_on(j, p, err)) return false;
    }
    return true;
}

static bool pour(joiner *j, barn_error *err) {
    bool ok = true;
    for (const part *p = j->first; ok && p < j->end; p++) ok = !size_of(p, PART_ROWS) || pour_part(j, p, err);
    for (record *r; (r = barn_relay_take(&j->relay));) {
        if (ok)
            ok = write_record(j, r, err);
        else
            free_record(r);
    }
    return ok;
}

/* As barn_find_row_schema would, from the first record of each spool. */
static bool find_shape(joiner *j, barn_error *err) {
    const part *leader = NULL;
    for (const part *p = j->first; p < j->end && (!leader || barn_write_needs_same_types(j->write)); p++) {
        if (!size_of(p, PART_ROWS)) continue;
        uint64_t offset = 0;
        g_auto(descriptor) fd = open_file(p, PART_ROWS, err);
        g_autoptr(record) r = fd >= 0 ? read_record(j, p, fd, &offset, err) : NULL;
        if (!r || !unpack(r, err)) return blame(j, p, err);
        if (leader && !barn_widen_row_schema(j->dataset, &j->shape, first_input(j, leader), &r->packet.shape,
                                             first_input(j, p), &j->arena, err))
            return false;
        if (!leader) j->shape = barn_shape_copy(&j->arena, &r->packet.shape);
        if (!leader) leader = p;
    }
    return leader || barn_fail(err, BARN_ERROR_FORMAT, "no job has sent any rows");
}

static bool give_notes(const joiner *j, barn_error *err) {
    size_t inputs = barn_dataset_size(j->dataset);
    g_autofree json_object **ledgers = g_new0(json_object *, inputs);
    g_autoptr(GHashTable) variations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool weighted = false;
    for (const part *p = j->first; p < j->end; p++) {
        const json_object *own = json_get(p->report, "ledgers");
        for (size_t i = 0; i < MIN(json_length(own), inputs - first_input(j, p)); i++)
            ledgers[first_input(j, p) + i] = json_at(own, i);
        g_auto(GStrv) names = g_strsplit(json_text_or(p->report, "left_out", ""), "\n", -1);
        for (char **name = names; *name; name++) g_hash_table_add(variations, g_strdup(*name));
        weighted |= json_flag(p->report, "weighted");
    }
    g_autofree char *ledger = barn_lineage_join(j->dataset, ledgers, weighted, err);
    g_autofree char *left_out = barn_variations_as_lines(variations);
    return ledger && barn_sinks_note(&j->sinks, &(barn_sink_notes){ledger, left_out}, err);
}

static barn_dataset *files_of_tables(const joiner *j) {
    barn_dataset *files = barn_dataset_new(NULL, NULL);
    for (const part *p = j->first; p < j->end && !barn_dataset_has_several_samples(j->dataset); p++) {
        g_autofree char *path = g_strconcat(p->stem, PART_TABLES, NULL);
        if (size_of(p, PART_TABLES)) barn_dataset_append(files, (barn_member){.url = path});
    }
    return files;
}

bool barn_parts_join(const barn_parts *parts, barn_dataset *dataset, const barn_write_options *write,
                     const barn_result *result, const barn_run_options *options, barn_error *err) {
    const part *first = (const part *)parts->all->data;
    g_auto(joiner) j = {first, first + parts->all->len, dataset, write, result, options, .started_ns = barn_now_ns()};
    j.relay = (barn_relay){.threads = barn_run_threads(options), .work = make_ready};
    if (write->check && !write->check(write->context, err)) return false;
    if (barn_writes_each(write)) return place_files(&j, err);
    g_autoptr(barn_dataset) tables = files_of_tables(&j);
    return find_shape(&j, err) &&
           barn_sinks_open(&j.sinks, write->destinations, write->count, j.shape.schema, j.relay.threads, err) &&
           pour(&j, err) && (!barn_sinks_keep_notes(&j.sinks) || give_notes(&j, err)) &&
           barn_sinks_commit(&j.sinks, tables, result, err);
}
