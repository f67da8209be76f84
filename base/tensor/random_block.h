// Random elements, a block at a time.
#pragma once

#include "base/host.h"
#include "base/tensor/tensor.h"

enum { RANDOM_BLOCK_ELEMENTS = 2048 }; // Changing it changes every generated tensor.

// Writes the first `count` elements of the block that has this key. The recipe is INIT_UNIFORM or
// INIT_NORMAL. Every level that the host has gives the same bits.
void random_block(uint8_t *out, DType dtype, const InitRecipe *recipe, uint64_t key, uint32_t count,
                  SimdLevel level);
