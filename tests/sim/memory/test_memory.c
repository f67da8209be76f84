// The memory system by itself, on a chip of round numbers.
#include "sim/memory/memory.h"

#include "tests/support/expect.h"

#include <criterion/criterion.h>

// A line takes 4 cycles at the port, 1 at L2, and 2 to read from HBM or 4 to write.
enum { LINE = 512, HIT_CYCLES = 100, MISS_CYCLES = 200, CORES = 8 };
enum { INPUT, WORKSPACE, TENSOR_BYTES = 8 * MIB };

static Program *program;
static MemorySystem *memory;
static Footprints *footprints;
static MemoryStats stats;

static void make_program(void)
{
    Chip chip;
    Diag diag = {0};
    expect_ok(chip_load(&chip, "910B1", NULL, &diag), &diag);
    chip.clock_mhz = 1000;
    chip.routes[ROUTE_GM_TO_UB] = chip.routes[ROUTE_UB_TO_GM] =
        (RouteCost){128, HIT_CYCLES, .min_cycles = 1, .outstanding_requests = 1024};
    chip.dma.chunk_requests = 64;
    chip.l2.gb_per_s = 512;
    chip.l2.efficiency = 1;
    chip.l2.same_line_cycles = chip.l2.load_latency_cycles = chip.dma.same_unit_cycles = 0;
    chip.l2.same_slice_cycles = 0;
    chip.l2.min_turn_bytes = LINE;
    chip.hbm.gb_per_s = 256;
    chip.hbm.read_efficiency = 1;
    chip.hbm.write_efficiency = 0.5;
    chip.hbm.latency_ns = MISS_CYCLES;
    chip.hbm.load_latency_ns = 0;
    chip.hbm.jump_bytes = 0;

    program = program_new("memory", &chip, SCHED_STATIC);
    const TensorType type = {.dtype = DTYPE_INT8, .shape = {1, {TENSOR_BYTES}}};
    program_add_tensor(program, &(Tensor){.name = "input", .type = type, .role = ROLE_INPUT});
    program_add_tensor(program, &(Tensor){.name = "work", .type = type, .role = ROLE_WORKSPACE});
    program_add_routine(program, &(Routine){.name = "any", .arg_count = 2});
    const Argument args[] = {{INPUT, 0}, {WORKSPACE, 0}};
    for (uint32_t core = 0; core < CORES; core++)
        program_add_task(program, &(Task){.label = program_label(program, core ? "rest" : "first")},
                         args, NULL);
}

static void free_all(void)
{
    memory_stats_free(&stats);
    memory_free(memory);
    if (memory)
        footprints_free(footprints);
    program_free(program);
    memory = NULL;
}

TestSuite(memory, .init = make_program, .fini = free_all);

static Instr load_rows(uint32_t tensor, int64_t address, int64_t rows, int64_t bytes,
                       int64_t stride)
{
    return (Instr){
        .op = OP_MOVE,
        .extent = {1, rows, bytes},
        .dst = {.space = SPACE_UB, .dtype = DTYPE_INT8},
        .src = {{.space = SPACE_GM,
                 .dtype = DTYPE_INT8,
                 .arg = tensor,
                 .address = address,
                 .stride_bytes = {0, stride, 1}}},
    };
}

static Instr load(uint32_t tensor, int64_t address, int64_t bytes)
{
    return load_rows(tensor, address, 1, bytes, bytes);
}

static Instr store(int64_t address, int64_t bytes)
{
    Instr move = load(WORKSPACE, address, bytes);
    return (Instr){.op = OP_MOVE, .extent = {1, 1, bytes}, .dst = move.src[0], .src = {move.dst}};
}

static void begin_launch(void)
{
    if (!memory) {
        memory = memory_new(&program->chip, true);
        footprints = footprints_new(&program->chip, MIB);
    }
    memory_begin_launch(memory, program, (const int64_t[]){0, TENSOR_BYTES});
}

typedef struct {
    int64_t next_cycle, complete_cycle;
    MemoryWait wait, tail_wait;
} Timing;

