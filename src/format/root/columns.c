/* columns.c - makes a column of every number or string in a tree's branches, and names it.
 *
 * A column has its branch's own name, or the whole path "a/b/c" if that name repeats, and then the members on the way
 * to it. Where that is awkward to write in an analysis, it gets an alias of plain dotted parts too. */
#include "format/root/tree.h"

enum { MOST_COLUMNS = 1000000, MOST_NAME_BYTES = 1 << 28, MOST_BRANCH_DEPTH = 64 };

typedef struct {
    const root_object *object;
    const char *name, *path;
    const char *dotted; /* the name, with the top branch's before it if that is not there yet */
    const char *problem;
} branch;

typedef struct {
    root_tree *tree;
    barn_arena *arena;
    size_t arena_limit;
    root_shaper shaper;
    GArray *branches;
    GHashTable *seen;      /* branch objects */
    GHashTable *name_uses; /* how many branches have each name */
    GHashTable *given;     /* how many columns have asked for each name */
    GArray *aliases;       /* alias */
    /* The column being made. */
    const branch *branch;
    root_column column;
    barn_field field;
    GString *members;
    uint32_t path[ROOT_MAX_HEIGHT + 1];
    size_t path_size;
} builder;

typedef struct {
    const char *name;
    size_t column;
} alias;

/* The classes that derive from a base, nearest first. */
typedef struct lineage {
    const root_shape *record;
    const struct lineage *next;
} lineage;

static bool is_full(const builder *b) { return b->tree->fields->len > MOST_COLUMNS || b->arena->used > b->arena_limit; }

static const char *dotted_name(builder *b, const branch *top, const char *name) {
    size_t size = strlen(top->name) - g_str_has_suffix(top->name, ".");
    if (strncmp(name, top->name, size) == 0 && (name[size] == '.' || name[size] == '_')) return name;
    return barn_arena_printf(b->arena, "%.*s.%s", (int)size, top->name, name);
}

static bool list_branches(builder *b, const root_object *holder, const branch *parent, const branch *top, int depth) {
    const root_object *list = root_get_object(holder, "fBranches");
    for (size_t i = 0; i < root_item_count(list) && !is_full(b); i++) {
        branch entry = {.object = root_item(list, i), .problem = parent ? parent->problem : NULL};
        if (!entry.object) continue;
        if (depth > MOST_BRANCH_DEPTH || !g_hash_table_add(b->seen, (void *)entry.object)) return false;
        root_text name = root_get_text(entry.object, "fName");
        entry.name = name.size ? barn_arena_text(b->arena, name.text, name.size)
                               : barn_arena_printf(b->arena, "(%s %zu)", entry.object->class_name, i);
        entry.path = parent ? barn_arena_printf(b->arena, "%s/%s", parent->path, entry.name) : entry.name;
        entry.dotted = top ? dotted_name(b, top, entry.name) : entry.name;
        if (strcmp(entry.object->class_name, "TBranchSTL") == 0) entry.problem = "it is a split collection of pointers";
        if (root_get_text(entry.object, "fFileName").size) entry.problem = "its baskets are in another file";
        if (entry.object->count == 0) entry.problem = "its description does not fit the file's streamer info";
        g_array_append_val(b->branches, entry);
        size_t uses = GPOINTER_TO_SIZE(g_hash_table_lookup(b->name_uses, entry.name));
        g_hash_table_insert(b->name_uses, (void *)entry.name, GSIZE_TO_POINTER(uses + 1));
        if (!list_branches(b, entry.object, &entry, top ? top : &entry, depth + 1)) return false;
    }
    return true;
}

/* Drops dimensions, and dots that follow a dot or end the name. */
static void tidy(char *name) {
    char *out = name;
    for (const char *in = name; *in; in++) {
        size_t digits = *in == '[' ? strspn(in + 1, "0123456789") : 0;
        if (digits && in[digits + 1] == ']') {
            in += digits + 1;
        } else if (*in != '.' || (in[1] != '.' && in[1])) {
            *out++ = *in;
        }
    }
    *out = 0;
}

/* Others name their counter by its leaf, or by its branch if that is a TBranchElement. */
static void offer_as_counter(builder *b, root_column *column) {
    const root_object *object = b->branch->object;
    if (strcmp(object->class_name, "TBranch") == 0) {
        const root_object *leaf = root_item(root_get_object(object, "fLeaves"), b->path_size ? b->path[0] : 0);
        g_hash_table_insert(b->tree->counters, (void *)leaf, column);
    } else if (b->path_size == 0) {
        g_hash_table_insert(b->tree->counters, (void *)object, column);
    }
}

