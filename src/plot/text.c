/* text.c - a histogram as characters: a row a bin where there are few, or else upright bars, or a shaded map. */
#include "plot/bins.h"
#include "plot/style.h"
#include "plot/ticks.h"
#include <barn/plot.h>
#include <internal/histogram.h>
#include <math.h>

enum { DEFAULT_COLUMNS = 80, MOST_ROWS = 20, BAR_HEIGHT = 12, MAP_HEIGHT = 20, MARGIN = 10, TICK_SPACING = 9 };
enum { MOST_NAMED_ROWS = 100 };

typedef struct {
    GString *out;
    const barn_bins *bins;
    size_t width; /* of the bars or the map */
    bool log, holds_sums;
    const double *points; /* a graph's x, or NULL */
    double bottom, top;   /* the contents at the ends of the scale */
} canvas;

/* Where the scale has a content, from 0 to 1. */
static double level_of(const canvas *c, double value) {
    double level =
        c->log ? log(value / c->bottom) / log(c->top / c->bottom) : (value - c->bottom) / (c->top - c->bottom);
    return level > 0 ? MIN(level, 1) : 0;
}

static double value_at(const canvas *c, double level) {
    return c->log ? c->bottom * pow(c->top / c->bottom, level) : c->bottom + level * (c->top - c->bottom);
}

static void fit_scale(canvas *c, const double *values, size_t count) {
    double least = c->log ? INFINITY : 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]) || (c->log && values[i] <= 0)) continue;
        least = MIN(least, values[i]);
        most = MAX(most, values[i]);
    }
    c->top = most > 0 || least < 0 ? most : 1;
    c->bottom = c->log ? MIN(least, c->top) / 2 : least;
}

/* A length out of `steps`. Whatever is not empty shows. */
static size_t length_of(const canvas *c, double value, size_t steps) {
    size_t length = (size_t)lround(level_of(c, value) * (double)steps);
    return MAX(length, value > 0);
}

static void append_repeated(GString *out, const char *text, size_t times) {
    while (times--) g_string_append(out, text);
}

static void end_line(GString *out) {
    while (out->len && out->str[out->len - 1] == ' ') g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

static void append_row_label(GString *out, const canvas *c, uint32_t bin) {
    char low[BARN_NUMBER_SIZE], high[BARN_NUMBER_SIZE];
    const double *edges = c->bins->edges[0];
    double step = (edges[bin + 1] - edges[bin]) / 100;
    if (c->points) {
        g_string_append(out, barn_plot_number(c->points[bin], low));
    } else if (barn_axis_is_category(c->bins->axes)) {
        g_autofree char *name = barn_plot_printable(barn_axis_bin_label(c->bins->axes, bin));
        g_string_append(out, name);
    } else {
        g_string_append_printf(out, "[%s, %s)", barn_ticks_label(edges[bin], step, low),
                               barn_ticks_label(edges[bin + 1], step, high));
    }
}

static void draw_rows(canvas *c) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const barn_bins *bins = c->bins;
    char number[BARN_NUMBER_SIZE];
    g_autoptr(GString) label = g_string_new(NULL);
    size_t label_width = 0, number_width = 0;
    uint32_t rows = MIN(bins->counts[0], MOST_NAMED_ROWS);
    for (uint32_t i = 0; i < rows; i++) {
        append_row_label(g_string_truncate(label, 0), c, i);
        label_width = MAX(label_width, (size_t)g_utf8_strlen(label->str, -1));
        number_width = MAX(number_width, strlen(barn_plot_number(bins->values[i], number)));
    }
    fit_scale(c, bins->values, bins->counts[0]);
    if (!c->log) c->bottom = 0;
    size_t taken = label_width + number_width + 4, room = MAX(c->width + MARGIN, taken + MARGIN) - taken;
    for (uint32_t i = 0; i < rows; i++) {
        append_row_label(g_string_truncate(label, 0), c, i);
        append_repeated(c->out, " ", label_width - (size_t)g_utf8_strlen(label->str, -1));
        g_string_append_printf(c->out, "%s  %*s │", label->str, (int)number_width,
                               barn_plot_number(bins->values[i], number));
        size_t length = bins->values[i] > 0 ? length_of(c, bins->values[i], 8 * room) : 0;
        append_repeated(c->out, "█", length / 8);
        g_string_append(c->out, eighths[length % 8]);
        end_line(c->out);
    }
    if (rows < bins->counts[0]) g_string_append_printf(c->out, "and %u more\n", bins->counts[0] - rows);
}

/* How the bins of an axis fall on characters: `group` bins to a cell, and `repeat` characters to a cell. */
typedef struct {
    size_t cells, group, repeat;
} layout;

static layout lay_out(size_t bins, size_t room) {
    size_t group = (bins + room - 1) / room, cells = (bins + group - 1) / group;
    return (layout){cells, group, MIN(room / cells, 4)};
}

