// Builds a graph op by op, checking shapes and dtypes. The Lua vocabulary and the public C API are
// both thin layers over it.
//
// Errors are sticky: the first one goes to the builder's Diag, every later call does nothing and
// returns VALUE_NONE, and builder_finish returns NULL. So a caller need check only once.
#pragma once

#include "base/settings.h"
#include "frontend/graph/graph.h"
#include "frontend/graph/ops.h"

enum { MAX_GRAPH_NODES = 5000000, MAX_GRAPH_TENSORS = 1000000, MAX_UNROLL_FACTORS = 8 };

// Fills `contents` (see host_tensor_alloc) if the user supplied this integer input, and leaves it
// alone if it is to be generated. The builder frees it. Returns false on an error.
typedef bool InputSupplier(void *context, const Tensor *tensor, HostTensor *contents, Diag *diag);

// All of it is borrowed until the build ends.
typedef struct {
    const Chip *chip;
    const Settings *settings; // for cube_tile, vec_tile, opt.*, cache.* and tol.*; may be NULL
    Scheduler scheduler;      // of a hand-scheduled program
    uint64_t seed;
    bool timing_only;      // functions that fill float tensors are not called: those hold zeros
    InputSupplier *supply; // may be NULL
    void *supply_context;
} BuildRequest;

typedef enum {
    VALUE_NONE,   // an absent operand, or the result of a failed call
    VALUE_NUMBER, // takes the dtype of the operand beside it
    VALUE_TENSOR, // a tensor itself, which is read afresh wherever it is used
    VALUE_NODE,
} ValueKind;

// A result of comparisons and numbers alone takes the dtype of what it meets, as a number does.
typedef enum {
    ADAPTS_NEVER,
    ADAPTS_TO_FLOATS,
    ADAPTS_TO_ANY, // it holds whole numbers
} Adapts;

// Plain data, meaningful only to the builder that made it.
typedef struct {
    ValueKind kind;
    DType dtype;
    Shape shape;     // static
    Shape valid;     // the leading part that holds data; an extent may be 0
    NodeId node;     // NO_INDEX when nothing is valid
    uint32_t tensor; // the tensor that it is, or is a view or reshape of; else NO_INDEX
    double number;
    Adapts adapts;
} Value;

#define NO_VALUE ((Value){0})

static inline Value number_value(double number)
{
    return (Value){.kind = VALUE_NUMBER, .number = number};
}

// "fp16 [32, 64] (valid [4, 64])"
ShortText value_type_text(const Value *x);

typedef struct Builder Builder;

// Never NULL; a malformed setting is its first error.
Builder *builder_new(const char *name, const BuildRequest *request, Diag *diag);

// Checks that the labels and tensors named by settings exist, and frees the builder. Release the
// graph with graph_free.
Graph *builder_finish(Builder *builder);
void builder_abandon(Builder *builder);

// The place that later ops and errors cite. The file name is copied.
void builder_set_site(Builder *builder, Site site);

// The graph so far.
const Graph *builder_graph(const Builder *builder);

// ---- Tensors

// Zero-initialised, all but `role` and `type` take their defaults.
typedef struct {
    const char *name; // NULL for workspace and constants
    Role role;
    TensorType type;
    CachePolicy cache;
    const InitRecipe *init; // INIT_DATA is copied; with NULL data, see builder_init_data
    const double *eps, *tol, *rtol, *atol;
} TensorSpec;

Value builder_tensor(Builder *builder, const TensorSpec *spec);

// Sets one element, by row-major index, of a tensor declared with INIT_DATA and NULL data.
bool builder_init_data(Builder *builder, const Value *tensor, int64_t index, double element);

// Fills all of such a tensor if it is an integer input that the user supplied, and says so.
bool builder_init_from_supplier(Builder *builder, const Value *tensor);

// Adds a copy of a hand-scheduled program's tensor. Declaring it again gives the same one.
Value builder_adopt_tensor(Builder *builder, const Tensor *tensor);

// Tensor `index` of the graph.
Value builder_tensor_value(const Builder *builder, uint32_t index);

