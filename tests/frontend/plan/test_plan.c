// The planner is given problems by hand here, with no graph and no compiler.
#include "frontend/plan/advice.h"
#include "frontend/plan/cube_candidates.h"
#include "frontend/plan/vector_candidates.h"
#include "frontend/plan/vector_rule.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

static Chip chip;

static void load_chip(void)
{
    Diag diag = {0};
    expect_ok(chip_load(&chip, "910B1", NULL, &diag), &diag);
}

TestSuite(plan, .init = load_chip);

static Shape matrix(int64_t rows, int64_t cols)
{
    return (Shape){2, {rows, cols}};
}

// It computes exp(x) + x in fp32, so x outlives the first op. Release it with VEC_FREE of its ops.
static Workload exp_plus(int64_t rows, int64_t cols, Shape tile)
{
    const Shape domain = matrix(rows, cols);
    const VectorValue x = {0, DTYPE_FP32, .extent = domain},
                      power = {1, DTYPE_FP32, .extent = domain},
                      sum = {2, DTYPE_FP32, .extent = domain};
    Workload workload = {.vector = {.problem = {.domain = domain, .cores = 48},
                                    .repeats = 1,
                                    .tile = tile,
                                    .is_stated = true}};
    VEC_PUSH(&workload.vector.problem.ops,
             (VectorOp){OP_VEXP, domain, power, {x}, .operand_count = 1});
    VEC_PUSH(&workload.vector.problem.ops,
             (VectorOp){OP_VADD, domain, sum, {power, x}, 2, .is_stored = true});
    return workload;
}

static double cycles_with(const Workload *workload, int64_t rows, int64_t cols)
{
    const Shape tile = matrix(rows, cols);
    return vector_candidate(&chip, &workload->vector, &tile).cycles;
}

Test(plan, ub_holds_the_values_that_are_alive_together)
{
    Workload workload = exp_plus(64, 100, matrix(4, 100));
    Lifetimes lives = vector_lifetimes(&workload.vector.problem);
    // The sum takes an operand's place, and a row of 400 bytes is padded to 416.
    cr_assert_eq(ub_peak_bytes(&lives, &workload.vector.tile), 2 * 4 * 416);
    VEC_FREE(&lives);
    VEC_FREE(&workload.vector.problem.ops);
}

Test(plan, each_fault_of_a_vector_tile_raises_its_price)
{
    Workload workload = exp_plus(4608, 1024, matrix(8, 1024));
    workload.vector.problem.cores = 4; // So few are not held up by L2.
    const double good = cycles_with(&workload, 8, 1024);
    cr_assert_gt(cycles_with(&workload, 24, 1024), 1.3 * good, "it fills UB");
    cr_assert_gt(cycles_with(&workload, 1, 128), 3 * good, "it is tiny");
    cr_assert_gt(cycles_with(&workload, 1024, 8), 3 * good, "its rows are short");
    workload.vector.repeats = 10;
    cr_assert_gt(cycles_with(&workload, 8, 1024), 8 * good);
    VEC_FREE(&workload.vector.problem.ops);
}

Test(plan, every_vector_candidate_fits_ub_and_the_domain)
{
    Workload workload = exp_plus(300, 40000, matrix(1, 64));
    VectorCandidates candidates = vector_candidates(&chip, &workload.vector);
    int64_t largest = 0;
    VEC_EACH (candidate, &candidates) {
        cr_assert(candidate->tile.extent[0] <= 300 && candidate->tile.extent[1] <= 40000);
        largest = max_i64(largest, shape_elements(&candidate->tile));
    }
    // Two fp32 values share 192 KiB.
    cr_assert(largest <= 24 * KIB && largest > 16 * KIB, "%ld", largest);
    VEC_FREE(&candidates);
    VEC_FREE(&workload.vector.problem.ops);
}

