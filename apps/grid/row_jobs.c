/* row_jobs.c - see row_jobs.h. */
#include "grid/row_jobs.h"
#include "base/json.h"
#include "io/stream.h"
#include "run/each_names.h"
#include "run/scales.h"
#include "run/sinks.h"

/* Opens the sinks once, so that a folder or a compression that will not do is refused before the work. */
static bool try_sinks(const row_jobs *rows, bool *keep_notes, barn_error *err) {
    const barn_write_options *write = rows->write;
    g_auto(barn_arena) arena = {0};
    barn_destination *first = barn_arena_copy(&arena, write->destinations, write->count * sizeof *first);
    for (barn_destination *to = first; to < first + write->count; to++) {
        g_autofree char *path = barn_dataset_name_for(rows->dataset, 0, to->path);
        to->path = barn_arena_text_or_null(&arena, path);
    }
    barn_schema any = {1, &(barn_field){.name = "x", .type = BARN_F64}};
    g_auto(barn_sinks) sinks = {0};
    if (!barn_sinks_open(&sinks, first, write->count, any, 1, err)) return false;
    *keep_notes = barn_sinks_keep_notes(&sinks);
    return true;
}

/* Inputs that this machine cannot open are the jobs' to report. */
static bool check_keeps(const row_jobs *rows, barn_analysis *analysis, barn_error *err) {
    size_t kept = 0;
    g_autoptr(barn_result) outline = barn_run_outline(analysis, rows->dataset, &rows->options, &kept);
    return !outline || kept > 0 ||
           barn_fail(err, BARN_ERROR_ANALYSIS, "'%s' is for rows, but the analysis does not call keep()",
                     rows->write->destinations->path);
}

/* A job sees only some inputs of a sample, so the totals for event_weight() are found here, and travel with it. */
static bool find_scales(row_jobs *rows, barn_analysis *analysis, barn_error *err) {
    if (!barn_find_scales(analysis, rows->dataset, &rows->options, &rows->scaled, err))
        return barn_error_prefix(err, "cannot find the totals for event_weight()");
    if (rows->scaled) rows->dataset = rows->scaled;
    return true;
}

static json_object *describe(const barn_write_options *write, bool keep_notes, bool in_place) {
    json_object *rows = json_with("aligned", json_object_new_boolean(write->aligned));
    json_put_flag(rows, "notes", keep_notes);
    json_put_flag(rows, "in_place", in_place);
    json_object *files = json_put_array(rows, "files");
    for (const barn_destination *to = write->destinations; to < write->destinations + write->count; to++) {
        json_object *file = json_append_object(files);
        g_autofree char *path = barn_url_absolute(to->path);
        json_put_raw_text(file, "path", path);
        json_put_raw_text(file, "compression", to->compression);
        json_put_flag(file, "rntuple", to->rntuple);
        json_put_flag(file, "histograms", to->histograms);
        json_put_raw_text(file, "root_names", to->root_names);
    }
    return rows;
}

bool barn_row_jobs_open(row_jobs *rows, barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                        bool shared_disk, const barn_run_options *options, barn_error *err) {
    *rows = (row_jobs){.write = write, .dataset = dataset, .whole_inputs = barn_writes_each(write)};
    if (options)
        rows->options = (barn_run_options){.skip_bad_files = options->skip_bad_files,
                                           .context = options->context,
                                           .on_progress = options->on_progress};
    bool in_place = rows->whole_inputs, keep_notes = false;
    for (size_t k = 0; k < write->count; k++)
        in_place &= shared_disk || barn_url_is_remote(write->destinations[k].path);
    if (!barn_check_write_choices(write, err) || !barn_check_write_samples(analysis, dataset, write, err) ||
        (rows->whole_inputs && !barn_each_check_names(dataset, write, err)) || !try_sinks(rows, &keep_notes, err) ||
        !check_keeps(rows, analysis, err) || !find_scales(rows, analysis, err))
        return false;
    rows->description = describe(write, keep_notes, in_place);
    if (!in_place) rows->parts = barn_parts_new();
    return true;
}

bool barn_row_jobs_finish(const row_jobs *rows, const barn_result *result, barn_error *err) {
    return (!rows->scaled || barn_check_scales(rows->scaled, result, err)) &&
           (!rows->parts || barn_parts_join(rows->parts, rows->dataset, rows->write, result, &rows->options, err));
}

void barn_row_jobs_close(row_jobs *rows) {
    barn_dataset_free(rows->scaled);
    json_object_put(rows->description);
    barn_parts_free(rows->parts);
}

barn_result *barn_row_job(barn_analysis *analysis, barn_dataset *all, barn_slice slice, const json_object *description,
                          const char *stem, const barn_run_options *options, barn_error *err) {
    const json_object *files = json_get(description, "files");
    g_autofree barn_destination *destinations = g_new0(barn_destination, json_length(files) + 1);
    for (size_t i = 0; i < json_length(files); i++) {
        const json_object *file = json_at(files, i);
        const char *path = json_text_or(file, "path", "");
        destinations[i] = (barn_destination){.format = barn_sink_format_of(path),
                                             .path = path,
                                             .compression = json_text(file, "compression"),
                                             .rntuple = json_flag(file, "rntuple"),
                                             .histograms = json_flag(file, "histograms"),
                                             .root_names = json_text(file, "root_names")};
    }
    barn_write_options write = {
        .destinations = destinations, .count = json_length(files), .aligned = json_flag(description, "aligned")};
    barn_part_options part = {.write = &write,
                              .keeps_notes = json_flag(description, "notes"),
                              .stem = json_flag(description, "in_place") ? NULL : stem};
    return barn_part_write(analysis, all, slice, &part, options, err);
}
