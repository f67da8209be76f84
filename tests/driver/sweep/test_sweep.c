#include "base/text.h"
#include "tests/driver/sweep/results.h"
#include "tests/support/cli.h"
#include "traces/metrics.h"

#include <criterion/criterion.h>

TestSuite(sweep, .init = scratch_enter, .fini = scratch_leave);

#define SMALL "matmul -D m=96 -D n=256 -D k=256"
#define GRID SMALL " -D cube_tile=32x64x64,[48,128,128],512x64x512 --sched static,fifo"

Test(sweep, rows_equal_single_runs_for_any_number_of_threads)
{
    const char *csv = cli_ok("sweep " GRID " --jobs 1 --csv -");
    cr_assert_str_eq(without_run_ids(cli_ok("sweep " GRID " --jobs 5 --db other.db --csv -")),
                     without_run_ids(csv));
    cr_assert_str_eq(column_of(csv, "sched"), "static|fifo|static|fifo|static|fifo");

    const char *single =
        cli_ok("run " SMALL " -D cube_tile=48x128x128 --sched fifo --json --db one.db");
    for (Metric metric = METRIC_CYCLES; metric < METRIC_COUNT; metric++) {
        const char *name = metric_table[metric].name, *cell = column_of(csv, name);
        for (int row = 0; row < 3; row++)
            cell = strchr(cell, '|') + 1;
        if (json_field_is_null(single, name))
            cr_assert_eq(*cell, '|', "%s", name);
        else
            cr_assert_eq(strtod(cell, NULL), json_field(single, name), "%s", name);
    }
}

Test(sweep, illegal_tiles_keep_their_row_and_never_rank)
{
    const char *table = cli_ok(
        "sweep matmul -D m=512 -D n=512 -D k=64 -D cube_tile=512x64x512,128x64x128 --csv out.csv");
    const char *csv = file_text("out.csv");
    cr_assert_str_eq(column_of(csv, "status"), "illegal|ok");
    expect_contains(column_of(csv, "error"), "L0C");
    cr_assert_eq(column_of(csv, "cycles")[0], '|');
    cr_assert(strstr(table, "128x64x128") < strstr(table, "Not ranked") &&
                  strstr(table, "Not ranked") < strstr(table, "512x64x512"),
              "%s", table);
    expect_contains(table, "+0.0%");
    cr_assert_null(strstr(table, "kernel"), "a setting that does not vary is shown:\n%s", table);
    cr_assert_str_eq(cli_ok("report --sweep 1 --csv -"), csv);
    expect_contains(cli_ok("list sweeps"), "cubesim sweep matmul");

    expect_contains(cli_fails(2, "sweep matmul -D cube_tile=512x64x512"), "L0C");
    expect_contains(cli_fails(2, "sweep matmul -D split=1,2"), "did you mean 'split_k'");
}

Test(sweep, faulty_rows_keep_their_reason)
{
    shell_ok("cubesim emit " SMALL " -o good.casm && "
             "awk '!(/^ *set_flag/ && !done++)' good.casm > bad.casm");
    const char *csv = cli_ok("sweep -D kernel=bad.casm,good.casm --csv -");
    cr_assert_str_eq(column_of(csv, "status"), "fault|ok");
    expect_contains(column_of(csv, "error"), "bad.casm:");
    cr_assert_eq(column_of(csv, "cycles")[0], '|');
    cli_fails(1, "sweep bad.casm");
}

Test(sweep, simulates_only_what_is_missing)
{
    const char *count = "SELECT count(*) FROM runs";
    const char *first = cli_ok("sweep matmul -D m=16,32 -D n=64 -D k=64 --csv -");
    cr_assert_str_eq(cli_ok("sweep matmul -D m=16,32 -D n=64 -D k=64 --csv -"), first);
    cli_ok("sweep matmul -D k=64.0 -D n=64 -D m=16,48");
    cr_assert_str_eq(sql_text("cubesim.db", "%s", count), "3");

    // A result without a check does not stand in for one with.
    cr_assert_str_eq(
        column_of(cli_ok("sweep matmul -D m=16 -D n=64 -D k=64 --check --csv -"), "check"), "pass");
    cr_assert_str_eq(sql_text("cubesim.db", "%s", count), "4");
}

