/* book.h - the figures that one call asks for, and the two forms in which they are bound. */
#ifndef BARN_PLOT_FIGURES_BOOK_H
#define BARN_PLOT_FIGURES_BOOK_H

#include "plot/figures/figure.h"

typedef struct {
    const barn_plot_options *options;
    source *sources; /* the result, and those that it is compared with */
    size_t source_count;
    GPtrArray *figures; /* for each, a GArray of its subjects */
} book;

/* `count` figures from `first` on, as "svg", "png" or "pdf". */
void *book_draw(const book *b, size_t first, size_t count, const char *format, size_t *size, barn_error *err);
/* All the figures and the cut flows, as HTML. */
void *book_make_page(const book *b, size_t *size, barn_error *err);

#endif
