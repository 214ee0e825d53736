/* runtime.h - the part of ONNX Runtime's C API that barn calls. The library is loaded on first use.
 *
 * Its packages on PyPI come without headers. The API is a table of functions that only ever grows at its end, so
 * each function is taken by its place there. A function gives NULL, or a status that says what failed. */
#ifndef BARN_FUNCTIONS_PREDICTOR_RUNTIME_H
#define BARN_FUNCTIONS_PREDICTOR_RUNTIME_H

#include "base/base.h"

typedef struct ort_object ort_object;
typedef struct ort_status ort_status;

enum { ORT_FLOAT = 1, ORT_INT32 = 6, ORT_INT64 = 7, ORT_BOOL = 9, ORT_DOUBLE = 11 };

/* clang-format off */
/* X(place, result, name, parameters) */
#define ORT_FUNCTIONS(X) \
    X(2, const char *, GetErrorMessage, (const ort_status *)) \
    X(3, ort_status *, CreateEnv, (int log_level, const char *name, ort_object **)) \
    X(6, ort_status *, DisableTelemetryEvents, (ort_object *env)) \
    X(8, ort_status *, CreateSessionFromArray, (ort_object *env, const void *, size_t, ort_object *options, ort_object **)) \
    X(9, ort_status *, Run, (ort_object *session, ort_object *options, const char *const *, ort_object *const *, size_t, \
                             const char *const *, size_t, ort_object **)) \
    X(10, ort_status *, CreateSessionOptions, (ort_object **)) \
    X(24, ort_status *, SetIntraOpNumThreads, (ort_object *options, int)) \
    X(30, ort_status *, SessionGetInputCount, (ort_object *, size_t *)) \
    X(31, ort_status *, SessionGetOutputCount, (ort_object *, size_t *)) \
    X(33, ort_status *, SessionGetInputTypeInfo, (ort_object *, size_t, ort_object **)) \
    X(36, ort_status *, SessionGetInputName, (ort_object *, size_t, ort_object *allocator, char **)) \
    X(37, ort_status *, SessionGetOutputName, (ort_object *, size_t, ort_object *allocator, char **)) \
    X(48, ort_status *, CreateTensorAsOrtValue, (ort_object *allocator, const int64_t *, size_t, int, ort_object **)) \
    X(50, ort_status *, IsTensor, (ort_object *, int *)) \
    X(51, ort_status *, GetTensorMutableData, (ort_object *, void **)) \
    X(55, ort_status *, CastTypeInfoToTensorInfo, (ort_object *, ort_object **)) \
    X(60, ort_status *, GetTensorElementType, (ort_object *, int *)) \
    X(61, ort_status *, GetDimensionsCount, (ort_object *, size_t *)) \
    X(62, ort_status *, GetDimensions, (ort_object *, int64_t *, size_t)) \
    X(65, ort_status *, GetTensorTypeAndShape, (ort_object *, ort_object **)) \
    X(76, ort_status *, AllocatorFree, (ort_object *allocator, void *)) \
    X(78, ort_status *, GetAllocatorWithDefaultOptions, (ort_object **)) \
    X(93, void, ReleaseStatus, (ort_status *)) \
    X(95, void, ReleaseSession, (ort_object *)) \
    X(96, void, ReleaseValue, (ort_object *)) \
    X(98, void, ReleaseTypeInfo, (ort_object *)) \
    X(99, void, ReleaseTensorTypeAndShapeInfo, (ort_object *)) \
    X(100, void, ReleaseSessionOptions, (ort_object *))
#define ORT_MEMBER(PLACE, RESULT, NAME, PARAMETERS) RESULT (*NAME) PARAMETERS;
/* clang-format on */

typedef struct {
    ORT_FUNCTIONS(ORT_MEMBER)
    ort_object *environment, *allocator;
} onnx_runtime;

/* It stays until the process ends. */
const onnx_runtime *barn_onnx_runtime(barn_error *err);
/* True for no status. */
bool barn_onnx_check(const onnx_runtime *ort, ort_status *status, barn_error *err);

#endif
