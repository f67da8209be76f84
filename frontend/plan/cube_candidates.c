#include "frontend/plan/cube_candidates.h"

#include "frontend/plan/cube_moves.h"
#include "frontend/plan/cube_plan.h"
#include "frontend/plan/sizes.h"

enum { MAX_CANDIDATES = 2000, EVERY_SIZE_UP_TO = 256, ALIGNED_SIZE = 64, MAX_PIECES_IN_L1 = 16 };

// Lists multiples of `grain`: all the small ones, and then those that leave no slack in the last
// tile or that keep transfers aligned.
static Sizes useful_sizes(int64_t length, int64_t grain, int64_t limit)
{
    Sizes sizes = {0};
    for (int64_t size = grain; size <= min_i64(limit, round_up(length, grain)); size += grain)
        if (size <= EVERY_SIZE_UP_TO || size == balanced_size(length, size, grain) ||
            size % ALIGNED_SIZE == 0)
            VEC_PUSH(&sizes, size);
    return sizes;
}

static CubeCandidate priced(const Chip *chip, const CubeWorkload *work, const CubeTile *tile,
                            KnownPrices *known)
{
    const CubeJob job = {chip, &work->problem, chip->cores[CORE_CUBE], 1, work->conditions, known};
    MatmulPlan asked = work->asked;
    asked.tile = *tile;
    if (!asked.split_k && tile->l0[DIM_M] && !work->may_split_stated_tile)
        asked.split_k = 1;
    Shortlist plans = matmul_shortlist(&job, &asked);
    const CubeCandidate candidate = {plans.items[0].cube, plans.items[0].cycles};
    VEC_FREE(&plans);
    return candidate;
}

CubeCandidate cube_candidate(const Chip *chip, const CubeWorkload *work, const CubeTile *tile)
{
    return priced(chip, work, tile, NULL);
}

static int compare_candidates(const void *first, const void *second)
{
    const CubeCandidate *a = first, *b = second;
    if (a->cycles != b->cycles)
        return a->cycles < b->cycles ? -1 : 1;
    const CubeTile *x = &a->plan.tile, *y = &b->plan.tile;
    for (size_t dim = 0; dim < DIM_COUNT; dim++) {
        if (x->l0[dim] != y->l0[dim])
            return compare_i64(y->l0[dim], x->l0[dim]);
        if (x->l1[dim] != y->l1[dim])
            return compare_i64(y->l1[dim], x->l1[dim]);
    }
    return 0;
}

// Tells whether two tiles of one block size would run much alike. The depth in L0 tells them apart
// only where it moves the ends of the parts of K.
static bool are_alike(const MatmulProblem *problem, const MatmulPlan *a, const MatmulPlan *b)
{
    return a->tile.l1[DIM_K] == b->tile.l1[DIM_K] &&
           cube_block_is_cut(&a->tile) == cube_block_is_cut(&b->tile) &&
           ((a->split_k == 1 && b->split_k == 1) ||
            matmul_part_k(problem, a) == matmul_part_k(problem, b));
}

// Tries the depths along K for a tile whose other extents are set.
static void add_depths(const Chip *chip, const CubeWorkload *work, CubeTile tile,
                       KnownPrices *known, CubeCandidates *found)
{
    const int64_t k = work->problem.extent[DIM_K], grain = cube_tile_grain(&work->problem);
    const int64_t whole_k = round_up(k, grain);
    for (int64_t step = 1, k0 = 0; k0 < whole_k; step = next_step(step)) {
        tile.l0[DIM_K] = tile.l1[DIM_K] = k0 = min_i64(step * grain, whole_k);
        if (!cube_tile_fits(chip, &work->problem, &tile))
            return;
        for (int64_t pieces = 1, k1 = 0; k1 < k && pieces <= MAX_PIECES_IN_L1;
             pieces = next_step(pieces)) {
            tile.l1[DIM_K] = k1 = k0 * min_i64(pieces, ceil_div(k, k0));
            if (cube_tile_fits(chip, &work->problem, &tile))
                VEC_PUSH(found, priced(chip, work, &tile, known));
        }
    }
}

// A block of L1 may be cut for L0 into so many rows and columns of pieces. The first is no cut.
static const int64_t cuts[][2] = {{1, 1}, {1, 2}, {2, 1}, {1, 4}, {4, 1}};

// Tries the first `cut_count` cuts of a block, and keeps the best of each kind.
static void add_block(const Chip *chip, const CubeWorkload *work, int64_t rows, int64_t cols,
                      size_t cut_count, KnownPrices *known, CubeCandidates *kept)
{
    CubeCandidates found = {0};
    for (size_t i = 0; i < cut_count; i++) {
        const CubeTile tile = {.l0 = {[DIM_M] = rows / cuts[i][0], [DIM_N] = cols / cuts[i][1]},
                               .l1 = {[DIM_M] = rows, [DIM_N] = cols}};
        if (rows % (cube_tile_row_grain(&work->problem) * cuts[i][0]) == 0 &&
            cols % (cube_tile_grain(&work->problem) * cuts[i][1]) == 0)
            add_depths(chip, work, tile, known, &found);
    }
    VEC_SORT(&found, compare_candidates);
    const size_t first = kept->count;
    VEC_EACH (candidate, &found) {
        bool is_new = true;
        for (size_t i = first; is_new && i < kept->count; i++)
            is_new = !are_alike(&work->problem, &candidate->plan, &kept->items[i].plan);
        if (is_new)
            VEC_PUSH(kept, *candidate);
    }
    VEC_FREE(&found);
}

static CubeCandidates list_candidates(const Chip *chip, const CubeWorkload *work, size_t cut_count)
{
    const MatmulProblem *problem = &work->problem;
    const int64_t longest = chip->buffer_bytes[SPACE_L0C] /
                            accumulator_bytes(FRACTAL_ROWS, FRACTAL_ROWS) * FRACTAL_ROWS;
    Sizes heights = useful_sizes(problem->extent[DIM_M], cube_tile_row_grain(problem), longest);
    Sizes widths = useful_sizes(problem->extent[DIM_N], cube_tile_grain(problem), longest);
    CubeCandidates candidates = {0};
    KnownPrices known = {0};
    VEC_EACH (rows, &heights)
        VEC_EACH (cols, &widths)
            add_block(chip, work, *rows, *cols, cut_count, &known, &candidates);
    known_prices_free(&known);
    VEC_SORT(&candidates, compare_candidates);
    candidates.count = (size_t)min_i64((int64_t)candidates.count, MAX_CANDIDATES);
    VEC_FREE(&heights);
    VEC_FREE(&widths);
    return candidates;
}

CubeCandidates cube_candidates(const Chip *chip, const CubeWorkload *work)
{
    return list_candidates(chip, work, COUNT_OF(cuts));
}

CubeCandidates cube_candidates_of_l0_blocks(const Chip *chip, const CubeWorkload *work)
{
    return list_candidates(chip, work, 1);
}
