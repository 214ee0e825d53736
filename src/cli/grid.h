/* grid.h - what the files of `barn grid` share. */
#ifndef BARN_CLI_GRID_H
#define BARN_CLI_GRID_H

#include "cli.h"
#include <barn/grid.h>
#include <internal/grid.h>

/* The options of all subverbs. One that stands for a key of a JSON object is kept as text, which the library checks. */
typedef struct {
    char *config;
    char *directory, *listen, *database;
    int port, pilots;
    char *name, *key, *cores, *memory, *time, *priority, *count, *retries;
    char **sites, **tags, **inputs, **outputs, **data, **after, **software, **variables;
    char *production, *state, *user, *timeout;
    char *settings, *site, *node, *mode, *idle, *scratch;
    char *role, *subject, *lifetime, *token, *proxy;
    gboolean wait, errors, remove, restore, keep_jobs, follow;
    gboolean wanted; /* --grid, of run and skim */
    barn_grid_options split;
} cli_grid_options;

extern cli_grid_options cli_grid;

/* clang-format off */
#define CLI_GRID_OPTIONS \
    {"grid", 0, 0, G_OPTION_ARG_NONE, &cli_grid.wanted, "Run as jobs of the grid that BARN_GRID names; -j is for each", NULL}, \
    {"jobs", 0, 0, G_OPTION_ARG_INT, &cli_grid.split.jobs, "With --grid or --batch, make about so many jobs", "N"}
/* clang-format on */

/* Checks these two options and those of --batch, and lets Ctrl-C kill the grid's jobs. */
bool cli_grid_check(barn_error *err);

/* Each leaves the key out if its value is NULL. A text of digits becomes a number. */
void cli_grid_put_number(json_object *object, const char *key, const char *text);
void cli_grid_put_list(json_object *object, const char *key, char *const *texts);
/* A GET if `body` is NULL, and else a POST. */
json_object *cli_grid_call(barn_grid *grid, const char *path, json_object *body, barn_error *err);
/* A whole text file; "-" is standard input. */
char *cli_grid_read(const char *path, barn_error *err);
/* Prints an array of objects as JSON, or their members `keys` (separated by spaces) as a table. */
void cli_grid_print(const cli_call *call, json_object *rows, const char *keys);

/* grid_choose.c */

/* A word is an id or a range, such as 7-12. */
bool cli_grid_read_range(const char *word, gint64 *first, gint64 *last, barn_error *err);
/* Whether an option chooses jobs, and the query that those options make. */
bool cli_grid_filters(void);
json_object *cli_grid_query(void);
/* Visits at most `limit` jobs that match, newest first. */
bool cli_grid_list(barn_grid *grid, json_object *query, int64_t limit, void (*visit)(void *context, json_object *job),
                   void *context, barn_error *err);

/* The jobs that a command's arguments and options mean, and a connection. The first three members are the caller's. */
typedef struct {
    bool (*wanted)(const json_object *job); /* of those in a range or chosen by options; or NULL */
    GArray *unwanted;                       /* gets the ids of the others; or NULL */
    bool may_be_empty;
    bool several; /* could have been meant */
    GArray *list;
    const int64_t *ids;
    size_t count;
    barn_grid *grid;
} cli_grid_choice;

bool cli_grid_choose(const cli_call *call, cli_grid_choice *choice, barn_error *err);
void cli_grid_choice_clear(cli_grid_choice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cli_grid_choice, cli_grid_choice_clear)

typedef bool cli_grid_action(cli_call *call, barn_error *err);
/* grid_jobs.c */
cli_grid_action cli_grid_submit, cli_grid_status, cli_grid_wait, cli_grid_output, cli_grid_kill, cli_grid_delete,
    cli_grid_resubmit, cli_grid_productions;
/* grid_admin.c */
cli_grid_action cli_grid_info, cli_grid_token, cli_grid_revoke, cli_grid_share, cli_grid_aside, cli_grid_credential,
    cli_grid_software, cli_grid_replica;
/* grid_daemons.c */
cli_grid_action cli_grid_serve, cli_grid_pilot, cli_grid_script, cli_grid_runtime, cli_grid_wrap, cli_grid_part;

#endif
