#include "base/memory.h"
#include "tests/driver/sweep/results.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(configs, .init = scratch_enter, .fini = scratch_leave);

static const char *sweep_of(const char *arguments, const char *csv)
{
    scratch_write("in.csv", csv);
    return cli_ok("sweep %s --configs in.csv --jobs 1 --csv -", arguments);
}

Test(configs, scale_sim_lists_run_however_they_were_saved)
{
    const char *clean = sweep_of("matmul", "layer,m,n,k\nQKT,64,48,32\nFF 1,16,128,96\n");
    cr_assert_str_eq(column_of(clean, "macs"), "98304|196608");
    const char *forms[] = {
        "Layer, M, N, K,\nQKT, 64, 48, 32,\nFF 1, 16, 128, 96,\n",
        "Layer, M, N, K,\nQKT, 64, 48, 32\nFF 1, 16, 128, 96",
        "\xef\xbb\xbfLayer Name,M,N,K\r\n\r\nQKT,64,48,32,\r\n\r\nFF 1,16,128,96,\r\n\r\n",
        "GPT-2 layers\nLAYER;M;N;K\nQKT;64,0;48;32\nFF 1;16;128.0;96\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        cr_assert_str_eq(sweep_of("matmul", forms[i]), clean, "%s", forms[i]);
    shell_ok("iconv -t UTF-16 in.csv > wide.csv");
    cr_assert_str_eq(cli_ok("sweep matmul --configs wide.csv --csv -"), clean);
    cr_assert_str_eq(
        column_of(sweep_of("matmul", "Layer,M,N,K,Sparsity,\na,16,16,16,1:1,\nb,16,16,16,2:4,\n"),
                  "status"),
        "ok|illegal");
}

Test(configs, the_result_is_a_configuration_file_that_gives_itself)
{
    const char *result =
        sweep_of("matmul -D l2=cold,warm", "id,Kernel,rows,M,bias,scalar,note,measured_us\n"
                                           "=cmd(),,,16,TRUE,,\"a, \"\"b\"\"\",1.5\n"
                                           "-2,elementwise,4,,,-0.5,@x,\n"
                                           "007,softmax,0,,,,,\n");
    expect_contains(
        result,
        "id,kernel,rows,m,bias,scalar,note,measured_us,l2,status,error,run_id,check,cycles,");
    expect_contains(result, "\n'=cmd(),matmul,,16,true,,\"a, \"\"b\"\"\",1.5,cold,ok,");
    expect_contains(result, "\n'-2,elementwise,4,,,-0.5,'@x,,warm,ok,");
    expect_contains(result, "\n007,softmax,0,,,,,,cold,illegal,");
    cr_assert_str_eq(sweep_of("", result), result);
}

Test(configs, headers_find_a_kernels_own_spelling)
{
    scratch_write(
        "k.lua",
        "return kernel { params = { rowCount = 8 }, build = function(p) label 'Main'\n"
        "local shape = {p.rowCount, 64}\n"
        "assemble(exp(input('X', 'fp32', shape)), {0, 0}, output('y', 'fp32', shape)) end }");
    const char *result =
        sweep_of("k.lua", "ROWCOUNT,vec_tile.Main,cache.X,HBM.GB_PER_S\n4,\"[2,64]\",bypass,800\n");
    expect_contains(result, "rowCount,vec_tile.Main,cache.X,hbm.gb_per_s,kernel,status");
}

Test(configs, a_title_is_told_from_a_header_of_parameters)
{
    const char *clean = sweep_of("softmax", "rows,cols\n8,64\n");
    const char *forms[] = {"Softmax shapes, first try\nrows,cols\n8,64\n",
                           "Shapes for A, B, and C\n\nRows;Cols\n8;64\n"};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        cr_assert_str_eq(sweep_of("softmax", forms[i]), clean, "%s", forms[i]);
    cr_assert_str_eq(column_of(sweep_of("softmax -D rows=8", "Caches\nl2\ncold\nwarm\n"), "status"),
                     "ok|ok");
}

Test(configs, a_row_that_ends_early_is_pointed_out)
{
    scratch_write("in.csv", "rows,cols\n8,64\n8\n");
    expect_contains(shell("cubesim sweep softmax --configs in.csv").err,
                    "in.csv:3: the row ends before column 'cols'");
}

Test(configs, mistakes_are_placed)
{
    const char *cases[][2] = {
        {"m;n\n16;16\n16;2.048\n", "in.csv:3: column 2 (n): '2.048' could mean"},
        {"m,M\n16,32\n", "in.csv:1: column 2 (M): column 1 is also 'm'"},
        {"m,dtpye\n16,bf16\n", "in.csv:2:"},
        {"m,n\n", "no rows"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write("in.csv", cases[i][0]);
        expect_contains(cli_fails(2, "sweep matmul --configs in.csv"), cases[i][1]);
    }
}

Test(configs, a_column_of_remarks_is_pointed_to_note)
{
    const char *hint = "name it 'note'";
    const char *result = sweep_of("softmax", "rows,comment\n8,first try\n16,\n");
    cr_assert_str_eq(column_of(result, "status"), "illegal|ok");
    expect_contains(column_of(result, "error"), hint);

    // Neither a mistyped column of numbers nor a wrong value is a remark.
    const char *others[] = {"rwos\n8\n", "dtype\nfirst try\n"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        scratch_write("in.csv", others[i]);
        cr_assert_null(strstr(cli_fails(2, "sweep softmax --configs in.csv"), hint));
    }
}

Test(configs, a_list_of_convolutions_is_named_unless_the_kernel_takes_it)
{
    scratch_write("in.csv", "Layer name, IFMAP Height, IFMAP Width, Channels,\nc1, 6, 8, 16,\n");
    expect_contains(cli_fails(2, "sweep matmul --configs in.csv"),
                    "in.csv:1: column 2 (IFMAP Height): this file lists convolutions");
    expect_contains(cli_fails(2, "validate in.csv"), "lists convolutions");

    scratch_write("pointwise.lua",
                  "return kernel { params = { ifmap_height = 1, ifmap_width = 1, channels = 1 },\n"
                  "build = function(p) local m, k = p.ifmap_height * p.ifmap_width, p.channels\n"
                  "local x, w = input('x', 'fp16', {m, k}), input('w', 'fp16', {k, 16})\n"
                  "assemble(matmul(x, w), {0, 0}, output('y', 'fp16', {m, 16})) end }");
    cr_assert_str_eq(column_of(cli_ok("sweep pointwise.lua --configs in.csv --csv -"), "macs"),
                     "12288");
}

Test(configs, a_named_encoding_is_used_and_none_is_guessed)
{
    // These are the GBK bytes of 上投影, and of 乗, whose second byte is a backslash in ASCII.
    scratch_write("in.csv", "id,kernel,rows,measured_us\r\n"
                            "\xc9\xcf\xcd\xb6\xd3\xb0,softmax,8,3\r\n\x81\x5c,softmax,16,4\r\n");
    const char *commands[] = {"sweep --configs", "validate"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const ShellResult named = shell("cubesim %s in.csv --encoding gbk --csv -", commands[i]);
        cr_assert_str_eq(column_of(named.out, "id"), "上投影|乗");
        cr_assert_null(strstr(named.err, "1252"));
        expect_contains(shell("cubesim %s in.csv", commands[i]).err,
                        "Windows-1252; if it is in another encoding, name that, as in --encoding");
    }
    expect_contains(cli_fails(2, "validate in.csv --encoding UTF-8"),
                    "in.csv:2: this is not UTF-8");
    expect_contains(cli_fails(2, "validate in.csv --encoding GKB"), "no encoding 'GKB'");
    expect_contains(cli_fails(2, "sweep softmax --encoding GBK"), "--configs");

    const char *empty[] = {"", "\xff\xfe"};
    for (size_t i = 0; i < COUNT_OF(empty); i++) {
        scratch_write("in.csv", empty[i]);
        expect_contains(cli_fails(2, "validate in.csv --encoding UTF-16"), "is empty");
    }
}
