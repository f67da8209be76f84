// Each block of elements has a key of its own, so any part of a tensor can be made without the
// rest.
#include "base/tensor/generate.h"

#include "base/arith.h"
#include "base/tensor/numeric.h"
#include "base/tensor/random_block.h"
#include "base/tensor/tensor_order.h"
#include "base/threads.h"

#include <xxhash.h>

enum { CHUNK_ELEMENTS = 64 * RANDOM_BLOCK_ELEMENTS }; // A thread takes so many at a time.

typedef struct {
    HostTensor *tensor;
    InitRecipe recipe;
    uint64_t key;
    uint8_t *staging; // a chunk for each worker, if the layout is not row-major
} Generator;

static void fill_random(const Generator *generator, uint8_t *out, int64_t first, int64_t count)
{
    const DType dtype = generator->tensor->type.dtype;
    for (int64_t done = 0; done < count; done += RANDOM_BLOCK_ELEMENTS) {
        const int64_t block = (first + done) / RANDOM_BLOCK_ELEMENTS;
        const uint64_t key = XXH3_64bits_withSeed(&block, sizeof block, generator->key);
        const uint32_t length = (uint32_t)min_i64(RANDOM_BLOCK_ELEMENTS, count - done);
        random_block(out + done * dtype_bytes(dtype), dtype, &generator->recipe, key, length,
                     host_simd_level());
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
