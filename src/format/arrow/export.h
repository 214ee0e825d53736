/* export.h - barn's columns as Arrow's record batches. */
#ifndef BARN_FORMAT_ARROW_EXPORT_H
#define BARN_FORMAT_ARROW_EXPORT_H

#include <barn/arrow.h>

void barn_arrow_export_schema(barn_schema schema, struct ArrowSchema *out);
/* An empty record batch, which the caller releases. */
void barn_arrow_batch_start(struct ArrowArray *batch, barn_schema schema);
/* Copies some rows to its end. After a failure it can only be released. */
bool barn_arrow_batch_append(struct ArrowArray *batch, const barn_batch *from, size_t first, size_t rows,
                             barn_error *err);

#endif
