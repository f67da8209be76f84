#include "tests/frontend/graph/check.h"

#include "base/tensor/generate.h"
#include "base/tensor/numeric.h"
#include "frontend/eval/eval.h"
#include "frontend/graph/ops.h"

#define PREAMBLE                                                                                 \
    "local made = 0 "                                                                            \
    "local function count(dtype, shape) made = made + 1 local n = -1 "                           \
    "  return input('x' .. made, dtype, shape, {init = function() n = n + 1 return n end}) end " \
    "local function put(x) made = made + 1 local origin = {} "                                   \
    "  for axis = 1, #x.shape do origin[axis] = 0 end "                                          \
    "  assemble(x, origin, output('y' .. made, x.dtype, x.valid)) end "

const Graph *graph_of(Traced *traced, const char *body)
{
    char *whole = mem_printf(PREAMBLE "%s", body);
    cr_assert(trace_body(traced, whole), "%s\n%s", body, traced->diag.message);
    free(whole);
    return traced->trace.graph;
}

void expect_refused(const char *body, const char *part)
{
    char *whole = mem_printf(PREAMBLE "%s", body);
    expect_body_refused(whole, part);
    free(whole);
}

bool warns(const char *body, const char *part)
{
    Traced traced = {0};
    graph_of(&traced, body);
    const bool found = strstr(text_string(&traced.notices), part) != NULL;
    traced_free(&traced);
    return found;
}

static void describe(const HostTensor *tensor, Text *text)
{
    const TensorType *type = &tensor->type;
    text_printf(text, "%s", shape_text(&type->shape).text);
    for (int64_t i = 0; i < shape_elements(&type->shape); i++) {
        const Number element =
            number_load(tensor->bytes + tensor_offset_bytes(type, i), type->dtype);
        if (element.kind == NUMBER_REAL)
            text_printf(text, " %g", element.real);
        else
            text_printf(text, " %s", number_text(element).text);
    }
}

void expect_result(const char *body, const char *expected)
{
    Traced traced = {0};
    const Graph *graph = graph_of(&traced, body);
    HostTensor *tensors = MEM_NEW(HostTensor, graph->tensors.count);
    size_t last = 0;
    for (size_t i = 0; i < graph->tensors.count; i++) {
        const Tensor *tensor = &graph->tensors.items[i];
        expect_ok(host_tensor_alloc(&tensors[i], &tensor->type, &traced.diag), &traced.diag);
        tensor_generate(&tensors[i], &tensor->init, 0, tensor->name, 1);
        last = tensor->role == ROLE_OUTPUT || tensor->role == ROLE_INOUT ? i : last;
    }
    Evaluation evaluation = {0};
    expect_ok(evaluate_graph(graph, tensors, 1, &evaluation, &traced.diag), &traced.diag);
    Text actual = {0};
    describe(&evaluation.tensors[last].contents, &actual);
    cr_expect_str_eq(actual.items, expected, "%s\ngave %s, not %s", body, actual.items, expected);
    VEC_FREE(&actual);
    evaluation_free(&evaluation);
    for (size_t i = 0; i < graph->tensors.count; i++)
        host_tensor_free(&tensors[i]);
    free(tensors);
    traced_free(&traced);
}

void expect_nodes(const char *body, const char *expected)
{
    Traced traced = {0};
    const Graph *graph = graph_of(&traced, body);
    Text names = {0};
    VEC_EACH (node, &graph->nodes)
        if (node->kind != NODE_SCALAR)
            text_printf(&names, "%s%s", names.count ? " " : "", node_name(node));
    cr_expect_str_eq(text_string(&names), expected, "%s\nmade '%s', not '%s'", body,
                     text_string(&names), expected);
    VEC_FREE(&names);
    traced_free(&traced);
}
