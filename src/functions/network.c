/* network.c - reads and runs dense and normalising layers. */
#include "functions/network.h"
#include "engine/kernels/kernels.h"
#include <math.h>

typedef enum { LINEAR, SIGMOID, RECTIFIED, TANH, HARD_SIGMOID, ELU, LEAKY, SWISH, ABSOLUTE, SOFTMAX } activation;

typedef struct barn_network_layer {
    bool normalising;             /* (x + bias) * weight for each value; else a matrix, then the bias */
    const double *weights, *bias; /* or NULL */
    size_t inputs, outputs;
    activation activation;
    double alpha;
} layer;

static bool read_activation(layer *l, document *json, barn_error *err) {
    static const char *const names[] = {"linear", "sigmoid", "rectified", "tanh", "hard_sigmoid", "elu", "leakyrelu",
                                        "swish",  "abs",     "softmax",   NULL};
    document *member = document_get(json, "activation");
    if (!member) return true;
    bool detailed = document_is(member, DOCUMENT_OBJECT);
    int choice = barn_document_choice(detailed ? member : json, detailed ? "function" : "activation", names, err);
    l->activation = (activation)choice;
    l->alpha = 1;
    return choice >= 0 && (!detailed || barn_document_number(member, "alpha", &l->alpha, err));
}

static bool read_layer(layer *l, document *json, barn_arena *arena, barn_error *err) {
    int kind = barn_document_choice(json, "architecture", (const char *const[]){"dense", "normalization", NULL}, err);
    size_t weights, biases;
    if (kind < 0 || !read_activation(l, json, err) ||
        !(l->weights = barn_document_numbers(document_get(json, "weights"), arena, &weights, err)) ||
        !(l->bias = barn_document_numbers(document_get(json, "bias"), arena, &biases, err)))
        return false;
    l->normalising = kind == 1;
    if (l->normalising) l->activation = LINEAR;
    l->outputs = weights && !l->normalising ? weights / l->inputs : l->inputs;
    if (!weights) l->weights = NULL;
    if (!biases) l->bias = NULL;
    bool fits = l->normalising ? weights == l->inputs && biases == l->inputs
                               : weights % l->inputs == 0 && (!biases || biases == l->outputs);
    return fits || barn_fail(err, BARN_ERROR_FORMAT, "a layer with %zu inputs has %zu weights and %zu biases",
                             l->inputs, weights, biases);
}

bool barn_network_read(barn_network *network, document *json, barn_arena *arena, barn_error *err) {
    document *inputs = barn_document_member(json, "inputs", DOCUMENT_ARRAY, err);
    document *layers = inputs ? barn_document_member(json, "layers", DOCUMENT_ARRAY, err) : NULL;
    if (!layers || !(network->kernels = kernels_choose(err))) return false;
    size_t width = document_length(inputs);
    if (width == 0) return barn_fail(err, BARN_ERROR_FORMAT, "a network has no inputs");
    network->widest = network->input_count = width;
    network->offsets = barn_arena_new(arena, double, width);
    network->scales = barn_arena_new(arena, double, width);
    for (size_t i = 0; i < width; i++)
        if (!barn_document_number(document_at(inputs, i), "offset", &network->offsets[i], err) ||
            !barn_document_number(document_at(inputs, i), "scale", &network->scales[i], err))
            return false;
    network->layer_count = document_length(layers);
    network->layers = barn_arena_new(arena, layer, network->layer_count);
    for (size_t i = 0; i < network->layer_count; i++) {
        network->layers[i].inputs = width;
        if (!read_layer(&network->layers[i], document_at(layers, i), arena, err)) return false;
        width = network->layers[i].outputs;
        network->widest = MAX(network->widest, width);
    }
    network->output_count = width;
    return true;
}

/* `power` is exp(-x). */
static double sigmoid(double x, double power) {
    if (x < -30) return 0;
    if (x > 30) return 1;
    return 1 / (1 + power);
}

/* Gives what an activation needs of the maths functions, for all of `x` at once. */
static void find_maths(const kernels *set, const layer *l, const double *x, double *out) {
    double factor = 1;
    switch (l->activation) {
    case SIGMOID: factor = -1; break;
    case SWISH: factor = -l->alpha; break;
    case TANH:
    case ELU:
    case SOFTMAX: break;
    default: memset(out, 0, l->outputs * sizeof *out); return;
    }
    for (size_t i = 0; i < l->outputs; i++) out[i] = factor * x[i];
    kernels_maths(set, l->activation == TANH ? OP_TANH : OP_EXP, l->outputs, out, NULL, out);
}

static double activate(const layer *l, double x, double maths) {
    switch (l->activation) {
    case SIGMOID: return sigmoid(x, maths);
    case RECTIFIED: return x < 0 ? 0 : x;
    case HARD_SIGMOID: return CLAMP(0.2 * x + 0.5, 0, 1);
    case ELU: return x >= 0 ? x : l->alpha * (maths - 1);
    case LEAKY: return x > 0 ? x : l->alpha * x;
    case SWISH: return x * sigmoid(l->alpha * x, maths);
    case ABSOLUTE: return fabs(x);
    case TANH:
    case SOFTMAX: return maths;
    default: return x;
    }
}

static void run_layer(const kernels *set, const layer *l, double *in, double *out) {
    for (size_t o = 0; o < l->outputs; o++) {
        bool matrix = l->weights && !l->normalising;
        double x = matrix ? 0 : in[o];
        for (size_t i = 0; matrix && i < l->inputs; i++) x += l->weights[o * l->inputs + i] * in[i];
        if (l->bias) x += l->bias[o];
        if (l->normalising) x *= l->weights[o];
        out[o] = x;
    }
    double total = 0, *maths = in; /* the inputs are spent */
    find_maths(set, l, out, maths);
    for (size_t o = 0; o < l->outputs; o++) total += out[o] = activate(l, out[o], maths[o]);
    for (size_t o = 0; l->activation == SOFTMAX && o < l->outputs; o++) out[o] /= total;
}

const double *barn_network_run(const barn_network *network, double *values) {
    double *halves[] = {values, values + network->widest};
    for (size_t i = 0; i < network->input_count; i++)
        values[i] = (values[i] + network->offsets[i]) * network->scales[i];
    for (size_t i = 0; i < network->layer_count; i++)
        run_layer(network->kernels, &network->layers[i], halves[i % 2], halves[1 - i % 2]);
    return halves[network->layer_count % 2];
}
