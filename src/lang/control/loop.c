/* loop.c - `for` and `while`. A loop over constants is written out; carry.c runs the others. */
#include "lang/values/aliases.h"

enum { MAX_PEELED_ROUNDS = 1024 };

value *eval_iterable(compiler *c, syntax *s) {
    site outer = compiler_enter(c, s);
    value *items = value_iterable(c, eval(c, s));
    compiler_leave(c, outer);
    return items;
}

typedef struct {
    syntax *s;
    value *item; /* or the whole list */
} loop_step;

static value *run_round(compiler *c, void *context) {
    const loop_step *step = context;
    if (step->item) assign(c, step->s->kids[3], step->item, LOOP_TARGET);
    run_statement(c, step->s->kids[1]);
    binding_set(c, c->frame->left, c->frame->broke->value);
    return c->none;
}

static value *run_rest(compiler *c, void *context) {
    const loop_step *step = context;
    run_event_loop(c, step->s, step->item);
    return c->none;
}

/* Counts a loop in or out of the named lists that it goes through as they are, and not through a copy. */
static void count_iterated(compiler *c, const syntax *s, int step) {
    binding *b = s->kind == S_NAME ? frame_lookup(c, c->frame, s->text) : NULL;
    if (b) b->iterated = MAX(b->iterated + step, 0);
    const char *lazy = s->kind == S_CALL && s->kids[0]->kind == S_NAME ? s->kids[0]->text : "";
    if (!g_strv_contains((const char *[]){"enumerate", "zip", "reversed", NULL}, lazy)) return;
    for (size_t i = 1; i < s->count; i++) count_iterated(c, s->kids[i], step);
}

static void run_for(compiler *c, syntax *s) {
    value *items = eval_iterable(c, s->kids[0]);
    count_iterated(c, s->kids[0], 1);
    note_iteration(c, s->kids[3], s->kids[0], items);
    if (items->kind == V_LIST) run_event_loop(c, s, items);
    for (size_t i = 0; i < items->count; i++)
        run_unless(c, c->frame->left->value->data, (path){run_round, &(loop_step){s, items->items[i]}});
    c->frame->iterations.count--;
    count_iterated(c, s->kids[0], -1);
}

/* Rounds that every event takes are written out, so that their counters stay constants. */
static void run_while(compiler *c, syntax *s) {
    for (int round = 0; round < MAX_PEELED_ROUNDS && c->frame->left->value->data == c->g->no; round++) {
        undo_point point = undo_begin(c);
        node *condition = eval_condition(c, s->kids[0]);
        bool plain = is_constant(condition) && undo_changes(c, point).count == 0 && c->g->effects->len == point.effects;
        undo_effects(c, point);
        undo_end(c, point);
        if (plain && condition == c->g->no) return;
        if (!plain) break;
        run_round(c, &(loop_step){s, NULL});
    }
    run_unless(c, c->frame->left->value->data, (path){run_rest, &(loop_step){s, NULL}});
}

void run_loop(compiler *c, syntax *s) {
    frame *f = c->frame;
    (s->kind == S_FOR ? run_for : run_while)(c, s);
    node *broke = f->broke->value->data;
    binding_set(c, f->left, f->returned->value);
    binding_set(c, f->broke, f->returned->value);
    if (s->kids[2]) run_unless(c, broke, (path){run_on_path, s->kids[2]});
    skip_block(c, s);
}
