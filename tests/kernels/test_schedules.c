// The schedules of attention, its prolog and grouped products, on cases worked by hand.
#include "base/text.h"
#include "tests/support/kernel.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

TestSuite(schedules, .init = scratch_enter, .fini = scratch_leave);

// `checks` sees the schedule `s` of a problem whose `fields` differ from these.
static void expect_schedule(const char *fields, const char *checks)
{
    Text body = {0};
    text_printf(
        &body,
        "return kernel {build = function(_, chip)\n"
        "local p = {batch = 1, q_heads = 1, kv_heads = 1, q_len = 1, qk_dim = 128, v_dim = 128, "
        "dtype = 'fp16', tiling = 'library', input_layout = 'auto', q_block = 'auto', "
        "kv_block = 'auto', kv_splits = 'auto', depth = 'auto', lengths = {}}\n"
        "for name, value in pairs {%s} do p[name] = value end\n"
        "for i = 1, p.batch do p.lengths[i] = p.kv_len end\n"
        "p.shortest, p.longest = p.kv_len, p.kv_len\n"
        "local s = require('flash_schedule').choose(p, chip)\n"
        "local function spans(run)\n"
        "  local words = {}\n"
        "  for i, span in ipairs(s.runs[run]) do\n"
        "    words[i] = ('h%%d t%%d %%d-%%d'):format(span.item.head, span.item.token, "
        "span.from, span.to)\n"
        "  end\n"
        "  return table.concat(words, ', ')\n"
        "end\n%s\n"
        "assemble(full({1}, 0), {0}, output('out', 'fp32', {1})) end}",
        fields, checks);
    scratch_write("k.lua", text_string(&body));
    Traced traced = {0};
    expect_ok(trace_named(&traced, "k.lua"), &traced.diag);
    traced_free(&traced);
    VEC_FREE(&body);
}

// 10 heads by 3 tiles of tokens make 30 items, so 6 of the 24 cores get a second.
Test(schedules, the_packed_kernel_deals_items_in_turn_and_stops_at_the_diagonal)
{
    expect_schedule("q_heads = 10, kv_heads = 5, q_len = 300, kv_len = 300, causal = true",
                    "assert(s.tokens == 128 and s.heads == 1 and s.depth == 2 and s.drains)\n"
                    "assert(#s.runs == 24 and spans(1) == 'h0 t0 0-128, h4 t256 0-300')\n"
                    "assert(spans(11) == 'h0 t128 0-256')");
}

Test(schedules, the_packed_kernel_folds_an_even_number_of_heads)
{
    expect_schedule("q_heads = 64, q_len = 5, kv_len = 99", "assert(s.heads == 24)");
    expect_schedule("q_heads = 5, kv_len = 99", "assert(s.heads == 5)");
    expect_schedule("q_heads = 64, q_len = 65, kv_len = 99", "assert(s.heads == 1)");
}

// 64 steps cost 10 + 80 each, and the root of 5760 / 36 rounds to 13 cores. The first one's share
// is 443, so it takes 5 steps.
Test(schedules, the_packed_kernel_splits_keys_only_for_few_long_items)
{
    expect_schedule("q_heads = 32, kv_heads = 8, kv_len = 4096",
                    "assert(#s.runs == 13 and spans(1) == 'h0 t0 0-2560')\n"
                    "assert(spans(2) == 'h0 t0 2560-4096, h4 t0 0-1024')");
    expect_schedule("q_heads = 16, kv_heads = 16, kv_len = 12287", "assert(#s.runs == 16)");
    expect_schedule("q_heads = 16, kv_heads = 16, kv_len = 12288", "assert(#s.runs == 24)");
    expect_schedule("kv_len = 1023", "assert(#s.runs == 1)");
    expect_schedule("q_len = 17, kv_len = 8192", "assert(#s.runs == 1)");
}

// No number of cores up to 24 gives each fewer than 2 of the 32 steps, and 16 is the least that
// does.
Test(schedules, the_general_kernel_uses_the_fewest_cores_that_finish_soonest)
{
    expect_schedule("batch = 4, q_heads = 8, kv_heads = 8, q_len = 473, kv_len = 473",
                    "assert(s.tokens == 473 and s.depth == 1 and not s.drains)\n"
                    "assert(#s.runs == 16 and spans(2) == 'h2 t0 0-473, h3 t0 0-473')");
}

