// This file holds all that differs between targets: the width of a register, and the few operations
// that the compiler would not find by itself. The compiler's flags choose among them.
#pragma once

#include "base/tensor/numeric.h"
#include "sim/values/simd/simd.h"

#ifdef __AVX2__
#include <immintrin.h>
#include <sleef.h>
#endif

// TILE_ROWS rows of two registers of sums stay in registers. A 32-bit word of packed int8 operands
// holds INT8_PER_WORD successive k.
#if defined(__AVX512VNNI__)
enum { LANES = 16, TILE_ROWS = 8, INT8_PER_WORD = 4 };
#elif defined(__AVX512F__)
enum { LANES = 16, TILE_ROWS = 8, INT8_PER_WORD = 2 };
#elif defined(__AVX2__)
enum { LANES = 8, TILE_ROWS = 6, INT8_PER_WORD = 2 };
#else
enum { LANES = 4, TILE_ROWS = 4, INT8_PER_WORD = 1 };
#endif

typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4)));
typedef uint32_t Words __attribute__((vector_size(4 * LANES), aligned(4)));

// Returns sum + a * b, where a * b needs no rounding, so that fusing the two changes nothing.
ALWAYS_INLINE Floats add_exact_product(Floats sum, Floats a, Floats b)
{
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, sum);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, sum);
#else
    return sum + a * b;
#endif
}

// Adds the products of the INT8_PER_WORD fields of each word. With four, a's are unsigned.
ALWAYS_INLINE Words add_field_products(Words sum, Words a, Words b)
{
#if defined(__AVX512VNNI__)
    return (Words)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
#elif defined(__AVX512F__)
    return sum + (Words)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return sum + (Words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
    return sum + a * b;
#endif
}

// Operands are unpacked an octet at a time: the widest that lies within an NZ strip of any dtype.
enum { OCTET = 8 };
typedef uint32_t OctetWords __attribute__((vector_size(4 * OCTET), aligned(4)));

// Widens one octet to the bits of fp32 or int32.
ALWAYS_INLINE void widen_octet(OctetWords *out, const uint8_t *elements, DType dtype)
{
#ifdef __AVX2__
    const void *from = elements;
    if (dtype == DTYPE_FP16)
        *out = (OctetWords)_mm256_cvtph_ps(_mm_loadu_si128(from));
    else if (dtype == DTYPE_BF16)
        *out = (OctetWords)_mm256_cvtepu16_epi32(_mm_loadu_si128(from)) << 16;
    else if (dtype == DTYPE_INT8)
        *out = (OctetWords)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from));
    else
        *out = (OctetWords)_mm256_loadu_si256(from);
#else
    if (dtype == DTYPE_INT8)
        for (int32_t i = 0; i < OCTET; i++)
            (*out)[i] = (uint32_t)(int32_t)(int8_t)elements[i];
    else
        floats_load((float *)out, elements, dtype, OCTET);
#endif
}

// Gives float_exp or float_ln of each, a NaN's payload aside.
ALWAYS_INLINE void exp_or_ln(float *out, const float *in, int64_t count, bool is_exp)
{
    int64_t i = 0;
#ifdef __AVX2__
    for (; i + 8 <= count; i += 8) {
        const __m256 x = _mm256_loadu_ps(in + i);
        _mm256_storeu_ps(out + i, is_exp ? Sleef_cinz_expf8_u10avx(x) : Sleef_cinz_logf8_u10avx(x));
    }
#endif
    for (; i < count; i++)
        out[i] = is_exp ? float_exp(in[i]) : float_ln(in[i]);
}