Test(sweep, an_edited_kernel_is_run_again_as_a_new_sweep)
{
    const char *kernel =
        "return kernel { params = { n = 64 }, build = function(p)\n"
        "assemble(%s(input('x', 'fp32', {p.n})), {0}, output('y', 'fp32', {p.n})) end }";
    for (int i = 0; i < 2; i++) {
        scratch_write("k.lua", short_printf(kernel, i ? "exp" : "abs").text);
        cli_ok("sweep k.lua -D n=64,128");
    }
    cr_assert_str_eq(
        sql_text("cubesim.db",
                 "SELECT count(DISTINCT sweep_id), count(DISTINCT run_id) FROM sweep_rows"),
        "2|4");
}

Test(sweep, an_edited_module_or_input_leaves_the_earlier_sweep_as_it_was)
{
    scratch_write("k.lua",
                  "return kernel { params = { n = 64 }, build = function(p)\n"
                  "local n = p.n * require 'factor' * at(input('len', 'int32', {1}), 0)\n"
                  "assemble(exp(input('x', 'fp32', {n})), {0}, output('y', 'fp32', {n})) end }");
    const char *sweep = "sweep k.lua -D n=0,64 --inputs in --csv -";
    shell_ok("mkdir in && printf '\\1\\0\\0\\0' > in/len.bin && echo 'return 1' > factor.lua");
    const char *first = cli_ok("%s", sweep);
    shell_ok("echo 'return 2' > factor.lua && cubesim %s", sweep);
    shell_ok("printf '\\3\\0\\0\\0' > in/len.bin && cubesim %s && cubesim %s", sweep, sweep);
    cr_assert_str_eq(cli_ok("report --sweep 1 --csv -"), first);
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT sweep_id, hbm_read_bytes > 1024 FROM "
                                            "sweep_rows JOIN metrics USING (run_id) ORDER BY 1"),
                     "1|0\n2|0\n3|1");
}

// Interrupts a sweep that is far too long to end by itself, once the store has this run.
static const char *interrupt_at(int64_t run_id)
{
    const ShellResult result =
        shell("cubesim sweep matmul -D m=16 -D n=64 -D k=64 --seed $(seq -s, 1000)"
              " -D l2.size_mib=$(seq -s, 100 199) --csv out.csv &"
              "until cubesim report %d >/dev/null 2>&1; do kill -0 $! || exit 9; sleep 0.02; done;"
              "kill -INT $!; wait $!",
              (int)run_id);
    cr_assert_eq(result.status, 2, "%s", result.err);
    return result.err;
}

static int64_t stored_rows(void)
{
    return strtoll(sql_text("cubesim.db", "SELECT count(*) FROM sweep_rows"), NULL, 10);
}

Test(sweep, an_interrupt_keeps_and_counts_what_has_finished)
{
    expect_contains(interrupt_at(3), "interrupted");
    cr_assert_not(file_exists("out.csv"));
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) >= 3, count(*) = (SELECT count(*) "
                                            "FROM runs), min(status) FROM sweep_rows"),
                     "1|1|ok");

    const int64_t earlier = stored_rows();
    const char *message = interrupt_at(earlier + 1);
    expect_contains(message, short_printf("; %d of 100000 configurations are stored as sweep 1 (%d "
                                          "simulated this time)",
                                          (int)stored_rows(), (int)(stored_rows() - earlier))
                                 .text);
}

Test(sweep, the_result_replaces_no_input_that_it_would_lose)
{
    shell_ok("cubesim emit " SMALL
             " -o k.casm && printf 'l2\\ncold\\n' > in.csv && cp k.casm copy");
    expect_contains(cli_fails(2, "sweep k.casm --csv ./k.casm"), "would replace this input");
    expect_contains(cli_fails(2, "sweep k.casm --configs in.csv --l2 warm --csv in.csv"),
                    "would replace this input");
    scratch_write("mine", "[chip]\nformat = 1\nname = mine\nbase = 910B1\n");
    expect_contains(cli_fails(2, "sweep softmax --chip ./mine --csv mine"),
                    "would replace this input");
    shell_ok("cmp k.casm copy && cubesim sweep k.casm --configs in.csv --csv in.csv");
    cr_assert_str_eq(column_of(file_text("in.csv"), "l2"), "cold");
}

Test(sweep, refuses_what_it_cannot_do)
{
    expect_contains(
        cli_fails(2, "sweep matmul -D m=$(seq -s, 101) -D n=$(seq -s, 100) -D k=$(seq -s, 100)"),
        "a million");
    expect_contains(cli_fails(2, "sweep matmul --shard 2/2"), "from 0 to N - 1");
    expect_contains(cli_fails(2, "sweep matmul -D m=1,,2"), "empty");
    expect_contains(cli_fails(2, "sweep -D m=1,2"), "no kernel");
    cr_assert_not(file_exists("cubesim.db"));
}

