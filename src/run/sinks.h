/* sinks.h - the sinks of several destinations, which all get the same rows. */
#ifndef BARN_RUN_SINKS_H
#define BARN_RUN_SINKS_H

#include "dataset/dataset.h"
#include <internal/sink.h>

/* Fails for a choice that no destination heeds, which is a mistake. */
bool barn_check_write_choices(const barn_write_options *write, barn_error *err);
/* Fails for one ROOT or Parquet file with normalised samples whose rows nothing would weight or tell apart. */
bool barn_check_write_samples(const barn_analysis *analysis, const barn_dataset *dataset,
                              const barn_write_options *write, barn_error *err);
bool barn_write_needs_same_types(const barn_write_options *write);

/* A zeroed one has no sinks, and takes every call. */
typedef struct {
    const barn_destination *destinations;
    barn_sink **sinks;
    size_t count;
} barn_sinks;

/* The destinations and the schema outlive the sinks. */
bool barn_sinks_open(barn_sinks *sinks, const barn_destination *destinations, size_t count, barn_schema schema,
                     unsigned threads, barn_error *err);
/* `prepared` is for the first destination, or NULL. */
bool barn_sinks_write(const barn_sinks *sinks, const barn_batch *batch, void *prepared, barn_error *err);
/* A ledger may take a pass over the inputs, so it is made only if some sink keeps it. */
bool barn_sinks_keep_notes(const barn_sinks *sinks);
bool barn_sinks_note(const barn_sinks *sinks, const barn_sink_notes *notes, barn_error *err);
/* Unless `result` is NULL, ROOT files first get what root_extras.h describes. */
bool barn_sinks_commit(const barn_sinks *sinks, barn_dataset *dataset, const barn_result *result, barn_error *err);
void barn_sinks_close(barn_sinks *sinks);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_sinks, barn_sinks_close)

#endif
