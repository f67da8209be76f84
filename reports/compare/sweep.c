#include "reports/compare/sweep.h"

#include "base/file.h"
#include "reports/compare/profile.h"
#include "reports/compare/standings.h"
#include "reports/compare/validation.h"
#include "reports/format/table.h"
#include "reports/verdict/edits.h"
#include "reports/verdict/verdict.h"
#include "traces/profiles.h"

#include <inttypes.h>

enum { RANKED_ROWS = 50, FAILED_ROWS = 10 };

#define IN_SHARD " WHERE sweep_id = ?1 AND position % ?3 = ?2"

// Rows may differ in their cells: a tune gains settings to turn after its first run.
static bool write_rows(FILE *out, Store *store, int64_t sweep_id, Shard shard, Diag *diag)
{
    Table names = {0};
    bool ok = store_table(
        store,
        "SELECT name FROM sweep_cells WHERE sweep_id = ? GROUP BY name ORDER BY min(ordinal)",
        CELLS(integer_cell(sweep_id)), &names, diag);
    Query positions = store_sweep_positions(store, sweep_id, shard, diag);
    for (bool first = true; ok && query_next(&positions); first = false) {
        Table row = {0};
        for (size_t i = 0; i < names.rows.count; i++)
            table_column(&row, cell_text(table_at(&names, i, 0)));
        ok = store_read_sweep_row(store, sweep_id, cell_integer(query_cell(&positions, 0)), &row,
                                  diag);
        if (ok)
            table_print_csv(out, &row, first);
        table_free(&row);
    }
    table_free(&names);
    return query_close(&positions) && ok;
}

bool sweep_write_csv(Store *store, int64_t sweep_id, Shard shard, const char *path, Diag *diag)
{
    OutputFile file;
    return output_open(&file, path, diag) &&
           output_close(&file, write_rows(file.stream, store, sweep_id, shard, diag), diag);
}

typedef struct {
    Store *store;
    int64_t sweep_id;
    Shard shard;
    Table varying; // It has a `name` for each column that tells rows apart.
    Diag *diag;
} Ranking;

static bool is_shown(const char *column)
{
    return column_role(column) == COLUMN_SETTING || text_equal(column, "id") ||
           text_equal(column, "layer");
}

static bool read_rows(const Ranking *ranking, const char *positions_sql, int64_t limit, Table *rows)
{
    Query positions =
        query_open(ranking->store, positions_sql,
                   CELLS(integer_cell(ranking->sweep_id), integer_cell(ranking->shard.index),
                         integer_cell(ranking->shard.count), integer_cell(limit)),
                   ranking->diag);
    bool ok = true;
    while (ok && query_next(&positions))
        ok = store_read_sweep_row(ranking->store, ranking->sweep_id,
                                  cell_integer(query_cell(&positions, 0)), rows, ranking->diag);
    return query_close(&positions) && ok;
}

// A setting is shown as it would be typed, never rounded.
static Text setting_text(const Table *rows, size_t row, const char *name)
{
    Text text = {0};
    cell_print(&text, table_get(rows, row, name));
    return text;
}

static void add_settings(const Ranking *ranking, const Table *stored, Table *shown, size_t row)
{
    for (size_t i = 0; i < ranking->varying.rows.count; i++) {
        const char *name = cell_text(table_at(&ranking->varying, i, 0));
        Text text = setting_text(stored, 0, name);
        if (is_shown(name) && (text.count || row == 0))
            table_set(shown, row, name, text_cell(text.count ? text.items : NULL));
        VEC_FREE(&text);
    }
}

