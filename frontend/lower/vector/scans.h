// The row ops that scan or multiply out one block, along any axis.
#pragma once

#include "frontend/lower/vector/row_op.h"

RowOpEmitter emit_scan, emit_prod;
RowOpDescriber describe_scan, describe_prod;
