/* rntuple.h - an RNTuple as a source. The ROOT file around it finds the anchor. */
#ifndef BARN_FORMAT_RNTUPLE_RNTUPLE_H
#define BARN_FORMAT_RNTUPLE_RNTUPLE_H

#include "format/format.h"

/* `anchor` is the whole uncompressed object of a key of the class ROOT::RNTuple, from its byte count on; `path` is that
 * key's. The source takes its own reference to the stream, and copies what it needs of the rest. */
barn_source *barn_rntuple_open(barn_stream *stream, const char *path, const uint8_t *anchor, size_t anchor_size,
                               barn_error *err);

#endif
