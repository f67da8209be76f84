#include "frontend/graph/rules/probes.h"

#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/sticky.h"
#include "frontend/graph/rules/stores.h"
#include "frontend/graph/rules/tensors.h"

enum { MAX_PROBES = MAX_GRAPH_TENSORS / 2 };

bool builder_has_probe(const Builder *builder, const char *name)
{
    return map_get(&builder->probe_index, name, strlen(name)) != NO_INDEX;
}

// Probes of one name are stacked in one file.
static bool check_like_first(Builder *builder, const Probe *probe, const Value *x)
{
    uint32_t *index = map_entry(&builder->probe_index, probe->name, strlen(probe->name));
    if (*index == NO_INDEX) {
        *index = (uint32_t)builder->graph->probes.count;
        return true;
    }
    const Probe *first = &builder->graph->probes.items[*index];
    return (first->dtype == probe->dtype && first->extent.rank == probe->extent.rank) ||
           BUILDER_FAIL(builder,
                        "probe '%s' is %s here but %s %s on line %" PRIu32
                        "; probes of one name are stacked, so they need one dtype and as many axes",
                        probe->name, value_text(builder, x).text, dtype_names[first->dtype],
                        shape_text(&first->extent).text, first->site.line);
}

static uint32_t keep(Builder *builder, const Call *call, const Value *x)
{
    const ShortText name = short_printf("probe.%zu.kept", builder->graph->probes.count);
    const Value output =
        builder_tensor(builder, &(TensorSpec){.name = name.text,
                                              .role = ROLE_OUTPUT,
                                              .type = {x->dtype, .shape = x->valid},
                                              .tolerances = call});
    builder->probe_tensor_count++;
    builder_assemble(builder, *x, NULL, output, false);
    return output.tensor;
}

Results rule_probe(Builder *builder, const Call *call)
{
    Graph *graph = builder->graph;
    const Value x = call_value(call, "x");
    Probe probe = {.name = builder_intern(builder, call_text(call, "name")),
                   .site = builder->site,
                   .dtype = x.dtype,
                   .extent = x.valid,
                   .loop_count = (uint32_t)builder->iteration.count,
                   .tensor = NO_INDEX};
    if (graph->probes.count == MAX_PROBES)
        BUILDER_FAIL(builder, "the kernel has passed the limit of %d probes", MAX_PROBES);
    if (!builder_check_operand(builder, "probe", &x) ||
        !builder_check_name(builder, "probe", probe.name) || !check_like_first(builder, &probe, &x))
        return NO_RESULTS;
    if (probe.loop_count)
        probe.iteration =
            arena_copy(&graph->arena, builder->iteration.items, probe.loop_count, sizeof(int64_t));
    if (builder->request.keep_probes && !value_is_empty(&x))
        probe.tensor = keep(builder, call, &x);
    VEC_PUSH(&graph->probes, probe);
    return value_result(x);
}

bool builder_check_probe_names(Builder *builder)
{
    VEC_EACH (probe, &builder->graph->probes)
        if (map_get(&builder->tensor_index, probe->name, strlen(probe->name)) != NO_INDEX)
            return diag_invalid(builder->diag, probe->site,
                                "probe '%s' is named like a tensor, and would take its file; give "
                                "it another name",
                                probe->name);
    return true;
}

void builder_override_probe_tolerances(Builder *builder)
{
    Graph *graph = builder->graph;
    VEC_EACH (override, &builder->overrides)
        VEC_EACH (probe, &graph->probes)
            if (override->kind == OVERRIDE_TOLERANCE && probe->tensor != NO_INDEX &&
                text_equal(override->target, probe->name))
                override_tolerance(&graph->tensors.items[probe->tensor].tolerance,
                                   override->tolerance);
}
