// Models without values: their launches, memory, collectives and refusals.
#include "base/text.h"
#include "tests/support/cli.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

TestSuite(models, .init = scratch_enter, .fini = scratch_leave);

static void write_config(const char *type, const char *architecture, const char *more)
{
    char *text = mem_printf(
        "{\"model_type\": \"%s\", \"architectures\": [\"%s\"], \"vocab_size\": 1000,\n"
        " \"hidden_size\": 256, \"intermediate_size\": 512, \"num_hidden_layers\": 6,\n"
        " \"num_attention_heads\": 4, \"num_key_value_heads\": 2, \"sliding_window\": null%s}",
        type, architecture, more);
    scratch_write("config.json", text);
    free(text);
}

static void write_llama(void)
{
    write_config("llama", "LlamaForCausalLM", "");
}

#define RUN "run config.json --timing-only -D context=200 "

Test(models, memory_and_work_are_as_counted_by_hand)
{
    write_llama();
    const char *json = cli_ok(RUN "-D batch=3 --json");
    // A layer has q, k, v, o, gate, up and down, and two norms.
    const int matrices = 256 * (256 + 128 + 128 + 256 + 3 * 512);
    cr_assert_eq(json_field(json, "weight_bytes"),
                 2 * (6 * (matrices + 2 * 256) + 2 * 1000 * 256 + 256));
    // 201 tokens take two blocks of 128, in two caches.
    cr_assert_eq(json_field(json, "kv_cache_bytes"), 2 * 6 * 2 * 3 * 256 * 128);
    cr_assert_eq(json_field(json, "macs"), 3 * (6 * (matrices + 2 * 201 * 256) + 1000 * 256));
    cr_assert_float_eq(json_field(json, "tokens_per_s"), 3e6 / json_field(json, "time_us"), 1e-6);
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT sum(cycles) = (SELECT cycles FROM totals) AND"
                                            " sum(cycles) = (SELECT sum(cycles) FROM critical_path)"
                                            " FROM launches"),
                     "1");
}

Test(models, repeating_layers_is_close_to_simulating_them)
{
    write_llama();
    cr_assert(strstr(cli_ok(RUN), "of 6 layers were simulated"));
    cr_assert(strstr(cli_ok(RUN "--all-layers"), "Every layer was simulated"));
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT max(cycles) < 1.01 * min(cycles) FROM totals"),
                     "1");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*), count(DISTINCT layer) FROM launches"
                                            " WHERE layer NOT NULL GROUP BY run_id"),
                     "72|6\n72|6");
}

Test(models, an_operators_command_runs_the_same_work)
{
    write_llama();
    cli_ok(RUN "--chip 910B3 -D hbm.gb_per_s=900 -D quant=w8a8");
    const char *json = shell_ok(
        "%s --json",
        sql_text("cubesim.db", "SELECT command FROM operators WHERE operator = 'embed_tokens'"));
    // The first launch finds L2 cold, as a run alone does.
    cr_assert_eq(
        json_field(json, "cycles"),
        strtod(sql_text("cubesim.db", "SELECT cycles FROM launches WHERE launch = 0"), NULL));
    json = shell_ok(
        "%s --json",
        sql_text("cubesim.db", "SELECT command FROM operators WHERE operator = 'mlp.down'"));
    cr_assert_eq(json_field(json, "macs"), 512 * 256);
}

