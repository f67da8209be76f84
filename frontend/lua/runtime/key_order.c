#include "frontend/lua/runtime/key_order.h"

#include "frontend/lua/runtime/guard.h"

// Nil ranks first, so that every key comes after it.
typedef enum { RANK_NIL, RANK_NUMBER, RANK_STRING, RANK_FALSE, RANK_TRUE, RANK_UNORDERED } KeyRank;

enum { STEPS_PER_KEY = 2 };

static KeyRank rank_of(lua_State *lua, int index)
{
    switch (lua_type(lua, index)) {
    case LUA_TNIL:
        return RANK_NIL;
    case LUA_TNUMBER:
        return RANK_NUMBER;
    case LUA_TSTRING:
        return RANK_STRING;
    case LUA_TBOOLEAN:
        return lua_toboolean(lua, index) ? RANK_TRUE : RANK_FALSE;
    default:
        return RANK_UNORDERED;
    }
}

static bool comes_before(lua_State *lua, int a, int b)
{
    const KeyRank a_rank = rank_of(lua, a), b_rank = rank_of(lua, b);
    if (a_rank == b_rank && (a_rank == RANK_NUMBER || a_rank == RANK_STRING))
        return lua_compare(lua, a, b, LUA_OPLT);
    return a_rank < b_rank;
}

static _Noreturn void refuse_unordered(lua_State *lua)
{
    script_fail(lua,
                "keys that are tables, functions or tensors have no repeatable order; keep a list");
}

int key_before(lua_State *lua)
{
    if (rank_of(lua, 1) == RANK_UNORDERED && rank_of(lua, 2) == RANK_UNORDERED)
        refuse_unordered(lua);
    lua_pushboolean(lua, comes_before(lua, 1, 2));
    return 1;
}

int key_after(lua_State *lua)
{
    enum { TABLE = 1, PREVIOUS, FOUND, KEY };
    if (!lua_istable(lua, TABLE))
        script_fail(lua, "next needs a table, not %s", luaL_typename(lua, TABLE));
    int64_t count = 0, unordered = 0;
    for (lua_settop(lua, KEY); lua_next(lua, TABLE); lua_pop(lua, 1), count++) {
        unordered += rank_of(lua, KEY) == RANK_UNORDERED;
        if (comes_before(lua, PREVIOUS, KEY) &&
            (lua_isnil(lua, FOUND) || comes_before(lua, KEY, FOUND)))
            lua_copy(lua, KEY, FOUND);
    }
    if (unordered > 1 && (lua_isnil(lua, FOUND) || rank_of(lua, FOUND) == RANK_UNORDERED))
        refuse_unordered(lua);
    script_charge(lua, STEPS_PER_KEY * count);
    lua_pushinteger(lua, count);
    return 2;
}
