#include "frontend/lua/launches/listing.h"

#include "base/tensor/numeric.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/bundled.h"
#include "frontend/lua/runtime/guard.h"

#include <inttypes.h>

static Listing *listing_of(lua_State *lua)
{
    return lua_touserdata(lua, lua_upvalueindex(1));
}

static int64_t arg_within(lua_State *lua, int index, const char *what, int64_t low, int64_t high)
{
    const int64_t value = arg_integer(lua, index, what);
    if (value < low || value > high)
        arg_refuse(lua, index, what, short_printf("%" PRId64 " to %" PRId64, low, high).text);
    return value;
}

// ---- Buffers

typedef enum { USE_ACTIVATION, USE_WEIGHTS, USE_CACHE, USE_INPUT, USE_OUTPUT, USE_COUNT } Use;

static const char *const use_names[USE_COUNT] = {"activation", "weights", "cache", "input",
                                                 "output"};

// Leaves the elements on the stack, as a userdata.
static const void *read_data(lua_State *lua, int list, const TensorType *type)
{
    const int64_t count = shape_elements(&type->shape);
    if (!lua_istable(lua, list) || (int64_t)lua_rawlen(lua, list) != count)
        arg_refuse(lua, list, "a buffer's data", short_printf("%" PRId64 " numbers", count).text);
    script_charge(lua, count);
    uint8_t *data = lua_newuserdatauv(lua, (size_t)tensor_bytes(type), 0);
    for (int64_t i = 0; i < count; i++, lua_pop(lua, 1)) {
        lua_rawgeti(lua, list, i + 1);
        const Number number = real_number(arg_number(lua, -1, "each element of a buffer's data"));
        number_store(data + i * dtype_bytes(type->dtype), type->dtype, number);
    }
    return data;
}

// An input that no file supplies is drawn from this range.
static InitRecipe read_range(lua_State *lua, int index, DType dtype)
{
    if (lua_isnil(lua, index))
        return (InitRecipe){0};
    if (!lua_istable(lua, index))
        arg_refuse(lua, index, "a buffer's range", "{low, high}");
    lua_rawgeti(lua, index, 1);
    lua_rawgeti(lua, index, 2);
    const double low = arg_number(lua, -2, "the low end of a range");
    const double high = arg_number(lua, -1, "the high end of a range");
    if (!(low <= high))
        script_fail(lua, "a buffer's range is %g to %g; give the lower end first", low, high);
    return (InitRecipe){.kind = INIT_UNIFORM,
                        .low = number_round(real_number(low), dtype),
                        .high = number_round(real_number(high), dtype)};
}

static Tolerance read_tolerance(lua_State *lua, int index, DType dtype)
{
    Tolerance tolerance = tolerance_default(dtype);
    if (!lua_isnil(lua, index))
        tolerance.eps = tolerance.tol = arg_number(lua, index, "a buffer's tol");
    return tolerance;
}

static Role role_of(Use use, bool is_loaded, bool has_data)
{
    if (use == USE_INPUT || is_loaded)
        return ROLE_INPUT;
    if (use == USE_OUTPUT)
        return ROLE_OUTPUT;
    return use == USE_WEIGHTS || has_data ? ROLE_CONSTANT : ROLE_WORKSPACE;
}

static void check_same_type(lua_State *lua, const Tensor *known, const TensorType *type)
{
    if (known->type.dtype != type->dtype || !shape_equal(&known->type.shape, &type->shape))
        script_fail(lua, "the buffer '%s' is %s %s already; give this one another name",
                    known->name, dtype_names[known->type.dtype],
                    shape_text(&known->type.shape).text);
}

