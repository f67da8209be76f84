// The search has two stages. Every useful block and split is priced at a usual depth, with no
// merging and with what would share its tiles out evenly. The best are then tried at other depths
// and merges.
#include "frontend/plan/cube_plan.h"

#include "frontend/plan/cube_moves.h"
#include "frontend/plan/sizes.h"

#include <assert.h>
#include <math.h>

enum {
    MAX_TILE_SIDE = 1024,
    MAX_AUTO_SPLIT = 24,
    MAX_AUTO_REUSE = 16,
    // Longer rows of a block seldom gain, and delay the first mmad.
    BLOCK_ROW_BYTES = 512,
    // Rows that indices choose are a transfer each, so they gain up to this length.
    CHOSEN_ROW_BYTES = 2 * KIB,
    MIN_BLOCK_BYTES = 64 * KIB,

    BLOCKS_KEPT = 16,
    VARIANTS_KEPT = 3, // Each block keeps so many.
};

// A block whose floor is this far above the best price is not priced.
static const double HOPELESS = 1.15;

static bool fits_twice(const CubeJob *job, const CubeTile *tile)
{
    CubeTile doubled = *tile;
    doubled.l0[DIM_K] *= 2;
    doubled.l1[DIM_K] *= 2;
    return cube_tile_fits(job->chip, job->problem, &doubled);
}

static bool chosen_rows_run_along_k(const MatmulProblem *p)
{
    return (p->a_is_indexed && !p->trans_a) || (p->b_is_indexed && p->trans_b);
}

// Cuts K into the fewest blocks that fit twice, down to rows of CHOSEN_ROW_BYTES.
static void lengthen_chosen_rows(const CubeJob *job, int64_t k, CubeTile *tile)
{
    CubeTile deeper = *tile;
    for (int64_t blocks = ceil_div(k * dtype_bytes(job->problem->dtype), CHOSEN_ROW_BYTES);
         blocks < ceil_div(k, tile->l1[DIM_K]); blocks += ceil_div(blocks, 4)) {
        deeper.l1[DIM_K] = round_up(ceil_div(k, blocks), tile->l0[DIM_K]);
        if (fits_twice(job, &deeper)) {
            *tile = deeper;
            return;
        }
    }
}

// Deepens a tile along K while two copies fit. Returns false if even the shallowest does not.
static bool deepen(const CubeJob *job, int64_t k, CubeTile *tile)
{
    const MatmulProblem *p = job->problem;
    const int64_t element_bytes = dtype_bytes(p->dtype);
    tile->l0[DIM_K] = tile->l1[DIM_K] = cube_tile_grain(p);
    if (!fits_twice(job, tile))
        return false;
    while (
        tile->l1[DIM_K] < k &&
        (tile->l1[DIM_K] * element_bytes < BLOCK_ROW_BYTES ||
         (tile->l1[DIM_M] + tile->l1[DIM_N]) * tile->l1[DIM_K] * element_bytes < MIN_BLOCK_BYTES)) {
        CubeTile deeper = *tile;
        deeper.l1[DIM_K] *= 2;
        if (!fits_twice(job, &deeper))
            break;
        *tile = deeper;
        deeper.l0[DIM_K] *= 2;
        if (fits_twice(job, &deeper))
            *tile = deeper;
    }
    if (chosen_rows_run_along_k(p))
        lengthen_chosen_rows(job, k, tile);
    return true;
}

