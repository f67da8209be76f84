// Fused tasks in Lua: their values, what keeping buffers gains, and that every flag is needed.
#include "base/text.h"
#include "tests/support/casm_text.h"
#include "tests/support/cli.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

TestSuite(fused, .init = scratch_enter, .fini = scratch_leave);

#define SILU_SUM SOURCE_DIR "/tests/frontend/hand/silu_sum.lua -D cores=2"
#define RELAY SOURCE_DIR "/tests/frontend/hand/relay.lua"
#define ATTENTION "attention_pingpong --case tiny"

static const char *checked_run(const char *arguments)
{
    const char *json = cli_ok("run %s --check --strict --json --jobs 1", arguments);
    cr_assert_str_eq(json_field_text(json, "check"), "pass", "%s", arguments);
    return json;
}

Test(fused, keeping_q_and_the_sum_on_chip_is_faster)
{
    const char *kept = checked_run(SILU_SUM), *reloaded = checked_run(SILU_SUM " -D fused=false");
    cr_expect_lt(json_field(kept, "span_us"), 0.8 * json_field(reloaded, "span_us"));
    // The 16 steps take 32 blocks out of L1, which has loaded q once or at every step.
    cr_expect_float_eq(json_field(kept, "l1_reuse"), 32.0 / (1 + 16), 1e-9);
    cr_expect_float_eq(json_field(reloaded, "l1_reuse"), 32.0 / (16 + 16), 1e-9);
}

// Two items of three steps each pass three blocks. Both vector routines have a line for each.
Test(fused, dropping_any_one_cross_core_flag_from_attention_is_caught)
{
    for (int depth = 1; depth <= 3; depth++) {
        const char *text = cli_ok("emit " ATTENTION " -D depth=%d", depth);
        char *edited = mem_string(text);
        int dropped = 0;
        for (char *at = strstr(edited, "\ncross_"); at; at = strstr(at + 1, "\ncross_")) {
            const bool is_set = text_after(at, "\ncross_set");
            at[1] = '#';
            const Diag diag = verdict_on_text(edited);
            at[1] = 'c';
            expect_contains(diag.message, is_set ? ": deadlock: " : ": leftover flag: ");
            expect_contains(diag.message, "\n  " CASM_PATH ":");
            dropped++;
        }
        cr_expect_eq(dropped, 2 * 3 * 3 * 3);
        free(edited);
    }
}

Test(fused, dropping_a_counter_from_attention_with_its_waits_is_caught)
{
    const char *const counters[] = {"SCORES", "WEIGHTS", "PRODUCT"};
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        shell_ok("cubesim show attention_pingpong | sed '/^ *cross_.*%s)/d' > mine.lua",
                 counters[i]);
        const char *error = cli_fails(1, "run mine.lua --case tiny");
        cr_expect(strstr(error, ": race: ") || strstr(error, ": unwritten read: "), "%s", error);
        expect_contains(error, "\n  mine.lua:");
    }
}

Test(fused, values_and_cycles_are_the_same_for_any_jobs_and_from_casm)
{
    const char *const kernels[] = {RELAY, "attention_pingpong --case ragged"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const double cycles = json_field(checked_run(kernels[i]), "cycles");
        cli_ok("emit %s -o saved.casm", kernels[i]);
        cli_ok("run %s --jobs 1 --outputs one", kernels[i]);
        cr_expect_eq(json_field(cli_ok("run saved.casm --jobs 3 --outputs three --json"), "cycles"),
                     cycles);
        shell_ok("diff -r one three && rm -r one three");
        cr_expect_eq(json_field(cli_ok("run %s --timing-only --json", kernels[i]), "cycles"),
                     cycles);
    }
}

// The core that reads the bad index is listed before the one that computes it.
Test(fused, an_index_from_another_part_is_checked_without_values_too)
{
    expect_contains(cli_fails(1, "run " RELAY " -D first_id=1 --timing-only"),
                    "index out of range");
}

Test(fused, a_later_task_must_wait_for_it)
{
    expect_contains(cli_fails(1, "run " RELAY " -D ordered=false"), "add a dependency");
}

#define IDLE "local r = routine('r', 'vector', function() end) "

Test(fused, misuse_is_refused)
{
    expect_body_refused(IDLE "fuse(function() fuse(function() end) end)", "another fuse");
    expect_body_refused(IDLE "fuse { r }", "a function that starts a task on each core");
    expect_body_refused(IDLE "local t = task(r, {}) fuse(function() task(r, {}, {after = t}) end)",
                        "give after to fuse");
    expect_body_refused("task(routine('r', 'cube', function() cross_set(4, 'M', 0) end), {})",
                        "the mode");
    expect_body_ok(IDLE "assert(fuse(function() end) == nil) task(r, {})");
}
