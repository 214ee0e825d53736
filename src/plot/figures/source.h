/* source.h - a result that figures are made from, with what is worked out once for all of them. */
#ifndef BARN_PLOT_FIGURES_SOURCE_H
#define BARN_PLOT_FIGURES_SOURCE_H

#include "result/fill.h"
#include <internal/processes.h>

typedef struct {
    const barn_result *result;
    const char *label;     /* or NULL */
    const char *lone_name; /* of a histogram that stands for any name; or NULL */
    barn_processes *processes;
    GArray *colours;    /* one for each process */
    GPtrArray *parts;   /* the samples that have a role, or else the result itself */
    GHashTable *totals; /* by process, and under NULL the backgrounds': made when first needed */
    bool has_samples, has_data;
    double luminosity; /* in 1/pb, or NaN */
} source;

/* Clear it after a failure too. */
bool source_open(source *s, const barn_result *result, const char *label, barn_error *err);
void source_clear(source *s);

/* That of some sample, for its axes and its storage. NULL, with the nearest name, if there is none. */
const barn_histogram *source_histogram(const source *s, const char *name, barn_error *err);
/* The sum of one process's samples, or with NULL of all backgrounds. For a source with samples. */
const barn_result *source_total(source *s, const barn_process *process, barn_error *err);

#endif
