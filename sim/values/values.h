// The value pass computes a program's results by executing its instructions on byte-addressed
// buffers.
#pragma once

#include "sim/values/options.h"
#include "sim/values/report.h"

// Returns the host memory that a run needs: its tensors, workspace included, and the threads'
// buffers.
int64_t values_memory_bytes(const Program *program, const ValuesOptions *options);

// Runs a verified program. `tensors` has an entry for each of the program's, allocated and filled
// by the caller, except that workspace entries are ignored: workspace is allocated here. `report`
// starts zeroed, and may be NULL unless `watch`. It fails if the host has no room, if it is
// cancelled, or with a fault that the indices decide: the first in task order, for any `jobs`.
// Last, it fails if an output holds an undefined element.
bool values_run(const Program *program, HostTensor *tensors, const ValuesOptions *options,
                ValuesReport *report, Diag *diag);
