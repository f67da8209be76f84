#include "frontend/lua/vocabulary/tensors.h"

#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/runtime/library.h"
#include "frontend/lua/vocabulary/build.h"
#include "frontend/lua/vocabulary/values.h"

#include <inttypes.h>

enum { STEPS_PER_ELEMENT = 6 };

// Workspace and constants take only the fields before FIELD_INIT.
enum {
    FIELD_LAYOUT,
    FIELD_CACHE,
    FIELD_INIT,
    FIELD_EPS,
    FIELD_TOL,
    FIELD_RTOL,
    FIELD_ATOL,
    FIELD_COUNT
};

static const char *const field_names[FIELD_COUNT] = {"layout", "cache", "init", "eps",
                                                     "tol",    "rtol",  "atol"};

static void read_storage(lua_State *lua, int fields, TensorSpec *spec)
{
    if (lua_toboolean(lua, fields + FIELD_LAYOUT))
        spec->type.layout =
            (Layout)arg_choice(lua, fields + FIELD_LAYOUT, "layout", layout_names, LAYOUT_COUNT);
    if (lua_type(lua, fields + FIELD_CACHE) == LUA_TSTRING &&
        text_equal_any_case(lua_tostring(lua, fields + FIELD_CACHE), "none_cacheable"))
        spec->cache = CACHE_BYPASS;
    else if (lua_toboolean(lua, fields + FIELD_CACHE))
        spec->cache = (CachePolicy)arg_choice(lua, fields + FIELD_CACHE, "cache",
                                              cache_policy_names, CACHE_POLICY_COUNT);
}

static InitRecipe read_distribution(lua_State *lua, int index)
{
    static const char *const kinds[] = {"uniform", "normal"};
    const int uniform = arg_fields(lua, index, "init", kinds, COUNT_OF(kinds));
    const int normal = uniform + 1;
    if (lua_isnil(lua, uniform) == lua_isnil(lua, normal))
        script_fail(lua, "init takes one of {uniform = {low, high}} and {normal = sigma}");
    if (lua_isnil(lua, uniform))
        return (InitRecipe){.kind = INIT_NORMAL, .sigma = arg_number(lua, normal, "normal")};
    if (!lua_istable(lua, uniform) || lua_rawlen(lua, uniform) != 2)
        arg_refuse(lua, uniform, "uniform", "two bounds, as in {-1, 1}");
    lua_rawgeti(lua, uniform, 1);
    lua_rawgeti(lua, uniform, 2);
    return (InitRecipe){.kind = INIT_UNIFORM,
                        .low = real_number(arg_number(lua, -2, "uniform's low bound")),
                        .high = real_number(arg_number(lua, -1, "uniform's high bound"))};
}

// A list or a function gives INIT_DATA, which `fill` supplies once the tensor exists.
static InitRecipe read_init(lua_State *lua, int index)
{
    if (lua_type(lua, index) == LUA_TNUMBER)
        return (InitRecipe){.kind = INIT_CONSTANT, .value = real_number(lua_tonumber(lua, index))};
    if (lua_isfunction(lua, index) || (lua_istable(lua, index) && lua_rawlen(lua, index) > 0))
        return (InitRecipe){.kind = INIT_DATA};
    if (!lua_istable(lua, index))
        arg_refuse(lua, index, "init",
                   "a number, a list, a function, {uniform = {low, high}} or {normal = sigma}");
    return read_distribution(lua, index);
}

// Pops the element.
static void store_element(lua_State *lua, const Value *tensor, int64_t position)
{
    const bool is_boolean = lua_isboolean(lua, -1);
    if (lua_type(lua, -1) != LUA_TNUMBER && !is_boolean)
        arg_refuse(
            lua, -1,
            short_printf("element %s", shape_position_text(&tensor->shape, position).text).text,
            "a number");
    const double element = is_boolean ? lua_toboolean(lua, -1) : lua_tonumber(lua, -1);
    script_require(lua, builder_init_data(build_of(lua)->builder, tensor, position, element));
    script_charge(lua, STEPS_PER_ELEMENT);
    lua_pop(lua, 1);
}

