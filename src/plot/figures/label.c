/* label.c - text with scripts, fonts and Greek letters, as physicists write it for ROOT or for TeX. */
#include "plot/figures/pen.h"
#include <math.h>

enum { MAX_DEPTH = 8 };

typedef enum {
    SIGN,
    BOLD,
    ITALIC,
    UPRIGHT,
    BAR,
    ACCENT, /* its text stands over the argument */
    RADICAL,
    FRACTION,
    TWO_LINES,
    SCALED, /* this and the next two take a number in brackets */
    FONT,
    COLOURED,
} effect;

typedef struct {
    const char *name, *text;
    effect effect;
} command;

#define S(name, text)                                                                                                  \
    { name, text, SIGN }

static const command commands[] = {
    /* clang-format off */
    S("alpha", "α"), S("beta", "β"), S("gamma", "γ"), S("delta", "δ"), S("epsilon", "ε"), S("varepsilon", "ε"),
    S("zeta", "ζ"), S("eta", "η"), S("theta", "θ"), S("iota", "ι"), S("kappa", "κ"), S("lambda", "λ"), S("mu", "μ"),
    S("nu", "ν"), S("xi", "ξ"), S("pi", "π"), S("rho", "ρ"), S("sigma", "σ"), S("tau", "τ"), S("upsilon", "υ"),
    S("phi", "φ"), S("varphi", "φ"), S("chi", "χ"), S("psi", "ψ"), S("omega", "ω"), S("Gamma", "Γ"), S("Delta", "Δ"),
    S("Theta", "Θ"), S("Lambda", "Λ"), S("Xi", "Ξ"), S("Pi", "Π"), S("Sigma", "Σ"), S("sum", "Σ"), S("Upsilon", "Υ"),
    S("Phi", "Φ"), S("Psi", "Ψ"), S("Omega", "Ω"), S("ell", "ℓ"), S("pm", "±"), S("mp", "∓"), S("times", "×"),
    S("cdot", "·"), S("to", "→"), S("rightarrow", "→"), S("leftarrow", "←"), S("geq", "≥"), S("ge", "≥"),
    S("leq", "≤"), S("le", "≤"), S("neq", "≠"), S("approx", "≈"), S("sim", "~"), S("circ", "°"), S("infty", "∞"),
    S("prime", "′"), S("minus", "−"), S("plus", "+"), S("oplus", "⊕"), S("int", "∫"), S("langle", "⟨"),
    S("rangle", "⟩"), S("perp", "⊥"), S("parallel", "∥"), S("otimes", "⊗"), S("nabla", "∇"), S("partial", "∂"),
    S("hbar", "ℏ"), S("propto", "∝"), S("equiv", "≡"), S("dagger", "†"), S("leftrightarrow", "↔"),
    S("left", ""), S("right", ""), S("quad", "  "),
    {"bf", "", BOLD}, {"mathbf", "", BOLD}, {"textbf", "", BOLD},
    {"it", "", ITALIC}, {"mathit", "", ITALIC}, {"textit", "", ITALIC}, {"mathcal", "", ITALIC},
    {"rm", "", UPRIGHT}, {"mathrm", "", UPRIGHT}, {"textrm", "", UPRIGHT}, {"text", "", UPRIGHT},
    {"cos", "cos", UPRIGHT}, {"sin", "sin", UPRIGHT}, {"tan", "tan", UPRIGHT}, {"log", "log", UPRIGHT},
    {"ln", "ln", UPRIGHT}, {"min", "min", UPRIGHT}, {"max", "max", UPRIGHT},
    {"bar", "", BAR}, {"overline", "", BAR}, {"tilde", "~", ACCENT}, {"hat", "^", ACCENT}, {"vec", "→", ACCENT},
    {"sqrt", "", RADICAL}, {"frac", "", FRACTION}, {"splitline", "", TWO_LINES},
    {"scale", "", SCALED}, {"font", "", FONT}, {"color", "", COLOURED},
    /* clang-format on */
};

