/* carry.c - loops over what differs from event to event.
 *
 * If no item depends on an earlier one, all run at once. They also do if what they carry turns out to be reductions,
 * such as a sum or the best so far (engine/graph/recurrence.h). Otherwise the loop runs in rounds, one item of every
 * event at a time, and each name that the body changes is carried along. The body is compiled again until their types
 * stop widening. */
#include "lang/values/aliases.h"

enum { MAX_ATTEMPTS = 100, MAX_REDUCING_ATTEMPTS = 8 };

typedef enum {
    CARRIED,
    GROWING, /* a list that is only appended to: each round makes a piece */
    OUTCOME, /* set by the round that ends the loop */
} slot_kind;

typedef struct {
    binding *binding;
    slot_kind kind;
    value *first, *last;
    syntax *growing_before;
    bool shared;   /* it is no list, or one that another name may hold when a round starts */
    bool has_list; /* which no reduction can carry */
} slot;

typedef struct {
    syntax *s;
    value *list;
    pile slots;
    loop_mode mode;
    uint32_t serial;
    uint32_t objects; /* made before the loop */
    bool share;       /* try the rounds that an earlier variation made */
} loop;

static slot *find_slot(const loop *l, const binding *b) {
    for (size_t i = 0; i < l->slots.count; i++)
        if (((slot *)l->slots.items[i])->binding == b) return l->slots.items[i];
    return NULL;
}

value *piece_as_list(compiler *c, value *piece) {
    if (piece->kind != V_FIXED || is_present(piece)) return piece;
    return value_with_objects(c, value_as_list(c, piece), piece->objects);
}

static value *value_before(compiler *c, const binding *b) { return b->growing ? piece_as_list(c, b->value) : b->value; }

static void add_slot(compiler *c, loop *l, binding *b, slot_kind kind) {
    compiler_spend(c, l->slots.count / 64);
    pile_add(
        &c->arena, &l->slots,
        barn_arena_copy(&c->arena, &(slot){b, kind, value_before(c, b), NULL, b->growing, false, false}, sizeof(slot)));
}

static void note_name(compiler *c, void *context, const char *name, name_use use) {
    loop *l = context;
    binding *b = use == NAME_APPENDED ? frame_lookup(c, c->frame, name) : frame_binding(c, c->frame, name);
    slot *known = b ? find_slot(l, b) : NULL;
    if (known && use != NAME_APPENDED) known->kind = CARRIED;
    if (known || !b) return;
    bool grows = use == NAME_APPENDED && l->list && l->s->mode != LOOP_CARRYING_LISTS && is_list(b->value);
    if (use == NAME_UPDATED) l->mode = MAX(l->mode, LOOP_REDUCING);
    add_slot(c, l, b, grows ? GROWING : CARRIED);
}

/* Adds slots for what the body changed that its text does not show, as through a function. True if there was any. */
static bool find_more_slots(compiler *c, loop *l, undo_point point) {
    pile changes = undo_changes(c, point);
    size_t known = l->slots.count;
    for (size_t i = 0; i < changes.count; i++) {
        binding *b = ((change *)changes.items[i])->binding;
        if (b != c->frame->left && !find_slot(l, b)) add_slot(c, l, b, *b->name ? CARRIED : OUTCOME);
    }
    if (l->slots.count > known) l->mode = MAX(l->mode, LOOP_REDUCING);
    return l->slots.count > known;
}

static void start_piece(compiler *c, const loop *l, const slot *each) {
    binding_set(c, each->binding, value_with_objects(c, list_join_all(c, NULL, 0), each->first->objects));
    each->binding->growing = l->s;
}

