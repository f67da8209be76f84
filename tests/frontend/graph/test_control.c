#include "tests/frontend/graph/check.h"

// For each exp: its instance, then its group and depth if it has one, after ! for a submit.
static void expect_instances(const char *body, const char *expected)
{
    Traced traced = {0};
    char *whole = mem_printf("local x = count('fp32', {4}) %s", body);
    const Graph *graph = graph_of(&traced, whole);
    Text text = {0};
    VEC_EACH (node, &graph->nodes) {
        const Instance *instance = &graph->instances.items[node->instance];
        if (node->kind != NODE_ELEMENTWISE)
            continue;
        text_printf(&text, "%s%s%u", text.count ? " " : "", instance->after_submit ? "!" : "",
                    node->instance);
        if (instance->group != NO_INDEX)
            text_printf(&text, "g%ud%u", instance->group, instance->depth);
    }
    cr_expect_str_eq(text_string(&text), expected, "%s\ngave %s", body, text_string(&text));
    VEC_FREE(&text);
    free(whole);
    traced_free(&traced);
}

Test(loop, excludes_its_end_in_either_direction)
{
    expect_body_ok(
        "local function list(...) local seen = {}"
        "  for i in loop(...) do seen[#seen + 1] = i end return table.concat(seen, ' ') end "
        "assert(list(0, 3) == '0 1 2' and list(1, 8.0, 3) == '1 4 7')"
        "assert(list(3, 0, -2) == '3 1' and list(2, 2) == '' and list(5, 0) == '')"
        "assert(list(math.mininteger, math.maxinteger, math.maxinteger):find(' %-1 '))");
    expect_body_refused("loop(0, 4, 0)", "step cannot be 0");
    expect_body_refused("loop(0, 4, 1, {unroll = {2, 0}})", "1 or more");
}

Test(instance, is_an_innermost_iteration_or_the_code_between_loops)
{
    expect_instances("exp(x) for i in loop(0, 2) do exp(x) exp(x) end exp(x)", "0 1 1 2 2 3");
    expect_instances("for i = 1, 3 do exp(x) end", "0 0 0");
    expect_instances("for i in loop(0, 2) do local v = view(x, {2})"
                     "  for j in loop(0, 2) do exp(v) end end view(x, {1})",
                     "0 1 2 3");
    expect_instances("exp(x) submit() exp(x) for i in loop(0, 1) do exp(x) end", "0 !1 2");
}

Test(instance, takes_the_largest_unroll_factor_that_fits)
{
    expect_instances("for i in loop(0, 7, 1, {unroll = {1, 4, 2}}) do exp(x) end", "0 0 0 0 1 1 2");
    expect_instances("for i in loop(0, 5, {unroll = 3}) do exp(x) end", "0 0 0 1 2");
}

Test(group, covers_an_iteration_and_all_within_it)
{
    expect_instances("for i in loop(0, 2, 1, {group = true, depth = 2}) do "
                     "  for j in loop(0, 2) do exp(x) end end exp(x)",
                     "0g0d2 1g0d2 2g1d2 3g1d2 4");
    expect_instances("for i in loop(0, 3, 1, {group = 2}) do "
                     "  for j in loop(0, 1, 1, {depth = 3}) do exp(x) end end",
                     "0g0d3 1g0d3 2g1d3");
    expect_instances("for i in loop(0, 9, 1, {group = true}) do "
                     "  if i == 1 then exp(x) end if i == 3 then exp(x) break end end exp(x)",
                     "0g0d1 1g1d1 2");
}

static const char tuned[] = "local x = count('fp32', {4}) cube_tile {32, {64, 128}, 16} "
                            "vec_tile {2} option('cube_nbuffer', {[-1] = 2, b = 3}) "
                            "label 'a' exp(x) label 'b' exp(x) "
                            "label 'c' vec_tile 'auto' option('CUBE_NBUFFER', {}) exp(x)";