/* Writes a label centred on a column, unless it would touch the one before. */
static bool place_label(GString *labels, size_t column, const char *text) {
    size_t start = MARGIN + column - MIN(strlen(text) / 2, MARGIN);
    if (labels->len && start <= labels->len) return false;
    append_repeated(labels, " ", start - labels->len);
    g_string_append(labels, text);
    return true;
}

static void draw_x_axis(const canvas *c, layout x) {
    const double *edges = c->bins->edges[0];
    size_t bins = c->bins->counts[0], width = x.cells * x.repeat;
    g_autofree bool *marked = g_new0(bool, width + 1);
    g_autoptr(GString) labels = g_string_new(NULL);
    char text[BARN_NUMBER_SIZE];
    if (barn_bins_are_even(c->bins)) {
        barn_ticks ticks = barn_ticks_find(edges[0], edges[bins], (double)width / TICK_SPACING);
        double per_unit = (double)(bins * x.repeat) / (double)x.group / (edges[bins] - edges[0]);
        for (size_t i = 0; i < ticks.count; i++) {
            double place = (ticks.values[i] - edges[0]) * per_unit + 1e-6;
            size_t column = place > 0 ? (size_t)MIN(place, (double)width) : 0;
            marked[column] |= place_label(labels, column, barn_ticks_label(ticks.values[i], ticks.step, text));
        }
    } else {
        for (size_t cell = 0; cell <= x.cells; cell += (TICK_SPACING + x.repeat - 1) / x.repeat)
            marked[cell * x.repeat] =
                place_label(labels, cell * x.repeat, barn_plot_number(edges[MIN(cell * x.group, bins)], text));
    }
    g_string_append_printf(c->out, "%*s└", MARGIN - 1, "");
    for (size_t column = 0; column < width + marked[width]; column++)
        g_string_append(c->out, marked[column] ? "┬" : "─");
    g_string_append_printf(c->out, "\n%s\n", labels->str);
}

static void start_row(GString *out, bool labelled, double value) {
    char text[BARN_NUMBER_SIZE] = "";
    if (labelled && strlen(barn_plot_number(value, text)) > MARGIN - 2)
        g_ascii_formatd(text, sizeof text, "%.2g", value);
    g_string_append_printf(out, "%*s %s", MARGIN - 2, text, labelled ? "┤" : "│");
}

/* What is no sum is averaged, over the bins that have something. */
static double *sum_groups(const canvas *c, layout x, layout y) {
    const barn_bins *bins = c->bins;
    size_t cells = x.cells * y.cells;
    double *sums = g_new0(double, cells);
    g_autofree size_t *filled = g_new0(size_t, cells);
    for (size_t i = 0; i < bins->counts[0]; i++)
        for (size_t j = 0; j < bins->counts[1]; j++) {
            size_t cell = i / x.group * y.cells + j / y.group, bin = i * bins->counts[1] + j;
            sums[cell] += bins->values[bin];
            filled[cell] += bins->values[bin] != 0 || bins->variances[bin] != 0;
        }
    for (size_t cell = 0; !c->holds_sums && cell < cells; cell++) sums[cell] /= (double)MAX(filled[cell], 1);
    return sums;
}

static void draw_bars(canvas *c) {
    static const char *const eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    layout x = lay_out(c->bins->counts[0], c->width);
    g_autofree double *sums = sum_groups(c, x, lay_out(1, 1));
    fit_scale(c, sums, x.cells);
    if (c->bottom < 0 && c->bottom > -c->top / BAR_HEIGHT) c->bottom = 0;
    for (size_t row = BAR_HEIGHT; row-- > 0;) {
        start_row(c->out, (row + 1) % (BAR_HEIGHT / 2) == 0 || (row == 0 && c->bottom != 0),
                  value_at(c, row ? (double)(row + 1) / BAR_HEIGHT : 0));
        for (size_t cell = 0; cell < x.cells; cell++) {
            size_t height = length_of(c, sums[cell], 8 * BAR_HEIGHT);
            append_repeated(c->out, eighths[CLAMP(height, 8 * row, 8 * row + 8) - 8 * row], x.repeat);
        }
        end_line(c->out);
    }
    draw_x_axis(c, x);
    if (x.group > 1) g_string_append_printf(c->out, "%*s%zu bins to a bar\n", MARGIN, "", x.group);
}

static void draw_map(canvas *c) {
    static const char *const shades[] = {" ", "·", "░", "▒", "▓", "█"};
    layout x = lay_out(c->bins->counts[0], c->width), y = lay_out(c->bins->counts[1], MAP_HEIGHT);
    g_autofree double *sums = sum_groups(c, x, y);
    fit_scale(c, sums, x.cells * y.cells);
    for (size_t row = y.cells; row-- > 0;) {
        start_row(c->out, row % 4 == 0 || y.cells <= 8, c->bins->edges[1][row * y.group]);
        for (size_t cell = 0; cell < x.cells; cell++) {
            double sum = sums[cell * y.cells + row];
            append_repeated(c->out, shades[sum ? MAX(length_of(c, sum, G_N_ELEMENTS(shades) - 1), 1) : 0], x.repeat);
        }
        end_line(c->out);
    }
    draw_x_axis(c, x);
    char top[BARN_NUMBER_SIZE];
    g_string_append_printf(c->out, "%*s·░▒▓█ up to %s a cell\n", MARGIN, "", barn_plot_number(c->top, top));
}

