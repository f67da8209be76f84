#include "frontend/lua/vocabulary/ops.h"

#include "frontend/graph/ops.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/vocabulary/calls.h"
#include "frontend/lua/vocabulary/control.h"
#include "frontend/lua/vocabulary/fields.h"
#include "frontend/lua/vocabulary/numbers.h"
#include "frontend/lua/vocabulary/tensors.h"
#include "frontend/lua/vocabulary/values.h"

// The two axes may come as a list.
static int spell_transpose(lua_State *lua)
{
    if (lua_istable(lua, 2) && lua_isnoneornil(lua, 3)) {
        if (lua_rawlen(lua, 2) != 2)
            script_fail(lua, "transpose swaps two axes; for another order, use permute");
        lua_settop(lua, 2);
        lua_rawgeti(lua, 2, 1);
        lua_rawgeti(lua, 2, 2);
        lua_remove(lua, 2);
    }
    return plain_op(lua);
}

// In cat { a, b, axis = 0 } the axis is a field of the list, where it would be passed over. That is
// harmless if it is the default, or no axis at all, or if one follows the list.
static void refuse_axis_in_list(lua_State *lua, const char *field)
{
    lua_getfield(lua, 1, field);
    lua_rawgeti(lua, 1, 1);
    const Value *first = arg_value_or_null(lua, -1);
    const int64_t rank = first ? first->shape.rank : 0;
    int is_integer = 0;
    const int64_t axis = lua_tointegerx(lua, -2, &is_integer);
    lua_pop(lua, 2);
    if (is_integer && axis >= -rank && axis < rank - 1 && axis != -1)
        script_fail(lua, "cat's list has a field '%s'; write cat({a, b}, axis)", field);
}

static int spell_cat(lua_State *lua)
{
    if (lua_istable(lua, 1) && lua_isnoneornil(lua, 2)) {
        refuse_axis_in_list(lua, "axis");
        refuse_axis_in_list(lua, "dim");
    }
    const bool may_misplace = lua_istable(lua, 1) && lua_isnoneornil(lua, 3);
    plain_op(lua);
    const Shape valid = arg_value(lua, -1, "cat's result").valid;
    if (may_misplace && lua_getfield(lua, 1, "valid") == LUA_TTABLE) {
        const Shape stated = arg_shape(lua, -1, "the field 'valid' of cat's list");
        if (!shape_equal(&stated, &valid))
            script_fail(lua, "cat's list has a field 'valid'; write cat({a, b}, axis, valid)");
    }
    lua_pop(lua, may_misplace);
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
        {"input", spell_declaration},    {"output", spell_declaration},
        {"inout", spell_declaration},    {"tensor", spell_declaration},
        {"constant", spell_declaration}, {"at", spell_element},
        {"at_within", spell_element},    {"transpose", spell_transpose},
        {"where", spell_where},          {"loop", spell_loop},
        {"submit", spell_submit},        {"label", spell_label},
        {"cube_tile", spell_cube_tile},  {"vec_tile", spell_vec_tile},
        {"option", spell_option},        {"cat", spell_cat},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (name_is(spellings[i].name, op->name))
            return spellings[i].func;
    const lua_CFunction with_numbers = spelling_with_numbers(op);
    return with_numbers ? with_numbers : plain_op;
}

static int spell_operator(lua_State *lua)
{
    lua_settop(lua, (int)op_positional_count(own_op(lua))); // Lua passes ~'s operand twice.
    return plain_op(lua);
}

// These operators are other names for functions. The metatable is on top of the stack.
static void add_operators(lua_State *lua)
{
    static const char *const operators[][2] = {
        {"__idiv", "floor_div"}, {"__mod", "remainder"},    {"__band", "bitwise_and"},
        {"__bor", "bitwise_or"}, {"__bxor", "bitwise_xor"}, {"__bnot", "bitwise_not"},
        {"__shl", "shift_left"}, {"__shr", "shift_right"},
    };
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        push_op_function(lua, op_find(operators[i][1]), spell_operator);
        lua_setfield(lua, -2, operators[i][0]);
    }
}

void open_op_vocabulary(lua_State *lua)
{
    lua_pushglobaltable(lua);
    push_value_metatable(lua);
    add_operators(lua);
    for (const OpInfo *op = op_table; op->name; op++) {
        if (op->is_only_in_c)
            continue;
        push_op_function(lua, op, function_of(op));
        lua_setfield(lua, op->metamethod ? -2 : -3, op->metamethod ? op->metamethod : op->name);
    }
    lua_pop(lua, 2);
}
