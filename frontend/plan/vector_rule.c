#include "frontend/plan/vector_rule.h"

#include "base/arith.h"
#include "frontend/plan/vector_costs.h"

enum {
    // Below this, starting another core or another transfer costs more than it saves.
    SMALLEST_WORTHWHILE_ELEMENTS = 2048,
    // The scalar unit takes about as long over this many indices.
    SMALLEST_WORTHWHILE_INDICES = 16,
    // Row ops cost far more for each element, so a subgraph of theirs also pays from this time on.
    SMALLEST_WORTHWHILE_CYCLES = 1024,
    // Cutting rows at multiples of this keeps transfers of any dtype on whole requests.
    COLUMN_GRAIN = 512,
    // Rows this long still move well, for tiles that must be tall: transposed, or summed downwards.
    NARROW_COLUMNS = 128,
    // In NZ order a tile is stored in bursts of its height, and UB holds too few rows that are
    // longer than this.
    WIDEST_ROWS_FOR_STRIPS = 8192,
};

// A reduction down the columns takes whole columns, so only cutting the rows can feed the cores.
static int64_t columns_per_core(const VectorProblem *problem)
{
    const Shape *domain = &problem->domain;
    int64_t matrices = 1;
    for (int32_t axis = 0; axis < domain->rank - 1; axis++)
        matrices *= problem->reduced_axes >> axis & 1 ? 1 : domain->extent[axis];
    return round_up(ceil_div(shape_cols(domain), ceil_div(problem->cores, matrices)),
                    NARROW_COLUMNS);
}

Shape vec_tile_limit(const VectorProblem *problem)
{
    Shape limit = problem->domain;
    int64_t *cols = &limit.extent[limit.rank - 1];
    if (problem->reduced_axes >> (limit.rank - 1) & 1)
        return limit;
    if (problem->reduced_axes)
        *cols = min_i64(*cols, columns_per_core(problem));
    if (problem->transposes_rows)
        *cols = min_i64(*cols, NARROW_COLUMNS);
    if (problem->stores_strips && *cols > WIDEST_ROWS_FOR_STRIPS && shape_elements(&limit) > *cols)
        *cols = 2 * (int64_t)COLUMN_GRAIN;
    // Tiles that line up with a product's let the vector cores start on each block as it ends.
    if (problem->product_cols)
        *cols = min_i64(*cols, round_up(problem->product_cols, COLUMN_GRAIN / 2));
    return limit;
}

static int64_t worthwhile_by_indices(const VectorValue *value)
{
    return value->elements_per_index
               ? mul_saturating(value->elements_per_index, SMALLEST_WORTHWHILE_INDICES)
               : INT64_MAX;
}

// Fewer elements are worth a core where the scalar unit must step through them or their indices.
static int64_t smallest_worthwhile_elements(const VectorProblem *problem)
{
    int64_t elements = SMALLEST_WORTHWHILE_ELEMENTS;
    VEC_EACH (op, &problem->ops) {
        if (opcode_table[op->opcode].pipe == PIPE_S && opcode_table[op->opcode].index_sources)
            elements = min_i64(elements, mul_saturating(SMALLEST_WORTHWHILE_INDICES,
                                                        shape_elements(&problem->domain) /
                                                            shape_elements(&op->domain)));
        elements = min_i64(elements, worthwhile_by_indices(&op->result));
        for (uint32_t i = 0; i < op->operand_count; i++)
            elements = min_i64(elements, worthwhile_by_indices(&op->operands[i]));
    }
    return elements;
}

// Returns how short along `axis` the subgraph can be, and still be worth a core.
static int64_t shortest_worthwhile(const Chip *chip, const VectorProblem *problem, int32_t axis,
                                   const Shape *subgraph)
{
    const int64_t length = subgraph->extent[axis];
    const int64_t by_size =
        ceil_div(smallest_worthwhile_elements(problem), shape_elements(subgraph) / length);
    if (!problem->whole_axes)
        return by_size;
    const int64_t cycles = max_i64(vector_unit_cycles(chip, problem, subgraph), 1);
    return min_i64(by_size, ceil_div(SMALLEST_WORTHWHILE_CYCLES * length, cycles));
}

static bool reduces_down_columns(const VectorProblem *problem)
{
    return problem->reduced_axes && !problem->whole_axes &&
           !(problem->reduced_axes >> (problem->domain.rank - 1) & 1);
}

// Shortens the tile along `axis` so that its subgraphs fill whole rounds of the cores.
static void balance_axis(const Chip *chip, const VectorProblem *problem, int32_t axis, Shape *tile)
{
    const int64_t length = problem->domain.extent[axis];
    const bool is_last = axis == tile->rank - 1;
    // Narrow columns are not shared out, since each core would load a few bytes of every row.
    if (is_last && length < BLOCK_BYTES && reduces_down_columns(problem))
        return;
    const int64_t grain = !is_last                             ? 1
                          : tile->extent[axis] >= COLUMN_GRAIN ? COLUMN_GRAIN
                          : tile->extent[axis] >= BLOCK_BYTES  ? BLOCK_BYTES
                                                               : 1;
    const int64_t longest =
        tile->extent[axis] < length ? round_down(tile->extent[axis], grain) : length;
    int64_t cuts = ceil_div(length, longest);
    if (!(problem->reduced_axes >> axis & 1)) {
        const Shape subgraph = subgraph_extent(&problem->domain, problem->reduced_axes, tile);
        const int64_t others =
            tile_count(&problem->domain, &subgraph) / ceil_div(length, tile->extent[axis]);
        const int64_t worthwhile = length / shortest_worthwhile(chip, problem, axis, &subgraph);
        cuts = max_i64(cuts, min_i64(round_up(cuts * others, problem->cores) / others, worthwhile));
    }
    tile->extent[axis] = min_i64(longest, round_up(ceil_div(length, cuts), grain));
}

Shape vec_tile_by_rule(const Chip *chip, const VectorProblem *problem)
{
    const Shape limit = vec_tile_limit(problem);
    // It may fill half of UB, less an eighth for the gaps that buffers of mixed sizes leave.
    const int64_t budget_bytes = chip->buffer_bytes[SPACE_UB] * 7 / 16;
    Shape tile;
    for (int32_t axis = vec_tile_grow(problem, &limit, budget_bytes, &tile);; axis++) {
        balance_axis(chip, problem, axis, &tile);
        const Shape subgraph = subgraph_extent(&problem->domain, problem->reduced_axes, &tile);
        if (axis == tile.rank - 1 || 2 * tile_count(&problem->domain, &subgraph) > problem->cores)
            return tile;
    }
}
