/* pack.h - exact sums as bytes, quickly and compactly. The bytes do not depend on the order of fills.
 *
 *   number   7 bits a byte, lowest first; the top bit says that more follow
 *   text     number, and so many bytes with a last one of 0
 *   sum      number 0 for zero, 1 to 3 for the `infinities` of exact.h; or else
 *            number 2 + 2 * size + is_negative, the position of the lowest bit in 2 bytes, and the magnitude's bytes
 *   cells    the positions of the two windows that suit them in 2 bytes each, and then until all cells are there:
 *            number 4 * n for n empty cells, 4 * n + 1 for a cell of n unweighted entries, 2 before a cell's two sums
 *
 * All is little-endian. */
#ifndef BARN_RESULT_SUMS_PACK_H
#define BARN_RESULT_SUMS_PACK_H

#include "result/sums/cells.h"

/* These append to `out`. */
bool barn_pack_number(barn_buffer *out, uint64_t number, barn_error *err);
bool barn_pack_text(barn_buffer *out, const char *text, barn_error *err);
bool barn_exact_pack(const barn_exact *sum, barn_buffer *out, barn_error *err);
bool barn_cells_pack(const barn_cells *cells, barn_buffer *out, barn_error *err);

/* Bytes that may be anything. Once they have proved malformed, numbers are 0 and texts are empty. */
typedef struct {
    const uint8_t *next, *end;
    bool malformed;
} barn_packed;

uint64_t barn_unpack_number(barn_packed *in);
/* It lies in the bytes. */
const char *barn_unpack_text(barn_packed *in);
/* These add to what is there. */
void barn_exact_unpack(barn_packed *in, barn_exact *into);
bool barn_cells_unpack(barn_packed *in, barn_cells *cells, barn_error *err);
/* Fails if the bytes have proved malformed. */
bool barn_packed_check(const barn_packed *in, barn_error *err);

#endif
