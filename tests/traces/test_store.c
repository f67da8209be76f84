// The store loses nothing: not to a kill, a full disk, other writers or other programs' files.
#include "driver/run/run.h"
#include "tests/support/cli.h"
#include "tests/traces/failing_writes.h"
#include "traces/inserter.h"
#include "traces/schema.h"

#include <criterion/criterion.h>

TestSuite(store, .init = scratch_enter, .fini = scratch_leave);

#define TINY_RUN "run resolve --case tiny --timing-only"

static Run *finished_run(void)
{
    Diag diag = {0};
    Settings settings = {0};
    settings_set(&settings, "kernel", "resolve", NO_SITE);
    settings_set(&settings, "case", "tiny", NO_SITE);
    settings_set(&settings, "cores.cube", "2", NO_SITE);
    Run *run = run_open(&settings, &(RunOptions){.timing_only = true, .keep_tasks = true}, &diag);
    expect_ok(run && run_simulate(run, &diag), &diag);
    settings_free(&settings);
    return run;
}

static bool save(Run *run, Diag *diag)
{
    Store *store = store_open("s.db", STORE_WRITE, diag);
    const bool ok = store && run_save(run, store, diag);
    store_close(store);
    return ok;
}

// The runs of a test are all alike, so each table must hold the same number of rows for each.
static long count_whole_runs(void)
{
    static const char *const tables[] = {"metrics", "settings", "run_sources", "totals",
                                         "cores",   "pipes",    "tensors",     "critical_path",
                                         "tasks",   "samples"};
    Text sql = {0};
    text_printf(&sql, "PRAGMA integrity_check; SELECT count(*) FROM runs");
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        text_printf(&sql, " UNION SELECT count(*) * 1.0 / max(1, total(run_id = 1)) FROM %s",
                    tables[i]);
    const char *answer = sql_text("s.db", "%s", sql.items);
    VEC_FREE(&sql);
    cr_assert(text_after(answer, "ok\n") && !strchr(answer + 3, '\n'), "%s", answer);
    return strtol(answer + 3, NULL, 10);
}

static bool save_quietly(void *run)
{
    return save(run, &(Diag){0});
}

Test(store, a_kill_in_any_write_leaves_only_whole_runs)
{
    Run *run = finished_run();
    for (long earlier = 0; earlier <= 1; earlier++) {
        int writes = 0;
        for (bool killed = true; killed; writes += write_step()) {
            Diag diag = {0};
            remove_store("s.db");
            expect_ok(!earlier || save(run, &diag), &diag);
            killed = is_killed_in_write(writes, save_quietly, run);
            expect_ok(save(run, &diag), &diag);
            const long runs = count_whole_runs();
            cr_assert(runs == earlier + 2 || (killed && runs == earlier + 1), "after %d writes",
                      writes);
        }
        cr_assert_gt(writes, 20);
    }
    run_free(run);
}

Test(store, a_disk_that_fills_at_any_write_loses_only_the_run_that_was_refused)
{
    Run *run = finished_run();
    Diag diag = {0};
    expect_ok(save(run, &diag), &diag);
    long saved = 1;
    int refused = 0;
    bool filled = true;
    for (int writes = 0; filled; writes += write_step()) {
        fill_disk_after(writes);
        const bool ok = save(run, &diag);
        filled = empty_disk();
        if (!ok)
            expect_contains(diag.message, "Free some space");
        diag_clear(&diag);
        saved += ok;
        refused += !ok;
        cr_assert_eq(count_whole_runs(), saved, "after %d writes", writes);
    }
    cr_assert_gt(refused, 3);
    run_free(run);
}

Test(store, a_run_that_cannot_be_stored_is_status_2_and_prints_no_figures)
{
    cli_ok(TINY_RUN " --db s.db");
    const ShellResult result = shell("ulimit -f 40 && cubesim " TINY_RUN " --db s.db");
    cr_assert_eq(result.status, 2, "%s", result.err);
    cr_assert_str_empty(result.out);
    expect_contains(result.err, "s.db: cannot use the store");
    cr_assert_eq(count_whole_runs(), 1);
}

