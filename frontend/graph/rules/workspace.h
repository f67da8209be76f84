// Kernels declare workspace for the longest sequence that they may ever meet. Where undefined
// elements are allowed, the part that no op touches is dropped.
#pragma once

#include "frontend/graph/rules/state.h"

// Shrinks each workspace tensor of which at most half is used. No op needs to change.
// `graph` is the builder's or a prefix of it. A tensor that is read back keeps its shape.
void builder_trim_workspace(const Builder *builder, Graph *graph);
