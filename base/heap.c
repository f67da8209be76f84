#include "base/heap.h"

#include <assert.h>

static bool precedes(HeapItem a, HeapItem b)
{
    return a.key != b.key ? a.key < b.key : a.index < b.index;
}

void heap_push(Heap *heap, int64_t key, uint32_t index)
{
    const HeapItem item = {key, index};
    VEC_PUSH(heap, item);
    size_t at = heap->count - 1;
    for (; at > 0 && precedes(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

void heap_replace_top(Heap *heap, int64_t key, uint32_t index)
{
    const HeapItem sinking = {key, index};
    HeapItem *items = heap->items;
    const size_t count = heap->count;
    size_t at = 0;
    for (size_t child = 1; child < count; child = 2 * at + 1) {
        if (child + 1 < count)
            child += precedes(items[child + 1], items[child]);
        if (!precedes(items[child], sinking))
            break;
        items[at] = items[child];
        at = child;
    }
    items[at] = sinking;
}

HeapItem heap_pop(Heap *heap)
{
    assert(heap->count > 0);
    const HeapItem top = heap->items[0], last = VEC_POP(heap);
    heap_replace_top(heap, last.key, last.index);
    return top;
}
