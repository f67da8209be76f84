// What the AICPU schedulers' traits change. Counts are worked out by hand from PyPTO's rules.
#include "tests/frontend/lower/compiled.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

TestSuite(like_pypto, .init = scratch_enter, .fini = scratch_leave);

#define TWO_CUBES "cores.cube=2 cores.vector=4 "

// Counts the rows of all instructions of this opcode that go row by row.
static int64_t looped_rows(const Run *run, Opcode op)
{
    const Program *program = run_program(run);
    int64_t rows = 0;
    VEC_EACH (task, &program->tasks) {
        const Routine *routine = program_routine(program, task);
        for (const Instr *instr = routine->instrs; instr < routine->instrs + routine->instr_count;
             instr++)
            if (instr->op == op && (instr->by_row || instr->serial))
                rows += instr->extent[DIM_PLANE] * instr->extent[DIM_ROW];
    }
    return rows;
}

#define X(rows, cols) \
    "local x = input('x', 'fp32', {" #rows ", " #cols "}) vec_tile {" #rows ", " #cols "}\n"
#define STORE(value) " local y = " value " assemble(y, {0, 0}, output('y', y.dtype, y.shape))"

Test(like_pypto, moves_have_a_burst_for_each_row)
{
    const char *const body = X(64, 16) STORE("abs(x)");
    cr_assert_eq(looped_rows(compiled(body, ""), OP_MOVE), 64 + 64);
    cr_assert_eq(count_ops(compiled(body, ""), OP_VABS), 1);
    cr_assert_eq(looped_rows(compiled(body, ""), OP_VABS), 0);
    cr_assert_eq(looped_rows(compiled(body, "sched=static"), OP_MOVE), 0);
}

Test(like_pypto, masks_and_partly_valid_rows_go_row_by_row)
{
    const Run *run = compiled(X(8, 100) STORE("where(gt(x, 0), abs(x), 1)"), "");
    cr_assert_eq(looped_rows(run, OP_VGT), 8);
    cr_assert_eq(looped_rows(run, OP_VSELECT), 8);
    cr_assert_eq(looped_rows(run, OP_VABS), 8);
    cr_assert_eq(looped_rows(compiled(X(8, 64) STORE("asinh(x)"), ""), OP_VSELECT), 0);
}

// Five chains of six instances, in which each instance hands 512 bytes to the next.
#define CHAINS(between)                                                                       \
    "local x, y = input('x', 'fp32', {5, 128}), output('y', 'fp32', {5, 128})\n"              \
    "vec_tile {1, 128} option('stitch_function_max_num', 2)\n"                                \
    "for i in loop(0, 5, 1, {parallel = true}) do\n"                                          \
    "  local v = view(x, {1, 128}, {i, 0})\n" between "\n"                                    \
    "  for j in loop(0, 6) do v = abs(v - 1) if j == 5 then assemble(v, {i, 0}, y) end end\n" \
    "end"

Test(like_pypto, a_parallel_loop_gives_each_iteration_a_window_of_its_own)
{
    const Program *program = run_program(compiled(CHAINS(""), "opt.device_sched_parallelism=3"));
    cr_assert_eq(program->window_instances.count, 1);
    cr_assert_eq(program->iterations.count, 5);
    for (uint32_t i = 0; i < 5; i++) {
        const ParallelIteration iteration = program->iterations.items[i];
        cr_assert(iteration.first_task == 6 * i && iteration.instances == 6 &&
                  iteration.width == 3);
    }
    cr_assert_eq(tensor_bytes(&VEC_LAST(&program->tensors).type), 3 * 5 * 512);

    program = run_program(
        compiled(CHAINS("if i == 2 then submit() end"), "opt.device_sched_parallelism=3"));
    cr_assert(program->window_instances.count == 2 && program->iterations.count == 5);
    program = run_program(compiled(CHAINS(""), ""));
    cr_assert(program->window_instances.count == 15 && program->iterations.count == 0);
    program = run_program(compiled(CHAINS(""), "opt.device_sched_parallelism=3 sched=static"));
    cr_assert_eq(program->iterations.count, 0);
}

