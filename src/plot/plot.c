/* plot.c - the public functions that make pictures, in front of the module that draws them. */
#include "base/base.h"
#include "plot/maker.h"

const char *barn_plot_format(const char *path) {
    static const char *const formats[] = {"svg", "png", "pdf", "html"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(dot + 1, formats[i]) == 0) return formats[i];
    return NULL;
}

void *barn_plot_result(const barn_result *result, const char *const *names, const char *format,
                       const barn_plot_options *options, size_t *size, barn_error *err) {
    barn_picture_maker *make =
        (barn_picture_maker *)barn_module_symbol("plot", "barn_picture_make", "libcairo2-dev", err);
    if (!make) return NULL;
    return make(result, names, format, options ? options : &(barn_plot_options){0}, size, err);
}

void *barn_plot_histogram(const barn_histogram *histogram, const char *format, const barn_plot_options *options,
                          size_t *size, barn_error *err) {
    barn_result *result = barn_result_new();
    barn_histogram *copy = barn_histogram_copy(histogram, err);
    void *picture = copy && barn_result_take_histogram(result, NULL, copy, err)
                        ? barn_plot_result(result, NULL, format, options, size, err)
                        : NULL;
    barn_result_free(result);
    return picture;
}
