/* verb_shell.c - barn shell: Python on N ranks behind one prompt. */
#include "cli.h"
#include <barn/shell.h>
#include <internal/shell.h>

enum { MAX_RANKS = 512, NOT_GIVEN = G_MININT };

static int ranks = NOT_GIVEN;
static gboolean prompt, program;

static const GOptionEntry options[] = {
    {"ranks", 'n', 0, G_OPTION_ARG_INT, &ranks, "Start so many ranks on this machine", "N"},
    {"interactive", 'i', 0, G_OPTION_ARG_NONE, &prompt, "Prompt after the script, or without a terminal", NULL},
    {"program", 0, 0, G_OPTION_ARG_NONE, &program, "SCRIPT is a C program that calls barn_shell()", NULL},
    {0},
};

static bool run(cli_call *call, barn_error *err) {
    if (ranks != NOT_GIVEN && (ranks < 1 || ranks > MAX_RANKS))
        return barn_fail(err, BARN_ERROR_USAGE, "-n takes 1 to %d ranks, not %d; for more, use mpirun or srun",
                         MAX_RANKS, ranks);
    bool starts_ranks = ranks != NOT_GIVEN || program;
    bool has_peers = barn_launched_size() > 1;
    if (starts_ranks && has_peers)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "leave out -n and --program under mpirun or srun, which start the ranks");
    if (program && !call->count) return barn_fail(err, BARN_ERROR_USAGE, "--program needs a program to run");
    bool is_only_rank = barn_launched_size() == 1 && (g_getenv("PMIX_RANK") || g_getenv("PMI_RANK"));
    bool is_rank = !starts_ranks && (has_peers || is_only_rank);
    barn_shell_options shell = {.ranks = is_rank ? 0 : MAX(ranks, 1),
                                .prompt = prompt,
                                .program = program,
                                .words = (const char *const *)call->arguments};
    return barn_shell_exec(&shell, err);
}

const cli_verb cli_verb_shell = {
    .name = "shell",
    .group = CLI_GROUP_SCALE,
    .usage = "[SCRIPT [ARGUMENT...]]",
    .summary = "Run Python on many ranks behind one prompt",
    .example = "echo 'pprint(rank * rank)' | barn shell -n 4",
    .description =
        "Each statement runs on all ranks. Output comes from rank 0, or from rank k after focus(k), and\n"
        "pprint(x) shows every rank's x. `comm` is mpi4py's COMM_WORLD. barn.extend(\"mine.c\") makes commands\n"
        "of C functions, and barn.extend(\"md\") loads the molecular dynamics. Ctrl-C shows where each rank is.\n"
        "For ranks on several machines, leave out -n and start the command with mpirun or srun.",
    .options = options,
    .options_first = true,
    .run = run,
};
