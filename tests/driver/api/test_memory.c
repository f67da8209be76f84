// A run that the host cannot hold must leave the program that asked for it alive.
#include "driver/cubesim.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <sys/resource.h>

Test(memory, a_run_that_is_too_large_is_an_error_and_the_handle_goes_on)
{
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("ASan cannot work under a memory limit");
#endif
    const rlim_t limit_bytes = (rlim_t)400 << 20;
    cr_assert_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){limit_bytes, limit_bytes}), 0);
    Cubesim *sim = cubesim_new();
    cr_assert_eq(cubesim_load(sim, "elementwise"), CUBESIM_OK);
    cubesim_set(sim, "vec_tile", "1x16");
    cubesim_set(sim, "rows", "65536");
    cr_assert_eq(cubesim_run(sim, CUBESIM_TIMING_ONLY), CUBESIM_INVALID);
    expect_contains(cubesim_error(sim), "400 MiB of host memory");

    cubesim_set(sim, "rows", "4");
    cr_assert_eq(cubesim_run(sim, CUBESIM_CHECK), CUBESIM_OK, "%s", cubesim_error(sim));
    cubesim_free(sim);
}
