/* unique.h - the inputs among which each key is one event. */
#ifndef BARN_DATASET_UNIQUE_H
#define BARN_DATASET_UNIQUE_H

#include "dataset/dataset.h"
#include "source/unique.h"

/* All subsets of a dataset share it, so an input has the same duplicates in each. */
struct barn_unique {
    char *key;
    char *how;              /* the key, and a digest of the inputs' names in their order */
    uint64_t *after;        /* for each input, as barn_dataset_unique_after gives it */
    barn_dataset *inputs;   /* with their duplicates still in */
    barn_repeats_box *box;  /* empty until a run has found them */
    pthread_mutex_t search; /* held while one does */
};

void barn_unique_unref(barn_unique *unique);

/* Makes them of the inputs from `first` to `end` - 1. */
void barn_dataset_make_unique(barn_dataset *dataset, size_t first, size_t end, const char *key);
/* A digest of the inputs before this one, whose events it loses: of their names without folders, in any order, so that
 * it holds for copies too. 0 if there are none. */
uint64_t barn_dataset_unique_after(const barn_dataset *dataset, size_t input);
/* Lets the duplicates back in. */
void barn_dataset_drop_unique(barn_dataset *dataset);

#endif
