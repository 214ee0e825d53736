/* processes.h - a result as its description has it: the groups of samples with their roles, and the yields of one
 * histogram with each uncertainty. Plots and cards both start from here. */
#ifndef BARN_INTERNAL_PROCESSES_H
#define BARN_INTERNAL_PROCESSES_H

#include <barn/result.h>
#include <internal/export.h>

/* Bits, so that several can be chosen. A sample that is a variation of another has no role of its own. */
typedef enum { BARN_ROLE_NONE = 0, BARN_ROLE_BACKGROUND = 1, BARN_ROLE_SIGNAL = 2, BARN_ROLE_DATA = 4 } barn_role;

/* Data in a group of its own is a background. So is a result without samples. */
BARN_INTERNAL barn_role barn_sample_role(const barn_result *sample, const char *name);

/* A new result with the sum of the samples of one role. Unlike barn_result_total, it adds a background that is
 * estimated from data to the simulated ones, as a plot's stack does. */
BARN_INTERNAL barn_result *barn_result_role_total(const barn_result *result, barn_role role, barn_error *err);

/* The samples of one group and role. All observed data is one process, named "data". */
typedef struct {
    const char *name;  /* the group, or else the sample; "" for a result without samples */
    const char *label; /* for legends; never NULL */
    const char *color; /* as the user wrote it, or NULL */
    barn_role role;
    bool has_order; /* the description says where it lies in a stack */
    double order;
} barn_process;

/* It borrows the result. */
typedef struct barn_processes barn_processes;

BARN_INTERNAL barn_processes *barn_processes_new(const barn_result *result, barn_error *err);
BARN_INTERNAL void barn_processes_free(barn_processes *processes);
/* Those with an order come first, from the bottom of a stack up; the others follow as the samples do. */
BARN_INTERNAL const barn_process *barn_process_at(const barn_processes *processes, size_t index);

/* One uncertainty: the whole yields when it moves either way. */
typedef struct {
    char *name;
    double *up, *down;
    double rate_up, rate_down; /* where it multiplies all the yields by one number that was given; or else 0 */
} barn_shift;

/* Each array has a number for every cell of `like`, the flow bins included. */
typedef struct {
    const barn_histogram *like; /* for its axes alone; NULL, and no arrays, if no chosen sample has the histogram */
    size_t cells;
    double *values, *variances;
    barn_shift *shifts; /* those that change something */
    size_t shift_count;
    double *below, *above; /* the band, as distances from the values: statistics and all shifts in quadrature */
} barn_yields;

/* The sum of one `process`, or if that is NULL, of all with one of the `roles`. `varied` asks for the shifts, and fails
 * where the description does not say how to combine the variations. Clear the yields after a failure too. */
BARN_INTERNAL bool barn_yields_read(barn_yields *yields, const barn_processes *processes, const barn_process *process,
                                    unsigned roles, const char *histogram, bool varied, barn_error *err);
BARN_INTERNAL void barn_yields_clear(barn_yields *yields);

/* Gives a result the labels, groups, roles, colours, orders and uncertainties of a file of samples, which may leave out
 * what a run needs. Keys that it lacks stay as they are. With a `text`, `path` only names it in messages. */
BARN_INTERNAL bool barn_result_describe(barn_result *result, const char *path, const char *text, barn_error *err);

#ifdef G_DEFINE_AUTOPTR_CLEANUP_FUNC
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_processes, barn_processes_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_yields, barn_yields_clear)
#endif

#endif
