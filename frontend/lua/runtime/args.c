#include "frontend/lua/runtime/args.h"

#include "frontend/lua/runtime/guard.h"

enum { STEPS_PER_KEY = 20 };

// A userdata goes by the name of its metatable, which keeps the string alive.
static const char *type_name(lua_State *lua, int index)
{
    if (!lua_isuserdata(lua, index) || luaL_getmetafield(lua, index, "__name") == LUA_TNIL)
        return luaL_typename(lua, index);
    const char *name = lua_tostring(lua, -1);
    lua_pop(lua, 1);
    return name;
}

ShortText describe_arg(lua_State *lua, int index)
{
    switch (lua_type(lua, index)) {
    case LUA_TNONE:
    case LUA_TNIL:
        return (ShortText){"nil"};
    case LUA_TBOOLEAN:
        return short_printf("%s", lua_toboolean(lua, index) ? "true" : "false");
    case LUA_TNUMBER:
        return real_text(lua_tonumber(lua, index));
    case LUA_TSTRING:
        return short_printf("\"%.60s\"", lua_tostring(lua, index));
    default:
        return short_printf("a %s", type_name(lua, index));
    }
}

void arg_refuse(lua_State *lua, int index, const char *what, const char *expected)
{
    script_fail(lua, "%s must be %s, not %s", what, expected, describe_arg(lua, index).text);
}

static bool to_integer(lua_State *lua, int index, int64_t *value)
{
    int exact = 0;
    *value = lua_tointegerx(lua, index, &exact);
    return exact && lua_type(lua, index) == LUA_TNUMBER;
}

int64_t arg_integer(lua_State *lua, int index, const char *what)
{
    int64_t value = 0;
    if (!to_integer(lua, index, &value))
        arg_refuse(lua, index, what, "an integer");
    return value;
}

int64_t arg_optional_integer(lua_State *lua, int index, const char *what, int64_t fallback)
{
    return lua_isnoneornil(lua, index) ? fallback : arg_integer(lua, index, what);
}

double arg_number(lua_State *lua, int index, const char *what)
{
    if (lua_type(lua, index) != LUA_TNUMBER)
        arg_refuse(lua, index, what, "a number");
    return lua_tonumber(lua, index);
}

bool arg_boolean(lua_State *lua, int index, const char *what)
{
    if (!lua_isnoneornil(lua, index) && !lua_isboolean(lua, index))
        arg_refuse(lua, index, what, "true or false");
    return lua_toboolean(lua, index);
}

// C would cut a string short at a NUL.
static bool is_name(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TSTRING &&
           strlen(lua_tostring(lua, index)) == lua_rawlen(lua, index);
}

const char *arg_string(lua_State *lua, int index, const char *what)
{
    if (!is_name(lua, index))
        arg_refuse(lua, index, what, "a string");
    return lua_tostring(lua, index);
}

// Ends the recorded error with the names that would do and the nearest of them, and throws it.
static _Noreturn void raise_with_names(lua_State *lua, const char *typed, const char *const *names,
                                       size_t count)
{
    Diag *error = &script_of(lua)->error;
    Suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < count; i++) {
        diag_append(error, "%s%s", i ? ", " : "", names[i]);
        suggestion_offer(&suggestion, names[i]);
    }

    suggestion_append(&suggestion, error);
    script_raise(lua);
}

size_t arg_choice(lua_State *lua, int index, const char *what, const char *const *names,
                  size_t count)
{
    const char *typed = lua_type(lua, index) == LUA_TSTRING ? lua_tostring(lua, index) : "";
    for (size_t i = 0; i < count; i++)
        if (text_equal_any_case(typed, names[i]))
            return i;
    diag_invalid(&script_of(lua)->error, script_site(lua), "%s is %s, but must be one of ", what,
                 describe_arg(lua, index).text);
    raise_with_names(lua, typed, names, count);
}

DType arg_dtype(lua_State *lua, int index, const char *what)
{
    for (DType dtype = 0; dtype < DTYPE_COUNT && lua_type(lua, index) == LUA_TSTRING; dtype++)
        if (text_equal(lua_tostring(lua, index), dtype_info(dtype)->numpy_name))
            return dtype;
    return (DType)arg_choice(lua, index, what, dtype_names, DTYPE_COUNT);
}

