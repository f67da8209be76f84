#include "frontend/lua/runtime/guard.h"

enum {
    STEPS_PER_HOOK = 200,
    BYTES_PER_STEP = 16, // allocating, and so copying, this many costs a step
};

// Lua collects its garbage and tries once more after a refusal, so only a refusal that stands
// counts.
static void *allocate(void *context, void *block, size_t old_bytes, size_t new_bytes)
{
    Budget *budget = context;
    old_bytes = block ? old_bytes : 0; // for a new block, Lua passes its type here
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
        budget->host_refused = fits;
        return NULL;
    }
    if (budget->refused_bytes == new_bytes)
        budget->refused_bytes = 0;
    budget->bytes += new_bytes - old_bytes;
    budget->steps += (int64_t)(new_bytes / BYTES_PER_STEP);
    return moved;
}

bool budget_is_spent(const Budget *budget)
{
    return budget->steps > MAX_SCRIPT_STEPS || budget->refused_bytes;
}

bool budget_refuse(const Budget *budget, Diag *diag)
{
    const Site site = budget->spent_at;
    if (budget->refused_bytes && budget->host_refused)
        return diag_invalid(diag, site,
                            "the kernel script has exhausted the host's memory; look for a table "
                            "or a string that grows without end");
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
    script_charge(lua, STEPS_PER_HOOK);
}

// Once the budget is spent every instruction throws, so that catching the error gains nothing.
void script_charge(lua_State *lua, int64_t steps)
{
    Script *script = script_of(lua);
    script->budget.steps += steps;
    if (!budget_is_spent(&script->budget))
        return;
    lua_sethook(lua, count_steps, LUA_MASKCOUNT, 1);
    lua_sethook(script->lua, count_steps, LUA_MASKCOUNT, 1);
    if (script->budget.spent_at.line == 0) {
        const Site site = script_site(lua);
        script->budget.spent_at = (Site){arena_string(script->arena, site.file), site.line};
    }
    budget_refuse(&script->budget, &script->error);
    script_raise(lua);
}

lua_State *guard_new_state(Script *script)
{
    script->budget.spent_at.file = script->definition.file;
    lua_State *lua = lua_newstate(allocate, &script->budget);
    if (!lua)
        mem_exhausted();
    *(Script **)lua_getextraspace(lua) = script;
    lua_sethook(lua, count_steps, LUA_MASKCOUNT, STEPS_PER_HOOK);
    lua_gc(lua, LUA_GCGEN, 0, 0); // Most of a trace's shapes and values die at once.
    return lua;
}
