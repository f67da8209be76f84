// lightning_indexer and sparse_attention against their definitions, a query at a time.
#include "tests/kernels/maths.h"

#include <criterion/criterion.h>

TRIAL_SUITE(lightning_indexer);
TRIAL_SUITE(sparse_attention);

enum { MOST_SEQUENCES = 3 };

// The first sequence is the longest.
typedef struct {
    int64_t batch, q_len, top_k, block_size, lengths[MOST_SEQUENCES];
    DType dtype;
} Sequences;

typedef struct {
    Trial *trial;
    Sequences p;
    int64_t entries; // A row of the table has this many.
    double *table;
} Paged;

// The sequences' blocks are interleaved, and run backwards through the cache.
static Paged paged_new(const char *kernel, Sequences p, const char *settings)
{
    Trial *trial = trial_new(
        kernel, "batch=%ld q_len=%ld top_k=%ld block_size=%ld kv_len=%ld dtype=%s %s", p.batch,
        p.q_len, p.top_k, p.block_size, p.lengths[0], dtype_names[p.dtype], settings);
    const int64_t entries = ceil_div(p.lengths[0], p.block_size);
    double *act_seqs = trial_input(trial, "act_seqs", DTYPE_INT32, SHAPE(p.batch), 0, 0);
    double *table = trial_input(trial, "block_table", DTYPE_INT32, SHAPE(p.batch, entries), -1, -1);
    for (int64_t sequence = 0; sequence < p.batch; sequence++) {
        act_seqs[sequence] = (double)p.lengths[sequence];
        for (int64_t entry = 0; entry * p.block_size < p.lengths[sequence]; entry++)
            table[sequence * entries + entry] =
                (double)((entries - entry) * p.batch - 1 - sequence);
    }
    return (Paged){trial, p, entries, table};
}

static int64_t cache_row(const Paged *paged, int64_t sequence, int64_t position)
{
    const int64_t size = paged->p.block_size;
    return (int64_t)paged->table[sequence * paged->entries + position / size] * size +
           position % size;
}

// The scores are exact in fp32, so the kernel must choose just as the golden does, ties included.
static const double *expect_indices(const Paged *paged, const char *const names[3], int64_t heads,
                                    int64_t dim)
{
    Trial *trial = paged->trial;
    const Sequences p = paged->p;
    const double *q =
        trial_coarse_input(trial, names[0], p.dtype, SHAPE(p.batch, p.q_len, heads, dim), 0.25);
    const double *k = trial_coarse_input(trial, names[1], p.dtype,
                                         SHAPE(p.batch * paged->entries, p.block_size, dim), 0.5);
    const double *w =
        trial_coarse_input(trial, names[2], p.dtype, SHAPE(p.batch, p.q_len, heads), 1);
    double *indices = trial_output(trial, "indices", DTYPE_INT32, SHAPE(p.batch, p.q_len, p.top_k),
                                   tolerance_default(DTYPE_INT32));
    for (int64_t query = 0; query < p.batch * p.q_len; query++) {
        const int64_t sequence = query / p.q_len, length = p.lengths[sequence];
        double *scores = trial_array(trial, length);
        for (int64_t key = 0; key < length; key++)
            for (int64_t row = query * heads; row < (query + 1) * heads; row++)
                scores[key] +=
                    w[row] *
                    fmax(0, dot(q + row * dim, k + cache_row(paged, sequence, key) * dim, dim));
        find_best(scores, length, p.top_k, indices + query * p.top_k);
    }
    return indices;
}

static Trial *indexer_trial(Sequences p, int64_t heads, int64_t dim)
{
    const Paged paged =
        paged_new("lightning_indexer", p, short_printf("heads=%ld dim=%ld", heads, dim).text);
    expect_indices(&paged, (const char *[]){"q", "k", "w"}, heads, dim);
    return paged.trial;
}

Test(lightning_indexer, short_and_long_sequences_and_prompts)
{
    Trial *trials[] = {
        indexer_trial((Sequences){1, 1, 1, 1, {1}, DTYPE_FP16}, 1, 1),
        indexer_trial((Sequences){2, 3, 40, 16, {33, 5}, DTYPE_FP32}, 150, 8),
        indexer_trial((Sequences){2, 1, 300, 128, {9001, 700}, DTYPE_BF16}, 4, 16),
        indexer_trial((Sequences){1, 61, 7, 10, {95}, DTYPE_FP16}, 24, 20),
    };
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        expect_golden(trials[i], "");
        expect_golden(trials[i], "index_block=200");
        trial_free(trials[i]);
    }
}

Test(lightning_indexer, any_schedule)
{
    Trial *trial = indexer_trial((Sequences){3, 5, 50, 48, {333, 17, 97}, DTYPE_BF16}, 37, 24);
    expect_golden_everywhere(trial);
    trial_free(trial);
}

// These generated scores are not exact, and some of them are a last place apart.
Test(lightning_indexer, tiles_do_not_change_the_choice)
{
    expect_checks("lightning_indexer", "batch=1 heads=48 dim=16 kv_len=20000 top_k=4000 "
                                       "cube_tile=16x16x256 vec_tile=8x512");
}

Test(lightning_indexer, refuses_lengths_and_blocks_out_of_range)
{
    expect_refused("lightning_indexer", "case=tiny act_seqs=65", "act_seqs[0]");
    expect_refused("lightning_indexer", "top_k=0", "top_k is 0");
    Trial *trial = indexer_trial((Sequences){1, 1, 4, 16, {40}, DTYPE_FP16}, 2, 16);
    trial_find_input(trial, "block_table")[1] = 3;
    expect_failure(trial, "", STATUS_INVALID, "block_table[0, 1]");
    trial_free(trial);
}

