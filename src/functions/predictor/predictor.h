/* predictor.h - a trained model as a function of a row of numbers. */
#ifndef BARN_FUNCTIONS_PREDICTOR_PREDICTOR_H
#define BARN_FUNCTIONS_PREDICTOR_PREDICTOR_H

#include "base/arena.h"
#include "base/buffer.h"
#include <barn/analysis.h>

enum { BARN_MAX_MODEL_RANK = 4, BARN_MAX_MODEL_WIDTH = 16384, BARN_MAX_MODEL_OUTPUTS = 1024 };

/* An input or an output, for one row. Its numbers lie with the last dimension innermost. */
typedef struct {
    const char *name; /* or NULL */
    size_t rank, shape[BARN_MAX_MODEL_RANK], width;
} barn_tensor;

/* What turns a model's sums into its scores. The plan does it, with the maths that gives the same bits everywhere. */
typedef enum {
    BARN_LINK_NONE,
    BARN_LINK_LOGISTIC,
    BARN_LINK_EXP,
    BARN_LINK_STEP,
    BARN_LINK_SOFTMAX,
    BARN_LINK_ARGMAX,
} barn_link;

/* Each kind of model embeds this first. */
typedef struct barn_predictor barn_predictor;
struct barn_predictor {
    barn_arena arena;
    size_t input_count, output_count;
    barn_tensor *inputs, *outputs;
    size_t width, results; /* the numbers of all inputs, and of all outputs */
    barn_link link;
    bool takes_missing; /* as NaN */
    bool is_exact;      /* its results depend on the file and on barn alone */
    /* `in` has `width` columns of doubles, and `out` gets `results` columns of `rows` doubles. Any thread calls it. */
    bool (*run)(const barn_predictor *self, size_t rows, const barn_argument *in, double *out, barn_error *err);
    void (*clear)(barn_predictor *self); /* or NULL */
};

void barn_predictor_free(void *predictor);
/* NULL for a function of another kind. */
const barn_predictor *barn_predictor_of(const barn_function *function);

/* Tells the kind of model by the file's bytes. `length` stands for each dimension that the model leaves open, or is 0.
 */
bool barn_predictor_load(const char *path, size_t length, barn_function *out, barn_error *err);
barn_predictor *barn_xgboost_parse(const barn_buffer *bytes, barn_error *err);
barn_predictor *barn_onnx_open(const barn_buffer *bytes, size_t length, barn_error *err);

#endif
