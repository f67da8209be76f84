// Running a kernel's file, and `require`: modules beside that file first, then the bundled ones.
#include "base/embedded.h"
#include "base/file.h"
#include "frontend/lua/args.h"

#include <unistd.h>

extern const EmbeddedFile embedded_kernels[];

static const char extension[] = ".lua";

const char *source_file(const KernelSource *source)
{
    const char *bundled = text_after(source->name, BUNDLED_PREFIX);
    return bundled ? bundled : source->name;
}

static const KernelSource *sources_find(const KernelSources *sources, const char *name)
{
    VEC_EACH (source, sources)
        if (text_equal(source->name, name))
            return source;
    return NULL;
}

void sources_add(KernelSources *sources, Arena *arena, const char *name, const char *text)
{
    if (!sources_find(sources, name))
        VEC_PUSH(sources, (KernelSource){arena_string(arena, name), arena_string(arena, text)});
}

const char *bundled_text(const char *name)
{
    const EmbeddedFile *file =
        embedded_find(embedded_kernels, short_printf("%s%s", name, extension).text);
    return file ? file->text : NULL;
}

static bool is_kernel(const EmbeddedFile *file)
{
    return strstr(file->text, "\nreturn kernel") != NULL;
}

static ShortText stem(const EmbeddedFile *file)
{
    return short_printf("%.*s", (int)(strlen(file->name) - strlen(extension)), file->name);
}

NameList bundled_kernel_names(Arena *arena)
{
    size_t files = 0, count = 0;
    while (embedded_kernels[files].name)
        files++;
    const char **names = ARENA_NEW(arena, const char *, files);
    for (const EmbeddedFile *file = embedded_kernels; file->name; file++)
        if (is_kernel(file))
            names[count++] = arena_string(arena, stem(file).text);
    return (NameList){names, count};
}

// Pushes the source as a function. See script_site for what its chunk name tells.
static void push_chunk(lua_State *lua, KernelSource source, bool cites_caller)
{
    const char *text = source.text;
    if (text_after(text, "#!"))
        text += strcspn(text, "\n");
    const char *name = lua_pushfstring(lua, "%s%s", cites_caller ? "=" : "@", source_file(&source));
    if (text[0] == LUA_SIGNATURE[0])
        script_fail(lua, "%s is compiled Lua; give the source text", source_file(&source));
    if (text_after(text, ".casm"))
        script_fail(lua, "%s is a saved program; to run it, give it a name that ends in .casm",
                    source_file(&source));
    if (luaL_loadbufferx(lua, text, strlen(text), name, "t") != LUA_OK)
        lua_error(lua);
    lua_remove(lua, -2);
}

// Makes sure that script->sources has the source of this name, if there is one anywhere.
static const KernelSource *obtain(lua_State *lua, const char *name)
{
    Script *script = script_of(lua);
    const KernelSource *known = sources_find(script->sources, name);
    if (known)
        return known;
    const KernelSource *stored = sources_find(&script->kernel->sources, name);
    const char *text = stored ? stored->text : NULL, *bundled = text_after(name, BUNDLED_PREFIX);
    if (!text && !script->kernel->from_store && bundled) {
        const EmbeddedFile *file = embedded_find(embedded_kernels, bundled);
        text = file ? file->text : NULL;
    } else if (!text && !script->kernel->from_store && access(name, F_OK) == 0) {
        VEC_FREE(&script->text);
        script_require(lua, file_read_text(name, "module file", MAX_KERNEL_FILE_BYTES,
                                           &script->text, &script->error));
        text = text_string(&script->text);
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
    for (const EmbeddedFile *file = embedded_kernels; file->name; file++)
        if (!is_kernel(file))
            suggestion_offer(&suggestion, stem(file).text);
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
    const char *kernel_path = script_of(lua)->kernel->file, *slash = strrchr(kernel_path, '/');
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

// Its upvalue holds each module's result by source name; while one loads, the table itself.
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

static int define_kernel(lua_State *lua)
{
    if (!lua_istable(lua, 1))
        arg_refuse(lua, 1, "kernel's argument", "a table, as in kernel { build = ... }");
    Script *script = script_of(lua);
    const Site site = script_site(lua);
    if (text_equal(site.file, script->kernel->file))
        script->definition.line = site.line;
    lua_settop(lua, 1);
    return 1;
}

void script_push_definition(lua_State *lua)
{
    Script *script = script_of(lua);
    script->definition.file = script->kernel->file;
    script_open_library(lua);
    lua_register(lua, "kernel", define_kernel);
    lua_newtable(lua);
    lua_pushcclosure(lua, require, 1);
    lua_setglobal(lua, "require");
    open_tensor_vocabulary(lua);
    open_op_vocabulary(lua);
    open_control_vocabulary(lua);
    open_hand_vocabulary(lua);
    script_watch_globals(lua);

    push_chunk(lua, script->sources->items[0], false);
    lua_call(lua, 0, 1);
    if (!lua_istable(lua, -1))
        script_fail(lua, "the file returns %s; it must end with: return kernel { build = ... }",
                    describe_arg(lua, -1).text);
}