// buffer{name, dtype, shape, use=, loaded=, range=, data=, tol=} returns the buffer's number.
static int add_buffer(lua_State *lua)
{
    enum { NAME, DTYPE, SHAPE, USE, LOADED, RANGE, DATA, TOL };
    static const char *const keys[] = {"name",   "dtype", "shape", "use",
                                       "loaded", "range", "data",  "tol"};
    Listing *listing = listing_of(lua);
    const int fields = arg_fields(lua, 1, "buffer", keys, COUNT_OF(keys));
    Tensor tensor = {.name = arg_string(lua, fields + NAME, "a buffer's name"),
                     .type = {.dtype = arg_dtype(lua, fields + DTYPE, "a buffer's dtype"),
                              .shape = arg_shape(lua, fields + SHAPE, "a buffer's shape")},
                     .site = script_site(lua)};
    for (int32_t axis = 0; axis < tensor.type.shape.rank; axis++)
        if (tensor.type.shape.extent[axis] < 1)
            arg_refuse(lua, fields + SHAPE, "a buffer's shape", "extents of 1 or more");

    const uint32_t known = map_get(&listing->buffer_index, tensor.name, strlen(tensor.name) + 1);
    if (known != NO_INDEX) {
        check_same_type(lua, &listing->outline->tensors.items[known], &tensor.type);
        lua_pushinteger(lua, known);
        return 1;
    }
    const Use use =
        lua_isnil(lua, fields + USE)
            ? USE_ACTIVATION
            : (Use)arg_choice(lua, fields + USE, "a buffer's use", use_names, USE_COUNT);
    if (use == USE_OUTPUT && !tensor_name_is_legal(tensor.name))
        arg_refuse(lua, fields + NAME, "an output's name", "letters, digits and _");
    const bool has_data = !lua_isnil(lua, fields + DATA);
    tensor.role = role_of(use, arg_boolean(lua, fields + LOADED, "loaded"), has_data);
    tensor.tolerance = read_tolerance(lua, fields + TOL, tensor.type.dtype);
    tensor.init = has_data ? (InitRecipe){.kind = INIT_DATA,
                                          .data = read_data(lua, fields + DATA, &tensor.type)}
                           : read_range(lua, fields + RANGE, tensor.type.dtype);
    script_charge(lua, sizeof tensor);

    Sequence *sequence = listing->sequence;
    if (use == USE_WEIGHTS)
        sequence->weight_bytes = add_saturating(sequence->weight_bytes, tensor_bytes(&tensor.type));
    if (use == USE_CACHE)
        sequence->cache_bytes = add_saturating(sequence->cache_bytes, tensor_bytes(&tensor.type));
    const uint32_t index = program_add_tensor(listing->outline, &tensor);
    *map_entry(&listing->buffer_index, tensor.name, strlen(tensor.name) + 1) = index;
    lua_pushinteger(lua, index);
    return 1;
}

// ---- Launches

// Spells the value on top of the stack as the command line would.
static ShortText setting_text(lua_State *lua, const char *name)
{
    if (lua_type(lua, -1) == LUA_TNUMBER && !lua_isinteger(lua, -1))
        return real_text(lua_tonumber(lua, -1));
    if (lua_isboolean(lua, -1))
        return short_printf(lua_toboolean(lua, -1) ? "true" : "false");
    if (lua_isstring(lua, -1))
        return short_printf("%s", lua_tostring(lua, -1));
    int64_t items[MAX_RANK];
    const size_t count = arg_integers(lua, lua_gettop(lua), name, items, COUNT_OF(items));
    ShortText text = {""};
    for (size_t i = 0; i < count; i++)
        text = short_printf("%s%s%" PRId64, text.text, i ? "x" : "", items[i]);
    return text;
}

static void read_settings(lua_State *lua, int table, Settings *settings)
{
    size_t count = 0;
    const char **names = push_names(lua, table, "a launch's settings", &count);
    for (size_t i = 0; i < count; i++, lua_pop(lua, 1)) {
        lua_getfield(lua, table, names[i]);
        settings_set(settings, names[i], setting_text(lua, names[i]).text, NO_SITE);
    }
}

// Each tensor is placed by {buffer, first element}.
static void read_placements(lua_State *lua, int table, Listing *listing)
{
    size_t count = 0;
    const char **names = push_names(lua, table, "a launch's tensors", &count);
    for (size_t i = 0; i < count; i++, lua_pop(lua, 1)) {
        int64_t place[2] = {-1, 0};
        lua_getfield(lua, table, names[i]);
        arg_integers(lua, lua_gettop(lua), names[i], place, COUNT_OF(place));
        if (place[0] < 0 || (size_t)place[0] >= listing->outline->tensors.count || place[1] < 0)
            arg_refuse(lua, -1, names[i], "{buffer} or {buffer, first element}");
        const DType dtype = listing->outline->tensors.items[place[0]].type.dtype;
        VEC_PUSH(&listing->sequence->placements,
                 (Placement){arena_string(&listing->sequence->arena, names[i]), (uint32_t)place[0],
                             mul_saturating(place[1], dtype_bytes(dtype))});
    }
}

