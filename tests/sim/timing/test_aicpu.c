// The AICPU schedulers, counted by hand.
#include "tests/sim/timing/toy.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

// A routine that takes `cycles` from end to end.
static uint32_t lasting(Program *program, int64_t cycles)
{
    return ROUTINE(program, toy_work(cycles - WORK_LATENCY, LOW));
}

static Program *program_with_costs(int64_t vector_cores)
{
    Program *program = toy_program(SCHED_FIFO, vector_cores);
    Chip *chip = &program->chip;
    chip->launch.start_ns = 100;
    chip->launch.finish_ns = 50;
    chip->runtime.stitch_ns = 1000;
    chip->runtime.submit_ns = 20;
    chip->runtime.schedule_ns = 30;
    chip->runtime.first_task_ns = 500;
    chip->runtime.dispatch_ns = 200;
    chip->runtime.task_gap_ns = 15;
    chip->runtime.finish_ns = 40;
    chip->runtime.poll_ns = 100;
    chip->runtime.complete_ns = 60;
    chip->runtime.resolve_ns = 70;
    return program;
}

static void expect_times(const TaskResult *task, int64_t ready, int64_t dispatch, int64_t start)
{
    cr_assert(eq(i64, task->ready_cycle, ready));
    cr_assert(eq(i64, task->dispatch_cycle, dispatch));
    cr_assert(eq(i64, task->start_cycle, start));
}

// The worked example of docs/scheduling.md.
Test(aicpu, a_chain_pays_for_each_step_of_the_runtime)
{
    Program *program = program_with_costs(2);
    const uint32_t routine = lasting(program, 100);
    toy_task_after(program, routine, NO_INDEX, toy_task(program, routine, NO_INDEX), 0);
    SimResult result = toy_run(program);
    expect_times(&result.tasks.items[0], 1120, 1150, 1350);
    // Its end at 1750 shows at 1790. Polls start every 100 from 1150, so the one at 1850 sees it.
    expect_times(&result.tasks.items[1], 1750, 1850 + 100 + 60 + 70 + 30, 2110 + 200);
    cr_assert(eq(i64, result.cycles, 2510 + 100 + 60 + 50));

    cr_assert(eq(i64, path_cycles(&result, PATH_LAUNCH), 150));
    cr_assert(eq(i64, path_cycles(&result, PATH_STITCH), 1020));
    cr_assert(eq(i64, path_cycles(&result, PATH_DISPATCH), 230 + 560 + 260));
    cr_assert(eq(i64, path_cycles(&result, PATH_CODE_FETCH), 500 - 200));
    const int64_t *used = vector_core(&result, 0)->cycles, *spare = vector_core(&result, 1)->cycles;
    cr_assert(eq(i64, used[CORE_STATE_DISPATCH], 230 + 560));
    cr_assert(eq(i64, spare[CORE_STATE_STITCH], 1020));
    cr_assert(eq(i64, spare[CORE_STATE_DEPENDENCIES], 1750 - 1120));

    double ready_task_cycles = 0;
    for (size_t i = 0; i + 1 < result.samples.count; i++)
        ready_task_cycles +=
            result.samples.items[i].ready_tasks[CORE_VECTOR] * result.sample_cycles;
    cr_assert_float_eq(ready_task_cycles, 230 + 560, 1e-6);
    toy_free(program, &result);
}

Test(aicpu, a_pending_task_starts_without_the_scheduler)
{
    Program *program = program_with_costs(1);
    const uint32_t routine = lasting(program, 1000);
    for (int i = 0; i < 3; i++)
        toy_task(program, routine, NO_INDEX);
    SimResult result = toy_run(program);
    // The first task's start at 1350 shows at 1390, and the poll at 1450 finds its slot free.
    expect_times(&result.tasks.items[1], 1120, 1450 + 100 + 30, 2650 + 15);
    // The third needs a slot: the poll at 2780 is the first after 2690.
    expect_times(&result.tasks.items[2], 1120, 2780 + 100 + 60 + 30, 3665 + 15);
    toy_free(program, &result);
}

Test(aicpu, a_thread_reads_its_busy_cores_in_turn)
{
    Program *program = program_with_costs(3);
    const uint32_t first = toy_task(program, lasting(program, 1000), NO_INDEX);
    toy_task(program, lasting(program, 9000), NO_INDEX);
    toy_task(program, lasting(program, 9000), NO_INDEX);
    toy_task_after(program, lasting(program, 100), NO_INDEX, first, 0);
    SimResult result = toy_run(program);
    // Rounds of 300 start at 1150. The first after 2690 starts at 2950, and runs to its end.
    expect_times(&result.tasks.items[3], 2650, 2950 + 300 + 60 + 70 + 30, 3410 + 200);
    toy_free(program, &result);
}

