// Tracing calls a kernel's `build`, and then the `reference` of a hand-scheduled one; or it
// calls its `launches`.
#include "frontend/graph/ops.h"
#include "frontend/graph/rules/tensors.h"
#include "frontend/lua/chip_table.h"
#include "frontend/lua/interpreter.h"
#include "frontend/lua/kernel.h"
#include "frontend/lua/launches/config.h"
#include "frontend/lua/launches/listing.h"
#include "frontend/lua/vocabulary/values.h"

typedef struct {
    const Kernel *kernel;
    KernelTrace *trace;
    Literal literal; // holds the parameter last read
    Listing listing;
    json_t *config;
} Tracing;

// Returns the token after the value that it pushed.
static const Token *push_tokens(const Token *token, lua_State *lua)
{
    luaL_checkstack(lua, 2, NULL);
    if (token->kind == TOKEN_INTEGER)
        lua_pushinteger(lua, token->integer);
    else if (token->kind == TOKEN_REAL)
        lua_pushnumber(lua, token->real);
    else if (token->kind == TOKEN_BOOLEAN)
        lua_pushboolean(lua, (int)token->integer);
    else if (token->kind == TOKEN_WORD && text_equal(token->word, UNSET_WORD))
        lua_pushboolean(lua, false);
    else if (token->kind == TOKEN_WORD)
        lua_pushstring(lua, token->word);
    if (token++->kind != TOKEN_OPEN)
        return token;
    lua_newtable(lua);
    for (lua_Integer i = 1; token->kind != TOKEN_CLOSE; i++) {
        token = push_tokens(token, lua);
        lua_rawseti(lua, -2, i);
    }
    return token + 1;
}

static void push_params(lua_State *lua, Tracing *tracing)
{
    Script *script = script_of(lua);
    const Signature *signature = &tracing->kernel->signature;
    const Settings *settings = build_of(lua)->request->settings;
    lua_createtable(lua, 0, (int)signature->params.count);
    VEC_EACH (param, &signature->params) {
        const Setting fallback = {param->name, param->text, script->definition};
        const Setting *setting = settings ? settings_find(settings, param->name) : NULL;
        script_require(lua, literal_parse(&tracing->literal, param->type,
                                          setting ? setting : &fallback, &script->error));
        push_tokens(tracing->literal.tokens.items, lua);
        lua_setfield(lua, -2, param->name);
    }
}

// Pushes the definition's function of this name and its first two arguments, with a new builder.
static void prepare_call(lua_State *lua, Tracing *tracing, int definition, const char *function,
                         const BuildRequest *request)
{
    Build *build = build_of(lua);
    Diag *error = &script_of(lua)->error;
    build->builder = builder_new(build->name, request, error);
    build->serial++;
    script_require(lua, diag_ok(error));
    lua_getfield(lua, definition, function);
    push_params(lua, tracing);
    push_chip(lua);
}

static Graph *finish_graph(lua_State *lua)
{
    Build *build = build_of(lua);
    Graph *graph = builder_finish(build->builder);
    build->builder = NULL;
    script_require(lua, graph != NULL);
    return graph;
}

// Returns NULL if the graph gives the compiler nothing to do.
static const Node *first_op(const Graph *graph)
{
    VEC_EACH (node, &graph->nodes)
        if (node_is_op(node))
            return node;
    return NULL;
}

// Of a hand-scheduled kernel's graph, only the tensors and what holds for the whole kernel count.
static void move_tensors_to_program(lua_State *lua, KernelTrace *trace)
{
    const Node *op = first_op(trace->graph);
    if (op) {
        diag_invalid(&script_of(lua)->error, op->site,
                     "'%s' is for the compiler, but this kernel is scheduled by hand; put it in "
                     "the kernel's reference function",
                     node_name(op));
        script_raise(lua);
    }
    VEC_EACH (tensor, &trace->graph->tensors)
        program_add_tensor(hand_of(lua)->program, tensor);
    hand_of(lua)->program->allows_undefined = trace->graph->allows_undefined;
    hand_of(lua)->program->takes_tiling_data = trace->graph->takes_tiling_data;
    graph_free(trace->graph);
    trace->graph = NULL;
}

// Calls reference(p, chip, tensors). The settings' tiles and labels were meant for `build`.
static Graph *trace_reference(lua_State *lua, Tracing *tracing, int definition)
{
    const Build *build = build_of(lua);
    BuildRequest request = *build->request;
    request.settings = NULL;
    prepare_call(lua, tracing, definition, "reference", &request);
    lua_newtable(lua);
    VEC_EACH (tensor, &hand_of(lua)->program->tensors) {
        push_value(lua, builder_adopt_tensor(build->builder, tensor));
        lua_setfield(lua, -2, tensor->name);
    }
    lua_call(lua, 3, 0);
    return finish_graph(lua);
}

