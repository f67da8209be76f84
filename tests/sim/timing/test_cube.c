// The scalar unit feeds the cube, which hands accumulators over to FixPipe. Every figure is counted
// by hand from docs/machine-model.md.
#include "tests/sim/timing/toy.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

enum { SIDE = 64, CUBE_LATENCY = 20, DRAIN_LATENCY = 100 };

static Operand square(Space space, DType dtype)
{
    const int64_t row_bytes = FRACTAL_ROWS * dtype_bytes(dtype);
    return (Operand){.stride_bytes = {0, row_bytes, SIDE * row_bytes},
                     .space = space,
                     .dtype = dtype,
                     .nz = true};
}

// It takes k cycles on a cube of SIDE * SIDE products a cycle.
static Instr multiply(int64_t k, bool unit_flag)
{
    return (Instr){.op = OP_MMAD,
                   .unit_flag = unit_flag,
                   .extent = {SIDE, k, SIDE},
                   .dst = square(SPACE_L0C, DTYPE_FP32),
                   .src = {square(SPACE_L0A, DTYPE_FP16), square(SPACE_L0B, DTYPE_FP16)}};
}

// It takes 128 cycles: 16 KiB at 128 bytes a cycle.
static Instr drain(bool unit_flag)
{
    return (Instr){
        .op = OP_MOVE,
        .unit_flag = unit_flag,
        .extent = {1, SIDE, SIDE},
        .dst = {.stride_bytes = {0, (int64_t)SIDE * 4, 4}, .space = SPACE_GM, .dtype = DTYPE_FP32},
        .src = {square(SPACE_L0C, DTYPE_FP32)}};
}

static Program *cube_program(void)
{
    Program *program = toy_program(SCHED_STATIC, 1);
    program->chip.cube.setup_cycles = 0;
    program->chip.cube.latency_cycles = CUBE_LATENCY;
    program->chip.buffer_bytes[SPACE_L0C] = (int64_t)SIDE * SIDE * 4;
    program->chip.routes[ROUTE_L0C_TO_GM] = (RouteCost){
        .bytes_per_cycle = 128, .latency_cycles = DRAIN_LATENCY, .outstanding_requests = 1000};
    return program;
}

static int64_t tiles_cycles(int64_t tasks, int64_t k, bool on_cube, bool on_fixpipe)
{
    Program *program = cube_program();
    const Instr tile[] = {multiply(k, on_cube), TOY_FLAG(PIPE_M, PIPE_FIX), drain(on_fixpipe)};
    const uint32_t routine = toy_routine(program, CORE_CUBE, tile, COUNT_OF(tile));
    for (int64_t task = 0; task < tasks; task++)
        toy_task(program, routine, 0);
    return toy_cycles(program);
}

Test(unit_flag, both_sides_must_use_it)
{
    const int64_t in_turn = 256 + CUBE_LATENCY + 128 + DRAIN_LATENCY;
    cr_assert(eq(i64, tiles_cycles(1, 256, false, false), in_turn));
    cr_assert(eq(i64, tiles_cycles(1, 256, true, false), in_turn));
    cr_assert(eq(i64, tiles_cycles(1, 256, false, true), in_turn));
}

Test(unit_flag, the_slower_side_sets_the_pace)
{
    cr_assert(eq(i64, tiles_cycles(1, 256, true, true), 256 + CUBE_LATENCY + DRAIN_LATENCY));
    cr_assert(eq(i64, tiles_cycles(1, 64, true, true), CUBE_LATENCY + 128 + DRAIN_LATENCY));
}

Test(unit_flag, the_next_task_refills_the_accumulator_as_it_drains)
{
    // The cube follows its own last sum, or else ends as FixPipe reads its last block.
    cr_assert(eq(i64, tiles_cycles(2, 256, true, true), 2 * (256 + CUBE_LATENCY) + DRAIN_LATENCY));
    cr_assert(eq(i64, tiles_cycles(2, 64, true, true), CUBE_LATENCY + 128 + 128 + DRAIN_LATENCY));
}

Test(unit_flag, the_next_tile_of_a_task_does_too)
{
    Program *program = cube_program();
    const Instr tiles[] = {multiply(64, true), TOY_FLAG(PIPE_M, PIPE_FIX), drain(true),
                           TOY_FLAG(PIPE_FIX, PIPE_M), multiply(64, true)};
    toy_task(program, toy_routine(program, CORE_CUBE, tiles, COUNT_OF(tiles)), 0);
    // The second mmad is over before the first tile has reached GM.
    cr_assert(eq(i64, toy_cycles(program), CUBE_LATENCY + 128 + DRAIN_LATENCY));
}

static int64_t four_steps_cycles(int64_t k, int64_t second_address)
{
    Program *program = cube_program();
    program->chip.cube.control_cycles = 100;
    Instr steps[] = {multiply(k, false), multiply(k, false), multiply(k, false),
                     multiply(k, false)};
    steps[1].src[0].address = steps[3].src[0].address = second_address;
    toy_task(program, toy_routine(program, CORE_CUBE, steps, COUNT_OF(steps)), 0);
    return toy_cycles(program);
}

Test(cube_control, the_scalar_unit_paces_shallow_steps)
{
    cr_assert(eq(i64, four_steps_cycles(16, 32 * KIB), 4 * 100));
    cr_assert(eq(i64, four_steps_cycles(256, 32 * KIB), 4 * 256 + CUBE_LATENCY));
}

Test(cube_control, a_repeated_step_needs_none)
{
    cr_assert(eq(i64, four_steps_cycles(16, 0), 100 + 3 * 16 + CUBE_LATENCY));
}
