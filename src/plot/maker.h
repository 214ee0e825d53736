/* maker.h - the one function of the module that draws pictures: barn_plot_result, with options that are not NULL. */
#ifndef BARN_PLOT_MAKER_H
#define BARN_PLOT_MAKER_H

#include <barn/plot.h>

typedef void *barn_picture_maker(const barn_result *result, const char *const *names, const char *format,
                                 const barn_plot_options *options, size_t *size, barn_error *err);

BARN_API barn_picture_maker barn_picture_make;

#endif
