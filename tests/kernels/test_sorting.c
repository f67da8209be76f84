// The sorting operators, against their definitions.
#include "tests/kernels/maths.h"

#include <criterion/criterion.h>

TRIAL_SUITE(sorting);

#define EXACTLY ((Tolerance){.elementwise = true})

typedef struct {
    double key;
    int64_t index;
} Ranked;

static int compare_ranked(const void *first, const void *second)
{
    const Ranked *a = first, *b = second;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

// Gives the k best, the lower index first in a tie. Elements lie `stride` apart, in the results
// too.
static void pick_best(const double *x, int64_t length, int64_t stride, int64_t k, bool largest,
                      double *values, double *indices)
{
    Ranked *ranked = MEM_NEW(Ranked, (size_t)length);
    for (int64_t i = 0; i < length; i++)
        ranked[i] = (Ranked){largest ? -x[i * stride] : x[i * stride], i};
    qsort(ranked, (size_t)length, sizeof *ranked, compare_ranked);
    for (int64_t rank = 0; rank < k; rank++) {
        values[rank * stride] = x[ranked[rank].index * stride];
        indices[rank * stride] = (double)ranked[rank].index;
    }
    free(ranked);
}

static Trial *top_k_trial(int outer, int length, int inner, int k, bool largest, DType dtype)
{
    Trial *trial = trial_new("top_k", "outer=%d length=%d inner=%d k=%d largest=%s dtype=%s", outer,
                             length, inner, k, largest ? "true" : "false", dtype_names[dtype]);
    const double *x = trial_input(trial, "x", dtype, SHAPE(outer, length, inner), -2, 2);
    double *values = trial_output(trial, "values", dtype, SHAPE(outer, k, inner), EXACTLY);
    double *indices = trial_output(trial, "indices", DTYPE_INT32, SHAPE(outer, k, inner), EXACTLY);
    for (int64_t o = 0; o < outer; o++)
        for (int64_t i = 0; i < inner; i++)
            pick_best(x + o * length * inner + i, length, inner, k, largest,
                      values + o * k * inner + i, indices + o * k * inner + i);
    return trial;
}

static void expect_everywhere_and_free(Trial *trial)
{
    expect_golden_everywhere(trial);
    trial_free(trial);
}

// So many values in 16 bits are sure to tie.
Test(sorting, top_k_along_any_axis_and_of_any_length)
{
    expect_everywhere_and_free(top_k_trial(9, 301, 1, 10, true, DTYPE_FP32));
    expect_everywhere_and_free(top_k_trial(2, 150, 7, 150, false, DTYPE_BF16));
    expect_everywhere_and_free(top_k_trial(2, 20011, 1, 100, true, DTYPE_FP16));
}

static Trial *sort_trial(int rows, int cols, bool descending, DType dtype)
{
    Trial *trial = trial_new("sort", "rows=%d cols=%d descending=%s dtype=%s", rows, cols,
                             descending ? "true" : "false", dtype_names[dtype]);
    const double *x = trial_input(trial, "x", dtype, SHAPE(rows, cols), -2, 2);
    double *values = trial_output(trial, "values", dtype, SHAPE(rows, cols), EXACTLY);
    double *indices = trial_output(trial, "indices", DTYPE_INT32, SHAPE(rows, cols), EXACTLY);
    for (int64_t first = 0; first < (int64_t)rows * cols; first += cols)
        pick_best(x + first, cols, 1, cols, descending, values + first, indices + first);
    return trial;
}

Test(sorting, sort_in_both_directions_and_beyond_ub)
{
    expect_everywhere_and_free(sort_trial(5, 531, true, DTYPE_FP16));
    expect_everywhere_and_free(sort_trial(1, 8300, false, DTYPE_BF16));
}

static Trial *gating_trial(bool by_softmax, bool with_finished)
{
    enum { TOKENS = 37, EXPERTS = 75, K = 6 };
    Trial *trial =
        trial_new("moe_gating", "tokens=%d experts=%d top_k=%d score=%s finished=%s", TOKENS,
                  EXPERTS, K, by_softmax ? "softmax" : "sigmoid", with_finished ? "true" : "false");
    const double *x = trial_input(trial, "x", DTYPE_FP16, SHAPE(TOKENS, EXPERTS), -3, 3);
    double *finished = with_finished
                           ? trial_input(trial, "finished", DTYPE_BOOL, SHAPE(TOKENS), 0, 0)
                           : trial_array(trial, TOKENS);
    double *weights =
        trial_output(trial, "weights", DTYPE_FP16, SHAPE(TOKENS, K), WITHIN(1e-3, 1e-3));
    double *indices = trial_output(trial, "indices", DTYPE_INT32, SHAPE(TOKENS, K), EXACTLY);
    for (int64_t token = 0; token < TOKENS; token++) {
        double scores[EXPERTS];
        for (int64_t e = 0; e < EXPERTS; e++)
            scores[e] =
                by_softmax ? x[token * EXPERTS + e] : 1 / (1 + exp(-x[token * EXPERTS + e]));
        if (by_softmax)
            softmax(scores, EXPERTS);
        pick_best(scores, EXPERTS, 1, K, true, weights + token * K, indices + token * K);
        finished[token] = with_finished && token % 3 == 1;
        for (int64_t rank = 0; finished[token] != 0 && rank < K; rank++)
            indices[token * K + rank] = EXPERTS;
    }
    return trial;
}

Test(sorting, moe_gating_with_either_score_and_finished_tokens)
{
    expect_everywhere_and_free(gating_trial(true, false));
    expect_everywhere_and_free(gating_trial(false, true));
}

Test(sorting, more_than_there_are_is_refused)
{
    expect_refused("top_k", "length=8 k=9", "cannot exceed length");
    expect_refused("moe_gating", "experts=4 top_k=5", "cannot exceed experts");
}
