/* render.h - what the renderer and its PNG module share.
 *
 *     a pixel:  | depth, 16 bits | colour, 8 bits | light, 8 bits |       nearer is less */
#ifndef BARN_PLOT_PARTICLES_RENDER_H
#define BARN_PLOT_PARTICLES_RENDER_H

#include "base/base.h"
#include <barn/picture.h>

#define BARN_PIXEL_EMPTY UINT32_MAX
enum { BARN_COLOR_STEPS = 254, BARN_COLOR_NONE = 254, BARN_COLOR_OUTLINE = 255 };
/* Light up to this scales the colour; more is the highlight, and adds white. */
enum { BARN_FULL_LIGHT = 200 };

/* A sphere drawn in advance, whose values are added to a particle's depth and colour. */
typedef struct {
    uint32_t *pixels; /* `side` rows of `side` */
    int *begin, *end; /* of each row's part inside the sphere */
} barn_stamp;

enum { BARN_MAX_PHASES = 4 };

struct barn_picture {
    barn_camera camera;
    double centre[3];
    double axes[3][3]; /* take a position from the centre to pixels rightwards, pixels downwards, and depth */
    double radius_pixels, radius_depth;
    int side;   /* of a stamp */
    int phases; /* places within a pixel, along each axis, that have a stamp of their own */
    barn_stamp stamps[BARN_MAX_PHASES * BARN_MAX_PHASES];
    uint32_t *pixels;
};

typedef void *barn_png_function(const barn_picture *picture, const char *legend, size_t *size, barn_error *err);
BARN_API barn_png_function barn_render_png;

#endif
