// Each compiler option does what it says. Counts are worked out by hand from the shapes and tiles.
#include "tests/frontend/lower/compiled.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

TestSuite(options, .init = scratch_enter, .fini = scratch_leave);

// 1 x 8 tiles, each with 4 blocks of K. A panel of either side is 64 KiB.
#define PRODUCT                                                                    \
    "local a, b = input('a', 'fp16', {64, 512}), input('b', 'fp16', {512, 512})\n" \
    "local c = output('c', 'fp16', {64, 512})\n"                                   \
    "cube_tile {64, 128, 64} option('cube_l1_reuse', 1) label 'p'\n"
static const char *const product = PRODUCT "assemble(matmul(a, b, 'fp16'), {0, 0}, c)";

Test(options, l1_reuse_loads_a_shared_block_once)
{
    const Run *apart = compiled(product, ""), *merged = compiled(product, "opt.cube_l1_reuse=4");
    cr_assert_eq(tasks_on(apart, CORE_CUBE), 8);
    cr_assert_eq(count_moves(apart, SPACE_GM, SPACE_L1), 8 * (4 + 4));
    cr_assert_eq(tasks_on(merged, CORE_CUBE), 2);
    cr_assert_eq(count_moves(merged, SPACE_GM, SPACE_L1), 2 * 4 + 8 * 4);
}

Test(options, a_and_b_have_their_own_depths_in_l1)
{
    // K is 512, so blocks of 256 come twice for each tile, of 192 three times, and of 128 four.
    const Run *deep_a = compiled(product, "cube_tile=64x64x64x256x128x64x64");
    cr_assert_eq(count_moves(deep_a, SPACE_GM, SPACE_L1), 8 * (2 + 4));
    const Run *odd = compiled(product, "cube_tile=64x64x64x128x192x64x64");
    cr_assert_eq(count_moves(odd, SPACE_GM, SPACE_L1), 8 * (4 + 3));
    const Run *merged = compiled(product, "cube_tile=64x64x64x128x192x64x64 opt.cube_l1_reuse=4");
    cr_assert_eq(count_moves(merged, SPACE_GM, SPACE_L1), 2 * 4 + 8 * 3);
    // Tiles that go through K in step stream B by the 64 that lie within a block of each side.
    const Run *in_step = compiled(product, "cube_tile=64x64x64x128x192x64x64 opt.cube_l1_reuse=4 "
                                           "buffers.l1_kib=48");
    cr_assert_eq(count_moves(in_step, SPACE_GM, SPACE_L1), 2 * 4 + 8 * 8);
}

Test(options, l1_reuse_leaves_the_moves_to_l0_as_they_were)
{
    // One piece spans K, so the shared one could otherwise linger in L0.
    const Run *apart = compiled(product, "cube_tile=32x512x32 opt.cube_l1_reuse=1");
    const Run *merged = compiled(product, "cube_tile=32x512x32 opt.cube_l1_reuse=4");
    cr_assert_lt(count_moves(merged, SPACE_GM, SPACE_L1), count_moves(apart, SPACE_GM, SPACE_L1));
    cr_assert_eq(count_moves(merged, SPACE_L1, SPACE_L0A), count_moves(apart, SPACE_L1, SPACE_L0A));
    cr_assert_eq(count_moves(merged, SPACE_L1, SPACE_L0B), count_moves(apart, SPACE_L1, SPACE_L0B));
}

Test(options, l1_reuse_takes_only_as_many_subgraphs_as_fit)
{
    // No panel fits 48 KiB beside a stream, so tiles go in step: 32 KiB holds two accumulators.
    const Run *run = compiled(product, "opt.cube_l1_reuse=8 buffers.l1_kib=48 buffers.l0c_kib=32");
    cr_assert_eq(tasks_on(run, CORE_CUBE), 1); // PyPTO merges all the same, and loads again.
    cr_assert_eq(count_moves(run, SPACE_GM, SPACE_L1), 4 * 4 + 8 * 4);
    run =
        compiled(product, "opt.cube_l1_reuse=8 buffers.l1_kib=48 buffers.l0c_kib=32 sched=static");
    cr_assert_eq(tasks_on(run, CORE_CUBE), 4);
    cr_assert_eq(count_moves(run, SPACE_GM, SPACE_L1), 4 * 4 + 8 * 4);
}

