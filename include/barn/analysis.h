/* analysis.h - an analysis: its text, the files that it names, and the functions handed in to it.
 * Set it up from one thread; once it runs, it may be shared among many. */
#ifndef BARN_ANALYSIS_H
#define BARN_ANALYSIS_H

#include <barn/source.h>

BARN_BEGIN_DECLS

typedef struct barn_analysis barn_analysis;

/* `name` stands for the text in messages. Files that it names are sought in `directory` (NULL: the current one). */
BARN_API barn_analysis *barn_analysis_new(const char *text, const char *name, const char *directory, barn_error *err);
BARN_API barn_analysis *barn_analysis_load(const char *path, barn_error *err);
/* An analysis that keeps 'EXPR, ...' under the names as typed. */
BARN_API barn_analysis *barn_analysis_select(const char *expressions, barn_error *err);

enum { BARN_MAX_AXES = 8 };

typedef struct {
    size_t axes;
    uint32_t bins[BARN_MAX_AXES];
    double low[BARN_MAX_AXES], high[BARN_MAX_AXES];
    const double *edges[BARN_MAX_AXES]; /* bins + 1 ascending edges, in place of `low` and `high`; or NULL */
} barn_binning;

BARN_API void barn_analysis_free(barn_analysis *analysis);

/* Adds a cut, named by its own text, that comes before the rest of the analysis. */
BARN_API bool barn_analysis_where(barn_analysis *analysis, const char *condition, barn_error *err);
/* The seed of gauss() and uniform(); 0 by default. */
BARN_API void barn_analysis_set_seed(barn_analysis *analysis, uint64_t seed);

typedef struct {
    const char *data; /* not terminated */
    size_t size;
} barn_text;

/* One value a row: uint8_t for BARN_BOOL, int64_t, double, or barn_text for BARN_STRING. */
typedef struct {
    barn_type type;
    bool constant; /* all rows hold the same value */
    const void *values;
} barn_argument;

/* A function from outside the language. It must depend on its arguments alone, and is called from many threads. */
typedef struct {
    void *self;
    int arity;                   /* -1: any number of arguments, each in the type that it has */
    const barn_type *parameters; /* BARN_BOOL, BARN_I64, BARN_F64 or BARN_STRING */
    barn_type returns;           /* BARN_BOOL, BARN_I64 or BARN_F64 */
    /* Computes `rows` values. On failure it sets *failed_row if it knows which row is at fault. */
    bool (*call)(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out, size_t *failed_row,
                 barn_error *err);
    void (*free)(void *self); /* or NULL */
} barn_function;

/* Makes `name` callable in the text. The analysis takes over function->self. */
BARN_API void barn_analysis_take_function(barn_analysis *analysis, const char *name, const barn_function *function);

/* A constant that the text reads as sample.KEY. */
typedef struct {
    const char *key;
    barn_type type; /* BARN_BOOL and BARN_I64 use `integer`, BARN_F64 `number`, BARN_STRING `text` */
    int64_t integer;
    double number;
    const char *text;
} barn_constant;

/* Describes the plan that the analysis compiles to for a source. The caller frees the text with barn_free. */
BARN_API char *barn_analysis_explain(barn_analysis *analysis, barn_source *source, const barn_constant *sample,
                                     size_t sample_count, barn_error *err);

BARN_END_DECLS
#endif
