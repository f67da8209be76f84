#include "frontend/graph/rules/checks.h"

#include <stdarg.h>

void builder_warn(Builder *builder, Warning kind, const char *format, ...)
{
    if (builder->warned & 1U << kind)
        return;
    builder->warned |= 1U << kind;
    char message[DIAG_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    diag_notice(builder->diag, "%s:%" PRIu32 ": warning: %s",
                builder->site.file ? builder->site.file : builder->graph->name, builder->site.line,
                message);
}

bool builder_check_operand(Builder *builder, const char *op, const Value *x)
{
    if (x->kind == VALUE_NONE || x->kind == VALUE_NUMBER)
        return BUILDER_FAIL(builder, "%s needs a tensor, but was given %s", op,
                            x->kind == VALUE_NUMBER ? "a number" : "nothing");
    return builder_ok(builder);
}

bool builder_check_shape(Builder *builder, const char *op, const Shape *shape)
{
    if (shape->rank < 1 || shape->rank > MAX_RANK)
        return BUILDER_FAIL(builder, "%s: a shape has 1 to %d axes, not %" PRId32, op, MAX_RANK,
                            shape->rank);
    int64_t elements = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->extent[axis] < 0)
            return BUILDER_FAIL(builder, "%s: shape %s has a negative extent", op,
                                shape_text(shape).text);
        elements = mul_saturating(elements, max_i64(shape->extent[axis], 1));
    }
    if (elements > MAX_VALUE_ELEMENTS)
        return BUILDER_FAIL(builder, "%s: shape %s is far beyond the limit of any chip's HBM", op,
                            shape_text(shape).text);
    return builder_ok(builder);
}

bool builder_check_axis(Builder *builder, const char *op, const Value *x, int64_t axis,
                        int32_t *found)
{
    const int32_t rank = x->shape.rank;
    if (axis < -rank || axis >= rank)
        return BUILDER_FAIL(builder,
                            "%s: %s has no axis %" PRId64 "; axes count from 0 to %" PRId32
                            ", and -1 is the last",
                            op, value_text(builder, x).text, axis, rank - 1);
    *found = (int32_t)(axis < 0 ? axis + rank : axis);
    return true;
}

ShortText value_text(const Builder *builder, const Value *x)
{
    if (x->kind == VALUE_TENSOR)
        return short_printf("'%s' (%s)", builder->graph->tensors.items[x->tensor].name,
                            value_type_text(x).text);
    return x->kind == VALUE_NUMBER ? number_text(x->number) : value_type_text(x);
}

bool builder_check_dtype(Builder *builder, const Value *x)
{
    const OpInfo *op = builder->op;
    return set_has(op->dtypes, x->dtype) ||
           BUILDER_FAIL(builder, "'%s' takes %s, not %s; cast it first, as in cast(x, \"%s\")",
                        op->name, enum_set_text(op->dtypes, dtype_names, DTYPE_COUNT).text,
                        value_text(builder, x).text,
                        set_has(op->dtypes, DTYPE_FP32) ? "fp32" : "int32");
}

bool builder_check_same_dtype(Builder *builder, const Value *a, const Value *b)
{
    const DType wider = dtype_bytes(a->dtype) > dtype_bytes(b->dtype) ? a->dtype : b->dtype;
    return a->dtype == b->dtype ||
           BUILDER_FAIL(builder, "'%s': %s and %s differ in dtype; cast one, as in cast(x, \"%s\")",
                        builder->op->name, value_text(builder, a).text, value_text(builder, b).text,
                        dtype_names[wider]);
}

bool builder_check_name(Builder *builder, const char *what, const char *name)
{
    return (tensor_name_is_legal(name) && strlen(name) <= MAX_NAME_BYTES) ||
           BUILDER_FAIL(builder,
                        "'%.*s' cannot name a %s, since it also names its file: use up to %d "
                        "letters, digits, '_', '.' and '-', with no '.' first",
                        MAX_NAME_BYTES, name, what, MAX_NAME_BYTES);
}
