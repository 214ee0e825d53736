/* skim_cuts.c - see skim_cuts.h. */
#include "lang/control/skim_cuts.h"
#include "base/json.h"
#include "lang/control/selection.h"
#include "lang/control/thresholds.h"
#include <math.h>

/* A threshold as it is stored. */
typedef struct {
    uint64_t quantity;
    double at;
} edge;

static edge edge_of(const threshold *t, double number) {
    return (edge){t->compared.quantity, threshold_place(t, number)};
}

static json_object *edge_to_json(edge e) {
    g_autofree char *quantity = g_strdup_printf("%016" PRIx64, e.quantity);
    json_object *json = json_with("quantity", json_object_new_string(quantity));
    json_put_number(json, "at", e.at);
    return json;
}

static edge edge_from_json(const json_object *json) {
    return (edge){g_ascii_strtoull(json_text_or(json, "quantity", ""), NULL, 16), json_number(json, "at")};
}

/* Two spellings of one threshold may round differently. */
static bool is_near(double a, double b) { return fabs(a - b) <= 1e-12 * MAX(fabs(a), fabs(b)); }

static bool is_same(edge a, edge b) { return a.quantity == b.quantity && is_near(a.at, b.at); }

/* The first end counts as within, and the second does not. */
static bool lies_between(edge e, edge first, edge second) {
    if (is_same(e, second)) return false;
    return is_same(e, first) ||
           (e.quantity == first.quantity && e.quantity == second.quantity && (first.at < e.at) == (e.at < second.at));
}

/* Recording. */

static GArray *thresholds_of_skim(threshold_finder *finder, compiler *c, const selection_skim *skim,
                                  const char *variation) {
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, selection_passes(c, skim, variation));
    return thresholds_under(finder, roots);
}

static json_object *find_cut(json_object *cuts, edge e) {
    for (size_t i = 0; i < json_length(cuts); i++)
        if (is_same(edge_from_json(json_at(cuts, i)), e)) return json_at(cuts, i);
    json_object *cut = json_append(cuts, edge_to_json(e));
    json_put_array(cut, "varied");
    return cut;
}

static void record_skim(threshold_finder *finder, compiler *c, const selection_skim *skim, json_object *cuts) {
    g_autoptr(GArray) nominal = thresholds_of_skim(finder, c, skim, NULL);
    for (guint i = 0; i < nominal->len; i++) {
        const threshold *t = &g_array_index(nominal, threshold, i);
        if (!t->axis) find_cut(cuts, edge_of(t, t->with));
    }
    for (guint v = 0; v < c->plan->variations->len; v++) {
        const char *variation = c->plan->variations->pdata[v];
        g_autoptr(GArray) varied = thresholds_of_skim(finder, c, skim, variation);
        g_autoptr(GArray) moves = thresholds_moved(nominal, varied);
        for (guint i = 0; i < moves->len; i++) {
            const threshold_move *m = &g_array_index(moves, threshold_move, i);
            if (m->from.axis) continue;
            json_object *list = json_get(find_cut(cuts, edge_of(&m->from, m->from.with)), "varied");
            json_put_text(json_append(list, edge_to_json(edge_of(&m->to, m->to.with))), "variation", variation);
        }
    }
}

void skim_cuts_record(compiler *c, const pile *found) {
    g_autoptr(threshold_finder) finder = threshold_finder_new(c);
    g_autoptr(json_object) all = json_object_new_object();
    for (size_t i = 0; i < found->count; i++) {
        const selection_skim *skim = found->items[i];
        record_skim(finder, c, skim, json_put_array(all, skim->name ? skim->name : ""));
    }
    c->plan->rows.cuts = plan_printf(c, "%s", json_print(all));
}

static void list_cut(compiler *c, edge e, pile *items) {
    g_autoptr(json_object) cut = edge_to_json(e);
    pile_add(&c->g->arena, items, plan_printf(c, BARN_CUT_MARK "%s", json_print(cut)));
}

void skim_cuts_list(compiler *c, const pile *found, pile *items) {
    g_autoptr(json_object) inherited = c->options->skim_cuts ? json_tokener_parse(c->options->skim_cuts) : NULL;
    for (size_t i = 0; i < json_length(inherited); i++) list_cut(c, edge_from_json(json_at(inherited, i)), items);
    if (found->count == 0) return;
    g_autoptr(threshold_finder) finder = threshold_finder_new(c);
    g_autoptr(GArray) own = thresholds_of_skim(finder, c, found->items[0], NULL);
    for (guint i = 0; i < own->len; i++) {
        const threshold *t = &g_array_index(own, threshold, i);
        if (!t->axis) list_cut(c, edge_of(t, t->with), items);
    }
}

/* Checking. */

/* That a variation moves a threshold over one of the skim's cuts. */
typedef struct {
    const json_object *cut;
    edge to;
    bool cuts_again; /* the text makes the cut itself, so events from further out do no harm */
    site where;
} crossing;

static GArray *thresholds_of_pass(threshold_finder *finder, compiler *c, const pile *found, const char *variation) {
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (guint i = 0; i < c->g->effects->len; i++) {
        node *effect = c->g->effects->pdata[i];
        const output *filled = op_fills_output(effect->op) ? effect->immediate.pointer : NULL;
        if (filled && g_strcmp0(filled->variation, variation) == 0) g_ptr_array_add(roots, effect);
    }
    for (size_t i = 0; c->options->rows == BARN_ROWS_SKIM && i < found->count; i++)
        g_ptr_array_add(roots, selection_passes(c, found->items[i], variation));
    return thresholds_under(finder, roots);
}