static void expect_merged_equals_whole(const char *stores)
{
    const char *whole = cli_ok("sweep " GRID " --db whole.db --csv -");
    cli_ok("merge %s", stores);
    const char *merged = cli_ok("report --sweep 1 --csv -");
    cr_assert_str_eq(without_run_ids(merged), without_run_ids(whole));

    const char *sizes = "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM sweeps), "
                        "(SELECT count(*) FROM pipes),"
                        " (SELECT count(*) FROM critical_path), (SELECT count(*) FROM sources), "
                        "(SELECT count(*) FROM sweep_cells)";
    cr_assert_str_eq(sql_text("cubesim.db", "%s", sizes), sql_text("whole.db", "%s", sizes));
    cli_ok("merge %s cubesim.db", stores);
    cr_assert_str_eq(sql_text("cubesim.db", "%s", sizes), sql_text("whole.db", "%s", sizes));
    cr_assert_str_eq(cli_ok("report --sweep 1 --csv -"), merged);
    expect_contains(cli_ok("rerun 4"), "identical");
}

Test(sweep, shards_under_gnu_parallel_merge_into_the_whole)
{
    shell_ok("seq 0 2 | HOME=$PWD parallel --will-cite -q cubesim sweep " GRID
             " --shard {}/3 --db shard{}.db");
    expect_merged_equals_whole("shard2.db shard0.db shard1.db");
}

Test(sweep, the_slurm_script_runs_one_shard)
{
    const char *array = "SLURM_ARRAY_TASK_MAX=1 SLURM_ARRAY_TASK_COUNT";
    for (int task = 0; task < 2; task++)
        shell_ok("%s=2 SLURM_ARRAY_TASK_ID=%d '" SOURCE_DIR "/tools/sweep.sbatch' " GRID, array,
                 task);
    expect_merged_equals_whole("shards/*.db");
    expect_contains(
        shell("%s=1 SLURM_ARRAY_TASK_ID=1 '" SOURCE_DIR "/tools/sweep.sbatch' " GRID, array).err,
        "SHARD_COUNT");
}

Test(sweep, merge_refuses_other_files_before_changing_anything)
{
    cli_ok("sweep " SMALL " --db a.db");
    scratch_write("notes.db", "not a store");
    expect_contains(cli_fails(2, "merge a.db notes.db"), "not a cubesim store");
    cr_assert_not(file_exists("cubesim.db"));
}

// The kernel prints whenever it is traced, and the triggers tell whether a row was written again.
Test(sweep, resuming_leaves_finished_rows_alone)
{
    scratch_write(
        "k.lua", "return kernel { params = { n = 8 }, build = function(p) print('n is ' .. p.n)\n"
                 "assemble(exp(input('x', 'fp32', {p.n})), {0}, output('y', 'fp32', {p.n})) end }");
    const char *sweeps[] = {"sweep k.lua -D n=8,16,24,32 --csv -", "sweep " GRID " --csv -"};
    const char *results[] = {cli_ok("%s", sweeps[0]), cli_ok("%s", sweeps[1])};
    sql_text("cubesim.db", "CREATE TABLE rewritten (position);"
                           "CREATE TRIGGER spy AFTER INSERT ON sweep_rows"
                           " BEGIN INSERT INTO rewritten VALUES (new.position); END");
    for (size_t i = 0; i < COUNT_OF(sweeps); i++) {
        const ShellResult again = shell("cubesim %s", sweeps[i]);
        cr_assert_str_eq(again.out, results[i]);
        expect_contains(again.err, "simulated 0; 4 were in the store already");
        cr_assert_null(strstr(again.err, "n is"));
    }
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM rewritten"), "0");
}

Test(sweep, resuming_sees_files_that_only_later_rows_read)
{
    scratch_write("k.lua", "return kernel { params = { way = 'plain' }, build = function(p)\n"
                           "local n = 1024\n"
                           "input('common', 'int8', {1})\n"
                           "if p.way == 'module' then n = n * require 'factor' end\n"
                           "if p.way == 'input' then\n"
                           "  n = n * at(input('len', 'int32', {1}, {init = 1}), 0) end\n"
                           "assemble(exp(input('x', 'fp32', {n})), {0}, output('y', 'fp32', {n}))\n"
                           "end }");
    static const char *const steps[][2] = {
        {"mkdir in && printf 1 > in/common.bin", "4096||4096"},
        {"echo 'return 2' > factor.lua", "4096|8192|4096"},
        {"echo 'return 3' > factor.lua", "4096|12288|4096"},
        {"printf '\\2\\0\\0\\0' > in/len.bin", "4096|12288|8192"},
        {"printf '\\4\\0\\0\\0' > in/len.bin", "4096|12288|16384"},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const char *csv = shell_ok(
            "%s && cubesim sweep k.lua -D way=plain,module,input --inputs in --csv -", steps[i][0]);
        cr_assert_str_eq(column_of(csv, "hbm_read_bytes"), steps[i][1], "after %s", steps[i][0]);
    }
}

