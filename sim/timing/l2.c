#include "sim/timing/l2.h"

LineTable line_table_new(int64_t lines)
{
    size_t page_count = (size_t)ceil_div(lines, PAGE_LINES);
    return (LineTable){MEM_NEW(uint64_t *, page_count), page_count};
}

void line_table_free(LineTable *table)
{
    for (size_t page = 0; page < table->page_count; page++)
        free(table->pages[page]);
    free((void *)table->pages);
    *table = (LineTable){0};
}

void line_table_mask(LineTable *table, uint64_t kept)
{
    for (size_t page = 0; page < table->page_count; page++)
        for (size_t line = 0; table->pages[page] && line < PAGE_LINES; line++)
            table->pages[page][line] &= kept;
}

L2 l2_new(const Chip *chip, int64_t address_lines)
{
    L2 l2 = {
        .lines = line_table_new(address_lines),
        .sets = chip->l2_bytes / chip->l2.line_bytes / chip->l2.ways,
        .ways = chip->l2.ways,
    };
    l2.span = l2_span_of(l2.sets, 0);
    if (address_lines > l2.sets * l2.ways) {
        l2.recency = MEM_NEW(uint64_t, (size_t)l2.sets);
        l2.tags = MEM_NEW(int64_t, (size_t)(l2.sets * l2.ways));
    }
    return l2;
}

void l2_free(L2 *l2)
{
    line_table_free(&l2->lines);
    free(l2->recency);
    free(l2->tags);
}

SetSpan l2_span_of(int64_t sets, int64_t line)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    int64_t span = line / sets;
    uint64_t hash = (uint64_t)span * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    return (SetSpan){span * sets, (int64_t)((hash >> 32) * (uint64_t)sets >> 32)};
}
