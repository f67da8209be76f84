#include "frontend/lua/hand/hand.h"

#include "frontend/graph/overrides.h"
#include "frontend/lua/runtime/script.h"
#include "frontend/lua/vocabulary/build.h"

static const char registry_key; // only its address is used

void hand_attach(lua_State *lua, Hand *hand)
{
    lua_pushlightuserdata(lua, hand);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &registry_key);
}

Hand *hand_of(lua_State *lua)
{
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &registry_key);
    Hand *hand = lua_touserdata(lua, -1);
    lua_pop(lua, 1);
    return hand;
}

// Settings for the compiler would be ignored without a word, and a sweep over them would rank equal
// runs.
static void warn_of_compiler_settings(const Build *build, const Diag *diag)
{
    if (!build->request->settings)
        return;
    VEC_EACH (setting, &build->request->settings->list)
        if (is_override_name(setting->name) && !text_after(setting->name, "cache.") &&
            !text_after(setting->name, "tol."))
            diag_notice(
                diag, "%s has no effect: kernel '%s' is scheduled by hand, from its own parameters",
                setting->name, build->name);
}

void hand_begin(lua_State *lua)
{
    Hand *hand = hand_of(lua);
    if (hand->program)
        return;
    const Build *build = build_of(lua);
    hand->program = program_new(build->name, build->request->chip, build->request->scheduler);
    warn_of_compiler_settings(build, &script_of(lua)->error);
}

Hand *active_hand(lua_State *lua)
{
    const Build *build = build_of(lua);
    if (!build->builder || build->serial != BUILD_SERIAL)
        script_fail(lua,
                    "routines, tasks and instructions belong inside the kernel's build function");
    hand_begin(lua);
    return hand_of(lua);
}

void hand_free(Hand *hand)
{
    program_free(hand->program);
    VEC_FREE(&hand->open.instrs);
    VEC_FREE(&hand->open.buffers);
    map_free(&hand->traces);
    map_free(&hand->contents);
    VEC_FREE(&hand->key);
    VEC_FREE(&hand->args);
    VEC_FREE(&hand->deps);
}

OpenRoutine *open_routine(lua_State *lua, const char *function)
{
    Hand *hand = active_hand(lua);
    if (!hand->open.serial)
        script_fail(lua, "%s belongs inside the function of a routine(name, kind, function)",
                    function);
    return &hand->open;
}
