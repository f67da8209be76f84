// Instruction-level Lua: the programs that it makes, and the mistakes that it refuses.
#include "isa/opcodes.h"
#include "isa/verify/verify.h"
#include "tests/support/casm_text.h"
#include "tests/support/cli.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

TestSuite(hand, .init = scratch_enter, .fini = scratch_leave);

#define X "local x = inout('x', 'fp32', {8, 64}) "
#define IN_ROUTINE(kind, body) X "task(routine('r', '" kind "', function(g) " body " end), {x})"
#define VECTOR(body) IN_ROUTINE("vector", "local u = buffer('u', 'ub', 'fp32', {8, 64}) " body)

// Each part is a piece of the program's text.
static void expect_emits(const char *body, const char *const *parts)
{
    Traced traced = {0};
    expect_ok(trace_body(&traced, body), &traced.diag);
    char *text = text_of_program(traced.trace.program);
    for (; *parts; parts++)
        expect_contains(text, *parts);
    free(text);
    traced_free(&traced);
}

#define EXPECT_EMITS(body, ...) expect_emits(body, (const char *const[]){__VA_ARGS__, NULL})

Test(hand, has_a_function_for_every_opcode)
{
    for (Opcode op = 0; op < OP_COUNT; op++)
        expect_body_ok(short_printf("assert(type(%s) == 'function')", opcode_mnemonic(op)).text);
}

Test(hand, slices_stop_at_the_edge_and_keep_their_strides)
{
    EXPECT_EMITS(VECTOR("local part = slice(g, {4, 48}, {6, 24}) move(slice(u, part.shape), part)"),
                 "[2, 40] ub@0 fp32 row=256, $x@1632 fp32 row=256");
    EXPECT_EMITS(
        "local w = input('w', 'fp16', {2, 20, 48}, {layout = 'nz'}) "
        "task(routine('r', 'cube', function(g) move(buffer('b', 'l1', 'fp16', {3, 32}), g) end), "
        "{slice(w, {1, 3, 32}, {1, 2, 16})})",
        "[3, 32] l1@0 fp16 nz, $w@0 fp16 nz strip=1024", "(w@4160)");
    EXPECT_EMITS(
        "local q = input('q', 'fp16', {2, 5, 4, 16}) "
        "task(routine('r', 'vector', function(g) move(buffer('b', 'ub', 'fp16', {5, 16}), g) end), "
        "{slice(q, {1, 5, 1, 16}, {1, 0, 3, 0})})",
        "[5, 16] ub@0 fp16, $q@0 fp16 row=128", "(q@736)");
}

Test(hand, sources_broadcast_and_numbers_take_their_type)
{
    EXPECT_EMITS(
        VECTOR("local s = buffer('s', 'ub', 'fp32', {8, 1}) vsum(s, u) vdiv(u, u, s) "
               "vand(u, u, 0x7fffffff) vlt(buffer('m', 'ub', 'int8', {8, 64}), 0.5, u) "
               "vcast(overlay(u, 'int32', u.shape), u, {mode = 'floor', saturate = true})"),
        "vsum       [8, 64] ub@2048 fp32, ub@0 fp32", "ub@2048 fp32 row=32 col=0",
        "2147483647 int32", "ub@2304 int8, 0.5 fp32",
        "ub@0 int32, ub@0 fp32, saturate, mode=floor");
}

Test(hand, rounding_and_bits_take_their_modes_and_numbers)
{
    EXPECT_EMITS(VECTOR("vround(u, u, {mode = 'ceil'}) vmadd(u, u, u, 0.5) "
                        "local h = overlay(u, 'uint16', {8, 128}) vor(h, h, 0x8000) vshr(h, h, 3)"),
                 "ub@0 fp32, ub@0 fp32, mode=ceil", "ub@0 fp32, ub@0 fp32, ub@0 fp32, 0.5 fp32",
                 "32768 uint16", "vshr       [8, 128] ub@0 uint16, ub@0 uint16, 3 uint16");
}

