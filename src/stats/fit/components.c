/* components.c - the shapes of a fit from the user's words, and the entries that each gives. */
#include "stats/fit/problem.h"
#include <math.h>

/* A formula is integrated in at least so many pieces over the range. */
enum { LEAST_PIECES = 128 };

static bool has_variable(const fit_problem *problem, const char *name) {
    for (size_t i = 0; i < problem->count; i++)
        if (g_str_equal(problem->variables[i].name, name)) return true;
    return false;
}

/* A name that is taken gets a number, as in mean2 and c1_2. */
static void add_variable(fit_problem *problem, fit_variable variable, barn_arena *arena) {
    const char *name = variable.name, *joint = g_ascii_isdigit(name[strlen(name) - 1]) ? "_" : "";
    for (int number = 2; has_variable(problem, variable.name); number++)
        variable.name = barn_arena_printf(arena, "%s%s%d", name, joint, number);
    problem->variables[problem->count++] = variable;
}

static fit_component *add_component(fit_problem *problem, const fit_shape *shape, bool is_signal, barn_arena *arena,
                                    barn_error *err) {
    if (problem->component_count == FIT_MAX_COMPONENTS || problem->count + shape->count >= FIT_MAX_PARAMETERS) {
        barn_fail(err, BARN_ERROR_LIMIT, "a fit has at most %d shapes and %d parameters", FIT_MAX_COMPONENTS,
                  FIT_MAX_PARAMETERS);
        return NULL;
    }
    fit_component *component = &problem->components[problem->component_count++];
    *component = (fit_component){shape, problem->count, is_signal, NULL};
    add_variable(problem, (fit_variable){is_signal ? "signal" : "background", FIT_YIELD}, arena);
    for (size_t i = 0; i < shape->count; i++) add_variable(problem, shape->variables[i], arena);
    return component;
}

/* Lists the names in `known` on the way. */
static const fit_shape *find_shape(const fit_shape *shape, const char *name, GString *known) {
    for (; shape->name && g_ascii_strcasecmp(name, shape->name) != 0; shape++)
        g_string_append_printf(known, "%s, ", shape->name);
    return shape->name ? shape : NULL;
}

static bool add_named(fit_problem *problem, const char *text, bool is_signal, barn_arena *arena, barn_error *err) {
    g_auto(GStrv) names = g_strsplit(*text ? text : " ", "+", -1);
    for (char **name = names; *name; name++) {
        if (g_ascii_strcasecmp(g_strstrip(*name), "none") == 0) continue;
        g_autoptr(GString) known = g_string_new(NULL);
        const fit_shape *shape = is_signal ? NULL : find_shape(barn_fit_backgrounds, *name, known);
        if (!shape && !(shape = find_shape(barn_fit_peaks, *name, known)))
            return barn_fail(
                err, BARN_ERROR_USAGE,
                "there is no %s shape '%s'; choose %sor none, join some with +, or write an expression of x",
                is_signal ? "signal" : "background", *name, known->str);
        if (!add_component(problem, shape, is_signal, arena, err)) return false;
    }
    return true;
}

