// Element types. One table describes them, and nothing depends on their order.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DTYPE_FP16,
    DTYPE_BF16,
    DTYPE_FP32,
    DTYPE_INT8, // also a comparison's result: 0 or 1
    DTYPE_INT16,
    DTYPE_INT32,
    DTYPE_INT64, // The chip moves, selects and casts this and all below, but does not compute.
    DTYPE_UINT8,
    DTYPE_UINT16,
    DTYPE_UINT32,
    DTYPE_UINT64,
    DTYPE_BOOL, // It is one byte, 0 or 1. Any other byte is read as 1.
    DTYPE_COUNT
} DType;

typedef enum { ENCODING_FLOAT, ENCODING_SIGNED, ENCODING_UNSIGNED, ENCODING_BOOL } Encoding;

typedef struct {
    const char *name;
    int64_t bytes;
    Encoding encoding;
    DType accumulator; // the type in which its products are summed

    // An integer type holds lowest..highest.
    int64_t lowest;
    uint64_t highest;

    // A float has these fraction bits, this least normal exponent and this largest finite value.
    int32_t fraction_bits, min_exponent;
    double largest;

    const char *numpy_name;       // as NumPy and PyTorch spell it
    const char *npy_name;         // in a .npy header, after the byte order; NULL if it has none
    const char *safetensors_name; // in a .safetensors header
} DTypeInfo;

// The table is a macro so that it can also give dtype_names, and is in the header so that a loop
// written for one dtype folds its row into constants.
#define DTYPE_TABLE(ROW)                                                                           \
    ROW(DTYPE_FP16, "fp16", .bytes = 2, .encoding = ENCODING_FLOAT, .accumulator = DTYPE_FP32,     \
        .fraction_bits = 10, .min_exponent = -14, .largest = 65504.0, .numpy_name = "float16",     \
        .npy_name = "f2", .safetensors_name = "F16")                                               \
    ROW(DTYPE_BF16, "bf16", .bytes = 2, .encoding = ENCODING_FLOAT, .accumulator = DTYPE_FP32,     \
        .fraction_bits = 7, .min_exponent = -126, .largest = 0x1.FEp127, .numpy_name = "bfloat16", \
        .safetensors_name = "BF16")                                                                \
    ROW(DTYPE_FP32, "fp32", .bytes = 4, .encoding = ENCODING_FLOAT, .accumulator = DTYPE_FP32,     \
        .fraction_bits = 23, .min_exponent = -126, .largest = 0x1.FFFFFEp127,                      \
        .numpy_name = "float32", .npy_name = "f4", .safetensors_name = "F32")                      \
    ROW(DTYPE_INT8, "int8", .bytes = 1, .encoding = ENCODING_SIGNED, .accumulator = DTYPE_INT32,   \
        .lowest = INT8_MIN, .highest = INT8_MAX, .numpy_name = "int8", .npy_name = "i1",           \
        .safetensors_name = "I8")                                                                  \
    ROW(DTYPE_INT16, "int16", .bytes = 2, .encoding = ENCODING_SIGNED, .accumulator = DTYPE_INT32, \
        .lowest = INT16_MIN, .highest = INT16_MAX, .numpy_name = "int16", .npy_name = "i2",        \
        .safetensors_name = "I16")                                                                 \
    ROW(DTYPE_INT32, "int32", .bytes = 4, .encoding = ENCODING_SIGNED, .accumulator = DTYPE_INT32, \
        .lowest = INT32_MIN, .highest = INT32_MAX, .numpy_name = "int32", .npy_name = "i4",        \
        .safetensors_name = "I32")                                                                 \
    ROW(DTYPE_INT64, "int64", .bytes = 8, .encoding = ENCODING_SIGNED, .accumulator = DTYPE_INT32, \
        .lowest = INT64_MIN, .highest = INT64_MAX, .numpy_name = "int64", .npy_name = "i8",        \
        .safetensors_name = "I64")                                                                 \
    ROW(DTYPE_UINT8, "uint8", .bytes = 1, .encoding = ENCODING_UNSIGNED,                           \
        .accumulator = DTYPE_INT32, .highest = UINT8_MAX, .numpy_name = "uint8", .npy_name = "u1", \
        .safetensors_name = "U8")                                                                  \
    ROW(DTYPE_UINT16, "uint16", .bytes = 2, .encoding = ENCODING_UNSIGNED,                         \
        .accumulator = DTYPE_INT32, .highest = UINT16_MAX, .numpy_name = "uint16",                 \
        .npy_name = "u2", .safetensors_name = "U16")                                               \
    ROW(DTYPE_UINT32, "uint32", .bytes = 4, .encoding = ENCODING_UNSIGNED,                         \
        .accumulator = DTYPE_INT32, .highest = UINT32_MAX, .numpy_name = "uint32",                 \
        .npy_name = "u4", .safetensors_name = "U32")                                               \
    ROW(DTYPE_UINT64, "uint64", .bytes = 8, .encoding = ENCODING_UNSIGNED,                         \
        .accumulator = DTYPE_INT32, .highest = UINT64_MAX, .numpy_name = "uint64",                 \
        .npy_name = "u8", .safetensors_name = "U64")                                               \
    ROW(DTYPE_BOOL, "bool", .bytes = 1, .encoding = ENCODING_BOOL, .accumulator = DTYPE_INT32,     \
        .highest = 1, .numpy_name = "bool", .npy_name = "b1", .safetensors_name = "BOOL")

static inline const DTypeInfo *dtype_info(DType dtype)
{
#define DTYPE_INFO_ROW(dtype, ...) [dtype] = {.name = __VA_ARGS__},
    static const DTypeInfo table[DTYPE_COUNT] = {DTYPE_TABLE(DTYPE_INFO_ROW)};
#undef DTYPE_INFO_ROW
    return &table[dtype];
}

// The table's column of names.
extern const char *const dtype_names[DTYPE_COUNT];

static inline int64_t dtype_bytes(DType dtype)
{
    return dtype_info(dtype)->bytes;
}

static inline bool dtype_is_float(DType dtype)
{
    return dtype_info(dtype)->encoding == ENCODING_FLOAT;
}

static inline DType dtype_accumulator(DType dtype)
{
    return dtype_info(dtype)->accumulator;
}

// Floats are quantised to int8 and uint8.
static inline bool dtype_is_quantised(DType dtype)
{
    return dtype_bytes(dtype) == 1 && dtype_info(dtype)->encoding != ENCODING_BOOL;
}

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

extern const char *const rounding_names[ROUND_COUNT];
