/* import.c - import and merge, which take every event of their inputs. */
#include "store/job.h"

static bool choose(void *context, size_t input G_GNUC_UNUSED, barn_source *source, size_t *columns, size_t *count,
                   barn_error *err) {
    const store_plan *plan = ((store_job *)context)->plan;
    return store_choose_columns(plan, source, columns, count, err);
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
