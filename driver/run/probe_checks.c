#include "driver/run/probe_checks.h"

#include "base/tensor/numeric.h"
#include "driver/run/locate.h"
#include "isa/analysis/rounded.h"

#include <inttypes.h>
#include <math.h>

// This says how the calls of one name compared.
typedef struct {
    const ProbeGolden *golden;
    size_t wrong_calls;
    size_t ordinal;    // of the first wrong call or, if there is none, of the least exact
    Acceptance result; // of that call
} Comparison;

// An intermediate may well be infinite or NaN, as a masked score is. Where the expected value is
// the same, both become 0, which the rules for outputs accept.
static void forgive_shared_faults(HostTensor *actual, HostTensor *expected)
{
    const DType dtype = actual->type.dtype;
    const int64_t element_bytes = dtype_bytes(dtype), size_bytes = tensor_bytes(&actual->type);
    for (int64_t offset = 0; offset < size_bytes; offset += element_bytes) {
        const double a = element_load(actual->bytes + offset, dtype),
                     e = element_load(expected->bytes + offset, dtype);
        if ((isinf(a) && a == e) || (isnan(a) && isnan(e))) {
            memset(actual->bytes + offset, 0, (size_t)element_bytes);
            memset(expected->bytes + offset, 0, (size_t)element_bytes);
        }
    }
}

static bool judge_call(Probes *probes, uint32_t tensor, HostTensor *expected, Acceptance *result,
                       Diag *diag)
{
    const size_t rows =
        (size_t)(shape_elements(&expected->type.shape) / shape_cols(&expected->type.shape));
    uint8_t *every_row = memset(MEM_NEW(uint8_t, rows), 1, rows);
    AcceptanceInput input = {.actual = &probes->contents.items[tensor],
                             .expected = expected,
                             .written_rows = every_row,
                             .tolerance = probes->program->tensors.items[tensor].tolerance};
    const bool ok = program_judge_tensor(probes->program, &probes->report.rows, tensor, &input,
                                         &probes->rounded, result, diag);
    if (ok && (result->both_nan || result->both_infinite)) {
        forgive_shared_faults(&probes->contents.items[tensor], expected);
        *result = acceptance_judge(&input);
    }
    free(every_row);
    return ok;
}

static bool compare_call(Comparison *comparison, Probes *probes, size_t ordinal,
                         const HostTensor *stacked, Diag *diag)
{
    const ProbeStack *stack = comparison->golden->stack;
    const uint32_t tensor = probes->tensors.items[stack->calls.items[ordinal]];
    HostTensor expected = {0};
    Acceptance result;
    if (tensor == NO_INDEX)
        return true;
    if (!host_tensor_alloc(&expected, &probes->contents.items[tensor].type, diag))
        return false;
    probe_unstack(stack, ordinal, stacked, &expected);
    probe_set_undefined(probes, tensor, &expected, integer_number(0));
    probe_set_undefined(probes, tensor, &probes->contents.items[tensor], integer_number(0));
    const bool ok = judge_call(probes, tensor, &expected, &result, diag);
    host_tensor_free(&expected);
    if (!ok)
        return false;
    if (!comparison->wrong_calls &&
        (!result.passed || result.max_error >= comparison->result.max_error)) {
        comparison->ordinal = ordinal;
        comparison->result = result;
    }
    comparison->wrong_calls += !result.passed;
    return true;
}

static bool compare_stack(Comparison *comparison, Probes *probes, Diag *diag)
{
    const ProbeStack *stack = comparison->golden->stack;
    HostTensor stacked = {0};
    bool ok = tensor_entry_read(comparison->golden->golden, &stack->type, &stacked, NULL, diag);
    for (size_t ordinal = 0; ok && ordinal < stack->calls.count; ordinal++)
        ok = compare_call(comparison, probes, ordinal, &stacked, diag);
    host_tensor_free(&stacked);
    return ok;
}

// ---- In words

static uint32_t call_of(const Comparison *comparison)
{
    return comparison->golden->stack->calls.items[comparison->ordinal];
}

