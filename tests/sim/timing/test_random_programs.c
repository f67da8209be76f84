// What must hold of any run, tried on random programs and random chips.
#include "tests/sim/timing/toy.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

static uint32_t below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % limit;
}

static void randomise_chip(Chip *chip, uint64_t *seed)
{
    double *const delays_ns[] = {
        &chip->launch.start_ns,        &chip->launch.doubling_ns[CORE_VECTOR],
        &chip->launch.finish_ns,       &chip->runtime.poll_ns,
        &chip->runtime.finish_ns,      &chip->runtime.complete_ns,
        &chip->runtime.resolve_ns,     &chip->runtime.schedule_ns,
        &chip->runtime.dispatch_ns,    &chip->runtime.first_task_ns,
        &chip->runtime.task_gap_ns,    &chip->runtime.stitch_ns,
        &chip->runtime.submit_ns,      &chip->hbm.latency_ns,
        &chip->runtime.post_ns,        &chip->runtime.start_ns,
        &chip->runtime.stop_ns,        &chip->runtime.switch_ns,
        &chip->runtime.stitch_task_ns,
    };
    for (size_t i = 0; i < COUNT_OF(delays_ns); i++)
        *delays_ns[i] = below(seed, 3) ? below(seed, 200) : 0;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        chip->queue_depth[pipe] = 1 + below(seed, 8);
    chip->issue_cycles = below(seed, 9);
    chip->runtime.op_bytes[CORE_VECTOR] = below(seed, 3) * INT64_C(400);
    chip->runtime.task_misses = chip->runtime.tensor_misses = below(seed, 3);
    chip->flag_cycles = below(seed, 5);
    chip->barrier_cycles = below(seed, 5);
    chip->cross_core_cycles = below(seed, 500);
    chip->cores[CORE_CUBE] = 1 + below(seed, 4);
    chip->runtime.max_threads = 1 + below(seed, 3);
    chip->hbm.gb_per_s = 10 + below(seed, 100);
    chip->l2.gb_per_s = 20 + below(seed, 200);
}

static uint32_t random_routine(Program *program, uint64_t *seed)
{
    static const Pipe pipes[] = {PIPE_MTE2, PIPE_V, PIPE_MTE3, PIPE_ALL};
    static Instr (*const moves[])(int64_t, int64_t) = {toy_load, toy_work, toy_store};
    const uint32_t blocks = below(seed, 2) ? 8 : 20;
    VEC(Instr) code = {0};
    uint32_t signals = 0;
    for (uint32_t count = below(seed, 30); count > 0; count--) {
        const uint32_t choice = below(seed, 10), from = below(seed, 3);
        const Pipe to = pipes[(from + 1 + below(seed, 2)) % 3], any = pipes[below(seed, 4)];
        const int64_t cycles = 4 + 4 * below(seed, 60), address = 8 * KIB * below(seed, blocks);
        if (choice < 5) {
            VEC_PUSH(&code, moves[from](cycles, address));
        } else if (choice < 8) {
            VEC_PUSH(&code, toy_set(pipes[from], to));
            VEC_PUSH(&code, toy_wait(pipes[from], to));
        } else {
            VEC_PUSH(&code, choice == 8 ? toy_barrier(any) : toy_signal(any, ++signals));
        }
    }
    const uint32_t routine = toy_routine(program, CORE_VECTOR, code.items, code.count);
    VEC_FREE(&code);
    return routine;
}

static Program *random_program(uint64_t seed, Scheduler scheduler, uint32_t task_count)
{
    seed *= 0x9E3779B97F4A7C15U;
    const uint32_t cores = 1 + below(&seed, 6), routines = 1 + below(&seed, 4);
    Program *program = toy_program(scheduler, cores);
    randomise_chip(&program->chip, &seed);
    program_label(program, "other");
    for (uint32_t i = 0; i < routines; i++)
        random_routine(program, &seed);
    Task task = {0};
    for (uint32_t index = 0; index < task_count; index++) {
        const bool pinned = program->scheduler == SCHED_STATIC || below(&seed, 8) == 0;
        task.routine = below(&seed, routines);
        task.label = below(&seed, 2);
        task.window += below(&seed, 20) == 0;
        task.core = pinned ? below(&seed, cores) : NO_INDEX;
        task.dep_count = index ? below(&seed, 3) : 0;
        Dependency deps[2];
        for (uint32_t i = 0; i < task.dep_count; i++) {
            deps[i].task = index - 1 - below(&seed, index < 12 ? index : 12);
            const uint32_t routine = program->tasks.items[deps[i].task].routine;
            deps[i].signal = below(&seed, program->routines.items[routine].signal_count + 1);
        }
        toy_add_task(program, task, deps);
    }
    return program;
}

static bool keeps_order(const Program *program, const SimResult *result)
{
    int64_t last_end = 0, window_start = 0;
    for (uint32_t i = 0; i < program->tasks.count; i++) {
        const Task *task = &program->tasks.items[i];
        const TaskResult *times = &result->tasks.items[i];
        if (i > 0 && task->window != task[-1].window)
            window_start = last_end;
        last_end = max_i64(last_end, times->end_cycle);
        if (window_start > times->ready_cycle || times->ready_cycle > times->dispatch_cycle ||
            times->dispatch_cycle > times->start_cycle || times->start_cycle > times->end_cycle)
            return false;
        for (uint32_t d = 0; d < task->dep_count; d++) {
            const Dependency dep = program->deps.items[task->first_dep + d];
            const TaskResult *before = &result->tasks.items[dep.task];
            if (times->ready_cycle < (dep.signal ? before->start_cycle : before->end_cycle))
                return false;
        }
    }
    return last_end <= result->cycles;
}

