#include "frontend/lower/routine/arguments.h"

#include <assert.h>

uint32_t storage_of(const FusedGraph *fused, NodeId id)
{
    const Node *node = node_at(fused->flow, id);
    if (node_names_tensor(node))
        return node->tensor;
    assert(op_at(fused, id)->scratch != NO_INDEX);
    return (uint32_t)fused->flow->graph->tensors.count + op_at(fused, id)->scratch;
}

uint32_t argument_for(Arguments *args, const FusedGraph *fused, NodeId id, uint32_t role,
                      int64_t offset_bytes)
{
    const uint32_t key[] = {id, role};
    uint32_t *index = map_entry(&args->index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)args->list.count;
        VEC_PUSH(&args->list, (Argument){storage_of(fused, id), offset_bytes});
        VEC_PUSH(&args->nodes, id);
    }
    Argument *arg = &args->list.items[*index];
    arg->offset_bytes = min_i64(arg->offset_bytes, offset_bytes);
    return *index;
}

void make_addresses_relative(const Arguments *args, Instr *instr)
{
    for (int32_t i = 0; i < OPERAND_COUNT; i++) {
        Operand *operand = operand_at(instr, i);
        if (operand->space == SPACE_GM)
            operand->address -= args->list.items[operand->arg].offset_bytes;
    }
}

void arguments_clear(Arguments *args)
{
    args->list.count = args->nodes.count = args->index_uses.count = 0;
    map_free(&args->index);
}

void arguments_free(Arguments *args)
{
    VEC_FREE(&args->list);
    VEC_FREE(&args->nodes);
    VEC_FREE(&args->index_uses);
    map_free(&args->index);
}