Test(plan, vector_advice_is_for_stated_tiles_that_can_be_beaten)
{
    // Four subgraphs leave 44 cores idle, and a row for each core leaves none. The cores start
    // for nothing here, so that all are worth using.
    chip.launch.start_ns = chip.launch.doubling_ns[CORE_VECTOR] = 0;
    Workload workload = exp_plus(48, 2048, matrix(12, 2048));
    cr_assert_str_eq(advise_tile(&chip, &workload, CORE_VECTOR).tile.text, "1x2048");
    cr_assert_gt(advise_tile(&chip, &workload, CORE_VECTOR).saving, 0.5);
    cr_assert_str_empty(advise_tile(&chip, &workload, CORE_CUBE).tile.text);

    workload.vector.swapped_axes[1] = 1;
    cr_assert_str_eq(advise_tile(&chip, &workload, CORE_VECTOR).tile.text, "2048x1");

    workload.vector.is_stated = false;
    cr_assert_str_empty(advise_tile(&chip, &workload, CORE_VECTOR).tile.text);

    workload.vector.is_stated = true;
    workload.vector.tile = vec_tile_by_rule(&chip, &workload.vector.problem);
    cr_assert_str_empty(advise_tile(&chip, &workload, CORE_VECTOR).tile.text);
    VEC_FREE(&workload.vector.problem.ops);
}

Test(plan, vector_advice_uses_few_cores_where_they_are_slow_to_start)
{
    // Each doubling costs more than all the work, so the tile is the largest that fits twice.
    chip.launch.doubling_ns[CORE_VECTOR] = 1e5;
    Workload workload = exp_plus(48, 2048, matrix(1, 2048));
    cr_assert_str_eq(advise_tile(&chip, &workload, CORE_VECTOR).tile.text, "4x2048");
    VEC_FREE(&workload.vector.problem.ops);
}

Test(plan, cube_candidates_are_legal_and_the_quickest_comes_first)
{
    const MatmulProblem problems[] = {
        {1, {100, 300, 200}, DTYPE_FP16, DTYPE_FP16, .has_bias = true},
        {3, {40, 2000, 96}, DTYPE_INT8, DTYPE_INT32, .trans_a = true},
        {1, {1, 512, 1000}, DTYPE_FP32, DTYPE_FP32, .trans_b = true},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        CubeCandidates candidates = cube_candidates(&chip, &(CubeWorkload){.problem = problems[i]});
        cr_assert_gt(candidates.count, 10);
        VEC_EACH (candidate, &candidates) {
            Diag diag = {0};
            expect_ok(cube_tile_check(&chip, &problems[i], &candidate->plan.tile, NO_SITE, &diag),
                      &diag);
            cr_assert_eq(candidate->plan.split_k, 1, "a stated tile keeps K whole");
            cr_assert(candidate == candidates.items || candidate[-1].cycles <= candidate->cycles);
        }
        VEC_FREE(&candidates);
    }
}

Test(plan, rows_too_far_apart_for_one_move_make_a_narrow_block_dearer)
{
    // A row of B's block has 128 bytes. Past 65,535 columns, each is a move of its own.
    const CubeTile tile = {.l0 = {64, 64, 64}, .l1 = {64, 256, 64}};
    CubeWorkload work = {.problem = {.batch = 1,
                                     .extent = {64, 512, 65536 - 256},
                                     .dtype = DTYPE_FP16,
                                     .out_dtype = DTYPE_FP16}};
    const double near = cube_candidate(&chip, &work, &tile).cycles;
    work.problem.extent[DIM_N] += 512;
    cr_assert_gt(cube_candidate(&chip, &work, &tile).cycles, 1.5 * near);
}

// One row would go out in bursts of 32 bytes. Eight make each burst two whole requests.
Test(plan, wide_rows_are_stored_in_nz_order_by_tall_tiles)
{
    Workload workload = exp_plus(768, 50000, matrix(1, 64));
    workload.vector.problem.stores_strips = true;
    cr_assert_geq(vec_tile_by_rule(&chip, &workload.vector.problem).extent[0], 8);
    VEC_FREE(&workload.vector.problem.ops);
}
