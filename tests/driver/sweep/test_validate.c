#include "reports/compare/validation.h"
#include "tests/driver/sweep/results.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(validate, .init = scratch_enter, .fini = scratch_leave);

Test(validate, statistics_match_a_count_by_hand)
{
    const struct {
        const char *id, *set, *group;
        double simulated_us, measured_us;
    } rows[] = {{"a", "x", "g", 11, 10},
                {"b", "x", "g", 10, 20},
                {"c", "x", NULL, 13, 10},
                {"d", "y", "h", 4, 5},
                {"e", "y", "h", 8, 8}};
    Table table = {0}, sets = {0}, pairs = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        table_add_row(&table);
        table_set(&table, i, "id", text_cell(rows[i].id));
        table_set(&table, i, "set", text_cell(rows[i].set));
        table_set(&table, i, "group", text_cell(rows[i].group));
        table_set(&table, i, "simulated_us", real_cell(rows[i].simulated_us));
        table_set(&table, i, "measured_us", real_cell(rows[i].measured_us));
        table_set(&table, i, "relative_error",
                  real_cell(rows[i].simulated_us / rows[i].measured_us - 1));
    }
    table_set(&table, table_add_row(&table), "set", text_cell("x")); // one that failed

    validation_by_set(&table, &sets);
    const char *columns[] = {"rows", "mean_error", "median_error", "worst_error", "signed_error"};
    const double expected[3][5] = {
        {3, 0.3, 0.3, 0.5, -0.1 / 3}, {2, 0.1, 0.1, 0.2, -0.1}, {5, 0.22, 0.2, 0.5, -0.06}};
    cr_assert_eq(sets.rows.count, 3);
    for (size_t set = 0; set < 3; set++)
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            cr_assert_float_eq(cell_real(table_get(&sets, set, columns[i])), expected[set][i],
                               1e-12, "%s", columns[i]);
    cr_assert_str_eq(cell_text(table_get(&sets, 2, "worst_row")), "b");

    validation_pairs(&table, &pairs);
    cr_assert_eq(pairs.rows.count, 2);
    cr_assert_str_eq(cell_text(table_get(&pairs, 0, "order")), "wrong");
    cr_assert_str_eq(cell_text(table_get(&pairs, 1, "order")), "right");
    table_free(&table);
    table_free(&sets);
    table_free(&pairs);
}

Test(validate, counts_every_pair_of_a_large_group_and_lists_some)
{
    enum { ROWS = 200 };
    Table table = {0}, pairs = {0};
    for (size_t i = 0; i < ROWS; i++) {
        table_add_row(&table);
        table_set(&table, i, "group", text_cell("g"));
        table_set(&table, i, "measured_us", real_cell((double)i + 1));
        table_set(&table, i, "simulated_us", real_cell(i ? (double)i + 1 : 1000));
        table_set(&table, i, "relative_error", real_cell(i ? 0 : 999));
    }
    const PairCounts counts = validation_pairs(&table, &pairs);
    cr_assert_eq(counts.all, ROWS * (ROWS - 1) / 2);
    cr_assert_eq(counts.right, counts.all - (ROWS - 1));
    cr_assert_eq(pairs.rows.count, MAX_LISTED_PAIRS);
    table_free(&table);
    table_free(&pairs);
}

