/* identity.c - see identity.h. */
#include "run/identity.h"
#include "base/build.h"
#include "dataset/unique.h"
#include "lang/files.h"
#include "result/record.h"
#include "run/planner.h"
#include "run/threads/traversal.h"

/* Enough to get past a few bad files, and few enough where no input is in reach of this machine. */
enum { MOST_TRIES = 3 };

typedef struct {
    barn_planner *planner;
    atomic_size_t compiled;
} search;

static bool compile_for(search *s, size_t input, const barn_source *source) {
    barn_error ignored;
    const barn_plan *plan = barn_planner_get(s->planner, input, source, &ignored);
    if (plan) barn_planner_drop(s->planner, plan);
    return plan != NULL;
}

static bool compile_opened(void *context, barn_traversal_input *input, G_GNUC_UNUSED barn_error *err) {
    search *s = context;
    s->compiled += compile_for(s, input->index, input->source);
    return true;
}

static bool compile_for_all(search *s, barn_dataset *dataset, const barn_run_options *given) {
    static const barn_traversal_ops ops = {.open = compile_opened};
    barn_run_options options = {.threads = barn_run_threads(given), .skip_bad_files = true};
    if (given) options.context = given->context, options.on_progress = given->on_progress;
    return barn_traversal_run(dataset, &options, BARN_TRAVERSAL_DYNAMIC, &ops, s, NULL) &&
           s->compiled == barn_dataset_size(dataset);
}

/* With no columns the compiler gets as far as the first use of one, and files are mostly opened before that.
 * For the others, the sample's keys count as strings of the text. */
static void compile_blindly(barn_analysis *analysis, const barn_sample *sample) {
    barn_plan_options options = {.table = "", .rows = BARN_ROWS_KEPT};
    if (sample) options.sample = sample->constants, options.sample_count = sample->constant_count;
    barn_error ignored;
    barn_plan_free(barn_plan_compile(analysis, &options, &ignored));
    for (size_t i = 0; i < options.sample_count; i++)
        if (options.sample[i].type == BARN_STRING) barn_analysis_mention(analysis, options.sample[i].text);
}

static bool compile_for_sample(search *s, barn_dataset *dataset, size_t first, size_t end) {
    for (size_t input = first; input < MIN(end, first + MOST_TRIES); input++) {
        g_autoptr(barn_source) source = barn_dataset_open(dataset, input, NULL);
        if (source) return compile_for(s, input, source);
    }
    return false;
}

void barn_find_analysis_files(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options) {
    barn_file_choice choice = barn_analysis_file_choice(analysis);
    if (choice == BARN_FILES_NONE) return;
    g_autoptr(barn_planner) planner = barn_planner_new(analysis, dataset, BARN_ROWS_NONE);
    search s = {.planner = planner};
    bool known = true;
    for (size_t first = 0, end = 0, size = barn_dataset_size(dataset); first < size; first = end) {
        const barn_sample *sample = barn_dataset_sample(dataset, first);
        while (end < size && barn_dataset_sample(dataset, end) == sample) end++;
        if (compile_for_sample(&s, dataset, first, end)) continue;
        compile_blindly(analysis, sample);
        known = false;
    }
    barn_analysis_set_files_known(analysis,
                                  known && (choice == BARN_FILES_BY_SAMPLE || compile_for_all(&s, dataset, options)));
}

static int compare_words(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/* Sorted, since the order in which they were given means nothing. */
static char *join(GPtrArray *words) {
    g_ptr_array_sort(words, compare_words);
    g_ptr_array_add(words, NULL);
    return g_strjoinv(", ", (char **)words->pdata);
}

static char *describe_functions(const barn_analysis *analysis) {
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    const char *name, *digest;
    for (size_t i = 0; (name = barn_analysis_function_at(analysis, i, &digest)); i++)
        g_ptr_array_add(words, g_strjoin("=", name, digest, NULL));
    return join(words);
}

static char *describe_constant(const barn_constant *constant) {
    if (constant->type == BARN_STRING) return g_strdup_printf("%s='%s'", constant->key, constant->text);
    if (constant->type != BARN_F64) return g_strdup_printf("%s=%" PRId64, constant->key, constant->integer);
    g_autoptr(json_object) number = barn_json_number(constant->number);
    return g_strjoin("=", constant->key, json_object_get_string(number), NULL);
}

static char *describe_sample(const barn_sample *sample) {
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    if (sample->weight_column) g_ptr_array_add(words, g_strdup_printf("weight='%s'", sample->weight_column));
    for (size_t i = 0; i < sample->constant_count; i++)
        if (!g_str_equal(sample->constants[i].key, "name"))
            g_ptr_array_add(words, describe_constant(&sample->constants[i]));
    return join(words);
}

json_object *barn_run_record(barn_analysis *analysis, const barn_dataset *dataset) {
    json_object *record = json_object_new_object();
    g_autofree char *text = barn_analysis_text_digest(analysis), *functions = describe_functions(analysis);
    g_autofree char *seed = g_strdup_printf("%" PRIu64, barn_analysis_seed(analysis));
    barn_record_put(record, "text", NULL, text);
    barn_record_put(record, "seed", NULL, seed);
    g_autofree char *limit = g_strdup_printf("%" PRIu64, dataset->limit);
    if (dataset->limit) barn_record_put(record, "limit", NULL, limit);
    barn_record_put(record, "functions", NULL, functions);
    const barn_opened_file *file;
    for (size_t i = 0; (file = barn_analysis_opened_at(analysis, i)); i++)
        barn_record_put(record, "file", file->name, file->digest);
    const barn_sample *last = NULL;
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        const barn_member *member = barn_dataset_member(dataset, i);
        if (member->unique && (i == 0 || member->sample != last))
            barn_record_put(record, "unique", member->sample ? member->sample->name : NULL, member->unique->how);
        if (member->sample == last) continue;
        last = barn_dataset_sample(dataset, i);
        g_autofree char *constants = last ? describe_sample(last) : NULL;
        if (last) barn_record_put(record, "sample", last->name, constants);
    }
    barn_record_put(record, "build", NULL, barn_build());
    return record;
}

barn_result *barn_run_new_total(barn_analysis *analysis, const barn_dataset *dataset) {
    barn_result *total = NULL;
    barn_run_note(analysis, dataset, NULL, &total);
    return total;
}

void barn_run_note(barn_analysis *analysis, const barn_dataset *dataset, barn_ranks *ranks, barn_result **result) {
    if (!*result) *result = barn_result_new();
    bool leads = barn_ranks_rank(ranks) == 0;
    g_autoptr(json_object) record = barn_run_record(analysis, dataset);
    /* A function's data may hold the rank's number, and a rank with events of its own may treat them in its own way. */
    if (!leads) json_object_object_del(record, "functions");
    if (!leads && dataset->local) {
        json_object_object_del(record, "text");
        json_object_object_del(record, "seed");
    }
    barn_result_note(*result, record);
}

bool barn_run_check_ranks(const barn_result *result, barn_error *err) {
    g_autoptr(json_object) merged = barn_record_of(result);
    json_object_object_foreach(merged, key, value) {
        if (g_str_equal(json_object_get_string(value), BARN_RECORD_MIXED))
            return barn_fail(err, BARN_ERROR_FAILED, "the ranks do not all have the same %s",
                             g_str_equal(key, "text") ? "analysis" : key);
    }
    return true;
}
