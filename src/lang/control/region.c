/* region.c - `with region(name):`, a block with cuts, a weight and names of its own.
 * Each cut opens a path, as if the rest of the block stood under an `if`. The block's end closes them. */
#include "lang/compiler.h"

struct open_region {
    const char *prefix;
    pile paths; /* open_path */
};

const char *region_prefix(const compiler *c) { return c->region ? c->region->prefix : ""; }

void region_cut(compiler *c, node *condition) {
    open_path opened = path_open(c, condition);
    pile_add(&c->arena, &c->region->paths, barn_arena_copy(&c->arena, &opened, sizeof opened));
}

static const char *name_of(compiler *c, const syntax *call) {
    if (call->count != 2 || call->kids[1]->kind == S_KEYWORD || call->kids[1]->kind == S_STAR)
        refuse(c, "region() takes just a name; its conditions are cut() lines in the block");
    const char *name = constant_text(c, eval(c, call->kids[1]), "a region's name");
    if (!*name) refuse(c, "the name is empty");
    return name;
}

void run_region(compiler *c, syntax *s) {
    c->g->site = s->kids[0]->where;
    open_region own = {scratch_printf(c, "%s%s/", region_prefix(c), name_of(c, s->kids[0])), {0}}, *outer = c->region;
    scope *top = c->top;
    value *weight = c->weight->value;
    c->region = &own;
    /* A cut flow counts events, and a loop's lanes are items. */
    c->top = c->g->at->loop_depth ? NULL : c->g->at;
    run_statement(c, s->kids[1]);
    for (size_t i = own.paths.count; i-- > 0;) path_close(c, own.paths.items[i]);
    binding_set(c, c->weight, weight);
    c->region = outer;
    c->top = top;
}
