/* processes.h - the inside of barn_processes. */
#ifndef BARN_RESULT_DESCRIBED_PROCESSES_H
#define BARN_RESULT_DESCRIBED_PROCESSES_H

#include "result/described/description.h"
#include "result/state.h"

/* A sample that has a role. */
typedef struct {
    const char *name;
    const barn_result *result;
    const barn_process *process;
    json_object *uncertainties; /* its own; or NULL */
    GPtrArray *stand_ins;       /* barn_stand_in */
} barn_part;

/* A sample that takes a part's place under a variation. It may take that of several parts together. */
typedef struct {
    const barn_result *result;
    bool is_first; /* of those parts */
} barn_stand_in;

/* Two variations that go opposite ways, of which one may be NULL. */
typedef struct {
    char *stem;
    const char *up, *down;
} barn_pair;

typedef struct {
    char *name;
    barn_combination combination;
    json_object *entry;    /* or NULL where nothing describes it */
    GPtrArray *variations; /* their names */
    GArray *pairs;         /* barn_pair: the same variations */
    bool *has_part;        /* for each part */
    const char *kin;       /* a further member of its numbered family, where nothing describes that; or NULL */
} barn_uncertainty;

struct barn_processes {
    GPtrArray *list;          /* barn_process */
    GArray *parts;            /* barn_part */
    barn_named variations;    /* the names of all, with no items */
    GPtrArray *uncertainties; /* barn_uncertainty */
};

static inline const barn_part *barn_processes_part(const barn_processes *processes, size_t index) {
    return &g_array_index(processes->parts, barn_part, index);
}

/* Makes the uncertainties, from the parts and the variations. */
bool barn_processes_find_uncertainties(barn_processes *processes, barn_error *err);

#endif