/* As in ROOT, a name means the first that has it. Later ones are NAME;2 and so on. Returns whether this is one. */
static bool number_namesake(builder *b, barn_field *field) {
    size_t uses = GPOINTER_TO_SIZE(g_hash_table_lookup(b->given, field->name)) + 1;
    g_hash_table_insert(b->given, (void *)field->name, GSIZE_TO_POINTER(uses));
    if (uses > 1) field->name = barn_arena_printf(b->arena, "%s;%zu", field->name, uses);
    return uses > 1;
}

static void add_column(builder *b, const root_shape *leaf, const char *problem) {
    barn_field field = b->field;
    if (b->members->len) field.name = barn_arena_printf(b->arena, "%s%s", field.name, b->members->str);
    field.type = leaf->kind == ROOT_SHAPE_STRING || leaf->kind == ROOT_SHAPE_CHARS ? BARN_STRING : leaf->number.type;
    field.depth = MIN(b->column.depth, BARN_MAX_DEPTH);
    if (problem) field.unreadable = problem;
    if (b->column.depth > BARN_MAX_DEPTH) field.unreadable = "its lists are nested more than 6 deep";
    b->field.stored_bytes = 0; /* a branch's bytes count once */

    root_column *column = barn_arena_copy(b->arena, &b->column, sizeof b->column);
    column->leaf = field.unreadable ? NULL : leaf;
    if (b->path_size) column->path = barn_arena_copy(b->arena, b->path, b->path_size * sizeof *b->path);
    bool is_integer = field.depth == 0 && field.type > BARN_BOOL && field.type < BARN_F32;
    if (is_integer && !field.unreadable && !column->layout.counted_by) offer_as_counter(b, column);
    if (column->layout.is_collection) return;
    bool awkward =
        b->branch->dotted != b->field.name || strchr(field.name, '[') || g_str_has_suffix(b->field.name, ".");
    if (!number_namesake(b, &field) && awkward) {
        char *name = barn_arena_printf(b->arena, "%s%s", b->branch->dotted, b->members->str);
        tidy(name);
        g_array_append_vals(b->aliases, &(alias){name, b->tree->fields->len}, 1);
    }
    g_array_append_val(b->tree->fields, field);
    g_ptr_array_add(b->tree->columns, column);
}

/* A base's member that a derived class declares again goes by the name Base::member. */
static bool is_hidden(const lineage *derived, const char *name) {
    for (; derived; derived = derived->next)
        for (size_t i = 0; i < derived->record->member_count; i++)
            if (g_strcmp0(derived->record->members[i].name, name) == 0) return true;
    return false;
}

static void add_columns(builder *b, const root_shape *shape, const lineage *derived) {
    if (shape->item) {
        bool is_list = shape->kind != ROOT_SHAPE_FRAME;
        b->column.depth += is_list;
        add_columns(b, shape->item, NULL);
        b->column.depth -= is_list;
    } else if (shape->kind != ROOT_SHAPE_RECORD) {
        add_column(b, shape, shape->reason);
    }
    size_t name_size = b->members->len;
    for (size_t i = 0; i < shape->member_count && !is_full(b); i++) {
        const root_member *member = &shape->members[i];
        if (!member->name) continue;
        if (!member->is_base && (derived || !shape->is_wrapper)) {
            bool hidden = shape->klass && is_hidden(derived, member->name);
            g_string_append_printf(b->members, ".%s%s%s", hidden ? shape->klass->name : "", hidden ? "::" : "",
                                   member->name);
        }
        b->path[b->path_size++] = i;
        add_columns(b, member->shape, member->is_base ? &(lineage){shape, derived} : NULL);
        b->path_size--;
        g_string_truncate(b->members, name_size);
    }
}

/* Marks the branch's columns, which begin at `first`, if its class is not stored as the file describes it. */
static void check_streamer(builder *b, size_t first) {
    barn_field *fields = &g_array_index(b->tree->fields, barn_field, 0);
    size_t end = b->tree->fields->len;
    while (first < end && fields[first].unreadable) first++;
    if (first == end ||
        !root_probe_misfits(b->tree->stream, b->tree->columns->pdata[first], fields[first].type, b->shaper.mark_count))
        return;
    for (; first < end; first++) fields[first].unreadable = "its class writes itself in a way of its own";
}

