/* store.h - writing collections of the event store, and its tools. Reading needs none of this: a collection's name is
 * an input like any other (source.h, dataset.h).
 *
 * BARN_STORE (default: ./store) is the store's directory, and BARN_RULES may name a file of site rules. */
#ifndef BARN_STORE_H
#define BARN_STORE_H

#include <barn/run.h>

BARN_BEGIN_DECLS

/* A zeroed struct, or NULL in its place, gives the defaults. Each list ends with NULL, or is NULL. */
typedef struct {
    /* "NAME=PATTERN,..." puts the columns that match into a component; the first match wins. A pattern (with * and ?)
     * matches a name or one of its prefixes. Other columns stay in the component that they have, or go to "main". */
    const char *const *components;
    /* Components to copy, "all", or patterns of columns, which then become components of their own. */
    const char *const *own;
    /* "NAME,NAME,..." lets these components share their files; any other has files of its own. */
    const char *const *clusters;
    const char *compression;    /* as in writer.h */
    const char *const *packing; /* as in writer.h */
    uint64_t file_bytes;        /* at which a file continues in the next; 0: 2 GB */
    /* "KEY=VALUE" of the collection, or "NAME:KEY=VALUE" of a component or table. */
    const char *const *metadata;
    /* The columns whose sums before the cuts a skim records; NULL: those with "weight" in their names. */
    const char *const *weights;
    bool borrow; /* a merge points at what its inputs own, instead of copying it */

    /* Called on rank 0 alone; each may be NULL. */
    void *context;
    void (*on_written)(void *context, const char *name, uint64_t events);
    void (*on_warning)(void *context, const char *text);

    /* For a merge of the parts of one skim: what that skim read, which is recorded in place of the parts. Or NULL. */
    const barn_dataset *skim_of;
} barn_store_options;

/* Each collection appears whole or not at all, and a name that is taken is an error. Under ranks, all make the call. */

/* Copies all events and columns. */
BARN_API bool barn_store_import(barn_dataset *dataset, const char *name, const barn_store_options *options,
                                const barn_run_options *run, barn_error *err);
/* Writes the events that pass all cuts as `name` or, if the analysis calls skim("a"), as `name`/a for each mark.
 * Returns what barn_run would have. */
BARN_API barn_result *barn_store_skim(barn_analysis *analysis, barn_dataset *dataset, const char *name,
                                      const barn_store_options *options, const barn_run_options *run, barn_error *err);
/* Joins collections in order. It copies what the first of them owns, so the inputs can be removed afterwards. */
BARN_API bool barn_store_merge(barn_dataset *dataset, const char *name, const barn_store_options *options,
                               const barn_run_options *run, barn_error *err);

/* A JSON text of what a collection owns, borrows and comes from. The caller frees it with barn_free. */
BARN_API char *barn_store_describe(const char *name, barn_error *err);
/* Checks the checksums of the collection's files and of the store files that it borrows, and every pointer. */
BARN_API bool barn_store_verify(const char *name, barn_error *err);

/* Without `force`, these refuse to break a borrower, unless that is removed too. They work on local places. */
BARN_API bool barn_store_remove(const char *const *names, bool force, barn_error *err);
BARN_API bool barn_store_move(const char *from, const char *to, bool force, barn_error *err);

/* Collections that meet all the conditions that are set. */
typedef struct {
    const char *pattern; /* a glob, a name, or a directory of names */
    bool has_run;
    int64_t run;
    const char *made_from;    /* an input, direct or through other collections */
    const char *borrows_from; /* a collection, or a file */
} barn_store_query;

typedef struct {
    const char *name;
    const char *kind; /* "import", "skim" or "merge" */
    uint64_t events;
    uint64_t bytes; /* of its own files */
} barn_store_entry;

/* Answers from the bookkeeping, in order of names. `query` may be NULL. */
BARN_API bool barn_store_list(const barn_store_query *query,
                              void (*visit)(void *context, const barn_store_entry *entry), void *context,
                              barn_error *err);
/* Rebuilds the bookkeeping from the local places, and from the collections named in `remote` (or NULL), since servers
 * are not listed. `on_warning` (or NULL) hears of unreadable collections and of files that belong to none. */
BARN_API bool barn_store_reindex(const char *const *remote, void (*on_warning)(void *context, const char *text),
                                 void *context, barn_error *err);

BARN_END_DECLS
#endif
