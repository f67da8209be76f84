#include "frontend/graph/rules/read_back.h"

#include "base/tensor/numeric.h"
#include "frontend/graph/prefix.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/tensors.h"
#include "frontend/graph/rules/workspace.h"

// Each run compiles and executes all that its tensor depends on, so a long chain costs its square.
enum { MAX_READ_BACK_RUNS = 10000, MAX_NODES_RUN = 2000000 };

// An element takes this state once the graph lists its read-back.
enum { ELEMENT_LISTED = ELEMENT_UNDEFINED + 1 };

static void snapshot_free(Snapshot *snapshot)
{
    host_tensor_free(&snapshot->contents);
    free(snapshot->states);
    free(snapshot->origin);
    *snapshot = (Snapshot){0};
}

void read_back_state_free(ReadBackState *state)
{
    VEC_EACH (tensor, &state->tensors)
        snapshot_free(&tensor->snapshot);
    VEC_FREE(&state->tensors);
    VEC_FREE(&state->barriers);
    map_free(&state->stored_nodes);
}

// Gives the row-major index, in its tensor, of an element of what a node reads or writes.
static int64_t index_in_tensor(const Graph *graph, const Node *node, int64_t index)
{
    int64_t at[MAX_RANK] = {0};
    row_major_coordinates(&node->extent, index, at);
    for (int32_t axis = 0; axis < node->extent.rank; axis++)
        at[axis] += node->offset[axis];
    return row_major_index(node_tensor_shape(graph, node), at);
}

// A store of one known number needs no run, so a counter in a tensor costs only its steps.
static bool patch_snapshot(const Graph *graph, const Node *store, Snapshot *snapshot)
{
    if (!snapshot->contents.bytes || snapshot->origin || store->kind != NODE_ASSEMBLE ||
        store->atomic_add || shape_elements(&store->extent) != 1)
        return false;
    const Node *source = &graph->nodes.items[store->inputs[0]];
    if (source->kind != NODE_FULL)
        return false;
    const TensorType *type = &graph->tensors.items[store->tensor].type;
    const int64_t index = index_in_tensor(graph, store, 0);
    number_store(snapshot->contents.bytes + tensor_offset_bytes(type, index), type->dtype,
                 source->value);
    snapshot->states[index] = ELEMENT_WRITTEN;
    return true;
}

// Catches up with the writes since the last call, which change or outdate their tensors' snapshots.
static ReadBackTensor *current_state(Builder *builder, uint32_t tensor)
{
    const Graph *graph = builder->graph;
    ReadBackState *state = &builder->read_back;
    while (state->tensors.count < graph->tensors.count)
        VEC_PUSH(&state->tensors, (ReadBackTensor){0});
    for (; state->scanned < graph->nodes.count; state->scanned++) {
        const Node *node = &graph->nodes.items[state->scanned];
        if (!node_is_write(node))
            continue;
        ReadBackTensor *written = &state->tensors.items[node->tensor];
        written->end_of_writes = state->scanned + 1;
        written->is_patched = patch_snapshot(graph, node, &written->snapshot);
        if (!written->is_patched)
            snapshot_free(&written->snapshot);
    }
    return &state->tensors.items[tensor];
}

static void wait_for_writes(Builder *builder, const ReadBackTensor *kept)
{
    const Graph *graph = builder->graph;
    ReadBackState *state = &builder->read_back;
    // If nothing has written it since the last read-back, that one's barrier serves.
    if (!state->barriers.count || kept->end_of_writes > VEC_LAST(&state->barriers)) {
        VEC_PUSH(&state->barriers, (uint32_t)graph->nodes.count);
        state->last_before = (uint32_t)graph->instances.count;
        builder->submitted = builder->instance_ended = true;
    }
}

// The next read-back lists its elements afresh, as it would those of a new snapshot.
static void renew_snapshot(Builder *builder, uint32_t tensor, ReadBackTensor *kept)
{
    wait_for_writes(builder, kept);
    const int64_t count = shape_elements(&builder->graph->tensors.items[tensor].type.shape);
    for (int64_t i = 0; i < count; i++)
        if (kept->snapshot.states[i] == ELEMENT_LISTED)
            kept->snapshot.states[i] = ELEMENT_WRITTEN;
    kept->is_patched = false;
}

