/* An XGBoost model in JSON or UBJSON, which then runs. */
#include "functions/predictor/predictor.h"
#include <math.h>

enum { ROWS = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const double values[ROWS] = {0.5, -3, INFINITY, NAN};
    barn_error err;
    g_auto(barn_buffer) bytes = {0};
    barn_predictor *model =
        size && barn_buffer_append(&bytes, data, size, &err) ? barn_xgboost_parse(&bytes, &err) : NULL;
    if (!model) return 0;
    g_autofree barn_argument *in = g_new(barn_argument, model->width);
    g_autofree double *out = g_new(double, ROWS * model->results);
    for (size_t i = 0; i < model->width; i++) in[i] = (barn_argument){BARN_F64, false, values};
    model->run(model, ROWS, in, out, &err);
    barn_predictor_free(model);
    return 0;
}