// A problem's number is shown only where there are several, and ranks only where there are rivals.
static bool add_ranked(const Ranking *ranking, const Query *standing, int64_t total, Table *shown)
{
    const int64_t problems = cell_integer(query_cell(standing, STANDING_PROBLEM_COUNT));
    const bool has_rivals = problems < total || problems == 1;
    const double best_us = cell_real(query_cell(standing, STANDING_BEST_US));
    const Cell run_id = query_cell(standing, STANDING_RUN_ID);
    Table stored = {0};
    Verdict verdict;
    const bool ok = store_read_sweep_row(ranking->store, ranking->sweep_id,
                                         cell_integer(query_cell(standing, STANDING_POSITION)),
                                         &stored, ranking->diag) &&
                    verdict_read(ranking->store, cell_integer(run_id), &verdict, ranking->diag);
    if (ok) {
        const size_t row = table_add_row(shown);
        const Cell time_us = table_field(&stored, 0, "time_us");
        if (has_rivals && problems > 1)
            table_set(shown, row, "problem", query_cell(standing, STANDING_PROBLEM));
        if (has_rivals)
            table_set(shown, row, "rank", query_cell(standing, STANDING_RANK));
        table_set(shown, row, "run", run_id);
        add_settings(ranking, &stored, shown, row);
        table_set(shown, row, "cycles", table_field(&stored, 0, "cycles"));
        table_set(shown, row, "time_us", time_us);
        if (has_rivals)
            table_set(shown, row, "gap", ratio_cell(cell_real(time_us) - best_us, best_us));
        table_set(shown, row, "bound", text_cell(bound_names[verdict.bound]));
    }
    table_free(&stored);
    return ok;
}

static bool print_ranked(FILE *out, const Ranking *ranking, int64_t total, bool colour)
{
    Table shown = {0};
    int64_t problems = 0, first_run_id = 0;
    Query standings = standings_open(ranking->store, ranking->sweep_id, ranking->shard, RANKED_ROWS,
                                     ranking->diag);
    bool ok = true;
    while (ok && query_next(&standings)) {
        if (!first_run_id)
            first_run_id = cell_integer(query_cell(&standings, STANDING_RUN_ID));
        problems = cell_integer(query_cell(&standings, STANDING_PROBLEM_COUNT));
        ok = add_ranked(ranking, &standings, total, &shown);
    }
    ok = query_close(&standings) && ok;
    if (ok && total) {
        const int64_t hidden = total - (int64_t)shown.rows.count;
        if (problems > 1)
            fprintf(out,
                    "They are %s different problems, which are not ranked against each other.\n",
                    count_text(problems).text);
        fputc('\n', out);
        table_print(out, &shown, 2, colour);
        if (hidden)
            fprintf(out, "  and %s %s\n", count_text(hidden).text,
                    problems > 1 ? "more" : "slower");
        ok = problems > 1 || edits_print(out, ranking->store, first_run_id, ranking->diag);
    }
    table_free(&shown);
    return ok;
}

static void print_failure(FILE *out, const Ranking *ranking, const Table *rows, size_t row)
{
    fprintf(out, "  %-7s", cell_text(table_field(rows, row, "status")));
    for (size_t i = 0; i < ranking->varying.rows.count; i++) {
        const char *name = cell_text(table_at(&ranking->varying, i, 0));
        Text text = setting_text(rows, row, name);
        if (is_shown(name) && text.count)
            fprintf(out, " %s=%s", name, text.items);
        VEC_FREE(&text);
    }
    const char *error = cell_text(table_field(rows, row, "error"));
    fprintf(out, "\n          %.*s\n", (int)strcspn(error, "\n"), error);
}

static bool print_failed(FILE *out, const Ranking *ranking, int64_t total)
{
    Table rows = {0};
    const bool ok = read_rows(ranking,
                              "SELECT position FROM sweep_rows" IN_SHARD
                              " AND status != 'ok' ORDER BY status = '" ABANDONED_STATUS
                              "', status, position LIMIT ?4",
                              FAILED_ROWS, &rows);
    const int64_t shown = (int64_t)rows.rows.count;
    if (shown)
        fputs("\nNot ranked\n", out);
    for (int64_t row = 0; row < shown; row++)
        print_failure(out, ranking, &rows, (size_t)row);
    if (ok && total > shown)
        fprintf(out, "  and %s more\n", count_text(total - shown).text);
    table_free(&rows);
    return ok;
}