Test(validate, sets_each_simulated_time_against_its_measurement)
{
    const double time_us = json_field(
        cli_ok("run matmul -D m=32 -D n=64 -D k=64 -D tiling=library --json --db one.db"),
        "time_us");
    scratch_write("in.csv", short_printf("id,kernel,m,n,k,measured_us\nhalf,matmul,32,64,64,%.17g\n"
                                         "unmeasured,matmul,16,16,16,\nbroken,matmul,0,1,1,5\n",
                                         2 * time_us)
                                .text);
    const char *report = cli_ok("validate in.csv --csv out.csv");
    cr_assert_str_eq(column_of(file_text("out.csv"), "relative_error"), "-0.5||");
    expect_contains(report, "-50.0%");
    expect_contains(report, "broken: ");
    cr_assert_str_eq(cli_ok("report --sweep 1"), report);
    cr_assert_str_eq(cli_ok("validate out.csv --csv -"), file_text("out.csv"));

    expect_contains(cli_fails(2, "validate in.csv --l2 cold,warm"), "l2 has alternatives");
    scratch_write("in.csv", "kernel,measured_us\nmatmul,1\nmatmul,#DIV/0!\n");
    expect_contains(cli_fails(2, "validate in.csv"), "in.csv:3: column 2 (measured_us)");
    scratch_write("in.csv", "kernel,m\nmatmul,1\n");
    expect_contains(cli_fails(2, "validate in.csv"), "measured_us");
}

Test(validate, takes_the_vendors_schedule_for_operators_and_says_so)
{
    scratch_write("own.lua",
                  "return kernel { params = { tiling = 'mine', rows = 1 }, build = function(p)\n"
                  "assert(p.tiling == 'mine')\n"
                  "assemble(full({8}, 1), {0}, output('y', 'fp32', {8})) end }");
    scratch_write("in.csv", "kernel,rows,measured_us\nown.lua,,1\nrmsnorm,2,1\nswiglu,2,1\n");
    expect_contains(cli_ok("validate in.csv --csv out.csv"),
                    "Tiling: library, the vendor library's schedule, in 2 of 3 rows");
    cr_assert_str_eq(column_of(file_text("out.csv"), "tiling"), "|library|library");
    cr_assert_str_eq(column_of(file_text("out.csv"), "status"), "ok|ok|ok");

    scratch_write("in.csv", "kernel,rows,tiling,measured_us\nrmsnorm,2,auto,1\nrmsnorm,2,,1\n");
    cli_ok("validate in.csv --csv out.csv");
    cr_assert_str_eq(column_of(file_text("out.csv"), "tiling"), "auto|library");
    expect_contains(cli_ok("validate in.csv -D tiling=auto"),
                    "Tiling: auto, the fastest that cubesim finds, in 2 of 2 rows");
}

Test(validate, compares_a_swimlane_with_the_span)
{
    const char *json = cli_ok("run matmul -D m=32 -D n=64 -D k=64 -D tiling=library --json");
    const double time_us = json_field(json, "time_us"), span_us = json_field(json, "span_us");
    cr_assert_lt(span_us, time_us);
    scratch_write(
        "in.csv",
        short_printf("kernel,measured_us,measured_over\nmatmul,%.17g,span\nmatmul,%.17g,task?\n",
                     2 * span_us, time_us / 2)
            .text);
    cli_ok("validate in.csv -D m=32 -D n=64 -D k=64 --csv out.csv");
    cr_assert_str_eq(column_of(file_text("out.csv"), "relative_error"), "-0.5|1");

    scratch_write("in.csv", "kernel,measured_us,measured_over\nmatmul,1,wall\n");
    expect_contains(cli_fails(2, "validate in.csv"), "in.csv:2: column 3 (measured_over)");
}

