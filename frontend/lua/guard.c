// The Lua state of a kernel, held to a budget of memory and of steps. This guards against mistakes:
// it is no sandbox for hostile code. guard.lua does the part that is easier in Lua.
#include "base/embedded.h"
#include "frontend/lua/script.h"

#include <lualib.h>

extern const EmbeddedFile embedded_lua[];

enum {
    STEPS_PER_HOOK = 200,
    BYTES_PER_STEP = 16,          // allocating, and so copying, this many costs a step
    STRING_BYTES_PER_STEP = 4096, // any instruction might compare the longest string
    STEPS_PER_PRINTED_VALUE = 16,
    MAX_PRINTED_LINES = 1000,
};

static const char random_key[] = "cubesim.random", randomseed_key[] = "cubesim.randomseed";

// Lua collects its garbage and tries once more after a refusal, so only a refusal that stands
// counts.
static void *allocate(void *context, void *block, size_t old_bytes, size_t new_bytes)
{
    Budget *budget = context;
    const bool is_string = !block && old_bytes == LUA_TSTRING; // for a new block, it is the type
    old_bytes = block ? old_bytes : 0;
    if (new_bytes == 0) {
        free(block);
        budget->bytes -= old_bytes;
        return NULL;
    }
    const bool fits =
        new_bytes <= old_bytes || new_bytes - old_bytes <= MAX_SCRIPT_BYTES - budget->bytes;
    void *moved = fits ? realloc(block, new_bytes) : NULL;
    if (!moved) {
        budget->refused_bytes = new_bytes;
        return NULL;
    }
    if (budget->refused_bytes == new_bytes)
        budget->refused_bytes = 0;
    if (is_string && new_bytes > budget->longest_string_bytes)
        budget->longest_string_bytes = new_bytes;
    budget->bytes += new_bytes - old_bytes;
    budget->steps += (int64_t)(new_bytes / BYTES_PER_STEP);
    return moved;
}

static bool is_spent(const Budget *budget)
{
    return budget->steps > MAX_SCRIPT_STEPS || budget->refused_bytes;
}

static bool refuse_spent(const Budget *budget, Site site, Diag *diag)
{
    if (budget->refused_bytes)
        return diag_invalid(diag, site,
                            "the kernel script passed its memory limit of 1 GiB; look for a table "
                            "or a string that grows without end");
    return diag_invalid(diag, site,
                        "the kernel script passed its limit of %d million Lua instructions "
                        "without finishing; look for a loop that never ends, or give each "
                        "iteration more work",
                        MAX_SCRIPT_STEPS / 1000000);
}

static void count_steps(lua_State *lua, lua_Debug *event)
{
    (void)event;
    const size_t longest_bytes = script_of(lua)->budget.longest_string_bytes;
    script_charge(lua, STEPS_PER_HOOK * (int64_t)(1 + longest_bytes / STRING_BYTES_PER_STEP));
}

// Once the budget is spent every instruction throws, so that catching the error gains nothing.
void script_charge(lua_State *lua, int64_t steps)
{
    Script *script = script_of(lua);
    script->budget.steps += steps;
    if (!is_spent(&script->budget))
        return;
    lua_sethook(lua, count_steps, LUA_MASKCOUNT, 1);
    lua_sethook(script->lua, count_steps, LUA_MASKCOUNT, 1);
    if (script->spent_at.line == 0) {
        const Site site = script_site(lua);
        script->spent_at = (Site){arena_string(script->arena, site.file), site.line};
    }
    refuse_spent(&script->budget, script->spent_at, &script->error);
    script_raise(lua);
}

static int charge(lua_State *lua)
{
    const double steps = luaL_checknumber(lua, 1);
    script_charge(lua,
                  steps > MAX_SCRIPT_STEPS ? MAX_SCRIPT_STEPS : (steps > 0 ? (int64_t)steps : 0));
    return 0;
}

static int spent(lua_State *lua)
{
    lua_pushboolean(lua, is_spent(&script_of(lua)->budget));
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

void script_open_library(lua_State *lua)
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

    const EmbeddedFile *guard = embedded_find(embedded_lua, GUARD_FILE);
    if (luaL_loadbufferx(lua, guard->text, guard->size_bytes, "=" GUARD_FILE, "t") != LUA_OK)
        lua_error(lua);
    lua_pushcfunction(lua, charge);
    lua_pushcfunction(lua, spent);
    lua_pushinteger(lua, (lua_Integer)script_of(lua)->seed);
    lua_call(lua, 3, 2);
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

void script_open(Script *script, const Diag *listeners)
{
    script->error = *listeners;
    diag_clear(&script->error);
    script->lua = lua_newstate(allocate, &script->budget);
    if (!script->lua)
        abort(); // as any bookkeeping does when the host has no memory
    *(Script **)lua_getextraspace(script->lua) = script;
    lua_sethook(script->lua, count_steps, LUA_MASKCOUNT, STEPS_PER_HOOK);
}

void script_close(Script *script)
{
    lua_close(script->lua);
    literal_free(&script->literal);
    VEC_FREE(&script->text);
    builder_abandon(script->builder);
    program_free(script->program);
    hand_free(script->hand);
}

bool script_run(Script *script, lua_CFunction body, void *context, Diag *diag)
{
    lua_State *lua = script->lua;
    lua_settop(lua, 0);
    lua_pushcfunction(lua, script_place_error);
    lua_pushcfunction(lua, body);
    lua_pushlightuserdata(lua, context);
    const int outcome = lua_pcall(lua, 1, 0, 1);
    const Site whole_file = {script->kernel->file, 0};
    if (is_spent(&script->budget))
        return refuse_spent(&script->budget, script->spent_at.file ? script->spent_at : whole_file,
                            diag);
    if (outcome == LUA_OK || !diag_ok(diag))
        return outcome == LUA_OK;
    diag_invalid(diag, outcome == LUA_ERRRUN ? NO_SITE : whole_file, "%s", lua_tostring(lua, -1));
    if (script->raised_fault)
        diag->status = STATUS_FAULT;
    return false;
}
