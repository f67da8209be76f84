#include "frontend/lua/hand/slices.h"

#include "frontend/lua/hand/hand.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/vocabulary/build.h"
#include "frontend/lua/vocabulary/values.h"
#include "isa/opcodes.h"

#include <inttypes.h>

#define SLICE_METATABLE "slice"

// No HBM is this large, and addresses within such a span cannot overflow.
#define MAX_SLICE_BYTES (INT64_C(1) << 48)

void push_slice(lua_State *lua, const Slice *slice)
{
    *(Slice *)lua_newuserdatauv(lua, sizeof *slice, 0) = *slice;
    luaL_setmetatable(lua, SLICE_METATABLE);
}

// Gives the slice packed strides, and returns its size.
static int64_t pack_slice(Slice *slice)
{
    const int32_t rank = slice->shape.rank;
    const int64_t *shape = slice->shape.extent;
    const int64_t extent[DIM_COUNT] = {1, rank > 1 ? shape[rank - 2] : 1, shape[rank - 1]};
    Operand operand = {
        .space = (uint8_t)slice->space, .dtype = (uint8_t)slice->dtype, .nz = slice->nz};
    for (int32_t dim = DIM_COL; dim >= DIM_PLANE; dim--)
        operand.stride_bytes[dim] = operand_packed_stride(&operand, extent, (Dim)dim);
    int64_t size_bytes = operand.stride_bytes[DIM_PLANE];
    for (int32_t axis = rank - 1, dim = DIM_COL; axis >= 0; axis--, dim--) {
        slice->stride_bytes[axis] = dim > DIM_PLANE ? operand.stride_bytes[dim] : size_bytes;
        if (dim <= DIM_PLANE)
            size_bytes = mul_saturating(size_bytes, shape[axis]);
    }
    return size_bytes;
}

// A paged cache is seen as [blocks, rows, features].
static Slice tensor_slice(uint32_t index, const TensorType *type)
{
    Slice slice = {.space = SPACE_GM,
                   .dtype = type->dtype,
                   .nz = type->layout != LAYOUT_ND,
                   .source = index,
                   .shape = type->shape};
    if (type->layout == LAYOUT_PA_NZ) {
        const NzGeometry nz = nz_geometry(type);
        slice.shape = (Shape){3, {nz.matrices, nz.rows, nz.cols}};
        slice.stride_bytes[0] = nz.matrix_bytes;
        slice.stride_bytes[1] = BLOCK_BYTES;
        slice.stride_bytes[2] = nz.strip_bytes;
    } else if (slice.nz) {
        pack_slice(&slice);
    } else {
        int64_t stride_bytes = dtype_bytes(type->dtype);
        for (int32_t axis = type->shape.rank - 1; axis >= 0; axis--) {
            slice.stride_bytes[axis] = stride_bytes;
            stride_bytes *= type->shape.extent[axis];
        }
    }
    return slice;
}

Slice arg_slice(lua_State *lua, int index, const char *what)
{
    const uint32_t owner = active_hand(lua)->open.serial;
    const Slice *slice = luaL_testudata(lua, index, SLICE_METATABLE);
    const Value *value = slice ? NULL : arg_value_or_null(lua, index);
    if (!slice && !value)
        arg_refuse(lua, index, what, "a buffer, a tensor or a slice of one");
    if (value && value->kind != VALUE_TENSOR)
        script_fail(
            lua,
            "%s is the result of an op for the compiler; by hand, take part of a tensor with slice",
            what);
    if (slice && slice->owner && slice->owner != owner)
        script_fail(lua, "%s belongs to another routine: no buffer or argument outlives its own",
                    what);
    if (owner && (!slice || !slice->owner))
        script_fail(lua,
                    "%s is in GM, which a routine reaches only through its arguments; pass it in "
                    "task's list",
                    what);
    if (slice)
        return *slice;
    TensorType type = builder_graph(build_of(lua)->builder)->tensors.items[value->tensor].type;
    if (value->alias && type.layout != LAYOUT_ND)
        script_fail(lua, "%s is an alias of an %s tensor; by hand, use overlay", what,
                    layout_names[type.layout]);
    type.shape = value->shape;
    return tensor_slice(value->tensor, &type);
}