Test(options, l1_reuse_reaches_across_products)
{
    const Run *run = compiled(
        PRODUCT "for j = 0, 7 do\n"
                "  assemble(matmul(a, view(b, {512, 64}, {0, 64 * j}), 'fp16'), {0, 64 * j}, c)\n"
                "end",
        "opt.cube_l1_reuse=8");
    cr_assert_eq(tasks_on(run, CORE_CUBE), 1);
    cr_assert_eq(count_moves(run, SPACE_GM, SPACE_L1), 4 + 8 * 4);
}

Test(options, cube_nbuffer_merges_without_sharing_and_hides_the_gaps_between_tasks)
{
    const Run *apart = compiled(product, "cores.cube=1");
    const Run *merged = compiled(product, "cores.cube=1 opt.cube_nbuffer.p=4");
    cr_assert_eq(tasks_on(merged, CORE_CUBE), 2);
    cr_assert_eq(count_moves(merged, SPACE_GM, SPACE_L1), 8 * (4 + 4));
    cr_assert_lt(cycles_of(merged), cycles_of(apart));
}

Test(options, the_copy_in_bound_caps_both_cube_merges)
{
    // 192 KiB is one shared panel and two others, but not two pairs.
    const char *const reusing = "opt.mg_copyin_upper_bound=196608 opt.cube_l1_reuse=8 sched=static";
    cr_assert_eq(tasks_on(compiled(product, reusing), CORE_CUBE), 4);
    // PyPTO counts a shared panel for every tile, so 384 KiB is three tiles: 3 + 3 + 2.
    cr_assert_eq(tasks_on(compiled(product, "opt.mg_copyin_upper_bound=393216 opt.cube_l1_reuse=8"),
                          CORE_CUBE),
                 3);
    cr_assert_eq(tasks_on(compiled(product, "opt.mg_copyin_upper_bound=196608 opt.cube_nbuffer=8"),
                          CORE_CUBE),
                 8);
    cr_assert_eq(tasks_on(compiled(product, "opt.mg_copyin_upper_bound=262144 opt.cube_nbuffer=8"),
                          CORE_CUBE),
                 4);
}

// 8 tiles, then 16, each far longer than 100 cycles.
static const char *const two_tilings =
    "local x, y = input('x', 'fp32', {128, 1024}), output('y', 'fp32', {128, 1024})\n"
    "option('vec_nbuffer', 1) option('sg_pg_lower_bound', 100)\n"
    "label 'first' vec_tile {16, 1024} local e = exp(x)\n"
    "label 'second' vec_tile {8, 1024} assemble(sqrt(e), {0, 0}, y)";

Test(options, vec_nbuffer_merges_the_subgraphs_of_one_label)
{
    const char *const one_core = "cores.cube=1 cores.vector=1";
    const Run *apart = compiled(two_tilings, one_core);
    const Run *merged =
        compiled(two_tilings, "cores.cube=1 cores.vector=1 opt.vec_nbuffer.second=4");
    cr_assert_eq(tasks_on(apart, CORE_VECTOR), 8 + 16);
    cr_assert_eq(tasks_on(merged, CORE_VECTOR), 8 + 4);
    cr_assert_lt(cycles_of(merged), cycles_of(apart));
}

Test(options, groups_of_different_tiling_fuse_when_both_have_sg_parallel_num_subgraphs)
{
    cr_assert_eq(tasks_on(compiled(two_tilings, "opt.sg_parallel_num=9"), CORE_VECTOR), 8 + 16);
    const Run *fused = compiled(two_tilings, "opt.sg_parallel_num=8");
    cr_assert_eq(tasks_on(fused, CORE_VECTOR), 8);
    cr_assert_eq(count_ops(fused, OP_VEXP), 8);
    cr_assert_eq(count_ops(fused, OP_VSQRT), 16);
    cr_assert_eq(run_result(fused)->workspace_bytes, 0);
}

Test(options, or_when_either_is_shorter_than_sg_pg_lower_bound)
{
    cr_assert_eq(tasks_on(compiled(two_tilings, "opt.sg_pg_lower_bound=100000"), CORE_VECTOR), 8);
}

