#include "base/threads.h"
#include "tests/support/kernel.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <sys/stat.h>

static const char typed[] =
    "-- Shows its parameters,\n-- all of them. Nothing more.\n"
    "local function show(v)\n"
    "  if type(v) ~= 'table' then return (math.type(v) or type(v)) .. ' ' .. tostring(v) end\n"
    "  local parts = {} for i, item in ipairs(v) do parts[i] = show(item) end\n"
    "  return '{' .. table.concat(parts, ', ') .. '}'\n"
    "end\n"
    "return kernel {\n"
    "  sched = 'static',\n"
    "  params = { rows = 4, gain = 1.0, fast = false, dtype = 'fp16', tile = {16, 32},\n"
    "             split = 'auto', blocks = 'unset', show = 'rows' },\n"
    "  cases = { tiny = { rows = 1, tile = {1, {2, 4}}, sched = 'fair', vec_tile = {8, 8} },\n"
    "            broken = { rowz = 1 } },\n"
    "  space = { tile = { {16, 16}, 'auto' }, ['opt.vec_nbuffer'] = { 1, 2, 4 } },\n"
    "  build = function(p) print(show(p[p.show])) end,\n"
    "}\n";

static void expect_refused(const char *text, const char *settings, const char *part)
{
    Traced traced = {.settings = settings};
    cr_assert_not(trace_text(&traced, text), "accepted %s: %s", settings, text);
    cr_assert_eq(traced.diag.status, STATUS_INVALID);
    expect_contains(traced.diag.message, part);
    traced_free(&traced);
}

Test(definition, is_copied_out_sorted)
{
    Traced traced = {0};
    expect_ok(trace_text(&traced, typed), &traced.diag);
    const Kernel *kernel = traced.kernel;
    cr_assert_str_eq(kernel->signature.name, "k");
    cr_assert_str_eq(kernel->signature.summary, "Shows its parameters, all of them.");
    cr_assert_eq(kernel->signature.scheduler, SCHED_STATIC);
    cr_assert_str_eq(kernel->signature.params.items[0].name, "blocks");
    cr_assert_str_eq(signature_find_param(&kernel->signature, "tile")->text, "16x32");
    cr_assert_str_eq(kernel->signature.cases.items[1].name, "tiny");
    cr_assert_eq(kernel->signature.space.items[0].count, 3);
    cr_assert_str_eq(kernel->signature.space.items[1].texts[1], "auto");
    traced_free(&traced);
}

