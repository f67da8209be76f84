// attention, mla_prefill and llama_layer against their definitions, each with one plain softmax.
#include "tests/kernels/maths.h"

#include <criterion/criterion.h>

TRIAL_SUITE(attention);
TRIAL_SUITE(mla_prefill);
TRIAL_SUITE(llama_layer);

typedef struct {
    int64_t batch, q_heads, kv_heads, q_len, kv_len, qk_dim, v_dim;
    bool causal, shared_kv;
    DType dtype;
} Attention;

static Trial *attention_trial(Attention p)
{
    Trial *trial = trial_new("attention",
                             "batch=%ld q_heads=%ld kv_heads=%ld q_len=%ld kv_len=%ld "
                             "qk_dim=%ld v_dim=%ld causal=%d shared_kv=%d dtype=%s",
                             p.batch, p.q_heads, p.kv_heads, p.q_len, p.kv_len, p.qk_dim, p.v_dim,
                             p.causal, p.shared_kv, dtype_names[p.dtype]);
    const double *q =
        trial_input(trial, "q", p.dtype, SHAPE(p.batch, p.q_len, p.q_heads, p.qk_dim), -2, 2);
    const double *k =
        trial_input(trial, "k", p.dtype, SHAPE(p.batch, p.kv_len, p.kv_heads, p.qk_dim), -2, 2);
    const double *v = p.shared_kv
                          ? k
                          : trial_input(trial, "v", p.dtype,
                                        SHAPE(p.batch, p.kv_len, p.kv_heads, p.v_dim), -1, 1);
    const int64_t v_width = p.shared_kv ? p.qk_dim : p.v_dim;
    double *out = trial_output(trial, "out", p.dtype, SHAPE(p.batch, p.q_len, p.q_heads, p.v_dim),
                               tolerance_default(p.dtype));

    double *scores = trial_array(trial, p.kv_len);
    for (int64_t row = 0; row < p.batch * p.q_len * p.q_heads; row++) {
        const int64_t batch = row / p.q_heads / p.q_len, token = row / p.q_heads % p.q_len;
        const int64_t first =
            batch * p.kv_len * p.kv_heads + row % p.q_heads / (p.q_heads / p.kv_heads);
        const int64_t keys = p.causal ? p.kv_len - (p.q_len - 1 - token) : p.kv_len;
        for (int64_t key = 0; key < keys; key++)
            scores[key] =
                dot(q + row * p.qk_dim, k + (first + key * p.kv_heads) * p.qk_dim, p.qk_dim) /
                sqrt((double)p.qk_dim);
        attend(scores, keys, v + first * v_width, p.kv_heads * v_width, p.v_dim,
               out + row * p.v_dim);
    }
    return trial;
}

// Few cores make runs of several spans, and cut items in the middle of their keys.
static void expect_golden_under_each_schedule(Trial *trial)
{
    expect_golden(trial, "");
    expect_golden(trial, "cores.cube=2 cores.vector=4");
    expect_golden(trial, "tiling=library input_layout=tnd");
    expect_golden(trial, "tiling=library input_layout=bsnd cores.cube=5 cores.vector=10");
}

Test(attention, prefill_decode_grouped_causal_and_latent)
{
    static const Attention problems[] = {
        {1, 1, 1, 1, 1, 16, 16, false, false, DTYPE_FP16},
        {2, 2, 2, 140, 140, 24, 40, true, false, DTYPE_FP16},
        {3, 6, 2, 1, 601, 32, 32, false, false, DTYPE_BF16},
        {2, 10, 2, 3, 77, 32, 32, true, false, DTYPE_FP16},
        {1, 16, 1, 11, 50, 72, 64, true, true, DTYPE_FP16},
        {1, 1, 1, 150, 1100, 16, 16, true, false, DTYPE_BF16},
        {1, 2, 1, 40, 23, 16, 16, true, false, DTYPE_FP32}, // the first queries see no key
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        Trial *trial = attention_trial(problems[i]);
        expect_golden_under_each_schedule(trial);
        expect_golden(trial, "q_block=48 kv_block=32 kv_splits=3 depth=1");
        trial_free(trial);
    }
}

Test(attention, any_schedule)
{
    Trial *trial = attention_trial((Attention){1, 6, 2, 21, 150, 32, 32, true, false, DTYPE_FP16});
    expect_golden_everywhere(trial);
    expect_golden(trial, "q_block=2 kv_block=100 kv_splits=1 depth=4");
    expect_golden(trial, "q_block=42 kv_block=16 kv_splits=1 cores.cube=1 cores.vector=2");
    trial_free(trial);
}

typedef struct {
    int64_t batch, q_heads, kv_heads, q_len, block_size, plain_dim, rope_dim, v_dim, lengths[3];
    bool shared_kv;
} Paged;