// Lists the sides worth trying along m or n, largest first: for a growing number of tiles, the
// smallest that makes no more, and beside it the smallest whose rows in GM keep to requests.
static Sizes useful_sides(const CubeJob *job, int32_t dim)
{
    const MatmulProblem *p = job->problem;
    const int64_t length = p->extent[dim];
    const int64_t grain = dim == DIM_M ? cube_tile_row_grain(p) : cube_tile_grain(p);
    const int64_t line = max_i64(grain, job->chip->l2.line_bytes / dtype_bytes(p->dtype));
    const bool lies_along_rows = dim == DIM_N || side_is_contiguous(p, dim);
    Sizes sides = {0};
    for (int64_t side = round_up(min_i64(length, MAX_TILE_SIDE), grain); side > 0; side -= grain) {
        const int64_t grains = side / grain;
        const bool is_round = lies_along_rows ? side % max_i64(line / 8, 1) == 0 &&
                                                    (side <= line || 2 * side % line == 0)
                                              : (grains & (grains - 1)) == 0;
        const int64_t tiles = ceil_div(length, side);
        const bool is_even =
            side == balanced_size(length, side, grain) &&
            (side <= 256 || tiles <= 4 || side % (4 * grain) == 0 || job->cores % tiles == 0);
        if (is_round || is_even)
            VEC_PUSH(&sides, side);
    }
    return sides;
}

static PricedPlan priced(const CubeJob *job, MatmulPlan plan)
{
    const double cycles = cube_price_roughly(job, &plan);
    const int64_t *l1 = plan.tile.l1;
    return (PricedPlan){.cube = plan,
                        .cycles = cycles,
                        .traits = {l1[DIM_M], l1[DIM_N], plan.split_k, l1[DIM_K],
                                   max_i64(plan.l1_reuse, 1) * max_i64(plan.nbuffer, 1),
                                   plan.tile.l0[DIM_K]}};
}

static int64_t tile_count_of(const CubeJob *job, const CubeTile *tile)
{
    return mul_saturating(job->peers, matmul_tile_count(job->problem, tile));
}

static bool may_merge(const CubeJob *job, const MatmulPlan *asked)
{
    return !asked->tile.l0[DIM_M] && job->peers == 1 && job->cores > 1;
}

static bool plans_reuse(const CubeJob *job, const MatmulPlan *asked)
{
    return !asked->l1_reuse && may_merge(job, asked);
}

static bool plans_nbuffer(const CubeJob *job, const MatmulPlan *asked)
{
    return !asked->nbuffer && may_merge(job, asked);
}

// Returns how many tiles a task has if they make so many rounds.
static int64_t reuse_for_rounds(const CubeJob *job, const MatmulPlan *plan, int64_t rounds)
{
    const int64_t tiles = mul_saturating(tile_count_of(job, &plan->tile), plan->split_k);
    return ceil_div(tiles, rounds * job->cores);
}

static void keep_cheaper(const CubeJob *job, const MatmulPlan *plan, PricedPlan *best)
{
    const PricedPlan other = priced(job, *plan);
    *best = other.cycles < best->cycles ? other : *best;
}

// Lists the plan unmerged, or merged into few rounds, or into tasks for only some of the cores.
static void add_block(const CubeJob *job, const MatmulPlan *asked, MatmulPlan plan, Shortlist *list)
{
    plan.l1_reuse += plans_reuse(job, asked);
    plan.nbuffer += plans_nbuffer(job, asked);
    PricedPlan best = priced(job, plan);
    const int64_t tiles = mul_saturating(tile_count_of(job, &plan.tile), plan.split_k);
    if (plans_reuse(job, asked) && tiles > job->cores) {
        MatmulPlan merged = plan;
        const int64_t rounds = ceil_div(reuse_for_rounds(job, &plan, 1), MAX_AUTO_REUSE);
        merged.l1_reuse = reuse_for_rounds(job, &plan, rounds);
        keep_cheaper(job, &merged, &best);
    }
    // Larger tiles would leave cores unstarted too, but no tile spans two matrices of a batch.
    const bool is_short = 4 * start_price(job->chip, job->conditions, job->cores, 0) > best.cycles;
    if (plans_nbuffer(job, asked) && is_short && job->problem->batch > 1 && plan.split_k == 1) {
        for (int64_t cores = 1; cores < min_i64(tiles, job->cores); cores = next_step(cores)) {
            plan.nbuffer = ceil_div(tiles, cores);
            keep_cheaper(job, &plan, &best);
        }
    }
    shortlist_add(list, &best, BLOCKS_KEPT);
}

