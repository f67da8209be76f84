#include "frontend/graph/coordinates.h"
#include "frontend/graph/ops.h"
#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/reshape.h"
#include "frontend/graph/rules/views.h"
#include "tests/frontend/graph/check.h"

Test(view, of_a_tensor_reads_just_its_box)
{
    const char *body = "put(view(count('fp32', {3, 4}), {2, 2}, {1, 2}))";
    expect_nodes(body, "read assemble");
    expect_result(body, "[2, 2] 6 7 10 11");
}

Test(view, keeps_its_static_shape_when_it_overhangs)
{
    expect_result("local v = view(count('fp32', {5, 2}), {4, 2}, {4, 0})"
                  "assert(v:dim(0) == 4 and v.shape[1] == 4 and v.valid[1] == 1) put(v)",
                  "[1, 2] 8 9");
    expect_result("put(view(view(count('int8', {9}), {8}, {4}), {4}, {3}))", "[2] 7 8");
    expect_result("put(view(count('int8', {9}), {8}, {2}, {3}))", "[3] 2 3 4");
}

Test(view, of_nothing_valid_makes_no_node_and_nor_does_what_follows)
{
    expect_nodes("local v = view(count('fp32', {4, 4}), {2, 4}, {6, 0})"
                 "local y = output('y', 'fp16', {4, 4})"
                 "assemble(cast(exp(transpose(reshape(v, {4, 2}), 0, 1)) + 1, 'fp16'), {6, 0}, y)",
                 "");
}

Test(view, sees_the_tensor_as_it_was_and_a_tensor_is_read_when_used)
{
    expect_result("local t = inout('t', 'fp32', {2}, {init = {1, 2}}) local old = view(t, {2})"
                  "assemble(t * 10, {0}, t) put(old + t)",
                  "[2] 11 22");
}

Test(view, refuses_what_lies_outside)
{
    expect_refused("view(count('fp32', {4}), {2}, {-1})", "offset -1 is out of range on axis 0");
    expect_refused("view(count('fp32', {4}), {4}, {2}, {3})", "valid [3] is out of range");
    expect_refused("view(count('fp32', {4}), {4}, {0}, {-2})", "valid [-2] is out of range");
    expect_refused("view(count('fp32', {4, 4}), {4}, {0})", "one entry per axis of 'x1'");
}

Test(view, at_a_bad_block_number_names_the_tensor_index_and_value)
{
    const char *start = "local table = input('table', 'int32', {1, 2}, {init = {0, 9}})"
                        "local cache = count('fp16', {3, 4}) local block = at(table, 0, 1) %s";
    const char *uses[] = {"view(cache, {1, 4}, {block, 0})",
                          "view(reshape(cache, {12}), {4}, {4 * block})",
                          "assemble(cache, {block, 0}, output('y', 'fp16', {3, 4}))"};
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        char *body = mem_printf(start, uses[i]);
        expect_refused(body, "table[0, 1] is 9");
        free(body);
    }
    expect_nodes("at(count('int32', {1}), 0) view(count('fp16', {3}), {2}, {3}, {0})", "");
}

Test(reshape, infers_the_valid_box)
{
    expect_result("put(reshape(view(count('fp32', {2, 4}), {3, 4}), {3, 2, -1}))",
                  "[2, 2, 2] 0 1 2 3 4 5 6 7");
    expect_result("put(reshape(view(count('fp32', {2, 2}), {2, 4}), {2, 2, 2}))",
                  "[2, 1, 2] 0 1 2 3");
    expect_refused("reshape(view(count('fp32', {2, 3}), {2, 4}), {8})", "form no box in [8]");
    expect_refused("reshape(count('fp32', {2, 3}), {4, -1})", "6 elements, which do not make");
}

Test(reshape, takes_any_stated_valid_that_holds_no_padding)
{
    const char *five_of_six = "local x = view(count('int8', {5, 2}), {6, 3}) ";
    expect_result(short_printf("%s put(reshape(x, {18}, {2}))", five_of_six).text, "[2] 0 1");
    expect_result(short_printf("%s put(reshape(x, {2, 3, 3}, {2, 2, 1}))", five_of_six).text,
                  "[2, 2, 1] 0 2 6 8");
    expect_result("put(reshape(count('int8', {6}), {2, 3}, {2, 2}))", "[2, 2] 0 1 3 4");
    expect_refused(short_printf("%s reshape(x, {18}, {10})", five_of_six).text, "take in padding");
}

// One bit for each row-major index of a leading box.
static uint32_t index_bits(const Shape *box, const Shape *shape)
{
    uint32_t bits = 0;
    for (int64_t i = 0; i < shape_elements(box); i++) {
        int64_t at[MAX_RANK];
        row_major_coordinates(box, i, at);
        bits |= 1U << row_major_index(shape, at);
    }
    return bits;
}

