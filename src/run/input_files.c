/* input_files.c - see input_files.h. */
#include "run/input_files.h"
#include "dataset/friends.h"
#include "dataset/unique.h"
#include "lang/sample_uses.h"
#include "run/aligned_rows.h"
#include "run/lineage.h"
#include "run/packet.h"
#include "run/sinks.h"
#include "source/identity.h"
#include "source/wrap.h"

enum { BLANK_ROWS = 1 << 13 };

struct barn_input_files {
    const barn_each_run *run;
    size_t input;
    unsigned threads;
    barn_arena arena;
    barn_schema kept;
    const char *left_out;
    barn_sinks sinks;
    barn_alignment aligned;
    barn_buffer starts; /* of the input's partitions, if it is aligned */
    uint64_t rows;
};

/* What a worker made of a batch. */
typedef struct {
    barn_aligned_rows spread;
    void *prepared; /* for the first destination */
} piece;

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

barn_scan_options barn_input_files_scan_options(const barn_write_options *write) {
    return (barn_scan_options){.context = (void *)write, .prepare = prepare, .discard = discard};
}

static size_t size_of(const barn_batch *batch) {
    size_t size = batch->rows * sizeof *batch->partition_rows + batch->schema.count * sizeof *batch->columns;
    for (size_t i = 0; i < batch->schema.count; i++)
        size += barn_column_packed_size(&batch->columns[i], batch->columns[i].type);
    return size;
}

size_t barn_input_rows_size(const barn_scan_rows *rows) {
    enum { TEXT_TIMES = 4 }; /* what is prepared is text */
    const piece *p = rows->product;
    return (size_of(rows->batch) + size_of(&p->spread.batch)) * (p->prepared ? TEXT_TIMES : 1);
}

void barn_input_files_close(barn_input_files *f) {
    if (!f) return;
    barn_sinks_close(&f->sinks);
    barn_buffer_clear(&f->starts);
    barn_arena_clear(&f->arena);
    g_free(f);
}

static bool find_columns(barn_input_files *f, barn_source *source, barn_error *err) {
    const barn_plan *plan = barn_planner_get(f->run->planner, f->input, source, err);
    if (!plan) return false;
    f->kept = barn_shape_copy(&f->arena, barn_plan_rows(plan)).schema;
    const char *const *left_out = barn_plan_left_out(plan);
    g_autofree char *lines = left_out && *left_out ? g_strjoinv("\n", (char **)left_out) : NULL;
    f->left_out = barn_arena_text_or_null(&f->arena, lines);
    barn_planner_drop(f->run->planner, plan);
    return f->kept.count > 0 ||
           barn_fail(err, BARN_ERROR_ANALYSIS, "%s: there is an output for rows, but the analysis does not call keep()",
                     source->info.url);
}

/* A file that is aligned with an aligned one has the same parent. */
static bool find_parent(barn_input_files *f, barn_source *source, barn_error *err) {
    const barn_ledger *ledger = barn_ledger_of(&source->info);
    g_autofree char *url = barn_url_absolute(barn_dataset_url(f->run->dataset, f->input));
    g_autofree char *identity = barn_identity_key(source->info.identity);
    barn_alignment own =
        ledger && ledger->aligned.parent ? ledger->aligned : (barn_alignment){true, url, identity, false, 0};
    f->aligned = (barn_alignment){true, barn_arena_text_or_null(&f->arena, own.url),
                                  barn_arena_text_or_null(&f->arena, own.parent),
                                  own.of_groups || barn_dataset_groups_rows(f->run->dataset, source),
                                  own.after ? own.after : barn_dataset_unique_after(f->run->dataset, f->input)};
    return barn_source_find_starts(source, &f->starts, err) || barn_error_prefix(err, "--aligned");
}

