// A core is made of pipes, which execute instructions, and spaces, which hold their operands.
#pragma once

#include "base/tensor/tensor.h"
#include "isa/enum_set.h"

typedef enum { CORE_CUBE, CORE_VECTOR, CORE_KIND_COUNT } CoreKind;

typedef enum {
    PIPE_MTE2, // It moves from GM into the core.
    PIPE_MTE1, // It moves from L1 to L0A, L0B and the bias table.
    PIPE_M,    // It drives the cube.
    PIPE_FIX,  // It moves out of L0C, and from L1 to the scale table.
    PIPE_V,    // It drives the vector unit.
    PIPE_MTE3, // It moves from UB or L1 to GM.
    // The scalar unit issues to the other pipes, so all later issue waits while it works or waits
    // for a flag. It finishes one instruction before the next, and has no queue and no barrier.
    PIPE_S,
    PIPE_COUNT,
    PIPE_ALL = PIPE_COUNT, // A barrier or a signal may name all pipes.
} Pipe;

typedef enum {
    SPACE_NONE, // The operand is absent.
    SPACE_IMMEDIATE,
    SPACE_GM,
    SPACE_L1,
    SPACE_L0A,
    SPACE_L0B,
    SPACE_L0C,
    SPACE_BIAS,
    SPACE_SCALE,
    SPACE_UB,
    SPACE_COUNT,
} Space;

// A cross-core set advances counters on the cores that its mode reaches. The chip numbers the modes
// so. A group is a cube core and its vector cores.
typedef enum {
    CROSS_SAME_KIND = 0,     // It reaches every core of its own kind, itself included.
    CROSS_GROUP_VECTORS = 1, // It reaches the vector cores of its group, itself included.
    CROSS_GROUP_KINDS = 2,   // It reaches the cores of the other kind in its group.
    CROSS_MODE_COUNT
} CrossMode;

enum { MAX_COUNTER_IDS = 32 }; // An EnumSet can hold the ids of a core's cross-core counters.

// An accumulator's strips are 16 elements, or 64 bytes, wide.
enum { L0C_STRIP_COLS = 16 };

extern const char *const core_kind_names[CORE_KIND_COUNT];
extern const char *const pipe_names[PIPE_COUNT + 1];
extern const char *const space_names[SPACE_COUNT];

// This gives the pipes that each kind of core has.
extern const EnumSet core_pipes[CORE_KIND_COUNT];

typedef struct {
    const char *title;    // Hardware documents spell it so: "L0A".
    bool is_memory;       // An operand in it has an address and strides.
    int64_t nz_row_bytes; // A strip is this wide.

    // The rest concerns the local spaces, of which each core of one kind has its own.
    bool is_local;
    bool defaults_to_nz; // It mostly holds the cube's matrices.
    CoreKind core_kind;
    int64_t alignment_bytes;
} SpaceInfo;

extern const SpaceInfo space_table[SPACE_COUNT];

static inline bool space_is_memory(Space space)
{
    return space_table[space].is_memory;
}

static inline bool space_is_local(Space space)
{
    return space_table[space].is_local;
}

typedef struct {
    size_t count;
    Space spaces[SPACE_COUNT];
    const char *names[SPACE_COUNT];
} SpaceList;

// Lists the local spaces, for a parser to offer.
SpaceList local_spaces(void);
