/* runtime.c - finds ONNX Runtime. See runtime.h. */
#include "functions/predictor/runtime.h"
#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>

enum { API_VERSION = 11, LOG_ONLY_FATAL = 4 };

bool barn_onnx_check(const onnx_runtime *ort, ort_status *status, barn_error *err) {
    if (!status) return true;
    barn_fail(err, BARN_ERROR_FORMAT, "ONNX Runtime says: %s", ort->GetErrorMessage(status));
    ort->ReleaseStatus(status);
    return false;
}

static void *open_match(const char *prefix, const char *pattern) {
    if (!prefix || !*prefix) return NULL;
    g_autofree char *whole = g_build_filename(prefix, pattern, NULL);
    glob_t found;
    void *library = glob(whole, 0, NULL, &found) == 0 ? dlopen(found.gl_pathv[0], RTLD_LAZY | RTLD_LOCAL) : NULL;
    globfree(&found);
    return library;
}

/* Where pip and conda put it: in the active environment, or beside a barn that was installed with pip. */
static void *open_library(void) {
    static const char by_pip[] = "lib/python3*/site-packages/onnxruntime/capi/libonnxruntime.so*";
    const char *chosen = g_getenv("BARN_ONNXRUNTIME");
    if (chosen) return dlopen(chosen, RTLD_LAZY | RTLD_LOCAL);
    void *library = open_match(g_getenv("VIRTUAL_ENV"), by_pip);
    if (!library) library = open_match(g_getenv("CONDA_PREFIX"), "lib/libonnxruntime.so*");
    if (!library) library = open_match(g_getenv("CONDA_PREFIX"), by_pip);
    g_autofree char *own = barn_module_directory(), *packages = strstr(own, "/site-packages/") ? g_strdup(own) : NULL;
    if (packages) *strstr(packages, "/site-packages/") = 0;
    if (!library) library = open_match(packages, "site-packages/onnxruntime/capi/libonnxruntime.so*");
    return library ? library : dlopen("libonnxruntime.so.1", RTLD_LAZY | RTLD_LOCAL);
}

static bool load(onnx_runtime *ort, barn_error *err) {
    typedef void (*any_function)(void);
    typedef struct {
        const any_function *(*GetApi)(uint32_t version);
    } api_base;
    void *library = open_library();
    const api_base *(*get_base)(void) = NULL;
    if (library) *(void **)&get_base = dlsym(library, "OrtGetApiBase");
    const any_function *table = get_base ? get_base()->GetApi(API_VERSION) : NULL;
    if (!table)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "an ONNX model needs ONNX Runtime 1.11 or later: `pip install onnxruntime` in the active "
                         "environment, or set BARN_ONNXRUNTIME to the path of libonnxruntime.so");
#define TAKE(PLACE, RESULT, NAME, PARAMETERS) ort->NAME = (RESULT(*) PARAMETERS)table[PLACE];
    ORT_FUNCTIONS(TAKE)
    return barn_onnx_check(ort, ort->GetAllocatorWithDefaultOptions(&ort->allocator), err) &&
           barn_onnx_check(ort, ort->CreateEnv(LOG_ONLY_FATAL, "barn", &ort->environment), err) &&
           barn_onnx_check(ort, ort->DisableTelemetryEvents(ort->environment), err);
}

const onnx_runtime *barn_onnx_runtime(barn_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static onnx_runtime ort;
    static bool loaded;
    pthread_mutex_lock(&lock);
    bool ok = loaded = loaded || load(&ort, err);
    pthread_mutex_unlock(&lock);
    return ok ? &ort : NULL;
}
