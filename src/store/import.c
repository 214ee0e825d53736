/* import.c - import and merge, which take every event of their inputs. */
#include "column/masks.h"
#include "store/job.h"

/* The parts of a merge may be removed afterwards, so nothing that only they hold may stay behind. */
static bool check_nothing_lost(const store_plan *plan, barn_source *source, barn_error *err) {
    const store_source *part = store_source_of(source);
    if (!part || plan->kind != STORE_MERGE || plan->options.borrow || plan->options.skim_of) return true;
    const store_header *header = part->collection->header;
    barn_schema merged = store_schema(plan->input), own = store_schema(header);
    for (const barn_field *field = merged.fields; field < merged.fields + merged.count; field++) {
        for (size_t i = 0; field->unreadable && !barn_is_mask(field) && i < own.count; i++) {
            size_t component = g_array_index(header->columns, store_column, i).component;
            if (own.fields[i].unreadable || !store_component_at(header, component)->own ||
                !g_str_equal(own.fields[i].name, field->name))
                continue;
            return barn_fail(err, BARN_ERROR_FAILED,
                             "the column '%s' of '%s' would be lost: %s. With --borrow it stays where it is",
                             field->name, source->info.url, field->unreadable);
        }
    }
    return true;
}

static bool choose(void *context, size_t input G_GNUC_UNUSED, barn_source *source, size_t *columns, size_t *count,
                   barn_error *err) {
    const store_plan *plan = ((store_job *)context)->plan;
    return check_nothing_lost(plan, source, err) && store_choose_columns(plan, source, columns, count, err);
}

static bool visit(void *context, const barn_place *place, barn_reader *reader, void **product, barn_error *err) {
    const store_plan *plan = ((store_job *)context)->plan;
    size_t matches[STORE_MAX_COMPONENTS];
    return place->partition.rows == 0 ||
           (store_match_components(plan, place->source, matches, err) &&
            (*product = store_piece_new(plan, matches, reader, place->index, NULL, place->partition.rows, err)));
}

static bool deliver(void *context, const barn_place *place, void *product, barn_error *err) {
    store_job *job = context;
    const store_piece *piece = product;
    if (!piece) return true;
    if (!job->table) job->table = g_strdup(place->source->info.table);
    g_autofree barn_column *columns = g_new(barn_column, piece->column_count);
    for (size_t i = 0; i < piece->column_count; i++) columns[i] = piece->columns[i].column;
    return store_builder_add(job->builders->pdata[0], place, piece, columns, piece->column_count, NULL, err);
}

static void discard(void *context G_GNUC_UNUSED, void *product) { store_piece_free(product); }

static bool take_all(store_kind kind, barn_dataset *dataset, const char *name, const barn_store_options *options,
                     const barn_run_options *run, barn_error *err) {
    g_auto(store_job) job = {0};
    return store_job_init(&job, kind, dataset, name, options, run, err) &&
           store_job_begin(&job, name, NULL, NULL, err) &&
           barn_visit(dataset, &(barn_visitor){&job, choose, visit, deliver, discard}, &job.run, err) &&
           store_job_commit(&job, true, err);
}

bool barn_store_import(barn_dataset *dataset, const char *name, const barn_store_options *options,
                       const barn_run_options *run, barn_error *err) {
    return take_all(STORE_IMPORT, dataset, name, options, run, err);
}

bool barn_store_merge(barn_dataset *dataset, const char *name, const barn_store_options *options,
                      const barn_run_options *run, barn_error *err) {
    return take_all(STORE_MERGE, dataset, name, options, run, err);
}
