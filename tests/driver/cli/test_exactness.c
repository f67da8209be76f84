// What a comparison lets pass, from the kernel to the exit status.
#include "base/text.h"
#include "driver/run/run.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(exactness, .init = scratch_enter, .fini = scratch_leave);

// x is {-1.25, 1.25, -2.25, 2.25} in fp32, and i is {1, 2, 3, 4} in int8.
static void write_kernel(const char *body)
{
    Text text = {0};
    text_printf(&text,
                "return kernel { build = function()\n"
                "  local x = input('x', 'fp32', {4}, {init = {-1.25, 1.25, -2.25, 2.25}})\n"
                "  local i = input('i', 'int8', {4}, {init = {1, 2, 3, 4}})\n"
                "  %s\nend }\n",
                body);
    scratch_write("k.lua", text.items);
    VEC_FREE(&text);
}

// The runs are many, so they are made in this process. `assignment` may be NULL.
static Status status_of(const char *kernel, const char *assignment, RunOptions options)
{
    Diag diag = {0};
    Settings settings = {0};
    settings_set(&settings, "kernel", kernel, NO_SITE);
    expect_ok(!assignment || settings_assign(&settings, assignment, NO_SITE, &diag), &diag);
    options.jobs = 1;
    Run *run = run_open(&settings, &options, &diag);
    cr_assert(run && (run_simulate(run, &diag) || run_has_record(run)), "%s", diag.message);
    run_free(run);
    settings_free(&settings);
    return diag.status;
}

// The statuses when each element of the 8-bit y in turn is expected to be larger by one.
static ShortText statuses_with(const char *kernel, const char *assignment, size_t elements)
{
    cr_assert_eq(status_of(kernel, assignment, (RunOptions){.outputs_dir = "out"}), STATUS_OK);
    uint8_t bytes[4];
    FILE *file = fopen("out/y.npy", "rb");
    cr_assert(file && fseek(file, -(long)elements, SEEK_END) == 0 &&
              fread(bytes, 1, elements, file) == elements && fclose(file) == 0);
    ShortText statuses = {""};
    for (size_t at = 0; at < elements; at++) {
        bytes[at]++;
        file = fopen("y.bin", "wb");
        cr_assert(file && fwrite(bytes, 1, elements, file) == elements && fclose(file) == 0);
        bytes[at]--;
        statuses.text[at] =
            (char)('0' + status_of(kernel, assignment, (RunOptions){.golden_dir = "y.bin"}));
    }
    return statuses;
}

static void expect_off_by_one(const char *kernel, const char *assignment, const char *expected)
{
    const ShortText statuses = statuses_with(kernel, assignment, strlen(expected));
    cr_expect_str_eq(statuses.text, expected, "%s, and not %s, for %s", statuses.text, expected,
                     file_text("k.lua"));
}

