// The cube tiles worth trying for a label, ranked by the compiler's estimate.
#include "driver/tune/tiles.h"

#include "frontend/plan/cube_plan.h"
#include "frontend/plan/cube_price.h"

#include <math.h>

enum { MAX_CUBE_TILES = 2000, EVERY_SIZE_UP_TO = 256 };

typedef VEC(int64_t) Sizes;

// Multiples of `grain`: all the small ones, and then those that leave no slack in the last tile or
// that keep transfers aligned.
static Sizes useful_sizes(int64_t length, int64_t grain, int64_t limit)
{
    Sizes sizes = {0};
    for (int64_t size = grain; size <= min_i64(limit, round_up(length, grain)); size += grain)
        if (size <= EVERY_SIZE_UP_TO || size == balanced_size(length, size, grain) ||
            size % 64 == 0)
            VEC_PUSH(&sizes, size);
    return sizes;
}

static bool reads_nz(const Graph *graph, NodeId id)
{
    const Node *node = &graph->nodes.items[id];
    while (node_only_names(node) && node->kind != NODE_READ)
        node = &graph->nodes.items[node->inputs[0]];
    return node->kind == NODE_READ && graph->tensors.items[node->tensor].type.layout != LAYOUT_ND;
}

typedef struct {
    CubeTile tile;
    int64_t split_k, part_k;
    double cycles;
} RatedTile;

typedef VEC(RatedTile) RatedTiles;

typedef struct {
    const Chip *chip;
    MatmulProblem problem;
    MatmulOptions options;
    CubeTile stated;          // by the kernel or the user; all zero for `auto`
    int64_t grain, row_grain; // what k and n, and m, are multiples of
} CubeSearch;

// The label's largest product, as a batch of as many as make up all its work.
static bool find_product(CubeSearch *search, const Graph *graph, const Label *label)
{
    double total_macs = 0, largest_macs = 0;
    VEC_EACH (node, &graph->nodes) {
        if (node->kind != NODE_MATMUL || !is_under(node, label))
            continue;
        const Node *a = &graph->nodes.items[node->inputs[MATMUL_A]];
        const int64_t *last = &node->extent.extent[node->extent.rank - 1];
        const int64_t k = a->extent.extent[a->extent.rank - 1 - node->matmul.trans_a];
        const double macs = (double)last[-1] * (double)last[0] * (double)k;
        total_macs += (double)shape_elements(&node->extent) * (double)k;
        if (macs <= largest_macs)
            continue;
        largest_macs = macs;
        search->options = node->matmul;
        search->stated = node->tuning->cube_tile;
        search->problem = (MatmulProblem){
            .extent = {[DIM_M] = last[-1], [DIM_K] = k, [DIM_N] = last[0]},
            .dtype = a->dtype,
            .out_dtype = node->dtype,
            .trans_a = node->matmul.trans_a,
            .trans_b = node->matmul.trans_b,
            .a_is_nz = reads_nz(graph, node->inputs[MATMUL_A]),
            .b_is_nz = reads_nz(graph, node->inputs[MATMUL_B]),
            .has_bias = node->inputs[MATMUL_BIAS] != NO_INDEX,
            .has_scale = node->inputs[MATMUL_SCALE] != NO_INDEX,
        };
    }
    if (largest_macs == 0)
        return false;
    search->problem.batch = (int64_t)round(total_macs / largest_macs);
    search->grain = cube_tile_grain(&search->problem);
    search->row_grain = search->problem.trans_a ? search->grain : FRACTAL_ROWS;
    return true;
}

static bool fits(const CubeSearch *search, const CubeTile *tile)
{
    return cube_tile_fits(search->chip, &search->problem, tile);
}

static bool is_cut(const CubeTile *tile)
{
    return tile->l0[DIM_M] != tile->l1[DIM_M] || tile->l0[DIM_N] != tile->l1[DIM_N];
}