// Appends the indices of the loops round a probe, outermost first.
static void append_iteration(const Probe *probe, Text *out)
{
    for (uint32_t loop = 0; loop < probe->loop_count; loop++)
        text_printf(out, "%s%" PRId64, loop ? ", " : " in loop iteration (",
                    probe->iteration[loop]);
    if (probe->loop_count)
        text_printf(out, ")");
}

static CheckRecord record_of(const Comparison *comparison, const Probes *probes, Arena *arena)
{
    const ProbeStack *stack = comparison->golden->stack;
    const Probe *probe = &probes->graph->probes.items[call_of(comparison)];
    const Acceptance *result = &comparison->result;
    const bool is_stacked = stack->calls.count > 1;
    const char *name = is_stacked && (!result->passed || result->max_error > 0)
                           ? arena_printf(arena, "%s[%zu]", stack->name, comparison->ordinal)
                           : stack->name;
    CheckRecord record = {.tensor = stack->name,
                          .golden = comparison->golden->golden->place,
                          .is_probe = true,
                          .passed = result->passed,
                          .max_error = result->max_error};
    Text text = {0};
    acceptance_describe(result, name, &probe->extent, &text);
    record.detail = arena_string(arena, text_string(&text));
    VEC_FREE(&text);
    if (result->passed)
        return record;
    locate_wrong_elements(&result->wrong, name, &probe->extent, &text);
    text_printf(&text, "; probed at %s", site_citation(probe->site).text);
    append_iteration(probe, &text);
    if (is_stacked)
        text_printf(&text, "; %zu of its %zu calls fail", comparison->wrong_calls,
                    stack->calls.count);
    record.location = arena_string(arena, text_string(&text));
    VEC_FREE(&text);
    return record;
}

// The fault lies between the first wrong call and the last one before it that was compared.
static void append_last_right_call(const Probes *probes, const ProbeGoldens *goldens,
                                   uint32_t wrong_call, Text *out)
{
    uint32_t last = NO_INDEX;
    VEC_EACH (golden, goldens)
        VEC_EACH (call, &golden->stack->calls)
            if (*call < wrong_call && probes->tensors.items[*call] != NO_INDEX &&
                (last == NO_INDEX || *call > last))
                last = *call;
    if (last == NO_INDEX)
        return;
    const Probe *probe = &probes->graph->probes.items[last];
    text_printf(out, "\n  the last probe to pass before it is '%s', at %s", probe->name,
                site_citation(probe->site).text);
    append_iteration(probe, out);
}

static void tell_of_first_wrong(const Comparison *comparison, const CheckRecord *record,
                                const Probes *probes, const ProbeGoldens *goldens, Text *out)
{
    const Probe *probe = &probes->graph->probes.items[call_of(comparison)];
    if (probe->site.file)
        text_printf(out, "%s: ", site_citation(probe->site).text);
    text_printf(out, "mismatch: the first wrong probe is '%s'", probe->name);
    append_iteration(probe, out);
    text_printf(out, ", against %s: %s\n  %s", record->golden, record->detail, record->location);
    append_last_right_call(probes, goldens, call_of(comparison), out);
}

bool compare_probes(Probes *probes, const ProbeGoldens *goldens, CheckRecords *records,
                    Text *message, Arena *arena, Diag *diag)
{
    Comparison first_wrong = {0};
    CheckRecord its_record = {0};
    VEC_EACH (golden, goldens) {
        Comparison comparison = {.golden = golden};
        if (!compare_stack(&comparison, probes, diag))
            return false;
        VEC_PUSH(records, record_of(&comparison, probes, arena));
        if (comparison.wrong_calls &&
            (!first_wrong.golden || call_of(&comparison) < call_of(&first_wrong))) {
            first_wrong = comparison;
            its_record = VEC_LAST(records);
        }
    }
    if (first_wrong.golden)
        tell_of_first_wrong(&first_wrong, &its_record, probes, goldens, message);
    return true;
}