static void add_branch(builder *b, const branch *entry) {
    b->branch = entry;
    b->column = (root_column){.layout = root_branch_layout(&b->shaper, b->tree->stream, entry->object)};
    root_layout *layout = &b->column.layout;
    if (entry->object->count == 0) layout->shape = root_shape_opaque(&b->shaper, "%s", entry->problem);
    if (!layout->shape) return;
    bool repeats = GPOINTER_TO_SIZE(g_hash_table_lookup(b->name_uses, entry->name)) > 1;
    int64_t bytes = root_get_integer(entry->object, "fZipBytes", 0);
    int64_t entries = root_get_integer(entry->object, "fEntries", 0), wanted = b->tree->base.info.events;
    b->field = (barn_field){.name = repeats ? entry->path : entry->name,
                            .stored_type = layout->stored_type,
                            .unreadable = entry->problem,
                            .stored_bytes = MAX(bytes, 0)};
    if (entries < wanted && !entry->problem)
        b->field.unreadable =
            barn_arena_printf(b->arena, "it has only %" PRId64 " of the tree's %" PRId64 " entries", entries, wanted);
    if (entries > 0) g_ptr_array_add(b->tree->branches, (void *)entry->object);
    size_t count = b->tree->fields->len;
    add_columns(b, layout->shape, NULL);
    if (b->tree->fields->len == count && !layout->is_collection)
        add_column(b, &(root_shape){.kind = ROOT_SHAPE_OPAQUE}, "its class stores no members");
    if (layout->is_doubtful) check_streamer(b, count);
}

/* The lists of one counter, and its own column if it has one, get the number of the first of them. */
static void number_lengths(root_tree *tree) {
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL); /* by a counter's object, and by its column */
    barn_field *fields = (barn_field *)tree->fields->data;
    for (guint i = 0; i < tree->fields->len; i++) {
        const root_layout *layout = &((const root_column *)tree->columns->pdata[i])->layout;
        /* Of a list of leaves, only some may have the counter. */
        if (!layout->counted_by || layout->shape->kind == ROOT_SHAPE_RECORD || !fields[i].depth) continue;
        void *counter = (void *)layout->counted_by, *own = g_hash_table_lookup(tree->counters, counter);
        if (!g_hash_table_contains(numbers, counter)) g_hash_table_insert(numbers, counter, GUINT_TO_POINTER(i + 1));
        fields[i].lengths = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, counter));
        if (own) g_hash_table_insert(numbers, own, GUINT_TO_POINTER(fields[i].lengths));
    }
    for (guint i = 0; i < tree->fields->len; i++)
        if (!fields[i].depth)
            fields[i].lengths = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, tree->columns->pdata[i]));
}

/* An alias never hides a column, and one that two columns would share goes to neither. */
static void add_aliases(builder *b) {
    if (b->aliases->len == 0) return;
    GArray *fields = b->tree->fields;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < fields->len; i++) g_hash_table_add(names, (void *)g_array_index(fields, barn_field, i).name);
    const alias *first = &g_array_index(b->aliases, alias, 0), *end = first + b->aliases->len;
    for (const alias *a = first; a < end; a++)
        if (!g_hash_table_add(names, (void *)a->name)) g_hash_table_add(taken, (void *)a->name);
    for (const alias *a = first; a < end; a++) {
        if (g_hash_table_contains(taken, a->name)) continue;
        barn_field field = g_array_index(fields, barn_field, a->column);
        field.name = a->name;
        field.alias = true;
        field.original = a->column + 1;
        g_array_append_val(fields, field);
        g_ptr_array_add(b->tree->columns, b->tree->columns->pdata[a->column]);
    }
}

bool root_tree_make_columns(root_tree *tree, barn_error *err) {
    g_autoptr(GArray) branches = g_array_new(FALSE, FALSE, sizeof(branch));
    g_autoptr(GArray) aliases = g_array_new(FALSE, FALSE, sizeof(alias));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) name_uses = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) members = g_string_new(NULL);
    barn_arena *arena = &tree->document.arena;
    builder b = {.tree = tree,
                 .arena = arena,
                 .arena_limit = arena->used + MOST_NAME_BYTES,
                 .shaper = {.arena = arena, .classes = tree->document.classes},
                 .branches = branches,
                 .seen = seen,
                 .name_uses = name_uses,
                 .given = given,
                 .aliases = aliases,
                 .members = members};
    if (!list_branches(&b, tree->document.object, NULL, NULL, 0))
        return barn_fail(err, BARN_ERROR_FORMAT, "it is damaged: a branch holds itself");
    for (size_t i = 0; i < branches->len && !is_full(&b); i++) add_branch(&b, &g_array_index(branches, branch, i));
    tree->mark_count = b.shaper.mark_count;
    root_shaper_clear(&b.shaper);
    if (is_full(&b))
        return barn_fail(err, BARN_ERROR_LIMIT, "it has over a million columns, or over 256 MB of their descriptions");
    number_lengths(tree);
    add_aliases(&b);
    return true;
}
