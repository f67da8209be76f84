// Rows are cut into slabs and each slab's columns into cells, wherever some access has an edge.
// Writes erase the cuts that they cover, so a buffer that is reused for ever stays small.
#include "isa/analysis/history.h"

#include "base/arith.h"

enum { PAGE_SLABS = 128, NO_LINK = 0 };

// Lists of accesses never change, so cells share them and their tails.
typedef struct {
    TaskAccess access;
    uint32_t next;
    uint32_t walked_by; // This access was the last to list the link and all after it.
    // Within its window, the list from here on ends at link `oldest`, and holds this many tasks.
    uint32_t oldest, task_count;
} Link;

typedef struct {
    int64_t first_col;
    uint32_t writer;
    // Since the writer, the latest batch is of reads or of atomic adds, and the one before is of
    // the other kind.
    uint32_t batch, batch_before;
} Cell;

typedef struct {
    int64_t first_row;
    VEC(Cell) cells; // The first starts at column 0.
} Slab;

// Slabs are kept sorted in pages, so that making one moves few others. No page is empty.
typedef VEC(Slab) Page;

struct History {
    int64_t pitch_bytes;
    VEC(Page) pages;
    VEC(Link) links;
    uint32_t first_open_link; // The links before it belong to windows that have ended.
    uint32_t serial;          // This numbers the access in progress.
};

typedef struct {
    int64_t first_row, end_row, first_col, end_col;
} Rect;

typedef struct {
    size_t page, slab;
} SlabCursor;

typedef struct {
    History *history;
    TaskAccess access;
    bool remember;
    uint32_t newest_link; // This access reuses its link while the tail is the same.
    Encounters *encounters;
} Visit;

// Opens a gap of one item at `at`, which still holds the item that moved up.
#define VEC_OPEN_GAP(vec, at)                                                                \
    (VEC_RESERVE(vec, (vec)->count + 1), memmove(&(vec)->items[(at) + 1], &(vec)->items[at], \
                                                 ((vec)->count++ - (at)) * sizeof *(vec)->items))

void pitch_vote(PitchVote *vote, const Box *box)
{
    if (!box->dims)
        return;
    int32_t longest = 0;
    for (int32_t d = 1; d < box->dims; d++)
        if (box->count[d] > box->count[longest])
            longest = d;
    const int64_t runs = box_bytes(box) / box->run_bytes;
    const int64_t runs_saved = runs - runs / box->count[longest];
    vote->lead += vote->stride_bytes == box->stride_bytes[longest] ? runs_saved : -runs_saved;
    if (vote->lead < 0)
        *vote = (PitchVote){box->stride_bytes[longest], -vote->lead};
}

void history_end_window(History *history)
{
    history->first_open_link = (uint32_t)history->links.count;
}

History *history_new(const PitchVote *vote)
{
    History *history = MEM_NEW(History, 1);
    history->pitch_bytes = max_i64(vote->stride_bytes, 1);
    Slab everything = {0};
    Page page = {0};
    VEC_PUSH(&everything.cells, (Cell){0});
    VEC_PUSH(&page, everything);
    VEC_PUSH(&history->pages, page);
    VEC_PUSH(&history->links, (Link){0}); // No real link may be NO_LINK.
    history_end_window(history);
    return history;
}

void history_free(History *history)
{
    if (!history)
        return;
    VEC_EACH (page, &history->pages) {
        VEC_EACH (slab, page)
            VEC_FREE(&slab->cells);
        VEC_FREE(page);
    }
    VEC_FREE(&history->pages);
    VEC_FREE(&history->links);
    free(history);
}

// Sets `index` to the last of `count` ascending keys that is at most `key`; the first must be.
#define FIND_LAST_AT_MOST(index, count, key_at_index, key)        \
    do {                                                          \
        size_t found = 0;                                         \
        for (size_t left = (count); left > 1; left -= left / 2) { \
            (index) = found + left / 2;                           \
            found = (key_at_index) <= (key) ? (index) : found;    \
        }                                                         \
        (index) = found;                                          \
    } while (0)

