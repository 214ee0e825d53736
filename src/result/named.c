/* named.c - see named.h. */
#include "result/named.h"

static barn_named_entry *find_entry(const barn_named *list, const char *name) {
    size_t place = list->places ? GPOINTER_TO_SIZE(g_hash_table_lookup(list->places, name)) : 0;
    return place ? &list->entries[place - 1] : NULL;
}

void *barn_named_find(const barn_named *list, const char *name) {
    barn_named_entry *entry = find_entry(list, name);
    return entry ? entry->item : NULL;
}

void *barn_named_put(barn_named *list, const char *name, void *item) {
    barn_named_entry *entry = find_entry(list, name);
    if (entry) {
        void *replaced = entry->item;
        entry->item = item;
        return replaced;
    }
    if (!list->places) list->places = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_full = (list->count & (list->count + 1)) == 0; /* the capacity is one less than a power of two */
    if (is_full) list->entries = g_renew(barn_named_entry, list->entries, 2 * list->count + 1);
    entry = &list->entries[list->count++];
    *entry = (barn_named_entry){g_strdup(name), item};
    g_hash_table_insert(list->places, entry->name, GSIZE_TO_POINTER(list->count));
    return NULL;
}

size_t barn_named_index(const barn_named *list, const char *name) {
    const barn_named_entry *entry = find_entry(list, name);
    return entry ? (size_t)(entry - list->entries) : list->count;
}

void barn_named_move_last(barn_named *list, size_t place) {
    barn_named_entry last = list->entries[list->count - 1];
    for (size_t i = list->count; i-- > place;) {
        list->entries[i] = i == place ? last : list->entries[i - 1];
        g_hash_table_insert(list->places, list->entries[i].name, GSIZE_TO_POINTER(i + 1));
    }
}

void barn_named_clear(barn_named *list, GDestroyNotify free_item) {
    for (size_t i = 0; i < list->count; i++) {
        g_free(list->entries[i].name);
        free_item(list->entries[i].item);
    }
    g_free(list->entries);
    g_clear_pointer(&list->places, g_hash_table_unref);
    *list = (barn_named){0};
}
