/* write_each.c - see write_each.h. It is one scan of the whole dataset, so samples, duplicates and the result are as in
 * any other. The workers spread and prepare the batches of several inputs at once, and the sinks change with the input.
 */
#include "run/write_each.h"
#include "dataset/friends.h"
#include "format/sink.h"
#include "lang/sample_uses.h"
#include "run/aligned_rows.h"
#include "run/lineage.h"
#include "run/packet.h"
#include "run/planner.h"
#include "run/root_extras.h"
#include "run/threads/find_repeats.h"
#include "source/identity.h"
#include "source/wrap.h"
#include <barn/output.h>

enum { BLANK_ROWS = 1 << 13 };

typedef struct {
    barn_dataset *dataset;
    const barn_write_options *write;
    unsigned threads;
    barn_planner *planner; /* tells an input's columns before its first row, if any comes */
    const barn_analysis *analysis;
} job;

/* The files of one input. */
typedef struct {
    size_t input;
    barn_arena arena;
    barn_schema kept;
    const char *left_out;
    barn_destination *destinations;
    GPtrArray *sinks;
    barn_alignment aligned;
    barn_buffer starts; /* of the input's partitions, if it is aligned */
    uint64_t rows;
} files;

/* What a worker made of a batch. */
typedef struct {
    barn_aligned_rows spread;
    void *prepared; /* for the first destination */
} piece;

bool barn_writes_each(const barn_write_options *write) {
    for (const barn_destination *to = write->destinations; to < write->destinations + write->count; to++)
        if (to->path && barn_is_name_for_each(to->path)) return true;
    return write->aligned;
}

static bool prepare(void *context, G_GNUC_UNUSED const barn_place *place, const barn_batch *batch, void **product,
                    barn_error *err) {
    const barn_write_options *write = context;
    const barn_destination *to = write->destinations;
    piece *p = *product = g_new0(piece, 1);
    if (write->aligned && !barn_aligned_rows_spread(&p->spread, batch, err)) return false;
    return !to->format->prepare ||
           to->format->prepare(to, write->aligned ? &p->spread.batch : batch, &p->prepared, err);
}

static void discard(void *context, void *product) {
    piece *p = product;
    if (p->prepared) ((const barn_write_options *)context)->destinations->format->discard(p->prepared);
    barn_aligned_rows_clear(&p->spread);
    g_free(p);
}

static void close_sink(void *sink) { barn_sink_close(sink); }

static void free_files(files *f) {
    g_ptr_array_unref(f->sinks);
    barn_buffer_clear(&f->starts);
    barn_arena_clear(&f->arena);
    g_free(f);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(files, free_files)

static bool find_columns(const job *j, files *f, barn_source *source, barn_error *err) {
    const barn_plan *plan = barn_planner_get(j->planner, f->input, source, err);
    if (!plan) return false;
    f->kept = barn_shape_copy(&f->arena, barn_plan_rows(plan)).schema;
    const char *const *left_out = barn_plan_left_out(plan);
    g_autofree char *lines = left_out && *left_out ? g_strjoinv("\n", (char **)left_out) : NULL;
    f->left_out = barn_arena_text_or_null(&f->arena, lines);
    barn_planner_drop(j->planner, plan);
    return f->kept.count > 0 ||
           barn_fail(err, BARN_ERROR_ANALYSIS, "%s: there is an output for rows, but the analysis does not call keep()",
                     source->info.url);
}

/* A file that is aligned with an aligned one has the same parent. */
static bool find_parent(const job *j, files *f, barn_source *source, barn_error *err) {
    const barn_ledger *ledger = barn_ledger_of(&source->info);
    g_autofree char *url = barn_url_absolute(barn_dataset_url(j->dataset, f->input));
    g_autofree char *identity = barn_identity_key(source->info.identity);
    barn_alignment own =
        ledger && ledger->aligned.parent ? ledger->aligned : (barn_alignment){true, url, identity, false};
    f->aligned = (barn_alignment){true, barn_arena_text_or_null(&f->arena, own.url),
                                  barn_arena_text_or_null(&f->arena, own.parent),
                                  own.of_groups || barn_dataset_groups_rows(j->dataset, source)};
    return barn_source_find_starts(source, &f->starts, err) || barn_error_prefix(err, "--aligned");
}

static files *open_files(const job *j, size_t input, barn_error *err) {
    const barn_write_options *write = j->write;
    g_autoptr(files) f = g_new0(files, 1);
    f->input = input;
    f->sinks = g_ptr_array_new_with_free_func(close_sink);
    g_autoptr(barn_source) source = barn_dataset_open(j->dataset, input, err);
    if (!source || !find_columns(j, f, source, err)) return NULL;
    barn_schema schema = f->kept;
    if (write->aligned && !(find_parent(j, f, source, err) && barn_aligned_schema(f->kept, &f->arena, &schema, err)))
        return NULL;
    f->destinations = barn_arena_copy(&f->arena, write->destinations, write->count * sizeof *f->destinations);
    for (barn_destination *to = f->destinations; to < f->destinations + write->count; to++) {
        g_autofree char *path = to->path ? barn_dataset_name_for(j->dataset, input, to->path) : NULL;
        to->histograms &= path && !barn_is_name_for_each(to->path);
        to->path = barn_arena_text_or_null(&f->arena, path);
        barn_sink *sink = to->format->open(to, schema, j->threads, err);
        if (!sink) return NULL;
        g_ptr_array_add(f->sinks, sink);
    }
    return g_steal_pointer(&f);
}

static bool write_batch(files *f, const barn_batch *batch, void *prepared, barn_error *err) {
    f->rows += batch->rows;
    for (guint i = 0; i < f->sinks->len; i++)
        if (!barn_sink_write(f->sinks->pdata[i], batch, i == 0 ? prepared : NULL, err)) return false;
    return true;
}

static bool refuse_changed(const job *j, const files *f, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FAILED, "'%s' changed while it was read", barn_dataset_url(j->dataset, f->input));
}

