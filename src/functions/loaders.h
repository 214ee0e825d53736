/* loaders.h - each kind of function that barn_outside_load knows. Their messages leave out the path. */
#ifndef BARN_FUNCTIONS_LOADERS_H
#define BARN_FUNCTIONS_LOADERS_H

#include "functions/load.h"
#include "functions/split.h"
#include <barn/histogram.h>

bool barn_correction_load(barn_outside_cache *cache, const char *path, const char *name, barn_function *out,
                          barn_error *err);
bool barn_lookup_load(const char *path, const char *name, barn_function *out, barn_error *err);
/* Takes the histogram, even on failure. */
bool barn_lookup_take_labelled(barn_histogram *histogram, barn_function *out, barn_error *err);
bool barn_lumi_mask_load(const char *path, barn_function *out, barn_error *err);
bool barn_extern_load(const char *path, const char *name, barn_function *out, barn_error *err);

/* The same from JSON text. */
bool barn_correction_parse(const char *text, size_t size, const char *name, barn_function *out, barn_error *err);
bool barn_lumi_mask_parse(const char *text, size_t size, barn_function *out, barn_error *err);

/* NULL for a function that is no table. */
const barn_split_function *barn_lookup_split(const barn_function *function);

#endif
