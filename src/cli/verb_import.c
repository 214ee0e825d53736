/* verb_import.c - barn import: files into the event store. */
#include "store_options.h"

static bool run(cli_call *call, barn_error *err) { return cli_store_write(call, barn_store_import, err); }

static const GOptionEntry options[] = {CLI_STORE_OPTIONS, {0}};

const cli_verb cli_verb_import = {
    .name = "import",
    .group = CLI_GROUP_STORE,
    .usage = "INPUT... --to /store/NAME",
    .summary = "Copy events into the event store",
    .example = "barn import events.root --to /store/data/all\n"
               "barn import events.root --to /store/data/fast --compress none --component tag=run,MET",
    .description =
        "The store is the directory BARN_STORE, or ./store; BARN_RULES may name a file of site rules.\n"
        "Its files are HDF5 tables that any HDF5 reader opens. Columns that no --component claims are in 'main'.",
    .shared = CLI_INPUT | CLI_THREADS | CLI_JSON | CLI_RUN,
    .options = options,
    .min_arguments = 1,
    .run = run,
};