static bool write_blanks_up_to(const job *j, files *f, uint64_t row, barn_error *err) {
    while (f->rows < row) {
        g_auto(barn_aligned_rows) blanks = {0};
        if (!barn_aligned_rows_blank(&blanks, f->kept, MIN(row - f->rows, BLANK_ROWS), err) ||
            !write_batch(f, &blanks.batch, NULL, err))
            return false;
    }
    return f->rows == row || refuse_changed(j, f, err);
}

static bool has_columns(const barn_batch *batch, barn_schema schema) {
    for (size_t i = 0; i < schema.count && schema.count == batch->schema.count; i++) {
        const barn_field *a = &schema.fields[i], *b = &batch->schema.fields[i];
        if (a->type != b->type || a->depth != b->depth || a->nullable != b->nullable) return false;
    }
    return schema.count == batch->schema.count;
}

static bool write_piece(const job *j, files *f, const barn_scan_rows *rows, barn_error *err) {
    const piece *p = rows->product;
    if (!has_columns(rows->batch, f->kept)) return refuse_changed(j, f, err);
    if (!j->write->aligned) return write_batch(f, rows->batch, p->prepared, err);
    if (rows->place.index >= f->starts.size / sizeof(uint64_t)) return refuse_changed(j, f, err);
    uint64_t first = ((const uint64_t *)f->starts.data)[rows->place.index] + rows->batch->partition_rows[0];
    return write_blanks_up_to(j, f, first, err) && write_batch(f, &p->spread.batch, p->prepared, err);
}

static bool give_notes(const job *j, files *f, barn_dataset *input, barn_error *err) {
    g_autofree char *ledger = NULL;
    for (guint i = 0; i < f->sinks->len; i++) {
        barn_sink *sink = f->sinks->pdata[i];
        if (!sink->ops->note) continue;
        if (!ledger) {
            barn_lineage lineage;
            barn_lineage_options options = {.cuts = true, .among = &f->kept, .threads = j->threads};
            if (!barn_lineage_trace(input, &options, &f->arena, &lineage, err)) return false;
            if (barn_analysis_uses_scale(j->analysis)) barn_lineage_mark_weighted(input, &lineage);
            lineage.ledger->aligned = f->aligned;
            ledger = barn_json_take_print(barn_ledger_to_json(lineage.ledger), err);
        }
        if (!ledger || !sink->ops->note(sink, &(barn_sink_notes){ledger, f->left_out}, err)) return false;
    }
    return true;
}

static bool check_path(const barn_write_options *write, const char *path, barn_error *err) {
    return !path || !write->check_path || write->check_path(write->context, path, err);
}

/* `result` is NULL before the run has ended. */
static bool commit_files(const job *j, files *f, const barn_result *result, barn_error *err) {
    g_autoptr(barn_dataset) input = barn_dataset_subset(j->dataset, &f->input, 1);
    g_autoptr(barn_result) nothing = barn_result_new();
    if (j->write->aligned && !write_blanks_up_to(j, f, barn_starts_total(&f->starts), err)) return false;
    if (!give_notes(j, f, input, err)) return false;
    for (guint i = 0; i < f->sinks->len; i++)
        if (!check_path(j->write, f->destinations[i].path, err) ||
            !barn_add_root_extras(&f->destinations[i], f->sinks->pdata[i], input, result ? result : nothing, err))
            return false;
    for (guint i = 0; i < f->sinks->len; i++)
        if (!barn_sink_commit(f->sinks->pdata[i], err)) return false;
    return true;
}

