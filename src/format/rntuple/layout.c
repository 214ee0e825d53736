/* layout.c - walks the tree of fields, and names a column for each leaf.
 * The members of a record are PARENT.MEMBER. The item of a collection, and a base class, add nothing to the name. */
#include "format/rntuple/layout.h"

enum { MAX_NESTING = 64, MAX_NAME_BYTES = 256 << 20 };

/* What the descriptor has only the other way round. */
typedef struct {
    uint32_t first_child, next_sibling;
    uint32_t *columns, column_count; /* its own, or those that it is an alias of */
    bool projected_from;
} links;

typedef struct {
    rntuple_descriptor *d;
    rntuple_layout *layout;
    links *links;
    uint64_t *column_bytes;
    GHashTable *steps;
    barn_arena scratch;
} walker;

/* What a field inherits from those around it. */
typedef struct {
    const char *name;
    const char *stored_type; /* of the last field that added to the name */
    const rntuple_step *step;
    int steps, depth, nesting;
    uint64_t per_row; /* 0 if it varies */
    uint32_t lengths; /* as in barn_field */
    bool nullable;
    bool nameless; /* within one of the collections that ROOT's importer makes up */
} place;

static void walk(walker *w, uint32_t id, place at);

static void add_column(walker *w, const place *at, barn_field field, rntuple_track track) {
    field.name = at->name;
    field.stored_type = *at->stored_type ? at->stored_type : NULL;
    field.depth = MIN(at->depth, BARN_MAX_DEPTH);
    field.nullable = at->nullable;
    field.lengths = at->lengths;
    if (at->depth > BARN_MAX_DEPTH) field.unreadable = "its lists are nested too deeply";
    for (size_t i = 0; i < track.column_count; i++) field.stored_bytes += w->column_bytes[track.columns[i]];
    g_array_append_val(w->layout->fields, field);
    g_array_append_val(w->layout->leaves, ((rntuple_leaf){at->step, track}));
}

static void refuse(walker *w, const place *at, const char *why) {
    add_column(w, at, (barn_field){.type = BARN_U8, .unreadable = why}, (rntuple_track){0});
}

/* Makes a track of the field's column number `position` of `width`, in each representation. Refuses the field if it
 * cannot. */
static bool find_track(walker *w, uint32_t id, const place *at, size_t position, size_t width, rntuple_content content,
                       rntuple_track *track) {
    const links *field = &w->links[id];
    size_t count = field->column_count / width;
    uint32_t *columns = barn_arena_new(&w->d->arena, uint32_t, count);
    *track = (rntuple_track){columns, count, 0};
    const char *why = count == 0 || field->column_count % width ? "its columns do not suit its type" : NULL;
    for (size_t i = 0; i < count && !why; i++) {
        columns[i] = field->columns[i * width + position];
        const rntuple_column *column = rntuple_column_at(w->d, columns[i]);
        if (content == RNTUPLE_UNKNOWN || rntuple_encoding_content(&column->encoding) != content)
            why = barn_arena_printf(&w->d->arena, "barn does not read it from column type 0x%02X of %d bits",
                                    column->encoding.code, column->encoding.bits);
        if (column->first_element != 0) track->per_row = at->per_row;
        if (column->first_element > 0 && !at->per_row) why = "it was added late, within a collection";
    }
    if (why) refuse(w, at, why);
    return !why;
}

static guint step_hash(const void *key) {
    const rntuple_step *step = key;
    return g_direct_hash(step->parent) * 31 + (step->track.column_count ? step->track.columns[0] : 0) +
           (guint)step->size * 65599;
}

static gboolean step_equal(const void *lhs, const void *rhs) {
    const rntuple_step *a = lhs, *b = rhs;
    return a->parent == b->parent && a->kind == b->kind && a->size == b->size &&
           (a->kind == RNTUPLE_STEP_ARRAY || a->track.columns[0] == b->track.columns[0]);
}

