// The naive evaluator on small kernels whose results are worked out by hand.
#include "base/tensor/generate.h"
#include "base/tensor/numeric.h"
#include "frontend/eval/eval.h"
#include "frontend/lua/kernel.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

// Each test runs in a process of its own.
static KernelTrace trace;
static Evaluation evaluation;
static Diag diag;

static void release(void)
{
    evaluation_free(&evaluation);
    kernel_trace_free(&trace);
}

TestSuite(eval, .fini = release);

// `body` starts on line 3. It may use `counting`, an fp32 input that holds 0, 1, 2, ...
static void trace_body(const char *body)
{
    char *text = mem_printf(
        "local function counting(name, rows, cols) return input(name, 'fp32', {rows, cols},\n"
        "{init = function(i, j) return i * cols + j end}) end return kernel { build = function()\n"
        "%s\nend }",
        body);
    Kernel *kernel =
        kernel_load_sources(&(KernelSource){"test.lua", text}, 1, (NameList){0}, &diag);
    expect_ok(kernel != NULL, &diag);
    Chip chip;
    expect_ok(chip_load(&chip, "910B1", NULL, &diag), &diag);
    const Settings settings = {0};
    expect_ok(
        kernel_trace(kernel, &(BuildRequest){.chip = &chip, .settings = &settings}, &trace, &diag),
        &diag);
    kernel_free(kernel);
    free(text);
}

static bool evaluate(const char *body)
{
    trace_body(body);
    const size_t count = trace.graph->tensors.count;
    HostTensor *initial = MEM_NEW(HostTensor, count);
    for (size_t i = 0; i < count; i++) {
        const Tensor *tensor = &trace.graph->tensors.items[i];
        expect_ok(host_tensor_alloc(&initial[i], &tensor->type, &diag), &diag);
        tensor_generate(&initial[i], &tensor->init, 0, tensor->name, 1);
    }
    const bool ok = evaluate_graph(trace.graph, initial, 3, &evaluation, &diag);
    for (size_t i = 0; i < count; i++)
        host_tensor_free(&initial[i]);
    free(initial);
    return ok;
}

// The kernel's last tensor.
static const ExpectedTensor *result(void)
{
    return &evaluation.tensors[evaluation.tensor_count - 1];
}

static double result_at(int64_t index)
{
    const HostTensor *out = &result()->contents;
    return element_load(out->bytes + tensor_offset_bytes(&out->type, index), out->type.dtype);
}

static void expect_values(const char *body, const double *expected, size_t count)
{
    expect_ok(evaluate(body), &diag);
    cr_assert_eq(shape_elements(&result()->contents.type.shape), (int64_t)count);
    for (size_t i = 0; i < count; i++)
        cr_expect_eq(result_at((int64_t)i), expected[i], "element %zu is %g, not %g", i,
                     result_at((int64_t)i), expected[i]);
}

#define EXPECT_VALUES(body, ...) \
    expect_values(body, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))

Test(eval, views_cats_expands_and_transposes_find_their_elements)
{
    EXPECT_VALUES("local x = counting('x', 3, 4)\n"
                  "local left = transpose(view(x, {3, 2}, {0, 1}), 0, 1)\n"
                  "local right = expand(view(reshape(x, {2, 6}), {2, 1}, {0, 5}), {2, 2})\n"
                  "assemble(cat({left, right}, 1), {0, 0}, output('y', 'fp32', {2, 5}))",
                  1, 5, 9, 5, 5, 2, 6, 10, 11, 11);
}

Test(eval, reductions_broadcast_back_along_either_axis)
{
    EXPECT_VALUES("local x = counting('x', 2, 3)\n"
                  "local y = where(gt(x, 0), sum(x, 0) * 10 + amax(x), amin(x) - 1)\n"
                  "assemble(y, {0, 0}, output('y', 'fp32', {2, 3}))",
                  -1, 52, 72, 35, 55, 75);
}

// Element (i, j, k) is 111 i + 37 j + k.
#define COUNTING_2_3_37 "local x = reshape(counting('x', 6, 37), {2, 3, 37})\n"

Test(eval, a_reduction_of_a_middle_axis_keeps_its_lines_apart)
{
    expect_ok(evaluate(COUNTING_2_3_37
                       "local y = sum(x, 1) + cast(amax(cast(x, 'int32'), 1), 'fp32') * 1000\n"
                       "assemble(y, {0, 0, 0}, output('y', 'fp32', {2, 1, 37}))"),
              &diag);
    for (int i = 0; i < 2; i++)
        for (int k = 0; k < 37; k++)
            cr_expect_eq(result_at(37 * i + k), 3 * (111 * i + 37 + k) + (111 * i + 74 + k) * 1000);
}

