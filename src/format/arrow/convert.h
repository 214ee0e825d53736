/* convert.h - turns some rows of an Arrow array into a column. Plain numbers and text are not copied. */
#ifndef BARN_FORMAT_ARROW_CONVERT_H
#define BARN_FORMAT_ARROW_CONVERT_H

#include "base/buffer.h"
#include "format/arrow/layout.h"

/* One array on the way from a record batch down to a column's values. */
typedef struct {
    arrow_layout layout;
    bool indexes;  /* its integers point into its dictionary, which is the next step */
    int64_t child; /* the next step, in a struct or a list */
} arrow_step;

/* The memory behind one converted column. A zeroed one is empty. */
typedef struct {
    barn_buffer offsets[BARN_MAX_DEPTH], text_offsets, values, valid, indices[2];
} arrow_scratch;

void barn_arrow_scratch_clear(arrow_scratch *scratch);
/* `out` is valid as long as the array, or until the scratch is used again. */
bool barn_arrow_convert(const struct ArrowArray *array, const arrow_step *steps, size_t first, size_t rows,
                        arrow_scratch *scratch, barn_column *out, barn_error *err);

#endif
