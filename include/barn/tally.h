/* tally.h - the count, sum and extremes of columns. The answer does not depend on threads, ranks or file order. */
#ifndef BARN_TALLY_H
#define BARN_TALLY_H

#include <barn/run.h>

BARN_BEGIN_DECLS

typedef struct {
    barn_type type; /* BARN_I64, BARN_U64 or BARN_F64 */
    union {
        int64_t i64;
        uint64_t u64;
        double f64;
    };
} barn_scalar;

typedef struct {
    const char *name;     /* as asked for */
    barn_type type;       /* wide enough for every input */
    uint64_t count;       /* values that are not missing */
    uint64_t nan, finite; /* of these; both 0 for strings */
    uint64_t text_bytes;  /* of strings */
    barn_scalar sum;      /* of the finite values: exact where it is an integer, or else correctly rounded */
    barn_scalar min, max; /* of the finite values, if there are any */
} barn_column_tally;

typedef struct {
    uint64_t events;
    size_t count;
    const barn_column_tally *columns;
} barn_tally;

/* With no `names`, it takes the columns of the first input that are readable and not aliases. */
BARN_API barn_tally *barn_tally_new(barn_dataset *dataset, const char *const *names, size_t count,
                                    const barn_run_options *options, barn_error *err);
BARN_API void barn_tally_free(barn_tally *tally);

BARN_END_DECLS
#endif
