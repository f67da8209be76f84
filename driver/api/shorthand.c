// The functions of cubesim.h that are named after common ops. Each is one cubesim_call.
#include "base/text.h"
#include "driver/cubesim.h"

// A missing word is an error in these, where cubesim_call would take it for one left out.
static CubesimArg word(const char *text)
{
    return CUBESIM_TEXT(text ? text : "");
}

static ShortText lower_case(const char *text)
{
    ShortText lower = short_printf("%s", text ? text : "");
    text_lower(lower.text);
    return lower;
}

static CubesimArg value_if_any(const char *name, CubesimValue value)
{
    return cubesim_named(name, value ? CUBESIM_VALUE(value) : CUBESIM_NONE);
}

static CubesimArg integer_if_any(const char *name, int64_t integer)
{
    return cubesim_named(name, integer ? CUBESIM_INTEGER(integer) : CUBESIM_NONE);
}

CubesimValue cubesim_tensor(CubesimGraph *graph, const char *role, const char *name,
                            const char *dtype, CubesimShape shape, const char *layout)
{
    const ShortText op = lower_case(role);
    const CubesimArg stored_as = cubesim_named("layout", CUBESIM_TEXT(layout));
    if (text_equal(op.text, "workspace"))
        return CUBESIM_CALL(graph, "tensor", word(dtype), CUBESIM_EXTENTS(shape), stored_as);
    if (!text_equal(op.text, "input") && !text_equal(op.text, "output") &&
        !text_equal(op.text, "inout"))
        cubesim_fail(graph, short_printf("role is '%.30s', but must be input, output, inout or "
                                         "workspace; for a constant, call the op \"constant\"",
                                         op.text)
                                .text);
    return CUBESIM_CALL(graph, op.text, word(name), word(dtype), CUBESIM_EXTENTS(shape), stored_as);
}

CubesimValue cubesim_full(CubesimGraph *graph, CubesimShape shape, double number, const char *dtype)
{
    return CUBESIM_CALL(graph, "full", CUBESIM_EXTENTS(shape), CUBESIM_REAL(number), word(dtype));
}

CubesimValue cubesim_arange(CubesimGraph *graph, int64_t count, const char *dtype)
{
    return CUBESIM_CALL(graph, "arange", CUBESIM_INTEGER(count), word(dtype));
}

int64_t cubesim_at(CubesimGraph *graph, CubesimValue x, CubesimShape index)
{
    const CubesimArg args[] = {CUBESIM_VALUE(x), CUBESIM_EXTENTS(index)};
    CubesimArg results[CUBESIM_MAX_RESULTS];
    cubesim_call(graph, "at", args, COUNT_OF(args), results);
    return results->kind == CUBESIM_ARG_INTEGER ? results->as.integer : 0;
}

CubesimValue cubesim_view(CubesimGraph *graph, CubesimValue x, CubesimShape shape,
                          CubesimShape offsets, CubesimShape valid)
{
    return CUBESIM_CALL(graph, "view", CUBESIM_VALUE(x), CUBESIM_EXTENTS(shape),
                        CUBESIM_EXTENTS(offsets),
                        valid.rank ? CUBESIM_EXTENTS(valid) : CUBESIM_NONE);
}

CubesimValue cubesim_reshape(CubesimGraph *graph, CubesimValue x, CubesimShape shape)
{
    return CUBESIM_CALL(graph, "reshape", CUBESIM_VALUE(x), CUBESIM_EXTENTS(shape));
}

CubesimValue cubesim_expand(CubesimGraph *graph, CubesimValue x, CubesimShape shape)
{
    return CUBESIM_CALL(graph, "expand", CUBESIM_VALUE(x), CUBESIM_EXTENTS(shape));
}

CubesimValue cubesim_transpose(CubesimGraph *graph, CubesimValue x, int axis, int other_axis)
{
    return CUBESIM_CALL(graph, "transpose", CUBESIM_VALUE(x), CUBESIM_INTEGER(axis),
                        CUBESIM_INTEGER(other_axis));
}

CubesimValue cubesim_cat(CubesimGraph *graph, const CubesimValue *parts, size_t count, int axis)
{
    return CUBESIM_CALL(graph, "cat", CUBESIM_VALUES(parts, count), CUBESIM_INTEGER(axis));
}

CubesimValue cubesim_unary(CubesimGraph *graph, const char *op, CubesimValue x)
{
    const ShortText name = lower_case(op);
    return CUBESIM_CALL(graph, text_equal(name.text, "-") ? "neg" : name.text, CUBESIM_VALUE(x));
}

CubesimValue cubesim_binary(CubesimGraph *graph, const char *op, CubesimValue a, CubesimValue b)
{
    return CUBESIM_CALL(graph, lower_case(op).text, CUBESIM_VALUE(a), CUBESIM_VALUE(b));
}

CubesimValue cubesim_reduce(CubesimGraph *graph, const char *op, CubesimValue x, int axis)
{
    return CUBESIM_CALL(graph, lower_case(op).text, CUBESIM_VALUE(x),
                        cubesim_named("axis", CUBESIM_INTEGER(axis)));
}