static bool run_parallel(compiler *c, loop *l, undo_point point) {
    scope *base = c->g->at;
    value *item = list_enter(c, l->list), *unknown = value_unusable(c, NULL, l->s);
    for (size_t i = 0; i < l->slots.count; i++) {
        slot *each = l->slots.items[i];
        if (each->kind == GROWING)
            start_piece(c, l, each);
        else
            binding_set(c, each->binding, each->last = unknown);
    }
    assign(c, l->s->kids[3], item, LOOP_TARGET);
    run_statement(c, l->s->kids[1]);
    if (find_more_slots(c, l, point)) return false;
    scope *inner = c->g->at;
    for (size_t i = 0; i < l->slots.count; i++, c->g->at = inner) {
        slot *each = l->slots.items[i];
        if (each->kind == GROWING) each->last = list_flatten(c, base, usable(c, each->binding->value));
    }
    return true;
}

static node *make_state(compiler *c, void *states, node *first) {
    node *state =
        graph_node(c->g, OP_STATE, first->type, (immediate){.i = (int64_t)((pile *)states)->count}, 1, &first);
    pile_add(&c->arena, states, state);
    return state;
}

static node *note_next(compiler *c, void *nexts, node *next) {
    pile_add(&c->arena, nexts, next);
    return next;
}

/* True if it finds a carried list to be shared that was not known to be. */
static bool note_shared_lists(compiler *c, const loop *l) {
    bool found = false;
    for (size_t i = 0; i < l->slots.count; i++) {
        slot *each = l->slots.items[i];
        if (each->kind == CARRIED && !each->shared && !holds_alone(c, each->binding, each->binding->value))
            found = each->shared = true;
    }
    return found;
}

/* Enters the rounds and binds the states. The first state is the number of the round. */
static scope *start_rounds(compiler *c, loop *l, pile *states) {
    scope *base = c->g->at;
    uintptr_t key[] = {(uintptr_t)base, l->serial};
    void **earlier = compiler_memo(c, 'r', key, sizeof key);
    scope *rounds = l->share && *earlier ? *earlier : graph_rounds(c->g);
    if (!*earlier) *earlier = rounds;
    c->g->at = rounds;
    rounds->index = make_state(c, states, integer(c, 0));
    rounds->index->bits = 40;
    note_shared_lists(c, l);
    for (size_t i = 0; i < l->slots.count; i++) {
        slot *each = l->slots.items[i];
        if (each->kind == GROWING) start_piece(c, l, each);
        if (each->kind != CARRIED) continue;
        c->g->at = base;
        if (!each->first) each->first = binding_default(c, each->binding);
        value *widened = value_widen(c, each->first, each->first);
        value *stored = value_store(c, each->first = widened, base, STORE_LISTS);
        c->g->at = rounds;
        value *state = value_restore(c, stored_map(c, stored, make_state, states), rounds, NULL);
        binding_set(c, each->binding, each->shared ? state : list_renew(c, state));
    }
    return rounds;
}

/* Runs the body once, and returns where another round follows. */
static node *run_body(compiler *c, const loop *l, node *round) {
    if (l->list) {
        assign(c, l->s->kids[3], list_item(c, l->list, round), LOOP_TARGET);
        run_statement(c, l->s->kids[1]);
        node *more = op2(c, OP_ILT, op2(c, OP_IADD, round, integer(c, 1)), list_length(c, l->list));
        return both(c, more, negation(c, c->frame->broke->value->data));
    }
    node *condition = eval_condition(c, l->s->kids[0]);
    branch(c, condition, (path){run_on_path, l->s->kids[1]}, (path){0});
    node *again = both(c, condition, negation(c, c->frame->broke->value->data));
    again = check(c, again, both(c, again, op2(c, OP_IEQ, round, integer(c, MAX_WHILE_ROUNDS))),
                  plan_printf(c, "this loop has not ended after %d rounds", MAX_WHILE_ROUNDS));
    demand(c, again);
    return again;
}