static bool take_step(walker *w, place *at, rntuple_step_kind kind, rntuple_track track, uint64_t size) {
    if (at->steps++ == RNTUPLE_MAX_STEPS || size > UINT32_MAX) {
        refuse(w, at, size > UINT32_MAX ? "its array is too long" : "it is nested too deeply");
        return false;
    }
    rntuple_step step = {at->step, kind, track, size};
    at->step = g_hash_table_lookup(w->steps, &step);
    if (!at->step) {
        at->step = barn_arena_copy(&w->d->arena, &step, sizeof step);
        g_hash_table_add(w->steps, (void *)at->step);
    }
    at->per_row = kind == RNTUPLE_STEP_ARRAY && at->per_row * size <= UINT32_MAX ? at->per_row * size : 0;
    bool list = kind == RNTUPLE_STEP_LIST || kind == RNTUPLE_STEP_ARRAY;
    if (kind == RNTUPLE_STEP_LIST && !step.parent) at->lengths = track.columns[0] + 1;
    at->depth += list;
    if (kind != RNTUPLE_STEP_TEXT) at->nullable = !list;
    return true;
}

static bool step_by_index(walker *w, uint32_t id, place *at, rntuple_step_kind kind) {
    rntuple_track ends;
    return find_track(w, id, at, 0, kind == RNTUPLE_STEP_TEXT ? 2 : 1, RNTUPLE_INDEX, &ends) &&
           take_step(w, at, kind, ends, 0);
}

/* Of a field and its projection, the one with the name that people know is not the alias. */
static bool is_alias(const walker *w, uint32_t id, const place *at) {
    uint32_t source = rntuple_field_at(w->d, id)->source;
    if (source >= w->d->fields->len) return at->nameless && w->links[id].projected_from;
    for (int i = 0; i < MAX_NESTING; i++) source = rntuple_field_at(w->d, source)->parent;
    return !g_str_has_prefix(rntuple_field_at(w->d, source)->name, "_collection");
}

static void add_values(walker *w, uint32_t id, place at, bool text) {
    const rntuple_encoding *first = &rntuple_column_at(w->d, w->links[id].columns[text])->encoding;
    rntuple_content content = rntuple_encoding_content(first) == RNTUPLE_REAL ? RNTUPLE_REAL : RNTUPLE_INTEGER;
    rntuple_track track;
    if (!find_track(w, id, &at, text, 1 + text, content, &track)) return;
    barn_field field = {.type = text ? BARN_U8 : rntuple_encoding_type(first), .alias = is_alias(w, id, &at)};
    if (!text && content == RNTUPLE_REAL && strcmp(rntuple_field_at(w->d, id)->type_name, "double") == 0)
        field.type = BARN_F64;
    for (size_t i = 0; i < track.column_count; i++) {
        barn_type type = rntuple_encoding_type(&rntuple_column_at(w->d, track.columns[i])->encoding);
        if (!text && content == RNTUPLE_REAL)
            field.type = MAX(field.type, type);
        else if (text ? type != BARN_I8 && type != BARN_U8 : type != field.type)
            field.unreadable = "its columns do not suit its type";
    }
    if (text) field.type = BARN_STRING;
    add_column(w, &at, field, track);
}

static void add_lengths(walker *w, uint32_t id, place at) {
    place inner = at;
    if (!step_by_index(w, id, &inner, RNTUPLE_STEP_LIST)) return;
    at.step = inner.step;
    at.lengths = inner.lengths;
    add_column(w, &at, (barn_field){.type = BARN_U32}, (rntuple_track){0});
}

static void walk_member(walker *w, uint32_t id, place at, const char *base) {
    const rntuple_field *field = rntuple_field_at(w->d, id);
    at.name = barn_arena_printf(&w->d->arena, "%s.%s%s%s", at.name, base ? base : "", base ? "::" : "", field->name);
    at.stored_type = field->type_name;
    walk(w, id, at);
}

static bool is_base_class(const walker *w, uint32_t id) {
    const rntuple_field *field = rntuple_field_at(w->d, id);
    return field->role == RNTUPLE_RECORD && g_str_has_prefix(field->name, ":_");
}

typedef struct {
    uint32_t id;
    const char *base; /* the direct base class that it comes through, or NULL */
} member;

