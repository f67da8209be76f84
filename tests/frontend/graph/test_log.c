// Logs of builder calls: written by hand and replayed, and recorded from kernels.
#include "frontend/graph/log.h"
#include "tests/frontend/graph/check.h"

#define HEADING "cubesim calls 1\n"

static Graph *replay(const char *log, const BuildRequest *request, Diag *diag)
{
    Builder *builder = builder_new("k", request, diag);
    log_replay(log, "k.calls", builder, diag);
    return builder_finish(builder);
}

static void expect_log_refused(const char *log, const char *part)
{
    Diag diag = {0};
    cr_assert_null(replay(log, &(BuildRequest){.chip = &(Chip){.hbm_bytes = KIB}}, &diag));
    expect_contains(diag.message, part);
}

Test(log, makes_a_graph_that_prints)
{
    Diag diag = {0};
    Graph *graph = replay(HEADING "input x fp16 [3] \noutput y fp16 [3]\n# a comment\n\n"
                                  "loop 0 3 2\nnext_iteration 1\n"
                                  "view %0 [2] [0]\n/ %2 2\nassemble %3 [0] %1\n"
                                  "next_iteration 1\n"
                                  "view %0 [2] [2] _\n/ %4 2\nassemble %5 [2] %1 add=false\n"
                                  "next_iteration 1",
                          &(BuildRequest){.chip = &(Chip){.hbm_bytes = KIB}}, &diag);
    expect_ok(graph, &diag);
    char *text = graph_text(graph);
    cr_assert_str_eq(text, "graph k\ninput x: fp16 [3]\noutput y: fp16 [3]\n"
                           "\ninstance 0\n"
                           "  with label \"\", cube_tile auto, vec_tile auto\n"
                           "    %0 = read x at [0] : fp16 [2]\n"
                           "    %2 = / %0, 2 : fp16 [2]\n"
                           "    assemble %2 into y at [0] : fp16 [2]\n"
                           "\ninstance 1\n"
                           "    %4 = read x at [2] : fp16 [1]\n"
                           "    %6 = / %4, 2 : fp16 [1]\n"
                           "    assemble %6 into y at [2] : fp16 [1]\n");
    free(text);
    graph_free(graph);
}

Test(log, an_error_of_the_kernel_cites_the_kernel_and_one_of_the_text_cites_the_log)
{
    expect_log_refused(HEADING "@ my\\20file.c 7\ninput x fp16 [3]\ntranspose %0 0 5\nexp %1\n",
                       "my file.c:7: transpose");
    expect_log_refused("", "k.calls:1: this is no log of calls");
    expect_log_refused("cubesim calls 2\n", "version 2");
    expect_log_refused(HEADING "veiw %0\n",
                       "k.calls:2: there is no op 'veiw'; did you mean 'view'?");
    expect_log_refused(HEADING "exp %0\n", "k.calls:2: '%0' is no value");
    expect_log_refused(HEADING "full [2] 1 fp32 [2] 3\n", "k.calls:2: '3' is no argument");
    expect_log_refused(HEADING "full [2] x\n", "full's value must be a number");
    expect_log_refused(HEADING "full [2]\n", "full needs its argument 'value'");
    expect_log_refused(HEADING "label a\\2\n", "malformed escape");
    expect_log_refused(HEADING "constant int8 [3] data:0102\n", "takes 3 bytes of data, not 2");
    expect_log_refused(HEADING "next_iteration 4\n", "4 is not a loop");
}

Test(log, is_refused_when_what_steered_the_kernel_has_changed)
{
    expect_log_refused(HEADING "input n int32 [1] init=5\n@ k.c 3\nat %0 [0] -> 4\n",
                       "k.c:3: at gives 5, but gave 4");
    expect_log_refused(HEADING "run_seed -> 9\n", "run_seed gives 0, but gave 9");
}

// The log is recorded under one set of overrides, and replayed under another.
static void expect_replay_like_trace(const char *body, const char *settings)
{
    Text log = {0};
    Traced recorded = {.settings = "vec_tile=2x8", .request.log = &log};
    Traced direct = {.settings = settings};
    expect_ok(trace_body(&recorded, body), &recorded.diag);
    expect_ok(trace_body(&direct, body), &direct.diag);

    Diag diag = {0};
    Graph *graph = replay(
        log.items, &(BuildRequest){.chip = &direct.chip, .settings = &direct.resolved}, &diag);
    expect_ok(graph, &diag);
    char *replayed = graph_text(graph), *traced = graph_text(direct.trace.graph);
    cr_assert_str_eq(replayed, traced);
    free(replayed);
    free(traced);
    graph_free(graph);
    VEC_FREE(&log);
    traced_free(&recorded);
    traced_free(&direct);
}

Test(log, replays_to_the_graph_that_the_kernel_gives_under_the_same_settings)
{
    const char *body =
        "local a = input('a', 'fp16', {40, 32}, {layout = 'nz', init = {normal = 0.5}})\n"
        "local n = input('n', 'int64', {2}, {init = {uniform = {3, 9007199254740993}}})\n"
        "local m = input('m', 'int32', {1}, {init = 40, cache = 'bypass'})\n"
        "local y = output('y', 'fp32', {40, 80}, {rtol = 0.25})\n"
        "option('vec_nbuffer', {DEFAULT = 2, ['a = \"b\"'] = 3})\n"
        "for i in loop(0, at(m, 0), 8, {unroll = {2, 1}, group = 2, depth = 0}) do\n"
        "  label '_' cube_tile {16, {16, 32}, 16}\n"
        "  local p = matmul(view(a, {8, 32}, {i, 0}), a, 'fp32', {trans_b = true, scale = 0.1})\n"
        "  label 'a = \"b\"' vec_tile(4, 16)\n"
        "  assemble(cat({-p ^ 2, where(gt(p, -0.0), p, -1 / 0)}), {i, 0}, y, {add = true})\n"
        "  label '' submit() if i == 24 then break end\n"
        "end";
    expect_replay_like_trace(body, "");
    expect_replay_like_trace(body, "cube_tile._=32x32x32 opt.cube_nbuffer=4 cache.a=prefetch");
}

Test(log, spells_numbers_and_words_in_full)
{
    Text log = {0};
    Traced traced = {.request.log = &log};
    expect_ok(trace_body(&traced,
                         "label '->' label 'a=\\\\b' loop(math.mininteger, math.maxinteger) "
                         "local x = ((full({10}, -20.0) * -0.0) + 1e15) / 0.5"),
              &traced.diag);
    expect_contains(log.items, "label \\2d>\nlabel a\\3d\\5cb\n"
                               "loop -9223372036854775808 9223372036854775807 _ -> 1\n"
                               "full [10] -20 _ _ -> %0\n* %0 -0 -> %1\n+ %1 1e+15 -> %2\n"
                               "/ %2 0.5 -> %3\n");
    VEC_FREE(&log);
    traced_free(&traced);
}
