/* unwrap.h - the content of a file that is compressed as a whole, in order. */
#ifndef BARN_IO_UNWRAP_H
#define BARN_IO_UNWRAP_H

#include "io/stream.h"

typedef struct barn_unwrapper barn_unwrapper;

/* NULL if the stream is not gzip, zstd or xz. Otherwise it takes over the stream. */
barn_unwrapper *barn_unwrapper_new(barn_stream *packed);
/* `*got` is below `size` only at the end. */
bool barn_unwrapper_read(barn_unwrapper *unwrapper, void *out, size_t size, size_t *got, barn_read_cost *cost,
                         barn_error *err);
void barn_unwrapper_free(barn_unwrapper *unwrapper);

#endif
