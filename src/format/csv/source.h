/* source.h - a CSV table, as its readers see it. */
#ifndef BARN_FORMAT_CSV_SOURCE_H
#define BARN_FORMAT_CSV_SOURCE_H

#include "format/csv/layout.h"
#include "format/format.h"
#include <pthread.h>

/* How far the rows have been read, where a partition begins. */
typedef struct {
    uint64_t partition;
    uint64_t offset; /* of its first record */
    uint64_t row, line;
    char before; /* the byte before `offset` */
} csv_progress;

typedef struct {
    barn_source base;
    csv_input input;
    csv_layout layout;
    const char *notes[5];

    atomic_uint_least32_t *row_counts; /* if the input seeks: each partition's rows plus 1, or 0 until it is read */
    pthread_mutex_t lock;              /* if it is sequential: guards it, and the following */
    csv_progress progress;
    barn_error failure; /* after which nothing more can be read */
} csv_source;

barn_reader *barn_csv_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err);

#endif
