// The static scheduler, counted by hand. A toy tile loads until 140, works until 210 and stores
// until 300.
#include "tests/sim/timing/toy.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

static SimResult run_four_tiles(int64_t address)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    const uint32_t tile = toy_tile(program, address);
    for (int i = 0; i < 4; i++)
        toy_task(program, tile, 0);
    const SimResult result = toy_run(program);
    program_free(program);
    return result;
}

Test(static_launch, tasks_that_fit_half_a_buffer_alternate_halves)
{
    SimResult result = run_four_tiles(LOW);
    // The second follows one piece of work behind. Each later one waits for the last but one.
    const int64_t ends[] = {300, 360, 600, 660};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        cr_assert(eq(i64, result.tasks.items[i].end_cycle, ends[i]));
    cr_assert(eq(i64, result.work.buffer_peak_bytes[SPACE_UB], 60 * 32));
    sim_result_free(&result);
}

Test(static_launch, tasks_that_share_their_bytes_take_turns)
{
    SimResult result = run_four_tiles(HIGH);
    cr_assert(eq(i64, result.cycles, 4 * 300));
    cr_assert(eq(i64, vector_core(&result, 0)->pipes[PIPE_MTE2].cycles[PIPE_STATE_PREVIOUS],
                 3 * (300 - 140)));
    sim_result_free(&result);
}

Test(static_launch, a_load_waits_only_for_the_last_use_of_its_own_bytes)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    const uint32_t routine = ROUTINE(program, toy_load(40, LOW), TOY_FLAG(PIPE_MTE2, PIPE_V),
                                     toy_work(40, LOW), toy_work(500, HIGH));
    toy_task(program, routine, 0);
    toy_task(program, routine, 0);
    // The second load runs from 190 to 330, well before V is free at 680.
    cr_assert(eq(i64, toy_cycles(program), 140 + 2 * 540 + WORK_LATENCY));
}

Test(static_launch, a_flag_belongs_to_its_task)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    toy_task(program,
             ROUTINE(program, toy_work(900, HIGH), toy_load(40, LOW), TOY_FLAG(PIPE_MTE2, PIPE_V)),
             0);
    toy_task(program,
             ROUTINE(program, toy_load(1000, 32 * KIB), TOY_FLAG(PIPE_MTE2, PIPE_V),
                     toy_work(20, 32 * KIB)),
             0);
    program->chip.buffer_bytes[SPACE_UB] = 64 * KIB; // no halves
    cr_assert(eq(i64, toy_cycles(program), 40 + 1000 + LOAD_LATENCY + 20 + WORK_LATENCY));
}

static Program *two_dependent_tiles(uint32_t second_core)
{
    Program *program = toy_program(SCHED_STATIC, 2);
    program->chip.cross_core_cycles = 500;
    const uint32_t tile = toy_tile(program, LOW);
    toy_task_after(program, tile, second_core, toy_task(program, tile, 0), 0);
    return program;
}

Test(static_launch, only_a_dependency_between_cores_costs_a_sync)
{
    cr_assert(eq(i64, toy_cycles(two_dependent_tiles(0)), 600));

    Program *program = two_dependent_tiles(1);
    SimResult result = toy_run(program);
    cr_assert(eq(i64, result.cycles, 1100));
    cr_assert(eq(i64, path_cycles(&result, PATH_SYNC), 500));
    cr_assert(eq(i64, vector_core(&result, 1)->cycles[CORE_STATE_DEPENDENCIES], 800));
    cr_assert(eq(i64, vector_core(&result, 0)->cycles[CORE_STATE_NO_WORK], 800));
    cr_assert(result.tasks.items[0].critical && result.tasks.items[1].last_dep == 0);
    toy_free(program, &result);
}

Test(static_launch, a_signal_releases_before_the_end)
{
    const Pipe pipes[] = {PIPE_MTE3, PIPE_ALL};
    const int64_t fired[] = {40 + STORE_LATENCY, 200 + WORK_LATENCY};
    for (size_t i = 0; i < COUNT_OF(pipes); i++) {
        Program *program = toy_program(SCHED_STATIC, 2);
        program->chip.cross_core_cycles = 500;
        const uint32_t producer = ROUTINE(program, toy_store(40, LOW), toy_work(200, HIGH),
                                          toy_signal(pipes[i], 1), toy_store(400, LOW));
        toy_task_after(program, toy_tile(program, LOW), 1, toy_task(program, producer, 0), 1);
        SimResult result = toy_run(program);
        cr_assert(eq(i64, result.tasks.items[0].end_cycle, 440 + STORE_LATENCY));
        cr_assert(eq(i64, result.tasks.items[1].start_cycle, fired[i] + 500));
        toy_free(program, &result);
    }
}

Test(static_launch, each_core_used_adds_to_the_launch)
{
    const int64_t added[] = {[1] = 0, [2] = 10, [3] = 15, [4] = 20};
    for (uint32_t used = 1; used <= 4; used++) {
        Program *program = toy_program(SCHED_STATIC, 8);
        program->chip.launch.start_ns = 100;
        program->chip.launch.doubling_ns[CORE_VECTOR] = 10;
        program->chip.launch.finish_ns = 50;
        const uint32_t tile = toy_tile(program, LOW);
        for (uint32_t i = 0; i < used; i++)
            toy_task(program, tile, 2 * i + 1);
        SimResult result = toy_run(program);
        cr_assert(eq(i64, result.cycles, 100 + added[used] + 300 + 50));
        cr_assert(eq(i64, vector_core(&result, 1)->active_cycles, 300));
        cr_assert(eq(i64, vector_core(&result, 0)->active_cycles, 0));
        toy_free(program, &result);
    }
}

Test(static_launch, tiling_data_adds_to_each_doubling)
{
    Program *program = toy_program(SCHED_STATIC, 4);
    program->takes_tiling_data = true;
    program->chip.launch.doubling_ns[CORE_VECTOR] = 10;
    program->chip.launch.tiling_doubling_ns = 100;
    const uint32_t tile = toy_tile(program, LOW);
    for (uint32_t core = 0; core < 4; core++)
        toy_task(program, tile, core);
    cr_assert(eq(i64, toy_cycles(program), 2 * (10 + 100) + 300));
}

Test(static_launch, a_window_waits_for_every_core)
{
    Program *program = toy_program(SCHED_STATIC, 2);
    program->chip.cross_core_cycles = 500;
    const uint32_t tile = toy_tile(program, LOW);
    toy_task(program, tile, 0);
    toy_add_task(program, (Task){.routine = tile, .core = 1, .window = 3}, NULL);
    SimResult result = toy_run(program);
    cr_assert(eq(i64, result.cycles, 1100));
    cr_assert(eq(i64, vector_core(&result, 1)->cycles[CORE_STATE_STITCH], 800));
    toy_free(program, &result);
}

Test(static_launch, waiting_for_a_later_task_of_the_same_list_is_a_deadlock)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    const uint32_t tile = toy_tile(program, LOW);
    toy_task_after(program, tile, 0, 1, 0);
    toy_task(program, tile, 0);
    SimResult result;
    Diag diag = {0};
    cr_assert_not(device_launch_alone(program, L2_COLD, &(TimingOptions){0}, &result, &diag));
    cr_assert_eq(diag.status, STATUS_FAULT);
    expect_contains(diag.message, "deadlock: task 0 waits");
    program_free(program);
}
