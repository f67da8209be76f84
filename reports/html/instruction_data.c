// The instructions of a run that kept its timeline: the times of each, by task, and their text, by
// routine. Text that repeats is written once, in the list `words`.
#include "base/map.h"
#include "reports/format/table.h"
#include "reports/html/data.h"

#include <inttypes.h>

// An instruction's times take some 20 bytes of a page, and its text up to four times as many.
enum { PAGE_BUDGET_SPANS = 300000, SPANS_PER_TEXT = 4 };

// The critical path comes first, and then whole cores, a cube's and a vector's in turn.
static const char priority_sql[] =
    "SELECT task, routine, tasks.instructions FROM tasks JOIN cores USING (run_id, core)"
    " WHERE run_id = ?1 ORDER BY critical DESC, number, core, start_cycle";

// The store holds each pipe's spans in order.
static const char spans_sql[] =
    "SELECT task, pipe, instruction, timeline.start_cycle - tasks.start_cycle,"
    " timeline.end_cycle - timeline.start_cycle, l2_cycles, hbm_cycles, previous_task_cycles,"
    " full_queue_cycles, raiser_task, raiser_instruction"
    " FROM timeline JOIN tasks USING (run_id, task) WHERE run_id = ?1 ORDER BY timeline.rowid";
enum { SPAN_TASK, SPAN_PIPE, SPAN_INSTRUCTION, SPAN_START, SPAN_CYCLES };

static const char code_sql[] =
    "SELECT routine, text, file || ':' || line, coalesce(set_by, -1) FROM instructions"
    " LEFT JOIN sites USING (run_id, site) WHERE run_id = ?1 ORDER BY routine, instruction";

// A run of version 1 has only the mnemonics.
static const char mnemonics_sql[] =
    "SELECT routine, mnemonic, file || ':' || line, -1 FROM timeline"
    " LEFT JOIN sites USING (run_id, site) JOIN tasks USING (run_id, task)"
    " WHERE run_id = ?1 GROUP BY routine, instruction ORDER BY routine, instruction";

// Lists of rows as JSON, each under the number of a task or a routine.
typedef struct {
    int64_t id;
    Text rows;
} RowList;

typedef struct {
    Map index;
    VEC(RowList) lists;
} RowLists;

typedef struct {
    const PageData *data;
    RowLists spans, code;
    Map word_index;
    Table words;
} Listing;

static RowList *find_list(const RowLists *lists, int64_t id)
{
    const uint32_t index = map_get(&lists->index, &id, sizeof id);
    return index == NO_INDEX ? NULL : &lists->lists.items[index];
}

static void add_list(RowLists *lists, int64_t id)
{
    *map_entry(&lists->index, &id, sizeof id) = (uint32_t)lists->lists.count;
    VEC_PUSH(&lists->lists, (RowList){.id = id});
}

// Also frees them.
static void put_lists(const PageData *data, const char *name, RowLists *lists)
{
    data_begin(data, name);
    fputc('{', data->out);
    VEC_EACH (list, &lists->lists) {
        fprintf(data->out, "%s\"%" PRId64 "\":[%s]", list == lists->lists.items ? "" : ",\n",
                list->id, text_string(&list->rows));
        VEC_FREE(&list->rows);
    }
    fputc('}', data->out);
    VEC_FREE(&lists->lists);
    map_free(&lists->index);
}

static uint32_t word_number(Listing *listing, Cell word)
{
    const char *text = cell_text(word);
    uint32_t *number = map_entry(&listing->word_index, text, strlen(text));
    if (*number == NO_INDEX) {
        *number = (uint32_t)table_add_row(&listing->words);
        table_set(&listing->words, *number, "word", text_cell(text));
    }
    return *number;
}

// Adds the query's columns from the second to the `last`, with each text as the number of a word.
static void add_row(Listing *listing, RowList *list, const Query *query, size_t last)
{
    text_printf(&list->rows, list->rows.count ? ",[" : "[");
    for (size_t column = 1; column <= last; column++) {
        const Cell cell = query_cell(query, column);
        text_printf(&list->rows, "%" PRId64 "%c",
                    cell.kind == CELL_INTEGER ? cell.integer : word_number(listing, cell),
                    column < last ? ',' : ']');
    }
}

static bool choose_tasks(Listing *listing)
{
    const PageData *data = listing->data;
    Query tasks = query_open(data->store, priority_sql, CELLS(data->id), data->diag);
    for (int64_t room = PAGE_BUDGET_SPANS; query_next(&tasks);) {
        const int64_t routine = cell_integer(query_cell(&tasks, 1));
        const bool is_new = !find_list(&listing->code, routine);
        const int64_t cost =
            cell_integer(query_cell(&tasks, 2)) * (is_new ? 1 + SPANS_PER_TEXT : 1);
        if (cost > room)
            continue;
        room -= cost;
        add_list(&listing->spans, cell_integer(query_cell(&tasks, 0)));
        if (is_new)
            add_list(&listing->code, routine);
    }
    return query_close(&tasks);
}

// Zeros and nulls are left off the end of a row.
static bool read_spans(Listing *listing)
{
    const PageData *data = listing->data;
    Query spans = query_open(data->store, spans_sql, CELLS(data->id), data->diag);
    while (query_next(&spans)) {
        RowList *list = find_list(&listing->spans, cell_integer(query_cell(&spans, SPAN_TASK)));
        if (!list)
            continue;
        size_t last = query_column_count(&spans) - 1;
        while (last > SPAN_CYCLES && cell_integer(query_cell(&spans, last)) == 0)
            last--;
        add_row(listing, list, &spans, last);
    }
    return query_close(&spans);
}

static bool read_code(Listing *listing)
{
    const PageData *data = listing->data;
    int64_t has_text = 0;
    if (!store_integer(data->store, "SELECT 1 FROM instructions WHERE run_id = ?1 LIMIT 1",
                       CELLS(data->id), &has_text, data->diag))
        return false;
    Query code =
        query_open(data->store, has_text ? code_sql : mnemonics_sql, CELLS(data->id), data->diag);
    while (query_next(&code)) {
        RowList *list = find_list(&listing->code, cell_integer(query_cell(&code, 0)));
        if (list)
            add_row(listing, list, &code, query_column_count(&code) - 1);
    }
    return query_close(&code);
}

bool data_put_instructions(const PageData *data)
{
    Listing listing = {.data = data};
    int64_t has_timeline = 0;
    const bool ok =
        store_integer(data->store, "SELECT has_timeline FROM runs WHERE id = ?1", CELLS(data->id),
                      &has_timeline, data->diag) &&
        (!has_timeline || (choose_tasks(&listing) && read_spans(&listing) && read_code(&listing)));
    put_lists(data, "spans", &listing.spans);
    put_lists(data, "code", &listing.code);
    data_put_table(data, "words", &listing.words);
    table_free(&listing.words);
    map_free(&listing.word_index);
    return ok;
}
