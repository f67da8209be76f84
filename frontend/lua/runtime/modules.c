#include "frontend/lua/runtime/modules.h"

#include "base/file.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/bundled.h"
#include "frontend/lua/runtime/chunks.h"

#include <unistd.h>

static const char extension[] = ".lua";

void push_bundled_environment(lua_State *lua)
{
    if (luaL_getsubtable(lua, LUA_REGISTRYINDEX, "cubesim.bundled_environment"))
        return;
    lua_newtable(lua);
    lua_pushglobaltable(lua);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
}

// Pushes the source as a function. See script_site for what its chunk name tells.
static void push_chunk(lua_State *lua, KernelSource source, bool is_bundled_module)
{
    const char *text = source.text;
    if (text_after(text, "#!"))
        text += strcspn(text, "\n");
    const char *name =
        lua_pushfstring(lua, "%s%s", is_bundled_module ? "=" : "@", source_file(&source));
    if (text[0] == LUA_SIGNATURE[0])
        script_fail(lua, "%s is compiled Lua; give the source text", source_file(&source));
    if (text_after(text, ".casm"))
        script_fail(lua, "%s is a saved program; to run it, give it a name that ends in .casm",
                    source_file(&source));
    push_compiled(lua, text, name);
    lua_remove(lua, -2);
    if (is_bundled_module) {
        push_bundled_environment(lua);
        lua_setupvalue(lua, -2, 1); // a chunk's one upvalue is _ENV
    }
}

// Makes sure that script->sources has the source of this name, if there is one anywhere.
static const KernelSource *obtain(lua_State *lua, const char *name)
{
    Script *script = script_of(lua);
    const KernelSource *known = sources_find(script->sources, name);
    if (known)
        return known;
    const KernelSource *stored = sources_find(script->loaded, name);
    const char *text = stored ? stored->text : NULL, *bundled = text_after(name, BUNDLED_PREFIX);
    if (!text && !script->from_store && bundled) {
        text = bundled_text(
            short_printf("%.*s", (int)(strlen(bundled) - strlen(extension)), bundled).text);
    } else if (!text && !script->from_store && access(name, F_OK) == 0) {
        VEC_FREE(&script->module_text);
        script_require(lua, file_read_text(name, "module file", MAX_KERNEL_FILE_BYTES,
                                           &script->module_text, &script->error));
        text = text_string(&script->module_text);
    }
    if (text)
        sources_add(script->sources, script->arena, name, text);
    return text ? &VEC_LAST(script->sources) : NULL;
}

static bool is_module_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    return name[0] && name[0] != '.' && !name[strspn(name, allowed)] && !strstr(name, "..") &&
           !text_ends_with(name, extension);
}

// A user's file must not stand in for what a bundled module requires.
static bool called_from_bundled(lua_State *lua)
{
    lua_Debug frame;
    return text_after(script_of(lua)->sources->items[0].name, BUNDLED_PREFIX) ||
           (lua_getstack(lua, 1, &frame) && lua_getinfo(lua, "S", &frame) &&
            frame.source[0] == '=' && frame.what[0] != 'C');
}

static _Noreturn void refuse_module(lua_State *lua, const char *name, const char *path)
{
    Diag *error = &script_of(lua)->error;
    Suggestion suggestion = {.typed = name};
    ShortText bundled;
    for (size_t cursor = 0; bundled_next(BUNDLED_MODULE, &cursor, &bundled);)
        suggestion_offer(&suggestion, bundled.text);
    diag_invalid(error, script_site(lua), "module '%s' is not bundled, and there is no file %s",
                 name, path);
    suggestion_append(&suggestion, error);
    script_raise(lua);
}

static KernelSource find_module(lua_State *lua, const char *name)
{
    if (!is_module_name(name))
        script_fail(lua,
                    "require takes the name of a module beside the kernel or below it, such as "
                    "\"helpers\" or \"lib.helpers\", not \"%s\"",
                    name);
    const char *kernel_path = script_of(lua)->definition.file, *slash = strrchr(kernel_path, '/');
    const char *folder =
        lua_pushlstring(lua, kernel_path, slash ? (size_t)(slash + 1 - kernel_path) : 0);
    const char *path =
        lua_pushfstring(lua, "%s%s%s", folder, luaL_gsub(lua, name, ".", "/"), extension);
    // A kernel that is named like a bundled module means that module, not itself.
    const bool look_beside = !called_from_bundled(lua) && !text_equal(path, kernel_path);
    const KernelSource *source = look_beside ? obtain(lua, path) : NULL;
    if (!source)
        source = obtain(lua, lua_pushfstring(lua, BUNDLED_PREFIX "%s%s", name, extension));
    if (!source)
        refuse_module(lua, name, path);
    return *source;
}

// Its upvalue maps each source's name to the module's result, or to itself while that module loads.
static int require(lua_State *lua)
{
    const int loaded = lua_upvalueindex(1);
    const char *name = arg_string(lua, 1, "require's argument");
    const KernelSource source = find_module(lua, name);
    if (lua_getfield(lua, loaded, source.name) != LUA_TNIL) {
        if (lua_rawequal(lua, -1, loaded))
            script_fail(lua, "module '%s' requires itself, directly or through others", name);
        return 1;
    }
    lua_pushvalue(lua, loaded);
    lua_setfield(lua, loaded, source.name);
    push_chunk(lua, source, text_after(source.name, BUNDLED_PREFIX) != NULL);
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 1);
    if (lua_isnil(lua, -1))
        lua_pushboolean(lua, true);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, loaded, source.name);
    return 1;
}

void open_require(lua_State *lua)
{
    lua_newtable(lua);
    lua_pushcclosure(lua, require, 1);
    lua_setglobal(lua, "require");
}

void run_kernel_file(lua_State *lua)
{
    push_chunk(lua, script_of(lua)->sources->items[0], false);
    lua_call(lua, 0, 1);
}
