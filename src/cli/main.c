/* main.c - finds the verb, runs it, and turns its outcome into a message and an exit status. */
#include "verbs.h"
#include <errno.h>

#define X(name) extern const cli_verb cli_verb_##name;
#include "verbs.inc"
#undef X

const cli_verb *const cli_verbs[] = {
#define X(name) &cli_verb_##name,
#include "verbs.inc"
#undef X
    NULL};

/* The command up to and with the verb, for messages. */
static char path[128] = "barn";

void cli_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    cli_progress_clear();
    fprintf(stderr, "%s: warning: %s\n", path, message);
}

static const cli_verb *find_verb(const cli_verb *parent, const char *name) {
    for (size_t i = 0; parent ? parent->subverbs[i].name != NULL : cli_verbs[i] != NULL; i++) {
        const cli_verb *verb = parent ? &parent->subverbs[i] : cli_verbs[i];
        if (g_str_equal(verb->name, name)) return verb;
    }
    return NULL;
}

static bool is_help(const char *word) {
    return g_str_equal(word, "--help") || g_str_equal(word, "-h") || g_str_equal(word, "help");
}

static int show_help(FILE *out, const cli_verb *verb) {
    if (verb)
        cli_print_help(out, verb, path);
    else
        cli_print_overview(out);
    return out == stdout ? 0 : CLI_EXIT_MISUSE;
}

static int exit_status(const barn_error *err) {
    return err->code == BARN_ERROR_USAGE ? CLI_EXIT_MISUSE : CLI_EXIT_FAILURE;
}

static int report(const barn_error *err) {
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", path, err->message);
    if (err->code == BARN_ERROR_USAGE) fprintf(stderr, "Try '%s --help'.\n", path);
    return exit_status(err);
}

static int run_verb(const cli_verb *verb, char **words) {
    static cli_call call;
    barn_error err = {0};
    bool wants_help = false;
    if (!cli_parse(verb, words, &call, &wants_help, &err)) return report(&err);
    if (wants_help) return show_help(stdout, verb);
    bool succeeded = (!(verb->shared & CLI_RUN) || cli_join_ranks(&err)) && verb->run(&call, &err);
    cli_progress_clear();
    if (!succeeded) cli_deliver_interrupt();
    int status;
    if (cli_agree(succeeded, &err))
        status = call.status;
    else if (cli_speaks())
        status = report(&err);
    else
        status = exit_status(&err);
    fflush(stdout); /* a launcher may end this rank as soon as another has left */
    cli_leave_ranks();
    return status;
}

static int dispatch(char **words) {
    const cli_verb *verb = NULL;
    bool wants_help = false;
    for (; *words && (!verb || verb->subverbs); words++) {
        if (is_help(*words)) {
            wants_help = true;
            continue;
        }
        verb = find_verb(verb, *words);
        if (!verb) {
            barn_error err;
            barn_fail(&err, BARN_ERROR_USAGE, "'%s' is not a command", *words);
            return report(&err);
        }
        g_strlcat(path, " ", sizeof path);
        g_strlcat(path, verb->name, sizeof path);
    }
    if (wants_help) return show_help(stdout, verb);
    if (!verb || verb->subverbs) return show_help(stderr, verb);
    return run_verb(verb, words);
}

int main(int argc, char **argv) {
    int status = 0;
    if (argc == 2 && g_str_equal(argv[1], "--version"))
        printf("barn %s\n", barn_version());
    else
        status = dispatch(argv + 1);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0) {
        fprintf(stderr, "%s: cannot write to standard output: %s\n", path, g_strerror(errno));
        status = CLI_EXIT_FAILURE;
    }
    return status;
}
