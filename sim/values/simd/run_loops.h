// These loops compute and convert runs, which are up to RUN_ELEMENTS contiguous elements.
#pragma once

#include "sim/values/simd/copy_loops.h"

#include <assert.h>

enum { RUN_ELEMENTS = 1024 };

#define EACH(statement)                 \
    for (int64_t i = 0; i < count; i++) \
    statement

// Unary operations ignore `b`. `out` may be `a`.
NEVER_INLINE void combine_floats(Opcode op, float *out, const float *a, const float *b,
                                 int64_t count)
{
    if (op == OP_VADD)
        EACH(out[i] = a[i] + b[i]);
    else if (op == OP_VSUB)
        EACH(out[i] = a[i] - b[i]);
    else if (op == OP_VMUL)
        EACH(out[i] = a[i] * b[i]);
    else if (op == OP_VDIV)
        EACH(out[i] = a[i] / b[i]);
    else if (op == OP_VMAX)
        EACH(out[i] = float_max(a[i], b[i]));
    else if (op == OP_VMIN)
        EACH(out[i] = float_min(a[i], b[i]));
    else if (op == OP_VABS)
        EACH(out[i] = fabsf(a[i]));
    else if (op == OP_VSQRT)
        EACH(out[i] = sqrtf(a[i]));
    else if (op == OP_VRSQRT)
        EACH(out[i] = float_rsqrt(a[i]));
    else
        exp_or_ln(out, a, count, op == OP_VEXP);
}

NEVER_INLINE void combine_integers(Opcode op, int32_t *out, const int32_t *a, const int32_t *b,
                                   int64_t count)
{
    if (op == OP_VADD)
        EACH(out[i] = int32_wrap((int64_t)a[i] + b[i]));
    else if (op == OP_VSUB)
        EACH(out[i] = int32_wrap((int64_t)a[i] - b[i]));
    else if (op == OP_VMUL)
        EACH(out[i] = int32_wrap((int64_t)a[i] * b[i]));
    else if (op == OP_VMAX)
        EACH(out[i] = a[i] > b[i] ? a[i] : b[i]);
    else if (op == OP_VMIN)
        EACH(out[i] = a[i] < b[i] ? a[i] : b[i]);
    else
        EACH(out[i] = a[i] < 0 ? int32_wrap(-(int64_t)a[i]) : a[i]);
}

#define COMPARE_EACH(op, out, a, b)      \
    do {                                 \
        if ((op) == OP_VLT)              \
            EACH(out[i] = a[i] < b[i]);  \
        else if ((op) == OP_VLE)         \
            EACH(out[i] = a[i] <= b[i]); \
        else if ((op) == OP_VGT)         \
            EACH(out[i] = a[i] > b[i]);  \
        else if ((op) == OP_VGE)         \
            EACH(out[i] = a[i] >= b[i]); \
        else if ((op) == OP_VEQ)         \
            EACH(out[i] = a[i] == b[i]); \
        else                             \
            EACH(out[i] = a[i] != b[i]); \
    } while (0)

static inline void compare_floats(Opcode op, uint8_t *out, const float *a, const float *b,
                                  int64_t count)
{
    COMPARE_EACH(op, out, a, b);
}

static inline void compare_integers(Opcode op, uint8_t *out, const int32_t *a, const int32_t *b,
                                    int64_t count)
{
    COMPARE_EACH(op, out, a, b);
}

// Whether a run's fp32 or int32 holds every value of the dtype.
static inline bool fits_run(DType dtype)
{
    return dtype_is_float(dtype) || dtype_info(dtype)->highest <= INT32_MAX;
}

// From an integer dtype of one or two bytes.
static inline void widen_integers(int32_t *out, const void *in, DType from, int64_t count)
{
    if (from == DTYPE_INT8)
        EACH(out[i] = (int32_t)((const int8_t *)in)[i]);
    else if (from == DTYPE_UINT8)
        EACH(out[i] = ((const uint8_t *)in)[i]);
    else if (from == DTYPE_BOOL)
        EACH(out[i] = ((const uint8_t *)in)[i] != 0);
    else if (from == DTYPE_INT16)
        EACH(out[i] = ((const int16_t *)in)[i]);
    else
        EACH(out[i] = ((const uint16_t *)in)[i]);
}

// Keeps the low bits, or for bool whether any bit is set.
NEVER_INLINE void narrow_integers(void *out, DType to, const int32_t *in, int64_t count)
{
    if (to == DTYPE_BOOL)
        EACH(((uint8_t *)out)[i] = in[i] != 0);
    else if (dtype_bytes(to) == 1)
        EACH(((uint8_t *)out)[i] = (uint8_t)in[i]);
    else if (dtype_bytes(to) == 2)
        EACH(((uint16_t *)out)[i] = (uint16_t)in[i]);
    else
        memmove(out, in, (size_t)count * sizeof *in);
}

// It returns false, having written nothing, for rounding to odd.
NEVER_INLINE bool round_floats(float *whole, const float *in, int64_t count, Rounding rounding)
{
    if (rounding == ROUND_RINT)
        EACH(whole[i] = rintf(in[i]));
    else if (rounding == ROUND_AWAY)
        // The constant is just under a half.
        EACH(whole[i] = truncf(in[i] + copysignf(0x1.FFFFFEp-2F, in[i])));
    else if (rounding == ROUND_FLOOR)
        EACH(whole[i] = floorf(in[i]));
    else if (rounding == ROUND_CEIL)
        EACH(whole[i] = ceilf(in[i]));
    else if (rounding == ROUND_TRUNC)
        EACH(whole[i] = truncf(in[i]));
    else
        return false;
    return true;
}