// Core i runs task i.
static Timing run(Instr move, uint32_t core, int64_t cycle)
{
    if (!memory)
        begin_launch();
    GmTransfer transfer;
    const Operand *gm = instr_gm_operand(&move);
    memory_start(memory, &transfer,
                 (GmMove){footprints_move_shape(footprints, &move), gm->arg, gm->address},
                 instr_pipe(&move), core, core);
    const int64_t start_cycle = cycle;
    while (!transfer_is_sent(&transfer)) {
        const int64_t next_cycle = memory_advance(memory, &transfer, cycle);
        cr_assert_gt(next_cycle, cycle);
        cr_assert_leq(transfer.wait.l2_cycles + transfer.wait.hbm_cycles, next_cycle - start_cycle);
        cycle = next_cycle;
    }
    return (Timing){cycle, transfer.complete_cycle, transfer.wait, transfer.tail_wait};
}

// Long after everything before it.
static int64_t duration(Instr move, uint32_t core)
{
    static int64_t cycle;
    cycle += 10000000;
    return run(move, core, cycle).complete_cycle - cycle;
}

static Traffic total(void)
{
    memory_stats_free(&stats);
    stats = memory_end_launch(memory);
    return stats.total;
}

Test(memory, a_lone_move_takes_its_bytes_and_one_latency)
{
    cr_assert_eq(duration(load(INPUT, 0, 16 * LINE), 0), 16 * 4 + HIT_CYCLES + MISS_CYCLES);
    cr_assert_eq(duration(load(INPUT, 0, 16 * LINE), 0), 16 * 4 + HIT_CYCLES);
    cr_assert_eq(duration(store(0, 200 * LINE), 0), 200 * 4 + HIT_CYCLES);
    Traffic traffic = total();
    cr_assert_eq(traffic.hbm_read_bytes, 16 * LINE);
    cr_assert_eq(traffic.l2_hit_bytes, 16 * LINE);
    cr_assert_eq(traffic.l2_read_bytes, 32 * LINE);
    cr_assert_eq(traffic.hbm_write_bytes, 0);
}

Test(memory, the_wait_for_a_miss_is_put_down_to_hbm)
{
    Timing timing = run(load(INPUT, 0, 16 * LINE), 0, 0);
    cr_assert_eq(timing.next_cycle, 16 * 4);
    cr_assert_eq(timing.tail_wait.hbm_cycles, MISS_CYCLES);
    cr_assert_eq(timing.tail_wait.l2_cycles + timing.wait.l2_cycles + timing.wait.hbm_cycles, 0);
}

Test(memory, a_narrow_window_makes_latency_the_limit)
{
    program->chip.routes[ROUTE_GM_TO_UB].outstanding_requests = 10;
    cr_assert_eq(duration(load(INPUT, 0, 640 * LINE), 0), 64 * (HIT_CYCLES + MISS_CYCLES));
    cr_assert_eq(duration(load(INPUT, 0, 640 * LINE), 0), 64 * HIT_CYCLES);
}

Test(memory, cores_queue_for_hbm_and_for_l2)
{
    for (uint32_t core = 0; core < CORES; core++)
        cr_assert_eq(run(load(INPUT, core * MIB, 64 * LINE), core, 0).complete_cycle,
                     max_i64(64 * 4, (core + 1) * 64 * 2) + HIT_CYCLES + MISS_CYCLES);
    cr_assert_eq(memory_drained_cycle(memory), CORES * 64 * 2);
    for (uint32_t core = 0; core < CORES; core++) {
        Timing timing = run(load(INPUT, core * MIB, 64 * LINE), core, 5000);
        cr_assert_eq(timing.complete_cycle, 5000 + max_i64(64 * 4, (core + 1) * 64) + HIT_CYCLES);
        cr_assert_eq(timing.tail_wait.hbm_cycles, 0);
    }
}

Test(memory, a_miss_takes_longer_after_a_busy_period)
{
    program->chip.hbm.load_latency_ns = 400;
    program->chip.hbm.load_period_cycles = 1024;
    run(load(INPUT, 0, 256 * LINE), 0, 0); // half of the period
    const int64_t idle_cycles = 4 + HIT_CYCLES + MISS_CYCLES;
    cr_assert_eq(run(load(INPUT, MIB, LINE), 1, 1100).complete_cycle, 1100 + idle_cycles + 400 / 4);
    cr_assert_eq(duration(load(INPUT, 2 * MIB, LINE), 1), idle_cycles);
}

