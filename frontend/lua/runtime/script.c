#include "frontend/lua/runtime/script.h"

#include <stdarg.h>

// Users' chunks and bundled kernels are named "@FILE", and bundled modules are named "=FILE".
Site script_site(lua_State *lua)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && frame.source[0] == '@' && frame.currentline > 0)
            return (Site){frame.source + 1, (uint32_t)frame.currentline};
    return script_of(lua)->definition;
}

void script_raise(lua_State *lua)
{
    Script *script = script_of(lua);
    const Diag error = script->error;
    diag_clear(&script->error);
    script->raised_fault = error.status == STATUS_FAULT;
    lua_pushstring(lua, error.message);
    lua_pushvalue(lua, -1);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &script->error);
    lua_error(lua);
    __builtin_unreachable();
}

void script_fail(lua_State *lua, const char *format, ...)
{
    char message[DIAG_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    diag_invalid(&script_of(lua)->error, script_site(lua), "%s", message);
    script_raise(lua);
}
