// A model's configuration is a JSON object, as Hugging Face publishes it in config.json.
#pragma once

#include "frontend/lua/runtime/sources.h"

#include <jansson.h>
#include <lua.h>

// Tells by its name whether a source is a configuration.
bool is_config_name(const char *name);

// Returns NULL on failure. The caller releases the object with json_decref.
json_t *config_parse(const KernelSource *source, Diag *diag);

// Pushes a value as Lua's own. A null is nil.
void push_json(lua_State *lua, json_t *value);

// Pushes the set of an object's keys that are null, which may not mean what leaving them out does.
void push_null_keys(lua_State *lua, json_t *object);
