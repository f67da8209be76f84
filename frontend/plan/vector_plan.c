// A tile is grown to some share of UB, and then cut back so that its subgraphs fill whole rounds of
// some number of cores, and start on whole requests. Each is priced with a few merges.
#include "frontend/plan/vector_plan.h"

#include "frontend/plan/sizes.h"
#include "frontend/plan/vector_price.h"
#include "frontend/plan/vector_rule.h"

enum { PLANS_KEPT = 40, MAX_AUTO_MERGE = 16, MAX_TILES_PER_CORE = 4, NARROW_COLUMNS = 32 };

// A tile may take so many 64ths of UB. The rest of a half or the whole is for the gaps that buffers
// of mixed sizes leave. The first is only for a chain that has its launch to itself.
static const int64_t ub_shares[] = {60, 30, 20, 14, 7};

// Among other ops, a price leaves much out, so it must be this much lower to overrule the rule.
static const double COMPANY_MARGIN = 1.12;

typedef struct {
    const Chip *chip;
    const VectorProblem *problem;
    int64_t merge;
    Lifetimes lives;
    int64_t element_bytes; // The narrowest of the values that are loaded or stored has these.
    VEC(Shape) tried;
    Shortlist list;
} Search;

static void add_plan(Search *search, const Shape *tile, const TileCosts *costs, int64_t merge,
                     double margin)
{
    const int64_t tasks = ceil_div(costs->subgraphs, max_i64(merge, 1));
    const PricedPlan plan = {
        .vector = {*tile, merge},
        .cycles = margin * vector_price(search->chip, search->problem, costs, 1, merge),
        .traits = {shape_elements(tile), max_i64(merge, 1), min_i64(tasks, search->problem->cores),
                   1 + (costs->ub_share > 0.5), 1, 1},
    };
    shortlist_add(&search->list, &plan, PLANS_KEPT);
}

// Prices the tile unmerged, and merged for one task a core, or for as few as are not too long.
static void add_tile(Search *search, const Shape *tile, int64_t cores)
{
    VEC_EACH (tried, &search->tried)
        if (shape_equal(tried, tile))
            return;
    VEC_PUSH(&search->tried, *tile);
    const VectorProblem *problem = search->problem;
    const TileCosts costs = vector_tile_costs(search->chip, problem, &search->lives, tile);
    // Under an AICPU, and among other ops, the compiler's own rules of merging stand.
    if (search->merge || problem->conditions.has_company || problem->conditions.is_dispatched) {
        const bool is_by_rule = search->tried.count == 1;
        add_plan(search, tile, &costs, search->merge,
                 is_by_rule || !problem->conditions.has_company ? 1 : COMPANY_MARGIN);
        return;
    }
    add_plan(search, tile, &costs, 1, 1);
    const int64_t per_core = ceil_div(costs.subgraphs, cores);
    const int64_t merge = ceil_div(per_core, ceil_div(per_core, MAX_AUTO_MERGE));
    if (merge > 1)
        add_plan(search, tile, &costs, merge, 1);
}

static int64_t subgraph_count(const VectorProblem *problem, const Shape *tile)
{
    const Shape subgraph = subgraph_extent(&problem->domain, problem->reduced_axes, tile);
    return tile_count(&problem->domain, &subgraph);
}

// Returns the fewest steps along the axis that make a multiple of `bytes` in GM.
static int64_t grain_of(const Search *search, int32_t axis, int64_t bytes)
{
    const Shape *domain = &search->problem->domain;
    int64_t step_bytes = search->element_bytes;
    for (int32_t inner = axis + 1; inner < domain->rank; inner++)
        step_bytes = step_bytes * (domain->extent[inner] % bytes) % bytes;
    step_bytes |= bytes;
    return bytes / (step_bytes & -step_bytes);
}

// Shortens the tile, from `axis` inwards, until its subgraphs nearly make a multiple of `round`.
static Shape cut_back(const Search *search, Shape tile, int32_t axis, int64_t round,
                      int64_t aligned_bytes)
{
    const VectorProblem *problem = search->problem;
    for (; axis < tile.rank; axis++) {
        const int64_t length = problem->domain.extent[axis];
        int64_t *size = &tile.extent[axis], grain = grain_of(search, axis, aligned_bytes);
        grain = grain <= *size ? grain : 1;
        const int64_t longest = *size < length ? round_down(*size, grain) : length;
        int64_t cuts = ceil_div(length, longest);
        if (!(problem->reduced_axes >> axis & 1)) {
            const int64_t others = subgraph_count(problem, &tile) / ceil_div(length, *size);
            cuts = max_i64(cuts, round_up(cuts * others, round) / others);
        }
        *size = min_i64(longest, round_up(ceil_div(length, cuts), grain));
        if (2 * subgraph_count(problem, &tile) > round)
            break;
    }
    return tile;
}

