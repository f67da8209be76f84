// Every count here follows docs/machine-model.md, from figures that are published and not fitted.
#include "isa/cost/cost.h"

#include "tests/support/expect.h"

#include <criterion/criterion.h>

static Chip chip;

static void load_chip(void)
{
    Diag diag = {0};
    expect_ok(chip_load(&chip, "910B1", NULL, &diag), &diag);
}

TestSuite(cost, .init = load_chip);

static Operand rows_of(Space space, DType dtype, int64_t address, int64_t row_bytes)
{
    return (Operand){.space = space,
                     .dtype = dtype,
                     .address = address,
                     .stride_bytes = {0, row_bytes, dtype_bytes(dtype)}};
}

static Operand dense(DType dtype, int64_t cols, int64_t address)
{
    return rows_of(SPACE_UB, dtype, address, round_up(cols * dtype_bytes(dtype), BLOCK_BYTES));
}

static Instr unary(Opcode op, DType in, DType out, int64_t rows, int64_t cols)
{
    return (Instr){.op = op,
                   .extent = {1, rows, cols},
                   .dst = dense(out, cols, 0),
                   .src = {dense(in, cols, 0)}};
}

static int64_t busy(Instr instr)
{
    return instr_busy_cycles(&chip, &instr);
}

static int64_t mmad(DType dtype, int64_t m, int64_t k, int64_t n)
{
    return busy((Instr){.op = OP_MMAD, .extent = {m, k, n}, .src = {{.dtype = dtype}}});
}

Test(cost, mmad_takes_a_step_for_each_padded_fractal)
{
    cr_assert_eq(mmad(DTYPE_FP16, 128, 64, 256), 2 + 8 * 4 * 16);
    cr_assert_eq(mmad(DTYPE_BF16, 1, 17, 33), 2 + 1 * 2 * 3);
    cr_assert_eq(mmad(DTYPE_INT8, 128, 64, 256), 2 + 8 * 2 * 16);
    cr_assert_eq(mmad(DTYPE_FP32, 16, 24, 16), 2 + 3 * 2);
}

Test(cost, moves_into_l0_carry_whole_fractals)
{
    Instr move = {.op = OP_MOVE,
                  .extent = {1, 20, 64},
                  .dst = {.space = SPACE_L0A, .dtype = DTYPE_FP16},
                  .src = {{.space = SPACE_L1, .dtype = DTYPE_FP16}}};
    cr_assert_eq(busy(move), 2 + 32 * 128 / 256);
    move.dst.space = SPACE_L0B;
    cr_assert_eq(busy(move), 2 + 32 * 128 / 128);
}

Test(cost, short_and_misaligned_rows_cost_whole_requests)
{
    chip.routes[ROUTE_GM_TO_UB] =
        (RouteCost){128, 200, .min_cycles = 20, .outstanding_requests = 50};
    chip.l2.same_slice_cycles = 0;
    Instr load = {.op = OP_MOVE,
                  .extent = {1, 64, 128},
                  .dst = dense(DTYPE_FP32, 128, 0),
                  .src = {rows_of(SPACE_GM, DTYPE_FP32, 0, 4096)}};
    const int64_t request_cycles = 200 / 50;
    cr_assert_eq(busy(load), 64 * request_cycles);
    load.src[0].address = 128; // 256 and 128 bytes of one line, and 128 of the next
    cr_assert_eq(busy(load), 64 * 3 * request_cycles);
    load.src[0].address = 256;
    cr_assert_eq(busy(load), 64 * 2 * request_cycles);
    load.src[0].address = 32; // a whole line, and 128 bytes of the next
    cr_assert_eq(busy(load), 64 * 2 * request_cycles);
    load.src[0].address = 4; // and now five small requests
    cr_assert_eq(busy(load), 64 * 5 * request_cycles);
    load.extent[DIM_COL] = 8;
    cr_assert_eq(busy(load), 64 * request_cycles);
    load.extent[DIM_ROW] = 1;
    cr_assert_eq(busy(load), 20);
}

// Returns the time for 64 rows of `bytes` to go from ND to NZ. A request takes 4 cycles.
static int64_t converted_rows(int64_t bytes, int64_t stride_bytes)
{
    chip.routes[ROUTE_GM_TO_L1_NZ] = (RouteCost){1024, 200, .outstanding_requests = 50};
    chip.dma.same_unit_cycles = 16;
    chip.l2.same_slice_cycles = 0;
    return busy((Instr){.op = OP_MOVE,
                        .extent = {1, 64, bytes},
                        .dst = {.space = SPACE_L1, .dtype = DTYPE_INT8, .nz = true},
                        .src = {rows_of(SPACE_GM, DTYPE_INT8, 0, stride_bytes)}});
}