Test(hand, traces_a_routine_once_for_each_form_of_its_arguments)
{
    Traced traced = {0};
    expect_ok(
        trace_body(&traced, X
                   "local calls = 0 "
                   "local function body(g, n) calls = calls + 1 "
                   "  move(buffer('u', 'ub', 'fp32', g.shape), g) end "
                   "local r, twin = routine('r', 'vector', body), routine('twin', 'vector', body) "
                   "for row = 0, 7, 3 do task(r, {slice(x, {3, 64}, {row, 0}), 1}) end "
                   "assert(calls == 2) "
                   "task(r, {slice(x, {3, 64}), 2}) task(twin, {slice(x, {3, 64})}) "
                   "assert(calls == 4)"),
        &traced.diag);
    cr_assert_eq(traced.trace.program->routines.count, 2);
    cr_assert_eq(traced.trace.program->tasks.count, 5);
    traced_free(&traced);
}

Test(hand, tasks_take_cores_labels_signals_and_windows)
{
    EXPECT_EMITS("local r = routine('r', 'cube', function() assert(signal 'FIX' == 1) end) "
                 "label 'first' local a = task(r, {}, {core = 3}) "
                 "task(r, {}, {after = {nil, a, {a, 1}}}) submit() label 'second' task(r, {})",
                 ".task t0 r () core=3 label=first", ".after t0, t0:1",
                 ".window instances=1\n.task t2 r () label=second");
    EXPECT_EMITS(
        "local r = routine('r', 'cube', function() end) task(r, {}, {after = task(r, {})})",
        ".after t0");
}

Test(hand, a_schedule_with_no_task_is_still_checked_against_its_reference)
{
    scratch_write("k.lua", "return kernel { build = function() input('x', 'fp32', {8}) "
                           "output('y', 'fp32', {8}) end, "
                           "reference = function(_, _, t) assemble(t.x, {0}, t.y) end }");
    expect_contains(cli_fails(1, "run k.lua --check"), "mismatch: 'y'");
}

Test(hand, refuses_mistakes_by_name)
{
    expect_body_refused(X "barrier 'V'", "barrier belongs inside the function of a routine");
    expect_body_refused(VECTOR("move(u, x)"), "only through its arguments");
    expect_body_refused(VECTOR("move(u, slice(g, {4, 64}))"),
                        "move: the source is [4, 64], and the other operands need [8, 64]");
    expect_body_refused(VECTOR("move(u, g, {atomic = true})"), "did you mean 'atomic_add'");
    expect_body_refused(VECTOR("vadd(u, u)"), "not nil");
    expect_body_refused(VECTOR("buffer('b', 'l1', 'fp16', {16, 16})"), "a vector core has no L1");
    expect_body_refused(VECTOR("set_flag('V', 'MTE4', 0)"), "must be one of MTE2");
    expect_body_refused(VECTOR("task(r, {})"), "'r' is not defined");
    expect_body_refused(VECTOR("overlay(u, 'fp32', {1 << 62, 1 << 62})"), "limit");
    expect_body_refused(
        VECTOR("kept = u") " task(routine('s', 'vector', function() vabs(kept, kept) end), {})",
        "belongs to another routine");
    expect_body_refused(
        VECTOR("") " task(routine('s', 'vector', function() end), {}, {after = {1}})",
        "after names task 1");
    expect_body_refused(VECTOR("") " assemble(x + 1, {0, 0}, x)", "scheduled by hand");
    expect_body_refused(X "slice(x + 1, {1, 1})", "the result of an op");
}

Test(hand, leaves_the_hardware_rules_to_the_verifier)
{
    Traced traced = {0};
    expect_ok(trace_body(&traced, VECTOR("\nset_flag('V', 'MTE2', 9)")), &traced.diag);
    cr_assert_not(program_verify(traced.trace.program, &traced.diag));
    expect_contains(traced.diag.message, "k.lua:2: illegal instruction: set_flag V, MTE2, 9");
    traced_free(&traced);
}

