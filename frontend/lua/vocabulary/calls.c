#include "frontend/lua/vocabulary/calls.h"

#include "frontend/graph/call_text.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/vocabulary/build.h"
#include "frontend/lua/vocabulary/values.h"

const OpInfo *own_op(lua_State *lua)
{
    return lua_touserdata(lua, lua_upvalueindex(1));
}

void push_op_function(lua_State *lua, const OpInfo *op, lua_CFunction function)
{
    lua_pushlightuserdata(lua, (void *)op);
    lua_pushcclosure(lua, function, 1);
}

void gather_into_list(lua_State *lua, int first)
{
    const int count = lua_gettop(lua) - first + 1;
    lua_createtable(lua, count, 0);
    lua_insert(lua, first);
    for (int i = count; i > 0; i--)
        lua_rawseti(lua, first, i);
}

static bool is_written_as_table(ArgType type)
{
    return type == ARG_VALUES || type == ARG_SHAPE || type == ARG_INTEGERS || type == ARG_INIT;
}

void spread_arguments(lua_State *lua, const OpInfo *op)
{
    const int positional = (int)op_positional_count(op), options = positional + 1;
    const char *names[MAX_OP_PARAMS];
    size_t count = 0;
    for (const OpParam *param = op->params + positional; param->name; param++)
        names[count++] = param->name;
    if (op->metamethod)
        lua_settop(lua, positional); // Lua passes the operand of a unary operator twice
    arg_count(lua, op->name, count ? options : positional);
    if (count == 0)
        return;

    // The options may follow at once where optional arguments are left out.
    int last = options;
    while (last > 1 && lua_isnil(lua, last))
        last--;
    const OpParam *skipped = &op->params[last - 1];
    if (skipped->passing == PASS_OPTIONAL && !is_written_as_table(skipped->type) &&
        lua_istable(lua, last))
        lua_rotate(lua, last, -1);
    arg_fields(lua, options, op->name, names, count);
}

// The table of options has a slot too, before those of its fields.
static int slot_at(const OpInfo *op, uint32_t position)
{
    return (int)position + (op->params[position].passing == PASS_NAMED ? 2 : 1);
}

int argument_slot(const OpInfo *op, const char *name)
{
    return slot_at(op, op_find_param(op, name));
}

// Gives "view's shape" or "view's first argument". Every argument needs one, so it avoids printf.
static ShortText argument_title(const OpInfo *op, uint32_t position)
{
    static const char *const ordinals[] = {"first", "second", "third"};
    const OpParam *param = &op->params[position];
    ShortText title;
    char *end = title.text;
    if (param->passing != PASS_NAMED)
        end = op->metamethod ? stpcpy(end, "the ") : stpcpy(stpcpy(end, op->name), "'s ");
    if (param->name[1] || position >= COUNT_OF(ordinals))
        stpcpy(end, param->name);
    else
        stpcpy(stpcpy(end, ordinals[position]), op->metamethod ? " operand" : " argument");
    return title;
}

static void read_values(lua_State *lua, int slot, const char *what, Arg *arg)
{
    if (!lua_istable(lua, slot))
        arg_refuse(lua, slot, what, "a list of tensors, such as {a, b}");
    const size_t count = lua_rawlen(lua, slot);
    Value *values = lua_newuserdatauv(lua, count * sizeof *values, 0);
    const ShortText each = short_printf("each of %s", what);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, slot, (lua_Integer)i + 1);
        values[i] = arg_value(lua, -1, each.text);
        lua_pop(lua, 1);
    }
    arg->values.items = values;
    arg->values.count = count;
}

static int64_t read_count(lua_State *lua, int slot, const char *what)
{
    if (!lua_toboolean(lua, slot) ||
        (lua_type(lua, slot) == LUA_TSTRING && text_equal(lua_tostring(lua, slot), "auto")))
        return 0;
    if (lua_type(lua, slot) != LUA_TNUMBER || arg_integer(lua, slot, what) < 1)
        arg_refuse(lua, slot, what, arg_type_phrases[ARG_COUNT]);
    return lua_tointeger(lua, slot);
}

static void read_integers(lua_State *lua, int slot, const char *what, Arg *arg)
{
    arg->integers.count = 1;
    if (lua_type(lua, slot) == LUA_TNUMBER)
        arg->integers.items[0] = arg_integer(lua, slot, what);
    else
        arg->integers.count = arg_integers(lua, slot, what, arg->integers.items, MAX_LIST_INTEGERS);
}

