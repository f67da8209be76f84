// Tracing a kernel: calling its `build`, and then the `reference` of a hand-scheduled one.
#include "frontend/lua/args.h"

static void push_params(lua_State *lua)
{
    Script *script = script_of(lua);
    const Settings *settings = script->request->settings;
    lua_createtable(lua, 0, (int)script->kernel->params.count);
    VEC_EACH (param, &script->kernel->params) {
        const Setting fallback = {param->name, param->text, script->definition};
        const Setting *setting = settings ? settings_find(settings, param->name) : NULL;
        script_require(lua, literal_parse(&script->literal, param->type,
                                          setting ? setting : &fallback, &script->error));
        literal_push(&script->literal, lua);
        lua_setfield(lua, -2, param->name);
    }
}

// Pushes the definition's function of this name and its first two arguments, with a new builder.
static void prepare_call(lua_State *lua, int definition, const char *function,
                         const BuildRequest *request)
{
    Script *script = script_of(lua);
    script->builder = builder_new(script->kernel->name, request, &script->error);
    script->builder_serial++;
    script_require(lua, diag_ok(&script->error));
    lua_getfield(lua, definition, function);
    push_params(lua);
    push_chip(lua);
}

static Graph *finish_graph(lua_State *lua)
{
    Script *script = script_of(lua);
    Graph *graph = builder_finish(script->builder);
    script->builder = NULL;
    script_require(lua, graph != NULL);
    return graph;
}

// NULL if the graph gives the compiler nothing to do.
static const Node *first_op(const Graph *graph)
{
    VEC_EACH (node, &graph->nodes)
        if (!node_only_names(node) && node->kind != NODE_SCALAR)
            return node;
    return NULL;
}

// Of a hand-scheduled kernel's graph, only the tensors count.
static void move_tensors_to_program(lua_State *lua, KernelTrace *trace)
{
    Script *script = script_of(lua);
    const Node *op = first_op(trace->graph);
    if (op) {
        diag_invalid(&script->error, op->site,
                     "'%s' is for the compiler, but this kernel is scheduled by hand; put it in "
                     "the kernel's reference function",
                     node_name(op));
        script_raise(lua);
    }
    VEC_EACH (tensor, &trace->graph->tensors)
        program_add_tensor(script->program, tensor);
    graph_free(trace->graph);
    trace->graph = NULL;
}

// Calls reference(p, chip, tensors). The settings' tiles and labels were meant for `build`.
static Graph *trace_reference(lua_State *lua, int definition)
{
    Script *script = script_of(lua);
    BuildRequest request = *script->request;
    request.settings = NULL;
    prepare_call(lua, definition, "reference", &request);
    lua_newtable(lua);
    VEC_EACH (tensor, &script->program->tensors) {
        push_value(lua, builder_adopt_tensor(script->builder, tensor));
        lua_setfield(lua, -2, tensor->name);
    }
    lua_call(lua, 3, 0);
    return finish_graph(lua);
}

static int trace_definition(lua_State *lua)
{
    Script *script = script_of(lua);
    KernelTrace *trace = lua_touserdata(lua, 1);
    script_push_definition(lua);
    const int definition = lua_gettop(lua);
    prepare_call(lua, definition, "build", script->request);
    lua_call(lua, 2, 0);
    trace->graph = finish_graph(lua);
    // A schedule that starts no task must still be held to its reference.
    if (script->kernel->has_reference && !first_op(trace->graph))
        hand_begin(script);
    if (!script->program && script->kernel->has_reference)
        diag_notice(&script->error,
                    "%s: reference is not used, since the kernel is not scheduled by hand; --check "
                    "evaluates build",
                    script->kernel->file);
    if (!script->program)
        return 0;
    move_tensors_to_program(lua, trace);
    if (script->kernel->has_reference)
        trace->graph = trace_reference(lua, definition);
    trace->program = script->program;
    script->program = NULL;
    return 0;
}

bool kernel_trace(const Kernel *kernel, const BuildRequest *request, KernelTrace *trace, Diag *diag)
{
    *trace = (KernelTrace){0};
    const KernelSource *own = &kernel->sources.items[0];
    sources_add(&trace->sources, &trace->arena, own->name, own->text);
    Script script = {.kernel = kernel,
                     .sources = &trace->sources,
                     .arena = &trace->arena,
                     .seed = request->seed,
                     .request = request};
    script_open(&script, diag);
    const bool ok = script_run(&script, trace_definition, trace, diag);
    script_close(&script);
    if (!ok)
        kernel_trace_free(trace);
    return ok;
}

void kernel_trace_free(KernelTrace *trace)
{
    graph_free(trace->graph);
    program_free(trace->program);
    VEC_FREE(&trace->sources);
    arena_free(&trace->arena);
    *trace = (KernelTrace){0};
}
