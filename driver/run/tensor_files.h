// Matching the tensors of --inputs and --golden to a kernel's.
#pragma once

#include "base/tensor/tensor_set.h"
#include "frontend/params/signature.h"

// The tensors that a kernel declares. They are the first of its program's.
typedef struct {
    const Tensor *items;
    size_t count;
} TensorList;

static inline bool role_is_input(Role role)
{
    return role == ROLE_INPUT || role == ROLE_INOUT;
}

static inline bool role_is_result(Role role)
{
    return role == ROLE_OUTPUT || role == ROLE_INOUT;
}

// Warns of what the set holds besides the kernel's inputs, results and probes.
void warn_of_strays(const TensorSet *set, TensorList tensors, NameList probes, const Diag *diag);
