// attention_post, mla_prolog and mla_decode against their definitions, one token at a time.
#include "tests/kernels/maths.h"

#include <criterion/criterion.h>

TRIAL_SUITE(attention_post);
TRIAL_SUITE(mla_prolog);
TRIAL_SUITE(mla_decode);

// The sizes that all the small cases share.
enum { RQ = 64, DN = 32, DR = 32, R = 64, DV = 32, MOST_HEADS = 32 };

// One token's heads, [heads, R], through w_uv and w_o.
static void project(const double *x, Weight w_uv, Weight w_o, DType dtype, double *out)
{
    double u[MOST_HEADS * DV];
    for (int64_t head = 0; head < w_o.k / DV; head++)
        linear(x + head * R, weight_at(w_uv, head), u + head * DV);
    round_row(u, w_o.k, dtype);
    linear(u, w_o, out);
}

typedef struct {
    const char *settings;
    int64_t b, s, n, h;
    DType dtype;
    bool quant_uv, smooth_uv, quant_o, smooth_o;
} Post;

static Trial *post_trial(Post p)
{
    Trial *trial = trial_new("attention_post", "%s", p.settings);
    double *x = trial_input(trial, "x", p.dtype, SHAPE(p.b, p.s, p.n, R), -2, 2);
    memset(x, 0, (size_t)p.n * R * sizeof *x); // a token of zeros must not divide by zero
    const Weight w_uv =
        trial_weight(trial, "w_uv", p.dtype, SHAPE(p.n, R, DV), p.quant_uv ? "w_uv_scale" : NULL,
                     p.smooth_uv ? "w_uv_smooth" : NULL);
    const Weight w_o =
        trial_weight(trial, "w_o", p.dtype, SHAPE(p.n * DV, p.h), p.quant_o ? "w_o_scale" : NULL,
                     p.smooth_o ? "w_o_smooth" : NULL);
    const Tolerance plain = p.dtype == DTYPE_BF16 ? WITHIN(0.006, 0.02) : WITHIN(0.002, 0.004);
    double *out = trial_output(trial, "post_out", p.dtype, SHAPE(p.b, p.s, p.h),
                               p.quant_uv || p.quant_o ? WITHIN(0.006, 0.05) : plain);
    for (int64_t token = 0; token < p.b * p.s; token++)
        project(x + token * p.n * R, w_uv, w_o, p.dtype, out + token * p.h);
    return trial;
}

