// A run without values has its kernel withhold the floats that Lua functions fill. Where some turn
// out to feed an index or a read-back, they join BuildRequest.fills, and the kernel is traced
// again.
#pragma once

#include "driver/run/inputs.h"
#include "driver/run/source/source.h"

// Traces as source_trace does, and starts again whenever a failed attempt has added to the fills.
bool trace_until_filled(Source *source, const BuildRequest *request, KernelTrace *trace,
                        Diag *diag);

// Fills a zeroed `trace` from the texts of an earlier one, which gave every notice already. The
// caller frees the trace, and then `*source`, whether or not this succeeds.
bool trace_again(const KernelSources *texts, const BuildRequest *request, Source **source,
                 KernelTrace *trace, Diag *diag);

// Gives the program's tensors, or the graph's while there is no program.
TensorList traced_tensors(const KernelTrace *traced);
