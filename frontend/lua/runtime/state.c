#include "frontend/lua/runtime/state.h"

#include "frontend/lua/runtime/errors.h"
#include "frontend/lua/runtime/guard.h"

void script_open(Script *script, const Diag *listeners)
{
    script->error = *listeners;
    diag_clear(&script->error);
    script->definition.file = source_file(&script->sources->items[0]);
    script->lua = guard_new_state(script);
}

void script_close(Script *script)
{
    lua_close(script->lua);
    VEC_FREE(&script->module_text);
}

bool script_run(Script *script, lua_CFunction body, void *context, Diag *diag)
{
    lua_State *lua = script->lua;
    lua_settop(lua, 0);
    lua_pushcfunction(lua, script_place_error);
    lua_pushcfunction(lua, body);
    lua_pushlightuserdata(lua, context);
    const int outcome = lua_pcall(lua, 1, 0, 1);
    const Site whole_file = {script->definition.file, 0};
    if (budget_is_spent(&script->budget))
        return budget_refuse(&script->budget, diag);
    if (outcome == LUA_OK || !diag_ok(diag))
        return outcome == LUA_OK;
    diag_invalid(diag, outcome == LUA_ERRRUN ? NO_SITE : whole_file, "%s", lua_tostring(lua, -1));
    if (script->raised_fault)
        diag->status = STATUS_FAULT;
    return false;
}
