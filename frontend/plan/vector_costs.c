#include "frontend/plan/vector_costs.h"

#include "base/arith.h"
#include "isa/cost/cost.h"
#include "isa/cost/scalar.h"

#include <math.h>

// A move comes with a pair of flags on either side, and an op with a barrier.
enum { INSTRS_PER_MOVE = 5, INSTRS_PER_OP = 2 };

static Operand ub_rows(DType dtype, int64_t cols)
{
    const int64_t element_bytes = dtype_bytes(dtype);
    return (Operand){
        .stride_bytes = {0, round_up(cols * element_bytes, BLOCK_BYTES), element_bytes},
        .space = SPACE_UB,
        .dtype = dtype,
    };
}

// An operand that is broadcast repeats its one row, or its one column.
static Operand source_of(const VectorValue *value, const Shape *part)
{
    const Shape own = vec_tile_within(part, &value->extent);
    const int64_t cols = shape_cols(&own);
    Operand source = ub_rows(value->dtype, cols);
    if (cols < shape_cols(part))
        source.stride_bytes[DIM_COL] = 0;
    if (shape_elements(&own) == cols)
        source.stride_bytes[DIM_ROW] = 0;
    return source;
}

static int64_t instr_cycles(const Chip *chip, const Instr *instr)
{
    return instr_busy_cycles(chip, instr) + instr_latency_cycles(chip, instr);
}

// Down any axis but the last, a reduction adds one half of the tile to the other until one row is
// left. Those passes together cover the tile about once.
static int64_t fold_cycles(const Chip *chip, Instr instr, int64_t length)
{
    instr.op = opcode_combining(instr.op);
    instr.src[1] = instr.src[0];
    const int64_t halvings = 64 - __builtin_clzll((uint64_t)length);
    return instr_busy_cycles(chip, &instr) + halvings * instr_latency_cycles(chip, &instr);
}

// Sources that the op does not list are numbers. Two in UB are taken to meet in its banks, as they
// do if both are whole multiples of 512 bytes long.
static int64_t op_cycles(const Chip *chip, const VectorOp *op, const Shape *tile)
{
    if (op->opcode == OP_VCOPY && !op->is_row_op) // Its load or its store does all the work.
        return 0;
    const Shape part = vec_tile_within(tile, &op->domain);
    const int64_t cols = shape_cols(&part);
    Instr instr = {
        .op = op->opcode,
        .extent = {1, shape_elements(&part) / cols, cols},
        .dst = ub_rows(op->result.dtype, cols),
    };
    instr.src[0] = instr.dst;
    for (uint32_t i = 0; i < op->operand_count && !op->is_row_op; i++)
        instr.src[i] = source_of(&op->operands[i], &part);
    for (int32_t axis = 0; axis < part.rank - 1 && opcode_reduces(op->opcode); axis++)
        if (!op->is_row_op && op->result.extent.extent[axis] < op->domain.extent[axis])
            return fold_cycles(chip, instr, part.extent[axis]);
    return op->passes * instr_cycles(chip, &instr);
}

int64_t vector_unit_cycles(const Chip *chip, const VectorProblem *problem, const Shape *part)
{
    int64_t cycles = 0;
    VEC_EACH (op, &problem->ops)
        cycles += op_cycles(chip, op, part);
    return cycles;
}

// Describes the move of a value's part of a tile. A transposing load reads the tile's columns. It
// is the second tile's move: unlike the first, that may start in mid-request.
static Instr move_of(const VectorValue *value, const Shape *tile, bool transposes, Space to)
{
    const Shape part = vec_tile_within(tile, &value->extent);
    const int32_t along = part.rank - (transposes ? 2 : 1);
    const int64_t cols = part.extent[along], rows = shape_elements(&part) / cols;
    const int64_t length = value->extent.extent[along], element_bytes = dtype_bytes(value->dtype);
    const int64_t pitch = value->row_pitch && !transposes ? value->row_pitch : length;
    const bool has_more_rows = rows * length < shape_elements(&value->extent);
    const int64_t starts = (cols < length ? cols : 0) | (has_more_rows ? rows * pitch : 0);
    const Operand in_gm = {
        .address = (starts & -starts) * element_bytes,
        .stride_bytes = {0, pitch * element_bytes, element_bytes},
        .space = SPACE_GM,
        .dtype = value->dtype,
    };
    const Operand in_ub = ub_rows(value->dtype, cols);
    return (Instr){
        .op = OP_MOVE,
        .extent = {1, rows, cols},
        .dst = to == SPACE_GM ? in_gm : in_ub,
        .src = {to == SPACE_GM ? in_ub : in_gm},
    };
}