/* Leaves the files of the last input with rows open. */
static bool pour(const job *j, barn_scan *scan, files **f, bool *has_rows, barn_error *err) {
    for (barn_scan_rows rows; barn_scan_next(scan, &rows, err);) {
        if (!rows.batch) return true;
        if (*f && (*f)->input != rows.place.input) {
            g_autoptr(files) done = g_steal_pointer(f);
            if (!commit_files(j, done, NULL, err)) return false;
        }
        has_rows[rows.place.input] = true;
        if ((!*f && !(*f = open_files(j, rows.place.input, err))) || !write_piece(j, *f, &rows, err)) return false;
    }
    return false;
}

/* Only the result tells an input without rows from one that was left out. */
static bool write_empty_inputs(const job *j, const bool *has_rows, const barn_result *result, barn_error *err) {
    g_autoptr(GHashTable) skipped = g_hash_table_new(g_str_hash, g_str_equal);
    const char *url;
    for (size_t i = 0; (url = barn_result_skipped_at(result, i, NULL)); i++) g_hash_table_add(skipped, (char *)url);
    for (size_t input = 0; input < barn_dataset_size(j->dataset); input++) {
        if (has_rows[input] || g_hash_table_contains(skipped, barn_dataset_url(j->dataset, input))) continue;
        g_autoptr(files) f = open_files(j, input, err);
        if (!f || !commit_files(j, f, result, err)) return false;
    }
    return true;
}

static bool check_request(const job *j, barn_ranks *ranks, barn_error *err) {
    const barn_write_options *write = j->write;
    if (write->limit)
        return barn_fail(err, BARN_ERROR_USAGE, "--limit cannot go with --aligned, or with a file for each input");
    if (j->dataset->local && barn_ranks_size(ranks) > 1)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "where each rank has inputs of its own, open them alone to write a file for each");
    for (const barn_destination *to = write->destinations; to < write->destinations + write->count; to++)
        if (barn_dataset_size(j->dataset) > 1 && !(to->path && barn_is_name_for_each(to->path)))
            return barn_fail(err, BARN_ERROR_USAGE,
                             "each input gets a file of its own, so every output of rows needs {file} in its name, as "
                             "in 'out/{file}.root'");
    return true;
}

/* The folder is resolved, so that two spellings of it are one. */
static char *place_of(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *whole = realpath(path, NULL), *resolved = realpath(folder, NULL);
    return whole ? g_strdup(whole) : g_build_filename(resolved ? resolved : folder, name, NULL);
}

static bool check_names(const job *j, barn_error *err) {
    const barn_write_options *write = j->write;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t input = 0; input < barn_dataset_size(j->dataset); input++) {
        const char *url = barn_dataset_url(j->dataset, input);
        for (const barn_destination *to = write->destinations; to < write->destinations + write->count; to++) {
            if (!to->path) continue;
            g_autofree char *path = barn_dataset_name_for(j->dataset, input, to->path), *place = place_of(path);
            const char *other = g_hash_table_lookup(taken, place);
            if (other)
                return barn_fail(err, BARN_ERROR_USAGE,
                                 "'%s' and '%s' would both be written to '%s'; write them in separate runs, or add "
                                 "{table} for the tables of one file",
                                 other, url, path);
            g_hash_table_insert(taken, g_steal_pointer(&place), (char *)url);
            g_autoptr(barn_output) trial = check_path(write, path, err) ? barn_output_open(path, 0, err) : NULL;
            if (!trial) return false;
        }
    }
    return true;
}

bool barn_write_each(barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                     const barn_run_options *options, barn_result **result, barn_error *err) {
    barn_run_options run = options ? *options : (barn_run_options){0};
    g_autoptr(barn_planner) planner = barn_planner_new(analysis, dataset, BARN_ROWS_KEPT);
    job j = {dataset, write, barn_run_threads(&run), planner, analysis};
    size_t inputs = barn_dataset_size(dataset);
    bool writes = barn_ranks_rank(run.ranks) == 0;
    /* The rank that writes counts the events of every input, so it needs all their duplicates. */
    bool ok = check_request(&j, run.ranks, err) &&
              (!writes || (check_names(&j, err) && barn_find_duplicates(dataset, 0, inputs, &run, err)));
    if (!barn_ranks_agree(run.ranks, ok, err)) return false;

    barn_scan_options how = {.gather = true, .context = (void *)write, .prepare = prepare, .discard = discard};
    g_autoptr(barn_scan) scan = barn_scan_open(analysis, dataset, &how, &run, err);
    g_autofree bool *has_rows = g_new0(bool, inputs + 1);
    g_autoptr(files) last = NULL;
    g_autoptr(barn_result) finished = scan && pour(&j, scan, &last, has_rows, err) ? barn_scan_finish(scan, err) : NULL;
    if (!finished) return false;
    ok = !write->check || write->check(write->context, err);
    ok = ok && (!last || commit_files(&j, last, finished, err));
    ok = ok && (!writes || write_empty_inputs(&j, has_rows, finished, err));
    if (!barn_ranks_agree(run.ranks, ok, err)) return false;
    if (result) *result = g_steal_pointer(&finished);
    return true;
}
