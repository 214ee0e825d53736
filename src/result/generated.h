/* generated.h - what a sample is normalised by: the files that it descends from, each entered once. */
#ifndef BARN_RESULT_GENERATED_H
#define BARN_RESULT_GENERATED_H

#include "base/json.h"
#include "result/sums/exact.h"

typedef struct {
    const char *key, *url;
    const char *via; /* the file of kept rows that brought it; or NULL */
    uint64_t events; /* generated; 0 if that is not known */
    barn_exact sum;  /* its part of the total; 0 if its events add their weights as they are read */
    /* JSON with its sum of weights under each variation that keeps the total, and under "" the nominal one; or NULL. */
    const char *varied;
} barn_generated_file;

/* Adds a file unless it is there. Fails if it is there with another sum, or came in another way. */
bool barn_result_enter_generated(barn_result *sample, const barn_generated_file *file, barn_error *err);
/* Adds to the sum of the events that were read. Even 0 keeps a result from counting its events in its place. */
void barn_result_add_generated(barn_result *sample, const barn_exact *sum);

typedef struct {
    double factor; /* on the scale */
    double total;  /* to divide by, in place of what was generated; or NaN */
} barn_scaling;

/* Fails if the sample is scaled in another way already. */
bool barn_result_set_scaling(barn_result *sample, barn_scaling scaling, barn_error *err);

/* The further factor by which a variation's own outputs keep the sample's total; 1 unless it is such a one. */
double barn_result_kept_factor(const barn_result *sample, const char *variation);

/* For the files of this directory. */
bool barn_generated_merge(barn_result *into, const barn_result *from, barn_error *err);
void barn_generated_write(const barn_result *sample, json_object *shown, json_object *state);
bool barn_generated_read(barn_result *sample, json_object *shown, json_object *state, barn_error *err);
void barn_generated_file_free(void *file);

#endif
