// Rows are cut into slabs and each slab's columns into cells, wherever some access has an edge.
// Writes erase the cuts that they cover, so a buffer that is reused for ever stays small.
#include "isa/analysis/history.h"

#include "base/arith.h"

enum { PAGE_SLABS = 64 };

// PAST_WRITE stands for any write of a window that has been forgotten.
enum { NO_LINK, PAST_WRITE, FIRST_LINK };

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

// Most slabs are never cut, and keep their one cell in place.
typedef struct {
    int64_t first_row;
    uint32_t cell_count, capacity; // The first cell starts at column 0.
    union {
        Cell only; // It is used while the capacity is 1.
        Cell *many;
    };
} Slab;

// Slabs are kept sorted in pages, so that making one moves few others. No page is empty.
typedef VEC(Slab) Page;
typedef VEC(Page) Pages;

typedef struct {
    size_t page, slab;
} SlabCursor;

struct History {
    int64_t pitch_bytes;
    Pages pages;
    SlabCursor latest; // The last access ended here, and the next one often starts nearby.
    VEC(Link) links;
    uint32_t first_open_link; // The links before it belong to windows that have ended.
    uint32_t serial;          // This numbers the access in progress.
    size_t past_cell_count;   // So many cells were left when windows were last forgotten.
};

typedef struct {
    int64_t first_row, end_row, first_col, end_col;
} Rect;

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
    int64_t runs_saved = 1;
    for (int32_t d = 0; d < box->dims; d++)
        runs_saved *= box->count[d] - (d == longest);
    vote->lead += vote->stride_bytes == box->stride_bytes[longest] ? runs_saved : -runs_saved;
    if (vote->lead < 0)
        *vote = (PitchVote){box->stride_bytes[longest], -vote->lead};
}

// ---- Slabs and cells

static Cell *cells_of(Slab *slab)
{
    return slab->capacity == 1 ? &slab->only : slab->many;
}

// Gives a slab cells of its own, with room for `capacity`, and returns them.
static Cell *copy_cells(Slab *slab, const Cell *cells, uint32_t capacity)
{
    if (capacity == 1)
        slab->only = cells[0];
    else
        slab->many = memcpy(mem_resize(NULL, capacity, sizeof *cells), cells,
                            slab->cell_count * sizeof *cells);
    slab->capacity = capacity;
    return cells_of(slab);
}

static void slab_free(Slab *slab)
{
    if (slab->capacity > 1)
        free(slab->many);
}

static bool cells_alike(const Cell *a, const Cell *b)
{
    return a->writer == b->writer && a->batch == b->batch && a->batch_before == b->batch_before;
}

static bool slabs_alike(Slab *a, Slab *b)
{
    if (a->cell_count != b->cell_count)
        return false;
    const Cell *x = cells_of(a), *y = cells_of(b);
    for (uint32_t i = 0; i < a->cell_count; i++)
        if (x[i].first_col != y[i].first_col || !cells_alike(&x[i], &y[i]))
            return false;
    return true;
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
    const Page *pages = history->pages.items;
    SlabCursor at = history->latest;
    if (row < pages[at.page].items[0].first_row ||
        (at.page + 1 < history->pages.count && row >= pages[at.page + 1].items[0].first_row)) {
        FIND_LAST_AT_MOST(at.page, history->pages.count, pages[at.page].items[0].first_row, row);
        at.slab = 0;
    }
    const Page *page = &pages[at.page];
    for (const size_t end = at.slab + 2;
         at.slab < end && at.slab < page->count && page->items[at.slab].first_row <= row; at.slab++)
        if (at.slab + 1 == page->count || row < page->items[at.slab + 1].first_row)
            return at;
    FIND_LAST_AT_MOST(at.slab, page->count, page->items[at.slab].first_row, row);
    return at;
}

static uint32_t find_cell(Slab *slab, int64_t col)
{
    const Cell *cells = cells_of(slab);
    size_t at = 0;
    FIND_LAST_AT_MOST(at, slab->cell_count, cells[at].first_col, col);
    return (uint32_t)at;
}

static void halve_page(History *history, size_t index)
{
    VEC_OPEN_GAP(&history->pages, index);
    Page *lower = &history->pages.items[index], *upper = lower + 1;
    const size_t kept = lower->count / 2;
    *upper = (Page){.count = lower->count - kept};
    VEC_RESERVE(upper, PAGE_SLABS + 2);
    memcpy(upper->items, &lower->items[kept], upper->count * sizeof(Slab));
    lower->count = kept;
}

