/* A correctionlib file, whose correction "c" is then evaluated; and the same text as a luminosity mask. */
#include "functions/correction.h"
#include <math.h>

enum { ROWS = 6 };

static void evaluate(const barn_function *function) {
    static const double reals[ROWS] = {0.5, -3, 42, 1e300, -INFINITY, NAN};
    static const int64_t integers[ROWS] = {1, 0, 5, -1, INT64_MAX, INT64_MIN};
    static const barn_text texts[ROWS] = {{"up", 2}, {"down", 4}, {"up", 2}, {NULL, 0}, {"x", 1}, {"up", 2}};
    barn_argument arguments[CORRECTION_MAX_INPUTS];
    for (int i = 0; i < function->arity; i++) {
        barn_type type = function->parameters[i];
        const void *numbers = type == BARN_F64 ? (const void *)reals : integers;
        arguments[i] = (barn_argument){type, false, type == BARN_STRING ? texts : numbers};
    }
    double out[ROWS];
    size_t failed_row;
    barn_error err;
    for (size_t rows = 1; rows <= ROWS; rows++)
        function->call(function->self, rows, arguments, (size_t)function->arity, out, &failed_row, &err);
    function->free(function->self);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    barn_function function;
    barn_error err;
    if (barn_correction_parse((const char *)data, size, "c", &function, &err)) evaluate(&function);
    if (barn_lumi_mask_parse((const char *)data, size, &function, &err)) evaluate(&function);
    return 0;
}