static bool clash(const Instr *a, const Instr *b)
{
    const Operand *mine = a->dst.space == SPACE_UB ? &a->dst : &a->src[0];
    const Operand *theirs = b->dst.space == SPACE_UB ? &b->dst : &b->src[0];
    return !opcode_orders(a->op) && !opcode_orders(b->op) && mine->address == theirs->address &&
           (mine == &a->dst || theirs == &b->dst);
}

// With no room to alternate halves, no two tasks of a core may be in the same bytes at once.
static bool keeps_tasks_apart(const Program *program, const SimResult *result)
{
    VEC_EACH (a, &result->timeline) {
        const Routine *first = &program->routines.items[program->tasks.items[a->task].routine];
        VEC_EACH (b, &result->timeline) {
            const Routine *second = &program->routines.items[program->tasks.items[b->task].routine];
            if (a->task < b->task && a->end_cycle > b->start_cycle &&
                result->tasks.items[a->task].core == result->tasks.items[b->task].core &&
                clash(&first->instrs[a->instr], &second->instrs[b->instr]))
                return false;
        }
    }
    return true;
}

static void expect_same_without_tasks(const Program *program, const SimResult *kept)
{
    SimResult summed;
    Diag diag = {0};
    expect_ok(device_launch_alone(program, L2_COLD, &(TimingOptions){0}, &summed, &diag), &diag);
    expect_exact_sums(&summed);
    bool same = summed.cycles == kept->cycles;
    for (PathCause cause = 0; cause < PATH_CAUSE_COUNT; cause++)
        same &= path_cycles(&summed, cause) == path_cycles(kept, cause);
    for (size_t i = 0; i < kept->labels.count; i++)
        same &= summed.labels.items[i].critical_cycles == kept->labels.items[i].critical_cycles;
    cr_assert(same);
    cr_assert(lt(sz, summed.critical_path.count, 1000));
    sim_result_free(&summed);
}

Test(random_programs, cycles_add_up_and_order_holds)
{
    for (uint64_t seed = 1; seed <= 300; seed++) {
        Program *program = random_program(seed, seed % SCHED_COUNT, 1 + seed % 61);
        SimResult result = toy_run(program);
        cr_assert(keeps_order(program, &result) &&
                      (int64_t)result.timeline.count == result.work.instructions,
                  "seed %lu", seed);
        expect_same_without_tasks(program, &result);
        toy_free(program, &result);
    }
}

// Returns the cycles, or 0 if the launch was abandoned.
static int64_t cycles_within(const Program *program, int64_t limit_cycles, Diag *diag)
{
    SimResult result;
    const TimingOptions options = {.limit_cycles = limit_cycles, .skips_path = true};
    const bool ok = device_launch_alone(program, L2_COLD, &options, &result, diag);
    cr_assert(ok != result.exceeds_limit && result.critical_path.count == 0);
    const int64_t cycles = result.cycles;
    sim_result_free(&result);
    return cycles;
}

Test(random_programs, a_limit_stops_just_the_launches_that_pass_it)
{
    for (uint64_t seed = 1; seed <= 100; seed++) {
        Program *program = random_program(seed, seed % SCHED_COUNT, 1 + seed % 61);
        SimResult result = toy_run(program);
        cr_assert(cycles_within(program, result.cycles, &(Diag){0}) == result.cycles &&
                      (result.cycles < 2 || !cycles_within(program, result.cycles - 1, &(Diag){0})),
                  "seed %lu", seed);
        toy_free(program, &result);
    }
}

static void note_tasks_ended(void *context, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase, (void)total;
    *(uint64_t *)context = done;
}

Test(random_programs, a_launch_with_too_much_work_stops_before_any_task_ends)
{
    for (Scheduler scheduler = 0; scheduler < SCHED_COUNT; scheduler++) {
        Program *program = toy_program(scheduler, 2);
        const uint32_t tile = toy_tile(program, LOW);
        for (uint32_t task = 0; task < 100; task++)
            toy_task(program, tile, task % 2);
        uint64_t ended = 1;
        Diag diag = {.progress = note_tasks_ended, .context = &ended};
        cr_assert_eq(cycles_within(program, 50 * 60 - 1, &diag), 0);
        cr_assert_eq(ended, 0);
        program_free(program);
    }
}

Test(random_programs, overlapping_tasks_never_share_bytes)
{
    for (uint64_t seed = 1; seed <= 60; seed++) {
        Program *program = random_program(seed, SCHED_STATIC, 30);
        program->chip.buffer_bytes[SPACE_UB] = 0;
        SimResult result = toy_run(program);
        cr_assert(keeps_tasks_apart(program, &result), "seed %lu", seed);
        toy_free(program, &result);
    }
}

// Long enough for the critical path's garbage to be collected several times.
Test(random_programs, long_runs_keep_their_critical_path)
{
    for (uint64_t seed = 1; seed <= 2; seed++) {
        Program *program = random_program(seed, seed % 2 ? SCHED_STATIC : SCHED_FIFO, 15000);
        SimResult result = toy_run(program);
        expect_same_without_tasks(program, &result);
        toy_free(program, &result);
    }
}
