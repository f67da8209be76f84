#include "frontend/graph/graph.h"

#include <assert.h>

#define ROW_OP .does_work = true, .is_row_op = true, .core_kind = CORE_VECTOR

const char *const tile_order_names[ORDER_COUNT] = {[ORDER_SWIZZLE] = "swizzle",
                                                   [ORDER_DIAGONAL] = "diagonal",
                                                   [ORDER_ROWS] = "rows",
                                                   [ORDER_COLUMNS] = "columns"};

const NodeKindInfo node_kinds[NODE_KIND_COUNT] = {
    [NODE_READ] = {"read", .only_names = true, .names_tensor = true},
    [NODE_VIEW] = {"view", .only_names = true, .is_view = true},
    [NODE_RESHAPE] = {"reshape", .only_names = true, .is_view = true},
    [NODE_EXPAND] = {"expand", .only_names = true, .is_view = true},
    [NODE_CAT] = {"cat", .only_names = true, .is_view = true},
    [NODE_SCALAR] = {.name = "number"},
    [NODE_FULL] = {"full", .is_generated = true},
    [NODE_UNDEFINED] = {"undefined", .is_generated = true},
    [NODE_ARANGE] = {"arange", .is_generated = true},
    [NODE_COPY] = {"copy", .does_work = true, .rearranges = true, .core_kind = CORE_VECTOR},
    [NODE_TRANSPOSE] = {"transpose", .does_work = true, .rearranges = true,
                        .core_kind = CORE_VECTOR},
    [NODE_BITCAST] = {"bitcast", .does_work = true, .rearranges = true, .core_kind = CORE_VECTOR},
    [NODE_ELEMENTWISE] = {.does_work = true, .core_kind = CORE_VECTOR},
    [NODE_REDUCE] = {.does_work = true, .core_kind = CORE_VECTOR},
    [NODE_MATMUL] = {"matmul", .does_work = true, .core_kind = CORE_CUBE},
    [NODE_INDEX_SELECT] = {"index_select", .is_generated = true, .is_indexed = true},
    [NODE_SORT] = {"sort", ROW_OP},
    [NODE_ARGSORT] = {"argsort", ROW_OP},
    [NODE_ARG_REDUCE] = {ROW_OP},
    [NODE_PROD] = {"prod", ROW_OP},
    [NODE_SCAN] = {ROW_OP},
    [NODE_COMPACT] = {"compact", ROW_OP},
    [NODE_GATHER] = {"gather", ROW_OP, .is_indexed = true},
    [NODE_SCATTER_ELEMENTS] = {"scatter_elements", ROW_OP, .is_indexed = true},
    [NODE_SORT_RUNS] = {"sort_runs", ROW_OP},
    [NODE_MERGE_RUNS] = {"merge_runs", ROW_OP},
    [NODE_DEAL] = {"deal", ROW_OP},
    [NODE_ASSEMBLE] = {"assemble", .does_work = true, .names_tensor = true, .is_write = true,
                       .core_kind = CORE_VECTOR},
    [NODE_SCATTER] = {"scatter", .does_work = true, .names_tensor = true, .is_write = true,
                      .core_kind = CORE_VECTOR},
    [NODE_INDEXED_STORE] = {"indexed_store", .does_work = true, .is_indexed = true,
                            .names_tensor = true, .is_write = true, .core_kind = CORE_VECTOR},
};

void graph_free(Graph *graph)
{
    if (!graph)
        return;
    VEC_FREE(&graph->tensors);
    VEC_FREE(&graph->nodes);
    VEC_FREE(&graph->instances);
    VEC_FREE(&graph->controls);
    VEC_FREE(&graph->probes);
    VEC_FREE(&graph->read_backs);
    arena_free(&graph->arena);
    free(graph);
}

uint32_t cat_part_at(const Node *cat, int64_t position)
{
    uint32_t low = 0, high = cat->input_count;
    while (high - low > 1) {
        const uint32_t middle = low + (high - low) / 2;
        if (cat->part_starts[middle] <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

// Storing a product is FixPipe's work; any other store passes through a vector core. An
// index_select is the work of the ops that use it.
static bool needs_vector_core(const Graph *graph, const Node *node)
{
    if (node->kind == NODE_ASSEMBLE)
        return graph->nodes.items[node->inputs[0]].kind != NODE_MATMUL;
    return node_is_op(node) && node->kind != NODE_MATMUL && node->kind != NODE_INDEX_SELECT;
}

GraphLabels graph_labels(const Graph *graph)
{
    GraphLabels labels = {0};
    Map index_of = {0};
    VEC_EACH (node, &graph->nodes) {
        const bool is_matmul = node->kind == NODE_MATMUL;
        if (!is_matmul && !needs_vector_core(graph, node))
            continue;
        const char *name = node->tuning->label;
        uint32_t *index = map_entry(&index_of, name, strlen(name) + 1);
        if (*index == NO_INDEX) {
            *index = (uint32_t)labels.count;
            VEC_PUSH(&labels, (GraphLabel){.name = name});
        }
        assert(*index < labels.count);
        labels.items[*index].has_matmul |= is_matmul;
        labels.items[*index].has_vector_op |= !is_matmul;
    }
    map_free(&index_of);
    return labels;
}