Test(exactness, int8_may_be_off_by_one_only_where_a_float_was_rounded)
{
    static const char *const cases[][2] = {
        {"cast(x, 'int8')", "0000"},
        {"cast(cast(cast(x, 'int32') + 1, 'fp16'), 'int8')", "0000"},
        {"cast(cast(i, 'fp16') * 0.5, 'int8')", "0000"},
        {"gt(x, 0)", "1111"},
        {"where(gt(x, 0), 1, 0)", "1111"},
        {"cast(where(gt(x, 0), 5, -5), 'int8')", "1111"},
        {"i", "1111"},
        {"cast(cast(i, 'int32') * 2, 'int8')", "1111"},
        {"cast(cast(i, 'fp16') + 1, 'int8')", "1111"},
        {"floor_div(i, 2)", "1111"},
        {"ceil_div(i, 3)", "1111"},
        {"remainder(i, 3)", "1111"},
        {"gcd(i, 6)", "1111"},
        {"pow(i, i)", "1111"},
        {"floor_div(cast(x, 'int8'), 2)", "0000"},
        {"cast(cast(floor_div(i, 2), 'fp16') / 3, 'int8')", "0000"},
        {"cast(argsort(x), 'int8')", "1111"},
        {"gather(i, 0, argsort(x))", "1111"},
        {"gather(cast(x, 'int8'), 0, argsort(x))", "0000"},
        {"cat({cast(argmax(x), 'int8'), view(cast(x, 'int8'), {3}, {0})})", "1000"},
        {"cat({view(i, {1}, {0}), view(cast(x, 'int8'), {3}, {0})})", "1000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_kernel(short_printf("assemble(%s, {0}, output('y', 'int8', {4}))", cases[i][0]).text);
        expect_off_by_one("k.lua", NULL, cases[i][1]);
    }
}

Test(exactness, rounding_is_followed_through_workspace_into_part_of_a_cache)
{
    write_kernel("local w, y = tensor('int8', {4}), inout('y', 'int8', {4}, {init = 7})\n"
                 "assemble(cast(x, 'int8'), {0}, w)\n"
                 "assemble(view(w, {3}, {0}), {1}, y)\n"
                 "assemble(view(gt(x, 0), {1}, {0}), {2}, y)");
    expect_off_by_one("k.lua", NULL, "1010");
    cli_ok("emit k.lua >k.casm");
    expect_contains(file_text("k.casm"), "int8 [4] rtol=0 atol=1");
    expect_off_by_one("k.casm", NULL, "1010");
}

Test(exactness, a_probe_is_judged_element_by_element)
{
    write_kernel("probe('y', cat({view(i, {1}, {0}), view(cast(x, 'int8'), {3}, {0})}))\n"
                 "assemble(x, {0}, output('z', 'fp32', {4}))");
    expect_off_by_one("k.lua", NULL, "1000");
    write_kernel("probe('y', view(cast(x, 'int8'), {2}, {0}))\n"
                 "probe('y', cat({view(i, {1}, {0}), view(cast(x, 'int8'), {1}, {0})}))\n"
                 "assemble(x, {0}, output('z', 'fp32', {4}))");
    expect_off_by_one("k.lua", NULL, "0010");
}

Test(exactness, an_integer_quotient_stays_exact_in_a_casm_file)
{
    write_kernel("assemble(floor_div(i, 2), {0}, output('y', 'int8', {4}))");
    cli_ok("emit k.lua >k.casm");
    expect_off_by_one("k.casm", NULL, "1111");
}

Test(exactness, a_stated_tolerance_holds_everywhere)
{
    write_kernel("assemble(i, {0}, output('y', 'int8', {4}, {atol = 1}))");
    cli_ok("emit k.lua >k.casm");
    expect_off_by_one("k.casm", NULL, "0000");
    write_kernel("assemble(i, {0}, output('y', 'int8', {4}))");
    expect_off_by_one("k.lua", "tol.y=1", "0000");
}

static void write_hand_kernel(const char *dtype, const char *instruction)
{
    Text text = {0};
    text_printf(
        &text,
        "local work = routine('work', 'vector', function(x, y)\n"
        "  local a, b = buffer('a', 'ub', 'fp16', {1, 2}), buffer('b', 'ub', '%s', {1, 2})\n"
        "  move(a, x); barrier 'ALL'; %s; barrier 'ALL'; move(y, b)\n"
        "end)\n"
        "return kernel { build = function()\n"
        "  task(work, {input('x', 'fp16', {1, 2}), output('y', '%s', {1, 2})})\n"
        "end }\n",
        dtype, instruction, dtype);
    scratch_write("k.lua", text.items);
    VEC_FREE(&text);
}

Test(exactness, a_hand_schedule_is_judged_by_its_instructions)
{
    write_hand_kernel("int8", "vgt(b, a, 0)");
    expect_off_by_one("k.lua", NULL, "11");
    write_hand_kernel("int8", "vcast(b, a)");
    expect_off_by_one("k.lua", NULL, "00");
}

Test(exactness, a_mask_value_hides_no_error)
{
    scratch_write("k.lua", "return kernel { params = {bug = 0, keep = 0}, build = function(p)\n"
                           "  local x = input('x', 'fp16', {512, 512})\n"
                           "  local i, j = reshape(arange(512), {512, 1}), arange(512)\n"
                           "  local scores = where(le(abs(i - j), p.keep), x, -1e4)\n"
                           "  assemble(scores + where(eq(i, j), p.bug, 0), {0, 0},\n"
                           "           output('y', 'fp16', {512, 512}))\n"
                           "end }\n");
    for (int keep = 0; keep <= 200; keep += 200) {
        cli_ok("run k.lua -D keep=%d --outputs want", keep);
        cli_ok("run k.lua -D keep=%d --golden want --check", keep);
        expect_contains(cli_fails(1, "run k.lua -D keep=%d -D bug=1 --golden want", keep),
                        "512 of 262144 elements are beyond tolerance");
    }
}

static const char *saved_int64s(int count)
{
    return shell_ok("echo $(tail -c %d out/y.npy | od -An -v -td8)", 8 * count);
}

Test(exactness, long_integers_keep_their_low_bits)
{
    write_kernel("local big = input('big', 'int64', {4}, {init = (1 << 60) + 1})\n"
                 "assemble(where(gt(x, 0), big, math.mininteger + 1), {0},\n"
                 "         output('y', 'int64', {4}))");
    cli_ok("run k.lua --check --outputs want");
    cli_ok("emit k.lua >k.casm");
    cli_ok("run k.casm --outputs out");
    cr_expect_str_eq(saved_int64s(2), "-9223372036854775807 1152921504606846977\n");
    shell_ok("sed -i s/1152921504606846977/1152921504606846978/ k.casm");
    expect_contains(cli_fails(1, "run k.casm --golden want"),
                    "is 1152921504606846978, expected 1152921504606846977");

    write_hand_kernel("int64", "vfill(b, math.maxinteger - 1)");
    cli_ok("run k.lua --outputs out");
    cr_expect_str_eq(saved_int64s(1), "9223372036854775806\n");
}

// The second cast is just above a tie, which a double would lose.
Test(exactness, the_simulator_and_the_evaluator_cast_long_integers_exactly)
{
    write_kernel("local big = input('big', 'int64', {1}, {init = (1 << 60) + (1 << 36) + 5})\n"
                 "local y = output('y', 'int64', {2})\n"
                 "assemble(cast(cast(big, 'int32'), 'int64'), {0}, y)\n"
                 "assemble(cast(cast(big, 'fp32'), 'int64'), {1}, y)");
    expect_contains(cli_fails(0, "run k.lua --check --outputs out"),
                    "wrapped 1152921573326323717 to 5");
    cr_expect_str_eq(saved_int64s(2), "5 1152921642045800448\n");
}

Test(exactness, uint8_is_judged_as_int8_is_and_bool_exactly)
{
    write_kernel("assemble(cast(abs(x), 'uint8'), {0}, output('y', 'uint8', {4}))");
    expect_off_by_one("k.lua", NULL, "0000");
    write_kernel("assemble(cast(i, 'uint8'), {0}, output('y', 'uint8', {4}))");
    expect_off_by_one("k.lua", NULL, "1111");
    write_kernel("assemble(cast(x * 0, 'bool'), {0}, output('y', 'bool', {4}))");
    expect_off_by_one("k.lua", NULL, "1111");
}

Test(exactness, narrow_and_unsigned_integers_give_the_values_of_c)
{
    static const char *const cases[][2] = {
        {"cast(i, 'int16') * 10000", "10000 20000 30000 -25536"},
        {"expand(sum(cast(i, 'int16') * 5000), {4})", "-15536 -15536 -15536 -15536"},
        {"abs(full({4}, -32768, 'int16'))", "-32768 -32768 -32768 -32768"},
        {"cast(x, 'uint8')", "255 1 254 2"},
        {"cast(x * 3e4, 'uint16', {saturate = true})", "0 37500 0 65535"},
        {"cast(x, 'uint32')", "4294967295 1 4294967294 2"},
        {"cast(cast(x, 'uint64'), 'int64', {saturate = true})",
         "9223372036854775807 1 9223372036854775807 2"},
        {"where(cast(maximum(x, 0) / 8, 'bool'), i, 9)", "9 2 9 4"},
        {"where(cast(cast(i, 'int32') - 2, 'uint32'), i, 9)", "1 9 3 4"},
        {"gt(cast(x, 'uint8'), 200)", "1 0 1 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_kernel(
            short_printf("assemble(cast(%s, 'int64'), {0}, output('y', 'int64', {4}))", cases[i][0])
                .text);
        cli_ok("run k.lua --check --outputs out");
        const ShortText wanted = short_printf("%s\n", cases[i][1]);
        cr_expect_str_eq(saved_int64s(4), wanted.text, "%s", cases[i][0]);
    }
}
