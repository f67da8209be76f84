// A line table holds a 64-bit word for every line of the address space, which is zero until
// written.
//
// Its pages are made on first use, and used again once it is cleared. So neither its size nor the
// cost of a launch grows with the device's past.
#pragma once

#include "sim/memory/footprint.h"

enum { PAGE_LINE_BITS = 11, PAGE_LINES = 1 << PAGE_LINE_BITS };

// The hot loops work on a copy, which stays valid until line_table_cover is called.
typedef struct {
    uint64_t **pages; // An entry is NULL unless its page has been used since the table was cleared.
    struct PageStore *store;
} LineTable;

LineTable line_table_new(void);
void line_table_free(LineTable *table);

// Makes room for the lines before `end_line`.
void line_table_cover(LineTable *table, int64_t end_line);

void line_table_clear(LineTable *table);

// Keeps only these bits of every word.
void line_table_mask(LineTable *table, uint64_t kept);

// Only line_table_at calls this.
uint64_t *line_table_open_page(LineTable table, int64_t page);

// Shuffles the words of each page differently. A column of a matrix whose rows are a power of two
// apart would otherwise fall into a few sets of the host's own caches.
static inline int64_t index_in_page(int64_t line)
{
    return (line ^ (line >> PAGE_LINE_BITS << 3)) & (PAGE_LINES - 1);
}

// Reads a word, and makes no page for it.
static inline uint64_t line_table_get(const LineTable *table, int64_t line)
{
    const uint64_t *page = table->pages[line >> PAGE_LINE_BITS];
    return page ? page[index_in_page(line)] : 0;
}

// Has the host fetch the words of these lines, all at once.
void line_table_foresee(const LineTable *table, LineList lines);

static inline uint64_t *line_table_at(const LineTable *table, int64_t line)
{
    uint64_t *page = table->pages[line >> PAGE_LINE_BITS];
    if (__builtin_expect(!page, 0))
        page = line_table_open_page(*table, line >> PAGE_LINE_BITS);
    return page + index_in_page(line);
}
