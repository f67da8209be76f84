// This file holds all that differs between targets: the width of a register, and the few operations
// that the compiler would not find by itself. The compiler's flags choose among them.
#pragma once

#include "base/tensor/numeric.h"
#include "sim/values/simd/simd.h"

#ifdef __AVX2__
#include <immintrin.h>
#include <sleef.h>
#endif

// A panel of B is PANEL_VECTORS registers wide, and as long as BLOCK_WORDS, so that it stays in the
// host's first cache. A 32-bit word of packed int8 operands holds INT8_PER_WORD successive k.
#if defined(__AVX512VNNI__)
enum { LANES = 16, PANEL_VECTORS = 4, BLOCK_WORDS = 64, INT8_PER_WORD = 4 };
#elif defined(__AVX512F__)
enum { LANES = 16, PANEL_VECTORS = 4, BLOCK_WORDS = 64, INT8_PER_WORD = 2 };
#elif defined(__AVX2__)
enum { LANES = 8, PANEL_VECTORS = 2, BLOCK_WORDS = 128, INT8_PER_WORD = 2 };
#else
enum { LANES = 4, PANEL_VECTORS = 2, BLOCK_WORDS = 128, INT8_PER_WORD = 1 };
#endif

// This marks a loop that is long once vectorised. A copy at each call would only slow the build.
#define NEVER_INLINE __attribute__((noinline, unused)) static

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

// Widens LANES elements of fp16 or bf16 to the bits of fp32, or of int8 to those of int32.
ALWAYS_INLINE Words widen_lanes(const void *from, DType dtype)
{
#if defined(__AVX512F__)
    if (dtype == DTYPE_FP16)
        return (Words)_mm512_cvtph_ps(_mm256_loadu_si256(from));
    if (dtype == DTYPE_BF16)
        return (Words)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)) << 16;
    return (Words)_mm512_cvtepi8_epi32(_mm_loadu_si128(from));
#elif defined(__AVX2__)
    if (dtype == DTYPE_FP16)
        return (Words)_mm256_cvtph_ps(_mm_loadu_si128(from));
    if (dtype == DTYPE_BF16)
        return (Words)_mm256_cvtepu16_epi32(_mm_loadu_si128(from)) << 16;
    return (Words)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from));
#else
    if (dtype == DTYPE_INT8) {
        const int8_t *bytes = from;
        return (Words){(uint32_t)(int32_t)bytes[0], (uint32_t)(int32_t)bytes[1],
                       (uint32_t)(int32_t)bytes[2], (uint32_t)(int32_t)bytes[3]};
    }
    uint16_t __attribute__((vector_size(2 * LANES))) halves;
    memcpy(&halves, from, sizeof halves);
    const Words upper = __builtin_convertvector(halves, Words) << 16;
    if (dtype == DTYPE_BF16)
        return upper;
    // With its fields in fp32's places, a finite fp16 is too small by the difference of the biases.
    const Words fields = upper << 1 >> 4;
    const Words special = (Words)(fields >= 0x1FU << 23) & float_bits(INFINITY);
    return (upper & float_bits(-0.0F)) | special | (Words)((Floats)fields * 0x1p112F);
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
