/* options.c - the shared options, and the parsing of a verb's words. */
#include "verbs.h"

/* Names and values in turn. GLib's option callbacks have no pointer of ours to write through. */
static GPtrArray *given_settings;

static gboolean take_setting(const char *option, const char *value, void *unused, GError **error) {
    (void)unused, (void)error;
    g_ptr_array_add(given_settings, g_strdup(option + strlen("--")));
    g_ptr_array_add(given_settings, g_strdup(value ? value : "true"));
    return TRUE;
}

/* The entry that a word such as "--bins" or "-j" names, or NULL. */
static const GOptionEntry *find_option(const GOptionEntry *entries, const char *word) {
    if (word[0] != '-' || !word[1]) return NULL;
    for (; entries && entries->long_name; entries++)
        if (word[1] == '-' ? g_str_equal(word + 2, entries->long_name) : word[1] == entries->short_name && !word[2])
            return entries;
    return NULL;
}

GArray *cli_verb_options(const cli_verb *verb, cli_call *call) {
    const struct {
        unsigned flag;
        GOptionEntry entry;
    } shared[] = {
        {CLI_WHERE, {"where", 'w', 0, G_OPTION_ARG_FILENAME, &call->where, "Take only what meets a condition", "COND"}},
        {CLI_INPUT, {"tree", 0, 0, G_OPTION_ARG_FILENAME, &call->tree, "The table, in a file with several", "NAME"}},
        {CLI_THREADS, {"threads", 'j', 0, G_OPTION_ARG_INT, &call->threads, "Threads (default: all cores)", "N"}},
        {CLI_JSON, {"json", 0, 0, G_OPTION_ARG_NONE, &call->json, "Print JSON, for programs", NULL}},
        {CLI_OUTPUT,
         {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &call->outputs, "Write to a file; may be repeated", "FILE"}},
        {CLI_OUTPUT, {"force", 0, 0, G_OPTION_ARG_NONE, &call->force, "Let -o replace a file of events", NULL}},
        {CLI_RUN,
         {"skip-bad-files", 0, 0, G_OPTION_ARG_NONE, &call->skip_bad_files,
          "Leave out, whole, each file that cannot be read", NULL}},
        {CLI_RUN, {"profile", 0, 0, G_OPTION_ARG_NONE, &call->profile, "Say where the time went", NULL}},
        {CLI_SEED, {"seed", 0, 0, G_OPTION_ARG_INT64, &call->seed, "The seed of gauss() and uniform()", "N"}},
    };
    GArray *entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    for (const GOptionEntry *own = verb->options; own && own->long_name; own++) {
        GOptionEntry entry = *own;
        /* GLib would recode strings from the locale, and refuse UTF-8 where none is set. */
        if (entry.arg == G_OPTION_ARG_STRING) entry.arg = G_OPTION_ARG_FILENAME;
        if (entry.arg == G_OPTION_ARG_STRING_ARRAY) entry.arg = G_OPTION_ARG_FILENAME_ARRAY;
        g_array_append_val(entries, entry);
    }
    if (verb->shared & CLI_PLOT) cli_add_plot_options(entries);
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        if (verb->shared & shared[i].flag) g_array_append_val(entries, shared[i].entry);
    return entries;
}

GArray *cli_verb_settings(const cli_verb *verb) {
    GArray *entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    const barn_setting *setting;
    for (size_t i = 0; (verb->shared & CLI_INPUT) && (setting = barn_setting_at(i)); i++) {
        g_autofree char *word = g_strconcat("--", setting->name, NULL);
        if (find_option(verb->options, word) || find_option((GOptionEntry *)entries->data, word)) continue;
        GOptionEntry entry = {.long_name = setting->name,
                              .flags = setting->argument ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG,
                              .arg = G_OPTION_ARG_CALLBACK,
                              .arg_data = take_setting,
                              .description = setting->help,
                              .arg_description = setting->argument};
        g_array_append_val(entries, entry);
    }
    return entries;
}

static int arguments_of(const GOptionEntry *entry) {
    if (!entry || entry->arg == G_OPTION_ARG_NONE || (entry->flags & G_OPTION_FLAG_NO_ARG)) return 0;
    const char *space = entry->arg_description ? strchr(entry->arg_description, ' ') : NULL;
    return space && g_ascii_isupper(space[-1]) && g_ascii_isupper(space[1]) ? 2 : 1;
}

/* "-j4", which GLib does not read, as opposed to an expression such as "-Muon.pt". */
static bool is_short_with_number(const GOptionEntry *entries, const char *word) {
    return word[0] == '-' && word[1] && g_ascii_isdigit(word[2]) &&
           arguments_of(find_option(entries, (char[]){'-', word[1], 0})) == 1;
}

static bool is_option(const GOptionEntry *entries, const char *word) {
    return word[0] == '-' &&
           (word[1] == '-' || (g_ascii_isalpha(word[1]) && !word[2]) || is_short_with_number(entries, word));
}

