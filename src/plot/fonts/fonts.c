/* fonts.c - see fonts.h. */
#include "plot/fonts/fonts.h"
#include "base/paths.h"
#include <fontconfig/fontconfig.h>
#include <pthread.h>

/* Where fonts are carried, so is fontconfig, and no other part of the process sees its settings change. */
static void use_carried_fonts(void) {
    g_autofree char *plain = barn_shared_file("barn/fonts/DejaVuSans.ttf");
    if (!plain) return;
    g_autofree char *directory = g_path_get_dirname(plain);
    g_autoptr(GPtrArray) names = barn_glob_from(directory, "*.ttf");
    FcConfig *config = FcConfigCreate();
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(directory, names->pdata[i], NULL);
        FcConfigAppFontAddFile(config, (const FcChar8 *)path);
    }
    FcConfigSetCurrent(config);
    FcConfigDestroy(config);
}

void barn_use_carried_fonts(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, use_carried_fonts);
}
