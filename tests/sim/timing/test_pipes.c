// One task on one core. Every figure is counted by hand from docs/scheduling.md.
#include "tests/sim/timing/toy.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

static int64_t state_cycles(const SimResult *result, Pipe pipe, PipeState state)
{
    return vector_core(result, 0)->pipes[pipe].cycles[state];
}

Test(pipes, an_empty_program_takes_no_time)
{
    cr_assert(eq(i64, toy_cycles(toy_program(SCHED_STATIC, 1)), 0));
    cr_assert(eq(i64, toy_cycles(toy_program(SCHED_FIFO, 1)), 0));
}

Test(pipes, an_instruction_overlaps_the_latency_of_the_one_before)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    toy_task(program, ROUTINE(program, toy_work(20, LOW), toy_work(30, HIGH)), 0);
    cr_assert(eq(i64, toy_cycles(program), 20 + 30 + WORK_LATENCY));
}

Test(pipes, a_barrier_waits_out_the_latency)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    program->chip.barrier_cycles = 2;
    toy_task(program, ROUTINE(program, toy_work(20, LOW), toy_barrier(PIPE_V), toy_work(30, LOW)),
             0);
    cr_assert(eq(i64, toy_cycles(program), 20 + WORK_LATENCY + 2 + 30 + WORK_LATENCY));
}

Test(pipes, queued_transfers_pay_one_latency)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    toy_task(program, ROUTINE(program, toy_load(40, LOW), toy_load(800, HIGH)), 0);
    SimResult result = toy_run(program);
    cr_assert(eq(i64, result.cycles, 40 + 800 + LOAD_LATENCY));
    cr_assert(eq(i64, vector_core(&result, 0)->pipes[PIPE_MTE2].busy_cycles, result.cycles));
    toy_free(program, &result);
}

// The worked example of docs/scheduling.md.
Test(pipes, flags_chain_a_load_some_work_and_a_store)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    program->chip.issue_cycles = 4;
    program->chip.flag_cycles = 3;
    toy_task(program, toy_tile(program, LOW), 0);
    SimResult result = toy_run(program);
    cr_assert(eq(i64, result.cycles, 140 + 3 + 70 + 3 + 90));

    cr_assert(eq(i64, state_cycles(&result, PIPE_V, PIPE_STATE_FLAG + PIPE_MTE2), 143 - 8));
    cr_assert(eq(i64, state_cycles(&result, PIPE_V, PIPE_STATE_WORKING), 70));
    cr_assert(eq(i64, state_cycles(&result, PIPE_V, PIPE_STATE_IDLE), 8 + 93));
    cr_assert(eq(i64, state_cycles(&result, PIPE_MTE3, PIPE_STATE_FLAG + PIPE_V), 216 - 20));
    cr_assert(eq(i64, path_cycles(&result, PATH_WORK), 40 + 60 + 40));
    cr_assert(eq(i64, path_cycles(&result, PATH_LATENCY), 100 + 3 + 10 + 3 + 50));

    cr_assert(eq(sz, result.timeline.count, 7));
    VEC_EACH (span, &result.timeline)
        if (span->instr == 3)
            cr_assert(span->pipe == PIPE_V && span->start_cycle == 143 && span->end_cycle == 213);
    toy_free(program, &result);
}

Test(pipes, the_critical_path_names_the_slower_of_two_branches)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    toy_task(program,
             ROUTINE(program, toy_load(40, LOW), toy_work(500, HIGH),
                     TOY_FLAG(PIPE_MTE2, PIPE_MTE3), TOY_FLAG(PIPE_V, PIPE_MTE3),
                     toy_store(40, LOW)),
             0);
    SimResult result = toy_run(program);
    int64_t by_line[8] = {0};
    VEC_EACH (segment, &result.critical_path)
        by_line[program->sites.items[segment->site].line] += segment->cycles;
    const int64_t expected[8] = {[2] = 510, [7] = 90};
    cr_assert_arr_eq(by_line, expected, sizeof expected);
    toy_free(program, &result);
}

