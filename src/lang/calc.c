/* calc.c - see internal/calc.h. The text has the syntax of the language, and its values are whole histograms. */
#include "lang/parse/syntax.h"
#include "result/state.h"
#include <internal/calc.h>
#include <internal/histogram.h>
#include <internal/processes.h>

typedef enum { NUMBER, TEXT, HISTOGRAM, RESULT, SAMPLES } term_kind;

typedef struct {
    term_kind kind;
    double number;
    const char *text;
    const barn_histogram *histogram;
    const barn_result *result;
} term;

typedef struct {
    const barn_result *input;
    const char *variation;
    barn_named totals;   /* barn_result, by the words that ask for it */
    barn_named assigned; /* term */
    GPtrArray *made;     /* the histograms of this pass */
    barn_arena arena;
    barn_error *err;
} calculator;

static void clear_calculator(calculator *c) {
    barn_named_clear(&c->totals, (GDestroyNotify)barn_result_free);
    barn_named_clear(&c->assigned, g_free);
    g_ptr_array_unref(c->made);
    barn_arena_clear(&c->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(calculator, clear_calculator)

#define refuse_at(c, s, ...) site_fail((s)->where, (c)->err, BARN_ERROR_ANALYSIS, __VA_ARGS__)

/* Points at the text whose work has just failed. */
static bool blame(calculator *c, const syntax *s) {
    barn_error cause = *c->err;
    return refuse_at(c, s, "%s", cause.message);
}

static bool take(calculator *c, const syntax *s, barn_histogram *made, term *out) {
    if (!made) return blame(c, s);
    g_ptr_array_add(c->made, made);
    *out = (term){HISTOGRAM, .histogram = made};
    return true;
}

static bool evaluate(calculator *c, const syntax *s, term *out);

static bool evaluate_as(calculator *c, const syntax *s, term_kind kind, term *out) {
    static const char *const words[] = {"a number", "a string", "a histogram, such as result[\"NAME\"],"};
    return evaluate(c, s, out) && (out->kind == kind || refuse_at(c, s, "%s belongs here", words[kind]));
}

static bool find_total(calculator *c, const syntax *s, const char *group, barn_sample_choice choice, term *out) {
    g_autofree char *key = g_strdup_printf("%d %s", choice, group ? group : "");
    barn_result *total = barn_named_find(&c->totals, key);
    if (!total && !(total = barn_result_group_total(c->input, group, choice, c->err))) return blame(c, s);
    barn_named_put(&c->totals, key, total);
    *out = (term){RESULT, .result = total};
    return true;
}

static bool find_samples(calculator *c, const syntax *s, const char *name, term *out) {
    barn_nearest nearest = {.wanted = name};
    BARN_EACH_NAMED(sample, c->input->samples) {
        if (g_str_equal(barn_result_group_of(sample), name) && !barn_result_sample_info(sample->item)->variation)
            return find_total(c, s, name, BARN_ALL_SAMPLES, out);
        barn_nearest_offer(&nearest, sample->name);
    }
    *out = (term){RESULT, .result = barn_named_find(&c->input->samples, name)};
    if (out->result) return true;
    if (nearest.best) return refuse_at(c, s, "no sample or group '%s'; did you mean '%s'?", name, nearest.best);
    return refuse_at(c, s, "no sample or group '%s'; a histogram is written result[\"NAME\"]", name);
}

/* Whether a sample has one of the roles and, unless `name` is NULL, that name or group. */
static bool has_sample(const calculator *c, unsigned roles, const char *name) {
    BARN_EACH_NAMED(sample, c->input->samples) {
        if ((barn_sample_role(sample->item, sample->name) & roles) &&
            (!name || g_str_equal(sample->name, name) || g_str_equal(barn_result_group_of(sample), name)))
            return true;
    }
    return false;
}

static bool find_role(calculator *c, const syntax *s, barn_role role, term *out) {
    if (has_sample(c, BARN_ROLE_BACKGROUND, "signal") && role == BARN_ROLE_BACKGROUND)
        return refuse_at(c, s, "'signal' would be among the backgrounds; give its samples 'is_signal: true'");
    if (!has_sample(c, role, NULL))
        return refuse_at(c, s, "no sample of the result is %s; a signal is one with 'is_signal: true'", s->text);
    barn_result *total = barn_named_find(&c->totals, s->text);
    if (!total && !(total = barn_result_role_total(c->input, role, c->err))) return blame(c, s);
    barn_named_put(&c->totals, s->text, total);
    *out = (term){RESULT, .result = total};
    return true;
}

static bool evaluate_name(calculator *c, const syntax *s, term *out) {
    const term *assigned = barn_named_find(&c->assigned, s->text);
    bool is_data = g_str_equal(s->text, "data"), is_signal = g_str_equal(s->text, "signal");
    if (assigned) {
        *out = *assigned;
    } else if (g_str_equal(s->text, "samples")) {
        *out = (term){.kind = SAMPLES};
    } else if (g_str_equal(s->text, "inf")) {
        *out = (term){NUMBER, .number = INFINITY};
    } else if (g_str_equal(s->text, "result")) {
        return find_total(c, s, NULL, BARN_ALL_SAMPLES, out);
    } else if (is_data || g_str_equal(s->text, "simulation")) {
        if (!c->input->samples.count) return refuse_at(c, s, "the result has no samples; write result[\"NAME\"]");
        /* A search means the backgrounds by it, and a measurement all that is simulated. */
        if (!is_data && has_sample(c, BARN_ROLE_SIGNAL, NULL) && has_sample(c, BARN_ROLE_BACKGROUND, NULL))
            return refuse_at(c, s,
                             "this may be meant with the signal or without; write background[\"NAME\"], or "
                             "signal[\"NAME\"] + background[\"NAME\"]");
        return find_total(c, s, NULL, is_data ? BARN_DATA_SAMPLES : BARN_SIMULATED_SAMPLES, out);
    } else if ((is_signal || g_str_equal(s->text, "background")) && !has_sample(c, ~0U, s->text)) {
        return find_role(c, s, is_signal ? BARN_ROLE_SIGNAL : BARN_ROLE_BACKGROUND, out);
    } else {
        return find_samples(c, s, s->text, out);
    }
    return true;
}

static bool evaluate_subscript(calculator *c, const syntax *s, term *out) {
    term owner = {0}, name = {0};
    if (!evaluate(c, s->kids[0], &owner)) return false;
    if (owner.kind < RESULT) return refuse_at(c, s, "a part of a histogram is .slice(low, high) or .pick(label)");
    if (!evaluate_as(c, s->kids[1], TEXT, &name)) return false;
    if (owner.kind == SAMPLES) return find_samples(c, s, name.text, out);
    const char *variation = barn_result_outputs(owner.result, c->variation) ? c->variation : NULL;
    *out = (term){HISTOGRAM, .histogram = barn_result_histogram(owner.result, variation, name.text, c->err)};
    return out->histogram || blame(c, s);
}

static bool scale(calculator *c, const syntax *s, const barn_histogram *histogram, double factor, term *out) {
    if (!isfinite(factor)) return refuse_at(c, s, "this scales a histogram by %g", factor);
    return take(c, s, barn_histogram_combine(histogram, factor, NULL, 0, c->err), out);
}

static bool evaluate_binary(calculator *c, const syntax *s, term *out) {
    term a = {0}, b = {0};
    if (s->op > O_DIVIDE) return refuse_at(c, s, "the operators here are + - * /");
    if (!evaluate(c, s->kids[0], &a) || !evaluate(c, s->kids[1], &b)) return false;
    if (a.kind == NUMBER && b.kind == NUMBER) {
        double x = a.number, y = b.number, results[] = {x + y, x - y, x * y, x / y};
        *out = (term){NUMBER, .number = results[s->op]};
        return true;
    }
    if (a.kind == HISTOGRAM && b.kind == HISTOGRAM) {
        if (s->op == O_MULTIPLY) return take(c, s, barn_histogram_multiply(a.histogram, b.histogram, c->err), out);
        if (s->op == O_DIVIDE) return take(c, s, barn_histogram_divide(a.histogram, b.histogram, c->err), out);
        return take(c, s, barn_histogram_combine(a.histogram, 1, b.histogram, s->op == O_ADD ? 1 : -1, c->err), out);
    }
    if (a.kind == HISTOGRAM && b.kind == NUMBER && s->op >= O_MULTIPLY)
        return scale(c, s, a.histogram, s->op == O_DIVIDE ? 1 / b.number : b.number, out);
    if (a.kind == NUMBER && b.kind == HISTOGRAM && s->op == O_MULTIPLY) return scale(c, s, b.histogram, a.number, out);
    return refuse_at(c, s, "a histogram combines with another, or is multiplied or divided by a number");
}

/* A call of a histogram's method. */
typedef struct {
    const syntax *whole;
    const barn_histogram *histogram;
    syntax *const *arguments;
    size_t count; /* without axis= */
    size_t axis;
} method_call;

static bool read_whole(calculator *c, const syntax *s, size_t *out) {
    term t = {0};
    if (!evaluate_as(c, s, NUMBER, &t)) return false;
    if (!(t.number >= 0 && t.number <= UINT32_MAX && t.number == floor(t.number)))
        return refuse_at(c, s, "a whole number from 0 belongs here");
    *out = (size_t)t.number;
    return true;
}

static bool run_rebin(calculator *c, const method_call *m, term *out) {
    const syntax *given = m->arguments[0];
    size_t group = 0;
    if (given->kind != S_LIST && given->kind != S_TUPLE)
        return read_whole(c, given, &group) &&
               take(c, m->whole, barn_histogram_rebin(m->histogram, m->axis, (uint32_t)group, c->err), out);
    double *edges = barn_arena_new(&c->arena, double, given->count + 1);
    for (size_t i = 0; i < given->count; i++) {
        if (!evaluate_as(c, given->kids[i], NUMBER, out)) return false;
        edges[i] = out->number;
    }
    return take(c, m->whole, barn_histogram_rebin_to(m->histogram, m->axis, edges, given->count, c->err), out);
}

static bool run_slice(calculator *c, const method_call *m, term *out) {
    term ends[] = {{NUMBER, .number = -INFINITY}, {NUMBER, .number = INFINITY}};
    for (size_t i = 0; i < 2; i++)
        if (m->arguments[i]->kind != S_NONE && !evaluate_as(c, m->arguments[i], NUMBER, &ends[i])) return false;
    return take(c, m->whole, barn_histogram_slice(m->histogram, m->axis, ends[0].number, ends[1].number, c->err), out);
}

static bool run_fold(calculator *c, const method_call *m, term *out) {
    return take(c, m->whole, barn_histogram_fold(m->histogram, c->err), out);
}

static bool run_pick(calculator *c, const method_call *m, term *out) {
    if (!evaluate(c, m->arguments[0], out)) return false;
    if (out->kind > TEXT) return refuse_at(c, m->arguments[0], "a label is a string or an int");
    const char *label = out->kind == TEXT ? out->text : barn_arena_printf(&c->arena, "%.17g", out->number);
    return take(c, m->whole, barn_histogram_pick(m->histogram, m->axis, label, c->err), out);
}

static bool run_project(calculator *c, const method_call *m, term *out) {
    size_t axes[BARN_MAX_AXES];
    for (size_t i = 0; i < m->count; i++)
        if (!read_whole(c, m->arguments[i], &axes[i])) return false;
    return take(c, m->whole, barn_histogram_project(m->histogram, axes, m->count, c->err), out);
}

static bool run_scale(calculator *c, const method_call *m, term *out) {
    return evaluate_as(c, m->arguments[0], NUMBER, out) && scale(c, m->whole, m->histogram, out->number, out);
}

/* Without the flow bins. */
static bool run_sum(calculator *c, const method_call *m, term *out) {
    const barn_histogram *histogram = m->histogram;
    size_t cells = barn_histogram_cells(histogram);
    g_autofree double *values = barn_histogram_arrays_new(cells, c->err);
    if (!values) return false;
    barn_histogram_read(histogram, values, NULL);
    for (size_t k = histogram->axis_count, stride = 1; k-- > 0; stride *= histogram->axes[k].bins + 2)
        for (size_t i = 0; i < cells; i++) {
            size_t bin = i / stride % (histogram->axes[k].bins + 2);
            if (bin == 0 || bin > histogram->axes[k].bins) values[i] = 0;
        }
    barn_exact sum = {0};
    barn_exact_add(&sum, cells, values);
    *out = (term){NUMBER, .number = barn_exact_round(&sum, NULL)};
    return true;
}

static const struct {
    const char *name, *usage;
    size_t least, most;
    bool (*run)(calculator *c, const method_call *m, term *out);
} methods[] = {
    {"rebin", "n or [edges], axis=0", 1, 1, run_rebin},
    {"slice", "low, high, axis=0", 2, 2, run_slice},
    {"fold", "", 0, 0, run_fold},
    {"pick", "label, axis=0", 1, 1, run_pick},
    {"project", "axis, ...", 1, BARN_MAX_AXES, run_project},
    {"scale", "factor", 1, 1, run_scale},
    {"sum", "", 0, 0, run_sum},
};

static bool evaluate_method(calculator *c, const syntax *s, term *out) {
    const syntax *method = s->kids[0], *last = s->kids[s->count - 1];
    size_t i = 0;
    while (i < G_N_ELEMENTS(methods) && !g_str_equal(methods[i].name, method->text)) i++;
    if (i == G_N_ELEMENTS(methods))
        return refuse_at(c, method, "the methods are rebin, slice, fold, pick, project, scale and sum");
    if (!evaluate_as(c, method->kids[0], HISTOGRAM, out)) return false;
    bool has_axis = last->kind == S_KEYWORD && g_strcmp0(last->text, "axis") == 0 && strstr(methods[i].usage, "axis=");
    method_call m = {s, out->histogram, s->kids + 1, s->count - 1 - has_axis, 0};
    if (m.count < methods[i].least || m.count > methods[i].most)
        return refuse_at(c, s, "write %s(%s)", methods[i].name, methods[i].usage);
    return (!has_axis || read_whole(c, last->kids[0], &m.axis)) && methods[i].run(c, &m, out);
}

static bool evaluate_call(calculator *c, const syntax *s, term *out) {
    if (s->kids[0]->kind == S_ATTRIBUTE) return evaluate_method(c, s, out);
    if (s->kids[0]->kind != S_NAME || !g_str_equal(s->kids[0]->text, "efficiency") || s->count != 3)
        return refuse_at(c, s, "the one function here is efficiency(passed, all)");
    term passed = {0}, all = {0};
    return evaluate_as(c, s->kids[1], HISTOGRAM, &passed) && evaluate_as(c, s->kids[2], HISTOGRAM, &all) &&
           take(c, s, barn_histogram_efficiency(passed.histogram, all.histogram, c->err), out);
}

static bool evaluate_negation(calculator *c, const syntax *s, term *out) {
    if (s->op != O_NEGATE) return refuse_at(c, s, "the operators here are + - * /");
    if (!evaluate(c, s->kids[0], out)) return false;
    out->number = -out->number;
    if (out->kind == HISTOGRAM) return scale(c, s, out->histogram, -1, out);
    return out->kind == NUMBER || refuse_at(c, s, "a number or a histogram belongs after the minus");
}

static bool evaluate(calculator *c, const syntax *s, term *out) {
    switch (s->kind) {
    case S_INT: *out = (term){NUMBER, .number = (double)s->integer}; return true;
    case S_FLOAT: *out = (term){NUMBER, .number = s->number}; return true;
    case S_STRING: *out = (term){TEXT, .text = s->text}; return true;
    case S_NAME: return evaluate_name(c, s, out);
    case S_SUBSCRIPT: return evaluate_subscript(c, s, out);
    case S_UNARY: return evaluate_negation(c, s, out);
    case S_BINARY: return evaluate_binary(c, s, out);
    case S_CALL: return evaluate_call(c, s, out);
    default: return refuse_at(c, s, "this cannot be worked out from histograms; see 'barn calc --help'");
    }
}

static bool run_lines(calculator *c, const syntax *block, barn_result *made) {
    barn_named_clear(&c->assigned, g_free);
    g_ptr_array_set_size(c->made, 0);
    for (size_t i = 0; i < block->count; i++) {
        const syntax *s = block->kids[i];
        if (s->kind != S_ASSIGN || s->count != 2 || s->kids[1]->kind != S_NAME)
            return refuse_at(c, s, "each line is NAME = EXPRESSION");
        term value = {0};
        if (!evaluate(c, s->kids[0], &value)) return false;
        g_free(barn_named_put(&c->assigned, s->kids[1]->text, g_memdup2(&value, sizeof value)));
    }
    BARN_EACH_NAMED(entry, c->assigned) {
        const term *value = entry->item;
        if (value->kind != HISTOGRAM || *entry->name == '_') continue;
        barn_histogram *named = barn_histogram_renamed(value->histogram, entry->name, c->err);
        if (!named || !barn_result_take_histogram(made, c->variation, named, c->err)) return false;
    }
    return barn_result_histogram_at(made, NULL, 0) ||
           barn_fail(c->err, BARN_ERROR_USAGE, "no line assigns a histogram to a name that does not start with _");
}

static bool run_variations(calculator *c, const syntax *block, const barn_result *part, barn_result *made) {
    BARN_EACH_NAMED(variation, part->variations) {
        c->variation = variation->name;
        if (!barn_result_outputs(made, c->variation) && !run_lines(c, block, made)) return false;
    }
    return true;
}

barn_result *barn_result_calculate(const barn_result *result, const char *text, bool with_variations, barn_error *err) {
    barn_error unheard;
    g_auto(calculator) c = {result, .made = g_ptr_array_new_with_free_func((GDestroyNotify)barn_histogram_free),
                            .err = err ? err : &unheard};
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    site_file file = {"calc", g_strdelimit(valid, "\r", ' ')};
    const syntax *block = syntax_parse(&c.arena, &file, c.err);
    g_autoptr(barn_result) made = barn_result_new();
    if (!block || !run_lines(&c, block, made)) return NULL;
    /* The nominal pass has made all the totals that the text uses. */
    for (size_t i = 0; with_variations && i < c.totals.count; i++)
        if (!run_variations(&c, block, c.totals.entries[i].item, made)) return NULL;
    for (size_t i = 0; with_variations && i < result->samples.count; i++)
        if (!run_variations(&c, block, result->samples.entries[i].item, made)) return NULL;
    barn_result_note_flat(made, result, NULL); /* so that a merge counts no event or sample twice */
    return g_steal_pointer(&made);
}
