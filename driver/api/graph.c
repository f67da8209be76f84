// cubesim_call, and the rest of cubesim.h that speaks to a builder directly.
#include "driver/api/graph.h"
#include "frontend/graph/call_text.h"
#include "frontend/graph/ops.h"

#include <assert.h>

static_assert(COUNT_OF((CubesimShape){0}.extent) == MAX_RANK, "the public shape holds every axis");
static_assert((int)CUBESIM_MAX_RESULTS == (int)MAX_OP_RESULTS,
              "a caller has room for every result");

struct CubesimGraph {
    Builder *builder;
    Diag *diag;        // the builder's own, so an error of ours stops it too
    VEC(Value) values; // by handle
    Arena arena;       // holds the lists of one call
};

#define GRAPH_FAIL(graph, ...) \
    diag_invalid((graph)->diag, builder_site((graph)->builder), __VA_ARGS__)

CubesimGraph *public_graph_new(Builder *builder, Diag *diag)
{
    CubesimGraph *graph = MEM_NEW(CubesimGraph, 1);
    *graph = (CubesimGraph){.builder = builder, .diag = diag};
    VEC_PUSH(&graph->values, NO_VALUE);
    return graph;
}

void public_graph_free(CubesimGraph *graph)
{
    if (graph)
        VEC_FREE(&graph->values);
    free(graph);
}

bool definition_make_graph(void *context, Builder *builder, Diag *diag)
{
    const Definition *definition = context;
    CubesimGraph *graph = public_graph_new(builder, diag);
    definition->build(graph, definition->context);
    public_graph_free(graph);
    return diag_ok(diag);
}

static CubesimValue handle_of(CubesimGraph *graph, Value value)
{
    if (!diag_ok(graph->diag))
        return 0;
    VEC_PUSH(&graph->values, value);
    return (CubesimValue)graph->values.count - 1;
}

static bool find_value(CubesimGraph *graph, CubesimValue handle, Value *value)
{
    if (handle == 0)
        return GRAPH_FAIL(graph, "an operand is missing: its handle is 0");
    if (handle >= graph->values.count)
        return GRAPH_FAIL(graph, "%u is not a value of this graph", handle);
    *value = graph->values.items[handle];
    return true;
}

static bool take_values(CubesimGraph *graph, const CubesimArg *given, Arg *arg)
{
    const CubesimValue *handles = given->as.array.items;
    Value *values = ARENA_NEW(&graph->arena, Value, given->as.array.count);
    arg->values.items = values;
    arg->values.count = given->as.array.count;
    for (size_t i = 0; i < arg->values.count; i++)
        if (!find_value(graph, handles[i], &values[i]))
            return false;
    return true;
}

// The three below give false, and leave the error to their caller, if the parameter does not take
// such an argument.

static bool take_number(Number number, Arg *arg)
{
    const Number whole = number_as_integer(number);
    switch (arg->type) {
    case ARG_OPERAND:
        arg->value = number_value(number);
        return true;
    case ARG_NUMBER:
        arg->number = number;
        return true;
    case ARG_INIT:
        arg->init.recipe = (InitRecipe){.kind = INIT_CONSTANT, .value = number};
        return true;
    case ARG_INTEGERS:
        arg->integers.items[arg->integers.count++] = whole.integer;
        return whole.kind == NUMBER_INTEGER;
    case ARG_INTEGER:
    case ARG_COUNT:
    case ARG_FLAG:
        arg->integer = whole.integer;
        return whole.kind == NUMBER_INTEGER && (arg->type != ARG_COUNT || whole.integer >= 0);
    default:
        return false;
    }
}

static bool take_shape(CubesimGraph *graph, const CubesimShape *shape, Arg *arg)
{
    if (shape->rank < 0 || shape->rank > MAX_RANK)
        return GRAPH_FAIL(graph, "a shape has %d axes; the limit is %d", shape->rank, MAX_RANK);
    const size_t size_bytes = (size_t)shape->rank * sizeof *shape->extent;
    if (arg->type == ARG_SHAPE) {
        arg->shape.rank = shape->rank;
        memcpy(arg->shape.extent, shape->extent, size_bytes);
    } else if (arg->type == ARG_INTEGERS) {
        arg->integers.count = (size_t)shape->rank;
        memcpy(arg->integers.items, shape->extent, size_bytes);
    }
    return arg->type == ARG_SHAPE || arg->type == ARG_INTEGERS;
}

static bool take_arg(CubesimGraph *graph, const OpInfo *op, const OpParam *param,
                     const CubesimArg *given, Arg *arg)
{
    memset(arg, 0, sizeof *arg);
    arg->type = param->type;
    switch (given->kind) {
    case CUBESIM_ARG_VALUE:
        return (arg->type == ARG_VALUE || arg->type == ARG_OPERAND) &&
               find_value(graph, given->as.value, &arg->value);
    case CUBESIM_ARG_VALUES:
        return arg->type == ARG_VALUES && take_values(graph, given, arg);
    case CUBESIM_ARG_INTEGER:
        return take_number(integer_number(given->as.integer), arg);
    case CUBESIM_ARG_REAL:
        return take_number(real_number(given->as.real), arg);
    case CUBESIM_ARG_SHAPE:
        return take_shape(graph, &given->as.shape, arg);
    case CUBESIM_ARG_TEXT:
        return arg_parse(op, param, given->as.text, arg, &graph->arena,
                         builder_site(graph->builder), graph->diag);
    case CUBESIM_ARG_DATA:
        arg->init.recipe = (InitRecipe){.kind = INIT_DATA, .data = given->as.array.items};
        arg->init.data_bytes = given->as.array.count;
        return arg->type == ARG_INIT && given->as.array.items;
    default:
        return false;
    }
}

