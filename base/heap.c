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

HeapItem heap_pop(Heap *heap)
{
    assert(heap->count > 0);
    const HeapItem top = heap->items[0];
    const HeapItem sinking = VEC_POP(heap);
    size_t at = 0;
    for (size_t child = 1; child < heap->count; child = 2 * at + 1) {
        if (child + 1 < heap->count && precedes(heap->items[child + 1], heap->items[child]))
            child++;
        if (!precedes(heap->items[child], sinking))
            break;
        heap->items[at] = heap->items[child];
        at = child;
    }
    heap->items[at] = sinking;
    return top;
}
