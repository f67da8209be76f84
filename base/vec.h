// A VEC is a growable array of any type. Zero-initialise it. The macros evaluate `vec` more than
// once, and growth moves the items.
#pragma once

#include "base/memory.h"

#include <stdlib.h>

#define VEC(Type)               \
    struct {                    \
        Type *items;            \
        size_t count, capacity; \
    }

typedef VEC(uint32_t) IndexVec;

static inline void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t item_bytes)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = wanted > 2 * *capacity + 4 ? wanted : 2 * *capacity + 4;
    return mem_resize(items, *capacity, item_bytes);
}

#define VEC_RESERVE(vec, wanted) \
    ((vec)->items = vec_grown((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items))

// Gives an empty vector `wanted` zeroed items.
#define VEC_OF_ZEROS(vec, wanted)               \
    ((vec)->count = (vec)->capacity = (wanted), \
     (void)((vec)->items = mem_alloc((vec)->count, sizeof *(vec)->items)))

// The item must not be an expression that reads or grows the same vector.
#define VEC_PUSH(vec, ...) \
    (VEC_RESERVE(vec, (vec)->count + 1), (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])
#define VEC_POP(vec) ((vec)->items[--(vec)->count])
#define VEC_FREE(vec) \
    (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

// qsort must not be given the NULL of an empty vector.
#define VEC_SORT(vec, compare) \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

// Declares `item` as a pointer to each element in turn. The vector must not grow meanwhile.
#define VEC_EACH(item, vec)                              \
    for (__typeof__(*(vec)->items) *item = (vec)->items; \
         item && item != (vec)->items + (vec)->count; item++)
