#include "frontend/lua/globals.h"

#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/bundled.h"
#include "frontend/lua/runtime/library.h"
#include "frontend/lua/runtime/modules.h"

// Release 1 had these globals, and its kernels may have given any other name a meaning of their
// own. So this list never grows.
static const char first_globals[] =
    " _G _VERSION abs amax amin arange assemble assert at at_within barrier buffer cast cat "
    "collectgarbage constant coroutine cube_tile eq error exp expand full ge getmetatable gt "
    "inout input ipairs kernel label le ln load loop lt math matmul maximum minimum mmad move "
    "ne next option output overlay pairs pcall print rawequal rawget rawlen rawset require "
    "reshape routine rsqrt run_seed scatter select set_flag setmetatable signal slice sqrt "
    "string submit sum table task tensor tonumber tostring transpose type utf8 vabs vadd vamax "
    "vamin vand vcast vcopy vdiv vec_tile veq vexp vfill vgather vge vgt view viota vle vln vlt "
    "vmax vmin vmul vne vrsqrt vselect vsqrt vsub vsum vtranspose wait_flag warn where xpcall ";

// Points from a name that array libraries have to what does its job here, if anything does.
static bool append_equivalent(const char *name, Diag *error)
{
    static const char *const equivalents[][2] = {
        {"log", "ln(x), log2(x) or log10(x)"},
        {"mod", "a % b, or fmod(a, b)"},
        {"power", "pow(a, b), or a ^ b"},
        {"isinf", "eq(abs(x), math.huge)"},
        {"logical_or", "ne(a, 0) | ne(b, 0)"},
        {"clone", "copy(x)"},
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

// Both metamethods have these upvalues.
enum {
    UPVALUE_MAY_BE_NIL = 1, // the set of names that the kernel may read although they hold nil
    UPVALUE_ADDITIONS,      // the language's globals that `first_globals` does not list
};

static bool has_key(lua_State *lua, int table, const char *name)
{
    lua_pushstring(lua, name);
    return lua_rawget(lua, table) != LUA_TNIL;
}

static void suggest_shared_functions(Suggestion *suggestion)
{
    static const char opening[] = "\nfunction ops.";
    for (const char *name = bundled_text("ops"); (name = strstr(name, opening));) {
        name += strlen(opening);
        suggestion_offer(suggestion, short_printf("%.*s", (int)strcspn(name, "("), name).text);
    }
}

static _Noreturn void refuse_global(lua_State *lua, const char *name)
{
    Diag *error = &script_of(lua)->error;
    Suggestion suggestion = {.typed = name};
    suggest_keys(lua, 1, &suggestion);
    suggest_keys(lua, lua_upvalueindex(UPVALUE_ADDITIONS), &suggestion);
    suggest_shared_functions(&suggestion);
    const bool is_in_math =
        has_key(lua, 1, "math") && lua_istable(lua, -1) && has_key(lua, lua_gettop(lua), name);
    diag_invalid(error, script_site(lua), "'%s' is not defined", name);
    if (append_equivalent(name, error))
        script_raise(lua);
    if (is_in_math)
        diag_append(error, "; Lua has math.%s, but only for numbers", name);
    else
        suggestion_append(&suggestion, error);
    script_raise(lua);
}

static int read_missing_global(lua_State *lua)
{
    const char *name = lua_type(lua, 2) == LUA_TSTRING ? lua_tostring(lua, 2) : NULL;
    if (!name || has_key(lua, lua_upvalueindex(UPVALUE_MAY_BE_NIL), name))
        return 0;
    if (!has_key(lua, lua_upvalueindex(UPVALUE_ADDITIONS), name))
        refuse_global(lua, name);
    return 1;
}

static int write_new_global(lua_State *lua)
{
    lua_pushvalue(lua, 2);
    lua_pushboolean(lua, true);
    lua_rawset(lua, lua_upvalueindex(UPVALUE_MAY_BE_NIL));
    lua_rawset(lua, 1);
    return 0;
}

static void add_to_set(lua_State *lua, int set, const char *name)
{
    lua_pushboolean(lua, true);
    lua_setfield(lua, set, name);
}

// Moves each global that `first_globals` does not list to `additions`.
static void separate_additions(lua_State *lua, int globals, int may_be_nil, int additions)
{
    for (lua_pushnil(lua); lua_next(lua, globals);) {
        const char *name = lua_tostring(lua, -2);
        if (strstr(first_globals, short_printf(" %s ", name).text)) {
            lua_pop(lua, 1);
            add_to_set(lua, may_be_nil, name);
        } else {
            lua_setfield(lua, additions, name);
            lua_pushnil(lua);
            lua_setfield(lua, globals, name);
        }
    }
}

void watch_globals(lua_State *lua)
{
    static const luaL_Reg watchers[] = {
        {"__index", read_missing_global}, {"__newindex", write_new_global}, {0}};
    lua_pushglobaltable(lua);
    lua_newtable(lua);
    lua_newtable(lua);
    push_bundled_environment(lua);
    const int additions = lua_gettop(lua), may_be_nil = additions - 1;
    const int metatable = additions - 2, globals = additions - 3;
    separate_additions(lua, globals, may_be_nil, additions);
    for (size_t i = 0; i < WITHHELD_GLOBAL_COUNT; i++)
        add_to_set(lua, may_be_nil, withheld_globals[i]);
    lua_pushvalue(lua, additions);
    lua_setfield(lua, metatable, "additions"); // this lets a test list the whole language
    luaL_setfuncs(lua, watchers, 2);
    lua_setmetatable(lua, globals);
    lua_pop(lua, 1);
}
