#include "driver/run/probes.h"

#include "base/tensor/numeric.h"
#include "driver/run/judge.h"
#include "driver/run/source/formats.h"
#include "isa/verify/verify.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

// ---- Stacks

// A tensor has at most MAX_RANK axes, so slices that have them all are joined along their first.
static Shape stacked_shape(const Shape *slice, size_t count)
{
    Shape shape = *slice;
    if (count > 1 && shape.rank < MAX_RANK) {
        memcpy(shape.extent + 1, slice->extent, (size_t)shape.rank++ * sizeof *shape.extent);
        shape.extent[0] = 1;
    }
    shape.extent[0] *= (int64_t)count;
    return shape;
}

void probes_list(Probes *probes, const Graph *graph)
{
    Map index = {0};
    probes->graph = graph;
    for (uint32_t call = 0; call < graph->probes.count; call++) {
        const Probe *probe = &graph->probes.items[call];
        uint32_t *entry = map_entry(&index, probe->name, strlen(probe->name));
        if (*entry == NO_INDEX) {
            *entry = (uint32_t)probes->stacks.count;
            VEC_PUSH(&probes->names, probe->name);
            VEC_PUSH(&probes->stacks, (ProbeStack){.name = probe->name,
                                                   .type = {.dtype = probe->dtype},
                                                   .slice = probe->extent});
        }
        ProbeStack *stack = &probes->stacks.items[*entry];
        VEC_PUSH(&stack->calls, call);
        for (int32_t axis = 0; axis < stack->slice.rank; axis++)
            stack->slice.extent[axis] =
                max_i64(stack->slice.extent[axis], probe->extent.extent[axis]);
    }
    VEC_EACH (stack, &probes->stacks)
        stack->type.shape = stacked_shape(&stack->slice, stack->calls.count);
    map_free(&index);
}

// Copies one call's elements, row by row, in the direction that `into_stack` says.
static void copy_call(const ProbeStack *stack, size_t ordinal, const HostTensor *stacked,
                      const HostTensor *part, bool into_stack)
{
    const Shape *shape = &part->type.shape, *slice = &stack->slice;
    const int64_t element_bytes = dtype_bytes(stack->type.dtype), cols = shape_cols(shape);
    for (int64_t row = 0; row < shape_elements(shape) / cols; row++) {
        int64_t index = (int64_t)ordinal * shape_elements(slice), stride = shape_cols(slice);
        int64_t rest = row;
        for (int32_t axis = shape->rank - 2; axis >= 0; axis--) {
            index += rest % shape->extent[axis] * stride;
            rest /= shape->extent[axis];
            stride *= slice->extent[axis];
        }
        uint8_t *in_stack = stacked->bytes + index * element_bytes;
        uint8_t *in_part = part->bytes + row * cols * element_bytes;
        memcpy(into_stack ? in_stack : in_part, into_stack ? in_part : in_stack,
               (size_t)(cols * element_bytes));
    }
}

bool probes_stack(const Probes *probes, const ProbeStack *stack, HostTensor *stacked, Diag *diag)
{
    if (!host_tensor_alloc(stacked, &stack->type, diag))
        return false;
    for (size_t ordinal = 0; ordinal < stack->calls.count; ordinal++) {
        const uint32_t tensor = probes->tensors.items[stack->calls.items[ordinal]];
        if (tensor != NO_INDEX)
            copy_call(stack, ordinal, stacked, &probes->contents.items[tensor], true);
    }
    return true;
}

bool probes_gather(const Probes *probes, ProbeValues *values, Diag *diag)
{
    VEC_EACH (stack, &probes->stacks) {
        if (shape_elements(&stack->type.shape) == 0)
            continue;
        VEC_PUSH(values, (ProbeValue){.name = stack->name});
        if (!probes_stack(probes, stack, &VEC_LAST(values).contents, diag))
            return false;
    }
    return true;
}

void probe_values_free(ProbeValues *values)
{
    VEC_EACH (value, values)
        host_tensor_free(&value->contents);
    VEC_FREE(values);
}

void probe_unstack(const ProbeStack *stack, size_t ordinal, const HostTensor *stacked,
                   HostTensor *part)
{
    copy_call(stack, ordinal, stacked, part, false);
}

// ---- The second program

static bool trace_and_lower(Probes *probes, Source *source, const BuildRequest *request,
                            const LowerOptions *options, Diag *diag)
{
    KernelTrace trace = {0};
    if (source_trace(source, request, &trace, diag))
        probes->program =
            lower_graph(trace.graph, request->chip, request->scheduler, options, NULL, diag);
    if (probes->program) {
        assert(trace.graph->probes.count == probes->graph->probes.count);
        VEC_EACH (probe, &trace.graph->probes)
            VEC_PUSH(&probes->tensors, probe->tensor);
    }
    kernel_trace_free(&trace);
    return probes->program != NULL;
}