// A cube task hands a product to a vector task through workspace, with a bias and a scale on the
// way.
static const char handoff[] =
    "local function flag(from, to) set_flag(from, to, 0) wait_flag(from, to, 0) end\n"
    "local product = routine('product', 'cube', function(a, b, bias, scale, out)\n"
    "  local function staged(source, space, layout)\n"
    "    local l1 = buffer('staged', 'l1', source.dtype, source.shape, {layout = layout})\n"
    "    local near = buffer(space, space, source.dtype, source.shape)\n"
    "    move(l1, source) barrier 'ALL' move(near, l1)\n"
    "    return near\n"
    "  end\n"
    "  local sums = buffer('sums', 'l0c', 'int32', out.shape)\n"
    "  a, b = staged(a, 'l0a'), staged(b, 'l0b')\n"
    "  scale, bias = staged(scale, 'scale', 'nd'), staged(bias, 'bias', 'nd')\n"
    "  flag('MTE1', 'M') mmad(sums, a, b, {bias = bias})\n"
    "  flag('M', 'FIX') move(out, sums, {scale = scale, relu = true})\n"
    "end)\n"
    "local peak = routine('peak', 'vector', function(x, out)\n"
    "  local rows, top = buffer('rows', 'ub', 'fp16', x.shape), buffer('top', 'ub', 'fp16', "
    "out.shape)\n"
    "  wait_flag('MTE2', 'V', 0) vamax(top, rows)\n" // listed before the load that it waits for
    "  move(rows, x) set_flag('MTE2', 'V', 0)\n"
    "  flag('V', 'MTE3') move(out, top)\n"
    "end)\n"
    "return kernel {\n"
    "  build = function()\n"
    "    local a, b = input('a', 'int8', {5, 70}), input('b', 'int8', {70, 37})\n"
    "    local bias = input('bias', 'int32', {1, 37}, {init = {uniform = {-900, 900}}})\n"
    "    local scale = input('scale', 'fp32', {1, 37}, {init = {uniform = {0.001, 0.002}}})\n"
    "    local between, top = tensor('fp16', {5, 37}), output('top', 'fp16', {5, 1})\n"
    "    local first = task(product, {a, b, bias, scale, between})\n"
    "    task(peak, {between, top}, {after = {first}})\n"
    "  end,\n"
    "  reference = function(_, _, t)\n"
    "    local c = matmul(t.a, t.b, 'fp16', {bias = t.bias, scale = t.scale, relu = true})\n"
    "    assemble(amax(c), {0, 0}, t.top)\n"
    "  end,\n"
    "}\n";

Test(hand, a_cube_task_feeds_a_vector_task_under_any_scheduler)
{
    scratch_write("k.lua", handoff);
    expect_contains(cli_ok("run k.lua --check"), "top matches exactly");
    expect_contains(cli_ok("run k.lua --check --sched static"), "top matches exactly");
    shell_ok("sed -i 's/, {after = {first}}//' k.lua");
    expect_contains(cli_fails(1, "run k.lua"), "k.lua:18: race");
}

Test(hand, says_that_the_compilers_settings_have_no_effect)
{
    expect_contains(shell("cubesim run add_pingpong -D rows=1 -D vec_tile=64").err,
                    "vec_tile has no effect");
}

Test(hand, lookups_take_their_range_from_an_operand_or_an_option)
{
    EXPECT_EMITS(VECTOR("local i = buffer('i', 'ub', 'int32', {8, 8}) "
                        "local v = buffer('v', 'ub', 'fp32', {8, 8}) "
                        "soffsets(i, i, 4, {range = 64}) vlookup(v, u, i) sgather(v, u, i) "
                        "sscatter(u, 2, i, {multiply = true}) "
                        "sscatter(u, v, i, {first = 64, range = 200})"),
                 "[8, 8] ub@2048 int32, ub@2048 int32, 4 int32, range=64",
                 "[8, 8] ub@2304 fp32, ub@0 fp32, ub@2048 int32, range=64",
                 "[8, 8] ub@0 fp32, 2 fp32, ub@2048 int32, multiply, range=64",
                 "ub@2304 fp32, ub@2048 int32, range=200, first=64, length=64");
    expect_body_refused(VECTOR("soffsets(u, u, 4)"), "give the option range");
}
