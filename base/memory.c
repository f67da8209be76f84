#include "base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Blocks start small and double, since many arenas hold only a few keys of a short-lived map.
enum { FIRST_BLOCK_BYTES = 512, ARENA_BLOCK_BYTES = 64 * 1024 };

struct ArenaBlock {
    struct ArenaBlock *older;
    size_t used_bytes, size_bytes;
    alignas(max_align_t) uint8_t bytes[];
};

// Other threads may be at work, so the exit handlers must not run.
_Noreturn void mem_exhausted(void)
{
    fputs("cubesim: the host is out of memory\n", stderr);
    _Exit(STATUS_INVALID);
}

static void *granted(void *block)
{
    if (!block)
        mem_exhausted();
    return block;
}

void *mem_alloc(size_t count, size_t item_bytes)
{
    return granted(calloc(count ? count : 1, item_bytes ? item_bytes : 1));
}

void *mem_resize(void *block, size_t count, size_t item_bytes)
{
    return granted(reallocarray(block, count ? count : 1, item_bytes));
}

char *mem_string(const char *text)
{
    return granted(strdup(text));
}

PRINTF_LIKE(1, 0) static char *format_new(const char *format, va_list args)
{
    char *text = NULL;
    return granted(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *mem_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_new(format, args);
    va_end(args);
    return text;
}

void *arena_alloc(Arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2)
        return granted(NULL);
    bytes = (bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);

    struct ArenaBlock *block = arena->newest;
    if (!block || block->size_bytes - block->used_bytes < bytes) {
        // A large request gets a block of its own, behind the one still being filled.
        const bool large = bytes > ARENA_BLOCK_BYTES / 4;
        const size_t grown_bytes = 2 * bytes + (block ? 2 * block->size_bytes : FIRST_BLOCK_BYTES);
        const size_t usual_bytes =
            grown_bytes < ARENA_BLOCK_BYTES ? grown_bytes : ARENA_BLOCK_BYTES;
        const size_t size_bytes = large ? bytes : usual_bytes;
        struct ArenaBlock **link = large && block ? &block->older : &arena->newest;
        block = mem_alloc(1, sizeof *block + size_bytes);
        block->size_bytes = size_bytes;
        block->older = *link;
        *link = block;
    }
    block->used_bytes += bytes;
    return block->bytes + block->used_bytes - bytes;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t item_bytes)
{
    void *copy = arena_alloc(arena, count, item_bytes);
    return count ? memcpy(copy, items, count * item_bytes) : copy;
}

char *arena_string(Arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_new(format, args);
    va_end(args);
    char *copy = arena_string(arena, text);
    free(text);
    return copy;
}

void arena_free(Arena *arena)
{
    while (arena->newest) {
        struct ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