/* A map's axis of categories is numbered from 0. */
static void append_categories(GString *out, const char *direction, const barn_axis_spec *axis) {
    if (!barn_axis_is_category(axis)) return;
    g_string_append_printf(out, "%*s%s:", MARGIN, "", direction);
    for (uint32_t i = 0; i < MIN(axis->bins, MOST_ROWS); i++) {
        g_autofree char *name = barn_plot_printable(barn_axis_bin_label(axis, i));
        g_string_append_printf(out, "%s %s", i ? "," : "", name);
    }
    g_string_append(out, axis->bins > MOST_ROWS ? ", ...\n" : "\n");
}

static void append_figure(GString *out, const char *name, double value) {
    char text[BARN_NUMBER_SIZE];
    g_string_append_printf(out, "   %s %s", name, barn_plot_number(value, text));
}

/* The mean and deviation are those of the bins' centres. */
static void append_figures(GString *out, const barn_bins *bins) {
    const double *edges = bins->edges[0];
    double sum = 0, mean = 0, spread = 0;
    for (size_t i = 0; i < (size_t)bins->counts[0] * bins->counts[1]; i++) sum += bins->values[i];
    g_string_append_printf(out, "%*s", MARGIN - 3, "");
    append_figure(out, "in range", sum);
    if (bins->axis_count == 1 && sum > 0 && !barn_axis_is_category(bins->axes)) {
        for (uint32_t i = 0; i < bins->counts[0]; i++)
            mean += bins->values[i] / sum * (edges[i] / 2 + edges[i + 1] / 2);
        for (uint32_t i = 0; i < bins->counts[0]; i++)
            spread += bins->values[i] / sum * pow(edges[i] / 2 + edges[i + 1] / 2 - mean, 2);
        append_figure(out, "mean", mean);
        if (spread >= 0) append_figure(out, "std", sqrt(spread));
    }
    if (bins->underflow) append_figure(out, "underflow", bins->underflow);
    if (bins->overflow) append_figure(out, bins->axis_count == 1 ? "overflow" : "outside", bins->overflow);
    end_line(out);
}

static void append_heading(GString *out, const char *title, const char *x, const char *y) {
    g_autofree char *axes = x && y ? g_strdup_printf("%s against %s", y, x) : g_strdup(x);
    g_autofree char *heading = g_strjoin(": ", title, g_strcmp0(axes, title) ? axes : NULL, NULL);
    g_autofree char *printable = barn_plot_printable(heading);
    g_string_append_printf(out, "%s\n", printable);
}

char *barn_plot_text(const barn_histogram *histogram, const barn_plot_options *options, barn_error *err) {
    g_auto(barn_plot_style) how = {0};
    barn_plot_style_find(&how, options, barn_histogram_name(histogram));
    if (how.blind->len) {
        barn_fail(err, BARN_ERROR_USAGE, "only a picture can be blinded; draw it as svg, png, pdf or html");
        return NULL;
    }
    g_auto(barn_bins) bins = {0};
    if (!barn_bins_read(&bins, histogram, err)) return NULL;
    size_t columns = CLAMP(options && options->columns ? options->columns : DEFAULT_COLUMNS, 3 * MARGIN, 1000);
    canvas c = {.out = g_string_new(NULL), .bins = &bins, .width = columns - MARGIN - 2, .log = how.log};
    append_heading(c.out, how.title ? how.title : barn_histogram_name(histogram),
                   how.x_label ? how.x_label : bins.labels[0],
                   how.y_label && bins.axis_count == 2 ? how.y_label : bins.labels[1]);
    barn_storage storage = barn_histogram_storage(histogram);
    size_t count = bins.counts[0];
    g_autofree double *points = barn_storage_is_graph(storage) ? g_new(double, 3 * count) : NULL;
    if (points) barn_histogram_read_x(histogram, points, points + count, points + 2 * count);
    c.points = points;
    c.holds_sums = storage == BARN_SUMS;
    if (count == 0 || bins.counts[1] == 0) {
        g_string_append_printf(c.out, "%*sno bins\n", MARGIN, "");
    } else if (bins.axis_count == 2) {
        draw_map(&c);
        append_categories(c.out, "across", &bins.axes[0]);
        append_categories(c.out, "upwards", &bins.axes[1]);
    } else if (count <= MOST_ROWS || points || barn_axis_is_category(bins.axes)) {
        draw_rows(&c);
    } else {
        draw_bars(&c);
    }
    if (c.holds_sums) append_figures(c.out, &bins);
    return g_string_free(c.out, FALSE);
}