static void list_members(const walker *w, uint32_t id, const char *base, int nesting, GArray *members) {
    for (uint32_t child = w->links[id].first_child; child != RNTUPLE_NONE; child = w->links[child].next_sibling)
        if (is_base_class(w, child) && nesting < MAX_NESTING)
            list_members(w, child, base ? base : rntuple_field_at(w->d, child)->type_name, nesting + 1, members);
        else
            g_array_append_val(members, ((member){child, base}));
}

/* An inherited member whose name is not the only such is BASE::MEMBER. */
static void walk_record(walker *w, uint32_t id, place at) {
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(member));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) repeated = g_hash_table_new(g_str_hash, g_str_equal);
    list_members(w, id, NULL, at.nesting, members);
    for (size_t i = 0; i < members->len; i++) {
        char *name = (char *)rntuple_field_at(w->d, g_array_index(members, member, i).id)->name;
        if (!g_hash_table_add(seen, name)) g_hash_table_add(repeated, name);
    }
    for (size_t i = 0; i < members->len; i++) {
        member m = g_array_index(members, member, i);
        walk_member(w, m.id, at, g_hash_table_contains(repeated, rntuple_field_at(w->d, m.id)->name) ? m.base : NULL);
    }
}

static void walk_variant(walker *w, uint32_t id, place at) {
    rntuple_track switches;
    if (!find_track(w, id, &at, 0, 1, RNTUPLE_SWITCH, &switches)) return;
    uint64_t tag = 0;
    for (uint32_t child = w->links[id].first_child; child != RNTUPLE_NONE; child = w->links[child].next_sibling) {
        place inner = at;
        if (take_step(w, &inner, RNTUPLE_STEP_VARIANT, switches, ++tag)) walk_member(w, child, inner, NULL);
    }
}

static void walk_plain(walker *w, uint32_t id, place at) {
    const links *field = &w->links[id];
    const char *type = rntuple_field_at(w->d, id)->type_name;
    if (field->column_count == 0 && field->first_child != RNTUPLE_NONE) {
        walk(w, field->first_child, at); /* an array, an enum or an atomic */
    } else if (field->column_count == 0) {
        refuse(w, &at, "it has no data");
    } else if (strcmp(type, "std::string") == 0) {
        if (step_by_index(w, id, &at, RNTUPLE_STEP_TEXT)) add_values(w, id, at, true);
    } else if (g_str_has_prefix(type, "ROOT::RNTupleCardinality<")) {
        add_lengths(w, id, at);
    } else {
        add_values(w, id, at, false);
    }
}

static void walk_collection(walker *w, uint32_t id, place at) {
    const char *type = rntuple_field_at(w->d, id)->type_name;
    bool optional = g_str_has_prefix(type, "std::optional<") || g_str_has_prefix(type, "std::unique_ptr<");
    if (w->links[id].first_child == RNTUPLE_NONE)
        refuse(w, &at, "it has no data");
    else if (step_by_index(w, id, &at, optional ? RNTUPLE_STEP_OPTION : RNTUPLE_STEP_LIST))
        walk(w, w->links[id].first_child, at);
}

static void walk(walker *w, uint32_t id, place at) {
    const rntuple_field *field = rntuple_field_at(w->d, id);
    if (w->d->arena.used > MAX_NAME_BYTES) return;
    if (++at.nesting > MAX_NESTING) {
        refuse(w, &at, "it is nested too deeply");
        return;
    }
    if (field->repeats && !take_step(w, &at, RNTUPLE_STEP_ARRAY, (rntuple_track){0}, field->repetitions)) return;
    switch (field->role) {
    case RNTUPLE_PLAIN: walk_plain(w, id, at); break;
    case RNTUPLE_COLLECTION: walk_collection(w, id, at); break;
    case RNTUPLE_RECORD: walk_record(w, id, at); break;
    case RNTUPLE_VARIANT: walk_variant(w, id, at); break;
    case RNTUPLE_STREAMED: refuse(w, &at, "it is an unsplit object that ROOT's streamer wrote"); break;
    default: refuse(w, &at, "it is a kind of field from a format newer than 1.0");
    }
}

