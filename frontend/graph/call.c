#include "frontend/graph/call.h"

#include <assert.h>

void call_start(Call *call, const OpInfo *op)
{
    call->op = op;
    for (size_t i = 0; i < MAX_OP_PARAMS; i++)
        call->args[i].type = ARG_NONE;
}

uint32_t op_positional_count(const OpInfo *op)
{
    uint32_t count = 0;
    while (op->params[count].name && op->params[count].passing != PASS_NAMED)
        count++;
    return count;
}

uint32_t op_find_param(const OpInfo *op, const char *name)
{
    for (uint32_t i = 0; op->params[i].name; i++)
        if (name_is(op->params[i].name, name))
            return i;
    return NO_INDEX;
}

const Arg *call_arg(const Call *call, const char *name)
{
    const uint32_t position = op_find_param(call->op, name);
    assert(position != NO_INDEX);
    return &call->args[position];
}

Value call_value(const Call *call, const char *name)
{
    const Arg *arg = call_arg(call, name);
    return arg->type == ARG_NONE ? NO_VALUE : arg->value;
}

const Shape *call_shape(const Call *call, const char *name)
{
    const Arg *arg = call_arg(call, name);
    return arg->type == ARG_NONE ? NULL : &arg->shape;
}

const char *call_text(const Call *call, const char *name)
{
    const Arg *arg = call_arg(call, name);
    return arg->type == ARG_NONE ? NULL : arg->text;
}

bool call_flag(const Call *call, const char *name)
{
    return call_integer(call, name, 0) != 0;
}

int64_t call_integer(const Call *call, const char *name, int64_t fallback)
{
    const Arg *arg = call_arg(call, name);
    return arg->type == ARG_NONE ? fallback : arg->integer;
}

DType call_dtype(const Call *call, const char *name, DType fallback)
{
    return (DType)call_integer(call, name, fallback);
}
