#include "base/embedded.h"
#include "driver/run/prefix_runs.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

extern const EmbeddedFile embedded_kernels[];

static void expect_traces(const char *name, const char *case_name)
{
    const ShortText settings = short_printf("%s%s", *case_name ? "case=" : "", case_name);
    Setup setup = {.scheduler = SCHED_STATIC};
    Diag diag = {0};
    expect_ok(chip_load(&setup.chip, "910B1", NULL, &diag), &diag);
    Inputs generated = {.request = {.setup = &setup, .jobs = 1}};
    Map fills = {0};
    PrefixRuns runs = {.inputs = &generated, .values.jobs = 1, .fills = &fills};
    Traced traced = {
        .settings = settings.text,
        .request = {.timing_only = true, .run_graph = run_prefix, .run_context = &runs}};
    cr_assert(trace_named(&traced, name), "%s %s: %s", name, case_name, traced.diag.message);
    cr_assert_str_empty(text_string(&traced.notices), "%s: %s", name, traced.notices.items);
    cr_assert(traced.trace.program || traced.trace.graph->nodes.count > 0);
    traced_free(&traced);
    map_free(&fills);
    inputs_free(&generated);
}

Test(bundled, every_case_of_every_kernel_traces_without_a_notice)
{
    Arena arena = {0};
    Diag diag = {0};
    const NameList names = bundled_kernel_names(&arena);
    cr_assert_geq(names.count, 13);
    for (size_t i = 0; i < names.count; i++) {
        cr_assert_str_neq(names.names[i], "ops", "a module is no kernel");
        Kernel *kernel = kernel_load(names.names[i], (NameList){0}, &diag);
        expect_ok(kernel, &diag);
        cr_assert(text_ends_with(kernel->signature.summary, "."), "%s", kernel->signature.summary);
        expect_traces(kernel->signature.name, "");
        VEC_EACH (entry, &kernel->signature.cases)
            expect_traces(kernel->signature.name, entry->name);
        kernel_free(kernel);
    }
    arena_free(&arena);
}

// A second file of one name, in another folder, would be hidden by the first.
Test(bundled, names_are_sorted_and_distinct_across_the_folders)
{
    for (const EmbeddedFile *file = embedded_kernels; file[1].name; file++)
        cr_assert_lt(strcmp(file[0].name, file[1].name), 0, "%s", file[1].name);
}
