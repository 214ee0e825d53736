/* heading.c - the words around a plot: its title, and the experiment's label in that experiment's style. */
#include "plot/figures/pen.h"
#include "plot/ticks.h"
#include <math.h>

typedef struct {
    const char *name, *font;
    const char *name_opening, *status_opening; /* markup; the name takes three closing braces, and the status two */
    bool is_inside;                            /* the frame, and not over it */
} house_style;

/* The Liberation fonts have the measures of Helvetica and Times. The first style serves any other name too. */
static const house_style styles[] = {
    {"CMS", "Liberation Sans", "#scale[1.3]{#bf{{", "#it{{", false},
    {"ATLAS", "Liberation Sans", "#scale[1.4]{#bf{#it{", "#scale[1.4]{{", true},
    {"LHCb", "Liberation Serif", "#scale[1.6]{{{", "#scale[1.4]{{", true},
};

static bool has_experiment(const figure *f) { return f->style.experiment && *f->style.experiment; }

static const house_style *house_of(const figure *f) {
    for (size_t i = 0; has_experiment(f) && i < G_N_ELEMENTS(styles); i++)
        if (g_ascii_strcasecmp(f->style.experiment, styles[i].name) == 0) return &styles[i];
    return styles;
}

/* A map has no empty corner. */
static bool is_label_inside(const figure *f) { return house_of(f)->is_inside && f->bins.axis_count == 1; }

void heading_choose_font(cairo_t *cr, const figure *f) {
    cairo_select_font_face(cr, has_experiment(f) ? house_of(f)->font : PLAIN_FONT, CAIRO_FONT_SLANT_NORMAL,
                           CAIRO_FONT_WEIGHT_NORMAL);
}

static char *make_stamp(const figure *f) {
    const house_style *house = house_of(f);
    const char *name = g_ascii_strcasecmp(f->style.experiment, house->name) ? f->style.experiment : house->name;
    const char *status = f->style.status ? f->style.status : "";
    g_autofree char *lower = g_ascii_strdown(status, -1);
    bool adds_simulation = f->is_simulation && !strstr(lower, "simulation");
    return g_strdup_printf("%s%s}}} %s%s%s}}", house->name_opening, name, house->status_opening,
                           adds_simulation ? "Simulation " : "", status);
}

/* The luminosity and the energy; empty if neither is known. */
static char *make_conditions(const figure *f) {
    char number[BARN_NUMBER_SIZE];
    double luminosity = isnan(f->style.luminosity) ? f->from->luminosity : f->style.luminosity;
    bool is_large = luminosity >= 1000;
    g_autofree char *amount = NULL, *energy = NULL;
    if (luminosity > 0)
        amount = g_strdup_printf("%s %s^{−1}", barn_plot_number(is_large ? luminosity / 1000 : luminosity, number),
                                 is_large ? "fb" : "pb");
    if (f->style.energy > 0) energy = g_strdup_printf("%s TeV", barn_plot_number(f->style.energy, number));
    if (!energy) return g_strdup(amount ? amount : "");
    if (house_of(f)->is_inside)
        return g_strdup_printf("#sqrt{#it{s}} = %s%s%s", energy, amount ? ", " : "", amount ? amount : "");
    return amount ? g_strdup_printf("%s (%s)", amount, energy) : g_strdup(energy);
}

/* At the right stand the conditions, or else what a lone histogram has outside its range. */
static char *make_corner(const figure *f) {
    char number[BARN_NUMBER_SIZE];
    g_autofree char *conditions = make_conditions(f);
    double outside = f->bins.underflow + f->bins.overflow;
    bool is_plain = !f->from->has_samples && !f->is_overlay && !has_experiment(f) && !f->style.blind->len;
    if (*conditions || !outside || !is_plain || !figure_holds_sums(f)) return g_steal_pointer(&conditions);
    return g_strdup_printf("%s out of range", barn_plot_number(outside, number));
}

/* With what a map shows of its result. */
static char *make_title(const figure *f) {
    const char *x_title = f->style.x_label ? f->style.x_label : f->bins.labels[0], *title = f->style.title;
    bool is_map = f->bins.axis_count == 2, is_named = !has_experiment(f) && !f->style.overlay && (is_map || x_title);
    if (!title && is_named) title = f->name;
    if (has_experiment(f) && g_strcmp0(title, x_title) == 0) title = NULL;
    bool has_rivals = f->options->settings && f->options->settings->rivals->len;
    const char *parts[] = {title, is_map && has_rivals ? f->from->label : NULL, f->kind};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i] && *parts[i]) g_string_append_printf(text, "%s%s", text->len ? ", " : "", parts[i]);
    return g_string_free(text, false);
}

void heading_draw(cairo_t *cr, const figure *f, const frame *over) {
    if (is_label_inside(f)) return;
    g_autofree char *left = has_experiment(f) ? make_stamp(f) : make_title(f), *corner = make_corner(f);
    double right = PANEL_WIDTH - RIGHT_MARGIN, base = over->y.to - 9;
    if (has_experiment(f)) right = over->x.to;
    double room = right - over->x.from - label_width(cr, corner, TICK_SIZE) - 12;
    double size = house_of(f)->is_inside ? NOTE_SIZE : TITLE_SIZE;
    set_colour(cr, BLACK, 1);
    label_draw(cr, left, label_size_within(cr, left, size, room), over->x.from, base, 0);
    label_draw(cr, corner, TICK_SIZE, right, base, 1);
}

static void add_take_line(GPtrArray *lines, char *line) {
    if (*line)
        g_ptr_array_add(lines, line);
    else
        g_free(line);
}

bool heading_list_inside(const figure *f, GPtrArray *lines) {
    if (is_label_inside(f)) {
        add_take_line(lines, make_stamp(f));
        g_autofree char *conditions = make_conditions(f);
        if (*conditions) g_ptr_array_add(lines, g_strdup_printf("#scale[1.15]{%s}", conditions));
    }
    if (has_experiment(f)) add_take_line(lines, make_title(f));
    if (!has_experiment(f) && f->style.status) add_take_line(lines, g_strdup(f->style.status));
    g_auto(GStrv) note = g_strsplit(f->style.note ? f->style.note : "", "\n", -1);
    for (char **line = note; *line; line++) g_ptr_array_add(lines, g_strdup(*line));
    return is_label_inside(f);
}
