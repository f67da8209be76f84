// The one table of the kernel language's ops. Lua's vocabulary, cubesim.h, the log and the manual
// all follow from it, so an op costs a row in ops.c and a rule in rules/.
#pragma once

#include "frontend/graph/call.h"

// The last row has no name.
extern const OpInfo op_table[];

// Returns NULL if there is none.
const OpInfo *op_find(const char *name);

// Does the same, but an unknown name is an error that suggests the nearest.
const OpInfo *op_require(const char *name, Site site, Diag *diag);

// Returns what the kernel language calls the node.
const char *node_name(const Node *node);
