/* frames.c - where names are bound, and how their bindings are taken back after a path that only some events take. */
#include "lang/compiler.h"

static guint binding_hash(gconstpointer key) {
    const binding *b = key;
    return g_str_hash(b->name) * 31 + b->frame->serial;
}

static gboolean binding_equal(gconstpointer left, gconstpointer right) {
    const binding *a = left, *b = right;
    return a->frame == b->frame && strcmp(a->name, b->name) == 0;
}

GHashTable *bindings_new(void) { return g_hash_table_new(binding_hash, binding_equal); }

static binding *hidden_binding(compiler *c, frame *f, value *v) {
    return barn_arena_copy(&c->arena, &(binding){.frame = f, .name = "", .value = v}, sizeof(binding));
}

frame *frame_new(compiler *c, frame *parent, frame_kind kind) {
    frame *f = scratch(c, frame, 1);
    *f = (frame){.parent = parent, .serial = ++c->serial, .is_module = kind == FRAME_MODULE};
    if (!f->is_module) f->caller = c->frame;
    if (kind == FRAME_EXPRESSION) return f;
    value *no = value_bool(c, c->g->no);
    f->left = hidden_binding(c, f, no);
    f->broke = hidden_binding(c, f, no);
    f->returned = hidden_binding(c, f, no);
    f->result = hidden_binding(c, f, c->none);
    return f;
}

binding *frame_find(compiler *c, frame *f, const char *name) {
    return f->bindings.count ? g_hash_table_lookup(c->bindings, &(binding){.frame = f, .name = name}) : NULL;
}

binding *frame_binding(compiler *c, frame *f, const char *name) {
    binding *b = frame_find(c, f, name);
    if (b) return b;
    b = hidden_binding(c, f, NULL);
    b->name = name;
    g_hash_table_add(c->bindings, b);
    pile_add(&c->arena, &f->bindings, b);
    return b;
}

binding *frame_lookup(compiler *c, frame *f, const char *name) {
    for (; f; f = f->parent) {
        binding *b = frame_find(c, f, name);
        if (b && b->value) return b;
    }
    return NULL;
}

void binding_set(compiler *c, binding *b, value *v) {
    if (c->undoable && b->value != v)
        pile_add(&c->arena, &c->trail, barn_arena_copy(&c->arena, &(change){b, b->value, NULL}, sizeof(change)));
    b->value = v;
}

value *binding_read(compiler *c, const binding *b) {
    if (b->growing) compiler_start_again(c, b->growing, LOOP_CARRYING_LISTS);
    return b->value->data ? b->value : usable(c, b->value);
}

undo_point undo_begin(compiler *c) {
    c->undoable++;
    return (undo_point){c->trail.count, c->g->effects->len, c->kept.count, c->serial};
}

pile undo_changes(compiler *c, undo_point point) {
    pile changes = {0};
    uint32_t mark = ++c->marks;
    for (size_t i = point.trail; i < c->trail.count; i++) {
        const change *first = c->trail.items[i];
        binding *b = first->binding;
        if (b->mark == mark || b->frame->serial > point.serial) continue;
        b->mark = mark;
        if (b->value != first->value)
            pile_add(&c->arena, &changes, barn_arena_copy(&c->arena, &(change){b, b->value, NULL}, sizeof(change)));
    }
    return changes;
}

void undo_end(compiler *c, undo_point point) {
    while (c->trail.count > point.trail) {
        const change *last = c->trail.items[--c->trail.count];
        if (last->binding->frame->serial <= point.serial) last->binding->value = last->value;
    }
    c->undoable--;
}

void undo_effects(compiler *c, undo_point point) {
    g_ptr_array_set_size(c->g->effects, (gint)point.effects);
    c->kept.count = point.kept;
}