static bool take_snapshot(Builder *builder, uint32_t tensor, ReadBackTensor *kept)
{
    const Graph *graph = builder->graph;
    ReadBackState *state = &builder->read_back;
    wait_for_writes(builder, kept);
    Graph *prefix = graph_prefix(graph, tensor, &state->barriers);
    builder->tensors.items[tensor].is_read_back = true;
    builder_trim_workspace(builder, prefix);
    state->nodes_run += (int64_t)prefix->nodes.count;
    const BuildRequest *request = &builder->request;
    const bool ok =
        ((++state->runs <= MAX_READ_BACK_RUNS && state->nodes_run <= MAX_NODES_RUN) ||
         BUILDER_FAIL(builder,
                      "at: each read of a new result runs all that it depends on, and this kernel "
                      "is over the limit of %d such runs or %d ops in them; compute the integers "
                      "together first, and then read them",
                      MAX_READ_BACK_RUNS, MAX_NODES_RUN)) &&
        request->run_graph(request->run_context, prefix, tensor, &kept->snapshot, builder->diag);
    graph_free(prefix);
    return ok;
}

bool read_back_tensor(Builder *builder, uint32_t tensor, int64_t index, IntegerRead *read)
{
    ReadBackTensor *kept = current_state(builder, tensor);
    if (kept->is_patched)
        renew_snapshot(builder, tensor, kept);
    if (!kept->snapshot.contents.bytes && !take_snapshot(builder, tensor, kept))
        return false;
    const Tensor *declared = &builder->graph->tensors.items[tensor];
    uint8_t *state = &kept->snapshot.states[index];
    if (*state == ELEMENT_UNDEFINED)
        return diag_fault(builder->diag, builder->site, FAULT_UNDEFINED,
                          "at reads an undefined element\n  %s", kept->snapshot.origin);
    if (*state == ELEMENT_UNWRITTEN && declared->role != ROLE_INOUT)
        return diag_fault(builder->diag, builder->site, "unwritten read",
                          "at reads %s%s, which nothing has written", declared->name,
                          shape_position_text(&declared->type.shape, index).text);
    const uint8_t *element =
        kept->snapshot.contents.bytes + tensor_offset_bytes(&declared->type, index);
    *read = (IntegerRead){tensor, index, number_load(element, declared->type.dtype).integer};
    if (*state != ELEMENT_LISTED)
        VEC_PUSH(&builder->graph->read_backs, (ReadBack){tensor, builder->read_back.last_before,
                                                         index, read->value, builder->site});
    *state = ELEMENT_LISTED;
    return true;
}

// Returns NO_INDEX on an error.
static uint32_t store_node(Builder *builder, NodeId id)
{
    const Node *node = &builder->graph->nodes.items[id];
    const Value tensor =
        builder_tensor(builder, &(TensorSpec){.tolerances = &(Call){.op = builder->op},
                                              .role = ROLE_WORKSPACE,
                                              .type = {node->dtype, .shape = node->extent}});
    if (!builder_ok(builder))
        return NO_INDEX;
    const NodeId store = builder_add_node(builder, &(Node){.kind = NODE_ASSEMBLE,
                                                           .dtype = tensor.dtype,
                                                           .extent = tensor.shape,
                                                           .input_count = 1,
                                                           .inputs = &id,
                                                           .tensor = tensor.tensor});
    return store == NO_INDEX ? NO_INDEX : tensor.tensor;
}

bool read_back_node(Builder *builder, NodeId id, int64_t index, IntegerRead *read)
{
    const Node *node = &builder->graph->nodes.items[id];
    if (node->kind == NODE_READ && current_state(builder, node->tensor)->end_of_writes <= id)
        return read_back_tensor(builder, node->tensor, index_in_tensor(builder->graph, node, index),
                                read);
    uint32_t *tensor = map_entry(&builder->read_back.stored_nodes, &id, sizeof id);
    if (*tensor == NO_INDEX)
        *tensor = store_node(builder, id);
    return *tensor != NO_INDEX && read_back_tensor(builder, *tensor, index, read);
}
