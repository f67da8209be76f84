#include "frontend/lua/vocabulary/fields.h"

#include "frontend/graph/ops.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/vocabulary/values.h"

#include <inttypes.h>

static int dim(lua_State *lua)
{
    const Value x = arg_value(lua, 1, "x in x:dim(axis)");
    const int64_t axis = arg_integer(lua, 2, "dim's axis");
    if (axis < -x.shape.rank || axis >= x.shape.rank)
        script_fail(lua, "dim: shape %s has no axis %" PRId64 "; axes count from 0",
                    shape_text(&x.shape).text, axis);
    lua_pushinteger(lua, x.shape.extent[axis < 0 ? axis + x.shape.rank : axis]);
    return 1;
}

static void refuse_method(lua_State *lua, const char *name)
{
    const OpInfo *op = op_find(name);
    if (op && !op->metamethod && !op->is_only_in_c)
        script_fail(lua, "ops are functions, not methods: write %s(x, ...)", name);
}

static int read_field(lua_State *lua)
{
    enum { DTYPE, SHAPE, VALID, DIM };
    static const char *const fields[] = {"dtype", "shape", "valid", "dim"};
    const Value x = arg_value(lua, 1, "what is indexed");
    if (lua_type(lua, 2) != LUA_TSTRING)
        script_fail(lua, "a tensor cannot be indexed; use view(), or at() for an integer input");
    size_t field = 0;
    while (field < COUNT_OF(fields) && !name_is(fields[field], lua_tostring(lua, 2)))
        field++;
    if (field == COUNT_OF(fields)) {
        refuse_method(lua, lua_tostring(lua, 2));
        field = arg_choice(lua, 2, "a tensor's field", fields, COUNT_OF(fields));
    }
    if (field == DTYPE)
        lua_pushstring(lua, dtype_names[x.dtype]);
    else if (field == DIM)
        lua_pushcfunction(lua, dim);
    else
        push_shape(lua, field == VALID ? &x.valid : &x.shape);
    return 1;
}

static int to_string(lua_State *lua)
{
    const Value x = arg_value(lua, 1, "the operand");
    lua_pushstring(lua, value_type_text(&x).text);
    return 1;
}

static int refuse_operator(lua_State *lua)
{
    script_fail(lua, "%s", lua_tostring(lua, lua_upvalueindex(1)));
}

static void set_refusals(lua_State *lua)
{
    static const char compare[] = "Lua's < and > cannot compare tensors; use lt, le, gt or ge";
    static const char *const refusals[][2] = {
        {"__lt", compare},
        {"__le", compare},
        {"__len", "tensors have no #; use x:dim(axis), or #x.shape for the number of axes"},
        {"__newindex", "a tensor cannot be assigned into; use assemble(x, offsets, dest)"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        lua_pushstring(lua, refusals[i][1]);
        lua_pushcclosure(lua, refuse_operator, 1);
        lua_setfield(lua, -2, refusals[i][0]);
    }
}

void push_value_metatable(lua_State *lua)
{
    static const luaL_Reg methods[] = {{"__index", read_field}, {"__tostring", to_string}, {0}};
    luaL_newmetatable(lua, VALUE_METATABLE);
    luaL_setfuncs(lua, methods, 0);
    set_refusals(lua);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable"); // out of reach, so that it cannot gain a __gc
}