// The sequences take the blocks in turn, from the last down.
static int64_t block_of(const Paged *p, int64_t sequence, int64_t entry)
{
    return (ceil_div(p->lengths[0], p->block_size) - entry) * p->batch - 1 - sequence;
}

static int64_t slot_of(const Paged *p, int64_t sequence, int64_t key)
{
    return block_of(p, sequence, key / p->block_size) * p->block_size + key % p->block_size;
}

// Slots that no sequence uses hold NaN.
static const double *paged_cache(Trial *trial, const Paged *p, const char *name, int64_t dim)
{
    const int64_t entries = ceil_div(p->lengths[0], p->block_size), width = p->kv_heads * dim;
    double *cache = trial_input(trial, name, DTYPE_FP16,
                                SHAPE(p->batch * entries, p->block_size, p->kv_heads, dim), -1, 1);
    for (int64_t sequence = 0; sequence < p->batch; sequence++)
        for (int64_t i = p->lengths[sequence] * width; i < entries * p->block_size * width; i++)
            cache[slot_of(p, sequence, i / width) * width + i % width] = NAN;
    return cache;
}

static void declare_pages(Trial *trial, const Paged *p)
{
    const int64_t entries = ceil_div(p->lengths[0], p->block_size);
    double *act_seqs = trial_input(trial, "act_seqs", DTYPE_INT32, SHAPE(p->batch), 0, 0);
    double *table =
        trial_input(trial, "block_table", DTYPE_INT32, SHAPE(p->batch, entries), -1, -1);
    for (int64_t sequence = 0; sequence < p->batch; sequence++) {
        act_seqs[sequence] = (double)p->lengths[sequence];
        for (int64_t entry = 0; entry * p->block_size < p->lengths[sequence]; entry++)
            table[sequence * entries + entry] = (double)block_of(p, sequence, entry);
    }
}

// The first sequence is the longest.
static Trial *paged_trial(const Paged *p)
{
    const double scale = 0.3;
    Trial *trial =
        trial_new("attention",
                  "paged=1 causal=1 batch=%ld q_heads=%ld kv_heads=%ld q_len=%ld "
                  "kv_len=%ld block_size=%ld qk_dim=%ld rope_dim=%ld v_dim=%ld "
                  "shared_kv=%d scale=%g",
                  p->batch, p->q_heads, p->kv_heads, p->q_len, p->lengths[0], p->block_size,
                  p->plain_dim + p->rope_dim, p->rope_dim, p->v_dim, p->shared_kv, scale);
    declare_pages(trial, p);
    const double *q = trial_input(trial, "q", DTYPE_FP16,
                                  SHAPE(p->batch, p->q_len, p->q_heads, p->plain_dim), -2, 2);
    const double *k = paged_cache(trial, p, "k", p->plain_dim), *q_rope = q, *k_rope = k;
    if (p->rope_dim) {
        q_rope = trial_input(trial, "q_rope", DTYPE_FP16,
                             SHAPE(p->batch, p->q_len, p->q_heads, p->rope_dim), -2, 2);
        k_rope = paged_cache(trial, p, "k_rope", p->rope_dim);
    }
    const double *v = p->shared_kv ? k : paged_cache(trial, p, "v", p->v_dim);
    const int64_t v_width = p->shared_kv ? p->plain_dim : p->v_dim;
    double *out =
        trial_output(trial, "out", DTYPE_FP16, SHAPE(p->batch, p->q_len, p->q_heads, p->v_dim),
                     tolerance_default(DTYPE_FP16));

    double *scores = trial_array(trial, p->lengths[0]);
    double *values = trial_array(trial, p->lengths[0] * p->v_dim);
    for (int64_t row = 0; row < p->batch * p->q_len * p->q_heads; row++) {
        const int64_t sequence = row / p->q_heads / p->q_len, token = row / p->q_heads % p->q_len;
        const int64_t kv_head = row % p->q_heads / (p->q_heads / p->kv_heads);
        const int64_t keys = p->lengths[sequence] - (p->q_len - 1 - token);
        for (int64_t key = 0; key < keys; key++) {
            const int64_t at = slot_of(p, sequence, key) * p->kv_heads + kv_head;
            scores[key] =
                scale * (dot(q + row * p->plain_dim, k + at * p->plain_dim, p->plain_dim) +
                         dot(q_rope + row * p->rope_dim, k_rope + at * p->rope_dim, p->rope_dim));
            memcpy(values + key * p->v_dim, v + at * v_width, (size_t)p->v_dim * sizeof *v);
        }
        attend(scores, keys, values, p->v_dim, p->v_dim, out + row * p->v_dim);
    }
    return trial;
}