Test(eval, transposes_of_three_axes_find_their_elements)
{
    expect_ok(evaluate(COUNTING_2_3_37 "local y = transpose(transpose(x, 0, 1), 0, 2)\n"
                                       "assemble(y, {0, 0, 0}, output('y', 'fp32', {37, 2, 3}))"),
              &diag);
    for (int at = 0; at < 37 * 2 * 3; at++) {
        const int source = 111 * (at / 3 % 2) + 37 * (at % 3) + at / 6;
        cr_expect_eq(result_at(at), source);
    }
}

Test(eval, every_op_rounds_to_its_dtype)
{
    EXPECT_VALUES("local x = full({1}, 2048, 'fp16')\n"
                  "assemble(x + 1 + 1, {0}, output('y', 'fp16', {1}))",
                  2048);
}

// In ascending k from the bias, both ones are lost against 2^24. Any other order keeps one.
Test(eval, a_product_adds_in_ascending_k_from_its_bias)
{
    EXPECT_VALUES(
        "local a = input('a', 'fp32', {1, 3}, {init = {1, 1, -2^24}})\n"
        "local b = input('b', 'fp32', {3, 1}, {init = 1})\n"
        "local bias = input('bias', 'fp32', {1, 1}, {init = 2^24})\n"
        "assemble(matmul(a, b, 'fp32', {bias = bias}), {0, 0}, output('y', 'fp32', {1, 1}))",
        0);
}

Test(eval, int8_products_are_exact_beyond_a_floats_reach)
{
    EXPECT_VALUES(
        "local a = input('a', 'int8', {1, 2001}, {init = 127})\n"
        "assemble(matmul(a, a, 'int32', {trans_b = true}), {0, 0}, output('y', 'int32', {1, 1}))",
        2001 * 127 * 127);
}

Test(eval, a_product_of_many_blocks_with_both_operands_transposed)
{
    expect_ok(evaluate("local a = input('a', 'fp16', {2, 270, 259}, {init = function(g, k, i) "
                       "return (g + i + k) % 3 end})\n"
                       "local b = input('b', 'fp16', {2, 261, 270}, {layout = 'nz', init = "
                       "function(g, j, k) return (j * k + g) % 5 end})\n"
                       "local c = matmul(a, b, 'fp32', {trans_a = true, trans_b = true})\n"
                       "assemble(c, {0, 0, 0}, output('y', 'fp32', c.shape))"),
              &diag);
    for (int index = 0; index < 2 * 259 * 261; index += 7) {
        const int g = index / 261 / 259, i = index / 261 % 259, j = index % 261;
        int sum = 0;
        for (int k = 0; k < 270; k++)
            sum += (g + i + k) % 3 * ((j * k + g) % 5);
        cr_assert_eq(result_at(index), sum);
    }
}

Test(eval, a_view_sees_the_tensor_as_it_was)
{
    EXPECT_VALUES("local y = inout('y', 'fp32', {4}, {init = {1, 2, 3, 4}})\n"
                  "local before = view(y, {3}, {0})\n"
                  "assemble(before, {1}, y)\n"
                  "assemble(before, {0}, y, {add = true})",
                  2, 3, 5, 3);
}

Test(eval, a_scatter_marks_only_its_rows)
{
    EXPECT_VALUES(
        "local x, slots = counting('x', 2, 2), input('slots', 'int64', {2}, {init = {3, 0}})\n"
        "scatter(inout('cache', 'fp32', {2, 2, 1, 2}, {init = 9, layout = 'pa_nz'}), slots, x)",
        2, 3, 9, 9, 9, 9, 0, 1);
    cr_expect_arr_eq(result()->row_written, ((uint8_t[]){1, 0, 0, 1}), 4);
}

Test(eval, a_long_chain_of_views_is_followed)
{
    EXPECT_VALUES(
        "local x = counting('x', 1, 2)\n"
        "for _ = 1, 50001 do x = cat({view(x, {1, 1}, {0, 1}), view(x, {1, 1}, {0, 0})}, 1) end\n"
        "assemble(x, {0, 0}, output('y', 'fp32', {1, 2}))",
        1, 0);
}

Test(eval, a_chain_of_views_reads_only_what_its_end_names)
{
    EXPECT_VALUES("local w = tensor('fp32', {1, 300})\n"
                  "assemble(counting('x', 1, 2), {0, 298}, w)\n"
                  "for n = 299, 2, -1 do w = view(w, {1, n}, {0, 1}) end\n"
                  "assemble(w + 1, {0, 0}, output('y', 'fp32', {1, 2}))",
                  1, 2);
}

