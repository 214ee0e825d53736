/* render.c - projects particles, and stamps them into a depth buffer. */
#include "plot/particles/render.h"
#include <math.h>

enum { MIN_SIDE = 64, MAX_SIDE = 8192, MAX_RADIUS_PIXELS = 2048, MID_DEPTH = 1 << 15, HALF_DEPTH = 32000 };

/* Spheres stick out of their domain, so its outline is drawn this many radii nearer than it is. */
static const double outline_lift = 3;

void barn_particles_extent(const barn_particles *particles, double low[4], double high[4]) {
    const double *columns[4] = {particles->x, particles->y, particles->z, particles->color};
    for (int c = 0; c < 4; c++) {
        double least = INFINITY, most = -INFINITY;
        for (size_t i = 0; columns[c] && i < particles->count; i++) {
            double value = columns[c][i];
            if (G_UNLIKELY(value < least) && isfinite(value)) least = value;
            if (G_UNLIKELY(value > most) && isfinite(value)) most = value;
        }
        low[c] = least, high[c] = most;
    }
}

static bool check_camera(const barn_camera *c, barn_error *err) {
    if (MIN(c->width, c->height) < MIN_SIDE || MAX(c->width, c->height) > MAX_SIDE)
        return barn_fail(err, BARN_ERROR_USAGE, "a picture has %d to %d pixels a side, not %d x %d", MIN_SIDE, MAX_SIDE,
                         c->width, c->height);
    for (int i = 0; i < 4; i++)
        if (!(c->low[i] <= c->high[i] && fabs(c->low[i]) < 1e150 && fabs(c->high[i]) < 1e150))
            return barn_fail(err, BARN_ERROR_USAGE, "%s cannot run from %g to %g",
                             i < 3 ? "the region" : "the colour scale", c->low[i], c->high[i]);
    if (!(c->radius > 1e-150 && c->radius < 1e150 && c->zoom > 0 && c->zoom <= 1e4))
        return barn_fail(err, BARN_ERROR_USAGE, "the radius (%g) must be positive, and the zoom (%g) from 0 to 10000",
                         c->radius, c->zoom);
    return isfinite(c->azimuth + c->elevation) || barn_fail(err, BARN_ERROR_USAGE, "the angles must be finite");
}

static void aim(barn_picture *p) {
    const barn_camera *c = &p->camera;
    double a = fmod(c->azimuth, 360) * G_PI / 180, e = fmod(c->elevation, 360) * G_PI / 180;
    const double unit[3][3] = {{cos(a), sin(a), 0},
                               {sin(a) * sin(e), -cos(a) * sin(e), -cos(e)},
                               {-sin(a) * cos(e), cos(a) * cos(e), -sin(e)}};
    double reach[3] = {c->radius, c->radius, c->radius * outline_lift};
    for (int i = 0; i < 3; i++) {
        p->centre[i] = (c->low[i] + c->high[i]) / 2;
        for (int axis = 0; axis < 3; axis++) reach[axis] += fabs(unit[axis][i]) * (c->high[i] - c->low[i]) / 2;
    }
    double scale = c->zoom * fmin(0.48 * c->width / reach[0], 0.42 * c->height / reach[1]);
    double depth_scale = HALF_DEPTH / reach[2];
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++) p->axes[axis][i] = unit[axis][i] * (axis < 2 ? scale : depth_scale);
    p->radius_pixels = fmax(c->radius * scale, 0.75); /* any smaller, and it could fall between pixels */
    p->radius_depth = c->radius * depth_scale;
}

/* The lamp is above the camera and to its left. `out` points at the camera. */
static uint32_t light_on(double right, double down, double out) {
    double diffuse = fmax(0, -0.36 * right - 0.48 * down + 0.8 * out);
    double highlight = pow(fmax(0, -0.19 * right - 0.253 * down + 0.948 * out), 40);
    return (uint32_t)(BARN_FULL_LIGHT * (0.3 + 0.7 * diffuse) + (255 - BARN_FULL_LIGHT) * highlight);
}

/* The sphere's centre is at (x, y) from the stamp's corner. */
static barn_stamp make_stamp(const barn_picture *p, double x, double y) {
    int side = p->side;
    barn_stamp stamp = {g_new(uint32_t, (size_t)side * side), g_new0(int, side), g_new0(int, side)};
    for (int row = 0; row < side; row++)
        for (int column = 0; column < side; column++) {
            double right = (column + 0.5 - x) / p->radius_pixels, down = (row + 0.5 - y) / p->radius_pixels;
            double out2 = 1 - right * right - down * down;
            if (out2 < 0) continue;
            if (!stamp.end[row]) stamp.begin[row] = column;
            stamp.end[row] = column + 1;
            uint32_t behind_front = (uint32_t)((1 - sqrt(out2)) * p->radius_depth);
            stamp.pixels[row * side + column] = behind_front << 16 | light_on(right, down, sqrt(out2));
        }
    return stamp;
}

barn_picture *barn_picture_new(const barn_camera *camera, barn_error *err) {
    if (!check_camera(camera, err)) return NULL;
    barn_picture p = {.camera = *camera};
    aim(&p);
    if (p.radius_pixels > MAX_RADIUS_PIXELS) {
        barn_fail(err, BARN_ERROR_USAGE, "a sphere would have a radius of %.0f pixels, and %d is the most; zoom out",
                  p.radius_pixels, MAX_RADIUS_PIXELS);
        return NULL;
    }
    p.side = (int)ceil(2 * p.radius_pixels) + 1;
    p.phases = p.radius_pixels < 32 ? BARN_MAX_PHASES : 1;
    for (int down = 0; down < p.phases; down++)
        for (int right = 0; right < p.phases; right++)
            p.stamps[down * p.phases + right] =
                make_stamp(&p, p.radius_pixels + (right + 0.5) / p.phases, p.radius_pixels + (down + 0.5) / p.phases);
    size_t bytes = sizeof *p.pixels * camera->width * camera->height;
    p.pixels = memset(g_malloc(bytes), 0xff, bytes);
    return g_memdup2(&p, sizeof p);
}