static Shape nth_box(const Shape *shape, int64_t n)
{
    Shape box = {.rank = shape->rank};
    row_major_coordinates(shape, n, box.extent);
    for (int32_t axis = 0; axis < box.rank; axis++)
        box.extent[axis]++;
    return box;
}

static void expect_reshapes_like_sets(Builder *builder, Diag *diag, const Shape *from,
                                      const Shape *valid, const Shape *to)
{
    const Value x = builder_view(
        builder, builder_full(builder, from, integer_number(0), DTYPE_FP32), from, NULL, valid);
    const uint32_t held = index_bits(valid, from);
    const Value inferred = builder_reshape(builder, x, to, NULL);
    bool forms_box = false;
    for (int64_t n = 0; n < shape_elements(to); n++) {
        const Shape box = nth_box(to, n);
        diag_clear(diag);
        forms_box |= index_bits(&box, to) == held;
        cr_assert_eq(builder_reshape(builder, x, to, &box).kind != VALUE_NONE,
                     (index_bits(&box, to) & ~held) == 0);
    }
    diag_clear(diag);
    cr_assert_eq(inferred.kind != VALUE_NONE, forms_box);
    cr_assert(!forms_box || index_bits(&inferred.valid, to) == held);
}

Test(reshape, agrees_with_sets_of_indices_for_every_box)
{
    const Shape shapes[] = {{1, {24}},      {2, {4, 6}},    {2, {6, 4}},      {3, {2, 3, 4}},
                            {3, {3, 1, 8}}, {3, {4, 3, 2}}, {4, {2, 2, 2, 3}}};
    Diag diag = {0};
    Builder *builder = builder_new("boxes", &(BuildRequest){0}, &diag);
    builder->op = op_find("reshape");
    for (const Shape *from = shapes; from < shapes + COUNT_OF(shapes); from++)
        for (const Shape *to = shapes; to < shapes + COUNT_OF(shapes); to++)
            for (int64_t n = 0; n < shape_elements(from); n++) {
                const Shape valid = nth_box(from, n);
                expect_reshapes_like_sets(builder, &diag, from, &valid, to);
            }
    builder_abandon(builder);
}

Test(cat, joins_the_valid_parts)
{
    expect_result("local x = count('int8', {3})"
                  "local y = cat({view(x, {4}, {1}), view(x, {4}, {3}), view(x, {1})}, 0)"
                  "assert(y:dim(0) == 9) put(y)",
                  "[3] 1 2 0");
    expect_result("put(cat({count('int8', {2, 1}), view(count('int8', {1, 2}), {2, 2})}, -1))",
                  "[1, 3] 0 0 1");
    expect_refused("cat({count('int8', {2, 1}), count('int8', {3, 1})}, 1)", "every axis but");
    expect_refused("cat({count('int8', {2}), count('fp16', {2})}, 0)", "differ in dtype");
    expect_refused("cat({}, 0)", "empty");
}

Test(expand, repeats_axes_of_length_one)
{
    expect_result("put(expand(count('int8', {2, 1}), {1, 2, 2}))", "[1, 2, 2] 0 0 1 1");
    expect_refused("expand(count('int8', {2}), {4})", "only axes of length 1 repeat");
}

Test(transpose, swaps_two_axes)
{
    expect_result("put(transpose(count('int8', {2, 3}), -1, 0))", "[3, 2] 0 3 1 4 2 5");
    expect_refused("transpose(count('int8', {2, 3}), 1, 2)", "has no axis 2");
}

#define CACHE "local cache = output('cache', 'fp32', {4, 2}) "

Test(scatter, covers_the_rows_that_index_and_source_both_have)
{
    expect_result(CACHE "scatter(cache, constant('int32', {2}, {3, 1}),"
                        "        view(count('fp32', {1, 2}) + 1, {2, 2}))",
                  "[4, 2] 0 0 0 0 0 0 1 2");
    expect_result(CACHE "scatter(cache, view(constant('int32', {1}, {1}), {2}),"
                        "        count('fp32', {2, 2}) + 1)",
                  "[4, 2] 0 0 1 2 0 0 0 0");
}

Test(scatter, refuses_rows_narrower_than_the_caches)
{
    expect_refused(CACHE "scatter(cache, constant('int32', {2}, {3, 1}), count('fp32', {2, 1}))",
                   "not what the last axes");
}

Test(cat, passes_over_a_field_of_its_list_that_changes_nothing)
{
#define PAIR "local x = count('fp32', {1, 2}) "
    expect_result(PAIR "put(cat {x, x, axis = 1, dim = -1, valid = {1, 4}})", "[1, 4] 0 1 0 1");
    expect_result(PAIR "put(cat {x, x, dim = 128, valid = 2})", "[1, 4] 0 1 0 1");
    expect_result(PAIR "put(cat({x, x, axis = 0}, 0))", "[2, 2] 0 1 0 1");
}
