// The compiler reaches the evaluator's values on only what the chip has. `compiled` is strict, and
// integers must match exactly.
#include "tests/frontend/lower/compiled.h"

#include <criterion/criterion.h>

TestSuite(chip_rules, .init = scratch_enter, .fini = scratch_leave);

#define HELPERS                                                                                \
    "local count = 0\n"                                                                        \
    "local function keep(v) count = count + 1\n"                                               \
    "  assemble(v, { 0, 0 }, output('y' .. count, v.dtype, v.shape, { rtol = 0, atol = 0 })) " \
    "end\n"

Test(chip_rules, int32_is_ordered_exactly_where_fp32_could_not_tell)
{
    compiled(HELPERS "local edges = { -2147483648, -2147483647, -16777217, -16777216, -1, 0, 1,\n"
                     "  16777216, 16777217, 2147483646, 2147483647 }\n"
                     "local a = input('a', 'int32', { 11, 1 }, { init = edges })\n"
                     "local b = input('b', 'int32', { 1, 11 }, { init = edges })\n"
                     "keep(abs(b))\n"
                     "for _, compare in ipairs { lt, le, gt, ge, ne } do\n"
                     "  keep(compare(a, b))\n"
                     "  for _, n in ipairs { -2147483648, 16777217, 2147483647 } do\n"
                     "    keep(compare(b, n)) keep(compare(n, b)) end end",
             "");
}

Test(chip_rules, int32_rows_of_any_length_are_reduced_exactly)
{
    compiled(HELPERS "for _, cols in ipairs { 2, 3, 7, 8, 9, 17, 100, 1000 } do\n"
                     "  local x = input('x' .. cols, 'int32', { 3, cols },\n"
                     "    { init = { uniform = { -2147483648, 2147483647 } } })\n"
                     "  keep(sum(x)) keep(amax(x)) keep(amin(x)) end",
             "");
}

static const char rearranged[] = HELPERS
    "for dtype, big in pairs { int8 = 127, int64 = (1 << 40) + 3 } do\n"
    "  local spread = { init = { uniform = { -big, big } } }\n"
    "  local x = input('x' .. dtype, dtype, { 67, 301 }, spread)\n"
    "  local column = input('c' .. dtype, dtype, { 67, 1 }, spread)\n"
    "  local mask = input('m' .. dtype, 'int8', x.shape, { init = { uniform = { 0, 1 } } })\n"
    "  keep(cat({ column, x, full({ 67, 5 }, -big, dtype), x }, -1))\n"
    "  keep(transpose(where(mask, x, column), 0, 1))\n"
    "  keep(where(mask, full(x.shape, big, dtype), x)) end";

Test(chip_rules, bytes_and_long_elements_are_moved_exactly)
{
    compiled(rearranged, "");
    compiled(rearranged, "sched=static buffers.ub_kib=16");
}

Test(chip_rules, a_tile_that_leaves_no_room_for_scratch_still_compiles)
{
    const Run *run = compiled(HELPERS "local x = input('x', 'int8', { 97, 1 })\n"
                                      "keep(expand(x, { 97, 2016 }))",
                              "vec_tile=97x2016");
    cr_assert_gt(count_ops(run, OP_SCOPY), 0);
}

Test(chip_rules, scales_are_loaded_256_at_a_time)
{
    const Run *run =
        compiled("local a, b = input('a', 'int8', { 16, 32 }), input('b', 'int8', { 32, 512 })\n"
                 "local c = matmul(a, b, 'fp16', { scale = input('s', 'fp32', { 1, 512 }) })\n"
                 "assemble(c, { 0, 0 }, output('c', 'fp16', c.shape))",
                 "cube_tile=16x32x512");
    cr_assert_eq(count_moves(run, SPACE_L1, SPACE_SCALE), 2);
}

static int64_t loads_at_pitch(int64_t pitch)
{
    const ShortText size = short_printf("%d", (int)pitch);
    char *body = mem_printf("local a = view(input('a', 'fp16', { 5, %s }), { 5, 64 }, { 0, 0 })\n"
                            "local c = matmul(a, input('b', 'fp16', { 64, 32 }), 'fp32')\n"
                            "assemble(c, { 0, 0 }, output('c', 'fp32', c.shape))",
                            size.text);
    const Run *run = compiled(body, "cube_tile=16x64x32");
    free(body);
    return count_moves(run, SPACE_GM, SPACE_L1);
}

Test(chip_rules, rows_too_far_apart_are_converted_one_by_one)
{
    cr_assert_eq(loads_at_pitch(65535), 1 + 1);
    cr_assert_eq(loads_at_pitch(65536), 5 + 1);
}
