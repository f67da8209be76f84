#include "frontend/lua/vocabulary/ops.h"

#include "base/tensor/numeric.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/vocabulary/build.h"
#include "frontend/lua/vocabulary/values.h"

#include <inttypes.h>

// NULL for nil.
static const Shape *optional_shape(lua_State *lua, int index, const char *what, Shape *storage)
{
    if (lua_isnil(lua, index))
        return NULL;
    *storage = arg_shape(lua, index, what);
    return storage;
}

static int view(lua_State *lua)
{
    arg_count(lua, "view", 4);
    const Value x = arg_value(lua, 1, "view's first argument");
    const Shape shape = arg_shape(lua, 2, "view's shape");
    Shape lists[2];
    const Shape *offsets = optional_shape(lua, 3, "view's offsets", &lists[0]);
    const Shape *valid = optional_shape(lua, 4, "view's valid", &lists[1]);
    return push_value(lua, builder_view(active_builder(lua), x, &shape, offsets, valid));
}

static int reshape(lua_State *lua)
{
    arg_count(lua, "reshape", 3);
    const Value x = arg_value(lua, 1, "reshape's first argument");
    const Shape shape = arg_shape(lua, 2, "reshape's shape");
    Shape list;
    const Shape *valid = optional_shape(lua, 3, "reshape's valid", &list);
    return push_value(lua, builder_reshape(active_builder(lua), x, &shape, valid));
}

static int transpose(lua_State *lua)
{
    arg_count(lua, "transpose", 3);
    const Value x = arg_value(lua, 1, "transpose's first argument");
    int64_t axes[2] = {-2, -1};
    if (lua_istable(lua, 2) && lua_isnil(lua, 3)) {
        if (lua_rawlen(lua, 2) != COUNT_OF(axes))
            script_fail(lua, "transpose swaps two axes; for another order, transpose again");
        arg_integers(lua, 2, "transpose's axes", axes, COUNT_OF(axes));
    } else if (!lua_isnil(lua, 2) || !lua_isnil(lua, 3)) {
        for (int i = 0; i < 2; i++)
            axes[i] = arg_integer(lua, 2 + i, "each of transpose's two axes");
    }
    return push_value(lua, builder_transpose(active_builder(lua), x, axes[0], axes[1]));
}

static int cat(lua_State *lua)
{
    arg_count(lua, "cat", 2);
    if (!lua_istable(lua, 1))
        arg_refuse(lua, 1, "cat's first argument", "a list of tensors, as in cat({a, b}, -1)");
    const int64_t axis = arg_optional_integer(lua, 2, "cat's axis", -1);
    const size_t count = lua_rawlen(lua, 1);
    Value *parts = lua_newuserdatauv(lua, count * sizeof *parts, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, 1, (lua_Integer)i + 1);
        parts[i] = arg_value(lua, -1, "each part of a cat");
        lua_pop(lua, 1);
    }
    return push_value(lua, builder_cat(active_builder(lua), parts, count, axis));
}

static int expand(lua_State *lua)
{
    arg_count(lua, "expand", 2);
    const Value x = arg_value(lua, 1, "expand's first argument");
    Shape shape = arg_shape(lua, 2, "expand's shape");
    for (int32_t back = 1; back <= shape.rank && back <= x.shape.rank; back++)
        if (shape.extent[shape.rank - back] == -1)
            shape.extent[shape.rank - back] = x.shape.extent[x.shape.rank - back];
    return push_value(lua, builder_expand(active_builder(lua), x, &shape));
}

static int assemble(lua_State *lua)
{
    static const char *const keys[] = {"add"};
    arg_count(lua, "assemble", 4);
    const Value x = arg_value(lua, 1, "assemble's first argument");
    const Shape offsets = arg_shape(lua, 2, "assemble's offsets");
    const Value dest = arg_value(lua, 3, "assemble's destination");
    const bool add = arg_boolean(lua, arg_fields(lua, 4, "assemble", keys, COUNT_OF(keys)), "add");
    script_require(lua, builder_assemble(active_builder(lua), x, &offsets, dest, add));
    return 0;
}

static int scatter(lua_State *lua)
{
    arg_count(lua, "scatter", 3);
    const Value cache = arg_value(lua, 1, "scatter's cache");
    const Value index = arg_value(lua, 2, "scatter's index");
    const Value source = arg_value(lua, 3, "scatter's source");
    script_require(lua, builder_scatter(active_builder(lua), cache, index, source));
    return push_value(lua, cache);
}

