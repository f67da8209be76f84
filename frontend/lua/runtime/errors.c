#include "frontend/lua/runtime/errors.h"

#include "frontend/lua/runtime/library.h"
#include "frontend/lua/runtime/script.h"

#include <inttypes.h>

// Lua cites a longer file name as "..." and its tail.
enum { CITED_TAIL_BYTES = LUA_IDSIZE - sizeof "..." };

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

static void append_hint(const char *message, Diag *placed)
{
    for (size_t i = 0; i < WITHHELD_GLOBAL_COUNT; i++)
        if (strstr(message, short_printf("(global '%s')", withheld_globals[i]).text))
            diag_append(placed, "; kernels get no '%s': pass data in with -D or --inputs",
                        withheld_globals[i]);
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
    const char *rest = after_citation(message, LIBRARY_FILE, &cited.line);
    diag_invalid(placed, script_site(lua), "%s", rest ? rest : message);
}

int script_place_error(lua_State *lua)
{
    Script *script = script_of(lua);
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &script->error);
    // What script_raise threw has its place already. coroutine.wrap puts another in front of it.
    if (lua_isstring(lua, -1) && lua_isstring(lua, 1) &&
        text_ends_with(lua_tostring(lua, 1), lua_tostring(lua, -1)))
        return 1;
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
