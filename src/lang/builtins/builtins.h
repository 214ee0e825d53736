/* builtins.h - the functions that every analysis has, in one table for each subject. A table ends with a NULL name. */
#ifndef BARN_LANG_BUILTINS_BUILTINS_H
#define BARN_LANG_BUILTINS_BUILTINS_H

#include "lang/compiler.h"

struct builtin {
    const char *name;
    value *(*run)(compiler *c, const arguments *a, int variant);
    int variant;
};

extern const builtin output_builtins[], histogram_builtins[], row_builtins[], reduction_builtins[],
    iteration_builtins[], tuple_builtins[], maths_builtins[], record_builtins[], outside_builtins[], choice_builtins[],
    table_builtins[];

/* builtins.c. Both give NULL for a name that is not built in. */
value *builtin_function(compiler *c, const char *name);
value *builtin_constant(compiler *c, const char *name);
void builtin_offer_names(barn_nearest *nearest);
/* Calls a built-in function on `a`, and on `b` unless that is NULL. */
value *call_written(compiler *c, const char *name, value *a, value *b);

/* outside_calls.c */
value *outside_function(compiler *c, const char *name, const barn_function *function, size_t results);
value *call_model(compiler *c, const call_target *target, const arguments *a);
/* Calls a function of floats where `valid` holds, and gives each of its results. */
node **call_for_floats(compiler *c, const call_target *target, node *const *given, size_t count, node *valid);
value *call_outside(compiler *c, const call_target *target, const arguments *a);

/* outputs.c */
typedef struct {
    output output;
    pile effects;   /* those that fill it */
    bool inherited; /* by a variation, from the nominal result */
} declared_output;

/* The pass's output of this kind and name. `is_new` says that the caller must describe it. */
output *output_declare(compiler *c, output_kind kind, const char *name, bool *is_new);
/* The output that an effect fills, or NULL. */
declared_output *output_of(const node *effect);
/* Whether two effects add the same values. */
bool same_effect(const node *a, const node *b);
/* Hands the pass's outputs to the plan. A variation keeps only those that differ from the nominal ones. */
void outputs_finish(compiler *c, size_t first_effect);
/* A weight as a fill takes it: NaN for None. */
node *weight_factor(compiler *c, value *v);
void scale_weight(compiler *c, value *factor);
void add_cut(compiler *c, const char *name, node *condition);
void start_weight(compiler *c);

/* histograms.c */
/* `condition` and `weighting` may be NULL. */
void add_draw(compiler *c, syntax *expression, syntax *condition, syntax *weighting);

/* where.c */
value *eval_where(compiler *c, syntax *condition);
/* Whether a condition has a truth for each item of a list, and not one for the event. */
bool selects_values(value *where);
void add_where(compiler *c, const site_file *text);

/* rows.c */
void keep_value(compiler *c, const char *name, value *v);
/* Notes which events the pass makes rows of, for selection_combine. */
void rows_note(compiler *c, pile *found);
void rows_finish(compiler *c);

#endif