static bool is_compared(const GArray *thresholds, uint64_t quantity) {
    for (guint i = 0; i < thresholds->len; i++) {
        const threshold *t = &g_array_index(thresholds, threshold, i);
        if (!t->axis && t->compared.quantity == quantity) return true;
    }
    return false;
}

/* A text that leaves a cut to the skim still shows its effect, in a histogram of the quantity. */
static bool find_crossing(const threshold_move *m, const GArray *nominal, const json_object *cut, crossing *out) {
    edge own = edge_from_json(cut);
    if (own.quantity != m->from.compared.quantity) return false;
    const barn_axis_spec *axis = m->from.axis;
    double shown = m->from.compared.scale * own.at + m->from.compared.shift;
    if (axis && (shown < axis->low || shown > axis->high || is_compared(nominal, own.quantity))) return false;
    *out = (crossing){cut, edge_of(&m->to, axis ? shown : m->to.with), !axis, m->to.node->site};
    return lies_between(own, axis ? own : edge_of(&m->from, m->from.with), out->to);
}

static GArray *find_crossings(const GArray *nominal, const GArray *varied, const json_object *cuts) {
    GArray *crossings = g_array_new(false, false, sizeof(crossing));
    g_autoptr(GArray) moves = thresholds_moved(nominal, varied);
    crossing found;
    for (guint i = 0; i < moves->len; i++)
        for (size_t k = 0; k < json_length(cuts); k++)
            if (find_crossing(&g_array_index(moves, threshold_move, i), nominal, json_at(cuts, k), &found))
                g_array_append_val(crossings, found);
    return crossings;
}

typedef enum { FALLS_SHORT, GOES_FURTHER, IS_EQUAL } reach;

static reach reach_at(const crossing *x, const char *variation) {
    const json_object *varied = json_get(x->cut, "varied");
    reach best = FALLS_SHORT;
    for (size_t i = 0; i < json_length(varied); i++) {
        if (!json_text_is(json_at(varied, i), "variation", variation)) continue;
        edge theirs = edge_from_json(json_at(varied, i));
        if (is_same(x->to, theirs)) return IS_EQUAL;
        if (x->cuts_again && lies_between(x->to, edge_from_json(x->cut), theirs)) best = GOES_FURTHER;
    }
    return best;
}

static reach reach_at_all(const GArray *crossings, const char *variation) {
    reach least = IS_EQUAL;
    for (guint i = 0; i < crossings->len && least != FALLS_SHORT; i++)
        least = MIN(least, reach_at(&g_array_index(crossings, crossing, i), variation));
    return least;
}

/* False if none of the skim's variations goes far enough. */
static bool choose_events(const GArray *crossings, const char *variation, lent_events *out) {
    const json_object *varied = json_get(g_array_index(crossings, crossing, 0).cut, "varied");
    reach best = reach_at_all(crossings, out->variation = variation);
    for (size_t i = 0; i < json_length(varied) && best != IS_EQUAL; i++) {
        const char *name = json_text_or(json_at(varied, i), "variation", "");
        reach theirs = reach_at_all(crossings, name);
        if (theirs > best) out->variation = name;
        best = MAX(best, theirs);
    }
    out->is_further = best == GOES_FURTHER;
    return best != FALLS_SHORT;
}

typedef struct {
    const char *variation;
    lent_events events;
} loan;

const lent_events *skim_cuts_lent(compiler *c, const char *variation) {
    for (size_t i = 0; variation && i < c->loans.count; i++) {
        const loan *known = c->loans.items[i];
        if (g_str_equal(known->variation, variation)) return &known->events;
    }
    return NULL;
}

static void lend(compiler *c, const char *variation, lent_events events) {
    events.variation = barn_arena_text_or_null(&c->lasting, events.variation);
    loan made = {barn_arena_text_or_null(&c->lasting, variation), events};
    pile_add(&c->lasting, &c->loans, barn_arena_copy(&c->lasting, &made, sizeof made));
}

/* Gives the first variation that the skim cannot serve, and sets the graph's site for it; or NULL. */
static const char *lend_all(compiler *c, const pile *found) {
    g_autoptr(json_object) cuts = json_tokener_parse(c->options->skim_cuts);
    g_autoptr(threshold_finder) finder = threshold_finder_new(c);
    g_autoptr(GArray) nominal = thresholds_of_pass(finder, c, found, NULL);
    for (guint v = 0; v < c->plan->variations->len; v++) {
        const char *variation = c->plan->variations->pdata[v];
        g_autoptr(GArray) varied = thresholds_of_pass(finder, c, found, variation);
        g_autoptr(GArray) crossings = find_crossings(nominal, varied, cuts);
        lent_events events;
        if (crossings->len == 0) continue;
        c->g->site = g_array_index(crossings, crossing, 0).where;
        if (!choose_events(crossings, variation, &events)) return variation;
        if (events.is_further || events.variation != variation) lend(c, variation, events);
    }
    return NULL;
}

void skim_cuts_check(compiler *c, const pile *found) {
    if (!c->options->skim_cuts || c->plan->variations->len == 0 || c->loans.count > 0) return;
    const char *lacking = lend_all(c, found);
    if (lacking) {
        c->variation = NULL;
        c->made_choices = false; /* another attempt would find the same */
        refuse(c,
               "the variation '%s' moves this over a cut of the skim, which lacks the events that would migrate; make "
               "it again with 'barn skim' and this variation, or with a looser cut than the analysis has",
               lacking);
    }
    if (c->loans.count == 0) return;
    c->again = true;
    longjmp(c->escape, 1);
}
