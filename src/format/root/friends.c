/* friends.c - the columns of a tree's friends (TTree::AddFriend). Those that barn cannot follow are fields that cannot
 * be read. Without them, an analysis that asks has() would take its branch for the files that lack the column. */
#include "column/masks.h"
#include "column/unknown.h"
#include "format/root/notes.h"
#include "format/root/tree.h"
#include "io/stream.h"
#include "source/friend.h"
#include "source/identity.h"

enum { MOST_FRIENDS = 32 };

/* A friend whose rows are the tree's entries. */
typedef struct {
    barn_source *source;
    size_t first_field, field_count; /* in the tree */
} follower;

typedef struct {
    root_tree *tree;
    GHashTable *names; /* of its fields */
    GArray *theirs;    /* size_t, for each field that a friend brings: its column there */
    GArray *followers;
} lister;

static void add_unreadable(lister *l, barn_field field, size_t theirs) {
    if (!g_hash_table_add(l->names, (char *)field.name)) return;
    g_array_append_val(l->tree->fields, field);
    g_array_append_val(l->theirs, theirs);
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

/* Why its rows may not be the tree's entries, or NULL. */
static const char *why_not_followed(const root_tree *tree, const root_tree *friend) {
    if (root_get_object(friend->document.object, "fTreeIndex"))
        return "which has an index; give it with --friend and --friend-key";
    return friend->base.info.events == tree->base.info.events ? NULL : "which has another number of entries";
}

static void close_container(void *container) { barn_root_container_close(container); }

static bool is_tree(const barn_root_key *key) {
    return key && (g_str_equal(key->class_name, "TTree") || g_str_has_prefix(key->class_name, "TNtuple"));
}

/* In a friend that barn wrote, the notes tell which values are missing. */
static barn_source *take_with_notes(barn_source *friend, barn_root_container *container, const barn_root_key *key) {
    const barn_root_key *notes_key = barn_root_key_find(container, ROOT_NOTES_TABLE, NULL);
    if (!g_str_equal(key->path, ROOT_EVENTS_TABLE) || !is_tree(notes_key)) return friend;
    barn_error ignored;
    barn_source *notes = root_tree_open(container, notes_key, &ignored);
    if (notes) return root_notes_wrap(friend, notes, &ignored);
    friend->ops->close(friend);
    return NULL;
}

/* Returns whether these are all the columns that the friend brings. */
static bool add_friend(lister *l, const root_object *element, barn_root_container *own, const char *url) {
    barn_arena *arena = &l->tree->document.arena;
    const char *file = text_of(l->tree, element, "fTitle"), *table = text_of(l->tree, element, "fTreeName");
    const char *prefix = text_of(l->tree, element, "fName");
    g_autoptr(barn_root_container) other = *file ? open_file(url, file) : NULL;
    barn_root_container *container = *file ? other : own;
    const barn_root_key *key = container ? barn_root_key_find(container, table, NULL) : NULL;
    barn_error ignored;
    barn_source *friend = is_tree(key) ? root_tree_open(container, key, &ignored) : NULL;
    if (!friend) return false;
    const char *obstacle = why_not_followed(l->tree, (root_tree *)friend);
    bool is_all = root_item_count(friends_of((root_tree *)friend)) == 0;
    if (!(friend = take_with_notes(friend, container, key))) return false;
    const char *why = barn_arena_printf(arena, "it is in the friend tree '%s'%s%s, %s", table, *file ? " of " : "",
                                        file, obstacle ? obstacle : "which is not open");
    follower added = {friend, .first_field = l->tree->fields->len};
    for (size_t i = 0; i < friend->info.schema.count; i++) {
        const barn_field *theirs = &friend->info.schema.fields[i];
        if (barn_is_mask(theirs)) continue;
        barn_field field = {barn_arena_text_or_null(arena, theirs->name),
                            theirs->type,
                            theirs->depth,
                            .nullable = theirs->nullable,
                            .alias = theirs->alias,
                            .unreadable = why};
        add_unreadable(l, field, i);
        field.name = barn_arena_printf(arena, "%s.%s", prefix, theirs->name);
        field.alias = true;
        add_unreadable(l, field, i);
    }
    added.field_count = l->tree->fields->len - added.first_field;
    if (obstacle) {
        friend->ops->close(friend);
        return is_all;
    }
    friend->refs = 1;
    friend->info.url = *file ? file : url;
    g_array_append_val(l->followers, added);
    if (!l->tree->friend_files) l->tree->friend_files = g_ptr_array_new_with_free_func(close_container);
    if (other) g_ptr_array_add(l->tree->friend_files, g_steal_pointer(&other));
    return is_all;
}

/* Takes over both sources. The friend's marks join the tree's, so that a skim or the cache notices another one. */
static barn_source *take_follower(const lister *l, barn_source *source, const follower *f, barn_error *err) {
    g_autoptr(barn_source) events = source;
    g_autoptr(barn_source) other = f->source;
    if (!events) return NULL;
    size_t count = events->info.schema.count, own = count - l->theirs->len;
    g_autofree size_t *theirs = g_new(size_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        bool is_theirs = i >= f->first_field && i < f->first_field + f->field_count;
        theirs[i] = is_theirs ? g_array_index(l->theirs, size_t, i - own) : SIZE_MAX;
    }
    barn_marks_add(&events->marks, other->info.identity, strlen(other->info.identity));
    barn_marks_add(&events->marks, &other->marks.hash, sizeof other->marks.hash);
    return barn_source_fill_from(events, other, theirs, err);
}

barn_source *root_tree_take_with_friends(barn_source *source, barn_root_container *container, const char *url,
                                         barn_error *err) {
    root_tree *tree = (root_tree *)source;
    const root_object *friends = friends_of(tree);
    if (root_item_count(friends) == 0) return source;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) theirs = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GArray) followers = g_array_new(false, false, sizeof(follower));
    for (size_t i = 0; i < source->info.schema.count; i++)
        g_hash_table_add(names, (char *)source->info.schema.fields[i].name);
    lister l = {tree, names, theirs, followers};
    for (size_t i = 0; i < MIN(root_item_count(friends), MOST_FRIENDS + 1); i++) {
        if (i < MOST_FRIENDS && add_friend(&l, root_item(friends, i), container, url)) continue;
        const char *why = barn_arena_printf(&tree->document.arena, "the columns of the friend tree '%s' are not known",
                                            text_of(tree, root_item(friends, i), "fName"));
        add_unreadable(&l, (barn_field){BARN_UNKNOWN_COLUMNS, .alias = true, .unreadable = why}, SIZE_MAX);
    }
    source->info.schema = (barn_schema){tree->fields->len, (const barn_field *)(void *)tree->fields->data};
    source->refs = 1;
    source->info.url = url;
    for (guint i = 0; i < followers->len; i++)
        source = take_follower(&l, source, &g_array_index(followers, follower, i), err);
    return source;
}
