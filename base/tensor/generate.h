// Generated tensor contents. An element depends only on the seed, the tensor's name, the recipe and
// its row-major index: not on the layout, the number of threads or the host.
#pragma once

#include "base/tensor/tensor.h"

// Fills a tensor fresh from host_tensor_alloc, on up to `jobs` threads (0 for every core). Padding
// stays zero.
void tensor_generate(HostTensor *tensor, const InitRecipe *recipe, uint64_t seed, const char *name,
                     int32_t jobs);
