/* selection.c - see selection.h. */
#include "lang/control/selection.h"
#include "column/masks.h"
#include "lang/control/skim_cuts.h"
#include "lang/values/columns.h"

static node *read_mask(compiler *c, size_t column) {
    if (column == SIZE_MAX) return c->g->yes;
    const barn_field *mask = &c->options->schema.fields[column];
    if (mask->unreadable) refuse(c, "%s", mask->unreadable);
    column_entry entry = {.key = mask->name, .field = mask, .column = column};
    return value_truth(c, place_column(c, place_of_event(c), c->g->root->index, &entry));
}

void selection_enter(compiler *c) {
    if (c->selection) {
        graph_filter(c->g, c->selection->any);
        c->top = c->g->at;
        return;
    }
    barn_schema schema = c->options->schema;
    const lent_events *lent = skim_cuts_lent(c, c->variation);
    size_t column = barn_mask_find(schema, lent ? lent->variation : c->variation);
    if (column == SIZE_MAX) return;
    node *is_event = read_mask(c, column);
    if (lent && lent->is_further) is_event = either(c, is_event, read_mask(c, barn_mask_find(schema, NULL)));
    graph_filter(c->g, is_event);
    c->top = c->g->at;
    if (c->variation) return;
    c->plan->counts_events = true;
    graph_effect(c->g, OP_CUT, NULL, 0, NULL);
}

/* RDataFrame calls a varied column COLUMN__VARIATION. Gives the variation and the size of COLUMN, or NULL. */
static const char *variation_of_column(barn_schema schema, const char *name, size_t *stem) {
    for (const char *mark = strstr(name, "__"); mark; mark = strstr(mark + 1, "__")) {
        *stem = mark - name;
        if (barn_mask_find(schema, mark + 2) != barn_mask_find(schema, NULL)) return mark + 2;
    }
    return NULL;
}

static bool is_snapshot(barn_schema schema) {
    for (size_t i = 0; i < schema.count; i++)
        if (g_str_has_prefix(schema.fields[i].name, "R_rdf_mask_")) return true;
    return false;
}

/* The views of the columns that an effect depends on. */
static pile views_needed(compiler *c, node *effect) {
    pile views = {0};
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, effect);
    g_autoptr(GPtrArray) live = needed_nodes(c->g, roots, c->g->root);
    for (guint i = 0; i < live->len; i++) {
        const node *n = live->pdata[i];
        const view *v = op_reads_view(n->op) ? n->immediate.pointer : NULL;
        if (v && !v->leads) pile_add(&c->arena, &views, v);
    }
    return views;
}

static bool has_column(compiler *c, const pile *views, const char *name) {
    for (size_t i = 0; i < views->count; i++)
        if (g_str_equal(c->options->schema.fields[((const view *)views->items[i])->column].name, name)) return true;
    return false;
}

/* The nominal pass may compare a varied value with its nominal one, which only the events of both have. */
static void check_views(compiler *c, const pile *views) {
    for (size_t i = 0, stem; i < views->count; i++) {
        const view *v = views->items[i];
        const char *name = c->options->schema.fields[v->column].name;
        const char *variation = variation_of_column(c->options->schema, name, &stem);
        if (!variation || g_strcmp0(variation, c->variation) == 0) continue;
        const char *nominal = barn_arena_text(&c->arena, name, stem);
        if (!c->variation && has_column(c, views, nominal)) continue;
        c->g->site = v->site;
        refuse(c, "'%s' belongs to the variation '%s', which has events of its own; write vary(%s, %s=%s)", name,
               variation, nominal, variation, name);
    }
}

void selection_check(compiler *c, size_t first_effect) {
    if (!c->plan->counts_events || !is_snapshot(c->options->schema)) return;
    for (size_t i = first_effect; i < c->g->effects->len; i++) {
        node *effect = c->g->effects->pdata[i];
        if (!op_fills_output(effect->op)) continue;
        pile views = views_needed(c, effect);
        check_views(c, &views);
    }
}