static void link_fields(walker *w) {
    const rntuple_descriptor *d = w->d;
    uint32_t count = d->fields->len;
    w->links = barn_arena_new(&w->scratch, links, count);
    for (uint32_t id = 0; id < count; id++) w->links[id].first_child = w->links[id].next_sibling = RNTUPLE_NONE;
    for (uint32_t id = count; id-- > 0;) {
        const rntuple_field *field = rntuple_field_at(d, id);
        if (field->source < count) w->links[field->source].projected_from = true;
        if (field->parent == id) continue;
        w->links[id].next_sibling = w->links[field->parent].first_child;
        w->links[field->parent].first_child = id;
    }
}

static rntuple_alias attachment(const rntuple_descriptor *d, uint32_t index) {
    if (index < d->columns->len) return (rntuple_alias){index, rntuple_column_at(d, index)->field};
    return g_array_index(d->aliases, rntuple_alias, index - d->columns->len);
}

static void link_columns(walker *w) {
    const rntuple_descriptor *d = w->d;
    uint32_t count = d->columns->len + d->aliases->len;
    for (uint32_t i = 0; i < count; i++) w->links[attachment(d, i).field].column_count++;
    for (links *field = w->links; field < w->links + d->fields->len; field++) {
        field->columns = barn_arena_new(&w->scratch, uint32_t, field->column_count);
        field->column_count = 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        links *field = &w->links[attachment(d, i).field];
        field->columns[field->column_count++] = attachment(d, i).column;
    }
}

static void weigh_columns(walker *w) {
    const rntuple_descriptor *d = w->d;
    w->column_bytes = barn_arena_new(&w->scratch, uint64_t, d->columns->len);
    for (size_t i = 0; i < d->clusters->len; i++)
        for (uint32_t column = 0; column < rntuple_cluster_at(d, i)->run_count; column++) {
            const rntuple_run *run = rntuple_run_at(d, rntuple_cluster_at(d, i), column);
            for (size_t page = 0; run && page < run->page_count; page++)
                w->column_bytes[column] += rntuple_page_at(d, run, page)->size;
        }
}

/* An alias stands for the column that has the same values below the same steps. */
static void find_originals(const rntuple_layout *layout) {
    g_autoptr(GHashTable) originals = g_hash_table_new(NULL, NULL);
    barn_field *fields = (void *)layout->fields->data;
    const rntuple_leaf *leaves = (void *)layout->leaves->data;
    for (int aliases = 0; aliases <= 1; aliases++) {
        for (guint i = 0; i < layout->fields->len; i++) {
            if (fields[i].alias != aliases || !leaves[i].track.column_count) continue;
            gpointer key = GUINT_TO_POINTER(leaves[i].track.columns[0]);
            guint found = GPOINTER_TO_UINT(g_hash_table_lookup(originals, key));
            if (!aliases) g_hash_table_insert(originals, key, GUINT_TO_POINTER(i + 1));
            if (aliases && found && leaves[found - 1].step == leaves[i].step &&
                fields[found - 1].type == fields[i].type)
                fields[i].original = found;
        }
    }
}

bool rntuple_layout_make(rntuple_layout *layout, rntuple_descriptor *d, barn_error *err) {
    layout->fields = g_array_new(false, false, sizeof(barn_field));
    layout->leaves = g_array_new(false, false, sizeof(rntuple_leaf));
    walker w = {.d = d, .layout = layout, .steps = g_hash_table_new(step_hash, step_equal)};
    link_fields(&w);
    link_columns(&w);
    weigh_columns(&w);
    for (uint32_t id = 0; id < d->fields->len; id++) {
        const rntuple_field *field = rntuple_field_at(d, id);
        if (field->parent != id) continue;
        bool nameless = g_str_has_prefix(field->name, "_collection");
        walk(&w, id, (place){.name = field->name, .stored_type = field->type_name, .per_row = 1, .nameless = nameless});
    }
    find_originals(layout);
    g_hash_table_unref(w.steps);
    barn_arena_clear(&w.scratch);
    return d->arena.used <= MAX_NAME_BYTES ||
           barn_fail(err, BARN_ERROR_LIMIT, "the names of its fields take over %d MB", MAX_NAME_BYTES >> 20);
}

void rntuple_layout_clear(rntuple_layout *layout) {
    if (layout->fields) g_array_unref(layout->fields);
    if (layout->leaves) g_array_unref(layout->leaves);
}