typedef struct {
    SweepKind kind;
    int64_t planned; // This counts all shards.
    int64_t ok, illegal, faults, abandoned;
} Census;

static bool take_census(Store *store, int64_t sweep_id, Shard shard, Census *census, Diag *diag)
{
    Query query = query_open(
        store,
        "SELECT (SELECT row_count FROM sweeps WHERE id = ?1),"
        "       count(*) FILTER (WHERE status = 'ok'),"
        "       count(*) FILTER (WHERE status = 'illegal'),"
        "       count(*) FILTER (WHERE status = 'fault'),"
        "       count(*) FILTER (WHERE status = '" ABANDONED_STATUS "') FROM sweep_rows" IN_SHARD,
        CELLS(integer_cell(sweep_id), integer_cell(shard.index), integer_cell(shard.count)), diag);
    if (query_next(&query))
        *census = (Census){.planned = cell_integer(query_cell(&query, 0)),
                           .ok = cell_integer(query_cell(&query, 1)),
                           .illegal = cell_integer(query_cell(&query, 2)),
                           .faults = cell_integer(query_cell(&query, 3)),
                           .abandoned = cell_integer(query_cell(&query, 4))};
    return query_close(&query) && store_sweep_kind(store, sweep_id, &census->kind, diag);
}

static void print_heading(FILE *out, int64_t sweep_id, const Census *census)
{
    const int64_t finished = census->ok + census->illegal + census->faults + census->abandoned;
    fprintf(out, "%s %" PRId64 ": ", sweep_kind_names[census->kind], sweep_id);
    if (finished < census->planned)
        fprintf(out, "%s of ", count_text(finished).text);
    fprintf(out, "%s configuration%s, %s ok", count_text(census->planned).text,
            census->planned == 1 ? "" : "s", count_text(census->ok).text);
    if (census->illegal)
        fprintf(out, ", %s illegal", count_text(census->illegal).text);
    if (census->faults)
        fprintf(out, ", %s faulty", count_text(census->faults).text);
    if (census->abandoned)
        fprintf(out, ", %s abandoned", count_text(census->abandoned).text);
    fputc('\n', out);
}

static bool print_ranking(FILE *out, Ranking *ranking, const Census *census, bool colour)
{
    const bool ok =
        store_table(ranking->store,
                    "SELECT name FROM sweep_cells WHERE sweep_id = ?1 GROUP BY name"
                    " HAVING min(value) != max(value) OR (max(value) != '' AND count(*) <"
                    " (SELECT count(*) FROM sweep_rows WHERE sweep_id = ?1)) ORDER BY min(ordinal)",
                    CELLS(integer_cell(ranking->sweep_id)), &ranking->varying, ranking->diag) &&
        print_ranked(out, ranking, census->ok, colour) &&
        print_failed(out, ranking, census->illegal + census->faults + census->abandoned);
    table_free(&ranking->varying);
    return ok;
}

static bool print_validation(FILE *out, Store *store, int64_t sweep_id, bool colour, Diag *diag)
{
    bool is_profile = false;
    fputc('\n', out);
    if (!store_is_profile(store, sweep_id, &is_profile, diag))
        return false;
    if (is_profile)
        return profile_print(out, store, sweep_id, colour, diag);
    Table rows = {0};
    const bool ok = store_read_sweep(store, sweep_id, &rows, diag);
    if (ok)
        validation_print(out, &rows, colour);
    table_free(&rows);
    return ok;
}

bool sweep_print(FILE *out, Store *store, int64_t sweep_id, Shard shard, bool colour, Diag *diag)
{
    Census census = {0};
    if (!take_census(store, sweep_id, shard, &census, diag))
        return false;
    print_heading(out, sweep_id, &census);
    if (census.kind == SWEEP_KIND_VALIDATE)
        return print_validation(out, store, sweep_id, colour, diag);
    Ranking ranking = {.store = store, .sweep_id = sweep_id, .shard = shard, .diag = diag};
    return print_ranking(out, &ranking, &census, colour);
}