Test(models, ranks_share_the_weights_and_pay_for_collectives)
{
    write_config("mixtral", "MixtralForCausalLM", ", \"num_local_experts\": 4");
    const double whole = json_field(cli_ok(RUN "-D batch=8 --json"), "weight_bytes");
    const char *json = cli_ok(RUN "-D batch=8 -D tp=2 -D ep=2 --json");
    const int copied = 2 * (6 * (2 + 4) + 1) * 256; // Each rank has all the norms and routers.
    cr_assert_eq(json_field(json, "weight_bytes"), (whole - copied) / 2 + copied);
    cr_assert_gt(json_field(json, "estimated_link_us"), 0);
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT kernel, count(*), message_bytes FROM launches"
                                            " JOIN operators USING (run_id, operator)"
                                            " WHERE basis = 'estimate' GROUP BY kernel"),
                     "all_gather|1|8000\nall_reduce|13|4096");

    // Two groups of two ranks have four sequences each, and a rank sends two tokens twice.
    cr_assert(strstr(cli_ok(RUN "-D batch=8 -D tp=2 -D ep=4"), "are estimates"));
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT DISTINCT ranks, message_bytes FROM operators"
                                            " WHERE kernel = 'all_to_all'"),
                     "4|2048");
}

#define DEEPSEEK LATENT ", \"q_lora_rank\": 64"
#define LATENT                                                                               \
    ", \"n_routed_experts\": 8, \"num_experts_per_tok\": 2, \"moe_intermediate_size\": 64, " \
    "\"n_group\": 1, \"topk_group\": 1, \"first_k_dense_replace\": 1, "                      \
    "\"kv_lora_rank\": 64, \"qk_nope_head_dim\": 32, \"qk_rope_head_dim\": 32, \"v_head_dim\": 32"

Test(models, shared_experts_are_summed_over_the_ranks_that_divide_them)
{
    write_config("deepseek_v3", "DeepseekV3ForCausalLM", DEEPSEEK ", \"moe_layer_freq\": 2");
    cli_ok(RUN "-D batch=8 -D tp=2 -D ep=4");
    // Layers 2 and 4 have experts. A rank keeps the sums of two of its group's four tokens.
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT layer, message_bytes FROM launches"
                                            " JOIN operators USING (run_id, operator)"
                                            " WHERE kernel = 'reduce_scatter' ORDER BY layer"),
                     "2|1024\n4|1024");
    write_config("deepseek_v3", "DeepseekV3ForCausalLM", DEEPSEEK ", \"topk_method\": \"gready\"");
    cr_assert(strstr(cli_fails(2, RUN), "topk_method is gready"));
}

Test(models, a_null_is_no_key_left_out)
{
    write_config("deepseek_v3", "DeepseekV3ForCausalLM",
                 LATENT ", \"q_lora_rank\": null, \"n_shared_experts\": null");
    // A layer has q, kv_a and its norm, kv_b, o, and two more norms. Five have a router with an
    // fp32 bias, and eight experts.
    const int attention = 256 * 4 * 64 + 256 * 96 + 64 + 64 * 4 * 64 + 4 * 32 * 256 + 2 * 256;
    const int mixture = 8 * (256 + 2 + 3 * 256 * 64);
    cr_assert_eq(json_field(cli_ok(RUN "--json"), "weight_bytes"),
                 2 * (6 * attention + 3 * 256 * 512 + 5 * mixture + 2 * 1000 * 256 + 256));
    write_config("deepseek_v3", "DeepseekV3ForCausalLM", LATENT);
    expect_contains(cli_fails(2, RUN), "q_lora_rank is missing");
}

Test(models, no_key_that_may_matter_is_ignored_without_a_word)
{
    write_config("llama", "LlamaForCausalLM",
                 ", \"quantize\": \"w8a8\", \"attention_chunk_size\": 64, \"eos_token_id\": 2, "
                 "\"use_qk_norm\": false, \"tie_word_embeddings\": 0");
    expect_contains(shell_ok("cubesim " RUN "2>&1"), "them: attention_chunk_size, quantize\n");
    // The head is a second table, since 0 is false.
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT weight_bytes FROM metrics"),
                     short_printf("%d", 2 * (6 * 256 * (2304 + 2) + 2 * 1000 * 256 + 256)).text);
    write_config("llama", "LlamaForCausalLM", ", \"mlp_bias\": \"false\"");
    cr_assert(strstr(cli_fails(2, RUN), "mlp_bias is false; it must be true or false, with no"));
}