Test(validate, replays_an_msprof_summary)
{
    const char *report =
        cli_ok("validate '" SOURCE_DIR "/tests/driver/sweep/op_summary.csv' --csv out.csv");
    const char *csv = file_text("out.csv");
    const char *expected[][2] = {
        {"status", "ok|ok|ok|ok|ok|ok|ok|ok|ok|ok|ok|ok|ok|ok|ok|ok"},
        {"kernel", "matmul|matmul|matmul|matmul|matmul|matmul|matmul|elementwise|elementwise|"
                   "elementwise|softmax|rmsnorm|swiglu|dynamic_quant|elementwise|transpose"},
        {"batch", "1|1|1|1|6|1|1|||||||||"},
        {"m", "32|32|32|16|16|48|20|||||||||"},
        {"n", "96|96|96|64|48|96|64|||||||||"},
        {"k", "64|64|64|64|32|64|128|||||||||"},
        {"a_layout", "row|row|col|row|row|row|row|||||||||"},
        {"b_layout", "row|col|row|row|col|row|nz|||||||||"},
        {"bias", "|true||||||||||||||"},
        {"dequant", "||||||token|||||||||"},
        {"op", "|||||||add|mul_scalar|cast|||||add|"},
        {"rows", "|||||||8|8|8|8|8|8|8||"},
        {"dtype",
         "fp16|bf16|fp32|fp16|fp16|fp16|int8|fp32|bf16|fp32|fp16|bf16|fp16|fp16|fp16|fp16"},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_expect_str_eq(column_of(csv, expected[i][0]), expected[i][1], "%s: %s", expected[i][0],
                         column_of(csv, expected[i][0]));
    expect_contains(column_of(csv, "note"), "|||transposition is ambiguous");
    expect_contains(report, "square: transposition is ambiguous");
    const char *skipped = strstr(report, "skipped");
    expect_contains(skipped, "no input shape");
}

Test(validate, reads_every_spelling_of_an_operand)
{
    const struct {
        const char *type, *shapes, *types, *formats, *output, *column, *expected;
    } cases[] = {
        {"MatMul", "32,128;128,64", "HALF;DT_FLOAT16", "ND;FRACTAL_NZ", "32,64", "b_layout", "nz"},
        {"MatMul", "32,128;1,8,64,16", "FLOAT16;FLOAT16", "ND;FRACTAL_NZ", "32,64", "macs",
         "262144"},
        {"BatchMatMul", "2,3,32,128;2,3,128,64", "FLOAT16;FLOAT16", "ND;FORMAT_FRACTAL_NZ",
         "2,3,32,64", "batch", "6"},
        {"BatchMatMul", "2,1,32,64;1,3,64,48", "FLOAT16;FLOAT16", "ND;ND", "2,3,32,48", "batch",
         "6"},
        {"QuantBatchMatmulV3", "32,128;128,64;64;32", "INT8;INT8;FLOAT;FLOAT", "", "32,64",
         "dequant", "token"},
        {"QuantBatchMatmulV3", "32,128;128,64;64;64", "INT8;INT8;INT64;INT32", "", "32,64", "bias",
         "true"},
        {"QuantBatchMatmulV3", "64,128;128,64;64;;64", "INT8;INT8;FLOAT;NULL;FLOAT", "", "64,64",
         "dequant", "channel"},
        {"Mul", ";8,64", "FLOAT16;FLOAT16", "", "8,64", "op", "mul_scalar"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *profile = mem_printf("OP Type,Input Shapes,Input Data Types,Input Formats,Output "
                                   "Shapes,Output Data Types,Task Duration(us)\n"
                                   "%s,\"\"\"%s\"\"\",%s,%s,\"\"\"%s\"\"\",FLOAT16,5.0\t\n",
                                   cases[i].type, cases[i].shapes, cases[i].types, cases[i].formats,
                                   cases[i].output);
        scratch_write("p.csv", profile);
        cr_expect_str_eq(column_of(cli_ok("validate p.csv --csv -"), cases[i].column),
                         cases[i].expected, "%s", profile);
        free(profile);
    }
}

Test(validate, a_profile_needs_only_its_shapes_types_and_times)
{
    scratch_write("p.csv", "OP Type,Input Shapes,Input Data Types,Task "
                           "Duration(us)\nMatMul,\"32,64;96,64\",FLOAT16;FLOAT16,5\n");
    cr_assert_str_eq(column_of(cli_ok("validate p.csv --csv -"), "macs"), "196608");
    expect_contains(cli_fails(2, "validate p.csv --csv ./p.csv"), "would replace this input");
    scratch_write("p.csv", "Op Name,OP Type,Task Duration(us)\na,MatMul,5\n");
    expect_contains(cli_fails(2, "validate p.csv"), "'Input Shapes'");
}