Test(like_pypto, combine_axis_spares_a_column)
{
    const char *const body = X(32, 64) STORE("amax(x - amax(x)) * 2");
    const Run *combined = compiled(body, ""), *apart = compiled(body, "opt.combine_axis=0");
    cr_assert_eq(looped_rows(combined, OP_VAMAX), 2 * 32);
    cr_assert_eq(looped_rows(combined, OP_VSUB) + looped_rows(combined, OP_VMUL), 0);
    cr_assert_eq(looped_rows(combined, OP_MOVE), 32);
    cr_assert_eq(looped_rows(apart, OP_VSUB), 32);
    cr_assert_eq(looped_rows(apart, OP_VMUL), 32);
    cr_assert_eq(looped_rows(apart, OP_MOVE), 32 + 32);
}

Test(like_pypto, a_column_reduction_combines_one_row_at_a_time)
{
    cr_assert_eq(looped_rows(compiled(X(21, 64) STORE("amax(x, 0)"), ""), OP_VMAX), 20);
}

#define PRODUCT(m, n)                                                                   \
    "local a, b = input('a', 'fp16', {" #m ", 32}), input('b', 'fp16', {32, " #n "})\n" \
    "cube_tile {16, 32, 16} local c = matmul(a, b, 'fp32')\n"

Test(like_pypto, tiles_are_l0_blocks_and_come_a_column_at_a_time)
{
    const Run *run = compiled(PRODUCT(48, 32) STORE("c"), "cube_tile=16x48x32x32x16x32");
    const Program *program = run_program(run);
    cr_assert_eq(program->tasks.count, 3 * 2);
    for (int64_t i = 0; i < 6; i++) // The last argument is the result, in rows of 128 bytes.
        cr_assert_eq(program_arg(program, &program->tasks.items[i], 2)->offset_bytes,
                     i % 3 * 16 * 128 + i / 3 * 64);
    run = compiled(PRODUCT(48, 32) STORE("c"), "cube_tile=16x48x32x32x16x32 sched=static");
    cr_assert_eq(tasks_on(run, CORE_CUBE), 1);
}

Test(like_pypto, automatic_l1_reuse_leaves_two_tasks_for_each_core)
{
    cr_assert_eq(tasks_on(compiled(PRODUCT(16, 112) STORE("c"), TWO_CUBES), CORE_CUBE), 7);
    cr_assert_eq(tasks_on(compiled(PRODUCT(16, 128) STORE("c"), TWO_CUBES), CORE_CUBE), 8 / 2);
    // 14 / 4 is 3, and the remainder does not enlarge a group: 3 + 3 + 3 + 3 + 2.
    cr_assert_eq(tasks_on(compiled(PRODUCT(16, 224) STORE("c"), TWO_CUBES), CORE_CUBE), 5);
}

Test(like_pypto, a_group_grows_by_either_side)
{
    // Neither side has four sharers in 2 x 2 tiles.
    cr_assert_eq(tasks_on(compiled(PRODUCT(32, 32) STORE("c"), "opt.cube_l1_reuse=4"), CORE_CUBE),
                 1);
}

Test(like_pypto, automatic_cube_nbuffer_spreads_over_the_cores)
{
    const char *const body = PRODUCT(16, 176) "option('cube_l1_reuse', 1)" STORE("c");
    cr_assert_eq(
        tasks_on(compiled(body, TWO_CUBES "opt.cube_l1_reuse=1 opt.cube_nbuffer=0"), CORE_CUBE), 4);
    // A tile loads 2 KiB, so 11 tiles go as 2 + 2 + 2 + 2, and then 2 + 1.
    cr_assert_eq(
        tasks_on(compiled(body, TWO_CUBES
                          "opt.cube_l1_reuse=1 opt.cube_nbuffer=0 opt.mg_copyin_upper_bound=4096"),
                 CORE_CUBE),
        6);
}

