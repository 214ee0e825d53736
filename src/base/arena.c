/* arena.c - see arena.h. */
#include "base/arena.h"

enum { ALIGNMENT = 16, SMALLEST_BLOCK = 4096, LARGEST_BLOCK = 128 << 10 };

struct barn_arena_block {
    struct barn_arena_block *next;
    _Alignas(ALIGNMENT) char bytes[];
};

void *barn_arena_try_alloc(barn_arena *arena, size_t size) {
    size = (MAX(size, 1) + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > arena->left) {
        size_t capacity = MAX(size, CLAMP(arena->used, SMALLEST_BLOCK, LARGEST_BLOCK));
        struct barn_arena_block *block = g_try_malloc0(sizeof *block + capacity);
        if (!block) return NULL;
        block->next = arena->blocks;
        arena->blocks = block;
        arena->next = block->bytes;
        arena->left = capacity;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    arena->used += size;
    return memory;
}

void *barn_arena_alloc(barn_arena *arena, size_t size) {
    void *memory = barn_arena_try_alloc(arena, size);
    if (!memory) g_error("out of memory: cannot hold %zu bytes", size);
    return memory;
}

void *barn_arena_copy(barn_arena *arena, const void *bytes, size_t size) {
    void *copy = barn_arena_alloc(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *barn_arena_text(barn_arena *arena, const char *text, size_t size) {
    char *copy = barn_arena_alloc(arena, size + 1);
    return size ? memcpy(copy, text, size) : copy;
}

char *barn_arena_printf(barn_arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return barn_arena_text(arena, text, strlen(text));
}

void barn_arena_clear(barn_arena *arena) {
    for (struct barn_arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        g_free(block);
    }
    *arena = (barn_arena){0};
}