// The casts below return false, with the destination unchanged, for values that need the general
// rule.

static inline bool cast_floats_to_integers(void *out, DType to, const float *in, int64_t count,
                                           Rounding rounding, bool saturate)
{
    float whole[RUN_ELEMENTS];
    if (!round_floats(whole, in, count, rounding))
        return false;
    const float low = (float)dtype_info(to)->lowest, high = (float)dtype_info(to)->highest;
    if (saturate && to != DTYPE_INT32)
        EACH(whole[i] = whole[i] < low ? low : whole[i] > high ? high : whole[i]);

    int32_t misfits = 0;
    EACH(misfits += !(fabsf(whole[i]) < 0x1p31F));
    if (misfits && saturate && to == DTYPE_INT32) {
        EACH(((int32_t *)out)[i] = fabsf(whole[i]) < 0x1p31F ? (int32_t)whole[i]
                                   : whole[i] > 0            ? INT32_MAX
                                   : whole[i] < 0            ? INT32_MIN
                                                             : 0);
        return true;
    }
    if (misfits)
        return false;
    if (dtype_bytes(to) == 1)
        EACH(((uint8_t *)out)[i] = (uint8_t)(int32_t)whole[i]);
    else if (dtype_bytes(to) == 2)
        EACH(((uint16_t *)out)[i] = (uint16_t)(int32_t)whole[i]);
    else
        EACH(((int32_t *)out)[i] = (int32_t)whole[i]);
    return true;
}

// Rounds to a float dtype's last place, by scaling that place to 1. All the steps but the
// rounding are exact, while the value neither overflows nor is so tiny that its last place is
// subnormal.
static inline bool round_to_last_place(float *out, DType to, const float *in, int64_t count,
                                       Rounding rounding)
{
    const DTypeInfo *format = dtype_info(to);
    const float largest = (float)format->largest, tiny = 0x1p-100F;
    int32_t misfits = 0;
    EACH(misfits += in[i] != 0 && !(fabsf(in[i]) >= tiny && fabsf(in[i]) <= largest));
    if (misfits)
        return false;
    const float least_normal = fmaxf(ldexpf(1, format->min_exponent), tiny);
    const float epsilon = ldexpf(1, -format->fraction_bits);
    float last_place[RUN_ELEMENTS];
    assert(count >= 1);
    for (int64_t i = 0; i < count; i++) {
        const float power = float_from_bits(float_bits(in[i]) & float_bits(INFINITY));
        last_place[i] = (power > least_normal ? power : least_normal) * epsilon;
        out[i] = in[i] / last_place[i];
    }
    if (!round_floats(out, out, count, rounding))
        return false;
    EACH(out[i] *= last_place[i]);
    return true;
}

static inline bool cast_floats(void *out, DType to, const float *in, int64_t count,
                               Rounding rounding, bool saturate)
{
    if (to == DTYPE_BOOL) {
        EACH(((uint8_t *)out)[i] = in[i] != 0);
        return true;
    }
    if (!dtype_is_float(to))
        return cast_floats_to_integers(out, to, in, count, rounding, saturate);
    const bool is_plain = !saturate && (rounding == ROUND_RINT || to == DTYPE_FP32);
    float rounded[RUN_ELEMENTS];
    if (!is_plain && !round_to_last_place(rounded, to, in, count, rounding))
        return false;
    floats_store(out, to, is_plain ? in : rounded, (size_t)count);
    return true;
}

static inline bool cast_integers(void *out, DType to, const int32_t *in, int64_t count,
                                 Rounding rounding, bool saturate)
{
    if (!dtype_is_float(to)) {
        const int32_t low = (int32_t)dtype_info(to)->lowest,
                      high = (int32_t)dtype_info(to)->highest;
        const bool clamps = saturate && to != DTYPE_INT32 && to != DTYPE_BOOL;
        int32_t clamped[RUN_ELEMENTS];
        if (clamps)
            EACH(clamped[i] = in[i] < low ? low : in[i] > high ? high : in[i]);
        narrow_integers(out, to, clamps ? clamped : in, count);
        return true;
    }
    // The host rounds to nearest, once for fp32; fp16 overflows before fp32 would round.
    const bool host_rounds = rounding == ROUND_RINT && !saturate && to != DTYPE_BF16;
    const int32_t exact = to == DTYPE_FP32 ? 1 << 24 : to == DTYPE_FP16 ? 1 << 11 : 1 << 8;
    int32_t misfits = 0;
    if (!host_rounds)
        EACH(misfits += (in[i] < -exact) | (in[i] > exact));
    if (misfits)
        return false;
    float values[RUN_ELEMENTS];
    EACH(values[i] = (float)in[i]);
    floats_store(out, to, values, (size_t)count);
    return true;
}

// Applies value_cast to each, from `wide`, which is fp32 or int32, to a dtype that fits a run.
NEVER_INLINE void cast_run(void *out, DType to, const void *in, DType wide, int64_t count,
                           Rounding rounding, bool saturate)
{
    assert(count <= RUN_ELEMENTS);
    const bool done = wide == DTYPE_FP32 ? cast_floats(out, to, in, count, rounding, saturate)
                                         : cast_integers(out, to, in, count, rounding, saturate);
    for (int64_t i = 0; !done && i < count; i++) {
        const double value = element_load((const uint32_t *)in + i, wide);
        element_store((uint8_t *)out + i * dtype_bytes(to), to,
                      value_cast(value, to, rounding, saturate, NULL));
    }
}
