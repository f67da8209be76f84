// The code that the compiler writes: what it copies, keeps in UB, shares and overlaps.
#include "tests/frontend/lower/compiled.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

TestSuite(code, .init = scratch_enter, .fini = scratch_leave);

Test(code, views_reshapes_and_a_cat_that_feed_a_product_copy_nothing)
{
    const Run *run =
        compiled("local x, y = input('x', 'fp16', {40, 2, 48}), input('y', 'fp16', {64, 32}, "
                 "{layout = 'nz'})\n"
                 "local b, c = input('b', 'fp16', {96, 80}), output('c', 'fp32', {2, 16, 80})\n"
                 "local left = reshape(view(x, {32, 2, 32}, {3, 0, 5}), {32, 64})\n"
                 "local a = cat({left, view(y, {32, 32}, {7, 0})}, 1)\n"
                 "assemble(reshape(matmul(a, b, 'fp32'), {2, 16, 80}), {0, 0, 0}, c)",
                 "");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 0);
    cr_assert_eq(run_result(run)->workspace_bytes, 0);
}

Test(code, each_column_keeps_its_own_scale_when_fixpipe_cuts_the_rows_up)
{
    compiled("local a, b = input('a', 'int8', {17, 32}), input('b', 'int8', {32, 96})\n"
             "cube_tile {32, 32, 96}\n"
             "local c = matmul(a, b, 'fp16', {scale = input('s', 'fp32', {1, 96})})\n"
             "assemble(c, {0, 0}, output('nz', 'fp16', {17, 96}, {layout = 'nz'}))\n"
             "assemble(reshape(c, {17, 3, 32}), {0, 0, 0}, output('nd', 'fp16', {17, 3, 40}))",
             "");
}

Test(code, a_cat_that_the_cube_cannot_load_is_copied_first)
{
    const Run *run =
        compiled("local x, y = input('x', 'fp16', {16, 7}), input('y', 'fp16', {16, 9})\n"
                 "local b, c = input('b', 'fp16', {16, 16}), output('c', 'fp32', {16, 16})\n"
                 "assemble(matmul(cat({x, y}, 1), b, 'fp32'), {0, 0}, c)",
                 "");
    cr_assert_eq(run_result(run)->workspace_bytes, 16 * 16 * 2);
}

static const char *const softmax =
    "local x, y = input('x', 'fp32', {32, 4096}), output('y', 'fp32', {32, 4096})\n"
    "option('vec_nbuffer', 1) assemble(require('ops').softmax(x), {0, 0}, y)";

Test(code, tiles_joined_by_a_reduction_make_one_task_for_each_band_of_rows)
{
    const Run *run = compiled(softmax, "vec_tile=4x512");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 8);
    cr_assert_eq(run_program(run)->routines.count, 1);
    cr_assert_eq(count_moves(run, SPACE_GM, SPACE_UB), 8 * 8);
    cr_assert_eq(count_moves(run, SPACE_UB, SPACE_GM), 8 * 8);
}

Test(code, a_band_larger_than_ub_is_reloaded_and_spilled)
{
    const Run *run = compiled(softmax, "vec_tile=32x256");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 1);
    cr_assert_gt(count_moves(run, SPACE_GM, SPACE_UB), 16);
    cr_assert_gt(count_moves(run, SPACE_UB, SPACE_GM), 16);
}

Test(code, a_reduction_down_the_columns_is_shared_among_the_cores)
{
    const Run *run = compiled("local x = input('x', 'fp32', {100, 1024})\n"
                              "assemble(amax(x, 0), {0, 0}, output('y', 'fp32', {1, 1024}))",
                              "");
    cr_assert_geq(tasks_on(run, CORE_VECTOR), 1024 / 128);
}

Test(code, a_tile_may_fill_ub_exactly)
{
    // 128 KiB in and 64 KiB out; then two operands of 96 KiB, one of which is needed afterwards.
    compiled("local x, y = input('x', 'fp32', {64, 512}), output('y', 'fp16', {64, 512})\n"
             "vec_tile {64, 512} assemble(cast(x, 'fp16'), {0, 0}, y)",
             "");
    compiled("local x, y = input('x', 'fp32', {48, 512}), input('y', 'fp32', {48, 512})\n"
             "vec_tile {48, 512} local a, b = abs(x), exp(y)\n"
             "assemble((a + b) * a * b, {0, 0}, output('z', 'fp32', {48, 512}))",
             "");
}

static const char *const sum_of_two =
    "local x, y = input('x', 'fp32', {256, 512}), input('y', 'fp32', {256, 512})\n"
    "assemble(x + y, {0, 0}, output('z', 'fp32', {256, 512}))";