Test(attention, paged_grouped_and_latent)
{
    static const Paged problems[] = {
        {3, 6, 2, 1, 128, 32, 0, 32, {1100, 1, 129}, false},
        {2, 4, 4, 5, 48, 16, 16, 48, {150, 3}, false}, // two queries see no key
        {2, 12, 1, 2, 128, 64, 16, 64, {700, 256}, true},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        Trial *trial = paged_trial(&problems[i]);
        expect_golden_under_each_schedule(trial);
        expect_golden(trial, "nz=1 kv_block=80 kv_splits=2");
        trial_free(trial);
    }
}

Test(attention, refuses_a_block_or_a_length_outside_the_cache)
{
    Trial *trial = paged_trial(&(Paged){1, 1, 1, 1, 16, 16, 0, 16, {40}, false});
    trial_find_input(trial, "block_table")[1] = 3;
    expect_failure(trial, "", STATUS_INVALID, "block_table[0, 1]");
    trial_find_input(trial, "act_seqs")[0] = 41;
    expect_failure(trial, "", STATUS_INVALID, "act_seqs[0] is 41");
    trial_free(trial);
}

Test(attention, refuses_impossible_shapes)
{
    expect_refused("attention", "rope_dim=128", "give 0 to 127");
    expect_refused("attention", "act_seqs=7", "set paged=true");
    expect_refused("attention", "input_layout=bnsd", "one of auto, tnd, bsnd");
    expect_refused("attention", "q_heads=6 kv_heads=4", "must divide");
    expect_refused("attention", "shared_kv=true qk_dim=64 v_dim=128", "cannot exceed");
}

typedef struct {
    const char *name;
    int64_t batch, tokens, max_len, heads, lengths[4];
    double scale;
} Prefill;

static const Prefill ragged_prefill = {"ragged",           4, 360, 256, 2, {130, 1, 0, 219},
                                       0.07216878364870323};

// Rows past a prompt's length hold NaN.
static const double *prefill_keys(Trial *trial, const Prefill *p, const char *name, int64_t dim)
{
    const int64_t width = p->heads * dim;
    double *keys = trial_input(trial, name, DTYPE_FP16, SHAPE(p->batch, p->max_len, width), -1, 1);
    for (int64_t i = 0; i < p->batch * p->max_len * width; i++)
        if (i / width % p->max_len >= p->lengths[i / width / p->max_len])
            keys[i] = NAN;
    return keys;
}

static Trial *prefill_trial(const Prefill *p)
{
    enum { PLAIN = 128, ROTARY = 64 };
    Trial *trial = trial_new("mla_prefill", "case=%s", p->name);
    const double *q = trial_input(trial, "q", DTYPE_FP16, SHAPE(p->tokens, p->heads, PLAIN), -2, 2);
    const double *q_rope =
        trial_input(trial, "q_rope", DTYPE_FP16, SHAPE(p->tokens, p->heads, ROTARY), -2, 2);
    const double *k = prefill_keys(trial, p, "k", PLAIN), *v = prefill_keys(trial, p, "v", PLAIN);
    const double *k_rope = prefill_keys(trial, p, "k_rope", ROTARY);
    double *q_len = trial_input(trial, "q_seq_len", DTYPE_INT32, SHAPE(p->batch), 0, 0);
    double *kv_len = trial_input(trial, "kv_seq_len", DTYPE_INT32, SHAPE(p->batch), 0, 0);
    double *out = trial_output(trial, "out", DTYPE_FP16, SHAPE(p->tokens, p->heads, PLAIN),
                               WITHIN(0.004, 0.02));

    double *scores = trial_array(trial, p->max_len);
    int64_t row = 0;
    for (int64_t i = 0; i < p->batch; i++) {
        q_len[i] = kv_len[i] = (double)p->lengths[i];
        for (int64_t within = 0; within < p->lengths[i] * p->heads; within++, row++) {
            const int64_t token = within / p->heads,
                          first = i * p->max_len * p->heads + within % p->heads;
            for (int64_t j = 0; j <= token; j++) {
                const int64_t key = first + j * p->heads;
                scores[j] = p->scale * (dot(q + row * PLAIN, k + key * PLAIN, PLAIN) +
                                        dot(q_rope + row * ROTARY, k_rope + key * ROTARY, ROTARY));
            }
            attend(scores, token + 1, v + first * PLAIN, p->heads * PLAIN, PLAIN,
                   out + row * PLAIN);
        }
    }
    return trial;
}

Test(mla_prefill, base_tiny_and_long)
{
    const Prefill cases[] = {
        {"base", 4, 32, 256, 1, {4, 4, 4, 4}, 1},
        {"tiny", 1, 16, 16, 1, {16}, 1},
        {"long", 2, 1213, 704, 2, {700, 513}, ragged_prefill.scale},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Trial *trial = prefill_trial(&cases[i]);
        expect_golden(trial, "");
        trial_free(trial);
    }
}

