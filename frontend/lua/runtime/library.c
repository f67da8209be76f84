#include "frontend/lua/runtime/library.h"

#include "base/embedded.h"
#include "frontend/lua/runtime/chunks.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/runtime/key_order.h"

#include <lualib.h>
#include <math.h>

extern const EmbeddedFile embedded_lua[];

enum {
    STEPS_PER_PRINTED_VALUE = 16,
    MAX_PRINTED_LINES = 1000,
    PRICED_ARGUMENTS = 3,
};

const char *const withheld_globals[WITHHELD_GLOBAL_COUNT] = {"io",      "os",     "debug",
                                                             "package", "dofile", "loadfile"};

static const char random_key[] = "cubesim.random", randomseed_key[] = "cubesim.randomseed";

// The library's function runs in this one's frame, so that its errors give the right name.
static int call_priced(lua_State *lua)
{
    const int count = lua_gettop(lua);
    lua_pushvalue(lua, lua_upvalueindex(2));
    for (int i = 1; i <= PRICED_ARGUMENTS; i++)
        if (i <= count)
            lua_pushvalue(lua, i);
        else
            lua_pushnil(lua);
    lua_call(lua, PRICED_ARGUMENTS, 1);
    script_charge(lua, (int64_t)fmin(fmax(lua_tonumber(lua, -1), 0), MAX_SCRIPT_STEPS));
    lua_settop(lua, count);
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

// priced(original, price) wraps a C function that has no upvalues. Each call first costs the steps
// that `price` returns for its leading arguments.
static int priced(lua_State *lua)
{
    lua_pushcclosure(lua, call_priced, 2);
    return 1;
}

// Standard output may be carrying JSON or CSV.
static int print_as_notice(lua_State *lua)
{
    Script *script = script_of(lua);
    const int count = lua_gettop(lua);
    script_charge(lua, STEPS_PER_PRINTED_VALUE * (int64_t)(count + 1));
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? "\t" : "");
        luaL_tolstring(lua, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    if (script->quiet || script->printed_lines > MAX_PRINTED_LINES)
        return 0;
    diag_notice(&script->error, "%s",
                script->printed_lines++ < MAX_PRINTED_LINES ? lua_tostring(lua, -1)
                                                            : "(the kernel prints more)");
    return 0;
}

void open_library(lua_State *lua)
{
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},       {LUA_COLIBNAME, luaopen_coroutine},
        {LUA_TABLIBNAME, luaopen_table}, {LUA_STRLIBNAME, luaopen_string},
        {LUA_MATHLIBNAME, luaopen_math}, {LUA_UTF8LIBNAME, luaopen_utf8},
    };
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
        lua_pop(lua, 1);
    }
    lua_register(lua, "print", print_as_notice);

    push_compiled(lua, embedded_find(embedded_lua, LIBRARY_FILE)->text, "=" LIBRARY_FILE);
    lua_pushcfunction(lua, priced);
    lua_pushcfunction(lua, key_before);
    lua_pushcfunction(lua, key_after);
    lua_pushinteger(lua, (lua_Integer)script_of(lua)->seed);
    lua_call(lua, 4, 2);
    lua_setfield(lua, LUA_REGISTRYINDEX, randomseed_key);
    lua_setfield(lua, LUA_REGISTRYINDEX, random_key);
}

lua_Integer script_mark_random(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, random_key);
    lua_pushinteger(lua, 0);
    lua_call(lua, 1, 1);
    const lua_Integer mark = lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    return mark;
}

void script_resume_random(lua_State *lua, lua_Integer mark)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, randomseed_key);
    lua_pushinteger(lua, mark);
    lua_call(lua, 1, 0);
}
