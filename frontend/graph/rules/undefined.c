#include "frontend/graph/rules/undefined.h"

#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/padding.h"
#include "frontend/graph/rules/views.h"

Results rule_allow_undefined(Builder *builder, const Call *call)
{
    (void)call;
    builder->graph->allows_undefined = true;
    return NO_RESULTS;
}

Value builder_fill_padding(Builder *builder, Value x, Number value)
{
    if (!builder_check_operand(builder, "fill_padding", &x))
        return NO_VALUE;
    if (shape_equal(&x.valid, &x.shape))
        return builder_with_rank(builder, x, x.shape.rank);
    const Value filler = builder_full(builder, &x.shape, value, x.dtype);
    return builder_ok(builder) ? builder_backed_by(builder, &x, &filler) : NO_VALUE;
}

Results rule_fill_padding(Builder *builder, const Call *call)
{
    const Number value = call_arg(call, "value")->number;
    return value_result(builder_fill_padding(builder, call_value(call, "x"), value));
}
