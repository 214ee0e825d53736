/* marks.c - see marks.h. */
#include "plot/figures/marks.h"
#include <math.h>

enum { HATCH_SPACING = 5, MOST_LEGEND_ROWS = 7, MOST_NOTE_ROWS = 20, KEY_WIDTH = 24, KEY_GAP = 7, COLUMN_GAP = 14 };

/* The ten-colour sequence of M. Petroff, "Accessible Color Sequences for Data Visualization". */
uint32_t layer_colour(size_t index) {
    static const uint32_t colours[LAYER_COLOURS] = {0x3f90da, 0xffa90e, 0xbd1f01, 0x94a4a2, 0x832db6,
                                                    0xa96b59, 0xe76300, 0xb9ac70, 0x717581, 0x92dadd};
    uint32_t colour = colours[index % G_N_ELEMENTS(colours)];
    return index / G_N_ELEMENTS(colours) % 2 ? (colour >> 1 & 0x7f7f7f) + 0x808080 : colour; /* paler */
}

uint32_t curve_colour(size_t index) {
    static const size_t order[] = {2, 0, 1, 4, 3};
    return layer_colour(order[index % G_N_ELEMENTS(order)]);
}

bool read_colour(const char *text, uint32_t *colour) {
    static const struct {
        const char *name;
        uint32_t rgb;
    } names[] = {{"black", 0x000000},  {"white", 0xffffff},  {"gray", 0x808080},    {"grey", 0x808080},
                 {"silver", 0xc0c0c0}, {"red", 0xff0000},    {"maroon", 0x800000},  {"orange", 0xffa500},
                 {"gold", 0xffd700},   {"yellow", 0xffff00}, {"olive", 0x808000},   {"lime", 0x00ff00},
                 {"green", 0x008000},  {"teal", 0x008080},   {"cyan", 0x00ffff},    {"blue", 0x0000ff},
                 {"navy", 0x000080},   {"purple", 0x800080}, {"magenta", 0xff00ff}, {"pink", 0xffc0cb},
                 {"brown", 0xa52a2a},  {"violet", 0xee82ee}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(text, names[i].name) != 0) continue;
        *colour = names[i].rgb;
        return true;
    }
    size_t digits = *text == '#' ? strspn(text + 1, "0123456789abcdefABCDEF") : 0;
    if ((digits != 3 && digits != 6) || text[1 + digits]) return false;
    *colour = 0;
    for (size_t i = 0; i < 6; i++) *colour = *colour << 4 | (uint32_t)g_ascii_xdigit_value(text[1 + i * digits / 6]);
    return true;
}

static void add_step(cairo_t *cr, const frame *f, double from, double to, double value) {
    double y = scale_place(&f->y, isnan(value) ? 0 : value);
    cairo_line_to(cr, scale_place(&f->x, from), y);
    cairo_line_to(cr, scale_place(&f->x, to), y);
}

void trace_area(cairo_t *cr, const frame *f, const spot *spots, size_t count) {
    cairo_new_path(cr);
    for (const spot *at = spots; at < spots + count; at++) add_step(cr, f, at->left, at->right, at->value + at->above);
    for (const spot *at = spots + count; at-- > spots;) add_step(cr, f, at->right, at->left, at->value - at->below);
    cairo_close_path(cr);
}

static void add_bar(cairo_t *cr, const frame *f, const spot *at) {
    if (!isfinite(at->below + at->above)) return;
    cairo_move_to(cr, scale_place(&f->x, at->x), scale_place(&f->y, at->value - at->below));
    cairo_line_to(cr, scale_place(&f->x, at->x), scale_place(&f->y, at->value + at->above));
}

