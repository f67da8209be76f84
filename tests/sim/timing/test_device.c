// Several programs are launched on one device, whose cycles and hits are counted by hand.
#include "tests/sim/timing/toy.h"

#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>
#include <malloc.h>

// A block is 8 lines, which hold a port for 128 cycles.
enum { LINE = 512, BLOCK = 8 * LINE, PORT_CYCLES = 128, MISS_CYCLES = 200 };
enum {
    STORED = PORT_CYCLES + STORE_LATENCY,
    HIT = PORT_CYCLES + LOAD_LATENCY,
    MISS = HIT + MISS_CYCLES
};
enum { A = 0x7F00, B = 0x100, C = 0x4000 };

static Chip chip;
static Device *device;
static SimResult result;

static void describe_chip(void)
{
    Program *toy = toy_program(SCHED_STATIC, 1);
    chip = toy->chip;
    chip.hbm.latency_ns = MISS_CYCLES;
    program_free(toy);
}

static void free_all(void)
{
    sim_result_free(&result);
    device_free(device);
}

TestSuite(device, .init = describe_chip, .fini = free_all);

static void shrink_l2_to_one_set(int64_t blocks)
{
    chip.l2.ways = blocks * BLOCK / LINE;
    chip.l2_bytes = blocks * BLOCK;
}

static void add_tensor(Program *program, Role role, int64_t bytes)
{
    const TensorType type = {.dtype = DTYPE_FP32, .shape = {1, {bytes / 4}}};
    program_add_tensor(program, &(Tensor){.name = "x", .type = type, .role = role});
}

// Its one task loads or stores the first block of its first tensor.
static Program *mover(bool stores, Role role, int64_t bytes)
{
    Program *program = program_new("mover", &chip, SCHED_STATIC);
    add_tensor(program, role, bytes);
    program_label(program, "");
    Instr move = stores ? toy_store(PORT_CYCLES, LOW) : toy_load(PORT_CYCLES, LOW);
    move.dst.address = 0;
    toy_task(program, ROUTINE(program, move), 0);
    return program;
}

static Program *producer(void)
{
    return mover(true, ROLE_OUTPUT, BLOCK);
}

static Program *consumer(void)
{
    return mover(false, ROLE_INPUT, BLOCK);
}

// Frees the program, to which the device must keep no pointer.
static Diag try_launch(Program *program, const TensorPlace *places)
{
    if (!device)
        device = device_new(&chip);
    Diag diag = {0};
    sim_result_free(&result);
    device_launch(device, program, places, &(TimingOptions){0}, &result, &diag);
    program_free(program);
    return diag;
}

static int64_t launch_all(Program *program, const TensorPlace *places)
{
    const Diag diag = try_launch(program, places);
    if (!diag_ok(&diag)) // A passing assertion is too slow to make thousands of times.
        expect_ok(false, &diag);
    return result.cycles;
}

#define LAUNCH(program, ...) launch_all(program, &(TensorPlace){.buffer = __VA_ARGS__})

static void expect_refused(Program *program, const TensorPlace *places, const char *message)
{
    const Diag diag = try_launch(program, places);
    cr_assert_eq(diag.status, STATUS_INVALID);
    expect_contains(diag.message, message);
    cr_assert(eq(i64, result.cycles, 0));
}

Test(device, a_consumer_hits_what_another_program_produced)
{
    cr_assert(eq(i64, LAUNCH(producer(), A), STORED));
    cr_assert(eq(i64, LAUNCH(consumer(), B), MISS));
    cr_assert(eq(i64, result.work.traffic.hbm_read_bytes, BLOCK));

    cr_assert(eq(i64, LAUNCH(consumer(), A), HIT));
    expect_exact_sums(&result);
    const Traffic *traffic = &result.tensors.items[0].traffic;
    cr_assert(eq(i64, traffic->l2_hit_bytes, BLOCK));
    cr_assert(eq(i64, traffic->distinct_input_bytes, BLOCK));
    cr_assert(eq(i64, traffic->hbm_read_bytes + traffic->write_bytes + traffic->handoff_bytes, 0));
    cr_assert(eq(i64, device_cycle(device), STORED + MISS + HIT));
}

