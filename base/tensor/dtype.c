#include "base/tensor/dtype.h"

const char *const dtype_names[DTYPE_COUNT] = {
    [DTYPE_FP16] = "fp16", [DTYPE_BF16] = "bf16",   [DTYPE_FP32] = "fp32",
    [DTYPE_INT8] = "int8", [DTYPE_INT32] = "int32", [DTYPE_INT64] = "int64",
};

const char *const rounding_names[ROUND_COUNT] = {
    [ROUND_RINT] = "rint", [ROUND_AWAY] = "round",  [ROUND_FLOOR] = "floor",
    [ROUND_CEIL] = "ceil", [ROUND_TRUNC] = "trunc", [ROUND_ODD] = "odd",
};
