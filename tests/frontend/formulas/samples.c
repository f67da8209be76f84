#include "tests/frontend/formulas/samples.h"

#include "frontend/eval/eval.h"

void samples_add(Samples *samples, double a, double b)
{
    VEC_PUSH(&samples->list,
             (Sample){value_round(a, samples->dtype), value_round(b, samples->dtype), 0});
}

uint32_t random_bits(Samples *samples)
{
    samples->random = samples->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(samples->random >> 32);
}

double random_between(Samples *samples, double low, double high)
{
    return low + (high - low) * random_bits(samples) * 0x1p-32;
}

void samples_evaluate(Samples *samples, const char *expression)
{
    enum { A, B, RESULT };
    const DType dtype = samples->dtype;
    char *body = mem_printf("local dtype, shape = '%s', {%zu} "
                            "local a, b = input('a', dtype, shape), input('b', dtype, shape) "
                            "local y = %s assemble(y, {0}, output('y', y.dtype, shape))",
                            dtype_names[dtype], samples->list.count, expression);
    Traced traced = {0};
    cr_assert(trace_body(&traced, body), "%s\n%s", expression, traced.diag.message);
    const Graph *graph = traced.trace.graph;
    samples->instructions = 0;
    VEC_EACH (node, &graph->nodes)
        samples->instructions += node->kind == NODE_ELEMENTWISE && node->op != OP_VCOPY;

    HostTensor tensors[RESULT + 1];
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        cr_assert(host_tensor_alloc(&tensors[i], &graph->tensors.items[i].type, &traced.diag));
    const int64_t count = (int64_t)samples->list.count;
    for (int64_t i = 0; i < count; i++) {
        element_store(tensors[A].bytes + i * dtype_bytes(dtype), dtype, samples->list.items[i].a);
        element_store(tensors[B].bytes + i * dtype_bytes(dtype), dtype, samples->list.items[i].b);
    }
    Evaluation evaluation = {0};
    expect_ok(evaluate_graph(graph, tensors, 1, &evaluation, &traced.diag), &traced.diag);
    const HostTensor *y = &evaluation.tensors[RESULT].contents;
    for (int64_t i = 0; i < count; i++)
        samples->list.items[i].result =
            element_load(y->bytes + i * dtype_bytes(y->type.dtype), y->type.dtype);
    samples->met_non_finite = evaluation.non_finite.count > 0;

    evaluation_free(&evaluation);
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        host_tensor_free(&tensors[i]);
    traced_free(&traced);
    free(body);
}