CubesimValue cubesim_where(CubesimGraph *graph, CubesimValue condition, CubesimValue a,
                           CubesimValue b)
{
    return CUBESIM_CALL(graph, "where", CUBESIM_VALUE(condition), CUBESIM_VALUE(a),
                        CUBESIM_VALUE(b));
}

CubesimValue cubesim_cast(CubesimGraph *graph, CubesimValue x, const char *dtype, const char *mode,
                          bool saturate)
{
    return CUBESIM_CALL(graph, "cast", CUBESIM_VALUE(x), word(dtype),
                        cubesim_named("mode", CUBESIM_TEXT(mode)),
                        integer_if_any("saturate", saturate));
}

CubesimValue cubesim_matmul(CubesimGraph *graph, CubesimValue a, CubesimValue b,
                            const char *out_dtype, const CubesimMatmul *options)
{
    const CubesimMatmul given = options ? *options : (CubesimMatmul){0};
    return CUBESIM_CALL(
        graph, "matmul", CUBESIM_VALUE(a), CUBESIM_VALUE(b), word(out_dtype),
        integer_if_any("trans_a", given.trans_a), integer_if_any("trans_b", given.trans_b),
        integer_if_any("relu", given.relu), value_if_any("bias", given.bias),
        value_if_any("scale", given.scale), integer_if_any("split_k", given.split_k),
        integer_if_any("swizzle", given.swizzle));
}

void cubesim_assemble(CubesimGraph *graph, CubesimValue x, CubesimShape offsets, CubesimValue dest,
                      bool atomic_add)
{
    CUBESIM_CALL(graph, "assemble", CUBESIM_VALUE(x), CUBESIM_EXTENTS(offsets), CUBESIM_VALUE(dest),
                 integer_if_any("add", atomic_add));
}

void cubesim_scatter(CubesimGraph *graph, CubesimValue cache, CubesimValue index,
                     CubesimValue source)
{
    CUBESIM_CALL(graph, "scatter", CUBESIM_VALUE(cache), CUBESIM_VALUE(index),
                 CUBESIM_VALUE(source));
}

int64_t cubesim_loop_begin(CubesimGraph *graph, int64_t from, int64_t to, int64_t step,
                           const CubesimLoop *options)
{
    const CubesimLoop given = options ? *options : (CubesimLoop){.group = 0};
    const CubesimArg args[] = {
        CUBESIM_INTEGER(from),
        CUBESIM_INTEGER(to),
        CUBESIM_INTEGER(step),
        cubesim_named("unroll", given.unroll.rank ? CUBESIM_EXTENTS(given.unroll) : CUBESIM_NONE),
        integer_if_any("group", given.group),
        cubesim_named("depth", given.sets_depth ? CUBESIM_INTEGER(given.depth) : CUBESIM_NONE),
        integer_if_any("drain", given.drain),
        integer_if_any("parallel", given.parallel),
    };
    CubesimArg results[CUBESIM_MAX_RESULTS];
    cubesim_call(graph, "loop", args, COUNT_OF(args), results);
    return results->kind == CUBESIM_ARG_INTEGER ? results->as.integer : 0;
}

bool cubesim_loop_next(CubesimGraph *graph, int64_t loop, int64_t *index)
{
    CubesimArg results[CUBESIM_MAX_RESULTS];
    cubesim_call(graph, "next_iteration", &CUBESIM_INTEGER(loop), 1, results);
    if (results->kind == CUBESIM_ARG_INTEGER)
        *index = results->as.integer;
    return results->kind == CUBESIM_ARG_INTEGER;
}

void cubesim_loop_end(CubesimGraph *graph, int64_t loop)
{
    CUBESIM_CALL(graph, "end_loop", CUBESIM_INTEGER(loop));
}

void cubesim_loop(CubesimGraph *graph, int64_t from, int64_t to, int64_t step,
                  CubesimLoopBody *body, void *context)
{
    const int64_t loop = cubesim_loop_begin(graph, from, to, step, NULL);
    for (int64_t index = 0; cubesim_loop_next(graph, loop, &index);)
        body(graph, index, context);
}

void cubesim_submit(CubesimGraph *graph)
{
    cubesim_call(graph, "submit", NULL, 0, NULL);
}

void cubesim_label(CubesimGraph *graph, const char *label)
{
    CUBESIM_CALL(graph, "label", word(label));
}

void cubesim_cube_tile(CubesimGraph *graph, const char *tile)
{
    CUBESIM_CALL(graph, "cube_tile", word(tile));
}

void cubesim_vec_tile(CubesimGraph *graph, const char *tile)
{
    CUBESIM_CALL(graph, "vec_tile", word(tile));
}

void cubesim_option(CubesimGraph *graph, const char *name, int64_t value)
{
    CUBESIM_CALL(graph, "option", word(name), CUBESIM_INTEGER(value));
}

void cubesim_scope(CubesimGraph *graph, int64_t id)
{
    CUBESIM_CALL(graph, "scope", CUBESIM_INTEGER(id));
}
