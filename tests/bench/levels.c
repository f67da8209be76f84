#include "tests/bench/levels.h"

#include "base/tensor/generate.h"
#include "driver/run/run.h"
#include "sim/values/values.h"
#include "tests/bench/measure.h"

#include <math.h>

enum { REPEATS = 3, MOST_SETTINGS = 6 };

#define MATMUL_2048(dtype)                                             \
    {"kernel", "matmul"}, {"m", "2048"}, {"n", "2048"}, {"k", "2048"}, \
        {"cube_tile", "128x128x64x256x256x256"},                       \
    {                                                                  \
        "dtype", dtype                                                 \
    }

typedef struct {
    const char *title, *settings[MOST_SETTINGS][2];
} LevelRow;

static const LevelRow rows[] = {
    {"matmul 2048^3 fp16", {MATMUL_2048("fp16")}},
    {"matmul 2048^3 bf16", {MATMUL_2048("bf16")}},
    {"matmul 2048^3 int8", {MATMUL_2048("int8")}},
    {"mla_decode high", {{"kernel", "mla_decode"}, {"case", "high"}}},
};

static const char *const level_names[SIMD_LEVEL_COUNT] = {
    [SIMD_PORTABLE] = "Portable",
    [SIMD_AVX2] = "AVX2",
    [SIMD_AVX512] = "AVX-512",
    [SIMD_AVX512_VNNI] = "With VNNI",
};

static HostTensor *generate_tensors(const Program *program)
{
    HostTensor *tensors = MEM_NEW(HostTensor, program->tensors.count);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        Diag diag = {0};
        require(host_tensor_alloc(&tensors[i], &tensor->type, &diag), diag.message);
        tensor_generate(&tensors[i], &tensor->init, 0, tensor->name, 0);
    }
    return tensors;
}

// The levels take turns, so that a slow spell of the host falls on all.
static void print_levels(const Program *program)
{
    HostTensor *tensors = generate_tensors(program);
    double best_s[SIMD_LEVEL_COUNT] = {0};
    for (int32_t i = 0; i < REPEATS; i++)
        for (SimdLevel level = 0; level <= host_simd_level(); level++) {
            const ValuesOptions options = {.jobs = 1, .limit_simd = true, .simd = level};
            const double start_s = clock_s(CLOCK_THREAD_CPUTIME_ID);
            Diag diag = {0};
            require(values_run(program, tensors, &options, NULL, &diag), diag.message);
            const double used_s = clock_s(CLOCK_THREAD_CPUTIME_ID) - start_s;
            best_s[level] = i ? fmin(best_s[level], used_s) : used_s;
        }
    for (SimdLevel level = 0; level <= host_simd_level(); level++)
        printf(" %9.3f |", best_s[level]);
    for (size_t i = 0; i < program->tensors.count; i++)
        host_tensor_free(&tensors[i]);
    free(tensors);
}

static void print_row(const LevelRow *row)
{
    Settings settings = {0};
    for (size_t i = 0; i < MOST_SETTINGS && row->settings[i][0]; i++)
        settings_set(&settings, row->settings[i][0], row->settings[i][1], NO_SITE);
    Diag diag = {0};
    Run *run = run_open(&settings, &(RunOptions){.timing_only = true}, &diag);
    require(run && run_compile(run, &diag), diag.message);
    printf("| %-31s |", row->title);
    print_levels(run_program(run));
    putchar('\n');
    run_free(run);
    settings_free(&settings);
}

void bench_levels(void)
{
    printf("| %-31s |", "CPU seconds of the value pass");
    for (SimdLevel level = 0; level <= host_simd_level(); level++)
        printf(" %9s |", level_names[level]);
    printf("\n|---|");
    for (SimdLevel level = 0; level <= host_simd_level(); level++)
        printf("--:|");
    putchar('\n');
    for (const LevelRow *row = rows; row < rows + COUNT_OF(rows); row++)
        print_row(row);
}
