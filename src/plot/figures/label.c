/* label.c - text with scripts and Greek letters, as physicists write it for ROOT or for TeX. */
#include "plot/figures/pen.h"

enum { MAX_SCRIPT_DEPTH = 8 };

/* Commands with an empty text only group or change the font. */
static const struct {
    const char *name, *text;
} symbols[] = {
    /* clang-format off */
    {"alpha", "α"}, {"beta", "β"}, {"gamma", "γ"}, {"delta", "δ"}, {"epsilon", "ε"}, {"zeta", "ζ"}, {"eta", "η"},
    {"theta", "θ"}, {"kappa", "κ"}, {"lambda", "λ"}, {"mu", "μ"}, {"nu", "ν"}, {"xi", "ξ"}, {"pi", "π"}, {"rho", "ρ"},
    {"sigma", "σ"}, {"tau", "τ"}, {"phi", "φ"}, {"varphi", "φ"}, {"chi", "χ"}, {"psi", "ψ"}, {"omega", "ω"},
    {"Gamma", "Γ"}, {"Delta", "Δ"}, {"Theta", "Θ"}, {"Lambda", "Λ"}, {"Xi", "Ξ"}, {"Sigma", "Σ"}, {"sum", "Σ"},
    {"Upsilon", "Υ"}, {"Phi", "Φ"}, {"Psi", "Ψ"}, {"Omega", "Ω"}, {"ell", "ℓ"}, {"pm", "±"}, {"times", "×"},
    {"to", "→"}, {"rightarrow", "→"}, {"geq", "≥"}, {"leq", "≤"}, {"sqrt", "√"}, {"circ", "°"},
    {"mathrm", ""}, {"mathit", ""}, {"text", ""}, {"rm", ""}, {"it", ""}, {"bar", ""}, {"overline", ""},
    /* clang-format on */
};

typedef struct {
    cairo_t *cr;
    bool is_drawn; /* or only measured */
    bool in_maths; /* between dollars, where a script needs no braces */
    const char *next;
    double x;
} typesetter;

typedef struct {
    double size, y;
    int depth;
} style;

static void set_text(typesetter *t, style s, const char *text, size_t size) {
    g_autofree char *piece = g_strndup(text, size);
    cairo_text_extents_t extents;
    cairo_set_font_size(t->cr, s.size);
    cairo_text_extents(t->cr, piece, &extents);
    if (t->is_drawn) {
        cairo_move_to(t->cr, t->x, s.y);
        cairo_show_text(t->cr, piece);
    }
    t->x += extents.x_advance;
}

static void set_item(typesetter *t, style s);

/* A group in braces, or else one item. */
static void set_argument(typesetter *t, style s) {
    s.depth++;
    if (*t->next != '{') {
        if (*t->next) set_item(t, s);
        return;
    }
    for (t->next++; *t->next && *t->next != '}';) set_item(t, s);
    t->next += *t->next == '}';
}

static bool set_command(typesetter *t, style s) {
    size_t length = 0, found = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        if (strlen(symbols[i].name) > length && g_str_has_prefix(t->next + 1, symbols[i].name))
            length = strlen(symbols[found = i].name);
    if (!length || g_ascii_isalpha(t->next[1 + length])) return false;
    t->next += 1 + length;
    double start = t->x;
    set_text(t, s, symbols[found].text, strlen(symbols[found].text));
    if (*t->next == '{') set_argument(t, s);
    if (t->is_drawn && (g_str_equal(symbols[found].name, "bar") || g_str_equal(symbols[found].name, "overline"))) {
        cairo_rectangle(t->cr, start + 0.05 * s.size, s.y - 0.88 * s.size, t->x - start - 0.05 * s.size, 0.06 * s.size);
        cairo_fill(t->cr);
    }
    return true;
}

static void set_item(typesetter *t, style s) {
    char c = *t->next;
    bool may_nest = s.depth < MAX_SCRIPT_DEPTH;
    if (c == '$' && (t->in_maths || strchr(t->next + 1, '$'))) {
        t->in_maths = !t->in_maths;
        t->next++;
    } else if (may_nest && (c == '_' || c == '^') && (t->in_maths || t->next[1] == '{')) {
        t->next++;
        set_argument(t, (style){0.72 * s.size, s.y + (c == '_' ? 0.22 : -0.4) * s.size, s.depth});
    } else if (!may_nest || (c != '\\' && c != '#') || !set_command(t, s)) {
        const char *end = g_utf8_next_char(t->next);
        if (!s.depth) end += strcspn(end, "$_^\\#"); /* whole runs, so that they can be searched for in a PDF */
        set_text(t, s, t->next, (size_t)(end - t->next));
        t->next = end;
    }
}

static double set_label(cairo_t *cr, const char *text, double size, double x, double y, bool is_drawn) {
    g_autofree char *printable = barn_plot_printable(text);
    typesetter t = {.cr = cr, .is_drawn = is_drawn, .next = printable, .x = x};
    while (*t.next) set_item(&t, (style){size, y, 0});
    cairo_new_path(cr);
    return t.x - x;
}

double label_width(cairo_t *cr, const char *text, double size) { return set_label(cr, text, size, 0, 0, false); }

void label_draw(cairo_t *cr, const char *text, double size, double x, double y, double align) {
    set_label(cr, text, size, x - align * label_width(cr, text, size), y, true);
}

void label_draw_upright(cairo_t *cr, const char *text, double size, double x, double y, double align) {
    cairo_save(cr);
    cairo_translate(cr, x, y);
    cairo_rotate(cr, -G_PI_2);
    label_draw(cr, text, size, 0, 0, align);
    cairo_restore(cr);
}
