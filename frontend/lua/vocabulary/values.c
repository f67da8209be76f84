#include "frontend/lua/vocabulary/values.h"

#include "frontend/lua/runtime/args.h"
#include "frontend/lua/vocabulary/build.h"

#include <inttypes.h>

typedef struct {
    Value value;
    uint32_t builder_serial;
} BoxedValue;

const Value *arg_value_or_null(lua_State *lua, int index)
{
    const BoxedValue *boxed = luaL_testudata(lua, index, VALUE_METATABLE);
    if (boxed && boxed->value.kind == VALUE_NODE && boxed->builder_serial != build_of(lua)->serial)
        script_fail(lua, "reference may use build's tensors, but not the results of its ops");
    return boxed ? &boxed->value : NULL;
}

Value arg_value(lua_State *lua, int index, const char *what)
{
    const Value *value = arg_value_or_null(lua, index);
    if (!value)
        arg_refuse(lua, index, what, "a tensor");
    return *value;
}

Number arg_exact_number(lua_State *lua, int index, const char *what)
{
    return lua_isinteger(lua, index) ? integer_number(lua_tointeger(lua, index))
                                     : real_number(arg_number(lua, index, what));
}

Value arg_operand(lua_State *lua, int index, const char *what)
{
    if (lua_type(lua, index) == LUA_TNUMBER)
        return number_value(arg_exact_number(lua, index, what));
    const Value *value = arg_value_or_null(lua, index);
    if (!value)
        arg_refuse(lua, index, what, "a tensor or a number");
    return *value;
}

int push_value(lua_State *lua, Value value)
{
    const Script *script = script_of(lua);
    script_require(lua, diag_ok(&script->error));
    BoxedValue *boxed = lua_newuserdatauv(lua, sizeof *boxed, 0);
    *boxed = (BoxedValue){value, build_of(lua)->serial};
    luaL_setmetatable(lua, VALUE_METATABLE);
    return 1;
}

// Axes count from 0 and from the end, but Lua's lists do neither.
static int read_missing_extent(lua_State *lua)
{
    int exact = 0;
    const int64_t axis = lua_tointegerx(lua, 2, &exact);
    if (exact && lua_type(lua, 2) == LUA_TNUMBER && axis <= 0)
        script_fail(lua,
                    "a shape is a Lua list, which counts from 1 and has no [%" PRId64
                    "]; use x:dim(axis), or [1] for the first extent",
                    axis);
    return 0;
}

void push_shape(lua_State *lua, const Shape *shape)
{
    lua_createtable(lua, shape->rank, 0);
    if (luaL_newmetatable(lua, "shape")) {
        lua_pushcfunction(lua, read_missing_extent);
        lua_setfield(lua, -2, "__index");
        lua_pushboolean(lua, false);
        lua_setfield(lua, -2, "__metatable");
    }
    lua_setmetatable(lua, -2);
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        lua_pushinteger(lua, shape->extent[axis]);
        lua_rawseti(lua, -2, axis + 1);
    }
}
