// Tells the infinities that a kernel is given, as in a mask, from those that it computes.
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"
#include "frontend/eval/evaluator.h"

static bool span_has_infinity(const Span *span)
{
    const HostTensor *array = &span->array->values;
    uint8_t elements[EVAL_CHUNK * sizeof(float)];
    float values[EVAL_CHUNK];
    int32_t found = 0;
    for (int64_t done = 0; done < span->count && !found; done += EVAL_CHUNK) {
        const int64_t count = min_i64(EVAL_CHUNK, span->count - done);
        tensor_read_elements(array, span->array_first + done, count, elements);
        floats_load(values, elements, array->type.dtype, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            found += isinf(values[i]) != 0;
    }
    return found;
}

static void note_overflow(void *context, const Span *span)
{
    const Node **found = (const Node **)context;
    if (!*found && span->array->overflow && span_has_infinity(span))
        *found = span->array->overflow;
}

const Node *eval_overflow_in(const Evaluator *evaluator, NodeId id)
{
    const Node *found = NULL, *node = eval_node(evaluator, id);
    if (dtype_is_float(node->dtype))
        eval_visit(evaluator, id, 0, shape_elements(&node->extent), note_overflow, (void *)&found);
    return found;
}

// An infinity that stands in a formula is that function's way to overflow.
static const Node *overflow_in_operand(const Evaluator *evaluator, const Node *node, NodeId id)
{
    const NodeKind kind = eval_node(evaluator, id)->kind;
    return node->in_formula && (kind == NODE_SCALAR || kind == NODE_FULL)
               ? node
               : eval_overflow_in(evaluator, id);
}

// An infinite element was given if an operand that counts has one there, and all such were given.
static const Node *overflow_in_chunk(const Evaluator *evaluator, NodeId id, int64_t first,
                                     int64_t count, const Node *const *of_operands)
{
    const Node *node = eval_node(evaluator, id);
    Number results[EVAL_CHUNK], operands[MAX_SOURCES][EVAL_CHUNK];
    eval_fetch_numbers(evaluator, id, &node->extent, first, count, results);
    for (uint32_t i = 0; i < node->input_count; i++)
        eval_fetch_numbers(evaluator, node->inputs[i], &node->extent, first, count, operands[i]);
    for (int64_t at = 0; at < count; at++) {
        if (!isinf(number_real(results[at])))
            continue;
        bool is_passed_on = false;
        for (uint32_t i = 0; i < node->input_count; i++) {
            const bool counts =
                node->op != OP_VSELECT || i == (number_real(operands[0][at]) != 0 ? 1U : 2U);
            if (!counts || !isinf(number_real(operands[i][at])))
                continue;
            if (of_operands[i])
                return of_operands[i];
            is_passed_on = true;
        }
        if (!is_passed_on)
            return node;
    }
    return NULL;
}

static const Node *overflow_in_elementwise(const Evaluator *evaluator, NodeId id)
{
    const Node *node = eval_node(evaluator, id), *of_operands[MAX_SOURCES] = {0}, *found = NULL;
    for (uint32_t i = 0; i < node->input_count; i++)
        of_operands[i] = overflow_in_operand(evaluator, node, node->inputs[i]);
    const int64_t elements = shape_elements(&node->extent);
    for (int64_t first = 0; first < elements && !found; first += EVAL_CHUNK)
        found = overflow_in_chunk(evaluator, id, first, min_i64(EVAL_CHUNK, elements - first),
                                  of_operands);
    return found;
}

// Any other node may overflow in one element while it passes on a mask in the next.
static bool only_chooses(const Node *node)
{
    switch (node->kind) {
    case NODE_REDUCE:
        return node->op != OP_VSUM;
    case NODE_SCATTER_ELEMENTS:
        return node->op == OP_VCOPY;
    case NODE_COPY:
    case NODE_TRANSPOSE:
    case NODE_INDEX_SELECT:
    case NODE_GATHER:
    case NODE_SORT:
    case NODE_COMPACT:
        return true;
    default:
        return node_only_names(node);
    }
}

const Node *eval_find_overflow(const Evaluator *evaluator, NodeId id, bool may_be_infinite)
{
    const Node *node = eval_node(evaluator, id);
    if (node->kind == NODE_SCALAR || node->kind == NODE_FULL)
        return node->is_too_large ? node : NULL;
    if (node->kind == NODE_READ)
        return evaluator->tensors[node->tensor].overflow;
    const Span whole = {.count = shape_elements(&node->extent), .array = &evaluator->nodes[id]};
    if (!(may_be_infinite || node_only_names(node)) || !dtype_is_float(node->dtype) ||
        !span_has_infinity(&whole))
        return NULL;
    if (node->kind == NODE_ELEMENTWISE)
        return overflow_in_elementwise(evaluator, id);
    const Node *found = NULL;
    for (uint32_t i = 0; i < node->input_count && !found; i++)
        if (node->inputs[i] != NO_INDEX)
            found = eval_overflow_in(evaluator, node->inputs[i]);
    return found || only_chooses(node) ? found : node;
}