static Settings with_auto_vector_tiles(const Settings *settings)
{
    Settings loosened = {0};
    VEC_EACH (setting, &settings->list)
        if (!text_after(setting->name, "vec_tile."))
            settings_set(&loosened, setting->name, setting->text, setting->origin);
    settings_set(&loosened, "vec_tile", "auto", NO_SITE);
    return loosened;
}

// The kernel's tiles were chosen for its own ops, and may not suit the stores of its probes; then
// the compiler chooses. The first trace gave every notice already, so this one gives none.
bool probes_compile(Probes *probes, const KernelSources *texts, const BuildRequest *request,
                    const Setup *setup, Diag *diag)
{
    Diag quiet = {0};
    // A probe should have the bits that the timed program computes, so it takes that one's plans.
    Choices choices = {0};
    const LowerOptions options = {.is_warm = setup->l2_start == L2_WARM, .choices = &choices};
    Judging judging = {setup, .timing = {.skips_path = true}};
    program_free(lower_with_trials(probes->graph, &judging, options, NULL, &quiet));
    sim_result_free(&judging.best);
    diag_clear(&quiet);

    Settings loosened = with_auto_vector_tiles(request->settings);
    BuildRequest kept = *request;
    kept.keep_probes = true;
    Source *source = source_restore(texts, &quiet);
    if (source && !trace_and_lower(probes, source, &kept, &options, &quiet)) {
        diag_clear(&quiet);
        kept.settings = &loosened;
        trace_and_lower(probes, source, &kept, &options, &quiet);
    }
    source_free(source);
    choices_free(&choices);
    settings_free(&loosened);
    return (probes->program && program_verify(probes->program, &quiet)) ||
           diag_invalid(diag, NO_SITE,
                        "%s\nThe kernel compiles as it is, but not with its probes stored, as "
                        "--outputs and --golden need them; move or remove that probe",
                        quiet.message);
}

void probe_set_undefined(const Probes *probes, uint32_t tensor, HostTensor *part, Number value)
{
    const Leak *leak = leak_of(&probes->report.leaks, tensor);
    const DType dtype = part->type.dtype;
    for (int64_t i = 0, count = leak ? shape_elements(&part->type.shape) : 0; i < count; i++)
        if (leak->flags[i])
            number_store(part->bytes + i * dtype_bytes(dtype), dtype, value);
}

static void show_undefined(Probes *probes, const ProbeStack *stack, const Diag *diag)
{
    const bool is_float = dtype_is_float(stack->type.dtype);
    const Leak *first = NULL;
    int64_t count = 0;
    VEC_EACH (call, &stack->calls) {
        const uint32_t tensor = probes->tensors.items[*call];
        const Leak *leak = leak_of(&probes->report.leaks, tensor);
        if (!leak)
            continue;
        probe_set_undefined(probes, tensor, &probes->contents.items[tensor],
                            is_float ? real_number(NAN) : integer_number(0));
        first = first ? first : leak;
        count += leak->count;
    }
    if (first)
        diag_notice(diag,
                    "probe '%s' has %" PRId64
                    " undefined element%s, written as %s and not compared; of the first:\n  %s",
                    stack->name, count, count == 1 ? "" : "s", is_float ? "NaN" : "0",
                    first->origin);
}

bool probes_execute(Probes *probes, const Inputs *inputs, const ValuesOptions *options, Diag *diag)
{
    const Program *program = probes->program;
    ValuesOptions lenient = *options;
    lenient.allows_leaks = true;
    Diag quiet = {0};
    if (!inputs_load_all(inputs, program, &probes->contents, &quiet) ||
        !values_run(program, probes->contents.items, &lenient, &probes->report, &quiet))
        return diag_adopt(diag, &quiet);
    VEC_EACH (stack, &probes->stacks)
        show_undefined(probes, stack, diag);
    return true;
}

void probes_end(Probes *probes)
{
    host_tensors_free(&probes->contents);
    rounded_elements_free(&probes->rounded);
    values_report_free(&probes->report);
    VEC_FREE(&probes->tensors);
    program_free(probes->program);
    probes->program = NULL;
}

void probes_free(Probes *probes)
{
    VEC_EACH (stack, &probes->stacks)
        VEC_FREE(&stack->calls);
    VEC_FREE(&probes->stacks);
    VEC_FREE(&probes->names);
}
