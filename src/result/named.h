/* named.h - a list of items that keeps their order and finds them by name. A zeroed list is empty. */
#ifndef BARN_RESULT_NAMED_H
#define BARN_RESULT_NAMED_H

#include "base/base.h"

typedef struct {
    char *name;
    void *item;
} barn_named_entry;

typedef struct {
    barn_named_entry *entries;
    size_t count;
    GHashTable *places; /* name -> 1 + index */
} barn_named;

/* The item, or NULL. */
void *barn_named_find(const barn_named *list, const char *name);
/* Puts the item under the name, at the end if that is new. Returns the item that it replaces, or NULL. */
void *barn_named_put(barn_named *list, const char *name, void *item);
/* The index of a name, or `count` if it is not there. */
size_t barn_named_index(const barn_named *list, const char *name);
/* Moves the last item to an earlier place. */
void barn_named_move_last(barn_named *list, size_t place);
void barn_named_clear(barn_named *list, GDestroyNotify free_item);

#define BARN_EACH_NAMED(entry, list)                                                                                   \
    for (const barn_named_entry *entry = (list).entries; entry && entry < (list).entries + (list).count; entry++)

#endif