/* Sorts the words into options, in the form that GLib reads, and arguments. Returns how many came before "--". */
static guint sort_words(const cli_verb *verb, const GOptionEntry *entries, char **words, GPtrArray *options,
                        GPtrArray *arguments) {
    guint before_dashes = G_MAXUINT;
    for (bool ended = false; *words; words++) {
        if (!ended && g_str_equal(*words, "--")) {
            ended = true;
            before_dashes = arguments->len;
        } else if (ended || !is_option(entries, *words)) {
            g_ptr_array_add(arguments, *words);
            ended |= verb->options_first;
        } else if (is_short_with_number(entries, *words)) {
            g_ptr_array_add(options, g_strndup(*words, 2));
            g_ptr_array_add(options, g_strdup(*words + 2));
        } else {
            int wanted = arguments_of(find_option(entries, *words));
            g_ptr_array_add(options, g_strdup(*words));
            if (wanted == 0 || !words[1]) continue;
            bool pair = wanted == 2 && words[2];
            g_ptr_array_add(options, g_strjoin(" ", words[1], pair ? words[2] : NULL, NULL));
            words += pair ? 2 : 1;
        }
    }
    return before_dashes;
}

static bool takes_one_value(const GOptionEntry *entry) {
    return arguments_of(entry) > 0 && entry->arg != G_OPTION_ARG_FILENAME_ARRAY && entry->arg != G_OPTION_ARG_CALLBACK;
}

/* GLib would keep the last value, and drop the others in silence. No answer depends on -j, so an alias may set it. */
static bool check_repeats(const GOptionEntry *entries, const GPtrArray *options, barn_error *err) {
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < options->len; i++) {
        const char *word = options->pdata[i], *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
        g_autofree char *name = g_strndup(word, strcspn(word, "="));
        const GOptionEntry *entry = find_option(entries, name);
        if (!equals && arguments_of(entry) > 0 && i + 1 < options->len) value = options->pdata[++i];
        if (!value || !takes_one_value(entry) || g_str_equal(entry->long_name, "threads")) continue;
        const char *earlier = g_hash_table_lookup(values, entry);
        if (earlier && !g_str_equal(earlier, value) && g_str_equal(entry->long_name, "where"))
            return barn_fail(err, BARN_ERROR_USAGE, "--where takes one condition; write '(%s) and (%s)'", earlier,
                             value);
        if (earlier && !g_str_equal(earlier, value))
            return barn_fail(err, BARN_ERROR_USAGE, "--%s takes one value, but is given '%s' and '%s'",
                             entry->long_name, earlier, value);
        g_hash_table_insert(values, (void *)entry, (void *)value);
    }
    return true;
}

static bool parse_options(const GOptionEntry *entries, GPtrArray *options, barn_error *err) {
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, NULL);
    g_ptr_array_insert(options, 0, g_strdup("barn"));
    g_ptr_array_add(options, NULL);
    g_auto(GStrv) words = g_strdupv((char **)options->pdata);
    g_autoptr(GError) error = NULL;
    return g_option_context_parse_strv(context, &words, &error) ||
           barn_fail(err, BARN_ERROR_USAGE, "%s", error->message);
}

bool cli_parse(const cli_verb *verb, char **words, cli_call *call, bool *wants_help, barn_error *err) {
    static GPtrArray *arguments;
    arguments = g_ptr_array_new();
    given_settings = g_ptr_array_new();

    gboolean help = FALSE;
    const GOptionEntry help_entry = {"help", 'h', 0, G_OPTION_ARG_NONE, &help, NULL, NULL};
    g_autoptr(GArray) entries = cli_verb_options(verb, call);
    g_autoptr(GArray) settings = cli_verb_settings(verb);
    g_array_append_vals(entries, settings->data, settings->len);
    g_array_append_val(entries, help_entry);

    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    guint before_dashes = sort_words(verb, (GOptionEntry *)entries->data, words, options, arguments);
    if (!check_repeats((GOptionEntry *)entries->data, options, err) ||
        !parse_options((GOptionEntry *)entries->data, options, err))
        return false;
    if (!call->outputs) call->outputs = g_new0(char *, 1);
    call->output = call->outputs[0];

    call->count = arguments->len;
    g_ptr_array_add(arguments, NULL);
    g_ptr_array_add(given_settings, NULL);
    call->arguments = (char **)arguments->pdata;
    call->after_dashes = before_dashes == G_MAXUINT ? NULL : call->arguments + before_dashes;
    call->settings = (const char *const *)given_settings->pdata;
    *wants_help = help;
    if (help) return true;
    if (call->threads < 0) return barn_fail(err, BARN_ERROR_USAGE, "-j needs a positive number of threads");
    if (call->count < verb->min_arguments) return barn_fail(err, BARN_ERROR_USAGE, "expected %s", verb->usage);
    if (call->count && verb->usage && !*verb->usage)
        return barn_fail(err, BARN_ERROR_USAGE, "expected only options, and not '%s'", call->arguments[0]);
    if (verb->max_arguments && call->count > verb->max_arguments)
        return barn_fail(err, BARN_ERROR_USAGE, "expected %s, but '%s' follows", verb->usage,
                         call->arguments[verb->max_arguments]);
    return true;
}
