#include "sim/memory/line_table.h"

#include "base/arith.h"

#include <string.h>

typedef struct PageStore {
    VEC(uint64_t *) pages; // It owns them all, whether they have been used since the sweep or not.
    VEC(int64_t) used;
} PageStore;

LineTable line_table_new(void)
{
    return (LineTable){.store = MEM_NEW(PageStore, 1)};
}

void line_table_free(LineTable *table)
{
    VEC_EACH (page, &table->store->pages)
        free(*page);
    free((void *)table->store->pages.items);
    VEC_FREE(&table->store->used);
    free(table->store);
    free((void *)table->pages);
    *table = (LineTable){0};
}

static uint64_t **grown(uint64_t **pages, size_t count, size_t new_count)
{
    pages = (uint64_t **)mem_resize((void *)pages, new_count, sizeof *pages);
    memset((void *)(pages + count), 0, (new_count - count) * sizeof *pages);
    return pages;
}

void line_table_cover(LineTable *table, int64_t end_line)
{
    PageStore *store = table->store;
    const size_t count = store->pages.count;
    const int64_t needed = ceil_div(end_line, PAGE_LINES);
    if (needed <= (int64_t)count)
        return;
    store->pages.count = (size_t)max_i64(needed, 2 * (int64_t)count);
    store->pages.items = grown(store->pages.items, count, store->pages.count);
    table->pages = grown(table->pages, count, store->pages.count);
}

uint64_t *line_table_open_page(LineTable table, int64_t page)
{
    uint64_t **stored = &table.store->pages.items[page];
    if (!*stored)
        *stored = MEM_NEW(uint64_t, PAGE_LINES);
    VEC_PUSH(&table.store->used, page);
    return table.pages[page] = *stored;
}

LineTable line_table_copy(const LineTable *table)
{
    LineTable copy = line_table_new();
    const PageStore *store = table->store;
    line_table_cover(&copy, (int64_t)store->pages.count * PAGE_LINES);
    for (size_t page = 0; page < store->pages.count; page++)
        if (store->pages.items[page])
            memcpy(line_table_open_page(copy, (int64_t)page), store->pages.items[page],
                   PAGE_LINES * sizeof(uint64_t));
    return copy;
}

// Returns whether any bit is left.
static bool mask_page(uint64_t *words, uint64_t kept)
{
    uint64_t left = 0;
    for (size_t line = 0; line < PAGE_LINES; line++)
        left |= words[line] &= kept;
    return left != 0;
}

void line_table_sweep(LineTable *table, uint64_t kept)
{
    PageStore *store = table->store;
    VEC_EACH (page, &store->used) {
        if (!kept || !mask_page(table->pages[*page], kept)) {
            free(table->pages[*page]);
            store->pages.items[*page] = NULL;
        }
        table->pages[*page] = NULL;
    }
    store->used.count = 0;
}

int64_t line_table_skip_empty(const LineTable *table, int64_t line, int64_t end_line)
{
    while (line < end_line && !table->store->pages.items[line >> PAGE_LINE_BITS])
        line = round_down(line, PAGE_LINES) + PAGE_LINES;
    return min_i64(line, end_line);
}