static SlabCursor find_slab(const History *history, int64_t row)
{
    SlabCursor at = {0};
    const Page *pages = history->pages.items;
    FIND_LAST_AT_MOST(at.page, history->pages.count, pages[at.page].items[0].first_row, row);
    const Page *page = &pages[at.page];
    FIND_LAST_AT_MOST(at.slab, page->count, page->items[at.slab].first_row, row);
    return at;
}

static size_t find_cell(const Slab *slab, int64_t col)
{
    size_t at = 0;
    FIND_LAST_AT_MOST(at, slab->cells.count, slab->cells.items[at].first_col, col);
    return at;
}

static void halve_page(History *history, size_t index)
{
    VEC_OPEN_GAP(&history->pages, index);
    Page *lower = &history->pages.items[index], *upper = lower + 1;
    const size_t kept = lower->count / 2;
    *upper = (Page){0};
    for (size_t i = kept; i < lower->count; i++)
        VEC_PUSH(upper, lower->items[i]);
    lower->count = kept;
}

// Returns the slab that now starts at `row`.
static SlabCursor cut_rows(History *history, int64_t row)
{
    SlabCursor at = find_slab(history, row);
    Page *page = &history->pages.items[at.page];
    if (page->items[at.slab].first_row == row)
        return at;
    VEC_OPEN_GAP(page, at.slab);
    const Slab *whole = &page->items[at.slab++];
    Slab rest = {.first_row = row};
    VEC_RESERVE(&rest.cells, whole->cells.count);
    rest.cells.count = whole->cells.count;
    memcpy(rest.cells.items, whole->cells.items, whole->cells.count * sizeof(Cell));
    page->items[at.slab] = rest;
    if (page->count <= PAGE_SLABS)
        return at;
    halve_page(history, at.page);
    return find_slab(history, row);
}

// Returns the cell that now starts at `col`.
static size_t cut_cols(Slab *slab, int64_t col)
{
    const size_t at = find_cell(slab, col);
    if (slab->cells.items[at].first_col == col)
        return at;
    VEC_OPEN_GAP(&slab->cells, at);
    slab->cells.items[at + 1].first_col = col;
    return at + 1;
}

static void list_clash(Visit *visit, const Link *link, int64_t offset_bytes)
{
    VEC_PUSH(&visit->encounters->clashes, (Clash){link->access, offset_bytes});
}

static void list_clashes(Visit *visit, uint32_t first_link, int64_t offset_bytes)
{
    History *history = visit->history;
    for (uint32_t at = first_link; at >= history->first_open_link;) {
        Link *link = &history->links.items[at];
        if (link->walked_by == history->serial)
            return;
        link->walked_by = history->serial;
        list_clash(visit, link, offset_bytes);
        at = link->next;
    }
}

static bool joins_batch(const Visit *visit, const Cell *cell)
{
    return cell->batch != NO_LINK &&
           visit->history->links.items[cell->batch].access.kind == visit->access.kind;
}

static bool is_long(const History *history, uint32_t batch)
{
    return batch >= history->first_open_link &&
           history->links.items[batch].task_count >= LONG_BATCH_TASKS;
}

// The access must be one that joins the cell's latest batch.
static bool follows_proxy(const Visit *visit, const Cell *cell)
{
    const History *history = visit->history;
    const Encounters *encounters = visit->encounters;
    if (!encounters->follows || !is_long(history, cell->batch) ||
        !is_long(history, cell->batch_before))
        return false;
    const Link *proxy = &history->links.items[history->links.items[cell->batch].oldest];
    return encounters->follows(encounters->context, proxy->access, visit->access.task);
}

static void meet_cell(Visit *visit, const Cell *cell, int64_t offset_bytes)
{
    Encounters *encounters = visit->encounters;
    if (cell->writer == NO_LINK && !encounters->met_unwritten) {
        encounters->met_unwritten = true;
        encounters->unwritten_offset_bytes = offset_bytes;
    }
    const bool joins = joins_batch(visit, cell);
    list_clashes(visit, cell->writer, offset_bytes);
    if (!joins || !follows_proxy(visit, cell))
        list_clashes(visit, joins ? cell->batch_before : cell->batch, offset_bytes);
    if (joins && visit->access.kind != ACCESS_READ)
        list_clash(visit, &visit->history->links.items[cell->batch], offset_bytes);
}

