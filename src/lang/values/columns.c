/* columns.c - the values of columns and of prefixes. */
#include "lang/values/vector.h"

static view *view_of(compiler *c, size_t column, int level, collection *aligned_to) {
    uintptr_t key[] = {column, (uintptr_t)level, (uintptr_t)aligned_to};
    void **slot = compiler_memo(c, 'v', key, sizeof key);
    if (!*slot) *slot = plan_add_view(c->plan, (view){column, level, aligned_to, .site = c->g->site});
    return *slot;
}

static node *read_view(compiler *c, opcode op, lane_type type, const view *v, node *position) {
    return graph_node(c->g, op, type, (immediate){.pointer = v}, 1, &position);
}

node *collection_start(compiler *c, const collection *of) {
    return read_view(c, OP_START, LANE_I, of->lists, c->g->root->index);
}

/* Enters the items of the list at `position`, outside any loop that it does not depend on. Returns their positions. */
static node *enter_items(compiler *c, const view *lists, node *position) {
    while (c->g->at->loop_depth > position->scope->loop_depth) c->g->at = c->g->at->home->parent;
    node *start = read_view(c, OP_START, LANE_I, lists, position);
    return op2(c, OP_IADD, start, graph_loop(c->g, read_view(c, OP_LENGTH, LANE_I, lists, position)));
}

static value_kind kind_of_type(barn_type type) {
    if (type == BARN_BOOL) return V_BOOL;
    if (type == BARN_STRING) return V_STR;
    if (type >= BARN_F32) return V_FLOAT;
    return type == BARN_U64 ? V_UINT : V_INT;
}

static value *column_at(compiler *c, const column_entry *entry, const view *v, node *position) {
    barn_type type = entry->field->type;
    if (v->level < entry->field->depth) {
        scope *at = c->g->at;
        position = enter_items(c, v, position);
        scope *base = c->g->at->parent;
        value *list =
            list_finish(c, base, column_at(c, entry, view_of(c, entry->column, v->level + 1, NULL), position), true);
        c->g->at = at;
        return list;
    }
    value_kind kind = kind_of_type(type);
    lane_type lanes = LANE_I;
    if (kind == V_BOOL) lanes = LANE_B;
    if (kind == V_FLOAT) lanes = LANE_F;
    node *data = read_view(c, OP_LOAD, lanes, v, position);
    data->stored = (uint8_t)(type + 1);
    if (kind == V_INT) data->bits = (uint8_t)(8 * barn_type_size(type));
    return value_scalar(c, kind, data,
                        entry->field->nullable ? read_view(c, OP_PRESENT, LANE_B, v, position) : c->g->yes);
}

value *place_column(compiler *c, place *p, node *index, const column_entry *member) {
    const barn_field *field = member->field;
    if (field->unreadable)
        return value_unusable(
            c, scratch_printf(c, "the column '%s' cannot be read: %s", field->name, field->unreadable), NULL);
    return column_at(c, member, view_of(c, member->column, place_level(p), p->of), index);
}

static value *referred_record(compiler *c, const char *target, value *index) {
    if (++c->depth > MAX_CALL_DEPTH / 4) refuse_limit(c, "the input's references to '%s' go round in a circle", target);
    value *list = place_field(c, place_of_event(c), c->g->root->index, target);
    c->depth--;
    if (!list || list->kind != V_LIST || list->item->kind != V_RECORD || index->kind != V_INT)
        refuse(c, "the input refers to the collection '%s', which it does not have", target);
    return list_at(c, list, index->data, index->valid);
}

static value *with_kept_field(compiler *c, value *record, const char *name, value *field) {
    c->columns->restoring = true;
    record = value_with_field(c, record, name, field, true);
    c->columns->restoring = false;
    return record;
}

/* A kept candidate: the record that it refers to, and then the fields that were assigned to it. */
static value *referring_record(compiler *c, place *p, node *index) {
    value *record = c->none;
    for (const column_entry *member = p->first; member < p->end; member++) {
        const char *name = place_member_name(p, member);
        if (*name != '@') continue;
        value *referred = referred_record(c, name + 1, usable(c, place_column(c, p, index, member)));
        record = value_select(c, referred->valid, referred, record);
    }
    for (const column_entry *member = p->first; member < p->end; member++) {
        const char *name = place_member_name(p, member), *inner = strstr(name, ".@");
        if (inner) name = barn_arena_text(&c->arena, name, (size_t)(inner - name));
        value *field = *name == '@' ? NULL : place_field(c, p, index, name);
        if (field) record = with_kept_field(c, record, name, field);
    }
    return vector_as_stored(c, record);
}

static value *record_or_reference(compiler *c, place *p, node *index) {
    return p->has_references ? referring_record(c, p, index) : record_at(c, p, index);
}

value *place_prefix(compiler *c, place *below, node *index) {
    if (!below->items) return record_or_reference(c, below, index);
    scope *at = c->g->at;
    node *position = enter_items(c, below->items->of->lists, index);
    scope *base = c->g->at->parent;
    value *list = list_finish(c, base, record_or_reference(c, below->items, position), false);
    c->g->at = at;
    return list;
}

/* A list of records is true if it has items, whatever they are, unless it stands where a column would. */
static bool is_start_of_names(compiler *c, value *v, const place *p) {
    return p->is_item || v->kind == V_LIST ? is_start_of_longer_names(c, v) : place_is_mere_prefix(p);
}

node *record_truth(compiler *c, value *record) {
    value *item = innermost_item(record);
    const place *p = item->kind == V_RECORD && item->origin_count == 1 ? item->origins->place : NULL;
    if (!p || item->count || !is_start_of_names(c, record, p))
        return record->kind == V_LIST ? op2(c, OP_ILT, integer(c, 0), list_length(c, record)) : record->valid;
    const char *message = scratch_printf(
        c, "'%s' is no column, and so neither true nor false: it only begins the names of columns such as '%s'",
        p->spelt, p->first->field->name);
    return doubt_new(c, LANE_B, message);
}
