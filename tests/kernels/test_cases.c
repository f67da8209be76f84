// Every case of every bundled kernel passes --check on its generated inputs.
#include "frontend/lua/kernel.h"
#include "tests/kernels/trial.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

static bool is_small(const char *name)
{
    return text_after(name, "tiny") || text_after(name, "ragged");
}

static void check_cases(bool small)
{
    Arena arena = {0};
    const NameList names = bundled_kernel_names(&arena);
    int checked = 0;
    for (size_t i = 0; i < names.count; i++) {
        Diag diag = {0};
        Kernel *kernel = kernel_load(names.names[i], (NameList){0}, &diag);
        expect_ok(kernel != NULL, &diag);
        if (!small)
            expect_checks(kernel->signature.name, "");
        VEC_EACH (each, &kernel->signature.cases) {
            if (is_small(each->name) == small) {
                expect_checks(kernel->signature.name, short_printf("case=%s", each->name).text);
                checked++;
            }
        }
        kernel_free(kernel);
    }
    cr_expect_gt(checked, 10);
    arena_free(&arena);
}

Test(cases, small)
{
    check_cases(true);
}

Test(cases, full_size)
{
    if (!getenv("CUBESIM_FULL"))
        cr_skip_test("set CUBESIM_FULL to run it");
    check_cases(false);
    expect_checks("mla_decode", "case=low_quant dtype=bf16 prefetch=true");
    expect_checks("attention_post", "case=b24_s2 dtype=bf16 nz=false");
}
