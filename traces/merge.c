// Tables and columns are read from the schema, so a new per-run table needs nothing here.
#include "traces/merge.h"

#include "base/map.h"
#include "traces/runs.h"

#include <assert.h>
#include <inttypes.h>

// Maps an id in the source to the id in the destination.
typedef struct {
    Map index;
    VEC(int64_t) ids;
} IdMap;

typedef struct {
    Store *into, *from;
    IdMap runs, new_runs, sweeps;
    Diag *diag;
} Merge;

static void id_map_add(IdMap *map, int64_t from, int64_t to)
{
    *map_entry(&map->index, &from, sizeof from) = (uint32_t)map->ids.count;
    VEC_PUSH(&map->ids, to);
}

// Gives null if the id is not mapped.
static Cell id_map_get(const IdMap *map, Cell from)
{
    const int64_t id = cell_integer(from);
    const uint32_t index = map_get(&map->index, &id, sizeof id);
    assert(index == NO_INDEX || map->ids.items);
    return index == NO_INDEX ? NULL_CELL : integer_cell(map->ids.items[index]);
}

static void id_map_free(IdMap *map)
{
    map_free(&map->index);
    VEC_FREE(&map->ids);
}

// Reads a table of the source row by row, and inserts those that the caller passes on.
typedef struct {
    Query select, insert;
    Cell *cells;
    size_t count;
} Copier;

// The cells follow the order of the table's columns.
static Copier copier_open(const Merge *merge, const char *table, const char *on_conflict)
{
    Text names = {0}, marks = {0};
    Copier copier = {0};
    Query columns = query_open(merge->into, "SELECT name FROM pragma_table_info(?) ORDER BY cid",
                               CELLS(text_cell(table)), merge->diag);
    for (; query_next(&columns); copier.count++) {
        text_printf(&names, "%s[%s]", copier.count ? ", " : "", cell_text(query_cell(&columns, 0)));
        text_printf(&marks, "%s?", copier.count ? ", " : "");
    }
    query_close(&columns); // had it failed, so will the statements below
    char *select = mem_printf("SELECT %s FROM [%s]", text_string(&names), table);
    char *insert = mem_printf("INSERT INTO [%s] VALUES (%s) ON CONFLICT %s", table,
                              text_string(&marks), on_conflict);
    copier.select = query_open(merge->from, select, NO_CELLS, merge->diag);
    copier.insert = query_open(merge->into, insert, NO_CELLS, merge->diag);
    copier.cells = MEM_NEW(Cell, copier.count);
    free(select);
    free(insert);
    VEC_FREE(&names);
    VEC_FREE(&marks);
    return copier;
}

static bool copier_next(Copier *copier)
{
    if (copier->insert.failed || !query_next(&copier->select))
        return false;
    for (size_t i = 0; i < copier->count; i++)
        copier->cells[i] = query_cell(&copier->select, i);
    return true;
}

static bool copier_insert(Copier *copier)
{
    return query_repeat(&copier->insert, (Cells){copier->cells, copier->count});
}

static bool copier_close(Copier *copier)
{
    free(copier->cells);
    const bool inserted = query_close(&copier->insert);
    return query_close(&copier->select) && inserted;
}

// Copies a table whose first columns are its id and the name by which every store knows the row.
static bool copy_named(Merge *merge, const char *table, const char *find_sql, IdMap *all,
                       IdMap *added)
{
    Copier copier = copier_open(merge, table, "DO NOTHING");
    bool ok = true;
    while (ok && copier_next(&copier)) {
        const int64_t old_id = cell_integer(copier.cells[0]);
        int64_t id = 0;
        ok = store_integer(merge->into, find_sql, CELLS(copier.cells[1]), &id, merge->diag);
        if (ok && !id) {
            copier.cells[0] = NULL_CELL;
            ok = copier_insert(&copier) &&
                 store_integer(merge->into, find_sql, CELLS(copier.cells[1]), &id, merge->diag);
            if (added)
                id_map_add(added, old_id, id);
        }
        id_map_add(all, old_id, id);
    }
    return copier_close(&copier) && ok;
}

// With `owners`, the first column is an id to translate, and rows of other ids are left out.
static bool copy_rows(const Merge *merge, const char *table, const IdMap *owners)
{
    Copier copier = copier_open(merge, table, "DO NOTHING");
    while (copier_next(&copier)) {
        if (owners)
            copier.cells[0] = id_map_get(owners, copier.cells[0]);
        if (!owners || copier.cells[0].kind != CELL_NULL)
            copier_insert(&copier);
    }
    return copier_close(&copier);
}

