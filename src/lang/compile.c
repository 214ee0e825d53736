/* compile.c - from an analysis and a schema to a plan: one pass over the text, and one more for each variation that
 * needs its own (variations.h). All passes add to one graph, which is how they share their work. */
#include "column/masks.h"
#include "lang/control/selection.h"
#include "lang/control/skim_cuts.h"
#include "lang/control/variations.h"
#include "lang/kept_totals.h"
#include "lang/output_keys.h"
#include "lang/values/columns.h"

static void keep_selected(compiler *c, syntax *all) {
    bool several = all->kind == S_TUPLE && !all->parenthesised;
    for (size_t i = 0; i < (several ? all->count : 1); i++) {
        syntax *s = several ? all->kids[i] : all;
        value *v = eval(c, s);
        c->g->site = s->where;
        keep_value(c, syntax_text(&c->arena, s), v);
    }
}

static syntax *parse_if_given(compiler *c, const site_file *expression) {
    return expression->text ? compiler_parse(c, expression, true) : NULL;
}

static void run_text(compiler *c) {
    barn_analysis *a = c->analysis;
    for (size_t i = 0; i < a->cuts.count; i++) add_where(c, a->cuts.items[i]);
    syntax *tree = compiler_parse(c, &a->main, a->kind != ANALYSIS_STATEMENTS);
    if (a->kind == ANALYSIS_STATEMENTS)
        run_statement(c, tree);
    else if (a->kind == ANALYSIS_SELECT)
        keep_selected(c, tree);
    else
        add_draw(c, tree, parse_if_given(c, &a->draw_where), parse_if_given(c, &a->draw_weight));
}

static void run_pass(compiler *c, const char *variation) {
    if (variation) c->steps = 0;
    barn_arena_clear(&c->arena);
    g_hash_table_remove_all(c->bindings);
    c->trail = c->edits = c->active = c->modules = c->outputs = c->kept = (pile){0};
    c->depth = c->undoable = c->serial = c->marks = c->loops = c->objects = c->clock = 0;
    c->variation = variation;
    c->top = c->g->at = c->g->root;
    c->g->site = (site){0};
    c->none = value_copy(c, &(value){.kind = V_NONE, .valid = c->g->no});
    value_text(c, ""); /* string 0, which lanes that have none get */
    c->event = frame_new(c, NULL, FRAME_MODULE);
    c->frame = frame_new(c, c->event, FRAME_MODULE);
    selection_enter(c);
    start_weight(c);
    run_text(c);
}

/* A pass that fills and checks nothing: only its rows matter. */
static void run_quietly(compiler *c, const char *variation) {
    guint effects = c->g->effects->len;
    run_pass(c, variation);
    g_ptr_array_set_size(c->g->effects, (gint)effects);
}

/* A skim holds the events of every variation, its input's too, and kept values are nominal for all of them. So its rows
 * come from a last pass, under the one name that no variation has. */
static void finish_skim(compiler *c, pile *found) {
    pile variations = selection_inherited(c);
    for (size_t i = 0; i < variations.count; i++) {
        run_quietly(c, variations.items[i]);
        rows_note(c, found);
    }
    for (guint i = 0; i < c->plan->variations->len; i++)
        pile_add(&c->g->arena, &variations, c->plan->variations->pdata[i]);
    c->selection = selection_combine(c, found, &variations);
    run_quietly(c, "nominal");
    rows_finish(c);
}

static void run_passes(compiler *c) {
    bool skims = c->options->rows == BARN_ROWS_SKIM, varies = false;
    pile found = {0};
    for (guint i = 0; i <= c->plan->variations->len; i++) {
        size_t first_effect = c->g->effects->len;
        run_pass(c, i ? c->plan->variations->pdata[i - 1] : NULL);
        selection_check(c, first_effect);
        varies = c->plan->variations->len || c->plan->counts_events;
        if (c->options->rows != BARN_ROWS_NONE) rows_note(c, &found);
        if (i == 0 && !(skims && varies)) rows_finish(c);
        outputs_finish(c, first_effect);
    }
    skim_cuts_check(c, &found);
    if (skims) skim_cuts_record(c, &found);
    if (skims && varies) finish_skim(c, &found);
    if (c->options->rows == BARN_ROWS_KEPT) selection_list_left_out(c, &found);
}

