// What the builder's own files share.
#pragma once

#include "frontend/graph/builder.h"
#include "frontend/graph/coordinates.h"
#include "frontend/graph/overrides.h"

#include <inttypes.h>

// No value may have more elements, so that sizes and offsets can be added and scaled freely.
#define MAX_VALUE_ELEMENTS (INT64_C(1) << 48)

enum { MAX_NAME_BYTES = 120, MAX_TABLE_BYTES = GIB };

typedef struct {
    void *data;            // what Tensor.init.data points to, if the builder may fill it
    NodeId first_write;    // NO_INDEX until it is written
    bool adopted;          // complete as it came from a hand-scheduled program
    bool has_eps, has_tol; // stated by the kernel
} TensorState;

typedef struct {
    Option option;
    const char *label;
    int64_t value;
} MergeEntry;

// An element that at() read.
typedef struct {
    uint32_t tensor; // NO_INDEX for none
    int64_t index, value;
} IntegerRead;

typedef enum { WARNING_OVERFLOW, WARNING_IDLE_ROUNDING, WARNING_SHRINKING_TOTAL } Warning;

struct Builder {
    Graph *graph;
    BuildRequest request;
    Diag *diag;
    Site site;
    Map string_index;
    VEC(const char *) strings;
    VEC(Override) overrides;

    VEC(TensorState) tensors;
    Map tensor_index;
    int64_t resident_bytes, table_bytes;
    IntegerRead last_read;
    uint32_t warned; // a bit for each Warning given

    Tuning stated;
    VEC(MergeEntry) merge_entries;
    const Tuning *tuning; // `stated` with everything applied; NULL when stale
    VEC(const Tuning *) tunings;
    Map tuning_index;
    VEC(const char *) labels;
    Map label_index;

    // The next node that computes starts an instance if `instance_ended`, and a group if
    // `group_ended`. So an iteration that only takes views costs no place in a stitch window.
    bool instance_ended, group_ended, in_group, submitted;
    uint32_t group_count, depth;
};

static inline bool builder_ok(const Builder *builder)
{
    return diag_ok(builder->diag);
}

// Records an error at the current site. It is false.
#define BUILDER_FAIL(builder, ...) diag_invalid((builder)->diag, (builder)->site, __VA_ARGS__)
// The same, for a function that returns a Value.
#define BUILDER_REFUSE(builder, ...) (BUILDER_FAIL(builder, __VA_ARGS__), NO_VALUE)

static inline bool value_is_empty(const Value *value)
{
    return shape_elements(&value->valid) == 0;
}

// builder.c

// Equal strings share one copy, which the graph owns.
const char *builder_intern(Builder *builder, const char *text);

// Appends `node`, copying its inputs and giving it its site, tuning and instance. NO_INDEX on
// error.
NodeId builder_add_node(Builder *builder, const Node *node);

// A value of this static shape, whose valid part is the node's extent. If that is empty, the node
// is dropped, and its inputs may be anything.
Value builder_emit(Builder *builder, const Node *node, const Shape *shape);

// A notice at the current site, given once for each kind.
__attribute__((format(printf, 3, 4))) void builder_warn(Builder *builder, Warning kind,
                                                        const char *format, ...);

// False unless there is no error yet and `x` is a tensor or an op's result.
bool builder_check_operand(Builder *builder, const char *op, const Value *x);
bool builder_check_shape(Builder *builder, const char *op, const Shape *shape);
bool builder_check_axis(Builder *builder, const char *op, const Value *x, int64_t axis,
                        int32_t *found);

// For messages: value_type_text, after the name of a tensor.
ShortText value_text(const Builder *builder, const Value *x);

// views.c

// The node for the leading `extent` of x, which lies within its valid part. A tensor is read now.
// NO_INDEX if that is empty.
NodeId builder_take(Builder *builder, const Value *x, const Shape *extent);

// A value that names elements of x through `node`.
Value builder_alias(const Builder *builder, const Value *x, NodeId node, const Shape *shape,
                    const Shape *valid);

// x as it is now, with leading axes of length 1 added to make `rank`.
Value builder_with_rank(Builder *builder, Value x, int32_t rank);

// x's valid elements as a node of another extent with equally many.
NodeId builder_take_as(Builder *builder, const Value *x, const Shape *extent);

// arithmetic.c

// x in `dtype`, if it adapts and that dtype can stand for it; else x as it is.
Value builder_adapt(Builder *builder, Value x, DType dtype);

// A NODE_SCALAR of `number` rounded to `dtype`.
NodeId builder_scalar(Builder *builder, const char *op, double number, DType dtype);

// integers.c

// One element of a node that names integers known while tracing. `user` is the op that asks.
bool builder_read_integer(Builder *builder, const char *user, NodeId id, int64_t index,
                          IntegerRead *read);

// "block_table[2, 0] is 17"
ShortText integer_read_text(const Builder *builder, const IntegerRead *read);

// Appends to the error what at() read last, if anything, as the likely culprit. Returns false.
bool builder_cite_last_read(const Builder *builder);

// tensors.c

// Room for a tensor's every element, which the graph owns; NULL past the limit.
void *builder_alloc_table(Builder *builder, const Tensor *tensor);

// sticky.c

void builder_reset_tuning(Builder *builder);

// Whether every label that the settings name was set.
bool builder_check_labels(Builder *builder);

// tolerances.c

// Gives each output the tolerances that the kernel left unstated, then applies tol.TENSOR.
void builder_settle_tolerances(Builder *builder);

// loops.c

// The instance that a node made now belongs to.
uint32_t builder_instance(Builder *builder, bool computes);