Test(mla_prefill, ragged_under_any_schedule)
{
    Trial *trial = prefill_trial(&ragged_prefill);
    expect_golden_everywhere(trial);
    trial_free(trial);
}

Test(mla_prefill, wrong_lengths_fail)
{
    Trial *trial = prefill_trial(&ragged_prefill);
    double *q_len = trial_find_input(trial, "q_seq_len"),
           *kv_len = trial_find_input(trial, "kv_seq_len");
    q_len[3] = 218;
    expect_failure(trial, "", STATUS_INVALID, "kv_seq_len[3] is 219");
    kv_len[3] = 218;
    expect_failure(trial, "", STATUS_FAULT, "differs from the golden");
    q_len[3] = kv_len[3] = 230;
    expect_failure(trial, "", STATUS_INVALID, "q_seq_len[3] is 230");
    q_len[0] = kv_len[0] = 257;
    expect_failure(trial, "", STATUS_INVALID, "q_seq_len[0] is 257");
    trial_free(trial);
}

// The last three steps, for one token: `out` goes from the residual stream to the result.
static void llama_feed_forward(double *context, Weight w_dense, Weight w_ffn, double *scratch,
                               double *out)
{
    const int64_t width = w_dense.n;
    double *normal = scratch, *gate = scratch + width;
    round_row(context, width, DTYPE_FP16);
    linear(context, w_dense, normal);
    for (int64_t i = 0; i < width; i++)
        normal[i] = out[i] += normal[i];
    rms_norm(normal, width, 1e-6, NULL);
    round_row(normal, width, DTYPE_FP16);
    linear(normal, w_ffn, gate);
    for (int64_t i = 0; i < 3 * width; i++)
        gate[i] = value_round(silu(gate[i]) * gate[i], DTYPE_FP16);
    for (int64_t i = 0; i < width; i++)
        out[i] += dot(gate, w_ffn.matrix + i * 3 * width, 3 * width);
}

static Trial *llama_trial(const char *name, int64_t b, int64_t n, int64_t s, int64_t d)
{
    const int64_t width = n * d, pitch = 3 * width;
    Trial *trial = trial_new("llama_layer", "case=%s", name);
    const double *hidden = trial_input(trial, "hidden", DTYPE_FP32, SHAPE(b * s, width), -2, 2);
    const double bound = 1 / sqrt((double)width);
    const Weight w_attn = {
        .k = width,
        .n = pitch,
        .matrix = trial_input(trial, "w_attn", DTYPE_FP16, SHAPE(width, pitch), -bound, bound)};
    const Weight w_dense =
        trial_weight(trial, "w_dense", DTYPE_FP16, SHAPE(width, width), NULL, NULL);
    const Weight w_ffn = trial_weight(trial, "w_ffn", DTYPE_FP16, SHAPE(width, pitch), NULL, NULL);
    double *out = trial_output(trial, "out", DTYPE_FP32, SHAPE(b * s, width), WITHIN(0.005, 0.01));
    memcpy(out, hidden, (size_t)(b * s * width) * sizeof *out);

    double *qkv = trial_array(trial, b * s * pitch), *scratch = trial_array(trial, 4 * width + s);
    for (int64_t row = 0; row < b * s; row++) {
        memcpy(scratch, hidden + row * width, (size_t)width * sizeof *scratch);
        rms_norm(scratch, width, 1e-6, NULL);
        round_row(scratch, width, DTYPE_FP16);
        linear(scratch, w_attn, qkv + row * pitch);
        round_row(qkv + row * pitch, pitch, DTYPE_FP16);
    }
    for (int64_t row = 0; row < b * s; row++) {
        double *context = trial_array(trial, width);
        const double *sequence = qkv + row / s * s * pitch;
        for (int64_t col = 0; col < width; col += d) {
            for (int64_t key = 0; key < s; key++)
                scratch[key] =
                    dot(qkv + row * pitch + col, sequence + key * pitch + width + col, d);
            attend(scratch, s, sequence + 2 * width + col, pitch, d, context + col);
        }
        llama_feed_forward(context, w_dense, w_ffn, scratch, out + row * width);
    }
    return trial;
}

Test(llama_layer, tiny_under_any_schedule)
{
    Trial *trial = llama_trial("tiny", 1, 1, 32, 32);
    expect_golden_everywhere(trial);
    trial_free(trial);
}

Test(llama_layer, ragged)
{
    Trial *trial = llama_trial("ragged", 2, 3, 200, 48);
    expect_golden(trial, "");
    expect_golden(trial, "sched=static single_m=77 single_n=90");
    trial_free(trial);
}
