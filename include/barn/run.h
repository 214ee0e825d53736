/* run.h - working through a dataset on many threads and ranks.
 *
 *   barn_run     an analysis, to a result
 *   barn_scan    an analysis, to rows in input order (and a result)
 *   barn_visit   any work on partitions, with a stage that sees them in input order
 *
 * The calling thread only supervises, and all callbacks but those marked "worker" run on it. Of several errors, the one
 * earliest in the input is reported, whatever the number of threads. */
#ifndef BARN_RUN_H
#define BARN_RUN_H

#include <barn/dataset.h>
#include <barn/ranks.h>
#include <barn/writer.h>

BARN_BEGIN_DECLS

typedef struct barn_result barn_result;

/* Where time went, for each rank and thread. Rank 0 gets that of all ranks; the caller frees the texts. */
typedef struct barn_profile barn_profile;
BARN_API barn_profile *barn_profile_new(void);
BARN_API void barn_profile_free(barn_profile *profile);
BARN_API char *barn_profile_table(const barn_profile *profile);
BARN_API char *barn_profile_json(const barn_profile *profile);

typedef struct {
    uint64_t events; /* done so far */
    double fraction; /* an estimate from 0 to 1; negative if there is none */
    double seconds;
    uint64_t cached_bytes, cached_outputs; /* from the cache on disk; an output counts once for each input */
} barn_progress;

/* A zeroed struct, or NULL in its place, gives the defaults. */
typedef struct {
    unsigned threads;  /* 0: the cores that this process may use, divided among the ranks of its machine */
    barn_ranks *ranks; /* or NULL. All ranks make the same call, and all fail if one does */
    /* Does only piece `share` of `shares` (0: all). Pieces follow each other in input order, and their results merge
     * to that of the whole. They are whole inputs if there are enough of these, or if bad ones are skipped. */
    uint64_t share, shares;
    /* Leaves out, whole, each input that cannot be read. Rows and products then wait until their input has ended. */
    bool skip_bad_files;
    const char *checkpoint;    /* barn_run keeps its state in this file, resumes from it, and removes it at the end */
    double checkpoint_seconds; /* between saves; 0: 30 */
    barn_profile *profile;     /* added to; or NULL */

    void *context;
    /* Called about 20 times a second, but not at once; false cancels the run. Or NULL. */
    bool (*on_progress)(void *context, const barn_progress *progress);
    /* Called at the end for each input that was left out. Or NULL. */
    void (*on_skipped)(void *context, const char *url, const char *reason);
    /* Called at the end for each input that was read but is suspect, on the ranks that opened it. Or NULL. */
    void (*on_warning)(void *context, const char *text);
} barn_run_options;

/* The number of threads that these options mean. */
BARN_API unsigned barn_run_threads(const barn_run_options *options);

/* Every rank gets the whole result. */
BARN_API barn_result *barn_run(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                               barn_error *err);

/* Opens every input, and returns the columns of the first with types wide enough for all. A column that some input
 * lacks, or holds in another shape, is `unreadable` for that reason. The schema lives as long as the dataset. */
BARN_API const barn_schema *barn_dataset_schema(barn_dataset *dataset, const barn_run_options *options,
                                                barn_error *err);

/* Loads the columns that runs have read so far, and from now on keeps in memory whatever they read.
 * Under ranks, each partition stays with the rank that loads it. Of runs that overlap, only the first uses the cache.
 */
BARN_API bool barn_dataset_cache(barn_dataset *dataset, const barn_run_options *options, barn_error *err);

/* Where some events are from. */
typedef struct {
    size_t input;
    barn_source *source; /* open at least as long as the place is valid */
    uint64_t index;      /* of the partition */
    barn_partition partition;
    unsigned thread; /* the worker that read it, below barn_run_threads */
} barn_place;

typedef struct {
    void *context;
    /* Worker, once an input, before its partitions (an input may have none): chooses the columns to read.
     * `columns` has room for all of the schema. */
    bool (*choose)(void *context, size_t input, barn_source *source, size_t *columns, size_t *count, barn_error *err);
    /* Worker, for each partition, with the reader on it. It may leave a product. */
    bool (*visit)(void *context, const barn_place *place, barn_reader *reader, void **product, barn_error *err);
    /* Sees each partition in input order; a few for each thread wait at most. Or NULL. */
    bool (*deliver)(void *context, const barn_place *place, void *product, barn_error *err);
    /* Frees each product that is not NULL, delivered or not, on any thread. Or NULL. */
    void (*discard)(void *context, void *product);
} barn_visitor;

/* Under ranks, each visits one share, in the order of the ranks. */
BARN_API bool barn_visit(barn_dataset *dataset, const barn_visitor *visitor, const barn_run_options *options,
                         barn_error *err);

typedef struct barn_scan barn_scan;

typedef struct {
    bool skim;       /* rows for the events that pass all cuts, with their marks, and not for those that reach keep() */
    bool same_types; /* opens every input first, so that all batches have the same, widest types */
    uint64_t limit;  /* ends after so many rows; 0: no limit */
    /* Under ranks each gets the rows of one share, in the order of the ranks. With `gather`, rank 0 gets them all.
     * (Of a cached dataset, each gets those that it holds, unless it gathers or skims.)
     * With `everywhere`, every rank gets them all, and holds them all in memory. */
    bool gather, everywhere;

    void *context;
    /* Worker, for each batch: heavy work that need not be in order. It may leave a product. Or NULL.
     * With a limit, and for rows that travel between ranks, it runs on the calling thread instead. */
    bool (*prepare)(void *context, const barn_place *place, const barn_batch *batch, void **product, barn_error *err);
    void (*discard)(void *context, void *product); /* as for a visitor */
} barn_scan_options;

typedef struct {
    const barn_batch *batch; /* never empty; NULL at the end */
    barn_place place;        /* `source` is NULL for rows from another rank */
    void *product;
} barn_scan_rows;

/* Starts the workers, which stay a bounded way ahead of the caller. Analysis and dataset must outlive the scan. */
BARN_API barn_scan *barn_scan_open(barn_analysis *analysis, barn_dataset *dataset, const barn_scan_options *scan,
                                   const barn_run_options *options, barn_error *err);
/* A batch of no rows with the schema and skim names: the widest with `same_types`, or else those of the first input. */
BARN_API const barn_batch *barn_scan_schema(const barn_scan *scan);
/* The next rows, which are valid until the next call. */
BARN_API bool barn_scan_next(barn_scan *scan, barn_scan_rows *rows, barn_error *err);
/* After the last rows of a scan with no limit: what barn_run would have returned. The caller frees it. */
BARN_API barn_result *barn_scan_finish(barn_scan *scan, barn_error *err);
/* Stops the workers if they are not done. */
BARN_API void barn_scan_close(barn_scan *scan);

BARN_END_DECLS
#endif