static void add_cuts(Search *search, const Shape *grown, int32_t axis, int64_t cores,
                     int64_t tiles_per_core)
{
    const int64_t alignments[] = {search->chip->l2.line_bytes, search->chip->dma.min_request_bytes,
                                  axis == grown->rank - 1 ? BLOCK_BYTES : 1};
    for (size_t i = 0; i < COUNT_OF(alignments); i++) {
        const Shape tile = cut_back(search, *grown, axis, cores * tiles_per_core, alignments[i]);
        if (tile.extent[tile.rank - 1] * search->element_bytes >= BLOCK_BYTES ||
            tile.extent[tile.rank - 1] == grown->extent[tile.rank - 1])
            add_tile(search, &tile, cores);
    }
}

// Fewer cores start sooner, which counts only where the chain has its launch to itself.
static void add_sizes(Search *search, const Shape *limit)
{
    const VectorProblem *problem = search->problem;
    const bool is_alone = !problem->conditions.has_company;
    Shape previous = {0};
    for (size_t i = is_alone ? 0 : 1; i < COUNT_OF(ub_shares); i++) {
        Shape grown;
        const int32_t axis = vec_tile_grow(
            problem, limit, search->chip->buffer_bytes[SPACE_UB] * ub_shares[i] / 64, &grown);
        if (shape_equal(&grown, &previous))
            continue;
        previous = grown;
        const int64_t least = subgraph_count(problem, &grown);
        add_cuts(search, &grown, axis, problem->cores, 1);
        for (int64_t cores = 1; is_alone; cores = min_i64(next_step(cores), problem->cores)) {
            for (int64_t tiles = 1; tiles <= MAX_TILES_PER_CORE; tiles++)
                if (cores * tiles >= least)
                    add_cuts(search, &grown, axis, cores, tiles);
            if (cores == problem->cores)
                break;
        }
    }
}

// A tile that must be tall may be better for another width. Long rows that are reduced may go in
// parts, several rows at a time.
static void add_other_widths(Search *search, Shape limit)
{
    const VectorProblem *problem = search->problem;
    const int32_t last = limit.rank - 1;
    const int64_t length = shape_cols(&problem->domain), usual = limit.extent[last];
    if (problem->whole_axes >> last & 1 || (!problem->reduced_axes && !problem->transposes_rows))
        return;
    const bool reduces_rows = problem->reduced_axes >> last & 1;
    for (int64_t times = 2; times <= (reduces_rows ? 4 : 16); times *= 2) {
        const int64_t width = reduces_rows ? round_up(ceil_div(length, times), NARROW_COLUMNS * 8)
                                           : NARROW_COLUMNS * times;
        limit.extent[last] = min_i64(width, length);
        if (limit.extent[last] != usual && width < 2 * length)
            add_sizes(search, &limit);
    }
}

static int64_t narrowest_bytes(const VectorProblem *problem, const Lifetimes *lives)
{
    int64_t bytes = dtype_bytes(DTYPE_FP32);
    VEC_EACH (life, lives)
        if (shape_equal(&life->value->extent, &problem->domain))
            bytes = min_i64(bytes, dtype_bytes(life->value->dtype));
    return bytes;
}

Shortlist vector_shortlist(const Chip *chip, const VectorProblem *problem, int64_t merge)
{
    Search search = {chip, problem, merge, .lives = vector_lifetimes(problem)};
    search.element_bytes = narrowest_bytes(problem, &search.lives);
    const Shape by_rule = vec_tile_by_rule(chip, problem);
    add_tile(&search, &by_rule, problem->cores);

    Shape limit = vec_tile_limit(problem);
    add_sizes(&search, &limit);
    if (!problem->conditions.has_company)
        add_other_widths(&search, limit);
    VEC_FREE(&search.lives);
    VEC_FREE(&search.tried);
    return search.list;
}