typedef struct {
    Sequences sequences;
    int64_t q_heads, qk_dim, v_dim;
    double scale;
    int64_t index_heads; // With 0, the indices are an input.
} Sparse;

// These repeat, and are in no order.
static const double *make_up_indices(const Paged *paged)
{
    const Sequences p = paged->p;
    double *indices =
        trial_input(paged->trial, "indices", DTYPE_INT32, SHAPE(p.batch, p.q_len, p.top_k), 0, 1e6);
    for (int64_t i = 0; i < p.batch * p.q_len * p.top_k; i++) {
        const int64_t length = p.lengths[i / p.top_k / p.q_len];
        indices[i] = i % p.top_k < length ? fmod(indices[i], (double)length) : -1;
    }
    return indices;
}

static Trial *sparse_trial(Sparse s)
{
    enum { INDEX_DIM = 24 };
    const Sequences p = s.sequences;
    const Paged paged = paged_new(
        "sparse_attention", p,
        short_printf(
            "q_heads=%ld qk_dim=%ld v_dim=%ld scale=%g indexer=%d index_heads=%ld index_dim=%d",
            s.q_heads, s.qk_dim, s.v_dim, s.scale, s.index_heads > 0, max_i64(s.index_heads, 1),
            INDEX_DIM)
            .text);
    Trial *trial = paged.trial;
    const double *indices =
        s.index_heads ? expect_indices(&paged, (const char *[]){"index_q", "index_k", "index_w"},
                                       s.index_heads, INDEX_DIM)
                      : make_up_indices(&paged);
    const double *q =
        trial_input(trial, "q", p.dtype, SHAPE(p.batch, p.q_len, s.q_heads, s.qk_dim), -2, 2);
    const double *cache = trial_input(
        trial, "kv_cache", p.dtype, SHAPE(p.batch * paged.entries, p.block_size, s.qk_dim), -2, 2);
    double *out = trial_output(trial, "out", p.dtype, SHAPE(p.batch, p.q_len, s.q_heads, s.v_dim),
                               tolerance_default(p.dtype));

    double *scores = trial_array(trial, p.top_k), *keys = trial_array(trial, p.top_k * s.qk_dim);
    for (int64_t row = 0; row < p.batch * p.q_len * s.q_heads; row++) {
        const int64_t query = row / s.q_heads, sequence = query / p.q_len;
        const int64_t count = min_i64(p.top_k, p.lengths[sequence]);
        for (int64_t i = 0; i < count; i++) {
            const int64_t position = (int64_t)indices[query * p.top_k + i];
            const double *key = cache + cache_row(&paged, sequence, position) * s.qk_dim;
            memcpy(keys + i * s.qk_dim, key, (size_t)s.qk_dim * sizeof *keys);
            scores[i] = s.scale * dot(q + row * s.qk_dim, key, s.qk_dim);
        }
        attend(scores, count, keys, s.qk_dim, s.v_dim, out + row * s.v_dim);
    }
    return trial;
}

Test(sparse_attention, given_and_computed_indices)
{
    static const Sparse problems[] = {
        {{1, 1, 1, 1, {1}, DTYPE_FP16}, 1, 1, 1, 1, 0},
        {{2, 3, 70, 16, {200, 33}, DTYPE_FP16}, 5, 41, 23, 0.25, 0},
        {{1, 1, 601, 128, {900}, DTYPE_BF16}, 131, 32, 32, 0.125, 0},
        {{3, 2, 45, 7, {60, 45, 1}, DTYPE_FP32}, 16, 24, 8, 0.5, 3},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        Trial *trial = sparse_trial(problems[i]);
        expect_golden(trial, "");
        expect_golden(trial, "gather_on=cube kv_splits=1");
        expect_golden(trial, "gather_on=vector kv_block=20 kv_splits=3 depth=1");
        trial_free(trial);
    }
}

Test(sparse_attention, fed_by_the_indexer_under_any_schedule)
{
    Trial *trial =
        sparse_trial((Sparse){{3, 2, 150, 48, {333, 17, 197}, DTYPE_BF16}, 5, 72, 40, 0.125, 6});
    expect_golden_everywhere(trial);
    expect_golden(trial, "gather_on=vector");
    trial_free(trial);
}

Test(sparse_attention, fed_by_the_indexer_at_the_size_of_deepseek_v32)
{
    if (!getenv("CUBESIM_FULL"))
        cr_skip_test("set CUBESIM_FULL to run it");
    expect_checks("sparse_attention", "case=deepseek_v32 seed=1 act_seqs=65536x40000x2049x65535");
}

Test(sparse_attention, an_index_beyond_the_sequence_is_a_fault)
{
    Trial *trial = sparse_trial((Sparse){{2, 1, 8, 16, {64, 32}, DTYPE_FP16}, 2, 16, 16, 1, 0});
    trial_find_input(trial, "indices")[8 + 3] = 32;
    expect_failure(trial, "", STATUS_FAULT, "[1, 0, 3] of 'indices' is 32");
    trial_free(trial);
}

Test(sparse_attention, refuses_values_wider_than_the_keys)
{
    expect_refused("sparse_attention", "qk_dim=64 v_dim=128", "v_dim (128) cannot exceed qk_dim");
    expect_refused("sparse_attention", "scale=half", "scale must be a number");
}
