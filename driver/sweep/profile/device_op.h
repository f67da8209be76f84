// What a profile's row says of an op of Ascend's libraries: its type and its tensors. It gives
// neither addresses, nor attributes such as an axis, nor the values of any tensor.
#pragma once

#include "base/memory.h"
#include "base/tensor/dtype.h"

enum { MAX_AXES = 10 };

// An absent operand has no elements. So has a scalar, which differs at most in having a dtype.
typedef struct {
    int32_t rank;
    int64_t axes[MAX_AXES];
    int64_t elements;
    DType dtype; // It is DTYPE_COUNT for one that we lack.
    bool is_nz;
} OpTensor;

typedef struct {
    const OpTensor *items;
    size_t count;
} OpTensors;

typedef enum { ENGINE_AI_CORE, ENGINE_AI_CPU, ENGINE_LINKS } Engine;

typedef struct {
    const char *type; // MatMulV2, RmsNorm, ...
    Engine engine;
    bool may_use_hf32;
    bool has_shapes;
    OpTensors inputs, outputs;
} DeviceOp;

// Reads three cells of the form "a;b;c". Returns false if the first holds no shapes.
bool operands_read(const char *shapes, const char *dtypes, const char *formats, Arena *arena,
                   OpTensors *operands);

// Returns an absent operand for an index past the end.
const OpTensor *operand_at(OpTensors operands, size_t index);

// Multiplies the extents from axis `first` up to, and not including, `end`.
int64_t operand_span(const OpTensor *operand, int32_t first, int32_t end);

// Counts axes from the last, which is 0. An axis that the operand lacks has extent 1.
static inline int64_t operand_from_end(const OpTensor *operand, int32_t back)
{
    return back < operand->rank ? operand->axes[operand->rank - 1 - back] : 1;
}

// An element of a dtype that we lack counts as one byte.
int64_t operand_bytes(const OpTensor *operand);
