/* frame.c - the box of axes around a plot. */
#include "plot/figures/pen.h"
#include "plot/ticks.h"
#include <math.h>

enum { MAJOR_TICK = 9, MINOR_TICK = 4, X_TICK_SPACING = 62, Y_TICK_SPACING = 32, TALL_FRAME = 150 };
enum { LEAST_NAME_SIZE = 11, MOST_NAME_ROOM = 110 };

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

/* The numbers of an axis have equally many decimals: 0.05, 0.10. */
static void pad_decimals(tick *t, double step) {
    int wanted = (int)-floor(log10(step) + 1e-9);
    if (wanted <= 0 || g_str_equal(t->label, "0") || strchr(t->label, '^')) return;
    if (!strchr(t->label, '.')) g_strlcat(t->label, ".", sizeof t->label);
    for (int have = (int)strlen(strchr(t->label, '.')) - 1; have < wanted; have++)
        g_strlcat(t->label, "0", sizeof t->label);
}

static void add_linear_ticks(GArray *ticks, const scale *s, double spacing) {
    barn_ticks major = barn_ticks_find(s->low, s->high, fabs(s->to - s->from) / spacing);
    barn_ticks minor = barn_ticks_find(s->low, s->high, (s->high - s->low) / major.step * 5);
    for (size_t i = 0; i < major.count; i++) {
        tick *t = add_tick(ticks, s, major.values[i], true);
        name_tick(t, major.values[i], major.step);
        pad_decimals(t, major.step);
    }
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
    if (s->categories || !isfinite(s->high - s->low) || !(s->low < s->high)) return ticks;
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

/* The page's place of a category's lower edge, plus `share` of its width. */
static double category_place(const scale *s, guint index, double share) {
    return scale_place(s, s->start + (s->end - s->start) * (index + share) / s->categories->len);
}

static double category_pitch(const scale *s) {
    return fabs((s->to - s->from) * (s->end - s->start) / (s->high - s->low)) / s->categories->len;
}

/* Of many categories, only every so many are named. */
static guint category_stride(const scale *s) {
    return (guint)CLAMP(ceil(1.4 * LEAST_NAME_SIZE / category_pitch(s)), 1, s->categories->len);
}

static bool is_named_scale(const scale *s) { return s->categories && s->categories->len; }

static bool is_within(const scale *s, double place) { return (place - s->from) * (place - s->to) <= 0; }

static double widest_category(cairo_t *cr, const scale *s, double size) {
    double widest = 0;
    for (guint i = 0; i < s->categories->len; i += category_stride(s))
        widest = fmax(widest, label_width(cr, s->categories->pdata[i], size));
    return widest;
}

static bool are_categories_slanted(cairo_t *cr, const scale *x) {
    return is_named_scale(x) && widest_category(cr, x, LEAST_NAME_SIZE) > category_pitch(x) - 6;
}

double frame_room_below(cairo_t *cr, const scale *x) {
    if (!are_categories_slanted(cr, x)) return 0;
    return fmax(fmin(widest_category(cr, x, LEAST_NAME_SIZE), MOST_NAME_ROOM) / G_SQRT2 - 8, 0);
}

double frame_room_beside(cairo_t *cr, const scale *y) {
    return is_named_scale(y) ? fmax(fmin(widest_category(cr, y, LEAST_NAME_SIZE), MOST_NAME_ROOM) - 46, 0) : 0;
}

static void draw_x_categories(cairo_t *cr, const frame *f, bool is_named) {
    const scale *x = &f->x;
    bool is_slanted = are_categories_slanted(cr, x);
    double size = TICK_SIZE * fmin(1, (category_pitch(x) - 6) / widest_category(cr, x, TICK_SIZE));
    for (guint i = 0; i < x->categories->len; i += category_stride(x)) {
        const char *name = x->categories->pdata[i];
        double middle = category_place(x, i, 0.5), edge = category_place(x, i, 0);
        if (!is_within(x, middle)) continue;
        add_line(cr, edge, f->y.from, 0, -MINOR_TICK);
        add_line(cr, edge, f->y.to, 0, MINOR_TICK);
        cairo_stroke(cr);
        if (is_named && is_slanted)
            label_draw_turned(cr, name, label_size_within(cr, name, LEAST_NAME_SIZE, MOST_NAME_ROOM), middle + 4,
                              f->y.from + 12, 1, G_PI_4);
        else if (is_named)
            label_draw(cr, name, size, middle, f->y.from + 20, 0.5);
    }
}

/* Returns the width of the widest name. */
static double draw_y_categories(cairo_t *cr, const frame *f) {
    for (guint i = 0; i < f->y.categories->len; i += category_stride(&f->y)) {
        const char *name = f->y.categories->pdata[i];
        double middle = category_place(&f->y, i, 0.5),
               size = label_size_within(cr, name, LEAST_NAME_SIZE, MOST_NAME_ROOM);
        if (is_within(&f->y, middle)) label_draw(cr, name, size, f->x.from - 6, middle + 0.36 * size, 1);
    }
    return fmin(widest_category(cr, &f->y, LEAST_NAME_SIZE), MOST_NAME_ROOM);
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
    if (is_named_scale(&f->x)) draw_x_categories(cr, f, title != NULL);
    if (!title) return;
    label_draw(cr, title, label_size_within(cr, title, TITLE_SIZE, f->x.to - 8), f->x.to,
               f->y.from + 46 + frame_room_below(cr, &f->x), 1);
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
    double widest = is_named_scale(&f->y) ? draw_y_categories(cr, f) : draw_y_ticks(cr, f, false);
    double x = fmax(f->x.from - fmax(widest, 36) - 16, TITLE_SIZE - 2);
    double height = f->y.from - f->y.to, size = label_size_within(cr, y_title, TITLE_SIZE, height);
    bool is_tall = height >= TALL_FRAME;
    label_draw_turned(cr, y_title, size, x, is_tall ? f->y.to : f->y.to + height / 2, is_tall ? 1 : 0.5, G_PI_2);
}

void frame_draw_bar(cairo_t *cr, const frame *bar) {
    draw_box(cr, bar);
    draw_y_ticks(cr, bar, true);
}