pile selection_inherited(compiler *c) {
    pile names = {0};
    barn_schema schema = c->options->schema;
    for (const barn_field *field = schema.fields; field < schema.fields + schema.count; field++) {
        const char *name = barn_is_mask(field) && !field->unreadable ? barn_mask_variation(field) : NULL;
        if (name && !g_ptr_array_find_with_equal_func(c->plan->variations, name, g_str_equal, NULL))
            pile_add(&c->g->arena, &names, plan_printf(c, "%s", name));
    }
    return names;
}

static node **passes_slot(compiler *c, const selection_skim *skim, const char *variation) {
    const void *key[] = {skim, variation};
    return (node **)compiler_memo(c, 'S', key, sizeof key);
}

node *selection_passes(compiler *c, const selection_skim *skim, const char *variation) {
    node *passes = *passes_slot(c, skim, variation);
    return passes ? passes : c->g->no;
}

void selection_note(compiler *c, pile *found, const char *skim, node *passes) {
    selection_skim **known = (selection_skim **)compiler_memo(c, 'N', skim, skim ? strlen(skim) : 0);
    if (!*known) {
        *known = barn_arena_copy(&c->g->arena, &(selection_skim){barn_arena_text_or_null(&c->g->arena, skim)},
                                 sizeof(selection_skim));
        pile_add(&c->g->arena, found, *known);
    }
    scope *at = c->g->at;
    c->g->at = c->g->root;
    *passes_slot(c, *known, c->variation) = either(c, selection_passes(c, *known, c->variation), passes);
    c->g->at = at;
}

static bool differs(compiler *c, const pile *skims, const char *variation) {
    for (size_t i = 0; i < skims->count; i++)
        if (selection_passes(c, skims->items[i], variation) != selection_passes(c, skims->items[i], NULL)) return true;
    return false;
}

const selection *selection_combine(compiler *c, const pile *found, const pile *variations) {
    barn_arena *arena = &c->g->arena;
    /* Once any pass calls skim(), only marked events are written. */
    pile skims = {0};
    for (size_t i = 0; i < found->count; i++)
        if (found->count == 1 || ((const selection_skim *)found->items[i])->name)
            pile_add(arena, &skims, found->items[i]);
    selection *all = barn_arena_new(arena, selection, 1);
    pile_add(arena, &all->variations, NULL);
    for (size_t i = 0; i < variations->count; i++)
        if (differs(c, &skims, variations->items[i])) pile_add(arena, &all->variations, variations->items[i]);
    if (all->variations.count == 1) return NULL;

    c->g->at = c->g->root;
    all->any = c->g->no;
    for (size_t i = 0; i < skims.count; i++) {
        const selection_skim *skim = skims.items[i];
        selected *one = barn_arena_new(arena, selected, 1);
        *one = (selected){skim->name, c->g->no, barn_arena_new(arena, node *, all->variations.count)};
        for (size_t k = 0; k < all->variations.count; k++) {
            one->passes[k] = selection_passes(c, skim, all->variations.items[k]);
            one->any = either(c, one->any, one->passes[k]);
        }
        all->any = either(c, all->any, one->any);
        pile_add(arena, &all->skims, one);
    }
    return all;
}

void selection_list_left_out(compiler *c, const pile *found) {
    pile names = {0};
    for (guint i = 0; i < c->plan->variations->len; i++)
        if (differs(c, found, c->plan->variations->pdata[i]))
            pile_add(&c->g->arena, &names, c->plan->variations->pdata[i]);
    barn_schema schema = c->options->schema;
    for (const barn_field *field = schema.fields; field < schema.fields + schema.count; field++)
        if (barn_is_mask(field) && barn_mask_variation(field))
            pile_add(&c->g->arena, &names, plan_printf(c, "%s", barn_mask_variation(field)));
    skim_cuts_list(c, found, &names);
    pile_add(&c->g->arena, &names, NULL);
    c->plan->rows.left_out = (const char *const *)names.items;
}
