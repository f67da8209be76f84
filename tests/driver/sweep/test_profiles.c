// Profiles: how they are read, which kernel each op becomes, and what the replay carries in L2.
#include "driver/sweep/configs.h"
#include "driver/sweep/profile/sampling.h"
#include "driver/sweep/trial.h"
#include "tests/driver/sweep/results.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(profiles, .init = scratch_enter, .fini = scratch_leave);

#define SAMPLES SOURCE_DIR "/tests/driver/sweep/"
#define HEADER \
    "Name,Type,Input Shapes,Input Data Types,Output Shapes,Output Data Types,Duration(us)\n"
#define H "FLOAT16"
#define HHH H ";" H ";" H

typedef struct {
    const char *type, *shapes, *dtypes, *out_shapes, *out_dtypes;
    const char *expected; // It is the settings, or the start of why the op is skipped.
} Op;

static void write_ops(const Op *ops, size_t count, int repeats)
{
    Text text = {0};
    text_printf(&text, HEADER);
    for (size_t i = 0; i < count * (size_t)repeats; i++) {
        const Op *op = &ops[i % count];
        text_printf(&text, "op%zu,%s,\"\"\"%s\"\"\",%s,\"\"\"%s\"\"\",%s,100\n", i, op->type,
                    op->shapes, op->dtypes, op->out_shapes, op->out_dtypes);
    }
    scratch_write("p.csv", text.items);
    VEC_FREE(&text);
}

static Configs open_profile(const char *path)
{
    Configs configs;
    Diag diag = {0};
    const Settings grid = {0};
    const ConfigsRequest request = {.grid = &grid, .csv_path = path};
    expect_ok(configs_open(&configs, &request, &diag), &diag);
    return configs;
}

// Each kernel must also accept its settings.
static void expect_mapped(const Op *ops, size_t count)
{
    write_ops(ops, count, 1);
    Configs configs = open_profile("p.csv");
    for (size_t i = 0; i < count; i++) {
        const ProfileOp *op = &configs.profile.ops.items[i];
        const char *reason = profile_operator(&configs.profile, op)->skip_reason;
        if (reason) {
            cr_expect(text_after(reason, ops[i].expected), "%s %s: %s", ops[i].type, ops[i].shapes,
                      reason);
            continue;
        }
        Settings cells = {0};
        configs_cells(&configs, op->position, &cells);
        Settings settings = settings_among(&cells);
        Text text = {0};
        VEC_EACH (setting, &settings.list)
            text_printf(&text, text.count ? " %s=%s" : "%.0s%s", setting->name, setting->text);
        cr_expect_str_eq(text.items, ops[i].expected, "%s %s: %s", ops[i].type, ops[i].shapes,
                         text.items);
        Diag diag = {0};
        Run *run = run_open(&settings, &(RunOptions){.timing_only = true}, &diag);
        cr_expect(run, "%s: %s", text.items, diag.message);
        run_free(run);
        VEC_FREE(&text);
        settings_free(&settings);
        settings_free(&cells);
    }
    configs_free(&configs);
}

