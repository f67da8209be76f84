// Elementwise ops. Floats are computed in fp32 and rounded once; integer arithmetic wraps.
#include "base/tensor/numeric.h"
#include "base/threads.h"
#include "frontend/eval/evaluator.h"
#include "frontend/graph/element_ops.h"

typedef struct {
    const Evaluator *evaluator;
    const Node *node;
    uint8_t *result;
    EvalEvent *wrapped; // for each share of the work
} Elementwise;

// An op ignores the operands that it lacks, so the first stands in for them.
static uint32_t operand_or_first(const Node *node, uint32_t operand)
{
    assert(node->input_count > 0);
    return operand < node->input_count ? operand : 0;
}

static void compute_floats(const Elementwise *work, int64_t first, int64_t count, uint8_t *out)
{
    const Node *node = work->node;
    float operands[MAX_SOURCES][EVAL_CHUNK], results[EVAL_CHUNK];
    for (uint32_t i = 0; i < node->input_count; i++)
        eval_fetch_floats(work->evaluator, node->inputs[i], &node->extent, first, count,
                          operands[i]);
    const float *b = operands[operand_or_first(node, 1)], *c = operands[operand_or_first(node, 2)];
    const Opcode op = node->op;
    for (int64_t i = 0; i < count; i++)
        results[i] = float_op(op, node->rounding, operands[0][i], b[i], c[i]);
    floats_store(out, node->dtype, results, (size_t)count);
}

static void compute_integers(const Elementwise *work, int64_t first, int64_t count, uint8_t *out)
{
    const Node *node = work->node;
    Number operands[2][EVAL_CHUNK];
    for (uint32_t i = 0; i < node->input_count; i++)
        eval_fetch_numbers(work->evaluator, node->inputs[i], &node->extent, first, count,
                           operands[i]);
    const Number *b = operands[operand_or_first(node, 1)];
    for (int64_t i = 0; i < count; i++)
        number_store(out + i * dtype_bytes(node->dtype), node->dtype,
                     integer_wrap(integer_op(node->op, operands[0][i], b[i]), node->dtype));
}

static void compute_cast(const Elementwise *work, int64_t first, int64_t count, uint8_t *out)
{
    const Node *node = work->node;
    EvalEvent *event = &work->wrapped[first / EVAL_SHARE];
    Number values[EVAL_CHUNK];
    eval_fetch_numbers(work->evaluator, node->inputs[0], &node->extent, first, count, values);
    for (int64_t i = 0; i < count; i++) {
        bool wrapped = false;
        number_store(out + i * dtype_bytes(node->dtype), node->dtype,
                     number_cast(values[i], node->dtype, node->rounding, node->saturate, &wrapped));
        if (wrapped && event->count++ == 0)
            event->value = values[i];
    }
}

static void compute_bits(const Elementwise *work, int64_t first, int64_t count, uint8_t *out)
{
    const Node *node = work->node;
    const int64_t element_bytes = dtype_bytes(node->dtype);
    uint8_t operands[MAX_SOURCES][EVAL_CHUNK * sizeof(int64_t)];
    for (uint32_t i = 0; i < node->input_count; i++)
        eval_fetch(work->evaluator, node->inputs[i], &node->extent, first, count, operands[i]);
    const uint8_t *b = operands[operand_or_first(node, 1)],
                  *c = operands[operand_or_first(node, 2)];
    for (int64_t i = 0; i < count; i++)
        for (int64_t byte = i * element_bytes; byte < (i + 1) * element_bytes; byte++)
            if (node->op == OP_VSELECT)
                out[byte] = operands[0][i] ? b[byte] : c[byte];
            else
                out[byte] = (uint8_t)bits_op(node->op, operands[0][byte], b[byte]);
}

typedef void ComputeChunk(const Elementwise *work, int64_t first, int64_t count, uint8_t *out);

static ComputeChunk *method_for(const Evaluator *evaluator, const Node *node)
{
    if (node->op == OP_VSELECT || op_is_on_bits(node->op))
        return compute_bits;
    if (node->op != OP_VCAST)
        return dtype_is_float(node->dtype) ? compute_floats : compute_integers;
    const DType from = eval_node(evaluator, node->inputs[0])->dtype;
    const bool only_rounds = dtype_is_float(from) && dtype_is_float(node->dtype) &&
                             node->rounding == ROUND_RINT && !node->saturate;
    return only_rounds ? compute_floats : compute_cast;
}

static void compute_share(void *context, size_t share, int32_t worker)
{
    (void)worker;
    const Elementwise *work = context;
    ComputeChunk *compute = method_for(work->evaluator, work->node);
    const int64_t start = (int64_t)share * EVAL_SHARE;
    const int64_t end = min_i64(start + EVAL_SHARE, shape_elements(&work->node->extent));
    for (int64_t first = start; first < end; first += EVAL_CHUNK)
        compute(work, first, min_i64(EVAL_CHUNK, end - first),
                work->result + first * dtype_bytes(work->node->dtype));
}

void eval_elementwise(const Evaluator *evaluator, const Node *node, uint8_t *result,
                      EvalEvent *wrapped)
{
    const size_t shares = (size_t)ceil_div(shape_elements(&node->extent), EVAL_SHARE);
    Elementwise work = {evaluator, node, NULL, MEM_NEW(EvalEvent, shares)};
    work.result = result;
    parallel_for(evaluator->jobs, shares, compute_share, &work);
    for (size_t share = 0; share < shares; share++) {
        if (wrapped->count == 0)
            wrapped->value = work.wrapped[share].value;
        wrapped->count += work.wrapped[share].count;
    }
    free(work.wrapped);
}
