#include "sim/memory/line_table.h"

#include "base/arith.h"
#include "base/host.h"

#include <string.h>

// Pages are cut from slabs. A small launch needs only the first, and each later one is a huge page
// of the host's.
enum {
    PAGE_BYTES = PAGE_LINES * sizeof(uint64_t),
    FIRST_SLAB_PAGES = 16,
    SLAB_PAGES = HUGE_PAGE_BYTES / PAGE_BYTES,
};

typedef struct PageStore {
    size_t page_count; // The table has so many entries.
    VEC(int64_t) used;
    VEC(void *) slabs;
    VEC(uint64_t *) spare;
} PageStore;

LineTable line_table_new(void)
{
    return (LineTable){.store = MEM_NEW(PageStore, 1)};
}

void line_table_free(LineTable *table)
{
    VEC_EACH (slab, &table->store->slabs)
        free(*slab);
    free((void *)table->store->slabs.items);
    free((void *)table->store->spare.items);
    VEC_FREE(&table->store->used);
    free(table->store);
    free((void *)table->pages);
    *table = (LineTable){0};
}

void line_table_cover(LineTable *table, int64_t end_line)
{
    const size_t count = table->store->page_count;
    const int64_t needed = ceil_div(end_line, PAGE_LINES);
    if (needed <= (int64_t)count)
        return;
    const size_t new_count = table->store->page_count = (size_t)max_i64(needed, 2 * (int64_t)count);
    table->pages = (uint64_t **)mem_resize((void *)table->pages, new_count, sizeof *table->pages);
    memset((void *)(table->pages + count), 0, (new_count - count) * sizeof *table->pages);
}

static void add_slab(PageStore *store)
{
    const int64_t count = store->slabs.count == 0 ? FIRST_SLAB_PAGES : SLAB_PAGES;
    uint64_t *slab = host_alloc_uncleared((size_t)count * PAGE_BYTES);
    VEC_PUSH(&store->slabs, slab);
    for (int64_t page = count - 1; page >= 0; page--)
        VEC_PUSH(&store->spare, slab + page * PAGE_LINES);
}

uint64_t *line_table_open_page(LineTable table, int64_t page)
{
    if (table.store->spare.count == 0)
        add_slab(table.store);
    VEC_PUSH(&table.store->used, page);
    return table.pages[page] = memset(VEC_POP(&table.store->spare), 0, PAGE_BYTES);
}

void line_table_foresee(const LineTable *table, LineList lines)
{
    enum { NEIGHBOURS = CACHE_LINE_BYTES / sizeof(uint64_t) };
    const bool is_dense = lines.order == LINES_RISE && lines.offsets[lines.count - 1] < lines.count;
    for (int32_t i = lines.count - 1; i >= 0; i -= is_dense ? NEIGHBOURS : 1) {
        const int64_t line = lines.first_line + lines.offsets[i];
        const uint64_t *page = table->pages[line >> PAGE_LINE_BITS];
        if (page)
            __builtin_prefetch(page + index_in_page(line), 1);
    }
}

void line_table_clear(LineTable *table)
{
    PageStore *store = table->store;
    VEC_EACH (page, &store->used) {
        VEC_PUSH(&store->spare, table->pages[*page]);
        table->pages[*page] = NULL;
    }
    store->used.count = 0;
}

void line_table_mask(LineTable *table, uint64_t kept)
{
    VEC_EACH (page, &table->store->used) {
        uint64_t *words = table->pages[*page];
        for (size_t line = 0; line < PAGE_LINES; line++)
            words[line] &= kept;
    }
}