Test(attention_post, small_cases_under_any_schedule)
{
    static const Post cases[] = {
        {"case=tiny", 4, 1, 4, 128, DTYPE_FP16, false, false, true, true},
        {"case=ragged", 6, 2, 5, 200, DTYPE_BF16, false, false, false, false},
        {"case=ragged_quant", 21, 2, 19, 160, DTYPE_FP16, true, false, true, false},
        {"case=ragged dtype=fp16 quant_w_uv=1 smooth_w_uv=1", 6, 2, 5, 200, DTYPE_FP16, true, true,
         false, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Trial *trial = post_trial(cases[i]);
        expect_golden_everywhere(trial);
        trial_free(trial);
    }
    expect_refused("attention_post", "case=tiny tile_b=3", "tile_b (3) must divide b (4)");
}

typedef struct {
    int64_t b, s, n, h, blocks, block_size;
    DType dtype;
    bool quant;
} Prolog;

typedef struct {
    double *q_nope, *q_rope, *kv_cache, *kr_cache;
} PrologResult;

static void rope(const double *u, const double *cos, const double *sin, DType dtype, double *out)
{
    for (int64_t i = 0; i < DR / 2; i++) {
        out[i] = u[2 * i] * cos[i] - u[2 * i + 1] * sin[i];
        out[DR / 2 + i] = u[2 * i + 1] * cos[DR / 2 + i] + u[2 * i] * sin[DR / 2 + i];
    }
    round_row(out, DR, dtype);
}

static void linear_rounded(const double *x, Weight weight, DType dtype, double *out)
{
    linear(x, weight, out);
    round_row(out, weight.n, dtype);
}

static double *cache_of(Trial *trial, const Prolog *p, const char *name, int64_t features)
{
    const Shape shape = SHAPE(p->blocks, p->block_size, 1, features);
    trial_input(trial, name, p->dtype, shape, -2, 2);
    return trial_output(trial, name, p->dtype, shape,
                        p->dtype == DTYPE_BF16 ? WITHIN(0.008, 0.03) : WITHIN(0.001, 0.004));
}

// Makes up the prolog's other inputs, and fills `result`, whose queries the caller has allocated.
static void prolog(Trial *trial, const Prolog *p, const double *slots, PrologResult *result)
{
    const DType dtype = p->dtype;
    const double *x = trial_input(trial, "x", dtype, SHAPE(p->b, p->s, p->h), -2, 2);
    const Weight w_dq = trial_weight(trial, "w_dq", dtype, SHAPE(p->h, RQ), NULL, NULL);
    const Weight w_uq = trial_weight(trial, "w_uq_qr", dtype, SHAPE(RQ, p->n * (DN + DR)),
                                     p->quant ? "w_uq_qr_scale" : NULL, "smooth_cq");
    const Weight w_uk = trial_weight(trial, "w_uk", dtype, SHAPE(p->n, DN, R), NULL, NULL);
    const Weight w_dkv = trial_weight(trial, "w_dkv_kr", dtype, SHAPE(p->h, R + DR), NULL, NULL);
    const double *gamma_cq = trial_input(trial, "gamma_cq", dtype, SHAPE(RQ), 0.5, 1.5);
    const double *gamma_ckv = trial_input(trial, "gamma_ckv", dtype, SHAPE(R), 0.5, 1.5);
    const double *sin = trial_input(trial, "sin", dtype, SHAPE(p->b, p->s, DR), -1, 1);
    const double *cos = trial_input(trial, "cos", dtype, SHAPE(p->b, p->s, DR), -1, 1);
    result->kv_cache = cache_of(trial, p, "kv_cache", R);
    result->kr_cache = cache_of(trial, p, "kr_cache", DR);

    for (int64_t token = 0; token < p->b * p->s; token++) {
        double cq[RQ], q[MOST_HEADS * (DN + DR)], kv[R + DR];
        linear_rounded(x + token * p->h, w_dq, dtype, cq);
        rms_norm(cq, RQ, 1e-5, gamma_cq);
        round_row(cq, RQ, dtype);
        linear_rounded(cq, w_uq, dtype, q);
        for (int64_t head = 0; head < p->n; head++) {
            const int64_t row = token * p->n + head;
            const double *own = q + head * (DN + DR);
            linear_rounded(own, weight_at(w_uk, head), dtype, result->q_nope + row * R);
            rope(own + DN, cos + token * DR, sin + token * DR, dtype, result->q_rope + row * DR);
        }
        const int64_t slot = (int64_t)slots[token];
        linear_rounded(x + token * p->h, w_dkv, dtype, kv);
        rms_norm(kv, R, 1e-5, gamma_ckv);
        round_row(kv, R, dtype);
        memcpy(result->kv_cache + slot * R, kv, R * sizeof *kv);
        rope(kv + R, cos + token * DR, sin + token * DR, dtype, result->kr_cache + slot * DR);
    }
}

Test(mla_prolog, several_tokens_per_sequence)
{
    static const Prolog problems[] = {
        {2, 3, 4, 256, 1, 16, DTYPE_FP16, false},
        {7, 5, 3, 100, 3, 16, DTYPE_BF16, false},
        {3, 2, 5, 96, 1, 16, DTYPE_FP16, true},
        {27, 5, 2, 48, 9, 16, DTYPE_FP16, false}, // the library takes two bands
    };
    for (const Prolog *p = problems; p < problems + COUNT_OF(problems); p++) {
        Trial *trial = trial_new(
            "mla_prolog", "case=tiny b=%ld s=%ld n=%ld h=%ld dtype=%s quant=%d smooth=1 nz=%d",
            p->b, p->s, p->n, p->h, dtype_names[p->dtype], p->quant, p->quant);
        double *slots = trial_input(trial, "cache_index", DTYPE_INT64, SHAPE(p->b, p->s), 0, 0);
        for (int64_t token = 0; token < p->b * p->s; token++)
            slots[token] = (double)((token * 7 + 3) % (p->blocks * p->block_size));
        const Tolerance tolerance = p->quant ? WITHIN(0.03, 0.05) : tolerance_default(p->dtype);
        PrologResult result = {
            .q_nope =
                trial_output(trial, "q_nope", p->dtype, SHAPE(p->b, p->s, p->n, R), tolerance),
            .q_rope =
                trial_output(trial, "q_rope", p->dtype, SHAPE(p->b, p->s, p->n, DR), tolerance),
        };
        prolog(trial, p, slots, &result);
        expect_golden_everywhere(trial);
        expect_golden(trial, "tiling=library");
        trial_free(trial);
    }
}

typedef struct {
    const char *settings;
    int64_t b, n, s2, block_size, h, lengths[5];
    DType dtype;
    bool quant;
} Decode;

static const Decode ragged = {"case=ragged",        5,          32,   150, 32, 328,
                              {150, 1, 64, 33, 95}, DTYPE_FP16, false};

static int64_t slot_of(const double *table_row, int64_t block_size, int64_t token)
{
    return (int64_t)table_row[token / block_size] * block_size + token % block_size;
}

// One head of one sequence attends to its cached tokens. `out` starts as zeros.
static void paged_attention(const PrologResult *t, int64_t row, const double *table_row,
                            int64_t block_size, int64_t length, double *out)
{
    double *scores = MEM_NEW(double, (size_t)length);
    for (int64_t token = 0; token < length; token++) {
        const int64_t slot = slot_of(table_row, block_size, token);
        scores[token] = (dot(t->q_nope + row * R, t->kv_cache + slot * R, R) +
                         dot(t->q_rope + row * DR, t->kr_cache + slot * DR, DR)) /
                        sqrt(R + DR);
    }
    softmax(scores, length);
    for (int64_t token = 0; token < length; token++)
        add_scaled(out, scores[token], t->kv_cache + slot_of(table_row, block_size, token) * R, R);
    free(scores);
}

static Trial *decode_trial(const Decode *p)
{
    Trial *trial = trial_new("mla_decode", "%s", p->settings);
    const int64_t width = ceil_div(p->s2, p->block_size), blocks = p->b * width;
    double *lengths = trial_input(trial, "act_seqs", DTYPE_INT32, SHAPE(p->b), 0, 0);
    double *table = trial_input(trial, "block_table", DTYPE_INT32, SHAPE(p->b, width), -1, -1);
    double *slots = trial_input(trial, "cache_index", DTYPE_INT64, SHAPE(p->b, 1), 0, 0);
    for (int64_t i = 0; i < p->b; i++) {
        lengths[i] = (double)p->lengths[i];
        for (int64_t j = 0; j * p->block_size < p->lengths[i]; j++)
            table[i * width + j] = (double)(((i * width + j) * 7 + 1) % blocks);
        slots[i] = (double)slot_of(table + i * width, p->block_size, p->lengths[i] - 1);
    }

    PrologResult t = {.q_nope = trial_array(trial, p->b * p->n * R),
                      .q_rope = trial_array(trial, p->b * p->n * DR)};
    prolog(trial, &(Prolog){p->b, 1, p->n, p->h, blocks, p->block_size, p->dtype, p->quant}, slots,
           &t);
    const Weight w_uv = trial_weight(trial, "w_uv", p->dtype, SHAPE(p->n, R, DV), NULL, NULL);
    const Weight w_o =
        trial_weight(trial, "w_o", p->dtype, SHAPE(p->n * DV, p->h), "w_o_scale", NULL);
    double *out =
        trial_output(trial, "post_out", p->dtype, SHAPE(p->b, 1, p->h), WITHIN(0.03, 0.1));
    for (int64_t i = 0; i < p->b; i++) {
        double *context = trial_array(trial, p->n * R);
        for (int64_t head = 0; head < p->n; head++)
            paged_attention(&t, i * p->n + head, table + i * width, p->block_size, p->lengths[i],
                            context + head * R);
        round_row(context, p->n * R, p->dtype);
        project(context, w_uv, w_o, p->dtype, out + i * p->h);
    }
    return trial;
}

Test(mla_decode, small_cases)
{
    static const Decode cases[] = {
        {"case=tiny", 2, 16, 32, 32, 256, {32, 32}, DTYPE_FP16, false},
        {"case=tiny dtype=bf16 prefetch=true", 2, 16, 32, 32, 256, {32, 32}, DTYPE_BF16, false},
        {"case=ragged_quant", 3, 16, 300, 128, 352, {129, 300, 17}, DTYPE_FP16, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Trial *trial = decode_trial(&cases[i]);
        expect_golden(trial, "");
        trial_free(trial);
    }
}

Test(mla_decode, ragged_under_any_schedule)
{
    Trial *trial = decode_trial(&ragged);
    expect_golden_everywhere(trial);
    trial_free(trial);
}

Test(mla_decode, supplied_lengths_replace_those_of_the_case)
{
    Trial *trial =
        decode_trial(&(Decode){"case=ragged b=2", 2, 32, 150, 32, 328, {7, 65}, DTYPE_FP16, false});
    expect_golden(trial, "");
    trial_free(trial);
}

Test(mla_decode, a_wrong_block_or_a_length_off_by_one_fails)
{
    Trial *trial = decode_trial(&ragged);
    double *table = trial_find_input(trial, "block_table"),
           *lengths = trial_find_input(trial, "act_seqs");
    const double block = table[1];
    table[1] = table[0];
    expect_failure(trial, "", STATUS_FAULT, "differs from the golden");
    table[1] = block;
    lengths[3] = 32;
    expect_failure(trial, "", STATUS_FAULT, "differs from the golden");
    lengths[3] = 34;
    expect_failure(trial, "", STATUS_FAULT, "differs from the golden");
    trial_free(trial);
}

Test(mla_decode, values_out_of_range_are_named)
{
    Trial *trial = decode_trial(&ragged);
    trial_find_input(trial, "block_table")[11] = 25;
    expect_failure(trial, "", STATUS_INVALID, "block_table[2, 1] is 25");
    trial_find_input(trial, "block_table")[11] = -1;
    expect_failure(trial, "", STATUS_INVALID, "block_table[2, 1] is -1");
    trial_find_input(trial, "block_table")[11] = 3;
    trial_find_input(trial, "cache_index")[4] = 800;
    expect_failure(trial, "", STATUS_INVALID, "cache_index[4, 0] is 800");
    trial_find_input(trial, "act_seqs")[1] = 0;
    expect_failure(trial, "", STATUS_INVALID, "act_seqs[1] is 0");
    trial_free(trial);

    expect_refused("mla_decode", "case=ragged act_seqs=[150,1,151,33,95]", "act_seqs[2] is 151");
    expect_refused("mla_decode", "case=ragged act_seqs=[150,1]", "lists 2 values");
    expect_refused("mla_decode", "case=ragged blocks=12", "do not fit in 12 blocks");
    expect_checks("mla_decode", "case=ragged blocks=13 seed=5");
}
