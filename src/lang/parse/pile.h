/* pile.h - a growing list of pointers in an arena, so that an error may unwind past it. A zeroed pile is empty. */
#ifndef BARN_LANG_PARSE_PILE_H
#define BARN_LANG_PARSE_PILE_H

#include "base/arena.h"

typedef struct {
    void **items;
    size_t count, capacity;
} pile;

static inline void pile_add(barn_arena *arena, pile *p, const void *item) {
    if (p->count == p->capacity) {
        void **old = p->items;
        p->capacity = MAX(4, 2 * p->capacity);
        p->items = barn_arena_new(arena, void *, p->capacity);
        if (p->count) memcpy(p->items, old, p->count * sizeof *old);
    }
    p->items[p->count++] = (void *)item;
}

#endif