static void read_form(lua_State *lua, int dtype, int shape, int layout, Slice *slice)
{
    slice->dtype = arg_dtype(lua, dtype, "the dtype");
    slice->shape = arg_shape(lua, shape, "the shape");
    if (!lua_isnil(lua, layout))
        slice->nz = arg_choice(lua, layout, "layout", layout_names, LAYOUT_NZ + 1) == LAYOUT_NZ;
    if (slice->shape.rank < (slice->nz ? 2 : 1))
        script_fail(lua, "the shape needs %s",
                    slice->nz ? "rows and columns in NZ order; for a plain row say layout = \"nd\""
                              : "an axis");
    for (int32_t axis = 0; axis < slice->shape.rank; axis++)
        if (slice->shape.extent[axis] < 1)
            script_fail(lua, "shape %s has an extent below 1", shape_text(&slice->shape).text);
}

static int64_t read_byte_offset(lua_State *lua, int index, int64_t fallback)
{
    const int64_t bytes = arg_optional_integer(lua, index, "at", fallback);
    if (bytes < 0 || bytes > MAX_SLICE_BYTES)
        arg_refuse(lua, index, "at", "a byte offset of 0 or more, within memory");
    return bytes;
}

static _Noreturn void refuse_overflow(lua_State *lua, const OpenRoutine *routine,
                                      const NamedBuffer *added, int64_t capacity_bytes)
{
    Diag *error = &script_of(lua)->error;
    diag_invalid(error, script_site(lua),
                 "buffer '%.60s' does not fit: it needs %" PRId64 " bytes from byte %" PRId64
                 " of %s, which holds %" PRId64 "; make the tiles smaller, or keep fewer copies",
                 added->name, added->size_bytes, added->address, space_table[added->space].title,
                 capacity_bytes);
    VEC_EACH (other, &routine->buffers)
        if (other->space == added->space)
            diag_append(error, "\n  '%.60s' has %" PRId64 " bytes from byte %" PRId64, other->name,
                        other->size_bytes, other->address);
    script_raise(lua);
}

static int64_t first_free_byte(const OpenRoutine *routine, Space space)
{
    int64_t end_bytes = 0;
    VEC_EACH (other, &routine->buffers)
        if (other->space == space)
            end_bytes = max_i64(end_bytes, other->address + other->size_bytes);
    return round_up(end_bytes, space_table[space].alignment_bytes);
}

// buffer(name, space, dtype, shape, {at=, layout=}) reserves memory in the open routine.
static int buffer(lua_State *lua)
{
    static const char *const keys[] = {"at", "layout"};
    arg_count(lua, "buffer", 5);
    OpenRoutine *routine = open_routine(lua, "buffer");
    script_charge(lua, (int64_t)routine->buffers.count);
    NamedBuffer added = {.name = arg_string(lua, 1, "a buffer's name")};
    const SpaceList local = local_spaces();
    added.space = local.spaces[arg_choice(lua, 2, "a buffer's space", local.names, local.count)];
    const SpaceInfo *space = &space_table[added.space];
    if (space->core_kind != routine->core_kind)
        script_fail(lua, "a %s core has no %s", core_kind_names[routine->core_kind], space->title);
    const int fields = arg_fields(lua, 5, "buffer", keys, COUNT_OF(keys));
    Slice slice = {.space = added.space, .nz = space->defaults_to_nz, .owner = routine->serial};
    read_form(lua, 3, 4, fields + 1, &slice);
    added.size_bytes = pack_slice(&slice);
    added.address = slice.address =
        read_byte_offset(lua, fields, first_free_byte(routine, added.space));

    const int64_t capacity_bytes = build_of(lua)->request->chip->buffer_bytes[added.space];
    if (add_saturating(added.address, added.size_bytes) > capacity_bytes)
        refuse_overflow(lua, routine, &added, capacity_bytes);
    added.name = arena_printf(&hand_of(lua)->program->arena, "%.100s", added.name);
    VEC_PUSH(&routine->buffers, added);
    push_slice(lua, &slice);
    return 1;
}

// In NZ order the last axis advances a strip at a time.
static int64_t columns_per_step(const Slice *slice, int32_t axis)
{
    if (!slice->nz || axis != slice->shape.rank - 1)
        return 1;
    return space_table[slice->space].nz_row_bytes / dtype_bytes(slice->dtype);
}