// 0 for nil or "auto".
static int64_t count_or_auto(lua_State *lua, int index, const char *what)
{
    if (!lua_toboolean(lua, index) ||
        (lua_type(lua, index) == LUA_TSTRING && text_equal(lua_tostring(lua, index), "auto")))
        return 0;
    if (lua_type(lua, index) != LUA_TNUMBER || arg_integer(lua, index, what) < 1)
        arg_refuse(lua, index, what, "a count of 1 or more, or \"auto\"");
    return lua_tointeger(lua, index);
}

static Value optional_operand(lua_State *lua, int index, const char *what)
{
    return lua_toboolean(lua, index) ? arg_operand(lua, index, what) : NO_VALUE;
}

static int matmul(lua_State *lua)
{
    enum { TRANS_A, TRANS_B, BIAS, SCALE, RELU, SPLIT_K, SWIZZLE };
    static const char *const keys[] = {"trans_a", "trans_b", "bias",   "scale",
                                       "relu",    "split_k", "swizzle"};
    arg_count(lua, "matmul", 4);
    if (lua_istable(lua, 3) && lua_isnil(lua, 4))
        lua_insert(lua, 3); // out_dtype was left out
    const Value a = arg_value(lua, 1, "matmul's first operand");
    const Value b = arg_value(lua, 2, "matmul's second operand");
    const DType usual = a.dtype == DTYPE_INT8 ? DTYPE_INT32 : a.dtype;
    const DType dtype = lua_isnil(lua, 3) ? usual : arg_dtype(lua, 3, "matmul's out_dtype");
    const int fields = arg_fields(lua, 4, "matmul", keys, COUNT_OF(keys));
    MatmulSpec spec = {0};
    spec.options.trans_a = arg_boolean(lua, fields + TRANS_A, keys[TRANS_A]);
    spec.options.trans_b = arg_boolean(lua, fields + TRANS_B, keys[TRANS_B]);
    spec.options.relu = arg_boolean(lua, fields + RELU, keys[RELU]);
    spec.options.split_k = count_or_auto(lua, fields + SPLIT_K, keys[SPLIT_K]);
    spec.options.may_split_stated_tile = !lua_isnil(lua, fields + SPLIT_K);
    spec.options.swizzle = count_or_auto(lua, fields + SWIZZLE, keys[SWIZZLE]);
    spec.bias = optional_operand(lua, fields + BIAS, keys[BIAS]);
    spec.scale = optional_operand(lua, fields + SCALE, keys[SCALE]);
    return push_value(lua, builder_matmul(active_builder(lua), a, b, dtype, &spec));
}

// The functions of op_table have their opcode as an upvalue.
static Opcode own_opcode(lua_State *lua, int most_arguments)
{
    const Opcode op = (Opcode)lua_tointeger(lua, lua_upvalueindex(1));
    arg_count(lua, op_table[op].name, most_arguments);
    return op;
}

// So that x * rsqrt(p.d) means what it says.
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

static int unary(lua_State *lua)
{
    const Opcode op = own_opcode(lua, 1);
    const Value x = arg_operand(lua, 1, "the operand");
    if (x.kind != VALUE_NUMBER)
        return push_value(lua, builder_unary(active_builder(lua), op, x));
    lua_pushnumber(lua, unary_of_number(op, x.number));
    return 1;
}

static int binary(lua_State *lua)
{
    const Opcode op = own_opcode(lua, 2);
    const Value a = arg_operand(lua, 1, "the first operand");
    const Value b = arg_operand(lua, 2, "the second operand");
    if (a.kind != VALUE_NUMBER || b.kind != VALUE_NUMBER || (op != OP_VMAX && op != OP_VMIN))
        return push_value(lua, builder_binary(active_builder(lua), op, a, b));
    lua_pushvalue(lua, (a.number < b.number) == (op == OP_VMAX) ? 2 : 1);
    return 1;
}

static int reduce(lua_State *lua)
{
    const Opcode op = own_opcode(lua, 2);
    const Value x = arg_value(lua, 1, "what is reduced");
    const int64_t axis = arg_optional_integer(lua, 2, "the axis", -1);
    return push_value(lua, builder_reduce(active_builder(lua), op, x, axis));
}

static int where(lua_State *lua)
{
    own_opcode(lua, 3);
    if (!arg_value_or_null(lua, 1))
        arg_refuse(lua, 1, "where's condition", "a tensor, such as eq(a, b) or lt(a, b) gives");
    const Value condition = *arg_value_or_null(lua, 1);
    const Value a = arg_operand(lua, 2, "where's second argument");
    const Value b = arg_operand(lua, 3, "where's third argument");
    return push_value(lua, builder_where(active_builder(lua), condition, a, b));
}

