// Whole bundled kernels give the same bits on any target, with any threads, and whether padding,
// workspace and unused buffer bytes hold zeros or NaN.
#include "base/tensor/generate.h"
#include "frontend/lower/lower.h"
#include "sim/values/values.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

static HostTensor *results_of(const Program *program, ValuesOptions options)
{
    Diag diag = {0};
    HostTensor *tensors = MEM_NEW(HostTensor, program->tensors.count);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        cr_assert(host_tensor_alloc(&tensors[i], &tensor->type, &diag));
        if (options.poison && tensor->role == ROLE_INPUT && tensor->init.kind != INIT_CONSTANT)
            memset(tensors[i].bytes, 0xFF, (size_t)tensor_bytes(&tensor->type));
        tensor_generate(&tensors[i], &tensor->init, 0, tensor->name, options.jobs);
    }
    ValuesReport report = {0};
    expect_ok(values_run(program, tensors, &options, &report, &diag), &diag);
    cr_expect_not(report.not_finite.happened, "%s", report.not_finite.what.text);
    values_report_free(&report);
    return tensors;
}

static void free_results(const Program *program, HostTensor *tensors)
{
    for (size_t i = 0; i < program->tensors.count; i++)
        host_tensor_free(&tensors[i]);
    free(tensors);
}

static void expect_same_bits_every_way(const char *kernel, const char *settings)
{
    Traced traced = {.settings = settings};
    expect_ok(trace_named(&traced, kernel), &traced.diag);
    Program *program = lower_graph(traced.trace.graph, &traced.chip,
                                   traced.kernel->signature.scheduler, NULL, NULL, &traced.diag);
    expect_ok(program != NULL, &traced.diag);
    HostTensor *defined = results_of(program, (ValuesOptions){.jobs = 1, .scalar = true});
    for (SimdLevel level = 0; level <= host_simd_level(); level++) {
        const ValuesOptions options = {.jobs = 2 + (int32_t)level,
                                       .watch = level == SIMD_PORTABLE,
                                       .poison = true,
                                       .limit_simd = true,
                                       .simd = level};
        HostTensor *found = results_of(program, options);
        for (size_t i = 0; i < program->tensors.count; i++) {
            const Tensor *tensor = &program->tensors.items[i];
            const size_t size_bytes = (size_t)tensor_bytes(&tensor->type);
            if (tensor->role == ROLE_OUTPUT || tensor->role == ROLE_INOUT)
                cr_expect_eq(memcmp(found[i].bytes, defined[i].bytes, size_bytes), 0,
                             "%s of %s differs at level %d", tensor->name, kernel, level);
        }
        free_results(program, found);
    }
    free_results(program, defined);
    program_free(program);
    traced_free(&traced);
}

Test(kernels, products_repeat_exactly)
{
    expect_same_bits_every_way("matmul", "m=37 n=45 k=301 dtype=bf16 b_layout=nz split_k=3");
    expect_same_bits_every_way("matmul", "m=19 n=70 k=99 dtype=int8 a_layout=nz b_layout=col");
}

Test(kernels, normalisation_repeats_exactly)
{
    expect_same_bits_every_way("rmsnorm", "rows=13 cols=1237");
}

Test(kernels, decoding_repeats_exactly)
{
    expect_same_bits_every_way("mla_decode", "case=ragged_quant");
}
