#include "frontend/lua/vocabulary/control.h"

#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/vocabulary/build.h"
#include "frontend/lua/vocabulary/values.h"

#include <lualib.h>

#define LOOP_METATABLE "loop"

enum { OTHER_LABELS_KEY = -1 };

enum { STEPS_PER_ITERATION = 16 };

static int64_t positive_integer(lua_State *lua, int index, const char *what)
{
    const int64_t value = arg_integer(lua, index, what);
    if (value < 1)
        arg_refuse(lua, index, what, "1 or more");
    return value;
}

static LoopOptions read_loop_options(lua_State *lua, int index)
{
    static const char *const keys[] = {"unroll", "group", "depth"};
    const int unroll = arg_fields(lua, index, "loop", keys, COUNT_OF(keys));
    const int group = unroll + 1, depth = unroll + 2;
    LoopOptions options = {.group = lua_toboolean(lua, group)};
    if (lua_type(lua, unroll) == LUA_TNUMBER) {
        options.unroll[0] = positive_integer(lua, unroll, "unroll");
    } else if (lua_toboolean(lua, unroll)) {
        const size_t count =
            arg_integers(lua, unroll, "unroll", options.unroll, MAX_UNROLL_FACTORS);
        for (size_t i = 0; i < count; i++)
            if (options.unroll[i] < 1)
                script_fail(lua, "each unroll factor must be 1 or more");
    }
    if (options.group && !lua_isboolean(lua, group))
        options.group = positive_integer(lua, group, "group");
    options.sets_depth = lua_toboolean(lua, depth);
    if (options.sets_depth)
        options.depth = arg_integer(lua, depth, "depth");
    return options;
}

static int next_iteration(lua_State *lua)
{
    Loop *loop = lua_touserdata(lua, lua_upvalueindex(1));
    int64_t index = 0;
    script_charge(lua, STEPS_PER_ITERATION);
    if (!builder_loop_next(build_of(lua)->builder, loop, &index))
        return 0;
    lua_pushinteger(lua, index);
    return 1;
}

// Lua calls this however the `for` is left, `break` included.
static int close_loop(lua_State *lua)
{
    builder_loop_end(build_of(lua)->builder, luaL_checkudata(lua, 1, LOOP_METATABLE));
    return 0;
}

static int loop(lua_State *lua)
{
    arg_count(lua, "loop", 4);
    if (lua_isnil(lua, 2) && lua_isnil(lua, 3) && lua_isnil(lua, 4))
        script_fail(lua, "loop takes a start and an end, as in loop(0, n)");
    if (lua_istable(lua, 3) && lua_isnil(lua, 4))
        lua_insert(lua, 3); // the step was left out
    const int64_t from = arg_integer(lua, 1, "loop's start");
    const int64_t to = arg_integer(lua, 2, "loop's end");
    const int64_t step = arg_optional_integer(lua, 3, "loop's step", 1);
    const LoopOptions options = read_loop_options(lua, 4);
    const Loop begun = builder_loop(active_builder(lua), from, to, step, &options);
    script_require(lua, diag_ok(&script_of(lua)->error));

    *(Loop *)lua_newuserdatauv(lua, sizeof begun, 0) = begun;
    luaL_setmetatable(lua, LOOP_METATABLE);
    lua_pushvalue(lua, -1);
    lua_pushcclosure(lua, next_iteration, 1);
    lua_pushnil(lua);
    lua_pushnil(lua);
    lua_pushvalue(lua, -4);
    return 4;
}

static int finish_call(lua_State *lua)
{
    script_require(lua, diag_ok(&script_of(lua)->error));
    return 0;
}

