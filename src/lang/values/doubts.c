/* doubts.c - numbers that barn cannot tell. They go through calculations like any other, so that the pt of a sum is no
 * trouble where only its mass is in doubt. A doubt is a check that always fails, and has its message for identity. */
#include "lang/compiler.h"

static void **any_doubt(compiler *c) { return compiler_memo(c, '?', NULL, 0); }

node *doubt_new(compiler *c, lane_type type, const char *message) {
    const char *kept = compiler_intern(c, message, strlen(message) + 1);
    node *doubt = graph_node(c->g, OP_CHECK, type, (immediate){.pointer = kept}, 3,
                             (node *[]){zero(c, type), c->g->yes, c->g->root->index});
    doubt->message = kept;
    return *any_doubt(c) = doubt;
}

void refuse_doubts(compiler *c) {
    if (!*any_doubt(c)) return;
    GPtrArray *live = needed_nodes(c->g, c->g->effects, c->g->root);
    const node *doubt = NULL;
    for (guint i = 0; !doubt && i < live->len; i++) {
        const node *n = live->pdata[i];
        if (n->op == OP_CHECK && n->immediate.pointer) doubt = n;
    }
    g_ptr_array_unref(live);
    if (!doubt) return;
    c->g->site = doubt->site;
    refuse(c, "%s", doubt->message);
}
