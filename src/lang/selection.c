/* selection.c - see selection.h. */
#include "lang/selection.h"
#include "column/masks.h"
#include "lang/columns.h"

void selection_enter(compiler *c) {
    if (c->selection) {
        graph_filter(c->g, c->selection->any);
        c->top = c->g->at;
        return;
    }
    barn_schema schema = c->options->schema;
    size_t column = barn_mask_find(schema, c->variation);
    if (column == SIZE_MAX) return;
    const barn_field *mask = &schema.fields[column];
    if (mask->unreadable) refuse(c, "%s", mask->unreadable);
    column_entry entry = {.key = mask->name, .field = mask, .column = column};
    graph_filter(c->g, value_truth(c, place_column(c, place_of_event(c), c->g->root->index, &entry)));
    c->top = c->g->at;
    if (c->variation) return;
    c->plan->counts_events = true;
    graph_effect(c->g, OP_CUT, NULL, 0, NULL);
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

/* What the passes have noted for one collection. */
typedef struct {
    const char *name;
} noted;

static node **passes_slot(compiler *c, const noted *skim, const char *variation) {
    const void *key[] = {skim, variation};
    return (node **)compiler_memo(c, 'S', key, sizeof key);
}

static node *passes_under(compiler *c, const noted *skim, const char *variation) {
    node *passes = *passes_slot(c, skim, variation);
    return passes ? passes : c->g->no;
}

void selection_note(compiler *c, pile *found, const char *skim, node *passes) {
    noted **known = (noted **)compiler_memo(c, 'N', skim, skim ? strlen(skim) : 0);
    if (!*known) {
        *known = barn_arena_copy(&c->g->arena, &(noted){barn_arena_text_or_null(&c->g->arena, skim)}, sizeof(noted));
        pile_add(&c->g->arena, found, *known);
    }
    scope *at = c->g->at;
    c->g->at = c->g->root;
    *passes_slot(c, *known, c->variation) = either(c, passes_under(c, *known, c->variation), passes);
    c->g->at = at;
}

static bool differs(compiler *c, const pile *skims, const char *variation) {
    for (size_t i = 0; i < skims->count; i++)
        if (passes_under(c, skims->items[i], variation) != passes_under(c, skims->items[i], NULL)) return true;
    return false;
}

const selection *selection_combine(compiler *c, const pile *found, const pile *variations) {
    barn_arena *arena = &c->g->arena;
    /* Once any pass calls skim(), only marked events are written. */
    pile skims = {0};
    for (size_t i = 0; i < found->count; i++)
        if (found->count == 1 || ((const noted *)found->items[i])->name) pile_add(arena, &skims, found->items[i]);
    selection *all = barn_arena_new(arena, selection, 1);
    pile_add(arena, &all->variations, NULL);
    for (size_t i = 0; i < variations->count; i++)
        if (differs(c, &skims, variations->items[i])) pile_add(arena, &all->variations, variations->items[i]);
    if (all->variations.count == 1) return NULL;

    c->g->at = c->g->root;
    all->any = c->g->no;
    for (size_t i = 0; i < skims.count; i++) {
        const noted *skim = skims.items[i];
        selected *one = barn_arena_new(arena, selected, 1);
        *one = (selected){skim->name, c->g->no, barn_arena_new(arena, node *, all->variations.count)};
        for (size_t k = 0; k < all->variations.count; k++) {
            one->passes[k] = passes_under(c, skim, all->variations.items[k]);
            one->any = either(c, one->any, one->passes[k]);
        }
        all->any = either(c, all->any, one->any);
        pile_add(arena, &all->skims, one);
    }
    return all;
}