static bool has_fields(lua_State *lua, int table)
{
    lua_pushnil(lua);
    const bool has_any = lua_next(lua, table);
    lua_pop(lua, has_any ? 2 : 0);
    return has_any;
}

size_t arg_integers(lua_State *lua, int index, const char *what, int64_t *items, size_t capacity)
{
    index = lua_absindex(lua, index);
    if (!lua_istable(lua, index))
        arg_refuse(lua, index, what, "a list of integers, such as {4, 128}");
    const size_t count = lua_rawlen(lua, index);
    if (count == 0 && has_fields(lua, index))
        script_fail(lua, "%s must list integers in order, such as {4, 128}, and not name them",
                    what);
    if (count > capacity)
        script_fail(lua, "%s has %zu entries, but the limit is %zu%s", what, count, capacity,
                    capacity == MAX_RANK ? " axes" : "");
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, index, (lua_Integer)i + 1);
        if (!to_integer(lua, -1, &items[i]))
            arg_refuse(lua, -1, short_printf("entry %zu of %s", i + 1, what).text, "an integer");
        lua_pop(lua, 1);
    }
    return count;
}

Shape arg_shape(lua_State *lua, int index, const char *what)
{
    Shape shape = {0};
    shape.rank = (int32_t)arg_integers(lua, index, what, shape.extent, MAX_RANK);
    return shape;
}

static void check_keys(lua_State *lua, int index, const char *what, const char *const *keys,
                       size_t count)
{
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        const char *typed = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : "";
        size_t i = 0;
        while (i < count && !text_equal(typed, keys[i]))
            i++;
        if (i < count)
            continue;
        diag_invalid(&script_of(lua)->error, script_site(lua), "%s is no field of %s, which takes ",
                     describe_arg(lua, -2).text, what);
        raise_with_names(lua, typed, keys, count);
    }
}

int arg_fields(lua_State *lua, int index, const char *what, const char *const *keys, size_t count)
{
    index = lua_absindex(lua, index);
    const bool absent = lua_isnoneornil(lua, index);
    if (!absent && !lua_istable(lua, index))
        arg_refuse(lua, index, what, "a table of named fields");
    if (!absent)
        check_keys(lua, index, what, keys, count);
    luaL_checkstack(lua, (int)count + LUA_MINSTACK, NULL);
    for (size_t i = 0; i < count; i++)
        if (absent)
            lua_pushnil(lua);
        else
            lua_getfield(lua, index, keys[i]);
    return lua_gettop(lua) - (int)count + 1;
}

void arg_count(lua_State *lua, const char *function, int most)
{
    for (int i = most + 1; i <= lua_gettop(lua); i++)
        if (!lua_isnil(lua, i))
            script_fail(lua, "%s takes at most %d argument%s, but was given %d", function, most,
                        most == 1 ? "" : "s", lua_gettop(lua));
    lua_settop(lua, most);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char **push_sorted_keys(lua_State *lua, int index, size_t *count)
{
    index = lua_absindex(lua, index);
    size_t capacity = 0;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        capacity++;
    script_charge(lua, STEPS_PER_KEY * (int64_t)capacity);
    const char **keys = (const char **)lua_newuserdatauv(lua, capacity * sizeof *keys, 0);
    *count = 0;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        if (lua_type(lua, -2) == LUA_TSTRING)
            keys[(*count)++] = lua_tostring(lua, -2);
    qsort((void *)keys, *count, sizeof *keys, compare_strings);
    return keys;
}

const char **push_names(lua_State *lua, int table, const char *what, size_t *count)
{
    *count = 0;
    if (lua_isnil(lua, table))
        return NULL;
    if (!lua_istable(lua, table))
        arg_refuse(lua, table, what, "a table of names and values");
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1))
        if (!is_name(lua, -2))
            arg_refuse(lua, -2, short_printf("each key of %s", what).text, "a string");
    return push_sorted_keys(lua, table, count);
}

void suggest_keys(lua_State *lua, int index, Suggestion *suggestion)
{
    size_t count = 0;
    const char **keys = push_sorted_keys(lua, index, &count);
    for (size_t i = 0; i < count; i++)
        suggestion_offer(suggestion, keys[i]);
    lua_pop(lua, 1);
}
