// The half of cubesim.h that builds graphs: names become enums, and handles the builder's values.
#include "driver/api/graph.h"

#include <assert.h>

static_assert(COUNT_OF((CubesimShape){0}.extent) == MAX_RANK, "the public shape holds every axis");

struct CubesimGraph {
    Builder *builder;
    Diag *diag;        // the builder's own, so an error of ours stops it too
    VEC(Value) values; // by handle
};

bool definition_make_graph(void *context, Builder *builder, Diag *diag)
{
    const Definition *definition = context;
    CubesimGraph graph = {.builder = builder, .diag = diag};
    VEC_PUSH(&graph.values, NO_VALUE);
    definition->build(&graph, definition->context);
    VEC_FREE(&graph.values);
    return diag_ok(diag);
}

static CubesimValue handle_of(CubesimGraph *graph, Value value)
{
    if (!diag_ok(graph->diag))
        return 0;
    VEC_PUSH(&graph->values, value);
    return (CubesimValue)graph->values.count - 1;
}

static Value optional_value(CubesimGraph *graph, CubesimValue handle)
{
    if (handle < graph->values.count)
        return graph->values.items[handle];
    diag_invalid(graph->diag, NO_SITE, "%u is not a value of this graph", handle);
    return NO_VALUE;
}

static Value value_of(CubesimGraph *graph, CubesimValue handle)
{
    if (handle == 0)
        diag_invalid(graph->diag, NO_SITE, "an operand is missing: its handle is 0");
    return optional_value(graph, handle);
}

// Returned in a struct, so that its address can be passed on within the expression.
typedef struct {
    Shape shape[1];
} ShapeBox;

static ShapeBox shape_of(CubesimGraph *graph, CubesimShape given)
{
    ShapeBox box = {0};
    if (given.rank < 0 || given.rank > MAX_RANK) {
        diag_invalid(graph->diag, NO_SITE, "a shape has %d axes; the limit is %d", given.rank,
                     MAX_RANK);
        return box;
    }
    box.shape->rank = given.rank;
    memcpy(box.shape->extent, given.extent, (size_t)given.rank * sizeof *given.extent);
    return box;
}

// 0 on an error.
static size_t choose(CubesimGraph *graph, const char *what, const char *text,
                     const char *const *names, size_t count)
{
    size_t index = 0;
    const Setting setting = {.name = what, .text = text ? text : ""};
    return diag_ok(graph->diag) && setting_choice(&setting, names, count, &index, graph->diag)
               ? index
               : 0;
}

static DType dtype_of(CubesimGraph *graph, const char *name)
{
    return (DType)choose(graph, "dtype", name, dtype_names, DTYPE_COUNT);
}

// Comparisons count as binary.
static Opcode opcode_of(CubesimGraph *graph, const char *name, OpForm form)
{
    const char *names[OP_COUNT];
    Opcode opcodes[OP_COUNT];
    size_t count = 0;
    for (Opcode op = 0; op < OP_COUNT; op++) {
        if (op_table[op].form == form ||
            (form == FORM_BINARY && op_table[op].form == FORM_COMPARE)) {
            names[count] = op_table[op].name;
            opcodes[count++] = op;
        }
    }
    assert(count > 0);
    return opcodes[choose(graph, "op", name, names, count)];
}

CubesimValue cubesim_tensor(CubesimGraph *graph, const char *role, const char *name,
                            const char *dtype, CubesimShape shape, const char *layout)
{
    TensorSpec spec = {.role = (Role)choose(graph, "role", role, role_names, ROLE_COUNT)};
    spec.name = spec.role == ROLE_WORKSPACE ? NULL : name ? name : "";
    spec.type.dtype = dtype_of(graph, dtype);
    spec.type.layout =
        layout ? (Layout)choose(graph, "layout", layout, layout_names, LAYOUT_COUNT) : LAYOUT_ND;
    spec.type.shape = shape_of(graph, shape).shape[0];
    if (spec.role == ROLE_CONSTANT)
        diag_invalid(graph->diag, NO_SITE, "declare a constant as an input, and bind its contents");
    return handle_of(graph, builder_tensor(graph->builder, &spec));
}

CubesimValue cubesim_number(CubesimGraph *graph, double number)
{
    return handle_of(graph, number_value(number));
}

CubesimValue cubesim_full(CubesimGraph *graph, CubesimShape shape, double number, const char *dtype)
{
    return handle_of(graph, builder_full(graph->builder, shape_of(graph, shape).shape, number,
                                         dtype_of(graph, dtype)));
}

CubesimValue cubesim_arange(CubesimGraph *graph, int64_t count, const char *dtype)
{
    return handle_of(graph, builder_arange(graph->builder, count, dtype_of(graph, dtype)));
}

int64_t cubesim_at(CubesimGraph *graph, CubesimValue x, CubesimShape index)
{
    const Shape position = shape_of(graph, index).shape[0];
    int64_t element = 0;
    return builder_at(graph->builder, value_of(graph, x), position.extent, position.rank, &element)
               ? element
               : 0;
}

CubesimValue cubesim_view(CubesimGraph *graph, CubesimValue x, CubesimShape shape,
                          CubesimShape offsets, CubesimShape valid)
{
    const Shape part = shape_of(graph, valid).shape[0];
    return handle_of(graph,
                     builder_view(graph->builder, value_of(graph, x), shape_of(graph, shape).shape,
                                  shape_of(graph, offsets).shape, part.rank ? &part : NULL));
}

