#include "base/tensor/numeric.h"

#include "base/host.h"

#include <assert.h>
#include <float.h>
#include <sleef.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

typedef struct {
    int32_t fraction_bits, min_exponent;
    double largest;
} FloatFormat;

static const FloatFormat float_formats[DTYPE_COUNT] = {
    [DTYPE_FP16] = {10, -14, 65504.0},
    [DTYPE_BF16] = {7, -126, 0x1.FEp127},
    [DTYPE_FP32] = {23, -126, FLT_MAX},
};

float fp16_to_float(uint16_t bits)
{
    const uint32_t sign = (uint32_t)(bits & 0x8000) << 16, magnitude = bits & 0x7FFFU;
    const uint32_t normal = (magnitude << 13) + ((127U - 15) << 23);
    const uint32_t subnormal = float_bits((float)(int32_t)magnitude * 0x1p-24F);
    const uint32_t finite = magnitude < 0x0400 ? subnormal : normal;
    return float_from_bits(sign | (magnitude < 0x7C00 ? finite : normal | 0x7F800000));
}

uint16_t fp16_from_float(float value)
{
    const uint32_t sign = float_bits(value) >> 16 & 0x8000;
    const uint32_t magnitude = float_bits(value) & 0x7FFFFFFF;
    // The last place of 0.5 is 2^-24, so the host's addition rounds to a subnormal's spacing.
    const uint32_t subnormal = float_bits(float_from_bits(magnitude) + 0.5F) - float_bits(0.5F);
    const uint32_t normal = (magnitude - ((127U - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    const uint32_t finite = magnitude < float_bits(0x1p-14F) ? subnormal : normal;
    const uint32_t rounded = magnitude < float_bits(0x1p16F) ? finite : 0x7C00;
    return (uint16_t)(isnan(value) ? FP16_NAN_BITS : sign | rounded);
}

ALWAYS_INLINE uint16_t load_half(const uint8_t *bytes)
{
    uint16_t bits = 0;
    memcpy(&bits, bytes, sizeof bits);
    return bits;
}

ALWAYS_INLINE void store_half(uint8_t *bytes, uint16_t bits)
{
    memcpy(bytes, &bits, sizeof bits);
}

ALWAYS_INLINE void load_each(float *values, const uint8_t *bytes, DType dtype, size_t count)
{
    if (dtype == DTYPE_FP16)
        for (size_t i = 0; i < count; i++)
            values[i] = fp16_to_float(load_half(bytes + 2 * i));
    else if (dtype == DTYPE_BF16)
        for (size_t i = 0; i < count; i++)
            values[i] = bf16_to_float(load_half(bytes + 2 * i));
    else
        memmove(values, bytes, count * sizeof *values);
}

ALWAYS_INLINE void store_each(uint8_t *bytes, DType dtype, const float *values, size_t count)
{
    if (dtype == DTYPE_FP16)
        for (size_t i = 0; i < count; i++)
            store_half(bytes + 2 * i, fp16_from_float(values[i]));
    else if (dtype == DTYPE_BF16)
        for (size_t i = 0; i < count; i++)
            store_half(bytes + 2 * i, bf16_from_float(values[i]));
    else
        for (size_t i = 0; i < count; i++)
            memcpy(bytes + 4 * i, &(float){float_canonical(values[i])}, sizeof(float));
}

TARGET_AVX2 static void load_avx2(float *values, const uint8_t *bytes, DType dtype, size_t count)
{
    size_t done = 0;
#ifdef __x86_64__
    for (; dtype == DTYPE_FP16 && done + 8 <= count; done += 8)
        _mm256_storeu_ps(values + done,
                         _mm256_cvtph_ps(_mm_loadu_si128((const void *)(bytes + 2 * done))));
#endif
    load_each(values + done, bytes + 2 * done, dtype, count - done);
}

TARGET_AVX2 static void store_avx2(uint8_t *bytes, DType dtype, const float *values, size_t count)
{
    size_t done = 0;
#ifdef __x86_64__
    const __m256 canonical = _mm256_set1_ps(float_from_bits(FP32_NAN_BITS));
    for (; dtype == DTYPE_FP16 && done + 8 <= count; done += 8) {
        const __m256 raw = _mm256_loadu_ps(values + done);
        const __m256 clean =
            _mm256_blendv_ps(raw, canonical, _mm256_cmp_ps(raw, raw, _CMP_UNORD_Q));
        _mm_storeu_si128((void *)(bytes + 2 * done),
                         _mm256_cvtps_ph(clean, _MM_FROUND_TO_NEAREST_INT));
    }
#endif
    store_each(bytes + 2 * done, dtype, values + done, count - done);
}

void floats_load(float *values, const void *elements, DType dtype, size_t count)
{
    assert(dtype_is_float(dtype));
    if (host_simd_level() >= SIMD_AVX2)
        load_avx2(values, elements, dtype, count);
    else
        load_each(values, elements, dtype, count);
}

void floats_store(void *elements, DType dtype, const float *values, size_t count)
{
    assert(dtype_is_float(dtype));
    if (host_simd_level() >= SIMD_AVX2)
        store_avx2(elements, dtype, values, count);
    else
        store_each(elements, dtype, values, count);
}

double element_load(const void *element, DType dtype)
{
    union {
        float fp32;
        int32_t int32;
        int64_t int64;
    } as = {0};
    switch (dtype) {
    case DTYPE_FP16:
        return fp16_to_float(load_half(element));
    case DTYPE_BF16:
        return bf16_to_float(load_half(element));
    case DTYPE_FP32:
        memcpy(&as, element, sizeof as.fp32);
        return as.fp32;
    case DTYPE_INT8:
        return *(const int8_t *)element;
    case DTYPE_INT32:
        memcpy(&as, element, sizeof as.int32);
        return as.int32;
    default:
        memcpy(&as, element, sizeof as.int64);
        return (double)as.int64;
    }
}

void element_store(void *element, DType dtype, double value)
{
    const double rounded = value_round(value, dtype);
    if (dtype_is_float(dtype))
        store_each(element, dtype, &(float){(float)rounded}, 1);
    else if (dtype == DTYPE_INT8)
        *(int8_t *)element = (int8_t)rounded;
    else if (dtype == DTYPE_INT32)
        memcpy(element, &(int32_t){(int32_t)rounded}, sizeof(int32_t));
    else
        memcpy(element, &(int64_t){rounded < 0x1p63 ? (int64_t)rounded : INT64_MAX},
               sizeof(int64_t));
}

static double round_to_integer(double value, Rounding rounding)
{
    switch (rounding) {
    case ROUND_AWAY:
        return round(value);
    case ROUND_FLOOR:
        return floor(value);
    case ROUND_CEIL:
        return ceil(value);
    case ROUND_TRUNC:
        return trunc(value);
    case ROUND_ODD:
        return value == trunc(value) ? value : 2 * floor(value / 2) + 1;
    default:
        return rint(value);
    }
}

// Whether a finite value beyond the largest becomes infinite, rather than the largest.
static bool overflows(double value, Rounding rounding)
{
    return rounding == ROUND_RINT || rounding == ROUND_AWAY ||
           rounding == (value > 0 ? ROUND_CEIL : ROUND_FLOOR);
}

static double cast_to_float(double value, DType to, Rounding rounding, bool saturate)
{
    const FloatFormat *format = &float_formats[to];
    if (isnan(value))
        return float_from_bits(FP32_NAN_BITS);
    if (isinf(value))
        return saturate ? copysign(format->largest, value) : value;
    if (value == 0)
        return value;
    const int32_t exponent = ilogb(value);
    const int32_t last_place =
        (exponent > format->min_exponent ? exponent : format->min_exponent) - format->fraction_bits;
    const double rounded = ldexp(round_to_integer(ldexp(value, -last_place), rounding), last_place);
    if (fabs(rounded) <= format->largest)
        return rounded;
    return copysign(!saturate && overflows(value, rounding) ? INFINITY : format->largest, value);
}

static double cast_to_integer(double value, DType to, Rounding rounding, bool saturate,
                              bool *wrapped)
{
    const double limit = (double)((uint64_t)1 << (8 * dtype_bytes(to) - 1));
    const double rounded = round_to_integer(value, rounding) + 0.0; // an integer has no -0
    if (rounded >= -limit && rounded < limit)
        return rounded;
    if (saturate)
        return isnan(value) ? 0 : value < 0 ? -limit : limit - 1;
    if (wrapped)
        *wrapped = true;
    if (!isfinite(value))
        return 0;
    const double low_bits = fmod(rounded, 2 * limit);
    return low_bits + (low_bits >= limit ? -2 * limit : low_bits < -limit ? 2 * limit : 0);
}

double value_cast(double value, DType to, Rounding rounding, bool saturate, bool *wrapped)
{
    return dtype_is_float(to) ? cast_to_float(value, to, rounding, saturate)
                              : cast_to_integer(value, to, rounding, saturate, wrapped);
}

double value_round(double value, DType dtype)
{
    if (!dtype_is_float(dtype))
        return cast_to_integer(value, dtype, ROUND_RINT, true, NULL);
    const float single = float_canonical((float)value);
    if (dtype == DTYPE_FP32)
        return single;
    if (single != value) // going through fp32 would round twice
        return cast_to_float(value, dtype, ROUND_RINT, false);
    return dtype == DTYPE_FP16 ? fp16_to_float(fp16_from_float(single))
                               : bf16_to_float(bf16_from_float(single));
}

float float_exp(float value)
{
    return float_canonical(Sleef_cinz_expf1_u10purec(value));
}

float float_ln(float value)
{
    return float_canonical(Sleef_cinz_logf1_u10purec(value));
}

float floats_sum(float *values, size_t count)
{
    while (count > 1) {
        const size_t upper = count / 2;
        count -= upper;
        for (size_t i = 0; i < upper; i++)
            values[i] += values[count + i];
    }
    return float_canonical(values[0]);
}