Test(schedules, the_general_kernel_folds_heads_first_and_takes_whole_steps)
{
    expect_schedule("q_heads = 4, q_len = 256, kv_len = 700, causal = true, input_layout = 'bsnd'",
                    "assert(s.tokens == 128 and s.heads == 4)\n"
                    "assert(spans(1) == 'h0 t0 0-512' and spans(2) == 'h0 t0 512-700')");
}

// With 8 KV heads, 1.2 times 192 MiB of keys and values is 58,982.4 tokens.
Test(schedules, the_general_kernel_decodes_in_long_steps_and_streams_a_large_cache)
{
    expect_schedule("q_heads = 32, kv_heads = 8, kv_len = 58982, input_layout = 'bsnd'",
                    "assert(s.keys == 8192 and not s.streams)");
    expect_schedule("q_heads = 40, kv_heads = 8, kv_len = 58983, input_layout = 'bsnd'",
                    "assert(s.keys == 4096 and s.streams)");
    expect_schedule("q_heads = 256, kv_len = 9000, input_layout = 'bsnd'",
                    "assert(s.keys == 2048 and s.heads == 128)");
}

// 16 sequences in 3 parts each fill two rounds of 24 cores.
Test(schedules, latent_attention_takes_rows_that_fill_whole_rounds)
{
    expect_schedule("batch = 16, q_heads = 128, q_len = 3, kv_len = 512, shared_kv = true",
                    "assert(s.tokens == 1 and s.heads == 128 and #s.runs == 24)");
    expect_schedule("batch = 16, q_heads = 128, q_len = 4, kv_len = 512, shared_kv = true",
                    "assert(s.tokens == 2 and s.heads == 128)");
}

Test(schedules, auto_gives_every_core_a_share_of_one_long_row)
{
    expect_schedule("tiling = 'auto', kv_len = 49152", "assert(#s.runs == 24)");
    expect_schedule("tiling = 'auto', q_len = 128, kv_len = 12288", "assert(#s.runs == 24)");
}

Test(schedules, stated_blocks_win_under_either_tiling)
{
    const char *checks = "assert(s.tokens == 40 and s.keys == 100 and s.depth == 3)\n"
                         "assert(#s.runs == 4 and spans(2) == 'h0 t0 200-300')";
#define STATED "q_len = 80, kv_len = 300, q_block = 40, kv_block = 100, kv_splits = 2, depth = 3"
    expect_schedule(STATED, checks);
    expect_schedule(STATED ", tiling = 'auto'", checks);
#undef STATED
}

// On 24 cores, 1536 columns give each 64, and 32 heads of 192 give each 256, or two whole heads.
Test(schedules, the_prolog_shares_columns_and_heads_equally)
{
    expect_schedule("kv_len = 1", "local plan = require('library_prolog').plan\n"
                                  "local m = {n = 32, q_lora_rank = 1536, kv_lora_rank = 512, "
                                  "qk_nope_head_dim = 128, qk_rope_head_dim = 64}\n"
                                  "local stages, tiles = plan(m, 24)\n"
                                  "assert(stages.dq.cube[3] == 64 and stages.dkv.cube[3] == 64)\n"
                                  "assert(tiles.dq == 1 and tiles.uq == 2 and tiles.uk == 2)\n"
                                  "assert(plan(m, 20).dq.cube[3] == 80)\n"
                                  "m.quant = true\n"
                                  "stages, tiles = plan(m, 24)\n"
                                  "assert(tiles.uq == 3 and stages.uq.cube[2][2] == 512)");
}

Test(schedules, grouped_products_stream_short_runs_and_swizzle_tall_ones)
{
    expect_schedule("kv_len = 1", "local grouped = require 'library_grouped'\n"
                                  "assert(grouped.weight_cache {128, 0, 1, 129} == 'bypass')\n"
                                  "assert(grouped.weight_cache {129, 0, 0, 1} == 'default')\n"
                                  "assert(grouped.tile(640, 'fp16', false, chip).swizzle == 1)\n"
                                  "assert(grouped.tile(641, 'int8', false, chip).swizzle == 8)");
}