// The list on top of the stack holds the `count` elements from `first` on, which span the axes
// from `axis`: either all in a row, or as one list for each index of that axis.
static void fill_from_list(lua_State *lua, const Value *tensor, int32_t axis, int64_t first,
                           int64_t count)
{
    const Shape *shape = &tensor->shape;
    const bool nested = lua_rawgeti(lua, -1, 1) == LUA_TTABLE && axis + 1 < shape->rank;
    lua_pop(lua, 1);
    const int64_t length = nested ? shape->extent[axis] : count, each = count / length;
    if ((int64_t)lua_rawlen(lua, -1) != length)
        script_fail(lua, "the list for '%s' has %zu %s%s, but shape %s needs %" PRId64,
                    builder_graph(build_of(lua)->builder)->tensors.items[tensor->tensor].name,
                    (size_t)lua_rawlen(lua, -1), nested ? "lists" : "numbers",
                    axis ? " in one of its parts" : "", shape_text(shape).text, length);
    for (int64_t i = 0; i < length; i++) {
        if (lua_rawgeti(lua, -1, i + 1) != LUA_TTABLE && nested)
            arg_refuse(lua, -1, "each part of a nested list", "a list");
        if (nested)
            fill_from_list(lua, tensor, axis + 1, first + i * each, each);
        else
            store_element(lua, tensor, first + i);
    }
    lua_pop(lua, 1);
}

static void fill_from_function(lua_State *lua, const Value *tensor, int function)
{
    const Shape *shape = &tensor->shape;
    const int64_t elements = shape_elements(shape);
    int64_t at[MAX_RANK] = {0};
    for (int64_t position = 0; position < elements; position++) {
        lua_pushvalue(lua, function);
        for (int32_t axis = 0; axis < shape->rank; axis++)
            lua_pushinteger(lua, at[axis]);
        lua_call(lua, shape->rank, 1);
        store_element(lua, tensor, position);
        for (int32_t axis = shape->rank - 1; axis >= 0 && ++at[axis] == shape->extent[axis]; axis--)
            at[axis] = 0;
    }
}

static void fill(lua_State *lua, const Value *tensor, int init)
{
    Script *script = script_of(lua);
    if (builder_init_from_supplier(build_of(lua)->builder, tensor))
        return;
    script_require(lua, diag_ok(&script->error));
    if (lua_isfunction(lua, init)) {
        fill_from_function(lua, tensor, init);
        return;
    }
    lua_pushvalue(lua, init);
    fill_from_list(lua, tensor, 0, 0, shape_elements(&tensor->shape));
}

// `init` is the stack index of its contents, which may hold nil.
static int declare(lua_State *lua, TensorSpec spec, int init)
{
    const bool is_function = lua_isfunction(lua, init);
    const lua_Integer mark = is_function ? script_mark_random(lua) : 0;
    InitRecipe recipe = {0};
    if (lua_toboolean(lua, init)) {
        recipe = read_init(lua, init);
        spec.init = &recipe;
    }
    Builder *builder = active_builder(lua);
    if (is_function && dtype_is_float(spec.type.dtype) && build_of(lua)->request->timing_only)
        recipe = (InitRecipe){0};
    const Value tensor = builder_tensor(builder, &spec);
    script_require(lua, tensor.kind != VALUE_NONE);
    if (recipe.kind == INIT_DATA)
        fill(lua, &tensor, init);
    if (is_function)
        script_resume_random(lua, mark);
    return push_value(lua, tensor);
}

static const double *read_tolerance(lua_State *lua, int fields, int field, double *figures)
{
    if (lua_isnil(lua, fields + field))
        return NULL;
    figures[field] = arg_number(lua, fields + field, field_names[field]);
    return &figures[field];
}

