// Copying between a tensor's device order and row-major order.
#pragma once

#include "base/tensor/tensor.h"

// Both copy `count` elements of the tensor's dtype, from row-major index `first` on.
void tensor_write_elements(HostTensor *tensor, int64_t first, int64_t count, const void *elements);
void tensor_read_elements(const HostTensor *tensor, int64_t first, int64_t count, void *elements);
