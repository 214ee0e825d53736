/* A correctionlib file, whose correction "c" is then evaluated; and the same text as a luminosity mask. */
#include "functions/correction.h"
#include <math.h>
#include <stdlib.h>

enum { ROWS = 6 };

static bool call_half(const barn_half *half, const barn_argument *all, const int64_t *cells, void *out) {
    barn_argument own[CORRECTION_MAX_INPUTS + 1];
    for (size_t k = 0; k < half->count; k++) own[k] = all[half->arguments[k]];
    own[half->count] = (barn_argument){BARN_I64, false, cells};
    const barn_function *function = &half->function;
    return function->call(function->self, 1, own, (size_t)function->arity, out, &(size_t){0}, &(barn_error){0});
}

/* For the first row, the halves give what the whole does, whichever arguments they know. */
static void compare_halves(const barn_function *function, barn_argument *arguments, unsigned known) {
    double whole, joined;
    bool ok =
        function->call(function->self, 1, arguments, (size_t)function->arity, &whole, &(size_t){0}, &(barn_error){0});
    for (int i = 0; i < function->arity; i++) arguments[i].constant = known >> i % 4 & 1;
    const barn_split_function *split = barn_split_at_search(function, arguments);
    int64_t cell = 0;
    if (!split) return;
    if (split->search.count) call_half(&split->search, arguments, NULL, &cell);
    if (call_half(&split->value, arguments, &cell, &joined) != ok || (!ok && split->value.never_fails)) abort();
    if (ok && whole != joined && !(isnan(whole) && isnan(joined))) abort();
}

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
    for (unsigned known = 0; known < 16; known += 5) compare_halves(function, arguments, known);
    function->free(function->self);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    barn_function function;
    barn_error err;
    if (barn_correction_parse((const char *)data, size, "c", &function, &err)) evaluate(&function);
    if (barn_lumi_mask_parse((const char *)data, size, &function, &err)) evaluate(&function);
    return 0;
}
