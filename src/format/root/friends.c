/* friends.c - the columns of a tree's friends (TTree::AddFriend), as fields that cannot be read. Without them, an
 * analysis that asks has() would take its branch for the files that lack the column. */
#include "column/unknown.h"
#include "format/root/tree.h"
#include "io/stream.h"

enum { MOST_FRIENDS = 32 };

typedef struct {
    root_tree *tree;
    GHashTable *names; /* of its fields */
} lister;

static void add_unreadable(lister *l, barn_field field) {
    if (!g_hash_table_add(l->names, (char *)field.name)) return;
    g_array_append_val(l->tree->fields, field);
    g_ptr_array_add(l->tree->columns, barn_arena_new(&l->tree->document.arena, root_column, 1));
}

static const char *text_of(root_tree *tree, const root_object *object, const char *name) {
    root_text text = root_get_text(object, name);
    return barn_arena_text(&tree->document.arena, text.text, text.size);
}

/* Only a local file is opened: what a file says must not make barn speak to a server. */
static barn_root_container *open_file(const char *url, const char *name) {
    g_autofree char *directory = g_path_get_dirname(url), *base = g_canonicalize_filename(directory, NULL);
    g_autofree char *beside = g_canonicalize_filename(name, base), *here = g_canonicalize_filename(name, NULL);
    const char *path = g_file_test(beside, G_FILE_TEST_IS_REGULAR) ? beside : here;
    barn_stream *stream = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? barn_stream_open(path, NULL) : NULL;
    return stream ? barn_root_container_open(stream, NULL) : NULL;
}

static const root_object *friends_of(const root_tree *tree) {
    return root_get_object(tree->document.object, "fFriends");
}

/* Returns whether these are all the columns that the friend brings. */
static bool add_friend(lister *l, const root_object *element, barn_root_container *own, const char *url) {
    barn_arena *arena = &l->tree->document.arena;
    const char *file = text_of(l->tree, element, "fTitle"), *table = text_of(l->tree, element, "fTreeName");
    const char *prefix = text_of(l->tree, element, "fName");
    g_autoptr(barn_root_container) other = *file ? open_file(url, file) : NULL;
    barn_root_container *container = *file ? other : own;
    const barn_root_key *key = container ? barn_root_key_find(container, table, NULL) : NULL;
    bool is_tree = key && (g_str_equal(key->class_name, "TTree") || g_str_has_prefix(key->class_name, "TNtuple"));
    barn_error ignored;
    barn_source *friend = is_tree ? root_tree_open(container, key, &ignored) : NULL;
    if (!friend) return false;
    const char *why = barn_arena_printf(arena, "it is in the friend tree '%s'%s%s, which barn does not follow", table,
                                        *file ? " of " : "", file);
    for (size_t i = 0; i < friend->info.schema.count; i++) {
        const barn_field *theirs = &friend->info.schema.fields[i];
        barn_field field = {barn_arena_text_or_null(arena, theirs->name), theirs->type, theirs->depth,
                            .alias = theirs->alias, .unreadable = why};
        add_unreadable(l, field);
        field.name = barn_arena_printf(arena, "%s.%s", prefix, theirs->name);
        field.alias = true;
        add_unreadable(l, field);
    }
    bool is_all = root_item_count(friends_of((root_tree *)friend)) == 0;
    friend->ops->close(friend);
    return is_all;
}

void root_tree_add_friends(barn_source *source, barn_root_container *container, const char *url) {
    root_tree *tree = (root_tree *)source;
    const root_object *friends = friends_of(tree);
    if (root_item_count(friends) == 0) return;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < source->info.schema.count; i++)
        g_hash_table_add(names, (char *)source->info.schema.fields[i].name);
    lister l = {tree, names};
    for (size_t i = 0; i < MIN(root_item_count(friends), MOST_FRIENDS + 1); i++) {
        if (i < MOST_FRIENDS && add_friend(&l, root_item(friends, i), container, url)) continue;
        const char *why = barn_arena_printf(&tree->document.arena, "the columns of the friend tree '%s' are not known",
                                            text_of(tree, root_item(friends, i), "fName"));
        add_unreadable(&l, (barn_field){BARN_UNKNOWN_COLUMNS, .alias = true, .unreadable = why});
    }
    source->info.schema = (barn_schema){tree->fields->len, (const barn_field *)(void *)tree->fields->data};
}
