/* cli.h - what the verbs of the command share.
 *
 * The file verb_NAME.c defines `const cli_verb cli_verb_NAME`, and the build finds it. That one table drives dispatch,
 * help, the manual page and shell completion. The command uses the library's public headers only. */
#ifndef BARN_CLI_CLI_H
#define BARN_CLI_CLI_H

#include <barn/analysis.h>
#include <barn/result.h>
#include <glib.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_analysis, barn_analysis_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_file, barn_file_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_histogram, barn_histogram_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_result, barn_result_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_source, barn_source_close)

enum { CLI_EXIT_FAILURE = 1, CLI_EXIT_MISUSE = 2 };

/* The shared options that a verb takes. Each means the same under every verb. */
enum {
    CLI_INPUT = 1 << 0,   /* --tree, and every barn_setting */
    CLI_THREADS = 1 << 1, /* -j */
    CLI_JSON = 1 << 2,    /* --json */
    CLI_OUTPUT = 1 << 3,  /* -o */
    CLI_WHERE = 1 << 4,   /* --where */
    CLI_RUN = 1 << 5,     /* --skip-bad-files, --profile, --seed */
};

/* One use of a verb. */
typedef struct {
    char **arguments; /* what is left after the options, ending with NULL */
    size_t count;
    char **after_dashes; /* the tail of `arguments` that followed "--", or NULL if there was no "--" */

    char *tree;
    const char *const *settings; /* for barn_file_open */
    int threads;                 /* 0: all cores */
    gboolean json;
    char *output;
    char *where;
    gboolean skip_bad_files, profile;
    gint64 seed;

    int status; /* a verb that succeeds may set the exit status here */
} cli_call;

typedef enum { CLI_GROUP_LOOK, CLI_GROUP_ANALYSE, CLI_GROUP_RESULTS, CLI_GROUP_STORE, CLI_GROUP_SCALE } cli_group;

typedef struct cli_verb cli_verb;
struct cli_verb {
    const char *name;
    cli_group group;
    const char *usage;       /* what follows the name, such as "ANALYSIS INPUT..." */
    const char *summary;     /* one line, with no full stop */
    const char *example;     /* whole commands, one a line; help opens with them */
    const char *description; /* paragraphs for help, wrapped by hand; or NULL */
    unsigned shared;
    /* The verb's own, stored in its static variables; or NULL. Where an option's placeholder is two words, such as
     * "LO HI", it takes two arguments, which arrive joined by a space. */
    const GOptionEntry *options;
    size_t min_arguments, max_arguments; /* max_arguments 0: any number */
    bool options_first;                  /* options end at the first argument, as before a script's own */
    /* On failure the message is printed after "barn VERB: ". BARN_ERROR_USAGE exits with 2, all else with 1. */
    bool (*run)(cli_call *call, barn_error *err);
    /* For "barn store ls" and the like: an array that ends with a NULL name. `run` is then NULL. */
    const cli_verb *subverbs;
};

/* Prints "barn VERB: warning: ..." on standard error. */
void cli_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Ctrl-C and SIGTERM end the process at once, unless the verb has called this. The first signal then only sets the
 * flag: the verb cleans up and returns, and the process ends as if by that signal. A second one ends it at once. */
atomic_bool *cli_catch_interrupt(void);

/* Shows a progress bar on standard error if that is a terminal and the work has taken a while. `fraction` is negative
 * if it is not known. Call it from one thread at a time, as often as is convenient. */
void cli_progress(uint64_t events, double fraction);
/* Wipes the bar, before other output. */
void cli_progress_clear(void);

/* Prints a JSON value and a line end on standard output, and frees the value. */
struct json_object;
void cli_print_take_json(struct json_object *value);
/* A JSON number that reads back to `value`, or one of the strings "nan", "inf" and "-inf". */
struct json_object *cli_json_double(double value);

/* A table for people, on standard output. `alignment` has an 'l' or an 'r' for each column. Cells are added row by row,
 * headings first. Printing frees the table. */
typedef struct cli_table cli_table;
cli_table *cli_table_new(const char *alignment);
void cli_table_add(cli_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void cli_table_print(cli_table *table);

#endif
