#include "frontend/lua/vocabulary/numbers.h"

#include "base/arith.h"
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

// Each of these three fails if the result is no int64.
static bool integer_power(int64_t base, int64_t exponent, int64_t *result)
{
    *result = 1;
    for (; exponent > 0; exponent /= 2)
        if ((exponent % 2 && __builtin_mul_overflow(*result, base, result)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return false;
    return exponent == 0;
}

static bool integer_rest(int64_t a, int64_t b, int64_t *result)
{
    *result = b == 0 || b == -1 ? 0 : a % b;
    return b != 0;
}

static bool integer_with_sign(int64_t a, int64_t b, int64_t *result)
{
    return !__builtin_mul_overflow(a, (a < 0) == (b < 0) ? 1 : -1, result);
}

// Exactly one of the first three functions is given. The third reads its arguments and pushes its
// result.
typedef struct {
    const char *name;
    double (*of_one)(double);
    double (*of_two)(double, double);
    void (*on_stack)(lua_State *lua);
    bool is_whole; // The result is a Lua integer if it fits, as that of math.floor is.
    bool (*of_integers)(int64_t, int64_t, int64_t *); // It overrules `of_two` where they differ.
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

// A NaN wins, as it does among tensors.
static void push_extreme(lua_State *lua)
{
    const bool takes_second = lua_compare(lua, 1, 2, LUA_OPLT) == (own_op(lua)->opcode == OP_VMAX);
    const bool has_nan = isnan(lua_tonumber(lua, 1)) || isnan(lua_tonumber(lua, 2));
    lua_pushvalue(lua, (has_nan ? isnan(lua_tonumber(lua, 2)) : takes_second) ? 2 : 1);
}

// Rounds to the nearest multiple of 10^digits, and to the even one in a tie.
static bool round_integer(int64_t x, int64_t digits, int64_t *result)
{
    int64_t unit = 0;
    if (!integer_power(10, digits, &unit))
        return false;
    const int64_t twice_rest = 2 * llabs(x % unit), count = x / unit;
    const bool moves_out = twice_rest > unit || (twice_rest == unit && count % 2 != 0);
    return !__builtin_mul_overflow(count + (moves_out ? (x < 0 ? -1 : 1) : 0), unit, result);
}

static void push_rounded(lua_State *lua)
{
    const int slot = argument_slot(own_op(lua), "decimals");
    const int64_t decimals = lua_toboolean(lua, slot) ? arg_integer(lua, slot, "decimals") : 0;
    const double x = lua_tonumber(lua, 1), scale = pow(10, fabs((double)decimals));
    int64_t exact = 0;
    if (lua_isinteger(lua, 1) &&
        round_integer(lua_tointeger(lua, 1), -clamp_i64(decimals, -INT32_MAX, 0), &exact))
        lua_pushinteger(lua, exact);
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
    // clang-format off
#define OF_ONE(function) {#function, .of_one = (function)}
#define OF_TWO(function) {#function, .of_two = (function)}
    static const NumberFunction functions[] = {
        OF_ONE(exp), OF_ONE(exp2), OF_ONE(expm1), OF_ONE(log2), OF_ONE(log10), OF_ONE(log1p),
        OF_ONE(sqrt), OF_ONE(cbrt), OF_ONE(erf), OF_ONE(erfc),
        OF_ONE(sin), OF_ONE(cos), OF_ONE(tan), OF_ONE(asin), OF_ONE(acos), OF_ONE(atan),
        OF_ONE(sinh), OF_ONE(cosh), OF_ONE(tanh), OF_ONE(asinh), OF_ONE(acosh), OF_ONE(atanh),
        OF_TWO(hypot), OF_TWO(atan2),
        {"pow", .of_two = pow, .of_integers = integer_power},
        {"fmod", .of_two = fmod, .of_integers = integer_rest},
        {"copysign", .of_two = copysign, .of_integers = integer_with_sign},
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
        if (name_is(functions[i].name, name))
            return &functions[i];
    return NULL;
}

static void push_of_two(lua_State *lua, const NumberFunction *function)
{
    const double real = function->of_two(lua_tonumber(lua, 1), lua_tonumber(lua, 2));
    int64_t exact = 0;
    if (function->of_integers && lua_isinteger(lua, 1) && lua_isinteger(lua, 2) &&
        function->of_integers(lua_tointeger(lua, 1), lua_tointeger(lua, 2), &exact) &&
        !number_equal(integer_number(exact), real_number(real)))
        lua_pushinteger(lua, exact);
    else
        lua_pushnumber(lua, real);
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
        push_of_two(lua, function);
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
