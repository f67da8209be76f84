// The ops that are driven by indices.
#include "frontend/graph/indexed.h"
#include "base/tensor/numeric.h"
#include "frontend/eval/evaluator.h"

#include <inttypes.h>

static int64_t integer_at(const Evaluator *evaluator, NodeId id, int64_t position)
{
    Number number;
    eval_fetch_numbers(evaluator, id, &eval_node(evaluator, id)->extent, position, 1, &number);
    return number.integer;
}

static void start_fault(const Evaluator *evaluator, const Node *node, uint32_t input,
                        int64_t position, Diag *diag)
{
    const Graph *graph = evaluator->graph;
    const IndexName name = index_name_of(graph->nodes.items, node->inputs[input]);
    const char *tensor = name.tensor == NO_INDEX ? NULL : graph->tensors.items[name.tensor].name;
    diag_fault(diag, node->site, "index out of range", "%s is %" PRId64,
               index_element_text(&name, tensor, position).text,
               integer_at(evaluator, node->inputs[input], position));
}

static bool look_up_block(const Evaluator *evaluator, const Node *node, int64_t length,
                          int64_t *index, Diag *diag)
{
    const int64_t entry = *index / node->block_rows;
    const int64_t block = integer_at(evaluator, node->inputs[INDEXED_TABLE], entry);
    *index = block < 0 || block >= length ? length
                                          : block * node->block_rows + *index % node->block_rows;
    if (*index < length)
        return true;
    start_fault(evaluator, node, INDEXED_TABLE, entry, diag);
    return diag_append(diag,
                       ", and that block of %" PRId32 " rows does not lie within the %" PRId64
                       " rows that the block table may choose from",
                       node->block_rows, length);
}

int64_t *eval_indices(const Evaluator *evaluator, const Node *node, int64_t length, Diag *diag)
{
    const NodeId id = node->inputs[INDEXED_INDICES];
    const int64_t count = shape_elements(&eval_node(evaluator, id)->extent);
    const bool has_table = node->kind == NODE_INDEX_SELECT && node->block_rows;
    const bool skips = node->kind == NODE_INDEXED_STORE && node->skip_negative;
    const int64_t limit =
        has_table ? shape_elements(&eval_node(evaluator, node->inputs[INDEXED_TABLE])->extent) *
                        node->block_rows
                  : length;
    int64_t *indices = MEM_NEW(int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        indices[i] = integer_at(evaluator, id, i);
        if (indices[i] >= limit || (indices[i] < 0 && !skips)) {
            start_fault(evaluator, node, INDEXED_INDICES, i, diag);
            diag_append(diag, ", and must be 0 to %" PRId64, limit - 1);
        } else if (!has_table || look_up_block(evaluator, node, length, &indices[i], diag)) {
            continue;
        }
        free(indices);
        return NULL;
    }
    return indices;
}

// Copies the slices, or for a gather the single elements, that the indices choose.
static bool choose(const Evaluator *evaluator, const Node *node, const int64_t *indices,
                   uint8_t *result, Diag *diag)
{
    const NodeId data = node->inputs[INDEXED_DATA];
    const Shape *shape = &eval_node(evaluator, data)->extent;
    const AxisSplit own = split_at_axis(&node->extent, node->axis);
    const int64_t together = node->kind == NODE_GATHER ? 1 : own.inner;
    for (int64_t at = 0; at < shape_elements(&node->extent); at += together) {
        const int64_t index = indices[node->kind == NODE_GATHER ? at : at / own.inner % own.length];
        const int64_t outer = at / own.inner / own.length;
        const int64_t first =
            (outer * shape->extent[node->axis] + index) * own.inner + at % own.inner;
        if (!eval_check_part_written(evaluator, node, data, first, together, diag))
            return false;
        eval_fetch(evaluator, data, shape, first, together, result + at * dtype_bytes(node->dtype));
    }
    return true;
}

void eval_combine(Opcode op, DType dtype, uint8_t *element, const uint8_t *update)
{
    const Number a = number_load(element, dtype), b = number_load(update, dtype);
    if (op == OP_VCOPY)
        memcpy(element, update, (size_t)dtype_bytes(dtype));
    else if (dtype_is_float(dtype))
        number_store(element, dtype,
                     real_number(op == OP_VADD ? (float)a.real + (float)b.real
                                               : (float)a.real * (float)b.real));
    else
        number_store(element, dtype,
                     integer_wrap(op == OP_VADD ? a.bits + b.bits : a.bits * b.bits, dtype));
}

static void apply_updates(const Evaluator *evaluator, const Node *node, const int64_t *indices,
                          uint8_t *result)
{
    const Shape *shape = &eval_node(evaluator, node->inputs[INDEXED_INDICES])->extent;
    const AxisSplit updates = split_at_axis(shape, node->axis);
    eval_fetch(evaluator, node->inputs[INDEXED_DATA], &node->extent, 0,
               shape_elements(&node->extent), result);
    for (int64_t at = 0; at < shape_elements(shape); at++) {
        const int64_t outer = at / updates.inner / updates.length;
        const int64_t place =
            (outer * node->range + indices[at]) * updates.inner + at % updates.inner;
        uint8_t update[sizeof(int64_t)];
        eval_fetch(evaluator, node->inputs[INDEXED_UPDATES], shape, at, 1, update);
        eval_combine(node->op, node->dtype, result + place * dtype_bytes(node->dtype), update);
    }
}

bool eval_indexed(const Evaluator *evaluator, const Node *node, uint8_t *result, Diag *diag)
{
    const Shape *data = &eval_node(evaluator, node->inputs[INDEXED_DATA])->extent;
    int64_t *indices = eval_indices(evaluator, node, data->extent[node->axis], diag);
    bool ok = indices != NULL;
    if (ok && node->kind == NODE_SCATTER_ELEMENTS)
        apply_updates(evaluator, node, indices, result);
    else if (ok)
        ok = choose(evaluator, node, indices, result, diag);
    free(indices);
    return ok;
}