Test(memory, any_request_takes_longer_after_l2_was_busy)
{
    program->chip.l2.load_latency_cycles = 400;
    program->chip.hbm.load_period_cycles = 1024;
    for (uint32_t core = 0; core < CORES; core++)
        run(store(core * MIB, 64 * LINE), core, 0); // Together they take half of the period.
    cr_assert_eq(run(load(WORKSPACE, 0, LINE), 1, 1100).complete_cycle,
                 1100 + 4 + HIT_CYCLES + 400 / 4);
    cr_assert_eq(duration(load(WORKSPACE, 0, LINE), 1), 4 + HIT_CYCLES);
}

Test(memory, a_short_request_takes_a_shorter_turn_of_l2)
{
    program->chip.l2.min_turn_bytes = LINE / 2;
    duration(store(0, 64 * LINE), 0);
    // Each core's 64 requests of 128 bytes hold its port for 64 cycles, and L2 for 32.
    for (uint32_t core = 0; core < CORES; core++)
        cr_assert_eq(run(load_rows(WORKSPACE, 0, 64, 128, LINE), core, 20000000).complete_cycle,
                     20000000 + max_i64(64, (core + 1) * 32) + HIT_CYCLES);
}

Test(memory, bursts_in_one_unit_or_one_slice_wait_for_each_other)
{
    program->chip.dma.same_unit_cycles = 16;
    program->chip.l2.interleave_bytes = 32 * KIB;
    program->chip.l2.same_slice_cycles = 8;
    duration(store(0, 4 * MIB), 0);
    cr_assert_eq(duration(load_rows(WORKSPACE, 0, 100, 32, 64), 0),
                 100 * (1 + 16 / 2) + HIT_CYCLES);
    cr_assert_eq(duration(load_rows(WORKSPACE, 0, 100, LINE, 32 * KIB), 0),
                 100 * (4 + 8) + HIT_CYCLES);
    cr_assert_eq(duration(load_rows(WORKSPACE, 0, 100, LINE, 24 * KIB), 0),
                 100 * (4 + 8 / 4) + HIT_CYCLES);
}

Test(memory, a_misaligned_row_reaches_l1_in_pieces)
{
    program->chip.routes[ROUTE_GM_TO_L1_NZ] = program->chip.routes[ROUTE_GM_TO_UB];
    program->chip.dma.nz_split_cycles = 10;
    duration(store(0, MIB), 0);
    Instr rows = load_rows(WORKSPACE, 256, 10, LINE, 2 * LINE);
    rows.dst = (Operand){.space = SPACE_L1, .dtype = DTYPE_INT8, .nz = true};
    cr_assert_eq(duration(rows, 0), 10 * 4 + HIT_CYCLES);
    rows.src[0].address = 128; // Three pieces come from one line, and one from the next.
    cr_assert_eq(duration(rows, 0), 10 * (4 + 2 * 10) + HIT_CYCLES);
}

Test(memory, readers_that_bypass_l2_take_turns_too)
{
    program->tensors.items[INPUT].cache = CACHE_BYPASS;
    program->chip.l2.same_line_cycles = 30;
    for (uint32_t core = 0; core < 3; core++)
        cr_assert_eq(run(load(INPUT, 0, LINE), core, 0).complete_cycle,
                     30 * core + 4 + HIT_CYCLES + MISS_CYCLES);
}

Test(memory, scattered_reads_take_more_of_hbm)
{
    program->chip.hbm.jump_bytes = LINE / 2;
    run(load(INPUT, 0, 100 * LINE), 0, 0);
    cr_assert_eq(memory_drained_cycle(memory), 256 + 36 * 2); // its second chunk follows on
    run(load_rows(INPUT, MIB, 20, 2 * LINE, 8 * LINE), 0, 5000);
    cr_assert_eq(memory_drained_cycle(memory), 5000 + 20 * (1 + 2 * 2));
}

Test(memory, a_read_waits_for_a_line_that_another_is_fetching)
{
    run(load(INPUT, 0, LINE), 0, 0);
    Timing timing = run(load(INPUT, 0, LINE), 1, 50);
    cr_assert_eq(timing.complete_cycle, 2 + MISS_CYCLES + 4 + HIT_CYCLES);
    cr_assert_eq(total().hbm_read_bytes, LINE);
    cr_assert_eq(stats.by_core.items[1].l2_hit_bytes, LINE);
}

