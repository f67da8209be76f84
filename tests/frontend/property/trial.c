#include "tests/frontend/property/trial.h"

#include "base/tensor/generate.h"
#include "base/tensor/numeric.h"
#include "frontend/eval/eval.h"
#include "frontend/lower/lower.h"
#include "isa/verify/chip_rules.h"
#include "isa/verify/verify.h"
#include "sim/device.h"
#include "sim/values/values.h"
#include "tests/frontend/property/invariants.h"
#include "tests/frontend/property/leaks.h"
#include "tests/support/kernel.h"

#include <inttypes.h>

char *random_kernel(uint64_t seed, int32_t most_steps)
{
    const ShortText settings = short_printf("most_steps=%d", most_steps);
    Traced traced = {.settings = settings.text, .request = {.seed = seed, .timing_only = true}};
    expect_ok(trace_named(&traced, SOURCE_DIR "/tests/frontend/property/generator.lua"),
              &traced.diag);
    // The generator prints its settings, then its kernel; warnings about its ops lie in between.
    const char *notices = text_string(&traced.notices), *start = strstr(notices, "return kernel");
    char *text = mem_printf("%.*s%s", (int)strcspn(notices, "\n") + 1, notices, start);
    traced_free(&traced);
    return text;
}

static bool is_result(const Tensor *tensor)
{
    return tensor->role == ROLE_OUTPUT || tensor->role == ROLE_INOUT;
}

static bool same_bits(const char *name, const HostTensor *actual, const HostTensor *expected,
                      Diag *diag)
{
    const TensorType *type = &actual->type;
    if (memcmp(actual->bytes, expected->bytes, (size_t)tensor_bytes(type)) == 0)
        return true;
    for (int64_t index = 0; index < shape_elements(&type->shape); index++) {
        const int64_t at = tensor_offset_bytes(type, index);
        if (memcmp(actual->bytes + at, expected->bytes + at, (size_t)dtype_bytes(type->dtype)) != 0)
            return diag_fault(diag, NO_SITE, "mismatch", "%s%s is %.9g, expected %.9g", name,
                              shape_position_text(&type->shape, index).text,
                              element_load(actual->bytes + at, type->dtype),
                              element_load(expected->bytes + at, type->dtype));
    }
    return diag_fault(diag, NO_SITE, "mismatch", "the padding of %s was written", name);
}

// `is_needed` may be NULL for all of them.
static HostTensor *generated_tensors(const Program *program, const bool *is_needed, Diag *diag)
{
    HostTensor *tensors = MEM_NEW(HostTensor, program->tensors.count);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        if (tensor->role != ROLE_WORKSPACE && (!is_needed || is_needed[i]) &&
            host_tensor_alloc(&tensors[i], &tensor->type, diag))
            tensor_generate(&tensors[i], &tensor->init, 0, tensor->name, 1);
    }
    return tensors;
}

static void tensors_free(const Program *program, HostTensor *tensors)
{
    for (size_t i = 0; i < program->tensors.count; i++)
        host_tensor_free(&tensors[i]);
    free(tensors);
}

// With no watch, the operands of mmads are forwarded as in an ordinary run. --check would not do
// that.
static bool values_match(Graph *graph, const Program *program, ValuesReport *report, Diag *diag)
{
    HostTensor *tensors = generated_tensors(program, NULL, diag);
    const ValuesOptions options = {
        .jobs = 1, .allows_leaks = has_planted_leak(graph), .poison = true};
    Evaluation expected = {0};
    bool ok = evaluate_graph(graph, tensors, 1, &expected, diag) &&
              values_run(program, tensors, &options, report, diag);
    for (size_t i = 0; ok && i < graph->tensors.count; i++)
        ok = !is_result(&graph->tensors.items[i]) ||
             same_bits(graph->tensors.items[i].name, &tensors[i], &expected.tensors[i].contents,
                       diag);
    ok = ok && leaks_are_right(graph, &expected, &report->leaks, diag);
    evaluation_free(&expected);
    tensors_free(program, tensors);
    return ok;
}

// Executes only what feeds the indices, on only the tensors that it asks for.
static bool run_excerpt(const Program *program, ValuesReport *report, Diag *diag)
{
    Excerpt excerpt = excerpt_for_indices(program, NO_INDEX);
    HostTensor *tensors = generated_tensors(program, excerpt.needs_tensor, diag);
    const ValuesOptions options = {.jobs = 1, .excerpt = &excerpt, .poison = true};
    const bool ok = values_run(program, tensors, &options, report, diag);
    tensors_free(program, tensors);
    excerpt_free(&excerpt);
    return ok;
}

// A run without values must choose the same rows as one with them.
static bool simulates(const Program *program, const RowLog *rows, Diag *diag)
{
    SimResult result = {0};
    const bool ran =
        device_launch_alone(program, L2_COLD, &(TimingOptions){.rows = rows}, &result, diag);
    sim_result_free(&result);
    if (!ran || !program_uses_indices(program))
        return ran;
    ValuesReport partial = {0};
    const bool ok =
        run_excerpt(program, &partial, diag) &&
        ((partial.rows.count == rows->count &&
          (!rows->count ||
           !memcmp(partial.rows.rows, rows->rows, rows->count * sizeof(ChosenRow)))) ||
         diag_fault(diag, NO_SITE, "mismatch", "a run without values chose other rows"));
    values_report_free(&partial);
    return ok;
}

static Scheduler scheduler_of(const Settings *settings)
{
    Scheduler scheduler = 0;
    while (!text_equal(scheduler_names[scheduler], settings_text(settings, "sched", "")))
        scheduler++;
    return scheduler;
}

static Outcome attempt(const char *kernel_text, const char *more_settings, Diag *why)
{
    const char *first_line = text_after(kernel_text, "-- ");
    char *settings =
        mem_printf("%.*s %s", (int)strcspn(first_line, "\n"), first_line, more_settings);
    Traced traced = {.settings = settings};
    Outcome outcome = OUTCOME_NOT_A_KERNEL;
    if (trace_text(&traced, kernel_text)) {
        Graph *graph = traced.trace.graph;
        Diag *diag = &traced.diag;
        Program *program =
            graph_keeps_invariants(graph, diag)
                ? lower_graph(graph, &traced.chip, scheduler_of(&traced.resolved), NULL, NULL, diag)
                : NULL;
        ValuesReport report = {0};
        const bool ok = program && program_verify(program, diag) &&
                        program_check_chip_rules(program, true, diag) &&
                        values_match(graph, program, &report, diag) &&
                        simulates(program, &report.rows, diag);
        values_report_free(&report);
        outcome = ok ? OUTCOME_PASSED : OUTCOME_FAILED;
        program_free(program);
    }
    *why = (Diag){.status = traced.diag.status};
    diag_append(why, "%s", traced.diag.message);
    traced_free(&traced);
    free(settings);
    return outcome;
}

// Random tiles may be refused, but the compiler's own never may.
Outcome run_trial(const char *kernel_text, Diag *why)
{
    const Outcome outcome = attempt(kernel_text, "", why);
    if (outcome != OUTCOME_FAILED || why->status != STATUS_INVALID || !strstr(why->message, "tile"))
        return outcome;
    Diag second = {0};
    if (attempt(kernel_text, "cube_tile=auto vec_tile=auto", &second) == OUTCOME_PASSED)
        return OUTCOME_PASSED_WITH_AUTO_TILES;
    *why = (Diag){.status = second.status};
    diag_append(why, "with cube_tile=auto vec_tile=auto: %s", second.message);
    return OUTCOME_FAILED;
}
