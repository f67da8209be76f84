// The kernels that move rows by their indices, against their definitions.
#include "tests/kernels/trial.h"

#include <criterion/criterion.h>

TRIAL_SUITE(embedding);
TRIAL_SUITE(cache_write);

enum { ROWS = 91, COLS = 275, TOKENS = 77 };

static Trial *embedding_trial(DType dtype)
{
    Trial *trial = trial_new("embedding", "table_rows=%d cols=%d tokens=%d dtype=%s", ROWS, COLS,
                             TOKENS, dtype_names[dtype]);
    const double *table = trial_input(trial, "table", dtype, SHAPE(ROWS, COLS), -100, 100);
    const double *index = trial_input(trial, "index", DTYPE_INT32, SHAPE(TOKENS), 0, ROWS - 1);
    double *out = trial_output(trial, "out", dtype, SHAPE(TOKENS, COLS), WITHIN(0, 0));
    for (int64_t token = 0; token < TOKENS; token++)
        for (int64_t col = 0; col < COLS; col++)
            out[token * COLS + col] = table[(int64_t)index[token] * COLS + col];
    return trial;
}

Test(embedding, copies_the_row_of_each_token)
{
    static const DType dtypes[] = {DTYPE_BF16, DTYPE_FP32, DTYPE_INT8};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        Trial *trial = embedding_trial(dtypes[i]);
        if (i == 0)
            expect_golden_everywhere(trial);
        else
            expect_golden(trial, "");
        trial_free(trial);
    }
}

Test(embedding, names_a_token_that_the_table_lacks)
{
    Trial *trial = embedding_trial(DTYPE_FP16);
    trial_find_input(trial, "index")[70] = ROWS;
    expect_failure(trial, "", STATUS_FAULT, "element [70] of 'index' is 91, and must be 0 to 90");
    trial_free(trial);
}

// The slots are distinct, since 10 and 91 share no factor. That of `padded_token` is -1.
static Trial *cache_write_trial(const char *method, int64_t padded_token)
{
    Trial *trial = trial_new("cache_write", "tokens=%d cols=%d slots=%d method=%s", TOKENS, COLS,
                             ROWS, method);
    const double *x = trial_input(trial, "x", DTYPE_FP16, SHAPE(TOKENS, COLS), -4, 4);
    double *slot = trial_input(trial, "slot", DTYPE_INT32, SHAPE(TOKENS), 0, 0);
    trial_input(trial, "cache", DTYPE_FP16, SHAPE(ROWS, COLS), -4, 4);
    double *cache = trial_output(trial, "cache", DTYPE_FP16, SHAPE(ROWS, COLS), WITHIN(0, 0));
    for (int64_t token = 0; token < TOKENS; token++) {
        slot[token] = token == padded_token ? -1 : (double)((token * 10 + 3) % ROWS);
        for (int64_t col = 0; token != padded_token && col < COLS; col++)
            cache[(int64_t)slot[token] * COLS + col] = x[token * COLS + col];
    }
    return trial;
}

Test(cache_write, fills_the_slots_and_passes_over_padded_tokens)
{
    Trial *trial = cache_write_trial("reshape_and_cache", 40);
    expect_golden_everywhere(trial);
    expect_failure(trial, "method=scatter_nd", STATUS_FAULT, "element [40] of 'slot' is -1");
    trial_free(trial);
}

Test(cache_write, gives_the_same_cache_by_either_method)
{
    Trial *trial = cache_write_trial("scatter_nd", -1);
    expect_golden(trial, "");
    expect_golden(trial, "method=reshape_and_cache");
    trial_free(trial);
}

Test(cache_write, needs_a_slot_for_each_token)
{
    expect_refused("cache_write", "tokens=8 slots=7", "at least tokens");
}