// A row that failed on one machine gives way to the same row done on another.
static bool copy_sweep_rows(const Merge *merge)
{
    enum { SWEEP_ID = 0, RUN_ID = 4 };
    Copier copier =
        copier_open(merge, "sweep_rows",
                    "DO UPDATE SET status = 'ok', error = NULL, run_id = excluded.run_id"
                    " WHERE status != 'ok' AND excluded.status = 'ok'");
    while (copier_next(&copier)) {
        copier.cells[SWEEP_ID] = id_map_get(&merge->sweeps, copier.cells[SWEEP_ID]);
        copier.cells[RUN_ID] = id_map_get(&merge->runs, copier.cells[RUN_ID]);
        copier_insert(&copier);
    }
    return copier_close(&copier);
}

// A cell that names a stored run as its kernel must still name that run, under its new id.
static bool copy_sweep_cells(const Merge *merge)
{
    enum { SWEEP_ID = 0, NAME = 3, VALUE = 4 };
    Copier copier = copier_open(merge, "sweep_cells", "DO NOTHING");
    while (copier_next(&copier)) {
        const char *value = cell_text(copier.cells[VALUE]);
        int64_t run_id = 0;
        ShortText renamed;
        if (text_equal(cell_text(copier.cells[NAME]), "kernel") && names_stored_run(value) &&
            parse_integer(text_after(value, STORED_RUN_PREFIX), &run_id)) {
            run_id = cell_integer(id_map_get(&merge->runs, integer_cell(run_id)));
            renamed = short_printf(STORED_RUN_PREFIX "%" PRId64, run_id);
            copier.cells[VALUE] = text_cell(renamed.text);
        }
        copier.cells[SWEEP_ID] = id_map_get(&merge->sweeps, copier.cells[SWEEP_ID]);
        copier_insert(&copier);
    }
    return copier_close(&copier);
}

static bool copy_other_tables(const Merge *merge)
{
    Table tables = {0};
    bool ok = store_table(
        merge->into,
        "SELECT t.name, c.name AS first FROM sqlite_master t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND c.cid = 0 AND t.name NOT IN ('sweep_rows', 'sweep_cells')",
        NO_CELLS, &tables, merge->diag);
    for (size_t row = 0; ok && row < tables.rows.count; row++) {
        const char *table = cell_text(table_at(&tables, row, 0)),
                   *first = cell_text(table_at(&tables, row, 1));
        int64_t shared = 0; // users may keep tables of their own in a store
        ok = store_integer(merge->from, "SELECT count(*) FROM pragma_table_info(?)",
                           CELLS(text_cell(table)), &shared, merge->diag);
        if (!ok || !shared)
            continue;
        if (text_equal(first, "run_id"))
            ok = !merge->new_runs.ids.count || copy_rows(merge, table, &merge->new_runs);
        else if (text_equal(first, "sweep_id"))
            ok = copy_rows(merge, table, &merge->sweeps);
        else if (text_equal(table, "sources") || text_equal(table, "chip_figures"))
            ok = copy_rows(merge, table, NULL);
    }
    table_free(&tables);
    return ok;
}

bool store_merge(Store *into, Store *from, MergeTally *tally, Diag *diag)
{
    static const char count_sql[] = "SELECT count(*) FROM sweep_rows";
    if (!store_begin(into, diag))
        return false;
    Merge merge = {.into = into, .from = from, .diag = diag};
    int64_t rows_before = 0, rows_after = 0;
    // While a query is under way, the source reads as it was, whoever is still writing to it.
    Query snapshot = query_open(from, "SELECT name FROM sqlite_master", NO_CELLS, diag);
    const bool ok =
        query_next(&snapshot) && store_integer(into, count_sql, NO_CELLS, &rows_before, diag) &&
        copy_named(&merge, "runs", "SELECT id FROM runs WHERE uid = ?", &merge.runs,
                   &merge.new_runs) &&
        copy_named(&merge, "sweeps", "SELECT id FROM sweeps WHERE key = ?", &merge.sweeps, NULL) &&
        copy_sweep_rows(&merge) && copy_sweep_cells(&merge) && copy_other_tables(&merge) &&
        store_integer(into, count_sql, NO_CELLS, &rows_after, diag);
    query_close(&snapshot);
    *tally = (MergeTally){.runs_added = (int64_t)merge.new_runs.ids.count,
                          .runs_known = (int64_t)(merge.runs.ids.count - merge.new_runs.ids.count),
                          .sweep_rows_added = rows_after - rows_before};
    id_map_free(&merge.runs);
    id_map_free(&merge.new_runs);
    id_map_free(&merge.sweeps);
    return store_end(into, ok, diag);
}