/* For a plan without rows, whose events are the same in all variations. */
static void run_with_choices(compiler *c) {
    run_pass(c, NULL);
    bool keeps_rows = c->options->rows != BARN_ROWS_NONE && c->kept.count > 0;
    if (c->g->asks_constant || (keeps_rows && c->plan->variations->len)) {
        c->made_choices = true;
        longjmp(c->escape, 1);
    }
    pile found = {0};
    if (keeps_rows) rows_note(c, &found);
    rows_finish(c);
    if (c->made_choices)
        settle_choices(c);
    else
        outputs_finish(c, 0);
    for (guint i = 0; i < c->plan->variations->len; i++) {
        size_t first_effect = c->g->effects->len;
        if (!variation_needs_pass(c, c->plan->variations->pdata[i])) continue;
        run_pass(c, c->plan->variations->pdata[i]);
        outputs_finish(c, first_effect);
    }
    skim_cuts_check(c, &found);
    if (c->options->rows == BARN_ROWS_KEPT) selection_list_left_out(c, &found);
}

static void run_for_totals(compiler *c) {
    c->makes_choices = true;
    run_pass(c, NULL);
    rows_finish(c);
    kept_totals_finish(c);
}

static bool has_masks(barn_schema schema) {
    for (size_t i = 0; i < schema.count; i++)
        if (barn_is_mask(&schema.fields[i])) return true;
    return false;
}

/* Whatever failed with choices is tried with a pass for each variation, which then finds any true error. */
static bool tries_again(compiler *c) {
    if (c->again || !c->made_choices || c->options->kept_totals) return c->again;
    c->makes_choices = false;
    c->steps = 0;
    return true;
}

static bool attempt(compiler *c) {
    barn_plan_free(c->plan);
    recurrence_clear(&c->recurrence);
    g_hash_table_remove_all(c->memo);
    c->again = c->made_choices = false;
    c->selection = NULL;
    if (!(c->plan = plan_new(c->err))) return false;
    c->g = &c->plan->graph;
    if (setjmp(c->escape)) return false;
    c->makes_choices &= c->plan->rewriting != REWRITE_NEVER;
    if (c->options->kept_totals)
        run_for_totals(c);
    else if (c->makes_choices)
        run_with_choices(c);
    else
        run_passes(c);
    refuse_doubts(c);
    barn_keying_finish(c->keying, c->analysis, c->plan, c->options->schema);
    return true;
}

barn_plan *barn_plan_compile(barn_analysis *analysis, const barn_plan_options *options, barn_error *err) {
    return barn_plan_compile_keyed(analysis, options, NULL, err);
}

barn_plan *barn_plan_compile_keyed(barn_analysis *analysis, const barn_plan_options *options, const barn_keying *keying,
                                   barn_error *err) {
    compiler c = {.analysis = analysis, .options = options, .keying = keying, .err = err};
    c.trees = g_hash_table_new(NULL, NULL);
    c.memo = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    c.bindings = bindings_new();
    c.columns = column_index_new(&c.lasting, options->schema);
    c.makes_choices = options->rows != BARN_ROWS_SKIM && !has_masks(options->schema);
    bool done;
    do done = attempt(&c);
    while (!done && tries_again(&c));
    recurrence_clear(&c.recurrence);
    g_hash_table_unref(c.trees);
    g_hash_table_unref(c.memo);
    g_hash_table_unref(c.bindings);
    barn_arena_clear(&c.arena);
    barn_arena_clear(&c.lasting);
    if (!done) g_clear_pointer(&c.plan, barn_plan_free);
    return c.plan;
}
