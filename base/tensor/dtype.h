// Element types.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DTYPE_FP16,
    DTYPE_BF16,
    DTYPE_FP32,
    DTYPE_INT8, // also a comparison's result: 0 or 1
    DTYPE_INT32,
    DTYPE_INT64, // indices: moved, never computed with
    DTYPE_COUNT
} DType;

// How a cast rounds. ODD is for fp32 to fp16 only.
typedef enum {
    ROUND_RINT, // to nearest, ties to even
    ROUND_AWAY, // to nearest, ties away from zero; spelled "round"
    ROUND_FLOOR,
    ROUND_CEIL,
    ROUND_TRUNC,
    ROUND_ODD,
    ROUND_COUNT
} Rounding;

extern const char *const dtype_names[DTYPE_COUNT];
extern const char *const rounding_names[ROUND_COUNT];

static inline int64_t dtype_bytes(DType dtype)
{
    static const uint8_t bytes[DTYPE_COUNT] = {
        [DTYPE_FP16] = 2, [DTYPE_BF16] = 2,  [DTYPE_FP32] = 4,
        [DTYPE_INT8] = 1, [DTYPE_INT32] = 4, [DTYPE_INT64] = 8,
    };
    return bytes[dtype];
}

static inline bool dtype_is_float(DType dtype)
{
    return dtype == DTYPE_FP16 || dtype == DTYPE_BF16 || dtype == DTYPE_FP32;
}

// The type in which products of `dtype` are summed.
static inline DType dtype_accumulator(DType dtype)
{
    return dtype_is_float(dtype) ? DTYPE_FP32 : DTYPE_INT32;
}
