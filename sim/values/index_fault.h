// This words the fault of an index out of range, in terms of the kernel's tensors where it can.
#pragma once

#include "isa/program.h"
#include "sim/values/bound_instr.h"

// `instr` indexes the task's routine. Returns false.
bool report_index_fault(const Program *program, uint32_t task, uint32_t instr,
                        const IndexFault *fault, Diag *diag);
