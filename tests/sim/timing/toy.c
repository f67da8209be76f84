#include "tests/sim/timing/toy.h"

#include "tests/support/expect.h"

#include <criterion/criterion.h>

enum { BYTES_PER_CYCLE = 32, GM_BYTES_PER_TASK = 64 * KIB };

static RouteCost toy_route(int64_t latency_cycles)
{
    return (RouteCost){.bytes_per_cycle = BYTES_PER_CYCLE,
                       .latency_cycles = latency_cycles,
                       .outstanding_requests = 1000};
}

Program *toy_program(Scheduler scheduler, int64_t vector_cores)
{
    Chip chip;
    Diag diag = {0};
    expect_ok(chip_load(&chip, "910B1", NULL, &diag), &diag);
    chip.clock_mhz = 1000;
    chip.cores[CORE_CUBE] = 2;
    chip.cores[CORE_VECTOR] = vector_cores;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        chip.queue_depth[pipe] = 32;
    chip.issue_cycles = chip.flag_cycles = chip.barrier_cycles = chip.cross_core_cycles = 0;
    chip.cube.control_cycles = 0;
    memset(&chip.launch, 0, sizeof chip.launch);
    memset(&chip.runtime, 0, sizeof chip.runtime);
    chip.runtime.max_threads = chip.runtime.cubes_per_thread = 1;
    chip.routes[ROUTE_GM_TO_UB] = toy_route(LOAD_LATENCY);
    chip.routes[ROUTE_UB_TO_GM] = toy_route(STORE_LATENCY);
    chip.vector.repeat_bytes = BYTES_PER_CYCLE;
    chip.vector.cycles_16bit[VECTOR_SIMPLE] = chip.vector.cycles_32bit[VECTOR_SIMPLE] = 1;
    chip.vector.min_cycles = 1;
    chip.vector.latency_cycles = WORK_LATENCY;
    chip.l2.gb_per_s = chip.hbm.gb_per_s = 1e30;
    chip.l2.load_latency_cycles = 0;
    chip.l2.same_slice_cycles = 0;
    chip.l2.short_write_cycles = chip.l2.same_line_cycles = chip.hbm.latency_ns =
        chip.hbm.load_latency_ns = 0;

    Program *program = program_new("toy", &chip, scheduler);
    const TensorType type = {.dtype = DTYPE_FP32, .shape = {1, {GIB / 4}}};
    program_add_tensor(program, &(Tensor){.name = "data", .type = type, .role = ROLE_INOUT});
    program_label(program, "");
    program_site(program, (Site){"toy.casm", 0});
    return program;
}

static Instr toy_move(int64_t cycles, Space from, Space to, int64_t address)
{
    const int64_t bytes = cycles * BYTES_PER_CYCLE;
    const Operand row = {.dtype = DTYPE_FP32, .stride_bytes = {bytes, bytes, 4}};
    Instr move = {.op = OP_MOVE, .extent = {1, 1, bytes / 4}, .dst = row, .src = {row}};
    move.src[0].space = from;
    move.src[0].address = from == SPACE_GM ? 0 : address;
    move.dst.space = to;
    move.dst.address = to == SPACE_GM ? GM_BYTES_PER_TASK / 2 : address;
    return move;
}

Instr toy_load(int64_t cycles, int64_t address)
{
    return toy_move(cycles, SPACE_GM, SPACE_UB, address);
}

Instr toy_work(int64_t cycles, int64_t address)
{
    Instr work = toy_move(cycles, SPACE_UB, SPACE_UB, address);
    work.op = OP_VABS;
    return work;
}

Instr toy_store(int64_t cycles, int64_t address)
{
    return toy_move(cycles, SPACE_UB, SPACE_GM, address);
}

Instr toy_set(Pipe from, Pipe to)
{
    return (Instr){.op = OP_SET_FLAG, .pipe = from, .to_pipe = to};
}

Instr toy_wait(Pipe from, Pipe to)
{
    return (Instr){.op = OP_WAIT_FLAG, .pipe = from, .to_pipe = to};
}

Instr toy_barrier(Pipe pipe)
{
    return (Instr){.op = OP_BARRIER, .pipe = pipe};
}