Test(cost, conversion_joins_short_rows_that_touch_unless_they_are_one_block)
{
    cr_assert_eq(converted_rows(64, 64), 64 / 8 * 4);
    cr_assert_eq(converted_rows(256, 256), 64 / 2 * 4);
    cr_assert_eq(converted_rows(256, 512), 64 * 4);
    cr_assert_eq(converted_rows(32, 512), 64 * 4);
    cr_assert_eq(converted_rows(32, 32), 64 * 4 + 48 * 16); // Three in four share a unit.
}

Test(cost, an_mmad_takes_longer_if_it_accumulates)
{
    const Instr step = {.op = OP_MMAD,
                        .accumulate = true,
                        .extent = {128, 64, 256},
                        .src = {{.dtype = DTYPE_FP16}}};
    cr_assert_eq(busy(step), 2 + 11 + 512);
}

Test(cost, fixpipe_is_limited_by_elements_as_well_as_bytes)
{
    Instr store = {.op = OP_MOVE,
                   .extent = {1, 128, 256},
                   .dst = rows_of(SPACE_GM, DTYPE_INT8, 0, 256),
                   .src = {{.space = SPACE_L0C, .dtype = DTYPE_INT32}}};
    cr_assert_eq(busy(store), 128 * 256 / 64);
}

Test(cost, a_launch_grows_with_each_doubling_of_its_cores)
{
    chip.clock_mhz = 1000;
    chip.launch.start_ns = 500;
    chip.launch.doubling_ns[CORE_CUBE] = 1000;
    chip.launch.doubling_ns[CORE_VECTOR] = 100;
    chip.launch.mixed_ns = 30;
    cr_assert_eq(chip_start_cycles(&chip, 1, 0), 500);
    cr_assert_eq(chip_start_cycles(&chip, 8, 0), 500 + 3000);
    cr_assert_eq(chip_start_cycles(&chip, 0, 48), 500 + 550);
    cr_assert_eq(chip_start_cycles(&chip, 1, 1), 500 + 4500 + 30);
}

Test(cost, dense_rows_share_repeats)
{
    Instr exp = unary(OP_VEXP, DTYPE_FP32, DTYPE_FP32, 20, 72); // nine blocks a row
    cr_assert_eq(busy(exp), 2 * 23);
    exp.src[0].stride_bytes[DIM_ROW] = 1024; // three runs of eight rows, for each column of blocks
    cr_assert_eq(busy(exp), 2 * 3 * 9);
    cr_assert_eq(busy(unary(OP_VEXP, DTYPE_FP32, DTYPE_FP32, 64, 1)), 2 * 8);
    cr_assert_eq(busy(unary(OP_VEXP, DTYPE_FP16, DTYPE_FP16, 1, 1024)), 4 * 8);
    cr_assert_eq(busy(unary(OP_VABS, DTYPE_FP32, DTYPE_FP32, 1, 1)), 3);
}

// A pass here has 32 repeats, a number takes 3 cycles to fill in, and the latency is 24.
Test(cost, a_multiply_add_is_one_pass_if_it_overwrites_a_source)
{
    const Operand number = {.space = SPACE_IMMEDIATE, .dtype = DTYPE_FP32};
    Instr horner = unary(OP_VMADD, DTYPE_FP32, DTYPE_FP32, 16, 128), axpy = horner;
    horner.src[1] = axpy.src[0] = dense(DTYPE_FP32, 128, 8192 + 256);
    horner.src[2] = axpy.src[1] = number;
    axpy.src[2] = axpy.dst;
    cr_assert_eq(busy(axpy), 32);
    cr_assert_eq(busy(horner), 3 + 32);
    horner.dst.address = 32768;
    cr_assert_eq(busy(horner), 32 + 24 + 3 + 32);
    axpy.src[1] = dense(DTYPE_FP32, 128, 32768); // Two of any three sources share a bank group.
    cr_assert_eq(busy(axpy), 64);
}

Test(cost, a_second_source_costs_by_where_it_lies)
{
    Instr add = unary(OP_VADD, DTYPE_FP32, DTYPE_FP32, 16, 128);
    add.src[1] = (Operand){.space = SPACE_IMMEDIATE, .dtype = DTYPE_FP32};
    cr_assert_eq(busy(add), 32);
    add.src[1] = dense(DTYPE_FP32, 128, 8192);
    cr_assert_eq(busy(add), 64);
    add.src[1].address += 256;
    cr_assert_eq(busy(add), 32);
    add.src[1] = dense(DTYPE_FP32, 1, 8192);
    add.src[1].stride_bytes[DIM_COL] = 0;
    cr_assert_eq(busy(add), 3 + 24 + 64);
}

