/* csv.h - rows as CSV text that barn, pandas and spreadsheets read back.
 *
 * Numbers read back to the same double. A missing value is an empty cell, and a list is one cell: "[1, 2]". Text that
 * a spreadsheet would take for a formula gets a leading apostrophe. */
#ifndef BARN_CSV_H
#define BARN_CSV_H

#include <barn/column.h>

BARN_BEGIN_DECLS

/* The line of column names. Both functions return `*size` bytes, which the caller frees with barn_free. */
BARN_API char *barn_csv_header(const barn_schema *schema, size_t *size);
/* One line for each row of the batch. */
BARN_API char *barn_csv_rows(const barn_batch *batch, size_t *size);

BARN_END_DECLS
#endif