Test(eval, cats_of_cats_keep_their_order_whether_or_not_they_are_shared)
{
    EXPECT_VALUES("local x = counting('x', 1, 4)\n"
                  "local function e(i) return view(x, {1, 1}, {0, i}) end\n"
                  "local shared = cat({e(3), e(1)}, 1)\n"
                  "local top = cat({e(2), cat({cat({e(0), shared}, 1), e(2)}, 1)}, 1)\n"
                  "local bottom = cat({shared, cat({e(0), shared}, 1)}, 1)\n"
                  "assemble(cat({top, bottom}, 0), {0, 0}, output('y', 'fp32', {2, 5}))",
                  2, 0, 3, 1, 2, 3, 1, 0, 3, 1);
}

Test(eval, only_the_workspace_that_is_used_must_be_written)
{
    EXPECT_VALUES("local w = tensor('fp32', {2, 2})\n"
                  "assemble(counting('x', 1, 2), {1, 0}, w)\n"
                  "assemble(view(reshape(w, {4}), {2}, {2}) + 1, {0}, output('y', 'fp32', {2}))",
                  1, 2);
}

Test(eval, reading_unwritten_workspace_is_a_fault)
{
    cr_assert_not(evaluate("local w = tensor('fp32', {2, 2})\n"
                           "assemble(counting('x', 1, 2), {0, 0}, w)\n"
                           "assemble(w + 1, {0, 0}, output('y', 'fp32', {2, 2}))"));
    cr_expect_eq(diag.status, STATUS_FAULT);
    expect_contains(diag.message, "test.lua:5:");
    expect_contains(diag.message, "[1, 0], which was never written");
}

Test(eval, the_first_infinity_and_the_first_wrap_are_placed)
{
    expect_ok(
        evaluate("local x = counting('x', 1, 4)\n"
                 "local small = cast(cast(x * 100, 'int32'), 'int8')\n"
                 "label 'invert' local y = 1 / x\n"
                 "assemble(y * 2 + cast(small, 'fp32'), {0, 0}, output('y', 'fp32', {1, 4}))"),
        &diag);
    cr_expect_eq(evaluation.wrapped.count, 2);
    cr_expect_eq(number_real(evaluation.wrapped.value), 200);
    cr_expect_eq(evaluation.wrapped.site.line, 4);
    cr_expect_eq(evaluation.non_finite.count, 1);
    cr_expect_eq(evaluation.non_finite.site.line, 5);
    cr_expect_str_eq(evaluation.non_finite.label, "invert");
}

Test(eval, an_input_is_blamed_only_for_infinities_that_are_used)
{
    expect_ok(evaluate("local junk = input('junk', 'fp32', {2}, {init = {1, math.huge}})\n"
                       "local bad = input('bad', 'fp32', {1}, {init = {math.huge}})\n"
                       "assemble(view(junk, {1}, {0}) * 2 + bad, {0}, output('y', 'fp32', {1}))"),
              &diag);
    cr_expect_str_eq(evaluation.non_finite.op, "read");
    cr_expect_str_eq(evaluation.non_finite.tensor, "bad");
}

// The output and its row flag, two links of the chain, and the scalar between them.
Test(eval, values_are_freed_after_their_last_use)
{
    trace_body("local x = input('x', 'fp32', {1000})\n"
               "for _ = 1, 50 do x = exp(x) end\n"
               "assemble(x + 1, {0}, output('y', 'fp32', {1000}))");
    cr_expect_eq(evaluation_peak_bytes(trace.graph), 4001 + 2 * 4000 + 4);
}

// Both have an output of 1024 by 64, with a flag for each row, and one result of that size.
Test(eval, the_peak_counts_what_an_op_holds_while_it_runs)
{
    enum { ELEMENTS = 1024 * 64, HELD_BYTES = 2 * 4 * ELEMENTS + 1024 };
    trace_body("local x = input('x', 'fp32', {1024, 64})\n"
               "assemble(cumsum(x, 1), {0, 0}, output('y', 'fp32', {1024, 64}))");
    cr_expect_eq(evaluation_peak_bytes(trace.graph), HELD_BYTES + 4 * ELEMENTS);
    kernel_trace_free(&trace);
    trace_body("local x, at = input('x', 'fp32', {1024, 64}), input('at', 'int32', {1024, 64})\n"
               "assemble(gather(x, 1, at), {0, 0}, output('y', 'fp32', {1024, 64}))");
    cr_expect_eq(evaluation_peak_bytes(trace.graph), HELD_BYTES + 8 * ELEMENTS);
}