static void write_chip(const char *path, int clock_mhz)
{
    scratch_write(
        path, short_printf("[chip]\nformat=1\nbase=910B1\n[cores]\nclock_mhz=%d", clock_mhz).text);
}

// The first file has no extension, and only a case names the second.
Test(sweep, an_edited_chip_file_is_read_again)
{
    scratch_write("k.lua", "return kernel { cases = { a = {}, b = { chip = 'own.ini' } },\n"
                           "build = function()\n"
                           "assemble(full({8}, 1), {0}, output('y', 'fp32', {8})) end }");
    scratch_write("p.csv", "OP Type,Input Shapes,Input Data Types,Task Duration(us)\n"
                           "MatMul,\"32,64;96,64\",FLOAT16;FLOAT16,5\n");
    shell_ok("mkdir chips");
    static const char *const commands[][2] = {
        {"sweep softmax -D rows=8 --chip 910B1,chips/own", "chips/own"},
        {"validate p.csv --chip chips/own", "chips/own"},
        {"sweep k.lua --case a,b", "own.ini"},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        for (int clock_mhz = 500; clock_mhz <= 600; clock_mhz += 100) {
            write_chip(commands[i][1], clock_mhz);
            cli_ok("%s", commands[i][0]);
            cr_assert_str_eq(sql_text("cubesim.db",
                                      "SELECT clock_mhz FROM sweep_rows JOIN totals USING (run_id)"
                                      " ORDER BY sweep_id DESC, position DESC LIMIT 1"),
                             short_printf("%d", clock_mhz).text, "%s", commands[i][0]);
        }
}

// A row of the table has 2048 bytes, and one that is looked up twice is read from HBM once.
Test(sweep, every_row_of_a_stored_run_reads_its_index_file_as_it_is_now)
{
    const char *write = "printf '\\0\\0\\0\\0\\%d\\0\\0\\0' > index.bin";
    const char *rows_read = "SELECT hbm_read_bytes / 2048 FROM sweep_rows"
                            " JOIN metrics USING (run_id) ORDER BY position";
    shell_ok(write, 0);
    cli_ok("run embedding -D tokens=2 -D table_rows=8 --inputs index.bin --timing-only");
    static const char *const steps[] = {"1\n1", "2\n2", "2\n2"};
    for (int second_index = 0; second_index < (int)COUNT_OF(steps); second_index++) {
        shell_ok(write, second_index);
        cli_ok("sweep run:1 --seed 0,1");
        cr_assert_str_eq(sql_text("cubesim.db", "%s", rows_read), steps[second_index]);
    }
    expect_contains(shell("cubesim sweep run:1 --seed 0,1").err, "simulated 0; 2 were");
}

// Prints the first `count` columns of the table's rows.
static const char *ranking(int count, const char *arguments)
{
    return cli_ok("sweep %s --jobs 1 | sed -n '/^$/,$p' | awk 'NF {NF = %d; print}'", arguments,
                  count);
}

Test(sweep, ranks_a_row_only_against_those_of_its_problem)
{
    cr_assert_str_eq(ranking(4, "softmax -D rows=512,8 --l2 cold,warm"),
                     "problem rank run rows\n1 1 2 512\n1 2 1 512\n2 1 4 8\n2 2 3 8\n");
    cr_assert_str_eq(ranking(2, "elementwise -D rows=8 -D op=tanh,abs"), "run op\n5 tanh\n6 abs\n");
    cr_assert_str_eq(ranking(3, "softmax -D rows=8 --l2 cold,warm"),
                     "rank run l2\n1 4 warm\n2 3 cold\n");
}

Test(sweep, a_pass_against_files_does_not_stand_in_for_a_check)
{
    const char *kernel = "softmax -D rows=8 -D cols=64";
    cli_ok("run %s --outputs g && cubesim run %s --golden g", kernel, kernel);
    cli_ok("sweep %s --check", kernel);
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT run_id FROM checks WHERE golden IS NULL"), "3");
}
