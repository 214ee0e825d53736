/* lzma2.h - decodes LZMA2, the content of an xz block, from memory into memory. */
#ifndef BARN_IO_LZMA2_H
#define BARN_IO_LZMA2_H

#include "base/base.h"

enum { BARN_LZMA2_SLACK = 24 }; /* a symbol takes at most 20 bytes, and the input's end is checked between symbols */

/* Decodes the first `wanted` of the `size` bytes that the chunks hold, and writes nothing beyond them.
 * BARN_LZMA2_SLACK bytes past the input may be read. False if the chunks are damaged. */
bool barn_lzma2_decode(const uint8_t *in, size_t in_size, uint8_t *out, size_t size, size_t wanted);

#endif
