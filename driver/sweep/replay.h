// Finds the bundled kernel and the parameters that do what an op of Ascend's libraries did.
#pragma once

#include "base/settings.h"
#include "base/tensor/dtype.h"

enum { MAX_OPERANDS = 8 };

// A tensor is seen as [batch, rows, cols]. An absent one has 0 in all three.
typedef struct {
    int64_t batch, rows, cols;
    DType dtype; // DTYPE_COUNT for one that we lack
    bool is_nz;
    int64_t pad_multiple; // to which rows and cols may have been rounded up
} Operand;

typedef struct {
    const char *type; // MatMulV2, RmsNorm, ...
    bool on_ai_cpu, may_use_hf32;
    Operand inputs[MAX_OPERANDS], output;
} DeviceOp;

// Sets the kernel, its parameters and a `note` of what had to be assumed; or returns why it cannot.
const char *replay_describe(const DeviceOp *device, Settings *cells);
