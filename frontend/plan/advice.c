// Where a label states its tile, the advice starts from the tile that `auto` would choose, and
// stands if it is priced lower. This takes no long search, so every run can afford it.
#include "frontend/plan/advice.h"

#include "frontend/plan/cube_candidates.h"
#include "frontend/plan/vector_candidates.h"
#include "frontend/plan/vector_rule.h"
#include "isa/cost/vector.h"

static TileAdvice advise_cube_tile(const Chip *chip, const CubeWorkload *work)
{
    // The advice is a tile alone, so it must not count on a split or a merge that only `auto`
    // makes.
    CubeWorkload alone = *work;
    alone.asked.l1_reuse = alone.asked.nbuffer = 1;
    if (!work->may_split_stated_tile)
        alone.asked.split_k = max_i64(work->asked.split_k, 1);
    const CubeCandidate best = cube_candidate(chip, &alone, &(CubeTile){0});
    if (memcmp(&best.plan.tile, &work->plan.tile, sizeof work->plan.tile) == 0)
        return (TileAdvice){0};
    return (TileAdvice){cube_tile_text(&best.plan.tile),
                        1 - best.cycles / cube_candidate(chip, &alone, &work->plan.tile).cycles};
}

// Doubles the last axis that the tile cuts. Returns false if it cuts none.
static bool double_tile(const Shape *domain, Shape *tile)
{
    for (int32_t axis = tile->rank - 1; axis >= 0; axis--) {
        if (tile->extent[axis] < domain->extent[axis]) {
            tile->extent[axis] = min_i64(2 * tile->extent[axis], domain->extent[axis]);
            return true;
        }
    }
    return false;
}

// The rule spreads the work over all cores, whatever they cost to start, so multiples of its tile
// are tried as well.
static TileAdvice advise_vec_tile(const Chip *chip, const VectorWorkload *work)
{
    const VectorCandidate stated = vector_candidate(chip, work, &work->tile);
    VectorCandidate best = stated;
    Shape tile = vec_tile_by_rule(chip, &work->problem);
    do {
        const VectorCandidate candidate = vector_candidate(chip, work, &tile);
        best = candidate.cycles < best.cycles ? candidate : best;
    } while (double_tile(&work->problem.domain, &tile) &&
             vec_tile_leaves_room(chip, &work->problem, &tile));
    return (TileAdvice){vector_candidate_text(work, &best), 1 - best.cycles / stated.cycles};
}

TileAdvice advise_tile(const Chip *chip, const Workload *workload, CoreKind kind)
{
    TileAdvice advice = {0};
    if (kind == CORE_CUBE && workload->cube.asked.tile.l0[DIM_M])
        advice = advise_cube_tile(chip, &workload->cube);
    if (kind == CORE_VECTOR && workload->vector.is_stated)
        advice = advise_vec_tile(chip, &workload->vector);
    return advice.saving > 0 ? advice : (TileAdvice){0};
}

static Operand long_row(DType dtype, int64_t address)
{
    return (Operand){.address = address,
                     .stride_bytes[DIM_COL] = dtype_bytes(dtype),
                     .space = SPACE_UB,
                     .dtype = dtype};
}

// At best the op is one instruction on one long row, whose operands never meet in a bank. A
// reduction must combine each element but the first with another.
int64_t least_vector_cycles(const Chip *chip, const Graph *graph, const Node *node)
{
    const bool reduces = node->kind == NODE_REDUCE;
    if (!reduces && (node->kind != NODE_ELEMENTWISE || node->op == OP_VCOPY))
        return 0;
    const Node *nodes = graph->nodes.items;
    int64_t elements = shape_elements(&node->extent);
    if (reduces)
        elements = shape_elements(&nodes[node->inputs[0]].extent) - elements;
    Instr instr = {.op = (Opcode)(reduces ? opcode_combining(node->op) : node->op),
                   .extent = {1, 1, elements},
                   .dst = long_row(node->dtype, 0)};
    for (uint32_t i = 0; i < node->input_count && i < 2; i++)
        if (nodes[node->inputs[i]].kind != NODE_SCALAR)
            instr.src[i] = long_row(nodes[node->inputs[i]].dtype, i * chip->vector.repeat_bytes);
    return elements ? vector_busy_cycles(chip, &instr) : 0;
}