static void expect_tunings(const char *settings, const char *expected)
{
    Traced traced = {.settings = settings};
    const Graph *graph = graph_of(&traced, tuned);
    Text text = {0};
    VEC_EACH (node, &graph->nodes)
        if (node->kind == NODE_ELEMENTWISE)
            text_printf(&text, "%s %s %s %d; ", node->tuning->label,
                        cube_tile_text(&node->tuning->cube_tile).text,
                        vec_tile_text(&node->tuning->vec_tile).text,
                        (int)node->tuning->option[OPTION_CUBE_NBUFFER]);
    cr_expect_str_eq(text.items, expected, "gave %s", text.items);
    VEC_FREE(&text);
    traced_free(&traced);
}

Test(tuning, is_sticky_and_applies_merge_maps)
{
    expect_tunings(NULL, "a 32x32x64x128x16x16 2 2; b 32x32x64x128x16x16 2 3; "
                         "c 32x32x64x128x16x16 auto 0; ");
}

Test(tuning, gives_way_to_a_setting_and_that_to_a_labelled_one)
{
    expect_tunings("cube_tile.b=auto cube_tile=[16,16,16] vec_tile.c=1x8 opt.cube_nbuffer.a=7 "
                   "opt.cube_nbuffer=5",
                   "a 16x16x16 2 7; b auto 2 5; c 16x16x16 1x8 5; ");
}

Test(tuning, refuses_a_bad_setting_and_suggests_a_better)
{
    const char *const cases[][2] = {
        {"cube_tile.projet=16x16x16", "no label 'projet'; did you mean 'project'?"},
        {"opt.vec_nbuffer.x=2", "no label 'x'"},
        {"opt.cube_nbufer=2", "did you mean 'cube_nbuffer'?"},
        {"opt.stitch_function_max_num=1025", "1024"},
        {"cube_tile=16x16", "3 extents"},
        {"cube_tile=16x24x16x16x16x16", "must be a multiple of its L0 extent, 16; try 32"},
        {"vec_tile=0x4", "from 1 to"},
        {"vec_tile=big", "is no vec_tile"},
        {"cache.wieght=bypass", "did you mean 'weight'?"},
        {"cache.weight=never", "bypass"},
        {"tol.weight=1", "no output"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Traced traced = {.settings = cases[i][0]};
        cr_assert_not(trace_body(&traced, "input('weight', 'fp16', {2}) label 'project'"));
        cr_assert_eq(traced.diag.status, STATUS_INVALID);
        expect_contains(traced.diag.message, cases[i][1]);
        traced_free(&traced);
    }
    expect_body_refused("option('sg_parallel_num', {a = 1})", "one number");
    expect_body_refused("option('vec_nbuffer', {4})", "keys are labels");
}

Test(tuning, overrides_a_cache_policy)
{
    Traced traced = {.settings = "cache.a=default cache.b=prefetch"};
    const Graph *graph =
        graph_of(&traced, "input('a', 'fp16', {2}, {cache = 'bypass'}) input('b', 'fp16', {2})");
    cr_assert_eq(graph->tensors.items[0].cache, CACHE_DEFAULT);
    cr_assert_eq(graph->tensors.items[1].cache, CACHE_PREFETCH);
    traced_free(&traced);
}

Test(labels, say_which_tiles_matter)
{
    Traced traced = {0};
    GraphLabels labels = graph_labels(
        graph_of(&traced, "local x = count('fp16', {2, 2}) label 'unused' local v = view(x, {2, 2})"
                          "label 'cube' put(matmul(v, x)) label 'vector' put(exp(x))"));
    cr_assert_eq(labels.count, 2);
    cr_assert(text_equal(labels.items[0].name, "cube") && labels.items[0].has_matmul &&
              !labels.items[0].has_vector_op);
    cr_assert(!labels.items[1].has_matmul && labels.items[1].has_vector_op);
    VEC_FREE(&labels);
    traced_free(&traced);
}
