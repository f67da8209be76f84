// What a task costs beyond its pipes, counted by hand.
#include "tests/sim/timing/toy.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

static int64_t duration(const SimResult *result, uint32_t task)
{
    return result->tasks.items[task].end_cycle - result->tasks.items[task].start_cycle;
}

static Program *program_with_records(Scheduler scheduler)
{
    Program *program = toy_program(scheduler, 1);
    program->chip.scalar.miss_cycles = 1000;
    program->chip.runtime.task_misses = 4;
    program->chip.runtime.argument_misses = 2;
    program->chip.runtime.tensor_misses = 1;
    return program;
}

Test(overheads, a_tensors_address_stays_in_the_data_cache_for_one_window)
{
    Program *program = program_with_records(SCHED_FIFO);
    const uint32_t routine = toy_tile(program, LOW);
    for (uint32_t i = 0; i < 3; i++)
        toy_add_task(program, (Task){.routine = routine, .core = NO_INDEX, .window = i / 2}, NULL);
    SimResult result = toy_run(program);
    cr_assert(eq(i64, duration(&result, 0), 7000 + 300));
    cr_assert(eq(i64, duration(&result, 1), 6000 + 300));
    cr_assert(eq(i64, duration(&result, 2), 7000 + 300));
    cr_assert(eq(i64, path_cycles(&result, PATH_ARGUMENTS), 20000));
    toy_free(program, &result);
}

Test(overheads, a_static_kernel_has_none)
{
    Program *program = program_with_records(SCHED_STATIC);
    program->chip.runtime.op_bytes[CORE_VECTOR] = 512;
    toy_task(program, toy_tile(program, LOW), 0);
    cr_assert(eq(i64, toy_cycles(program), 300));
}

// The cache has 8 lines, and each op has 2 lines of code, which run in 16 cycles.
static Program *program_with_code(void)
{
    Program *program = toy_program(SCHED_FIFO, 1);
    Chip *chip = &program->chip;
    chip->icache.bytes[CORE_VECTOR] = KIB;
    chip->icache.line_bytes = 128;
    chip->icache.miss_cycles = 1000;
    chip->runtime.op_bytes[CORE_VECTOR] = 256;
    chip->scalar.code_bytes_per_cycle = 16;
    return program;
}

static uint32_t routine_of_ops(Program *program, size_t ops)
{
    Instr instrs[8];
    for (size_t i = 0; i < ops; i++)
        instrs[i] = toy_work(1, LOW + 32 * (int64_t)i);
    return toy_routine(program, CORE_VECTOR, instrs, ops);
}

Test(overheads, new_code_pushes_the_oldest_out_of_the_instruction_cache)
{
    Program *program = program_with_code();
    const size_t ops[] = {1, 2, 3, 5};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        routine_of_ops(program, ops[i]);
    // Each step leaves these lines of the routines a, b, c and d in the cache, newest first.
    const struct {
        uint32_t routine;
        int64_t misses;
    } steps[] = {
        {0, 2},  // a2
        {1, 4},  // b4 a2
        {0, 0},  // a2 b4
        {2, 6},  // c6 a2
        {1, 4},  // b4 c4
        {2, 2},  // c6 b2
        {3, 10}, // d8
        {3, 2},  // d8
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        toy_task(program, steps[i].routine, NO_INDEX);
    SimResult result = toy_run(program);
    for (uint32_t i = 0; i < COUNT_OF(steps); i++) {
        const int64_t code_cycles = 16 * (int64_t)ops[steps[i].routine];
        cr_assert(
            eq(i64, duration(&result, i), 1000 * steps[i].misses + code_cycles + 1 + WORK_LATENCY),
            "step %u", i);
    }
    cr_assert(eq(i64, path_cycles(&result, PATH_CODE_FETCH), 30 * 1000));
    cr_assert(eq(i64, path_cycles(&result, PATH_SCALAR_CODE), 22 * 16));
    toy_free(program, &result);
}

Test(overheads, code_is_fetched_while_earlier_ops_run)
{
    Program *program = program_with_code();
    toy_task(program, ROUTINE(program, toy_work(3000, LOW), toy_work(100, HIGH)), NO_INDEX);
    cr_assert(eq(i64, toy_cycles(program), 2000 + 16 + 3000 + 100 + WORK_LATENCY));
}

// Two cores each store four rows of `row_bytes` into one line, 64 bytes apart.
static SimResult store_rows(Program **program, int64_t row_bytes)
{
    *program = toy_program(SCHED_STATIC, 2);
    (*program)->chip.l2.short_write_cycles = 100;
    Instr store = toy_store(4, LOW);
    store.extent[DIM_ROW] = 4;
    store.extent[DIM_COL] = row_bytes / 4;
    store.src[0].stride_bytes[DIM_ROW] = store.dst.stride_bytes[DIM_ROW] = 64;
    const uint32_t routine = ROUTINE(*program, store);
    for (uint32_t core = 0; core < 2; core++) {
        toy_task(*program, routine, core);
        VEC_LAST(&(*program)->args).offset_bytes = 256 * (int64_t)core;
    }
    return toy_run(*program);
}

Test(overheads, writes_shorter_than_a_block_take_turns_at_their_line)
{
    Program *program = NULL;
    SimResult result = store_rows(&program, 4);
    cr_assert(eq(i64, duration(&result, 0), 3 * 100 + STORE_LATENCY));
    cr_assert(eq(i64, duration(&result, 1), 7 * 100 + STORE_LATENCY));
    // Each of the four requests of 128 bytes holds the port for 4 cycles.
    cr_assert(eq(i64, path_cycles(&result, PATH_WRITE_QUEUE), 700 - 16));
    toy_free(program, &result);

    result = store_rows(&program, 32);
    cr_assert(eq(i64, result.cycles, 16 + STORE_LATENCY));
    toy_free(program, &result);
}
