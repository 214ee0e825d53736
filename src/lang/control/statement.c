/* statement.c - runs statements. */
#include "lang/compiler.h"

static void scan_target(compiler *c, const syntax *target, name_callback *found, void *context) {
    if (target->kind == S_NAME) found(c, context, target->text, NAME_ASSIGNED);
    if (target->kind != S_TUPLE && target->kind != S_LIST && target->kind != S_STAR) return;
    for (size_t i = 0; i < target->count; i++) scan_target(c, target->kids[i], found, context);
}

void scan_assignments(compiler *c, syntax *s, name_callback *found, void *context) {
    if (!s) return;
    compiler_spend(c, 1);
    const syntax *first = s->count ? s->kids[0] : NULL;
    if (s->kind == S_FOR) scan_target(c, s->kids[3], found, context);
    if (s->kind == S_WITH) scan_assignments(c, s->kids[1], found, context);
    if (s->kind == S_DEF) found(c, context, s->text, NAME_ASSIGNED);
    if (s->kind == S_UPDATE && first->kind == S_NAME) found(c, context, first->text, NAME_UPDATED);
    if (s->kind == S_CALL && first->kind == S_ATTRIBUTE && first->kids[0]->kind == S_NAME &&
        (strcmp(first->text, "append") == 0 || strcmp(first->text, "extend") == 0))
        found(c, context, first->kids[0]->text, NAME_APPENDED);
    for (size_t i = 1; s->kind == S_ASSIGN && i < s->count; i++) scan_target(c, s->kids[i], found, context);
    for (size_t i = 0; s->kind == S_BLOCK && i < s->count; i++) scan_assignments(c, s->kids[i], found, context);
    for (size_t i = 1; (s->kind == S_IF || s->kind == S_FOR || s->kind == S_WHILE) && i < 3; i++)
        scan_assignments(c, s->kids[i], found, context);
}

static void default_to_none(compiler *c, G_GNUC_UNUSED void *context, const char *name, name_use use) {
    if (use != NAME_ASSIGNED) return;
    binding *b = frame_binding(c, c->frame, name);
    if (!b->value && binding_default(c, b) == c->none) binding_set(c, b, c->none);
}

void skip_block(compiler *c, syntax *block) { scan_assignments(c, block, default_to_none, NULL); }

static value *resume(compiler *c, void *context) {
    const path *rest = context;
    value *no = value_bool(c, c->g->no);
    binding *flags[] = {c->frame->left, c->frame->broke, c->frame->returned};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (flags[i]->value->data != c->g->no) binding_set(c, flags[i], no);
    return rest->run(c, rest->context);
}

void run_unless(compiler *c, node *left, path rest) { branch(c, negation(c, left), (path){resume, &rest}, (path){0}); }

typedef struct {
    syntax *block;
    size_t next;
} block_position;

static value *run_block(compiler *c, void *context) {
    block_position at = *(block_position *)context;
    site outer = compiler_enter(c, at.block);
    while (at.next < at.block->count && c->frame->left->value->data == c->g->no)
        run_statement(c, at.block->kids[at.next++]);
    for (size_t i = at.next; c->frame->left->value->data == c->g->yes && i < at.block->count; i++)
        skip_block(c, at.block->kids[i]);
    if (at.next < at.block->count) run_unless(c, c->frame->left->value->data, (path){run_block, &at});
    compiler_leave(c, outer);
    return c->none;
}

value *run_on_path(compiler *c, void *s) {
    if (s) run_statement(c, s);
    return c->none;
}

static void run_if(compiler *c, syntax *s) {
    node *condition = eval_condition(c, s->kids[0]);
    branch(c, condition, (path){run_on_path, s->kids[1]}, (path){s->kids[2] ? run_on_path : NULL, s->kids[2]});
    if (is_constant(condition)) skip_block(c, s->kids[condition == c->g->yes ? 2 : 1]);
}

static void run_update(compiler *c, syntax *s) {
    value *old = eval(c, s->kids[0]);
    assign_update(c, s->kids[0], s->op, old, eval_after(c, s->kids[1], &old, 1));
}

static void run_assert(compiler *c, syntax *s) {
    node *failed = negation(c, eval_condition(c, s->kids[0]));
    value *note = s->kids[1] && failed != c->g->no ? eval(c, s->kids[1]) : NULL;
    const char *message = note ? plan_printf(c, "%s", value_format(c, note, "", false)) : "the assertion failed";
    demand(c, check(c, c->g->yes, failed, message));
}

/* Leaves the round, and as much more as the statement says. */
static void leave(compiler *c, syntax *s) {
    frame *f = c->frame;
    if (s->kind == S_RETURN) binding_set(c, f->result, s->kids[0] ? eval(c, s->kids[0]) : c->none);
    value *yes = value_bool(c, c->g->yes);
    if (s->kind == S_RETURN) binding_set(c, f->returned, yes);
    if (s->kind != S_CONTINUE) binding_set(c, f->broke, yes);
    binding_set(c, f->left, yes);
}

static bool calls_builtin(compiler *c, const syntax *s) {
    return s->kind == S_CALL && s->kids[0]->kind == S_NAME && name_as_function(c, s->kids[0]->text)->builtin;
}

/* A line such as `nJet >= 2` or `vary(Jet.pt, up=...)` looks as if it did something. */
static void run_expression(compiler *c, syntax *s) {
    const value *v = eval(c, s);
    bool only_gives = s->kind == S_COMPARE || s->kind == S_BINARY || s->kind == S_SUBSCRIPT || calls_builtin(c, s);
    if (only_gives && v->kind != V_NONE)
        refuse(c, "this line has no effect, since nothing uses its value; assign it with '=', or hand it to cut()");
    const syntax *whole = g_hash_table_lookup(c->trees, &c->analysis->main);
    bool is_last = whole && whole->kind == S_BLOCK && whole->count && whole->kids[whole->count - 1] == s;
    if (is_last && c->outputs.count && calls_builtin(c, s) && strcmp(s->kids[0]->text, "weight") == 0)
        refuse(c, "weight() applies to the lines that follow it, and none does; move it above the cuts and histograms");
}

void run_statement(compiler *c, syntax *s) {
    site outer = compiler_enter(c, s);
    switch (s->kind) {
    case S_BLOCK: run_block(c, &(block_position){s, 0}); break;
    case S_ASSIGN: {
        value *v = eval(c, s->kids[0]);
        for (size_t i = 1; i < s->count; i++) assign(c, s->kids[i], v, OWN);
        break;
    }
    case S_UPDATE: run_update(c, s); break;
    case S_IF: run_if(c, s); break;
    case S_FOR:
    case S_WHILE: run_loop(c, s); break;
    case S_WITH: run_region(c, s); break;
    case S_DEF: assign_name(c, s->text, eval_function(c, s), OWN); break;
    case S_RETURN:
    case S_BREAK:
    case S_CONTINUE: leave(c, s); break;
    case S_ASSERT: run_assert(c, s); break;
    case S_IMPORT:
    case S_FROM: run_import(c, s); break;
    default: run_expression(c, s);
    }
    compiler_leave(c, outer);
}
