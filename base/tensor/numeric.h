// The one definition of rounding, conversion and the less obvious float operations. The simulator
// and the naive evaluator both follow it, so their results can be compared bit for bit.
//
// Float arithmetic is done in fp32 and rounded once to its dtype; integer arithmetic wraps. Every
// NaN that is computed or converted becomes the canonical one, since hosts disagree on payloads.
#pragma once

#include "base/tensor/dtype.h"
#include "base/tensor/number.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#define FP32_NAN_BITS 0x7FC00000U
enum { FP16_NAN_BITS = 0x7E00, BF16_NAN_BITS = 0x7FC0 };

static inline uint32_t float_bits(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float float_canonical(float value)
{
    return isnan(value) ? float_from_bits(FP32_NAN_BITS) : value;
}

// Widening is exact, a NaN's payload aside. Narrowing rounds to nearest, ties to even.
float fp16_to_float(uint16_t bits);
uint16_t fp16_from_float(float value);

static inline float bf16_to_float(uint16_t bits)
{
    return float_from_bits((uint32_t)bits << 16);
}

static inline uint16_t bf16_from_float(float value)
{
    const uint32_t bits = float_bits(value);
    return (uint16_t)(isnan(value) ? BF16_NAN_BITS : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

// The same for `count` contiguous elements of a float dtype, vectorised.
void floats_load(float *values, const void *elements, DType dtype, size_t count);
void floats_store(void *elements, DType dtype, const float *values, size_t count);

// A float gives a real, and any other dtype an integer. Elements need no alignment.
Number number_load(const void *element, DType dtype);

// Stores number_round(number, dtype).
void number_store(void *element, DType dtype, Number number);

// The nearest value of `dtype`, ties to even. Floats overflow to infinity and integers saturate.
Number number_round(Number number, DType dtype);

// Whether `dtype` has exactly this value. Every float dtype has a NaN.
bool number_fits(Number number, DType dtype);

// A cast. To an integer: rounds, then clamps if `saturate` and otherwise keeps the low bits; NaN,
// and an infinity that is not clamped, give 0. To a float: rounds once; `saturate` turns
// infinities into the largest finite values. Sets *wrapped (which may be NULL, and is never
// cleared) if an integer result lost its value without `saturate`. To bool: number != 0, so a NaN
// gives 1.
Number number_cast(Number number, DType to, Rounding rounding, bool saturate, bool *wrapped);

// The same four on doubles, which hold every element but those of the 64-bit integers.
double element_load(const void *element, DType dtype);
void element_store(void *element, DType dtype, double value);
double value_round(double value, DType dtype);
double value_cast(double value, DType to, Rounding rounding, bool saturate, bool *wrapped);

// Gives a whole number with the value's sign. An infinity or a NaN stays as it is.
double round_to_integer(double value, Rounding rounding);

// The same bits on every host.
float float_exp(float value);
float float_ln(float value);

static inline float float_rsqrt(float value)
{
    return 1.0F / sqrtf(value);
}

// A NaN wins over any number, and -0 counts as less than +0, so a fold has one result in any order.
static inline float float_max(float a, float b)
{
    const float larger = a > b ? a : b;
    const float ordered = a == b ? float_from_bits(float_bits(a) & float_bits(b)) : larger;
    return isunordered(a, b) ? float_from_bits(FP32_NAN_BITS) : ordered;
}

static inline float float_min(float a, float b)
{
    const float smaller = a < b ? a : b;
    const float ordered = a == b ? float_from_bits(float_bits(a) | float_bits(b)) : smaller;
    return isunordered(a, b) ? float_from_bits(FP32_NAN_BITS) : ordered;
}

// The order in which vsum adds a row: the upper half is added onto the lower half (the middle
// element of an odd count stays) until one is left. Overwrites `values`; `count` is at least 1.
float floats_sum(float *values, size_t count);

// The value of an integer dtype that has the low bits of `bits`, as its arithmetic keeps them.
Number integer_wrap(uint64_t bits, DType dtype);

// The low 32 bits, as int32 arithmetic keeps them.
static inline int32_t int32_wrap(int64_t value)
{
    return (int32_t)(uint32_t)value;
}
