/* compiler.h - the state of one compilation, which runs the text once with symbolic values, and so builds the graph.
 *
 * An error unwinds to compile.c, so all that the compiler allocates is in its arenas or belongs to the compiler. */
#ifndef BARN_LANG_COMPILER_H
#define BARN_LANG_COMPILER_H

#include "engine/graph/recurrence.h"
#include "lang/analysis.h"
#include "lang/values/value.h"
#include <setjmp.h>

typedef struct binding binding;
typedef struct open_region open_region;
typedef struct column_index column_index;

/* How a name came by its value. What it BORROWED, as a parameter or by an import, belongs to something else. */
typedef enum { OWN, BORROWED, LOOP_TARGET } assignment;

struct binding {
    frame *frame;
    const char *name;
    value *value;   /* NULL while the name is not assigned */
    assignment how; /* it was last assigned */
    bool is_spelling;
    int iterated;                 /* by so many loops that are under way */
    syntax *growing;              /* the loop in which `value` holds just the items that this round appends */
    pile spellings;               /* of Muon: the bindings such as Muon_pt, which stand for its fields */
    uint32_t bound_at, spoilt_at; /* the `clock` when the text assigned it, and when changes.c did */
    uint32_t mark;
    struct change *change; /* while `mark` is current */
};

struct frame {
    frame *parent;
    frame *caller; /* NULL for a module */
    uint32_t serial, mark;
    bool is_module;
    pile bindings;
    pile iterations; /* the loops and clauses under way, for changes.c */
    /* Where a function has got to: the rest of the round is skipped, the loop is over, it has returned. */
    binding *left, *broke, *returned, *result;
};

typedef struct change {
    binding *binding;
    value *value, *other;
} change;

struct compiler {
    barn_analysis *analysis;
    const barn_plan_options *options;
    const struct barn_keying *keying; /* see output_keys.h; or NULL */
    barn_error *err;
    jmp_buf escape;
    bool again;         /* the escape is no error: a loop has changed its mode */
    barn_arena lasting; /* syntax trees and the index of columns */
    GHashTable *trees;  /* by site_file */
    column_index *columns;
    pile loans; /* see control/skim_cuts.h */
    uint64_t steps;
    bool makes_choices, made_choices; /* vary() may leave its choice to the graph, and has: see variations.h */

    /* For one attempt at the plan. */
    barn_plan *plan;
    graph *g;
    GHashTable *memo;
    const char *variation; /* NULL in the nominal pass */
    /* Set in a last pass, which gives a skim's kept values for these events: its cuts then drop none. */
    const struct selection *selection;

    /* For one pass over the text. */
    barn_arena arena;
    GHashTable *bindings;
    value *none;
    frame *event; /* around all modules: the weight, and columns whose fields were assigned */
    frame *frame;
    binding *weight;
    recurrence recurrence; /* while it is solved, since a limit may unwind */
    scope *top;            /* where the last cut led */
    open_region *region;   /* the innermost, or NULL */
    pile trail;            /* change: old values, while something may be undone */
    pile edits;            /* the changes in place so far */
    pile active, modules, outputs, kept;
    uint32_t depth, undoable, serial, marks, loops, objects, clock;
};

static inline node *op1(compiler *c, opcode op, node *a) { return graph_unary(c->g, op, a); }
static inline node *op2(compiler *c, opcode op, node *a, node *b) { return graph_binary(c->g, op, a, b); }
static inline node *both(compiler *c, node *a, node *b) { return op2(c, OP_AND, a, b); }
static inline node *either(compiler *c, node *a, node *b) { return op2(c, OP_OR, a, b); }
static inline node *negation(compiler *c, node *a) { return op1(c, OP_NOT, a); }
static inline node *choose(compiler *c, node *condition, node *a, node *b) {
    return graph_select(c->g, condition, a, b);
}
static inline node *integer(compiler *c, int64_t number) { return graph_int(c->g, number); }
static inline node *real(compiler *c, double number) { return graph_float(c->g, number); }
static inline node *zero(compiler *c, lane_type type) { return graph_constant(c->g, type, (immediate){0}); }
static inline node *check(compiler *c, node *passed_on, node *failed, const char *message) {
    return graph_check(c->g, passed_on, failed, message, NULL, NULL);
}
static inline node *sink(compiler *c, opcode op, scope *target, node *a) {
    return graph_sink(c->g, op, target, (immediate){0}, a, NULL);
}
static inline node *array_at(compiler *c, node *array, node *position) {
    return graph_node(c->g, OP_AT, array->type, (immediate){0}, 2, (node *[]){array, position});
}
#define scratch(c, T, count) barn_arena_new(&(c)->arena, T, count)
#define scratch_printf(c, ...) barn_arena_printf(&(c)->arena, __VA_ARGS__)
#define plan_printf(c, ...) barn_arena_printf(&(c)->g->arena, __VA_ARGS__)