static Operator *begin_operator(lua_State *lua, int name)
{
    Listing *listing = listing_of(lua);
    if (listing->sequence->launches.count == MAX_LAUNCHES)
        script_fail(lua, "a sequence may have %d launches at most", MAX_LAUNCHES);
    settings_free(&listing->op.settings);
    listing->op = (Operator){.name = arg_string(lua, name, "a launch's name"), .is_timed = true};
    return &listing->op;
}

static int end_operator(lua_State *lua)
{
    Listing *listing = listing_of(lua);
    sequence_add_launch(listing->sequence, listing->outline, &listing->op, listing->layer,
                        script_site(lua));
    return 0;
}

// launch{name, kernel, settings, tensors, untimed=}
static int add_launch(lua_State *lua)
{
    enum { NAME, KERNEL, SETTINGS, TENSORS, UNTIMED };
    static const char *const keys[] = {"name", "kernel", "settings", "tensors", "untimed"};
    const int fields = arg_fields(lua, 1, "launch", keys, COUNT_OF(keys));
    Operator *op = begin_operator(lua, fields + NAME);
    op->is_timed = !arg_boolean(lua, fields + UNTIMED, "untimed");
    if (!op->is_timed && !listing_of(lua)->has_values)
        return 0;
    // A stored run holds no text of the kernels that it launched, so they must be cubesim's own.
    const char *kernel = arg_string(lua, fields + KERNEL, "a launch's kernel");
    if (!bundled_text(kernel))
        arg_refuse(lua, fields + KERNEL, "a launch's kernel",
                   "one that `cubesim list kernels` names");
    read_settings(lua, fields + SETTINGS, &op->settings);
    settings_set(&op->settings, "kernel", kernel, NO_SITE);
    read_placements(lua, fields + TENSORS, listing_of(lua));
    return end_operator(lua);
}

// collective{name, kind, ranks, bytes}
static int add_collective(lua_State *lua)
{
    enum { NAME, KIND, RANKS, BYTES };
    static const char *const keys[] = {"name", "kind", "ranks", "bytes"};
    const int fields = arg_fields(lua, 1, "collective", keys, COUNT_OF(keys));
    Collective *collective = &begin_operator(lua, fields + NAME)->collective;
    collective->kind = (CollectiveKind)arg_choice(lua, fields + KIND, "a collective's kind",
                                                  collective_names, COLLECTIVE_KIND_COUNT);
    collective->ranks = arg_within(lua, fields + RANKS, "a collective's ranks", 1, 1 << 20);
    collective->bytes =
        arg_within(lua, fields + BYTES, "a collective's bytes", 1, (int64_t)1 << 40);
    if (collective->ranks == 1)
        return 0;
    if (listing_of(lua)->has_values)
        script_fail(lua, "only one rank is simulated, so a collective has no values; add "
                         "--timing-only");
    return end_operator(lua);
}

// layer(number) starts a layer, and layer() ends the last.
static int set_layer(lua_State *lua)
{
    listing_of(lua)->layer = lua_isnoneornil(lua, 1)
                                 ? NO_INDEX
                                 : (uint32_t)arg_within(lua, 1, "a layer's number", 0, INT32_MAX);
    return 0;
}

// describe{tokens=, all_layers=}
static int describe(lua_State *lua)
{
    enum { TOKENS, ALL_LAYERS };
    static const char *const keys[] = {"tokens", "all_layers"};
    Sequence *sequence = listing_of(lua)->sequence;
    const int fields = arg_fields(lua, 1, "describe", keys, COUNT_OF(keys));
    sequence->tokens = arg_optional_integer(lua, fields + TOKENS, "tokens", 0);
    sequence->simulates_all_layers = arg_boolean(lua, fields + ALL_LAYERS, "all_layers");
    return 0;
}

void push_listing(lua_State *lua, Listing *listing)
{
    static const luaL_Reg functions[] = {{"buffer", add_buffer},         {"launch", add_launch},
                                         {"collective", add_collective}, {"layer", set_layer},
                                         {"describe", describe},         {0}};
    lua_newtable(lua);
    lua_pushlightuserdata(lua, listing);
    luaL_setfuncs(lua, functions, 1);
    lua_pushboolean(lua, listing->has_values);
    lua_setfield(lua, -2, "has_values");
}

void listing_free(Listing *listing)
{
    map_free(&listing->buffer_index);
    settings_free(&listing->op.settings);
}