Test(profiles, map_arithmetic)
{
    const Op ops[] = {
        {"Add", "8,64;8,64", "FLOAT;DT_BF16", "8,64", "FLOAT",
         "elementwise op=add rows=8 cols=64 dtype=fp32 y_dtype=bf16"},
        {"Mul", "64;2,4,64", H ";" H, "2,4,64", H,
         "elementwise op=mul dtype=fp16 shape=8x64 x_shape=8x64 y_shape=1x64"},
        {"RealDiv", "2,4,3,64;2,4,1,1", H ";" H, "2,4,3,64", H,
         "elementwise op=div dtype=fp16 shape=8x192 x_shape=8x192 y_shape=8x1"},
        {"Sub", "8,1;64", H ";FLOAT", "8,64", "FLOAT",
         "elementwise op=sub dtype=fp32 y_dtype=fp16 shape=8x64 x_shape=1x64 y_shape=8x1"},
        {"RealDiv", "512;", H ";" H, "512", H,
         "elementwise op=div dtype=fp16 shape=512 x_shape=512 y_shape=1"},
        {"Add", ";", "FLOAT;FLOAT", "", "FLOAT",
         "elementwise op=add_scalar rows=1 cols=1 dtype=fp32"},
        {"Cast", "2,9", "INT64", "2,9", "INT32",
         "elementwise op=cast rows=2 cols=9 dtype=int64 out_dtype=int32"},
        {"Cast", "8", "BOOL", "8", H,
         "elementwise op=cast rows=1 cols=8 dtype=bool out_dtype=fp16"},
        {"Greater", "8;", "FLOAT;FLOAT", "8", "BOOL",
         "elementwise op=less dtype=fp32 out_dtype=bool shape=8 x_shape=8 y_shape=1"},
        {"MaskedFill", "4,8,8;1,8,8;", H ";BOOL;" H, "4,8,8", H,
         "elementwise op=masked_fill dtype=fp16 shape=4x64 x_shape=4x64 y_shape=1x64"},
        {"BroadcastTo", "1,1,64;3", H ";INT64", "2,4,64", H,
         "elementwise op=copy dtype=fp16 shape=8x64 x_shape=1x64"},
        {"Fill", "2;", "INT64;FLOAT", "8,64", "FLOAT",
         "elementwise op=fill rows=8 cols=64 dtype=fp32"},
        {"Add", "8,64;8,32", H ";" H, "8,64", H, "its shapes do not broadcast"},
        {"Add", "8;8", "INT64;INT64", "8", "INT64", "the kernel lacks"},
        {"Exp", "0,64", H, "0,64", H, "its input is empty"},
        {"Exp", "-1,64", H, "-1,64", H, "the profile has no input shape"},
        {"Pows", "8,64;", H ";" H, "8,64", H, "its work depends on the exponent"},
    };
    expect_mapped(ops, COUNT_OF(ops));
}

Test(profiles, map_ops_along_an_axis)
{
    const Op ops[] = {
        {"ReduceSumD", "4,6,32", H, "4,32", H,
         "reduce op=sum dtype=fp16 outer=4 length=6 inner=32"},
        {"ReduceMean", "8,8;1", H ";INT64", "1,8", H,
         "reduce op=mean dtype=fp16 outer=1 length=8 inner=8"},
        {"ReduceMax", "4,6;2", H ";INT64", "", H,
         "reduce op=max dtype=fp16 outer=1 length=24 inner=1"},
        {"ReduceSum", "4,6,32;2", H ";INT64", "6", H, "it reduces axes that are not"},
        {"TopKV2", "4,64;", H ";INT32", "4,3;4,3", H ";INT32",
         "top_k k=3 dtype=fp16 outer=4 length=64 inner=1"},
        {"Transpose", "1,6,4,32;4", H ";INT64", "1,4,6,32", H,
         "transpose dtype=fp16 shape=6x4x32 perm=1x0x2"},
        {"Transpose", "2,6,32;3", H ";INT64", "2,32,6", H,
         "transpose dtype=fp16 shape=2x6x32 perm=0x2x1"},
        {"Transpose", "32,32;2", H ";INT64", "32,32", H,
         "transpose dtype=fp16 shape=32x32 perm=1x0"},
        {"Transpose", "8,8,8;3", H ";INT64", "8,8,8", H, "its shapes do not show which"},
        {"Slice", "4,8,64;3;3", H ";INT64;INT64", "4,2,64", H,
         "slice rows=4 cols=512 dtype=fp16 width=128"},
        {"Slice", "4,8;2;2", H ";INT64;INT64", "2,2", H, "it cuts more than one axis"},
        {"SplitVD", "4,96", H, "4,64;4,32", H ";" H, "split rows=4 dtype=fp16 widths=64x32"},
        {"Split", ";4,96", "INT32;" H, "2,96;2,96", H ";" H,
         "split rows=1 dtype=fp16 widths=192x192"},
        {"ConcatV2D", "4,2,16;4,1,16", H ";" H, "4,3,16", H,
         "concat rows=4 dtype=fp16 widths=32x16"},
        {"GatherV2", "100,64;2,5;1", H ";INT64;INT64", "2,5,64", H,
         "embedding cols=64 dtype=fp16 tokens=10 table_rows=100"},
        {"GatherV2", "100,64;5;1", H ";INT64;INT64", "100,5", H, "it does not choose along"},
    };
    expect_mapped(ops, COUNT_OF(ops));
}

