#include "frontend/lua/vocabulary/tensors.h"

#include "frontend/graph/rules/integers.h"
#include "frontend/graph/rules/tensors.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/runtime/library.h"
#include "frontend/lua/vocabulary/build.h"
#include "frontend/lua/vocabulary/calls.h"
#include "frontend/lua/vocabulary/values.h"

#include <inttypes.h>

enum { STEPS_PER_ELEMENT = 6 };

// Pops the element.
static void store_element(lua_State *lua, const Value *tensor, int64_t position)
{
    const bool is_boolean = lua_isboolean(lua, -1);
    if (lua_type(lua, -1) != LUA_TNUMBER && !is_boolean)
        arg_refuse(
            lua, -1,
            short_printf("element %s", shape_position_text(&tensor->shape, position).text).text,
            "a number");
    const Number element = is_boolean ? integer_number(lua_toboolean(lua, -1))
                                      : arg_exact_number(lua, -1, "an element");
    script_require(lua, builder_init_data(build_of(lua)->builder, tensor, position, element));
    script_charge(lua, STEPS_PER_ELEMENT);
    lua_pop(lua, 1);
}

// The list on top of the stack holds the `count` elements from `first` on, which span the axes
// from `axis`: either all in a row, or as one list for each index of that axis.
static void fill_from_list(lua_State *lua, const Value *tensor, int32_t axis, int64_t first,
                           int64_t count)
{
    const Shape *shape = &tensor->shape;
    const bool nested = lua_rawgeti(lua, -1, 1) == LUA_TTABLE && axis + 1 < shape->rank;
    lua_pop(lua, 1);
    const int64_t length = nested ? shape->extent[axis] : count, each = count / length;
    if ((int64_t)lua_rawlen(lua, -1) != length)
        script_fail(lua, "the list for '%s' has %zu %s%s, but shape %s needs %" PRId64,
                    builder_graph(build_of(lua)->builder)->tensors.items[tensor->tensor].name,
                    (size_t)lua_rawlen(lua, -1), nested ? "lists" : "numbers",
                    axis ? " in one of its parts" : "", shape_text(shape).text, length);
    for (int64_t i = 0; i < length; i++) {
        if (lua_rawgeti(lua, -1, i + 1) != LUA_TTABLE && nested)
            arg_refuse(lua, -1, "each part of a nested list", "a list");
        if (nested)
            fill_from_list(lua, tensor, axis + 1, first + i * each, each);
        else
            store_element(lua, tensor, first + i);
    }
    lua_pop(lua, 1);
}

static void fill_from_function(lua_State *lua, const Value *tensor, int function)
{
    const Shape *shape = &tensor->shape;
    const int64_t elements = shape_elements(shape);
    int64_t at[MAX_RANK] = {0};
    for (int64_t position = 0; position < elements; position++) {
        lua_pushvalue(lua, function);
        for (int32_t axis = 0; axis < shape->rank; axis++)
            lua_pushinteger(lua, at[axis]);
        lua_call(lua, shape->rank, 1);
        store_element(lua, tensor, position);
        for (int32_t axis = shape->rank - 1; axis >= 0 && ++at[axis] == shape->extent[axis]; axis--)
            at[axis] = 0;
    }
}

static void fill(lua_State *lua, const Value *tensor, int init)
{
    Script *script = script_of(lua);
    if (builder_init_from_supplier(build_of(lua)->builder, tensor))
        return;
    script_require(lua, diag_ok(&script->error));
    if (lua_isfunction(lua, init)) {
        fill_from_function(lua, tensor, init);
        return;
    }
    lua_pushvalue(lua, init);
    fill_from_list(lua, tensor, 0, 0, shape_elements(&tensor->shape));
}

// PyPTO calls `bypass` NONE_CACHEABLE.
static void respell_cache(lua_State *lua, int slot)
{
    if (lua_type(lua, slot) == LUA_TSTRING &&
        text_equal_any_case(lua_tostring(lua, slot), "none_cacheable")) {
        lua_pushstring(lua, cache_policy_names[CACHE_BYPASS]);
        lua_replace(lua, slot);
    }
}

// Gives NULL for workspace, which has no contents.
static const OpParam *contents_param(const OpInfo *op)
{
    const OpParam *param = op->params;
    while (param->name && param->type != ARG_INIT)
        param++;
    return param->name ? param : NULL;
}

// Timing needs no floats, unless the driver has found that these ones feed an index.
static bool can_withhold(const BuildRequest *request, const Call *call)
{
    if (!request || !request->timing_only || !dtype_is_float(call_dtype(call, "dtype", 0)))
        return false;
    if (!request->fills || request->fills->count == 0)
        return true;
    // A constant has no name to be asked for by, so any request fills them all.
    const char *name = text_equal(call->op->name, "constant") ? NULL : call_text(call, "name");
    return name && map_get(request->fills, name, strlen(name)) == NO_INDEX;
}

int spell_declaration(lua_State *lua)
{
    const OpInfo *op = own_op(lua);
    const OpParam *param = contents_param(op);
    spread_arguments(lua, op);
    respell_cache(lua, argument_slot(op, "cache"));
    if (!param)
        return finish_op(lua, op);

    Call call;
    read_call(lua, op, &call);
    Arg *contents = &call.args[param - op->params];
    const int slot = argument_slot(op, param->name);
    const bool is_function = lua_isfunction(lua, slot);
    const lua_Integer mark = is_function ? script_mark_random(lua) : 0;
    if (is_function && can_withhold(build_of(lua)->request, &call))
        contents->init.recipe = (InitRecipe){.is_withheld = true};
    const Value tensor = make_call(lua, &call).items->value;
    if (contents->type != ARG_NONE && contents->init.recipe.kind == INIT_DATA)
        fill(lua, &tensor, slot);
    if (is_function)
        script_resume_random(lua, mark);
    return push_value(lua, tensor);
}

int spell_element(lua_State *lua)
{
    const int slot = argument_slot(own_op(lua), "index");
    if (lua_gettop(lua) < slot)
        lua_settop(lua, slot - 1);
    for (int index = slot; index <= lua_gettop(lua); index++)
        arg_integer(lua, index, "an index");
    gather_into_list(lua, slot);
    return plain_op(lua);
}
