/* plan.h - a compiled analysis: the columns that it reads, its steps and its outputs.
 * src/lang builds the graph and describes views and outputs; plan_finish turns the graph into steps. */
#ifndef BARN_ENGINE_PLAN_PLAN_H
#define BARN_ENGINE_PLAN_PLAN_H

#include "engine/engine.h"
#include "engine/graph/graph.h"
#include "result/fill.h"

typedef struct view view;
typedef struct collection collection;

/* The records under one prefix. Their positions are those of one of its columns, the leader. */
struct collection {
    const char *name;
    collection *parent; /* whose items hold these lists; NULL if events do */
    int level;          /* of the records: 1 for a list in each event */
    size_t member_count;
    const size_t *members; /* columns that can lead, the default first */
    view *lists;           /* the leader, one level out: the view that gives starts and lengths */
};

/* One list level of a column, addressed by its own positions or by those of a collection. */
struct view {
    size_t column; /* in the schema; for a collection's `lists`, set by plan_finish */
    int level;
    collection *aligned_to; /* or NULL */
    collection *leads;      /* the collection whose `lists` this is, or NULL */
    site site;
    /* Set by plan_finish. */
    scope *needed_in; /* the innermost scope outside loops that holds every use; NULL if there is none */
    bool values_needed;
    const view *outer; /* the same column one level out, where that is aligned too */
    size_t slot, number;
};

typedef enum { OUTPUT_HISTOGRAM, OUTPUT_CUT, OUTPUT_SUMMARY } output_kind;

typedef struct {
    output_kind kind;
    barn_storage storage;
    const char *variation, *name;
    size_t count; /* axes or features; for a cut, the bytes of its name that name its region */
    const barn_axis_spec *axes;
    const char *const *features;
    barn_type group_type;
    const barn_type *part_types; /* of a group that is a tuple, whose parts are joined into one text */
    size_t parts;
    bool sums_only;
    size_t number;
} output;

/* The operands of ROWS are arrays: the rows, each skim's marks, then for each column the lengths at each of its list
 * levels, its values and, if it is nullable, their validity. */
typedef struct {
    barn_batch empty;
    const char *const *left_out; /* see barn_plan_left_out */
    const char *cuts;            /* see barn_plan_cuts */
} row_layout;

typedef struct {
    const char *name;
    barn_function function;
    const barn_type *types; /* of the arguments */
    double cost;            /* see node_cost */
    bool never_fails;       /* whatever its arguments are, and it has no effect: it may run for any lanes */
    /* For a half of a function (functions/split.h), these two say what it computes. */
    const void *whole;      /* the `self` of that function; NULL for a search, which several share */
    const uint64_t *digest; /* two words; NULL if it is no half */
    /* With over one, the function writes so many columns of doubles, and CALL gives where a lane's row of them is. */
    size_t results;
} call_target;

/* Whether running the node for lanes that the text keeps from it could end the run, or be noticed otherwise. */
static inline bool may_fail(const node *n) {
    return n->op == OP_CHECK || (n->op == OP_CALL && !((const call_target *)n->immediate.pointer)->never_fails);
}

typedef struct {
    size_t column;
    const char *name;
    scope *needed_in;
    bool values_needed;
} column_read;

/* A step's operands and result are numbers of registers. */
typedef struct {
    opcode op;
    const node *node;
    uint32_t out, count;
    uint32_t *in;
    unsigned constants; /* which operands of a lane-wise step are single values */
    uint32_t end;       /* LOOP and ROUNDS: the step after the body */
    bool whole_lists;   /* LOOP: its first ITEM goes through the lists of all rows, so they have no gaps */
    bool lanes_used;    /* LOOP: the body reads the index, or the owner for more than a few counts */
} plan_step;

/* LOOP's operands are (count, owner, index), then (start, item, its pattern) for each ITEM. ROUNDS' are (owner, owner
 * of `again`), then (state, first, next) for each state. Both write to some of them. A step that fetches by position
 * has the PATTERN of its positions as one more operand. */
enum { LOOP_COUNT, LOOP_OWNER, LOOP_INDEX, LOOP_ITEMS };
enum { ITEM_START, ITEM_POSITION, ITEM_PATTERN, ITEM_OPERANDS };
enum { ROUNDS_OWNER, ROUNDS_AGAIN, ROUNDS_STATES };
enum { STATE_VALUE, STATE_FIRST, STATE_NEXT, STATE_OPERANDS };
enum { FILLS_WEIGHT, FILLS_ROW, FILLS_TARGETS };
/* The immediate of FILLS points to so many pointers to outputs. */
static inline size_t fills_count(const plan_step *step) { return (step->count - FILLS_TARGETS) / 2; }

typedef enum {
    REGISTER_B = LANE_B,
    REGISTER_I = LANE_I,
    REGISTER_F = LANE_F,
    REGISTER_ARRAY,
    REGISTER_CONSTANT
} register_kind;

typedef struct {
    register_kind kind;
    const node *node; /* the first value that it holds */
} register_info;

typedef enum { REWRITE_NEVER, REWRITE_IF_FASTER, REWRITE_ALWAYS } rewriting;

struct barn_plan {
    graph graph;
    rewriting rewriting;
    GPtrArray *views, *outputs, *variations; /* view, output, char */
    GPtrArray *texts;                        /* the constant strings, by number; the first is empty */
    GPtrArray *notes;                        /* lines for barn_analysis_explain */
    row_layout rows;
    bool counts_events; /* not all rows are events, so a CUT without an output counts them */
    /* Set by plan_finish, which also leaves in `views` only those that are used, outer levels first. */
    GArray *reads, *columns, *steps, *registers; /* column_read, size_t, plan_step, register_info */
};

barn_plan *plan_new(barn_error *err);
view *plan_add_view(barn_plan *plan, view wanted);
void plan_finish(barn_plan *plan, barn_schema schema);
char *plan_describe(const barn_plan *plan);

/* The result of a TEXT_ operation. */
lane_I text_operation(opcode op, barn_text a, barn_text b);

/* The parts of plan_finish. */
/* The roots, and all that they need whose value lives within `region`, in the order in which they were made. */
GPtrArray *needed_nodes(graph *g, const GPtrArray *roots, const scope *region);
/* A stage is all that can be done in `region` before another pass over one of its loops has to end. */
void sort_into_stages(GPtrArray *nodes, const scope *region);
/* Rewrites of the graph, which change no result. Each has a file of its own. */
void put_cuts_first(graph *g, rewriting how);
void rejoin_selections(graph *g, rewriting how);
void flatten_loops(graph *g, rewriting how);
void group_fills(graph *g, rewriting how); /* the last: no other knows its nodes */
/* What a node costs for each lane of a scope around it. */
double node_cost(const node *n, const scope *unit);
void fuse_nodes(graph *g, const GPtrArray *live);
void schedule_steps(barn_plan *plan);
void allocate_registers(barn_plan *plan);

#endif
