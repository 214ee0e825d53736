/* outline.c - what a run will give, from its plans alone. */
#include "base/build.h"
#include "dataset/described.h"
#include "lang/files.h"
#include "result/archive.h"
#include "run/identity.h"
#include "run/planner.h"
#include "source/disk_columns.h"
#include <barn/result.h>
#include <math.h>

/* Analyses with fewer compile in no time. */
enum { LEAST_CACHED_CELLS = 1000 };

static barn_key outline_key(const barn_plan_keys *keys) {
    g_autoptr(GString) parts = g_string_new("outline");
    barn_key_add_text(parts, barn_build());
    for (guint i = 0; i < keys->variations->len; i++) barn_key_add_text(parts, keys->variations->pdata[i]);
    for (guint i = 0; i < keys->outputs->len; i++)
        barn_key_add_key(parts, g_array_index(keys->outputs, barn_output_key, i).key);
    return barn_key_of(parts);
}

/* A run that finds all its outputs in the cache should not have to compile for their names. */
static barn_result *recall_outputs(barn_planner *planner, barn_disk_cache *cache, size_t input,
                                   const barn_source *source, size_t *kept_columns) {
    g_autoptr(barn_plan_keys) keys = barn_planner_load_keys(planner, input, source, cache);
    g_auto(barn_buffer) packed = {0};
    if (!keys || !barn_disk_cache_get(cache, BARN_ENTRY_OUTPUT, outline_key(keys), &packed)) return NULL;
    *kept_columns = MAX(*kept_columns, keys->kept_columns);
    return barn_result_unpack(packed.data, packed.size, &(barn_error){0});
}

static barn_result *book_outputs(barn_planner *planner, barn_disk_cache *cache, size_t input, const barn_source *source,
                                 size_t *kept_columns) {
    barn_error ignored;
    const barn_plan *plan = barn_planner_get(planner, input, source, &ignored);
    if (!plan) return NULL;
    g_autoptr(barn_result) outputs = barn_result_new();
    barn_executor *executor = barn_executor_new(plan, outputs, &ignored);
    bool booked = executor != NULL;
    barn_executor_free(executor);
    *kept_columns = MAX(*kept_columns, barn_plan_rows(plan)->schema.count);
    const barn_plan_keys *keys = barn_planner_keys(planner, plan);
    g_auto(barn_buffer) packed = {0};
    if (booked && cache && keys->cells >= LEAST_CACHED_CELLS && barn_result_pack(outputs, &packed, &ignored)) {
        barn_planner_save_keys(planner, input, source, plan, cache);
        barn_disk_cache_put(cache, BARN_ENTRY_OUTPUT, outline_key(keys), packed.data, packed.size);
    }
    barn_planner_drop(planner, plan);
    return booked ? g_steal_pointer(&outputs) : NULL;
}

/* Books the outputs of an input's plan. False if it cannot be opened or compiled. `cache` may be NULL. */
static bool outline_input(barn_planner *planner, barn_disk_cache *cache, barn_dataset *dataset, size_t input,
                          barn_result *outline, size_t *kept_columns) {
    barn_error ignored;
    g_autoptr(barn_source) source = barn_dataset_open(dataset, input, &ignored);
    if (!source) return false;
    if (!barn_source_key(source, &(barn_key){0})) cache = NULL;
    g_autoptr(barn_result) outputs = cache ? recall_outputs(planner, cache, input, source, kept_columns) : NULL;
    if (!outputs && !(outputs = book_outputs(planner, cache, input, source, kept_columns))) return false;
    const barn_sample *sample = barn_dataset_sample(dataset, input);
    barn_sample_info unscaled = {.is_data = sample && sample->is_data, .cross_section = NAN, .luminosity = NAN};
    if (sample) barn_sample_describe(sample, &unscaled);
    barn_result *target = sample ? barn_result_book_sample(outline, sample->name, &unscaled, &ignored) : outline;
    return target && barn_result_merge(target, outputs, &ignored);
}

barn_result *barn_run_outline(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                              size_t *kept_columns) {
    g_autoptr(barn_planner) planner = barn_planner_new(analysis, dataset, BARN_ROWS_KEPT);
    g_autoptr(barn_result) outline = barn_result_new();
    g_autoptr(barn_disk_cache) cache = NULL;
    if (barn_disk_cache_open(options && barn_ranks_size(options->ranks) > 1, &cache, NULL) && cache)
        barn_planner_make_keys(planner);
    bool sample_is_done = false, any = false;
    *kept_columns = 0;
    if (barn_analysis_file_choice(analysis) == BARN_FILES_BY_INPUT)
        barn_find_analysis_files(analysis, dataset, options);
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        if (i > 0 && barn_dataset_sample(dataset, i) != barn_dataset_sample(dataset, i - 1)) sample_is_done = false;
        if (sample_is_done) continue;
        sample_is_done = outline_input(planner, cache, dataset, i, outline, kept_columns);
        if (!sample_is_done && !(options && options->skip_bad_files)) return NULL;
        any |= sample_is_done;
    }
    return any ? g_steal_pointer(&outline) : NULL;
}