Test(models, a_key_of_the_wrong_form_is_refused_by_name)
{
    static const char *const faults[][2] = {
        {", \"rope_scaling\": {\"type\": \"yarn\"}", "rope of type 'yarn' needs factor"},
        {", \"rope_scaling\": {\"factor\": \"4x\"}",
         "factor is the text \"4x\"; it must be a number"},
        {", \"rope_scaling\": 4", "rope_scaling is 4; it must be a list or an object"},
        {", \"n_shared_experts\": 0.5", "n_shared_experts is 0.5; it must be a whole number"},
        {", \"rms_norm_eps\": [1]", "rms_norm_eps is a list or an object; it must be a number"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        char *keys = mem_printf(DEEPSEEK "%s", faults[i][0]);
        write_config("deepseek_v3", "DeepseekV3ForCausalLM", keys);
        expect_contains(cli_fails(2, "run config.json -D context=1"), faults[i][1]);
        free(keys);
    }
}

Test(models, an_odd_form_that_is_plain_or_idle_is_taken)
{
    write_config(
        "llama", "LLaMAForCausalLM",
        ", \"rms_norm_eps\": \"1e-5\", \"tie_word_embeddings\": \"true\", \"n_group\": [], "
        "\"rope_parameters\": false, \"rope_scaling\": {\"type\": \"yarn\"}");
    cr_assert_eq(json_field(cli_ok(RUN "--json"), "weight_bytes"),
                 2 * (6 * 256 * (2304 + 2) + 1000 * 256 + 256));
}

Test(models, the_busiest_rank_is_simulated)
{
    // One token keeps at most two of four ranks busy, and an expert has three matrices.
    write_config("mixtral", "MixtralForCausalLM", ", \"num_local_experts\": 8");
    cli_ok(RUN "-D tp=4 -D ep=4 -D seed=1");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT min(macs) >= 3 * 256 * 512 FROM launches"
                                            " WHERE operator = 'experts'"),
                     "1");
    cr_assert(strstr(cli_fails(2, RUN "-D ep=4 -D batch=3"), "make batch a multiple of 4"));
}

Test(models, a_refusal_names_what_would_fit)
{
    write_llama();
    // A sequence's caches take 2 * 6 * 128 * 2 bytes for each of 2^20 tokens, which is 3 GiB.
    const char *error =
        cli_fails(2, "run config.json --timing-only -D context=1048575 -D batch=30");
    cr_assert(strstr(error, "cache 90.0") && strstr(error, "-D tp=2, or with -D batch=21"), "%s",
              error);
}

Test(models, what_cannot_be_modelled_is_refused_by_name)
{
    write_config("gpt2", "GPT2LMHeadModel", "");
    cr_assert(strstr(cli_fails(2, RUN), "GPT2LMHeadModel"));
    write_config("llama", "LlamaForSequenceClassification", "");
    cr_assert(strstr(cli_fails(2, RUN), "LlamaForSequenceClassification"));
    write_config("llama", "LlamaForCausalLM", ", \"hidden_act\": \"gelu\"");
    cr_assert(strstr(cli_fails(2, RUN), "hidden_act is gelu"));
    write_config("llama", "LlamaForCausalLM", ",");
    cr_assert(strstr(cli_fails(2, RUN), "config.json:3: this is not valid JSON"));
    write_llama();
    cr_assert(strstr(cli_fails(2, RUN "-D tp=3"), "does not divide num_attention_heads"));
    cr_assert(strstr(cli_fails(2, RUN "-D ep=2"), "no experts"));
    cr_assert(strstr(cli_fails(2, "run config.json -D tp=2"), "add --timing-only"));
    cr_assert(strstr(cli_fails(2, RUN "-D cube_tile=16x16x16"), "is for one kernel"));
    cr_assert(strstr(cli_fails(2, RUN "--sched fifo"), "is for one kernel"));
    const char *refusal = cli_fails(2, "emit config.json");
    cr_assert(strstr(refusal, "sequence of launches") && !strchr(refusal, '\n')[1], "%s", refusal);
    cr_assert(strstr(cli_fails(2, "tune config.json"), "sequence of launches"));
}