Test(memory, readers_of_one_line_take_turns)
{
    program->chip.l2.same_line_cycles = 30;
    run(store(0, LINE), 0, 0);
    for (uint32_t core = 0; core < 3; core++)
        cr_assert_eq(run(load(WORKSPACE, 0, LINE), core, 1000).complete_cycle,
                     1000 + 30 * core + 4 + HIT_CYCLES);
    cr_assert_eq(duration(load_rows(WORKSPACE, 0, 4, 64, 128), 0), 4 + HIT_CYCLES);
}

Test(memory, readers_of_a_line_being_fetched_take_turns_too)
{
    program->chip.l2.same_line_cycles = 30;
    run(load(INPUT, 0, LINE), 0, 0);
    for (uint32_t core = 1; core < CORES; core++)
        cr_assert_eq(run(load(INPUT, 0, LINE), core, 0).complete_cycle,
                     2 + MISS_CYCLES + 30 * core + HIT_CYCLES);
}

Test(memory, short_and_misaligned_rows_are_rounded_up)
{
    duration(load_rows(INPUT, 0, 10, 64, 2 * LINE), 0);
    duration(load_rows(INPUT, MIB + 96, 10, LINE, 2 * LINE), 1);
    total();
    const Traffic *core = stats.by_core.items;
    cr_assert_eq(core[0].read_bytes, 10 * 64);
    cr_assert_eq(core[0].request_bytes, 10 * 128);
    cr_assert_eq(core[0].hbm_read_bytes, 10 * LINE);
    cr_assert_eq(core[0].bursts, 10);
    cr_assert_eq(core[1].request_bytes, 10 * 5 * 128);
    cr_assert_eq(core[1].hbm_read_bytes, 10 * 2 * LINE);
    cr_assert_eq(stats.by_label.items[1].read_bytes, 10 * LINE);
    cr_assert_eq(stats.total.distinct_input_bytes, 10 * 64 + 10 * LINE);
}

Test(memory, distinct_bytes_stop_at_the_end_of_a_tensor)
{
    program->tensors.items[INPUT].type.shape.extent[0] = 1001;
    duration(load(INPUT, 0, 1001), 0);
    duration(load(INPUT, 100, 901), 0);
    cr_assert_eq(total().distinct_input_bytes, 1001);
}

Test(memory, a_band_counts_no_bytes_past_the_end_of_a_tensor)
{
    program->tensors.items[INPUT].type.shape.extent[0] = 9 * LINE - 10;
    for (int64_t column = 0; column < LINE; column += 128)
        duration(load_rows(INPUT, LINE + column, 8, 118, LINE), 0); // Each row fills four sectors.
    cr_assert_eq(total().distinct_input_bytes, 8 * LINE - 10);
}

Test(memory, hbm_reads_fall_to_the_compulsory_bytes_as_l2_grows)
{
    int64_t previous = INT64_MAX;
    for (int64_t l2_bytes = MIB; l2_bytes <= 32 * MIB; l2_bytes *= 2) {
        program->chip.l2_bytes = l2_bytes;
        for (int pass = 0; pass < 3; pass++)
            duration(load(INPUT, 0, 4 * MIB), 0);
        Traffic traffic = total();
        cr_assert_eq(traffic.distinct_input_bytes, 4 * MIB);
        cr_assert_leq(traffic.hbm_read_bytes, previous);
        if (l2_bytes != 4 * MIB)
            cr_assert_eq(traffic.hbm_read_bytes, (l2_bytes < 4 * MIB ? 3 : 1) * 4 * MIB);
        previous = traffic.hbm_read_bytes;
        free_all();
        make_program();
    }
}

static void use_one_set(int64_t ways)
{
    program->chip.l2.ways = ways;
    program->chip.l2_bytes = ways * LINE;
}

Test(memory, a_dirty_line_is_written_back_when_evicted_and_not_before)
{
    use_one_set(4);
    duration(store(0, 4 * LINE), 0);
    cr_assert_eq(memory_drained_cycle(memory), 0);
    run(load(INPUT, 0, 3 * LINE), 1, 20000000);
    cr_assert_eq(memory_drained_cycle(memory), 20000000 + 3 * (2 + 4));
    cr_assert_eq(total().hbm_write_bytes, 3 * LINE);
    cr_assert_eq(stats.by_tensor.items[WORKSPACE].writeback_bytes, 3 * LINE);
    cr_assert_eq(stats.by_tensor.items[INPUT].hbm_write_bytes, 0);
    cr_assert_eq(stats.by_core.items[1].hbm_write_bytes, 3 * LINE);
}

