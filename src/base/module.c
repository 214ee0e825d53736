/* module.c - loads the parts with heavy dependencies on first use, so that a local histogram pays for none. */
#include "base/base.h"
#include <dlfcn.h>

char *barn_module_directory(void) {
    const char *chosen = g_getenv("BARN_MODULE_DIR");
    if (chosen) return g_strdup(chosen);
    static const char anchor = 0;
    Dl_info self;
    g_autofree char *beside = g_path_get_dirname(dladdr(&anchor, &self) ? self.dli_fname : ".");
    return g_build_filename(beside, "barn", NULL);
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
