/* state.h - what histograms and results hold, for the files of this directory. */
#ifndef BARN_RESULT_STATE_H
#define BARN_RESULT_STATE_H

#include "result/fill.h"
#include "result/generated.h"
#include "result/named.h"
#include "result/sums/cells.h"
#include <barn/analysis.h>
#include <math.h>

typedef struct barn_waiting barn_waiting;

struct barn_histogram {
    char *name;
    barn_axis_spec *axes; /* with edges and labels of their own */
    size_t axis_count;
    barn_storage storage;
    barn_cells cells;         /* one for each layer of each cell */
    barn_waiting *waiting;    /* entries with new labels, or NULL */
    const barn_result *owner; /* whose scale applies, or NULL */
    const char *variation;    /* of the owner, which it belongs to; or NULL */
};

struct barn_cut {
    uint64_t events;
    size_t region; /* the bytes of its name that name its region, with the slash */
    barn_exact weight;
};

typedef enum { BARN_CUTS, BARN_HISTOGRAMS, BARN_SUMMARIES, BARN_OUTPUT_KINDS } barn_output_kind;

/* The outputs of the nominal analysis or of one variation. A variation holds only those that differ from the nominal
 * ones, which give all names and their order. */
typedef struct {
    barn_named lists[BARN_OUTPUT_KINDS];
} barn_outputs;

typedef struct {
    uint64_t first, end;
} barn_partition_run;

typedef struct {
    barn_input input;
    GArray *runs; /* barn_partition_run: ascending, and not touching */
} barn_coverage;

/* Sums are kept unscaled, since a sample's scale changes with every merge. A result has outputs or samples. */
struct barn_result {
    uint64_t events;
    bool has_generated;
    barn_exact generated;   /* by the events that were read */
    barn_named ledger;      /* barn_generated_file, by key */
    barn_exact ledger_sum;  /* of those */
    barn_named varied_sums; /* barn_exact: their nominal sum under "", and what each variation adds to it */
    bool has_scaling;
    barn_scaling scaling;
    barn_outputs nominal;
    barn_named variations; /* barn_outputs */
    barn_named samples;    /* barn_result */
    bool is_sample;
    barn_sample_info info;
    GPtrArray *coverage; /* barn_coverage, sorted by input */
    barn_named skipped;  /* the reason, by URL */
    barn_named extras;   /* JSON text */
};

bool barn_histogram_has_bins(const barn_histogram *histogram, const barn_axis_spec *axes, size_t axis_count);
/* The same, but an axis that grows may have other labels. */
bool barn_histogram_can_join(const barn_histogram *histogram, const barn_axis_spec *axes, size_t axis_count);
/* Adds the unscaled sums of one that can join it, by label. A graph gets its points appended. */
bool barn_histogram_merge(barn_histogram *into, const barn_histogram *from, barn_error *err);
/* Books a histogram like `from`, and merges that into it. */
bool barn_result_add_histogram(barn_result *result, const char *variation, const char *name, const barn_histogram *from,
                               barn_error *err);
void barn_waiting_free(barn_waiting *waiting);
/* The factor that is applied as it is read. */
double barn_histogram_scale(const barn_histogram *histogram);
/* Zeroed room for the values and then the variances of so many cells; free it with g_free. */
double *barn_histogram_arrays_new(size_t cells, barn_error *err);
/* The same, holding what barn_histogram_read_layers gives. */
double *barn_histogram_read_arrays(const barn_histogram *histogram, barn_error *err);
/* barn_histogram_read_layers, which also tells whether the numbers are the exact sums. */
bool barn_histogram_round(const barn_histogram *histogram, double *values, double *variances);

static inline bool barn_same_number(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

void barn_result_make_sample(barn_result *result, const barn_sample_info *info);
/* A sample that names no group is one of its own. */
const char *barn_result_group_of(const barn_named_entry *sample);

/* `variation` is one that the result has, or NULL. */
void barn_result_adopt(const barn_result *result, const char *variation, barn_histogram *histogram);
/* The scale of one of the result's outputs, as barn_result_find_output gives it. */
double barn_result_output_scale(const barn_result *result, const char *variation, barn_output_kind kind,
                                const char *name);

void barn_outputs_clear(barn_outputs *outputs);
/* NULL if there is no such variation. */
const barn_outputs *barn_result_outputs(const barn_result *result, const char *variation);
barn_outputs *barn_result_book_outputs(barn_result *result, const char *variation, barn_error *err);
/* A variation's own output of that name, or else the nominal one, or NULL. */
void *barn_result_find_output(const barn_result *result, const char *variation, barn_output_kind kind,
                              const char *name);
bool barn_result_has_outputs(const barn_result *result);

void barn_coverage_free(void *memory);
/* Adds the records of inputs and of skipped files, not those of samples. */
void barn_result_merge_records(barn_result *into, const barn_result *from);

#endif
