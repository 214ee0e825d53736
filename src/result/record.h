/* record.h - a result's record of what it was made from: an object of texts under the key "made_from".
 *
 *   build            barn's version, and a hash of its sources
 *   text             a digest of the analysis, its imports and the further cuts
 *   seed
 *   limit            the events that were read of each sample, if not all
 *   functions        the name and a digest of the code of each that was handed in
 *   file NAME        a digest of a file that the compiler opened
 *   sample NAME      its weight and constants
 *   flat NAME        a sample whose events are here without it, as in a ROOT file: "scaled", "unscaled" or "data"
 *   unrecorded       weighted histograms that barn wrote to a ROOT file without a record, and may have scaled
 *   profile NAME     a plain histogram that holds means, in a stored result
 *   labels NAME      the labels of bins that are no categories, as format/root/origin.h spells them
 *
 * A part of a run opens only the files that its samples need, so an entry that one record lacks agrees with any other.
 * Records merge to their union, in order of the keys; an entry on which they differ becomes "mixed". */
#ifndef BARN_RESULT_RECORD_H
#define BARN_RESULT_RECORD_H

#include "base/json.h"
#include <barn/result.h>
#include <internal/result.h>

#define BARN_RECORD_KEY "made_from"
#define BARN_RECORD_MIXED "mixed"

/* Empty if the result has none. The caller frees it. */
json_object *barn_record_of(const barn_result *result);
/* `name` is NULL for the kinds that have none. */
void barn_record_put(json_object *record, const char *kind, const char *name, const char *value);
/* The NAME of a key of that kind, or NULL. */
const char *barn_record_name(const char *key, const char *kind);
/* Words for the first thing in which two runs differ, such as "another seed"; or NULL. The caller frees them. */
char *barn_record_difference(json_object *a, json_object *b, bool with_build);

/* Merges a record into the result's own. */
void barn_result_note(barn_result *result, json_object *record);
/* The same for that of another result. */
void barn_result_merge_made_from(barn_result *into, const barn_result *from);
/* Gives a result the records of another, and none of its outputs. */
void barn_result_copy_origin(barn_result *into, const barn_result *from);

/* For a run that goes on from a checkpoint, and tries those files again. */
void barn_result_forget_skipped(barn_result *result);
/* As barn_result_overlap, among the inputs whose URL passes the test. */
const char *barn_result_overlap_among(const barn_result *a, const barn_result *b, bool (*counts)(const char *url));

#endif
