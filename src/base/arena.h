/* arena.h - many small objects that are freed together. A zeroed arena is empty.
 * Like GLib it aborts when memory runs out, so a size that the input claims belongs in a barn_buffer. */
#ifndef BARN_BASE_ARENA_H
#define BARN_BASE_ARENA_H

#include "base/base.h"

typedef struct {
    struct barn_arena_block *blocks;
    char *next;
    size_t left;
    size_t used; /* bytes handed out, for callers that enforce a limit */
} barn_arena;

/* Zeroed memory, aligned for any scalar. */
BARN_INTERNAL void *barn_arena_alloc(barn_arena *arena, size_t size);
/* Likewise, but NULL when memory runs out. */
BARN_INTERNAL void *barn_arena_try_alloc(barn_arena *arena, size_t size);
BARN_INTERNAL void *barn_arena_copy(barn_arena *arena, const void *bytes, size_t size);
/* A terminated copy of `size` bytes. */
BARN_INTERNAL char *barn_arena_text(barn_arena *arena, const char *text, size_t size);
BARN_INTERNAL char *barn_arena_printf(barn_arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
BARN_INTERNAL void barn_arena_clear(barn_arena *arena);

#define barn_arena_new(arena, T, count) ((T *)barn_arena_alloc(arena, sizeof(T) * (count)))

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_arena, barn_arena_clear)

static inline const char *barn_arena_text_or_null(barn_arena *arena, const char *text) {
    return text ? barn_arena_text(arena, text, strlen(text)) : NULL;
}

#endif
