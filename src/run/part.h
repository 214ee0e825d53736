/* part.h - the rows of one job of a divided run, as files from which the client makes what a local run would have.
 *
 * A part is the files whose names start with one stem:
 *   STEM.json          {"version", "sizes": {ENDING: BYTES} of the other files, "first": its first input,
 *                      "ledgers": one for each input from there on, "left_out": variations, "weighted"}
 *   STEM.rows          a spool: a packet with the columns alone, and then the batches in order
 *   STEM.tables.root   the tables of root_extras.h, from its inputs
 * or, where each input gets files of its own, those files as they will be, in place of the last two.
 * An input that several jobs share is described by the first, so the client need not be able to read any. */
#ifndef BARN_RUN_PART_H
#define BARN_RUN_PART_H

#include "dataset/dataset.h"
#include <internal/sink.h>

#define PART_REPORT ".json"
#define PART_ROWS ".rows"
#define PART_TABLES ".tables.root"

enum { PART_VERSION = 1 };

/* What one job reads: some inputs of a dataset, or one of `shares` pieces of a single input. */
typedef struct {
    size_t first, count;
    uint64_t share, shares;
} barn_slice;

/* What job `index` of `jobs` reads of `count` inputs. Inputs stay whole unless there are more jobs. */
barn_slice barn_slice_of(size_t first, size_t count, uint64_t index, uint64_t jobs);
barn_dataset *barn_slice_inputs(const barn_dataset *all, barn_slice slice);

typedef struct {
    const barn_write_options *write;
    bool keeps_notes; /* whether some destination does */
    /* NULL writes the files for each input in their places, and no part. */
    const char *stem;
} barn_part_options;

/* The job's side. Returns the result of the slice. */
barn_result *barn_part_write(barn_analysis *analysis, barn_dataset *all, barn_slice slice,
                             const barn_part_options *part, const barn_run_options *options, barn_error *err);
/* What follows the stem in the names of the files for a destination that each input gets. The caller frees it. */
char *barn_part_ending(const barn_write_options *write, size_t destination);

/* The client's side: the parts of all jobs, in input order. */
typedef struct barn_parts barn_parts;
barn_parts *barn_parts_new(void);
void barn_parts_free(barn_parts *parts);
/* Fails, and adds nothing, unless all of the part's files are there in their full size. */
bool barn_parts_add(barn_parts *parts, const char *stem, barn_error *err);
/* Writes the destinations. `result` is the sum of the jobs'. A part that proves damaged is removed. */
bool barn_parts_join(const barn_parts *parts, barn_dataset *dataset, const barn_write_options *write,
                     const barn_result *result, const barn_run_options *options, barn_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_parts, barn_parts_free)

#endif