Test(memory, handoffs_are_counted_by_the_traffic_between)
{
    program->chip.l2_bytes = MIB;
    duration(store(0, 8 * LINE), 0);
    duration(load(WORKSPACE, 0, LINE), 0); // its own
    duration(load(WORKSPACE, LINE, LINE), 1);
    duration(load(INPUT, 0, 100 * KIB), 1);
    duration(load(WORKSPACE, 2 * LINE, 2 * LINE), 1);
    duration(load(INPUT, MIB, 3 * MIB), 1);
    duration(load(WORKSPACE, 4 * LINE, 4 * LINE), 1);
    cr_assert_eq(total().handoff_bytes, 7 * LINE);
    cr_assert_eq(stats.total.handoff_hit_bytes, 3 * LINE);
    cr_assert_eq(stats.handoffs[0].hit_bytes, LINE);
    cr_assert_eq(stats.handoffs[1].hit_bytes, 2 * LINE);
    cr_assert_eq(stats.handoffs[6].bytes, 4 * LINE); // from 2 to 4 MiB
    cr_assert_eq(stats.handoffs[6].hit_bytes, 0);
}

Test(memory, bypass_leaves_l2_alone)
{
    program->tensors.items[WORKSPACE].cache = CACHE_BYPASS;
    use_one_set(4);
    duration(load(INPUT, 0, 4 * LINE), 0);
    duration(store(0, 8 * LINE), 0);
    cr_assert_eq(duration(load(WORKSPACE, 0, 128), 1), 1 + HIT_CYCLES + MISS_CYCLES);
    cr_assert_eq(duration(load(INPUT, 0, 4 * LINE), 0), 4 * 4 + HIT_CYCLES);
    total();
    const Traffic *work = &stats.by_tensor.items[WORKSPACE];
    cr_assert_eq(work->hbm_write_bytes, 8 * LINE);
    cr_assert_eq(work->hbm_read_bytes, 128);
    cr_assert_eq(work->l2_read_bytes + work->writeback_bytes + work->handoff_hit_bytes, 0);
}

Test(memory, an_atomic_add_must_fetch_its_line)
{
    Instr add = store(0, LINE);
    add.atomic_add = true;
    cr_assert_eq(duration(add, 0), 4 + HIT_CYCLES + MISS_CYCLES);
    cr_assert_eq(duration(add, 1), 4 + HIT_CYCLES);
    cr_assert_eq(total().hbm_read_bytes, LINE);
    cr_assert_eq(stats.total.read_bytes, 0);
}

Test(memory, prefetch_fills_l2_at_the_pace_of_hbm)
{
    program->tensors.items[INPUT].cache = CACHE_PREFETCH;
    begin_launch();
    for (int64_t cycle = 0; cycle >= 0;)
        cycle = memory_prefetch(memory, cycle);
    cr_assert_eq(memory_drained_cycle(memory), TENSOR_BYTES / LINE * 2);
    cr_assert_eq(duration(load(INPUT, MIB, LINE), 0), 4 + HIT_CYCLES);
    cr_assert_eq(total().prefetch_bytes, TENSOR_BYTES);

    int64_t sampled_bytes = 0;
    VEC_EACH (sample, &stats.hbm_samples) {
        cr_assert_leq(sample->read_bytes, stats.sample_cycles * 256);
        sampled_bytes += sample->read_bytes;
    }
    cr_assert_eq(sampled_bytes, TENSOR_BYTES);
}

Test(memory, the_next_launch_keeps_the_lines_and_nothing_else)
{
    duration(load(INPUT, 0, 4 * LINE), 0);
    duration(store(0, LINE), 0);
    total();
    begin_launch();
    cr_assert_eq(run(load(INPUT, 0, 4 * LINE), 0, 0).complete_cycle, 4 * 4 + HIT_CYCLES);
    duration(load(WORKSPACE, 0, LINE), 1);
    cr_assert_eq(total().hbm_read_bytes, 0);
    cr_assert_eq(stats.total.distinct_input_bytes, 4 * LINE);
    cr_assert_eq(stats.total.handoff_bytes, 0);
}
