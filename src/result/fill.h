/* fill.h - the side of a result that the engine writes to. One thread at a time fills a result.
 *
 * Booking returns the output of that name if there is one (a different shape is an error), and the pointer stays valid
 * until the result is freed. `variation` is NULL for the nominal result. `weights` is NULL where all are 1.
 *
 * An output that is not booked in a variation reads as the nominal one. So plans that differ in what they vary must
 * each fill a result of their own; merging these gives the right sums. */
#ifndef BARN_RESULT_FILL_H
#define BARN_RESULT_FILL_H

#include "base/base.h"
#include "base/owned.h"
#include "result/histogram/category.h"
#include "result/sums/cells.h"
#include <barn/result.h>
#include <internal/result.h>

typedef struct barn_cut barn_cut;

/* Counts events that were read. */
void barn_result_add_events(barn_result *result, uint64_t events);
/* Adds to the exact sum of generator weights, which then normalises a sample in place of the count of events. For a
 * skim, add its origin's sum or count as one weight. */
bool barn_result_add_generator_weights(barn_result *result, size_t n, const double *weights, barn_error *err);
/* Makes a variation exist, even if no output depends on it. */
bool barn_result_book_variation(barn_result *result, const char *variation, barn_error *err);

barn_histogram *barn_result_book_histogram(barn_result *result, const char *variation, const char *name,
                                           const barn_axis_spec *axes, size_t axis_count, barn_error *err);
/* The same for any storage. One that is there already may have other labels on its growing axes. */
barn_histogram *barn_result_book_stored(barn_result *result, const char *variation, const char *name,
                                        barn_storage storage, const barn_axis_spec *axes, size_t axis_count,
                                        barn_error *err);
/* Adds finite weights to cells. Cells count the flow bins (underflow is 0), with the first axis outermost and the
 * layers innermost. */
bool barn_histogram_add(barn_histogram *histogram, size_t n, const int64_t *cells, const double *weights,
                        barn_error *err);
/* One histogram of a file that barn_file_open reads; or the nominal one of a saved result, as in its total. */
barn_histogram *barn_histogram_load(const char *path, const char *name, barn_error *err);
/* For barn_cells_fill_many. */
barn_cells *barn_histogram_sums(barn_histogram *histogram);

/* For a histogram with growing axes. A point has a label for each of those, and the number of a bin for each other.
 * The cell is -1 if a label is new; the entry is then held, and is added when the histogram is settled. */
int64_t barn_histogram_find_cell(const barn_histogram *histogram, const barn_category *point, int64_t layer);
bool barn_histogram_hold(barn_histogram *histogram, const barn_category *point, int64_t layer, double weight,
                         barn_error *err);
bool barn_histogram_settle(barn_histogram *histogram, bool only_if_many, barn_error *err);
/* Gives the histograms of one name the same labels in all samples and variations. */
bool barn_result_align_labels(barn_result *result, barn_error *err);

barn_cut *barn_result_book_cut(barn_result *result, const char *variation, const char *name, barn_error *err);
/* Says that so many bytes of its name, with the slash, name its region. */
void barn_cut_set_region(barn_cut *cut, size_t size);
/* Counts events that passed. A weight that is not finite makes the sum so. */
bool barn_cut_add(barn_cut *cut, size_t n, const double *weights, barn_error *err);

barn_summary *barn_result_book_summary(barn_result *result, const char *variation, const char *name,
                                       const char *const *features, size_t feature_count, barn_error *err);
/* Adds rows. A row with a NaN feature (None arrives as NaN) is left out and counted. `group` is NULL, or each row's
 * group, as BARN_I64, BARN_F64 or BARN_STRING (barn_text) values. */
bool barn_summary_add(barn_summary *summary, size_t n, const double *const *features, const double *weights,
                      barn_type group_type, const void *group, barn_error *err);
/* Called at the end of each partition, whose rows arrive in an order that the input and the analysis fix. */
bool barn_summary_end_partition(barn_summary *summary, barn_error *err);

#endif
