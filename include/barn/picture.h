/* picture.h - particles drawn as shaded spheres, by one process or by many.
 *
 * Each process draws its own particles with the same camera. A pixel is a number whose high bits are its depth, so the
 * least of the processes' values is the pixel of the whole, in any order. A picture is used by one thread at a time. */
#ifndef BARN_PICTURE_H
#define BARN_PICTURE_H

#include <barn/error.h>

BARN_BEGIN_DECLS

typedef struct barn_picture barn_picture;

typedef struct {
    size_t count;
    const double *x, *y, *z;
    const double *color; /* any quantity; or NULL */
} barn_particles;

/* The least and the greatest finite x, y, z and colour: +inf and -inf where there is none. */
BARN_API void barn_particles_extent(const barn_particles *particles, double low[4], double high[4]);

/* A parallel projection, with z upwards. */
typedef struct {
    int width, height;         /* in pixels, 64 to 8192 */
    double low[4], high[4];    /* the region that fills the picture, and then the ends of the colour scale */
    double azimuth, elevation; /* in degrees; with both 0 the camera looks along y, and x runs to the right */
    double zoom;
    double radius; /* of the spheres */
} barn_camera;

BARN_API barn_picture *barn_picture_new(const barn_camera *camera, barn_error *err);
BARN_API void barn_picture_free(barn_picture *picture);

/* Leaves out particles that are outside the region or at no finite place. A colour that is NaN is drawn grey. */
BARN_API void barn_picture_add_particles(barn_picture *picture, const barn_particles *particles);
/* Draws the edges of the part of a box that is in the region. */
BARN_API void barn_picture_add_outline(barn_picture *picture, const double low[3], const double high[3]);

/* The width * height pixels, to combine with those of other processes by their minimum (MPI_MIN). */
BARN_API uint32_t *barn_picture_pixels(barn_picture *picture);

/* The picture as a PNG file, with a colour scale under `legend` unless that is NULL. Free it with barn_free. */
BARN_API void *barn_picture_png(const barn_picture *picture, const char *legend, size_t *size, barn_error *err);

BARN_END_DECLS
#endif
