/* fuzz_model.c - reads any bytes as a saved model, and as a saved summary from which each model is solved. */
#include "result/fill.h"
#include <barn/model.h>

static void read_model(const char *text, size_t size) {
    barn_error err;
    barn_analysis *analysis = barn_model_predictor(text, size, "a, b", &err);
    if (analysis) barn_analysis_free(analysis);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_model((const char *)data, size);
    barn_error err;
    g_autoptr(barn_result) result = barn_result_from_json((const char *)data, size, &err);
    const barn_model_options choices[] = {
        {.kind = BARN_MODEL_LINEAR},
        {.kind = BARN_MODEL_LINEAR, .target = "a", .ridge = 1, .no_intercept = true, .group = "1"},
        {.kind = BARN_MODEL_PCA},
        {.kind = BARN_MODEL_PCA, .features = "a, b", .correlation = true},
        {.kind = BARN_MODEL_BAYES},
    };
    for (size_t i = 0; result && i < G_N_ELEMENTS(choices); i++) {
        g_autofree char *model = barn_model_solve(result, &choices[i], &err);
        if (model) read_model(model, strlen(model));
    }
    return 0;
}
