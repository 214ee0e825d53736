/* cli.h - what the verbs of the command share.
 *
 * The file verb_NAME.c defines `const cli_verb cli_verb_NAME`, and the build finds it. That one table drives dispatch,
 * help, the manual page and shell completion. The command uses the library's public headers only. */
#ifndef BARN_CLI_CLI_H
#define BARN_CLI_CLI_H

#include "base/json.h"
#include <barn/guard.h>
#include <barn/plot.h>
#include <barn/result.h>
#include <barn/run.h>
#include <glib.h>
#include <internal/analysis.h>
#include <internal/dataset.h>
#include <internal/result.h>
#include <internal/run.h>
#include <internal/source.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_guard, barn_guard_free)

enum { CLI_EXIT_FAILURE = 1, CLI_EXIT_MISUSE = 2 };

/* The shared options that a verb takes. Each means the same under every verb. */
enum {
    CLI_INPUT = 1 << 0,   /* --tree, and every barn_setting */
    CLI_THREADS = 1 << 1, /* -j */
    CLI_JSON = 1 << 2,    /* --json */
    CLI_OUTPUT = 1 << 3,  /* -o and --force */
    CLI_WHERE = 1 << 4,   /* --where */
    CLI_RUN = 1 << 5,     /* --skip-bad-files and --profile; under mpirun, only rank 0 reports an error */
    CLI_SEED = 1 << 6,    /* --seed */
    CLI_PLOT = 1 << 7,    /* the options of a plot, for cli_read_plot_options */
};

/* Options that a few verbs list among their own. */
#define CLI_SAMPLES_OPTION(path)                                                                                       \
    { "samples", 0, 0, G_OPTION_ARG_FILENAME, &(path), "Take the inputs from a YAML or JSON list of samples", "FILE" }
#define CLI_NAMES_OPTION(text)                                                                                         \
    {                                                                                                                  \
        "root-names", 0, 0, G_OPTION_ARG_STRING, &(text), "Names in a .root file (default: " BARN_ROOT_NAMES ")",      \
            "TEMPLATE"                                                                                                 \
    }
#define CLI_LOG_OPTION(flag)                                                                                           \
    { "log", 0, 0, G_OPTION_ARG_NONE, &(flag), "Draw the contents on a log scale", NULL }

