/* xz.h - unpacks xz as ROOT and uproot write it: one block of LZMA2 with a CRC.
 * barn's own decoder is as fast as liblzma 5.8, and half as fast again as the older ones that most systems have. */
#ifndef BARN_IO_XZ_H
#define BARN_IO_XZ_H

#include "base/base.h"

/* Decodes the first `wanted` of the stream's `size` bytes. The rest of `out` must already hold what the stream holds
 * there, for the checksum is checked over all of it. False if it does not, or the stream is damaged or of another form.
 */
bool barn_xz_unpack(const uint8_t *in, size_t in_size, uint8_t *out, size_t size, size_t wanted);

#endif
