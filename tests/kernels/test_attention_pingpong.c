// attention_pingpong against the definition of attention, with one plain softmax.
#include "tests/kernels/maths.h"

#include <criterion/criterion.h>

TRIAL_SUITE(attention_pingpong);

typedef struct {
    int64_t batch, q_heads, kv_heads, q_len, kv_len, dim;
    DType dtype;
} Heads;

static Trial *pingpong_trial(Heads p)
{
    Trial *trial =
        trial_new("attention_pingpong",
                  "batch=%ld q_heads=%ld kv_heads=%ld q_len=%ld kv_len=%ld dim=%ld dtype=%s",
                  p.batch, p.q_heads, p.kv_heads, p.q_len, p.kv_len, p.dim, dtype_names[p.dtype]);
    const Shape q_shape = SHAPE(p.batch, p.q_len, p.q_heads, p.dim);
    const Shape kv_shape = SHAPE(p.batch, p.kv_len, p.kv_heads, p.dim);
    const double *q = trial_input(trial, "q", p.dtype, q_shape, -2, 2);
    const double *k = trial_input(trial, "k", p.dtype, kv_shape, -2, 2);
    const double *v = trial_input(trial, "v", p.dtype, kv_shape, -1, 1);
    double *out = trial_output(trial, "out", p.dtype, q_shape, tolerance_default(p.dtype));

    double *scores = trial_array(trial, p.kv_len);
    const int64_t key_stride = p.kv_heads * p.dim;
    for (int64_t row = 0; row < p.batch * p.q_len * p.q_heads; row++) {
        const int64_t batch = row / p.q_heads / p.q_len;
        const int64_t kv_head = row % p.q_heads / (p.q_heads / p.kv_heads);
        const int64_t first = batch * p.kv_len * key_stride + kv_head * p.dim;
        for (int64_t key = 0; key < p.kv_len; key++)
            scores[key] =
                dot(q + row * p.dim, k + first + key * key_stride, p.dim) / sqrt((double)p.dim);
        attend(scores, p.kv_len, v + first, key_stride, p.dim, out + row * p.dim);
    }
    return trial;
}

Test(attention_pingpong, ragged_shapes_at_each_depth)
{
    static const Heads problems[] = {
        {1, 1, 1, 2, 1, 1, DTYPE_FP16},
        {2, 4, 2, 33, 131, 24, DTYPE_BF16},
        {1, 1, 1, 129, 257, 128, DTYPE_FP16},
        {1, 1, 1, 300, 1030, 16, DTYPE_FP16},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        Trial *trial = pingpong_trial(problems[i]);
        expect_golden(trial, "");
        expect_golden(trial, "q_block=32 kv_block=50 depth=4 cores=2");
        expect_golden(trial, "q_block=256 kv_block=1024 depth=1 cores=1");
        expect_golden(trial, "q_block=192 kv_block=128 depth=3 cores=1");
        trial_free(trial);
    }
}

// One group has more items than fit a task's arguments.
Test(attention_pingpong, takes_several_fused_tasks)
{
    Trial *trial = pingpong_trial((Heads){1, 260, 2, 2, 5, 8, DTYPE_FP16});
    expect_golden(trial, "cores=1");
    trial_free(trial);
}

Test(attention_pingpong, refuses_what_it_cannot_schedule)
{
    expect_refused("attention_pingpong", "q_len=1", "`attention` can decode");
    expect_refused("attention_pingpong", "depth=16", "at most 15");
    expect_refused("attention_pingpong", "dim=192", "dim must be at most 128");
    expect_refused("attention_pingpong", "q_block=40", "multiple of 32");
    expect_refused("attention_pingpong", "q_heads=1 sched=fifo", "needs sched=static");
}