void barn_picture_free(barn_picture *picture) {
    if (!picture) return;
    for (size_t i = 0; i < G_N_ELEMENTS(picture->stamps); i++) {
        g_free(picture->stamps[i].pixels);
        g_free(picture->stamps[i].begin);
        g_free(picture->stamps[i].end);
    }
    g_free(picture->pixels);
    g_free(picture);
}

static inline void project(const barn_picture *p, const double position[3], double out[3]) {
    double x = position[0] - p->centre[0], y = position[1] - p->centre[1], z = position[2] - p->centre[2];
    const double middle[3] = {p->camera.width / 2.0, p->camera.height / 2.0, MID_DEPTH};
    for (int axis = 0; axis < 3; axis++)
        out[axis] = middle[axis] + p->axes[axis][0] * x + p->axes[axis][1] * y + p->axes[axis][2] * z;
}

/* (x, y) is the stamp's corner, moved right and down by a stamp's side so that it is never negative. */
static inline void press(barn_picture *p, double x, double y, uint32_t base) {
    int side = p->side, width = p->camera.width, left = (int)x - side, top = (int)y - side;
    int phase = (int)((y - (int)y) * p->phases) * p->phases + (int)((x - (int)x) * p->phases);
    const barn_stamp stamp = p->stamps[phase];
    for (int row = MAX(0, -top), rows = MIN(side, p->camera.height - top); row < rows; row++) {
        const uint32_t *from = stamp.pixels + row * side;
        uint32_t *line = p->pixels + (top + row) * width;
        for (int column = MAX(stamp.begin[row], -left), end = MIN(stamp.end[row], width - left); column < end; column++)
            line[left + column] = MIN(line[left + column], base + from[column]);
    }
}

void barn_picture_add_particles(barn_picture *picture, const barn_particles *particles) {
    const barn_camera c = picture->camera;
    double steps = c.high[3] > c.low[3] ? BARN_COLOR_STEPS / (c.high[3] - c.low[3]) : 1;
    double shift = picture->side - picture->radius_pixels;
    for (size_t i = 0; i < particles->count; i++) {
        double position[3] = {particles->x[i], particles->y[i], particles->z[i]}, at[3];
        bool inside = true;
        for (int axis = 0; axis < 3; axis++) inside &= position[axis] >= c.low[axis] && position[axis] <= c.high[axis];
        project(picture, position, at);
        double x = at[0] + shift, y = at[1] + shift;
        if (!inside || x < 0 || y < 0 || x > c.width + picture->side || y > c.height + picture->side) continue;
        double step = particles->color ? (particles->color[i] - c.low[3]) * steps : NAN;
        uint32_t color = isnan(step) ? BARN_COLOR_NONE : (uint32_t)CLAMP(step, 0, BARN_COLOR_STEPS - 1);
        press(picture, x, y, (uint32_t)(at[2] - picture->radius_depth) << 16 | color << 8);
    }
}

static void draw_line(barn_picture *p, const double from[3], const double to[3]) {
    int width = p->camera.width, height = p->camera.height, thickness = 1 + MIN(width, height) / 500;
    int along = fabs(to[0] - from[0]) < fabs(to[1] - from[1]); /* the axis with a point in each pixel */
    int first = (int)fmax(0, fmin(from[along], to[along])), last = (int)fmin(MAX_SIDE, fmax(from[along], to[along]));
    for (int step = first; step <= last && from[along] != to[along]; step++) {
        double t = CLAMP((step + 0.5 - from[along]) / (to[along] - from[along]), 0, 1), at[3];
        for (int axis = 0; axis < 3; axis++) at[axis] = from[axis] + t * (to[axis] - from[axis]);
        uint32_t value = (uint32_t)(at[2] - outline_lift * p->radius_depth) << 16 | BARN_COLOR_OUTLINE << 8;
        for (int y = MAX(0, (int)at[1]); y < MIN(height, (int)at[1] + thickness); y++)
            for (int x = MAX(0, (int)at[0]); x < MIN(width, (int)at[0] + thickness); x++)
                p->pixels[y * width + x] = MIN(p->pixels[y * width + x], value | BARN_FULL_LIGHT);
    }
}

void barn_picture_add_outline(barn_picture *picture, const double low[3], const double high[3]) {
    double ends[2][3], corners[8][3];
    for (int axis = 0; axis < 3; axis++) {
        ends[0][axis] = fmax(low[axis], picture->camera.low[axis]);
        ends[1][axis] = fmin(high[axis], picture->camera.high[axis]);
        if (ends[0][axis] > ends[1][axis]) return;
    }
    for (int i = 0; i < 8; i++)
        project(picture, (double[]){ends[i & 1][0], ends[i >> 1 & 1][1], ends[i >> 2][2]}, corners[i]);
    for (int i = 0; i < 8; i++)
        for (int bit = 1; bit < 8; bit *= 2)
            if (!(i & bit)) draw_line(picture, corners[i], corners[i | bit]);
}

uint32_t *barn_picture_pixels(barn_picture *picture) { return picture->pixels; }

void *barn_picture_png(const barn_picture *picture, const char *legend, size_t *size, barn_error *err) {
    barn_png_function *encode = barn_module_symbol("render", "barn_render_png", "libcairo2", err);
    return encode ? encode(picture, legend, size, err) : NULL;
}
