/* store_options.h - what the verbs that write collections share. */
#ifndef BARN_CLI_STORE_OPTIONS_H
#define BARN_CLI_STORE_OPTIONS_H

#include "cli.h"
#include <barn/store.h>

/* The options' values. */
typedef struct {
    char *to, *compress, *file_size;
    char **components, **own, **clusters, **packing, **metadata, **weights;
    gboolean borrow;
} cli_store_words;

extern cli_store_words cli_store;

/* clang-format off */
#define CLI_STORE_OPTIONS \
    {"to", 0, 0, G_OPTION_ARG_FILENAME, &cli_store.to, "The collection to write", "/store/NAME"}, \
    {"compress", 0, 0, G_OPTION_ARG_STRING, &cli_store.compress, "none, gzip (the default) or zstd", "KIND"}, \
    {"component", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli_store.components, \
     "Put these columns into a component; may be repeated", "NAME=COLUMNS"}, \
    {"cluster", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli_store.clusters, \
     "Let these components share their files; may be repeated", "NAME,NAME"}, \
    {"pack", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli_store.packing, \
     "Store with less precision: 'Jet_pt=10' bits, or '*_eta=int16:0.001'", "RULE"}, \
    {"file-size", 0, 0, G_OPTION_ARG_STRING, &cli_store.file_size, \
     "At which a file continues in the next (default: 2GB)", "SIZE"}, \
    {"meta", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli_store.metadata, \
     "Metadata; NAME:KEY=VALUE for a component or table", "KEY=VALUE"}
#define CLI_STORE_OWN_OPTION \
    {"own", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli_store.own, \
     "Copy this component, these columns, or all; may be repeated", "COMPONENT"}
/* clang-format on */

/* Checks the words. The options report what is written on standard output or, with --json, to cli_store_written. */
bool cli_store_options(const cli_call *call, barn_store_options *options, barn_error *err);
/* The JSON array of the collections written so far; the caller frees it. */
struct json_object *cli_store_written(void);

typedef bool cli_store_writer(barn_dataset *dataset, const char *name, const barn_store_options *options,
                              const barn_run_options *run, barn_error *err);
/* The whole of a verb whose arguments are its inputs. */
bool cli_store_write(cli_call *call, cli_store_writer *write, barn_error *err);

#endif
