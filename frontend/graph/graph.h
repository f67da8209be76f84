// A graph is a traced kernel: untiled ops in program order, with every bound and offset known.
//
// A node's `extent` is its valid part. Static shapes and padding are the builder's business, and
// an op with nothing valid makes no node, so every extent here is at least 1.
#pragma once

#include "frontend/graph/tuning.h"
#include "isa/program.h"

#include <stdio.h>

typedef uint32_t NodeId;

// Each kind has a row in `node_kinds`. Their order means nothing.
typedef enum {
    // These only name elements.
    NODE_READ,    // It names the box of `tensor` at `offset`, as that is at this point.
    NODE_VIEW,    // It names the box of input 0 at `offset`.
    NODE_RESHAPE, // It names all of input 0's elements, in row-major order.
    NODE_EXPAND,  // It repeats the axes of length 1 of input 0, whose rank it keeps.
    NODE_CAT,     // It joins the inputs along `axis`.

    // These compute.
    NODE_SCALAR,      // It is an operand of rank 0: `value`, already rounded to `dtype`.
    NODE_FULL,        // It holds `value` everywhere.
    NODE_UNDEFINED,   // It is padding that an op took in, and counts as `value`, which is 0.
    NODE_ARANGE,      // It counts from 0, and has rank 1.
    NODE_COPY,        // It holds input 0 in storage of its own.
    NODE_TRANSPOSE,   // It swaps `axis` and `other_axis` of input 0, which differ.
    NODE_BITCAST,     // It has input 0's bytes in elements of another size, along the last axis.
                      // To a dtype of equal size, a bitcast is NODE_ELEMENTWISE with OP_VCOPY.
    NODE_ELEMENTWISE, // It applies the vector opcode `op`. An input is a scalar, or has the node's
                      // rank and each extent equal to the node's or 1. At least one is no scalar.
    NODE_REDUCE,      // It applies VSUM, VAMAX or VAMIN along `axis`, summing floats in fp32.
    NODE_MATMUL,
    NODE_INDEX_SELECT, // It is described below.

    // These are row ops, which need `axis` of each input whole, and may change its length. An input
    // is a scalar or has the node's rank, and on other axes each extent equals the node's or is 1.
    NODE_SORT,             // It gives the first values of input 0 in order, perhaps `descending`.
    NODE_ARGSORT,          // It gives the int32 places that those values came from.
    NODE_ARG_REDUCE,       // It gives the int32 place of the first extreme, by VARGMAX or VARGMIN.
    NODE_PROD,             // It gives the product.
    NODE_SCAN,             // It gives running sums or products, by SCUMSUM or SCUMPROD.
    NODE_COMPACT,          // It keeps every `step`th element from `first`, along the last axis.
    NODE_GATHER,           // It gives what input 1, of the node's extent, chooses from input 0.
    NODE_SCATTER_ELEMENTS, // It is described below.
    // Only the compiler makes these. A record has a key's bits and a payload.
    NODE_SORT_RUNS,  // It makes sorted runs of records from keys (input 0) and payloads (input 1).
    NODE_MERGE_RUNS, // It merges input 0's runs of `run_records`, and gives those from `first` on.
    NODE_DEAL,       // It deals each row of input 0 into `step` equal piles, and joins them.

    // These change a tensor. `dtype` and `extent` are input 0's.
    NODE_ASSEMBLE,      // It writes the box of `tensor` at `offset`, which has its rank.
    NODE_SCATTER,       // It writes row i of [rows, D] to row slots[i] of `tensor` as [slots, D].
    NODE_INDEXED_STORE, // It is described below.
    NODE_KIND_COUNT
} NodeKind;

typedef struct {
    const char *name;   // It is NULL if the node takes the name of its `op`.
    bool only_names;    // It names elements that exist already.
    bool is_view;       // It names elements of its inputs.
    bool is_generated;  // Each task that needs its elements makes them afresh.
    bool does_work;     // A core runs it, in tasks that the compiler makes for it.
    bool rearranges;    // Its work is to bring its input's elements together, unchanged.
    bool is_row_op;     // It needs `axis` of its inputs whole, and may change that axis's length.
    bool is_indexed;    // Its inputs are INDEXED_DATA and so on.
    bool names_tensor;  // It reads or writes `tensor`.
    bool is_write;      // It changes `tensor`.
    CoreKind core_kind; // Its work, if it has any, runs on this kind of core.
} NodeKindInfo;