/* One use of a verb. */
typedef struct {
    char **arguments; /* what is left after the options, ending with NULL */
    size_t count;
    char **after_dashes; /* the tail of `arguments` that followed "--", or NULL if there was no "--" */

    char *tree;
    const char *const *settings; /* for barn_file_open */
    int threads;                 /* 0: all cores */
    gboolean json;
    char **outputs; /* each -o, ending with NULL */
    char *output;   /* the first, or NULL */
    gboolean force;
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
    bool hidden;                         /* for barn's own use, and left out of help */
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

/* Work on events. Under mpirun every rank runs the verb. A step that may fail on some ranks only must come before
 * cli_request_open, or after the last call that all ranks make together, or else be followed by cli_agree. */
typedef struct {
    const cli_call *call;
    barn_dataset *dataset;
    barn_run_options options; /* from the shared options, with ranks, the progress bar and warnings of skipped files */
    barn_analysis *analysis;  /* borrowed, once cli_request_foresee has seen it */
    bool speaks;              /* false on all ranks but 0, which alone prints and writes */
} cli_request;

/* `inputs` ends with NULL. `samples` is the path of a samples file, or NULL. Refuses an -o that would replace
 * an input, or anything else that cannot be made again. */
bool cli_request_open(cli_request *request, const cli_call *call, char *const *inputs, const char *samples,
                      barn_error *err);
/* Prints the profile, if one was asked for. */
void cli_request_close(cli_request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cli_request, cli_request_close)
/* barn_ranks_agree, for the ranks of this process's request. */
bool cli_agree(bool ok, barn_error *err);

/* Gives an analysis, which may be NULL after a failure, the --where and --seed of the call. Frees it on failure. */
barn_analysis *cli_take_analysis(const cli_call *call, barn_analysis *analysis, barn_error *err);

/* What -o may be. */
enum {
    CLI_TO_JSON = 1 << 0,
    CLI_TO_ROOT = 1 << 1,
    CLI_TO_PICTURE = 1 << 2,
    CLI_TO_ROWS = 1 << 3,
    CLI_TO_ZIP = 1 << 4,
    CLI_TO_WHOLE = CLI_TO_JSON | CLI_TO_ZIP, /* all of a result */
    CLI_TO_RESULT = CLI_TO_WHOLE | CLI_TO_ROOT,
};
/* Fails early, before the work, if an -o has no ending of these kinds, cannot be written, or is given twice. */
bool cli_check_output(const cli_call *call, unsigned kinds, barn_error *err);
bool cli_check_writable(const char *path, barn_error *err);
/* Fails if a further file that the verb writes is also an -o. */
bool cli_check_apart(const cli_call *call, const char *path, barn_error *err);
/* Fails if --root-names, which may be NULL, is no template, or has no -o to apply to. */
bool cli_check_root_names(const cli_call *call, const char *names, barn_error *err);
/* The files that this process works from. A verb adds those that cli_request_open and cli_request_foresee do not see.
 */
barn_guard *cli_guard(void);
/* barn_guard_check with that guard and --force: for one path, and for each -o. */
bool cli_check_replaced(const cli_call *call, const char *path, unsigned flags, barn_error *err);
bool cli_check_all_replaced(const cli_call *call, barn_error *err);
/* Fails if an -o is among the files that the request's analysis has opened so far. */
bool cli_request_check_opened(const cli_request *request, barn_error *err);
/* The first -o of these kinds, or NULL. */
const char *cli_output_of(const cli_call *call, unsigned kinds);
/* The kind that the ending of a path, which may be NULL, stands for; or 0. */
unsigned cli_output_kind(const char *path);
/* In any letter case. */
bool cli_ends_with(const char *path, const char *ending);

typedef struct {
    const char *root_names; /* as for barn_result_save_root */
    barn_plot_options plot;
    bool rows_need_no_output; /* what the analysis keeps goes to the store, or is not wanted */
} cli_result_style;

/* Fails before the work if an -o would replace a file that the analysis opens, or if the outputs cannot hold what it
 * gives. `style` is NULL where it gives only rows. */
bool cli_request_foresee(cli_request *request, barn_analysis *analysis, const cli_result_style *style, barn_error *err);
/* The first of these checks, for texts that the library makes its own analysis of. Each is 'EXPR, ...' or NULL. */
bool cli_request_foresee_expressions(const cli_request *request, const char *const *texts, size_t count,
                                     barn_error *err);

/* Writes a result to each -o that is not for rows, and prints it with --json; otherwise draws it. `style` may be NULL.
 */
bool cli_emit_result(const cli_call *call, const barn_result *result, const cli_result_style *style, barn_error *err);
/* The same for the result of a request, to which it adds the profile. */
bool cli_emit_run(const cli_request *request, barn_result *result, const cli_result_style *style, barn_error *err);
/* Gives `options` the settings of the call. Refuses those for a picture if it draws none. Call it before the outputs
 * are checked against the files that are read. */
bool cli_read_plot_options(const cli_call *call, barn_plot_options *options, barn_error *err);
/* Loads the results of --compare. `first` is the path or the name of what they are compared with. `samples`, or NULL,
 * describes those that have samples. */
bool cli_load_compared(const char *first, const barn_result_choice *choice, const char *samples, barn_error *err);
/* barn_plot_result, to a file. */
bool cli_save_picture(const char *path, const barn_result *result, const char *const *names,
                      const barn_plot_options *options, barn_error *err);
/* Visits the total of a result's simulated samples and that of its data, with their `kind` in words; or else the
 * result itself, with NULL. */
typedef bool cli_total_visitor(const barn_result *total, const char *kind, const void *context, barn_error *err);
bool cli_each_kind_of_sample(const barn_result *result, cli_total_visitor *visit, const void *context, barn_error *err);
/* Draws a histogram on standard output, as wide as suits the terminal. `options` may be NULL. */
bool cli_print_histogram(const barn_histogram *histogram, const barn_plot_options *options, barn_error *err);
/* The same, with the `kind` that a cli_total_visitor gets after the title. `options` must be given. */
bool cli_print_histogram_of_kind(const barn_histogram *histogram, const char *kind, const barn_plot_options *options,
                                 barn_error *err);

/* Writes the rows that an analysis keeps to each -o for rows. `limit` 0 means all; `result` is then NULL, or where to
 * put what barn_run would have returned. If it is NULL, --json prints the rows, and so does a call without -o. */
bool cli_emit_rows(cli_request *request, barn_analysis *analysis, uint64_t limit, barn_result **result,
                   barn_error *err);

/* Prints a JSON value and a line end on standard output, and frees the value. */
void cli_print_take_json(json_object *value);

/* A copy of text from a file that cannot steer the terminal. `size` -1: it is terminated. */
char *cli_printable(const char *text, gssize size);

/* A table for people, on standard output. `alignment` has an 'l' or an 'r' for each column. Cells are added row by row,
 * headings first. Printing frees the table. */
typedef struct cli_table cli_table;
cli_table *cli_table_new(const char *alignment);
void cli_table_add(cli_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void cli_table_add_all(cli_table *table, ...) G_GNUC_NULL_TERMINATED;
void cli_table_print(cli_table *table);

bool cli_report(const barn_result *result, const barn_plot_options *options, barn_error *err);
/* "LOW HIGH", as --range gives it. */
bool cli_read_range(const char *text, double *low, double *high, barn_error *err);

#endif
