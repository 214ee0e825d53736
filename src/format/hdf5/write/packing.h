/* packing.h - floating-point columns that are stored with less precision; writer.h gives the rules' syntax. */
#ifndef BARN_FORMAT_HDF5_WRITE_PACKING_H
#define BARN_FORMAT_HDF5_WRITE_PACKING_H

#include "base/buffer.h"

typedef enum { H5_AS_IT_IS, H5_FEWER_BITS, H5_SCALED } h5_packing_kind;

typedef struct {
    h5_packing_kind kind;
    barn_type stored;
    unsigned bits;
    double scale, offset;
} h5_packing;

/* Whether the pattern (with * and ?) matches the name or one of its prefixes. '.', '_' and ':' are alike. */
bool h5_name_matches(const char *pattern, const char *name);

/* `rules` ends with NULL, or is NULL. Fails for a rule that is malformed or, given a schema, packs none of it. */
bool h5_packing_check(const char *const *rules, const barn_schema *schema, barn_error *err);
h5_packing h5_packing_choose(const char *const *rules, const char *name, barn_type type);
/* Returns the values to store: `values` itself, or the content of `out`. */
const void *h5_pack(const h5_packing *packing, barn_type type, const void *values, size_t count, barn_buffer *out,
                    barn_error *err);

#endif
