#include "base/tensor/generate.h"
#include "base/tensor/numeric.h"
#include "tests/frontend/graph/check.h"

Test(tensor, is_filled_by_a_number_a_list_or_a_function)
{
    expect_result("inout('t', 'fp16', {2}, {init = 1.5})", "[2] 1.5 1.5");
    expect_result("inout('t', 'int8', {2, 2}, {init = {{1, 2}, {3, 4.0}}, layout = 'nz'})",
                  "[2, 2] 1 2 3 4");
    expect_result("put(constant('fp32', {2, 2}, function(i, j) return 10 * i + j end))",
                  "[2, 2] 0 1 10 11");
    expect_result("inout('t', 'int32', {2}, {init = {uniform = {7, 7}}})", "[2] 7 7");
}

Test(tensor, refuses_bad_declarations)
{
    const char *const cases[][2] = {
        {"input('x', 'fp16', {2}) output('x', 'fp16', {2})", "already a tensor 'x'"},
        {"input('../x', 'fp16', {2})", "cannot name a tensor"},
        {"input('x', 'fp16', {2, 0})", "at least 1"},
        {"input('x', 'fp16', {-2})", "negative extent"},
        {"input('x', 'fp16', {})", "1 to 6 axes"},
        {"input('x', 'fp16', {1, 1, 1, 1, 1, 1, 1})", "limit is 6 axes"},
        {"input('x', 'fp16', {2.5})", "must be an integer, not 2.5"},
        {"input('x', 'fp16', {2}, {layout = 'nz'})", "two axes"},
        {"input('x', 'fp16', {1 << 18, 1 << 18})", "64 GiB of HBM"},
        {"input('x', 'int8', {40 << 30}) input('y', 'int8', {40 << 30})", "before it 40 GiB"},
        {"input('x', 'fp16', {1 << 62, 1 << 62, 4})", "HBM"},
        {"input('x', 'int8', {2 << 30}, {init = function() return 0 end})", "limit of 1 GiB"},
        {"input('x', 'int8', {3}, {init = {1, 2}})", "has 2 numbers, but shape [3] needs 3"},
        {"input('x', 'int8', {3, 2}, {init = {{1, 2, 3}, {4, 5, 6}}})", "has 2 lists"},
        {"input('x', 'int8', {2, 2}, {init = {{1, 2, 3}, {4}}})", "3 numbers in one of its parts"},
        {"input('x', 'int8', {2}, {init = {1, 128}})", "cannot hold 128 (at [1])"},
        {"input('x', 'int8', {2}, {init = function() end})", "element [0] must be a number"},
        {"input('x', 'fp16', {2}, {init = {uniform = {1, 0}}})", "low first"},
        {"output('y', 'fp16', {2}, {init = 1})", "make it an inout"},
        {"output('y', 'fp16', {2}, {eps = 1, atol = 1})", "not both"},
        {"output('y', 'fp16', {2}, {tol = -1})", "0 or more"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refused(cases[i][0], cases[i][1]);
}

Test(assemble, writes_the_valid_part_and_leaves_the_rest)
{
    expect_result("local t = inout('t', 'fp32', {2, 3}, {init = 9})"
                  "assemble(view(count('fp32', {2}), {4}), {1, 1}, t)"
                  "assemble(full({2, 1}, 1, 'fp32'), {0, 2}, t, {add = true})",
                  "[2, 3] 9 9 10 9 0 2");
}

Test(assemble, refuses_bad_destinations)
{
    const char *const cases[][2] = {
        {"assemble(x, {3}, y)", "[2] at [3] is out of range on axis 0 of 'y'"},
        {"assemble(x, {-1}, y)", "out of range"},
        {"assemble(x, {math.maxinteger}, y)", "out of range"},
        {"assemble(x, {0, 0}, y)", "one entry per axis"},
        {"assemble(x, {0}, x)", "declare it with inout"},
        {"assemble(x, {0}, view(y, {2}))", "not into a view"},
        {"assemble(cast(x, 'fp16'), {0}, y)", "cast(x, \"fp32\")"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refused(short_printf("local x, y = count('fp32', {2}), output('y', 'fp32', {4}) %s",
                                    cases[i][0])
                           .text,
                       cases[i][1]);
}

#define SCATTER(slots, index, source)                                   \
    "local slots = input('slots', 'int64', {3, 1}, {init = " slots "})" \
    "scatter(inout('cache', 'fp16', {2, 2, 1, 2}, {init = 9}), " index ", " source ")"

Test(scatter, takes_slots_through_views_and_reshapes)
{
    expect_result(SCATTER("{-1, 3, 0}", "reshape(view(slots, {2, 1}, {1, 0}), {2})",
                          "count('fp16', {2, 1, 2})"),
                  "[2, 2, 1, 2] 2 3 9 9 9 9 0 1");
}

Test(scatter, names_a_bad_slot)
{
    expect_refused(SCATTER("{0, 4, 1}", "slots", "count('fp16', {3, 2})"),
                   "slots[1, 0] is 4, which is out of range");
    expect_refused(SCATTER("{0, 1, -1}", "slots", "count('fp16', {3, 2})"), "slots[2, 0] is -1");
    expect_refused(SCATTER("{2, 1, 2}", "slots", "count('fp16', {3, 2})"),
                   "slots[0, 0] is 2 and slots[2, 0] is 2 too");
    expect_refused(SCATTER("{0, 1, 2}", "slots", "count('fp16', {2, 2})"), "one slot for each row");
    expect_refused(SCATTER("{0, 1, 2}", "slots", "count('fp16', {3, 3})"), "rows of");
}

Test(at, reads_what_the_run_will_generate)
{
    Traced traced = {.request.seed = 5};
    const InitRecipe recipe = {
        .kind = INIT_UNIFORM, .low = integer_number(0), .high = integer_number(100000)};
    const Graph *graph =
        graph_of(&traced, "local t = input('t', 'int32', {3, 20}, {init = {uniform = {0, 100000}}, "
                          "layout = 'nz'}) input('unread', 'int32', {2}) print(at(t, 2, 17))");
    const Tensor *tensor = graph->tensors.items;
    HostTensor generated;
    expect_ok(host_tensor_alloc(&generated, &tensor->type, &traced.diag), &traced.diag);
    tensor_generate(&generated, &recipe, 5, "t", 1);
    const double element =
        element_load(generated.bytes + tensor_offset_bytes(&tensor->type, 57), DTYPE_INT32);
    cr_assert_str_eq(traced.notices.items, short_printf("%.0f\n", element).text);
    cr_assert(tensor->shaped_program && tensor->init.kind == INIT_DATA);
    cr_assert_eq(((const int32_t *)tensor->init.data)[57], element);
    cr_assert_not(tensor[1].shaped_program);
    host_tensor_free(&generated);
    traced_free(&traced);
}

static bool supply_sevens(void *context, const Tensor *tensor, HostTensor *contents, Diag *diag)
{
    (void)context;
    if (text_equal(tensor->name, "given") && host_tensor_alloc(contents, &tensor->type, diag))
        tensor_generate(contents, &(InitRecipe){.value = integer_number(7)}, 0, "", 1);
    return true;
}

Test(at, prefers_a_supplied_input_to_its_init)
{
    Traced traced = {.request.supply = supply_sevens};
    graph_of(&traced, "assert(at(input('given', 'int64', {2}, {init = error}), 1) == 7)"
                      "assert(at(input('other', 'int8', {2}, {init = {1, -2}}), 1) == -2)");
    traced_free(&traced);
}

Test(at, follows_every_op_that_only_moves_elements)
{
    expect_nodes("local x = count('int32', {2, 3})"
                 "assert(at(transpose(cat({x, view(x, {2, 2}, {0, 1})}, 1), 0, 1), 4, 1) == 5)"
                 "assert(at(expand(reshape(x, {6, 1}), {6, 4}), 4, 3) == 4)",
                 "read read cat transpose read reshape expand");
}

Test(at, refuses_what_is_unknown_or_out_of_range)
{
    expect_refused("at(count('int32', {2}) + 1, 0)", "the result on line 1 is computed");
    expect_refused("at(output('y', 'int32', {2}), 0)", "'y' is computed");
    expect_refused("local t = inout('t', 'int32', {2}) at(t, 0) assemble(t + 1, {0}, t) at(t, 0)",
                   "'t' is computed");
    expect_refused("at(count('fp32', {2}), 0)", "at reads integers");
    expect_refused("at(count('int32', {2}), 2)", "index 2 is out of range");
    expect_refused("at(count('int32', {2, 2}), 1)", "one index per axis");
    expect_refused("at_within(0, 2, count('int32', {2, 2}), 1, 1)",
                   "x1[1, 1] is 3, which is out of range: it must be from 0 to 2");
}

static void expect_tolerance(const char *body, const char *settings, double eps, double tol)
{
    Traced traced = {.settings = settings};
    const Graph *graph = graph_of(&traced, body);
    const Tolerance *tolerance = &VEC_LAST(&graph->tensors).tolerance;
    cr_expect(tolerance->eps == eps && tolerance->tol == tol, "%s: eps %g, tol %g", body,
              tolerance->eps, tolerance->tol);
    traced_free(&traced);
}

Test(tolerance, is_that_of_the_narrowest_type_on_the_way)
{
    expect_tolerance("put(exp(count('fp32', {2})))", NULL, 1e-4, 1e-3);
    expect_tolerance("put(exp(cast(count('bf16', {2}), 'fp32')))", NULL, 1e-4, 1e-3);
    expect_tolerance("put(exp(cast(cast(count('int8', {2}), 'fp16'), 'fp32')))", NULL, 1e-4, 1e-3);
    expect_tolerance("put(cast(exp(count('fp16', {2})), 'fp32'))", NULL, 0.002, 0.004);
    expect_tolerance("local t = tensor('bf16', {2})"
                     "assemble(cast(count('fp32', {2}), 'bf16'), {0}, t) put(cast(t, 'fp16'))",
                     NULL, 0.008, 0.03);
}

Test(tolerance, may_be_stated_or_overridden)
{
    expect_tolerance("output('y', 'fp16', {2}, {tol = 0})", NULL, 0.002, 0);
    expect_tolerance("output('y', 'fp16', {2})", "tol.y=0.001", 0.002, 0.001);
    expect_tolerance("output('y', 'fp16', {2})", "tol.y=0.5", 0.5, 0.5);
}
