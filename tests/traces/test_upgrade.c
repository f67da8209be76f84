// A store of release 1 comes through its upgrade whole, whatever interrupts it.
#include "tests/support/cli.h"
#include "tests/traces/failing_writes.h"
#include "traces/runs.h"
#include "traces/schema.h"

#include <criterion/criterion.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static const char *all_rows_sql; // selects every column that version 1 has, of every table
static const char *all_rows;

static void make_old_store(void)
{
    scratch_enter();
    sql_text("v1.db", "%s", file_text(SOURCE_DIR "/tests/fixtures/store_v1_every_kind.sql"));
    all_rows_sql = sql_text("v1.db", "SELECT 'SELECT ' || group_concat('quote([' || c.name || '])')"
                                     "  || ' FROM ' || t.name || ';'"
                                     " FROM sqlite_schema t, pragma_table_info(t.name) c"
                                     " WHERE t.type != 'index' GROUP BY t.name");
    all_rows = sql_text("v1.db", "%s", all_rows_sql);
    shell_ok("cp v1.db s.db");
}

TestSuite(upgrade, .init = make_old_store, .fini = scratch_leave);

static long version_of(const char *path)
{
    return strtol(sql_text(path, "PRAGMA user_version"), NULL, 10);
}

static const char *layout_of(const char *path)
{
    return sql_text(path, "SELECT t.type, t.name, c.name, c.type FROM sqlite_schema t"
                          " LEFT JOIN pragma_table_info(t.name) c ORDER BY 1, 2, 3");
}

static void expect_whole(const char *path)
{
    cr_assert_str_eq(sql_text(path, "PRAGMA integrity_check"), "ok");
    cr_assert(text_equal(sql_text(path, "%s", all_rows_sql), all_rows), "%s lost data", path);
}

static bool open_and_close(void *diag)
{
    Store *store = store_open("s.db", STORE_READ, diag);
    store_close(store);
    return store != NULL;
}

Test(upgrade, every_row_is_kept_and_every_report_works)
{
    cr_assert_str_eq(sql_text("s.db", "SELECT group_concat(kind) FROM sweeps"),
                     "sweep,tune,validate");
    expect_contains(cli_ok("report 1 --db s.db"), "check pass");
    cr_assert_eq(version_of("s.db"), STORE_VERSION);
    expect_whole("s.db");
    expect_contains(cli_ok("report 1 --db s.db --trace -"), "vmul");
    expect_contains(cli_ok("report --sweep 1 --db s.db --csv -"), "illegal");
    expect_contains(cli_ok("report --sweep 2 --db s.db"), "2 configurations, 2 ok");
    expect_contains(cli_ok("report --sweep 3 --db s.db --csv -"), "second");
    cli_ok("report 1 --db s.db --html run.html && cubesim compare 1 2 --db s.db");

    // The stored input makes the kernel write three rows of eight; its own would make it four.
    cli_ok("run run:1 --db s.db -D factor=7 --check");
    cr_assert_str_eq(
        sql_text("s.db", "SELECT write_bytes FROM totals ORDER BY run_id DESC LIMIT 1"), "96");
}

Test(upgrade, a_kill_in_any_write_leaves_the_old_store_or_the_new)
{
    static const char *const journals[] = {"WAL", "DELETE"};
    cli_ok("run resolve --case tiny --timing-only --db new.db");
    const char *layouts[] = {layout_of("v1.db"), layout_of("new.db")};
    for (size_t i = 0; i < COUNT_OF(journals); i++) {
        sql_text("v1.db", "PRAGMA journal_mode = %s", journals[i]);
        int writes = 0;
        for (bool killed = true; killed; writes += write_step()) {
            Diag diag = {0};
            remove_store("s.db");
            shell_ok("cp v1.db s.db");
            killed = is_killed_in_write(writes, open_and_close, &diag);
            // SQLite alone recovers a copy, and cubesim the original.
            remove_store("copy.db");
            shell_ok("for file in s.db*; do cp $file copy${file#s}; done");
            cr_assert_str_eq(layout_of("copy.db"), layouts[version_of("copy.db") != 1]);
            expect_ok(open_and_close(&diag), &diag);
            cr_assert_str_eq(layout_of("s.db"), layouts[1], "after %d writes", writes);
            expect_whole("s.db");
        }
        cr_assert_gt(writes, 10);
    }
}