Test(pipes, short_instructions_wait_for_the_scalar_unit)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    program->chip.issue_cycles = 7;
    const Instr work = toy_work(2, LOW);
    toy_task(program, ROUTINE(program, work, work, work, work, work), 0);
    SimResult result = toy_run(program);
    cr_assert(eq(i64, result.cycles, 4 * 7 + 2 + WORK_LATENCY));
    cr_assert(eq(i64, path_cycles(&result, PATH_ISSUE), 4 * 7));
    toy_free(program, &result);
}

Test(pipes, a_full_queue_holds_up_the_other_pipes)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    program->chip.queue_depth[PIPE_V] = 2;
    const Instr work = toy_work(100, LOW);
    toy_task(program, ROUTINE(program, work, work, work, work, toy_load(400, HIGH)), 0);
    SimResult result = toy_run(program);
    // The fourth enters the queue when the second starts.
    cr_assert(eq(i64, result.cycles, 100 + 400 + LOAD_LATENCY));
    cr_assert(eq(i64, state_cycles(&result, PIPE_MTE2, PIPE_STATE_QUEUE), 100));
    toy_free(program, &result);
}

Test(pipes, a_barrier_of_all_pipes_holds_the_scalar_unit)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    program->chip.barrier_cycles = 2;
    toy_task(program, ROUTINE(program, toy_load(40, LOW), toy_barrier(PIPE_ALL), toy_work(20, LOW)),
             0);
    SimResult result = toy_run(program);
    cr_assert(eq(i64, result.cycles, 140 + 2 + 30));
    cr_assert(eq(i64, state_cycles(&result, PIPE_V, PIPE_STATE_BARRIER), 142));
    toy_free(program, &result);
}

Test(pipes, waiting_for_hbm_is_told_from_working)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    program->chip.hbm.latency_ns = 200;
    toy_task(program, ROUTINE(program, toy_load(40, LOW)), 0);
    SimResult result = toy_run(program);
    cr_assert(eq(i64, state_cycles(&result, PIPE_MTE2, PIPE_STATE_WORKING), 140));
    cr_assert(eq(i64, state_cycles(&result, PIPE_MTE2, PIPE_STATE_HBM), 200));
    cr_assert(eq(i64, path_cycles(&result, PATH_HBM), 200));
    sim_result_free(&result);

    Diag diag = {0};
    expect_ok(device_launch_alone(program, L2_WARM, &(TimingOptions){0}, &result, &diag), &diag);
    cr_assert(eq(i64, result.cycles, 140));
    cr_assert(eq(i64, result.work.tasks, 1));
    toy_free(program, &result);
}

static Program *wait_listed_before_its_set(int64_t queue_depth)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    program->chip.queue_depth[PIPE_V] = queue_depth;
    toy_task(program,
             ROUTINE(program, toy_wait(PIPE_MTE2, PIPE_V), toy_work(20, LOW), toy_work(20, HIGH),
                     toy_load(40, LOW), toy_set(PIPE_MTE2, PIPE_V)),
             0);
    return program;
}

Test(pipes, a_wait_before_its_set_deadlocks_only_if_the_queue_fills)
{
    cr_assert(eq(i64, toy_cycles(wait_listed_before_its_set(3)), 140 + 40 + WORK_LATENCY));

    Program *program = wait_listed_before_its_set(2);
    SimResult result;
    Diag diag = {0};
    cr_assert_not(device_launch_alone(program, L2_COLD, &(TimingOptions){0}, &result, &diag));
    cr_assert_eq(diag.status, STATUS_FAULT);
    expect_contains(diag.message, "toy.casm:1: deadlock: V of vector core 0 waits for flag 0");
    expect_contains(diag.message, "queue are full");
    cr_assert(eq(i64, result.cycles, 0));
    program_free(program);
}

Test(pipes, a_cancelled_run_gives_no_result)
{
    Program *program = wait_listed_before_its_set(3);
    const atomic_bool cancel = true;
    SimResult result;
    Diag diag = {0};
    cr_assert_not(
        device_launch_alone(program, L2_COLD, &(TimingOptions){.cancel = &cancel}, &result, &diag));
    expect_contains(diag.message, "interrupted");
    cr_assert(eq(sz, result.cores.count, 0));
    program_free(program);
}
