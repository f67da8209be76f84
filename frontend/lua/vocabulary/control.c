#include "frontend/lua/vocabulary/control.h"

#include "frontend/graph/ops.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/vocabulary/build.h"
#include "frontend/lua/vocabulary/calls.h"
#include "frontend/lua/vocabulary/values.h"

#include <lualib.h>

#define LOOP_METATABLE "loop"

// In a merge map, either stands for all other labels.
#define OTHER_LABELS_NAME "DEFAULT"
enum { OTHER_LABELS_KEY = -1 };

// Neither next_iteration nor end_loop can fail, so they need no site.
static Results call_on_loop(lua_State *lua, const OpInfo *op, const int64_t *loop)
{
    Builder *builder = build_of(lua)->builder;
    Call call;
    call_start(&call, op);
    call.args[0] = (Arg){ARG_INTEGER, .integer = *loop};
    return builder ? builder_call(builder, &call) : NO_RESULTS;
}

static int next_iteration(lua_State *lua)
{
    enum { STEPS_PER_ITERATION = 16 };
    script_charge(lua, STEPS_PER_ITERATION);
    const Results results =
        call_on_loop(lua, own_op(lua), lua_touserdata(lua, lua_upvalueindex(2)));
    if (results.items->type == ARG_NONE)
        return 0;
    lua_pushinteger(lua, results.items->integer);
    return 1;
}

// Lua calls this however the `for` is left, `break` included.
static int close_loop(lua_State *lua)
{
    call_on_loop(lua, own_op(lua), luaL_checkudata(lua, 1, LOOP_METATABLE));
    return 0;
}

static void push_loop(lua_State *lua, int64_t loop)
{
    *(int64_t *)lua_newuserdatauv(lua, sizeof loop, 0) = loop;
    if (luaL_newmetatable(lua, LOOP_METATABLE)) {
        push_op_function(lua, op_find("end_loop"), close_loop);
        lua_setfield(lua, -2, "__close");
        lua_pushboolean(lua, false);
        lua_setfield(lua, -2, "__metatable");
    }
    lua_setmetatable(lua, -2);
}

int spell_loop(lua_State *lua)
{
    const OpInfo *op = own_op(lua);
    if (lua_isnoneornil(lua, 2) && lua_isnoneornil(lua, 3) && lua_isnoneornil(lua, 4))
        script_fail(lua, "loop takes a start and an end, as in loop(0, n)");
    spread_arguments(lua, op);
    const int group = argument_slot(op, "group");
    if (lua_isboolean(lua, group) && lua_toboolean(lua, group)) {
        lua_pushinteger(lua, 1);
        lua_replace(lua, group);
    }
    finish_op(lua, op);

    push_loop(lua, lua_tointeger(lua, -1));
    lua_pushlightuserdata(lua, (void *)op_find("next_iteration"));
    lua_pushvalue(lua, -2);
    lua_pushcclosure(lua, next_iteration, 2);
    lua_pushnil(lua);
    lua_pushnil(lua);
    lua_pushvalue(lua, -4);
    return 4;
}

int spell_submit(lua_State *lua)
{
    plain_op(lua);
    build_of(lua)->submit_count++;
    return 0;
}

static bool is_utf8(lua_State *lua, const char *text)
{
    luaL_requiref(lua, LUA_UTF8LIBNAME, luaopen_utf8, false);
    lua_getfield(lua, -1, "len");
    lua_pushstring(lua, text);
    lua_call(lua, 1, 1);
    return !lua_isnil(lua, -1);
}

int spell_label(lua_State *lua)
{
    spread_arguments(lua, own_op(lua));
    if (lua_type(lua, 1) == LUA_TSTRING && !is_utf8(lua, lua_tostring(lua, 1)))
        script_fail(lua, "a label must be UTF-8 text");
    return finish_op(lua, own_op(lua));
}

// Leaves one argument: tile(a, b, c) becomes tile{a, b, c}, and tile() becomes tile "auto".
static void gather_tile(lua_State *lua)
{
    if (lua_gettop(lua) > 1 || lua_type(lua, 1) == LUA_TNUMBER) {
        gather_into_list(lua, 1);
    } else if (!lua_toboolean(lua, 1)) {
        lua_settop(lua, 0);
        lua_pushliteral(lua, "auto");
    }
}