Test(cost, a_cast_that_the_hardware_lacks_is_several)
{
    cr_assert_eq(busy(unary(OP_VCAST, DTYPE_FP32, DTYPE_BF16, 1, 4096)), 64);
    cr_assert_eq(busy(unary(OP_VCAST, DTYPE_INT8, DTYPE_FP16, 1, 4096)), 32);
    cr_assert_eq(busy(unary(OP_VCAST, DTYPE_FP32, DTYPE_INT8, 1, 4096)), 64 + 24 + 32);
    cr_assert_eq(busy(unary(OP_VCAST, DTYPE_FP16, DTYPE_BF16, 1, 4096)), 64 + 24 + 64);
    cr_assert_eq(busy(unary(OP_VCAST, DTYPE_FP16, DTYPE_INT16, 1, 4096)), 32);
    cr_assert_eq(busy(unary(OP_VCAST, DTYPE_INT16, DTYPE_INT32, 1, 4096)), 64 + 24 + 64);
    cr_assert_eq(busy(unary(OP_VCAST, DTYPE_FP32, DTYPE_UINT8, 1, 4096)), 64 + 24 + 32);
    cr_assert_eq(busy(unary(OP_VCAST, DTYPE_BF16, DTYPE_INT8, 1, 4096)), 64 + 24 + 64 + 24 + 32);
}

Test(cost, a_reduction_takes_the_cheaper_of_two_ways)
{
    cr_assert_eq(busy(unary(OP_VSUM, DTYPE_FP32, DTYPE_FP32, 2, 64)), 2 * 7);
    cr_assert_eq(busy(unary(OP_VSUM, DTYPE_FP32, DTYPE_FP32, 32, 512)), 256 + 38 + 32 + 38 + 4);
    cr_assert_eq(busy(unary(OP_VAMAX, DTYPE_FP16, DTYPE_FP16, 4, 512)), 2 * 12 + 24 + 4 * 7);
}

static int64_t busy_by_row(Instr instr)
{
    instr.by_row = true;
    return busy(instr);
}

// A short step takes 3 cycles, and a barrier 24.
Test(cost, by_row_charges_the_loops_of_the_tile_library)
{
    cr_assert_eq(busy_by_row(unary(OP_VABS, DTYPE_FP32, DTYPE_FP32, 8, 100)), 2 * 8);
    cr_assert_eq(busy_by_row(unary(OP_VSUM, DTYPE_FP32, DTYPE_FP32, 64, 256)),
                 3 * (64 + 24) + 64 * 7);
    const Instr by_blocks = unary(OP_VSUM, DTYPE_FP32, DTYPE_FP32, 32, 256);
    cr_assert_eq(busy_by_row(by_blocks), busy(by_blocks));
    cr_assert_eq(busy_by_row(unary(OP_VLT, DTYPE_FP32, DTYPE_INT8, 2, 64)), 2 * (8 * 3 + 5 * 24));

    Instr select = unary(OP_VSELECT, DTYPE_INT8, DTYPE_FP32, 64, 256);
    select.src[1] = select.src[2] = select.dst;
    cr_assert_eq(busy_by_row(select), 64 * (5 * 3 + 4 + 4 * 24));

    Instr spread = unary(OP_VCOPY, DTYPE_FP32, DTYPE_FP32, 8, 128);
    spread.src[0].stride_bytes[DIM_ROW] = 0;
    cr_assert_eq(busy_by_row(spread), 8 * 3);
    // Two flags are four instructions and two cycles, and the load takes 8.
    spread.src[0] = (Operand){.space = SPACE_UB, .dtype = DTYPE_FP32, .stride_bytes = {0, 32, 0}};
    cr_assert_eq(busy_by_row(spread), 8 * (4 * 3 + 2 + 8 + 3) + 7 * 24);

    Instr fold = unary(OP_VMAX, DTYPE_FP32, DTYPE_FP32, 4, 64);
    fold.serial = true;
    cr_assert_eq(busy(fold), 4 * 3 + 3 * 24);
}

Test(cost, by_row_keeps_touching_rows_apart)
{
    chip.l2.min_turn_bytes = chip.l2.line_bytes;
    // 64 KiB is 128 whole lines, or 1024 rows.
    Instr load = unary(OP_MOVE, DTYPE_FP16, DTYPE_FP16, 1024, 32);
    load.src[0].space = SPACE_GM;
    const double joined_cycles = gm_move_cost(&chip, &load).l2_cycles;
    load.by_row = true;
    cr_assert_float_eq(gm_move_cost(&chip, &load).l2_cycles / joined_cycles, 1024.0 / 128, 1e-9);
}