// Runs the kernel again with the setting that ends the message.
static void follow_advice(const char *body, const char *message)
{
    const char *advice = strstr(message, "try ");
    cr_assert_not_null(advice, "%s", message);
    char *setting = mem_string(advice + strlen("try "));
    setting[strcspn(setting, ",")] = '\0';
    compiled(body, setting);
    free(setting);
}

Test(code, overflowing_ub_lists_each_buffer_the_capacity_and_a_tile_that_fits)
{
    const char *message = refusal(sum_of_two, "vec_tile=64x512");
    expect_contains(message,
                    "k.lua:2: vector tile 64x512 does not fit UB, which holds 196608 bytes");
    expect_contains(message, "131072 bytes for an operand in fp32, 131072 bytes for an operand");
    follow_advice(sum_of_two, message);
    follow_advice(sum_of_two, refusal(sum_of_two, "vec_tile=256x512"));
}

static const char *const product =
    "local a, b = input('a', 'fp16', {70, 600}), input('b', 'fp16', {600, 90})\n"
    "assemble(matmul(a, b, 'fp16'), {0, 0}, output('c', 'fp16', {70, 90}))";

Test(code, an_illegal_cube_tile_is_refused_with_the_numbers_and_a_legal_one)
{
    const char *const cases[][2] = {
        {"cube_tile=256x256x16", "L0A, which holds 65536 bytes: in fp16 it needs 131072"},
        {"cube_tile=16x256x256", "L0B, which holds 65536 bytes: in fp16 it needs 131072"},
        {"cube_tile=512x16x512", "L0C, which holds 131072 bytes: in fp16 it needs 1048576"},
        {"cube_tile=128x256x64x64x128x256 sched=static",
         "needs 262144 for the accumulators of an L1 block"},
        {"cube_tile=128x128x64x2048x128x128",
         "L1, which holds 524288 bytes: in fp16 it needs 1048576"},
        {"cube_tile=64x24x64", "k is 24, and with these fp16 operands it must be a multiple of 16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *message = refusal(product, cases[i][0]);
        expect_contains(message, "k.lua:2: ");
        expect_contains(message, cases[i][1]);
        follow_advice(product, message);
    }
}

Test(code, too_many_tile_ops_are_refused_by_name)
{
    const char *const body =
        "local x = input('x', 'int8', {8192, 4096})\n"
        "vec_tile {1, 1} assemble(x, {0, 0}, output('y', 'int8', {8192, 4096}))";
    expect_contains(refusal(body, ""), "33554432 tile ops");
}

Test(code, loads_overlap_arithmetic_inside_a_task)
{
    const char *const body = "local x = input('x', 'fp32', {256, 512})\n"
                             "vec_tile {8, 512} option('vec_nbuffer', 32)\n"
                             "assemble(exp(exp(x)), {0, 0}, output('y', 'fp32', {256, 512}))";
    const SimResult *result =
        run_result(compiled(body, "cores.cube=1 cores.vector=1 sched=static"));
    const CoreResult *core = &result->cores.items[1];
    const int64_t in_turn = core->pipes[PIPE_MTE2].busy_cycles + core->pipes[PIPE_V].busy_cycles +
                            core->pipes[PIPE_MTE3].busy_cycles;
    cr_assert_lt(core->cycles[CORE_STATE_RUNNING], in_turn * 6 / 10);
}

Test(code, two_flag_ids_are_enough_for_any_routine)
{
    // Nothing is overwritten here, so no flag comes back by itself to say that an id is free.
    compiled(sum_of_two, "vec_tile=1x32 opt.vec_nbuffer=64 sync.flag_ids=2");
    compiled(product, "cube_tile=16x32x16x64x16x32 opt.cube_nbuffer=4 sync.flag_ids=2");
}

Test(code, a_view_keeps_what_it_saw_when_its_tensor_is_overwritten)
{
    compiled("local t = inout('t', 'fp32', {9, 40})\n"
             "vec_tile {2, 16}\n"
             "local top, bottom = view(t, {8, 40}, {0, 0}), view(t, {1, 40}, {8, 0})\n"
             "assemble(top, {1, 0}, t) assemble(bottom, {0, 0}, t)",
             "");
}

// Scores, their exponential and a second product, 12 times for each of 2 items.
#define STAGES(depth)                                                                           \
    "local q, k = input('q', 'fp16', {128, 64}), input('k', 'fp16', {3072, 64})\n"              \
    "local out = output('out', 'fp32', {24, 64, 64})\n"                                         \
    "for item in loop(0, 2, 1, {group = true, depth = " #depth "}) do\n"                        \
    "  for j in loop(0, 12, 1) do\n"                                                            \
    "    local keys = view(k, {256, 64}, {256 * j, 0})\n"                                       \
    "    local s = matmul(view(q, {64, 64}, {64 * item, 0}), keys, 'fp32', {trans_b = true})\n" \
    "    local w = cast(exp(s * 0.1), 'fp16')\n"                                                \
    "    assemble(reshape(matmul(w, keys, 'fp32'), {1, 64, 64}), {12 * item + j, 0, 0}, out)\n" \
    "  end\n"                                                                                   \
    "end"

Test(code, a_group_loop_keeps_to_its_cores_and_cycles_through_depth_plus_one_slots)
{
    const Run *shallow = compiled(STAGES(1), "sched=static"),
              *deep = compiled(STAGES(3), "sched=static");
    int64_t used[CORE_KIND_COUNT] = {0};
    VEC_EACH (core, &run_result(deep)->cores)
        used[core->kind] += core->work.tasks > 0;
    cr_assert_eq(used[CORE_CUBE], 2);
    cr_assert_eq(used[CORE_VECTOR], 4);
    const int64_t slot_bytes = (int64_t)64 * 256 * (4 + 2);
    cr_assert_eq(run_result(shallow)->workspace_bytes, 2 * (1 + 1) * slot_bytes);
    cr_assert_eq(run_result(deep)->workspace_bytes, 2 * (3 + 1) * slot_bytes);
    cr_assert_lt(cycles_of(deep), cycles_of(shallow));
    cr_assert_lt(cycles_of(shallow), cycles_of(compiled(STAGES(0), "sched=static")));
}

// Rows of 100 take 400 bytes in fp32 and 200 in fp16, which become a line and two requests.
Test(code, a_group_loop_pads_the_rows_that_pass_between_the_cores)
{
#define RAGGED(options)                                                           \
    "local q, k = input('q', 'fp16', {32, 16}), input('k', 'fp16', {100, 16})\n"  \
    "for _ in loop(0, 1, 1, " options ") do\n"                                    \
    "  local w = cast(exp(matmul(q, k, 'fp32', {trans_b = true})), 'fp16')\n"     \
    "  assemble(matmul(w, k, 'fp32'), {0, 0}, output('out', 'fp32', {32, 16}))\n" \
    "end"
    const Run *padded = compiled(RAGGED("{group = true}"), "sched=static");
    cr_assert_eq(run_result(padded)->workspace_bytes, 32 * (512 + 256));
    cr_assert_lt(run_result(compiled(RAGGED("{}"), "sched=static"))->workspace_bytes,
                 32 * (512 + 256));
#undef RAGGED
}

// Lists the labels of the cube's tasks in order, for two items of three steps on one core.
static ShortText cube_order(const char *drain)
{
    Text body = {0};
    text_printf(&body,
                "local x, out = input('x', 'fp16', {6, 16, 16}), output('out', 'fp32', {96, 16})\n"
                "for item in loop(0, 2, 1, {group = 2, depth = 2}) do\n"
                "  for j in loop(3 * item, 3 * item + 3, 1, {drain = %s}) do\n"
                "    local a = reshape(view(x, {1, 16, 16}, {j, 0, 0}), {16, 16})\n"
                "    label 's'\n"
                "    local w = exp(matmul(a, a, 'fp16'))\n"
                "    label 'o'\n"
                "    assemble(matmul(w, a, 'fp32'), {16 * j, 0}, out)\n"
                "  end\n"
                "end",
                drain);
    const Program *program = run_program(compiled(body.items, "sched=static"));
    VEC_FREE(&body);
    ShortText order = {0};
    size_t count = 0;
    VEC_EACH (task, &program->tasks)
        if (program->routines.items[task->routine].core_kind == CORE_CUBE)
            order.text[count++] = program->labels.items[task->label].name[0];
    return order;
}

Test(code, nothing_runs_ahead_past_the_end_of_a_drain_loop)
{
    cr_assert_str_eq(cube_order("false").text, "sssosososooo");
    cr_assert_str_eq(cube_order("true").text, "sssooosssooo");
}

// With one core and these shapes, the planner's favourite tile all but fills UB.
Test(code, an_auto_tile_is_never_refused_for_buffers_that_the_planner_does_not_count)
{
    static const char *const values[] = {
        "x = input('x', 'fp32', {96, 5, 1})", // Its short rows go through a staging buffer.
        "x = amax(input('x', 'fp32', {1, 55, 64}), 1)", // Its halves are folded into a new tile.

    };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        char *body = mem_printf("local %s\nassemble(x, {0, 0, 0}, output('y', x.dtype, x.shape))",
                                values[i]);
        compiled(body, "sched=fifo cores.cube=1 cores.vector=1 buffers.ub_kib=16");
        free(body);
    }
}