static int set_tile(lua_State *lua, ShortText text)
{
    lua_settop(lua, 0);
    lua_pushstring(lua, text.text);
    return plain_op(lua);
}

// Reads {m, k, n}, each a number or {L0, L1}, as six extents, or as seven if k is
// {L0, L1 of A, L1 of B}; or else a plain list.
static size_t read_cube_extents(lua_State *lua, int64_t extents[MAX_CUBE_TILE_EXTENTS])
{
    if (!lua_istable(lua, 1) || lua_rawlen(lua, 1) != DIM_COUNT)
        return arg_integers(lua, 1, "cube_tile", extents, MAX_CUBE_TILE_EXTENTS);
    size_t count = 0;
    for (size_t dim = 0; dim < DIM_COUNT; dim++) {
        int64_t *part = &extents[count];
        size_t length = 2;
        if (lua_rawgeti(lua, 1, (lua_Integer)dim + 1) != LUA_TTABLE)
            part[0] = part[1] = arg_integer(lua, -1, "each extent of a cube_tile");
        else
            length = arg_integers(lua, -1, "a cube_tile's {L0, L1}", part, dim == DIM_K ? 3 : 2);
        if (length < 2)
            script_fail(lua, "each extent of a cube_tile is a number, or two: {L0, L1}");
        count += length;
    }
    return count;
}

int spell_cube_tile(lua_State *lua)
{
    gather_tile(lua);
    if (lua_type(lua, 1) == LUA_TSTRING)
        return plain_op(lua);
    int64_t extents[MAX_CUBE_TILE_EXTENTS];
    const size_t count = read_cube_extents(lua, extents);
    CubeTile tile = {0};
    script_require(
        lua, cube_tile_from_list(extents, count, &tile, script_site(lua), &script_of(lua)->error));
    return set_tile(lua, cube_tile_text(&tile));
}

int spell_vec_tile(lua_State *lua)
{
    gather_tile(lua);
    if (lua_type(lua, 1) == LUA_TSTRING)
        return plain_op(lua);
    const Shape tile = arg_shape(lua, 1, "vec_tile");
    return set_tile(lua, vec_tile_text(&tile));
}

// `label` is NULL for all labels.
static void set_option(lua_State *lua, const OptionInfo *option, const char *label, int64_t value)
{
    Call call;
    call_start(&call, own_op(lua));
    call.args[0] = (Arg){ARG_TEXT, .text = option->name};
    call.args[1] = (Arg){ARG_INTEGER, .integer = value};
    call.args[2] = (Arg){label ? ARG_TEXT : ARG_NONE, .text = label};
    make_call(lua, &call);
}

// An empty map lets the compiler choose, and one that does not speak of other labels leaves them at
// the default.
static void set_merge_map(lua_State *lua, const OptionInfo *option)
{
    if (!option->is_merge_map)
        arg_refuse(lua, 2, option->name, "one number");
    size_t entries = 0, labels = 0;
    for (lua_pushnil(lua); lua_next(lua, 2); lua_pop(lua, 1))
        entries++;
    const char **keys = push_sorted_keys(lua, 2, &labels);
    const bool has_key = lua_rawgeti(lua, 2, OTHER_LABELS_KEY) != LUA_TNIL;
    if (labels + has_key != entries)
        script_fail(lua, "a merge map's keys are labels, and DEFAULT or -1 for all others: "
                         "{DEFAULT = 4, uk = 2}");
    if (!has_key)
        lua_getfield(lua, 2, OTHER_LABELS_NAME);
    set_option(lua, option, NULL,
               arg_optional_integer(lua, -1, option->name, entries ? option->fallback : 0));
    for (size_t i = 0; i < labels; i++) {
        lua_getfield(lua, 2, keys[i]);
        if (has_key || !text_equal(keys[i], OTHER_LABELS_NAME))
            set_option(lua, option, keys[i], arg_integer(lua, -1, option->name));
        lua_pop(lua, 1);
    }
}

int spell_option(lua_State *lua)
{
    if (!lua_istable(lua, 2))
        return plain_op(lua);
    arg_count(lua, "option", 2);
    Option option = 0;
    script_require(lua, option_find(arg_string(lua, 1, "an option's name"), &option,
                                    script_site(lua), &script_of(lua)->error));
    set_merge_map(lua, &option_table[option]);
    return 0;
}
