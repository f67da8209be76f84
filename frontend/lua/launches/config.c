#include "frontend/lua/launches/config.h"

#include <lauxlib.h>

bool is_config_name(const char *name)
{
    const char *extension = strrchr(name, '.');
    return extension && text_equal_any_case(extension, ".json");
}

json_t *config_parse(const KernelSource *source, Diag *diag)
{
    json_error_t error;
    json_t *config = json_loads(source->text, JSON_REJECT_DUPLICATES, &error);
    if (json_is_object(config))
        return config;
    if (config)
        diag_invalid(diag, (Site){source->name, 0}, "this is a list, and no model's config.json");
    else
        diag_invalid(diag, (Site){source->name, (uint32_t)error.line}, "this is not valid JSON: %s",
                     error.text);
    json_decref(config);
    return NULL;
}

static void push_array(lua_State *lua, const json_t *array)
{
    lua_newtable(lua);
    for (size_t i = 0; i < json_array_size(array); i++) {
        push_json(lua, json_array_get(array, i));
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
}

static void push_object(lua_State *lua, json_t *object)
{
    lua_newtable(lua);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        push_json(lua, json_object_iter_value(at));
        lua_setfield(lua, -2, json_object_iter_key(at));
    }
}

void push_null_keys(lua_State *lua, json_t *object)
{
    lua_newtable(lua);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        if (!json_is_null(json_object_iter_value(at)))
            continue;
        lua_pushboolean(lua, true);
        lua_setfield(lua, -2, json_object_iter_key(at));
    }
}

void push_json(lua_State *lua, json_t *value)
{
    luaL_checkstack(lua, 2, NULL);
    if (json_is_object(value))
        push_object(lua, value);
    else if (json_is_array(value))
        push_array(lua, value);
    else if (json_is_string(value))
        lua_pushstring(lua, json_string_value(value));
    else if (json_is_integer(value))
        lua_pushinteger(lua, json_integer_value(value));
    else if (json_is_real(value))
        lua_pushnumber(lua, json_real_value(value));
    else if (json_is_boolean(value))
        lua_pushboolean(lua, json_is_true(value));
    else
        lua_pushnil(lua);
}