static bool refuse_name(CubesimGraph *graph, const OpInfo *op, const char *name)
{
    Suggestion suggestion = {.typed = name};
    GRAPH_FAIL(graph, "%s has no parameter '%s'; it takes", op->name, name);
    for (const OpParam *param = op->params; param->name; param++) {
        diag_append(graph->diag, "%s %s", param == op->params ? "" : ",", param->name);
        suggestion_offer(&suggestion, param->name);
    }
    return suggestion_append(&suggestion, graph->diag);
}

static bool is_left_out(const CubesimArg *given)
{
    return given->kind == CUBESIM_ARG_NONE || (given->kind == CUBESIM_ARG_TEXT && !given->as.text);
}

static bool take_args(CubesimGraph *graph, const CubesimArg *args, size_t count, Call *call)
{
    const OpInfo *op = call->op;
    const uint32_t positional = op_positional_count(op);
    uint32_t next = 0;
    for (const CubesimArg *given = args; given < args + count; given++) {
        const uint32_t position = given->name ? op_find_param(op, given->name) : next++;
        if (position == NO_INDEX)
            return refuse_name(graph, op, given->name);
        if (is_left_out(given))
            continue;
        if (!given->name && position >= positional)
            return GRAPH_FAIL(graph, "%s takes at most %u argument%s by position", op->name,
                              positional, positional == 1 ? "" : "s");
        const OpParam *param = &op->params[position];
        if (call->args[position].type != ARG_NONE)
            return GRAPH_FAIL(graph, "%s is given its %s twice", op->name, param->name);
        if (!take_arg(graph, op, param, given, &call->args[position]))
            return GRAPH_FAIL(graph, "%s's %s must be %s", op->name, param->name,
                              arg_type_phrases[param->type]);
    }
    return true;
}

CubesimShape public_shape(const Shape *shape)
{
    CubesimShape copy = {.rank = shape->rank};
    memcpy(copy.extent, shape->extent, sizeof copy.extent);
    return copy;
}

static CubesimArg public_result(CubesimGraph *graph, const Arg *result)
{
    switch (result->type) {
    case ARG_VALUE:
        return CUBESIM_VALUE(handle_of(graph, result->value));
    case ARG_INTEGER:
        return CUBESIM_INTEGER(result->integer);
    case ARG_NUMBER:
        return CUBESIM_REAL(number_real(result->number));
    case ARG_SHAPE:
        return CUBESIM_EXTENTS(public_shape(&result->shape));
    default:
        return CUBESIM_NONE;
    }
}

static Results make_call(CubesimGraph *graph, const char *name, const CubesimArg *args,
                         size_t count)
{
    const OpInfo *op = diag_ok(graph->diag)
                           ? op_require(name ? name : "", builder_site(graph->builder), graph->diag)
                           : NULL;
    if (!op)
        return NO_RESULTS;
    Call call;
    call_start(&call, op);
    return take_args(graph, args, count, &call) ? builder_call(graph->builder, &call) : NO_RESULTS;
}

CubesimValue cubesim_call(CubesimGraph *graph, const char *op, const CubesimArg *args, size_t count,
                          CubesimArg *results)
{
    const Results made = make_call(graph, op, args, count);
    arena_free(&graph->arena);
    CubesimArg unwanted[CUBESIM_MAX_RESULTS];
    results = results ? results : unwanted;
    for (size_t i = 0; i < CUBESIM_MAX_RESULTS; i++)
        results[i] = public_result(graph, &made.items[i]);
    return results->kind == CUBESIM_ARG_VALUE ? results->as.value : 0;
}

int cubesim_call_at(CubesimGraph *graph, const char *file, uint32_t line, const char *op,
                    const CubesimArg *args, size_t count, CubesimResult *results)
{
    CubesimArg made[CUBESIM_MAX_RESULTS];
    cubesim_site(graph, file, line);
    cubesim_call(graph, op, args, count, made);
    int given = 0;
    for (; given < CUBESIM_MAX_RESULTS && made[given].kind != CUBESIM_ARG_NONE; given++) {
        results[given] = (CubesimResult){.arg = made[given]};
        if (made[given].kind == CUBESIM_ARG_VALUE)
            results[given].type = cubesim_type(graph, made[given].as.value);
    }
    return diag_ok(graph->diag) ? given : -1;
}

CubesimArg cubesim_named(const char *name, CubesimArg arg)
{
    arg.name = name;
    return arg;
}

const char *cubesim_op_name(size_t index)
{
    const OpInfo *op = op_table;
    for (; op->name && index > 0; index--)
        op++;
    return op->name;
}

void cubesim_site(CubesimGraph *graph, const char *file, uint32_t line)
{
    builder_set_site(graph->builder, (Site){file, line});
}

const char *cubesim_graph_error(const CubesimGraph *graph)
{
    return diag_ok(graph->diag) ? NULL : graph->diag->message;
}

void cubesim_fail(CubesimGraph *graph, const char *message)
{
    GRAPH_FAIL(graph, "%s", message);
}

CubesimValue cubesim_number(CubesimGraph *graph, double number)
{
    return handle_of(graph, number_value(real_number(number)));
}

CubesimType cubesim_type(CubesimGraph *graph, CubesimValue x)
{
    Value value = NO_VALUE;
    if (!find_value(graph, x, &value) || value.kind == VALUE_NUMBER)
        return (CubesimType){0};
    return (CubesimType){dtype_names[value.dtype], public_shape(&value.shape),
                         public_shape(&value.valid)};
}
