/* plan.h - what the collections of one transaction will hold: their columns, components and clusters, and what must be
 * read. */
#ifndef BARN_STORE_PLAN_H
#define BARN_STORE_PLAN_H

#include "dataset/dataset.h"
#include "format/hdf5/write/writer.h"
#include "store/collection.h"
#include <barn/store.h>

/* The component of the masks, which a collection always owns. */
#define STORE_MASK_COMPONENT "@passes"

typedef enum { STORE_IMPORT, STORE_SKIM, STORE_MERGE } store_kind;

/* Owned components that share their files. */
typedef struct {
    const char *name;
    GArray *fields; /* barn_field */
    GArray
        *sources; /* size_t: for each field its place among the columns that are read, and then those that are kept */
} store_cluster;

typedef struct {
    store_kind kind;
    barn_dataset *dataset;
    barn_store_options options;
    h5_compression compression;
    barn_rules *rules;
    store_collection *parent; /* the first input, if that is a collection */

    /* Of the inputs. Workers read these. */
    store_header *input;
    GArray *reads; /* size_t: the fields to read, which are those to copy and the run numbers */
    int run_slot;  /* among `reads`, or -1 */

    /* Known after store_plan_finish. */
    store_header *output;
    size_t origins[STORE_MAX_COMPONENTS];     /* for each borrowed component, its number in `input` */
    size_t clusters_of[STORE_MAX_COMPONENTS]; /* for each owned one */
    GArray *clusters;                         /* store_cluster */
    size_t kept_count, mask_count;            /* the last columns of `output`, in a skim */
} store_plan;

store_plan *store_plan_new(store_kind kind, barn_dataset *dataset, const barn_store_options *options,
                           const barn_run_options *run, barn_error *err);
/* Adds the columns that the analysis keeps, which hide those of the same names. The masks of all skim names are one set
 * of columns, after the others. */
bool store_plan_finish(store_plan *plan, barn_schema rows, barn_error *err);
void store_plan_free(store_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_plan, store_plan_free)

/* Whether an input is named like a collection. */
bool store_may_be_collection(const char *url);
/* The name of a component or a skim, or a part of a collection's name. */
bool store_is_word(const char *word, size_t size);

#endif