// Returns the fewest parts of K with which the tile's panel of A or of B can stay in L1 while tiles
// that share it pass by, or 0 if there would be none to share it.
static int64_t parts_for_residence(const CubeJob *job, const CubeTile *tile, int32_t dim)
{
    const MatmulProblem *p = job->problem;
    const int32_t other = dim == DIM_M ? DIM_N : DIM_M;
    const int64_t panel_bytes = tile->l1[dim] * p->extent[DIM_K] * dtype_bytes(p->dtype);
    const int64_t parts = ceil_div(panel_bytes, job->chip->buffer_bytes[SPACE_L1] * 5 / 8);
    return p->extent[other] > tile->l1[other] && parts <= MAX_AUTO_SPLIT ? parts : 0;
}

// The tile has no depth yet, unless it is stated.
static void add_splits(const CubeJob *job, const MatmulPlan *asked, CubeTile tile, Shortlist *list)
{
    const int64_t k = job->problem->extent[DIM_K];
    const bool is_stated = asked->tile.l0[DIM_M] != 0;
    // Splitting is for products that leave cores idle, in their only round or in the second, and
    // for panels that are too long to be shared.
    const int64_t tiles = tile_count_of(job, &tile);
    const int64_t first = max_i64(asked->split_k, 1);
    const int64_t spreading = clamp_i64(2 * job->cores / tiles, 1, MAX_AUTO_SPLIT);
    const int64_t for_a = plans_reuse(job, asked) ? parts_for_residence(job, &tile, DIM_M) : 0;
    const int64_t for_b = plans_reuse(job, asked) ? parts_for_residence(job, &tile, DIM_N) : 0;
    const int64_t last = asked->split_k ? first : max_i64(spreading, max_i64(for_a, for_b));
    for (int64_t parts = first; parts <= last; parts++) {
        const bool fills_round = (parts + 1) * tiles > round_up(parts * tiles, job->cores);
        const bool spreads = parts <= spreading && (fills_round || (parts & (parts - 1)) == 0);
        if (parts > first && !spreads && parts != for_a && parts != for_b)
            continue;
        MatmulPlan plan = {tile, parts, asked->swizzle, asked->l1_reuse, asked->nbuffer};
        if (list->count && cube_price_floor(job, &plan) > HOPELESS * list->items[0].cycles)
            continue;
        if (!is_stated && !deepen(job, ceil_div(k, parts), &plan.tile))
            return;
        if (parts > first && k < parts * plan.tile.l0[DIM_K])
            continue;
        if (parts > first) // Parts end on whole steps, which may leave fewer.
            plan.split_k = ceil_div(k, matmul_part_k(job->problem, &plan));
        add_block(job, asked, plan, list);
    }
}

// Gives the tile this depth in L1, and the deepest in L0 that divides it and fits twice.
static bool set_depth(const CubeJob *job, int64_t block_k, CubeTile *tile)
{
    const int64_t grain = cube_tile_grain(job->problem);
    tile->l1[DIM_K] = block_k;
    for (tile->l0[DIM_K] = block_k; !fits_twice(job, tile); tile->l0[DIM_K] /= 2)
        if (tile->l0[DIM_K] % (2 * grain) != 0)
            return false;
    return true;
}

static void add_merges(const CubeJob *job, const MatmulPlan *asked, MatmulPlan plan,
                       Shortlist *variants)
{
    if (!plans_reuse(job, asked)) {
        const PricedPlan variant = priced(job, plan);
        shortlist_add(variants, &variant, VARIANTS_KEPT);
        return;
    }
    const int64_t most = min_i64(reuse_for_rounds(job, &plan, 1) + 1, MAX_AUTO_REUSE);

    for (plan.l1_reuse = 1; plan.l1_reuse <= most; plan.l1_reuse++) {
        const int64_t rounds = ceil_div(reuse_for_rounds(job, &plan, 1), plan.l1_reuse);
        if (plan.l1_reuse > 4 && plan.l1_reuse < most &&
            plan.l1_reuse != reuse_for_rounds(job, &plan, rounds))
            continue;
        const PricedPlan variant = priced(job, plan);
        shortlist_add(variants, &variant, VARIANTS_KEPT);
    }
}