// The planner's estimate takes double buffering for granted. Near ties go to the tile with fewer
// instructions.
static double unplanned_factor(const CubeSearch *search, const CubeTile *tile)
{
    CubeTile twice_in_l1 = *tile;
    twice_in_l1.l1[DIM_K] *= 2;
    CubeTile twice_in_l0 = *tile;
    twice_in_l0.l1[DIM_K] = twice_in_l0.l0[DIM_K] *= 2;
    return (fits(search, &twice_in_l1) ? 1 : 1.3) * (fits(search, &twice_in_l0) ? 1 : 1.1) *
           (is_cut(tile) ? 1.01 : 1) * (1 + 0.5 / (double)tile->l0[DIM_K]);
}

static RatedTile rate(const CubeSearch *search, const CubeTile *tile)
{
    const int64_t cores = search->chip->cores[CORE_CUBE];
    MatmulPlan plan = {*tile, search->options.split_k, search->options.swizzle};
    if (!plan.split_k && tile->l0[DIM_M] && !search->options.may_split_stated_tile)
        plan.split_k = 1;
    matmul_plan_complete(search->chip, &search->problem, cores, &plan);
    const double cycles =
        cube_launched_cycles(&(CubeJob){search->chip, &search->problem, cores}, &plan);
    return (RatedTile){plan.tile, plan.split_k, matmul_part_k(&search->problem, &plan),
                       cycles * unplanned_factor(search, &plan.tile)};
}

static int compare_tiles(const void *first, const void *second)
{
    const RatedTile *a = first, *b = second;
    if (a->cycles != b->cycles)
        return a->cycles < b->cycles ? -1 : 1;
    for (size_t dim = 0; dim < DIM_COUNT; dim++) {
        if (a->tile.l0[dim] != b->tile.l0[dim])
            return a->tile.l0[dim] > b->tile.l0[dim] ? -1 : 1;
        if (a->tile.l1[dim] != b->tile.l1[dim])
            return a->tile.l1[dim] > b->tile.l1[dim] ? -1 : 1;
    }
    return 0;
}

static void sort_from(RatedTiles *tiles, size_t first)
{
    if (tiles->count > first)
        qsort(tiles->items + first, tiles->count - first, sizeof *tiles->items, compare_tiles);
}

// Whether two tiles of one block size would run much alike. The depth in L0 tells them apart only
// where it moves the ends of the parts of K.
static bool are_alike(const RatedTile *a, const RatedTile *b)
{
    return a->tile.l1[DIM_K] == b->tile.l1[DIM_K] && is_cut(&a->tile) == is_cut(&b->tile) &&
           (a->part_k == b->part_k || (a->split_k == 1 && b->split_k == 1));
}

// Of the tiles from `first` on, keeps the best of each kind.
static void thin_out(RatedTiles *tiles, size_t first)
{
    sort_from(tiles, first);
    size_t kept = first;
    for (size_t i = first; i < tiles->count; i++) {
        bool is_new = true;
        for (size_t j = first; is_new && j < kept; j++)
            is_new = !are_alike(&tiles->items[i], &tiles->items[j]);
        if (is_new)
            tiles->items[kept++] = tiles->items[i];
    }
    tiles->count = kept;
}

// Tries the depths along K for a tile whose other extents are set.
static void add_depths(const CubeSearch *search, CubeTile tile, RatedTiles *tiles)
{
    const int64_t k = search->problem.extent[DIM_K], whole_k = round_up(k, search->grain);
    for (int64_t step = 1, k0 = 0; k0 < whole_k; step = next_step(step)) {
        tile.l0[DIM_K] = tile.l1[DIM_K] = k0 = min_i64(step * search->grain, whole_k);
        if (!fits(search, &tile))
            return;
        for (int64_t pieces = 1, k1 = 0; k1 < k && pieces <= 16; pieces = next_step(pieces)) {
            tile.l1[DIM_K] = k1 = k0 * min_i64(pieces, ceil_div(k, k0));
            if (fits(search, &tile))
                VEC_PUSH(tiles, rate(search, &tile));
        }
    }
}

