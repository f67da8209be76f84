#include "frontend/lua/vocabulary/numbers.h"

#include "frontend/lua/runtime/args.h"
#include "frontend/lua/vocabulary/values.h"

#include <math.h>

static double inverse_root(double x)
{
    return 1 / sqrt(x);
}

static double inverse(double x)
{
    return 1 / x;
}

static double sign(double x)
{
    return (x > 0) - (x < 0);
}

// Exactly one of the functions is given. The last kind reads its arguments and pushes its result.
typedef struct {
    const char *name;
    double (*of_one)(double);
    double (*of_two)(double, double);
    void (*on_stack)(lua_State *lua);
    bool is_whole; // The result is a Lua integer if it fits, as that of math.floor is.
} NumberFunction;

static void push_whole(lua_State *lua, double whole)
{
    lua_Integer integer = 0;
    if (lua_numbertointeger(whole, &integer))
        lua_pushinteger(lua, integer);
    else
        lua_pushnumber(lua, whole);
}

static void push_magnitude(lua_State *lua)
{
    const Number x = arg_exact_number(lua, 1, "abs");
    if (number_equal(x, real_number(number_real(x))))
        lua_pushnumber(lua, fabs(number_real(x)));
    else
        lua_pushinteger(lua, llabs(x.integer)); // A double would lose its low bits.
}

static void push_extreme(lua_State *lua)
{
    lua_pushvalue(lua,
                  lua_compare(lua, 1, 2, LUA_OPLT) == (own_op(lua)->opcode == OP_VMAX) ? 2 : 1);
}

static void push_rounded(lua_State *lua)
{
    const int slot = argument_slot(own_op(lua), "decimals");
    const int64_t decimals = lua_toboolean(lua, slot) ? arg_integer(lua, slot, "decimals") : 0;
    const double x = lua_tonumber(lua, 1), scale = pow(10, fabs((double)decimals));
    if (lua_isinteger(lua, 1) && decimals >= 0)
        lua_pushvalue(lua, 1);
    else if (decimals > 0)
        lua_pushnumber(lua, rint(x * scale) / scale);
    else
        push_whole(lua, rint(x / scale) * scale);
}

static void push_ceil_div(lua_State *lua)
{
    lua_arith(lua, LUA_OPUNM);
    lua_arith(lua, LUA_OPIDIV);
    lua_arith(lua, LUA_OPUNM);
}

static void push_gcd(lua_State *lua)
{
    int64_t a = arg_integer(lua, 1, "gcd's first argument");
    int64_t b = arg_integer(lua, 2, "gcd's second argument");
    while (b < -1 || b > 1) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    lua_pushinteger(lua, b ? 1 : (lua_Integer)(a < 0 ? -(uint64_t)a : (uint64_t)a));
}

static const NumberFunction *function_named(const char *name)
{
#define OF_ONE(function)                \
    {                                   \
#function, .of_one = (function) \
    }
#define OF_TWO(function)                \
    {                                   \
#function, .of_two = (function) \
    }
    // clang-format off
    static const NumberFunction functions[] = {
        OF_ONE(exp), OF_ONE(exp2), OF_ONE(expm1), OF_ONE(log2), OF_ONE(log10), OF_ONE(log1p),
        OF_ONE(sqrt), OF_ONE(cbrt), OF_ONE(erf), OF_ONE(erfc),
        OF_ONE(sin), OF_ONE(cos), OF_ONE(tan), OF_ONE(asin), OF_ONE(acos), OF_ONE(atan),
        OF_ONE(sinh), OF_ONE(cosh), OF_ONE(tanh), OF_ONE(asinh), OF_ONE(acosh), OF_ONE(atanh),
        OF_TWO(pow), OF_TWO(hypot), OF_TWO(atan2), OF_TWO(copysign), OF_TWO(fmod),
        {"ln", .of_one = log},
        {"rsqrt", .of_one = inverse_root},
        {"reciprocal", .of_one = inverse},
        {"floor", floor, .is_whole = true},
        {"ceil", ceil, .is_whole = true},
        {"trunc", trunc, .is_whole = true},
        {"sign", .of_one = sign},
        {"abs", .on_stack = push_magnitude},
        {"maximum", .on_stack = push_extreme},
        {"minimum", .on_stack = push_extreme},
        {"round", .on_stack = push_rounded},
        {"ceil_div", .on_stack = push_ceil_div},
        {"gcd", .on_stack = push_gcd},
    };
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (text_equal(functions[i].name, name))
            return &functions[i];
    return NULL;
}

static int spell_with_numbers(lua_State *lua)
{
    const OpInfo *op = own_op(lua);
    for (int i = 1; i <= (int)op_positional_count(op); i++)
        if (lua_type(lua, i) != LUA_TNUMBER)
            return plain_op(lua);
    spread_arguments(lua, op);
    const NumberFunction *function = function_named(op->name);
    const double x = lua_tonumber(lua, 1);
    if (function->on_stack)
        function->on_stack(lua);
    else if (function->of_two)
        lua_pushnumber(lua, function->of_two(x, lua_tonumber(lua, 2)));
    else if (!function->is_whole)
        lua_pushnumber(lua, function->of_one(x));
    else if (!lua_isinteger(lua, 1))
        push_whole(lua, function->of_one(x));
    return 1;
}

lua_CFunction spelling_with_numbers(const OpInfo *op)
{
    return function_named(op->name) ? spell_with_numbers : NULL;
}
