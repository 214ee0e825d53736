/* rows.h - the options for files of rows, and what a ROOT file is to hold. */
#ifndef BARN_CLI_ROWS_H
#define BARN_CLI_ROWS_H

#include "cli.h"

typedef struct {
    char *path; /* of --rows */
    char *compression;
    gboolean rntuple, aligned;
    const char *root_names;
    unsigned root_kinds; /* of an -o that ends in .root: CLI_TO_ROOT for histograms, CLI_TO_ROWS, or both */
    bool are_unlikely;   /* the options or the text rule rows out, so a ROOT file is taken to get none unless keep() is
                            seen */
} cli_row_options;

extern cli_row_options cli_rows;

#define CLI_ROW_OPTIONS                                                                                                \
    {"compression",                                                                                                    \
     0,                                                                                                                \
     0,                                                                                                                \
     G_OPTION_ARG_STRING,                                                                                              \
     &cli_rows.compression,                                                                                            \
     "Of rows: zstd (the default), lz4, zlib, lzma or none",                                                           \
     "NAME[:LEVEL]"},                                                                                                  \
        {"aligned", 0, 0, G_OPTION_ARG_NONE, &cli_rows.aligned, "Write a row for every event, which makes a friend",   \
         NULL},                                                                                                        \
    {                                                                                                                  \
        "rntuple", 0, 0, G_OPTION_ARG_NONE, &cli_rows.rntuple, "Write rows to a .root file as an RNTuple", NULL        \
    }

/* Makes the file of --rows one of the call's outputs. */
bool cli_rows_take_apart(cli_call *call, barn_error *err);
/* For a run whose ROOT files were taken to hold rows too, once cli_request_foresee has found out: tells all ranks. */
bool cli_rows_settle(const cli_request *request, barn_error *err);

#endif
