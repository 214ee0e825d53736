/* marks.c - see marks.h. */
#include "plot/figures/marks.h"
#include <math.h>

enum { HATCH_SPACING = 5, MOST_LEGEND_ROWS = 7, MOST_NOTE_ROWS = 20, KEY_WIDTH = 24, KEY_GAP = 7, COLUMN_GAP = 14 };

/* The ten-colour sequence of M. Petroff, "Accessible Color Sequences for Data Visualization". */
uint32_t layer_colour(size_t index) {
    static const uint32_t colours[] = {0x3f90da, 0xffa90e, 0xbd1f01, 0x94a4a2, 0x832db6,
                                       0xa96b59, 0xe76300, 0xb9ac70, 0x717581, 0x92dadd};
    uint32_t colour = colours[index % G_N_ELEMENTS(colours)];
    return index / G_N_ELEMENTS(colours) % 2 ? (colour >> 1 & 0x7f7f7f) + 0x808080 : colour; /* paler */
}

uint32_t curve_colour(size_t index) {
    static const size_t order[] = {2, 0, 1, 4, 3};
    return layer_colour(order[index % G_N_ELEMENTS(order)]);
}

static void add_step(cairo_t *cr, const frame *f, double from, double to, double value) {
    double y = scale_place(&f->y, isnan(value) ? 0 : value);
    cairo_line_to(cr, scale_place(&f->x, from), y);
    cairo_line_to(cr, scale_place(&f->x, to), y);
}

void trace_steps(cairo_t *cr, const frame *f, const barn_bins *bins, const double *lower, const double *upper) {
    const double *edges = bins->edges[0];
    cairo_new_path(cr);
    for (uint32_t i = 0; i < bins->counts[0]; i++) add_step(cr, f, edges[i], edges[i + 1], upper[i]);
    for (uint32_t i = bins->counts[0]; i-- > 0;) add_step(cr, f, edges[i + 1], edges[i], lower ? lower[i] : 0);
    cairo_close_path(cr);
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

void draw_point(cairo_t *cr, double x, double y, double y_low, double y_high, double radius) {
    set_colour(cr, BLACK, 1);
    cairo_set_line_width(cr, 0.4 * radius);
    cairo_move_to(cr, x, y_low);
    cairo_line_to(cr, x, y_high);
    cairo_stroke(cr);
    cairo_arc(cr, x, y, radius, 0, 2 * G_PI);
    cairo_fill(cr);
}

void legend_add(legend *l, mark_kind kind, uint32_t colour, const char *label) {
    if (!l->entries) l->entries = g_array_new(FALSE, FALSE, sizeof(legend_entry));
    if (label) g_array_append_val(l->entries, ((legend_entry){kind, colour, label}));
}

static double size_of(const legend_entry *entry) { return entry->kind == MARK_NOTE ? NOTE_SIZE : LEGEND_SIZE; }
static double indent_of(const legend_entry *entry) { return entry->kind == MARK_NOTE ? 0 : KEY_WIDTH + KEY_GAP; }
static double row_height(const legend_entry *entry) { return 1.4 * size_of(entry); }

void legend_measure(cairo_t *cr, legend *l) {
    if (!l->entries || !l->entries->len) return;
    const legend_entry *entries = (legend_entry *)l->entries->data;
    size_t count = l->entries->len, most = entries->kind == MARK_NOTE ? MOST_NOTE_ROWS : MOST_LEGEND_ROWS;
    size_t columns = MIN((count + most - 1) / most, 3);
    for (size_t i = 0; i < count; i++)
        l->column_width =
            fmax(l->column_width, indent_of(&entries[i]) + label_width(cr, entries[i].label, size_of(&entries[i])));
    l->rows = (count + columns - 1) / columns;
    l->width = (double)columns * (l->column_width + COLUMN_GAP) - COLUMN_GAP;
    l->height = (double)l->rows * row_height(entries);
}

static void draw_key(cairo_t *cr, const legend_entry *entry, double left, double middle) {
    const double half = 0.45 * LEGEND_SIZE;
    if (entry->kind == MARK_POINT) {
        draw_point(cr, left + KEY_WIDTH / 2.0, middle, middle - half - 1, middle + half + 1, 3);
    } else if (entry->kind == MARK_CURVE || entry->kind == MARK_DASHED_CURVE) {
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
    for (size_t i = 0; l->rows && i < l->entries->len; i++) {
        const legend_entry *entry = &g_array_index(l->entries, legend_entry, i);
        size_t column = i / l->rows, row = i % l->rows;
        double x = left + (double)column * (l->column_width + COLUMN_GAP);
        double middle = top + ((double)row + 0.5) * row_height(entry);
        draw_key(cr, entry, x, middle);
        set_colour(cr, BLACK, 1);
        label_draw(cr, entry->label, size_of(entry), x + indent_of(entry), middle + 0.36 * size_of(entry), 0);
    }
}

void legend_clear(legend *l) { g_clear_pointer(&l->entries, g_array_unref); }
