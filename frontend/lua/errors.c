// Throwing errors from C, and giving every error a place in the user's own code.
#include "frontend/lua/args.h"

#include <inttypes.h>
#include <stdarg.h>

// Lua cites a longer file name as "..." and its tail.
enum { CITED_TAIL_BYTES = LUA_IDSIZE - sizeof "..." };

// Users' chunks, and bundled kernels, are named "@FILE"; bundled modules "=FILE".
Site script_site(lua_State *lua)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && frame.source[0] == '@' && frame.currentline > 0)
            return (Site){frame.source + 1, (uint32_t)frame.currentline};
    const Script *script = script_of(lua);
    return (Site){script->kernel->file, script->definition.line};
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

// If `message` starts by citing a line of `file`, returns what follows and sets the line.
static const char *after_citation(const char *message, const char *file, uint32_t *line)
{
    const size_t length = strlen(file);
    const char *rest = text_after(message, file);
    if (!rest && length > CITED_TAIL_BYTES && text_after(message, "..."))
        rest = text_after(text_after(message, "..."), file + length - CITED_TAIL_BYTES);
    if (!rest || *rest != ':')
        return NULL;
    char *end = NULL;
    *line = (uint32_t)strtoul(rest + 1, &end, 10);
    return text_after(end, ": ");
}

static const char *const withheld_globals[] = {"io",      "os",     "debug",
                                               "package", "dofile", "loadfile"};

static void append_hint(const char *message, Diag *placed)
{
    for (size_t i = 0; i < COUNT_OF(withheld_globals); i++)
        if (strstr(message, short_printf("(global '%s')", withheld_globals[i]).text))
            diag_append(placed, "; kernels get no '%s': pass data in with -D or --inputs",
                        withheld_globals[i]);
    if (strstr(message, "number expected, got tensor"))
        diag_append(
            placed,
            "; Lua's math takes numbers: for tensors write exp(x), maximum(a, b) and so on");
    if (strstr(message, "near '<\\"))
        diag_append(placed, "; that byte is not plain ASCII: look for a no-break space, a curly "
                            "quote or a colour code that came with pasted text");
}

static void place_message(lua_State *lua, const char *message, Diag *placed)
{
    const KernelSources *sources = script_of(lua)->sources;
    Site cited = {0};
    for (size_t i = 0; i < sources->count; i++) {
        cited.file = source_file(&sources->items[i]);
        const char *rest = after_citation(message, cited.file, &cited.line);
        if (!rest)
            continue;
        if (i > 0 && text_after(sources->items[i].name, BUNDLED_PREFIX))
            diag_invalid(placed, script_site(lua), "%s (in %s:%" PRIu32 ")", rest, cited.file,
                         cited.line);
        else
            diag_invalid(placed, cited, "%s", rest);
        return;
    }
    const char *rest = after_citation(message, GUARD_FILE, &cited.line);
    diag_invalid(placed, script_site(lua), "%s", rest ? rest : message);
}

int script_place_error(lua_State *lua)
{
    Script *script = script_of(lua);
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &script->error);
    if (lua_isstring(lua, -1) && lua_rawequal(lua, 1, -1))
        return 1; // ours, which has its place
    script->raised_fault = false;
    const char *message = lua_isstring(lua, 1)
                              ? lua_tostring(lua, 1)
                              : lua_pushfstring(lua, "error() was given a %s instead of a message",
                                                luaL_typename(lua, 1));
    Diag placed = {0};
    place_message(lua, message, &placed);
    append_hint(message, &placed);
    lua_pushstring(lua, placed.message);
    return 1;
}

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

void script_watch_globals(lua_State *lua)
{
    static const luaL_Reg watchers[] = {
        {"__index", read_missing_global}, {"__newindex", write_new_global}, {0}};
    lua_pushglobaltable(lua);
    lua_newtable(lua);
    lua_newtable(lua);
    for (size_t i = 0; i < COUNT_OF(withheld_globals); i++) {
        lua_pushboolean(lua, true);
        lua_setfield(lua, -2, withheld_globals[i]);
    }
    luaL_setfuncs(lua, watchers, 1);
    lua_setmetatable(lua, -2);
    lua_pop(lua, 1);
}