typedef struct {
    cairo_t *cr;
    const char *family;
    bool is_drawn; /* or only measured */
    bool in_maths; /* between dollars, where letters slant and a script needs no braces */
    const char *next;
    double x;
} typesetter;

typedef struct {
    double size, y;
    int depth;
    bool is_bold, is_italic, is_upright;
} style;

static void choose_font(cairo_t *cr, const char *family, style s) {
    cairo_select_font_face(cr, family, s.is_italic ? CAIRO_FONT_SLANT_ITALIC : CAIRO_FONT_SLANT_NORMAL,
                           s.is_bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    /* The journals' fonts look smaller at one size. */
    cairo_set_font_size(cr, g_str_equal(family, PLAIN_FONT) ? s.size : 1.15 * s.size);
}

static bool has_glyph(cairo_t *cr, const char *character) {
    cairo_glyph_t *glyphs = NULL;
    int count = 0;
    cairo_scaled_font_text_to_glyphs(cairo_get_scaled_font(cr), 0, 0, character, -1, &glyphs, &count, NULL, NULL, NULL);
    bool has = count > 0 && glyphs->index != 0;
    cairo_glyph_free(glyphs);
    return has;
}

/* The text is ASCII, or one character. */
static void set_text(typesetter *t, style s, const char *text, size_t size) {
    g_autofree char *piece = g_strndup(text, size);
    choose_font(t->cr, t->family, s);
    if ((guchar)*piece >= 0x80 && !has_glyph(t->cr, piece)) choose_font(t->cr, PLAIN_FONT, s);
    cairo_text_extents_t extents;
    cairo_text_extents(t->cr, piece, &extents);
    if (t->is_drawn) {
        cairo_move_to(t->cr, t->x, s.y);
        cairo_show_text(t->cr, piece);
    }
    t->x += extents.x_advance;
}

static void set_item(typesetter *t, style *s);

/* A group in braces, or else one item. */
static void set_argument(typesetter *t, style s) {
    s.depth++;
    if (*t->next != '{') {
        if (*t->next) set_item(t, &s);
        return;
    }
    for (t->next++; *t->next && *t->next != '}';) set_item(t, &s);
    t->next += *t->next == '}';
}

static void rule_over(const typesetter *t, style s, double start, double y) {
    if (!t->is_drawn) return;
    cairo_rectangle(t->cr, start, y, t->x - start, 0.06 * s.size);
    cairo_fill(t->cr);
}

/* How far the next argument rises, in units of the size. */
static double height_ahead(const typesetter *t) {
    const char *inside = t->next + (*t->next == '{');
    bool is_lone = *inside && (inside == t->next || inside[1] == '}');
    return is_lone && strchr("acegmnopqrsuvwxyz", *inside) ? 0.75 : 0.95;
}

static void set_accent(typesetter *t, style s, const command *c) {
    double start = t->x, top = s.y - height_ahead(t) * s.size;
    set_argument(t, s);
    if (c->effect == BAR) {
        rule_over(t, s, start + 0.05 * s.size, top);
        return;
    }
    typesetter over = *t;
    over.x = (start + t->x) / 2 - 0.25 * s.size;
    set_text(&over, (style){.size = 0.65 * s.size, .y = top + 0.25 * s.size}, c->text, strlen(c->text));
}

static void set_radical(typesetter *t, style s) {
    double top = s.y - height_ahead(t) * s.size, start = t->x + 0.5 * s.size;
    if (t->is_drawn) {
        cairo_move_to(t->cr, t->x + 0.04 * s.size, s.y - 0.3 * s.size);
        cairo_line_to(t->cr, t->x + 0.14 * s.size, s.y - 0.36 * s.size);
        cairo_line_to(t->cr, t->x + 0.28 * s.size, s.y + 0.04 * s.size);
        cairo_line_to(t->cr, start, top + 0.02 * s.size);
        cairo_set_line_width(t->cr, 0.06 * s.size);
        cairo_stroke(t->cr);
    }
    t->x = start + 0.04 * s.size;
    set_argument(t, s);
    rule_over(t, s, start, top);
}

static void set_two_rows(typesetter *t, style s, bool is_fraction) {
    style rows[2] = {s, s};
    double start = t->x, widths[2] = {0, 0};
    typesetter trial = *t;
    trial.is_drawn = false;
    for (int i = 0; i < 2; i++) {
        rows[i].size *= 0.72;
        rows[i].y += (i ? 0.34 : -0.5) * s.size;
        trial.x = 0;
        set_argument(&trial, rows[i]);
        widths[i] = trial.x;
    }
    double width = fmax(widths[0], widths[1]);
    for (int i = 0; i < 2 && t->is_drawn; i++) {
        t->x = start + (is_fraction ? (width - widths[i]) / 2 : 0);
        set_argument(t, rows[i]);
    }
    t->next = trial.next;
    t->in_maths = trial.in_maths;
    t->x = start + width;
    if (is_fraction) rule_over(t, s, start, s.y - 0.36 * s.size);
}

/* As ROOT's #scale[1.2]{...}, #font[62]{...} and #color[2]{...}. */
static void set_numbered(typesetter *t, style s, effect kind) {
    static const uint32_t colours[] = {WHITE, BLACK, 0xff0000, 0x00ff00, 0x0000ff, 0xffff00, 0xff00ff, 0x00ffff};
    char *end;
    double number = g_ascii_strtod(t->next + 1, &end);
    t->next = end + (*end == ']');
    size_t whole = number >= 0 && number < 1000 ? (size_t)number : 1, font = whole / 10;
    if (kind == SCALED && number > 0) s.size = CLAMP(s.size * number, 1, 4 * TITLE_SIZE);
    if (kind == FONT) {
        s.is_bold = font == 2 || font == 3 || font == 6 || font == 7;
        s.is_italic = font == 1 || font == 3 || font == 5 || font == 7;
    }
    cairo_save(t->cr);
    if (kind == COLOURED && whole < G_N_ELEMENTS(colours)) set_colour(t->cr, colours[whole], 1);
    set_argument(t, s);
    cairo_restore(t->cr);
}

/* With no argument, as in {\bf x}, a font lasts to the end of its group. */
static void set_font(typesetter *t, style *s, const command *c) {
    style changed = *s;
    changed.is_bold |= c->effect == BOLD;
    changed.is_italic = c->effect == ITALIC || (c->effect == BOLD && s->is_italic);
    changed.is_upright = true;
    if (*c->text) {
        set_text(t, changed, c->text, strlen(c->text));
    } else if (*t->next == '{') {
        set_argument(t, changed);
    } else {
        t->next += *t->next == ' ';
        *s = changed;
    }
}

/* A word that only begins like a command, as in "#muons", is text. A capital may follow, as in "#DeltaR". */
static const command *find_command(const char *word) {
    size_t length = 0;
    const command *found = NULL;
    for (const command *c = commands; c < commands + G_N_ELEMENTS(commands); c++)
        if (strlen(c->name) > length && g_str_has_prefix(word, c->name)) length = strlen((found = c)->name);
    if (!found || g_ascii_islower(word[length]) || (found->effect >= SCALED && word[length] != '[')) return NULL;
    return found;
}

static bool set_command(typesetter *t, style *s) {
    const char *word = t->next + 1;
    if (*t->next == '\\' && *word && strchr(t->in_maths ? "$#%_{},;: " : "$#%", *word)) {
        set_text(t, *s, strchr(",;:", *word) ? " " : word, 1);
        t->next += 2;
        return true;
    }
    const command *c = find_command(word);
    if (!c) return false;
    t->next = word + strlen(c->name);
    if (c->effect > UPRIGHT) t->next += strspn(t->next, " "); /* as in \bar t */
    if (c->effect == SIGN) {
        set_text(t, *s, c->text, strlen(c->text));
        if (*t->next == '{') set_argument(t, *s);
    } else if (c->effect <= UPRIGHT) {
        set_font(t, s, c);
    } else if (c->effect <= ACCENT) {
        set_accent(t, *s, c);
    } else if (c->effect == RADICAL) {
        set_radical(t, *s);
    } else if (c->effect <= TWO_LINES) {
        set_two_rows(t, *s, c->effect == FRACTION);
    } else {
        set_numbered(t, *s, c->effect);
    }
    return true;
}

static bool is_at_script(const typesetter *t, char sign) {
    return *t->next == sign && (t->in_maths || t->next[1] == '{');
}

static void set_script(typesetter *t, style s) {
    s.y += (*t->next++ == '_' ? 0.25 : -0.42) * s.size;
    s.size *= 0.72;
    set_argument(t, s);
}

/* A lower and an upper script in a row stand one over the other. */
static void set_scripts(typesetter *t, style s) {
    char other = *t->next == '_' ? '^' : '_';
    double start = t->x;
    set_script(t, s);
    if (!is_at_script(t, other)) return;
    double end = t->x;
    t->x = start;
    set_script(t, s);
    t->x = fmax(t->x, end);
}

static void set_plain(typesetter *t, style s) {
    const char *start = t->next;
    t->next = g_utf8_next_char(start);
    if (t->in_maths && *start == '-') {
        set_text(t, s, "−", strlen("−"));
        return;
    }
    s.is_italic |= t->in_maths && !s.is_upright && g_ascii_isalpha(*start);
    /* Whole runs, so that they can be searched for in a PDF. */
    if (!t->in_maths && !s.depth && (guchar)*start < 0x80)
        while (*t->next && (guchar)*t->next < 0x80 && !strchr("$_^\\#", *t->next)) t->next++;
    set_text(t, s, start, (size_t)(t->next - start));
}

static void set_item(typesetter *t, style *s) {
    char c = *t->next;
    bool may_nest = s->depth < MAX_DEPTH;
    if (c == '$' && (t->in_maths || strchr(t->next + 1, '$'))) {
        t->in_maths = !t->in_maths;
        t->next++;
        if (!s->depth) s->is_bold = s->is_italic = s->is_upright = false;
    } else if (may_nest && (is_at_script(t, '_') || is_at_script(t, '^'))) {
        set_scripts(t, *s);
    } else if (may_nest && c == '{' && (t->in_maths || s->depth || t->next[1] == '\\')) {
        set_argument(t, *s);
    } else if (!may_nest || (c != '\\' && c != '#') || !set_command(t, s)) {
        set_plain(t, *s);
    }
}

static double set_label(cairo_t *cr, const char *text, double size, double x, double y, bool is_drawn) {
    g_autofree char *printable = barn_plot_printable(text);
    g_autofree char *family = g_strdup(cairo_toy_font_face_get_family(cairo_get_font_face(cr)));
    typesetter t = {.cr = cr, .family = family, .is_drawn = is_drawn, .next = printable, .x = x};
    cairo_save(cr);
    for (style s = {.size = size, .y = y}; *t.next;) set_item(&t, &s);
    cairo_restore(cr);
    cairo_new_path(cr);
    return t.x - x;
}

double label_width(cairo_t *cr, const char *text, double size) { return set_label(cr, text, size, 0, 0, false); }

double label_size_within(cairo_t *cr, const char *text, double size, double room) {
    return fmax(size * fmin(1, room / label_width(cr, text, size)), 1);
}

void label_draw(cairo_t *cr, const char *text, double size, double x, double y, double align) {
    set_label(cr, text, size, x - align * label_width(cr, text, size), y, true);
}

void label_draw_turned(cairo_t *cr, const char *text, double size, double x, double y, double align, double angle) {
    cairo_save(cr);
    cairo_translate(cr, x, y);
    cairo_rotate(cr, -angle);
    label_draw(cr, text, size, 0, 0, align);
    cairo_restore(cr);
}
