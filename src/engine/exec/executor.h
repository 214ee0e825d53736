/* executor.h - one thread's state while it runs a plan, shared among the files that implement the steps. */
#ifndef BARN_ENGINE_EXEC_EXECUTOR_H
#define BARN_ENGINE_EXEC_EXECUTOR_H

#include "base/buffer.h"
#include "engine/plan/plan.h"

/* Items in one array, that is, in a list of all the lanes of a block together. */
enum { MAX_ARRAY_ITEMS = 1 << 27 };
/* Beyond this, an array asks for a smaller batch. */
enum { LONG_ARRAY_ITEMS = 1 << 20 };

typedef struct action action;
typedef struct across_state across_state;
/* Runs a step over its n > 0 lanes. */
typedef bool step_function(barn_executor *x, action *a, size_t n);

/* A step, bound to this executor's memory. An array operand points to a barn_buffer. */
struct action {
    step_function *run;
    lanewise_kernel *kernel;
    const size_t *lanes;
    void *out;
    const void **in;
    const plan_step *step;
    void *target; /* the histogram, cut or summary that an effect adds to */
    barn_buffer scratch;
};

/* A view in the current batch. Positions count from the batch's first element. */
typedef struct {
    const barn_column *column;
    size_t first, size; /* the column's elements at the view's level */
    size_t first_text;  /* the number of its first string */
    bool remapped;      /* its lists are not laid out as the leader's are */
    barn_buffer map;    /* then, the element for each of the leader's positions */
} view_state;

/* See batch.c. */
typedef struct {
    size_t events;             /* in the next batch */
    size_t longest;            /* items in the longest array of this one */
    const action *given_up_at; /* the step outside all loops at which this one was given up; or NULL */
} batch_sizing;

struct barn_executor {
    const barn_plan *plan;
    const kernels *kernels;
    barn_result *result;
    size_t capacity; /* lanes in a block */
    barn_arena arena;
    barn_buffer memory;  /* the registers */
    barn_buffer *arrays; /* by register */
    action *actions;
    size_t *lanes;        /* by scope */
    item_block *blocks;   /* by scope; with no starts unless a loop has made no lanes for it */
    void **booked;        /* by output */
    barn_split *split;    /* room for the weights of FILLS */
    across_state *across; /* of the loop that goes across; these do not nest */
    barn_column *columns;
    view_state *views;
    barn_buffer texts; /* barn_text: the plan's constants, then the batch's strings */
    /* During a run. */
    barn_reader *reader;
    barn_rows batch;
    batch_sizing sizing;
    const barn_run_hooks *hooks;
    barn_error *err;
};

static inline size_t lane_size(lane_type type) { return type == LANE_B ? 1 : 8; }
static inline size_t array_length(const barn_buffer *array, lane_type type) { return array->size / lane_size(type); }

/* The function of a step that is not lane-wise, from the file that has it; NULL from the others. */
step_function *column_step(opcode op);
step_function *list_step(opcode op);
step_function *across_step(opcode op);
step_function *fill_step(opcode op);
step_function *output_step(opcode op);
step_function *outside_step(opcode op);
step_function run_blocks, run_across, run_rounds, run_sort, run_tuples;
step_function *find_function(const plan_step *s);
/* For a step whose array has grown long. If it returns true, the step must fail, and need not set an error. */
bool give_up_batch(barn_executor *x, const action *a);
bool run_steps(barn_executor *x, uint32_t begin, uint32_t end);
bool run_body(barn_executor *x, const action *loop, size_t lanes);
/* Makes an ITEM for a block of `n` lanes that follow `done` others. */
void place_items(const barn_executor *x, const action *loop, const void **item, bool gapless, uint64_t done, size_t n);

bool book_outputs(barn_executor *x, barn_error *err);
void bind_fills(barn_executor *x, action *a);
bool end_partition(barn_executor *x);
/* Fails at the first weight that is not finite. None has become NaN by now. */
bool check_finite_weights(barn_executor *x, const action *a, size_t n, const lane_F *weights, const lane_I *rows);
/* The same for the weights in operand `k`, with their rows in the one after it. */
static inline bool check_weights(barn_executor *x, const action *a, size_t n, size_t k) {
    return check_finite_weights(x, a, n, a->in[k], a->in[k + 1]);
}

/* Copies values[positions[i]] for lanes of a type, in whole groups. The pattern of the positions may be NULL. */
void gather_lanes(const barn_executor *x, lane_type type, size_t n, void *out, const void *values, size_t size,
                  const lane_I *positions, const access_pattern *at);
barn_text text_at(const barn_executor *x, lane_I number);
/* Turns the numbers of n strings into barn_text values. */
void texts_at(const barn_executor *x, size_t n, const lane_I *numbers, barn_text *out);
/* Fails, naming a place in the analysis and the event in a row of the batch. */
bool fail_at_event(barn_executor *x, site where, lane_I row, const char *message);

#endif
