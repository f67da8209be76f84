// `at` of a computed value runs the graph so far, and pins what it finds. The device would have to
// finish that work before it could go on, so a read-back ends the stitch window, as submit() does.
//
// A whole tensor is fetched at once, and serves every read until it is written again. A store
// of one number is made in that copy too.
#pragma once

#include "frontend/graph/rules/state.h"

// Both take a row-major index. This reads a tensor as the nodes so far leave it.
bool read_back_tensor(Builder *builder, uint32_t tensor, int64_t index, IntegerRead *read);

// This reads the result of a node that is no view.
bool read_back_node(Builder *builder, NodeId id, int64_t index, IntegerRead *read);

void read_back_state_free(ReadBackState *state);
