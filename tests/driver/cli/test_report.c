// `report` and `list`, and the sums that the stored tables must satisfy.
#include "base/text.h"
#include "tests/driver/cli/kernels.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(report, .init = scratch_enter, .fini = scratch_leave);

static long long integer_answer(const char *sql)
{
    return strtoll(sql_text("cubesim.db", "%s", sql), NULL, 10);
}

Test(report, every_table_has_a_row_for_each_thing)
{
    const char *json = cli_ok("run mla_decode --case tiny --timeline --timing-only --json");
    const struct {
        const char *name, *column;
        long long rows;
    } tables[] = {
        {"summary", "l2_hit_rate", 1},
        {"cores", "aic_mac_ratio", 24 + 48},
        {"pipes", "stalled_cycles", 24 * 5 + 48 * 3},
        {"labels", "cube_tile", 12},
        {"tensors", "hbm_amplification", integer_answer("SELECT count(*) FROM tensors")},
        {"tasks", "handoff_hit_rate", (long long)json_field(json, "tasks")},
        {"critical_path", "cause", integer_answer("SELECT count(*) FROM critical_path")},
        {"handoffs", "hit_bytes", 16},
        {"timeline", "mnemonic", (long long)json_field(json, "instructions")},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        expect_contains(cli_ok("report --table %s --csv - | tee t.csv | sed -n 1p", tables[i].name),
                        tables[i].column);
        cr_assert_eq(strtoll(shell_ok("wc -l < t.csv"), NULL, 10), tables[i].rows + 1, "%s",
                     tables[i].name);
        cr_assert_str_not_empty(cli_ok("report 1 --table %s", tables[i].name));
    }
    expect_contains(cli_fails(2, "report --table label"), "did you mean 'labels'");
}

Test(report, the_parts_add_up_to_the_totals)
{
    static const char *const sums[] = {
        "SELECT min(working_cycles + stalled_cycles + idle_cycles = cycles) FROM pipes JOIN "
        "metrics USING (run_id)",
        "SELECT min(min(working_cycles, stalled_cycles, idle_cycles) >= 0) FROM pipes",
        "SELECT min(cycles = (SELECT sum(cycles) FROM critical_path WHERE run_id = m.run_id)) FROM "
        "metrics m",
        "SELECT min(tasks = (SELECT count(*) FROM tasks WHERE run_id = m.run_id)) FROM metrics m",
        "SELECT min(macs = (SELECT sum(macs) FROM labels WHERE run_id = m.run_id)) FROM metrics m",
        "SELECT min(instructions = (SELECT sum(instructions) FROM cores WHERE run_id = m.run_id)) "
        "FROM metrics m",
        "SELECT min(hbm_read_bytes = (SELECT sum(hbm_read_bytes) FROM tensors WHERE run_id = "
        "m.run_id)) FROM metrics m",
        "SELECT min(hbm_read_bytes = (SELECT sum(hbm_read_bytes) FROM samples WHERE run_id = "
        "m.run_id)) FROM metrics m",
    };
    cli_ok("run mla_decode --case ragged --timing-only");
    cli_ok("run mla_prefill --case ragged --timing-only");
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        cr_assert_eq(integer_answer(sums[i]), 1, "%s", sums[i]);
}

Test(report, labels_show_the_tiles_in_effect)
{
    cli_ok("run " SMALL_MATMUL " --timing-only -D cube_tile=16x32x48");
    cli_ok("run " SMALL_MATMUL " --timing-only");
    expect_contains(cli_ok("report 1 --table labels --csv -"), ",matmul,16x32x48,");
    const char *resolved = sql_text("cubesim.db", "SELECT cube_tile FROM labels WHERE run_id = 2");
    cr_assert(resolved[0] >= '1' && resolved[0] <= '9', "%s", resolved);
}

Test(report, the_latest_run_is_the_default)
{
    write_add_kernel();
    cli_ok("run add.lua -D rows=3");
    cli_ok("run add.lua -D rows=5");
    expect_contains(cli_ok("report"), "rows=5");
    expect_contains(cli_ok("report 1"), "rows=3");
    expect_contains(cli_ok("list runs"), "rows=3\n");
    expect_contains(cli_fails(2, "report 3"), "the latest is 2");
    expect_contains(cli_fails(2, "report latest"), "not a run id");
    expect_contains(cli_fails(2, "report --table timeline"), "--timeline");
    expect_contains(cli_fails(2, "report --csv absent/r.csv"), "absent/r.csv");
    expect_contains(cli_fails(2, "report --csv cubesim.db"), "store");
    cli_ok("report");
}

Test(report, a_sweeps_tables_cover_all_its_runs)
{
    write_add_kernel();
    cli_ok("sweep add.lua -D rows=1,2,3 --jobs 1");
    cr_assert_str_eq(cli_ok("report --sweep 1 --table labels --csv - | cut -d, -f1,3"),
                     "run_id,label\n1,sum\n2,sum\n3,sum\n");
    expect_contains(cli_fails(2, "report --sweep 1 --table tasks"), "stores no tasks");
    cli_fails(2, "report 1 --sweep 1");
}

Test(report, users_text_stays_text)
{
    scratch_write("it's \"odd\".lua",
                  "return kernel { params = { title = 'x' }, build = function()\n"
                  "  label \"=1+1,'); DROP TABLE runs;--\"\n"
                  "  assemble(input('x', 'fp32', {8}) + 1, {0}, output('y', 'fp32', {8}))\n"
                  "end }\n");
    const char *json = cli_ok("run it*.lua -D 'title=@a\"b\\c' --json --db 'a?b#c%%20.db'");
    cr_assert_str_eq(json_field_text(json, "title"), "@a\"b\\c");
    cr_assert_str_eq(json_field_text(json, "kernel"), "it's \"odd\".lua");
    expect_contains(cli_ok("report --db a?b*.db --table labels --csv -"),
                    ",\"'=1+1,'); DROP TABLE runs;--\",");
    expect_contains(cli_ok("report --db a?b*.db --csv -"), ",\"'@a\"\"b\\c\",");
    cr_assert(file_exists("a?b#c%20.db"));
}
