// grouped_matmul and moe_mlp against their definitions, a row at a time.
#include "tests/kernels/maths.h"

#include <criterion/criterion.h>

TRIAL_SUITE(grouped_matmul);
TRIAL_SUITE(moe_mlp);

enum { MOST_GROUPS = 6, MOST_CHOSEN = 8 };

typedef struct {
    int64_t n, k, groups, rows[MOST_GROUPS];
    DType dtype;
    const char *b_layout;
    bool bias;
} Groups;

static Trial *grouped_trial(Groups p)
{
    int64_t m = 0;
    for (int64_t group = 0; group < p.groups; group++)
        m += p.rows[group];
    Trial *trial =
        trial_new("grouped_matmul", "m=%ld n=%ld k=%ld groups=%ld dtype=%s b_layout=%s bias=%d", m,
                  p.n, p.k, p.groups, dtype_names[p.dtype], p.b_layout, p.bias);
    const bool transposed = text_equal(p.b_layout, "col"), is_int8 = p.dtype == DTYPE_INT8;
    const double bound = is_int8 ? 127 : 1;
    const double *x = trial_input(trial, "x", p.dtype, SHAPE(m, p.k), -bound, bound);
    const double *w = trial_input(
        trial, "w", p.dtype, transposed ? SHAPE(p.groups, p.n, p.k) : SHAPE(p.groups, p.k, p.n),
        -bound, bound);
    const DType bias_dtype = p.dtype == DTYPE_FP16 ? DTYPE_FP16 : dtype_accumulator(p.dtype);
    const double *bias =
        p.bias ? trial_input(trial, "bias", bias_dtype, SHAPE(p.groups, p.n), -bound, bound) : NULL;
    double *group_rows = trial_input(trial, "group_rows", DTYPE_INT32, SHAPE(p.groups), 0, 0);
    const DType out_dtype = is_int8 ? DTYPE_INT32 : p.dtype;
    double *out =
        trial_output(trial, "out", out_dtype, SHAPE(m, p.n), tolerance_default(out_dtype));

    for (int64_t group = 0; group < p.groups; group++, w += p.k * p.n) {
        group_rows[group] = (double)p.rows[group];
        for (int64_t row = 0; row < p.rows[group]; row++, x += p.k, out += p.n) {
            if (transposed)
                for (int64_t col = 0; col < p.n; col++)
                    out[col] = dot(x, w + col * p.k, p.k);
            else
                linear(x, (Weight){.k = p.k, .n = p.n, .matrix = w}, out);
            if (bias)
                add_scaled(out, 1, bias + group * p.n, p.n);
        }
    }
    return trial;
}

Test(grouped_matmul, every_dtype_and_layout_with_empty_groups)
{
    static const Groups problems[] = {
        {1, 1, 1, {1}, DTYPE_FP16, "row", false},
        {53, 71, 4, {0, 37, 1, 0}, DTYPE_BF16, "col", true},
        {41, 23, 3, {16, 16, 16}, DTYPE_FP32, "row", true},
        {50, 100, 6, {3, 0, 0, 140, 2, 17}, DTYPE_FP16, "nz", true},
        {67, 45, 2, {5, 33}, DTYPE_INT8, "nz", true},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        Trial *trial = grouped_trial(problems[i]);
        expect_golden(trial, "");
        expect_golden(trial, "tiling=library");
        trial_free(trial);
    }
}

Test(grouped_matmul, any_schedule)
{
    Trial *trial = grouped_trial((Groups){97, 300, 3, {70, 9, 41}, DTYPE_FP16, "row", true});
    expect_golden_everywhere(trial);
    trial_free(trial);
}

Test(grouped_matmul, refuses_rows_that_are_not_there)
{
    expect_refused("grouped_matmul", "m=64 groups=3 group_rows=20x40x60", "adds up to 120");
    expect_refused("grouped_matmul", "m=64 groups=3 group_rows=32x32", "lists 2 values; give 3");
    expect_refused("grouped_matmul", "m=64 groups=2 group_rows=[-1,65]", "group_rows[0]");
    expect_refused("grouped_matmul", "b_layout=column", "row, col, nz");
}

typedef struct {
    int64_t tokens, hidden, intermediate, experts, local_experts, top_k;
    DType dtype;
} Mixture;

typedef struct {
    Trial *trial;
    Mixture p;
    DType row_dtype;
    double *x, *router, *out;
    Weight w1, w2;
} Layer;

// The logits are exact in fp32, so the kernel must choose just as the golden does, ties included.
static Layer layer_new(Mixture p)
{
    const bool is_int8 = p.dtype == DTYPE_INT8;
    const DType dtype = is_int8 ? DTYPE_BF16 : p.dtype;
    Trial *trial = trial_new(
        "moe_mlp",
        "tokens=%ld hidden=%ld intermediate=%ld experts=%ld local_experts=%ld top_k=%ld dtype=%s",
        p.tokens, p.hidden, p.intermediate, p.experts, p.local_experts, p.top_k,
        dtype_names[p.dtype]);
    Layer layer = {.trial = trial, .p = p, .row_dtype = dtype};
    layer.x = trial_coarse_input(trial, "x", dtype, SHAPE(p.tokens, p.hidden), 0.5);
    layer.router = trial_coarse_input(trial, "w_router", dtype, SHAPE(p.hidden, p.experts), 0.0625);
    layer.w1 =
        trial_weight(trial, "w1", dtype, SHAPE(p.local_experts, p.hidden, 2 * p.intermediate),
                     is_int8 ? "w1_scale" : NULL, NULL);
    layer.w2 = trial_weight(trial, "w2", dtype, SHAPE(p.local_experts, p.intermediate, p.hidden),
                            is_int8 ? "w2_scale" : NULL, NULL);
    layer.out =
        trial_output(trial, "out", dtype, SHAPE(p.tokens, p.hidden), tolerance_default(dtype));
    return layer;
}

