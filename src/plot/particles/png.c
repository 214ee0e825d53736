/* png.c - gives a depth buffer its colours and its legend, and writes it as PNG. */
#include "plot/fonts/fonts.h"
#include "plot/particles/render.h"
#include <cairo.h>
#include <math.h>
#include <png.h>

enum { BACKGROUND = 0x14161c };

/* From cold to hot, and ever lighter, so that the order survives in grey. */
static const double scale_stops[][3] = {
    {0.2, 0.33, 0.8}, {0.62, 0.3, 0.78}, {0.96, 0.36, 0.38}, {1, 0.68, 0.2}, {1, 0.97, 0.6}};

static void find_color(int index, double rgb[3]) {
    double place = (double)index / BARN_COLOR_STEPS * (G_N_ELEMENTS(scale_stops) - 1);
    int stop = (int)place;
    for (int c = 0; c < 3; c++) {
        if (index == BARN_COLOR_OUTLINE)
            rgb[c] = 1;
        else if (index == BARN_COLOR_NONE)
            rgb[c] = 0.75;
        else
            rgb[c] = scale_stops[stop][c] + (place - stop) * (scale_stops[stop + 1][c] - scale_stops[stop][c]);
    }
}

/* The colour for each value of a pixel's low half. */
static uint32_t *make_palette(void) {
    uint32_t *palette = g_new0(uint32_t, 1 << 16);
    for (int index = 0; index < 256; index++) {
        double rgb[3];
        find_color(index, rgb);
        for (int light = 0; light < 256; light++) {
            double share = (double)light / BARN_FULL_LIGHT, white = share > 1 ? 2.5 * (share - 1) : 0;
            uint32_t *entry = &palette[index << 8 | light];
            for (int c = 0; c < 3; c++)
                *entry = *entry << 8 | (uint32_t)(255 * (rgb[c] * MIN(share, 1) * (1 - white) + white));
        }
    }
    return palette;
}

static void draw_legend(uint32_t *image, const barn_camera *camera, const char *legend) {
    cairo_surface_t *surface = cairo_image_surface_create_for_data((unsigned char *)image, CAIRO_FORMAT_RGB24,
                                                                   camera->width, camera->height, 4 * camera->width);
    cairo_t *pen = cairo_create(surface);
    double unit = fmax(9, camera->height / 44.0), length = camera->width / 4.0;
    double left = (camera->width - length) / 2, bottom = camera->height - unit;
    cairo_set_antialias(pen, CAIRO_ANTIALIAS_NONE);
    for (int index = 0; index < BARN_COLOR_STEPS; index++) {
        double rgb[3];
        find_color(index, rgb);
        cairo_set_source_rgb(pen, rgb[0], rgb[1], rgb[2]);
        cairo_rectangle(pen, left + length * index / BARN_COLOR_STEPS, bottom, length / BARN_COLOR_STEPS, -0.75 * unit);
        cairo_fill(pen);
    }
    g_autofree char *name = g_utf8_make_valid(legend, -1);
    g_autofree char *before = g_strdup_printf("%s   %.3g", name, camera->low[3]);
    g_autofree char *after = g_strdup_printf("%.3g", camera->high[3]);
    cairo_text_extents_t extents;
    cairo_set_source_rgb(pen, 0.9, 0.9, 0.9);
    barn_use_carried_fonts();
    cairo_set_font_size(pen, unit);
    cairo_text_extents(pen, before, &extents);
    cairo_move_to(pen, left - unit / 2 - extents.x_advance, bottom);
    cairo_show_text(pen, before);
    cairo_move_to(pen, left + length + unit / 2, bottom);
    cairo_show_text(pen, after);
    cairo_destroy(pen);
    cairo_surface_destroy(surface);
}

void *barn_render_png(const barn_picture *picture, const char *legend, size_t *size, barn_error *err) {
    const barn_camera *camera = &picture->camera;
    size_t count = (size_t)camera->width * camera->height;
    g_autofree uint32_t *palette = make_palette(), *image = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        image[i] = picture->pixels[i] == BARN_PIXEL_EMPTY ? BACKGROUND : palette[picture->pixels[i] & 0xffff];
    if (legend) draw_legend(image, camera, legend);

    uint8_t *rgb = (uint8_t *)image;
    for (size_t i = 0; i < count; i++) {
        uint32_t color = image[i];
        rgb[3 * i] = color >> 16, rgb[3 * i + 1] = color >> 8, rgb[3 * i + 2] = color;
    }
    /* Cairo's own writer tries every filter, and would take longer than drawing a million spheres. */
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = camera->width,
                     .height = camera->height,
                     .format = PNG_FORMAT_RGB,
                     .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(png);
    g_autofree void *file = g_malloc(bytes);
    if (!png_image_write_to_memory(&png, file, &bytes, 0, rgb, 0, NULL)) {
        barn_fail(err, BARN_ERROR_FAILED, "cannot encode the picture: %s", png.message);
        return NULL;
    }
    *size = bytes;
    return g_steal_pointer(&file);
}