// Settles the plan's order, which the search has left open.
static void add_in_order(const CubeJob *job, PricedPlan plan, Shortlist *list)
{
    plan.cycles = cube_price(job, &plan.cube);
    shortlist_add(list, &plan, SIZE_MAX);
}

static void add_variants(const CubeJob *job, const MatmulPlan *asked, const MatmulPlan *usual,
                         Shortlist *list)
{
    const int64_t grain = cube_tile_grain(job->problem);
    const int64_t part_k = ceil_div(job->problem->extent[DIM_K], usual->split_k);
    const int64_t usual_k = usual->tile.l1[DIM_K];
    Shortlist variants = {0};
    add_merges(job, asked, *usual, &variants);
    assert(variants.count > 0);
    const MatmulPlan merged = variants.items[0].cube;
    if (plans_nbuffer(job, asked) && merged.nbuffer == 1) {
        MatmulPlan paired = merged;
        paired.nbuffer = 2;
        const PricedPlan variant = priced(job, paired);
        shortlist_add(&variants, &variant, VARIANTS_KEPT);
    }
    const int64_t depths[] = {usual_k / 4, usual_k / 2, usual_k * 2, usual_k * 4};
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        MatmulPlan plan = merged;

        if (depths[i] % grain != 0 || depths[i] >= 2 * part_k ||
            !set_depth(job, depths[i], &plan.tile))
            continue;
        const PricedPlan variant = priced(job, plan);
        shortlist_add(&variants, &variant, VARIANTS_KEPT);
    }
    VEC_EACH (variant, &variants)
        add_in_order(job, *variant, list);
    VEC_FREE(&variants);
}

static Shortlist search(const CubeJob *job, const MatmulPlan *asked)
{
    Shortlist blocks = {0}, list = {0};
    if (asked->tile.l0[DIM_M] && asked->split_k) {
        add_in_order(job, (PricedPlan){.cube = *asked}, &list);
        return list;
    }
    if (asked->tile.l0[DIM_M]) {
        add_splits(job, asked, asked->tile, &blocks);
        add_in_order(job, blocks.items[0], &list);
        VEC_FREE(&blocks);
        return list;
    }
    Sizes heights = useful_sides(job, DIM_M), widths = useful_sides(job, DIM_N);
    VEC_EACH (m, &heights)
        VEC_EACH (n, &widths)
            if (accumulator_bytes(*m, *n) <= job->chip->buffer_bytes[SPACE_L0C])
                add_splits(job, asked, (CubeTile){.l0 = {*m, 0, *n}, .l1 = {*m, 0, *n}}, &blocks);
    VEC_EACH (block, &blocks)
        add_variants(job, asked, &block->cube, &list);
    if (list.count == 0) { // The smallest tile stands if nothing can be double-buffered.
        const int64_t m = cube_tile_row_grain(job->problem), n = cube_tile_grain(job->problem);
        const MatmulPlan smallest = {{.l0 = {m, n, n}, .l1 = {m, n, n}},
                                     max_i64(asked->split_k, 1),
                                     asked->swizzle,
                                     asked->l1_reuse,
                                     asked->nbuffer};
        add_in_order(job, priced(job, smallest), &list);
    }
    VEC_FREE(&heights);
    VEC_FREE(&widths);
    VEC_FREE(&blocks);
    return list;
}

Shortlist matmul_shortlist(const CubeJob *job, const MatmulPlan *asked)
{
    KnownPrices own = {0};
    CubeJob with_prices = *job;
    with_prices.known = job->known ? job->known : &own;
    const Shortlist list = search(&with_prices, asked);
    known_prices_free(&own);
    return list;
}
