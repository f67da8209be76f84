#include "frontend/lua/hand/instrs.h"

#include "base/tensor/numeric.h"
#include "frontend/lua/hand/hand.h"
#include "frontend/lua/hand/slices.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/vocabulary/values.h"
#include "isa/opcodes.h"

#include <assert.h>
#include <inttypes.h>

// An instruction takes memory outside Lua, which this price keeps below the script's limit.
enum { STEPS_PER_INSTR = 150 };

// This pairs an operand with the [planes, rows, cols] of the slice that the kernel gave for it.
typedef struct {
    Operand *operand;
    int64_t extent[DIM_COUNT];
    Number number; // of an immediate, until its dtype is known
} Given;

// The last two axes are rows and columns, unless they are 1 and a longer axis needs the place.
static void read_place(lua_State *lua, int index, Given *given)
{
    const Slice slice = arg_slice(lua, index, "an operand");
    Operand *operand = given->operand;
    operand->space = (uint8_t)slice.space;
    operand->dtype = (uint8_t)slice.dtype;
    operand->nz = slice.nz;
    operand->arg = slice.source;
    operand->address = slice.address;
    int32_t dim = DIM_COL;
    for (int32_t axis = slice.shape.rank - 1; axis >= 0; axis--) {
        const bool fixed = dim == DIM_COL || (dim == DIM_ROW && slice.nz) || axis <= dim;
        if (slice.shape.extent[axis] == 1 && !fixed)
            continue;
        if (dim < 0)
            script_fail(lua,
                        "an instruction spans [planes, rows, cols], and %s has more axes above 1",
                        shape_text(&slice.shape).text);
        given->extent[dim] = slice.shape.extent[axis];
        operand->stride_bytes[dim--] = slice.stride_bytes[axis];
    }
    for (; dim >= 0; dim--)
        given->extent[dim] = 1;
}

static void read_source(lua_State *lua, int index, Given *given)
{
    if (lua_type(lua, index) != LUA_TNUMBER) {
        read_place(lua, index, given);
        return;
    }
    given->operand->space = SPACE_IMMEDIATE;
    given->number = arg_exact_number(lua, index, "an operand");
}

static DType number_dtype(const Instr *instr, size_t source)
{
    const Operand *other = &instr->src[source == 0];
    switch (opcode_table[instr->op].form) {
    case OPERANDS_MOVE:
    case OPERANDS_CAST:
        return DTYPE_FP32;
    case OPERANDS_IOTA:
    case OPERANDS_OFFSETS:
    case OPERANDS_SORT:
    case OPERANDS_MERGE:
    case OPERANDS_COMPACT:
        return DTYPE_INT32;
    case OPERANDS_MASK:
        return source == 1 && instr->dst.dtype == DTYPE_FP32 ? DTYPE_INT32 : instr->dst.dtype;
    case OPERANDS_SELECT:
        return source == 0 ? DTYPE_INT8 : instr->dst.dtype;
    case OPERANDS_COMPARE:
        return other->space == SPACE_IMMEDIATE ? DTYPE_FP32 : other->dtype;
    default:
        return instr->dst.dtype;
    }
}

static void type_numbers(Instr *instr, const Given *sources)
{
    for (size_t i = 0; i < MAX_SOURCES; i++)
        if (instr->src[i].space == SPACE_IMMEDIATE)
            instr->src[i] = immediate_operand(sources[i].number, number_dtype(instr, i));
}

static uint32_t row_count(lua_State *lua, int64_t count, const char *what)
{
    if (count < 1 || count > INT32_MAX)
        script_fail(lua, "indexed_move: %s must be 1 to %d, not %" PRId64, what, INT32_MAX, count);
    return (uint32_t)count;
}