// The rows of a slab from `row` on become the next slab.
static void cut_rows(Page *page, size_t at, int64_t row)
{
    VEC_OPEN_GAP(page, at);
    Slab *rest = &page->items[at + 1];
    rest->first_row = row;
    copy_cells(rest, cells_of(&page->items[at]), rest->cell_count);
}

// The columns of a cell from `col` on become the next cell. Returns the slab's cells.
static Cell *cut_cols(Slab *slab, uint32_t at, int64_t col)
{
    if (slab->cell_count == slab->capacity) {
        Slab full = *slab;
        copy_cells(slab, cells_of(&full), 2 * full.capacity + 2);
        slab_free(&full);
    }
    Cell *cells = slab->many;
    memmove(&cells[at + 1], &cells[at], (slab->cell_count++ - at) * sizeof *cells);
    cells[at + 1].first_col = col;
    return cells;
}

// ---- A history's life

History *history_new(const PitchVote *vote)
{
    History *history = MEM_NEW(History, 1);
    history->pitch_bytes = max_i64(vote->stride_bytes, 1);
    Page page = {0};
    VEC_PUSH(&page, (Slab){.cell_count = 1, .capacity = 1, .only = {0}});
    VEC_PUSH(&history->pages, page);
    VEC_OF_ZEROS(&history->links, FIRST_LINK);
    history->first_open_link = FIRST_LINK;
    return history;
}

void history_free(History *history)
{
    if (!history)
        return;
    VEC_EACH (page, &history->pages) {
        VEC_EACH (slab, page)
            slab_free(slab);
        VEC_FREE(page);
    }
    VEC_FREE(&history->pages);
    VEC_FREE(&history->links);
    free(history);
}

static void forget_in_slab(Slab *slab)
{
    Cell *cells = cells_of(slab);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < slab->cell_count; i++) {
        const Cell past = {.first_col = cells[i].first_col,
                           .writer = cells[i].writer == NO_LINK ? NO_LINK : PAST_WRITE};
        if (kept == 0 || !cells_alike(&cells[kept - 1], &past))
            cells[kept++] = past;
    }
    slab->cell_count = kept;
}

// Keeps only which bytes are written. A tensor that is written whole becomes one cell again.
static void forget_windows(History *history)
{
    Pages old = history->pages, *pages = &history->pages;
    *pages = (Pages){0};
    history->past_cell_count = 0;
    VEC_EACH (page, &old) {
        VEC_EACH (slab, page) {
            forget_in_slab(slab);
            if (pages->count && slabs_alike(&VEC_LAST(&VEC_LAST(pages)), slab)) {
                slab_free(slab);
                continue;
            }
            if (!pages->count || VEC_LAST(pages).count == PAGE_SLABS)
                VEC_PUSH(pages, (Page){0});
            VEC_PUSH(&VEC_LAST(pages), *slab);
            history->past_cell_count += slab->cell_count;
        }
        VEC_FREE(page);
    }
    VEC_FREE(&old);
    history->latest = (SlabCursor){0};
    history->links.count = FIRST_LINK;
}

void history_end_window(History *history)
{
    // Forgetting walks every cell, so it waits until there have been as many accesses again.
    if (history->links.count - FIRST_LINK > history->past_cell_count)
        forget_windows(history);
    history->first_open_link = (uint32_t)history->links.count;
}

// ---- One access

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
    return cell->batch >= visit->history->first_open_link &&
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

// The cells from `first` to `end` are those that the rectangle meets.
static void record_in_slab(Visit *visit, Slab *slab, uint32_t first, uint32_t end, const Rect *rect)
{
    Cell *cells = cells_of(slab);
    if (rect->end_col <
        (end < slab->cell_count ? cells[end].first_col : visit->history->pitch_bytes))
        cells = cut_cols(slab, end - 1, rect->end_col);
    if (cells[first].first_col < rect->first_col) {
        cells = cut_cols(slab, first++, rect->first_col);
        end++;
    }
    if (visit->access.kind != ACCESS_WRITE) {
        for (Cell *cell = &cells[first]; cell != &cells[end]; cell++) {
            if (!joins_batch(visit, cell)) {
                cell->batch_before = cell->batch;
                cell->batch = NO_LINK;
            }
            cell->batch = link_before(visit, cell->batch);
        }
        return;
    }
    cells[first] = (Cell){.first_col = rect->first_col, .writer = link_before(visit, NO_LINK)};
    if (end > first + 1)
        memmove(&cells[first + 1], &cells[end], (slab->cell_count - end) * sizeof *cells);
    slab->cell_count -= end - first - 1;
}