static uint32_t link_before(Visit *visit, uint32_t tail)
{
    History *history = visit->history;
    if (visit->newest_link == NO_LINK || history->links.items[visit->newest_link].next != tail) {
        visit->newest_link = (uint32_t)history->links.count;
        Link link = {
            .access = visit->access, .next = tail, .oldest = visit->newest_link, .task_count = 1};
        if (tail >= history->first_open_link) {
            const Link *next = &history->links.items[tail];
            link.oldest = next->oldest;
            link.task_count = next->task_count + (next->access.task != link.access.task);
        }
        VEC_PUSH(&history->links, link);
    }
    return visit->newest_link;
}

static void record_in_slab(Visit *visit, Slab *slab, const Rect *rect)
{
    const size_t first = cut_cols(slab, rect->first_col);
    const size_t end = rect->end_col == visit->history->pitch_bytes ? slab->cells.count
                                                                    : cut_cols(slab, rect->end_col);
    Cell *cells = slab->cells.items;
    if (visit->access.kind == ACCESS_WRITE) {
        cells[first] = (Cell){.first_col = rect->first_col, .writer = link_before(visit, NO_LINK)};
        memmove(&cells[first + 1], &cells[end], (slab->cells.count - end) * sizeof *cells);
        slab->cells.count -= end - first - 1;
        return;
    }
    for (Cell *cell = &cells[first]; cell != &cells[end]; cell++) {
        if (!joins_batch(visit, cell)) {
            cell->batch_before = cell->batch;
            cell->batch = NO_LINK;
        }
        cell->batch = link_before(visit, cell->batch);
    }
}

static void visit_slab(Visit *visit, Slab *slab, const Rect *rect)
{
    const int64_t row_offset_bytes =
        max_i64(slab->first_row, rect->first_row) * visit->history->pitch_bytes;
    for (size_t at = find_cell(slab, rect->first_col);
         at < slab->cells.count && slab->cells.items[at].first_col < rect->end_col; at++) {
        const Cell *cell = &slab->cells.items[at];
        meet_cell(visit, cell, row_offset_bytes + max_i64(cell->first_col, rect->first_col));
    }
    if (visit->remember)
        record_in_slab(visit, slab, rect);
}

static bool slabs_alike(const Slab *a, const Slab *b)
{
    if (a->cells.count != b->cells.count)
        return false;
    for (size_t i = 0; i < a->cells.count; i++) {
        const Cell *x = &a->cells.items[i], *y = &b->cells.items[i];
        if (x->first_col != y->first_col || x->writer != y->writer || x->batch != y->batch ||
            x->batch_before != y->batch_before)
            return false;
    }
    return true;
}

static void join_alike_slabs(Page *page, size_t first, size_t end)
{
    size_t kept = first + 1;
    for (size_t at = kept; at < end; at++) {
        if (slabs_alike(&page->items[kept - 1], &page->items[at]))
            VEC_FREE(&page->items[at].cells);
        else
            page->items[kept++] = page->items[at];
    }
    memmove(&page->items[kept], &page->items[end], (page->count - end) * sizeof *page->items);
    page->count -= end - kept;
}

static void visit_rect(Visit *visit, Rect rect)
{
    History *history = visit->history;
    if (rect.first_row >= rect.end_row || rect.first_col >= rect.end_col)
        return;
    if (visit->remember)
        cut_rows(history, rect.end_row);
    SlabCursor at =
        visit->remember ? cut_rows(history, rect.first_row) : find_slab(history, rect.first_row);
    for (bool more = true; more; at = (SlabCursor){at.page + 1, 0}) {
        Page *page = &history->pages.items[at.page];
        size_t end = at.slab;
        for (; end < page->count && page->items[end].first_row < rect.end_row; end++)
            visit_slab(visit, &page->items[end], &rect);
        more = end == page->count && at.page + 1 < history->pages.count;
        if (visit->access.kind == ACCESS_WRITE && end > at.slab + 1)
            join_alike_slabs(page, at.slab, end);
    }
}