static int cast(lua_State *lua)
{
    static const char *const keys[] = {"mode", "saturate"};
    own_opcode(lua, 3);
    const Value x = arg_value(lua, 1, "cast's first argument");
    const DType dtype = arg_dtype(lua, 2, "cast's dtype");
    const int mode = arg_fields(lua, 3, "cast", keys, COUNT_OF(keys));
    const Rounding rounding =
        lua_isnil(lua, mode)
            ? ROUND_DEFAULT
            : (Rounding)arg_choice(lua, mode, "cast's mode", rounding_names, ROUND_COUNT);
    const bool saturate = arg_boolean(lua, mode + 1, "saturate");
    return push_value(lua, builder_cast(active_builder(lua), x, dtype, rounding, saturate));
}

static int negate(lua_State *lua)
{
    const Value x = arg_value(lua, 1, "the operand");
    return push_value(lua, builder_negate(active_builder(lua), x));
}

static int power(lua_State *lua)
{
    enum { MOST_FACTORS = 8 };
    const double exponent = lua_tonumber(lua, 2);
    if (exponent < 2 || exponent > MOST_FACTORS || exponent != floor(exponent))
        script_fail(lua,
                    "a tensor's ^ takes a whole power from 2 to %d; otherwise write sqrt(x), "
                    "rsqrt(x), 1 / x or exp(y * ln(x))",
                    MOST_FACTORS);
    const Value x = arg_value(lua, 1, "the base");
    Value product = x;
    for (int factor = 1; factor < (int)exponent; factor++)
        product = builder_binary(active_builder(lua), OP_VMUL, product, x);
    return push_value(lua, product);
}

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

static int read_field(lua_State *lua)
{
    enum { DTYPE, SHAPE, VALID, DIM };
    static const char *const fields[] = {"dtype", "shape", "valid", "dim"};
    const Value x = arg_value(lua, 1, "what is indexed");
    if (lua_type(lua, 2) != LUA_TSTRING)
        script_fail(lua, "a tensor cannot be indexed; use view(), or at() for an integer input");
    lua_pushglobaltable(lua);
    lua_pushvalue(lua, 2);
    if (lua_rawget(lua, -2) == LUA_TFUNCTION && lua_iscfunction(lua, -1))
        script_fail(lua, "ops are functions, not methods: write %s(x, ...)", lua_tostring(lua, 2));
    const size_t field = arg_choice(lua, 2, "a tensor's field", fields, COUNT_OF(fields));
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
    static const char logic[] =
        "tensors have no &, | or ~; combine conditions as a * b, maximum(a, b) and 1 - a";
    static const char *const refusals[][2] = {
        {"__lt", compare},
        {"__le", compare},
        {"__band", logic},
        {"__bor", logic},
        {"__bnot", logic},
        {"__idiv", "tensors have no //; cast a quotient to int32 with mode \"floor\""},
        {"__mod", "tensors have no %; subtract a multiple of the floored quotient"},
        {"__len", "tensors have no #; use x:dim(axis), or #x.shape for the number of axes"},
        {"__newindex", "a tensor cannot be assigned into; use assemble(x, offsets, dest)"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        lua_pushstring(lua, refusals[i][1]);
        lua_pushcclosure(lua, refuse_operator, 1);
        lua_setfield(lua, -2, refusals[i][0]);
    }
}

void open_op_vocabulary(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"view", view},       {"reshape", reshape}, {"transpose", transpose},
        {"cat", cat},         {"expand", expand},   {"assemble", assemble},
        {"scatter", scatter}, {"matmul", matmul},   {0}};
    static const luaL_Reg methods[] = {{"__unm", negate},
                                       {"__pow", power},
                                       {"__index", read_field},
                                       {"__tostring", to_string},
                                       {0}};
    static const lua_CFunction by_form[] = {
        [FORM_UNARY] = unary,   [FORM_BINARY] = binary, [FORM_COMPARE] = binary,
        [FORM_REDUCE] = reduce, [FORM_SELECT] = where,  [FORM_CAST] = cast};

    lua_pushglobaltable(lua);
    luaL_setfuncs(lua, functions, 0);
    luaL_newmetatable(lua, VALUE_METATABLE);
    luaL_setfuncs(lua, methods, 0);
    set_refusals(lua);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable"); // out of reach, so that it cannot gain a __gc
    for (Opcode op = 0; op < OP_COUNT; op++) {
        const OpInfo *info = &op_table[op];
        if (info->form == FORM_NONE)
            continue;
        lua_pushinteger(lua, op);
        lua_pushcclosure(lua, by_form[info->form], 1);
        lua_setfield(lua, info->metamethod ? -2 : -3,
                     info->metamethod ? info->metamethod : info->name);
    }
    lua_pop(lua, 2);
}