Test(profiles, map_the_operators_of_a_layer)
{
    const Op ops[] = {
        {"AddRmsNorm", "2,4,64;2,4,64;64", HHH, "2,4,64", H,
         "add_rmsnorm rows=8 cols=64 dtype=fp16"},
        {"LayerNormV4", "2,4,64;2;4,64;4,64", H ";INT32;" H ";" H, "2,4,64", H,
         "layernorm rows=2 cols=256 dtype=fp16"},
        {"RotaryMul", "16,2,4,32;16,1,1,32;16,1,1,32", HHH, "16,2,4,32", H,
         "rope batch=1 dtype=fp16 length=16 q_heads=8 k_heads=0 dim=32 layout=BSND"},
        {"RotaryPositionEmbedding", "2,4,16,32;2,1,16,32;2,1,16,32", HHH, "2,4,16,32", H,
         "rope batch=2 dtype=fp16 length=16 q_heads=4 k_heads=0 dim=32 layout=BNSD "
         "per_sequence=true"},
        {"ApplyRotaryPosEmb", "2,16,4,32;2,16,1,32;1,16,1,32;1,16,1,32", HHH ";" H, "2,16,4,32", H,
         "rope batch=2 dtype=fp16 length=16 q_heads=4 k_heads=1 dim=32 layout=BSND"},
        {"MoeGatingTopKSoftmax", "16,8;", H ";BOOL", "16,2;16,2", H ";INT32",
         "moe_gating dtype=fp16 tokens=16 experts=8 top_k=2"},
        {"GroupedMatmul", "64,32;4,48,32;;;;;;4", H ";" H, "64,48", H,
         "grouped_matmul m=64 n=48 k=32 dtype=fp16 b_layout=col groups=4"},
        {"GroupedMatmul", "8,32;16,32,48", H ";" H, "8,48", H, "its work depends on which groups"},
    };
    expect_mapped(ops, COUNT_OF(ops));
}

#define SIZES(q_len) "attention batch=2 dtype=fp16 q_heads=4 kv_heads=2 q_len=" #q_len " kv_len=48 "

Test(profiles, map_attention_only_where_its_work_shows)
{
    const Op ops[] = {
        {"FlashAttentionScore", "48,2,256;48,2,128;48,2,128;;;;2048,2048", HHH, "2,4,48,8", "FLOAT",
         SIZES(48) "qk_dim=64 v_dim=64 causal=true input_layout=bsnd"},
        {"FlashAttentionScore", "2,48,256;2,48,128;2,48,64", HHH, "2,4,48,8", "FLOAT",
         SIZES(48) "qk_dim=64 v_dim=32 input_layout=bsnd"},
        {"PromptFlashAttention", "2,4,16,64;2,2,48,64;2,2,48,64", HHH, "2,4,16,64", H,
         SIZES(16) "qk_dim=64 v_dim=64 input_layout=bsnd"},
        {"FusedInferAttentionScore", "2,1,4,64;2,48,2,64;2,48,2,64;;2,1,48", HHH, "2,1,4,64", H,
         SIZES(1) "qk_dim=64 v_dim=64 input_layout=bsnd"},
        {"IncreFlashAttention", "2,1,512;2,48,256;2,48,256", HHH, "2,1,512", H,
         SIZES(1) "qk_dim=128 v_dim=128 input_layout=bsnd"},
        {"FusedInferAttentionScore", "48,4,64;48,2,64;48,2,64;;2048,2048;1;1",
         HHH ";;BOOL;INT64;INT64", "48,4,64", H,
         "attention batch=1 dtype=fp16 q_heads=4 kv_heads=2 q_len=48 kv_len=48 qk_dim=64 v_dim=64 "
         "causal=true input_layout=tnd"},
        {"FusedInferAttentionScore", "48,4,64;48,2,64;48,2,64;;2048,2048;3;3",
         HHH ";;BOOL;INT64;INT64", "48,4,64", H, "its work depends on the sequences' lengths"},
        {"FusedInferAttentionScore", "2,4,64;9,128,128;9,128,128;;;2;2;;;;;;;;2,4",
         HHH ";;;INT64;INT64;;;;;;;;INT32", "2,4,64", H, "its work depends on how full"},
        {"PromptFlashAttention", "2,4,16,64;2,2,48,64;2,2,48,64;;16,48", HHH, "2,4,16,64", H,
         "its work depends on what its mask hides"},
        {"PromptFlashAttention", "2,16,512;2,48,256;2,48,256", HHH, "2,16,512", H,
         "its shapes do not show its heads"},
        {"FlashAttentionScore", "48,2,256;48,2,128;48,2,128;;2304", HHH ";;UINT8", "2,4,48,8",
         "FLOAT", "the kernel has no dropout"},
        // This one has no gaps for the inputs that it lacks, and the next is MLA's prefill.
        {"FlashAttentionScore", "2,4,48,64;2,2,48,64;2,2,48,64;2048,2048", HHH ";BOOL", "2,4,48,8",
         "FLOAT", SIZES(48) "qk_dim=64 v_dim=64 causal=true input_layout=bsnd"},
        {"FusedInferAttentionScore",
         "2,4,48,64;2,2,48,64;2,2,48,64;;;;;;;;;;;;;;;;;;;;;;2,4,48,32;2,2,48,32", HHH, "2,4,48,64",
         H, SIZES(48) "qk_dim=96 v_dim=64 input_layout=bsnd rope_dim=32"},
    };
    expect_mapped(ops, COUNT_OF(ops));
}

