// Each element's random bits are a hash of its index, keyed afresh for every block, so any part of
// a tensor can be made without the rest. Only IEEE operations follow: no libm, and no tables.
#include "base/tensor/generate.h"

#include "base/arith.h"
#include "base/host.h"
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"
#include "base/threads.h"

#include <xxhash.h>

enum {
    BLOCK_ELEMENTS = 2048,                // these share a key: changing it changes the values
    CHUNK_ELEMENTS = 64 * BLOCK_ELEMENTS, // one thread's turn
};

typedef struct {
    HostTensor *tensor;
    InitRecipe recipe;
    uint64_t key;
    uint8_t *staging; // a chunk for each worker, if the layout is not row-major
} Generator;

ALWAYS_INLINE uint32_t random_bits(uint64_t key, uint32_t index)
{
    uint32_t bits = index * 0x9E3779B9U + (uint32_t)key;
    bits = (bits ^ bits >> 16) * 0x85EBCA6BU; // MurmurHash3's multipliers
    bits ^= (uint32_t)(key >> 32);
    bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
    return bits ^ bits >> 16;
}

// For 0 < p < 1, within 1e-5: the exponent, and the series of 2 atanh for the fraction.
ALWAYS_INLINE float rough_ln(float p)
{
    const int32_t exponent = (int32_t)(float_bits(p) - float_bits(0.70710678F)) >> 23;
    const float fraction = float_from_bits(float_bits(p) - ((uint32_t)exponent << 23));
    const float z = (fraction - 1) / (fraction + 1), z2 = z * z;
    return (float)exponent * 0.69314718F + z * (2 + z2 * (2.0F / 3 + z2 * 0.4F));
}

// The normal quantile, by formula 26.2.23 of Abramowitz and Stegun: within 5e-4. As one loop, its
// chain of dependent operations would be too long for the host to overlap.
ALWAYS_INLINE void normal_floats(float *values, float sigma, uint64_t key, uint32_t count)
{
    uint32_t bits[BLOCK_ELEMENTS];
    for (uint32_t i = 0; i < count; i++)
        bits[i] = random_bits(key, i);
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
    if (recipe->kind == INIT_NORMAL) {
        normal_floats(values, (float)recipe->sigma, key, count);
        return;
    }
    const double low = number_real(recipe->low), high = number_real(recipe->high);
    const float middle = (float)(low / 2 + high / 2), radius = (float)(high / 2 - low / 2);
    for (uint32_t i = 0; i < count; i++)
        values[i] = middle + radius * ((float)((int32_t)random_bits(key, i) >> 7 | 1) * 0x1p-24F);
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
        for (uint32_t i = 0; i < count; i++)
            out[i] = (uint8_t)(first + ((random_bits(key, i) >> 8) * choices >> 24));
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        memcpy(out + i * size, &(uint64_t){low.bits + random_offset(span, key, i)}, size);
}

ALWAYS_INLINE void random_block(uint8_t *out, DType dtype, const InitRecipe *recipe, uint64_t key,
                                uint32_t count)
{
    if (recipe->kind == INIT_UNIFORM && !dtype_is_float(dtype)) {
        uniform_integers(out, dtype, recipe, key, count);
        return;
    }
    float values[BLOCK_ELEMENTS];
    random_floats(values, recipe, key, count);
    if (dtype_is_float(dtype))
        floats_store(out, dtype, values, count);
    else
        for (uint32_t i = 0; i < count; i++)
            element_store(out + i * dtype_bytes(dtype), dtype, values[i]);
}

TARGET_AVX2 static void random_block_avx2(uint8_t *out, DType dtype, const InitRecipe *recipe,
                                          uint64_t key, uint32_t count)
{
    random_block(out, dtype, recipe, key, count);
}

static void fill_random(const Generator *generator, uint8_t *out, int64_t first, int64_t count)
{
    const DType dtype = generator->tensor->type.dtype;
    for (int64_t done = 0; done < count; done += BLOCK_ELEMENTS) {
        const int64_t block = (first + done) / BLOCK_ELEMENTS;
        const uint64_t key = XXH3_64bits_withSeed(&block, sizeof block, generator->key);
        const uint32_t length = (uint32_t)min_i64(BLOCK_ELEMENTS, count - done);
        uint8_t *at = out + done * dtype_bytes(dtype);
        if (host_simd_level() >= SIMD_AVX2)
            random_block_avx2(at, dtype, &generator->recipe, key, length);
        else
            random_block(at, dtype, &generator->recipe, key, length);
    }
}

static void fill_constant(uint8_t *out, DType dtype, Number value, int64_t count)
{
    const int64_t size_bytes = count * dtype_bytes(dtype);
    number_store(out, dtype, value);
    for (int64_t done = dtype_bytes(dtype); done < size_bytes; done *= 2)
        memcpy(out + done, out, (size_t)min_i64(done, size_bytes - done));
}

static void fill_chunk(void *context, size_t chunk, int32_t worker)
{
    const Generator *generator = context;
    HostTensor *tensor = generator->tensor;
    const int64_t size = dtype_bytes(tensor->type.dtype), first = (int64_t)chunk * CHUNK_ELEMENTS;
    const int64_t count = min_i64(CHUNK_ELEMENTS, shape_elements(&tensor->type.shape) - first);
    uint8_t *out = generator->staging ? generator->staging + worker * size * CHUNK_ELEMENTS
                                      : tensor->bytes + first * size;
    if (generator->recipe.kind == INIT_CONSTANT)
        fill_constant(out, tensor->type.dtype, generator->recipe.value, count);
    else
        fill_random(generator, out, first, count);
    if (generator->staging)
        tensor_write_elements(tensor, first, count, out);
}

void tensor_generate(HostTensor *tensor, const InitRecipe *recipe, uint64_t seed, const char *name,
                     int32_t jobs)
{
    const int64_t elements = shape_elements(&tensor->type.shape);
    if (recipe->kind == INIT_CONSTANT && recipe->value.bits == 0)
        return;
    if (recipe->kind == INIT_DATA) {
        tensor_write_elements(tensor, 0, elements, recipe->data);
        return;
    }
    Generator generator = {tensor, *recipe, XXH3_64bits_withSeed(name, strlen(name), seed), NULL};
    const size_t chunks = (size_t)ceil_div(elements, CHUNK_ELEMENTS);
    const int32_t workers = parallel_workers(jobs, chunks);
    if (tensor->type.layout != LAYOUT_ND)
        generator.staging = mem_resize(NULL, (size_t)(workers * min_i64(elements, CHUNK_ELEMENTS)),
                                       (size_t)dtype_bytes(tensor->type.dtype));
    parallel_for(workers, chunks, fill_chunk, &generator);
    free(generator.staging);
}
