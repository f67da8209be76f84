// The tables of the instruction set. The verifier, the text form, the instruction-level Lua and the
// reference page all read these, so a new instruction costs a row here, its meaning and its cost.
#pragma once

#include "isa/instr.h"

// A set of small enumerators, one bit each.
typedef uint32_t EnumSet;
#define SET_OF(member) (1U << (member))

static inline bool set_has(EnumSet set, uint32_t member)
{
    return (set >> member & 1U) != 0;
}

// The members' names as prose: "fp16, fp32 or int32".
ShortText enum_set_text(EnumSet set, const char *const *names, size_t count);

// How an opcode's operands relate. "The type" is the one that OpcodeInfo.dtypes restricts.
typedef enum {
    OPERANDS_MOVE,
    OPERANDS_MMAD,
    OPERANDS_UNIFORM,   // dst and every source have the type
    OPERANDS_MASK,      // dst and src0 have the type; src1 is int32
    OPERANDS_COMPARE,   // the sources have the type; dst is int8
    OPERANDS_SELECT,    // src0 is int8; dst, src1 and src2 have the type
    OPERANDS_CAST,      // src0 has the type; dst has any
    OPERANDS_FILL,      // dst and the immediate src0 have the type
    OPERANDS_IOTA,      // dst has the type; src0 is an int32 immediate
    OPERANDS_REDUCE,    // src0 has the type, and dst too or its accumulator; dst has one column
    OPERANDS_GATHER,    // as OPERANDS_UNIFORM, with free strides
    OPERANDS_TRANSPOSE, // as OPERANDS_UNIFORM, with src0's rows and columns swapped
    OPERANDS_FLAG,      // pipe, to_pipe, id
    OPERANDS_BARRIER,   // pipe
    OPERANDS_SIGNAL,    // pipe, id
} OperandForm;

// The switches of an Instr.
typedef enum {
    MODIFIER_TRANSPOSE,
    MODIFIER_RELU,
    MODIFIER_ATOMIC_ADD,
    MODIFIER_ACCUMULATE,
    MODIFIER_SATURATE,
    MODIFIER_COUNT
} Modifier;

extern const char *const modifier_names[MODIFIER_COUNT];

EnumSet instr_modifiers(const Instr *instr);
void instr_set_modifier(Instr *instr, Modifier modifier);

typedef struct {
    const char *mnemonic;
    OperandForm form;
    Pipe pipe;                   // unless a path or the instruction itself names it
    uint32_t sources;            // how many it needs
    const char *optional_source; // the name of one more that it may take, or NULL
    EnumSet dtypes, modifiers;
    const char *summary;
} OpcodeInfo;

extern const OpcodeInfo opcode_table[OP_COUNT];

// The element orders of a move's source and destination.
typedef enum { ND_TO_ND, ND_TO_NZ, NZ_TO_ND, NZ_TO_NZ, REORDER_COUNT } Reorder;

extern const char *const reorder_names[REORDER_COUNT];

static inline Reorder move_reorder(const Instr *move)
{
    return (Reorder)(2 * move->src[0].nz + move->dst.nz);
}

// What a path can do to the element type.
typedef enum {
    CONVERT_NOTHING,
    CONVERT_WIDEN,   // fp16 to fp32
    CONVERT_FIXPIPE, // see fixpipe_converts
} PathConversion;

typedef struct {
    Space from, to;
    CoreKind core_kind;
    Pipe pipe;
    EnumSet reorders, modifiers;
    PathConversion conversion;
} MovePath;

enum { MOVE_PATH_COUNT = 12 };
extern const MovePath move_paths[MOVE_PATH_COUNT];

// NULL if the chip has no such path.
const MovePath *move_path(Space from, Space to);

typedef struct {
    const char *title; // as hardware documents spell it: "L0A"
    CoreKind core_kind;
    int64_t alignment_bytes;
    int64_t nz_row_bytes; // the width of a strip
} SpaceInfo;

// `core_kind` and `alignment_bytes` concern the local spaces only.
extern const SpaceInfo space_table[SPACE_COUNT];

// The pipes that each kind of core has.
extern const EnumSet core_pipes[CORE_KIND_COUNT];

// The stride that packs an operand of this extent, given its strides of the dimensions within:
// columns and rows come before planes. Local rows and NZ strips are padded as the hardware needs.
int64_t operand_packed_stride(const Operand *operand, const int64_t extent[DIM_COUNT], Dim dim);

// "plane", "row", and "col" or, in NZ order, "strip".
const char *operand_stride_name(const Operand *operand, Dim dim);

// "the destination", "source a"
const char *operand_title(const Instr *instr, const Operand *operand);