static void apply_expert(const Layer *layer, int64_t expert, const double *x, double *y)
{
    const int64_t width = layer->p.intermediate;
    double *both = trial_array(layer->trial, 2 * width);
    linear(x, weight_at(layer->w1, expert), both);
    round_row(both, 2 * width, layer->row_dtype);
    for (int64_t i = 0; i < width; i++)
        both[i] = silu(both[i]) * both[width + i];
    round_row(both, width, layer->row_dtype);
    linear(both, weight_at(layer->w2, expert), y);
    round_row(y, layer->p.hidden, layer->row_dtype);
}

static void work_out(const Layer *layer)
{
    const Mixture p = layer->p;
    double *logits = trial_array(layer->trial, p.experts), *y = trial_array(layer->trial, p.hidden);
    double chosen[MOST_CHOSEN], weights[MOST_CHOSEN];
    for (int64_t token = 0; token < p.tokens; token++) {
        const double *x = layer->x + token * p.hidden;
        linear(x, (Weight){.k = p.hidden, .n = p.experts, .matrix = layer->router}, logits);
        find_best(logits, p.experts, p.top_k, chosen);
        for (int64_t slot = 0; slot < p.top_k; slot++)
            weights[slot] = logits[(int64_t)chosen[slot]];
        softmax(weights, p.top_k);
        for (int64_t slot = 0; slot < p.top_k; slot++) {
            if ((int64_t)chosen[slot] >= p.local_experts)
                continue;
            apply_expert(layer, (int64_t)chosen[slot], x, y);
            add_scaled(layer->out + token * p.hidden, weights[slot], y, p.hidden);
        }
    }
}

Test(moe_mlp, floats_and_int8_with_all_or_some_of_the_experts)
{
    static const Mixture problems[] = {
        {1, 16, 16, 1, 1, 1, DTYPE_FP16},   {37, 83, 45, 11, 11, 3, DTYPE_FP16},
        {3, 64, 32, 40, 40, 8, DTYPE_BF16}, // Most experts get no token.
        {150, 48, 20, 7, 2, 7, DTYPE_BF16}, // Every expert gets every token.
        {29, 100, 70, 6, 6, 2, DTYPE_INT8}, {70, 96, 33, 16, 5, 5, DTYPE_INT8},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        const Layer layer = layer_new(problems[i]);
        work_out(&layer);
        expect_golden(layer.trial, "");
        expect_golden(layer.trial, "nz=false");
        expect_golden(layer.trial, "tiling=library");
        trial_free(layer.trial);
    }
}

Test(moe_mlp, any_schedule)
{
    const Layer layer = layer_new((Mixture){45, 72, 40, 9, 6, 3, DTYPE_BF16});
    work_out(&layer);
    expect_golden_everywhere(layer.trial);
    trial_free(layer.trial);
}

Test(moe_mlp, weights_that_outgrow_l2_take_the_tall_tiles)
{
    const Layer layer = layer_new((Mixture){190, 256, 176, 6, 4, 4, DTYPE_BF16});
    work_out(&layer);
    expect_golden(layer.trial, "l2.size_mib=1");
    trial_free(layer.trial);
    expect_checks("moe_mlp", "tokens=250 hidden=300 intermediate=310 experts=4 top_k=2 dtype=int8 "
                             "l2.size_mib=1");
}

Test(moe_mlp, gives_zeros_if_every_token_goes_to_another_chip)
{
    const Layer layer = layer_new((Mixture){5, 32, 16, 4, 2, 2, DTYPE_BF16});
    for (int i = 0; i < 5 * 32; i++)
        layer.x[i] = 1;
    for (int i = 0; i < 32 * 4; i++)
        layer.router[i] = i % 4;
    expect_golden(layer.trial, "");
    expect_golden(layer.trial, "tiling=library");
    trial_free(layer.trial);
}

Test(moe_mlp, refuses_a_negative_expert)
{
    Trial *trial = trial_new("moe_mlp", "case=tiny routed=true");
    double *ids = trial_input(trial, "expert_ids", DTYPE_INT32, SHAPE(4, 2), 0, 4);
    expect_golden(trial, "");
    ids[7] = -1;
    expect_failure(trial, "", STATUS_INVALID, "expert_ids[3, 1] is -1");
    trial_free(trial);
}

Test(moe_mlp, refuses_more_experts_than_there_are)
{
    expect_refused("moe_mlp", "experts=8 top_k=9", "top_k is 9, and cannot exceed experts");
    expect_refused("moe_mlp", "experts=8 local_experts=9", "local_experts is 9");
    expect_refused("moe_mlp", "dtype=int16", "bf16, fp16, fp32, int8");
}
