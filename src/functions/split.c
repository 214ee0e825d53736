/* split.c - see split.h. */
#include "functions/split.h"
#include "functions/correction.h"

uint64_t barn_split_choosers(const barn_function *function) {
    return function->call == correction_call ? ((const correction *)function->self)->choosers : 0;
}

const barn_split_function *barn_split_at_search(const barn_function *function, const barn_argument *known) {
    if (function->call == correction_call) return correction_split(function->self, known);
    return barn_lookup_split(function);
}
