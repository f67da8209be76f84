#include "base/heap.h"
#include "base/map.h"

#include <criterion/criterion.h>

Test(map, keeps_every_key_while_growing)
{
    Map map = {0};
    for (uint32_t key = 0; key < 1000; key++)
        *map_entry(&map, &key, sizeof key) = 3 * key;
    for (uint32_t key = 0; key < 1001; key++)
        cr_assert_eq(map_get(&map, &key, sizeof key), key < 1000 ? 3 * key : NO_INDEX);
    map_free(&map);
}

Test(heap, pops_by_key_and_then_by_index)
{
    Heap heap = {0};
    const int64_t keys[] = {5, 1, 5, -2, 1};
    const uint32_t expected[] = {3, 1, 4, 0, 2};
    for (uint32_t i = 0; i < COUNT_OF(keys); i++)
        heap_push(&heap, keys[i], i);
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_assert_eq(heap_pop(&heap).index, expected[i]);
    VEC_FREE(&heap);
}