void draw_steps(cairo_t *cr, const frame *f, const series *s) {
    cairo_new_path(cr);
    for (const spot *at = s->spots; at < s->spots + s->count; at++) {
        if (isnan(at->value) || (at > s->spots && at[-1].right != at->left)) cairo_new_sub_path(cr);
        if (!isnan(at->value)) add_step(cr, f, at->left, at->right, at->value);
    }
    set_colour(cr, s->colour, 1);
    cairo_set_line_width(cr, s->has_bars ? 1.7 : 2.2);
    cairo_stroke(cr);
    for (const spot *at = s->spots; s->has_bars && at < s->spots + s->count; at++)
        if (!isnan(at->value)) add_bar(cr, f, at);
    cairo_set_line_width(cr, 1);
    cairo_stroke(cr);
}

static void draw_dot(cairo_t *cr, double x, double y, double radius) {
    cairo_set_line_width(cr, 0.4 * radius);
    cairo_stroke(cr);
    cairo_arc(cr, x, y, radius, 0, 2 * G_PI);
    cairo_fill(cr);
}

void draw_points(cairo_t *cr, const frame *f, const series *s) {
    set_colour(cr, s->colour, 1);
    size_t shown = 0;
    for (const spot *at = s->spots; at < s->spots + s->count; at++) shown += at->x >= f->x.low && at->x <= f->x.high;
    double radius = CLAMP(0.42 * (f->x.to - f->x.from) / (double)MAX(shown, 1), 1.2, 3.2);
    for (const spot *at = s->spots; at < s->spots + s->count; at++) {
        if (!isfinite(at->value) || (s->mark == MARK_POINT && at->value == 0 && at->below == 0)) continue;
        double y = scale_place(&f->y, at->value);
        add_bar(cr, f, at);
        if (s->shows_width) {
            cairo_move_to(cr, scale_place(&f->x, at->left), y);
            cairo_line_to(cr, scale_place(&f->x, at->right), y);
        }
        draw_dot(cr, scale_place(&f->x, at->x), y, radius);
    }
}

void shade_blinded(cairo_t *cr, const frame *f, const barn_plot_style *style) {
    for (guint i = 0; i < style->blind->len; i++) {
        barn_plot_range range = g_array_index(style->blind, barn_plot_range, i);
        double left = scale_place(&f->x, range.low), right = scale_place(&f->x, range.high);
        cairo_rectangle(cr, left, f->y.to, right - left, f->y.from - f->y.to);
    }
    set_colour(cr, PALE, 1);
    cairo_fill(cr);
}

void fill_layer(cairo_t *cr, uint32_t colour, bool is_alone) {
    set_colour(cr, colour, is_alone ? 0.3 : 1);
    cairo_fill_preserve(cr);
    set_colour(cr, is_alone ? colour : BLACK, is_alone ? 1 : 0.45);
    cairo_set_line_width(cr, is_alone ? 1.6 : 0.5);
    cairo_stroke(cr);
}

void fill_hatched(cairo_t *cr) {
    double left, top, right, bottom;
    cairo_save(cr);
    cairo_clip(cr);
    cairo_clip_extents(cr, &left, &top, &right, &bottom);
    set_colour(cr, BLACK, 0.08);
    cairo_paint(cr);
    for (int line = 0; line * HATCH_SPACING < right - left + bottom - top; line++) {
        cairo_move_to(cr, left + line * HATCH_SPACING, top);
        cairo_rel_line_to(cr, top - bottom, bottom - top);
    }
    set_colour(cr, BLACK, 0.6);
    cairo_set_line_width(cr, 0.7);
    cairo_stroke(cr);
    cairo_restore(cr);
}

void stroke_curve(cairo_t *cr, uint32_t colour, bool dashed) {
    cairo_save(cr);
    set_colour(cr, colour, 1);
    cairo_set_line_width(cr, dashed ? 1.6 : 2.2);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    cairo_set_dash(cr, (double[]){6, 4}, dashed ? 2 : 0, 0);
    cairo_stroke(cr);
    cairo_restore(cr);
}

