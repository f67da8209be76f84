// Cross-core counters, counted by hand.
#include "tests/sim/timing/toy.h"

#include <criterion/criterion.h>

enum { SYNC = 500 };

static Instr cross_set(CrossMode mode, Pipe pipe)
{
    return (Instr){.op = OP_CROSS_SET, .mode = mode, .pipe = pipe};
}

static const Instr cross_wait = {.op = OP_CROSS_WAIT};

static Program *chip_of(int64_t vector_cores)
{
    Program *program = toy_program(SCHED_STATIC, vector_cores);
    program->chip.cross_core_cycles = SYNC;
    return program;
}

static void fuse_all(Program *program)
{
    VEC_PUSH(&program->fused, (FusedTask){0, (uint32_t)program->tasks.count});
}

// Core n works for 100 * (n + 1) and syncs, and then for 1000 if it is core 0.
static Program *rendezvous(CrossMode mode)
{
    Program *program = chip_of(4);
    for (uint32_t core = 0; core < 4; core++)
        toy_task(program,
                 ROUTINE(program, toy_work(100 * ((int64_t)core + 1), LOW), cross_set(mode, PIPE_V),
                         cross_wait, toy_work(core ? 4 : 1000, LOW)),
                 core);
    fuse_all(program);
    return program;
}

Test(counters, a_wait_ends_a_sync_after_the_last_set_within_its_mode)
{
    cr_expect_eq(toy_cycles(rendezvous(CROSS_GROUP_VECTORS)), 210 + SYNC + 1010);

    Program *program = rendezvous(CROSS_SAME_KIND);
    SimResult result = toy_run(program);
    cr_expect_eq(result.cycles, 410 + SYNC + 1010);
    cr_expect_eq(path_cycles(&result, PATH_SYNC), SYNC);
    cr_expect_eq(path_cycles(&result, PATH_WORK), 400 + 1000);
    cr_expect(result.tasks.items[3].critical && !result.tasks.items[1].critical);
    cr_expect_eq(vector_core(&result, 0)->pipes[PIPE_V].cycles[PIPE_STATE_CROSS], 300 + SYNC);
    size_t spans = 0;
    VEC_EACH (span, &result.timeline) {
        if (span->task == 0 && span->instr == 1)
            spans += span->pipe == PIPE_V && span->end_cycle == 110;
        if (span->task == 0 && span->instr == 2)
            spans += span->pipe == PIPE_S && span->start_cycle == 0 && span->end_cycle == 910;
    }
    cr_expect_eq(spans, 2);
    toy_free(program, &result);
}

// The vector cores report at 110 and 310. The cube core answers at once, and its answer frees both.
Test(counters, a_cube_core_needs_both_its_vector_cores_and_frees_both)
{
    Program *program = chip_of(2);
    const Instr relay[] = {cross_wait, cross_set(CROSS_GROUP_KINDS, PIPE_FIX)};
    toy_task(program, toy_routine(program, CORE_CUBE, relay, COUNT_OF(relay)), 0);
    for (uint32_t core = 0; core < 2; core++)
        toy_task(program,
                 ROUTINE(program, toy_work(core ? 300 : 100, LOW),
                         cross_set(CROSS_GROUP_KINDS, PIPE_V), cross_wait, toy_load(40, HIGH)),
                 core);
    fuse_all(program);
    SimResult result = toy_run(program);
    cr_expect_eq(result.tasks.items[0].end_cycle, 310 + SYNC);
    for (uint32_t task = 1; task <= 2; task++)
        cr_expect_eq(result.tasks.items[task].end_cycle, 310 + 2 * SYNC + 40 + LOAD_LATENCY);
    cr_expect_eq(path_cycles(&result, PATH_SYNC), 2 * SYNC);
    toy_free(program, &result);
}

// Work that was issued before a wait goes on during it, and a set that has arrived costs nothing.
Test(counters, sets_queue_up_and_a_wait_holds_only_what_follows_it)
{
    Program *program = chip_of(2);
    const Instr set = cross_set(CROSS_GROUP_KINDS, PIPE_FIX), sets[] = {set, set};
    toy_task(program, toy_routine(program, CORE_CUBE, sets, COUNT_OF(sets)), 0);
    toy_task(program,
             ROUTINE(program, toy_work(600, LOW), cross_wait, toy_work(100, HIGH),
                     toy_barrier(PIPE_ALL), cross_wait, toy_work(100, LOW)),
             0);
    fuse_all(program);
    SimResult result = toy_run(program);
    cr_expect_eq(result.cycles, 710 + 110);
    cr_expect_eq(path_cycles(&result, PATH_SYNC), 0);
    toy_free(program, &result);
}