Test(options, ops_of_one_tiling_always_fuse)
{
    const Run *run =
        compiled(two_tilings, "vec_tile=8x1024 opt.sg_parallel_num=1000 opt.sg_pg_lower_bound=0");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 16);
}

Test(options, early_release_starts_consumers_while_their_producer_runs)
{
    const char *const body =
        PRODUCT "option('cube_l1_reuse', 8) option('vec_nbuffer', 1) vec_tile {64, 64}\n"
                "assemble(exp(abs(matmul(a, b, 'fp16')) * -1), {0, 0}, c)";
    const Run *late = compiled(body, "cores.vector=1");
    const Run *early = compiled(body, "cores.vector=1 opt.copyout_resolve_coalescing=1");
    const Run *sparse = compiled(body, "cores.vector=1 opt.copyout_resolve_coalescing=30");
    cr_assert_eq(count_ops(late, OP_SIGNAL), 0);
    cr_assert_eq(count_ops(early, OP_SIGNAL), 7); // the task's end reports the eighth
    cr_assert(count_ops(sparse, OP_SIGNAL) > 0 && count_ops(sparse, OP_SIGNAL) < 7);
    const TaskResult *tasks = run_result(early)->tasks.items;
    cr_assert_lt(tasks[1].ready_cycle, tasks[0].end_cycle);
    cr_assert_lt(cycles_of(early), cycles_of(late));
}

Test(options, a_smaller_stitch_window_takes_less_workspace_and_more_time)
{
    const char *const body =
        PRODUCT "for row in loop(0, 64, 4) do\n"
                "  assemble(abs(matmul(view(a, {4, 512}, {row, 0}), b, 'fp16')), {row, 0}, c)\n"
                "end";
    const Run *whole = compiled(body, ""), *small = compiled(body, "opt.stitch_function_max_num=2");
    cr_assert_eq(run_result(whole)->windows, 1);
    cr_assert_eq(run_result(whole)->workspace_bytes, 16 * 4096);
    cr_assert_eq(run_result(small)->windows, 8);
    cr_assert_eq(run_result(small)->workspace_bytes, 2 * 4096);
    cr_assert_gt(cycles_of(small), cycles_of(whole));
}

Test(options, a_stated_tile_keeps_k_on_one_core_unless_a_split_is_asked_for)
{
    cr_assert_eq(tasks_on(compiled(product, ""), CORE_VECTOR), 0);
    const Run *split =
        compiled(PRODUCT "assemble(matmul(a, b, 'fp16', {split_k = 2}), {0, 0}, c)", "");
    cr_assert_eq(tasks_on(split, CORE_CUBE), 16);
    cr_assert_eq(count_ops(split, OP_MMAD), 8 * 4);
}

Test(options, tiles_heed_the_longest_mmad_of_the_chip)
{
    // The verifier, which `compiled` runs, refuses a longer mmad.
    compiled(product, "cube_tile=auto cube.max_extent=48");
    expect_contains(refusal(product, "cube.max_extent=48"), "beyond cube.max_extent, which is 48");
}

static int64_t scalar_waits(const Run *run)
{
    const Program *program = run_program(run);
    int64_t count = 0;
    VEC_EACH (task, &program->tasks) {
        const Routine *routine = program_routine(program, task);
        for (uint32_t i = 0; i < routine->instr_count; i++)
            count += routine->instrs[i].op == OP_WAIT_FLAG && routine->instrs[i].to_pipe == PIPE_S;
    }
    return count;
}

Test(options, scalar_reductions_hold_the_scalar_unit_once_for_each_row)
{
    const char *rows = "local x = input('x', 'fp32', {6, 512}) vec_tile {1, 512}\n"
                       "assemble(x / amax(x), {0, 0}, output('y', 'fp32', x.shape))";
    const Run *ahead = compiled(rows, "sched=static opt.vec_nbuffer=6");
    const Run *held = compiled(rows, "sched=static opt.vec_nbuffer=6 opt.scalar_reductions=1");
    cr_assert_eq(scalar_waits(ahead), 0);
    cr_assert_eq(scalar_waits(held), 6);
    cr_assert_gt(cycles_of(held), cycles_of(ahead));
}