Test(parameter, has_the_type_of_its_default_and_one_spelling)
{
    const char *const cases[][4] = {
        {"rows", "4096.0", "4096", "integer 4096"},
        {"rows", "0.5", "0.5", "float 0.5"},
        {"gain", "2", "2", "float 2.0"},
        {"fast", "TRUE", "true", "boolean true"},
        {"fast", "0", "false", "boolean false"},
        {"dtype", "16", "16", "string 16"},
        {"tile", "[128,64.0]", "128x64", "{integer 128, integer 64}"},
        {"tile", "0x4", "[0,4]", "{integer 0, integer 4}"},
        {"tile", "7", "[7]", "{integer 7}"},
        {"tile", "[]", "[]", "{}"},
        {"tile", "[1,[0.5,a]]", "[1,[0.5,a]]", "{integer 1, {float 0.5, string a}}"},
        {"tile", "AUTO", "auto", "string auto"},
        {"split", "3", "3", "integer 3"},
        {"split", "2x3", "2x3", "{integer 2, integer 3}"},
        {"split", "bf16", "bf16", "string bf16"},
        {"blocks", "unset", "unset", "boolean false"},
        {"blocks", "1", "1", "integer 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ShortText settings =
            short_printf("show=%s %s=%s", cases[i][0], cases[i][0], cases[i][1]);
        Traced traced = {.settings = settings.text};
        expect_ok(trace_text(&traced, typed), &traced.diag);
        cr_expect_str_eq(settings_text(&traced.resolved, cases[i][0], ""), cases[i][2]);
        cr_expect_str_eq(traced.notices.items, short_printf("%s\n", cases[i][3]).text);
        traced_free(&traced);
    }
}

Test(settings, override_the_case_which_overrides_the_defaults)
{
    Traced traced = {.settings = "rows=9 case=tiny cores.cube=2"};
    expect_ok(trace_text(&traced, typed), &traced.diag);
    const char *const expected[][2] = {{"rows", "9"},       {"tile", "[1,[2,4]]"},
                                       {"gain", "1"},       {"sched", "fair"},
                                       {"vec_tile", "8x8"}, {"cores.cube", "2"}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_expect_str_eq(settings_text(&traced.resolved, expected[i][0], ""), expected[i][1]);
    traced_free(&traced);
}

Test(settings, that_are_unknown_or_malformed_are_refused)
{
    const char *const cases[][2] = {
        {"row=1", "did you mean 'rows'?"},
        {"sede=1", "did you mean 'seed'?"},
        {"cube_tiles.uk=1", "did you mean 'cube_tile.uk'?"},
        {"cube_nbuffer=1", "did you mean 'opt.cube_nbuffer'?"},
        {"colour=1", "of kernel 'k'; its parameters are blocks, "},
        {"case=enormous", "has no case 'enormous'; its cases are "},
        {"case=tini", "did you mean 'tiny'?"},
        {"case=broken", "k.lua:8: 'rowz' is no setting"},
        {"rows=many", "rows=many: expected a number"},
        {"gain=nan", "expected a number"},
        {"fast=2", "expected true or false"},
        {"tile=16x", "expected a list"},
        {"tile=[1,,2]", "expected a list"},
        {"tile=[1,2", "expected a list"},
        {"tile=[1]]", "expected a list"},
        {"tile=[[[[[[[[[1]]]]]]]]]", "expected a list"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refused(typed, cases[i][0], cases[i][1]);
}

Test(definition, that_is_malformed_is_refused_with_its_place)
{
    const char *const cases[][2] = {
        {"", "k.lua: the file returns nil"},
        {"\n\nreturn kernel { build = }", "k.lua:3: unexpected symbol"},
        {"\033Lua", "compiled Lua"},
        {"\nreturn kernel {}", "k.lua:2: the kernel's build must be a function"},
        {"return kernel { build = print, parms = {} }", "did you mean 'params'?"},
        {"return kernel { build = print, sched = 'fifi' }", "did you mean 'fifo'?"},
        {"return kernel { build = print, params = { 4 } }", "each key of params"},
        {"return kernel { build = print, params = { f = print } }", "the value of 'f'"},
        {"local t = {} t[1] = t return kernel { build = print, params = { t = t } }", "'t'"},
        {"return kernel { build = print, params = { Cycles = 1 } }", "cannot be called 'Cycles'"},
        {"return kernel { build = print, params = { measured_us = 1 } }", "cannot be called"},
        {"return kernel { build = print, params = { vec_tile = 1 } }", "cannot be called"},
        {"return kernel { build = print, params = { ['a.b'] = 1 } }", "letters, digits"},
        {"return kernel { build = print, space = { m = 4 } }", "a list of alternatives"},
        {"input('x', 'fp16', {1})", "k.lua:1: tensors, ops and tiles belong inside"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refused(cases[i][0], NULL, cases[i][1]);
}

TestSuite(files, .init = scratch_enter, .fini = scratch_leave);

static void expect_file_refused(const char *name, const char *part)
{
    Traced traced = {0};
    cr_assert_not(trace_named(&traced, name));
    expect_contains(traced.diag.message, part);
    traced_free(&traced);
}

Test(files, read_alike_with_a_bom_crlf_and_a_shebang)
{
    scratch_write("k.lua", "\xEF\xBB\xBF#!cubesim\r\nreturn kernel { build = function()\r\n"
                           "error('here') end }\r\n");
    expect_file_refused("k.lua", "k.lua:3: here");
}

Test(files, that_are_missing_or_too_large_are_refused)
{
    expect_file_refused("none.lua", "none.lua");
    expect_file_refused("matmull", "did you mean 'matmul'?");
    expect_file_refused("ops", "no bundled kernel");
    char *large = mem_printf("%*s", MIB + 1, "return");
    scratch_write("large.lua", large);
    free(large);
    expect_file_refused("large.lua", "1 MiB");
}

Test(files, that_hold_a_saved_program_are_told_their_ending)
{
    scratch_write("program.txt", ".casm 1\n");
    expect_file_refused("program.txt", "a name that ends in .casm");
}

Test(files, with_long_paths_are_cited_in_full)
{
    const char *path = "a_kernel_whose_name_is_far_longer_than_the_sixty_bytes_that_lua_keeps.lua";
    scratch_write(path, "return kernel { build = function(p)\nlocal n = p.none + 1 end }");
    expect_file_refused(path, short_printf("%s:2: attempt to perform arithmetic", path).text);
}

Test(files, of_modules_are_recorded_so_that_a_trace_can_be_repeated_without_them)
{
    mkdir("sub", S_IRWXU);
    mkdir("sub/lib", S_IRWXU);
    scratch_write("sub/k.lua", "local ops = require 'ops'\nreturn kernel { build = function()\n"
                               "ops.sigmoid(require('lib.late').x) end }");
    scratch_write("sub/lib/late.lua", "\nreturn { x = full({2}, 1, 'fp32') }");
    Traced first = {0};
    expect_ok(trace_named(&first, "sub/k.lua"), &first.diag);
    const KernelSources *sources = &first.trace.sources;
    cr_assert_eq(sources->count, 3);
    cr_assert_str_eq(sources->items[1].name, BUNDLED_PREFIX "ops.lua");
    char *text = graph_text(first.trace.graph);
    expect_contains(text, "full 1 : fp32 [2]  # sub/lib/late.lua:2");
    expect_contains(text, "exp %2 : fp32 [2]  # sub/k.lua:3");

    scratch_write("sub/lib/late.lua", "error('the file was read')");
    scratch_write("sub/ops.lua", "error('the file was read')");
    Kernel *stored =
        kernel_load_sources(sources->items, sources->count, (NameList){0}, &first.diag);
    KernelTrace again;
    expect_ok(stored && kernel_trace(stored, &first.request, &again, &first.diag), &first.diag);
    char *repeated = graph_text(again.graph);
    cr_assert_str_eq(repeated, text);
    free(text);
    free(repeated);
    kernel_trace_free(&again);
    kernel_free(stored);
    traced_free(&first);
}

Test(files, beside_the_kernel_hide_a_bundled_module_from_it_but_not_from_other_modules)
{
    scratch_write("ops.lua", "return 'mine'");
    scratch_write("k.lua", "assert(require 'ops' == 'mine') return kernel { build = function()\n"
                           "require('mla').check { dtype = 'fp16' } end }");
    expect_file_refused("k.lua", "must be a whole number");
}

Test(files, of_modules_that_cannot_load_are_explained)
{
    const char *const cases[][2] = {
        {"require 'opz'",
         "k.lua:1: module 'opz' is not bundled, and there is no file opz.lua; did"},
        {"require '../up'", "beside the kernel"},
        {"require 'circle'", "circle.lua:1: module 'circle' requires itself"},
        {"require 'broken'", "broken.lua:2:"},
    };
    scratch_write("circle.lua", "require 'circle'");
    scratch_write("broken.lua", "\nreturn +");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write("k.lua", cases[i][0]);
        expect_file_refused("k.lua", cases[i][1]);
    }
}

typedef struct {
    const Traced *first;
    char *texts[8];
} Retraced;

static void retrace(void *context, size_t index, int32_t worker)
{
    (void)worker;
    Retraced *all = context;
    KernelTrace trace;
    Diag diag = {0};
    if (kernel_trace(all->first->kernel, &all->first->request, &trace, &diag))
        all->texts[index] = graph_text(trace.graph);
    kernel_trace_free(&trace);
}

Test(trace, is_the_same_on_many_threads_at_once)
{
    Traced first = {.settings = "case=ragged", .request.seed = 3};
    expect_ok(trace_named(&first, "mla_decode"), &first.diag);
    char *expected = graph_text(first.trace.graph);
    Retraced all = {.first = &first};
    parallel_for(4, COUNT_OF(all.texts), retrace, &all);
    for (size_t i = 0; i < COUNT_OF(all.texts); i++) {
        cr_assert_str_eq(all.texts[i], expected);
        free(all.texts[i]);
    }
    free(expected);
    traced_free(&first);
}
