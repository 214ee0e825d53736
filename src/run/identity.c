/* identity.c - see identity.h. */
#include "run/identity.h"
#include "lang/files.h"
#include "run/job.h"
#include "run/planner.h"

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

static bool compile_opened(void *context, barn_job_input *input, G_GNUC_UNUSED barn_error *err) {
    search *s = context;
    s->compiled += compile_for(s, input->index, input->source);
    return true;
}

static bool compile_for_all(search *s, barn_dataset *dataset, const barn_run_options *given) {
    static const barn_job_ops ops = {.open = compile_opened};
    barn_run_options options = {.threads = barn_run_threads(given), .skip_bad_files = true};
    if (given) options.context = given->context, options.on_progress = given->on_progress;
    return barn_job_run(dataset, &options, BARN_JOB_DYNAMIC, &ops, s, NULL) &&
           s->compiled == barn_dataset_size(dataset);
}

/* With no columns the compiler gets as far as the first use of one, and files are mostly opened before that. */
static void compile_blindly(barn_analysis *analysis, const barn_sample *sample) {
    barn_plan_options options = {.table = "", .rows = BARN_ROWS_KEPT};
    if (sample) options.sample = sample->constants, options.sample_count = sample->constant_count;
    barn_error ignored;
    barn_plan_free(barn_plan_compile(analysis, &options, &ignored));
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
