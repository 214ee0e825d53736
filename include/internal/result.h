/* result.h - what runs and the command record in a result, beside its outputs. */
#ifndef BARN_INTERNAL_RESULT_H
#define BARN_INTERNAL_RESULT_H

#include <barn/result.h>
#include <internal/export.h>
#include <stdio.h>

typedef struct barn_summary barn_summary;

BARN_INTERNAL const barn_summary *barn_result_summary_at(const barn_result *result, const char *variation, size_t index,
                                                         const char **name);

/* The sample of that name, made if it is new. Fails if it is there with another normalisation. */
BARN_INTERNAL barn_result *barn_result_book_sample(barn_result *result, const char *name, const barn_sample_info *info,
                                                   barn_error *err);
/* What a sample is normalised by: the sum of generator weights, or else the count, of its events before any cut. */
BARN_INTERNAL double barn_result_generated(const barn_result *result);
/* The events that were generated for the files from which a simulated sample descends; 0 if that is not known. */
BARN_INTERNAL uint64_t barn_result_generated_events(const barn_result *sample);
/* As barn_result_total, for the chosen samples of one group. A sample that names no group is a group of its own name.
 */
BARN_INTERNAL barn_result *barn_result_group_total(const barn_result *result, const char *group,
                                                   barn_sample_choice choice, barn_error *err);

/* The record of inputs. Each sample keeps its own. */

typedef struct {
    const char *url;      /* a path should be absolute */
    const char *table;    /* or NULL */
    const char *identity; /* as in barn_source_info, or NULL */
} barn_input;

/* Records that `count` partitions of an input, from `first` on, are in the result. */
BARN_INTERNAL void barn_result_cover(barn_result *result, const barn_input *input, uint64_t first, uint64_t count);
/* Inputs are in order of their URLs. */
BARN_INTERNAL const barn_input *barn_result_input_at(const barn_result *result, size_t index);
/* The URL of an input that merging the two would count twice, or NULL. */
BARN_INTERNAL const char *barn_result_overlap(const barn_result *a, const barn_result *b);
/* Records a file that was left out, and why. */
BARN_INTERNAL void barn_result_add_skipped(barn_result *result, const char *url, const char *reason);

/* Sets a further top-level key, such as "profile", to a JSON text; NULL removes it. The format's own keys are refused.
 * The string under "analysis" is, by convention, the hash of the analysis. */
BARN_INTERNAL bool barn_result_set_extra(barn_result *result, const char *key, const char *json, barn_error *err);
/* The JSON text of such a key, or NULL. It is valid until the key is set again. */
BARN_INTERNAL const char *barn_result_extra(const barn_result *result, const char *key);

/* Writes the JSON and a line end, as it is made. A failed write is for the caller to find. */
BARN_INTERNAL bool barn_result_print(const barn_result *result, FILE *file, barn_error *err);

/* What to read of a saved result. A zeroed one reads all. */
typedef struct {
    const char *const *histograms; /* names, or patterns with * and ?, ending with NULL; NULL for all */
    bool nominal_only;             /* the variations are there, with no histograms of their own */
    bool without_cuts;             /* and without summaries */
} barn_result_choice;

/* As barn_result_load, but it may leave out what is not chosen. If some name matches no histogram, it gives all nominal
 * ones, so that the caller can tell what there is. */
BARN_INTERNAL barn_result *barn_result_load_part(const char *path, const barn_result_choice *choice, barn_error *err);

/* A result in the compact form, which stays open to be read part by part. */
typedef struct barn_archive barn_archive;
/* Opens a saved result. One in the compact form goes to `*archive`; anything else is read whole, into `*result`. */
BARN_INTERNAL bool barn_result_open(const char *path, barn_archive **archive, barn_result **result, barn_error *err);
BARN_INTERNAL void barn_archive_close(barn_archive *archive);
/* JSON that lists its histograms: see result/archive.h. */
BARN_INTERNAL const char *barn_archive_index(const barn_archive *archive);
/* Many threads may call it at once. */
BARN_INTERNAL barn_result *barn_archive_read(const barn_archive *archive, const barn_result_choice *choice,
                                             barn_error *err);
/* The compact form in memory. The caller frees it with barn_free. */
BARN_INTERNAL void *barn_result_to_bytes(const barn_result *result, size_t *size, barn_error *err);
/* Reads that, or JSON. */
BARN_INTERNAL barn_result *barn_result_unpack(const void *bytes, size_t size, barn_error *err);

/* Fails unless `names` is a template for barn_result_save_root. */
BARN_INTERNAL bool barn_result_check_root_names(const char *names, barn_error *err);

/* Fails where barn_result_save_root would, but for the writing. */
BARN_INTERNAL bool barn_result_check_root(const barn_result *result, const char *names, barn_error *err);

/* For a result that was loaded from a ROOT file: words for an object of the file that is not in it; or NULL. */
BARN_INTERNAL const char *barn_result_left_out(const barn_result *result);

/* For a result that has the histograms of `from`, but not its samples: gives it what is known of their origin.
 * `sample` is the name of `from` if that is one sample, or NULL. */
BARN_INTERNAL void barn_result_note_flat(barn_result *flat, const barn_result *from, const char *sample);

/* Adds what a worker made of a share. Fails if it had another build, or read other bytes under the same name. */
BARN_INTERNAL bool barn_result_merge_part(barn_result *total, const barn_result *part, barn_error *err);

#endif