Test(device, a_dirty_start_makes_each_new_line_evict_one)
{
    shrink_l2_to_one_set(2);
    chip.hbm.gb_per_s = 4;
    chip.hbm.write_efficiency = 1;
    Program *program = producer();
    Diag diag = {0};
    expect_ok(device_launch_alone(program, L2_DIRTY, &(TimingOptions){0}, &result, &diag), &diag);
    cr_assert(eq(i64, result.work.traffic.hbm_write_bytes, BLOCK));
    cr_assert(eq(i64, result.tensors.items[0].traffic.hbm_write_bytes, 0));
    cr_assert(eq(i64, result.cycles, BLOCK / 4 + STORE_LATENCY));
    program_free(program);
}

Test(device, a_tensor_with_no_buffer_or_a_released_one_starts_cold)
{
    cr_assert(eq(i64, launch_all(consumer(), NULL), MISS));
    cr_assert(eq(i64, launch_all(consumer(), NULL), MISS));
    cr_assert(eq(i64, LAUNCH(consumer(), A), MISS));
    device_release(device, B);
    cr_assert(eq(i64, LAUNCH(consumer(), A), HIT));
    device_release(device, A);
    cr_assert(eq(i64, LAUNCH(consumer(), A), MISS));
}

Test(device, slices_share_only_the_lines_that_they_overlap)
{
    LAUNCH(producer(), A, BLOCK, 4 * BLOCK);
    cr_assert(eq(i64, LAUNCH(consumer(), A, BLOCK), HIT));
    cr_assert(eq(i64, LAUNCH(consumer(), A, 3 * BLOCK), MISS));
    LAUNCH(consumer(), A, BLOCK + 3 * LINE);
    cr_assert(eq(i64, result.work.traffic.l2_hit_bytes, 5 * LINE));

    // This one starts 4 bytes before line 7, so it touches lines 6 to 14, and lacks 6 and 7.
    LAUNCH(consumer(), A, 7 * LINE - 4);
    cr_assert(eq(i64, result.work.traffic.hbm_read_bytes, 2 * LINE));
    cr_assert(eq(i64, result.work.traffic.distinct_input_bytes, BLOCK));
}

Test(device, a_launch_pays_for_evicting_an_earlier_one_s_dirty_lines)
{
    shrink_l2_to_one_set(1);
    chip.hbm.gb_per_s = 8;
    chip.hbm.write_efficiency = 1;
    LAUNCH(producer(), A);
    device_release(device, A);
    cr_assert(eq(i64, LAUNCH(producer(), B), BLOCK / 8 + STORE_LATENCY));
    cr_assert(eq(i64, result.inherited_writeback_bytes, BLOCK));
    cr_assert(eq(i64, result.work.traffic.hbm_write_bytes, BLOCK));
    cr_assert(eq(i64, result.labels.items[0].work.traffic.writeback_bytes, BLOCK));
    cr_assert(eq(i64, result.tensors.items[0].traffic.writeback_bytes, 0));

    // The second tensor is the last quarter of B, and the third lies inside the second.
    Program *program = producer();
    add_tensor(program, ROLE_INPUT, 2 * LINE);
    add_tensor(program, ROLE_INPUT, 4);
    launch_all(program, (TensorPlace[]){{C, 0, 0}, {B, 6 * LINE, 0}, {B, 6 * LINE + 8, 0}});
    cr_assert(eq(i64, result.tensors.items[1].traffic.writeback_bytes, 2 * LINE));
    cr_assert(eq(i64, result.inherited_writeback_bytes, 6 * LINE));
    cr_assert(eq(i64, result.work.traffic.writeback_bytes, BLOCK));
}

Test(device, l2_remembers_the_order_of_use_from_launch_to_launch)
{
    shrink_l2_to_one_set(2);
    LAUNCH(consumer(), A);
    LAUNCH(consumer(), B);
    LAUNCH(consumer(), A);
    LAUNCH(consumer(), C);
    cr_assert(eq(i64, LAUNCH(consumer(), A), HIT));
    cr_assert(eq(i64, LAUNCH(consumer(), B), MISS));
}

