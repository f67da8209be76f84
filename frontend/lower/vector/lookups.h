// The row ops that move single elements by their indices, within UB.
#pragma once

#include "frontend/lower/vector/row_op.h"

RowOpEmitter emit_gather, emit_scatter_elements;
RowOpDescriber describe_gather, describe_scatter_elements;
