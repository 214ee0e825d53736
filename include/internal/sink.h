/* sink.h - where rows go. Each format that writes rows has a barn_sink_format, and a file's name chooses among them. */
#ifndef BARN_INTERNAL_SINK_H
#define BARN_INTERNAL_SINK_H

#include <barn/run.h>
#include <internal/export.h>

typedef struct barn_sink barn_sink;
typedef struct barn_sink_format barn_sink_format;

typedef struct {
    const barn_sink_format *format;
    const char *path;
    /* Takes the text in place of a file, where `path` is NULL and the format is one of text. */
    bool (*print)(const void *bytes, size_t size, barn_error *err);
    const char *compression; /* NAME or NAME:LEVEL, for a format that has a choice; NULL for its default */
    /* For a ROOT file. */
    bool rntuple;           /* in place of a TTree */
    bool histograms;        /* it holds those of the run too */
    const char *root_names; /* of those, as for barn_result_save_root */
} barn_destination;

/* What a file must remember of the run that made it, to be analysed as its inputs would be. */
typedef struct {
    const char *ledger;              /* as JSON: see source/ledger.h */
    const char *variations_left_out; /* those that would have kept other events, one a line; or NULL */
} barn_sink_notes;

/* A sink is used by one thread at a time. Its file appears, whole, only at the commit. */
typedef struct {
    /* Gets the batches in input order. `prepared` is what the format's `prepare` made of this one, or NULL. */
    bool (*write)(barn_sink *sink, const barn_batch *batch, void *prepared, barn_error *err);
    /* After the last batch. NULL for a format without room for notes, which are then not worked out. */
    bool (*note)(barn_sink *sink, const barn_sink_notes *notes, barn_error *err);
    bool (*commit)(barn_sink *sink, barn_error *err);
    void (*close)(barn_sink *sink); /* frees the struct too */
} barn_sink_ops;

/* Each kind embeds this first in its own struct. */
struct barn_sink {
    const barn_sink_ops *ops;
};

/* A format's directory defines `const barn_sink_format barn_sink_NAME` and calls barn_register(sinks NAME). */
struct barn_sink_format {
    const char *const *endings; /* in lower case, the usual one first; ends with NULL */
    bool same_types;            /* all batches must have the same columns and types */
    bool takes_compression;
    /* The destination and the schema outlive the sink. `threads` may compress. */
    barn_sink *(*open)(const barn_destination *to, barn_schema schema, unsigned threads, barn_error *err);
    /* Work on one batch that any thread may do, in any order, even before `open`. Both may be NULL. */
    bool (*prepare)(const barn_destination *to, const barn_batch *batch, void **prepared, barn_error *err);
    void (*discard)(void *prepared);
};

/* The formats one by one; NULL past the last. */
BARN_INTERNAL const barn_sink_format *barn_sink_format_at(size_t index);
/* By the ending of the name, in any letter case; or NULL. */
BARN_INTERNAL const barn_sink_format *barn_sink_format_of(const char *path);

typedef struct {
    const barn_destination *destinations;
    size_t count;   /* at least 1 */
    uint64_t limit; /* ends after so many rows; 0: no limit */
    /* On every rank, after the last row and before any commit, which a failure prevents; or NULL. */
    bool (*check)(void *context, barn_error *err);
    void *context;
    bool aligned; /* a row for every event, and a column `passed` that marks those that were kept */
    /* For each input's own file: on rank 0 before the work, and on its writer's rank before it is finished; or NULL. */
    bool (*check_path)(void *context, const char *path, barn_error *err);
} barn_write_options;

/* Runs the analysis, and writes the rows that it keeps to each destination. Under ranks, rank 0 writes one file.
 * A path with {file} stands for one file for each input, which any rank may write, and then holds no histograms.
 * Unless `result` is NULL it gets what barn_run would have returned, or NULL after a limit. */
BARN_INTERNAL bool barn_write_rows(barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                                   const barn_run_options *options, barn_result **result, barn_error *err);

/* One row of a column for people, with fewer digits and its strings as they are. The caller frees it with barn_free. */
BARN_INTERNAL char *barn_cell_brief(const barn_column *column, size_t row, size_t *size);

#endif
