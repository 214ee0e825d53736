/* result.h - what a run gives: histograms, a cut flow and summaries, for the nominal analysis and each variation.
 *
 * Sums are exact until they are read, so results merge to the same bits in any order, also through their JSON.
 * Wherever a `variation` is asked for, NULL means the nominal one. Pointers that a result hands out stay valid until it
 * is freed. Any number of threads may read a result that none is changing. */
#ifndef BARN_RESULT_H
#define BARN_RESULT_H

#include <barn/histogram.h>

BARN_BEGIN_DECLS

typedef struct barn_result barn_result;

BARN_API barn_result *barn_result_new(void);
BARN_API barn_result *barn_result_copy(const barn_result *result, barn_error *err);
BARN_API void barn_result_free(barn_result *result);

/* Adds `from` to `into`: outputs and samples by name, and the records of inputs. Of an extra key that both have, `into`
 * keeps its own. A variation that one side lacks takes that side's nominal outputs. After a failure (unlike bins,
 * unlike normalisations, no memory) `into` is good only for freeing. */
BARN_API bool barn_result_merge(barn_result *into, const barn_result *from, barn_error *err);
/* Fails, and says why, unless the sum of the two is what one run over all their inputs would give. The builds may
 * differ. With `force`, it fails only for bins that have no sum: those of profiles, and those with unlike labels. */
BARN_API bool barn_result_check_merge(const barn_result *a, const barn_result *b, bool force, barn_error *err);
/* Fails if a sum of results was made from skims that overlap. It opens them, and passes over those that do not open. */
BARN_API bool barn_result_check_skims(const barn_result *sum, barn_error *err);

/* Outputs. A result with samples holds them in the samples: see barn_result_total. */

/* The events that were read, those of all samples included. */
BARN_API uint64_t barn_result_events(const barn_result *result);

/* Each _at function counts from 0 in the order of booking, and returns NULL or false past the last. */
BARN_API const char *barn_result_variation_at(const barn_result *result, size_t index);
BARN_API const barn_histogram *barn_result_histogram_at(const barn_result *result, const char *variation, size_t index);
/* Fails, with the nearest name, if there is none. */
BARN_API const barn_histogram *barn_result_histogram(const barn_result *result, const char *variation, const char *name,
                                                     barn_error *err);
/* Adds a histogram that belongs to no result, or merges it into the one of its name. Takes it even on failure.
 * A variation that was given no histogram of some name has the nominal one. */
BARN_API bool barn_result_take_histogram(barn_result *result, const char *variation, barn_histogram *histogram,
                                         barn_error *err);

typedef struct {
    const char *name;
    uint64_t events; /* that passed */
    double weight;   /* their summed weight, scaled if the result is a normalised sample */
} barn_cut_row;

BARN_API bool barn_result_cut_at(const barn_result *result, const char *variation, size_t index, barn_cut_row *row);

/* Samples. Each is a result of its own. */

typedef struct {
    bool is_data;
    /* Simulation is scaled by cross_section * luminosity / the generated weight, unless either is NaN. */
    double cross_section, luminosity;
    const char *label; /* for legends, or NULL */
    const char *group; /* samples of one group share a layer in plots; or NULL */
    const char *color; /* or NULL */
    bool is_signal, has_order;
    double order; /* in a stack, the lowest is at the bottom */
    /* Under `variation`, it takes the place of that sample or group. It is in no nominal sum. Or both are NULL. */
    const char *variation_of, *variation;
    const char *uncertainties; /* those of its file of samples, as JSON; or NULL */
    bool is_observed;          /* this data is no background, whatever its group is called */
} barn_sample_info;

BARN_API const barn_result *barn_result_sample_at(const barn_result *result, size_t index, const char **name);
/* NULL unless the result is a sample. */
BARN_API const barn_sample_info *barn_result_sample_info(const barn_result *sample);
/* The factor that is applied to weights as they are read; 1 for data, and where nothing was read. */
BARN_API double barn_result_scale(const barn_result *result);

typedef enum { BARN_ALL_SAMPLES, BARN_DATA_SAMPLES, BARN_SIMULATED_SAMPLES } barn_sample_choice;

/* A new result with the chosen samples' scaled outputs added up; one with no samples counts whole. Data is never added
 * to simulation: of all samples, as at the JSON's top level, it gives only its events and what no simulation has.
 * Data in a group of its own is a background, and not in the total of the data. */
BARN_API barn_result *barn_result_total(const barn_result *result, barn_sample_choice choice, barn_error *err);

/* The URL of a file that was left out, and why. */
BARN_API const char *barn_result_skipped_at(const barn_result *result, size_t index, const char **reason);

/* The format "barn-result/1", which keeps the whole state. The caller frees the text with barn_free. */
BARN_API char *barn_result_to_json(const barn_result *result, barn_error *err);
BARN_API barn_result *barn_result_from_json(const char *text, size_t size, barn_error *err);
/* Writes the JSON, or the compact form if the path ends in .zip. The file appears whole or not at all. */
BARN_API bool barn_result_save(const barn_result *result, const char *path, barn_error *err);
/* Writes the histograms of all samples and variations to a ROOT file, scaled. `names` (NULL: BARN_ROOT_NAMES) gives
 * their paths. It may hold {histogram}, {sample}, {group}, {variation} and {Variation}, which spells the endings _up
 * and _down as Combine does, Up and Down. An empty part takes the _, -, . or / before it along. Without {sample},
 * samples are summed; without a variation, only the nominal histograms are written. */
#define BARN_ROOT_NAMES "{histogram}_{sample}_{variation}"
BARN_API bool barn_result_save_root(const barn_result *result, const char *path, const char *names, barn_error *err);
/* Reads a saved result, or else the histograms of any file that barn_file_open reads. */
BARN_API barn_result *barn_result_load(const char *path, barn_error *err);

BARN_END_DECLS
#endif
