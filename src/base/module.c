/* module.c - loads the parts with heavy dependencies on first use, so that a local histogram pays for none. */
#include "base/paths.h"
#include <dlfcn.h>

static char *library_directory(void) {
    static const char anchor = 0;
    Dl_info self;
    return g_path_get_dirname(dladdr(&anchor, &self) ? self.dli_fname : ".");
}

char *barn_module_directory(void) {
    const char *chosen = g_getenv("BARN_MODULE_DIR");
    if (chosen) return g_strdup(chosen);
    g_autofree char *beside = library_directory();
    return g_build_filename(beside, "barn", NULL);
}

char *barn_shared_file(const char *name) {
    /* The library lies in the build tree, in PREFIX/lib, or in PREFIX/lib/ARCHITECTURE. */
    static const char *const places[] = {"share", "../share", "../../share"};
    g_autofree char *beside = library_directory();
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        char *path = g_build_filename(beside, places[i], name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) return path;
        g_free(path);
    }
    return NULL;
}

void *barn_module_symbol(const char *module, const char *symbol, const char *package, barn_error *err) {
    g_autofree char *directory = barn_module_directory();
    g_autofree char *path = g_strdup_printf("%s/%s.so", directory, module);
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    void *found = handle ? dlsym(handle, symbol) : NULL;
    if (!found)
        barn_fail(err, BARN_ERROR_UNSUPPORTED,
                  "cannot load barn's %s module (%s); install %s, and rebuild barn if it was built without it", module,
                  dlerror(), package);
    if (handle) dlclose(handle);
    return found;
}
