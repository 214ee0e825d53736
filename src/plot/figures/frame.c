/* frame.c - scales, and the box of axes around a plot. */
#include "plot/figures/pen.h"
#include "plot/ticks.h"
#include <math.h>

enum { MAJOR_TICK = 9, MINOR_TICK = 4, X_TICK_SPACING = 62, Y_TICK_SPACING = 32, TALL_FRAME = 150 };

double scale_place(const scale *s, double value) {
    double share = s->log ? log(value / s->low) / log(s->high / s->low) : (value - s->low) / (s->high - s->low);
    return s->from + (share > -1 ? MIN(share, 2) : -1) * (s->to - s->from);
}

scale scale_of_edges(const double *edges, uint32_t bins, bool log, double from, double to) {
    uint32_t first = 0;
    while (first < bins && edges[first] <= 0) first++;
    log &= first < bins;
    return (scale){edges[log ? first : 0], edges[bins], log, from, to};
}

typedef struct {
    double place;
    bool is_major;
    char label[2 * BARN_NUMBER_SIZE]; /* may be empty */
} tick;

static tick *add_tick(GArray *ticks, const scale *s, double value, bool is_major) {
    g_array_append_val(ticks, ((tick){.place = scale_place(s, value), .is_major = is_major}));
    return &g_array_index(ticks, tick, ticks->len - 1);
}

static void name_tick(tick *t, double value, double step) {
    char text[BARN_NUMBER_SIZE];
    char *exponent = strchr(barn_ticks_label(fabs(value), step, text), 'e');
    const char *sign = value < 0 ? "−" : "";
    if (!exponent) {
        g_snprintf(t->label, sizeof t->label, "%s%s", sign, text);
        return;
    }
    *exponent = 0;
    long power = strtol(exponent + 1, NULL, 10);
    g_snprintf(t->label, sizeof t->label, "%s%s×10^{%s%ld}", sign, text, power < 0 ? "−" : "", labs(power));
}

static void add_linear_ticks(GArray *ticks, const scale *s, double spacing) {
    barn_ticks major = barn_ticks_find(s->low, s->high, fabs(s->to - s->from) / spacing);
    barn_ticks minor = barn_ticks_find(s->low, s->high, (s->high - s->low) / major.step * 5);
    for (size_t i = 0; i < major.count; i++)
        name_tick(add_tick(ticks, s, major.values[i], true), major.values[i], major.step);
    for (size_t i = 0; i < minor.count; i++) add_tick(ticks, s, minor.values[i], false);
}

static void add_log_ticks(GArray *ticks, const scale *s, double spacing) {
    double decades = log10(s->high) - log10(s->low);
    int stride = (int)ceil(0.6 * decades * spacing / fabs(s->to - s->from));
    for (int power = (int)floor(log10(s->low)); power <= (int)floor(log10(s->high) + 1e-9); power++)
        for (int digit = 1; digit <= (stride > 1 ? 1 : 9); digit++) {
            double value = digit * pow(10, power);
            if (value < s->low * (1 - 1e-9) || value > s->high * (1 + 1e-9)) continue;
            tick *t = add_tick(ticks, s, value, digit == 1 && power % stride == 0);
            if (decades < 2 ? digit == 1 || digit == 2 || digit == 5 : t->is_major && (power == 0 || power == 1))
                name_tick(t, value, pow(10, power));
            else if (t->is_major)
                g_snprintf(t->label, sizeof t->label, "10^{%s%d}", power < 0 ? "−" : "", abs(power));
        }
}

static GArray *find_ticks(const scale *s, double spacing) {
    GArray *ticks = g_array_new(FALSE, FALSE, sizeof(tick));
    if (!isfinite(s->high - s->low) || !(s->low < s->high)) return ticks;
    (s->log && s->high / s->low > 5 ? add_log_ticks : add_linear_ticks)(ticks, s, spacing);
    return ticks;
}

static void add_line(cairo_t *cr, double x, double y, double dx, double dy) {
    cairo_move_to(cr, x, y);
    cairo_rel_line_to(cr, dx, dy);
}

static void add_box(cairo_t *cr, const frame *f) {
    cairo_rectangle(cr, f->x.from, f->y.to, f->x.to - f->x.from, f->y.from - f->y.to);
}

void frame_clip(cairo_t *cr, const frame *f) {
    add_box(cr, f);
    cairo_clip(cr);
}

static void draw_x_axis(cairo_t *cr, const frame *f, const char *title) {
    g_autoptr(GArray) ticks = find_ticks(&f->x, X_TICK_SPACING);
    double free_from = 0;
    for (const tick *t = (tick *)ticks->data; t && t < (tick *)ticks->data + ticks->len; t++) {
        double length = t->is_major ? MAJOR_TICK : MINOR_TICK, width = label_width(cr, t->label, TICK_SIZE);
        add_line(cr, t->place, f->y.from, 0, -length);
        add_line(cr, t->place, f->y.to, 0, length);
        cairo_stroke(cr);
        if (!title || !*t->label || t->place - width / 2 < free_from || t->place + width / 2 > PANEL_WIDTH) continue;
        label_draw(cr, t->label, TICK_SIZE, t->place, f->y.from + 20, 0.5);
        free_from = t->place + width / 2 + 6;
    }
    if (!title) return;
    double size = TITLE_SIZE * fmin(1, (f->x.to - 8) / label_width(cr, title, TITLE_SIZE));
    label_draw(cr, title, size, f->x.to, f->y.from + 46, 1);
}

/* Returns the width of the widest number. */
static double draw_y_ticks(cairo_t *cr, const frame *f, bool is_bar) {
    g_autoptr(GArray) ticks =
        find_ticks(&f->y, f->y.from - f->y.to < TALL_FRAME ? 0.6 * Y_TICK_SPACING : Y_TICK_SPACING);
    double widest = 0;
    for (const tick *t = (tick *)ticks->data; t && t < (tick *)ticks->data + ticks->len; t++) {
        double length = (t->is_major ? MAJOR_TICK : MINOR_TICK) / (is_bar ? 2.0 : 1);
        if (!is_bar) add_line(cr, f->x.from, t->place, length, 0);
        add_line(cr, f->x.to, t->place, -length, 0);
        cairo_stroke(cr);
        label_draw(cr, t->label, TICK_SIZE, is_bar ? f->x.to + 5 : f->x.from - 6, t->place + 0.36 * TICK_SIZE, !is_bar);
        widest = fmax(widest, label_width(cr, t->label, TICK_SIZE));
    }
    return widest;
}

static void draw_box(cairo_t *cr, const frame *f) {
    set_colour(cr, BLACK, 1);
    cairo_set_line_width(cr, 1);
    add_box(cr, f);
    cairo_stroke(cr);
}

void frame_draw(cairo_t *cr, const frame *f, const char *x_title, const char *y_title) {
    draw_box(cr, f);
    draw_x_axis(cr, f, x_title);
    double x = fmax(f->x.from - fmax(draw_y_ticks(cr, f, false), 36) - 16, TITLE_SIZE - 2);
    double height = f->y.from - f->y.to, size = TITLE_SIZE * fmin(1, height / label_width(cr, y_title, TITLE_SIZE));
    bool is_tall = height >= TALL_FRAME;
    label_draw_upright(cr, y_title, size, x, is_tall ? f->y.to : f->y.to + height / 2, is_tall ? 1 : 0.5);
}

void frame_draw_bar(cairo_t *cr, const frame *bar) {
    draw_box(cr, bar);
    draw_y_ticks(cr, bar, true);
}