// Each tile of the product has 16 rows, and each vector subgraph has one.
#define ROWS_OF(m) PRODUCT(m, 16) "vec_tile {1, 16}" STORE("abs(c)")

Test(like_pypto, automatic_vector_merging_leaves_48_tasks)
{
    cr_assert_eq(tasks_on(compiled(ROWS_OF(48), ""), CORE_VECTOR), 48);
    cr_assert_eq(tasks_on(compiled(ROWS_OF(80), ""), CORE_VECTOR), 80); // Pairs would leave 40.
    cr_assert_eq(tasks_on(compiled(ROWS_OF(96), ""), CORE_VECTOR), 48);
    // 160 merge in threes, but only under one producer: 6 tasks for each of 10 tiles.
    cr_assert_eq(tasks_on(compiled(ROWS_OF(160), ""), CORE_VECTOR), 60);
}

Test(like_pypto, only_related_vector_subgraphs_merge_unless_told)
{
    const char *const alone = X(96, 16) "vec_tile {1, 16}" STORE("abs(x)");
    cr_assert_eq(tasks_on(compiled(alone, ""), CORE_VECTOR), 96);
    cr_assert_eq(tasks_on(compiled(alone, "opt.vec_nbuffer_reach=2"), CORE_VECTOR), 48);
    cr_assert_eq(tasks_on(compiled(alone, "opt.vec_nbuffer=8"), CORE_VECTOR), 12);

    // 32 rows feed two tiles of a product: 5 + 5 + 5 + 1 for each.
    const char *const feeding =
        "local x, w = input('x', 'fp16', {32, 32}), input('w', 'fp16', {32, 16})\n"
        "vec_tile {1, 32} cube_tile {16, 32, 16} option('vec_nbuffer', 5) "
        "option('vec_nbuffer_reach', 1)" STORE("matmul(abs(x), w, 'fp32')");
    cr_assert_eq(tasks_on(compiled(feeding, ""), CORE_VECTOR), 8);
}

Test(like_pypto, unrolled_iterations_merge)
{
    const char *const body =
        "local x, y = input('x', 'fp32', {8, 64}), output('y', 'fp32', {8, 64})\n"
        "vec_tile {1, 64} option('vec_nbuffer', 4)\n"
        "for i in loop(0, 8, 1, {unroll = {8}}) do assemble(exp(view(x, {1, 64}, {i, 0})), {i, 0}, "
        "y) end";
    cr_assert_eq(tasks_on(compiled(body, ""), CORE_VECTOR), 2);
    cr_assert_eq(tasks_on(compiled(body, "sched=static"), CORE_VECTOR), 8);
}

// Each of 6 instances has a product and a vector task, and passes 1 KiB between them.
static const char *const looped =
    "local a, b = input('a', 'fp16', {96, 32}), input('b', 'fp16', {32, 16})\n"
    "local y = output('y', 'fp32', {96, 16}) cube_tile {16, 32, 16} vec_tile {16, 16}\n"
    "option('stitch_function_max_num', 3)\n"
    "for i in loop(0, 96, 16) do assemble(abs(matmul(view(a, {16, 32}, {i, 0}), b, 'fp32')), {i, "
    "0}, y) end";

Test(like_pypto, an_instance_waits_for_the_one_whose_workspace_it_takes)
{
    const Run *run = compiled(looped, "opt.max_workspace_kb=2");
    const Program *program = run_program(run);
    cr_assert_eq(program->window_instances.count, 1);
    cr_assert_eq(run_result(run)->workspace_bytes, 2048);
    for (uint32_t instance = 0; instance < 6; instance++) {
        const Task *first = &program->tasks.items[2 * instance];
        bool waits = false;
        for (uint32_t i = 0; i < first->dep_count; i++)
            waits |= program->deps.items[first->first_dep + i].task == 2 * (instance - 2) + 1;
        cr_assert_eq(waits, instance >= 2);
    }
    // A limit that is not above the least need is ignored.
    cr_assert_eq(run_program(compiled(looped, "opt.max_workspace_kb=1"))->window_instances.count,
                 2);
}