// Visits `rows` runs, a pitch apart. A run that is longer than the pitch comes alone.
static void visit_runs(Visit *visit, int64_t offset_bytes, int64_t run_bytes, int64_t rows)
{
    const int64_t pitch = visit->history->pitch_bytes;
    int64_t row = offset_bytes / pitch;
    const int64_t col = offset_bytes % pitch;
    if (col > 0 || run_bytes <= pitch) {
        visit_rect(visit, (Rect){row, row + rows, col, min_i64(col + run_bytes, pitch)});
        run_bytes -= pitch - col;
        row++;
    }
    if (run_bytes <= 0)
        return;
    const int64_t last_row = row + run_bytes / pitch;
    visit_rect(visit, (Rect){row, last_row, 0, pitch});
    visit_rect(visit, (Rect){last_row, last_row + rows, 0, run_bytes % pitch});
}

static void visit_box(Visit *visit, const Box *box, int32_t dim, int64_t offset_bytes, int64_t rows)
{
    if (dim == box->dims)
        visit_runs(visit, offset_bytes, box->run_bytes, rows);
    else if (rows == 1 && box->stride_bytes[dim] == visit->history->pitch_bytes)
        visit_box(visit, box, dim + 1, offset_bytes, box->count[dim]);
    else
        for (int64_t i = 0; i < box->count[dim]; i++)
            visit_box(visit, box, dim + 1, offset_bytes + i * box->stride_bytes[dim], rows);
}

void history_access(History *history, const Box *box, TaskAccess access, bool remember,
                    Encounters *encounters)
{
    encounters->clashes.count = 0;
    encounters->met_unwritten = false;
    history->serial++;
    Visit visit = {history, access, remember, NO_LINK, encounters};
    visit_box(&visit, box, 0, box->offset_bytes, 1);
}

// Only the last row of all can reach past `end_bytes`.
static void add_clipped(Boxes *boxes, Rect rect, int64_t pitch_bytes, int64_t end_bytes)
{
    const int64_t whole_rows = end_bytes / pitch_bytes;
    const Rect parts[] = {
        {rect.first_row, min_i64(rect.end_row, whole_rows), rect.first_col, rect.end_col},
        {max_i64(rect.first_row, whole_rows), min_i64(rect.end_row, whole_rows + 1), rect.first_col,
         min_i64(rect.end_col, end_bytes % pitch_bytes)},
    };
    for (const Rect *part = parts; part != parts + COUNT_OF(parts); part++) {
        if (part->first_row >= part->end_row || part->first_col >= part->end_col)
            continue;
        Box box = {.offset_bytes = part->first_row * pitch_bytes + part->first_col,
                   .run_bytes = part->end_col - part->first_col,
                   .dims = 1,
                   .count = {part->end_row - part->first_row},
                   .stride_bytes = {pitch_bytes}};
        box_normalise(&box);
        VEC_PUSH(boxes, box);
    }
}

Boxes history_unwritten(const History *history, int64_t end_bytes)
{
    Boxes boxes = {0};
    Rect rect = {.first_row = INT64_MAX};
    for (size_t page = history->pages.count; page-- > 0;) {
        for (size_t at = history->pages.items[page].count; at-- > 0;) {
            const Slab *slab = &history->pages.items[page].items[at];
            rect = (Rect){slab->first_row, rect.first_row, history->pitch_bytes, 0};
            for (size_t cell = slab->cells.count; cell-- > 0;) {
                rect.end_col = rect.first_col;
                rect.first_col = slab->cells.items[cell].first_col;
                if (slab->cells.items[cell].writer == NO_LINK)
                    add_clipped(&boxes, rect, history->pitch_bytes, end_bytes);
            }
        }
    }
    return boxes;
}
