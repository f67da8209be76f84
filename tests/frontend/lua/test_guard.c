#include "tests/support/cli.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

// Library work is priced in advance, so this spends most of the budget in no time.
#define NEARLY_SPENT "for _ = 1, 39 do collectgarbage() end "

static const char out_of_steps[] = "million Lua instructions";

Test(guard, withholds_files_processes_and_binary_chunks)
{
    expect_body_ok("assert(io == nil and os == nil and debug == nil and package == nil)"
                   "assert(dofile == nil and loadfile == nil and string.dump == nil)"
                   "assert(load('return 1 + 1')() == 2 and load('return io')() == nil)"
                   "local _, why = load('\\27Lua', 'chunk', 'b') assert(why:find('binary chunk'))");
    expect_body_refused("io.open('file')", "kernels get no 'io'");
    expect_body_refused("os.exit(0)", "kernels get no 'os'");
    expect_body_refused("require 'os'", "module 'os' is not bundled");
}

Test(guard, ends_a_script_that_never_would, .timeout = 300)
{
    const char *const endless[] = {
        "while true do end",
        "while true do pcall(forever) end",
        "xpcall(forever, forever)",
        "pcall(forever)",
        "local c <close> = endless_close forever()",
        "while true do coroutine.resume(coroutine.create(forever)) end",
        "coroutine.wrap(function() local c <close> = endless_close forever() end)()",
        "local function fork() for _ = 1, 3 do pcall(coroutine.wrap(fork)) end end fork()",
        "load(function() return ' ' end)",
        "input('x', 'int8', {1}, {init = forever})",
        "for _ in loop(0, math.maxinteger) do end",
        "while true do print() end",
        "pcall(string.rep, '', math.maxinteger)",
        "pcall(string.find, ('a'):rep(40), ('a*'):rep(40) .. 'b')",
        "pcall(string.gsub, ('a'):rep(40), ('a?'):rep(40) .. ('a'):rep(40), '')",
        "pcall(string.match, ('a'):rep(1000000), '.-b')",
        "table.move({}, 1, math.maxinteger - 1, 2)",
        "table.insert(setmetatable({}, {__len = function() return 1 << 60 end}), 1, 0)",
        "local a, b = ('a'):rep(1 << 20), ('a'):rep(1 << 20) while a == b do end",
    };
    for (size_t i = 0; i < COUNT_OF(endless); i++) {
        char *body = mem_printf(
            "local function forever() while true do end end "
            "local endless_close = setmetatable({}, {__close = forever})" NEARLY_SPENT "%s",
            endless[i]);
        expect_body_refused(body, out_of_steps);
        free(body);
    }
}

Test(guard, cites_the_line_at_which_the_budget_ran_out)
{
    expect_body_refused(NEARLY_SPENT "\npcall(function() while true do end end)\nprint()",
                        "k.lua:2: ");
}

Test(guard, refuses_finalizers_which_would_run_uncounted)
{
    expect_body_refused("setmetatable({}, {__gc = print})", "__gc");
    expect_body_ok("assert(getmetatable(arange(1)) == false)"
                   "assert(getmetatable(select(4, loop(0, 1))) == false)");
}

Test(guard, holds_a_script_to_one_gibibyte_even_through_pcall)
{
    expect_body_refused("pcall(string.rep, ('x'):rep(1 << 20), 1500)", "1 GiB");
}

Test(guard, holds_at_full_size, .timeout = 300)
{
    only_when_full();
    expect_body_refused("while true do end", out_of_steps);
    expect_body_refused("local t = {} while true do t[#t + 1] = {1, 2, 3, 4, 5, 6} end", "1 GiB");
    expect_body_refused("local t = {} while true do t[#t + 1] = ('x'):rep(1000) .. #t end",
                        "1 GiB");
    expect_body_refused("local s = 'x' while true do pcall(function() s = s .. s end) end",
                        "1 GiB");
    expect_body_refused("local x = arange(4) while true do x = x + 1 end", "limit of 5000000 ops");
}

Test(library, still_does_ordinary_work)
{
    expect_body_ok(
        "for i = 1, 2000 do assert(select(3, ('128x64x256'):match('(%d+)x(%d+)x(%d+)')) == '256') "
        "end "
        "local words = 0 for _ in ('word '):rep(2000):gmatch('%S+') do words = words + 1 end "
        "assert(words == 2000 and ('a.b'):find('.', 1, true) == 2 and table.unpack({5}) == 5)"
        "local list = {1, 3} table.insert(list, 2, 2) table.insert(list, 4) table.remove(list, 1)"
        "assert(table.concat(list) == '234' and select(2, xpcall(error, string.upper, 'a')) == 'A')"
        "local next_one = coroutine.wrap(function(a) coroutine.yield(a) return 2 end)"
        "assert(next_one(1) == 1 and next_one() == 2 and not pcall(next_one))");
}

Test(library, visits_keys_in_sorted_order)
{
    expect_body_ok(
        "local t = {b = 1, a = 1, [2.5] = 1, [-1] = 1, 1, [true] = 1, [false] = 1, ab = 1}"
        "local function keys(...) local s = '' for k in ... do s = s .. ' ' .. tostring(k) end "
        "  return s end "
        "assert(keys(pairs(t)) == ' -1 1 2.5 a ab b false true' and keys(next, t) == "
        "keys(pairs(t)))"
        "for k in pairs(t) do assert(k ~= 'b') t.b, t[k] = nil, nil end assert(next(t) == nil)");
    expect_body_refused("for _ in pairs {[{}] = 1, [{}] = 2} do end", "no repeatable order");
}

Test(library, sorts_stably)
{
    expect_body_ok(
        "for count = 0, 70 do local list = {}"
        "  for i = 1, count do list[i] = {key = math.random(5), place = i} end "
        "  table.sort(list, function(a, b) return a.key > b.key end)"
        "  for i = 2, count do local a, b = list[i - 1], list[i]"
        "    assert(a.key > b.key or a.key == b.key and a.place < b.place) end end "
        "local plain = {3, 1, 2} table.sort(plain) assert(table.concat(plain) == '123')");
}
