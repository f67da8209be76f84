// A launch is recalled only where simulating it would give the same.
#include "driver/run/run.h"
#include "isa/analysis/digest.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(result_cache, .init = scratch_enter, .fini = scratch_leave);

// The seed chooses the rows that it looks up.
static Run *open_with(const char *assignment, RunOptions options)
{
    Diag diag = {0};
    Settings settings = {0};
    expect_ok(settings_assign(&settings, "kernel=embedding", NO_SITE, &diag) &&
                  settings_assign(&settings, "case=ragged", NO_SITE, &diag) &&
                  settings_assign(&settings, assignment, NO_SITE, &diag),
              &diag);
    options.timing_only = true;
    Run *run = run_open(&settings, &options, &diag);
    expect_ok(run && (run_simulate(run, &diag) || run_was_abandoned(run)), &diag);
    settings_free(&settings);
    return run;
}

static uint64_t digest_with(const char *assignment)
{
    Run *run = open_with(assignment, (RunOptions){0});
    const Digest digest = program_digest(run_program(run), run_rows(run));
    run_free(run);
    return digest.low;
}

Test(result_cache, a_digest_changes_with_all_that_timing_reads)
{
    const uint64_t plain = digest_with("seed=0");
    cr_expect_eq(digest_with("opt.cube_nbuffer=4"), plain); // There is no product to merge.
    static const char *const changes[] = {"seed=1",        "hbm.gb_per_s=100",
                                          "sched=fifo",    "cache.table=bypass",
                                          "vec_tile=1x64", "table_rows=302"};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        cr_expect_neq(digest_with(changes[i]), plain, "%s", changes[i]);
}

static int64_t cycles_with(const char *assignment, RunOptions options)
{
    Run *run = open_with(assignment, options);
    const int64_t cycles = run_was_abandoned(run) ? 0 : run_result(run)->cycles;
    run_free(run);
    return cycles;
}

Test(result_cache, heeds_the_state_of_l2_and_the_limit)
{
    const RunOptions alone = {0}, cached = {.results = result_cache_new()};
    static const char *const states[] = {"l2=cold", "l2=warm", "l2=cold", "l2=warm"};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        cr_expect_eq(cycles_with(states[i], cached), cycles_with(states[i], alone), "%s",
                     states[i]);
    cr_expect_eq(cycles_with("l2=cold", (RunOptions){.results = cached.results, .limit_us = 1}), 0);
    result_cache_free(cached.results);
}

// The two programs have the same instructions, but only the AICPU can follow one that reads an
// input.
Test(result_cache, tells_a_program_that_an_input_shaped_from_its_twin)
{
    scratch_write("k.lua",
                  "return kernel { params = { reads = false }, build = function(p)\n"
                  "  local n = input('n', 'int32', {1}, {init = 8})\n"
                  "  local shape = {p.reads and at(n, 0) or 8}\n"
                  "  assemble(full(shape, 1, 'fp32'), {0}, output('y', 'fp32', shape)) end }");
    cli_ok("sweep k.lua -D reads=false,true --jobs 1");
    cli_ok("run k.lua -D reads=false && cubesim run k.lua -D reads=true");
    cr_assert_str_eq(
        sql_text("cubesim.db",
                 "SELECT group_concat(run_id) FROM metrics GROUP BY cycles ORDER BY 1"),
        "1,3\n2,4");
}
