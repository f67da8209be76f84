#include "tests/support/cli.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

// A search is priced by the length of its text, so this spends most of the budget in no time.
#define NEARLY_SPENT "local long = (' '):rep(1 << 16) for _ = 1, 48000 do long:find(' ') end "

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
        "while true do xpcall(forever, tostring) end",
        "pcall(forever)",
        "local c <close> = endless_close forever()",
        "while true do coroutine.resume(coroutine.create(forever)) end",
        "coroutine.wrap(forever)()",
        "local function fork() for _ = 1, 3 do pcall(coroutine.wrap(fork)) end end fork()",
        "load(function() return ' ' end)",
        "input('x', 'int8', {1}, {init = forever})",
        "for _ in loop(0, math.maxinteger) do end",
        "while true do print() end",
        "local s = '' while true do s = s .. 'x' end",
        "local queue = {} while true do table.insert(queue, 1, 0) end",
        "local t = {long:byte(1, -1)} while true do t[#t + 1] = table.remove(t, 1) end",
        "while not long:match('x') do end",
        "while true do long:gsub('x', '') end",
        "local t = {long:byte(1, -1)} while next(t) do end",
        "local t = {long:byte(1, -1)} while true do collectgarbage() end",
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

Test(library, matches_patterns_on_long_text)
{
    expect_body_ok(
        "local a, b, c = ('a'):rep(150), ('b'):rep(150), ('c'):rep(150)"
        "local line = a .. ',' .. b .. ',' .. c assert(#line == 452)"
        "local x, y, z = line:match('(.-),(.-),(.-)$') assert(x == a and y == b and z == c)"
        "assert(select(3, line:match('^(%a+),%s*(%a+),%s*(%a+)$')) == c)");
    expect_body_ok(
        "local text, at, words = ('word '):rep(100000), 1, 0 "
        "while at < #text do at, words = select(2, text:find('%a+ ', at)) + 1, words + 1 end "
        "assert(words == 100000)");
}

Test(library, counts_instructions_alike_beside_a_long_string)
{
    expect_body_ok("local long = ('x'):rep(1 << 24) for _ = 1, 1000000 do end");
}

Test(library, walks_large_tables_with_next)
{
    expect_body_ok("for _, count in ipairs {5000, 30000} do"
                   "  local t, seen = {}, 0 for i = count, 1, -1 do t[('%06d'):format(i)] = i end"
                   "  for k, v in next, t do seen = seen + 1 assert(v == seen and t[k] == v) end"
                   "  assert(seen == count) end");
}

Test(library, walks_a_middling_table_many_times)
{
    expect_body_ok("local t, sum = {}, 0 for i = 1, 4097 do t[i] = i end "
                   "for _ in next, t do end t[4097] = nil "
                   "for _ = 1, 14 do for _, v in next, t do sum = sum + v end end "
                   "assert(sum == 14 * 4096 * 4097 / 2)");
}

Test(library, names_the_function_that_was_misused)
{
    expect_body_refused("table.insert(nil, 1)", "k.lua:1: bad argument #1 to 'insert'");
    expect_body_refused("local s = ('x'):find({})", "k.lua:1: bad argument #1 to 'find'");
}

Test(library, walks_a_large_table_as_it_stands)
{
    expect_body_ok("local t, seen = {[false] = 0}, 0 for i = 1, 10000 do t[i] = i end "
                   "for k in next, t do if k == 5 then break end end "
                   "t[2.5] = 0 assert(next(t, next(t, next(t))) == 2.5) t[2.5] = nil "
                   "for k in next, t do seen = seen + 1 "
                   "  if k then assert(k % 2 == 1) t[k], t[k + 1] = nil, nil end end "
                   "assert(seen == 5001 and next(t) == false and next(t, false) == nil)");
}

Test(library, finds_keys_added_during_a_walk_with_next)
{
    expect_body_ok("local t, seen = {[1] = 0, [2] = 0, [9] = 0}, {} "
                   "for k in next, t do seen[#seen + 1] = k if k < 9 then t[2 * k] = 0 end end "
                   "assert(table.concat(seen, ' ') == '1 2 4 8 9 16')");
}

Test(library, cites_an_error_in_a_coroutine_once)
{
    Traced traced = {0};
    cr_assert_not(trace_body(&traced, "local f = coroutine.wrap(function() exp(nil) end)\nf()"));
    cr_assert_not_null(text_after(traced.diag.message, "k.lua:1: "), "%s", traced.diag.message);
    traced_free(&traced);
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
    expect_body_refused("for _ in next, {a = 1, [{}] = 1, [{}] = 2} do end", "no repeatable order");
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