static Program *two_windows(uint32_t second_instances)
{
    Program *program = program_with_costs(1);
    const uint32_t routine = lasting(program, 1000);
    toy_task(program, routine, NO_INDEX);
    toy_add_task(program, (Task){.routine = routine, .core = NO_INDEX, .window = 1}, NULL);
    VEC_PUSH(&program->window_instances, 1);
    VEC_PUSH(&program->window_instances, second_instances);
    return program;
}

Test(aicpu, a_window_is_built_while_the_one_before_runs)
{
    const uint32_t instances[] = {1, 100};
    const int64_t opens[] = {2750 + 100 + 60, 1120 + 1000 + 100 * 20};
    for (size_t i = 0; i < COUNT_OF(instances); i++) {
        Program *program = two_windows(instances[i]);
        SimResult result = toy_run(program);
        cr_assert(eq(i64, result.tasks.items[1].ready_cycle, opens[i]));
        cr_assert(
            eq(i64, vector_core(&result, 0)->cycles[CORE_STATE_STITCH], 1020 + opens[i] - 2650));
        toy_free(program, &result);
    }
}

Test(aicpu, a_signal_releases_while_its_task_runs)
{
    for (uint32_t signal = 0; signal <= 1; signal++) {
        Program *program = toy_program(SCHED_FIFO, 2);
        const uint32_t producer =
            ROUTINE(program, toy_store(40, LOW), toy_signal(PIPE_MTE3, 1), toy_work(990, HIGH));
        toy_task_after(program, lasting(program, 1000), NO_INDEX,
                       toy_task(program, producer, NO_INDEX), signal);
        cr_assert(eq(i64, toy_cycles(program), signal ? 90 + 1000 : 2000));
    }
}

Test(aicpu, a_pinned_task_waits_for_its_own_core)
{
    Program *program = toy_program(SCHED_FIFO, 4);
    const uint32_t routine = lasting(program, 100);
    for (int i = 0; i < 5; i++)
        toy_task(program, routine, 2);
    SimResult result = toy_run(program);
    cr_assert(eq(i64, result.cycles, 500));
    cr_assert(eq(i64, vector_core(&result, 2)->work.tasks, 5));
    toy_free(program, &result);
}

// Six producers on one core, the first of which has a consumer. Returns the consumer's turn.
static int64_t consumer_turn(Scheduler scheduler)
{
    Program *program = toy_program(scheduler, 1);
    const uint32_t routine = lasting(program, 100);
    for (int i = 0; i < 6; i++)
        toy_task(program, routine, NO_INDEX);
    const uint32_t consumer = toy_task_after(program, routine, NO_INDEX, 0, 0);
    SimResult result = toy_run(program);
    const int64_t turn = result.tasks.items[consumer].start_cycle / 100;
    toy_free(program, &result);
    return turn;
}

Test(aicpu, affinity_runs_a_consumer_soon_after_its_producer)
{
    cr_assert(eq(i64, consumer_turn(SCHED_FIFO), 6));
    cr_assert(eq(i64, consumer_turn(SCHED_FAIR), 6));
    // The second producer is pending by the time that the first ends.
    cr_assert(eq(i64, consumer_turn(SCHED_L2_AFFINITY), 2));
    cr_assert(eq(i64, consumer_turn(SCHED_L2_AFFINITY_FAIR), 2));
}

// Two threads with a core each; one task releases two long ones, and many follow those.
static int64_t fork_cycles(Scheduler scheduler)
{
    Program *program = toy_program(scheduler, 2);
    program->chip.runtime.max_threads = 2;
    const uint32_t root = toy_task(program, lasting(program, 100), NO_INDEX);
    const uint32_t branch = lasting(program, 1000), leaf = lasting(program, 20);
    const Dependency both[] = {{toy_task_after(program, branch, NO_INDEX, root, 0), 0},
                               {toy_task_after(program, branch, NO_INDEX, root, 0), 0}};
    for (int i = 0; i < 4; i++)
        toy_add_task(program, (Task){.routine = leaf, .core = NO_INDEX, .dep_count = 2}, both);
    SimResult result = toy_run(program);
    const int64_t joined = result.tasks.items[3].ready_cycle;
    toy_free(program, &result);
    return joined;
}

Test(aicpu, a_fair_thread_leaves_work_for_the_idle_cores_of_others)
{
    cr_assert(eq(i64, fork_cycles(SCHED_FIFO), 2100));
    cr_assert(eq(i64, fork_cycles(SCHED_L2_AFFINITY), 2100));
    cr_assert(eq(i64, fork_cycles(SCHED_FAIR), 1100));
    cr_assert(eq(i64, fork_cycles(SCHED_L2_AFFINITY_FAIR), 1100));
}

