/* input_files.h - the files of rows of one input, perhaps with a row for each of its events. */
#ifndef BARN_RUN_INPUT_FILES_H
#define BARN_RUN_INPUT_FILES_H

#include "run/planner.h"
#include <internal/sink.h>

/* What the files of all inputs share. Each may be written by a thread of its own. */
typedef struct {
    barn_dataset *dataset;
    const barn_write_options *write;
    barn_planner *planner; /* tells an input's columns before its first row, if any comes */
    const barn_analysis *analysis;
} barn_each_run;

typedef struct barn_input_files barn_input_files;

/* Gives a scan the `prepare` that these files need. */
barn_scan_options barn_input_files_scan_options(const barn_write_options *write);
/* About the memory that rows of such a scan take. */
size_t barn_input_rows_size(const barn_scan_rows *rows);

barn_input_files *barn_input_files_open(const barn_each_run *run, size_t input, unsigned threads, barn_error *err);
bool barn_input_files_write(barn_input_files *files, const barn_scan_rows *rows, barn_error *err);
/* `result` is the run's, or NULL before that has ended. */
bool barn_input_files_commit(barn_input_files *files, const barn_result *result, barn_error *err);
void barn_input_files_close(barn_input_files *files);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_input_files, barn_input_files_close)

#endif
