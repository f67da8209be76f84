// The row ops that sort and pick along the last axis.
#pragma once

#include "frontend/lower/vector/row_op.h"

RowOpEmitter emit_sort_runs, emit_merge_runs, emit_deal, emit_compact, emit_arg_reduce;
RowOpDescriber describe_sort_runs, describe_merge_runs, describe_deal, describe_compact,
    describe_arg_reduce;
