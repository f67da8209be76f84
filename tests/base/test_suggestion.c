#include "base/text.h"

#include <criterion/criterion.h>

static void expect_suggestions(const char *const cases[][2], size_t count)
{
    static const char *const known[] = {"amin",
                                        "amax",
                                        "min",
                                        "sum",
                                        "exp",
                                        "ln",
                                        "ne",
                                        "cat",
                                        "cast",
                                        "signal",
                                        "m",
                                        "n",
                                        "k",
                                        "run",
                                        "rows",
                                        "heads",
                                        "sched",
                                        "matmul",
                                        "attention",
                                        "attention_post",
                                        "fp16",
                                        "bf16",
                                        "trans_b",
                                        "split_k",
                                        "cube_tile",
                                        "--check",
                                        "--timeline",
                                        "l2.size_mib",
                                        "l2.ways",
                                        "cores.cube",
                                        "opt.cube_nbuffer",
                                        "910B1"};
    for (size_t i = 0; i < count; i++) {
        Suggestion suggestion = {.typed = cases[i][0]};
        for (size_t name = 0; name < COUNT_OF(known); name++)
            suggestion_offer(&suggestion, known[name]);
        cr_expect_str_eq(suggestion.nearest.text, cases[i][1], "'%s' got '%s'", cases[i][0],
                         suggestion.nearest.text);
    }
}

Test(suggestion, mends_typos)
{
    const char *const cases[][2] = {{"rnu", "run"},
                                    {"urn", "run"},
                                    {"ruj", "run"},
                                    {"nl", "ln"},
                                    {"kk", "k"},
                                    {"row", "rows"},
                                    {"f16", "fp16"},
                                    {"csat", "cast"},
                                    {"natmul", "matmul"},
                                    {"matmull", "matmul"},
                                    {"mamtull", "matmul"},
                                    {"atention", "attention"},
                                    {"attnetoin", "attention"},
                                    {"--chek", "--check"},
                                    {"l3.ways", "l2.ways"},
                                    {"910B5", "910B1"}};
    expect_suggestions(cases, COUNT_OF(cases));
}

Test(suggestion, ignores_case_and_separators)
{
    const char *const cases[][2] = {{"N", "n"},
                                    {"RNU", "run"},
                                    {"MatMul", "matmul"},
                                    {"transB", "trans_b"},
                                    {"cube-tile", "cube_tile"},
                                    {"-check", "--check"},
                                    {"l2_size_MiB", "l2.size_mib"}};
    expect_suggestions(cases, COUNT_OF(cases));
}

Test(suggestion, completes_and_shortens_names)
{
    const char *const cases[][2] = {
        {"mat", "matmul"},          {"att", "attention"},   {"--time", "--timeline"},
        {"l2.size", "l2.size_mib"}, {"tile", "cube_tile"},  {"cube_nbuffer", "opt.cube_nbuffer"},
        {"scheduler", "sched"},     {"num_heads", "heads"}, {"flash_attention", "attention"}};
    expect_suggestions(cases, COUNT_OF(cases));
}

Test(suggestion, is_withheld_when_nothing_is_close)
{
    const char *const cases[][2] = {
        {"sin", ""},    {"cos", ""},       {"neg", ""},      {"q", ""},        {"mn", ""},
        {"ma", ""},     {"argmax", ""},    {"cumsum", ""},   {"expert", ""},   {"fp64", ""},
        {"conv2d", ""}, {"cores.gpu", ""}, {"l2.banks", ""}, {"--colour", ""}, {"", ""},
        {"--", ""},     {"matmul", ""}};
    expect_suggestions(cases, COUNT_OF(cases));
}

Test(suggestion, compares_long_names_whole_or_not_at_all)
{
    char typed[300] = {0}, known[300] = {0};
    memset(typed, 'a', 299);
    memset(known, 'b', 299);
    memset(known, 'a', 100);
    Suggestion suggestion = {.typed = typed};
    suggestion_offer(&suggestion, known);
    Diag diag = {0};
    suggestion_append(&suggestion, &diag);
    cr_assert_str_empty(diag.message);
}
