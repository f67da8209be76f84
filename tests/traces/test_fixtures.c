// Files written by released versions, which every later version must still open. Never edit one of
// those in tests/fixtures: add another.
#include "tests/support/cli.h"

#include <criterion/criterion.h>

#define FIXTURES SOURCE_DIR "/tests/fixtures"

TestSuite(fixtures, .init = scratch_enter, .fini = scratch_leave);

Test(fixtures, a_version_1_store_can_be_read_extended_and_repeated)
{
    sql_text("cubesim.db", "%s", file_text(FIXTURES "/store_v1.sql"));
    const char *cycles = sql_text("cubesim.db", "SELECT cycles FROM metrics WHERE run_id = 1");
    expect_contains(cli_ok("report 1"), "check pass");
    expect_contains(cli_ok("report 1 --csv -"), cycles);
    expect_contains(cli_ok("report 1 --table tasks --csv -"), "scale.lua");
    expect_contains(cli_ok("report --sweep 1 --csv -"), "illegal");
    cr_assert_gt(json_field(cli_ok("run resolve --case tiny --json"), "run_id"), 2);
    cli_ok("merge cubesim.db --db merged.db");

    // A later timing model may give other cycles, but it must run the stored kernel.
    cr_assert_leq(shell("cubesim rerun 1").status, 1);
}

Test(fixtures, the_schema_of_an_upgraded_store_is_that_of_a_new_one)
{
    static const char columns[] = "SELECT t.name, c.name, c.type FROM sqlite_schema t, "
                                  "pragma_table_info(t.name) c ORDER BY 1, 2";
    sql_text("old.db", "%s", file_text(FIXTURES "/store_v1.sql"));
    cli_ok("run resolve --case tiny --db old.db");
    cli_ok("run resolve --case tiny --db new.db");
    cr_assert_str_eq(sql_text("old.db", "%s", columns), sql_text("new.db", "%s", columns),
                     "the schema changed: see traces/schema.h");
}

Test(fixtures, a_version_1_program_runs)
{
    cli_ok("run " FIXTURES "/program_v1.casm --outputs out");
    cr_assert_str_eq(shell_ok("tail -c 32 out/y.npy | od -An -v -w32 -tf4 | xargs"),
                     "0 3 6 9 12 15 18 21\n");
}

Test(fixtures, a_version_1_chip_file_loads)
{
    cli_ok("run resolve --case tiny --check --chip " FIXTURES "/chip_v1.ini");
}