// The options are the opcode's switches, then its rounding mode or its optional source.
static void read_options(lua_State *lua, int index, Instr *instr, Given *optional)
{
    const OpcodeInfo *info = &opcode_table[instr->op];
    const char *keys[MODIFIER_COUNT + 2];
    Modifier modifiers[MODIFIER_COUNT];
    size_t count = 0;
    for (Modifier modifier = 0; modifier < MODIFIER_COUNT; modifier++)
        if (set_has(info->modifiers, modifier)) {
            modifiers[count] = modifier;
            keys[count++] = modifier_names[modifier];
        }
    keys[count] = info->optional_source ? info->optional_source : "mode";
    keys[count + 1] = "block_size";
    const bool is_indexed = instr->op == OP_INDEXED_MOVE;
    const int first = arg_fields(lua, index, info->mnemonic, keys, count + 1 + is_indexed),
              last = first + (int)count;
    if (is_indexed && lua_toboolean(lua, last + 1))
        instr->indexing.block_rows =
            row_count(lua, arg_integer(lua, last + 1, "block_size"), "block_size");
    for (size_t i = 0; i < count; i++)
        if (arg_boolean(lua, first + (int)i, keys[i]))
            instr_set_modifier(instr, modifiers[i]);
    if (!lua_toboolean(lua, last))
        return;
    if (info->optional_source)
        read_source(lua, last, optional);
    else
        instr->rounding = (uint8_t)arg_choice(lua, last, "mode", rounding_names, ROUND_COUNT);
}

// A list of indices for each plane comes as [planes, count], and its operand is [planes, 1, count].
static void lift_rows_to_planes(Given *list)
{
    if (list->extent[DIM_PLANE] != 1 || list->extent[DIM_ROW] == 1)
        return;
    list->extent[DIM_PLANE] = list->extent[DIM_ROW];
    list->operand->stride_bytes[DIM_PLANE] = list->operand->stride_bytes[DIM_ROW];
    list->extent[DIM_ROW] = 1;
}

// The local slice gives the extents, and the slice in GM is the range. If only that one has planes,
// they are its pages.
static void choose_indexed_extent(lua_State *lua, Instr *instr, Given given[OPERAND_COUNT])
{
    const bool stores = instr->dst.space == SPACE_GM;
    Given *indices = &given[2], *table = &given[3];
    memcpy(instr->extent, given[stores].extent, sizeof instr->extent);
    const int64_t *range = given[!stores].extent;
    const bool is_paged = instr->extent[DIM_PLANE] == 1 && range[DIM_PLANE] > 1;
    instr->indexing.range_rows = row_count(
        lua, mul_saturating(is_paged ? range[DIM_PLANE] : 1, range[DIM_ROW]), "the rows in GM");
    instr->indexing.page_rows = is_paged ? (uint32_t)range[DIM_ROW] : 0;
    lift_rows_to_planes(indices);
    lift_rows_to_planes(table);
    if (table->operand->space != SPACE_NONE)
        instr->indexing.table_entries =
            row_count(lua, table->extent[DIM_COL], "the table's length");
}

static uint32_t column_option(lua_State *lua, int index, const char *key, int64_t least,
                              int64_t fallback)
{
    const int64_t count = lua_toboolean(lua, index) ? arg_integer(lua, index, key) : fallback;
    if (count < least || count > INT32_MAX)
        script_fail(lua, "give the option %s, from %" PRId64 " to %d", key, least, INT32_MAX);
    return (uint32_t)count;
}