// Two threads have two cores each. Four tasks keep them for 1000, 1000, 100 and 100, and `more` of
// 100 follow. Returns when the first of those starts.
static int64_t fifth_start(int more)
{
    Program *program = toy_program(SCHED_FIFO, 4);
    program->chip.runtime.max_threads = 2;
    program->chip.runtime.dispatch_ns = 10;
    const uint32_t slow = lasting(program, 1000), quick = lasting(program, 100);
    for (int i = 0; i < 4 + more; i++)
        toy_task(program, i < 2 ? slow : quick, NO_INDEX);
    SimResult result = toy_run(program);
    const int64_t start = result.tasks.items[4].start_cycle;
    toy_free(program, &result);
    return start;
}

Test(aicpu, the_tail_of_a_window_goes_only_to_idle_cores)
{
    cr_assert(eq(i64, fifth_start(4), 10 + 100 + 10));
    cr_assert(eq(i64, fifth_start(5), 10 + 1000));
}

Test(aicpu, the_core_that_went_idle_last_is_taken_first)
{
    Program *program = toy_program(SCHED_FIFO, 3);
    toy_task(program, lasting(program, 100), NO_INDEX);
    const uint32_t last = toy_task(program, lasting(program, 300), NO_INDEX);
    toy_task(program, lasting(program, 200), NO_INDEX);
    const uint32_t next = toy_task_after(program, lasting(program, 100), NO_INDEX, last, 0);
    SimResult result = toy_run(program);
    cr_assert(eq(u32, result.tasks.items[next].core, result.tasks.items[last].core));
    toy_free(program, &result);
}

Test(aicpu, a_thread_posts_a_batch_to_its_cube_cores_and_then_one_to_its_vector_cores)
{
    Program *program = program_with_costs(3);
    program->chip.runtime.post_ns = 5;
    const uint32_t vector = lasting(program, 100);
    const uint32_t cube = toy_routine(program, CORE_CUBE, (Instr[]){toy_barrier(PIPE_M)}, 1);
    for (int i = 0; i < 5; i++)
        toy_task(program, i < 3 ? vector : cube, NO_INDEX);
    SimResult result = toy_run(program);
    const int64_t posted[] = {1195, 1200, 1205, 1120 + 30 + 5, 1160};
    for (size_t i = 0; i < COUNT_OF(posted); i++)
        cr_assert(eq(i64, result.tasks.items[i].dispatch_cycle, posted[i]));
    toy_free(program, &result);
}

// Two windows of three tasks, each of 100 cycles and on a core of its own.
static int64_t launch_cycles(bool cached, bool early, bool reads_values)
{
    Program *program = toy_program(SCHED_FIFO, 3);
    Chip *chip = &program->chip;
    chip->runtime.start_ns = 30000;
    chip->runtime.stop_ns = 4000;
    chip->runtime.stitch_ns = 500;
    chip->runtime.stitch_task_ns = 20;
    chip->runtime.switch_ns = 7;
    chip->runtime.cached_control_flow = cached;
    chip->runtime.early_launch = early;
    program->tensors.items[0].shaped_program = reads_values;
    const uint32_t routine = lasting(program, 100);
    for (uint32_t i = 0; i < 6; i++)
        toy_add_task(program, (Task){.routine = routine, .core = NO_INDEX, .window = i / 3}, NULL);
    return toy_cycles(program);
}

Test(aicpu, a_launch_pays_for_the_aicpus_unless_the_host_or_a_graph_spares_it)
{
    cr_assert(eq(i64, launch_cycles(false, false, false), 30000 + 2 * 560 + 100 + 4000));
    cr_assert(eq(i64, launch_cycles(true, false, false), 30000 + 100 + 7 + 100 + 4000));
    cr_assert(eq(i64, launch_cycles(true, false, true), 30000 + 2 * 560 + 100 + 4000));
    cr_assert(eq(i64, launch_cycles(false, true, false), 560 + 100 + 4000));
    cr_assert(eq(i64, launch_cycles(true, true, false), 100 + 7 + 100 + 4000));
}

Test(aicpu, iterations_of_a_parallel_loop_open_as_the_oldest_end)
{
    const int64_t lengths[] = {300, 100, 100, 100};
    const int64_t starts[3][4] = {{0, 300, 400, 500}, {0, 0, 300, 300}, {0, 0, 0, 300}};
    for (uint32_t width = 1; width <= 3; width++) {
        Program *program = toy_program(SCHED_FIFO, 4);
        for (uint32_t i = 0; i < COUNT_OF(lengths); i++) {
            toy_task(program, lasting(program, lengths[i]), NO_INDEX);
            VEC_PUSH(&program->iterations, (ParallelIteration){i, 1, width});
        }
        SimResult result = toy_run(program);
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            cr_assert(eq(i64, result.tasks.items[i].start_cycle, starts[width - 1][i]));
        toy_free(program, &result);
    }
}