// An element of an integer input or constant, or of a view or reshape of one.
bool builder_at(Builder *builder, Value x, const int64_t *index, int32_t rank, int64_t *element);

// Likewise, refusing an element outside low..high with the tensor's name, the index and the value.
bool builder_at_within(Builder *builder, Value x, const int64_t *index, int32_t rank, int64_t low,
                       int64_t high, int64_t *element);

// ---- Ops. An axis may be negative, counting from the end. Offsets are passed as Shapes.

Value builder_full(Builder *builder, const Shape *shape, double value, DType dtype);
Value builder_arange(Builder *builder, int64_t count, DType dtype);

// `offsets` and `valid` may be NULL. One extent of a reshape may be -1.
Value builder_view(Builder *builder, Value x, const Shape *shape, const Shape *offsets,
                   const Shape *valid);
Value builder_reshape(Builder *builder, Value x, const Shape *shape, const Shape *valid);
Value builder_transpose(Builder *builder, Value x, int64_t axis, int64_t other_axis);
Value builder_cat(Builder *builder, const Value *parts, size_t count, int64_t axis);
Value builder_expand(Builder *builder, Value x, const Shape *shape);

// `op` is a row of op_table with one or two operands, or a reduction.
Value builder_unary(Builder *builder, Opcode op, Value x);
Value builder_binary(Builder *builder, Opcode op, Value a, Value b);
Value builder_reduce(Builder *builder, Opcode op, Value x, int64_t axis);
Value builder_negate(Builder *builder, Value x);
Value builder_where(Builder *builder, Value condition, Value a, Value b);

// Truncates from float to integer, and otherwise rounds to even.
#define ROUND_DEFAULT ROUND_COUNT
Value builder_cast(Builder *builder, Value x, DType dtype, Rounding rounding, bool saturate);

typedef struct {
    MatmulOptions options;
    Value bias, scale; // optional
} MatmulSpec;

// `spec` may be NULL.
Value builder_matmul(Builder *builder, Value a, Value b, DType out_dtype, const MatmulSpec *spec);

bool builder_assemble(Builder *builder, Value x, const Shape *offsets, Value dest, bool atomic_add);
bool builder_scatter(Builder *builder, Value cache, Value index, Value source);

// ---- Control

// Zero-initialised, every iteration is an instance.
typedef struct {
    int64_t unroll[MAX_UNROLL_FACTORS]; // iterations per instance; unused entries are 0
    int64_t group;                      // iterations per core group, or 0 for no `group` loop
    bool sets_depth;                    // otherwise the enclosing loop's holds
    int64_t depth;
} LoopOptions;

// The builder's own record of a loop in progress.
typedef struct {
    LoopOptions options;
    int64_t next, step;
    uint64_t remaining;
    int64_t left_in_instance, left_in_group;
    uint32_t outer_depth;
    bool outer_in_group, open;
} Loop;

// for (Loop loop = builder_loop(b, 0, n, 1, NULL); builder_loop_next(b, &loop, &i);) { ... }
Loop builder_loop(Builder *builder, int64_t from, int64_t to, int64_t step,
                  const LoopOptions *options);
bool builder_loop_next(Builder *builder, Loop *loop, int64_t *index);

// Needed only when leaving a loop early.
void builder_loop_end(Builder *builder, Loop *loop);

void builder_submit(Builder *builder);

// ---- Tuning: sticky, and overridden by the request's settings.

void builder_label(Builder *builder, const char *label);
const char *builder_current_label(const Builder *builder);
void builder_cube_tile(Builder *builder, const CubeTile *tile);
void builder_vec_tile(Builder *builder, const Shape *tile);

// What the next op will carry, the request's overrides applied. The graph owns it.
const Tuning *builder_tuning(Builder *builder);

// Sets an option for all labels, forgetting any merge map.
void builder_option(Builder *builder, Option option, int64_t value);

// Adds one label's entry to a merge map.
void builder_option_for_label(Builder *builder, Option option, const char *label, int64_t value);