/* Gives each carried value the shape of its first one. False if that had to widen. */
static bool match_shapes(compiler *c, const loop *l, scope *base) {
    scope *rounds = c->g->at;
    bool same = true;
    for (size_t i = 0; i < l->slots.count; i++, c->g->at = rounds) {
        slot *each = l->slots.items[i];
        value *now = each->last = each->binding->value ? each->binding->value : binding_default(c, each->binding);
        if (each->kind != CARRIED || (l->mode == LOOP_REDUCING && each->has_list)) continue;
        each->last = value_widen(c, now, each->first);
        c->g->at = base;
        value *first = each->last ? value_widen(c, each->first, value_age(c, each->last, l->objects)) : NULL;
        if (!first)
            first = value_unusable(c,
                                   scratch_printf(c, "'%s' is %s before a loop and %s in it", each->binding->name,
                                                  value_describe(c, each->first), value_describe(c, now)),
                                   NULL);
        same &= first == each->first;
        each->first = first;
    }
    return same;
}

static void limit_length(compiler *c, value *carried) {
    if (carried->kind != V_LIST) return;
    node *too_long = op2(c, OP_ILT, integer(c, MAX_CARRIED_ITEMS), list_length(c, carried));
    too_long = both(c, too_long, op2(c, OP_ILT, integer(c, MAX_CARRIED_ITEMS), c->g->at->home->index));
    demand(c, check(c, c->g->yes, too_long,
                    plan_printf(c, "a list that this loop changes has over %d items after as many rounds",
                                MAX_CARRIED_ITEMS)));
}

/* False if the rounds are an earlier variation's, and went on differently there. */
static bool close_rounds(compiler *c, const loop *l, node *again, const pile *states) {
    scope *rounds = c->g->at;
    pile nexts = {0};
    graph_filter(c->g, again);
    note_next(c, &nexts, op2(c, OP_IADD, rounds->index, integer(c, 1)));
    for (size_t i = 0; i < l->slots.count; i++) {
        slot *each = l->slots.items[i];
        if (each->kind != CARRIED) continue;
        if (!l->list) limit_length(c, each->last);
        stored_map(c, value_store(c, each->last, c->g->at, STORE_LISTS), note_next, &nexts);
    }
    g_assert(nexts.count == states->count);
    bool same = !rounds->again || rounds->again == c->g->at;
    for (size_t i = 0; i < nexts.count; i++)
        same &= !((node *)states->items[i])->next || ((node *)states->items[i])->next_described == nexts.items[i];
    for (size_t i = 0; same && i < nexts.count; i++) graph_set_next(c->g, states->items[i], nexts.items[i]);
    if (same) rounds->again = c->g->at;
    c->g->at = rounds;
    return same;
}

/* The list of a value's forms in the lanes of the current scope, which come round by round and not event by event. */
static value *by_event(compiler *c, value *v, scope *base, node *count) {
    value *stored = value_store(c, v, base, STORE_VARYING);
    node *order = array_operation(c, base, OP_GROUP, graph_collect_lanes(c->g, base));
    node *position = array_operation(c, base, OP_STARTS, count);
    c->g->at = base;
    if (!is_constant(count)) position = op2(c, OP_IADD, position, graph_loop(c->g, count));
    return value_restore(c, stored, base, array_at(c, order, position));
}

static bool run_rounds(compiler *c, loop *l, undo_point point) {
    scope *base = c->g->at;
    pile states = {0};
    scope *rounds = start_rounds(c, l, &states);
    node *again = run_body(c, l, rounds->index);
    if (find_more_slots(c, l, point)) return false;
    bool newly_shared = note_shared_lists(c, l);
    if (!match_shapes(c, l, base) || newly_shared) return false;
    if (!close_rounds(c, l, again, &states)) return l->share = false;
    for (size_t i = 0; i < l->slots.count; i++, c->g->at = rounds) {
        slot *each = l->slots.items[i];
        if (each->kind == GROWING) {
            value *piece =
                by_event(c, piece_as_list(c, usable(c, each->last)), base, sink(c, OP_SUM, base, integer(c, 1)));
            each->last = list_flatten(c, base, piece);
        } else {
            graph_filter(c->g, negation(c, again));
            each->last = by_event(c, each->last, base, integer(c, 1));
            if (each->kind == CARRIED && !each->shared) each->last = list_renew(c, each->last);
        }
    }
    return true;
}