barn_input_files *barn_input_files_open(const barn_each_run *run, size_t input, unsigned threads, barn_error *err) {
    const barn_write_options *write = run->write;
    g_autoptr(barn_input_files) f = g_new(barn_input_files, 1);
    *f = (barn_input_files){.run = run, .input = input, .threads = threads};
    g_autoptr(barn_source) source = barn_dataset_open(run->dataset, input, err);
    if (!source || !find_columns(f, source, err)) return NULL;
    barn_schema schema = f->kept;
    if (write->aligned && !(find_parent(f, source, err) && barn_aligned_schema(f->kept, &f->arena, &schema, err)))
        return NULL;
    barn_destination *own = barn_arena_copy(&f->arena, write->destinations, write->count * sizeof *own);
    for (barn_destination *to = own; to < own + write->count; to++) {
        g_autofree char *path = to->path ? barn_dataset_name_for(run->dataset, input, to->path) : NULL;
        to->histograms &= path && !barn_is_name_for_each(to->path);
        to->path = barn_arena_text_or_null(&f->arena, path);
    }
    return barn_sinks_open(&f->sinks, own, write->count, schema, threads, err) ? g_steal_pointer(&f) : NULL;
}

static bool write_batch(barn_input_files *f, const barn_batch *batch, void *prepared, barn_error *err) {
    f->rows += batch->rows;
    return barn_sinks_write(&f->sinks, batch, prepared, err);
}

static bool refuse_changed(const barn_input_files *f, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FAILED, "'%s' changed while it was read",
                     barn_dataset_url(f->run->dataset, f->input));
}

static bool write_blanks_up_to(barn_input_files *f, uint64_t row, barn_error *err) {
    while (f->rows < row) {
        g_auto(barn_aligned_rows) blanks = {0};
        if (!barn_aligned_rows_blank(&blanks, f->kept, MIN(row - f->rows, BLANK_ROWS), err) ||
            !write_batch(f, &blanks.batch, NULL, err))
            return false;
    }
    return f->rows == row || refuse_changed(f, err);
}

static bool has_columns(const barn_batch *batch, barn_schema schema) {
    for (size_t i = 0; i < schema.count && schema.count == batch->schema.count; i++) {
        const barn_field *a = &schema.fields[i], *b = &batch->schema.fields[i];
        if (a->type != b->type || a->depth != b->depth || a->nullable != b->nullable) return false;
    }
    return schema.count == batch->schema.count;
}

bool barn_input_files_write(barn_input_files *f, const barn_scan_rows *rows, barn_error *err) {
    const piece *p = rows->product;
    if (!has_columns(rows->batch, f->kept)) return refuse_changed(f, err);
    if (!f->run->write->aligned) return write_batch(f, rows->batch, p->prepared, err);
    if (rows->place.index >= f->starts.size / sizeof(uint64_t)) return refuse_changed(f, err);
    uint64_t first = ((const uint64_t *)f->starts.data)[rows->place.index] + rows->batch->partition_rows[0];
    return write_blanks_up_to(f, first, err) && write_batch(f, &p->spread.batch, p->prepared, err);
}

static bool give_notes(barn_input_files *f, barn_dataset *input, barn_error *err) {
    if (!barn_sinks_keep_notes(&f->sinks)) return true;
    barn_lineage lineage;
    barn_lineage_options options = {.cuts = true, .among = &f->kept, .threads = f->threads};
    if (!barn_lineage_trace(input, &options, &f->arena, &lineage, err)) return false;
    if (barn_analysis_uses_scale(f->run->analysis)) barn_lineage_mark_weighted(input, &lineage);
    lineage.ledger->aligned = f->aligned;
    g_autofree char *ledger = barn_json_take_print(barn_ledger_to_json(lineage.ledger), err);
    return ledger && barn_sinks_note(&f->sinks, &(barn_sink_notes){ledger, f->left_out}, err);
}

bool barn_input_files_commit(barn_input_files *f, const barn_result *result, barn_error *err) {
    barn_dataset *all = f->run->dataset;
    pthread_mutex_lock(&all->lock); /* workers may be noting things about the input */
    g_autoptr(barn_dataset) input = barn_dataset_subset(all, &f->input, 1);
    pthread_mutex_unlock(&all->lock);
    g_autoptr(barn_result) nothing = barn_result_new();
    if (f->run->write->aligned && !write_blanks_up_to(f, barn_starts_total(&f->starts), err)) return false;
    return give_notes(f, input, err) && barn_sinks_commit(&f->sinks, input, result ? result : nothing, err);
}
