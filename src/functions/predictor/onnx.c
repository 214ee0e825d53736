/* onnx.c - runs an ONNX model through ONNX Runtime.
 *
 * The runtime may pick kernels that round differently by the number of rows. So it always gets the same number,
 * padded with copies of a row: then a row's bits do not depend on how the events were split. */
#include "functions/predictor/predictor.h"
#include "functions/predictor/runtime.h"

enum { ROWS_A_RUN = 64, MAX_TENSORS = 256 };

typedef struct {
    int type;
    size_t rank;
    int64_t shape[BARN_MAX_MODEL_RANK + 1]; /* with the rows first */
} layout;

typedef struct {
    barn_predictor base;
    const onnx_runtime *ort;
    ort_object *session;
    size_t rows;     /* of a run */
    layout *layouts; /* of the inputs */
    const char **input_names, **output_names;
} onnx_model;

#define CALL(FUNCTION, ...) barn_onnx_check(model->ort, model->ort->FUNCTION(__VA_ARGS__), err)

static bool read_layout(const onnx_model *model, ort_object *info, const char *name, layout *out, barn_error *err) {
    if (!info)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "'%s' is no tensor; convert a model of scikit-learn with options={\"zipmap\": False}", name);
    if (!CALL(GetTensorElementType, info, &out->type) || !CALL(GetDimensionsCount, info, &out->rank)) return false;
    int type = out->type;
    if (type != ORT_FLOAT && type != ORT_DOUBLE && type != ORT_INT32 && type != ORT_INT64 && type != ORT_BOOL)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "'%s' must be of float, double, int32, int64 or bool", name);
    if (out->rank < 1 || out->rank > BARN_MAX_MODEL_RANK + 1)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "'%s' must have a dimension for the rows, and at most %d more",
                         name, BARN_MAX_MODEL_RANK);
    return CALL(GetDimensions, info, out->shape, out->rank);
}

/* A width past the limits stands for any larger one. */
static barn_tensor row_of(const char *name, const layout *whole) {
    barn_tensor tensor = {name, whole->rank - 1, .width = 1};
    for (size_t k = 0; k < tensor.rank; k++) {
        tensor.shape[k] = (size_t)MIN(whole->shape[k + 1], BARN_MAX_MODEL_WIDTH + 1);
        tensor.width = MIN(tensor.width * tensor.shape[k], BARN_MAX_MODEL_WIDTH + 1);
    }
    return tensor;
}

#define FOR_TYPE(TYPE, STATEMENT)                                                                                      \
    switch (TYPE) {                                                                                                    \
    case ORT_FLOAT: STATEMENT(float); break;                                                                           \
    case ORT_DOUBLE: STATEMENT(double); break;                                                                         \
    case ORT_INT32: STATEMENT(int32_t); break;                                                                         \
    case ORT_INT64: STATEMENT(int64_t); break;                                                                         \
    default: STATEMENT(bool);                                                                                          \
    }

static bool fits_type(double value, int type) {
    if (type != ORT_INT32 && type != ORT_INT64) return true;
    double bound = type == ORT_INT32 ? 0x1p31 : 0x1p53;
    return value > -bound && value < bound && value == (double)(int64_t)value;
}

/* `in` is NULL for zeros. */
static bool make_input(const onnx_model *model, size_t k, const barn_argument *in, size_t first, size_t count,
                       ort_object **out, barn_error *err) {
    const layout *own = &model->layouts[k];
    size_t width = model->base.inputs[k].width;
    void *data;
    if (!CALL(CreateTensorAsOrtValue, model->ort->allocator, own->shape, own->rank, own->type, out) ||
        !CALL(GetTensorMutableData, *out, &data))
        return false;
    for (size_t column = 0; column < width; column++)
        for (size_t row = 0; row < model->rows; row++) {
            double value = in ? ((const double *)in[column].values)[first + MIN(row, count - 1)] : 0;
            if (!fits_type(value, own->type))
                return barn_fail(err, BARN_ERROR_ANALYSIS, "the input '%s' takes whole numbers, and got %g",
                                 model->input_names[k], value);
#define PUT(T) ((T *)data)[row * width + column] = (T)value
            FOR_TYPE(own->type, PUT)
        }
    return true;
}