/* compiler.c. Errors point at the expression that is being compiled. */
_Noreturn void refuse(compiler *c, const char *format, ...) G_GNUC_PRINTF(2, 3);
_Noreturn void refuse_limit(compiler *c, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* "WHAT, not a float". */
_Noreturn void refuse_value(compiler *c, const value *v, const char *what);
/* Raises the complaint of an unusable value. */
value *usable(compiler *c, value *v);
/* Has a loop run in a slower mode, and compiles anew. */
_Noreturn void compiler_start_again(compiler *c, syntax *loop, loop_mode mode);
/* "; did you mean 'x'?", or nothing. */
const char *suggestion(compiler *c, const barn_nearest *nearest);
/* Moves errors to `s`, and counts against the limits. compiler_leave takes what it returns. */
site compiler_enter(compiler *c, const syntax *s);
void compiler_leave(compiler *c, site outer);
void compiler_spend(compiler *c, size_t steps);
/* A slot that lasts as long as the plan, the same for the same `topic` and bytes. It starts as NULL. */
void **compiler_memo(compiler *c, char topic, const void *bytes, size_t size);
/* The plan's one copy of these bytes. */
void *compiler_intern(compiler *c, const void *bytes, size_t size);
node *constant_table(compiler *c, lane_type type, size_t count, const immediate *values);
/* In the current scope: an operation on arrays, or STARTS. */
node *array_operation(compiler *c, scope *where, opcode op, node *a);
/* Makes a check run even if nothing uses its value. */
void demand(compiler *c, node *checked);
syntax *compiler_parse(compiler *c, const site_file *file, bool expression);

/* frames.c */
typedef enum { FRAME_MODULE, FRAME_FUNCTION, FRAME_EXPRESSION } frame_kind;
GHashTable *bindings_new(void);
frame *frame_new(compiler *c, frame *parent, frame_kind kind);
binding *frame_find(compiler *c, frame *f, const char *name);
/* The binding of a name in one frame, made if need be. */
binding *frame_binding(compiler *c, frame *f, const char *name);
/* The assigned binding that a name means in a frame, or NULL. */
binding *frame_lookup(compiler *c, frame *f, const char *name);
void binding_set(compiler *c, binding *b, value *v);
value *binding_read(compiler *c, const binding *b);

/* A point to which the bindings can return. */
typedef struct {
    size_t trail, effects, kept;
    uint32_t serial;
} undo_point;

undo_point undo_begin(compiler *c);
/* Lists each older binding that has changed since, with its value now. */
pile undo_changes(compiler *c, undo_point point);
void undo_end(compiler *c, undo_point point);
/* Forgets the fills, checks and kept values since. */
void undo_effects(compiler *c, undo_point point);

/* branch.c */
typedef value *path_function(compiler *c, void *context);
typedef struct {
    path_function *run; /* or NULL, for a path that does nothing */
    void *context;
} path;
/* Runs each path for its events, and merges the bindings and the results. */
value *branch(compiler *c, node *condition, path then, path otherwise);
/* A path with no alternative, whose end is not where it began. What was opened last is closed first. */
typedef struct {
    node *condition;
    scope *outer;
    undo_point point;
} open_path;
open_path path_open(compiler *c, node *condition);
void path_close(compiler *c, const open_path *opened);
/* What a name is on a path that does not assign it: the column of that name, or None. */
value *binding_default(compiler *c, const binding *b);

/* region.c */
void run_region(compiler *c, syntax *s);
/* What the names of outputs start with here, such as "signal/". */
const char *region_prefix(const compiler *c);
/* Leaves the rest of the region to the events that meet a condition. */
void region_cut(compiler *c, node *condition);

/* names.c */
/* The value of a name, or of a chain of attributes. */
value *eval_path(compiler *c, syntax *s);
/* The column or prefix that a name spells, or NULL. */
value *name_as_column(compiler *c, const char *name, const binding *ignored);
_Noreturn void refuse_column(compiler *c, const char *name);
/* The binding that stands in for a prefix of the input, such as Muon after `Muon = Muon[Muon.pt > 20]`; or NULL. */
binding *prefix_binding(compiler *c, const char *name);
const char *names_join(compiler *c, const char *const *names, size_t count);
value *name_as_function(compiler *c, const char *name);
value *module_member(compiler *c, value *module, const char *name);

/* assign.c */
void assign(compiler *c, syntax *target, value *v, assignment how);
void assign_name(compiler *c, const char *name, value *v, assignment how);
/* Runs `target op= operand`, where `target` gives `old`. */
void assign_update(compiler *c, syntax *target, operator_kind op, value *old, value *operand);
/* Replaces the list or dict `owner` by what `edit` makes of it. An edit that appends may get just the list's end. */
void edit_in_place(compiler *c, syntax *owner, bool appends, value *(*edit)(compiler *, value *, void *),
                   void *context);

/* expression.c */
value *eval(compiler *c, syntax *s);
/* Evaluates an operand while the `earlier` ones are in hand, and so must not be changed in place. */
value *eval_after(compiler *c, syntax *s, value *const *earlier, size_t count);
node *eval_condition(compiler *c, syntax *s);
/* Adds the items of `*sequence`. */
void spread_into(compiler *c, value *sequence, pile *values);
/* Evaluates items, of which some may be starred. */
pile eval_items(compiler *c, syntax *const *items, size_t count);

/* comprehension.c */
value *eval_comprehension(compiler *c, syntax *s);

/* call.c */
typedef struct {
    const char *function;
    syntax *call; /* or NULL */
    pile values;  /* those with no name first */
    pile names;   /* of the last ones */
} arguments;

static inline size_t unnamed_count(const arguments *a) { return a->values.count - a->names.count; }
value *eval_call(compiler *c, syntax *s);
value *eval_function(compiler *c, syntax *definition);
value *call_with(compiler *c, value *function, const arguments *a);
value *call_on(compiler *c, value *function, value *argument);
/* Matches arguments to a list such as "x digits? *key?": `*` must be named, `~` gives NULL if it is absent, and `?`
 * also if it is None. */
void take_arguments(compiler *c, const arguments *a, const char *parameters, value **out);

/* methods.c */
value *call_method(compiler *c, syntax *attribute, const arguments *given);

/* statement.c */
void run_statement(compiler *c, syntax *s);
/* Runs a path for the events that have not left the round, by continue, break or return. */
void run_unless(compiler *c, node *left, path rest);
path_function run_on_path; /* runs a statement, if there is one */
/* Treats the names that a block ruled out by a constant would assign as None. */
void skip_block(compiler *c, syntax *block);
typedef enum { NAME_ASSIGNED, NAME_UPDATED, NAME_APPENDED } name_use;
typedef void name_callback(compiler *c, void *context, const char *name, name_use use);
/* Calls `found` for each name that a block assigns, or appends to. */
void scan_assignments(compiler *c, syntax *s, name_callback *found, void *context);

/* import.c */
void run_import(compiler *c, syntax *s);

/* loop.c, carry.c */
value *eval_iterable(compiler *c, syntax *s);
void run_loop(compiler *c, syntax *s);
/* Runs a `for` over a V_LIST, or a `while` if `list` is NULL, for all events at once. */
void run_event_loop(compiler *c, syntax *s, value *list);
/* Runs a loop that only looks for an item. False, with nothing changed, for any other. */
bool run_search(compiler *c, syntax *s, value *list);
/* What a round has appended so far is its "piece". One item that only some paths append is a list of that item which is
 * None on the others, so that it needs no loop. This gives any piece as an ordinary list. */
value *piece_as_list(compiler *c, value *piece);

#endif
