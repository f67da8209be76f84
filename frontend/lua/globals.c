#include "frontend/lua/globals.h"

#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/bundled.h"
#include "frontend/lua/runtime/library.h"

// Points from a name that array libraries have to what does its job here. False if there is none.
static bool append_equivalent(const char *name, Diag *error)
{
    static const char *const equivalents[][2] = {
        {"log", "ln(x)"},
        {"max", "maximum(a, b), or amax(x) along an axis"},
        {"min", "minimum(a, b), or amin(x) along an axis"},
        {"mean", "sum(x) / x:dim(-1)"},
        {"relu", "maximum(x, 0)"},
        {"clip", "minimum(maximum(x, low), high)"},
        {"zeros", "full(shape, 0, dtype)"},
        {"ones", "full(shape, 1, dtype)"},
        {"concat", "cat({a, b}, axis)"},
    };
    for (size_t i = 0; i < COUNT_OF(equivalents); i++)
        if (text_equal(name, equivalents[i][0])) {
            diag_append(error, "; write %s", equivalents[i][1]);
            return true;
        }
    const bool is_shared = text_equal(name, "ops") ||
                           strstr(bundled_text("ops"), short_printf("function ops.%s(", name).text);
    if (is_shared)
        diag_append(error, "; it comes with the shared module: local ops = require \"ops\"");
    return is_shared;
}

// The upvalue of both is the set of names that may hold nil.
static int read_missing_global(lua_State *lua)
{
    lua_pushvalue(lua, 2);
    if (lua_rawget(lua, lua_upvalueindex(1)) != LUA_TNIL || lua_type(lua, 2) != LUA_TSTRING)
        return 0;
    Diag *error = &script_of(lua)->error;
    Suggestion suggestion = {.typed = lua_tostring(lua, 2)};
    suggest_keys(lua, 1, &suggestion);
    diag_invalid(error, script_site(lua), "'%s' is not defined", suggestion.typed);
    if (!append_equivalent(suggestion.typed, error))
        suggestion_append(&suggestion, error);
    script_raise(lua);
}

static int write_new_global(lua_State *lua)
{
    lua_pushvalue(lua, 2);
    lua_pushboolean(lua, true);
    lua_rawset(lua, lua_upvalueindex(1));
    lua_rawset(lua, 1);
    return 0;
}

void watch_globals(lua_State *lua)
{
    static const luaL_Reg watchers[] = {
        {"__index", read_missing_global}, {"__newindex", write_new_global}, {0}};
    lua_pushglobaltable(lua);
    lua_newtable(lua);
    lua_newtable(lua);
    for (size_t i = 0; i < WITHHELD_GLOBAL_COUNT; i++) {
        lua_pushboolean(lua, true);
        lua_setfield(lua, -2, withheld_globals[i]);
    }
    luaL_setfuncs(lua, watchers, 1);
    lua_setmetatable(lua, -2);
    lua_pop(lua, 1);
}
