// Which elements of a tensor a program rounds floats into. A reference that computes those floats
// more finely may land on the next integer, so a comparison allows them an error of 1. It allows
// none to a mask, a copy or integer arithmetic, even if that passes through a float type.
#pragma once

#include "isa/analysis/row_log.h"

// Floats that need not be whole come from these, and from numbers that have a fraction.
bool tensor_starts_inexact(const Tensor *tensor);
bool opcode_makes_fractions(Opcode op);

// It has an entry for each tensor. An element of an integer result is not 0 there if a float that
// need not be whole flowed into it.
typedef VEC(HostTensor) RoundedElements;

void rounded_elements_free(RoundedElements *rounded);

// The caller frees `rounded`, even on failure. The program must be verified, and `log` is as in
// stores.h. This reads no values, but takes about as long as computing them.
bool program_rounded_elements(const Program *program, const RowLog *log, RoundedElements *rounded,
                              Diag *diag);

// Judges one of the program's tensors, and finds the rounded elements only if the verdict could
// depend on them. They are then kept for later calls in `rounded`, which starts zeroed and which
// the caller frees, and `input` points to the tensor's.
bool program_judge_tensor(const Program *program, const RowLog *log, uint32_t tensor,
                          AcceptanceInput *input, RoundedElements *rounded, Acceptance *result,
                          Diag *diag);