// The indices give the extents. The operand in which they choose gives the range, unless the
// options say that it is only a part of one. soffsets has no such operand.
static void read_lookup(lua_State *lua, int options, Instr *instr, const Given given[OPERAND_COUNT])
{
    const bool scatters = instr->op == OP_SSCATTER, makes_offsets = instr->op == OP_SOFFSETS;
    memcpy(instr->extent, given[scatters ? 2 : 0].extent, sizeof instr->extent);
    Lookup *lookup = &instr->lookup;
    lookup->range = lookup->length = (uint32_t)given[!scatters].extent[DIM_COL];
    if (!scatters && !makes_offsets)
        return;
    const char *const keys[] = {"range", "first", modifier_names[MODIFIER_ACCUMULATE],
                                modifier_names[MODIFIER_MULTIPLY]};
    const int fields =
        arg_fields(lua, options, opcode_mnemonic(instr->op), keys, scatters ? COUNT_OF(keys) : 1);
    if (makes_offsets) {
        lookup->range = lookup->length = column_option(lua, fields, keys[0], 1, 0);
        return;
    }
    lookup->first = column_option(lua, fields + 1, keys[1], 0, 0);
    lookup->range = column_option(lua, fields, keys[0], 1, (int64_t)lookup->first + lookup->length);
    instr->accumulate = arg_boolean(lua, fields + 2, keys[2]);
    instr->multiply = arg_boolean(lua, fields + 3, keys[3]);
}

static void choose_extent(Instr *instr, const Given *dst, const Given *first_source)
{
    const OperandForm form = opcode_table[instr->op].form;
    memcpy(instr->extent, dst->extent, sizeof instr->extent);
    if (opcode_reduces(instr->op) || opcode_reorders_rows(instr->op))
        instr->extent[DIM_COL] = first_source->extent[DIM_COL];
    if (form == OPERANDS_MMAD) {
        instr->extent[DIM_M] = dst->extent[DIM_ROW];
        instr->extent[DIM_K] = first_source->extent[DIM_COL];
    }
}

static ShortText extent_text(const int64_t extent[DIM_COUNT])
{
    if (extent[DIM_PLANE] == 1)
        return shape_text(&(Shape){2, {extent[DIM_ROW], extent[DIM_COL]}});
    return shape_text(&(Shape){3, {extent[DIM_PLANE], extent[DIM_ROW], extent[DIM_COL]}});
}

// Vector sources and FixPipe's scale repeat along their axes of length 1.
static void fit_operand(lua_State *lua, const Instr *instr, const Given *given)
{
    Operand *operand = given->operand;
    const bool may_repeat =
        operand != &instr->dst &&
        (instr->op == OP_MOVE ? operand == &instr->src[1] : instr->op != OP_MMAD);
    int64_t needed[DIM_COUNT];
    instr_operand_extent(instr, operand, needed);
    for (size_t dim = 0; dim < DIM_COUNT && space_is_memory(operand->space); dim++) {
        if (given->extent[dim] == needed[dim])
            continue;
        const bool shares_planes = instr->op != OP_INDEXED_MOVE || dim == DIM_PLANE;
        if (given->extent[dim] != 1 || !may_repeat || !shares_planes)
            script_fail(lua,
                        "%s: %s is %s, and the other operands need %s; slice the larger to match",
                        opcode_mnemonic(instr->op), operand_title(instr, operand),
                        extent_text(given->extent).text, extent_text(needed).text);
        operand->stride_bytes[dim] = 0;
    }
}

// Reads the arguments of OP(dst, sources..., options).
static void read_operation(lua_State *lua, Instr *instr)
{
    const OpcodeInfo *info = &opcode_table[instr->op];
    const uint32_t sources = info->sources;
    assert(sources <= MAX_SOURCES);
    const int options = (int)sources + 2;
    const bool has_options = info->modifiers || info->rounds || instr->op == OP_SOFFSETS;
    arg_count(lua, info->mnemonic, has_options ? options : options - 1);
    Given given[OPERAND_COUNT] = {{.operand = &instr->dst}};
    for (size_t i = 0; i < MAX_SOURCES; i++)
        given[1 + i] = (Given){.operand = &instr->src[i], .extent = {1, 1, 1}};
    read_place(lua, 1, &given[0]);
    for (uint32_t i = 1; i <= sources; i++)
        read_source(lua, (int)i + 1, &given[i]);
    if (has_options && !opcode_looks_up(instr->op))
        read_options(lua, options, instr, &given[1 + sources]);
    type_numbers(instr, &given[1]);
    if (instr->op == OP_INDEXED_MOVE)
        choose_indexed_extent(lua, instr, given);
    else if (opcode_looks_up(instr->op))
        read_lookup(lua, options, instr, given);
    else
        choose_extent(instr, &given[0], &given[1]);
    for (size_t i = 0; i < COUNT_OF(given); i++)
        fit_operand(lua, instr, &given[i]);
}

