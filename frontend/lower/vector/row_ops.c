#include "frontend/lower/vector/row_ops.h"

#include "frontend/lower/vector/lookups.h"
#include "frontend/lower/vector/scans.h"
#include "frontend/lower/vector/sorting.h"

const RowOpInfo row_ops[NODE_KIND_COUNT] = {
    [NODE_SORT_RUNS] = {emit_sort_runs, describe_sort_runs},
    [NODE_MERGE_RUNS] = {emit_merge_runs, describe_merge_runs},
    [NODE_DEAL] = {emit_deal, describe_deal},
    [NODE_COMPACT] = {emit_compact, describe_compact},
    [NODE_ARG_REDUCE] = {emit_arg_reduce, describe_arg_reduce},
    [NODE_PROD] = {emit_prod, describe_prod},
    [NODE_SCAN] = {emit_scan, describe_scan},
    [NODE_GATHER] = {emit_gather, describe_gather},
    [NODE_SCATTER_ELEMENTS] = {emit_scatter_elements, describe_scatter_elements},
};