Test(device, launches_write_over_each_other_s_workspace)
{
    shrink_l2_to_one_set(1);
    launch_all(mover(true, ROLE_WORKSPACE, 2 * BLOCK), NULL);
    launch_all(mover(true, ROLE_WORKSPACE, BLOCK), NULL);
    cr_assert(eq(i64, result.work.traffic.writeback_bytes, 0));
    launch_all(mover(true, ROLE_WORKSPACE, 3 * BLOCK), NULL); // It has to move.
    cr_assert(eq(i64, result.inherited_writeback_bytes, BLOCK));
}

Test(device, a_prefetch_follows_its_tensors_wherever_they_lie)
{
    LAUNCH(consumer(), A, 0, 2 * BLOCK);
    Program *program = consumer();
    add_tensor(program, ROLE_INPUT, 2 * BLOCK);
    VEC_EACH (tensor, &program->tensors)
        tensor->cache = CACHE_PREFETCH;
    launch_all(program, (TensorPlace[]){{B, 0, 0}, {A, 0, 0}});
    cr_assert(eq(i64, result.tensors.items[1].traffic.prefetch_bytes, BLOCK));
}

Test(device, recycled_addresses_hold_nothing_of_their_last_owner)
{
    chip.hbm_bytes = 3 * BLOCK;
    LAUNCH(producer(), A);
    for (int32_t i = 0; i < 20; i++) {
        cr_assert(eq(i64, LAUNCH(consumer(), B), MISS));
        device_release(device, B);
    }
    cr_assert(eq(i64, LAUNCH(consumer(), A), HIT));
}

Test(device, a_refused_launch_changes_nothing)
{
    chip.hbm_bytes = 3 * BLOCK;
    LAUNCH(producer(), A, 0, 2 * BLOCK);
    expect_refused(consumer(), &(TensorPlace){A, BLOCK + 4, 0}, "outside its buffer of 8192");
    expect_refused(consumer(), &(TensorPlace){B, -4, 0}, "from offset -4");
    expect_refused(consumer(), &(TensorPlace){B, 0, -1}, "outside its buffer");
    expect_refused(consumer(), &(TensorPlace){A, 0, BLOCK}, "was created with 8192");
    expect_refused(consumer(), &(TensorPlace){B, INT64_MAX, 0}, "HBM holds 12288");

    Program *program = consumer();
    add_tensor(program, ROLE_WORKSPACE, 4);
    expect_refused(program, (TensorPlace[]){{B, 0, 0}, {0}}, "take 12292 bytes");
    program = consumer();
    program->chip.clock_mhz = 999;
    expect_refused(program, NULL, "cores.clock_mhz is 999, and the device's is 1000");

    program = consumer(); // Two tensors of one new buffer take its bytes once.
    add_tensor(program, ROLE_INPUT, BLOCK);
    cr_assert(eq(i64, launch_all(program, (TensorPlace[]){{C, 0, 0}, {C, 0, 0}}), MISS));
    cr_assert(eq(i64, LAUNCH(consumer(), A), HIT));
    cr_assert(eq(i64, device_cycle(device), STORED + MISS + HIT));
}

Test(device, it_can_be_used_after_a_cancelled_launch)
{
    LAUNCH(producer(), A);
    sim_result_free(&result);
    Program *program = consumer();
    const atomic_bool cancel = true;
    Diag diag = {0};
    cr_assert_not(
        device_launch(device, program, NULL, &(TimingOptions){.cancel = &cancel}, &result, &diag));
    cr_assert(eq(i64, LAUNCH(program, A), HIT));
    cr_assert(eq(i64, device_cycle(device), STORED + HIT));
}

static int64_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

// Each launch touches another page of the line tables, which would add up to 80 MB.
Test(device, thousands_of_launches_take_bounded_memory)
{
    shrink_l2_to_one_set(2);
    chip.hbm_bytes = 4 * (int64_t)GIB;
    const int64_t before = heap_bytes();
    for (BufferId id = 1; id <= 2500; id++) {
        LAUNCH(mover(true, ROLE_OUTPUT, 7 * MIB), id);
        device_release(device, id - 1);
    }
    cr_assert(eq(i64, result.inherited_writeback_bytes, BLOCK));
    cr_assert(lt(i64, heap_bytes() - before, 2 * MIB));
}