static int submit(lua_State *lua)
{
    arg_count(lua, "submit", 0);
    builder_submit(active_builder(lua));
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

static int label(lua_State *lua)
{
    arg_count(lua, "label", 1);
    const char *name = lua_isnil(lua, 1) ? "" : arg_string(lua, 1, "a label");
    if (!is_utf8(lua, name))
        script_fail(lua, "a label must be UTF-8 text");
    builder_label(active_builder(lua), name);
    return finish_call(lua);
}

// Leaves one argument: tile(a, b, c) becomes tile{a, b, c}, and tile() becomes tile "auto".
static void gather_tile(lua_State *lua)
{
    const int count = lua_gettop(lua);
    if (count > 1 || lua_type(lua, 1) == LUA_TNUMBER) {
        lua_createtable(lua, count, 0);
        lua_insert(lua, 1);
        for (int i = count; i > 0; i--)
            lua_rawseti(lua, 1, i);
    } else if (!lua_toboolean(lua, 1)) {
        lua_settop(lua, 0);
        lua_pushliteral(lua, "auto");
    }
}

// Reads {m, k, n}, each a number or {L0, L1}, as six extents; or else a plain list.
static size_t read_cube_extents(lua_State *lua, int64_t extents[2 * DIM_COUNT])
{
    if (!lua_istable(lua, 1) || lua_rawlen(lua, 1) != DIM_COUNT)
        return arg_integers(lua, 1, "cube_tile", extents, (size_t)2 * DIM_COUNT);
    for (size_t dim = 0; dim < DIM_COUNT; dim++) {
        int64_t *pair = &extents[2 * dim];
        if (lua_rawgeti(lua, 1, (lua_Integer)dim + 1) != LUA_TTABLE)
            pair[0] = pair[1] = arg_integer(lua, -1, "each extent of a cube_tile");
        else if (arg_integers(lua, -1, "a cube_tile's {L0, L1}", pair, 2) != 2)
            script_fail(lua, "each extent of a cube_tile is a number, or two: {L0, L1}");
    }
    return (size_t)2 * DIM_COUNT;
}

static int cube_tile(lua_State *lua)
{
    Builder *builder = active_builder(lua);
    Diag *error = &script_of(lua)->error;
    CubeTile tile = {0};
    gather_tile(lua);
    if (lua_type(lua, 1) == LUA_TSTRING) {
        script_require(lua, cube_tile_parse(lua_tostring(lua, 1), &tile, script_site(lua), error));
    } else {
        int64_t extents[2 * DIM_COUNT];
        const size_t count = read_cube_extents(lua, extents);
        script_require(lua, cube_tile_from_list(extents, count, &tile, script_site(lua), error));
    }
    builder_cube_tile(builder, &tile);
    return finish_call(lua);
}

// Returns the tile now in force, which the user's settings may have overridden; {} for auto.
static int vec_tile(lua_State *lua)
{
    Builder *builder = active_builder(lua);
    Shape tile = {0};
    gather_tile(lua);
    if (lua_type(lua, 1) == LUA_TSTRING)
        script_require(lua, vec_tile_parse(lua_tostring(lua, 1), &tile, script_site(lua),
                                           &script_of(lua)->error));
    else
        tile = arg_shape(lua, 1, "vec_tile");
    builder_vec_tile(builder, &tile);
    finish_call(lua);
    push_shape(lua, &builder_tuning(builder)->vec_tile);
    return 1;
}

// An empty map lets the compiler choose; one without -1 leaves other labels at the default.
static void set_merge_map(lua_State *lua, Builder *builder, Option option)
{
    const OptionInfo *info = &option_table[option];
    if (!info->is_merge_map)
        arg_refuse(lua, 2, info->name, "one number");
    size_t entries = 0, labels = 0;
    for (lua_pushnil(lua); lua_next(lua, 2); lua_pop(lua, 1))
        entries++;
    const char **keys = push_sorted_keys(lua, 2, &labels);
    const bool has_others = lua_rawgeti(lua, 2, OTHER_LABELS_KEY) != LUA_TNIL;
    if (labels + has_others != entries)
        script_fail(lua,
                    "a merge map's keys are labels, and -1 for all others: {[-1] = 4, uk = 2}");
    builder_option(builder, option,
                   arg_optional_integer(lua, -1, info->name, entries ? info->fallback : 0));
    for (size_t i = 0; i < labels; i++) {
        finish_call(lua);
        lua_getfield(lua, 2, keys[i]);
        const int64_t value = arg_integer(lua, -1, info->name);
        builder_option_for_label(builder, option, keys[i], value);
        lua_pop(lua, 1);
    }
}

static int option(lua_State *lua)
{
    arg_count(lua, "option", 2);
    Builder *builder = active_builder(lua);
    Option which = 0;
    script_require(lua, option_find(arg_string(lua, 1, "an option's name"), &which,
                                    script_site(lua), &script_of(lua)->error));
    if (lua_istable(lua, 2))
        set_merge_map(lua, builder, which);
    else
        builder_option(builder, which, arg_integer(lua, 2, option_table[which].name));
    return finish_call(lua);
}

static int run_seed(lua_State *lua)
{
    lua_pushinteger(lua, (lua_Integer)script_of(lua)->seed);
    return 1;
}

void open_control_vocabulary(lua_State *lua)
{
    static const luaL_Reg functions[] = {{"loop", loop},         {"submit", submit},
                                         {"label", label},       {"cube_tile", cube_tile},
                                         {"vec_tile", vec_tile}, {"option", option},
                                         {"run_seed", run_seed}, {0}};
    lua_pushglobaltable(lua);
    luaL_setfuncs(lua, functions, 0);
    luaL_newmetatable(lua, LOOP_METATABLE);
    lua_pushcfunction(lua, close_loop);
    lua_setfield(lua, -2, "__close");
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_pop(lua, 2);
}
