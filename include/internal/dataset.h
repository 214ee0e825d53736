/* dataset.h - the samples of a dataset, and datasets that travel between processes. */
#ifndef BARN_INTERNAL_DATASET_H
#define BARN_INTERNAL_DATASET_H

#include <barn/dataset.h>
#include <internal/export.h>

typedef struct {
    const char *name;
    bool is_data;
    double cross_section;      /* in pb; NaN if the sample is not normalised */
    double luminosity;         /* in 1/pb */
    const char *weight_column; /* the generator weight, or NULL */
    const barn_constant *constants;
    size_t constant_count;
} barn_sample;

/* As barn_dataset_add_samples, for the text of such a file unless that is NULL. Inputs count from `path`'s directory.
 */
BARN_INTERNAL bool barn_dataset_add_samples_text(barn_dataset *dataset, const char *path, const char *text,
                                                 barn_error *err);

/* The sample that an input belongs to, or NULL. */
BARN_INTERNAL const barn_sample *barn_dataset_sample(const barn_dataset *dataset, size_t input);
/* For an input that belongs to none: a sample without a name, which says only whether the input is data. NULL if its
 * content does not show that. */
BARN_INTERNAL const barn_sample *barn_dataset_stand_in(barn_dataset *dataset, size_t input, barn_source *source);

/* Gives all inputs so far a friend, which is [NAME=]INPUT unless there is a `name`. `key` is NULL for one by position,
 * or such as "run,event". docs/friends.md tells which file goes with which input. */
BARN_INTERNAL bool barn_dataset_befriend(barn_dataset *dataset, const char *name, const char *input, const char *key,
                                         barn_error *err);
BARN_INTERNAL bool barn_dataset_befriend_source(barn_dataset *dataset, const char *name, barn_source *source,
                                                const char *key, barn_error *err);
/* Of the events with one key, leaves the first: in each sample of data, or else in all inputs so far. */
BARN_INTERNAL bool barn_dataset_set_unique(barn_dataset *dataset, const char *key, barn_error *err);

/* Whether a name has {file} or {table}. */
BARN_INTERNAL bool barn_is_name_for_each(const char *name);
/* The name with those of an input: its file's without folder and ending, and its table's with _ for each /.
 * The caller frees it with barn_free. */
BARN_INTERNAL char *barn_dataset_name_for(const barn_dataset *dataset, size_t input, const char *name);

/* A dataset of some inputs, each still in its sample. */
BARN_INTERNAL barn_dataset *barn_dataset_subset(const barn_dataset *dataset, const size_t *inputs, size_t count);
/* A dataset of the samples whose name or group matches one of the patterns, which end with NULL. Each must match. */
BARN_INTERNAL barn_dataset *barn_dataset_choose_samples(const barn_dataset *dataset, const char *const *patterns,
                                                        barn_error *err);
/* A dataset of the first `limit` events of each sample, or else of all inputs, for barn_run alone. It opens the inputs
 * that hold these, and the others only for a sample that states one total for all its files. */
BARN_INTERNAL barn_dataset *barn_dataset_limit(barn_dataset *dataset, uint64_t limit, barn_error *err);
/* The dataset as text for another process, with absolute paths. The caller frees it with barn_free.
 * Sources in memory cannot travel. */
BARN_INTERNAL char *barn_dataset_pack(const barn_dataset *dataset, barn_error *err);
BARN_INTERNAL barn_dataset *barn_dataset_unpack(const char *text, barn_error *err);

#endif