Instr toy_signal(Pipe pipe, uint32_t id)
{
    return (Instr){.op = OP_SIGNAL, .pipe = pipe, .id = id};
}

uint32_t toy_routine(Program *program, CoreKind kind, const Instr *instrs, size_t count)
{
    Instr *placed = MEM_NEW(Instr, count);
    Routine routine = {
        .name = "toy", .core_kind = kind, .arg_count = 1, .instr_count = count, .instrs = placed};
    for (size_t i = 0; i < count; i++) {
        placed[i] = instrs[i];
        placed[i].site = program_site(program, (Site){"toy.casm", i + 1});
        routine.signal_count += instrs[i].op == OP_SIGNAL;
    }
    const uint32_t index = program_add_routine(program, &routine);
    free(placed);
    return index;
}

uint32_t toy_tile(Program *program, int64_t address)
{
    return ROUTINE(program, toy_load(40, address), TOY_FLAG(PIPE_MTE2, PIPE_V),
                   toy_work(60, address), TOY_FLAG(PIPE_V, PIPE_MTE3), toy_store(40, address));
}

uint32_t toy_add_task(Program *program, Task task, const Dependency *deps)
{
    const Argument own = {0, (int64_t)program->tasks.count * GM_BYTES_PER_TASK % GIB};
    return program_add_task(program, &task, &own, deps);
}

uint32_t toy_task(Program *program, uint32_t routine, uint32_t core)
{
    return toy_add_task(program, (Task){.routine = routine, .core = core}, NULL);
}

uint32_t toy_task_after(Program *program, uint32_t routine, uint32_t core, uint32_t task,
                        uint32_t signal)
{
    return toy_add_task(program, (Task){.routine = routine, .core = core, .dep_count = 1},
                        &(Dependency){task, signal});
}

static void expect_split(const int64_t *parts, size_t count, int64_t whole)
{
    int64_t sum = 0;
    bool negative = false;
    for (size_t i = 0; i < count; i++) {
        negative |= parts[i] < 0;
        sum += parts[i];
    }
    if (negative || sum != whole) // a passing assertion is too slow to make thousands of times
        cr_assert_fail("parts of %ld add up to %ld, or one is negative", whole, sum);
}

void expect_exact_sums(const SimResult *result)
{
    VEC_EACH (core, &result->cores) {
        expect_split(core->cycles, CORE_STATE_COUNT, result->cycles);
        for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
            expect_split(core->pipes[pipe].cycles, PIPE_STATE_COUNT, result->cycles);
            if (core->pipes[pipe].busy_cycles > core->active_cycles)
                cr_assert_fail("a pipe is busy for longer than its core is active");
        }
    }
    int64_t cycle = 0;
    VEC_EACH (segment, &result->critical_path) {
        if (segment->cycles <= 0 || segment->start_cycle != cycle)
            cr_assert_fail("the critical path breaks at cycle %ld", cycle);
        cycle += segment->cycles;
    }
    cr_assert_eq(cycle, result->cycles);
}

SimResult toy_run(const Program *program)
{
    SimResult result;
    Diag diag = {0};
    const TimingOptions options = {.keep_tasks = true, .timeline = true};
    expect_ok(device_launch_alone(program, L2_COLD, &options, &result, &diag), &diag);
    expect_exact_sums(&result);
    return result;
}

int64_t toy_cycles(Program *program)
{
    SimResult result = toy_run(program);
    const int64_t cycles = result.cycles;
    toy_free(program, &result);
    return cycles;
}

int64_t path_cycles(const SimResult *result, PathCause cause)
{
    int64_t cycles = 0;
    VEC_EACH (segment, &result->critical_path)
        cycles += segment->cause == cause ? segment->cycles : 0;
    return cycles;
}

const CoreResult *vector_core(const SimResult *result, uint32_t index)
{
    const CoreResult *core = result->cores.items;
    while (core->kind != CORE_VECTOR)
        core++;
    return core + index;
}

void toy_free(Program *program, SimResult *result)
{
    sim_result_free(result);
    program_free(program);
}
