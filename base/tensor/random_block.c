// Each element's random bits are a hash of its index and the key. Only IEEE operations follow: no
// libm, and no tables.
#include "base/tensor/random_block.h"

#include "base/tensor/numeric.h"

ALWAYS_INLINE uint32_t random_bits(uint64_t key, uint32_t index)
{
    uint32_t bits = index * 0x9E3779B9U + (uint32_t)key;
    bits = (bits ^ bits >> 16) * 0x85EBCA6BU; // MurmurHash3's multipliers
    bits ^= (uint32_t)(key >> 32);
    bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
    return bits ^ bits >> 16;
}

// Each step has a loop of its own. In one loop, the chain of dependent operations would be too long
// for the host to overlap.
ALWAYS_INLINE void draw_bits(uint32_t *bits, uint64_t key, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        bits[i] = random_bits(key, i);
}

// For 0 < p < 1, within 1e-5: the exponent, and the series of 2 atanh for the fraction.
ALWAYS_INLINE float rough_ln(float p)
{
    const int32_t exponent = (int32_t)(float_bits(p) - float_bits(0.70710678F)) >> 23;
    const float fraction = float_from_bits(float_bits(p) - ((uint32_t)exponent << 23));
    const float z = (fraction - 1) / (fraction + 1), z2 = z * z;
    return (float)exponent * 0.69314718F + z * (2 + z2 * (2.0F / 3 + z2 * 0.4F));
}

// The normal quantile, by formula 26.2.23 of Abramowitz and Stegun: within 5e-4.
ALWAYS_INLINE void normal_floats(float *values, float sigma, const uint32_t *bits, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        values[i] = -2 * rough_ln(((float)(int32_t)(bits[i] >> 1) + 0.5F) * 0x1p-32F);
    for (uint32_t i = 0; i < count; i++)
        values[i] = sqrtf(values[i]);
    for (uint32_t i = 0; i < count; i++) {
        const float t = values[i];
        const float magnitude = t - (2.515517F + t * (0.802853F + t * 0.010328F)) /
                                        (1 + t * (1.432788F + t * (0.189269F + t * 0.001308F)));
        values[i] = sigma * float_from_bits(float_bits(magnitude) ^ bits[i] << 31);
    }
}

ALWAYS_INLINE void random_floats(float *values, const InitRecipe *recipe, uint64_t key,
                                 uint32_t count)
{
    uint32_t bits[RANDOM_BLOCK_ELEMENTS];
    draw_bits(bits, key, count);
    if (recipe->kind == INIT_NORMAL) {
        normal_floats(values, (float)recipe->sigma, bits, count);
        return;
    }
    const double low = number_real(recipe->low), high = number_real(recipe->high);
    const float middle = (float)(low / 2 + high / 2), radius = (float)(high / 2 - low / 2);
    for (uint32_t i = 0; i < count; i++)
        values[i] = middle + radius * ((float)((int32_t)bits[i] >> 7 | 1) * 0x1p-24F);
}

// One of 0..span. Up to 2^53, where a double counts exactly, 32 random bits are spread over the
// range. A wider range takes 64, so that its low bits vary too.
ALWAYS_INLINE uint64_t random_offset(uint64_t span, uint64_t key, uint32_t index)
{
    if (span < (uint64_t)1 << 53)
        return (uint64_t)(random_bits(key, index) * 0x1p-32 * (double)(span + 1));
    __extension__ typedef unsigned __int128 Product;
    const uint64_t bits = (uint64_t)random_bits(key, index) << 32 | random_bits(~key, index);
    return (uint64_t)(((Product)span + 1) * bits >> 64);
}

// A cast to bool does not clamp: it would turn a bound of -1 into 1.
static Number integer_bound(Number bound, DType dtype, Rounding inward)
{
    if (dtype_info(dtype)->encoding == ENCODING_BOOL)
        bound = number_cast(bound, DTYPE_UINT8, inward, true, NULL);
    return number_cast(bound, dtype, inward, true, NULL);
}

ALWAYS_INLINE void uniform_integers(uint8_t *out, DType dtype, const InitRecipe *recipe,
                                    uint64_t key, uint32_t count)
{
    const Number low = integer_bound(recipe->low, dtype, ROUND_CEIL);
    const Number high = integer_bound(recipe->high, dtype, ROUND_FLOOR);
    const uint64_t span = number_less(low, high) ? high.bits - low.bits : 0;
    const size_t size = (size_t)dtype_bytes(dtype);
    if (size == 1) {
        const uint32_t first = (uint32_t)low.bits, choices = (uint32_t)span + 1;
        uint32_t bits[RANDOM_BLOCK_ELEMENTS];
        draw_bits(bits, key, count);
        for (uint32_t i = 0; i < count; i++)
            out[i] = (uint8_t)(first + ((bits[i] >> 8) * choices >> 24));
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        memcpy(out + i * size, &(uint64_t){low.bits + random_offset(span, key, i)}, size);
}

ALWAYS_INLINE void fill_block(uint8_t *out, DType dtype, const InitRecipe *recipe, uint64_t key,
                              uint32_t count)
{
    if (recipe->kind == INIT_UNIFORM && !dtype_is_float(dtype)) {
        uniform_integers(out, dtype, recipe, key, count);
        return;
    }
    float values[RANDOM_BLOCK_ELEMENTS];
    random_floats(values, recipe, key, count);
    if (dtype_is_float(dtype))
        floats_store(out, dtype, values, count);
    else
        for (uint32_t i = 0; i < count; i++)
            element_store(out + i * dtype_bytes(dtype), dtype, values[i]);
}

TARGET_AVX2 static void fill_block_avx2(uint8_t *out, DType dtype, const InitRecipe *recipe,
                                        uint64_t key, uint32_t count)
{
    fill_block(out, dtype, recipe, key, count);
}

TARGET_AVX512 static void fill_block_avx512(uint8_t *out, DType dtype, const InitRecipe *recipe,
                                            uint64_t key, uint32_t count)
{
    fill_block(out, dtype, recipe, key, count);
}

void random_block(uint8_t *out, DType dtype, const InitRecipe *recipe, uint64_t key, uint32_t count,
                  SimdLevel level)
{
    if (level >= SIMD_AVX512)
        fill_block_avx512(out, dtype, recipe, key, count);
    else if (level >= SIMD_AVX2)
        fill_block_avx2(out, dtype, recipe, key, count);
    else
        fill_block(out, dtype, recipe, key, count);
}
