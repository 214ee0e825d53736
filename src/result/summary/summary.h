/* summary.h - the sufficient statistics of some features: with z = (1, x), Γ = Σ w z zᵀ for each group of rows.
 *
 * A partition's rows are summed in double-double, and the partitions' sums are added exactly. So Γ has the same bits
 * however partitions are shared out and merged. barn_summary_add and barn_summary_end_partition are in result/fill.h;
 * what is declared here sees only the partitions that have ended. */
#ifndef BARN_RESULT_SUMMARY_SUMMARY_H
#define BARN_RESULT_SUMMARY_SUMMARY_H

#include "result/fill.h"
#include "result/summary/wide.h"

struct json_object;

enum { BARN_SUMMARY_MAX_FEATURES = 2000, BARN_SUMMARY_MAX_GROUPS = 10000 };

/* Stands between the parts of a tuple, in the text that is its group's key. */
#define BARN_GROUP_SEPARATOR "\x1f"

barn_summary *barn_summary_new(const char *const *features, size_t count, barn_error *err);
void barn_summary_free(barn_summary *summary);
/* Fails, naming the difference, unless these are the summary's features. */
bool barn_summary_check_features(const barn_summary *summary, const char *const *features, size_t count,
                                 barn_error *err);
/* Keeps only Γ's first row: the weight and the sums. Fails if the summary has groups of the other kind. */
bool barn_summary_set_sums_only(barn_summary *summary, bool sums_only, barn_error *err);
bool barn_summary_is_sums_only(const barn_summary *summary);
bool barn_summary_merge(barn_summary *into, const barn_summary *from, barn_error *err);

/* The rounded sums for people and, beside them, the exact state. Equal summaries give equal text. */
struct json_object *barn_summary_to_json(const barn_summary *summary);
barn_summary *barn_summary_from_json(struct json_object *json, barn_error *err);

/* Names a group. A whole number is BARN_I64, in whichever type it arrived. */
typedef struct {
    barn_type type; /* BARN_I64, BARN_F64 or BARN_STRING; BARN_BOOL for the rows that were given no group */
    int64_t integer;
    double number;
    const char *text;
} barn_group_key;

typedef struct {
    barn_group_key key;
    uint64_t rows;
    uint64_t negative; /* the rows among them whose weight is below 0 */
} barn_group;

/* NULL, which is null in JSON, for no group. */
BARN_INTERNAL struct json_object *barn_group_key_to_json(barn_group_key key);

BARN_INTERNAL const char *const *barn_summary_features(const barn_summary *summary, size_t *count);
/* The rows that were left out for a missing or infinite value. */
BARN_INTERNAL uint64_t barn_summary_left_out(const barn_summary *summary);
/* The groups, numbers ascending and then texts. The caller frees the array with g_free. */
BARN_INTERNAL const barn_group **barn_summary_groups(const barn_summary *summary, size_t *count);
/* An element of a group's Γ. Index 0 is the constant, and feature k has index k + 1. Of sums alone, i or j is 0. */
BARN_INTERNAL barn_wide barn_group_moment(const barn_group *group, size_t i, size_t j);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_summary, barn_summary_free)

#endif
