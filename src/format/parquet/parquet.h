/* parquet.h - what the guard asks of a Parquet file. */
#ifndef BARN_FORMAT_PARQUET_PARQUET_H
#define BARN_FORMAT_PARQUET_PARQUET_H

#include "io/stream.h"
#include <internal/sink.h>

/* Whether barn wrote it. False if it cannot be read. */
bool barn_parquet_is_own(barn_stream *stream);

extern const barn_sink_format barn_sink_parquet;

#endif