static bool mentions(const char *text, const char *name) {
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf("(?<![\\w.])%s(?!\\w)", escaped);
    return *name && g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* Its parameters are the given ones that it mentions. */
static bool add_formula(fit_problem *problem, const char *text, bool is_signal, const barn_fit_options *options,
                        barn_arena *arena, barn_error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    fit_variable *variables = barn_arena_new(arena, fit_variable, options->given_count + 1);
    for (size_t i = 0; i < options->given_count; i++) {
        const char *name = options->given[i].name;
        if (!mentions(text, name) || g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) continue;
        if (g_str_equal(name, "x")) return barn_fail(err, BARN_ERROR_USAGE, "'x' is the axis, and no parameter");
        variables[names->len] = (fit_variable){barn_arena_text_or_null(arena, name), FIT_OWN};
        g_ptr_array_add(names, (char *)name);
    }
    fit_shape shape = {barn_arena_text_or_null(arena, text), names->len, variables, NULL};
    fit_component *component =
        add_component(problem, barn_arena_copy(arena, &shape, sizeof shape), is_signal, arena, err);
    if (!component) return false;
    component->formula = barn_formula_new(text, (const char *const *)names->pdata, names->len, err);
    return component->formula ||
           barn_error_prefix(err, "the %s, in which each parameter needs a start, as from --start NAME=VALUE",
                             is_signal ? "signal" : "background");
}

/* A formula's parameter is neither shared with another shape nor numbered, since either would be a guess. */
static bool check_own_names(const fit_problem *problem, barn_error *err) {
    const fit_component *end = problem->components + problem->component_count;
    for (const fit_component *c = problem->components; c < end; c++)
        for (size_t i = 0; c->formula && i < c->shape->count; i++) {
            const char *name = c->shape->variables[i].name;
            bool is_taken = g_str_equal(name, "signal") || g_str_equal(name, "background");
            for (const fit_component *other = problem->components; other < end; other++)
                for (size_t k = 0; other != c && k < other->shape->count; k++)
                    is_taken |= g_str_equal(name, other->shape->variables[k].name);
            if (is_taken || !g_str_equal(name, problem->variables[c->first + 1 + i].name))
                return barn_fail(err, BARN_ERROR_USAGE, "the fit has another parameter '%s'; rename that of '%s'", name,
                                 c->shape->name);
        }
    return true;
}

bool barn_fit_add_components(fit_problem *problem, const barn_fit_options *options, barn_arena *arena,
                             barn_error *err) {
    for (int is_signal = 1; is_signal >= 0; is_signal--) {
        const char *text = is_signal ? options->signal : options->background;
        if (!text) text = is_signal ? barn_fit_peaks->name : barn_fit_backgrounds->name;
        if (!(mentions(text, "x") ? add_formula(problem, text, is_signal, options, arena, err)
                                  : add_named(problem, text, is_signal, arena, err)))
            return false;
    }
    if (!problem->count) return barn_fail(err, BARN_ERROR_USAGE, "a fit needs a signal or a background");
    return check_own_names(problem, err);
}

void barn_fit_problem_clear(fit_problem *problem) {
    for (size_t i = 0; i < problem->component_count; i++) barn_formula_free(problem->components[i].formula);
}

double barn_fit_node(double a, double b, size_t index, double *x) {
    static const double places[FIT_NODES / 2] = {0.1834346424956498, 0.5255324099163290, 0.7966664774136267,
                                                 0.9602898564975363};
    static const double weights[FIT_NODES / 2] = {0.3626837833783620, 0.3137066458778873, 0.2223810344533745,
                                                  0.1012285362903763};
    *x = (a + b) / 2 + (index % 2 ? b - a : a - b) / 2 * places[index / 2];
    return (b - a) / 2 * weights[index / 2];
}

static void integrate_formula(const fit_problem *problem, barn_formula *formula, const double *parameters,
                              fit_intervals over, double *areas) {
    size_t pieces = (LEAST_PIECES + problem->bins - 1) / problem->bins, each = pieces * FIT_NODES;
    g_autofree double *x = g_new(double, 2 * over.count * each);
    double *weights = x + over.count * each;
    for (size_t i = 0, n = 0; i < over.count; i++) {
        double step = (over.highs[i] - over.lows[i]) / (double)pieces;
        for (size_t k = 0; k < each; k++, n++) {
            size_t piece = k / FIT_NODES;
            double from = over.lows[i] + step * (double)piece;
            weights[n] = barn_fit_node(from, from + step, k % FIT_NODES, &x[n]);
        }
    }
    barn_formula_apply(formula, parameters, over.count * each, x);
    for (size_t i = 0, n = 0; i < over.count; i++) {
        areas[i] = 0;
        for (size_t k = 0; k < each; k++, n++) areas[i] += weights[n] * x[n];
    }
}

static void add_formula_entries(const fit_problem *problem, barn_formula *formula, const double *own,
                                fit_intervals over, double *entries) {
    g_autofree double *areas = g_new(double, MAX(over.count, problem->bins));
    integrate_formula(problem, formula, own + 1, fit_bins(problem), areas);
    double total = 0;
    for (size_t i = 0; i < problem->bins; i++) total += areas[i];
    if (over.lows != problem->edges) integrate_formula(problem, formula, own + 1, over, areas);
    for (size_t i = 0; i < over.count; i++) entries[i] += own[0] * areas[i] / total;
}

void barn_fit_add_entries(const fit_problem *problem, const fit_component *component, const double *parameters,
                          fit_intervals over, double *entries) {
    const double *own = parameters + component->first;
    if (own[0] == 0) return;
    if (component->formula) {
        add_formula_entries(problem, component->formula, own, over, entries);
        return;
    }
    double norm = own[0] / component->shape->area(problem, own + 1, problem->low, problem->high);
    for (size_t i = 0; i < over.count; i++)
        entries[i] += norm * component->shape->area(problem, own + 1, over.lows[i], over.highs[i]);
}