static value *needs_rounds(compiler *c, const loop *l) { return value_unusable(c, "it is carried by a loop", l->s); }

typedef struct {
    mapping mapping;
    recurrence *body;
    bool found;
} state_search;

static node *search_leaf(G_GNUC_UNUSED compiler *c, mapping *m, node *n) {
    state_search *s = (state_search *)m;
    s->found |= needs_states(s->body, n);
    return n;
}

static value *search_list(compiler *c, mapping *m, value *list) {
    search_leaf(c, m, list->valid);
    search_leaf(c, m, list->inner->owner);
    value_map(c, list->item, m);
    return list;
}

/* Whether all that the body does, besides changing what it carries, is the same whatever earlier items left. */
static bool runs_at_once(compiler *c, const loop *l, undo_point point, recurrence *body) {
    state_search s = {{search_leaf, search_list, NULL}, body, c->kept.count > point.kept};
    for (size_t i = point.effects; i < c->g->effects->len; i++) s.found |= needs_states(body, c->g->effects->pdata[i]);
    for (size_t i = 0; i < l->slots.count; i++) {
        const slot *each = l->slots.items[i];
        if (each->kind == GROWING) value_map(c, each->last, &s.mapping);
    }
    return !s.found;
}

typedef struct {
    node **next;
    bool missing;
} final_values;

static node *take_final(G_GNUC_UNUSED compiler *c, void *context, node *first) {
    final_values *finals = context;
    node *final = *finals->next++;
    finals->missing |= !final;
    return final ? final : first;
}

/* Gives each carried name its value after the loop. One that no reduction gives needs rounds only if it is used. */
static void take_reductions(compiler *c, const loop *l, const recurrence *body, node **finals) {
    for (size_t i = 0; i < l->slots.count; i++) {
        slot *each = l->slots.items[i];
        if (each->kind != CARRIED) continue;
        final_values own = {finals, each->has_list};
        c->g->at = body->base;
        if (!each->has_list) each->last = stored_map(c, each->first, take_final, &own);
        if (own.missing) each->last = needs_rounds(c, l);
        finals = own.next;
    }
}

/* False, with no change to the graph's place, if the slots have changed or the loop needs rounds. */
static bool describe_reducing(compiler *c, loop *l, undo_point point, pile *states, pile *nexts) {
    scope *base = c->g->at;
    for (size_t i = 0; i < l->slots.count; i++) {
        slot *each = l->slots.items[i];
        if (each->kind == OUTCOME) l->mode = LOOP_ROUNDS;
        if (each->kind != CARRIED) continue;
        if (!each->first) each->first = binding_default(c, each->binding);
        each->has_list |= value_holds_list(c, each->first);
        if (!each->has_list) each->first = value_widen(c, each->first, each->first);
    }
    if (l->mode != LOOP_REDUCING) return false;
    value *item = list_enter(c, l->list);
    for (size_t i = 0; i < l->slots.count; i++) {
        slot *each = l->slots.items[i];
        if (each->kind == GROWING)
            start_piece(c, l, each);
        else
            binding_set(c, each->binding,
                        each->has_list ? needs_rounds(c, l) : stored_map(c, each->first, make_state, states));
    }
    assign(c, l->s->kids[3], item, LOOP_TARGET);
    run_statement(c, l->s->kids[1]);
    if (find_more_slots(c, l, point) || !match_shapes(c, l, base)) return false;
    for (size_t i = 0; i < l->slots.count; i++) {
        const slot *each = l->slots.items[i];
        if (each->kind == CARRIED && !each->has_list) stored_map(c, each->last, note_next, nexts);
    }
    g_assert(nexts->count == states->count);
    return true;
}