extern const NodeKindInfo node_kinds[NODE_KIND_COUNT];

// The compiler sorts fp32 keys, so a record takes two int32 columns.
enum { RECORD_COLS = RECORD_BYTES / sizeof(int32_t) };

// Scans and products work through blocks of this length, which fixes their order for every tile and
// chip. docs/numerics.md states that order.
static inline int64_t scan_block_length(bool along_last_axis)
{
    return along_last_axis ? 1024 : 64;
}

// NODE_MATMUL computes cast(relu((bias + A * B) * scale)). A and B have two axes, or three
// with a batch equal to the node's or 1. Bias and scale are NO_INDEX when absent. Only what FixPipe
// can do is here (fixpipe_converts); the builder makes vector nodes of any other epilogue.
enum {
    MATMUL_A,
    MATMUL_B,
    MATMUL_BIAS,  // It is [1, n], of the accumulator's dtype or, for floats, fp16.
    MATMUL_SCALE, // It is an fp32 scalar, [1, 1] or [1, n], and is cut to FIXPIPE_SCALE_MASK.
    MATMUL_INPUTS
};

// The nodes that are driven by indices take these inputs. Indices are int16, int32 or int64.
//
// NODE_INDEX_SELECT gives, at place i of `axis`, the slice of its data that index i names. The
// indices may have any shape, and count in row-major order. With a block table, index t names slice
// table[t / block_rows] * block_rows + t % block_rows. With `per_element`, which only the compiler
// sets, every element of the result has an index of its own, as in NODE_GATHER.
//
// NODE_INDEXED_STORE writes slice i of its data, along `indexed_axis`, to the slice of `tensor`
// that index i names, in ascending i. It sees the tensor in the shape of the data, but for that
// axis.
//
// NODE_SCATTER_ELEMENTS gives its data, with each update (or one scalar) applied, in row-major
// order, to the element that its index names along `axis`. `op` is VCOPY, VADD or VMUL. The data is
// the part from `first` on of an axis of length `range`, and indices of other parts are passed
// over.
enum { INDEXED_DATA, INDEXED_INDICES, INDEXED_TABLE, INDEXED_UPDATES = INDEXED_TABLE };

// A product's tiles go to the cores in one of these orders; see frontend/lower/cube/order.h.
typedef enum { ORDER_SWIZZLE, ORDER_DIAGONAL, ORDER_ROWS, ORDER_COLUMNS, ORDER_COUNT } TileOrder;

extern const char *const tile_order_names[ORDER_COUNT];

typedef struct {
    bool trans_a, trans_b, relu;
    TileOrder order;
    int32_t l1_k[2]; // A and B take these depths in L1, if the tile has only the shorter; or 0.
    int32_t patch_rows, patch_cols; // The order covers this many tiles at a time, or all if 0.
    int64_t split_k, swizzle;       // 0 means `auto`.
    bool may_split_stated_tile; // `auto` was asked for: otherwise a stated tile keeps K on one core
} MatmulOptions;

typedef struct {
    NodeKind kind;
    DType dtype;
    Shape extent;
    uint32_t input_count;
    const NodeId *inputs; // They all come earlier in the list.
    uint32_t instance;    // It never decreases along the list.
    Site site;
    const Tuning *tuning;
    union {
        struct { // READ, VIEW, ASSEMBLE, SCATTER, INDEXED_STORE
            uint32_t tensor;
            bool atomic_add, skip_negative;
            bool is_rewritten; // The compiler found that its segment overwrites what it reads.
            uint8_t indexed_axis;
            int64_t offset[MAX_RANK];
            const Shape *alias;   // It sees `tensor` in this shape or, if NULL, as it is.
            const int64_t *slots; // No two are equal.
        };
        struct { // CAT, TRANSPOSE, ELEMENTWISE, REDUCE, INDEX_SELECT and the row ops
            Opcode op;
            int32_t axis, other_axis;
            Rounding rounding;
            const int64_t *part_starts; // Each input of a cat starts here along its axis.
            bool saturate, descending, per_element;
            bool in_formula;    // It is a step of a formula, and no op that the kernel names.
            bool in_integer_op; // It is a step of a formula that is exact on its integers.
            int32_t first, step, run_records, range, block_rows;
        };
        struct { // SCALAR, FULL, UNDEFINED
            Number value;
            bool is_too_large; // The kernel's number was finite, and `value` is not.
        };
        MatmulOptions matmul;
    };
} Node;

