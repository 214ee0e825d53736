/* wrap.h - the wrapper: a process for one job, which holds the user's data credential and is the job's watchdog.
 *
 * Each phase is a process of its own: "stage" finds the input data, "run" runs the steps, and "store" or "replace"
 * writes the output data. So the watchdog never loads a transport; XRootD's client can deadlock in a fork.
 *
 * It writes JSON lines to its standard output: what the job uses, and at last a result. A byte on its standard input
 * cancels the job, and the end of that input means that the pilot has died. The outcomes of a result are
 *   done      all went well                     fault   this node could not run it
 *   failed    a command failed or stalled       lost    it was killed from outside
 *   stopped   another try would end the same */
#ifndef BARN_GRID_PILOT_WRAP_H
#define BARN_GRID_PILOT_WRAP_H

#include "grid/system.h"

/* In the job's directory, beside "work", where its commands run. */
#define WRAP_ORDER "order.json"
#define WRAP_SANDBOX "sandbox.tar"
#define WRAP_OUTPUT "output.tar"
#define WRAP_STDOUT "stdout"
#define WRAP_STDERR "stderr"

static inline json_object *wrap_result(const char *outcome, const char *reason) {
    json_object *result = json_with("outcome", json_object_new_string(outcome));
    g_autofree char *valid = reason ? g_utf8_make_valid(reason, -1) : NULL;
    json_put_raw_text(result, "reason", valid);
    return result;
}

/* watchdog.c */

typedef struct {
    double time_limit, memory_limit, stall_limit; /* 0: none */
    int out, errors;                              /* the job's */

    int signals;
    GHashTable *strangers; /* ids of other processes */
    double started, next_look;
    double cpu, memory;        /* so far, and at the peak */
    double progress, moved_at; /* grows with CPU time and output */
    int status;                /* of the last command, or -1 */
} grid_watchdog;

/* Set the first five members before. From now on, no descendant of this process can leave its tree. */
void barn_grid_watchdog_start(grid_watchdog *dog);
/* Returns NULL if the command succeeded, and else a result. */
json_object *barn_grid_watchdog_run(grid_watchdog *dog, const char *const *words, char **environment);
/* Kills all that is left of the job, and adds what it used to the result. */
void barn_grid_watchdog_finish(grid_watchdog *dog, json_object *result);
bool barn_grid_tell_pilot(json_object *report);

/* data.c */

/* Finds each input of the order, copies what cannot be streamed into `directory`, and returns a line for each:
 * the logical name, a tab, and the physical name. */
char *barn_grid_resolve_inputs(const json_object *order, const char *directory, barn_error *err);
/* Writes the output data to the store, and returns a result that lists where. This phase reaches further than a guest's
 * commands do, so with its `guest_directory`, no link is followed out of that, or within the store. */
json_object *barn_grid_store_outputs(const json_object *order, bool replace, const char *guest_directory);

#endif