static bool run_reducing(compiler *c, loop *l, undo_point point) {
    scope *base = c->g->at;
    pile states = {0}, nexts = {0};
    if (!describe_reducing(c, l, point, &states, &nexts)) return false;
    scope *items = c->g->at;
    node **finals = scratch(c, node *, states.count);
    recurrence *body = &c->recurrence;
    *body = (recurrence){c->g, base, items, states.count, (node **)states.items, (node **)nexts.items, NULL};
    bool at_once = runs_at_once(c, l, point, body);
    if (at_once) recurrence_solve(body, finals);
    recurrence_clear(body);
    if (!at_once) {
        l->mode = LOOP_ROUNDS;
        return false;
    }
    take_reductions(c, l, body, finals);
    for (size_t i = 0; i < l->slots.count; i++) {
        slot *each = l->slots.items[i];
        c->g->at = items;
        if (each->kind == GROWING) each->last = list_flatten(c, base, usable(c, each->last));
    }
    return true;
}

/* The list with its pieces added. No round sees what it had before, so none may change those items in place. */
static value *grown(compiler *c, const loop *l, const slot *each, size_t first_edit) {
    if (items_were_changed(c, each->first, first_edit) ||
        items_were_changed(c, value_age(c, each->last, l->objects), first_edit))
        compiler_start_again(c, l->s, LOOP_CARRYING_LISTS);
    return value_with_objects(c, value_binary(c, O_ADD, each->first, each->last), each->first->objects);
}

/* False if the body must be compiled again, with what has been learnt. */
static bool attempt(compiler *c, loop *l) {
    scope *base = c->g->at;
    size_t known = l->slots.count, first_edit = c->edits.count;
    c->objects = l->objects;
    undo_point point = undo_begin(c);
    bool done;
    if (l->mode == LOOP_PARALLEL)
        done = run_parallel(c, l, point);
    else
        done = l->mode == LOOP_REDUCING ? run_reducing(c, l, point) : run_rounds(c, l, point);
    if (!done) undo_effects(c, point);
    undo_end(c, point);
    c->g->at = base;
    for (size_t i = 0; i < l->slots.count; i++) {
        slot *each = l->slots.items[i];
        each->binding->growing = each->growing_before;
        if (i >= known) each->first = value_before(c, each->binding);
        if (!done) continue;
        value *last = each->kind == GROWING ? grown(c, l, each, first_edit) : each->last;
        binding_set(c, each->binding, value_settle(c, last));
    }
    return done;
}

static value *attempt_rounds(compiler *c, void *context) {
    loop *l = context;
    for (int count = 0; !attempt(c, l); count++)
        if (count == MAX_ATTEMPTS) refuse_limit(c, "what this loop carries nests deeper in every round");
    binding_set(c, c->frame->left, c->frame->broke->value);
    return c->none;
}

void run_event_loop(compiler *c, syntax *s, value *list) {
    if (list && s->mode == LOOP_PARALLEL && c->plan->rewriting != REWRITE_NEVER && run_search(c, s, list)) return;
    loop l = {s, list, .mode = list ? s->mode : LOOP_ROUNDS, .serial = ++c->loops, .share = true};
    l.objects = c->objects;
    scan_assignments(
        c,
        &(syntax){.kind = s->kind, .count = 4, .kids = (syntax *[]){NULL, s->kids[1], NULL, list ? s->kids[3] : NULL}},
        note_name, &l);
    if (l.mode == LOOP_PARALLEL && attempt(c, &l)) return;
    for (int count = 0; l.mode == LOOP_REDUCING && count < MAX_REDUCING_ATTEMPTS && c->plan->rewriting != REWRITE_NEVER;
         count++)
        if (attempt(c, &l)) return;
    l.mode = MAX(l.mode, LOOP_ROUNDS);
    if (list) l.list = list_with_momenta(c, list_settle(c, list));
    branch(c, list ? value_truth(c, value_as_list(c, list)) : c->g->yes, (path){attempt_rounds, &l}, (path){0});
}
