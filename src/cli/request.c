/* request.c - from a verb's arguments to a dataset, run options and ranks. */
#include "verbs.h"

static barn_ranks *ranks;
static bool all_have_failed;

bool cli_join_ranks(barn_error *err) { return ranks || (ranks = barn_ranks_open(err)); }

bool cli_agree(bool ok, barn_error *err) {
    if (!all_have_failed) all_have_failed = !barn_ranks_agree(ranks, ok, err);
    return !all_have_failed;
}

bool cli_speaks(void) { return barn_ranks_rank(ranks) == 0; }

void cli_leave_ranks(void) { g_clear_pointer(&ranks, barn_ranks_close); }

static bool show_progress(void *context, const barn_progress *progress) {
    const cli_request *request = context;
    cli_progress_note_cache(progress);
    if (request->speaks) cli_progress(progress->events, progress->fraction);
    return !cli_is_interrupted();
}

static void warn_of_skipped(void *context, const char *url, const char *reason) {
    const cli_request *request = context;
    if (request->speaks) cli_warn("left out '%s': %s", url, reason);
}

static void warn_of_input(void *context G_GNUC_UNUSED, const char *text) { cli_warn("%s", text); }

static bool is_joining(const char *setting) {
    return g_strv_contains((const char *const[]){"friend", "friend-key", "unique", NULL}, setting);
}

static barn_dataset *new_dataset(const cli_call *call) {
    g_autoptr(GPtrArray) settings = g_ptr_array_new();
    for (const char *const *setting = call->settings; *setting; setting += 2) {
        if (is_joining(*setting)) continue;
        g_ptr_array_add(settings, (char *)setting[0]);
        g_ptr_array_add(settings, (char *)setting[1]);
    }
    g_ptr_array_add(settings, NULL);
    return barn_dataset_new(call->tree, (const char *const *)settings->pdata);
}

static bool find_single(const cli_call *call, const char *name, const char **value, barn_error *err) {
    for (const char *const *setting = call->settings; *setting; setting += 2) {
        if (!g_str_equal(*setting, name)) continue;
        if (*value && !g_str_equal(*value, setting[1]))
            return barn_fail(err, BARN_ERROR_USAGE, "--%s takes one value, but is given '%s' and '%s'", name, *value,
                             setting[1]);
        *value = setting[1];
    }
    return true;
}

static bool join_inputs(const cli_call *call, barn_dataset *dataset, barn_error *err) {
    const char *key = NULL, *unique = NULL;
    if (!find_single(call, "friend-key", &key, err) || !find_single(call, "unique", &unique, err)) return false;
    bool has_friend = false;
    for (const char *const *setting = call->settings; *setting; setting += 2) {
        if (!g_str_equal(*setting, "friend")) continue;
        if (!barn_dataset_befriend(dataset, NULL, setting[1], key, err)) return false;
        has_friend = true;
    }
    if (key && !has_friend) return barn_fail(err, BARN_ERROR_USAGE, "--friend-key needs --friend");
    return !unique || barn_dataset_set_unique(dataset, unique, err);
}

static bool fill_dataset(const cli_request *request, char *const *inputs, const char *samples, barn_error *err) {
    if (samples && *inputs)
        return barn_fail(err, BARN_ERROR_USAGE, "--samples names the inputs, so '%s' cannot be one too", *inputs);
    if (!samples && !*inputs) return barn_fail(err, BARN_ERROR_USAGE, "expected at least one INPUT");
    if (samples && !barn_dataset_add_samples(request->dataset, samples, err)) return false;
    if (samples) barn_guard_add_file(cli_guard(), samples, "the file of samples");
    for (; *inputs; inputs++) {
        if (!barn_dataset_add(request->dataset, *inputs, err)) return false;
        if (**inputs == '@') barn_guard_add_file(cli_guard(), *inputs + 1, "a list of inputs");
    }
    if (!join_inputs(request->call, request->dataset, err)) return false;
    barn_guard_add_dataset(cli_guard(), request->dataset);
    return cli_check_all_replaced(request->call, err);
}

bool cli_request_open(cli_request *request, const cli_call *call, char *const *inputs, const char *samples,
                      barn_error *err) {
    if (!cli_join_ranks(err)) return false;
    *request = (cli_request){
        .call = call,
        .dataset = new_dataset(call),
        .options = {.threads = (unsigned)call->threads,
                    .ranks = ranks,
                    .skip_bad_files = call->skip_bad_files,
                    .context = request,
                    .on_progress = show_progress,
                    .on_skipped = warn_of_skipped,
                    .on_warning = warn_of_input},
        .speaks = cli_speaks(),
    };
    if (!cli_agree(fill_dataset(request, inputs, samples, err), err)) return false;
    if (call->profile) request->options.profile = barn_profile_new();
    return true;
}

void cli_request_close(cli_request *request) {
    cli_progress_clear();
    if (request->options.profile && request->speaks) {
        g_autofree char *table = barn_profile_table(request->options.profile);
        fflush(stdout);
        fputs(table, stderr);
    }
    g_clear_pointer(&request->options.profile, barn_profile_free);
    g_clear_pointer(&request->dataset, barn_dataset_free);
}

barn_analysis *cli_take_analysis(const cli_call *call, barn_analysis *analysis, barn_error *err) {
    g_autoptr(barn_analysis) taken = analysis;
    if (!taken || (call->where && !barn_analysis_where(taken, call->where, err))) return NULL;
    barn_analysis_set_seed(taken, (uint64_t)call->seed);
    return g_steal_pointer(&taken);
}
