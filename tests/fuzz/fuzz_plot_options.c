/* A file of plot options, and the style that it gives one histogram. */
#include "plot/style.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(barn_plot_settings) settings = barn_plot_settings_new();
    barn_error err;
    if (!barn_plot_settings_load(settings, "plots.yaml", text, &err)) return 0;
    g_auto(barn_plot_style) style = {0};
    barn_plot_style_find(&style, &(barn_plot_options){.settings = settings}, "mass");
    g_assert(!(style.x_range.low >= style.x_range.high) && (settings->blinds || !style.blind->len));
    return 0;
}
