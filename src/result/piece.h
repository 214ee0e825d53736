/* piece.h - one output of a result, with its variations, as bytes that only the same build of barn reads. */
#ifndef BARN_RESULT_PIECE_H
#define BARN_RESULT_PIECE_H

#include "base/buffer.h"
#include <barn/result.h>

typedef enum { BARN_PIECE_CUT, BARN_PIECE_HISTOGRAM, BARN_PIECE_SUMMARY } barn_piece_kind;

/* Appends an output that the result has. */
bool barn_result_pack_piece(barn_result *result, barn_piece_kind kind, const char *name, barn_buffer *out,
                            barn_error *err);
/* Puts it into a result, in place of any output of that name. */
bool barn_result_unpack_piece(barn_result *result, barn_piece_kind kind, const char *name, const barn_buffer *piece,
                              barn_error *err);

/* The same for the number of events and the sum of their generator weights, which are added to the result's. */
bool barn_result_pack_totals(const barn_result *result, barn_buffer *out, barn_error *err);
void barn_result_unpack_totals(barn_result *result, const void *bytes);

#endif