Test(like_pypto, a_limit_on_workspace_holds_wherever_the_kernel_states_it)
{
    char *body = mem_printf("assemble(full({8}, 1), {0}, output('first', 'fp32', {8}))\n"
                            "option('max_workspace_kb', 2) %s",
                            looped);
    cr_assert_eq(run_result(compiled(body, ""))->workspace_bytes, 2048);
    free(body);
}

Test(like_pypto, values_that_outlast_their_instance_end_the_window)
{
    // Five of six instances hand on 1 KiB, and the pool has room for two.
    const char *const body =
        X(16, 16) "local y = x for i in loop(0, 6) do y = abs(y) + 1\n"
                  "if i == 5 then assemble(y, {0, 0}, output('y', 'fp32', {16, 16})) end end";
    cr_assert_eq(run_program(compiled(body, "opt.max_workspace_kb=2"))->window_instances.count, 3);
}

Test(like_pypto, a_temporary_that_nothing_reads_is_not_computed)
{
    const char *const body = X(
        16, 64) "local t, u = tensor('fp32', {16, 64}), tensor('fp32', {16, 64})\n"
                "assemble(exp(x), {0, 0}, t) submit() assemble(sqrt(t), {0, 0}, u)" STORE("abs(x)");
    cr_assert_eq(count_ops(compiled(body, ""), OP_VEXP), 0);
    cr_assert_eq(count_ops(compiled(body, "sched=static"), OP_VEXP), 1);
}

Test(like_pypto, but_one_that_is_read_back_is)
{
    const Run *run = compiled(X(16, 64) "local t = tensor('int32', {1, 8})\n"
                                        "assemble(full({1, 8}, 3, 'int32'), {0, 0}, t) assemble(t "
                                        "+ 1, {0, 0}, output('u', 'int32', {1, 8}))\n"
                                        "for i = 1, at(t, 0, 0) do x = abs(x) end" STORE("x"),
                              "");
    cr_assert_eq(count_ops(run, OP_VABS), 3);
}

Test(like_pypto, of_an_assembled_operand_only_the_constant_parts_are_stored)
{
    const Run *run =
        compiled("local a, t = input('a', 'fp16', {16, 16}), tensor('fp16', {32, 32})\n"
                 "local zeros = full({16, 16}, 0, 'fp16') cube_tile {16, 32, 32}\n"
                 "assemble(a, {0, 0}, t) assemble(zeros, {0, 16}, t)\n"
                 "assemble(zeros, {16, 0}, t) assemble(a, {16, 16}, t)" STORE(
                     "matmul(input('q', 'fp16', {16, 32}), t, 'fp32')"),
                 "");
    cr_assert_eq(count_ops(run, OP_VFILL), 1);
    cr_assert_eq(count_moves(run, SPACE_GM, SPACE_UB), 0);
    cr_assert_eq(count_moves(run, SPACE_GM, SPACE_L1), 1 + 4);
}

Test(like_pypto, a_temporary_that_is_assembled_and_read_is_never_stored)
{
    const char *const body =
        "local q, k = input('q', 'fp16', {16, 32}), input('k', 'fp16', {96, 32})\n"
        "local t = tensor('fp16', {32, 32}) vec_tile {16, 32} cube_tile {16, 32, 32}\n"
        "assemble(view(k, {16, 32}, {64, 0}), {0, 0}, t) assemble(view(k, {16, 32}, {16, 0}), {16, "
        "0}, t)" STORE("matmul(q, t, 'fp32')");
    const Run *run = compiled(body, "");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 0);
    cr_assert_eq(count_moves(run, SPACE_GM, SPACE_L1), 1 + 2);
    cr_assert_eq(tasks_on(compiled(body, "sched=static"), CORE_VECTOR), 2);
}
