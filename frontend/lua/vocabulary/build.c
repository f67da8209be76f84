#include "frontend/lua/vocabulary/build.h"

#include "frontend/lua/runtime/guard.h"

enum { STEPS_PER_OP = 20 };

static const char registry_key; // only its address is used

void build_attach(lua_State *lua, Build *build)
{
    lua_pushlightuserdata(lua, build);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &registry_key);
}

Build *build_of(lua_State *lua)
{
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &registry_key);
    Build *build = lua_touserdata(lua, -1);
    lua_pop(lua, 1);
    return build;
}

Builder *active_builder(lua_State *lua)
{
    Builder *builder = build_of(lua)->builder;
    if (!builder)
        script_fail(lua, "tensors, ops and tiles belong inside the kernel's build function");
    script_charge(lua, STEPS_PER_OP);
    builder_set_site(builder, script_site(lua));
    return builder;
}
