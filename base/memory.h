// These allocate for bookkeeping, and cannot fail: if the host has no memory left, the process
// ends. Tables that grow with the input are held to a MemoryBudget, so that it seldom comes to
// that. Tensor data is allocated with a check.
#pragma once

#include "base/diag.h"

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Says that the host is out of memory, and ends the process with STATUS_INVALID.
_Noreturn void mem_exhausted(void);

// These never return NULL, and mem_alloc zeroes its block. Release each with free().
void *mem_alloc(size_t count, size_t item_bytes) __attribute__((returns_nonnull));
void *mem_resize(void *block, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
char *mem_string(const char *text) __attribute__((returns_nonnull));
char *mem_printf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

#define MEM_NEW(Type, count) ((Type *)mem_alloc((count), sizeof(Type)))

// An Arena holds many allocations, and releases them at once. Zero-initialise it.
typedef struct {
    struct ArenaBlock *newest;
} Arena;

// The block is zeroed, and aligned for any type.
void *arena_alloc(Arena *arena, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *items, size_t count, size_t item_bytes);
char *arena_string(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
void arena_free(Arena *arena);

#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc((arena), (count), sizeof(Type)))
