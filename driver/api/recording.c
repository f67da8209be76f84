#include "driver/api/recording.h"

#include "base/numbered.h"
#include "driver/api/graph.h"
#include "driver/run/input_records.h"
#include "driver/run/prefix_runs.h"
#include "driver/run/source/kinds.h"
#include "frontend/graph/overrides.h"

struct Recording {
    Text log;
    KernelSources texts; // The log comes first, once it is whole.
    Arena arena;
    VEC(const char *) labels;
    Map loops; // Its keys are their places.
    Map roles; // It leads from a tensor's name to its role.

    // These serve until the recording ends. The builder has no listener for notices, since every
    // replay gives them again.
    Setup setup;
    const Bindings *bindings;
    Diag diag;
    Builder *builder;
    CubesimGraph *graph;
};

static Inputs bound_inputs(const Recording *recording)
{
    return (Inputs){.request = {.setup = &recording->setup,
                                .bindings = recording->bindings->items,
                                .binding_count = recording->bindings->count}};
}

// The log would hold only for the contents that were read, so none are made up.
static bool refuse_unbound(const Recording *recording, const Tensor *tensor, Diag *diag)
{
    return diag_invalid(diag, builder_site(recording->builder),
                        "this reads '%s' while the kernel is recorded, and it has no contents "
                        "yet; give its data where it is declared",
                        tensor->name);
}

static bool supply_bound(void *context, const Tensor *tensor, HostTensor *contents, Diag *diag)
{
    Inputs inputs = bound_inputs(context);
    return inputs_supply(&inputs, tensor, contents, diag) &&
           (contents->bytes || refuse_unbound(context, tensor, diag));
}

static bool run_on_bound(void *context, const Graph *graph, uint32_t tensor, Snapshot *snapshot,
                         Diag *diag)
{
    Inputs inputs = bound_inputs(context);
    Map fills = {0};
    PrefixRuns runs = {.inputs = &inputs, .values = {.jobs = 1}, .fills = &fills};
    bool ok = run_prefix(&runs, graph, tensor, snapshot, diag);
    // The snapshot itself says which elements of its own tensor were written.
    VEC_EACH (input, &graph->tensors)
        if (ok && input != &graph->tensors.items[tensor] && role_is_input(input->role) &&
            inputs_were_read(&inputs, input) && !inputs_binding_of(&inputs, input))
            ok = refuse_unbound(context, input, diag);
    map_free(&fills);
    inputs_free(&inputs);
    return ok;
}

static bool check_overrides(const Settings *settings, Diag *diag)
{
    Override override;
    VEC_EACH (setting, &settings->list)
        if (is_override_name(setting->name) && !override_parse(setting, &override, diag))
            return false;
    return true;
}

Recording *recording_begin(const Settings *settings, const Bindings *bindings, Diag *diag)
{
    const char *name = settings_text(settings, "kernel", "");
    const Signature signature = bare_signature(name);
    Recording *recording = MEM_NEW(Recording, 1);
    Setup *setup = &recording->setup;
    if (!setup_for_kernel(setup, &signature, settings, NULL, diag) ||
        !check_overrides(settings, diag)) {
        recording_free(recording);
        return NULL;
    }
    const BuildRequest request = {.chip = &setup->chip,
                                  .scheduler = setup->scheduler,
                                  .seed = setup->seed,
                                  .supply = supply_bound,
                                  .supply_context = recording,
                                  .run_graph = run_on_bound,
                                  .run_context = recording,
                                  .log = &recording->log};
    VEC_PUSH(&recording->texts,
             (KernelSource){.name = arena_printf(&recording->arena, "%s" CALLS_EXTENSION, name)});
    recording->bindings = bindings;
    recording->builder = builder_new(name, &request, &recording->diag);
    recording->graph = public_graph_new(recording->builder, &recording->diag);
    return recording;
}

CubesimGraph *recording_graph(const Recording *recording)
{
    return recording->graph;
}

void recording_attach(Recording *recording, const char *file, const char *text)
{
    VEC_PUSH(&recording->texts, (KernelSource){arena_string(&recording->arena, file),
                                               arena_string(&recording->arena, text)});
}

static void keep_names(Recording *recording, const Graph *graph)
{
    GraphLabels labels = graph_labels(graph);
    VEC_EACH (label, &labels)
        VEC_PUSH(&recording->labels, arena_string(&recording->arena, label->name));
    VEC_FREE(&labels);
    VEC_EACH (instance, &graph->instances)
        if (instance->loop_place)
            *map_entry(&recording->loops, instance->loop_place, strlen(instance->loop_place)) = 0;
    VEC_EACH (tensor, &graph->tensors)
        *map_entry(&recording->roles, tensor->name, strlen(tensor->name)) = tensor->role;
    VEC_EACH (probe, &graph->probes)
        *map_entry(&recording->roles, probe->name, strlen(probe->name)) = ROLE_OUTPUT;
}

bool recording_end(Recording *recording, Diag *diag)
{
    Graph *graph = builder_finish(recording->builder);
    public_graph_free(recording->graph);
    recording->builder = NULL;
    recording->graph = NULL;
    if (!graph)
        return diag_adopt(diag, &recording->diag);
    recording->texts.items[0].text = text_string(&recording->log);
    keep_names(recording, graph);
    graph_free(graph);
    return true;
}

Source *recording_source(const Recording *recording, Diag *diag)
{
    return calls_source_restore(&recording->texts, diag);
}

bool recording_fits(const Recording *recording, const Setting *setting)
{
    Override override;
    if (!is_override_name(setting->name) || !override_parse(setting, &override, &(Diag){0}) ||
        !override.target)
        return true;
    if (override.kind == OVERRIDE_UNROLL)
        return map_get(&recording->loops, override.target, strlen(override.target)) != NO_INDEX;
    if (!override_targets_tensor(&override)) {
        bool is_found = false;
        VEC_EACH (label, &recording->labels)
            is_found |= numbered_name_matches(override.target, *label);
        return is_found;
    }
    const uint32_t found = map_get(&recording->roles, override.target, strlen(override.target));
    return found != NO_INDEX &&
           (override.kind != OVERRIDE_TOLERANCE || role_is_result((Role)found));
}

void recording_free(Recording *recording)
{
    if (!recording)
        return;
    public_graph_free(recording->graph);
    builder_abandon(recording->builder);
    setup_free(&recording->setup);
    VEC_FREE(&recording->labels);
    map_free(&recording->loops);
    map_free(&recording->roles);
    VEC_FREE(&recording->log);
    VEC_FREE(&recording->texts);
    arena_free(&recording->arena);
    free(recording);
}