CubesimValue cubesim_reshape(CubesimGraph *graph, CubesimValue x, CubesimShape shape)
{
    return handle_of(graph, builder_reshape(graph->builder, value_of(graph, x),
                                            shape_of(graph, shape).shape, NULL));
}

CubesimValue cubesim_expand(CubesimGraph *graph, CubesimValue x, CubesimShape shape)
{
    return handle_of(
        graph, builder_expand(graph->builder, value_of(graph, x), shape_of(graph, shape).shape));
}

CubesimValue cubesim_transpose(CubesimGraph *graph, CubesimValue x, int axis, int other_axis)
{
    return handle_of(graph,
                     builder_transpose(graph->builder, value_of(graph, x), axis, other_axis));
}

CubesimValue cubesim_cat(CubesimGraph *graph, const CubesimValue *parts, size_t count, int axis)
{
    Value *values = MEM_NEW(Value, count);
    for (size_t i = 0; i < count; i++)
        values[i] = value_of(graph, parts[i]);
    const Value joined = builder_cat(graph->builder, values, count, axis);
    free(values);
    return handle_of(graph, joined);
}

CubesimValue cubesim_unary(CubesimGraph *graph, const char *op, CubesimValue x)
{
    if (op && text_equal(op, "-"))
        return handle_of(graph, builder_negate(graph->builder, value_of(graph, x)));
    return handle_of(
        graph, builder_unary(graph->builder, opcode_of(graph, op, FORM_UNARY), value_of(graph, x)));
}

CubesimValue cubesim_binary(CubesimGraph *graph, const char *op, CubesimValue a, CubesimValue b)
{
    return handle_of(graph, builder_binary(graph->builder, opcode_of(graph, op, FORM_BINARY),
                                           value_of(graph, a), value_of(graph, b)));
}

CubesimValue cubesim_reduce(CubesimGraph *graph, const char *op, CubesimValue x, int axis)
{
    return handle_of(graph, builder_reduce(graph->builder, opcode_of(graph, op, FORM_REDUCE),
                                           value_of(graph, x), axis));
}

CubesimValue cubesim_where(CubesimGraph *graph, CubesimValue condition, CubesimValue a,
                           CubesimValue b)
{
    return handle_of(graph, builder_where(graph->builder, value_of(graph, condition),
                                          value_of(graph, a), value_of(graph, b)));
}

CubesimValue cubesim_cast(CubesimGraph *graph, CubesimValue x, const char *dtype, const char *mode,
                          bool saturate)
{
    const Rounding rounding =
        mode ? (Rounding)choose(graph, "mode", mode, rounding_names, ROUND_COUNT) : ROUND_DEFAULT;
    return handle_of(graph, builder_cast(graph->builder, value_of(graph, x), dtype_of(graph, dtype),
                                         rounding, saturate));
}

CubesimValue cubesim_matmul(CubesimGraph *graph, CubesimValue a, CubesimValue b,
                            const char *out_dtype, const CubesimMatmul *options)
{
    const CubesimMatmul given = options ? *options : (CubesimMatmul){0};
    const MatmulSpec spec = {
        .options = {.trans_a = given.trans_a,
                    .trans_b = given.trans_b,
                    .relu = given.relu,
                    .split_k = given.split_k,
                    .swizzle = given.swizzle},
        .bias = optional_value(graph, given.bias),
        .scale = optional_value(graph, given.scale),
    };
    return handle_of(graph, builder_matmul(graph->builder, value_of(graph, a), value_of(graph, b),
                                           dtype_of(graph, out_dtype), &spec));
}

void cubesim_assemble(CubesimGraph *graph, CubesimValue x, CubesimShape offsets, CubesimValue dest,
                      bool atomic_add)
{
    builder_assemble(graph->builder, value_of(graph, x), shape_of(graph, offsets).shape,
                     value_of(graph, dest), atomic_add);
}

void cubesim_scatter(CubesimGraph *graph, CubesimValue cache, CubesimValue index,
                     CubesimValue source)
{
    builder_scatter(graph->builder, value_of(graph, cache), value_of(graph, index),
                    value_of(graph, source));
}

void cubesim_loop(CubesimGraph *graph, int64_t from, int64_t to, int64_t step,
                  CubesimLoopBody *body, void *context)
{
    int64_t index = 0;
    for (Loop loop = builder_loop(graph->builder, from, to, step, NULL);
         builder_loop_next(graph->builder, &loop, &index);)
        body(graph, index, context);
}

void cubesim_submit(CubesimGraph *graph)
{
    builder_submit(graph->builder);
}

void cubesim_label(CubesimGraph *graph, const char *label)
{
    builder_label(graph->builder, label ? label : "");
}

void cubesim_cube_tile(CubesimGraph *graph, const char *tile)
{
    CubeTile parsed;
    if (diag_ok(graph->diag) && cube_tile_parse(tile, &parsed, NO_SITE, graph->diag))
        builder_cube_tile(graph->builder, &parsed);
}

void cubesim_vec_tile(CubesimGraph *graph, const char *tile)
{
    Shape parsed;
    if (diag_ok(graph->diag) && vec_tile_parse(tile, &parsed, NO_SITE, graph->diag))
        builder_vec_tile(graph->builder, &parsed);
}

void cubesim_option(CubesimGraph *graph, const char *name, int64_t value)
{
    Option option = 0;
    if (diag_ok(graph->diag) && option_find(name, &option, NO_SITE, graph->diag))
        builder_option(graph->builder, option, value);
}