static void release_all(const onnx_model *model, ort_object **values, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (values[k]) model->ort->ReleaseValue(values[k]);
}

/* The caller releases the outputs, which start as NULL. */
static bool run_once(const onnx_model *model, const barn_argument *in, size_t first, size_t count, ort_object **outputs,
                     barn_error *err) {
    const barn_predictor *base = &model->base;
    ort_object *inputs[MAX_TENSORS] = {0};
    bool ok = true;
    for (size_t k = 0, column = 0; ok && k < base->input_count; column += base->inputs[k++].width)
        ok = make_input(model, k, in ? in + column : NULL, first, count, &inputs[k], err);
    ok = ok && CALL(Run, model->session, NULL, model->input_names, inputs, base->input_count, model->output_names,
                    base->output_count, outputs);
    release_all(model, inputs, base->input_count);
    return ok;
}

static bool layout_of_output(const onnx_model *model, size_t k, ort_object *value, layout *out, barn_error *err) {
    int is_tensor;
    ort_object *info = NULL;
    if (!CALL(IsTensor, value, &is_tensor) || (is_tensor && !CALL(GetTensorTypeAndShape, value, &info))) return false;
    bool ok = read_layout(model, info, model->output_names[k], out, err);
    if (info) model->ort->ReleaseTensorTypeAndShapeInfo(info);
    return ok && (out->shape[0] == (int64_t)model->rows ||
                  barn_fail(err, BARN_ERROR_UNSUPPORTED, "the first dimension of the output '%s' must be the rows",
                            model->output_names[k]));
}

/* `out` is the first row's place in the output's first column. */
static bool take_output(const onnx_model *model, size_t k, ort_object *value, size_t count, double *out, size_t stride,
                        barn_error *err) {
    layout found;
    void *data;
    size_t width = model->base.outputs[k].width;
    if (!layout_of_output(model, k, value, &found, err) || !CALL(GetTensorMutableData, value, &data)) return false;
    if (row_of(NULL, &found).width != width)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "the size of the output '%s' varies", model->output_names[k]);
    for (size_t column = 0; column < width; column++)
        for (size_t row = 0; row < count; row++) {
#define GET(T) out[column * stride + row] = (double)((const T *)data)[row * width + column]
            FOR_TYPE(found.type, GET)
        }
    return true;
}

static bool run(const barn_predictor *self, size_t rows, const barn_argument *in, double *out, barn_error *err) {
    const onnx_model *model = (const onnx_model *)self;
    bool ok = true;
    for (size_t first = 0; ok && first < rows; first += model->rows) {
        ort_object *outputs[MAX_TENSORS] = {0};
        size_t count = MIN(rows - first, model->rows);
        ok = run_once(model, in, first, count, outputs, err);
        for (size_t k = 0, column = 0; ok && k < self->output_count; column += self->outputs[k++].width)
            ok = take_output(model, k, outputs[k], count, out + column * rows + first, rows, err);
        release_all(model, outputs, self->output_count);
    }
    return ok;
}

static const char **read_names(onnx_model *model, bool of_inputs, size_t *count, barn_error *err) {
    if (!(of_inputs ? CALL(SessionGetInputCount, model->session, count)
                    : CALL(SessionGetOutputCount, model->session, count)))
        return NULL;
    if (*count < 1 || *count > MAX_TENSORS)
        return barn_fail(err, BARN_ERROR_LIMIT, "a model has 1 to %d inputs, and as many outputs", MAX_TENSORS), NULL;
    const char **names = barn_arena_new(&model->base.arena, const char *, *count);
    const onnx_runtime *ort = model->ort;
    for (size_t k = 0; k < *count; k++) {
        char *name;
        ort_status *status = (of_inputs ? ort->SessionGetInputName : ort->SessionGetOutputName)(model->session, k,
                                                                                                ort->allocator, &name);
        if (!barn_onnx_check(ort, status, err)) return NULL;
        names[k] = barn_arena_printf(&model->base.arena, "%s", name);
        if (!CALL(AllocatorFree, ort->allocator, name)) return NULL;
    }
    return names;
}