// Each product's weight has the size of the activations, and the Add's second input is two ops old.
static const Op layer[] = {
    {"Exp", "256,256", H, "256,256", H, NULL},
    {"MatMul", "256,256;256,256", H ";" H, "256,256", H, NULL},
    {"Unknown", "65536", H, "65536", H, NULL},
    {"Add", "256,256;256,256", H ";" H, "256,256", H, NULL},
};

// The first result has been read for the last time when the third is written.
Test(profiles, share_results_and_reuse_their_memory)
{
    write_ops(layer, COUNT_OF(layer), 1);
    Configs configs = open_profile("p.csv");
    Chip chip;
    cr_assert(chip_load(&chip, "910B1", NULL, &(Diag){0}));
    Sharing sharing = sharing_infer(&configs.profile, &chip);
    Text buffers = {0};
    VEC_EACH (use, &sharing.uses)
        text_printf(&buffers, use->writes ? ">%d " : "%d ", (int)use->buffer);
    cr_expect_str_eq(buffers.items, "1 >2 2 3 >4 4 >2 2 4 >6 ");
    VEC_FREE(&buffers);
    sharing_free(&sharing);
    configs_free(&configs);
}

static const char *hbm_reads(void)
{
    return column_of(cli_ok("validate p.csv --csv -"), "hbm_read_bytes");
}

// The sizes are 128 KiB, so an op that finds its inputs in L2 reads less than that.
Test(profiles, carry_l2_through_replayed_and_skipped_ops)
{
    write_ops(layer, COUNT_OF(layer), 1);
    cr_expect_str_eq(hbm_reads(), "131072|131072|0");
    cr_expect_str_eq(column_of(cli_ok("validate p.csv --l2 cold --csv -"), "hbm_read_bytes"),
                     "131072|262144|262144");

    const Op flushed[] = {layer[0], {"Unknown", "150000000", H, "1", H, NULL}, layer[1]};
    write_ops(flushed, COUNT_OF(flushed), 1);
    cr_expect_str_eq(hbm_reads(), "131072|262144");

    // No op could go through a tensor of 4 GB in its 100 us.
    const Op picked[] = {layer[0], {"Unknown", "2000000000", H, "1", H, NULL}, layer[1]};
    write_ops(picked, COUNT_OF(picked), 1);
    cr_expect_str_eq(hbm_reads(), "131072|131072");
}