static void visit_slab(Visit *visit, Slab *slab, const Rect *rect)
{
    const int64_t row_offset_bytes =
        max_i64(slab->first_row, rect->first_row) * visit->history->pitch_bytes;
    const Cell *cells = cells_of(slab);
    const uint32_t first = find_cell(slab, rect->first_col);
    uint32_t end = first;
    for (; end < slab->cell_count && cells[end].first_col < rect->end_col; end++)
        meet_cell(visit, &cells[end],
                  row_offset_bytes + max_i64(cells[end].first_col, rect->first_col));
    if (visit->remember)
        record_in_slab(visit, slab, first, end, rect);
}

// Returns the new end of those slabs.
static size_t join_alike_slabs(Page *page, size_t first, size_t end)
{
    size_t kept = first + 1;
    for (size_t at = kept; at < end; at++) {
        if (slabs_alike(&page->items[kept - 1], &page->items[at]))
            slab_free(&page->items[at]);
        else
            page->items[kept++] = page->items[at];
    }
    memmove(&page->items[kept], &page->items[end], (page->count - end) * sizeof *page->items);
    page->count -= end - kept;
    return kept;
}

// Visits the rectangle's slabs in one page, from `at` on. Tells whether the next page has more.
static bool visit_page(Visit *visit, SlabCursor at, const Rect *rect)
{
    History *history = visit->history;
    Page *page = &history->pages.items[at.page];
    size_t end = at.slab + 1;
    while (end < page->count && page->items[end].first_row < rect->end_row)
        end++;
    int64_t next_row = at.page + 1 < history->pages.count ? page[1].items[0].first_row : INT64_MAX;
    if (end < page->count)
        next_row = page->items[end].first_row;
    if (visit->remember && rect->end_row < next_row)
        cut_rows(page, end - 1, rect->end_row);
    if (visit->remember && page->items[at.slab].first_row < rect->first_row) {
        cut_rows(page, at.slab++, rect->first_row);
        end++;
    }
    for (size_t i = at.slab; i < end; i++)
        visit_slab(visit, &page->items[i], rect);
    if (visit->access.kind == ACCESS_WRITE && end > at.slab + 1)
        end = join_alike_slabs(page, at.slab, end);
    history->latest = (SlabCursor){at.page, end - 1};
    return next_row < rect->end_row;
}

static void visit_rect(Visit *visit, const Rect *rect)
{
    History *history = visit->history;
    const SlabCursor first = find_slab(history, rect->first_row);
    SlabCursor at = first;
    while (visit_page(visit, at, rect))
        at = (SlabCursor){at.page + 1, 0};
    // Only the two ends can have been cut. Halving the last leaves the first in its place.
    if (history->pages.items[at.page].count > PAGE_SLABS)
        halve_page(history, at.page);
    if (history->pages.items[first.page].count > PAGE_SLABS)
        halve_page(history, first.page);
}

// Visits `rows` runs, a pitch apart. A run that is longer than the pitch comes alone.
static void visit_runs(Visit *visit, int64_t offset_bytes, int64_t run_bytes, int64_t rows)
{
    const int64_t pitch = visit->history->pitch_bytes;
    int64_t row = offset_bytes / pitch;
    const int64_t col = offset_bytes % pitch;
    if (col > 0 || run_bytes <= pitch) {
        visit_rect(visit, &(Rect){row, row + rows, col, min_i64(col + run_bytes, pitch)});
        run_bytes -= pitch - col;
        row++;
    }
    if (run_bytes <= 0)
        return;
    const int64_t last_row = row + run_bytes / pitch;
    if (last_row > row)
        visit_rect(visit, &(Rect){row, last_row, 0, pitch});
    if (run_bytes % pitch)
        visit_rect(visit, &(Rect){last_row, last_row + rows, 0, run_bytes % pitch});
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
            Slab *slab = &history->pages.items[page].items[at];
            rect = (Rect){slab->first_row, rect.first_row, history->pitch_bytes, 0};
            for (size_t cell = slab->cell_count; cell-- > 0;) {
                rect.end_col = rect.first_col;
                rect.first_col = cells_of(slab)[cell].first_col;
                if (cells_of(slab)[cell].writer == NO_LINK)
                    add_clipped(&boxes, rect, history->pitch_bytes, end_bytes);
            }
        }
    }
    return boxes;
}