Test(models, a_users_family_is_stored_with_its_run)
{
    write_config("plain", "PlainForCausalLM", "");
    scratch_write("plain.lua",
                  "return require('model').family { architecture = 'PlainForCausalLM',\n"
                  "  layer = function(step, x)\n"
                  "    return step:linear('mix', x, { { 'mix', x.cols } })\n"
                  "  end }\n");
    const char *json = cli_ok(RUN "--json");
    cr_assert_eq(json_field(json, "macs"), 6 * 256 * 256 + 1000 * 256);
    shell_ok("rm plain.lua config.json");
    cr_assert_eq(json_field(cli_ok("run run:1 --timing-only --json"), "cycles"),
                 json_field(json, "cycles"));
    cr_assert(strstr(cli_ok("sweep run:1 -D batch=64,128 --csv -"), "tokens_per_s"));
    cr_assert(strstr(cli_ok("report run:1 --table launches"), "repeated"));
    cr_assert(strstr(cli_ok("compare 1 3"), "mix"));
}

Test(models, a_run_shows_what_auto_came_to_and_settles_it_again_when_repeated)
{
    write_config("llama", "LlamaForCausalLM", ", \"torch_dtype\": \"float16\"");
    shell_ok("mkdir tiny && mv config.json tiny");
    const char *json = cli_ok("run tiny -D tokens=auto -D tiling=auto --timing-only --json");
    cr_assert_eq(json_field(json, "context"), 4096);
    cr_assert_eq(json_field(json, "tokens"), 1);
    cr_assert_str_eq(json_field_text(json, "dtype"), "fp16");
    cr_assert_str_eq(json_field_text(json, "tiling"), "auto");
    json = cli_ok("run run:1 -D phase=prefill -D tokens=8 -D tiling=library --timing-only --json");
    cr_assert_eq(json_field(json, "context"), 0);
}

Test(models, a_strict_sweep_takes_no_stored_run_on_trust)
{
    write_llama();
    cli_ok(RUN "&& cubesim sweep config.json -D context=200");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM runs"), "1");
    for (int attempt = 0; attempt < 2; attempt++)
        cli_ok("sweep config.json -D context=200 --strict");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM runs"), "2");
}

static void write_two_launches(const char *second_dtype)
{
    char *text =
        mem_printf("return kernel { sched = 'static', launches = function(p, chip, sequence)\n"
                   "  local function buffer(name, use)\n"
                   "    return { sequence.buffer { name = name, dtype = 'fp32', shape = { 64, 256 "
                   "}, use = use,\n"
                   "      range = { 3, 3 } } }\n"
                   "  end\n"
                   "  for i, dtype in ipairs { 'fp32', '%s' } do\n"
                   "    sequence.launch { name = 'double', kernel = 'elementwise',\n"
                   "      settings = { op = 'mul_scalar', rows = 64, cols = 256, dtype = dtype },\n"
                   "      tensors = { x = i == 1 and buffer('x', 'input') or buffer 'y',\n"
                   "                  out = i == 1 and buffer 'y' or buffer('z', 'output') } }\n"
                   "  end\n"
                   "end }\n",
                   second_dtype);
    scratch_write("two.lua", text);
    free(text);
}

Test(models, a_launch_finds_the_last_ones_output_in_l2)
{
    write_two_launches("fp32");
    cli_ok("run two.lua --check --outputs out");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT hbm_read_bytes FROM launches"), "65536\n0");
    cr_assert_str_eq(shell_ok("tail -c 4 out/z.npy | od -An -f | tr -d ' \\n'"), "12");

    write_two_launches("fp16");
    const char *error = cli_fails(2, "run two.lua --timing-only");
    cr_assert(strstr(error, "two.lua:7: in the launch 'double#2'") && strstr(error, "does not fit"),
              "%s", error);
}