static uint32_t read_id(lua_State *lua, int index, const char *what)
{
    const int64_t id = arg_integer(lua, index, what);
    if (id < 0 || id > UINT32_MAX)
        arg_refuse(lua, index, what, "one of the chip's, which count from 0");
    return (uint32_t)id;
}

// Reads the arguments of cross_set(mode, pipe, id) or cross_wait(id).
static void read_crossing(lua_State *lua, Instr *instr)
{
    const int id = instr->op == OP_CROSS_SET ? 3 : 1;
    arg_count(lua, opcode_mnemonic(instr->op), id);
    if (instr->op == OP_CROSS_SET) {
        const int64_t mode = arg_integer(lua, 1, "the mode");
        if (mode < 0 || mode >= CROSS_MODE_COUNT)
            arg_refuse(lua, 1, "the mode",
                       "0 (all cores of a kind), 1 (a cube core's vector cores) or 2 (between a "
                       "cube core and those)");
        instr->mode = (uint8_t)mode;
        instr->pipe = (uint8_t)arg_choice(lua, 2, "the pipe", pipe_names, PIPE_COUNT + 1);
    }
    instr->id = read_id(lua, id, "a counter's id");
}

// Reads the arguments of set_flag(from, to, id), wait_flag(from, to, id), barrier(pipe) or
// signal(pipe).
static void read_ordering(lua_State *lua, OpenRoutine *routine, Instr *instr)
{
    const OperandForm form = opcode_table[instr->op].form;
    arg_count(lua, opcode_mnemonic(instr->op), form == OPERANDS_FLAG ? 3 : 1);
    instr->pipe = (uint8_t)arg_choice(lua, 1, "the pipe", pipe_names, PIPE_COUNT + 1);
    if (form == OPERANDS_SIGNAL)
        instr->id = ++routine->signal_count;
    if (form != OPERANDS_FLAG)
        return;
    instr->to_pipe = (uint8_t)arg_choice(lua, 2, "the waiting pipe", pipe_names, PIPE_COUNT + 1);
    instr->id = read_id(lua, 3, "a flag's id");
}

// Its upvalue is the opcode. A signal returns its number.
static int add_instruction(lua_State *lua)
{
    Instr instr;
    memset(&instr, 0, sizeof instr); // routines are compared by their bytes
    instr.op = (uint8_t)lua_tointeger(lua, lua_upvalueindex(1));
    OpenRoutine *routine = open_routine(lua, opcode_mnemonic(instr.op));
    script_charge(lua, STEPS_PER_INSTR);
    if (instr.op == OP_CROSS_SET || instr.op == OP_CROSS_WAIT)
        read_crossing(lua, &instr);
    else if (opcode_orders(instr.op))
        read_ordering(lua, routine, &instr);
    else
        read_operation(lua, &instr);
    instr.site = program_site(hand_of(lua)->program, script_site(lua));
    VEC_RESERVE(&routine->instrs, routine->instrs.count + 1);
    memcpy(&routine->instrs.items[routine->instrs.count++], &instr, sizeof instr);
    lua_pushinteger(lua, instr.id);
    return instr.op == OP_SIGNAL;
}

void open_instruction_vocabulary(lua_State *lua)
{
    for (Opcode op = 0; op < OP_COUNT; op++) {
        lua_pushinteger(lua, op);
        lua_pushcclosure(lua, add_instruction, 1);
        lua_setglobal(lua, opcode_mnemonic(op));
    }
}
