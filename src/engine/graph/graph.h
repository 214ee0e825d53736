/* graph.h - the data-flow graph that an analysis compiles to.
 *
 * Scopes form a tree. The root's lanes are the events of a batch; a filter's are those of its parent that meet a
 * condition; a loop has `count` lanes for each of its parent's, made in blocks; rounds repeat their parent's lanes
 * until each has finished. A node has a value in every lane of its scope. Inner scopes gather outer values; only sinks
 * carry values outwards.
 *
 * Equal nodes and scopes are one, a node sits outside every loop that it does not depend on, and nodes that no effect
 * needs are never run. So the compiler may describe the same work twice, or work that nothing uses, at no cost. */
#ifndef BARN_ENGINE_GRAPH_GRAPH_H
#define BARN_ENGINE_GRAPH_GRAPH_H

#include "base/arena.h"
#include "engine/graph/site.h"
#include "engine/kernels/kernels.h"

typedef struct node node;
typedef struct scope scope;
typedef struct pass pass;

typedef enum { SCOPE_ROOT, SCOPE_FILTER, SCOPE_LOOP, SCOPE_ROUNDS } scope_kind;

struct scope {
    scope_kind kind;
    scope *parent;
    scope *home; /* the nearest scope, itself included, that is not a filter */
    uint32_t depth, loop_depth;
    node *owner;  /* NULL for the root */
    node *index;  /* the row, the item's index or the round's number; NULL for a filter */
    node *rows;   /* outside loops: each lane's row in the batch */
    scope *again; /* for rounds: the filter whose lanes go on to the next round */
    bool across;  /* a loop whose lanes are the first items of all lists, then the second ones, and so on */
    node *real;   /* of such a loop: the lanes that are no padding */
    bool is_cut;
    uint32_t id;
    pass *open_pass; /* the scheduler's */
};

struct node {
    opcode op;
    lane_type type;
    bool array;
    bool foreseen;  /* under some variation it is a constant, though it is none here */
    uint8_t bits;   /* an I is smaller than 2^bits in magnitude; 64 where nothing is known */
    uint8_t stored; /* 1 + the barn_type of the column that the value came from unchanged, or 0 */
    uint32_t id;    /* greater than those of its inputs */
    uint32_t turn;  /* steps go by this, and then by id */
    uint32_t count;
    scope *scope; /* where the value lives */
    scope *from;  /* where the operation runs: further in for a sink */
    node **arguments;
    node **inputs; /* the arguments, gathered into `from` */
    immediate immediate;
    node *next, *next_described; /* STATE: its value in the next round, gathered into `again` and as it was given */
    site site;                   /* for errors at run time */
    const char *message;         /* CHECK */
    /* The scheduler's. */
    uint32_t visit, stage, reg, pattern;
    bool deferred; /* until a step needs it */
    pass *pending; /* the pass, not yet run, that gives a sink its value */
};

typedef struct {
    barn_arena arena;
    const kernels *kernels;
    GHashTable *known;
    GPtrArray *effects;
    uint32_t node_count, scope_count, mark_count;
    scope *root;
    scope *at;          /* where new nodes go */
    site site;          /* what they stand for */
    bool asks_constant; /* something was made of `foreseen` nodes that constants would have made otherwise */
    bool runs_early;    /* a new node takes its turn as soon as its inputs have */
    scope *floor;       /* if set, a new node is not looked for outside this scope */
    node *yes, *no;
} graph;

void graph_init(graph *g, const kernels *set);
void graph_clear(graph *g);

node *graph_constant(graph *g, lane_type type, immediate value);
node *graph_int(graph *g, int64_t value);
node *graph_float(graph *g, double value);
static inline node *graph_bool(graph *g, bool value) { return value ? g->yes : g->no; }
static inline bool is_constant(const node *n) { return n->op == OP_CONSTANT; }
/* A select that variations settle: it is one of its branches by the time that the plan is made. */
static inline bool is_choice(const node *n) { return n->op == OP_SELECT && n->arguments[0]->op == OP_VARIATION; }

/* What moving a node may cost. A choice costs as much as its dearest branch, and only `visits` bounds those. */
typedef struct {
    int cost, visits;
} allowance;
enum { ALLOWED_VISITS = 4000 };

/* Lane-wise operations, folded and simplified. */
node *graph_unary(graph *g, opcode op, node *a);
node *graph_binary(graph *g, opcode op, node *a, node *b);
node *graph_select(graph *g, node *condition, node *a, node *b);
/* What `a op b` is equal to among its own parts, or NULL; for AND and OR. */
node *graph_simpler_logic(graph *g, opcode op, node *a, node *b);
/* An operation that is no sink, once more, with other arguments. */
node *graph_rewrite(graph *g, const node *n, node *const *arguments);

/* Any other operation, placed as its kind allows. */
node *graph_node(graph *g, opcode op, lane_type type, immediate value, size_t count, node *const *arguments);
/* `value`, unless `failed` holds in a lane of the current scope: then the run ends with `message`, and with the two
 * integers `a` and `b` if they are given. */
node *graph_check(graph *g, node *value, node *failed, const char *message, node *a, node *b);
/* A sink from the current scope into `target`. `b` may be NULL. */
node *graph_sink(graph *g, opcode op, scope *target, immediate value, node *a, node *b);
/* The same with any number of operands. */
node *graph_sink_of(graph *g, opcode op, scope *target, immediate value, size_t count, node *const *operands);
/* An array of `target` that has, for each lane of the current scope, the lane there that it belongs to. */
node *graph_collect_lanes(graph *g, scope *target);
void graph_effect(graph *g, opcode op, const void *output, size_t count, node *const *arguments);
/* An effect that is not yet among the graph's. */
node *graph_new_effect(graph *g, opcode op, const void *output, size_t count, node *const *arguments);

/* These enter a new scope. The caller leaves it by setting g->at. */
void graph_filter(graph *g, node *condition);
node *graph_loop(graph *g, node *count); /* returns the index */
scope *graph_rounds(graph *g);
/* A filter or a loop, even one that keeps every lane. */
void graph_enter(graph *g, scope_kind kind, bool across, node *argument);

/* A state of the current rounds that is like `other`, but equal to none. */
node *graph_state_like(graph *g, const node *other, node *first);
/* Call it in the scope of the lanes that go on. */
void graph_set_next(graph *g, node *state, node *next);

/* The value of the current scope, seen from `outer`. Lanes that have none get an unspecified one. */
node *graph_lift(graph *g, node *value, scope *outer);

bool scope_within(const scope *inner, const scope *outer);
/* The scope directly inside `outer` that holds `inner`. */
scope *scope_below(const scope *outer, scope *inner);
/* The innermost scope outside loops that holds both; `a` may be NULL. */
scope *common_scope(scope *a, scope *b);

/* For walks through the graph: a mark that no node has yet, and a visit that lists a node of `region` once. */
static inline uint32_t graph_new_mark(graph *g) { return ++g->mark_count; }
void visit_node(GPtrArray *found, node *n, const scope *region, uint32_t mark);
void sort_by_turn(GPtrArray *nodes);

int magnitude_bits(int64_t value);

#endif