// SQLite counts the transactions that changed a file in these bytes of its header. With only one,
// there is no write after which the store could be half upgraded.
Test(upgrade, is_one_transaction)
{
    static const char count[] = "od -An -j24 -N4 -tu4 --endian=big s.db";
    sql_text("s.db", "PRAGMA journal_mode = DELETE");
    const long before = strtol(shell_ok(count), NULL, 10);
    Diag diag = {0};
    expect_ok(open_and_close(&diag), &diag);
    cr_assert_eq(version_of("s.db"), STORE_VERSION);
    cr_assert_eq(strtol(shell_ok(count), NULL, 10), before + 1);
}

Test(upgrade, a_full_disk_leaves_the_old_store)
{
    Diag diag = {0};
    fill_disk_after(3);
    cr_assert_not(open_and_close(&diag));
    empty_disk();
    expect_contains(diag.message, "Free some space");
    cr_assert_eq(version_of("s.db"), 1);
    expect_whole("s.db");
}

Test(upgrade, many_processes_may_meet_one_old_store)
{
    shell_ok("seq 8 | xargs -P 8 -I{} cubesim report 1 --db s.db");
    expect_whole("s.db");
}

// Root may write anywhere, so this runs in a child that is not root.
static bool reads_but_cannot_write(void)
{
    Diag diag = {0};
    Table run = {0};
    int64_t advice = -1;
    if (geteuid() == 0 && setuid(NOBODY) != 0)
        return false;
    Store *store = store_open("s.db", STORE_READ, &diag);
    return store && store_read_summary(store, 1, &run, &diag) &&
           text_equal(cell_text(table_get(&run, 0, "check")), "pass") &&
           store_integer(store, "SELECT count(quicker_vec_tile) FROM labels", NO_CELLS, &advice,
                         &diag) &&
           advice == 0 && !store_execute(store, "DELETE FROM runs", NO_CELLS, &diag);
}

Test(upgrade, a_store_that_may_not_be_written_is_read_as_it_stands)
{
    static const struct {
        mode_t folder, file;
    } modes[] = {{0555, 0444}, {0555, 0666}, {0777, 0444}};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        cr_assert(chmod("s.db", modes[i].file) == 0 && chmod(".", modes[i].folder) == 0);
        const pid_t child = fork();
        if (child == 0)
            _exit(!reads_but_cannot_write());
        int status = -1;
        waitpid(child, &status, 0);
        cr_assert(chmod(".", 0700) == 0);
        cr_assert_eq(status, 0, "folder %o, file %o", modes[i].folder, modes[i].file);
        shell_ok("cmp v1.db s.db");
    }
}

Test(upgrade, merge_takes_an_old_store_and_leaves_it_as_it_is)
{
    cli_ok("merge s.db --db all.db");
    shell_ok("cmp v1.db s.db");
    expect_whole("all.db");
    expect_contains(cli_ok("merge all.db --db s.db"), "added 0 runs and 0 sweep rows");
}

Test(upgrade, a_users_own_tables_are_kept_and_never_taken_over)
{
    sql_text("s.db", "CREATE TABLE notes (text); INSERT INTO notes VALUES ('mine');"
                     "CREATE TABLE store_layout (shelf)");
    expect_contains(cli_fails(2, "report --db s.db"), "table 'store_layout' that cubesim did not");
    cr_assert_eq(version_of("s.db"), 1);
    sql_text("s.db", "ALTER TABLE store_layout RENAME TO shelves");
    cli_ok("report --db s.db");
    cr_assert_str_eq(sql_text("s.db", "SELECT * FROM notes"), "mine");
}

Test(upgrade, a_store_gains_a_metric_a_table_and_a_view_with_no_script)
{
    cli_ok("run resolve --case tiny --timing-only --db new.db");
    const char *layout = layout_of("new.db");
    sql_text("new.db", "DROP VIEW run_summary; CREATE VIEW run_summary AS SELECT id FROM runs;"
                       "ALTER TABLE metrics DROP COLUMN ub_peak_bytes; DROP TABLE timeline;"
                       "UPDATE store_layout SET hash = 'an earlier one'");
    cli_ok("report --db new.db");
    cr_assert_str_eq(layout_of("new.db"), layout);
}
