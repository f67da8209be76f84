#include "frontend/graph/builder.h"

#include "frontend/graph/call_text.h"
#include "frontend/graph/rules/adaptation.h"
#include "frontend/graph/rules/loops.h"
#include "frontend/graph/rules/probes.h"
#include "frontend/graph/rules/pypto.h"
#include "frontend/graph/rules/read_back.h"
#include "frontend/graph/rules/sticky.h"
#include "frontend/graph/rules/tensors.h"
#include "frontend/graph/rules/tolerances.h"
#include "frontend/graph/rules/workspace.h"

static void read_overrides(Builder *builder, const Settings *settings)
{
    VEC_EACH (setting, &settings->list) {
        Override override;
        if (is_override_name(setting->name) && override_parse(setting, &override, builder->diag))
            VEC_PUSH(&builder->overrides, override);
    }
}

Builder *builder_new(const char *name, const BuildRequest *request, Diag *diag)
{
    Builder *builder = MEM_NEW(Builder, 1);
    *builder = (Builder){
        .graph = MEM_NEW(Graph, 1),
        .request = *request,
        .diag = diag,
        .last_read.tensor = NO_INDEX,
        .instance_ended = true,
        .depth = 1,
    };
    builder->graph->name = builder_intern(builder, name);
    builder_reset_tuning(builder);
    if (request->log)
        text_printf(request->log, LOG_HEADING " %d\n", LOG_VERSION);
    if (request->settings)
        read_overrides(builder, request->settings);
    return builder;
}

void builder_abandon(Builder *builder)
{
    if (!builder)
        return;
    graph_free(builder->graph);
    read_back_state_free(&builder->read_back);
    map_free(&builder->string_index);
    map_free(&builder->tensor_index);
    map_free(&builder->tuning_index);
    map_free(&builder->label_index);
    map_free(&builder->pypto.control_index);
    VEC_FREE(&builder->strings);
    VEC_FREE(&builder->overrides);
    VEC_FREE(&builder->tensors);
    VEC_FREE(&builder->merge_entries);
    VEC_FREE(&builder->tunings);
    VEC_FREE(&builder->labels);
    VEC_FREE(&builder->loops);
    VEC_FREE(&builder->loop_places);
    VEC_FREE(&builder->iteration);
    map_free(&builder->probe_index);
    free(builder);
}

static bool check_tensor_override(const Builder *builder, const Override *override)
{
    const Setting *setting = override->setting;
    if (override->kind == OVERRIDE_TOLERANCE && builder_has_probe(builder, override->target))
        return true;
    Suggestion suggestion = {.typed = override->target};
    VEC_EACH (tensor, &builder->graph->tensors) {
        const bool eligible = override->kind == OVERRIDE_CACHE || tensor->role == ROLE_OUTPUT ||
                              tensor->role == ROLE_INOUT;
        if (text_equal(tensor->name, override->target))
            return eligible || diag_invalid(builder->diag, setting->origin,
                                            "%s: '%s' is no output, so it has no tolerance",
                                            setting->name, tensor->name);
        if (eligible)
            suggestion_offer(&suggestion, tensor->name);
    }
    diag_invalid(builder->diag, setting->origin, "%s: kernel '%s' has no tensor '%s'",
                 setting->name, builder->graph->name, override->target);
    if (!suggestion.nearest.text[0])
        diag_append(builder->diag, "; `cubesim emit --stage graph` lists its tensors");
    return suggestion_append(&suggestion, builder->diag);
}

static bool check_tensor_overrides(const Builder *builder)
{
    VEC_EACH (override, &builder->overrides)
        if (override_targets_tensor(override) && !check_tensor_override(builder, override))
            return false;
    return true;
}

Graph *builder_finish(Builder *builder)
{
    Graph *graph = builder->graph;
    builder_settle_arguments(builder);
    if (!builder_ok(builder) || !builder_check_labels(builder) || !builder_check_loops(builder) ||
        !check_tensor_overrides(builder) || !builder_check_probe_names(builder)) {
        builder_abandon(builder);
        return NULL;
    }
    notice_misplaced_tiles(builder);
    // Views taken after the last op wait for an instance that never came.
    if (graph->nodes.count && VEC_LAST(&graph->nodes).instance == graph->instances.count)
        builder_instance(builder, true);
    builder_trim_workspace(builder, graph);
    builder_settle_tolerances(builder);
    builder_override_probe_tolerances(builder);
    builder->graph = NULL;
    builder_abandon(builder);
    return graph;
}

const Graph *builder_graph(const Builder *builder)
{
    return builder->graph;
}

void builder_set_site(Builder *builder, Site site)
{
    builder_move_to(builder, site);
}

Site builder_site(const Builder *builder)
{
    return builder->site;
}

static bool has_required_arguments(Builder *builder, const Call *call)
{
    const Arg *arg = call->args;
    for (const OpParam *param = call->op->params; param->name; param++, arg++)
        if (param->passing == PASS_REQUIRED && arg->type == ARG_NONE)
            return BUILDER_FAIL(builder, "%s needs its argument '%s', which is %s", call->op->name,
                                param->name, arg_type_phrases[param->type]);
    return true;
}

static void log_call(Builder *builder, const Call *call, const Results *results)
{
    Text *log = builder->request.log;
    const Site site = builder->site;
    if (site.file != builder->logged_site.file || site.line != builder->logged_site.line) {
        site_print(site, log);
        builder->logged_site = site;
    }
    call_print(call, results, log);
}

Results builder_call(Builder *builder, const Call *call)
{
    if (!builder_ok(builder) || !has_required_arguments(builder, call))
        return NO_RESULTS;
    builder->op = call->op;
    Results results = call->op->rule(builder, call);
    if (!builder_ok(builder))
        return NO_RESULTS;
    if (call->op->only_moves && moves_only_flags(call)) {
        results.items->value = as_flag(results.items->value);
        results.items->value.keeps_int8 = true;
    }
    for (size_t i = 0; i < MAX_OP_RESULTS; i++)
        if (results.items[i].type == ARG_VALUE)
            results.items[i].value.serial = builder->value_count++;
    if (builder->request.log)
        log_call(builder, call, &results);
    return results;
}
