/* ledger.h - the generated files that an input descends from, with their counts and sums. A sample's total is the
 * union of its inputs' ledgers. Collections and files of kept rows store one; any other input is its own ancestor.
 *
 * docs/store-format.md specifies the stored form. */
#ifndef BARN_SOURCE_LEDGER_H
#define BARN_SOURCE_LEDGER_H

#include "base/arena.h"
#include "base/json.h"
#include <barn/source.h>

/* The attribute of an HDF5 file of kept rows. */
#define BARN_LEDGER_ATTRIBUTE "barn_ledger"
/* Between the names in the URL of a lumped ancestor. */
#define BARN_LUMP_SEPARATOR ", "

typedef struct {
    const char *url, *table; /* a path is resolved */
    const char *identity;    /* as barn_identity_key gives it; never NULL */
    /* The key of the file of kept rows through which its events came, and in which `entry` then counts; or NULL. */
    const char *via;
    bool whole;    /* the input has all of its events, and so needs no sums */
    bool counted;  /* `held` is known */
    bool lumped;   /* it stands for all the parents of a skim that has totals and no ledger */
    bool doubted;  /* `held` may not be all that was generated: it is text, had no ledger, or lost duplicates */
    bool scaled;   /* the rows that came from it have its normalisation in them, by event_weight() */
    bool mixed;    /* those rows lie among the rows of other samples */
    double weight; /* of its table */
    /* The events in the file, and their sums with `weight` applied. A sum is several doubles that add up exactly. */
    barn_origin held;
    double stated_events, stated_sum; /* what its table Runs says was generated; or NaN */
} barn_ancestor;

/* Of a file with a row for each event of one input. Zeroed, it is of any other file. */
typedef struct {
    bool is_aligned;
    const char *url, *parent; /* the input, and its identity as barn_identity_key gives it; or NULL */
    bool of_groups;           /* its events were groups of its rows */
    uint64_t after;           /* as barn_dataset_unique_after gave it */
} barn_alignment;

typedef struct {
    barn_origin origin; /* first, since a source's `origin` is always that of a ledger */
    barn_ancestor *ancestors;
    size_t count;
    bool of_kept_rows;
    barn_alignment aligned;
    const char *cuts; /* the JSON array that lang/control/skim_cuts.h reads; or NULL */
    /* For each partition, the ancestor of its events; with a `via`, any of those that share it. NULL: the first. */
    const uint32_t *of_partition;
    size_t partitions;
} barn_ledger;

static inline const barn_ledger *barn_ledger_of(const barn_source_info *info) {
    return (const barn_ledger *)info->origin;
}

static inline const char *barn_skim_cuts_of(const barn_source_info *info) {
    return info->origin ? barn_ledger_of(info)->cuts : NULL;
}

/* `ledger` may be NULL. */
static inline size_t barn_ledger_ancestor_at(const barn_ledger *ledger, uint64_t partition) {
    return ledger && ledger->of_partition && partition < ledger->partitions ? ledger->of_partition[partition] : 0;
}

/* `ledger` may be NULL. */
static inline bool barn_ledger_is_scaled(const barn_ledger *ledger) {
    for (size_t i = 0; ledger && i < ledger->count; i++)
        if (ledger->ancestors[i].scaled) return true;
    return false;
}

/* Tells files apart as a sample does: a copy is another file, and so is a later one under the same name. */
const char *barn_ancestor_key(const barn_ancestor *ancestor, barn_arena *arena);
/* By its spelling alone. Plain files have names under /store/ too. */
bool barn_names_collection(const char *url);
/* Whether an entry names one event, as it does not where the ancestor stands for several files. */
bool barn_ancestor_is_one_file(const barn_ancestor *ancestor);
/* Whether its table Runs tells of more events than it has. */
bool barn_ancestor_is_reduced(const barn_ancestor *ancestor);
/* False if the ancestors' tables have different weights. */
bool barn_ledger_weight(const barn_ledger *ledger, double *weight);
/* Makes it the ledger of a source, whose events have their ancestors' weight. */
void barn_ledger_attach(const barn_ledger *ledger, barn_source_info *info);
/* The same for the attribute of a file of kept rows, or NULL. One that tells nothing leaves the totals unknown. */
void barn_ledger_attach_kept(const char *text, barn_arena *arena, barn_source_info *info);

barn_ledger *barn_ledger_copy(const barn_ledger *ledger, barn_arena *arena);

json_object *barn_origin_to_json(const barn_origin *origin);
json_object *barn_ledger_to_json(const barn_ledger *ledger);
/* False or NULL if it is malformed. */
bool barn_origin_parse(json_object *json, barn_arena *arena, barn_origin *origin);
barn_ledger *barn_ledger_parse(json_object *json, barn_arena *arena);

#endif
