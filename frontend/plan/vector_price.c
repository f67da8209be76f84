#include "frontend/plan/vector_price.h"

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

static Instr instr_over(const VectorOp *op, const Shape *tile)
{
    const Shape part = vec_tile_within(tile, &op->domain);
    const int64_t cols = shape_cols(&part);
    const Operand operand = ub_rows(op->result.dtype, cols);
    return (Instr){
        .op = op->opcode,
        .extent = {1, shape_elements(&part) / cols, cols},
        .dst = operand,
        .src = {operand},
    };
}

int64_t vector_unit_cycles(const Chip *chip, const VectorProblem *problem, const Shape *part)
{
    int64_t cycles = 0;
    VEC_EACH (op, &problem->ops) {
        const Instr instr = instr_over(op, part);
        cycles +=
            op->passes * (instr_busy_cycles(chip, &instr) + instr_latency_cycles(chip, &instr));
    }
    return cycles;
}

// One tile keeps each of these busy for so many cycles.
typedef struct {
    double load, compute, store, issue, l2;
    bool shares_load; // Every tile loads the same row of some operand, such as a vector of weights.
} Stages;

// Describes the move of a value's part of a tile. A transposing load reads the tile's columns.
static Instr move_of(const VectorValue *value, const Shape *tile, bool transposes, Space to)
{
    const Shape part = vec_tile_within(tile, &value->extent);
    const int32_t along = part.rank - (transposes ? 2 : 1);
    const int64_t cols = part.extent[along], element_bytes = dtype_bytes(value->dtype);
    const Operand in_gm = {
        .stride_bytes = {0, value->extent.extent[along] * element_bytes, element_bytes},
        .space = SPACE_GM,
        .dtype = value->dtype,
    };
    const Operand in_ub = ub_rows(value->dtype, cols);
    return (Instr){
        .op = OP_MOVE,
        .extent = {1, shape_elements(&part) / cols, cols},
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

// `indexed` is the value, if indices may choose its place, and otherwise NULL.
static void add_move(const Chip *chip, Instr move, const VectorValue *indexed, Stages *stages)
{
    int64_t issue_cycles = 0;
    if (indexed && indexed->elements_per_index) {
        move = by_indices(move, indexed);
        issue_cycles = scalar_busy_cycles(chip, &move);
    }
    *(move.dst.space == SPACE_GM ? &stages->store : &stages->load) +=
        (double)max_i64(instr_busy_cycles(chip, &move), issue_cycles);
    stages->l2 += move_l2_cycles(chip, &move);
    stages->issue += (double)(INSTRS_PER_MOVE * chip->issue_cycles);
}

static Stages stages_of(const Chip *chip, const VectorProblem *problem, const Lifetimes *lives,
                        const Shape *tile)
{
    Stages stages = {
        .compute = (double)vector_unit_cycles(chip, problem, tile),
        .issue = (double)((int64_t)problem->ops.count * INSTRS_PER_OP * chip->issue_cycles),
    };
    VEC_EACH (life, lives) {
        if (!lifetime_starts_with_load(life))
            continue;
        add_move(chip, move_of(life->value, tile, false, SPACE_UB), life->value, &stages);
        const int64_t elements = shape_elements(&life->value->extent);
        stages.shares_load |= elements == shape_cols(&life->value->extent) &&
                              elements <= shape_cols(tile) &&
                              elements < shape_elements(&problem->domain);
    }
    VEC_EACH (op, &problem->ops) {
        if (op->is_load)
            add_move(chip, move_of(&op->result, tile, problem->transposes_rows, SPACE_UB),
                     &op->result, &stages);
        if (op->is_stored)
            add_move(chip, move_of(&op->result, tile, false, SPACE_GM),
                     op->is_load ? NULL : &op->result, &stages);
    }
    return stages;
}

// Subgraphs run in rounds, one to a core. Two tiles are in flight if UB holds both, and then the
// slowest stage sets the pace, unless two are too few to hide the latencies.
double vector_plan_cycles(const Chip *chip, const VectorProblem *problem, int64_t repeats,
                          const Shape *tile)
{
    Lifetimes lives = vector_lifetimes(problem);
    const Stages one = stages_of(chip, problem, &lives, tile);
    const double ub_share =
        (double)ub_peak_bytes(&lives, tile) / (double)chip->buffer_bytes[SPACE_UB];
    VEC_FREE(&lives);

    const Shape subgraph = subgraph_extent(&problem->domain, problem->reduced_axes, tile);
    const int64_t subgraphs = mul_saturating(tile_count(&problem->domain, &subgraph), repeats);
    const double tiles_per_core =
        (double)ceil_div(subgraphs, problem->cores) * (double)tile_count(&subgraph, tile);
    const int64_t latency_cycles = chip->routes[ROUTE_GM_TO_UB].latency_cycles +
                                   chip_ns_to_cycles(chip, chip->hbm.latency_ns) +
                                   chip->routes[ROUTE_UB_TO_GM].latency_cycles;
    // What overflows UB is spilled: stored, and loaded again.
    const double alone = (one.load + one.store) * fmax(1, 2 * ub_share - 1) + one.compute +
                         one.issue + (double)latency_cycles;
    const int64_t cores = min_i64(subgraphs, problem->cores);
    const double on_l2 = one.l2 * (double)cores;
    const double slowest = fmax(fmax(one.load, one.store), fmax(one.compute, on_l2));
    // Cores that start on the same lines take turns at them.
    const int64_t start_cycles = chip_start_cycles(chip, 0, cores) +
                                 (one.shares_load ? (cores - 1) * chip->l2.same_line_cycles : 0);
    return (double)start_cycles + alone +
           (tiles_per_core - 1) * fmax(slowest, ub_share > 0.5 ? alone : alone / 2);
}
