// Which elements of a tensor a program rounds floats into. A reference that computes those floats
// more finely may land on the next integer, so a comparison allows them an error of 1. It allows
// none to a mask, a copy or integer arithmetic, even if that passes through a float type.
#pragma once

#include "isa/analysis/row_log.h"

// Allocates `rounded` with the type of an integer output or in-place tensor. Its elements are not 0
// where a float that need not be whole flowed into the tensor's. The program must be verified, and
// `log` is as in stores.h. This reads no values, but takes about as long as computing them.
bool program_rounded_elements(const Program *program, const RowLog *log, uint32_t tensor,
                              HostTensor *rounded, Diag *diag);

// Judges one of the program's tensors, and finds its rounded elements only if the verdict could
// depend on them. They are then kept in `rounded`, which starts zeroed and which the caller frees,
// and `input` points to them.
bool program_judge_tensor(const Program *program, const RowLog *log, uint32_t tensor,
                          AcceptanceInput *input, HostTensor *rounded, Acceptance *result,
                          Diag *diag);