// An instance is one innermost loop iteration, or a stretch of code between loops. Nothing fuses
// across them.
typedef struct {
    bool after_submit; // submit() was called since the previous instance.
    uint32_t group;    // It lies in this iteration of a `group` loop, or NO_INDEX. These ascend.
    uint32_t depth;    // Inner iterations may run this far ahead.
    uint32_t drains;   // This many `drain` loops have ended before it.
    // It holds so many iterations of the innermost loop round it. Loops count from 1 as they open.
    int64_t loop, iterations;
    const char *loop_place; // The setting `unroll` names that loop so, unless this is NULL.
    uint32_t
        parallel_iteration; // It lies in this iteration of a `parallel` loop, or 0. These ascend.
} Instance;

// This records one call to `probe`. Those of one name have one dtype and as many axes.
typedef struct {
    const char *name;
    Site site;
    DType dtype;
    Shape extent;             // This is the valid part, which may be empty.
    const int64_t *iteration; // These are the indices of the loops round it, outermost first.
    uint32_t loop_count;
    uint32_t tensor; // This output holds it. It is NO_INDEX if empty, or if probes are not kept.
} Probe;

// A control is a call in a PyPTO kernel that sets a tile or an option. It is listed once for each
// label of the ops that it governs.
typedef struct {
    const char *family; // The settings that override it start so: "vec_tile", "opt.vec_nbuffer".
    const char *place;  // They name it by this, as they would a label: "attention:42".
    const char *label;
    Site site;
    Shape vec_tile; // This is the longest that the call states.
    bool splits_k;
} Control;

// Owns everything that it points to.
typedef struct {
    const char *name;
    VEC(Tensor) tensors;
    VEC(Node) nodes;
    VEC(Instance) instances;
    VEC(Control) controls; // Only a PyPTO kernel has any. The first is its decorator, as "sched".
    VEC(Probe) probes;     // in program order
    VEC(ReadBack) read_backs;
    bool allows_undefined; // padding and unwritten workspace may be read
    bool takes_tiling_data;
    Arena arena;
} Graph;

// Frees the graph itself too. NULL is allowed.
void graph_free(Graph *graph);

static inline bool node_only_names(const Node *node)
{
    return node_kinds[node->kind].only_names;
}

static inline bool node_is_view(const Node *node)
{
    return node_kinds[node->kind].is_view;
}

static inline bool node_is_generated(const Node *node)
{
    return node_kinds[node->kind].is_generated;
}

static inline bool node_does_work(const Node *node)
{
    return node_kinds[node->kind].does_work;
}

static inline bool node_rearranges(const Node *node)
{
    return node_kinds[node->kind].rearranges;
}

static inline bool node_is_row_op(const Node *node)
{
    return node_kinds[node->kind].is_row_op;
}

static inline bool node_is_indexed(const Node *node)
{
    return node_kinds[node->kind].is_indexed;
}

static inline bool node_names_tensor(const Node *node)
{
    return node_kinds[node->kind].names_tensor;
}

static inline bool node_is_write(const Node *node)
{
    return node_kinds[node->kind].is_write;
}

// Returns the shape in which a read or a write sees its tensor. Row-major indices are the same in
// all such shapes.
static inline const Shape *node_tensor_shape(const Graph *graph, const Node *node)
{
    return node->alias ? node->alias : &graph->tensors.items[node->tensor].type.shape;
}

// Returns which of a cat's inputs holds this position along its axis.
uint32_t cat_part_at(const Node *cat, int64_t position);

// An op is what a kernel's author would call one: any node but a name for elements, a number or
// padding.
static inline bool node_is_op(const Node *node)
{
    return node_does_work(node) || (node_is_generated(node) && node->kind != NODE_UNDEFINED);
}

// This names a label that some op lies under, and tells which tiles would affect it.
typedef struct {
    const char *name; // It is borrowed from the graph, and is "" for unlabelled ops.
    bool has_matmul, has_vector_op;
} GraphLabel;

typedef VEC(GraphLabel) GraphLabels;

// Lists the labels in order of first use. Release them with VEC_FREE.
GraphLabels graph_labels(const Graph *graph);
