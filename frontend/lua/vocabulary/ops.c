#include "frontend/lua/vocabulary/ops.h"

#include "frontend/graph/ops.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/vocabulary/calls.h"
#include "frontend/lua/vocabulary/control.h"
#include "frontend/lua/vocabulary/fields.h"
#include "frontend/lua/vocabulary/tensors.h"
#include "frontend/lua/vocabulary/values.h"

#include <math.h>

// The two axes may come as a list.
static int spell_transpose(lua_State *lua)
{
    if (lua_istable(lua, 2) && lua_isnoneornil(lua, 3)) {
        if (lua_rawlen(lua, 2) != 2)
            script_fail(lua, "transpose swaps two axes; for another order, transpose again");
        lua_settop(lua, 2);
        lua_rawgeti(lua, 2, 1);
        lua_rawgeti(lua, 2, 2);
        lua_remove(lua, 2);
    }
    return plain_op(lua);
}

static double unary_of_number(Opcode op, double x)
{
    switch (op) {
    case OP_VABS:
        return fabs(x);
    case OP_VEXP:
        return exp(x);
    case OP_VLN:
        return log(x);
    default:
        return op == OP_VSQRT ? sqrt(x) : 1 / sqrt(x);
    }
}

// A function of a number gives a number, so that x * rsqrt(p.d) means what it says.
static int spell_function(lua_State *lua)
{
    const OpInfo *op = own_op(lua);
    if (lua_type(lua, 1) != LUA_TNUMBER)
        return plain_op(lua);
    spread_arguments(lua, op);
    const Number x = arg_exact_number(lua, 1, op->name);
    if (op->opcode == OP_VABS && !number_equal(x, real_number(number_real(x))))
        lua_pushinteger(lua, llabs(x.integer)); // a double would lose its low bits
    else
        lua_pushnumber(lua, unary_of_number(op->opcode, number_real(x)));
    return 1;
}

static int spell_extreme(lua_State *lua)
{
    if (lua_type(lua, 1) != LUA_TNUMBER || lua_type(lua, 2) != LUA_TNUMBER)
        return plain_op(lua);
    spread_arguments(lua, own_op(lua));
    lua_pushvalue(lua,
                  lua_compare(lua, 1, 2, LUA_OPLT) == (own_op(lua)->opcode == OP_VMAX) ? 2 : 1);
    return 1;
}

static int spell_where(lua_State *lua)
{
    if (!arg_value_or_null(lua, 1))
        arg_refuse(lua, 1, "where's condition", "a tensor, such as eq(a, b) or lt(a, b) gives");
    return plain_op(lua);
}

// Most ops are written just as their row says. These have a spelling of their own as well.
static lua_CFunction function_of(const OpInfo *op)
{
    static const luaL_Reg spellings[] = {
        {"input", spell_declaration},
        {"output", spell_declaration},
        {"inout", spell_declaration},
        {"tensor", spell_declaration},
        {"constant", spell_declaration},
        {"at", spell_element},
        {"at_within", spell_element},
        {"transpose", spell_transpose},
        {"abs", spell_function},
        {"exp", spell_function},
        {"ln", spell_function},
        {"sqrt", spell_function},
        {"rsqrt", spell_function},
        {"maximum", spell_extreme},
        {"minimum", spell_extreme},
        {"where", spell_where},
        {"loop", spell_loop},
        {"submit", spell_submit},
        {"label", spell_label},
        {"cube_tile", spell_cube_tile},
        {"vec_tile", spell_vec_tile},
        {"option", spell_option},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (text_equal(spellings[i].name, op->name))
            return spellings[i].func;
    return plain_op;
}

void open_op_vocabulary(lua_State *lua)
{
    lua_pushglobaltable(lua);
    push_value_metatable(lua);
    for (const OpInfo *op = op_table; op->name; op++) {
        if (op->is_only_in_c)
            continue;
        push_op_function(lua, op, function_of(op));
        lua_setfield(lua, op->metamethod ? -2 : -3, op->metamethod ? op->metamethod : op->name);
    }
    lua_pop(lua, 2);
}