// `elementwise` has one schedule, so any gain would come from a difference in L2.
Test(profiles, try_auto_from_the_same_l2)
{
    write_ops(layer, COUNT_OF(layer), 1);
    cli_ok("validate p.csv -D l2.size_mib=0.5");
    cr_expect_str_eq(sql_text("cubesim.db",
                              "SELECT type, auto_us = simulated_us FROM"
                              " profile_operators WHERE command LIKE '%%elementwise%%'"),
                     "Exp|1\nAdd|1");
}

Test(profiles, simulate_few_of_many_equal_ops)
{
    write_ops(layer, COUNT_OF(layer), 100);
    cli_ok("validate p.csv");
    cr_expect_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM sweep_rows WHERE status = 'ok'"),
                     "300");
    cr_expect_str_eq(sql_text("cubesim.db", "SELECT sum(launches) <= 8 FROM profile_operators"),
                     "1");
    const char *runs = sql_text("cubesim.db", "SELECT count(*) FROM runs");
    cli_ok("validate p.csv");
    cr_expect_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM runs"), runs);

    const char *report = cli_ok("validate p.csv --budget 2");
    expect_contains(report, "200 ops: 20.00 ms, which is 50.0% of compute");
    expect_contains(report, "raise --budget");
}

// The file is sorted by name. Of its 600 us of compute, 100 have no kernel.
Test(profiles, summarise_kernel_details)
{
    const ShellResult result =
        shell("cubesim validate '" SAMPLES "kernel_details.csv' --csv o.csv");
    cr_assert_eq(result.status, 0, "%s", result.err);
    expect_contains(result.err, "those of a 910B4");
    expect_contains(result.out, "5 ops: 600.00 us of compute, and 400.00 us of communication");
    expect_contains(result.out, "3 ops: 500.00 us, which is 83.3% of compute and 50.0% of device");
    expect_contains(strstr(result.out, "skipped"), "RmsNormGrad");
    cr_expect_str_eq(column_of(file_text("o.csv"), "id"), "norm|linear|add");
    cr_expect_str_eq(cli_ok("report --sweep 1"), result.out);
    cli_ok("report --sweep 1 --html page.html");
    expect_contains(file_text("page.html"), "\"profile_operators\":");

    // The suggested command is the product's, and the result can be validated again.
    const char *command = sql_text("cubesim.db", "SELECT command FROM profile_operators"
                                                 " WHERE type = 'MatMulV2'");
    expect_contains(strstr(result.out, "Most to gain"), command);
    cr_expect_eq(json_field(shell_ok("%s --json", command), "macs"), 64 * 256 * 128);
    cr_expect_str_eq(column_of(cli_ok("validate o.csv --csv -"), "status"), "ok|ok|ok");
}

Test(profiles, without_shapes_say_how_to_take_them)
{
    scratch_write("p.csv", "Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)\n"
                           "1,a,N/A,N/A,17.5,3.2\n");
    expect_contains(cli_fails(2, "validate p.csv"), "record_shapes=True");
    scratch_write("p.csv", HEADER "a,MatMulV2,N/A,N/A,N/A,N/A,5\n");
    expect_contains(cli_fails(2, "validate p.csv"), "--task-time=l1");
    scratch_write("p.csv", HEADER "a,Conv2D,\"1,3,8,8\",FLOAT,\"1,3,8,8\",FLOAT,5\n");
    expect_contains(cli_fails(2, "validate p.csv"), "skipped Conv2D: no bundled kernel");
    scratch_write("p.csv", "OP Type,Core Type,Count,Total Time(us)\nAdd,AI_CORE,3,12\n");
    expect_contains(cli_fails(2, "validate p.csv"), "a row for each op");
}

Test(profiles, name_a_row_whose_duration_is_no_time)
{
    scratch_write("p.csv", HEADER "a,Exp,8,FLOAT,8,FLOAT,5\nb,Exp,8,FLOAT,8,FLOAT,#REF!\n");
    const ShellResult result = shell("cubesim validate p.csv");
    expect_contains(result.err, "p.csv:3: the duration is not a time");
    expect_contains(result.out, "Replayed   1 op");
}
