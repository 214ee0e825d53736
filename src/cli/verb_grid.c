/* verb_grid.c - barn grid: the workload system's subverbs and their options. */
#include "grid.h"

#define OPTION(name, kind, field, help, placeholder)                                                                   \
    { name, 0, 0, G_OPTION_ARG_##kind, &cli_grid.field, help, placeholder }
#define CONFIG OPTION("config", FILENAME, config, "A client.conf (default: $BARN_GRID)", "FILE")

/* clang-format off */
#define CHOOSING \
    OPTION("production", STRING, production, "Only the jobs of this production", "NAME"), \
    OPTION("name", STRING, name, "Only jobs that have this name, or whose production has", "TEXT"), \
    OPTION("state", STRING, state, "waiting, queued, running, done, failed or killed", "STATE"), \
    OPTION("site", STRING, site, "Only jobs that last ran there", "NAME"), \
    OPTION("user", STRING, user, "This user's jobs, or with '*' everybody's; for admins", "NAME"), \
    CONFIG
/* clang-format on */

static const GOptionEntry choosing_options[] = {CHOOSING, {0}};

static const GOptionEntry client_options[] = {CONFIG, {0}};

static const GOptionEntry serve_options[] = {
    OPTION("dir", FILENAME, directory, "Where the server keeps everything", "DIR"),
    OPTION("pilots", INT, pilots, "Keep so many pilots on this machine", "N"),
    OPTION("port", INT, port, "Default: that of the last start, or any free one", "N"),
    OPTION("listen", STRING, listen, "Default: 127.0.0.1", "ADDRESS"),
    OPTION("database", STRING, database, "A postgresql:// URL (default: SQLite in DIR)", "URL"),
    {0},
};

static const GOptionEntry submit_options[] = {
    OPTION("name", STRING, name, "A name to show", "TEXT"),
    OPTION("production", STRING, production, "The production to which the jobs belong; also for a file", "NAME"),
    OPTION("count", STRING, count, "Make so many copies; {index} numbers them from 0", "N"),
    OPTION("in", FILENAME_ARRAY, inputs, "Send a file or directory along", "PATH"),
    OPTION("out", FILENAME_ARRAY, outputs, "Bring a file or directory back", "PATH"),
    OPTION("data", STRING_ARRAY, data, "An input under /store/", "NAME"),
    OPTION("software", STRING_ARRAY, software, "Software that the job needs", "NAME/VERSION"),
    OPTION("env", STRING_ARRAY, variables, "Set a variable", "NAME=VALUE"),
    OPTION("cores", STRING, cores, "Default: 1", "N"),
    OPTION("memory", STRING, memory, "Its limit, such as 2GB", "SIZE"),
    OPTION("time", STRING, time, "Its limit, such as 90m", "TIME"),
    OPTION("site", STRING_ARRAY, sites, "A site where it may run", "NAME"),
    OPTION("tag", STRING_ARRAY, tags, "A tag that the pilot must have", "NAME"),
    OPTION("priority", STRING, priority, "Among your own jobs, higher goes first", "N"),
    OPTION("after", STRING_ARRAY, after, "Wait until this job has succeeded, or each copy for 'NAME[{index}]'", "ID"),
    OPTION("retries", STRING, retries, "Further attempts (default: 5)", "N"),
    OPTION("key", STRING, key, "A second submission with this key makes no new job", "TEXT"),
    OPTION("wait", NONE, wait, "Then wait, and fail if a job does", NULL),
    CONFIG,
    {0},
};

static const GOptionEntry status_options[] = {
    OPTION("limit", STRING, count, "Default: 100, or all of a name or production", "N"),
    CHOOSING,
    {0},
};

static const GOptionEntry wait_options[] = {OPTION("timeout", STRING, timeout, "Then fail", "SECONDS"), CHOOSING, {0}};

static const GOptionEntry output_options[] = {
    OPTION("stderr", NONE, errors, "Print the standard error instead", NULL),
    OPTION("follow", NONE, follow, "Print while the job runs, until it ends", NULL),
    CHOOSING,
    {0},
};

static const GOptionEntry pilot_options[] = {
    OPTION("mode", STRING, mode, "one, fill (the default) or multi", "MODE"),
    OPTION("cores", STRING, cores, "Default: all", "N"),
    OPTION("memory", STRING, memory, "Default: all", "SIZE"),
    OPTION("time", STRING, time, "End after this long (default: never)", "TIME"),
    OPTION("idle", STRING, idle, "End after this long without a job (default: 60s)", "TIME"),
    OPTION("site", STRING, site, "Default: local", "NAME"),
    OPTION("node", STRING, node, "Default: the host's name", "NAME"),
    OPTION("user", STRING, user, "Serve only this user", "NAME"),
    OPTION("tag", STRING_ARRAY, tags, "Offer a tag", "NAME"),
    OPTION("scratch", FILENAME, scratch, "Where jobs run (default: $TMPDIR)", "DIR"),
    OPTION("settings", FILENAME, settings, "A JSON object with these and further settings", "FILE"),
    CONFIG,
    {0},
};

static const GOptionEntry token_options[] = {
    OPTION("role", STRING, role, "user (the default), pilot or admin", "ROLE"),
    OPTION("lifetime", STRING, lifetime, "Default: 365d", "TIME"),
    OPTION("subject", STRING, subject, "Admit this X.509 subject, and make no token", "DN"),
    OPTION("site", STRING, site, "Hold a pilot's credential to one site", "NAME"),
    OPTION("user", STRING, user, "Hold a pilot's credential to one user's jobs", "NAME"),
    CONFIG,
    {0},
};

static const GOptionEntry revoke_options[] = {
    OPTION("keep-jobs", NONE, keep_jobs, "Let the jobs that it submitted run on", NULL),
    CONFIG,
    {0},
};

static const GOptionEntry aside_options[] = {
    OPTION("time", STRING, time, "Default: 24h", "TIME"),
    OPTION("restore", NONE, restore, "Take the node back", NULL),
    CONFIG,
    {0},
};

static const GOptionEntry credential_options[] = {
    OPTION("token", FILENAME, token, "A bearer token", "FILE"),
    OPTION("proxy", FILENAME, proxy, "An X.509 proxy", "FILE"),
    OPTION("remove", NONE, remove, "Have the server forget them", NULL),
    CONFIG,
    {0},
};

static const GOptionEntry replica_options[] = {OPTION("remove", NONE, remove, "Remove the entry", NULL), CONFIG, {0}};

static const cli_verb subverbs[] = {
    {"serve", .usage = "--dir DIR", .summary = "Run the server", .example = "barn grid serve --dir grid --pilots 2",
     .description = "It writes DIR/client.conf, which clients find through BARN_GRID. Sites go into DIR/server.json.",
     .options = serve_options, .run = cli_grid_serve},
    {"submit", .usage = "JOB.json | JOB.jdl | -- COMMAND...", .summary = "Submit jobs, and print their ids",
     .example = "barn grid submit -- echo hello\nbarn grid submit --count 100 --out toy.txt -- ./toy.sh {index}",
     .shared = CLI_JSON, .options = submit_options, .min_arguments = 1, .run = cli_grid_submit},
    {"status", .usage = "[ID...]", .summary = "Show these jobs, or the latest", .example = "barn grid status 1 7-12",
     .shared = CLI_JSON, .options = status_options, .run = cli_grid_status},
    {"wait", .usage = "[ID...]", .summary = "Wait for jobs, and fail if one did", .example = "barn grid wait 1 7-12",
     .shared = CLI_JSON, .options = wait_options, .run = cli_grid_wait},
    {"output", .usage = "[ID...]", .summary = "Print what jobs printed, or fetch their files",
     .example = "barn grid output 1\nbarn grid output 1 -o results",
     .description = "-o names a directory for the output sandbox; with several jobs, each gets DIR/ID.",
     .shared = CLI_OUTPUT, .options = output_options, .run = cli_grid_output},
    {"kill", .usage = "[ID...]", .summary = "Stop jobs", .example = "barn grid kill 7-12", .shared = CLI_JSON,
     .options = choosing_options, .run = cli_grid_kill},
    {"resubmit", .usage = "[ID...]", .summary = "Run failed or killed jobs again, and print their ids",
     .example = "barn grid resubmit --production summer",
     .description = "Each keeps its id, index and sandbox. Jobs that failed only with it come back too.",
     .shared = CLI_JSON, .options = choosing_options, .run = cli_grid_resubmit},
    {"delete", .usage = "[ID...]", .summary = "Remove jobs that have ended, with their outputs",
     .example = "barn grid delete 7-12", .options = choosing_options, .run = cli_grid_delete},
    {"productions", .usage = "[NAME]", .summary = "Show how far productions are, and why their jobs failed",
     .example = "barn grid productions summer", .shared = CLI_JSON, .options = client_options, .max_arguments = 1,
     .run = cli_grid_productions},
    {"info", .usage = "", .summary = "Show users, queues, sites and use", .example = "barn grid info",
     .shared = CLI_JSON, .options = client_options, .run = cli_grid_info},
    {"pilot", .usage = "", .summary = "Run jobs on this machine", .example = "barn grid pilot --mode multi --time 8h",
     .options = pilot_options, .run = cli_grid_pilot},
    {"script", .usage = "", .summary = "Print a script that starts a pilot where there is no barn",
     .example = "barn grid script --time 8h | ssh pc17 sh",
     .description = "The script holds a token that starts one pilot, within a day.", .options = pilot_options,
     .run = cli_grid_script},
    {"software", .usage = "[NAME/VERSION PATH]", .summary = "Publish a directory or tar archive, or list software",
     .example = "barn grid software fitter/1.2 build/install", .shared = CLI_JSON, .options = client_options,
     .max_arguments = 2, .run = cli_grid_software},
    {"replica", .usage = "NAME [SITE [URL]]", .summary = "Show which sites hold a file, or enter one",
     .example = "barn grid replica /store/data/run1.root north", .shared = CLI_JSON, .options = replica_options,
     .min_arguments = 1, .max_arguments = 3, .run = cli_grid_replica},
    {"credential", .usage = "", .summary = "Leave the credential with which your jobs reach data",
     .example = "barn grid credential --token token.txt", .options = credential_options, .run = cli_grid_credential},
    {"token", .usage = "[NAME]", .summary = "Make a client.conf for someone, or list credentials",
     .example = "barn grid token analyst -o analyst.conf", .shared = CLI_JSON | CLI_OUTPUT, .options = token_options,
     .max_arguments = 1, .run = cli_grid_token},
    {"revoke", .usage = "ID", .summary = "Revoke a credential, and stop its jobs and pilots",
     .example = "barn grid revoke 2", .options = revoke_options, .min_arguments = 1, .max_arguments = 1,
     .run = cli_grid_revoke},
    {"share", .usage = "USER SHARE", .summary = "Set a user's fair share, which is 1 at first",
     .example = "barn grid share analyst 2", .options = client_options, .min_arguments = 2, .max_arguments = 2,
     .run = cli_grid_share},
    {"aside", .usage = "SITE NODE", .summary = "Give a node no more jobs", .example = "barn grid aside north node17",
     .options = aside_options, .min_arguments = 2, .max_arguments = 2, .run = cli_grid_aside},
    {"runtime", .usage = "FILE", .summary = "Pack barn with its libraries", .hidden = true, .min_arguments = 1,
     .max_arguments = 1, .run = cli_grid_runtime},
    {"wrap", .usage = "DIR PHASE", .summary = "Watch over a pilot's job", .hidden = true, .min_arguments = 2,
     .max_arguments = 2, .run = cli_grid_wrap},
    {"part", .usage = "", .summary = "Do one job of a run on the grid", .hidden = true, .run = cli_grid_part},
    {0},
};

const cli_verb cli_verb_grid = {
    .name = "grid",
    .group = CLI_GROUP_SCALE,
    .usage = "COMMAND",
    .summary = "Run jobs through pilots, on batch systems or any machines",
    .example = "barn grid serve --dir grid --pilots 2\nBARN_GRID=grid/client.conf barn grid submit -- echo hello",
    .subverbs = subverbs,
};