static int named_tensor(lua_State *lua, Role role)
{
    arg_count(lua, role_names[role], 4);
    TensorSpec spec = {.name = arg_string(lua, 1, "a tensor's name"), .role = role};
    spec.type.dtype = arg_dtype(lua, 2, short_printf("the dtype of '%s'", spec.name).text);
    spec.type.shape = arg_shape(lua, 3, short_printf("the shape of '%s'", spec.name).text);
    const int fields = arg_fields(lua, 4, role_names[role], field_names, FIELD_COUNT);
    read_storage(lua, fields, &spec);
    double figures[FIELD_COUNT];
    spec.eps = read_tolerance(lua, fields, FIELD_EPS, figures);
    spec.tol = read_tolerance(lua, fields, FIELD_TOL, figures);
    spec.rtol = read_tolerance(lua, fields, FIELD_RTOL, figures);
    spec.atol = read_tolerance(lua, fields, FIELD_ATOL, figures);
    return declare(lua, spec, fields + FIELD_INIT);
}

static int input(lua_State *lua)
{
    return named_tensor(lua, ROLE_INPUT);
}

static int output(lua_State *lua)
{
    return named_tensor(lua, ROLE_OUTPUT);
}

static int inout(lua_State *lua)
{
    return named_tensor(lua, ROLE_INOUT);
}

static TensorSpec unnamed_spec(lua_State *lua, const char *function, Role role, int options)
{
    arg_count(lua, function, options);
    TensorSpec spec = {.role = role};
    spec.type.dtype = arg_dtype(lua, 1, "the dtype");
    spec.type.shape = arg_shape(lua, 2, "the shape");
    read_storage(lua, arg_fields(lua, options, function, field_names, FIELD_INIT), &spec);
    return spec;
}

static int tensor(lua_State *lua)
{
    const TensorSpec spec = unnamed_spec(lua, "tensor", ROLE_WORKSPACE, 3);
    return push_value(lua, builder_tensor(active_builder(lua), &spec));
}

static int constant(lua_State *lua)
{
    const TensorSpec spec = unnamed_spec(lua, "constant", ROLE_CONSTANT, 4);
    if (!lua_toboolean(lua, 3))
        arg_refuse(lua, 3, "a constant's contents", "a function of the indices, or a list");
    return declare(lua, spec, 3);
}

static int full(lua_State *lua)
{
    arg_count(lua, "full", 3);
    const Shape shape = arg_shape(lua, 1, "full's shape");
    const double value = arg_number(lua, 2, "full's value");
    const DType dtype = lua_isnil(lua, 3) ? DTYPE_FP32 : arg_dtype(lua, 3, "full's dtype");
    return push_value(lua, builder_full(active_builder(lua), &shape, value, dtype));
}

static int arange(lua_State *lua)
{
    arg_count(lua, "arange", 2);
    const int64_t count = arg_integer(lua, 1, "arange's count");
    const DType dtype = lua_isnil(lua, 2) ? DTYPE_INT32 : arg_dtype(lua, 2, "arange's dtype");
    return push_value(lua, builder_arange(active_builder(lua), count, dtype));
}

// The tensor is argument `first`, and its indices follow.
static int push_element(lua_State *lua, int first, int64_t low, int64_t high)
{
    const Value x = arg_value(lua, first, "what at reads");
    const int32_t rank = lua_gettop(lua) - first;
    int64_t index[MAX_RANK] = {0}, element = 0;
    for (int32_t axis = 0; axis < rank && axis < MAX_RANK; axis++)
        index[axis] = arg_integer(lua, first + 1 + axis, "an index");
    script_require(lua,
                   builder_at_within(active_builder(lua), x, index, rank, low, high, &element));
    lua_pushinteger(lua, element);
    return 1;
}

static int at(lua_State *lua)
{
    return push_element(lua, 1, INT64_MIN, INT64_MAX);
}

static int at_within(lua_State *lua)
{
    const int64_t low = arg_integer(lua, 1, "at_within's low bound");
    return push_element(lua, 3, low, arg_integer(lua, 2, "at_within's high bound"));
}

void open_tensor_vocabulary(lua_State *lua)
{
    static const luaL_Reg functions[] = {{"input", input},         {"output", output},
                                         {"inout", inout},         {"tensor", tensor},
                                         {"constant", constant},   {"full", full},
                                         {"arange", arange},       {"at", at},
                                         {"at_within", at_within}, {0}};
    lua_pushglobaltable(lua);
    luaL_setfuncs(lua, functions, 0);
    lua_pop(lua, 1);
}
