/* predictor.c - see predictor.h. */
#include "functions/predictor/predictor.h"
#include "functions/document.h"

void barn_predictor_free(void *predictor) {
    barn_predictor *model = predictor;
    if (!model) return;
    if (model->clear) model->clear(model);
    barn_arena_clear(&model->arena);
    g_free(model);
}

const barn_predictor *barn_predictor_of(const barn_function *function) {
    return function->free == barn_predictor_free ? function->self : NULL;
}

static bool call(void *self, size_t rows, const barn_argument *arguments, G_GNUC_UNUSED size_t count, void *out,
                 G_GNUC_UNUSED size_t *failed_row, barn_error *err) {
    const barn_predictor *model = self;
    return model->run(model, rows, arguments, out, err);
}

static barn_predictor *open_by_content(const barn_buffer *bytes, size_t length, barn_error *err) {
    enum { ONNX_VERSION_FIELD = 8 }; /* the first of every ONNX file */
    const char *text = bytes->data;
    size_t start = 0;
    while (start < bytes->size && g_ascii_isspace(text[start])) start++;
    if (start < bytes->size && text[start] == '{') return barn_xgboost_parse(bytes, err);
    if (bytes->size > 0 && text[0] == ONNX_VERSION_FIELD) return barn_onnx_open(bytes, length, err);
    barn_fail(err, BARN_ERROR_FORMAT,
              "it is neither ONNX nor XGBoost's JSON or UBJSON; a pickle or an older binary file of XGBoost must be "
              "saved again, with save_model(\"model.json\")");
    return NULL;
}

bool barn_predictor_load(const char *path, size_t length, barn_function *out, barn_error *err) {
    g_auto(barn_buffer) bytes = {0};
    barn_predictor *model = barn_document_read(path, &bytes, err) ? open_by_content(&bytes, length, err) : NULL;
    if (!model) return false;
    barn_type *types = barn_arena_new(&model->arena, barn_type, model->width);
    for (size_t i = 0; i < model->width; i++) types[i] = BARN_F64;
    *out = (barn_function){model, (int)model->width, types, BARN_F64, call, barn_predictor_free};
    return true;
}
