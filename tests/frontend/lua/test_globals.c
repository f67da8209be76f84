// A name that joins the language must not disturb a kernel that was written without it.
#include "frontend/lua/globals.h"
#include "frontend/lua/runtime/library.h"
#include "frontend/lua/runtime/modules.h"
#include "frontend/lua/runtime/state.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

static int language_round(lua_State *lua)
{
    lua_pushliteral(lua, "language");
    return 1;
}

static int run_with_round_added(lua_State *lua)
{
    open_library(lua);
    open_require(lua);
    lua_register(lua, "round", language_round);
    watch_globals(lua);
    run_kernel_file(lua);
    return 0;
}

// Runs the text in a language that has gained `round`, and a bundled module of that name.
static Diag run_later(const char *text)
{
    const KernelSource files[] = {
        {"k.lua", text},
        {"round.lua", "return 'own module'"},
        {"helpers.lua", "function round() return 'helper' end"},
        {BUNDLED_PREFIX "round.lua", "return 'bundled module'"},
        {BUNDLED_PREFIX "shared.lua", "return function() return round(), tostring(1) end"},
    };
    Arena arena = {0};
    KernelSources sources = {0}, loaded = {0};
    VEC_PUSH(&sources, files[0]);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        VEC_PUSH(&loaded, files[i]);
    Script script = {.sources = &sources, .arena = &arena, .loaded = &loaded, .from_store = true};
    Diag diag = {0};
    script_open(&script, &diag);
    script_run(&script, run_with_round_added, NULL, &diag);
    script_close(&script);
    VEC_FREE(&sources);
    VEC_FREE(&loaded);
    arena_free(&arena);
    return diag;
}

Test(added_global, yields_to_the_kernels_own_use_of_its_name)
{
    const char *const texts[] = {
        "function round() return 'own' end assert(round() == 'own')",
        "round = nil assert(round == nil) round = round or 3 assert(round == 3)",
        "round = 1 round = nil assert(not round)",
        "local round = 2 assert(round == 2 and (function(round) return round end)() == nil)",
        "assert(rawget(_G, 'round') == nil) for name in pairs(_G) do assert(name ~= 'round') end",
        "setmetatable(_G, nil) assert(round == nil and math.floor(1.5) == 1)",
        "setmetatable(_G, {__index = {round = 4}}) assert(round == 4)",
        "require 'helpers' assert(round() == 'helper')",
        "assert(require 'round' == 'own module')",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cr_expect_str_empty(run_later(texts[i]).message, "%s", texts[i]);
}

Test(added_global, serves_other_kernels_and_is_suggested)
{
    cr_expect_str_empty(run_later("assert(round() == 'language')").message);
    expect_contains(run_later("ruond()").message, "did you mean 'round'?");
}

Test(added_global, stays_with_bundled_modules)
{
    cr_expect_str_empty(run_later("round = 3 assert(require 'shared' () == 'language')").message);
}

Test(first_globals, are_plain_entries_that_a_kernel_may_replace)
{
    expect_body_ok("assert(rawget(_G, 'matmul') and rawget(_G, 'vadd'))"
                   "sum = nil assert(sum == nil) setmetatable(_G, nil) exp(arange(4, 'fp32'))");
    expect_body_ok("local ops, plain, calls = require 'ops', exp, 0 "
                   "function exp(x) calls = calls + 1 return plain(x) end "
                   "ops.softmax(arange(4, 'fp32')) assert(calls == 1)");
}

Test(first_globals, leave_parameters_free_to_take_any_name_of_the_language)
{
    Traced traced = {.settings = "topk=4"};
    expect_ok(
        trace_text(
            &traced,
            "return kernel { params = {topk = 2, probe = 1, round = 1, floor = 1, gather = 1, "
            "scope = 1, sum = 1}, build = function(p) assert(p.topk == 4 and p.sum == 1) end }"),
        &traced.diag);
    traced_free(&traced);
}

Test(missing_global, may_be_a_misspelt_function_of_the_shared_module)
{
    expect_body_refused("softmx(1)", "did you mean 'softmax'?");
}

Test(missing_global, is_not_taken_for_a_distant_one)
{
    Traced traced = {0};
    cr_assert_not(trace_body(&traced, "rad(1)"));
    cr_assert_str_eq(traced.diag.message,
                     "k.lua:1: 'rad' is not defined; Lua has math.rad, but only for numbers");
    traced_free(&traced);
}
