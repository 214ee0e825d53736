/* write.h - rows as CSV text, without a file. */
#ifndef BARN_FORMAT_CSV_WRITE_H
#define BARN_FORMAT_CSV_WRITE_H

#include "base/base.h"

/* One line for each row of the batch. The caller frees it. */
GString *barn_csv_rows(const barn_batch *batch);

#endif