static InitRecipe read_distribution(lua_State *lua, int slot)
{
    static const char *const kinds[] = {"uniform", "normal"};
    const int uniform = arg_fields(lua, slot, "init", kinds, COUNT_OF(kinds));
    const int normal = uniform + 1;
    if (lua_isnil(lua, uniform) == lua_isnil(lua, normal))
        script_fail(lua, "init takes one of {uniform = {low, high}} and {normal = sigma}");
    if (lua_isnil(lua, uniform))
        return (InitRecipe){.kind = INIT_NORMAL, .sigma = arg_number(lua, normal, "normal")};
    if (!lua_istable(lua, uniform) || lua_rawlen(lua, uniform) != 2)
        arg_refuse(lua, uniform, "uniform", "two bounds, as in {-1, 1}");
    lua_rawgeti(lua, uniform, 1);
    lua_rawgeti(lua, uniform, 2);
    return (InitRecipe){.kind = INIT_UNIFORM,
                        .low = arg_exact_number(lua, -2, "uniform's low bound"),
                        .high = arg_exact_number(lua, -1, "uniform's high bound")};
}

// A list or a function gives INIT_DATA, which is filled in once the tensor exists.
static InitRecipe read_init(lua_State *lua, int slot, const char *what)
{
    if (lua_type(lua, slot) == LUA_TNUMBER)
        return (InitRecipe){.kind = INIT_CONSTANT, .value = arg_exact_number(lua, slot, what)};
    if (lua_isfunction(lua, slot) || (lua_istable(lua, slot) && lua_rawlen(lua, slot) > 0))
        return (InitRecipe){.kind = INIT_DATA};
    if (!lua_istable(lua, slot))
        arg_refuse(lua, slot, what,
                   "a number, a list, a function of the indices, {uniform = {low, high}} or "
                   "{normal = sigma}");
    return read_distribution(lua, slot);
}

static void read_arg(lua_State *lua, int slot, const OpParam *param, const char *what, Arg *arg)
{
    arg->type = param->type;
    switch (param->type) {
    case ARG_VALUE:
        arg->value = arg_value(lua, slot, what);
        break;
    case ARG_OPERAND:
        arg->value = arg_operand(lua, slot, what);
        break;
    case ARG_VALUES:
        read_values(lua, slot, what, arg);
        break;
    case ARG_NUMBER:
        arg->number = arg_exact_number(lua, slot, what);
        break;
    case ARG_INTEGER:
        arg->integer = arg_integer(lua, slot, what);
        break;
    case ARG_COUNT:
        arg->integer = read_count(lua, slot, what);
        break;
    case ARG_FLAG:
        arg->integer = arg_boolean(lua, slot, what);
        break;
    case ARG_SHAPE:
        arg->shape = arg_shape(lua, slot, what);
        break;
    case ARG_INTEGERS:
        read_integers(lua, slot, what, arg);
        break;
    case ARG_DTYPE:
        arg->integer = arg_dtype(lua, slot, what);
        break;
    case ARG_CHOICE:
        arg->integer = (int64_t)arg_choice(lua, slot, what, param->choices, param->choice_count);
        break;
    case ARG_TEXT:
        arg->text = arg_string(lua, slot, what);
        break;
    default:
        arg->init.recipe = read_init(lua, slot, what);
        arg->init.data_bytes = 0;
        break;
    }
}

// An option that is false is left out, so that a kernel can write `bias = p.biased and bias`.
static bool is_left_out(lua_State *lua, int slot, const OpParam *param)
{
    if (param->passing == PASS_NAMED && param->type != ARG_FLAG && param->type != ARG_COUNT)
        return !lua_toboolean(lua, slot);
    return param->passing != PASS_REQUIRED && lua_isnil(lua, slot);
}

void read_call(lua_State *lua, const OpInfo *op, Call *call)
{
    call_start(call, op);
    for (uint32_t i = 0; op->params[i].name; i++)
        if (!is_left_out(lua, slot_at(op, i), &op->params[i]))
            read_arg(lua, slot_at(op, i), &op->params[i], argument_title(op, i).text,
                     &call->args[i]);
}

Results make_call(lua_State *lua, const Call *call)
{
    const Results results = builder_call(active_builder(lua), call);
    script_require(lua, diag_ok(&script_of(lua)->error));
    return results;
}

int finish_op(lua_State *lua, const OpInfo *op)
{
    Call call;
    read_call(lua, op, &call);
    const Results results = make_call(lua, &call);
    int count = 0;
    for (; count < MAX_OP_RESULTS && results.items[count].type != ARG_NONE; count++) {
        const Arg *result = &results.items[count];
        if (result->type == ARG_VALUE)
            push_value(lua, result->value);
        else if (result->type == ARG_SHAPE)
            push_shape(lua, &result->shape);
        else
            lua_pushinteger(lua, result->integer);
    }
    return count;
}

int plain_op(lua_State *lua)
{
    spread_arguments(lua, own_op(lua));
    return finish_op(lua, own_op(lua));
}