// Each index makes a transfer of its own, which the scalar unit must issue.
static Instr by_indices(Instr move, const VectorValue *value)
{
    const int64_t cols = move.extent[DIM_COL], elements = move.extent[DIM_ROW] * cols;
    const int64_t together = cols < shape_cols(&value->extent) ? cols : elements;
    move.op = OP_INDEXED_MOVE;
    move.extent[DIM_COL] = min_i64(value->elements_per_index, together);
    move.extent[DIM_ROW] = ceil_div(elements, move.extent[DIM_COL]);
    move.src[1] = (Operand){.space = move.src[0].space, .dtype = DTYPE_INT32};
    return move;
}

static void add_move(const Chip *chip, Instr move, const VectorValue *value, bool may_be_indexed,
                     Stages *stages)
{
    const double bytes =
        (double)(move.extent[DIM_ROW] * move.extent[DIM_COL] * dtype_bytes(value->dtype));
    int64_t issue_cycles = 0;
    if (may_be_indexed && value->elements_per_index) {
        move = by_indices(move, value);
        issue_cycles = scalar_busy_cycles(chip, &move);
    }
    const GmMoveCost cost = gm_move_cost(chip, &move);
    const double cycles = fmax(cost.busy_cycles, (double)issue_cycles);
    stages->issue += (double)(INSTRS_PER_MOVE * chip->issue_cycles + issue_cycles);
    stages->ops++;
    if (move.dst.space == SPACE_GM) {
        stages->store += cycles;
        stages->store_l2 += cost.l2_cycles;
        stages->stored_bytes += bytes;
        return;
    }
    stages->load += cycles;
    stages->load_l2 += cost.l2_cycles;
    if (value->is_computed)
        return;
    stages->input_bytes += bytes;
    stages->input_windows += cost.requests / chip->routes[ROUTE_GM_TO_UB].outstanding_requests;
}

// Something of this extent is shared if several subgraphs each need all of it.
static Stages *stages_for(TileCosts *costs, const Shape *extent, const Shape *subgraph)
{
    const Shape part = vec_tile_within(subgraph, extent);
    return costs->subgraphs > 1 && shape_equal(&part, extent) ? &costs->shared : &costs->each;
}

// Where tiles cut an axis that is reduced, a value that is wanted again after the reduction waits
// for it with all its tiles. Returns the bytes of one tile of those, at the worst reduction.
static int64_t waiting_bytes(const VectorProblem *problem, const Lifetimes *lives,
                             const Shape *tile)
{
    int64_t most = 0;
    for (uint32_t i = 0; i < problem->ops.count; i++) {
        if (!opcode_reduces(problem->ops.items[i].opcode))
            continue;
        int64_t bytes = 0;
        VEC_EACH (life, lives) {
            const Shape part = vec_tile_within(tile, &life->value->extent);
            if (life->first_step <= 2 * i && life->last_step > 2 * i + 1)
                bytes += ub_bytes(&part, life->value->dtype);
        }
        most = max_i64(most, bytes);
    }
    return most;
}

static void measure_ub(const Chip *chip, const VectorProblem *problem, const Lifetimes *lives,
                       const Shape *tile, TileCosts *costs)
{
    const double tiles = (double)costs->tiles_per_subgraph;
    const double capacity = (double)chip->buffer_bytes[SPACE_UB];
    const double peak = (double)ub_peak_bytes(lives, tile);
    const double waiting =
        tiles > 1 ? (tiles - 1) * (double)waiting_bytes(problem, lives, tile) : 0;
    costs->ub_share = peak / capacity;
    costs->spilled_bytes = fmax(0, peak + waiting - capacity) / tiles;
}

TileCosts vector_tile_costs(const Chip *chip, const VectorProblem *problem, const Lifetimes *lives,
                            const Shape *tile)
{
    const Shape subgraph = subgraph_extent(&problem->domain, problem->reduced_axes, tile);
    TileCosts costs = {.subgraphs = tile_count(&problem->domain, &subgraph),
                       .tiles_per_subgraph = tile_count(&subgraph, tile)};
    costs.fullness = (double)shape_elements(&problem->domain) / (double)shape_elements(tile) /
                     (double)costs.subgraphs / (double)costs.tiles_per_subgraph;
    measure_ub(chip, problem, lives, tile, &costs);
    VEC_EACH (life, lives)
        if (lifetime_starts_with_load(life))
            add_move(chip, move_of(life->value, tile, false, SPACE_UB), life->value, true,
                     stages_for(&costs, &life->value->extent, &subgraph));
    VEC_EACH (op, &problem->ops) {
        Stages *stages = stages_for(&costs, &op->domain, &subgraph);
        stages->compute += (double)op_cycles(chip, op, tile);
        stages->issue += (double)(INSTRS_PER_OP * chip->issue_cycles);
        stages->ops++;
        if (op->is_load)
            add_move(chip, move_of(&op->result, tile, problem->transposes_rows, SPACE_UB),
                     &op->result, true, stages);
        if (op->is_stored)
            add_move(chip, move_of(&op->result, tile, false, SPACE_GM), &op->result, !op->is_load,
                     &costs.each);
    }
    return costs;
}
