/* dataset.h - many inputs as one list of events, optionally grouped into samples.
 * Nothing is opened until a run comes to it. Set a dataset up from one thread; then many runs may share it. */
#ifndef BARN_DATASET_H
#define BARN_DATASET_H

#include <barn/analysis.h>

BARN_BEGIN_DECLS

typedef struct barn_dataset barn_dataset;

/* `table` (or NULL) and `settings` (or NULL) are those of barn_source_open_url, for every input. */
BARN_API barn_dataset *barn_dataset_new(const char *table, const char *const *settings);
BARN_API void barn_dataset_free(barn_dataset *dataset);

/* Adds a path, a glob, a URL, a name under /store/, "-", or "@FILE" with one of these a line. A file counts once. */
BARN_API bool barn_dataset_add(barn_dataset *dataset, const char *input, barn_error *err);
/* Adds a source that is open already, and keeps a reference to it. */
BARN_API void barn_dataset_add_source(barn_dataset *dataset, barn_source *source);
/* Adds the samples of a YAML or JSON file, with their inputs. A dataset has samples or plain inputs, not both. */
BARN_API bool barn_dataset_add_samples(barn_dataset *dataset, const char *path, barn_error *err);
/* Declares that every rank holds events of its own, so that each reads all of its dataset and shares none. */
BARN_API void barn_dataset_set_local(barn_dataset *dataset);

BARN_API size_t barn_dataset_size(const barn_dataset *dataset);
BARN_API const char *barn_dataset_url(const barn_dataset *dataset, size_t input);
/* Opens one input; the caller closes the source. A pipe is opened only once, so a run can still read it afterwards. */
BARN_API barn_source *barn_dataset_open(barn_dataset *dataset, size_t input, barn_error *err);

/* Columns that are in memory already, as a source. Nothing is copied but names and descriptions.
 * `columns` holds, chunk after chunk, one column for each field; those of one chunk must have equal numbers of rows.
 * `release` (or NULL) is called with `owner` once the memory is no longer needed, on failure too. */
BARN_API barn_source *barn_source_from_columns(const char *name, barn_schema schema, const barn_column *columns,
                                               size_t chunks, void (*release)(void *owner), void *owner,
                                               barn_error *err);

/* Numbers in memory. The first axis counts events, and each further one is a level of lists. */
typedef struct {
    const char *name;
    barn_type type;
    const void *values;
    int axes;
    size_t shape[BARN_MAX_DEPTH + 1];
    ptrdiff_t strides[BARN_MAX_DEPTH + 1]; /* in bytes */
} barn_array;

/* As barn_source_from_columns, for arrays with any strides. Each run sees the values as they are then. */
BARN_API barn_source *barn_source_from_arrays(const char *name, const barn_array *arrays, size_t count,
                                              void (*release)(void *owner), void *owner, barn_error *err);

BARN_END_DECLS
#endif
