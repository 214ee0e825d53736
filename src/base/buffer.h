/* buffer.h - growable memory for whatever the input sizes: aligned, checked, and able to fail.
 * A zeroed buffer is empty. BARN_BUFFER_SLACK bytes past the capacity may be read and written, for SIMD tails. */
#ifndef BARN_BASE_BUFFER_H
#define BARN_BASE_BUFFER_H

#include "base/base.h"
#include <stdio.h>

enum { BARN_BUFFER_ALIGNMENT = 64, BARN_BUFFER_SLACK = 64 };

typedef struct {
    void *data;
    size_t size, capacity; /* in bytes */
} barn_buffer;

/* Makes the size `count` elements and keeps the content. New bytes are not cleared. `data` is then never NULL. */
BARN_INTERNAL bool barn_buffer_resize(barn_buffer *buffer, size_t count, size_t element_size, barn_error *err);
/* Adds `count` elements that are not cleared, and returns the first; NULL on failure. */
BARN_INTERNAL void *barn_buffer_extend(barn_buffer *buffer, size_t count, size_t element_size, barn_error *err);
BARN_INTERNAL bool barn_buffer_append(barn_buffer *buffer, const void *bytes, size_t size, barn_error *err);
/* Frees the memory and leaves the buffer empty. */
BARN_INTERNAL void barn_buffer_clear(barn_buffer *buffer);

/* A stream that appends to the buffer. Closing it gives `ok`, unless memory ran out on the way. */
FILE *barn_buffer_open(barn_buffer *buffer, barn_error *err);
bool barn_buffer_close(FILE *file, bool ok, barn_error *err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_buffer, barn_buffer_clear)

#endif
