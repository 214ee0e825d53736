/* values.h - from the bytes of rows and attributes to numbers and text. */
#ifndef BARN_FORMAT_HDF5_VALUES_H
#define BARN_FORMAT_HDF5_VALUES_H

#include "format/hdf5/container.h"

/* Where a column's values are in a dataset's rows: every `stride` bytes from `offset` on, a run of `run` values. */
typedef struct {
    h5_dataset *dataset;
    const h5_type *type;
    size_t offset, stride, run;
} h5_values;

/* All of a dataset. */
h5_values h5_values_of(h5_dataset *dataset);
size_t h5_values_in_row(const h5_values *values);
/* Whether the rows are an array of the machine's numbers already. */
bool h5_values_are_native(const h5_values *values);
bool h5_is_integer(const h5_type *type);

/* These two return `rows` itself if they can, and else fill `out`. The second widens integers. */
const void *h5_decode_numbers(const h5_values *values, const uint8_t *rows, size_t row_count, barn_buffer *out,
                              barn_error *err);
const int64_t *h5_decode_integers(const h5_values *values, const uint8_t *rows, size_t row_count, barn_buffer *out,
                                  barn_error *err);
/* Strings or sequences, as uint32 offsets and the items that they index. */
bool h5_decode_spans(const h5_container *file, h5_heap *heap, const h5_values *values, const uint8_t *rows,
                     size_t row_count, barn_buffer *offsets, barn_buffer *items, barn_error *err);

/* These use the container's arena and heap: hold its lock once it is shared. They give NULL or `absent` for an
 * attribute that is NULL or of another kind. */
const char *h5_attribute_text(h5_container *file, const h5_attribute *attribute, size_t index);
double h5_attribute_number(const h5_attribute *attribute, size_t index, double absent);
/* The first few values, for people. */
const char *h5_attribute_summary(h5_container *file, const h5_attribute *attribute);

static inline const char *h5_text_of(h5_container *file, const h5_object *object, const char *name) {
    return h5_attribute_text(file, h5_find_attribute(object, name), 0);
}

#endif