static bool describe_input(onnx_model *model, size_t k, size_t length, barn_error *err) {
    ort_object *type, *info;
    layout *own = &model->layouts[k];
    const char *name = model->input_names[k];
    if (!CALL(SessionGetInputTypeInfo, model->session, k, &type)) return false;
    bool ok = CALL(CastTypeInfoToTensorInfo, type, &info) && read_layout(model, info, name, own, err);
    model->ort->ReleaseTypeInfo(type);
    if (!ok) return false;
    /* A model that was exported for one row may have no dimension for rows at all, and then this is one of its own. */
    if (own->shape[0] > 1)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "the first dimension of '%s' is %" PRId64 "; it must be the rows, and be open or 1", name,
                         own->shape[0]);
    if (own->shape[0] == 1) model->rows = 1;
    for (size_t i = 1; i < own->rank; i++)
        if (own->shape[i] <= 0 && !(own->shape[i] = (int64_t)length))
            return barn_fail(err, BARN_ERROR_USAGE,
                             "the input '%s' has a dimension of any length; say to what lists are "
                             "padded, as in predictor(FILE, length=32)",
                             name);
    model->base.inputs[k] = row_of(name, own);
    model->base.width += model->base.inputs[k].width;
    return true;
}

/* Files often leave the outputs' shapes open, so a trial finds them. */
static bool describe_outputs(onnx_model *model, barn_error *err) {
    barn_predictor *base = &model->base;
    ort_object *outputs[MAX_TENSORS] = {0};
    bool ok = run_once(model, NULL, 0, 1, outputs, err);
    base->outputs = barn_arena_new(&base->arena, barn_tensor, base->output_count);
    for (size_t k = 0; ok && k < base->output_count; k++) {
        layout found;
        if (!(ok = layout_of_output(model, k, outputs[k], &found, err))) break;
        base->outputs[k] = row_of(model->output_names[k], &found);
        base->results += base->outputs[k].width;
    }
    release_all(model, outputs, base->output_count);
    return ok && ((base->results >= 1 && base->results <= BARN_MAX_MODEL_OUTPUTS) ||
                  barn_fail(err, BARN_ERROR_LIMIT, "a model may give 1 to %d numbers", BARN_MAX_MODEL_OUTPUTS));
}

static bool describe(onnx_model *model, size_t length, barn_error *err) {
    barn_predictor *base = &model->base;
    if (!(model->input_names = read_names(model, true, &base->input_count, err)) ||
        !(model->output_names = read_names(model, false, &base->output_count, err)))
        return false;
    base->inputs = barn_arena_new(&base->arena, barn_tensor, base->input_count);
    model->layouts = barn_arena_new(&base->arena, layout, base->input_count);
    for (size_t k = 0; k < base->input_count; k++)
        if (!describe_input(model, k, length, err)) return false;
    if (base->width > BARN_MAX_MODEL_WIDTH)
        return barn_fail(err, BARN_ERROR_LIMIT, "a model may take %d numbers", BARN_MAX_MODEL_WIDTH);
    for (size_t k = 0; k < base->input_count; k++) model->layouts[k].shape[0] = (int64_t)model->rows;
    return describe_outputs(model, err);
}

static bool open_session(onnx_model *model, const barn_buffer *bytes, barn_error *err) {
    ort_object *options;
    if (!CALL(CreateSessionOptions, &options)) return false;
    /* barn's own threads share the events. */
    bool ok = CALL(SetIntraOpNumThreads, options, 1) &&
              CALL(CreateSessionFromArray, model->ort->environment, bytes->data, bytes->size, options, &model->session);
    model->ort->ReleaseSessionOptions(options);
    return ok;
}

static void clear(barn_predictor *self) {
    onnx_model *model = (onnx_model *)self;
    if (model->session) model->ort->ReleaseSession(model->session);
}

barn_predictor *barn_onnx_open(const barn_buffer *bytes, size_t length, barn_error *err) {
    onnx_model *model = g_new0(onnx_model, 1);
    *model = (onnx_model){{.run = run, .clear = clear}, barn_onnx_runtime(err), .rows = ROWS_A_RUN};
    if (model->ort && open_session(model, bytes, err) && describe(model, length, err)) return &model->base;
    barn_predictor_free(model);
    return NULL;
}
