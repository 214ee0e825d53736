/* verbs.h - the inside of the command's frame: the table of verbs, and what the files that serve them share. */
#ifndef BARN_CLI_VERBS_H
#define BARN_CLI_VERBS_H

#include "cli.h"

/* In alphabetical order, ending with NULL. */
extern const cli_verb *const cli_verbs[];
/* The headings of the groups, ending with NULL. */
extern const char *const cli_group_titles[];

/* The verb's own options and then the shared ones, which store into `call`: GOptionEntry, with a zeroed end. */
GArray *cli_verb_options(const cli_verb *verb, cli_call *call);
void cli_add_plot_options(GArray *entries);
/* The settings of the file formats that the verb takes, likewise. */
GArray *cli_verb_settings(const cli_verb *verb);
/* Fills `call` from the words after the verb's name. It points into memory that lasts as long as the process. */
bool cli_parse(const cli_verb *verb, char **words, cli_call *call, bool *wants_help, barn_error *err);

void cli_print_overview(FILE *out);
/* `path` is the command up to and with the verb, such as "barn store ls". */
void cli_print_help(FILE *out, const cli_verb *verb, const char *path);

/* Joins the ranks of an MPI job, if this process is one of them and has not yet. */
bool cli_join_ranks(barn_error *err);
/* False on all ranks but 0. */
bool cli_speaks(void);
void cli_leave_ranks(void);

/* What the progress line is to say of the cache. */
void cli_progress_note_cache(const barn_progress *progress);

bool cli_is_interrupted(void);
/* Ends the process by the signal that cli_catch_interrupt caught, if there was one. */
void cli_deliver_interrupt(void);

#endif