void legend_add(legend *l, mark_kind kind, uint32_t colour, const char *label) {
    if (!l->entries) l->entries = g_array_new(FALSE, FALSE, sizeof(legend_entry));
    if (label) g_array_append_val(l->entries, ((legend_entry){kind, colour, label}));
}

static double size_of(const legend_entry *entry) { return entry->kind == MARK_NOTE ? NOTE_SIZE : LEGEND_SIZE; }
static double indent_of(const legend_entry *entry) { return entry->kind == MARK_NOTE ? 0 : KEY_WIDTH + KEY_GAP; }

static double row_height(const legend *l) {
    const legend_entry *first = (legend_entry *)l->entries->data;
    return (first->kind == MARK_NOTE ? 1.55 : 1.4) * size_of(first);
}

void legend_measure(cairo_t *cr, legend *l, double room) {
    if (!l->entries || !l->entries->len) return;
    const legend_entry *entries = (legend_entry *)l->entries->data;
    size_t count = l->entries->len, most = entries->kind == MARK_NOTE ? MOST_NOTE_ROWS : MOST_LEGEND_ROWS;
    for (size_t i = 0; i < count; i++)
        l->column_width =
            fmax(l->column_width, indent_of(&entries[i]) + label_width(cr, entries[i].label, size_of(&entries[i])));
    size_t columns = MIN((count + most - 1) / most, 3);
    while (columns > 1 && (double)columns * (l->column_width + COLUMN_GAP) > 1.3 * room) columns--;
    l->rows = (count + columns - 1) / columns;
    l->width = (double)columns * (l->column_width + COLUMN_GAP) - COLUMN_GAP;
    l->height = (double)l->rows * row_height(l);
    l->shrink = fmin(fmin(1, room / l->width), 0.7 * PANEL_HEIGHT / l->height);
    l->width *= l->shrink;
    l->height *= l->shrink;
}

static void draw_key(cairo_t *cr, const legend_entry *entry, double left, double middle) {
    const double half = 0.45 * LEGEND_SIZE;
    if (entry->kind == MARK_POINT || entry->kind == MARK_MEASURE) {
        set_colour(cr, entry->colour, 1);
        cairo_move_to(cr, left + KEY_WIDTH / 2.0, middle - half - 1);
        cairo_rel_line_to(cr, 0, 2 * half + 2);
        draw_dot(cr, left + KEY_WIDTH / 2.0, middle, 3);
    } else if (entry->kind == MARK_STEPS || entry->kind == MARK_CURVE || entry->kind == MARK_DASHED_CURVE) {
        cairo_move_to(cr, left, middle);
        cairo_rel_line_to(cr, KEY_WIDTH, 0);
        stroke_curve(cr, entry->colour, entry->kind == MARK_DASHED_CURVE);
    } else if (entry->kind != MARK_NOTE) {
        cairo_rectangle(cr, left, middle - half, KEY_WIDTH, 2 * half);
        if (entry->kind == MARK_BAND)
            fill_hatched(cr);
        else
            fill_layer(cr, entry->colour, entry->kind == MARK_LONE_LAYER);
    }
}

void legend_draw(cairo_t *cr, const legend *l, double left, double top) {
    if (!l->rows) return;
    cairo_save(cr);
    cairo_translate(cr, left, top);
    cairo_scale(cr, l->shrink, l->shrink);
    for (size_t i = 0; i < l->entries->len; i++) {
        const legend_entry *entry = &g_array_index(l->entries, legend_entry, i);
        size_t column = i / l->rows, row = i % l->rows;
        double x = (double)column * (l->column_width + COLUMN_GAP);
        double middle = ((double)row + 0.5) * row_height(l);
        draw_key(cr, entry, x, middle);
        set_colour(cr, BLACK, 1);
        label_draw(cr, entry->label, size_of(entry), x + indent_of(entry), middle + 0.36 * size_of(entry), 0);
    }
    cairo_restore(cr);
}

void legend_clear(legend *l) { g_clear_pointer(&l->entries, g_array_unref); }