static void trace_definition(lua_State *lua, int definition, void *context)
{
    Tracing *tracing = context;
    const Kernel *kernel = tracing->kernel;
    KernelTrace *trace = tracing->trace;
    Hand *hand = hand_of(lua);
    prepare_call(lua, tracing, definition, "build", build_of(lua)->request);
    lua_call(lua, 2, 0);
    trace->graph = finish_graph(lua);
    // A schedule that starts no task must still be held to its reference.
    if (kernel->has_reference && !first_op(trace->graph))
        hand_begin(lua);
    if (!hand->program && kernel->has_reference)
        diag_notice(&script_of(lua)->error,
                    "%s: reference is not used, since the kernel is not scheduled by hand; --check "
                    "evaluates build",
                    kernel->signature.file);
    if (!hand->program)
        return;
    move_tensors_to_program(lua, trace);
    if (kernel->has_reference)
        trace->graph = trace_reference(lua, tracing, definition);
    trace->program = hand->program;
    hand->program = NULL;
}

// For a model, sets `config`, `config_nulls` and `config_path` in the table on top of the stack.
static void add_config(lua_State *lua, Tracing *tracing)
{
    VEC_EACH (source, &tracing->kernel->sources) {
        if (!is_config_name(source->name))
            continue;
        sources_add(&tracing->trace->sources, &tracing->trace->arena, source->name, source->text);
        tracing->config = config_parse(source, &script_of(lua)->error);
        script_require(lua, tracing->config != NULL);
        push_json(lua, tracing->config);
        lua_setfield(lua, -2, "config");
        push_null_keys(lua, tracing->config);
        lua_setfield(lua, -2, "config_nulls");
        lua_pushstring(lua, source->name);
        lua_setfield(lua, -2, "config_path");
        return;
    }
}

// A sequence settles a parameter that is `auto` by putting a whole number or a word in its place.
static void read_settled(lua_State *lua, int params, Tracing *tracing)
{
    const Settings *settings = build_of(lua)->request->settings;
    VEC_EACH (param, &tracing->kernel->signature.params) {
        const char *text = settings ? settings_text(settings, param->name, "") : param->text;
        const bool is_word = lua_getfield(lua, params, param->name) == LUA_TSTRING;
        if (text_equal(text, "auto") && (is_word || lua_isinteger(lua, -1)) &&
            !text_equal(lua_tostring(lua, -1), text))
            settings_set(&tracing->trace->sequence->settled, param->name, lua_tostring(lua, -1),
                         NO_SITE);
        lua_pop(lua, 1);
    }
}

// Calls launches(p, chip, sequence).
static void trace_launches(lua_State *lua, int definition, void *context)
{
    Tracing *tracing = context;
    KernelTrace *trace = tracing->trace;
    const Build *build = build_of(lua);
    trace->sequence = MEM_NEW(Sequence, 1);
    trace->program = program_new(build->name, build->request->chip, SCHED_STATIC);
    tracing->listing = (Listing){trace->sequence, trace->program,
                                 .has_values = !build->request->timing_only, .layer = NO_INDEX};
    push_params(lua, tracing);
    const int params = lua_gettop(lua);
    lua_getfield(lua, definition, "launches");
    lua_pushvalue(lua, params);
    push_chip(lua);
    push_listing(lua, &tracing->listing);
    add_config(lua, tracing);
    lua_call(lua, 3, 0);
    read_settled(lua, params, tracing);
}

bool kernel_trace(const Kernel *kernel, const BuildRequest *request, KernelTrace *trace, Diag *diag)
{
    *trace = (KernelTrace){0};
    const KernelSource *own = &kernel->sources.items[0];
    sources_add(&trace->sources, &trace->arena, own->name, own->text);
    Interpreter interpreter = {.script = {.sources = &trace->sources,
                                          .arena = &trace->arena,
                                          .loaded = &kernel->sources,
                                          .from_store = kernel->from_store,
                                          .seed = request->seed},
                               .build = {.name = kernel->signature.name, .request = request}};
    Tracing tracing = {.kernel = kernel, .trace = trace};
    const bool ok = interpret(
        &interpreter, kernel->has_launches ? trace_launches : trace_definition, &tracing, diag);
    listing_free(&tracing.listing);
    json_decref(tracing.config);
    literal_free(&tracing.literal);
    if (!ok)
        kernel_trace_free(trace);
    return ok;
}

void kernel_trace_free(KernelTrace *trace)
{
    graph_free(trace->graph);
    program_free(trace->program);
    sequence_free(trace->sequence);
    VEC_FREE(&trace->sources);
    arena_free(&trace->arena);
    *trace = (KernelTrace){0};
}
