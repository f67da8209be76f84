#include "base/tensor/numeric.h"

#include "base/host.h"

#include <assert.h>
#include <sleef.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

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

// The tail goes to the narrower loops.
TARGET_AVX512 static void store_fp16_avx512(uint8_t *bytes, const float *values, size_t count)
{
    size_t done = 0;
#ifdef __x86_64__
    const __m512 canonical = _mm512_set1_ps(float_from_bits(FP32_NAN_BITS));
    for (; done + 16 <= count; done += 16) {
        const __m512 raw = _mm512_loadu_ps(values + done);
        const __m512 clean =
            _mm512_mask_blend_ps(_mm512_cmp_ps_mask(raw, raw, _CMP_UNORD_Q), raw, canonical);
        _mm256_storeu_si256((void *)(bytes + 2 * done),
                            _mm512_maskz_cvtps_ph(UINT16_MAX, clean, _MM_FROUND_TO_NEAREST_INT));
    }
#endif
    store_avx2(bytes + 2 * done, DTYPE_FP16, values + done, count - done);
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
    const SimdLevel level = host_simd_level();
    if (level >= SIMD_AVX512 && dtype == DTYPE_FP16)
        store_fp16_avx512(elements, values, count);
    else if (level >= SIMD_AVX2)
        store_avx2(elements, dtype, values, count);
    else
        store_each(elements, dtype, values, count);
}

Number integer_wrap(uint64_t bits, DType dtype)
{
    const int64_t spare_bits = 64 - 8 * dtype_bytes(dtype);
    if (dtype_info(dtype)->encoding == ENCODING_BOOL)
        return integer_number(bits != 0);
    return dtype_info(dtype)->encoding == ENCODING_SIGNED
               ? integer_number((int64_t)(bits << spare_bits) >> spare_bits)
               : unsigned_number(bits << spare_bits >> spare_bits);
}

// Copies of a constant size compile to single moves. The host is little-endian, as the chip is.
ALWAYS_INLINE void copy_element(void *to, const void *from, DType dtype)
{
    if (dtype_bytes(dtype) == 1)
        memcpy(to, from, 1);
    else if (dtype_bytes(dtype) == 2)
        memcpy(to, from, 2);
    else if (dtype_bytes(dtype) == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, 8);
}

Number number_load(const void *element, DType dtype)
{
    if (dtype_is_float(dtype)) {
        float value = 0;
        load_each(&value, element, dtype, 1);
        return real_number(value);
    }
    uint64_t bits = 0;
    copy_element(&bits, element, dtype);
    return integer_wrap(bits, dtype);
}

// Whether the number is an integer that an integer dtype holds as it is.
ALWAYS_INLINE bool is_in_range(Number number, const DTypeInfo *info)
{
    // One unsigned comparison tests both ends, with no branch on the sign for the host to guess.
    const uint64_t lowest = (uint64_t)info->lowest;
    const bool is_comparable = number.kind == NUMBER_INTEGER
                                   ? info->highest <= INT64_MAX || number.integer >= 0
                                   : number.kind == NUMBER_UNSIGNED && info->highest > INT64_MAX;
    return is_comparable && number.bits - lowest <= info->highest - lowest;
}

void number_store(void *element, DType dtype, Number number)
{
    const bool is_ready = !dtype_is_float(dtype) && is_in_range(number, dtype_info(dtype));
    const Number rounded = is_ready ? number : number_round(number, dtype);
    if (dtype_is_float(dtype))
        store_each(element, dtype, &(float){(float)rounded.real}, 1);
    else
        copy_element(element, &rounded.bits, dtype);
}

double round_to_integer(double value, Rounding rounding)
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
    const DTypeInfo *format = dtype_info(to);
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

// A double that rounds to any float dtype as the number itself does. Of an integer too long for a
// double, the lowest bit that is kept says whether any below it was set.
static double double_for_rounding(Number number)
{
    const double nearest = number_real(number);
    if (number.kind == NUMBER_REAL || fabs(nearest) < 0x1p53)
        return nearest;
    const uint64_t magnitude = nearest < 0 ? -number.bits : number.bits, dropped = (1U << 11) - 1;
    const uint64_t sticky = magnitude & dropped ? dropped + 1 : 0;
    return copysign((double)((magnitude & ~dropped) | sticky), nearest);
}

// The low 64 bits of a whole number, in two's complement. A NaN or an infinity has none set.
static uint64_t low_bits(Number whole)
{
    if (whole.kind != NUMBER_REAL)
        return whole.bits;
    const uint64_t magnitude = isfinite(whole.real) ? (uint64_t)fmod(fabs(whole.real), 0x1p64) : 0;
    return whole.real < 0 ? -magnitude : magnitude;
}

static Number cast_to_integer(Number number, DType to, Rounding rounding, bool saturate,
                              bool *wrapped)
{
    const DTypeInfo *info = dtype_info(to);
    if (info->encoding == ENCODING_BOOL)
        return integer_number(number_real(number) != 0);
    Number whole = number;
    if (number.kind == NUMBER_REAL) {
        const double rounded = round_to_integer(number.real, rounding);
        whole = fabs(rounded) < 0x1p63 ? integer_number((int64_t)rounded)
                                       : number_as_integer(real_number(rounded));
    }
    if (is_in_range(whole, info))
        return whole;
    if (saturate && isnan(number_real(whole)))
        return integer_number(0);
    if (saturate)
        return number_real(whole) < 0 ? integer_number(info->lowest)
                                      : unsigned_number(info->highest);
    if (wrapped)
        *wrapped = true;
    return integer_wrap(low_bits(whole), to);
}

Number number_cast(Number number, DType to, Rounding rounding, bool saturate, bool *wrapped)
{
    if (dtype_is_float(to))
        return real_number(cast_to_float(double_for_rounding(number), to, rounding, saturate));
    return cast_to_integer(number, to, rounding, saturate, wrapped);
}

Number number_round(Number number, DType dtype)
{
    if (!dtype_is_float(dtype))
        return cast_to_integer(number, dtype, ROUND_RINT, true, NULL);
    const double value = double_for_rounding(number);
    const float single = float_canonical((float)value);
    if (dtype == DTYPE_FP32)
        return real_number(single);
    if (single != value) // Going through fp32 would round twice.
        return real_number(cast_to_float(value, dtype, ROUND_RINT, false));
    return real_number(dtype == DTYPE_FP16 ? fp16_to_float(fp16_from_float(single))
                                           : bf16_to_float(bf16_from_float(single)));
}

bool number_fits(Number number, DType dtype)
{
    if (isnan(number_real(number)))
        return dtype_is_float(dtype);
    return number_equal(number_round(number, dtype), number);
}

double element_load(const void *element, DType dtype)
{
    return number_real(number_load(element, dtype));
}

void element_store(void *element, DType dtype, double value)
{
    number_store(element, dtype, real_number(value));
}

double value_round(double value, DType dtype)
{
    return number_real(number_round(real_number(value), dtype));
}

double value_cast(double value, DType to, Rounding rounding, bool saturate, bool *wrapped)
{
    return number_real(number_cast(real_number(value), to, rounding, saturate, wrapped));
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
