/* network.h - the feed-forward neural networks of correctionlib's lwtnn node. */
#ifndef BARN_FUNCTIONS_NETWORK_H
#define BARN_FUNCTIONS_NETWORK_H

#include "functions/document.h"

typedef struct {
    const struct kernels *kernels;
    size_t input_count, output_count, widest;
    double *offsets, *scales; /* of the inputs */
    struct barn_network_layer *layers;
    size_t layer_count;
} barn_network;

/* `json` is in lwtnn's sequential form. */
bool barn_network_read(barn_network *network, document *json, barn_arena *arena, barn_error *err);
/* `values` has room for twice `widest`, and starts with the inputs. Returns the outputs, which are within it. */
const double *barn_network_run(const barn_network *network, double *values);

#endif
