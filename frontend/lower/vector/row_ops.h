// The table of row ops. Each kind that lasts until fusing has a row.
#pragma once

#include "frontend/lower/vector/row_op.h"

extern const RowOpInfo row_ops[NODE_KIND_COUNT];
