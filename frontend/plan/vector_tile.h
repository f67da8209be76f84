// A chain of fused vector ops as the planner sees it, and what its tiles need of UB.
#pragma once

#include "frontend/plan/conditions.h"
#include "isa/instr.h"

typedef struct {
    uint32_t id; // Any number will do that tells the values of one problem apart.
    DType dtype;
    Shape extent;
    // Unless this is 0, indices choose its place in GM, and each stands for so many elements. That
    // holds for the load of an operand or of an `is_load` result, and for any other result's store.
    int64_t elements_per_index;
    int64_t row_pitch; // Unless this is 0, it is a view of rows that have so many elements in GM.
    bool is_computed;  // If it is loaded, an earlier task of the launch has stored it.
} VectorValue;

// An operand that no earlier op gave is loaded from GM. An op with `is_load` has no operands: it
// gathers its result from GM, as a transposition does.
typedef struct {
    Opcode opcode; // It is OP_VCOPY for an op that only moves elements.
    Shape domain;  // The op steps through these elements: its result's, or a reduction's input's.
    VectorValue result, operands[MAX_SOURCES];
    uint32_t operand_count; // Scalars do not count.
    int64_t passes;         // It runs the opcode over its domain this many times.
    VectorValue scratch;    // It needs this as well while it runs, unless that has rank 0.
    bool is_load, is_stored;
    bool is_row_op; // Its result never takes an operand's place.
} VectorOp;

// Release it with VEC_FREE(&problem.ops).
typedef struct {
    VEC(VectorOp) ops;     // They run in this order.
    Shape domain;          // Their domains broadcast to this.
    uint32_t reduced_axes; // Each axis of a reduction or a row op sets a bit.
    uint32_t whole_axes;   // No tile cuts these, the row ops' axes. The domain has their longest.
    bool transposes_rows;  // Some op swaps the last axis with another.
    bool stores_strips;    // Some result goes to a tensor in NZ order.
    int64_t product_cols;  // Products feed it in blocks at least this wide; 0 if none does.
    int64_t cores;
    Conditions conditions;
} VectorProblem;

typedef struct {
    Shape tile;    // It lies over the problem's domain.
    int64_t merge; // A task has this many subgraphs, as `vec_nbuffer` would say.
} VectorPlan;

// In UB, a tile's rows are padded to whole blocks, and follow each other.
void ub_strides(const Shape *tile, DType dtype, int64_t stride_bytes[MAX_RANK]);
int64_t ub_bytes(const Shape *tile, DType dtype);

// Lines a tile of any rank up with the last axes of `shape`, and cuts it to that.
Shape vec_tile_within(const Shape *tile, const Shape *shape);

// One subgraph covers this part of a domain: a tile, made whole along the axes that are reduced.
Shape subgraph_extent(const Shape *domain, uint32_t reduced_axes, const Shape *tile);

// Returns the tile as the problem's row ops would take it.
Shape vec_tile_made_whole(const VectorProblem *problem, const Shape *tile);

// Halves the first extent above 1, leaving out the whole axes. It returns false if there is none.
bool vec_tile_halve(Shape *tile, uint32_t whole_axes);

// It saturates at INT64_MAX.
int64_t tile_count(const Shape *shape, const Shape *tile);

// A value occupies UB from one step to another. Op i loads its operands in step 2i, and writes its
// result in step 2i + 1.
typedef struct {
    const VectorValue *value;
    uint32_t first_step, last_step;
} Lifetime;

typedef VEC(Lifetime) Lifetimes;

static inline bool lifetime_starts_with_load(const Lifetime *life)
{
    return life->first_step % 2 == 0;
}

// The result borrows from the problem. Release it with VEC_FREE.
Lifetimes vector_lifetimes(const VectorProblem *problem);

// With this tile, the values that are alive together take at most this much of UB.
int64_t ub_peak_bytes(const Lifetimes *lives, const Shape *tile);

// Finds the largest tile within `limit` whose peak is within the budget, growing it from the last
// axis. Whole axes are whole whatever the limit. Returns the axis at which it stopped growing.
int32_t vec_tile_grow(const VectorProblem *problem, const Shape *limit, int64_t budget_bytes,
                      Shape *tile);

// Tells whether the ops, with this tile, leave half of UB to others.
bool vec_tile_leaves_room(const Chip *chip, const VectorProblem *problem, const Shape *tile);

// Returns a tile no larger than `tile` with which the ops fit UB together.
Shape vec_tile_fitting(const Chip *chip, const VectorProblem *problem, const Shape *tile);
