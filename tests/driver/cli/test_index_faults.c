// An index out of range ends a run with its op's line, its position and its value.
#include "base/tensor/generate.h"
#include "frontend/eval/eval.h"
#include "tests/support/cli.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

TestSuite(index_faults, .init = scratch_enter, .fini = scratch_leave);

// All of `i` is 1 but for element [37, 5], which is 900. The op stands on line 2.
#define KERNEL                                                                                     \
    "return kernel { build = function() local x = input('x', 'fp16', {40, 64}) "                   \
    "local i = input('i', 'int32', {40, 16}, "                                                     \
    "{init = function(r, c) return r == 37 and c == 5 and 900 or 1 end}) "                         \
    "local y = inout('y', 'fp16', {40, 64}) local row = reshape(view(i, {1, 16}, {37, 0}), {16}) " \
    "local function put(v) v = reshape(v, {-1}) assemble(v, {0}, output('z', v.dtype, v.shape)) "  \
    "end\n%s\nend }"

static void expect_evaluator_faults(const char *kernel, const char *message)
{
    Traced traced = {0};
    expect_ok(trace_text(&traced, kernel), &traced.diag);
    const Graph *graph = traced.trace.graph;
    HostTensor *tensors = MEM_NEW(HostTensor, graph->tensors.count);
    for (size_t i = 0; i < graph->tensors.count; i++) {
        const Tensor *tensor = &graph->tensors.items[i];
        expect_ok(host_tensor_alloc(&tensors[i], &tensor->type, &traced.diag), &traced.diag);
        tensor_generate(&tensors[i], &tensor->init, 0, tensor->name, 1);
    }
    Evaluation evaluation;
    cr_expect_not(evaluate_graph(graph, tensors, 1, &evaluation, &traced.diag));
    cr_expect_eq(traced.diag.status, STATUS_FAULT);
    expect_contains(traced.diag.message, message);
    evaluation_free(&evaluation);
    for (size_t i = 0; i < graph->tensors.count; i++)
        host_tensor_free(&tensors[i]);
    free(tensors);
    traced_free(&traced);
}

static void expect_fault_with(const char *tile, const char *op, const char *details)
{
    char *kernel = mem_printf(KERNEL, op);
    const ShortText message = short_printf("k.lua:2: index out of range: %s", details);
    FILE *file = fopen("k.lua", "w");
    cr_assert(file && fputs(kernel, file) >= 0 && fclose(file) == 0);
    expect_contains(cli_fails(1, "run k.lua"), message.text);
    expect_contains(cli_fails(1, "run k.lua --timing-only --sched static -D vec_tile=%s", tile),
                    message.text);
    expect_evaluator_faults(kernel, message.text);
    free(kernel);
}

static void expect_fault(const char *op, const char *details)
{
    expect_fault_with("3x8", op, details);
}

Test(index_faults, name_the_element_of_an_input)
{
    static const char *const ops[] = {
        "put(index_select(x, 0, i))",
        "put(matmul(x, index_select(x, 0, row), 'fp32', {trans_b = true}))",
        "put(gather(x, 0, i))",
        "put(scatter_elements(x, 0, i, 1))",
        "put(one_hot(i, 40))",
        "scatter(y, row, view(x, {16, 64}), {skip_negative = true})",
        "index_add(y, 0, row, view(x, {16, 64}))",
        "index_put(y, {row, arange(16)}, 1)",
    };
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        expect_fault(ops[i], "element [37, 5] of 'i' is 900, and must be 0 to 39");
}

Test(index_faults, give_the_position_among_computed_indices)
{
    static const char *const ops[] = {
        "put(index_select(x, 0, i + 1))",
        "put(matmul(x, reshape(index_select(x, 0, i + 1), {-1, 64}), 'fp32', {trans_b = true}))",
        "put(gather(x, 0, i + 1))",
        "put(gather(view(x, {40, 40}), 1, cast(i + 1, 'int64')))",
        "put(scatter_elements(x, 0, i + 1, x))",
        "scatter(y, i + 1, full({40, 16, 64}, 0, 'fp16'))",
    };
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        expect_fault(ops[i], "element [37, 5] of the computed indices is 901, and must be 0 to 39");
}

Test(index_faults, are_found_along_axes_longer_than_ub)
{
    static const char *const ops[] = {
        "put(gather(input('w', 'fp32', {40, 60000}), 1, i * 100))",
        "put(scatter_elements(input('w', 'fp32', {40, 60000}), 1, i * 100, 1))",
    };
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        expect_fault_with(
            "3x1000", ops[i],
            "element [37, 5] of the computed indices is 90000, and must be 0 to 59999");
}

Test(index_faults, include_negative_indices_and_bad_blocks)
{
    expect_fault("put(index_select(x, 0, 1 - row))", "element [5] of the computed indices is -899");
    expect_fault("put(index_select(x, 0, arange(64), {block_table = row, block_size = 4}))",
                 "element [37, 5] of 'i' is 900, and that block of 4 rows does not lie within");
    expect_fault("put(index_select(x, 0, row, {block_table = arange(3), block_size = 4}))",
                 "element [37, 5] of 'i' is 900, and must be 0 to 11");
}