Test(store, many_processes_may_make_and_fill_one_file)
{
    cr_assert_str_eq(shell_ok("seq 16 | xargs -P 8 -I{} cubesim " TINY_RUN " --db s.db --json |"
                              " grep -o '\"run_id\": [0-9]*' | sort -u | wc -l"),
                     "16\n");
    cr_assert_eq(count_whole_runs(), 16);
    cr_assert_str_eq(
        sql_text("s.db", "PRAGMA journal_mode; PRAGMA application_id; PRAGMA user_version"),
        short_printf("wal\n%d\n%d", STORE_APPLICATION_ID, STORE_VERSION).text);
}

Test(store, other_files_are_refused_untouched)
{
    scratch_write("text.db", "my notes\n");
    scratch_write("byte.db", "x");
    sql_text("other.db",
             "PRAGMA journal_mode = WAL; PRAGMA user_version = 1; CREATE TABLE runs (a)");
    cli_ok(TINY_RUN " --db newer.db");
    sql_text("newer.db", "PRAGMA user_version = %d", STORE_VERSION + 1);
    const char *before = shell_ok("cksum *");
    static const char *const commands[] = {TINY_RUN, "report", "list runs"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        expect_contains(cli_fails(2, "%s --db text.db", commands[i]), "not a cubesim store");
        expect_contains(cli_fails(2, "%s --db byte.db", commands[i]), "not a cubesim store");
        expect_contains(cli_fails(2, "%s --db other.db", commands[i]), "not a cubesim store");
        expect_contains(cli_fails(2, "%s --db newer.db", commands[i]), "newer cubesim");
    }
    cr_assert_str_eq(shell_ok("cksum *"), before);
}

Test(store, an_empty_file_becomes_a_store_and_a_cut_one_is_reported)
{
    scratch_write("s.db", "");
    expect_contains(cli_fails(2, "report --db s.db"), "empty");
    cli_ok(TINY_RUN " --db s.db");
    shell_ok("truncate -s 9000 s.db");
    expect_contains(cli_fails(2, "report --db s.db"), "s.db: cannot use the store");
}

Test(store, an_inner_transaction_that_fails_undoes_the_outer)
{
    Diag diag = {0};
    Store *store = store_open("s.db", STORE_WRITE, &diag);
    expect_ok(store && store_begin(store, &diag) &&
                  store_execute(store, "INSERT INTO sources VALUES (?, ?)",
                                CELLS(text_cell("a"), text_cell("b")), &diag) &&
                  store_begin(store, &diag),
              &diag);
    cr_assert(!store_end(store, false, &diag) && !store_end(store, true, &diag));
    store_close(store);
    cr_assert_str_eq(sql_text("s.db", "SELECT count(*) FROM sources"), "0");
}

// Rows of numbers wait to go in together. A row with text may not, since that is only borrowed.
Test(store, a_long_table_keeps_its_rows_in_order_and_the_first_of_each_key)
{
    Diag diag = {0};
    Store *store = store_open("s.db", STORE_WRITE, &diag);
    expect_ok(store && store_begin(store, &diag) &&
                  store_execute(store, "CREATE TABLE t (key UNIQUE, turn, word)", NO_CELLS, &diag),
              &diag);
    Inserter rows = inserter_open(store, "t", 0, &diag);
    for (int turn = 0; turn < 1002; turn++) {
        const ShortText word = short_printf("w%d", turn);
        insert_integer(&rows, "key", turn / 2);
        insert_integer(&rows, "turn", turn);
        insert_text(&rows, "word", turn % 110 ? NULL : word.text);
        inserter_end_row(&rows);
    }
    expect_ok(store_end(store, inserter_close(&rows), &diag), &diag);
    store_close(store);
    cr_assert_str_eq(sql_text("s.db", "SELECT count(*), sum(turn = 2 * key AND rowid = key + 1),"
                                      " sum(word = 'w' || turn) FROM t"),
                     "501|501|10");
}
