/* tuples.h - how COMBINATION and PERMUTATION pack the k indices of a tuple into one lane: the first in the low bits. */
#ifndef BARN_ENGINE_GRAPH_TUPLES_H
#define BARN_ENGINE_GRAPH_TUPLES_H

enum { MAX_TUPLE_SIZE = 10 };

static inline int tuple_index_bits(int k) { return k < 2 ? 31 : 63 / k; }

#endif
