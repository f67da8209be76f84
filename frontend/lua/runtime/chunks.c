#include "frontend/lua/runtime/chunks.h"

#include "base/embedded.h"
#include "base/text.h"

#include <lauxlib.h>

extern const EmbeddedFile embedded_kernels[], embedded_lua[], embedded_bytecode[];

// A user's file, or an older one from a store, may have a bundled file's name and another text.
static const EmbeddedFile *find_bytecode(const char *text, const char *name)
{
    const EmbeddedFile *file = embedded_find(embedded_kernels, name + 1);
    if (!file)
        file = embedded_find(embedded_lua, name + 1);
    return file && text_equal(file->text, text) ? embedded_find(embedded_bytecode, name) : NULL;
}

void push_compiled(lua_State *lua, const char *text, const char *name)
{
    const EmbeddedFile *bytecode = find_bytecode(text, name);
    const int outcome = bytecode
                            ? luaL_loadbufferx(lua, bytecode->text, bytecode->size_bytes, name, "b")
                            : luaL_loadbufferx(lua, text, strlen(text), name, "t");
    if (outcome != LUA_OK)
        lua_error(lua);
}