// slice(x, shape, offsets) cuts out a part and, like view, stops at x's edge.
static int cut_slice(lua_State *lua)
{
    arg_count(lua, "slice", 3);
    const Slice whole = arg_slice(lua, 1, "what slice cuts");
    const Shape shape = arg_shape(lua, 2, "slice's shape");
    const Shape offsets =
        lua_isnil(lua, 3) ? (Shape){.rank = shape.rank} : arg_shape(lua, 3, "slice's offsets");
    if (shape.rank != whole.shape.rank || offsets.rank != whole.shape.rank)
        script_fail(lua, "a slice of %s needs a shape and offsets of %" PRId32 " entries",
                    shape_text(&whole.shape).text, whole.shape.rank);
    Slice part = whole;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        const int64_t offset = offsets.extent[axis], unit = columns_per_step(&whole, axis);
        if (offset < 0 || offset >= whole.shape.extent[axis] || shape.extent[axis] < 1)
            script_require(lua,
                           diag_fault(&script_of(lua)->error, script_site(lua), "out of bounds",
                                      "a slice of %s at %s starts outside %s, or is empty",
                                      shape_text(&shape).text, shape_text(&offsets).text,
                                      shape_text(&whole.shape).text));
        if (offset % unit)
            script_require(lua, diag_fault(&script_of(lua)->error, script_site(lua), "misaligned",
                                           "in NZ order a slice starts at a whole strip of %" PRId64
                                           " columns, not at column %" PRId64,
                                           unit, offset));
        part.address += offset / unit * whole.stride_bytes[axis];
        part.shape.extent[axis] = min_i64(shape.extent[axis], whole.shape.extent[axis] - offset);
    }
    push_slice(lua, &part);
    return 1;
}

// overlay(x, dtype, shape, {at=, layout=, strides=}) lays other elements over x's memory.
static int overlay(lua_State *lua)
{
    static const char *const keys[] = {"at", "layout", "strides"};
    arg_count(lua, "overlay", 4);
    Slice slice = arg_slice(lua, 1, "what overlay covers");
    const int at = arg_fields(lua, 4, "overlay", keys, COUNT_OF(keys)), strides = at + 2;
    read_form(lua, 2, 3, at + 1, &slice);
    slice.address += read_byte_offset(lua, at, 0);
    pack_slice(&slice);
    if (!lua_isnil(lua, strides) && arg_integers(lua, strides, "strides", slice.stride_bytes,
                                                 MAX_RANK) != (size_t)slice.shape.rank)
        script_fail(lua, "strides needs one entry, in bytes, for each axis of %s",
                    shape_text(&slice.shape).text);
    int64_t end_bytes = slice.address;
    for (int32_t axis = 0; axis < slice.shape.rank; axis++) {
        if (slice.stride_bytes[axis] < 0)
            script_fail(lua, "a stride cannot be negative");
        const int64_t steps = (slice.shape.extent[axis] - 1) / columns_per_step(&slice, axis);
        end_bytes = add_saturating(end_bytes, mul_saturating(steps, slice.stride_bytes[axis]));
    }
    if (end_bytes > MAX_SLICE_BYTES)
        script_fail(lua, "this overlay is far beyond the limit of any chip's memory");
    push_slice(lua, &slice);
    return 1;
}

static int read_field(lua_State *lua)
{
    static const char *const fields[] = {"shape", "dtype"};
    const Slice *slice = luaL_checkudata(lua, 1, SLICE_METATABLE);
    if (arg_choice(lua, 2, "a field of a slice or buffer", fields, COUNT_OF(fields)) == 0)
        push_shape(lua, &slice->shape);
    else
        lua_pushstring(lua, dtype_names[slice->dtype]);
    return 1;
}

static int to_string(lua_State *lua)
{
    const Slice *slice = luaL_checkudata(lua, 1, SLICE_METATABLE);
    lua_pushfstring(lua, "%s %s in %s", dtype_names[slice->dtype], shape_text(&slice->shape).text,
                    space_table[slice->space].title);
    return 1;
}

void open_slice_vocabulary(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"buffer", buffer}, {"slice", cut_slice}, {"overlay", overlay}, {0}};
    static const luaL_Reg methods[] = {
        {"__index", read_field}, {"__tostring", to_string}, {"__metatable", NULL}, {0}};
    lua_pushglobaltable(lua);
    luaL_setfuncs(lua, functions, 0);
    luaL_newmetatable(lua, SLICE_METATABLE);
    luaL_setfuncs(lua, methods, 0);
    lua_pop(lua, 2);
}