static void add_block(const CubeSearch *search, int64_t rows, int64_t cols, RatedTiles *tiles)
{
    static const int64_t cuts[][2] = {{1, 1}, {1, 2}, {2, 1}, {1, 4}, {4, 1}};
    const size_t first = tiles->count;
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        const CubeTile tile = {.l0 = {[DIM_M] = rows / cuts[i][0], [DIM_N] = cols / cuts[i][1]},
                               .l1 = {[DIM_M] = rows, [DIM_N] = cols}};
        if (rows % (search->row_grain * cuts[i][0]) == 0 &&
            cols % (search->grain * cuts[i][1]) == 0)
            add_depths(search, tile, tiles);
    }
    thin_out(tiles, first);
}

// The block in L1 decides the traffic and the balance, by its size and by how its rows fall on the
// lines of L2; how it is cut for L0 matters less.
static Candidate cube_candidate(const CubeSearch *search, const RatedTile *rated, const char *text)
{
    const MatmulProblem *problem = &search->problem;
    const CubeTile *tile = &rated->tile;
    Candidate candidate = {.text = text, .estimate = portable_log2(rated->cycles)};
    double *feature = candidate.feature;
    for (size_t dim = 0; dim < DIM_COUNT; dim++) {
        *feature++ = portable_log2((double)min_i64(tile->l1[dim], problem->extent[dim])) *
                     (dim == DIM_K ? 0.5 : 1.5);
        *feature++ = portable_log2((double)min_i64(tile->l0[dim], problem->extent[dim])) / 8;
    }
    *feature++ = portable_log2((double)rated->split_k);
    const int32_t along_rows[] = {problem->trans_a ? DIM_M : DIM_K,
                                  problem->trans_b ? DIM_K : DIM_N};
    for (size_t i = 0; i < COUNT_OF(along_rows); i++) {
        const int32_t dim = along_rows[i];
        const int64_t starts = (tile->l1[dim] < problem->extent[dim] ? tile->l1[dim] : 0) |
                               (dim == DIM_K && rated->split_k > 1 ? rated->part_k : 0);
        const int64_t row_bytes = starts * dtype_bytes(problem->dtype);
        *feature++ = __builtin_ctzll((uint64_t)(row_bytes | search->chip->l2.line_bytes)) / 2.0;
    }
    return candidate;
}

bool add_cube_tiles(Knob *knob, const Graph *graph, const Chip *chip, const Label *label,
                    Arena *arena)
{
    CubeSearch search = {.chip = chip};
    if (!label->cube_tile || !find_product(&search, graph, label))
        return false;
    const RatedTile start = rate(&search, &search.stated);
    VEC_PUSH(&knob->candidates, cube_candidate(&search, &start, NULL));
    if (search.stated.l0[DIM_M]) {
        const RatedTile automatic = rate(&search, &(CubeTile){0});
        VEC_PUSH(&knob->candidates, cube_candidate(&search, &automatic, "auto"));
    }

    const int64_t longest = chip->buffer_bytes[SPACE_L0C] /
                            accumulator_bytes(FRACTAL_ROWS, FRACTAL_ROWS) * FRACTAL_ROWS;
    Sizes heights = useful_sizes(search.problem.extent[DIM_M], search.row_grain, longest);
    Sizes widths = useful_sizes(search.problem.extent[DIM_N], search.grain, longest);
    RatedTiles tiles = {0};
    VEC_EACH (rows, &heights)
        VEC_EACH (cols, &widths)
            add_block(&search, *rows, *cols, &tiles);
    sort_from(&tiles, 0);
    tiles.count = (size_t)min_i64((int64_t)tiles.count, MAX_CUBE_TILES);
    VEC_EACH (rated, &tiles)
        if (memcmp(&rated->tile, &start.tile, sizeof start.tile) != 0)
            VEC_PUSH(&knob->candidates,
                     cube_candidate(&search, rated,
                                    arena_string(arena, cube_tile_text(&rated->tile).text)));
    VEC_FREE(&heights);
    VEC_FREE(&widths);
    VEC_FREE(&tiles);
    return true;
}
