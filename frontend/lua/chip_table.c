#include "frontend/lua/chip_table.h"

#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/vocabulary/build.h"

static void push_section(lua_State *lua, const char *prefix);

static bool is_section(const char *prefix)
{
    for (size_t i = 0; i < chip_figure_count(); i++)
        if (text_after(chip_figure_name(i), prefix))
            return true;
    return false;
}

static void push_figure(lua_State *lua, size_t index)
{
    const ChipFigure figure = chip_figure(build_of(lua)->request->chip, index);
    if (figure.is_integer)
        lua_pushinteger(lua, (lua_Integer)figure.value);
    else
        lua_pushnumber(lua, figure.value);
}

static _Noreturn void refuse_figure(lua_State *lua, const char *name)
{
    Diag *error = &script_of(lua)->error;
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < chip_figure_count(); i++)
        suggestion_offer(&suggestion, chip_figure_name(i));
    diag_invalid(error, script_site(lua), "the chip has no figure '%s'", name);
    suggestion_append(&suggestion, error);
    script_raise(lua);
}

// Its upvalue is "" for the chip, or "SECTION.".
static int read_figure(lua_State *lua)
{
    script_charge(lua, (int64_t)chip_figure_count());
    const ShortText name = short_printf("%s%s", lua_tostring(lua, lua_upvalueindex(1)),
                                        arg_string(lua, 2, "a chip figure's name"));
    const ShortText prefix = short_printf("%s.", name.text);
    const uint32_t index = chip_find_figure(name.text);
    if (text_equal(name.text, "name"))
        lua_pushstring(lua, build_of(lua)->request->chip->name);
    else if (index != NO_INDEX)
        push_figure(lua, index);
    else if (is_section(prefix.text))
        push_section(lua, prefix.text);
    else
        refuse_figure(lua, name.text);
    return 1;
}

static int refuse_write(lua_State *lua)
{
    script_fail(lua, "the chip's figures are read-only; set one with -D SECTION.KEY=VALUE");
}

// pairs(chip) walks a copy of what lies under the prefix.
static int list_figures(lua_State *lua)
{
    const char *prefix = lua_tostring(lua, lua_upvalueindex(1));
    lua_getglobal(lua, "pairs");
    lua_newtable(lua);
    for (size_t i = 0; i < chip_figure_count(); i++) {
        const char *rest = text_after(chip_figure_name(i), prefix);
        if (!rest)
            continue;
        const ShortText key = short_printf("%.*s", (int)strcspn(rest, "."), rest);
        lua_getfield(lua, 1, key.text);
        lua_setfield(lua, -2, key.text);
    }
    lua_call(lua, 1, 3);
    return 3;
}

static void push_section(lua_State *lua, const char *prefix)
{
    static const luaL_Reg methods[] = {
        {"__index", read_figure}, {"__newindex", refuse_write}, {"__pairs", list_figures}, {0}};
    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushstring(lua, prefix);
    luaL_setfuncs(lua, methods, 1);
    lua_setmetatable(lua, -2);
}

void push_chip(lua_State *lua)
{
    push_section(lua, "");
}
